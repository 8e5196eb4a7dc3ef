"""Combines the readings of one gesture, from several frames and viewpoints, into one target.

A reading is an offset from the user's feet. The camera scales it by the user's assumed height, so
it is rescaled by the tracker's range, which lidar and parallax keep improving. Positions and
offsets are complex numbers here, so that a product scales and rotates.
"""

import cmath
import math
from dataclasses import dataclass

from edge.pointing.result import PointingResult
from firmware_bridge.geometry import Point, Pose

# Readings from directions within this angle share most of their error, so they count as one.
VIEWPOINT_SECTOR_RAD = math.radians(4)
MAX_READING_COUNT = 200
# A reading is about this many times less accurate along the line of sight than across it.
DEPTH_ERROR_RATIO = 2.0
# A range factor outside these limits means that the track is not the user's.
MIN_RANGE_FACTOR = 0.5
MAX_RANGE_FACTOR = 1.5
DEFAULT_UNCERTAINTY_M = 0.6


@dataclass(frozen=True, kw_only=True)
class _Reading:
    camera_position: complex
    user_range_m: float
    offset: complex
    sector_index: int


class TargetRefiner:
    """Estimates the target of one gesture, in the odometry frame.

    Args:
        aim_factor: Scales and rotates each offset, for this user's aiming style.

    Attributes:
        uncertainty_m: That of the first reading. A reading that is farther from the estimate is
            not part of the same gesture.
    """

    def __init__(self, aim_factor: complex = 1) -> None:
        self._aim_factor = aim_factor
        self._readings: list[_Reading] = []
        self.uncertainty_m = DEFAULT_UNCERTAINTY_M

    def add_reading(self, result: PointingResult, camera_pose: Pose, user_position: Point) -> bool:
        """Return whether `result`, which has a target, agrees with the earlier readings."""
        assert result.target and result.user
        user = complex(*result.user)
        rotation = cmath.rect(1, camera_pose.heading)
        reading = _Reading(
            camera_position=complex(*camera_pose.point),
            user_range_m=abs(user),
            offset=(complex(*result.target) - user) * rotation,
            sector_index=round(cmath.phase(user * rotation) / VIEWPOINT_SECTOR_RAD),
        )
        if not self._readings:
            self.uncertainty_m = result.uncertainty_m or DEFAULT_UNCERTAINTY_M
        elif (
            abs(_rescale_offset(reading, user_position) - self._fuse_offsets(user_position))
            > self.uncertainty_m
        ):
            return False
        if len(self._readings) < MAX_READING_COUNT:
            self._readings.append(reading)
        return True

    def estimate_target(self, user_position: Point) -> Point:
        """Return the target, given the best estimate of where the user stood while pointing."""
        target = complex(*user_position) + self._aim_factor * self._fuse_offsets(user_position)
        return target.real, target.imag

    def _fuse_offsets(self, user_position: Point) -> complex:
        """Solve for the offset by least squares, with one measurement for each sector."""
        sectors: dict[int, list[complex]] = {}
        for reading in self._readings:
            offset = _rescale_offset(reading, user_position)
            sectors.setdefault(reading.sector_index, []).append(offset)
        # A symmetric 2x2 weight matrix maps z to isotropy * z + anisotropy * conj(z).
        depth_weight = DEPTH_ERROR_RATIO**-2
        isotropy = (depth_weight + 1) / 2
        total_anisotropy = 0j
        weighted_sum = 0j
        for sector_index, offsets in sectors.items():
            mean = sum(offsets) / len(offsets)
            anisotropy = cmath.rect((depth_weight - 1) / 2, 2 * sector_index * VIEWPOINT_SECTOR_RAD)
            total_anisotropy += anisotropy
            weighted_sum += isotropy * mean + anisotropy * mean.conjugate()
        total_isotropy = isotropy * len(sectors)
        determinant = total_isotropy**2 - abs(total_anisotropy) ** 2
        return (
            total_isotropy * weighted_sum - total_anisotropy * weighted_sum.conjugate()
        ) / determinant


def _rescale_offset(reading: _Reading, user_position: Point) -> complex:
    factor = abs(complex(*user_position) - reading.camera_position) / reading.user_range_m
    return reading.offset * min(max(factor, MIN_RANGE_FACTOR), MAX_RANGE_FACTOR)
