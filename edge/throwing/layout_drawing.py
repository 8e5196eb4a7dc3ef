"""Draws the assumed layout: over a camera image, and as a plan seen from above."""

import math

import cv2
import numpy as np

from edge.common.arrays import Array
from edge.common.drawing import AMBER, BLUE, GRAY, GREEN, WHITE, draw_label, draw_polyline
from edge.geometry.camera import CameraModel
from edge.throwing.config import ThrowLayout
from edge.throwing.grid import COLUMN_COUNT, GridFrame

# The grid's lines, in zone widths from its center.
LINE_OFFSETS_ZONES = np.arange(COLUMN_COUNT + 1) - COLUMN_COUNT / 2
# A line is drawn in pieces, because a part of it can be behind the camera.
LINE_POINT_COUNT = 13
MARK_RADIUS_M = 0.25

PLAN_WIDTH_PX = 300
PLAN_MARGIN_PX = 56
PLAN_GRAY_LEVEL = 24
PLAN_MARKER_RADIUS_PX = 5
PLAN_LABEL_OFFSET_PX = np.array([-22, -10])
PLAN_TITLE_POSITION_PX = (10, 28)


def draw_grid_in_image(
    canvas: Array, camera: CameraModel, layout: ThrowLayout, grid: GridFrame
) -> None:
    """Draw the grid and the mark in blue, as far as they are in view of `camera`."""
    size_px = canvas.shape[1::-1]
    along_zones = np.linspace(LINE_OFFSETS_ZONES[0], LINE_OFFSETS_ZONES[-1], LINE_POINT_COUNT)
    for offset_zones in LINE_OFFSETS_ZONES:
        line_zones = np.column_stack([along_zones, np.full(LINE_POINT_COUNT, offset_zones)])
        for axes in (grid.plane_axes, grid.plane_axes[::-1]):
            points_m = grid.center_m + line_zones * layout.zone_size_m @ axes
            draw_polyline(canvas, camera.project_points(points_m, *size_px), BLUE)
    angles_rad = np.linspace(0, 2 * np.pi, LINE_POINT_COUNT)
    circle = np.column_stack([np.cos(angles_rad), np.sin(angles_rad), np.zeros(LINE_POINT_COUNT)])
    mark_m = circle * MARK_RADIUS_M + (layout.camera_distance_m, 0, 0)
    draw_polyline(canvas, camera.project_points(mark_m, *size_px), BLUE)


def draw_plan(
    camera: CameraModel, layout: ThrowLayout, grid: GridFrame, path_m: Array, *, height_px: int
) -> Array:
    """Return the camera, the mark, the grid and the flight from above, with ahead at the top.

    Args:
        path_m: Robot-frame points of the fitted flight. It may have no rows.
    """
    plan = np.full((height_px, PLAN_WIDTH_PX, 3), PLAN_GRAY_LEVEL, np.uint8)
    mark_m = np.array([layout.camera_distance_m, 0, 0])
    grid_ends_m = grid.center_m + np.outer(
        LINE_OFFSETS_ZONES[[0, -1]] * layout.zone_size_m, grid.axes[0]
    )
    extent_m = np.vstack([np.zeros(3), mark_m, grid_ends_m, path_m[:1]])[:, 1::-1]
    center_m = (extent_m.min(0) + extent_m.max(0)) / 2
    size_px = np.array([PLAN_WIDTH_PX, height_px])
    pixels_per_m = ((size_px - 2 * PLAN_MARGIN_PX) / np.ptp(extent_m, axis=0).clip(1)).min()

    def project_points(points_m: Array) -> Array:
        return np.asarray(size_px / 2 - (points_m[..., 1::-1] - center_m) * pixels_per_m)

    ahead_m = height_px / pixels_per_m
    left_m = ahead_m * math.tan(math.radians(camera.usable_hfov_deg / 2))
    field_of_view_m = np.array([(ahead_m, left_m), (0, 0), (ahead_m, -left_m)])
    draw_polyline(plan, project_points(field_of_view_m), GRAY, thickness=1)
    draw_polyline(plan, project_points(grid_ends_m), BLUE, thickness=3)
    draw_polyline(plan, project_points(path_m), GREEN)
    far_end_m = grid_ends_m[grid_ends_m[:, 0].argmax()]
    draw_label(plan, "grid", _offset_label(project_points(far_end_m)), BLUE)
    markers = [("camera", np.zeros(3), WHITE), ("mark", mark_m, BLUE)]
    markers += [("", point_m, AMBER) for point_m in path_m[:1]]
    for name, point_m, color in markers:
        point_px = project_points(point_m)
        cv2.circle(plan, point_px.astype(int).tolist(), PLAN_MARKER_RADIUS_PX, color, cv2.FILLED)
        draw_label(plan, name, _offset_label(point_px), color)
    draw_label(plan, "assumed layout, from above", PLAN_TITLE_POSITION_PX)
    return plan


def describe_assumptions(camera: CameraModel, layout: ThrowLayout) -> str:
    """Return the values on which the zones depend, as one sentence."""
    return (
        f"Assumed: a {COLUMN_COUNT * layout.zone_size_m:g} m grid, centered "
        f"{layout.center_height_m:g} m high and {layout.grid_distance_m:g} m from the mark; a "
        f"camera {layout.camera_distance_m:g} m from the mark, with view {layout.view_deg}, hfov "
        f"{camera.hfov_deg:.0f}, height {camera.height_m:.3g} m and pitch "
        f"{camera.pitch_down_deg:.1f} +/- {camera.tilt_error_deg:g}."
    )


def _offset_label(point_px: Array) -> tuple[int, int]:
    x_px, y_px = (point_px + PLAN_LABEL_OFFSET_PX).astype(int).tolist()
    return x_px, y_px
