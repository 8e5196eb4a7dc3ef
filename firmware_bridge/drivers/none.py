"""No base. The robot reports targets to other programs, and never drives."""

from typing import override

from msgspec.structs import replace

from firmware_bridge.config import TARGETS_ONLY_DRIVER, BaseConfig
from firmware_bridge.driver import BaseDriver, DriverCapabilities
from firmware_bridge.geometry import Pose
from firmware_bridge.motion import BaseTelemetry, VelocityCommand


class NullLink:
    """A link to nothing."""

    def close(self) -> None:
        pass


class Base(BaseDriver[NullLink]):
    """Stands at the origin of the odometry frame, which is therefore the robot's own frame."""

    default_port = TARGETS_ONLY_DRIVER
    track_m = 1.0
    capabilities = DriverCapabilities(command_timeout_s=0.0, can_drive=False)

    @override
    def resolve_config(self) -> BaseConfig:
        """A `port` that is left in the config must not be taken from a real base's bridge."""
        return replace(self.config, port=TARGETS_ONLY_DRIVER)

    @override
    def open_link(self) -> NullLink:
        return NullLink()

    @override
    def force_stop(self) -> None:
        pass

    @override
    def send_handshake(self, link: NullLink) -> None:
        self.is_handshake_complete = True

    @override
    def read_telemetry(self, link: NullLink, now_s: float) -> list[BaseTelemetry]:
        return [BaseTelemetry(wheel_travel_m=(0.0, 0.0), pose_delta=Pose())]

    @override
    def send_velocity(self, link: NullLink, command: VelocityCommand, lease_s: float) -> None:
        pass

    @override
    def send_stop(self, link: NullLink) -> None:
        pass
