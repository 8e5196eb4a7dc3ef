"""The interfaces of a driver: `BaseDriver` for any transport, and `Driver` for a serial port."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, override

from msgspec.structs import replace

from firmware_bridge.config import BaseConfig
from firmware_bridge.driver_settings import DriverSetting, require_setting
from firmware_bridge.geometry import Pose
from firmware_bridge.motion import BaseTelemetry, VelocityCommand, WheelPair
from firmware_bridge.reasons import Hazard
from firmware_bridge.serial_io import ports
from firmware_bridge.serial_io.ports import Port

MAX_READ_SIZE = 4096


class Link(Protocol):
    """An open transport to a base, such as a serial port, an I2C bus or a set of pins."""

    def close(self) -> None: ...


@dataclass(frozen=True, kw_only=True)
class DriverCapabilities:
    """What a configured base can measure and do.

    The bridge, calibration and the contract tests read these instead of a driver's name.

    Attributes:
        command_timeout_s: How long the base keeps driving after the host's last command; None if
            it never stops by itself.
        has_encoders: Whether the distance is measured. Otherwise it is estimated from time.
        has_signed_encoders: Whether the encoders also measure each wheel's direction.
        has_gyro: Whether the heading comes from a gyro, so that it does not depend on `track_m`.
        has_range_sensor: Whether the telemetry includes `clearance_m`.
        hazards: The hazards that the base's sensors and switches detect.
        battery_sample_interval_s: The time between battery measurements: 0 if every report has a
            new one, None if the base makes none.
        odometry_error_ratio: The expected position error as a fraction of the distance driven.
        can_drive: Whether there are wheels to command. Otherwise every goal is refused.
        plans_own_route: Whether the base drives to `VelocityCommand.goal` by itself.
    """

    command_timeout_s: float | None
    has_encoders: bool = True
    has_signed_encoders: bool = True
    has_gyro: bool = False
    has_range_sensor: bool = False
    hazards: frozenset[Hazard] = frozenset()
    battery_sample_interval_s: float | None = None
    odometry_error_ratio: float = 0.03
    can_drive: bool = True
    plans_own_route: bool = False

    @property
    def is_open_loop(self) -> bool:
        """Whether the odometry is only what was commanded. A camera or a lidar then corrects it."""
        return not (self.has_encoders or self.has_gyro)


class BaseDriver[LinkType: Link](ABC):
    """Commands a base and reads its telemetry through a link. It has no clock and never blocks.

    The bridge opens one link, and creates a new driver for it whenever the handshake restarts.
    The constructor must not touch the hardware. A subclass sets `track_m` and `capabilities`, on
    the class or in `__init__`. A method that takes a link raises OSError if the link is lost, or
    DeviceError with a message for the user; the bridge then ends the trip and reopens the link.

    Attributes:
        default_port: The `[base] port` of a config without one; None if the key is required.
        track_m: The distance between the centers of the wheels.
        low_battery_v: The voltage below which the base must not drive. The config overrides it.
        response_timeout_s: How long the base may send no telemetry before its link is reopened.
            Opening a port resets many boards, so this must exceed the boot time.
        no_response_remedy: The advice that the user gets when the base sends no telemetry.
        is_handshake_complete: Set by the driver once the base has identified itself.
    """

    default_port: str | None = None
    track_m: float
    capabilities: DriverCapabilities
    low_battery_v = 0.0
    response_timeout_s = 8.0
    no_response_remedy = "check its cable and battery"

    def __init__(self, config: BaseConfig) -> None:
        """Raise InputError if `config` lacks a required setting or describes an unusable base."""
        self.config = config
        self.is_handshake_complete = False
        for setting in self.get_required_settings(config):
            setting.validate_config(config)
        if config.low_battery_v is not None:
            self.low_battery_v = config.low_battery_v

    @classmethod
    def get_required_settings(cls, config: BaseConfig) -> tuple[DriverSetting, ...]:
        """Return the `[base]` keys that the driver needs besides `port`, in the order to ask.

        `config` may be incomplete. The result may grow as earlier settings get values.
        """
        return ()

    @property
    def has_hazard_sensors(self) -> bool:
        """Whether the base detects both cliffs and obstacles, which allows the higher speed."""
        hazards = self.capabilities.hazards
        detects_obstacles = Hazard.BUMP in hazards or self.capabilities.has_range_sensor
        return Hazard.CLIFF in hazards and detects_obstacles

    def get_port_name(self) -> str:
        """Return `[base] port` or `default_port`, or raise InputError."""
        return require_setting(self.config.port or self.default_port, "port", self.config)

    def resolve_config(self) -> BaseConfig:
        """Return the config with the `port` that identifies this base. Each port has one bridge."""
        return replace(self.config, port=self.get_port_name())

    @abstractmethod
    def open_link(self) -> LinkType:
        """Open the transport for the bridge, or raise DeviceError with the remedy."""

    @abstractmethod
    def force_stop(self) -> None:
        """Stop the wheels from another process, without a handshake, or raise DeviceError.

        The watchdog and `yonder stop` call it while the bridge is dead, or frozen with its link
        open.
        """

    def prepare_force_stop(self) -> None:
        """Import what `force_stop` needs. The watchdog calls it before the base may move."""
        return

    def is_connected(self) -> bool:
        """Return False if the base is known to be unplugged."""
        return True

    def is_locked(self) -> bool:
        """Return whether another process holds the link."""
        return False

    @abstractmethod
    def send_handshake(self, link: LinkType) -> None:
        """Stop the wheels and set the base up. It is repeated until `is_handshake_complete`."""

    @abstractmethod
    def read_telemetry(self, link: LinkType, now_s: float) -> list[BaseTelemetry]:
        """Return the reports since the previous call. `now_s` is the monotonic time."""

    def send_trip_start(self, link: LinkType) -> None:
        """Prepare the base for a trip's first velocity command."""
        return

    @abstractmethod
    def send_velocity(self, link: LinkType, command: VelocityCommand, lease_s: float) -> None:
        """Drive for one control interval. The gate has permitted `command` for `lease_s`."""

    def send_idle(self, link: LinkType) -> None:
        """Run one control interval between trips. It must not drive."""
        return

    @abstractmethod
    def send_stop(self, link: LinkType) -> None:
        """Stop the wheels from any state, also before the handshake."""

    def send_shutdown(self, link: LinkType) -> None:
        """Release the base when the bridge closes. It follows `send_stop`."""
        return

    def compute_pose_delta(self, travel_m: WheelPair, turn_rad: float | None = None) -> Pose:
        """Return the pose change for the wheels' travel. A measured `turn_rad` overrides theirs."""
        left_m, right_m = travel_m
        if turn_rad is None:
            turn_rad = (right_m - left_m) / self.track_m
        return Pose().advance((left_m + right_m) / 2, turn_rad)


class Driver(BaseDriver[Port]):
    """A serial base's driver. It encodes commands as bytes and decodes bytes as telemetry.

    A subclass sets `baud_rate` and `stop_bytes`, besides the attributes of BaseDriver.

    Attributes:
        stop_bytes: Stops the wheels whatever was sent before, even half a command. The watchdog
            and `yonder stop` also send it, without a handshake.
        shutdown_bytes: Sent after `stop_bytes` when the bridge closes.
    """

    baud_rate: int
    stop_bytes: bytes
    shutdown_bytes = b""

    @abstractmethod
    def encode_handshake(self) -> bytes:
        """Return the bytes to send repeatedly until `is_handshake_complete`.

        The handshake must stop the wheels.
        """

    @abstractmethod
    def decode_telemetry(self, data: bytes, now_s: float) -> list[BaseTelemetry]:
        """Return the reports that `data` completes.

        Args:
            data: The bytes received since the previous call. They may be empty, partial or corrupt.
            now_s: The monotonic time at which they were read.

        Raises:
            DeviceError: The device is not the configured base, or its firmware is unsupported.
        """

    def encode_trip_start(self) -> bytes:
        """Return the bytes to send once, before a trip's first velocity command."""
        return b""

    @abstractmethod
    def encode_velocity(self, command: VelocityCommand, lease_s: float) -> bytes:
        """Return the bytes for one control interval of a trip.

        Args:
            command: The velocity that the safety gate has permitted.
            lease_s: The remaining validity of the command, for a base that can enforce it.
        """

    @abstractmethod
    def encode_idle(self) -> bytes:
        """Return the bytes for one control interval between trips.

        They must not include a drive command, since line noise could turn a zero into a speed.
        """

    @override
    def resolve_config(self) -> BaseConfig:
        return replace(self.config, port=ports.resolve_stable_port_name(self.get_port_name()))

    @override
    def open_link(self) -> Port:
        return ports.open_serial_port(self.get_port_name(), self.baud_rate)

    @override
    def force_stop(self) -> None:
        ports.write_without_lock(self.get_port_name(), self.baud_rate, self.stop_bytes)

    @override
    def is_connected(self) -> bool:
        return Path(self.get_port_name()).exists()

    @override
    def is_locked(self) -> bool:
        return ports.is_port_locked(self.get_port_name(), self.baud_rate)

    @override
    def send_handshake(self, link: Port) -> None:
        link.write(self.encode_handshake())

    @override
    def read_telemetry(self, link: Port, now_s: float) -> list[BaseTelemetry]:
        return self.decode_telemetry(link.read(MAX_READ_SIZE), now_s)

    @override
    def send_trip_start(self, link: Port) -> None:
        link.write(self.encode_trip_start())

    @override
    def send_velocity(self, link: Port, command: VelocityCommand, lease_s: float) -> None:
        link.write(self.encode_velocity(command, lease_s))

    @override
    def send_idle(self, link: Port) -> None:
        link.write(self.encode_idle())

    @override
    def send_stop(self, link: Port) -> None:
        link.write(self.stop_bytes)

    @override
    def send_shutdown(self, link: Port) -> None:
        link.write(self.shutdown_bytes)
