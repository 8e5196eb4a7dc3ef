"""Fits `GestureCalibration` by running the whole estimator on validation scenes and photos."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from msgspec.structs import replace
from scipy.stats import binom

from edge.common.arrays import Array
from edge.common.images import read_photo
from edge.geometry.camera import CameraModel
from edge.people.anatomy import ArmState
from edge.pointing.estimator import PointingEstimator
from edge.pointing.gesture_calibration import (
    GestureCalibration,
    MethodCalibration,
    write_gesture_calibration,
)
from edge.pointing.method import PointingMethod
from edge.pointing.validation import PROBABILITY_THRESHOLD
from edge.tools.evaluation.pointing import PointingTrial
from edge.training.scenes import RenderedScene

_UNFITTED_METHOD = MethodCalibration(min_at_floor_probability=PROBABILITY_THRESHOLD, error_scale=1)
UNFITTED_CALIBRATION = GestureCalibration(
    fused=_UNFITTED_METHOD,
    cascade=_UNFITTED_METHOD,
    skeleton=_UNFITTED_METHOD,
    far_cascade_weight=1,
)
# Renders favor the cascade more than real people do, so no larger weight is tried.
FAR_CASCADE_WEIGHTS = (0.5, 1.0, 2.0)
# A miss or a rejection counts as an error of at most this much.
MAX_COUNTED_ERROR_M = 1.5
# `uncertainty_m` states 90%. The margin is for people who differ from the renderer's.
TARGET_COVERAGE = 0.91
ERROR_SCALE_RANGE = (0.5, 3.0)
# The fractions of the photos with a person that may give a target.
MAX_STANDING_FALSE_TARGET_RATE = 0.01
# The goal is 3% on other sources. The nets have been trained on these sources, so it is lower here.
MAX_EVERYDAY_FALSE_TARGET_RATE = 0.022
# The photos are a sample, so the rate's upper bound at this confidence must meet each limit.
RATE_CONFIDENCE = 0.9
# The standing people are so few that, at that confidence, one photo would set the threshold.
STANDING_RATE_CONFIDENCE = 0.7
MAX_THRESHOLD = 0.99
# A photo's camera is unknown.
VALIDATION_CAMERA = CameraModel(hfov_deg=50, height_m=1.3, pitch_down_deg=3, tilt_error_deg=10)


class NegativePhotos(NamedTuple):
    """Photos in which nobody is known to point at the floor."""

    standing_paths: Sequence[Path]
    everyday_paths: Sequence[Path]


def fit_gesture_calibration(
    models_directory: Path, scenes: Sequence[RenderedScene], negatives: NegativePhotos
) -> GestureCalibration:
    """Fit the calibration, write it to `models_directory` and return it.

    Args:
        models_directory: Holds every pointing model, and a manifest.
        scenes: Rendered people who point, for the fusion weight and the error scales.
        negatives: For the thresholds.
    """

    def create_estimator(method: str, calibration: GestureCalibration) -> PointingEstimator:
        write_gesture_calibration(models_directory, calibration)
        return PointingEstimator(method, models_directory)

    def compute_total_error_m(calibration: GestureCalibration) -> float:
        trials = _run_trials(create_estimator(PointingMethod.FUSED, calibration), scenes)
        return sum(min(trial.error_m, MAX_COUNTED_ERROR_M) for trial in trials)

    calibration = min(
        (
            replace(UNFITTED_CALIBRATION, far_cascade_weight=weight)
            for weight in FAR_CASCADE_WEIGHTS
        ),
        key=compute_total_error_m,
    )
    for method in PointingMethod:
        estimator = create_estimator(method, calibration)
        threshold = _fit_threshold(estimator, negatives)
        fitted = MethodCalibration(min_at_floor_probability=threshold, error_scale=1)
        calibration = replace(calibration, **{method.value: fitted})
        trials = _run_trials(create_estimator(method, calibration), scenes)
        fitted = replace(fitted, error_scale=_fit_error_scale(trials))
        calibration = replace(calibration, **{method.value: fitted})
    write_gesture_calibration(models_directory, calibration)
    return calibration


def select_threshold(
    negative_probabilities: Array, max_rate: float, confidence: float = RATE_CONFIDENCE
) -> float:
    """Return the lowest threshold at which the negatives' rate is confidently under `max_rate`.

    If they are too few for that confidence, it is above all of them.
    """
    if len(negative_probabilities) == 0:
        return MAX_THRESHOLD
    # With a true rate of `max_rate`, a count under this quantile would be improbably low.
    improbable_count = binom.ppf(1 - confidence, len(negative_probabilities), max_rate)
    allowed_count = max(int(improbable_count) - 1, 0)
    quantile = np.sort(negative_probabilities)[-1 - allowed_count]
    return float(
        np.clip(math.floor(quantile * 100 + 1) / 100, PROBABILITY_THRESHOLD, MAX_THRESHOLD)
    )


def _fit_threshold(estimator: PointingEstimator, negatives: NegativePhotos) -> float:
    # The standing people are few, so each is also shown mirrored.
    standing_images = (
        image
        for photo in map(read_photo, negatives.standing_paths)
        for image in (photo, cv2.flip(photo, 1))
    )
    everyday_images = map(read_photo, negatives.everyday_paths)
    return max(
        select_threshold(_measure_false_target_probabilities(estimator, images), rate, confidence)
        for images, rate, confidence in (
            (standing_images, MAX_STANDING_FALSE_TARGET_RATE, STANDING_RATE_CONFIDENCE),
            (everyday_images, MAX_EVERYDAY_FALSE_TARGET_RATE, RATE_CONFIDENCE),
        )
    )


def _run_trials(
    estimator: PointingEstimator, scenes: Sequence[RenderedScene]
) -> list[PointingTrial]:
    return [
        PointingTrial(estimator.estimate(scene.bgr, scene.camera), scene.user, scene.target)
        for scene in scenes
        if scene.target is not None
    ]


def _fit_error_scale(trials: Sequence[PointingTrial]) -> float:
    """Return the factor with which `uncertainty_m` would cover TARGET_COVERAGE of `trials`.

    The aim's error is most of `uncertainty_m`, so it takes the same factor.
    """
    ratios = [
        trial.error_m / trial.result.uncertainty_m for trial in trials if trial.result.uncertainty_m
    ]
    scale = np.quantile(ratios, TARGET_COVERAGE) if ratios else 1
    return round(float(np.clip(scale, *ERROR_SCALE_RANGE)), 2)


def _measure_false_target_probabilities(
    estimator: PointingEstimator, images: Iterable[Array]
) -> Array:
    """Return, for each photo with a person, the probability behind its target, or 0 if none."""
    results = (estimator.estimate(image, VALIDATION_CAMERA) for image in images)
    return np.array(
        [
            result.figures[0].arm_state_probabilities[:, ArmState.AT_FLOOR].max()
            if result.target
            else 0
            for result in results
            if result.figures
        ]
    )
