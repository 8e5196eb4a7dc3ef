"""The interface of whatever steers a trip."""

from abc import ABC, abstractmethod

from firmware_bridge.control.surroundings import Surroundings
from firmware_bridge.geometry import Point, Pose
from firmware_bridge.motion import BaseTelemetry, VelocityCommand
from firmware_bridge.protocol import LeaseRenewal


class CommandSource(ABC):
    """Produces one trip's velocity commands, which the safety gate then checks.

    Its constructor and `compute_command` raise MotionRejectedError to refuse or end the trip.
    """

    @property
    def waypoints(self) -> tuple[Point, ...]:
        """The rest of the path, in the odometry frame."""
        return ()

    @property
    def goal_point(self) -> Point | None:
        """Where the trip will end, in the odometry frame; None if it has no such point."""
        return None

    @abstractmethod
    def compute_command(
        self, surroundings: Surroundings, elapsed_s: float
    ) -> VelocityCommand | None:
        """Return the command for the next control interval, or None once the trip is complete."""

    def handle_renewal(self, renewal: LeaseRenewal) -> None:
        """Take the owner's latest inputs."""
        return

    def handle_telemetry(self, telemetry: BaseTelemetry) -> None:
        """Take a report of the base."""
        return

    def is_within_goal_tolerance(self, pose: Pose) -> bool:
        """Return whether a stall at `pose` counts as an arrival."""
        return False
