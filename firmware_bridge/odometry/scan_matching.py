"""Finds the robot's pose by aligning a lidar scan with an earlier one (point-to-line ICP)."""

import math
from typing import NamedTuple

import numpy as np

from firmware_bridge.arrays import Array, transform_to_world
from firmware_bridge.geometry import Pose

MAX_RANGE_M = 8.0
MAX_MATCHED_POINT_COUNT = 120
MIN_INLIER_COUNT = 20
MIN_INLIER_FRACTION = 0.3
# A point's surface runs through the points this many indexes before and after it.
NORMAL_INDEX_OFFSET = 4
MAX_SURFACE_LENGTH_M = 0.8
MAX_SURFACE_DEVIATION_M = 0.03
MAX_PAIR_DISTANCE_M = 0.4
# The scale of the robust weights in each iteration. The last ones reject people who have moved.
RESIDUAL_SCALES_M = (0.15, 0.06, 0.03, 0.02)
# A direction is measured only if this fraction of the surfaces' weight faces it. Along a corridor
# it is not, and the odometry's distance stands.
MIN_INFORMATION_FRACTION = 0.06
MIN_MEASURED_PROJECTION = 0.95  # Of a unit direction on the measured ones.
ROTATION_LEVER_M = 2.0  # Makes the rotation comparable with the translation.
# A fixed reference does not accumulate error, so it is kept until the view has changed.
MAX_REFERENCE_DISTANCE_M = 0.3
MAX_REFERENCE_TURN_RAD = 0.5


class ScanMatch(NamedTuple):
    pose: Pose
    has_distance: bool  # Whether the position along the heading is measured.


class ScanMatcher:
    """Matches each scan against a reference scan. Poses are in the odometry frame."""

    def __init__(self) -> None:
        self._reference_pose = Pose()
        self._points = np.empty((0, 2))
        self._normals = np.empty((0, 2))

    def set_reference(self, local_points: Array, pose: Pose) -> None:
        """Keep the straight surfaces among (N, 2) points, which are ordered by angle."""
        points = transform_to_world(local_points, pose)
        before = np.roll(points, NORMAL_INDEX_OFFSET, axis=0)
        chords = np.roll(points, -NORMAL_INDEX_OFFSET, axis=0) - before
        lengths_m = np.hypot(*chords.T)
        normals = chords[:, ::-1] * (1, -1) / np.maximum(lengths_m, 1e-9)[:, None]
        deviations_m = np.abs(np.vecdot(points - before, normals))
        is_surface = (lengths_m > 0) & (lengths_m < MAX_SURFACE_LENGTH_M)
        is_surface &= deviations_m < MAX_SURFACE_DEVIATION_M
        self._reference_pose = pose
        self._points = points[is_surface]
        self._normals = normals[is_surface]

    def match_scan(self, local_points: Array, estimated_pose: Pose) -> ScanMatch | None:
        """Return the scan's true pose, or None if it does not determine the heading."""
        near_points = local_points[np.hypot(*local_points.T) < MAX_RANGE_M]
        step = math.ceil(len(near_points) / MAX_MATCHED_POINT_COUNT) or 1
        match = self._align_points(near_points[::step], estimated_pose)
        pose = match.pose if match else estimated_pose
        if (
            match is None
            or math.dist(pose.point, self._reference_pose.point) > MAX_REFERENCE_DISTANCE_M
            or abs(pose.heading - self._reference_pose.heading) > MAX_REFERENCE_TURN_RAD
        ):
            self.set_reference(local_points, pose)
        return match

    def _align_points(self, local_points: Array, pose: Pose) -> ScanMatch | None:
        if min(len(local_points), len(self._points)) < MIN_INLIER_COUNT:
            return None
        half_squared_norms = np.vecdot(self._points, self._points) / 2
        for scale_m in RESIDUAL_SCALES_M:
            points = transform_to_world(local_points, pose)
            nearest = np.argmax(points @ self._points.T - half_squared_norms, axis=1)
            offsets = self._points[nearest] - points
            normals = self._normals[nearest]
            residuals_m = np.vecdot(offsets, normals)
            is_paired = np.hypot(*offsets.T) < MAX_PAIR_DISTANCE_M
            weights = is_paired / (1 + (residuals_m / scale_m) ** 2) ** 2
            arms = (points - pose.point) / ROTATION_LEVER_M
            moments = arms[:, 0] * normals[:, 1] - arms[:, 1] * normals[:, 0]
            jacobian = np.column_stack([normals, moments])
            eigenvalues, eigenvectors = np.linalg.eigh(jacobian.T * weights @ jacobian)
            is_measured = eigenvalues > MIN_INFORMATION_FRACTION * max(weights.sum(), 1)
            basis = eigenvectors[:, is_measured]
            gradient = jacobian.T @ (weights * residuals_m)
            x_m, y_m, arc_m = (basis @ (basis.T @ gradient / eigenvalues[is_measured])).tolist()
            pose = Pose(pose.x + x_m, pose.y + y_m, pose.heading + arc_m / ROTATION_LEVER_M)

        def is_direction_measured(direction: tuple[float, float, float]) -> bool:
            return bool(np.linalg.norm(basis.T @ direction) > MIN_MEASURED_PROJECTION)

        inlier_count = np.count_nonzero(is_paired & (np.abs(residuals_m) < 2 * scale_m))
        min_inlier_count = max(MIN_INLIER_COUNT, MIN_INLIER_FRACTION * len(local_points))
        if inlier_count < min_inlier_count or not is_direction_measured((0, 0, 1)):
            return None
        forward = (math.cos(pose.heading), math.sin(pose.heading), 0)
        return ScanMatch(pose, has_distance=is_direction_measured(forward))
