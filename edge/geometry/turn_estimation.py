"""Measures the robot's turn between two frames, for a base that has no encoders and no gyro."""

from typing import NamedTuple

import cv2
import numpy as np

from edge.common.arrays import Array
from edge.geometry.camera import CameraModel
from edge.geometry.camera_image import CameraImage
from firmware_bridge.protocol import CameraTurn

IMAGE_WIDTH_PX = 213
MAX_FRAME_INTERVAL_S = 0.6
MAX_FEATURE_COUNT = 100
MIN_FEATURE_QUALITY = 0.01
MIN_FEATURE_SPACING_PX = 8
FLOW_WINDOW_SIZE_PX = (13, 13)
FLOW_PYRAMID_LEVEL_COUNT = 2
MAX_ROUND_TRIP_ERROR_PX = 0.6
# The first guess slides a narrow image over the other, by up to this fraction of its width.
SEARCH_WIDTH_PX = 54
MAX_SEARCH_SHIFT_FRACTION = 0.55

# Driving moves a feature away from the point ahead, by an amount that depends on its unknown
# distance. Only its motion around that point is an unbiased measure of the rotation.
TANGENTIAL_STD_PX = 0.3
RADIAL_STD_PX = 3.0
FIT_ITERATION_COUNT = 6
MIN_INLIER_COUNT = 12
MIN_INLIER_FRACTION = 0.5
MIN_INLIER_WEIGHT = 0.3
# A camera ahead of the axle moves sideways in a turn, which looks like more rotation.
TYPICAL_SCENE_DISTANCE_M = 2.5


class _View(NamedTuple):
    time_s: float
    gray: Array


class TurnEstimator:
    """Tracks corners from each frame to the next, and fits the rotation of a robot on an arc.

    Args:
        camera_ahead_m: How far the camera is ahead of the axle.
    """

    def __init__(self, *, camera_ahead_m: float = 0.0) -> None:
        self._turn_scale = 1 / (1 + camera_ahead_m / TYPICAL_SCENE_DISTANCE_M)
        self._previous: _View | None = None

    def measure_turn(self, bgr: Array, camera: CameraModel, time_s: float) -> CameraTurn | None:
        """Return the turn since the previous frame, or None if the two do not show it."""
        size_px = (IMAGE_WIDTH_PX, round(IMAGE_WIDTH_PX * bgr.shape[0] / bgr.shape[1]))
        image = CameraImage(cv2.resize(bgr, size_px, interpolation=cv2.INTER_AREA), camera)
        previous = self._previous
        current = _View(time_s, cv2.cvtColor(image.bgr, cv2.COLOR_BGR2GRAY))
        self._previous = current
        if (
            previous is None
            or previous.gray.shape != current.gray.shape
            or not 0 < time_s - previous.time_s <= MAX_FRAME_INTERVAL_S
        ):
            return None
        pixel_pairs = _track_features(previous.gray, current.gray)
        if pixel_pairs.shape[1] < MIN_INLIER_COUNT:
            return None
        homogeneous_pixels = np.concatenate([pixel_pairs, np.ones_like(pixel_pairs[..., :1])], -1)
        directions = homogeneous_pixels @ np.linalg.inv(image.projection_matrix).T
        directions /= np.linalg.norm(directions, axis=-1, keepdims=True)
        focal_px = image.camera.get_intrinsic_matrix(image.width, image.height)[0, 0]
        turn_rad = _fit_turn(directions[0], directions[1], focal_px)
        if turn_rad is None:
            return None
        return CameraTurn(
            start_time_s=previous.time_s, end_time_s=time_s, turn_rad=turn_rad * self._turn_scale
        )


def _track_features(previous: Array, current: Array) -> Array:
    """Return the (2, N, 2) pixels of corners in both images that can also be tracked back."""
    corners = cv2.goodFeaturesToTrack(
        previous, MAX_FEATURE_COUNT, MIN_FEATURE_QUALITY, MIN_FEATURE_SPACING_PX
    )
    if corners is None:
        return np.empty((2, 0, 2))
    corners = corners.reshape(-1, 2)
    shift_px = np.array([_search_shift_px(previous, current), 0], np.float32)
    tracked, is_found = _compute_flow(previous, current, corners, corners + shift_px)
    returned, has_returned = _compute_flow(current, previous, tracked, tracked - shift_px)
    is_consistent = np.hypot(*(returned - corners).T) < MAX_ROUND_TRIP_ERROR_PX
    is_inside = (tracked[:, 0] >= 0) & (tracked[:, 0] < current.shape[1])
    return np.array([corners, tracked], float)[
        :, is_found & has_returned & is_consistent & is_inside
    ]


def _compute_flow(source: Array, target: Array, points: Array, guess: Array) -> tuple[Array, Array]:
    tracked, status, _ = cv2.calcOpticalFlowPyrLK(
        source,
        target,
        points,
        guess,
        winSize=FLOW_WINDOW_SIZE_PX,
        maxLevel=FLOW_PYRAMID_LEVEL_COUNT,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    return tracked.reshape(-1, 2), status.ravel().astype(bool)


def _search_shift_px(previous: Array, current: Array) -> float:
    """Return the horizontal shift with the best normalized correlation."""
    scale = SEARCH_WIDTH_PX / previous.shape[1]
    first, second = (
        cv2.resize(gray, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA).astype(np.float32)
        for gray in (previous, current)
    )
    # Without each row's mean, the horizontal edges that match at any shift do not count.
    first -= first.mean(axis=1, keepdims=True)
    second -= second.mean(axis=1, keepdims=True)
    # Each sum runs over the pairs of columns that one shift puts on top of each other.
    width_px = first.shape[1]
    columns = np.arange(width_px)
    shift_indices = (columns - columns[:, None] + width_px - 1).ravel()
    products = np.bincount(shift_indices, (first.T @ second).ravel())
    first_energies = np.bincount(shift_indices, np.square(first).sum(axis=0).repeat(width_px))
    second_energies = np.bincount(shift_indices, np.tile(np.square(second).sum(axis=0), width_px))
    correlations = products / np.sqrt(first_energies * second_energies + 1)
    shifts_px = np.arange(1 - width_px, width_px)
    is_searched = np.abs(shifts_px) <= MAX_SEARCH_SHIFT_FRACTION * width_px
    return float(shifts_px[is_searched][correlations[is_searched].argmax()] / scale)


def _fit_turn(previous: Array, current: Array, focal_px: float) -> float | None:
    """Return the yaw between (N, 3) unit directions in the robot's frame, or None.

    Halfway through an arc the robot travels along its own x axis. Roll and pitch are fitted too,
    since the chassis shakes.
    """
    bearing_changes_rad = np.arctan2(previous[:, 1], previous[:, 0]) - np.arctan2(
        current[:, 1], current[:, 0]
    )
    rotation = np.array([0, 0, np.median(bearing_changes_rad)])
    for iteration in range(FIT_ITERATION_COUNT):
        half_rotation = cv2.Rodrigues(rotation / 2)[0]
        before = previous @ half_rotation
        after = current @ half_rotation.T
        x, y, z = (before + after).T / 2
        off_axis = np.maximum(np.hypot(y, z), 1e-9)
        tangents = np.column_stack([0 * x, -z / off_axis, y / off_axis])
        radials = np.column_stack([-off_axis, x * y / off_axis, x * z / off_axis])
        axes = np.stack([tangents / TANGENTIAL_STD_PX, radials / RADIAL_STD_PX]) * focal_px
        residuals = np.vecdot(axes, before - after)
        # The tolerance halves in each iteration, until people who move are outliers.
        tolerance = 2 ** max(FIT_ITERATION_COUNT - 2 - iteration, 1)
        weights = 1 / (1 + np.square(residuals / tolerance).sum(axis=0)) ** 2
        jacobian = np.vstack([-radials / TANGENTIAL_STD_PX, tangents / RADIAL_STD_PX]) * focal_px
        weighted_jacobian = jacobian.T * np.tile(weights, 2)
        rotation += np.linalg.lstsq(
            weighted_jacobian @ jacobian, weighted_jacobian @ residuals.ravel()
        )[0]
    inlier_count = np.count_nonzero(weights > MIN_INLIER_WEIGHT)
    if inlier_count < max(MIN_INLIER_COUNT, MIN_INLIER_FRACTION * len(weights)):
        return None
    return float(rotation[2])
