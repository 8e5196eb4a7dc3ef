"""Tests a camera's configured values against the person in its picture.

The camera's values fix the elevation at which the feet of a person of a given height appear. Only
the person is used, because a room's lines can mislead: a backdrop or a sloping ceiling.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from edge.common.arrays import Array
from edge.geometry.camera import CameraModel
from edge.geometry.camera_image import CameraImage
from edge.geometry.lens import HFOV_RANGE_DEG
from edge.people.pose_estimate import PoseEstimate
from edge.people.ranging import STATURE_GRID_M, STATURE_PRIOR, TYPICAL_STATURE_M

# The errors that a user's values may have and still count as right, as standard deviations.
PITCH_ERROR_DEG = 1.5
HEIGHT_RELATIVE_ERROR = 0.06
STATURE_RELATIVE_ERROR = 0.04
FLOOR_ERROR_FACTOR = 1.25  # from a mean absolute error
STATURE_WEIGHTS = STATURE_PRIOR * STATURE_GRID_M / (STATURE_PRIOR @ STATURE_GRID_M)

# The feet contradict the camera if they are this many standard deviations below those of the
# shortest person.
MIN_STATURE_M = 1.0
MAX_DEVIATION = 3.0

# A field of view below this is typical of a portrait photo, and above it of a landscape one.
MIN_LANDSCAPE_HFOV_DEG = 52
LANDSCAPE_ASPECT_RATIO = 4 / 3
# How much better a narrower field of view must explain the person, to refuse the given one. The
# constant is the likelihood, per radian, of a fit that fails for an unrelated reason.
MIN_REFUSAL_LIKELIHOOD_RATIO = 4.0
OUTLIER_LIKELIHOOD = 0.3


class StandingObservation(NamedTuple):
    """Where a person appears, in image widths right of and below the principal point.

    Attributes:
        points: (right, down) of the neck, and of the floor under it.
        neck_height: The height of the neck above the floor, in statures.
        floor_error: The expected absolute error of the floor's position, in statures.
        are_feet_visible: Otherwise the floor is extrapolated from the body.
    """

    points: Array
    neck_height: float
    floor_error: float
    are_feet_visible: bool

    def compute_geometry(self, focal_length: Array | float, pitch_rad: Array | float) -> "Geometry":
        """Return the person's geometry for each of the broadcast camera hypotheses."""
        tangents = []
        for right, down in self.points:
            ahead = focal_length * np.cos(pitch_rad) - down * np.sin(pitch_rad)
            up = -focal_length * np.sin(pitch_rad) - down * np.cos(pitch_rad)
            tangents.append(up / np.hypot(ahead, right))
        neck_tangent, floor_tangent = tangents
        return Geometry(floor_tangent, (neck_tangent - floor_tangent) / self.neck_height)


class Geometry(NamedTuple):
    """The elevation tangent of the floor under a person, and their stature over their distance."""

    floor_tangent: Array
    apparent_height: Array


def observe_person(image: CameraImage, person: PoseEstimate) -> StandingObservation:
    """Return where `person` is in `image`, in a form that does not depend on the camera."""
    pixels = image.project_view_points(person.view, np.array([[0, 0], [0, person.floor_v]]))
    principal_point = image.camera.get_intrinsic_matrix(image.width, image.height)[:2, 2]
    return StandingObservation(
        points=(pixels - principal_point) / image.width,
        neck_height=-person.floor_v,
        floor_error=person.floor_error,
        are_feet_visible=bool(pixels[1, 1] < image.height),
    )


class PortraitFit(NamedTuple):
    """A narrower field of view, and how much better than `hfov_deg` it explains the person."""

    hfov_deg: float
    likelihood_ratio: float


def has_landscape_hfov(
    image: CameraImage, person: PoseEstimate, user_height_m: float | None
) -> bool:
    """Return whether `image` is upright, and its `hfov_deg` is evidently a landscape one."""
    if not _list_portrait_hfovs_deg(image):
        return False
    fit = fit_portrait_hfov(image, observe_person(image, person), user_height_m)
    return fit.likelihood_ratio > MIN_REFUSAL_LIKELIHOOD_RATIO


def fit_portrait_hfov(
    image: CameraImage, user: StandingObservation, user_height_m: float | None
) -> PortraitFit:
    """Test whether an upright image was given a landscape `hfov_deg`. The ratio is 0 for others."""
    camera = image.camera
    best_fit = PortraitFit(camera.hfov_deg, 0.0)
    for hfov_deg in _list_portrait_hfovs_deg(image):
        likelihood_ratio = _compute_likelihood(
            replace(camera, hfov_deg=hfov_deg), user, user_height_m
        ) / _compute_likelihood(camera, user, user_height_m)
        if likelihood_ratio > best_fit.likelihood_ratio:
            best_fit = PortraitFit(hfov_deg, likelihood_ratio)
    return best_fit


def _list_portrait_hfovs_deg(image: CameraImage) -> list[float]:
    """Return the fields of view that `image` has if `hfov_deg` belongs to a landscape camera.

    That camera was either turned on its side, or its picture was cropped. The list is empty unless
    the image is upright, and its lens is uncalibrated and unusually wide for that shape.
    """
    camera = image.camera
    aspect_ratio = image.width / image.height
    if aspect_ratio > 1 or camera.hfov_deg < MIN_LANDSCAPE_HFOV_DEG or camera.image_aspect_ratio:
        return []
    half_tangent = math.tan(math.radians(camera.hfov_deg) / 2) * aspect_ratio
    return [
        max(math.degrees(2 * math.atan(tangent)), HFOV_RANGE_DEG[0])
        for tangent in (half_tangent, half_tangent / LANDSCAPE_ASPECT_RATIO)
    ]


def are_feet_too_low(
    camera: CameraModel, user: StandingObservation, user_height_m: float | None
) -> bool:
    """Return whether `camera` makes the user far too short to be true.

    Feet that appear too high are the subject of `edge.people.floor_contact`.
    """
    stature_m = np.array(user_height_m or MIN_STATURE_M)
    residual, deviation = _compute_floor_residual(camera, user, stature_m)
    return user.are_feet_visible and bool(residual < -MAX_DEVIATION * deviation)


def is_too_short_for_adult(camera: CameraModel, user: StandingObservation) -> bool:
    """Return whether either the user is a child, or a value of `camera` is wrong."""
    return are_feet_too_low(camera, user, TYPICAL_STATURE_M)


def compute_implied_stature_m(camera: CameraModel, user: StandingObservation) -> float:
    """Return the user's height according to `camera`. Their feet must be below the horizon."""
    geometry = user.compute_geometry(camera.lens.focal_length, math.radians(camera.pitch_down_deg))
    return float(camera.height_m * geometry.apparent_height / -geometry.floor_tangent)


def _compute_likelihood(
    camera: CameraModel, user: StandingObservation, user_height_m: float | None
) -> float:
    """Return the probability density, per radian, of the elevation at which the feet appear."""
    statures_m = STATURE_GRID_M if user_height_m is None else np.array([user_height_m])
    residuals, deviations = _compute_floor_residual(camera, user, statures_m)
    densities = np.exp(-0.5 * (residuals / deviations) ** 2) / deviations / math.sqrt(math.tau)
    density = densities @ STATURE_WEIGHTS if user_height_m is None else densities[0]
    return float(density) + OUTLIER_LIKELIHOOD


def _compute_floor_residual(
    camera: CameraModel, user: StandingObservation, statures_m: Array
) -> tuple[Array, Array]:
    """Return the angle by which the feet appear too high, and its standard deviation."""
    floor_tangent, apparent_height = user.compute_geometry(
        camera.lens.focal_length, math.radians(camera.pitch_down_deg)
    )
    expected_tangents = -camera.height_m * apparent_height / statures_m
    tangent_deviations = np.hypot(
        FLOOR_ERROR_FACTOR * user.floor_error * apparent_height,
        math.hypot(HEIGHT_RELATIVE_ERROR, STATURE_RELATIVE_ERROR) * expected_tangents,
    )
    return (
        np.arctan(floor_tangent) - np.arctan(expected_tangents),
        np.hypot(
            math.radians(max(PITCH_ERROR_DEG, camera.tilt_error_deg)),
            tangent_deviations / (1 + expected_tangents**2),
        ),
    )
