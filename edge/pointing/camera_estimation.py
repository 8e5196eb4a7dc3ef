"""Estimates the unknown values of a photo's camera, and what they add to a target's uncertainty.

The posterior is evaluated on a grid of focal length, pitch and stature. For each, the person's
feet give the camera's height. It combines how people hold and mount cameras with the convergence
of the scene's vertical lines. Focal lengths are in image widths.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from edge.common.arrays import Array
from edge.geometry.camera import HEIGHT_RANGE_M, PITCH_RANGE_DEG, TILT_ERROR_RANGE_DEG, CameraModel
from edge.geometry.camera_image import CameraImage
from edge.geometry.vertical_lines import CONVERGENCES, compute_convergence_likelihoods
from edge.people.ranging import STATURE_GRID_M
from edge.pointing.camera_check import (
    FLOOR_ERROR_FACTOR,
    STATURE_WEIGHTS,
    StandingObservation,
    observe_person,
)
from edge.pointing.estimator import PointingEstimator
from edge.pointing.result import PointingResult

PITCHES_DEG = np.arange(-45, 55.1, 0.5)
FOCAL_LENGTH_DEVIATIONS = np.linspace(-2, 2, 9)
STATURE_STRIDE = 8

# Each is (weight, median height in meters, standard deviation of its logarithm).
HEIGHT_PRIOR = (
    (0.40, 1.45, 0.13),  # in a standing person's hands
    (0.20, 1.00, 0.30),  # on a desk or a tripod
    (0.25, 0.22, 0.45),  # on a small robot
    (0.15, 1.00, 0.90),  # anywhere
)
PITCH_PRIOR_MEAN_DEG = 2
PITCH_PRIOR_DEVIATION_DEG = 14
# The probability that the lines mislead, as in a cropped photo or before a backdrop.
MISLEADING_LINES_PROBABILITY = 0.15
PERSON_HALF_WIDTH = 0.15  # in statures
# For a height that the user gave.
GIVEN_HEIGHT_DEVIATION_M = 0.03

# Person detection depends on the assumed pitch, so these are tried in turn.
INITIAL_PITCHES_DEG = (0, -20, 20)
DEFAULT_HEIGHT_M = 1.4
ITERATION_COUNT = 2
# The mount is fitted to the feet, so they must count little as evidence for the range.
MIN_TILT_ERROR_DEG = 2.0

# From a standard deviation to a two-sided 90% bound.
BOUND_PER_DEVIATION = 1.645
# A pitch error moves the target by this fraction of its distance per radian.
TARGET_SHIFT_PER_PITCH = 0.6


@dataclass(frozen=True, kw_only=True)
class CameraEstimate:
    """A camera, and the errors of those values that were not given.

    Attributes:
        focal_length_error: Standard deviation of the focal length's logarithm.
        pitch_error_deg: Standard deviation of an estimated pitch; 0 for a given one.
        is_fitted: Whether a person was found. Otherwise, the unknown values are defaults.
    """

    camera: CameraModel
    focal_length_error: float = 0.0
    pitch_error_deg: float = 0.0
    is_fitted: bool = False

    def widen_uncertainty(self, result: PointingResult) -> PointingResult:
        """Return `result` with an `uncertainty_m` that includes the camera's errors."""
        if result.target is None or result.user is None or result.uncertainty_m is None:
            return result
        # A wrong focal length scales the user's distance ahead, and not their offset sideways.
        pitch_bound_rad = BOUND_PER_DEVIATION * math.radians(self.pitch_error_deg)
        uncertainty_m = math.hypot(
            result.uncertainty_m,
            math.expm1(BOUND_PER_DEVIATION * self.focal_length_error) * result.user[0],
            pitch_bound_rad * TARGET_SHIFT_PER_PITCH * math.hypot(*result.user),
        )
        return replace(result, uncertainty_m=uncertainty_m)


@dataclass(frozen=True, kw_only=True)
class PartialCamera:
    """What is known about a camera before its picture is examined.

    Attributes:
        camera: Holds the lens, and the mount's values that are known.
        focal_length_error: As in `CameraEstimate`.
    """

    camera: CameraModel
    focal_length_error: float
    is_height_known: bool
    is_pitch_known: bool


def estimate_camera(
    estimator: PointingEstimator,
    bgr: Array,
    known: PartialCamera,
    user_height_m: float | None = None,
) -> CameraEstimate:
    """Complete `known` from one photo. Its lens is kept."""
    max_tilt_error_deg = TILT_ERROR_RANGE_DEG[1]
    camera = known.camera
    if not known.is_height_known:
        camera = replace(camera, height_m=DEFAULT_HEIGHT_M)
    if not known.is_pitch_known:
        camera = replace(camera, pitch_down_deg=0, tilt_error_deg=max_tilt_error_deg)
    estimate = CameraEstimate(
        camera=camera,
        focal_length_error=known.focal_length_error,
        pitch_error_deg=0 if known.is_pitch_known else PITCH_PRIOR_DEVIATION_DEG,
    )
    if known.is_height_known and known.is_pitch_known:
        return estimate

    initial_pitches_deg = [camera.pitch_down_deg] if known.is_pitch_known else INITIAL_PITCHES_DEG
    for pitch_down_deg in initial_pitches_deg:
        initial_camera = replace(camera, pitch_down_deg=pitch_down_deg)
        if fit := _refine_camera(estimator, bgr, known, initial_camera, user_height_m):
            return fit
    return estimate


def _refine_camera(
    estimator: PointingEstimator,
    bgr: Array,
    known: PartialCamera,
    camera: CameraModel,
    user_height_m: float | None,
) -> CameraEstimate | None:
    """Alternate detection and fitting. Return None unless each detection finds a person."""
    line_likelihoods = None
    for _ in range(ITERATION_COUNT):
        figures = estimator.estimate(bgr, camera).figures
        if not figures:
            return None
        image = CameraImage(bgr, camera)
        # A figure on a poster is rarely the largest.
        user = observe_person(image, max(figures, key=lambda figure: figure.view.apparent_height))
        if line_likelihoods is None:
            line_likelihoods = _measure_lines(image, user)
        estimate = _fit_mount(known, image, user, line_likelihoods, user_height_m)
        camera = estimate.camera
    return estimate


def _measure_lines(image: CameraImage, user: StandingObservation) -> Array:
    principal_point_px = image.camera.get_intrinsic_matrix(image.width, image.height)[:2, 2]
    columns_px = principal_point_px[0] + user.points[:, 0] * image.width
    margin_px = PERSON_HALF_WIDTH * math.dist(*user.points) / user.neck_height * image.width
    likelihoods = compute_convergence_likelihoods(
        image.bgr, principal_point_px, (columns_px.min() - margin_px, columns_px.max() + margin_px)
    )
    return np.asarray(
        (1 - MISLEADING_LINES_PROBABILITY) * likelihoods + MISLEADING_LINES_PROBABILITY
    )


def _fit_mount(
    known: PartialCamera,
    image: CameraImage,
    user: StandingObservation,
    line_likelihoods: Array,
    user_height_m: float | None,
) -> CameraEstimate:
    """The grid's axes are the focal length, the pitch and the stature."""
    nominal_focal_length = image.camera.lens.focal_length
    deviations = FOCAL_LENGTH_DEVIATIONS[:, None, None]
    focal_lengths = nominal_focal_length * np.exp(deviations * known.focal_length_error)
    pitches_deg = np.array([known.camera.pitch_down_deg]) if known.is_pitch_known else PITCHES_DEG
    pitches_rad = np.radians(pitches_deg)[:, None]
    statures_m, stature_weights = (
        STATURE_GRID_M[::STATURE_STRIDE],
        STATURE_WEIGHTS[::STATURE_STRIDE],
    )
    if user_height_m is not None:
        statures_m, stature_weights = np.array([user_height_m]), np.ones(1)

    floor_tangents, apparent_heights = user.compute_geometry(focal_lengths, pitches_rad)
    distances_m = statures_m / np.maximum(apparent_heights, 1e-3)
    heights_m = -floor_tangents * distances_m
    weights = np.exp(-0.5 * deviations**2) * stature_weights
    if known.is_height_known:
        deviations_m = np.hypot(
            GIVEN_HEIGHT_DEVIATION_M, FLOOR_ERROR_FACTOR * user.floor_error * statures_m
        )
        weights = weights * _compute_density(heights_m, known.camera.height_m, deviations_m)
    else:
        weights = weights * _compute_height_prior(heights_m)
    weights *= _compute_density(
        pitches_deg[:, None], PITCH_PRIOR_MEAN_DEG, PITCH_PRIOR_DEVIATION_DEG
    )
    weights *= np.interp(np.tan(pitches_rad) / focal_lengths, CONVERGENCES, line_likelihoods)
    weights += np.finfo(float).tiny

    pitch_weights = weights.sum((0, 2)) / weights.sum()
    median_index = int(np.searchsorted(pitch_weights.cumsum(), 0.5))
    pitch_down_deg = float(np.clip(pitches_deg[median_index], *PITCH_RANGE_DEG))
    pitch_error_deg = math.sqrt(pitch_weights @ (pitches_deg - pitch_down_deg) ** 2)
    camera = replace(known.camera, pitch_down_deg=pitch_down_deg)
    if not known.is_height_known:
        nominal_heights_m = heights_m[len(FOCAL_LENGTH_DEVIATIONS) // 2, median_index]
        height_m = np.average(nominal_heights_m, weights=stature_weights)
        camera = replace(camera, height_m=float(np.clip(height_m, *HEIGHT_RANGE_M)))
    camera = replace(
        camera,
        tilt_error_deg=min(max(pitch_error_deg, MIN_TILT_ERROR_DEG), TILT_ERROR_RANGE_DEG[1]),
    )
    return CameraEstimate(
        camera=camera,
        focal_length_error=known.focal_length_error,
        pitch_error_deg=pitch_error_deg,
        is_fitted=True,
    )


def _compute_height_prior(heights_m: Array) -> Array:
    """Return the probability density per meter, which is zero below the floor."""
    valid_heights_m = np.maximum(heights_m, 1e-6)
    densities = sum(
        weight * _compute_density(np.log(valid_heights_m), math.log(median_m), deviation)
        for weight, median_m, deviation in HEIGHT_PRIOR
    )
    return np.asarray(densities / valid_heights_m)


def _compute_density(values: Array, mean: float, deviation: Array | float) -> Array:
    """Return a normal density, up to a constant factor."""
    return np.asarray(np.exp(-0.5 * ((values - mean) / deviation) ** 2) / deviation)
