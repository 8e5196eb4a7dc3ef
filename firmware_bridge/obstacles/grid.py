"""One aging occupancy grid in the odometry frame, from lidar, depth and sonar.

The grid is sparse, so it has no boundary. Each sensor clears only its own cells: a lidar passes
over a low box that the depth camera has seen, and through glass that the sonar has heard.
"""

import math
from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from firmware_bridge.arrays import (
    Array,
    build_unit_vectors,
    get_angle_bins,
    transform_to_local,
    transform_to_world,
)
from firmware_bridge.geometry import Point, Pose
from firmware_bridge.lidar.scanner import LidarScan
from firmware_bridge.obstacles.planner import ObstaclePlanner
from firmware_bridge.obstacles.sonar_model import SonarModel
from firmware_bridge.protocol import DepthScan

CELL_SIZE_M = 0.05
MAX_RANGE_M = 6.0
MAX_CELL_COUNT = 6000

# How long a cell that is out of view stays occupied. A camera or a sonar sees little of the
# surroundings, so its cells must last a whole detour, or the robot would retry a dead end.
LIDAR_LIFETIME_S = 30.0
DEPTH_LIFETIME_S = 60.0
SONAR_LIFETIME_S = 90.0
# The remaining lifetime of a cell that a measurement has passed through. It bridges the scans in
# which a thin chair leg falls between two beams.
CLEARED_LIFETIME_S = 0.45
# The same without a return, which a dark or oblique surface also causes.
NO_RETURN_LIFETIME_S = 1.5
# A measurement passes through a cell if it ends this far beyond it.
CLEARING_MARGIN_M = 0.1
# Cells this near to a walking person are taken to be their legs.
WALKER_RADIUS_M = 0.45
WALKER_LIFETIME_S = 1.0

LIDAR_BIN_COUNT = 180
# An echo within this distance of another sensor's cell comes from that cell.
SONAR_MATCH_DISTANCE_M = 0.12


class _Sensor(IntEnum):
    LIDAR = 0
    DEPTH = 1
    SONAR = 2


class _Column(IntEnum):
    """The columns of the cell table. X and Y are those of the cell's latest measurement."""

    X = 0
    Y = 1
    EXPIRY_TIME = 2
    SENSOR = 3
    MIN_VISIBLE_RANGE = 4


class ObstacleGrid:
    """The occupied cells around a robot of `radius_m`. Times are monotonic seconds.

    Attributes:
        walker_positions: The people who are walking. The caller sets it.
    """

    def __init__(self, radius_m: float) -> None:
        self.walker_positions: Sequence[Point] = ()
        self._radius_m = radius_m
        self._sonar = SonarModel()
        self._cells: Array = np.empty((0, len(_Column)))

    @property
    def points(self) -> Array:
        """The (N, 2) positions of the occupied cells."""
        return self._cells[:, : _Column.Y + 1]

    def clear(self) -> None:
        """Discard all cells, after odometry was lost."""
        self._cells = self._cells[:0]
        self._sonar = SonarModel()

    def remove_expired_cells(self, pose: Pose, now_s: float) -> None:
        """Discard the cells that have aged out, and those on which the robot stands."""
        is_under_robot = self._measure_distances_m(pose.point) < self._radius_m - CELL_SIZE_M
        self._cells = self._cells[(self._cells[:, _Column.EXPIRY_TIME] > now_s) & ~is_under_robot]

    def find_points_near(self, center: Point, max_distance_m: float) -> Array:
        """Return the (N, 2) occupied cells within `max_distance_m` of `center`."""
        return np.asarray(self.points[self._measure_distances_m(center) < max_distance_m])

    def sample_points_near(
        self, center: Point, max_distance_m: float, max_count: int
    ) -> tuple[Point, ...]:
        """Return at most `max_count` of those cells, to the centimeter, for display."""
        points = self.find_points_near(center, max_distance_m)
        step = math.ceil(len(points) / max_count) or 1
        return tuple(zip(*points[::step].round(2).T.tolist(), strict=True))

    def create_planner(self, ignored_people: Sequence[Point]) -> ObstaclePlanner | None:
        """Return a planner among the cells other than these people's legs, if there are any."""
        points = self.points[~_is_near_any(self.points, ignored_people)]
        return ObstaclePlanner(points, self._radius_m) if len(points) else None

    def add_lidar_scan(self, scan: LidarScan, pose: Pose) -> None:
        """Apply a scan. `pose` is the robot's at the time of the scan."""
        free_ranges_m = np.full(LIDAR_BIN_COUNT, np.nan)
        np.fmin.at(
            free_ranges_m,
            get_angle_bins(scan.sweep.bearings_rad, LIDAR_BIN_COUNT),
            scan.sweep.ranges_m,
        )
        sensor_pose = pose.to_world_pose(Pose(*scan.sensor_position))
        indices, bearings_rad, ranges_m = self._locate_cells(_Sensor.LIDAR, sensor_pose)
        cell_free_ranges_m = free_ranges_m[get_angle_bins(bearings_rad, LIDAR_BIN_COUNT)]
        has_no_return = np.isinf(cell_free_ranges_m)
        is_cleared = (ranges_m + CLEARING_MARGIN_M < cell_free_ranges_m) & ~has_no_return
        self._shorten_lifetimes(indices[has_no_return], scan.time_s + NO_RETURN_LIFETIME_S)
        self._shorten_lifetimes(indices[is_cleared], scan.time_s + CLEARED_LIFETIME_S)
        points = scan.local_points[np.hypot(*scan.local_points.T) < MAX_RANGE_M]
        self._add_cells(
            transform_to_world(points, pose), _Sensor.LIDAR, scan.time_s, LIDAR_LIFETIME_S
        )

    def add_depth_scan(self, scan: DepthScan, pose: Pose) -> None:
        """Apply a depth image. `pose` is the robot's at the time of its capture."""
        if not scan.rays:
            return
        rays = np.array([(r.bearing_rad, r.near_m, r.far_m, r.is_hit) for r in scan.rays])
        ray_bearings_rad, near_m, far_m, is_hit = rays.T
        camera_pose = pose.to_world_pose(Pose(scan.camera_ahead_m))
        indices, bearings_rad, ranges_m = self._locate_cells(_Sensor.DEPTH, camera_pose)
        # A cell is cleared only if the rays on both sides of it pass it.
        padded_far_m = np.concatenate([[0], far_m, [0]])
        ray_indices = np.searchsorted(ray_bearings_rad, bearings_rad)
        free_ranges_m = np.minimum(padded_far_m[ray_indices], padded_far_m[ray_indices + 1])
        is_in_view = ranges_m >= self._cells[indices, _Column.MIN_VISIBLE_RANGE]
        is_cleared = is_in_view & (ranges_m + CLEARING_MARGIN_M < free_ranges_m)
        self._shorten_lifetimes(indices[is_cleared], scan.time_s + CLEARED_LIFETIME_S)

        is_added = (is_hit > 0) & (far_m < MAX_RANGE_M)
        points = far_m[is_added, None] * build_unit_vectors(ray_bearings_rad[is_added])
        self._add_cells(
            transform_to_world(points, camera_pose),
            _Sensor.DEPTH,
            scan.time_s,
            DEPTH_LIFETIME_S,
            min_visible_ranges_m=near_m[is_added],
        )

    def add_sonar_range(self, range_m: float | None, pose: Pose, time_s: float) -> None:
        """Apply the free distance ahead of the robot's edge; None if there was no echo."""
        sensor_pose = pose.to_world_pose(Pose(self._radius_m))
        self._sonar.record_range(math.inf if range_m is None else range_m, sensor_pose)
        indices = np.flatnonzero(self._cells[:, _Column.SENSOR] == _Sensor.SONAR)
        if len(indices):
            is_cleared = self._sonar.is_in_latest_cone(self.points[indices])
            self._shorten_lifetimes(indices[is_cleared], time_s + CLEARED_LIFETIME_S)
        arc = self._sonar.locate_echo()
        if len(arc) == 0:
            return
        other_points = self.points[self._cells[:, _Column.SENSOR] != _Sensor.SONAR]
        if not _is_near_any(other_points, arc, SONAR_MATCH_DISTANCE_M).any():
            self._add_cells(arc, _Sensor.SONAR, time_s, SONAR_LIFETIME_S)

    def _measure_distances_m(self, center: Point) -> Array:
        return np.asarray(np.hypot(*(self.points - center).T))

    def _locate_cells(self, sensor: _Sensor, sensor_pose: Pose) -> tuple[Array, Array, Array]:
        """Return the indices of a sensor's cells, and their bearings and ranges from it."""
        indices = np.flatnonzero(self._cells[:, _Column.SENSOR] == sensor)
        ahead_m, left_m = transform_to_local(self.points[indices], sensor_pose).T
        return indices, np.arctan2(left_m, ahead_m), np.hypot(ahead_m, left_m)

    def _shorten_lifetimes(self, indices: Array, expiry_time_s: float) -> None:
        expiry_times_s = self._cells[:, _Column.EXPIRY_TIME]
        expiry_times_s[indices] = np.minimum(expiry_times_s[indices], expiry_time_s)

    def _add_cells(
        self,
        points: Array,
        sensor: _Sensor,
        time_s: float,
        lifetime_s: float,
        min_visible_ranges_m: Array | float = 0.0,
    ) -> None:
        added = np.empty((len(points), len(_Column)))
        added[:, : _Column.Y + 1] = points
        is_walker = _is_near_any(points, self.walker_positions)
        added[:, _Column.EXPIRY_TIME] = time_s + np.where(is_walker, WALKER_LIFETIME_S, lifetime_s)
        added[:, _Column.SENSOR] = sensor
        added[:, _Column.MIN_VISIBLE_RANGE] = min_visible_ranges_m
        cells = np.concatenate([added, self._cells])
        # Of a sensor's entries for one cell, keep the one that expires last.
        cells = cells[np.argsort(-cells[:, _Column.EXPIRY_TIME], kind="stable")]
        x_indices, y_indices = (cells[:, : _Column.Y + 1] // CELL_SIZE_M).astype(np.int64).T
        keys = ((x_indices << 30) + y_indices) * len(_Sensor) + cells[:, _Column.SENSOR].astype(int)
        _, first_indices = np.unique(keys, return_index=True)
        self._cells = cells[np.sort(first_indices)[:MAX_CELL_COUNT]]


def _is_near_any(
    points: Array, centers: Sequence[Point] | Array, radius_m: float = WALKER_RADIUS_M
) -> Array:
    is_near = np.zeros(len(points), bool)
    for x_m, y_m in centers:
        is_near |= (points[:, 0] - x_m) ** 2 + (points[:, 1] - y_m) ** 2 < radius_m**2
    return is_near
