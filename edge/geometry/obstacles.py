"""Obstacle detection in a depth image, for the safety gate and for the obstacle grid."""

import math

import numpy as np

from edge.common.arrays import Array
from edge.geometry.camera import CameraModel
from edge.geometry.depth_sampling import sample_depth_points
from firmware_bridge.protocol import MAX_DEPTH_RAY_COUNT, DepthRay, DepthScan

SAMPLES_PER_ROW = 80
# Points below FLOOR_TOLERANCE_M + FLOOR_TOLERANCE_SLOPE * distance count as floor. The tolerance
# grows with distance because an error in the camera's pitch raises the distant floor.
FLOOR_TOLERANCE_M = 0.03
FLOOR_TOLERANCE_SLOPE = 0.04
CLEARANCE_ABOVE_CAMERA_M = 0.15
SIDE_CLEARANCE_M = 0.04
# Fewer points than this count as sensor noise.
MIN_OBSTACLE_POINT_COUNT = 6
MAX_INVALID_FRACTION = 0.9
MAX_FREE_DISTANCE_M = 10.0

MIN_RAY_WIDTH_RAD = math.radians(1.25)
# A stereo camera's noise grows with the square of the distance, and it measures nothing very near.
MAX_RAY_LENGTH_M = 3.5
MIN_RAY_LENGTH_M = 0.3
# An obstacle is this many points of one ray within SURFACE_DEPTH_M, which excludes stray pixels.
MIN_SURFACE_POINT_COUNT = 3
SURFACE_DEPTH_M = 0.15


def compute_free_distance_m(depth_m: Array, camera: CameraModel, half_width_m: float) -> float:
    """Return the distance from the camera to the nearest obstacle straight ahead.

    Args:
        depth_m: Depth along the optical axis; 0 or NaN where unknown.
        camera: The camera that the depth image is aligned to.
        half_width_m: Half the width of the robot.

    Returns:
        The distance along the robot's x axis: MAX_FREE_DISTANCE_M if there is no obstacle, and 0
        if the depth image is nearly empty.
    """
    samples = sample_depth_points(depth_m, camera, samples_per_row=SAMPLES_PER_ROW)
    # A stereo camera measures nothing nearer than about 0.2 m, so an empty image may be a wall.
    if len(samples.points) / samples.sample_count < 1 - MAX_INVALID_FRACTION:
        return 0.0

    ahead_m, left_m, _ = samples.points.T
    is_in_path = np.abs(left_m) < half_width_m + SIDE_CLEARANCE_M
    obstacle_distances_m = np.sort(ahead_m[is_in_path & _is_obstacle(samples.points, camera)])
    if len(obstacle_distances_m) < MIN_OBSTACLE_POINT_COUNT:
        return MAX_FREE_DISTANCE_M
    return float(obstacle_distances_m[MIN_OBSTACLE_POINT_COUNT - 1])


def build_depth_scan(
    depth_m: Array, camera: CameraModel, *, time_s: float, camera_ahead_m: float
) -> DepthScan:
    """Return the nearest obstacle, or else the extent of the free floor, in each direction.

    Args:
        depth_m: Depth along the optical axis; 0 or NaN where unknown.
        camera: The camera that the depth image is aligned to, with its lens distortion.
        time_s: When the image was captured.
        camera_ahead_m: The camera's position ahead of the middle of the axle.
    """
    points = sample_depth_points(depth_m, camera, samples_per_row=SAMPLES_PER_ROW).points
    rays = _build_rays(points, camera) if len(points) else ()
    return DepthScan(time_s=time_s, camera_ahead_m=camera_ahead_m, rays=rays)


def _is_obstacle(points: Array, camera: CameraModel) -> Array:
    ahead_m, _, up_m = points.T
    is_above_floor = up_m > FLOOR_TOLERANCE_M + FLOOR_TOLERANCE_SLOPE * ahead_m
    return np.asarray(is_above_floor & (up_m < camera.height_m + CLEARANCE_ABOVE_CAMERA_M))


def _build_rays(points: Array, camera: CameraModel) -> tuple[DepthRay, ...]:
    ranges_m = np.hypot(points[:, 0], points[:, 1])
    rises_m = points[:, 2] - camera.height_m
    bearings_rad = np.arctan2(points[:, 1], points[:, 0])
    width_rad = max(MIN_RAY_WIDTH_RAD, np.ptp(bearings_rad) / (MAX_DEPTH_RAY_COUNT - 1))
    ray_indices = ((bearings_rad - bearings_rad.min()) / width_rad).astype(int)
    ray_count = ray_indices.max() + 1

    def reduce_by_ray(operation: np.ufunc, values: Array, mask: Array, initial: float) -> Array:
        reduced = np.full(ray_count, initial)
        operation.at(reduced, ray_indices[mask], values[mask])
        return reduced

    is_obstacle = _is_obstacle(points, camera) & (ranges_m < MAX_RAY_LENGTH_M)
    starts_surface = _find_surface_starts(ray_indices, ranges_m, is_obstacle)
    hit_ranges_m = reduce_by_ray(np.minimum, ranges_m, starts_surface, np.inf)
    is_hit = np.isfinite(hit_ranges_m)
    # A ray without a valid depth has no free floor, so it clears nothing.
    is_low = rises_m < CLEARANCE_ABOVE_CAMERA_M
    free_ranges_m = reduce_by_ray(np.maximum, ranges_m, is_low, 0.0).clip(max=MAX_RAY_LENGTH_M)

    # As the robot approaches, a low obstacle leaves the image at the bottom, and a high one at
    # the top.
    slopes = rises_m / np.maximum(ranges_m, MIN_RAY_LENGTH_M)
    is_on_surface = is_obstacle & (np.abs(ranges_m - hit_ranges_m[ray_indices]) <= SURFACE_DEPTH_M)
    top_rises_m = reduce_by_ray(np.maximum, rises_m, is_on_surface, -camera.height_m)
    bottom_rises_m = reduce_by_ray(np.minimum, rises_m, is_on_surface, CLEARANCE_ABOVE_CAMERA_M)
    near_m = np.maximum(
        top_rises_m / min(slopes.min(), -1e-3), bottom_rises_m / max(slopes.max(), 1e-3)
    ).clip(MIN_RAY_LENGTH_M, MAX_RAY_LENGTH_M)

    columns = (
        (bearings_rad.min() + (np.arange(ray_count) + 0.5) * width_rad).round(4),
        near_m.round(3),
        np.where(is_hit, hit_ranges_m, free_ranges_m).round(3),
        is_hit,
    )
    return tuple(map(DepthRay, *(column.tolist() for column in columns)))


def _find_surface_starts(ray_indices: Array, ranges_m: Array, is_obstacle: Array) -> Array:
    """Return which obstacle points have enough others just behind them on the same ray."""
    indices = np.flatnonzero(is_obstacle)
    # The offset keeps the points of different rays further apart than SURFACE_DEPTH_M.
    keys_m = ray_indices[indices] * (2 * MAX_RAY_LENGTH_M) + ranges_m[indices]
    sorted_keys_m = np.sort(keys_m)
    counts = np.searchsorted(sorted_keys_m, keys_m + SURFACE_DEPTH_M) - np.searchsorted(
        sorted_keys_m, keys_m
    )
    starts_surface = np.zeros(len(ranges_m), bool)
    starts_surface[indices[counts >= MIN_SURFACE_POINT_COUNT]] = True
    return starts_surface
