"""Steers a short, straight move backward over floor that the lidar shows free."""

from typing import override

from firmware_bridge.config import Limits
from firmware_bridge.control.command_source import CommandSource
from firmware_bridge.control.navigator import ARRIVAL_DISTANCE_M, STEERING_GAIN_PER_S
from firmware_bridge.control.surroundings import Surroundings
from firmware_bridge.control.velocity_limits import (
    MIN_SPEED_MPS,
    compute_approach_speed_mps,
    limit_acceleration,
)
from firmware_bridge.gate import MotionRejectedError
from firmware_bridge.geometry import Point
from firmware_bridge.motion import VelocityCommand
from firmware_bridge.reasons import StopReason

# The move ends this far before the safety gate would end it.
END_MARGIN_M = 0.1
MIN_DISTANCE_M = 0.15


class ReverseDrive(CommandSource):
    """Backs up by `distance_m`, or by as much of it as is free.

    Raises:
        MotionRejectedError: No lidar sees the rear, or less than MIN_DISTANCE_M is free.
    """

    def __init__(self, distance_m: float, *, surroundings: Surroundings, limits: Limits) -> None:
        self._limits = limits
        self._start_pose = surroundings.pose
        self._last_command = VelocityCommand()
        travel_m, reason = _measure_free_travel_m(surroundings)
        if travel_m < min(distance_m, MIN_DISTANCE_M):
            raise MotionRejectedError(reason)
        self._distance_m = min(distance_m, travel_m)

    @property
    @override
    def waypoints(self) -> tuple[Point, ...]:
        return (self.goal_point,)

    @property
    @override
    def goal_point(self) -> Point:
        return self._start_pose.to_world((-self._distance_m, 0))

    @override
    def compute_command(
        self, surroundings: Surroundings, elapsed_s: float
    ) -> VelocityCommand | None:
        pose = self._start_pose.to_local_pose(surroundings.pose)
        self._distance_m = min(self._distance_m, _measure_free_travel_m(surroundings)[0] - pose.x)
        remaining_m = self._distance_m + pose.x
        desired = VelocityCommand()
        if remaining_m >= ARRIVAL_DISTANCE_M:
            approach_speed_mps = compute_approach_speed_mps(remaining_m, self._limits)
            # No base has cliff sensors at its rear.
            speed_mps = max(min(approach_speed_mps, self._limits.blind_speed_mps), MIN_SPEED_MPS)
            desired = VelocityCommand(-speed_mps, -STEERING_GAIN_PER_S * pose.heading)
        elif self._last_command == desired:
            return None
        self._last_command = limit_acceleration(
            self._last_command, desired, self._limits, elapsed_s
        )
        return self._last_command


def _measure_free_travel_m(surroundings: Surroundings) -> tuple[float, StopReason]:
    """Return how far the robot may back up, and what limits that."""
    if not surroundings.is_rear_visible:
        raise MotionRejectedError(StopReason.REAR_UNSEEN)
    clearances = surroundings.measure_clearances(is_reverse=True)
    nearest = min(clearances, key=lambda clearance: clearance.travel_m)
    return max(nearest.travel_m - END_MARGIN_M, 0), nearest.reason
