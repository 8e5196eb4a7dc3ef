"""Gives a logged frame the geometry that it had in the release that recorded it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from edge.common.images import Frame
from edge.geometry.camera import CameraModel


def restore_logged_frame(fields: Mapping[str, Any], frame: Frame) -> tuple[CameraModel, Frame]:
    """Return the camera of a /picture record's `camera` fields, and the frame to replay with it.

    Release 0.1.0 logged no `distortion_model`. Its `hfov_deg` was that of the undistorted image,
    which had the same camera matrix as the original.
    """
    if "distortion_model" in fields or not fields["distortion"]:
        return CameraModel(**fields), frame
    camera = CameraModel(**{**fields, "distortion": ()})
    size_px = frame.bgr.shape[1::-1]
    matrix = camera.get_intrinsic_matrix(*size_px)
    column_map, row_map = cv2.initUndistortRectifyMap(
        matrix, np.array(fields["distortion"]), np.eye(3), matrix, size_px, cv2.CV_32F
    )
    depth_m = frame.depth_m
    if depth_m is not None:
        depth_m = cv2.remap(depth_m, column_map, row_map, cv2.INTER_NEAREST)
    bgr = cv2.remap(frame.bgr, column_map, row_map, cv2.INTER_LINEAR)
    return camera, replace(frame, bgr=bgr, depth_m=depth_m)
