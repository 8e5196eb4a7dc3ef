"""The arguments and the error handling that the `yonder log` commands share."""

import contextlib
import errno
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from edge.cli.common import PATH
from edge.errors import YonderError

logger = logging.getLogger(__name__)

logs_argument = click.argument("logs", nargs=-1, type=PATH)


def resolve_log_paths(logs: Sequence[Path], config_path: Path | None) -> Sequence[Path]:
    """Return the paths from the command line, or else the log directory of the config."""
    from edge.config import load_config
    from edge.fieldlog.paths import get_log_directory

    return logs or [get_log_directory(load_config(config_path).log)]


def resolve_log_files(logs: Sequence[Path], config_path: Path | None) -> list[Path]:
    """Return the log files in `resolve_log_paths`."""
    from edge.fieldlog.paths import find_log_files

    return find_log_files(resolve_log_paths(logs, config_path))


@contextlib.contextmanager
def handle_malformed_entries() -> Iterator[None]:
    """Turn a message with missing or mistyped fields into a one-line error.

    The readers use messages as plain dicts, so that they accept those of every release.
    """
    try:
        yield
    except YonderError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        logger.debug("cannot use a log entry", exc_info=True)
        raise click.ClickException(
            f"a log has an entry that Yonder did not write ({error!r:.100}); give the files one at "
            "a time to find it, and leave that one out"
        ) from error


@contextlib.contextmanager
def handle_full_stdout() -> Iterator[None]:
    """Turn a full disk behind a redirected stdout into a one-line error."""
    try:
        yield
        sys.stdout.flush()
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        # Python flushes stdout once more at exit, which would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise click.ClickException(
            f"cannot write the output: {error.strerror}; free some disk space, or redirect it"
        ) from error
