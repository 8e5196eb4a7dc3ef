"""Visualization of a pointing result: an overlay on the frame, and a top view of the floor."""

from collections.abc import Sequence

import cv2
import numpy as np

from edge.common.arguments import MIN_SIDE_PX
from edge.common.arrays import Array
from edge.common.drawing import AMBER, BLUE, GRAY, GREEN, WHITE, Color, draw_label, draw_polyline
from edge.geometry.camera import CameraModel
from edge.geometry.camera_image import CameraImage
from edge.people.anatomy import ARM_JOINTS, FINGERTIPS, Joint, Side
from edge.people.pose_estimate import PoseEstimate
from edge.pointing.gabor import ROI_WINDOW
from edge.pointing.result import PointingResult
from firmware_bridge.geometry import Point

HEIGHT_PX = 480
CAPTION_HEIGHT_PX = 26
CAPTION_POSITION_PX = (8, 18)
JOINT_CHAINS = (
    [Joint.EYES, Joint.NECK, Joint.HIPS, Joint.ANKLES],
    [Joint.NECK, *ARM_JOINTS[Side.LEFT]],
    [Joint.NECK, *ARM_JOINTS[Side.RIGHT]],
)
RAY_POINT_COUNT = 40
CIRCLE_POINT_COUNT = 49

TOP_VIEW_SIDE_M = 8.0
TOP_VIEW_ROBOT_POSITION_PX = (HEIGHT_PX / 2, HEIGHT_PX * 0.8)
TOP_VIEW_BACKGROUND_COLOR: Color = (32, 32, 32)
GRID_COLOR: Color = (52, 52, 52)
# The grid lines extend beyond the top view in every direction.
GRID_EXTENT_M = 9
MARKER_RADIUS_PX = 7
MARKER_LABEL_OFFSET_PX = (11, 5)

LEGEND = (
    (GREEN, "ray, target, 90% circle"),
    (BLUE, "the user"),
    (AMBER, "analyzed region"),
    (GRAY, "other people"),
)
DRIVEN_PATH_LEGEND_ENTRY = (AMBER, "driven path")
LEGEND_POSITION_PX = (8, HEIGHT_PX - 48)
LEGEND_LINE_HEIGHT_PX = 20
LEGEND_SWATCH_PX = 10


def draw_result(
    bgr: Array, camera: CameraModel, result: PointingResult, driven_path: Sequence[Point] = ()
) -> Array:
    """Return the overlay and the top view side by side, as a BGR image.

    Args:
        bgr: The frame from which `result` was estimated.
        camera: The camera that took it.
        result: The result to draw.
        driven_path: Positions that the robot passed afterward, in the robot frame of `result`.
    """
    return np.hstack([draw_overlay(bgr, camera, result), _draw_top_view(result, driven_path)])


def draw_overlay(bgr: Array, camera: CameraModel, result: PointingResult) -> Array:
    """Return a copy of the frame, HEIGHT_PX high, with the people, the target and a caption."""
    corrected = CameraImage(bgr, camera)
    width_px = max(round(corrected.width * HEIGHT_PX / corrected.height), MIN_SIDE_PX)
    resized = cv2.resize(corrected.bgr, (width_px, HEIGHT_PX), interpolation=cv2.INTER_AREA)
    image = CameraImage(resized, corrected.camera)
    for index, person in enumerate(result.figures):
        _draw_person(image, person, is_user=index == 0)
    _draw_ray_and_target(image, result)

    caption = (
        result.message
        or f"pointing to the user's {result.side}, within {result.uncertainty_m:.2f} m"
    )
    # Darken the caption's background.
    image.bgr[:CAPTION_HEIGHT_PX] //= 3
    draw_label(image.bgr, caption, CAPTION_POSITION_PX)
    return image.bgr


def _draw_person(image: CameraImage, person: PoseEstimate, *, is_user: bool) -> None:
    """Draw the outline of the Gabor features' region of interest, and the skeleton."""
    unit_square = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)])
    outline = ROI_WINDOW.convert_pixels_to_view(unit_square * (ROI_WINDOW.width, ROI_WINDOW.height))
    outline_px = image.project_view_points(person.view, outline)
    draw_polyline(image.bgr, outline_px, AMBER if is_user else GRAY, thickness=1)
    for chain in JOINT_CHAINS:
        chain_px = image.project_view_points(person.view, person.joints[chain])
        draw_polyline(image.bgr, chain_px, BLUE if is_user else GRAY)


def _draw_ray_and_target(image: CameraImage, result: PointingResult) -> None:
    """Draw a line from the hand to the target and the uncertainty circle, if there is a target."""
    if not (result.target and result.user and result.arm and result.uncertainty_m):
        return
    user = result.figures[0]
    fingertip_u, fingertip_v = user.joints[FINGERTIPS[Side.from_label(result.arm)]]
    direction = user.view.view_to_direction_matrix @ (fingertip_u, fingertip_v, 1)
    # Every point on this line of sight gives the same line in the image, so the user's distance
    # can stand in for the hand's.
    hand = direction * np.hypot(*result.user) + (0, 0, image.camera.height_m)
    ray = np.linspace(hand, (*result.target, 0), RAY_POINT_COUNT)
    circle = _create_circle(result.target, result.uncertainty_m)
    circle_on_floor = np.column_stack([circle, np.zeros(len(circle))])
    for points in (ray, circle_on_floor):
        pixels = image.camera.project_points(points, image.width, image.height)
        draw_polyline(image.bgr, pixels, GREEN)


def _draw_top_view(result: PointingResult, driven_path: Sequence[Point]) -> Array:
    canvas = np.full((HEIGHT_PX, HEIGHT_PX, 3), TOP_VIEW_BACKGROUND_COLOR, np.uint8)
    for offset_m in range(-GRID_EXTENT_M, GRID_EXTENT_M + 1):
        crosswise_line = [(offset_m, -GRID_EXTENT_M), (offset_m, GRID_EXTENT_M)]
        lengthwise_line = [(-GRID_EXTENT_M, offset_m), (GRID_EXTENT_M, offset_m)]
        for line in (crosswise_line, lengthwise_line):
            draw_polyline(canvas, _convert_to_top_view_px(line), GRID_COLOR, thickness=1)
    draw_polyline(canvas, _convert_to_top_view_px(driven_path), AMBER)

    _draw_marker(canvas, "robot", (0, 0), WHITE)
    for index, position in enumerate(result.people):
        if index == 0:
            _draw_marker(canvas, "user", position, BLUE)
        else:
            _draw_marker(canvas, "bystander", position, GRAY)
    if result.target and result.uncertainty_m:
        circle = _create_circle(result.target, result.uncertainty_m)
        draw_polyline(canvas, _convert_to_top_view_px(circle), GREEN, thickness=1)
        _draw_marker(canvas, "target", result.target, GREEN)
    draw_label(canvas, "robot frame from above: x up, y left, 1 m squares", CAPTION_POSITION_PX)
    _draw_legend(canvas, (*LEGEND, DRIVEN_PATH_LEGEND_ENTRY) if len(driven_path) else LEGEND)
    return canvas


def _draw_legend(canvas: Array, entries: Sequence[tuple[Color, str]]) -> None:
    """List the colors at the bottom of the top view, in two columns."""
    for index, (color, text) in enumerate(entries):
        row_index, column_index = divmod(index, 2)
        column = LEGEND_POSITION_PX[0] + column_index * HEIGHT_PX // 2
        row = LEGEND_POSITION_PX[1] + row_index * LEGEND_LINE_HEIGHT_PX
        swatch_corner = (column + LEGEND_SWATCH_PX, row - LEGEND_SWATCH_PX)
        cv2.rectangle(canvas, (column, row), swatch_corner, color, cv2.FILLED)
        draw_label(canvas, text, (column + 2 * LEGEND_SWATCH_PX, row))


def _draw_marker(canvas: Array, text: str, position: Point, color: Color) -> None:
    column, row = np.rint(_convert_to_top_view_px([position])[0]).astype(int).tolist()
    cv2.circle(canvas, (column, row), MARKER_RADIUS_PX, color, cv2.FILLED, cv2.LINE_AA)
    column_offset, row_offset = MARKER_LABEL_OFFSET_PX
    draw_label(canvas, text, (column + column_offset, row + row_offset))


def _convert_to_top_view_px(points: Sequence[Point] | Array) -> Array:
    """Convert robot-frame (x, y) to (column, row), with the robot facing up."""
    ahead_and_left_px = np.reshape(points, (-1, 2)) * HEIGHT_PX / TOP_VIEW_SIDE_M
    return np.asarray(TOP_VIEW_ROBOT_POSITION_PX - ahead_and_left_px[:, ::-1])


def _create_circle(center: Point, radius_m: float) -> Array:
    angles_rad = np.linspace(0, 2 * np.pi, CIRCLE_POINT_COUNT)
    return np.asarray(center + np.stack([np.cos(angles_rad), np.sin(angles_rad)], 1) * radius_m)
