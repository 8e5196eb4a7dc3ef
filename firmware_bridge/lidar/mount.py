"""Converts a sweep from the sensor's frame to the robot's, without the chassis."""

import math
from dataclasses import dataclass

import numpy as np

from firmware_bridge.arrays import Array, build_unit_vectors, wrap_angles
from firmware_bridge.geometry import Pose
from firmware_bridge.lidar.config import LidarConfig
from firmware_bridge.lidar.scan_source import Sweep

MAX_RANGE_M = 30.0
# Returns within [base] radius_m plus this margin are the robot's own parts, or a cover.
CHASSIS_MARGIN_M = 0.01
# The front or the rear is visible if, within this angle of it, enough measurements have a return
# from the room and few are obstructed. A covered lidar reports no return, or a very near one.
SECTOR_HALF_ANGLE_RAD = math.radians(60)
MIN_RETURN_FRACTION = 0.05
MAX_OBSTRUCTED_FRACTION = 0.4
# No single obstruction or blind sector may be wider than this within that angle.
MAX_OBSTRUCTION_WIDTH_RAD = math.radians(30)


@dataclass(frozen=True, kw_only=True)
class MountedSweep:
    """A sweep in the robot's frame. Each array has one element for every measurement.

    Attributes:
        bearings_rad: As seen from the sensor, in [-pi, pi), with 0 straight ahead of the robot.
        ranges_m: From the sensor: 0 where the view is obstructed, and infinite for no return.
        points: The (N, 2) positions of the returns; meaningless where `has_return` is False.
    """

    bearings_rad: Array
    ranges_m: Array
    points: Array

    @property
    def has_return(self) -> Array:
        """Which measurements hit something other than the robot."""
        return np.asarray((self.ranges_m > 0) & np.isfinite(self.ranges_m))

    def is_sector_visible(self, bearing_rad: float) -> bool:
        """Return whether the sensor would detect an obstacle around `bearing_rad`."""
        offsets_rad = wrap_angles(self.bearings_rad - bearing_rad)
        is_in_sector = np.abs(offsets_rad) < SECTOR_HALF_ANGLE_RAD
        is_open = is_in_sector & (self.ranges_m > 0)
        edges_rad = [-SECTOR_HALF_ANGLE_RAD, SECTOR_HALF_ANGLE_RAD]
        gaps_rad = np.diff(np.sort(np.concatenate([offsets_rad[is_open], edges_rad])))
        count = np.count_nonzero(is_in_sector)
        return bool(
            gaps_rad.max() <= MAX_OBSTRUCTION_WIDTH_RAD
            and np.count_nonzero(is_open) >= (1 - MAX_OBSTRUCTED_FRACTION) * count
            and np.count_nonzero(is_in_sector & self.has_return) >= MIN_RETURN_FRACTION * count
        )


def mount_sweep(sweep: Sweep, config: LidarConfig, radius_m: float) -> MountedSweep:
    """Apply the lidar's position, orientation and mask, for a robot of `radius_m`."""
    sign = -1 if config.upside_down else 1
    bearings_rad = wrap_angles(math.radians(config.yaw_deg) + sign * sweep.angles_rad)
    has_range = (sweep.ranges_m > 0) & (sweep.ranges_m < MAX_RANGE_M)
    ranges_m = np.where(has_range, sweep.ranges_m, MAX_RANGE_M)
    points = ranges_m[:, None] * build_unit_vectors(bearings_rad) + (config.ahead_m, config.left_m)
    is_obstructed = np.hypot(*points.T) < radius_m + CHASSIS_MARGIN_M
    for first_deg, last_deg in config.mask_deg:
        width_deg = (last_deg - first_deg) % 360
        is_obstructed |= (np.degrees(bearings_rad) - first_deg) % 360 <= width_deg
    ranges_m[~has_range] = np.inf
    ranges_m[is_obstructed] = 0
    return MountedSweep(bearings_rad=bearings_rad, ranges_m=ranges_m, points=points)


def remove_motion(points: Array, start_pose: Pose) -> Array:
    """Express points that were measured at even intervals in the frame of the last one.

    Args:
        points: (N, 2), each in the robot's frame at the time of its measurement.
        start_pose: The robot's pose at the first measurement, in its frame at the last.
    """
    fractions = np.linspace(1, 0, len(points))
    positions = (points[:, 0] + 1j * points[:, 1]) * np.exp(1j * start_pose.heading * fractions)
    positions += complex(*start_pose.point) * fractions
    return np.column_stack([positions.real, positions.imag])
