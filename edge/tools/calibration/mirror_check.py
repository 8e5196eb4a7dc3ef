"""Detects a mirrored camera, from photos in which the user stepped to a known side."""

import math
import statistics
from collections.abc import Sequence

from edge.common.arrays import Array
from edge.geometry.camera import CameraModel
from edge.people.ranging import TYPICAL_STATURE_M
from edge.tools.calibration.standing_pose import StandingPoseFinder

MIN_SIDE_STEP_SPAN_M = 0.4


def detect_mirroring(
    pose_finder: StandingPoseFinder,
    camera: CameraModel,
    *,
    right_step_photos: Sequence[Array],
    left_step_photos: Sequence[Array],
) -> bool | None:
    """Return whether the photos are mirrored, or None if the two positions are too similar.

    The user faces the camera, so a step to their own right is one to the robot's left.
    """
    median_offsets_m = []
    for photos in (right_step_photos, left_step_photos):
        poses = filter(None, (pose_finder.find_pose(photo, camera) for photo in photos))
        offsets_m = [
            math.sin(pose.view.bearing_rad) * TYPICAL_STATURE_M / pose.view.apparent_height
            for pose in poses
        ]
        if not offsets_m:
            return None
        median_offsets_m.append(statistics.median(offsets_m))
    right_step_y_m, left_step_y_m = median_offsets_m
    if abs(right_step_y_m - left_step_y_m) < MIN_SIDE_STEP_SPAN_M:
        return None
    return right_step_y_m < left_step_y_m
