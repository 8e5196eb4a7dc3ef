"""Estimates the camera's height and pitch from photos of one person of known height.

The person's apparent height gives their distance in each photo. With a wrong pitch, the floor and
the neck then seem to rise or fall with distance; with a wrong height, both are offset. Lengths
with no unit in their name are in statures, that is, multiples of the person's height.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from edge.common.arrays import Array
from edge.errors import InputError
from edge.geometry.camera import HEIGHT_RANGE_M, PITCH_RANGE_DEG, CameraModel
from edge.people.anatomy import NECK_HEIGHT
from edge.people.pose_estimate import PoseEstimate
from edge.tools.calibration.standing_pose import StandingPoseFinder

# Standard deviations, in statures.
MIN_FLOOR_ERROR = 0.011  # of the floor level under one pose
NECK_ERROR = 0.012  # of the neck's position in one photo
NECK_HEIGHT_SPREAD = 0.012  # of NECK_HEIGHT among people

# Person detection depends on the assumed mount. Each entry is (height_m, pitch_down_deg).
INITIAL_MOUNTS = ((0.25, -12), (1.0, 0), (0.25, -28), (1.6, 18))
DETECTION_ITERATION_COUNT = 4
CONVERGED_CORRECTION_DEG = 0.3
REWEIGHTING_ITERATION_COUNT = 5
OUTLIER_SCALE = 2  # of the Cauchy loss, in standard deviations
MEAN_ABSOLUTE_TO_STANDARD_DEVIATION = 1.25  # for a normal distribution

MIN_DETECTION_COUNT = 3
MIN_DETECTION_FRACTION = 0.5
SUFFICIENT_DETECTION_FRACTION = 0.8
MIN_DISTANCE_SPAN_M = 1.0
MAX_NORMALIZED_RESIDUAL = 2.5


class MountFit(NamedTuple):
    """The result of one least-squares fit.

    Attributes:
        pitch_correction_rad: What to add to the downward pitch that was assumed for detection.
        height_m: The height of the lens above the floor.
        normalized_residual: About 1 if the residuals are as large as the expected errors.
    """

    pitch_correction_rad: float
    height_m: float
    normalized_residual: float


def estimate_mount_from_person(
    pose_finder: StandingPoseFinder,
    photos: Sequence[Array],
    lens_model: CameraModel,
    user_height_m: float,
) -> CameraModel:
    """Return `lens_model` with the fitted `height_m` and `pitch_down_deg`.

    Args:
        pose_finder: Detects the person.
        photos: BGR images of the person, standing upright at several distances on a level floor.
        lens_model: The camera's lens. Its height and pitch are ignored.
        user_height_m: The person's height.

    Raises:
        InputError: The photos are too few, too similar or inconsistent.
    """
    camera = _select_initial_camera(pose_finder, photos, lens_model)
    for _ in range(DETECTION_ITERATION_COUNT):
        poses = _detect_single_poses(pose_finder, photos, camera)
        if len(poses) < max(MIN_DETECTION_COUNT, MIN_DETECTION_FRACTION * len(photos)):
            raise InputError(
                f"one person alone was found in only {len(poses)} of {len(photos)} pictures; "
                "show your head and shoulders, and have others leave the view"
            )
        fit = _fit_mount(poses, user_height_m)
        pitch_down_deg = camera.pitch_down_deg + math.degrees(fit.pitch_correction_rad)
        camera = replace(
            camera,
            height_m=float(np.clip(fit.height_m, *HEIGHT_RANGE_M)),
            pitch_down_deg=float(np.clip(pitch_down_deg, *PITCH_RANGE_DEG)),
        )
        if abs(math.degrees(fit.pitch_correction_rad)) < CONVERGED_CORRECTION_DEG:
            break

    distance_span_m = np.ptp([user_height_m / pose.view.apparent_height for pose in poses])
    if distance_span_m < MIN_DISTANCE_SPAN_M:
        raise InputError(
            f"your distances from the robot span only {distance_span_m:.1f} m, less than "
            f"{MIN_DISTANCE_SPAN_M:g} m; stand both near and far"
        )
    min_height_m, _ = HEIGHT_RANGE_M
    if fit.normalized_residual > MAX_NORMALIZED_RESIDUAL or fit.height_m < min_height_m:
        raise InputError(
            "no camera height and tilt fit all the pictures; stand upright on a level floor, and "
            f"check your height ({user_height_m:g} m) and the field of view "
            f"({lens_model.hfov_deg:.4g} degrees)"
        )
    return camera


def _select_initial_camera(
    pose_finder: StandingPoseFinder, photos: Sequence[Array], lens_model: CameraModel
) -> CameraModel:
    """Return the first of INITIAL_MOUNTS that finds the person in most photos, or else the best."""
    detection_counts = {}
    for height_m, pitch_down_deg in INITIAL_MOUNTS:
        camera = replace(lens_model, height_m=height_m, pitch_down_deg=pitch_down_deg)
        detection_counts[camera] = len(_detect_single_poses(pose_finder, photos, camera))
        if detection_counts[camera] >= SUFFICIENT_DETECTION_FRACTION * len(photos):
            break
    return max(detection_counts, key=detection_counts.__getitem__)


def _detect_single_poses(
    pose_finder: StandingPoseFinder, photos: Sequence[Array], camera: CameraModel
) -> list[PoseEstimate]:
    """Return the pose from each photo that shows exactly one person."""
    poses = (pose_finder.find_pose(photo, camera) for photo in photos)
    return [pose for pose in poses if pose is not None]


def _fit_mount(poses: Sequence[PoseEstimate], user_height_m: float) -> MountFit:
    """Solve for the pitch correction, the camera height and this person's neck height offset.

    Each pose gives one equation for the floor and one for the neck. Each equation is divided by its
    standard deviation.
    """
    # A prior that keeps the neck height offset near zero.
    coefficient_rows = [[0, 0, 1 / NECK_HEIGHT_SPREAD]]
    observations = [0.0]
    for pose in poses:
        view = pose.view
        forward_distance = math.cos(view.bearing_rad) / view.apparent_height
        neck_above_camera = view.elevation_tangent / view.apparent_height
        floor_above_camera = neck_above_camera + pose.floor_v
        for height_above_camera, true_height, error, neck_offset_coefficient in (
            (floor_above_camera, 0, max(pose.floor_error, MIN_FLOOR_ERROR), 0),
            (neck_above_camera, NECK_HEIGHT, NECK_ERROR, 1),
        ):
            # Pitching down by one radian lowers a point by (1 + slope^2) times its distance.
            slope = height_above_camera * view.apparent_height
            pitch_coefficient = forward_distance * (1 + slope**2)
            coefficient_rows.append(
                [pitch_coefficient / error, -1 / error, neck_offset_coefficient / error]
            )
            observations.append((height_above_camera - true_height) / error)

    solution, residuals = _solve_robustly(np.array(coefficient_rows), np.array(observations))
    pitch_correction_rad, camera_height, _ = solution
    return MountFit(
        pitch_correction_rad=float(pitch_correction_rad),
        height_m=float(camera_height * user_height_m),
        normalized_residual=float(np.abs(residuals).mean() * MEAN_ABSOLUTE_TO_STANDARD_DEVIATION),
    )


def _solve_robustly(coefficients: Array, observations: Array) -> tuple[Array, Array]:
    """Return the solution and its residuals, by iteratively reweighted least squares."""
    weights = np.ones(len(observations))
    for _ in range(REWEIGHTING_ITERATION_COUNT):
        solution = np.linalg.lstsq(coefficients * weights[:, None], observations * weights)[0]
        residuals = coefficients @ solution - observations
        weights = (1 + (residuals / OUTLIER_SCALE) ** 2) ** -0.5
    return solution, residuals
