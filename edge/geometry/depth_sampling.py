"""Conversion of a depth image to a sparse point cloud."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from edge.common.arrays import Array
from edge.geometry.camera import CameraModel
from edge.geometry.undistortion import get_undistortion


class DepthSamples(NamedTuple):
    """A point cloud from a regular grid of depth pixels.

    Attributes:
        points: Robot-frame (x, y, z) in meters, one row for each pixel with a valid depth.
        sample_count: Number of pixels in the grid, including those without a valid depth.
    """

    points: Array
    sample_count: int


def sample_depth_points(
    depth_m: Array,
    camera: CameraModel,
    *,
    samples_per_row: int,
    is_centered: bool = True,
    min_depth_m: float = 0.0,
    max_depth_m: float = math.inf,
) -> DepthSamples:
    """Unproject a regular grid of pixels from a depth image.

    Args:
        depth_m: Depth along the optical axis; 0 or NaN where unknown.
        camera: The camera that the depth image is aligned to.
        samples_per_row: Approximate number of grid columns. Rows have the same spacing.
        is_centered: Sample the center of each grid cell instead of its top left pixel.
        min_depth_m: Exclusive lower bound of a valid depth.
        max_depth_m: Exclusive upper bound of a valid depth.
    """
    if not camera.is_ideal:
        camera, column_map, row_map = get_undistortion(camera, *depth_m.shape[::-1])
        depth_m = cv2.remap(np.asarray(depth_m, np.float32), column_map, row_map, cv2.INTER_NEAREST)
    height, width = depth_m.shape
    step_px = max(width // samples_per_row, 1)
    start_px = step_px // 2 if is_centered else 0
    rows, columns = np.mgrid[start_px:height:step_px, start_px:width:step_px]
    sampled_depth_m = depth_m[rows, columns]
    is_valid = (sampled_depth_m > min_depth_m) & (sampled_depth_m < max_depth_m)
    valid_pixels = np.stack([columns, rows], -1)[is_valid]
    return DepthSamples(
        points=camera.unproject_pixels(valid_pixels, sampled_depth_m[is_valid], width, height),
        sample_count=sampled_depth_m.size,
    )
