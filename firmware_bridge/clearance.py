"""Stopping distances and free distances of a round robot, for the safety gate."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from firmware_bridge.geometry import Point, Pose
from firmware_bridge.reasons import StopReason

# From an obstacle's appearance until the wheels brake: a scan, a control interval and motor lag.
REACTION_TIME_S = 0.3
BRAKING_DECELERATION_MPS2 = 1.0
# The gap that remains after a stop, and the gap beside the robot in which an obstacle counts.
STANDSTILL_GAP_M = 0.03
SIDE_GAP_M = 0.02
# What is already too near blocks motion only within this angle, so the robot can drive away.
MAX_BLOCKING_BEARING_RAD = 1.4
# Obstacles further from the robot's edge do not limit its speed.
PROXIMITY_RANGE_M = 0.8


class Clearance(NamedTuple):
    """What one source of obstacles permits in the direction of travel.

    Attributes:
        travel_m: How far the robot can drive until this source forbids any motion.
        max_speed_mps: The highest speed from which it can stop in time.
        reason: Why a faster command is rejected.
    """

    travel_m: float
    max_speed_mps: float
    reason: StopReason


@dataclass(frozen=True, kw_only=True)
class ProximityScan:
    """The part of a lidar's latest scan that the safety gate uses.

    Attributes:
        expiry_time_s: When the scan becomes stale.
        points: The returns within PROXIMITY_RANGE_M of the robot's edge, in the odometry frame.
    """

    expiry_time_s: float
    points: Sequence[Point]
    is_front_visible: bool
    is_rear_visible: bool


def compute_stopping_distance_m(speed_mps: float) -> float:
    """Return the gap to an obstacle that the robot needs at `speed_mps`, in either direction."""
    braking_m = speed_mps**2 / (2 * BRAKING_DECELERATION_MPS2)
    return STANDSTILL_GAP_M + REACTION_TIME_S * abs(speed_mps) + braking_m


def compute_safe_speed_mps(gap_m: float) -> float:
    """Return the speed whose stopping distance is `gap_m`."""
    reaction_mps = BRAKING_DECELERATION_MPS2 * REACTION_TIME_S
    braking_term = 2 * BRAKING_DECELERATION_MPS2 * max(gap_m - STANDSTILL_GAP_M, 0)
    return math.sqrt(reaction_mps**2 + braking_term) - reaction_mps


def measure_travel_m(pose: Pose, points: Iterable[Point], radius_m: float) -> float:
    """Return how far a circle at `pose` can move straight ahead until it touches a point."""
    cosine = math.cos(pose.heading)
    sine = math.sin(pose.heading)
    travel_m = math.inf
    for x_m, y_m in points:
        left_m = cosine * (y_m - pose.y) - sine * (x_m - pose.x)
        if abs(left_m) >= radius_m:
            continue
        ahead_m = cosine * (x_m - pose.x) + sine * (y_m - pose.y)
        if abs(math.atan2(left_m, ahead_m)) < MAX_BLOCKING_BEARING_RAD:
            travel_m = min(travel_m, max(ahead_m - math.sqrt(radius_m**2 - left_m**2), 0))
    return travel_m


def measure_point_clearance(pose: Pose, points: Iterable[Point], radius_m: float) -> Clearance:
    """Return what obstacle points permit a robot of `radius_m` that moves along `pose`."""
    gap_m = measure_travel_m(pose, points, radius_m + SIDE_GAP_M)
    return Clearance(gap_m - STANDSTILL_GAP_M, compute_safe_speed_mps(gap_m), StopReason.OBSTACLE)
