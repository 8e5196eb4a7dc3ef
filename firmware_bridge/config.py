"""The `[base]` and `[limits]` sections of the config. docs/config.md describes every key."""

import zlib
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

SIMULATED_DRIVER = "sim"
TARGETS_ONLY_DRIVER = "none"

SensorName = Literal["stop_switch", "bumper", "cliff", "range"]
MAX_OFFSET_M = 20
_OffsetMeters = Annotated[float, Meta(ge=-MAX_OFFSET_M, le=MAX_OFFSET_M)]
# Meters ahead and to the left of the robot's pose when it received the command.
RelativePosition = tuple[_OffsetMeters, _OffsetMeters]

_PinNumber = Annotated[int, Meta(ge=0, le=27)]  # A Broadcom GPIO number, or a PWM channel.
_MotorPins = Annotated[tuple[_PinNumber, ...], Meta(min_length=2, max_length=3)]
_SensorPins = Annotated[tuple[_PinNumber, ...], Meta(max_length=2)]
_OptionValue = bool | int | float | str | tuple[int | float | str, ...]


class ConfigSection(Struct, frozen=True, forbid_unknown_fields=True):
    """A table of the config file.

    A field's name is its released key. To rename a field, pin the key with `field(name=...)`.
    """


class BaseConfig(ConfigSection, frozen=True, kw_only=True):
    """The robot's wheeled base. `driver` is None if the config file does not name one."""

    driver: str | None = None
    port: str | None = None
    wheel_radius_m: Annotated[float, Meta(ge=0.01, le=0.3)] | None = None
    track_m: Annotated[float, Meta(ge=0.05, le=1)] | None = None
    ticks_per_rev: Annotated[float, Meta(ge=8, le=100_000)] | None = None
    model: str | None = None
    sensors: tuple[SensorName, ...] = ()
    full_speed_mps: Annotated[float, Meta(ge=0.1, le=3)] | None = None
    dead_band: Annotated[float, Meta(ge=0, le=0.6)] = 0.1
    navigator: Literal["yonder", "nav2"] = "yonder"
    low_battery_v: Annotated[float, Meta(ge=0, le=60)] | None = None
    radius_m: Annotated[float, Meta(ge=0.03, le=0.6)] = 0.17
    camera_ahead_m: Annotated[float, Meta(ge=-0.6, le=0.6)] = 0.0
    left_motor: _MotorPins | None = None
    right_motor: _MotorPins | None = None
    left_rear_motor: _MotorPins | None = None
    right_rear_motor: _MotorPins | None = None
    left_encoder: _SensorPins | None = None
    right_encoder: _SensorPins | None = None
    sonar_pins: _SensorPins | None = None
    i2c_address: Annotated[int, Meta(ge=0x40, le=0x7F)] | None = None
    pwm_hz: Annotated[float, Meta(ge=24, le=1526)] | None = None
    motor_balance: Annotated[float, Meta(ge=0.5, le=2)] | None = None
    options: dict[str, _OptionValue] | None = None

    @property
    def is_simulated(self) -> bool:
        return self.driver == SIMULATED_DRIVER

    @property
    def is_targets_only(self) -> bool:
        return self.driver == TARGETS_ONLY_DRIVER


class Limits(ConfigSection, frozen=True, kw_only=True):
    """The bounds that the bridge enforces on every trip."""

    speed_mps: Annotated[float, Meta(ge=0.05, le=0.5)] = 0.3
    blind_speed_mps: Annotated[float, Meta(ge=0.05, le=0.5)] = 0.15
    turn_deg_per_s: Annotated[float, Meta(ge=25, le=120)] = 60.0
    acceleration_mps2: Annotated[float, Meta(ge=0.1, le=1)] = 0.4
    trip_m: Annotated[float, Meta(ge=0.1, le=20)] = 8.0
    trip_s: Annotated[float, Meta(ge=1, le=300)] = 90.0
    follow_s: Annotated[float, Meta(ge=1, le=3600)] = 300.0
    person_clearance_m: Annotated[float, Meta(ge=0.3, le=2)] = 0.5


def compute_fingerprint(*sections: ConfigSection) -> int:
    """Return a checksum by which a client detects a bridge that runs with other settings."""
    # Converting to the declared types makes 1440 and 1440.0 encode identically.
    normalized = [
        msgspec.convert(msgspec.to_builtins(section), type(section)) for section in sections
    ]
    return zlib.crc32(msgspec.json.encode(normalized))
