"""Fits how one user aims, from a few gestures at known targets.

A floor position is a complex number here: meters from the user's feet toward the robot (real) and
to the user's right (imaginary). A habit of pointing short or to one side is then a complex factor.
"""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge.common.arrays import Array
from edge.errors import InputError
from edge.geometry.camera import CameraModel
from edge.pointing.estimator import PointingEstimator
from edge.pointing.user_profile import MAX_AIM_REACH, MAX_AIM_TURN_DEG, MIN_AIM_REACH

# Each is (toward the robot, to the user's right), from the user's feet.
CALIBRATION_TARGETS_M = ((1.0, -1.0), (1.0, 1.0), (0.0, -2.0), (0.0, 2.0), (1.5, -1.5))
# Where the pointing ray starts: 0 at the shoulder, 1 between the eyes. None leaves it to the model.
CANDIDATE_AIM_ORIGINS = (None, 0.0, 0.3, 0.6, 0.9, 1.2)
MIN_GESTURE_COUNT = 4
MAX_RESIDUAL_ERROR_M = 0.7
# The fit is regularized as if this many more gestures had needed no correction. Few people aim to
# one side, and five gestures cannot distinguish a slight turn from noise.
REACH_PRIOR_GESTURE_COUNT = 0.5
TURN_PRIOR_GESTURE_COUNT = 4.0


class CalibrationGesture(NamedTuple):
    """BGR photos of one held gesture, and its true target as in CALIBRATION_TARGETS_M."""

    photos: Sequence[Array]
    target_m: tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class AimingStyle:
    """The `[pointing]` settings for one user, and their effect.

    Attributes:
        aim_origin: One of CANDIDATE_AIM_ORIGINS.
        aim_reach: The factor on the distance from the user's feet to the target.
        aim_turn_deg: The rotation of the target about the user's feet, positive to their right.
        error_before_m: The mean distance from the true targets without reach and turn.
        error_after_m: The same with these settings, by leave-one-out cross-validation.
    """

    aim_origin: float | None
    aim_reach: float
    aim_turn_deg: float
    error_before_m: float
    error_after_m: float


class _GestureReadings(NamedTuple):
    """The estimated and the true targets of the gestures that were readable with one origin."""

    aim_origin: float | None
    estimated_targets: Array
    true_targets: Array


def fit_aiming_style(
    estimator: PointingEstimator,
    gestures: Sequence[CalibrationGesture],
    camera: CameraModel,
    user_height_m: float | None,
) -> AimingStyle:
    """Select the best aim origin, and fit the reach and the turn for it.

    Raises:
        InputError: Too few gestures are readable, or no style explains them.
    """
    candidates = []
    for aim_origin in CANDIDATE_AIM_ORIGINS:
        readings = _read_gestures(estimator, gestures, camera, user_height_m, aim_origin)
        if len(readings.true_targets) >= MIN_GESTURE_COUNT:
            candidates.append(readings)
    if not candidates:
        raise InputError(
            f"fewer than {MIN_GESTURE_COUNT} gestures could be read; stretch your arm, and keep "
            "your hand in view"
        )
    # An origin that makes a gesture unreadable must not win through the smaller error of the rest.
    best = min(
        candidates,
        key=lambda readings: (-len(readings.true_targets), _cross_validate_error_m(readings)),
    )
    baseline = candidates[
        0
    ]  # the model's own origin, unless too few gestures were readable with it
    if (best.estimated_targets.imag * best.true_targets.imag < 0).all():
        raise InputError(
            "every gesture was seen on the opposite side, so [camera] mirrored is wrong; run "
            "`yonder calibrate camera`"
        )
    aim_reach, aim_turn_rad = cmath.polar(
        _fit_correction(best.estimated_targets, best.true_targets)
    )
    style = AimingStyle(
        aim_origin=best.aim_origin,
        aim_reach=aim_reach,
        aim_turn_deg=math.degrees(aim_turn_rad),
        error_before_m=float(np.abs(baseline.estimated_targets - baseline.true_targets).mean()),
        error_after_m=_cross_validate_error_m(best),
    )
    if (
        style.error_after_m > MAX_RESIDUAL_ERROR_M
        or not MIN_AIM_REACH <= style.aim_reach <= MAX_AIM_REACH
        or abs(style.aim_turn_deg) > MAX_AIM_TURN_DEG
    ):
        raise InputError(
            "the gestures fit no consistent aiming style, and still miss by "
            f"{style.error_after_m:.1f} m; check the positions of the targets"
        )
    return style


def _read_gestures(
    estimator: PointingEstimator,
    gestures: Sequence[CalibrationGesture],
    camera: CameraModel,
    user_height_m: float | None,
    aim_origin: float | None,
) -> _GestureReadings:
    estimated_targets = []
    true_targets = []
    for gesture in gestures:
        results = [
            estimator.estimate(photo, camera, user_height_m=user_height_m, aim_origin=aim_origin)
            for photo in gesture.photos
        ]
        photo_targets = [
            cmath.rect(result.radius_m, math.radians(result.angle_deg or 0))
            for result in results
            if result.radius_m
        ]
        if photo_targets:
            estimated_targets.append(np.mean(photo_targets))
            true_targets.append(complex(*gesture.target_m))
    return _GestureReadings(aim_origin, np.array(estimated_targets), np.array(true_targets))


def _fit_correction(estimated_targets: Array, true_targets: Array) -> complex:
    """Return the factor that best maps the estimated targets to the true ones."""
    # The real part of a logarithm is the log of the reach, and the imaginary part is the turn.
    log_ratios = np.log(true_targets / estimated_targets)
    log_reach = log_ratios.real.sum() / (len(log_ratios) + REACH_PRIOR_GESTURE_COUNT)
    turn_rad = log_ratios.imag.sum() / (len(log_ratios) + TURN_PRIOR_GESTURE_COUNT)
    return cmath.exp(complex(log_reach, turn_rad))


def _cross_validate_error_m(readings: _GestureReadings) -> float:
    """Return the mean error of each gesture under the correction fitted to the others."""
    errors_m = []
    for index, true_target in enumerate(readings.true_targets):
        correction = _fit_correction(
            np.delete(readings.estimated_targets, index), np.delete(readings.true_targets, index)
        )
        errors_m.append(abs(readings.estimated_targets[index] * correction - true_target))
    return float(np.mean(errors_m))
