"""The config file's schema and loader. docs/config.md describes every key."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, field
from msgspec.structs import fields, replace

from edge.common import paths
from edge.common.stream_url import is_url
from edge.errors import InputError
from edge.pointing.method import PointingMethod
from edge.throwing.config import ThrowConfig
from edge.voice.languages import DEFAULT_LANGUAGE_CODE, LANGUAGES, LanguageCode
from edge.voice.languages.language import Language
from edge.voice.phrases import Phrases, build_default_phrases
from firmware_bridge.config import (
    SIMULATED_DRIVER,
    BaseConfig,
    ConfigSection,
    Limits,
    RelativePosition,
)
from firmware_bridge.lidar.config import NO_LIDAR, LidarConfig

MAX_CONFIG_BYTES = 100_000
# A camera source that is not a path.
DEVICE_NAME_PATTERN = re.compile(r"picamera2(:\d)?|realsense(:.+)?|ros2(:.+)?")

PixelCount = Annotated[int, Meta(ge=160, le=4096)]


class CameraConfig(ConfigSection, frozen=True, kw_only=True):
    """`[camera]`"""

    source: str = "/dev/video0"
    width_px: PixelCount = 640
    height_px: PixelCount = 480
    hfov_deg: float | None = None
    height_m: float | None = None
    pitch_down_deg: float | None = None
    distortion: tuple[float, ...] = ()
    upside_down: bool = False
    mirrored: bool = False
    calibration_file: str | None = None
    latency_s: Annotated[float, Meta(ge=0, le=0.5)] = 0.2


class VoiceConfig(ConfigSection, frozen=True, kw_only=True):
    """`[voice]`"""

    enabled: bool = True
    device: str | None = None
    file: str | None = None
    model: str | None = None
    sounds: bool = True
    speaker: str | None = None
    name: str | None = None
    language: LanguageCode = DEFAULT_LANGUAGE_CODE
    channel: Annotated[int, Meta(ge=0, le=31)] | None = None
    # `parse_config` derives the phrases that a file omits from `name` and `language`.
    phrases: Phrases = Phrases()

    @property
    def spoken_language(self) -> Language:
        return LANGUAGES[self.language]


class PointingConfig(ConfigSection, frozen=True, kw_only=True):
    """`[pointing]`"""

    method: PointingMethod = PointingMethod.FUSED
    models: str | None = None
    user_height_m: float | None = None
    aim_origin: float | None = None
    aim_reach: float = 1.0
    aim_turn_deg: float = 0.0
    wait_s: Annotated[float, Meta(ge=1, le=15)] = 3.0
    turn_to_find: bool = True
    refine_target: bool = True

    @property
    def user_parameters(self) -> dict[str, Any]:
        """The keyword arguments that describe the user to a PointingEstimator."""
        return {
            "user_height_m": self.user_height_m,
            "aim_origin": self.aim_origin,
            "aim_reach": self.aim_reach,
            "aim_turn_deg": self.aim_turn_deg,
        }


class StrategyConfig(ConfigSection, frozen=True, kw_only=True):
    """`[strategy]`"""

    model: str | None = None
    confidence: Annotated[float, Meta(ge=0.5, le=1)] = 0.9
    wait_s: Annotated[float, Meta(ge=1, le=3600)] = 300.0
    places: dict[str, RelativePosition] = field(default_factory=dict)


class ModeConfig(ConfigSection, frozen=True, kw_only=True):
    """`[mode]`"""

    model: str | None = None
    speed_mps: dict[str, Annotated[float, Meta(ge=0.05, le=0.5)]] = field(default_factory=dict)


class LogConfig(ConfigSection, frozen=True, kw_only=True):
    """`[log]`"""

    directory: str | None = field(default=None, name="folder")
    quota_mb: Annotated[float, Meta(ge=0, le=100_000)] = 200.0
    pictures: bool = False
    sound: bool = False


class ConsoleConfig(ConfigSection, frozen=True, kw_only=True):
    """`[console]`"""

    enabled: bool = True
    address: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = 8765
    names: tuple[str, ...] = ()


class ButtonConfig(ConfigSection, frozen=True, kw_only=True):
    """`[button]`"""

    pin: Annotated[int, Meta(ge=0, le=27)] | None = None


class Config(ConfigSection, frozen=True, kw_only=True):
    """The whole file. `Config()` is what applies when there is no file."""

    version: Literal[1] = 1
    camera: CameraConfig = CameraConfig()
    voice: VoiceConfig = VoiceConfig()
    pointing: PointingConfig = PointingConfig()
    throw: ThrowConfig = ThrowConfig()
    strategy: StrategyConfig = StrategyConfig()
    mode: ModeConfig = ModeConfig()
    log: LogConfig = LogConfig()
    console: ConsoleConfig = ConsoleConfig()
    button: ButtonConfig = ButtonConfig()
    base: BaseConfig = BaseConfig(driver=SIMULATED_DRIVER)
    lidar: LidarConfig = NO_LIDAR
    limits: Limits = Limits()


# The fields that hold paths, by section.
PATH_FIELDS = {
    "camera": ("source", "calibration_file"),
    "voice": ("file", "model"),
    "pointing": ("models",),
    "throw": ("face_source", "models"),
    "strategy": ("model",),
    "mode": ("model",),
    "log": ("directory",),
    "base": ("port",),
    "lidar": ("port",),
}


def load_config(path: Path | None) -> Config:
    """Read a config file. For None, read the installed service's, or else return the defaults.

    Raises:
        InputError: The file is unreadable or invalid.
    """
    if path is None:
        if not os.path.exists(paths.SERVICE_CONFIG):  # noqa: PTH110 (3.13's Path.exists can raise)
            return Config()
        path = paths.SERVICE_CONFIG
    try:
        with path.open("rb") as file:
            return parse_config(file.read(MAX_CONFIG_BYTES + 1), path)
    except OSError as error:
        raise InputError(
            f"cannot read the config {path}: {error.strerror}; check the path"
        ) from error


def parse_config(content: bytes, path: Path) -> Config:
    """Parse TOML. `path` names the file in errors, and relative paths start at its directory."""
    try:
        if len(content) > MAX_CONFIG_BYTES:
            raise InputError(f"it is over {MAX_CONFIG_BYTES // 1000} kB, so not a config")
        table = tomllib.loads(content.decode("utf-8-sig"))
        _check_keys(table, Config, prefix="")
        # Only the absence of a file implies the simulated base. A file must name its driver.
        config = msgspec.convert({"base": {}} | table, Config)
        voice = _apply_default_phrases(config.voice, table.get("voice", {}).get("phrases", {}))
        config = replace(config, voice=voice)
        config.voice.phrases.validate_phrases()
        return _resolve_paths(config, path.absolute().parent)
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except (ValueError, RecursionError) as error:
        # msgspec names a key as `$.section.key`.
        raise InputError(f"{path}: {str(error).replace('`$.', '`')}") from error


def iter_config_keys(section: type[ConfigSection] = Config, prefix: str = "") -> Iterator[str]:
    """Yield the dotted name of every table and key, such as "camera" and "camera.source"."""
    for field_info in fields(section):
        key = prefix + field_info.encode_name
        yield key
        if isinstance(field_info.default, ConfigSection):
            yield from iter_config_keys(type(field_info.default), f"{key}.")


def _apply_default_phrases(voice: VoiceConfig, phrases_table: dict[str, Any]) -> VoiceConfig:
    if voice.name is not None and not any(map(str.isalpha, voice.name)):
        raise InputError(f"[voice] name = {voice.name!r} is not a word; set one, or remove the key")
    defaults = build_default_phrases(voice.spoken_language, voice.name)
    omitted = {key: phrases for key, phrases in defaults.items() if key not in phrases_table}
    return replace(voice, phrases=replace(voice.phrases, **omitted))


def _check_keys(table: dict[str, Any], section: type[ConfigSection], prefix: str) -> None:
    defaults = {field_info.encode_name: field_info.default for field_info in fields(section)}
    for key, value in table.items():
        if key not in defaults:
            suggestion = _suggest_key(key.lower(), list(defaults), prefix)
            raise InputError(f"there is no key {prefix + key!r}; did you mean {suggestion!r}?")
        if isinstance(defaults[key], ConfigSection) and isinstance(value, dict):
            _check_keys(value, type(defaults[key]), f"{prefix}{key}.")


def _suggest_key(unknown_key: str, section_keys: list[str], prefix: str) -> str:
    """Return a key of that name in any table, or else the most similar key of this table."""
    if matches := [key for key in iter_config_keys() if key.rpartition(".")[2] == unknown_key]:
        return matches[-1]
    return prefix + difflib.get_close_matches(unknown_key, section_keys, n=1, cutoff=0)[0]


def _resolve_paths(config: Config, base_directory: Path) -> Config:
    for section_name, field_names in PATH_FIELDS.items():
        section = getattr(config, section_name)
        resolved_paths = {}
        for field_name in field_names:
            value = getattr(section, field_name)
            if value and not (DEVICE_NAME_PATTERN.fullmatch(value) or is_url(value)):
                # Path.expanduser would raise for an unknown user.
                expanded = os.path.expanduser(value)  # noqa: PTH111
                resolved_paths[field_name] = str(base_directory / expanded)
        config = replace(config, **{section_name: replace(section, **resolved_paths)})
    return config
