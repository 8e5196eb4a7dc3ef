"""Declarations of the `[base]` keys that drivers require. Calibration asks for them."""

import re
import typing
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec import Meta

from firmware_bridge.config import BaseConfig
from firmware_bridge.errors import InputError


@dataclass(frozen=True, kw_only=True)
class DriverSetting:
    """A field of BaseConfig, whose annotation gives its type and range, or a plug-in's option.

    Attributes:
        key: The field's name, or the key in `[base.options]`.
        prompt: The question for the user, without final punctuation.
        choices: The allowed values of a string field; empty if any value is allowed.
        is_optional: Whether the config may omit it.
        option_type: For a key of `[base.options]`, its type: bool, int, float or str.
    """

    key: str
    prompt: str
    choices: tuple[str, ...] = ()
    is_optional: bool = False
    option_type: type | None = None

    @property
    def value_type(self) -> type:
        return self.option_type or _inspect_field(self.key)[0]

    @property
    def minimum(self) -> float | None:
        return None if self.option_type else _inspect_field(self.key)[1].ge

    @property
    def maximum(self) -> float | None:
        return None if self.option_type else _inspect_field(self.key)[1].le

    def get_value(self, config: BaseConfig) -> Any:
        """Return the value in `config`, or None."""
        if self.option_type:
            return (config.options or {}).get(self.key)
        return getattr(config, self.key)

    def validate_config(self, config: BaseConfig) -> None:
        """Raise InputError if `config` has no value for this setting, or an unsuitable one."""
        value = self.get_value(config)
        if value is None and self.is_optional:
            return
        name = f"options.{self.key}" if self.option_type else self.key
        choices = ", ".join(self.choices)
        require_setting(value, f"{name} ({choices})" if choices else name, config)
        if self.choices and value not in self.choices:
            raise InputError(f"[base] {name} is {value!r}; use {choices}")
        if self.option_type:
            try:
                msgspec.convert(value, self.option_type)
            except msgspec.ValidationError as error:
                raise InputError(f"[base] {name} is {value!r}: {error}") from error

    def parse_integers(self, text: str) -> int | tuple[int, ...]:
        """Return the value of an integer or pin field from text such as "0x60" or "17, 27".

        Raises:
            InputError: The text is not a valid value of the field.
        """
        try:
            words = re.findall(r"[^\s,\[\]]+", text)
            numbers = [int(word, 16 if word.lower().startswith("0x") else 10) for word in words]
            value = numbers[0] if self.value_type is int and len(numbers) == 1 else numbers
            if self.option_type:
                return msgspec.convert(value, int)
            config = msgspec.convert({self.key: value}, BaseConfig)
        except ValueError as error:
            raise InputError(f"{text!r} is not a valid {self.key}: {error}") from error
        return typing.cast(int | tuple[int, ...], self.get_value(config))


WHEEL_RADIUS = DriverSetting(key="wheel_radius_m", prompt="Wheel radius in meters")
TRACK = DriverSetting(key="track_m", prompt="Distance between the wheels' centers in meters")
TICKS_PER_REVOLUTION = DriverSetting(
    key="ticks_per_rev", prompt="Encoder counts per wheel revolution, counting all four edges"
)
FULL_SPEED = DriverSetting(key="full_speed_mps", prompt="Speed at full power in m/s")
WHEEL_GEOMETRY_SETTINGS = (WHEEL_RADIUS, TRACK, TICKS_PER_REVOLUTION)

# These describe one particular base. Left in the config, they would override the next one's values.
DRIVER_SPECIFIC_KEYS = (
    *(setting.key for setting in WHEEL_GEOMETRY_SETTINGS),
    "model",
    FULL_SPEED.key,
    "sensors",
    "left_motor",
    "right_motor",
    "left_rear_motor",
    "right_rear_motor",
    "left_encoder",
    "right_encoder",
    "sonar_pins",
    "i2c_address",
    "pwm_hz",
    "motor_balance",
    "options",
    "navigator",
)


def require_setting[Value](value: Value | None, key: str, config: BaseConfig) -> Value:
    """Return `value`, which is that of `[base] key`, or raise InputError if it is None."""
    if value is None:
        raise InputError(f"the {config.driver} driver needs [base] {key}; add it to the config")
    return value


def _inspect_field(key: str) -> tuple[type, Meta]:
    """Return the type and the constraints of a BaseConfig field, ignoring its `| None`."""
    annotation = typing.get_type_hints(BaseConfig, include_extras=True)[key]
    if type(None) in typing.get_args(annotation):
        annotation = typing.get_args(annotation)[0]
    if typing.get_origin(annotation) is typing.Annotated:
        value_type, constraints = typing.get_args(annotation)
        return typing.get_origin(value_type) or value_type, constraints
    return annotation, Meta()
