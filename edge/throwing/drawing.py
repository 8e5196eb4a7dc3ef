"""Draws a reading, or why there is none, beside the layout that was assumed."""

import textwrap

import cv2
import numpy as np

from edge.common.arrays import Array
from edge.common.drawing import AMBER, GREEN, WHITE, create_palette, draw_label, draw_polyline
from edge.geometry.camera_image import CameraImage
from edge.inference.activations import apply_softmax
from edge.throwing.analysis import DetectedThrow
from edge.throwing.config import ThrowLayout
from edge.throwing.expression import EXPRESSION_NAMES
from edge.throwing.flight_search import FailedSearch
from edge.throwing.grid import COLUMN_COUNT, GridFrame, compute_grid_frame
from edge.throwing.layout_drawing import describe_assumptions, draw_grid_in_image, draw_plan
from edge.throwing.reading import ThrowReading

RED = (60, 60, 255)
HEIGHT_PX = 480
DRAWN_FRAME_COUNT_BEFORE_RELEASE = 5
MARKER_RADIUS_PX = 3
MARKER_THICKNESS_PX = 2

# The layout of the panel. The position of a label is the left end of its baseline.
PANEL_WIDTH_PX = 400
PANEL_GRAY_LEVEL = 32
MARGIN_PX = 20
INTENT_GRID_LEFT_PX = 212
GRID_TITLE_Y_PX = 28
GRID_TOP_PX = 40
CELL_PITCH_PX = 56
CELL_SIDE_PX = 54
CELL_LABEL_OFFSET_PX = (8, 32)
CELL_GRAY_LEVEL = 50
CELL_MAX_GREEN_INCREASE = 130
MISTAKE_LABEL_Y_PX = 240
REACTION_LABEL_Y_PX = 265
LEGEND_TOP_PX = 305
LEGEND_PITCH_PX = 24
CHART_LEFT_PX = 110
CHART_BOTTOM_PX = 460
CHART_HEIGHT_PX = 170
CAPTION_LINE_PITCH_PX = 22
CAPTION_CHARACTER_WIDTH_PX = 9


def draw_throw(reading: ThrowReading, layout: ThrowLayout) -> Array:
    """Return a BGR image of the ball's path, the assumed layout and the probabilities."""
    flight = reading.flight
    image = reading.throw.release_frame.image
    canvas = _draw_frame(image, layout, flight.grid)
    _draw_ball_path(canvas, reading.throw)
    plan = draw_plan(image.camera, layout, flight.grid, flight.path_m, height_px=HEIGHT_PX)
    sentences = [
        f"Released at {flight.release_speed_mps:.1f} m/s and {flight.release_angle_deg:.0f} "
        f"degrees; {reading.prediction.message}.",
        describe_assumptions(image.camera, layout),
    ]
    return _add_caption(np.hstack([canvas, plan, _draw_panel(reading)]), sentences)


def draw_failure(
    image: CameraImage, layout: ThrowLayout, explanation: str, search: FailedSearch | None
) -> Array:
    """Return a BGR image that shows why a video has no throw.

    Args:
        image: A frame of the video, which is drawn unless `search` has one.
        layout: The assumed layout. The grid is drawn on the camera's left.
        explanation: The reason, in words.
        search: The search that got farthest, if an arm swung at all.
    """
    image = image if search is None else search.frame.image
    grid = compute_grid_frame(layout, is_ball_moving_left=True)
    canvas = _draw_frame(image, layout, grid)
    sentences = [f"No throw: {explanation}."]
    if search is not None:
        _draw_search(canvas, search)
        sentences.append(
            f"Around frame {search.frame.index}. White: the wrists. Amber: moving objects. "
            "Red: the best track, if any."
        )
    plan = draw_plan(image.camera, layout, grid, np.zeros((0, 3)), height_px=HEIGHT_PX)
    sentences.append(describe_assumptions(image.camera, layout))
    return _add_caption(np.hstack([canvas, plan]), sentences)


def _draw_frame(image: CameraImage, layout: ThrowLayout, grid: GridFrame) -> Array:
    canvas_size = (round(image.width * HEIGHT_PX / image.height), HEIGHT_PX)
    canvas = cv2.resize(image.bgr, canvas_size, interpolation=cv2.INTER_AREA)
    draw_grid_in_image(canvas, image.camera, layout, grid)
    return canvas


def _add_caption(picture: Array, sentences: list[str]) -> Array:
    width_px = picture.shape[1]
    line_length = (width_px - 2 * MARGIN_PX) // CAPTION_CHARACTER_WIDTH_PX
    lines = [line for sentence in sentences for line in textwrap.wrap(sentence, line_length)]
    caption = np.zeros((CAPTION_LINE_PITCH_PX * len(lines) + MARGIN_PX, width_px, 3), np.uint8)
    for line_number, line in enumerate(lines, 1):
        draw_label(caption, line, (MARGIN_PX, CAPTION_LINE_PITCH_PX * line_number))
    return np.vstack([picture, caption])


def _draw_search(canvas: Array, search: FailedSearch) -> None:
    scale = HEIGHT_PX / search.frame.image.height
    for wrist_path_px in search.wrists_px.swapaxes(0, 1):
        draw_polyline(canvas, wrist_path_px * scale, WHITE, thickness=1)
    for blobs, color in ((search.blobs, AMBER), (search.rejected_track.values(), RED)):
        for blob in blobs:
            x_px, y_px, radius_px = (round(value * scale) for value in blob[:3])
            cv2.circle(canvas, (x_px, y_px), radius_px, color, lineType=cv2.LINE_AA)


def _draw_ball_path(canvas: Array, throw: DetectedThrow) -> None:
    """Draw the path in amber up to the release, and in green after it."""
    release_frame = throw.release_frame
    path_scale = HEIGHT_PX / release_frame.image.height / release_frame.downscale_factor
    for frame_index, x_px, y_px in throw.ball_path_px:
        if frame_index < release_frame.index - DRAWN_FRAME_COUNT_BEFORE_RELEASE:
            continue
        radius_px = MARKER_RADIUS_PX
        if frame_index == release_frame.index:
            radius_px = round(throw.ball_radius_px * path_scale)
        color = AMBER if frame_index <= release_frame.index else GREEN
        center_px = (round(x_px * path_scale), round(y_px * path_scale))
        cv2.circle(canvas, center_px, radius_px, color, MARKER_THICKNESS_PX)


def _draw_panel(reading: ThrowReading) -> Array:
    summary = reading.summary
    panel = np.full((HEIGHT_PX, PANEL_WIDTH_PX, 3), PANEL_GRAY_LEVEL, np.uint8)
    outcome_title = f"outcome: {summary.outcome or 'off the grid'}"
    _draw_zone_grid(panel, MARGIN_PX, outcome_title, summary.outcome_probabilities)
    intent_title = f"intent: {summary.intent}"
    _draw_zone_grid(panel, INTENT_GRID_LEFT_PX, intent_title, summary.intent_probabilities)
    draw_label(
        panel, f"mistake: {summary.mistake_probability:.0%}", (MARGIN_PX, MISTAKE_LABEL_Y_PX)
    )
    draw_label(panel, f"reaction: {summary.reaction}", (MARGIN_PX, REACTION_LABEL_Y_PX))
    if reading.features.reaction_logits is not None:
        _draw_expression_chart(panel, reading.features.reaction_logits)
    return panel


def _draw_zone_grid(panel: Array, left_px: int, title: str, probabilities: list[float]) -> None:
    draw_label(panel, title, (left_px, GRID_TITLE_Y_PX))
    label_x_px, label_y_px = CELL_LABEL_OFFSET_PX
    for zone_index, probability in enumerate(probabilities):
        row, column = divmod(zone_index, COLUMN_COUNT)
        x_px = left_px + column * CELL_PITCH_PX
        y_px = GRID_TOP_PX + row * CELL_PITCH_PX
        green_level = CELL_GRAY_LEVEL + CELL_MAX_GREEN_INCREASE * probability
        cell_color = (CELL_GRAY_LEVEL, green_level, CELL_GRAY_LEVEL)
        panel[y_px : y_px + CELL_SIDE_PX, x_px : x_px + CELL_SIDE_PX] = cell_color
        draw_label(panel, f"{probability:.0%}", (x_px + label_x_px, y_px + label_y_px))


def _draw_expression_chart(panel: Array, reaction_logits: Array) -> None:
    """Draw the probability of each expression over the reaction window."""
    probabilities = apply_softmax(reaction_logits)
    x_px = np.linspace(CHART_LEFT_PX, PANEL_WIDTH_PX - MARGIN_PX, len(probabilities))
    colors = create_palette(len(EXPRESSION_NAMES))
    for index, (name, color) in enumerate(zip(EXPRESSION_NAMES, colors, strict=True)):
        y_px = CHART_BOTTOM_PX - CHART_HEIGHT_PX * probabilities[:, index]
        draw_polyline(panel, np.column_stack([x_px, y_px]), color)
        draw_label(panel, name, (MARGIN_PX, LEGEND_TOP_PX + LEGEND_PITCH_PX * index), color)
