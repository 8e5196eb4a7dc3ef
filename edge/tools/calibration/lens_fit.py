"""Fits a lens to views of a checkerboard, with both the pinhole and the fisheye model."""

import logging
import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from edge.common.arrays import Array
from edge.errors import InputError
from edge.geometry.distortion import DistortionModel
from edge.geometry.lens import Lens

logger = logging.getLogger(__name__)

MIN_VIEW_COUNT = 10
MAX_RMS_ERROR = 1 / 640  # in image widths
# Views that are all parallel do not determine the focal length.
MIN_TILT_SPREAD_DEG = 20
# The fisheye model extrapolates better toward the border of a wide lens, so there it is chosen
# even if its error is larger by this factor.
MIN_FISHEYE_HFOV_DEG = 90
FISHEYE_ERROR_TOLERANCE = 1.1
# The fisheye fit diverges from a poor start, so these fields of view are tried in turn.
INITIAL_FISHEYE_HFOVS_DEG = (120, 80, 170)
TERMINATION_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-5)
FISHEYE_FLAGS = (
    cv2.fisheye.CALIB_USE_INTRINSIC_GUESS
    | cv2.fisheye.CALIB_RECOMPUTE_EXTRINSIC
    | cv2.fisheye.CALIB_FIX_SKEW
    | cv2.fisheye.CALIB_FIX_K3
    | cv2.fisheye.CALIB_FIX_K4
)


class LensFit(NamedTuple):
    """A fitted lens, its reprojection error, and the largest angle between two views' boards."""

    lens: Lens
    rms_error_px: float
    tilt_spread_deg: float


def find_corners(bgr: Array, pattern_size: tuple[int, int]) -> Array | None:
    """Return (column, row) of each inner corner, or None unless the whole board is in view."""
    gray = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
    is_found, corners = cv2.findChessboardCornersSB(gray, pattern_size)
    return corners.reshape(-1, 2) if is_found else None


def fit_lens(
    views: Sequence[Array], pattern_size: tuple[int, int], size_px: tuple[int, int]
) -> LensFit:
    """Return the better of the two models.

    Args:
        views: Results of `find_corners`.
        pattern_size: The number of inner corners along each side of the board.
        size_px: The images' width and height.

    Raises:
        InputError: The views are too few, too similar or inconsistent.
    """
    if len(views) < MIN_VIEW_COUNT:
        raise InputError(
            f"the board was seen in only {len(views)} of the {MIN_VIEW_COUNT} positions needed; "
            "check its corner count, light it well, and hold it still in each position"
        )
    column_count, row_count = pattern_size
    board = np.array([(x, y, 0) for y in range(row_count) for x in range(column_count)], float)
    max_error_px = MAX_RMS_ERROR * size_px[0]
    fits = []
    for initial_hfov_deg in (None, *INITIAL_FISHEYE_HFOVS_DEG):
        try:
            fits.append(_fit_model(board, views, size_px, initial_hfov_deg))
        except (cv2.error, InputError) as error:
            logger.debug("the fit from initial_hfov_deg=%s failed: %s", initial_hfov_deg, error)
        else:
            if initial_hfov_deg and fits[-1].rms_error_px <= max_error_px:
                break
    fit = min(fits, key=_get_weighted_error, default=None)
    if fit is None or not fit.rms_error_px <= max_error_px:
        raise InputError("no lens fits all the views; keep the board flat, and hold it still")
    if fit.tilt_spread_deg < MIN_TILT_SPREAD_DEG:
        raise InputError(
            f"the board's tilt varied by only {fit.tilt_spread_deg:.0f} degrees; tilt it by about "
            "30 degrees in each direction"
        )
    return fit


def _get_weighted_error(fit: LensFit) -> float:
    if fit.lens.distortion_model != DistortionModel.FISHEYE:
        return fit.rms_error_px
    if fit.lens.hfov_deg >= MIN_FISHEYE_HFOV_DEG:
        return fit.rms_error_px / FISHEYE_ERROR_TOLERANCE
    return fit.rms_error_px * FISHEYE_ERROR_TOLERANCE


def _fit_model(
    board: Array, views: Sequence[Array], size_px: tuple[int, int], fisheye_hfov_deg: float | None
) -> LensFit:
    """Fit the pinhole model, or the fisheye model from the initial `fisheye_hfov_deg`."""
    width_px, height_px = size_px
    if fisheye_hfov_deg is None:
        model = DistortionModel.PINHOLE
        rms_error_px, matrix, coefficients, rotations, _ = cv2.calibrateCamera(
            [board.astype(np.float32)] * len(views),
            [view.astype(np.float32) for view in views],
            size_px,
            np.eye(3),
            np.zeros(5),
        )
    else:
        model = DistortionModel.FISHEYE
        initial_lens = Lens(hfov_deg=fisheye_hfov_deg, distortion_model=model)
        rms_error_px, matrix, coefficients, rotations, _ = cv2.fisheye.calibrate(
            [board[None]] * len(views),
            [view[None].astype(float) for view in views],
            size_px,
            initial_lens.get_intrinsic_matrix(width_px, height_px),
            np.zeros(4),
            flags=FISHEYE_FLAGS,
            criteria=TERMINATION_CRITERIA,
        )
    normals = np.array([cv2.Rodrigues(rotation)[0][:, 2] for rotation in rotations])
    return LensFit(
        lens=Lens.from_intrinsics(
            matrix,
            width_px=width_px,
            height_px=height_px,
            distortion=coefficients,
            distortion_model=model,
        ),
        rms_error_px=rms_error_px,
        tilt_spread_deg=math.degrees(math.acos(min(np.abs(normals @ normals.T).min(), 1))),
    )
