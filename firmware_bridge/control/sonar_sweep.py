"""Turns a robot that has only a sonar from side to side, before it drives on near obstacles.

The beam is narrower than the robot for the first 0.8 m. On a straight path it has covered that
floor earlier, but after a turn it has not.
"""

import math

from firmware_bridge.geometry import Pose, wrap_angle

SWEEP_HALF_ANGLE_RAD = 0.6
# A direction within this angle of the last swept one needs no new sweep.
DIRECTION_TOLERANCE_RAD = 0.15
# Headings count toward a sweep while the robot stays within this distance.
MAX_POSITION_CHANGE_M = 0.15


class SonarSweep:
    """Tracks the range of headings that the robot has faced at its present position."""

    def __init__(self, pose: Pose) -> None:
        self._swept_direction_rad = pose.heading
        self._position = pose.point
        self._min_heading_rad = pose.heading
        self._max_heading_rad = pose.heading

    def compute_remaining_turn_rad(self, pose: Pose, bearing_rad: float) -> float:
        """Return the turn that is due before driving at `bearing_rad` from `pose`, or 0."""
        if math.dist(pose.point, self._position) > MAX_POSITION_CHANGE_M:
            self._position = pose.point
            self._min_heading_rad = math.inf
            self._max_heading_rad = -math.inf
        self._min_heading_rad = min(self._min_heading_rad, pose.heading)
        self._max_heading_rad = max(self._max_heading_rad, pose.heading)
        direction_rad = pose.heading + bearing_rad
        if abs(wrap_angle(direction_rad - self._swept_direction_rad)) < DIRECTION_TOLERANCE_RAD:
            return 0.0
        turns_rad = []
        if self._min_heading_rad > direction_rad - SWEEP_HALF_ANGLE_RAD:
            turns_rad.append(bearing_rad - SWEEP_HALF_ANGLE_RAD - DIRECTION_TOLERANCE_RAD)
        if self._max_heading_rad < direction_rad + SWEEP_HALF_ANGLE_RAD:
            turns_rad.append(bearing_rad + SWEEP_HALF_ANGLE_RAD + DIRECTION_TOLERANCE_RAD)
        if not turns_rad:
            self._swept_direction_rad = direction_rad
        return min(turns_rad, key=abs, default=0.0)
