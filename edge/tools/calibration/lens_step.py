"""`yonder calibrate --lens`: measure the lens with a checkerboard."""

import math
from collections.abc import Sequence
from itertools import count
from pathlib import Path

import click
import numpy as np
from msgspec.structs import replace

from edge.common.arrays import Array
from edge.common.atomic_write import write_file_atomically
from edge.common.images import write_photo
from edge.config import Config
from edge.devices.camera import Camera
from edge.errors import InputError
from edge.geometry.calibration_file import format_calibration_file
from edge.tools.calibration.config_file import ConfigChanges
from edge.tools.calibration.environment import TERMINAL_BELL, CalibrationEnvironment
from edge.tools.calibration.lens_fit import MIN_VIEW_COUNT, find_corners, fit_lens

PATTERN_SIZE = (9, 6)  # inner corners
CORNER_COUNT_RANGE = (3, 30)
PATTERN_FILE_NAME = "checkerboard.png"
PATTERN_SQUARE_PX = 150

VIEW_COUNT = 20
MAX_VIEW_COUNT = 40
NEW_VIEW_TIMEOUT_S = 45
FRAME_INTERVAL_S = 0.09
# Mean corner movements, in image widths: between two frames of a board that is held still, and
# from every earlier view to a new one.
MAX_STILL_MOVEMENT = 0.005
MIN_NEW_VIEW_MOVEMENT = 0.04
# A corner must come within this fraction of the image's size of each border.
BORDER_MARGIN = 0.15
BORDER_NAMES = ("left", "top", "right", "bottom")


def calibrate_lens(
    environment: CalibrationEnvironment, config: Config, *, output_directory: Path
) -> ConfigChanges:
    """Collect views of a checkerboard, and write a ROS calibration file in `output_directory`."""
    pattern_path = output_directory / PATTERN_FILE_NAME
    if not pattern_path.exists():
        write_photo(pattern_path, draw_checkerboard())
    environment.show_message(
        f"Print {pattern_path} and fix it to a flat board, or show it on a tablet. Any size will "
        "do, and so will another checkerboard."
    )
    column_count, row_count = (
        environment.ask_value(
            key,
            f"Inner corners along its {side} side",
            click.IntRange(*CORNER_COUNT_RANGE),
            default,
        )
        for key, side, default in zip(
            ("board_columns", "board_rows"), ("long", "short"), PATTERN_SIZE, strict=True
        )
    )
    environment.wait_for_enter(
        "board",
        "Hold the board so that it fills a third of the picture's width. Move it to every border, "
        "tilt it in each direction, and pause in each position. Press Enter to start",
    )
    # A calibration file describes the frames as the camera delivers them.
    raw_config = replace(config, camera=replace(config.camera, upside_down=False, mirrored=False))
    with environment.open_camera(raw_config) as camera:
        views, size_px = _collect_views(environment, camera, (column_count, row_count))
    if len(views) >= MIN_VIEW_COUNT and (borders := _list_uncovered_borders(views, size_px)):
        raise InputError(f"the board never came near the picture's {borders[0]} border")
    fit = fit_lens(views, (column_count, row_count), size_px)

    file_names = (f"camera_info{f'-{index}' if index > 1 else ''}.yaml" for index in count(1))
    file_name = next(name for name in file_names if not (output_directory / name).exists())
    content = format_calibration_file(fit.lens, width_px=size_px[0], height_px=size_px[1])
    write_file_atomically(output_directory / file_name, content.encode())
    environment.show_message(
        f"The lens sees {fit.lens.hfov_deg:.1f} degrees. The {fit.lens.distortion_model} model "
        f"fits within {fit.rms_error_px:.2f} pixels. Next, run `yonder calibrate camera`."
    )
    return {"camera": {"calibration_file": file_name, "hfov_deg": None, "distortion": None}}


def draw_checkerboard(square_px: int = PATTERN_SQUARE_PX) -> Array:
    """Return a gray image with PATTERN_SIZE inner corners, and a white margin of one square."""
    column_count, row_count = PATTERN_SIZE
    squares = np.indices((row_count + 1, column_count + 1)).sum(0) % 2 * 255
    padded = np.pad(squares, 1, constant_values=255).astype(np.uint8)
    return padded.repeat(square_px, 0).repeat(square_px, 1)


def _collect_views(
    environment: CalibrationEnvironment, camera: Camera, pattern_size: tuple[int, int]
) -> tuple[list[Array], tuple[int, int]]:
    """Return the corners of each distinct view, and the frames' width and height."""
    views: list[Array] = []
    previous_corners = None
    frame = camera.read_frame(0)
    height_px, width_px = frame.bgr.shape[:2]
    size_px = (width_px, height_px)
    deadline_s = frame.time_s + NEW_VIEW_TIMEOUT_S
    while frame.time_s < deadline_s and len(views) < MAX_VIEW_COUNT:
        corners = find_corners(frame.bgr, pattern_size)
        # A moving board is blurred, and skewed by a rolling shutter. Photos need no such test.
        is_still = not camera.is_live or (
            _measure_movement_px(corners, previous_corners) < MAX_STILL_MOVEMENT * width_px
        )
        is_new = all(
            _measure_movement_px(corners, view) > MIN_NEW_VIEW_MOVEMENT * width_px for view in views
        )
        if corners is not None and is_still and is_new:
            views.append(corners)
            deadline_s = frame.time_s + NEW_VIEW_TIMEOUT_S
            borders = _list_uncovered_borders(views, size_px)
            advice = f"; still needed near these borders: {', '.join(borders)}" if borders else ""
            environment.show_message(f"{TERMINAL_BELL}View {len(views)} of {VIEW_COUNT}{advice}")
            if len(views) >= VIEW_COUNT and not borders:
                break
        previous_corners = corners
        previous_bgr = frame.bgr
        frame = camera.read_frame(frame.time_s + FRAME_INTERVAL_S)
        if not camera.is_live and frame.bgr is previous_bgr:
            break  # a recording that has ended repeats its last frame
        if frame.bgr.shape[:2] != (height_px, width_px):
            raise InputError("the pictures differ in size; take all with the robot's camera")
    return views, size_px


def _measure_movement_px(corners: Array | None, other_corners: Array | None) -> float:
    """Return the mean distance between the corners, which may be numbered from either end."""
    if corners is None or other_corners is None:
        return math.inf
    return min(
        float(np.linalg.norm(corners[::step] - other_corners, axis=1).mean()) for step in (1, -1)
    )


def _list_uncovered_borders(views: Sequence[Array], size_px: tuple[int, int]) -> list[str]:
    fractions = np.concatenate(views) / size_px
    gaps = (*fractions.min(0), *(1 - fractions.max(0)))
    return [name for name, gap in zip(BORDER_NAMES, gaps, strict=True) if gap > BORDER_MARGIN]
