"""The names of log files, and the lock on their directory."""

import contextlib
import fcntl
import os
import re
import time
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from edge.common.paths import get_state_directory
from edge.errors import InputError
from edge.fieldlog.entries import NANOSECONDS_PER_SECOND, to_nanoseconds

if TYPE_CHECKING:
    from edge.config import LogConfig

LOG_SUFFIX = ".mcap"
_STEM_PATTERN = r"(?P<number>\d{8})-(?P<start_time>\d{8}T\d{6}Z)"
_FILE_NAME_PATTERN = re.compile(_STEM_PATTERN + r"\.mcap")
_TEMPORARY_NAME_PATTERN = re.compile(_STEM_PATTERN + r"\.part|.+\.yonder-part")


def get_log_directory(config: "LogConfig") -> Path:
    """Return `[log] folder`, or by default "logs" in the state directory."""
    return Path(config.directory) if config.directory else get_state_directory() / "logs"


def is_log_path(path: Path) -> bool:
    """Return whether `path` is a directory or an MCAP file, judging a file by its suffix."""
    return path.is_dir() or path.suffix.lower() == LOG_SUFFIX


def find_log_files(paths: Sequence[Path]) -> list[Path]:
    """Return `paths` with each directory replaced by its *.mcap files, in name order.

    Raises:
        InputError: A path does not exist, or a directory has no such file.
    """
    log_files = []
    for path in paths:
        files = list_mcap_files(path)
        if not files:
            raise InputError(
                f"there is no field log in {path}; name a .mcap file or a directory of them"
            )
        log_files += files
    return log_files


def list_mcap_files(path: Path) -> list[Path]:
    """Return a directory's *.mcap files in name order, or `path` itself if it is a file."""
    if path.is_dir():
        return sorted(file for file in path.iterdir() if file.suffix.lower() == LOG_SUFFIX)
    return [path] if path.exists() else []


def has_numbered_name(path: Path) -> bool:
    """Return whether `path` is named as the service names its files."""
    return _FILE_NAME_PATTERN.fullmatch(path.name) is not None


def list_numbered_files(directory: Path) -> list[Path]:
    """Return the files named by the service, oldest first.

    The sequence number gives the order, because the clock may have jumped between files.
    """
    return sorted(filter(has_numbered_name, directory.iterdir()))


def choose_next_path(directory: Path, start_time_ns: int) -> Path:
    """Return the path for a new file whose first entry has the Unix time `start_time_ns`."""
    files = list_numbered_files(directory)
    number = int(files[-1].name.partition("-")[0]) + 1 if files else 0
    start_time = time.gmtime(start_time_ns // NANOSECONDS_PER_SECOND)
    return directory / f"{number:08}-{time.strftime('%Y%m%dT%H%M%SZ', start_time)}{LOG_SUFFIX}"


def parse_start_time_ns(path: Path) -> int:
    """Return the Unix time in a file's name, or 0 if the file has been renamed."""
    match = _FILE_NAME_PATTERN.fullmatch(path.name)
    try:
        return (
            to_nanoseconds(datetime.fromisoformat(match["start_time"]).timestamp()) if match else 0
        )
    except ValueError:
        return 0


def get_temporary_path(path: Path) -> Path:
    """Return the path under which the replacement for the log file `path` is written."""
    return path.with_suffix(".yonder-part")


def delete_temporary_files(directory: Path) -> None:
    """Delete what interrupted rewrites left behind. The caller holds the directory's lock.

    Yonder 0.1.0 gave these files the suffix .part, which other programs use too, so that suffix
    counts only on a numbered name.
    """
    for path in directory.iterdir():
        if _TEMPORARY_NAME_PATTERN.fullmatch(path.name) and path.is_file():
            path.unlink()


@contextlib.contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Hold the exclusive lock that serializes the service's writes and `log forget`."""
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
