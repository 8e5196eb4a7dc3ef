"""Evidence for a camera's pitch, from how the upright edges of a scene converge.

Vertical lines meet at a point above or below the image. Its *convergence* is the reciprocal of its
offset below the principal point, in image widths: tan(pitch_down) / focal_length.
"""

import math

import cv2
import numpy as np

from edge.common.arrays import Array

WORKING_SIDE_PX = 640
MIN_LENGTH_PX = 32
MAX_SLANT_RAD = math.radians(35)
MAX_SEGMENT_COUNT = 100
CONVERGENCES = np.linspace(-1.6, 1.6, 161)
ROLLS_RAD = np.radians(np.linspace(-6, 6, 25))
ROLL_DEVIATION_RAD = math.radians(2)

# An upright edge's slant has an error from its ends, and one from the lens and the furniture.
END_ERROR_PX = 0.7
SLANT_ERROR_RAD = math.radians(0.6)
# The share of the segments that are upright edges. The others have any slant.
UPRIGHT_FRACTION = 0.3
# The edges of one object are not independent, so the log likelihood is scaled down.
EVIDENCE_WEIGHT = 0.5


def compute_convergence_likelihoods(
    bgr: Array, principal_point_px: Array, excluded_columns_px: tuple[float, float]
) -> Array:
    """Return the likelihood of each of CONVERGENCES, with a mean of 1. It is flat without lines.

    Args:
        bgr: An image without lens distortion.
        principal_point_px: Its (column, row).
        excluded_columns_px: The range that a person occupies, whose limbs are not upright.
    """
    scale = min(WORKING_SIDE_PX / max(bgr.shape[:2]), 1)
    segments = _detect_segments(bgr, scale)
    centers = (segments[:, :2] + segments[:, 2:]) / 2
    steps = segments[:, 2:] - segments[:, :2]
    lengths_px = np.hypot(*steps.T) * scale
    slants_rad = (np.arctan2(*steps.T) + math.pi / 2) % math.pi - math.pi / 2
    first_column_px, last_column_px = excluded_columns_px
    is_usable = (lengths_px > MIN_LENGTH_PX) & (np.abs(slants_rad) < MAX_SLANT_RAD)
    is_usable &= (centers[:, 0] < first_column_px) | (centers[:, 0] > last_column_px)
    indices = np.flatnonzero(is_usable)
    indices = indices[np.argsort(-lengths_px[indices])[:MAX_SEGMENT_COUNT]]

    right, down = ((centers[indices] - principal_point_px) / bgr.shape[1]).T
    convergences = CONVERGENCES[:, None, None]
    expected_rad = np.arctan2(-right * convergences, 1 - down * convergences) + ROLLS_RAD[:, None]
    deviations_rad = np.hypot(END_ERROR_PX / lengths_px[indices], SLANT_ERROR_RAD)
    residuals = (slants_rad[indices] - expected_rad) / deviations_rad
    densities = np.exp(-0.5 * residuals**2) / deviations_rad / math.sqrt(math.tau)
    ratios = UPRIGHT_FRACTION * densities * 2 * MAX_SLANT_RAD + 1 - UPRIGHT_FRACTION
    log_likelihoods = EVIDENCE_WEIGHT * np.log(ratios).sum(-1)
    log_likelihoods -= 0.5 * (ROLLS_RAD / ROLL_DEVIATION_RAD) ** 2
    likelihoods = np.exp(log_likelihoods - log_likelihoods.max()).sum(-1)
    return np.asarray(likelihoods / likelihoods.mean())


def _detect_segments(bgr: Array, scale: float) -> Array:
    """Return (column, row, column, row) of each straight edge, in the pixels of `bgr`."""
    small = cv2.resize(bgr, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    segments = cv2.createLineSegmentDetector().detect(cv2.cvtColor(small, cv2.COLOR_BGR2GRAY))[0]
    return np.reshape([] if segments is None else segments, (-1, 4)) / scale
