"""What a lidar and a sonar measure in the world, with their noise."""

import math

import numpy as np

from edge.common.arrays import Array
from edge.sim.world.world import World
from firmware_bridge.geometry import Pose

LIDAR_HEIGHT_M = 0.18
LIDAR_MAX_RANGE_M = 12.0
# The LD06's data sheet gives a standard deviation of 10 mm.
LIDAR_ERROR_STD_M = 0.01
LIDAR_RELATIVE_ERROR_STD = 0.003
LIDAR_ANGLE_ERROR_STD_RAD = math.radians(0.15)
LIDAR_DROPOUT_PROBABILITY = 0.05
# A beam that straddles an edge can return a range between the two surfaces.
MIXED_RETURN_PROBABILITY = 0.15
MIXED_RETURN_GAP_RANGE_M = (0.1, 1.0)

# An HC-SR04 at the robot's front edge.
SONAR_HEIGHT_M = 0.1
SONAR_MAX_RANGE_M = 4.0
SONAR_ANGLES_RAD = np.radians(np.linspace(-15, 15, 21))
SONAR_ERROR_STD_M = 0.01
SONAR_DROPOUT_PROBABILITY = 0.03


class RangeSensors:
    """Measures `world` as it is at the time of each call."""

    def __init__(self, world: World, rng: np.random.Generator) -> None:
        self._world = world
        self._rng = rng

    def measure_lidar_ranges_m(self, sensor_pose: Pose, angles_rad: Array) -> Array:
        """Return one range for each angle from the sensor's heading; 0 for no return."""
        rng = self._rng
        count = len(angles_rad)
        true_angles_rad = angles_rad + rng.normal(
            sensor_pose.heading, LIDAR_ANGLE_ERROR_STD_RAD, count
        )
        ranges_m = self._world.cast_rays(sensor_pose.point, LIDAR_HEIGHT_M, true_angles_rad)
        gaps_m = np.zeros(count)
        gaps_m[:-1] = ranges_m[1:] - ranges_m[:-1]
        min_gap_m, max_gap_m = MIXED_RETURN_GAP_RANGE_M
        is_mixed = (np.abs(gaps_m) > min_gap_m) & (np.abs(gaps_m) < max_gap_m)
        is_mixed &= rng.random(count) < MIXED_RETURN_PROBABILITY
        ranges_m += gaps_m * is_mixed * rng.random(count)
        error_stds_m = LIDAR_ERROR_STD_M + LIDAR_RELATIVE_ERROR_STD * ranges_m
        ranges_m += rng.standard_normal(count) * error_stds_m
        has_return = (rng.random(count) > LIDAR_DROPOUT_PROBABILITY) & (
            ranges_m < LIDAR_MAX_RANGE_M
        )
        return np.where(has_return, np.maximum(ranges_m, 0), 0)

    def measure_sonar_range_m(self) -> float:
        """Return the distance from the robot's edge to the nearest echo in the beam."""
        world = self._world
        pose = world.robot_pose
        origin = pose.to_world((world.robot_radius_m - 0.001, 0))
        range_m = world.cast_rays(origin, SONAR_HEIGHT_M, pose.heading + SONAR_ANGLES_RAD).min()
        if self._rng.random() < SONAR_DROPOUT_PROBABILITY:
            return SONAR_MAX_RANGE_M
        return min(max(self._rng.normal(range_m, SONAR_ERROR_STD_M), 0.02), SONAR_MAX_RANGE_M)
