"""Reads a camera's intrinsic parameters from the calibration files of ROS, OpenCV and Kalibr."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from edge.common.arguments import describe_value
from edge.errors import InputError
from edge.geometry.calibration_syntax import parse_document
from edge.geometry.distortion import DistortionModel
from edge.geometry.lens import Lens

# OpenCV's samples can append every detected corner to the file.
MAX_FILE_BYTES = 2_000_000

# The names under which each tool stores a value, in lower case and without separators.
MATRIX_KEYS = ("cameramatrix", "k", "intrinsicmatrix", "mtx", "intrinsics")
COEFFICIENT_KEYS = (
    "distortioncoefficients",
    "distortioncoeffs",
    "distcoeffs",
    "distcoeff",
    "distortion",
    "dist",
    "d",
)
WIDTH_KEYS = ("imagewidth", "width")
HEIGHT_KEYS = ("imageheight", "height")
SIZE_KEYS = ("cameraresolution", "resolution", "imagesize")
# One release of ROS's calibrator wrote the second.
MODEL_KEYS = ("distortionmodel", "cameramodel")
FISHEYE_FLAG_KEYS = ("fisheyemodel", "fisheye")
MODELS_BY_NAME = {
    "plumb_bob": DistortionModel.PINHOLE,
    "rational_polynomial": DistortionModel.PINHOLE,
    "radtan": DistortionModel.PINHOLE,
    "pinhole": DistortionModel.PINHOLE,
    "none": DistortionModel.PINHOLE,
    "equidistant": DistortionModel.FISHEYE,
    "fisheye": DistortionModel.FISHEYE,
}
FISHEYE_COEFFICIENT_COUNT = 4
PLUMB_BOB_COEFFICIENT_COUNT = 5
KALIBR_INTRINSIC_COUNT = 4


def read_calibration_file(path: Path) -> Lens:
    """Read a calibration in YAML, JSON, XML or ROS's INI format. It never runs code.

    Raises:
        InputError: If the file is unreadable, or holds no usable calibration.
    """
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise InputError(f"it is over {MAX_FILE_BYTES // 10**6} MB; name a camera calibration")
        return convert_camera_info(parse_document(content))
    except OSError as error:
        raise InputError(
            f"cannot read the calibration file {path}: {error.strerror}; check the path"
        ) from error
    except InputError as error:
        raise InputError(f"the calibration file {path}: {error}") from error


def convert_camera_info(fields: Mapping[str, Any]) -> Lens:
    """Convert a calibration file's fields, or those of a ROS `CameraInfo` message.

    The lens describes the unrectified image, before any binning or region of interest.

    Raises:
        InputError: If a value is missing or invalid, as for an uncalibrated camera.
    """
    table = _normalize_keys(fields)
    if isinstance(table.get("cam0"), Mapping):  # Kalibr's first camera
        table = _normalize_keys(table["cam0"])
    matrix = _get_numbers(table, MATRIX_KEYS)
    if matrix is None:
        raise InputError("it has no camera_matrix; give a calibration from ROS or OpenCV")
    if len(matrix) == KALIBR_INTRINSIC_COUNT:
        focal_x, focal_y, center_x, center_y = matrix
        matrix = [focal_x, 0, center_x, 0, focal_y, center_y, 0, 0, 1]
    coefficients = _get_numbers(table, COEFFICIENT_KEYS)
    if coefficients is None:
        raise InputError("it has no distortion_coefficients; add them, as zeros if there are none")
    model = _get_model(table, coefficients)
    # ROS pads a fisheye's coefficients with zeros in some formats.
    if model is DistortionModel.FISHEYE and not any(coefficients[FISHEYE_COEFFICIENT_COUNT:]):
        coefficients = coefficients[:FISHEYE_COEFFICIENT_COUNT]
    width_px, height_px = _get_image_size(table)
    return Lens.from_intrinsics(
        matrix,
        width_px=width_px,
        height_px=height_px,
        distortion=coefficients,
        distortion_model=model,
    )


def convert_to_ros_distortion(lens: Lens) -> tuple[str, tuple[float, ...]]:
    """Return `distortion_model` and `d` of a ROS `CameraInfo` message."""
    if lens.distortion_model == DistortionModel.FISHEYE:
        return "equidistant", lens.distortion or (0.0,) * FISHEYE_COEFFICIENT_COUNT
    missing_count = PLUMB_BOB_COEFFICIENT_COUNT - len(lens.distortion)
    if missing_count < 0:
        return "rational_polynomial", lens.distortion
    return "plumb_bob", lens.distortion + (0.0,) * missing_count


def format_calibration_file(lens: Lens, *, width_px: int, height_px: int) -> str:
    """Return `lens` in the YAML format of ROS's `camera_calibration_parsers`."""
    matrix = lens.get_intrinsic_matrix(width_px, height_px)
    model_name, coefficients = convert_to_ros_distortion(lens)
    lines = [
        f"image_width: {width_px}",
        f"image_height: {height_px}",
        "camera_name: camera",
        f"distortion_model: {model_name}",
    ]
    for name, values in (
        ("camera_matrix", matrix),
        ("distortion_coefficients", np.array([coefficients])),
        ("rectification_matrix", np.eye(3)),
        ("projection_matrix", np.column_stack([matrix, np.zeros(3)])),
    ):
        row_count, column_count = values.shape
        data = ", ".join(f"{value:.8f}" for value in values.flat)
        lines += [
            f"{name}:",
            f"  rows: {row_count}",
            f"  cols: {column_count}",
            f"  data: [{data}]",
        ]
    return "\n".join(lines) + "\n"


def _normalize_keys(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {re.sub(r"[\W_]", "", str(key)).lower(): value for key, value in fields.items()}


def _get_numbers(table: Mapping[str, Any], keys: tuple[str, ...]) -> list[float] | None:
    """Return the flattened numbers under the first of `keys` that exists, or None."""
    key = next((key for key in keys if key in table), None)
    if key is None:
        return None
    value = table[key]
    if isinstance(value, Mapping):
        value = value.get("data")
    try:
        cells = value.split() if isinstance(value, str) else value
        return list(np.array(cells, float).ravel().tolist())
    except (TypeError, ValueError) as error:
        raise InputError(f"{key} is {describe_value(value)}; give numbers") from error


def _get_image_size(table: Mapping[str, Any]) -> tuple[int, int]:
    size = _get_numbers(table, SIZE_KEYS) or [
        *(_get_numbers(table, WIDTH_KEYS) or ()),
        *(_get_numbers(table, HEIGHT_KEYS) or ()),
    ]
    if len(size) != 2 or not all(length.is_integer() for length in size):
        raise InputError(
            "it has no valid image_width and image_height; add the size, in pixels, of the images "
            "that were calibrated"
        )
    return int(size[0]), int(size[1])


def _get_model(table: Mapping[str, Any], coefficients: list[float]) -> DistortionModel:
    name = next((str(table[key]).lower() for key in MODEL_KEYS if table.get(key)), None)
    if name is not None:
        if name not in MODELS_BY_NAME:
            raise InputError(
                f"distortion_model is {describe_value(name)}; calibrate with plumb_bob, "
                "rational_polynomial or equidistant"
            )
        return MODELS_BY_NAME[name]
    flag = next((str(table[key]).lower() for key in FISHEYE_FLAG_KEYS if key in table), None)
    if flag is not None:
        return DistortionModel.FISHEYE if flag in ("1", "true") else DistortionModel.PINHOLE
    # OpenCV's pinhole calibration gives at least five coefficients, and its fisheye one gives four.
    if len(coefficients) == FISHEYE_COEFFICIENT_COUNT and any(coefficients):
        raise InputError(
            "four distortion coefficients fit two lens models; add `distortion_model: equidistant` "
            "if they come from cv2.fisheye, or else `distortion_model: plumb_bob`"
        )
    return DistortionModel.PINHOLE
