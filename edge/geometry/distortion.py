"""OpenCV's lens distortion models, continued beyond the angle at which a fitted polynomial fails.

A calibration rarely has samples at the image's border, and there its polynomial often turns back,
so that two directions share a pixel. Beyond that limit, the radius grows in proportion to the
angle, as in an ideal fisheye. The mapping is therefore invertible over the whole image.

Normalized coordinates are offsets (right, down) from the principal point, in focal lengths.
"""

import math
from enum import StrEnum
from functools import lru_cache

import numpy as np
from numpy.polynomial.polynomial import polyval

from edge.common.arrays import Array


class DistortionModel(StrEnum):
    """How coefficients are interpreted. Members equal their string values."""

    # k1, k2, p1, p2[, k3[, k4, k5, k6[, s1, s2, s3, s4]]]. With k4 to k6, it is the rational model.
    PINHOLE = "pinhole"
    # k1, k2, k3, k4 of cv2.fisheye, which ROS calls equidistant.
    FISHEYE = "fisheye"


COEFFICIENT_COUNTS = {DistortionModel.PINHOLE: (0, 4, 5, 8, 12), DistortionModel.FISHEYE: (0, 4)}
MAX_COEFFICIENT_COUNT = 12
# The pinhole coefficients that change sign when an image is flipped.
HORIZONTAL_FLIP_INDICES = (3, 8, 9)
VERTICAL_FLIP_INDICES = (2, 10, 11)

TABLE_ANGLES_RAD = np.linspace(0, math.pi, 3601)
MAX_POLYNOMIAL_ANGLE_RAD = {DistortionModel.PINHOLE: 1.5, DistortionModel.FISHEYE: 2.0}
# A polynomial has failed where the slope of radius against angle falls below this fraction of its
# mean slope. For an equisolid fisheye, the fraction is still 0.79 at 90 degrees.
MIN_RELATIVE_SLOPE = {DistortionModel.PINHOLE: 0.5, DistortionModel.FISHEYE: 0.2}
# The limit is tested over this many table steps. A fitted rational model often has a pole next to
# a zero, which disturbs a narrower interval.
SLOPE_STEP_COUNT = 40
MIN_RADIUS = 1e-9


class Distortion:
    """Converts between directions and normalized coordinates. Create it with `get_distortion`."""

    def __init__(self, model: DistortionModel, coefficients: tuple[float, ...]) -> None:
        self._model = model
        self._coefficients = coefficients + (0.0,) * (MAX_COEFFICIENT_COUNT - len(coefficients))
        angles_rad = TABLE_ANGLES_RAD[MAX_POLYNOMIAL_ANGLE_RAD[model] >= TABLE_ANGLES_RAD]
        with np.errstate(all="ignore"):
            radii = _remove_spikes(self._evaluate_polynomial(angles_rad))
            step = SLOPE_STEP_COUNT
            slopes = (radii[step:] - radii[:-step]) / TABLE_ANGLES_RAD[step]
            is_valid = slopes * angles_rad[:-step] >= MIN_RELATIVE_SLOPE[model] * radii[:-step]
        limit_index = max(int(np.append(is_valid, False).argmin()), 1)
        self._limit_angle_rad = float(angles_rad[limit_index])
        self._radii = TABLE_ANGLES_RAD * radii[limit_index] / self._limit_angle_rad
        self._radii[:limit_index] = radii[:limit_index]
        self._radii = np.maximum.accumulate(self._radii)

    def compute_angles_rad(self, radii: Array) -> Array:
        """Return the angle from the optical axis at each normalized radius."""
        return np.asarray(np.interp(radii, self._radii, TABLE_ANGLES_RAD))

    def distort_points(self, x: Array, y: Array) -> tuple[Array, Array]:
        """Return the normalized coordinates at which the directions (x, y, 1) appear."""
        radii = np.maximum(np.hypot(x, y), MIN_RADIUS)
        scale = np.interp(np.arctan(radii), TABLE_ANGLES_RAD, self._radii) / radii
        if self._model is DistortionModel.FISHEYE:
            return x * scale, y * scale
        limit_scale = np.minimum(math.tan(self._limit_angle_rad) / radii, 1)
        offset_x, offset_y = self._compute_decentering(x * limit_scale, y * limit_scale)
        return x * scale + offset_x, y * scale + offset_y

    def _evaluate_polynomial(self, angles_rad: Array) -> Array:
        if self._model is DistortionModel.FISHEYE:
            return np.asarray(angles_rad * polyval(angles_rad**2, (1, *self._coefficients[:4])))
        k1, k2, _, _, k3, k4, k5, k6 = self._coefficients[:8]
        radii = np.tan(angles_rad)
        gain = polyval(radii**2, (1, k1, k2, k3)) / polyval(radii**2, (1, k4, k5, k6))
        return np.asarray(radii * gain)

    def _compute_decentering(self, x: Array, y: Array) -> tuple[Array, Array]:
        """Return the tangential and thin prism terms."""
        p1, p2 = self._coefficients[2:4]
        s1, s2, s3, s4 = self._coefficients[8:]
        squared_radii = x * x + y * y
        return (
            2 * x * (p1 * y + p2 * x) + squared_radii * (p2 + s1 + s2 * squared_radii),
            2 * y * (p1 * y + p2 * x) + squared_radii * (p1 + s3 + s4 * squared_radii),
        )


@lru_cache(maxsize=16)
def get_distortion(model: DistortionModel, coefficients: tuple[float, ...]) -> Distortion:
    """Return the shared `Distortion` for these coefficients."""
    return Distortion(model, coefficients)


def _remove_spikes(radii: Array) -> Array:
    """Apply a running median, which leaves a rising sequence unchanged."""
    margin = SLOPE_STEP_COUNT // 2
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(radii, margin, "edge"), 2 * margin + 1
    )
    return np.asarray(np.median(windows, axis=1))
