"""Checks the throw settings that a program constructs. msgspec checks only those of a file."""

import os

import msgspec
import numpy as np

from edge.common.arguments import check_type
from edge.errors import InputError
from edge.throwing.config import ThrowConfig


def check_throw_config(config: ThrowConfig) -> ThrowConfig:
    """Return a copy of `config`, if each setting has a valid type and range."""
    check_type("config", config, ThrowConfig)
    try:
        return msgspec.convert(msgspec.to_builtins(config, enc_hook=_convert_value), ThrowConfig)
    except (TypeError, ValueError) as error:
        raise InputError(f"config: {str(error).replace('`$.', '`')}") from error


def _convert_value(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"a setting has the unsupported type {type(value).__name__}")
