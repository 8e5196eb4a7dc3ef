"""Finds a child's true range from two distant views, between which they may be out of sight.

A step along the robot's path looks like an error of range. An adult's range is about as accurate as
their stance is steady, so only the much larger error of a child who was taken for an adult is
corrected. Positions are complex numbers here.
"""

import cmath
from collections import deque
from typing import NamedTuple, Self

from edge.tracking.motion_filter import CameraMeasurement

MIN_BASELINE_M = 1.2
MAX_REFERENCE_AGE_S = 45.0
# Between the two views' positions for the best height. A larger one shows that the person moved.
MAX_RESIDUAL_M = 0.18
CHILD_HEIGHT_RANGE_M = (0.9, 1.5)
MAX_CHILD_RANGE_FACTOR = 0.89
# Of the log range.
TRIANGULATION_ERROR = 0.03
# A person in view has moved once their position changes by this much within this time.
MIN_STEP_LENGTH_M = 0.35
STEP_DURATION_S = 1.0


class View(NamedTuple):
    """A person's direction and apparent size in one frame, which need no assumed height.

    Attributes:
        offset_per_height: From the camera to the person, divided by their standing height.
    """

    time_s: float
    camera_position: complex
    offset_per_height: complex

    @classmethod
    def from_measurement(cls, measurement: CameraMeasurement, height_m: float) -> Self:
        """`height_m` is the standing height that corresponds to the measured range."""
        return cls(
            measurement.time_s,
            complex(*measurement.camera_pose.point),
            cmath.rect(measurement.range_m / height_m, measurement.bearing_rad),
        )

    def locate_person(self, height_m: float) -> complex:
        """Return the position of a person of `height_m`."""
        return self.camera_position + height_m * self.offset_per_height


class Triangulator:
    """Compares later views of a person with the one in which they pointed.

    Args:
        range_m: The camera's own estimate for `reference`.
    """

    def __init__(self, reference: View, range_m: float) -> None:
        self._reference = reference
        self._assumed_height_m = range_m / abs(reference.offset_per_height)
        self._recent_views = deque([reference])
        self._has_moved = False
        self._has_found_child = False

    def measure_range_factor(self, view: View) -> float | None:
        """Return the true range divided by the camera's estimate, or None to keep the estimate."""
        self._detect_step(view)
        reference = self._reference
        baseline = view.camera_position - reference.camera_position
        disparity = reference.offset_per_height - view.offset_per_height
        is_expired = view.time_s - reference.time_s > MAX_REFERENCE_AGE_S
        if self._has_moved or is_expired or abs(baseline) < MIN_BASELINE_M or not disparity:
            return None
        height_m = (baseline / disparity).real
        if abs(height_m * disparity - baseline) > MAX_RESIDUAL_M:
            return None
        factor = height_m / self._assumed_height_m
        min_height_m, max_height_m = CHILD_HEIGHT_RANGE_M
        if min_height_m <= height_m <= max_height_m and factor <= MAX_CHILD_RANGE_FACTOR:
            self._has_found_child = True
            return factor
        # A longer baseline is more accurate, so it may withdraw the correction.
        return min(factor, 1) if self._has_found_child and height_m > min_height_m else None

    def _detect_step(self, view: View) -> None:
        views = self._recent_views
        views.append(view)
        while view.time_s - views[0].time_s > STEP_DURATION_S:
            views.popleft()
        height_m = self._assumed_height_m
        step_m = abs(view.locate_person(height_m) - views[0].locate_person(height_m))
        self._has_moved |= step_m > MIN_STEP_LENGTH_M
