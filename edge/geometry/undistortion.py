"""Chooses the ideal pinhole camera whose image replaces that of a distorting lens.

Its image is the largest rectangle that the lens fills, so that it has no black regions, in which
the models would extrapolate joints. It keeps the resolution at the center, and so its size differs
from that of the original.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from edge.common.arguments import MIN_SIDE_PX
from edge.common.arrays import Array
from edge.geometry.camera import MAX_UNDISTORTED_FOV_DEG, CameraModel
from edge.geometry.lens import HFOV_RANGE_DEG, MAX_OFF_CENTER, Lens

# With the widest view, this gives an image of about 4:3.
MAX_VERTICAL_FOV_DEG = 105
# The resolution is reduced if the image would grow by more than this factor in area.
MAX_AREA_FACTOR = 2.0
MAX_PIXEL_COUNT = 3840 * 2160
# With pincushion distortion, the rectangle shrinks by this factor until its border is filled.
SHRINK_FACTOR = 0.995
MAX_SHRINK_STEP_COUNT = 100
BORDER_SAMPLE_COUNT = 9
BORDER_TOLERANCE_PX = 0.5
MAP_BLOCK_ROW_COUNT = 64  # bounds the memory for intermediate arrays


class Undistortion(NamedTuple):
    """The arguments of `cv2.remap`, and the camera that describes its output."""

    camera: CameraModel
    column_map: Array
    row_map: Array


def get_undistortion(camera: CameraModel, width: int, height: int) -> Undistortion:
    """Return the undistortion for images of `width` x `height` pixels. It also undoes mirroring."""
    lens, column_map, row_map = _compute_maps(camera.lens, camera.mirrored, width, height)
    return Undistortion(camera.with_lens(lens), column_map, row_map)


@lru_cache(maxsize=3)
def _compute_maps(
    lens: Lens, is_mirrored: bool, width: int, height: int
) -> tuple[Lens, Array, Array]:
    ideal_lens, output_width, output_height = _choose_ideal_lens(lens, width, height)
    (focal_px, _, center_x), (_, _, center_y), _ = ideal_lens.get_intrinsic_matrix(
        output_width, output_height
    )
    x = (np.arange(output_width) - center_x) / focal_px
    y = (np.arange(output_height) - center_y) / focal_px
    if is_mirrored:
        x = x[::-1]
    maps = np.empty((2, output_height, output_width), np.float32)
    for start in range(0, output_height, MAP_BLOCK_ROW_COUNT):
        rows = slice(start, start + MAP_BLOCK_ROW_COUNT)
        maps[:, rows] = _project_directions(lens, x, y[rows, None], width, height)
    return ideal_lens.flip_axes(horizontal=is_mirrored, vertical=False), maps[0], maps[1]


def _choose_ideal_lens(lens: Lens, width: int, height: int) -> tuple[Lens, int, int]:
    """Return the ideal lens, and the width and height of its image."""
    left, right, top, bottom = _find_filled_extents(lens, width, height)
    max_pixel_count = min(MAX_AREA_FACTOR * width * height, MAX_PIXEL_COUNT)
    max_focal_px = math.sqrt(max_pixel_count / (left + right) / (top + bottom))
    focal_px = min(lens.focal_length * width, max_focal_px)
    hfov_deg = math.degrees(2 * math.atan((left + right) / 2))
    off_center = np.array([left - right, top - bottom]) / 2 / (left + right)
    output_width = max(round((left + right) * focal_px), MIN_SIDE_PX)
    output_height = max(round((top + bottom) * focal_px), MIN_SIDE_PX)
    right_offset, down_offset = off_center.clip(-MAX_OFF_CENTER, MAX_OFF_CENTER).tolist()
    ideal_lens = Lens(
        hfov_deg=max(hfov_deg, HFOV_RANGE_DEG[0]),
        off_centre=(right_offset, down_offset),
        # A lens whose field of view is known to suit its image's shape stays one.
        image_aspect_ratio=lens.image_aspect_ratio and output_width / output_height,
    )
    return ideal_lens, output_width, output_height


def _find_filled_extents(lens: Lens, width: int, height: int) -> list[float]:
    """Return the tangents of the angles to the left, right, top and bottom of the rectangle."""
    (focal_x, _, center_x), (_, focal_y, center_y), _ = lens.get_intrinsic_matrix(width, height)
    distances_px = np.array([center_x, width - 1 - center_x, center_y, height - 1 - center_y]) + 0.5
    radii = distances_px.clip(min=1) / (focal_x, focal_x, focal_y, focal_y)
    max_angles_rad = np.radians([MAX_UNDISTORTED_FOV_DEG / 2, MAX_VERTICAL_FOV_DEG / 2]).repeat(2)
    extents = np.tan(lens.mapping.compute_angles_rad(radii).clip(max=max_angles_rad))
    for _ in range(MAX_SHRINK_STEP_COUNT):
        left, right, top, bottom = extents
        x = np.linspace(-left, right, BORDER_SAMPLE_COUNT)
        y = np.linspace(-top, bottom, BORDER_SAMPLE_COUNT)
        columns, rows = _project_directions(lens, x, y[:, None], width, height)
        overshoots_px = (
            np.abs(columns - (width - 1) / 2).max() - width / 2,
            np.abs(rows - (height - 1) / 2).max() - height / 2,
        )
        if max(overshoots_px) < BORDER_TOLERANCE_PX:
            break
        extents *= SHRINK_FACTOR
    return list(extents.tolist())


def _project_directions(
    lens: Lens, x: Array, y: Array, width: int, height: int
) -> tuple[Array, Array]:
    """Return the columns and rows at which the directions (x, y, 1) appear in the original."""
    (focal_x, _, center_x), (_, focal_y, center_y), _ = lens.get_intrinsic_matrix(width, height)
    if lens.has_distortion:
        x, y = lens.mapping.distort_points(x, y)
    columns, rows = np.broadcast_arrays(x * focal_x + center_x, y * focal_y + center_y)
    return columns, rows
