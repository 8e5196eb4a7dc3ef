"""Edits the user's config file, preserving its comments and keeping a backup."""

import os
import stat
from collections.abc import Mapping
from itertools import count
from pathlib import Path

import tomlkit

from edge.common.atomic_write import write_file_atomically
from edge.common.stream_url import is_url
from edge.config import Config, load_config, parse_config

# New values by section name and key. A value of None removes the key.
type ConfigChanges = Mapping[str, Mapping[str, object]]

NEW_FILE_CONTENT = b"version = 1\n"
NEW_FILE_MODE = 0o666
SIGNIFICANT_DIGIT_COUNT = 4


class ConfigFile:
    """A TOML config at `path`, which need not exist yet.

    Attributes:
        backup_path: The copy of the original file, such as robot.toml.1. It is written once, at the
            first change, under the first unused number. None until then, and for a new file.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.backup_path: Path | None = None
        self._had_original = path.exists()

    def load_config(self) -> Config:
        """Return the file's current content, or the defaults if it does not exist."""
        return load_config(self.path) if self.path.exists() else Config()

    def apply_changes(self, changes: ConfigChanges) -> None:
        """Write `changes` atomically, with floats rounded to SIGNIFICANT_DIGIT_COUNT digits.

        Raises:
            InputError: The result would not be a valid config. Nothing is written.
        """
        old_content = self.path.read_bytes() if self.path.exists() else NEW_FILE_CONTENT
        new_content = _edit_toml(old_content, changes)
        config = parse_config(new_content, self.path)
        mode = stat.S_IMODE(self.path.stat().st_mode) if self.path.exists() else NEW_FILE_MODE
        if is_url(config.camera.source):
            mode &= ~stat.S_IRWXO  # a camera's URL may hold a password
        if self._had_original and self.backup_path is None:
            self.backup_path = self._find_unused_backup_path()
            write_file_atomically(self.backup_path, old_content, mode)
        write_file_atomically(self.path.resolve(), new_content, mode)  # a symlink stays one

    def _find_unused_backup_path(self) -> Path:
        candidates = (self.path.with_name(f"{self.path.name}.{number}") for number in count(1))
        return next(path for path in candidates if not os.path.lexists(path))


def _edit_toml(content: bytes, changes: ConfigChanges) -> bytes:
    document = tomlkit.parse(content.decode("utf-8-sig"))
    for section_name, values in changes.items():
        section = document.setdefault(section_name, tomlkit.table())
        for key, value in values.items():
            if value is None:
                section.pop(key, None)
            elif isinstance(value, float):
                section[key] = float(f"{value:.{SIGNIFICANT_DIGIT_COUNT}g}")
            else:
                section[key] = value
    return tomlkit.dumps(document).encode()
