"""A validated and undistorted camera image, from which the models' inputs are cropped."""

import math

import cv2
import numpy as np

from edge.common.arguments import MIN_SIDE_PX as MIN_SIDE_PX
from edge.common.arguments import check_color_image, check_depth_image, check_type
from edge.common.arrays import Array
from edge.errors import InputError
from edge.geometry.camera import CameraModel
from edge.geometry.pyramid import ImagePyramid
from edge.geometry.undistortion import get_undistortion
from edge.geometry.view import BodyView, CropWindow, apply_homography

# Allows for sizes that are rounded to a multiple of 16, such as 848x480 for 16:9.
ASPECT_RATIO_TOLERANCE = 0.02


class CameraImage:
    """One frame as an ideal pinhole camera would have taken it.

    The constructor removes distortion and mirroring, and makes the pixels square. The attributes
    describe the corrected image, whose size and `camera` can differ from the arguments.

    Args:
        bgr: The color image, height x width x 3 uint8.
        camera: The camera that took it.
        depth_m: Depth along the optical axis, aligned to `bgr`; 0 or NaN where unknown.

    Raises:
        InputError: If an argument has the wrong type, shape or unit.
    """

    def __init__(self, bgr: Array, camera: CameraModel, depth_m: Array | None = None) -> None:
        check_color_image(bgr)
        check_type("camera", camera, CameraModel)
        height, width = bgr.shape[:2]
        check_image_shape(camera, width, height)
        if depth_m is not None:
            check_depth_image(depth_m, (height, width))
        if not camera.is_ideal:
            camera, column_map, row_map = get_undistortion(camera, width, height)
            bgr = cv2.remap(
                bgr, column_map, row_map, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
            )
            if depth_m is not None:
                depth_m = np.asarray(depth_m, np.float32)
                depth_m = cv2.remap(depth_m, column_map, row_map, cv2.INTER_NEAREST)
        self.camera = camera
        self.height, self.width = bgr.shape[:2]
        self.bgr = bgr
        self.depth_m = depth_m
        self.pyramid = ImagePyramid(bgr)
        self.projection_matrix = camera.get_projection_matrix(self.width, self.height)

    def extract_crop(self, view: BodyView, window: CropWindow) -> Array:
        """Return `window` of a person's body view as a BGR image, black outside the frame."""
        crop_to_image = (
            self.projection_matrix @ view.view_to_direction_matrix @ window.pixel_to_view_matrix
        )
        return self.pyramid.warp_perspective(crop_to_image, window.width, window.height)

    def project_view_points(self, view: BodyView, points: Array) -> Array:
        """Convert (u, v) points of a body view, in statures, to (column, row) in this image."""
        return apply_homography(self.projection_matrix @ view.view_to_direction_matrix, points)


def check_image_shape(camera: CameraModel, width: int, height: int) -> None:
    """Raise InputError if `camera` was calibrated for images of another aspect ratio."""
    expected_ratio = camera.image_aspect_ratio
    if expected_ratio and not math.isclose(
        width / height, expected_ratio, rel_tol=ASPECT_RATIO_TOLERANCE
    ):
        raise InputError(
            f"the image is {width}x{height}, but the calibration_file describes images shaped like "
            f"{width}x{round(width / expected_ratio)}; set [camera] width_px and height_px to the "
            "calibrated size, or calibrate at this size"
        )
