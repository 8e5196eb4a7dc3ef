"""The values that pass between the navigator, the safety gate and a driver."""

from dataclasses import dataclass
from enum import StrEnum

from firmware_bridge.geometry import Point, Pose
from firmware_bridge.reasons import Hazard

type WheelPair = tuple[float, float]  # Left, right; positive is forward.


@dataclass(frozen=True)
class VelocityCommand:
    """The velocity at which the base should move.

    Attributes:
        speed_mps: Positive is forward.
        turn_rate_rad_per_s: Positive is counterclockwise.
        waypoint: The next point of the route in the robot's frame, in meters. A base that steers
            by itself drives toward it, and treats the speed and turn rate as upper limits.
        goal: Only for a base that plans its own route: the final pose, in the robot's frame.
            `speed_mps` is then its speed limit.
    """

    speed_mps: float = 0.0
    turn_rate_rad_per_s: float = 0.0
    waypoint: Point | None = None
    goal: Pose | None = None

    def compute_wheel_speeds(self, track_m: float) -> WheelPair:
        """Return the speeds in m/s of two wheels that are `track_m` apart."""
        offset_mps = self.turn_rate_rad_per_s * track_m / 2
        return self.speed_mps - offset_mps, self.speed_mps + offset_mps


class GoalStatus(StrEnum):
    """How far a base that plans its own route has got with the latest goal."""

    ACTIVE = "active"
    SUCCEEDED = "succeeded"
    FAILED = "failed"


@dataclass(frozen=True, kw_only=True)
class BaseTelemetry:
    """One report from a base. Motion is given as the change since the previous report.

    Attributes:
        wheel_travel_m: The distance that each wheel rolled.
        pose_delta: The new pose, in the frame of the previous pose.
        hazards: The active conditions that forbid motion. The first becomes the stop reason.
        battery_v: None if the base does not measure it.
        clearance_m: The free distance ahead of the robot's edge; None if unknown or unlimited.
        commanded_speeds_mps: The wheel speed setpoints of a base that steers by itself.
        goal_status: Only from a base that plans its own route.
    """

    wheel_travel_m: WheelPair
    pose_delta: Pose
    hazards: tuple[Hazard, ...] = ()
    battery_v: float | None = None
    clearance_m: float | None = None
    commanded_speeds_mps: WheelPair | None = None
    goal_status: GoalStatus = GoalStatus.ACTIVE
