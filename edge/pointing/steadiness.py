"""Withholds a person's target until their hand is steady, and smooths the target afterward."""

import math
from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from edge.common.arrays import Array
from edge.common.kalman import RandomWalkKalmanFilter
from edge.geometry.floor import convert_to_user_frame
from edge.people.anatomy import FINGERTIPS, WRISTS, Side
from edge.pointing.result import PointingReason, PointingResult, get_side_of_angle
from firmware_bridge.geometry import Pose

# Slightly under 0.2 s, so that rounding in the frame times does not add a frame of delay.
MIN_STEADY_DURATION_S = 0.19
# In statures; this is 5 cm for an adult.
MAX_STEADY_HAND_MOVEMENT = 0.03
# Standard deviation of the target's movement over one second, for the Kalman filter.
TARGET_DRIFT_M = 0.1
# The filter takes a result's `uncertainty_m`, divided by this, as its standard deviation.
UNCERTAINTY_PER_STANDARD_DEVIATION = 3

_WRIST_ROWS = np.array(WRISTS)
_FINGERTIP_ROWS = np.array(FINGERTIPS)


class _HandSample(NamedTuple):
    time_s: float
    arm: Side
    position: Array


class SteadinessFilter:
    """Filters the successive results of one tracked person."""

    def __init__(self) -> None:
        self._hand_samples: deque[_HandSample] = deque()
        self._target_filter = RandomWalkKalmanFilter(TARGET_DRIFT_M)

    def filter_result(self, result: PointingResult, time_s: float) -> PointingResult:
        """Smooth the target of `result`, or reject it with ARM_MOVING if the hand is not steady.

        A result without a target is returned unchanged, and restarts the wait.
        """
        if not (result.target and result.user and result.arm and result.uncertainty_m):
            self._hand_samples.clear()
            return result

        arm = Side.from_label(result.arm)
        hand_position = compute_hand_positions(result.figures[0].joints)[arm]
        self._add_hand_sample(_HandSample(time_s, arm, hand_position))
        is_steady = time_s - self._hand_samples[0].time_s >= MIN_STEADY_DURATION_S
        if not is_steady:
            self._target_filter = RandomWalkKalmanFilter(TARGET_DRIFT_M)
        standard_deviation_m = result.uncertainty_m / UNCERTAINTY_PER_STANDARD_DEVIATION
        # The target is filtered relative to the user, where it stays constant as the camera moves.
        user_x, user_y = result.user
        user_pose = Pose(user_x, user_y, math.atan2(user_y, user_x))
        offset_x, offset_y = self._target_filter.update(
            np.array(user_pose.to_local(result.target)), standard_deviation_m, time_s
        ).tolist()
        if not is_steady:
            return result.with_rejection(PointingReason.ARM_MOVING)

        target = user_pose.to_world((offset_x, offset_y))
        polar_target = convert_to_user_frame(result.user, target)
        return replace(
            result,
            target=target,
            radius_m=polar_target.radius_m,
            angle_deg=polar_target.angle_deg,
            side=get_side_of_angle(polar_target.angle_deg),
        )

    def _add_hand_sample(self, sample: _HandSample) -> None:
        """Append `sample`, keeping only the latest run of samples that are all close to it."""
        samples = self._hand_samples
        # Keep only one sample that is old enough, so that slow sway does not count as movement.
        while len(samples) > 1 and sample.time_s - samples[1].time_s >= MIN_STEADY_DURATION_S:
            samples.popleft()
        while any(_has_hand_moved(earlier, sample) for earlier in samples):
            samples.popleft()
        samples.append(sample)


def compute_hand_positions(joints: Array) -> Array:
    """Return, for each `Side`, the (u, v) halfway between the wrist and the fingertip."""
    return np.asarray((joints[_WRIST_ROWS] + joints[_FINGERTIP_ROWS]) / 2)


def _has_hand_moved(earlier: _HandSample, later: _HandSample) -> bool:
    distance = math.dist(later.position, earlier.position)
    return earlier.arm is not later.arm or distance > MAX_STEADY_HAND_MOVEMENT
