"""Produces throw records from simulated throws by modeling measurement noise, without images."""

from collections.abc import Iterator
from typing import get_args

import cv2
import numpy as np

from edge.common.arrays import Array
from edge.geometry.camera import CameraModel
from edge.throwing.ballistics import estimate_flight
from edge.throwing.config import ThrowConfig, ThrowLayout, ViewAngleDeg
from edge.throwing.expression import REACTION_TIMES_S, ExpressionModel
from edge.throwing.features import POSITION_TIMES_S, extract_features
from edge.throwing.filters import SAMPLE_RATE_HZ
from edge.throwing.observations import CameraErrors, FlightObservations
from edge.throwing.records import ThrowRecord
from edge.training.throwing.flight_simulation import (
    SimulatedThrow,
    sample_throw,
    sample_thrower_traits,
)
from edge.training.throwing.reaction_simulation import ReactionSimulator

STATURE_MEAN_M = 1.7
STATURE_STD_M = 0.09
VIEW_ANGLES_DEG = get_args(ViewAngleDeg)

# The 848x480 camera of the throw-intent paper.
HFOV_DEG = 69
FOCAL_LENGTH_PX = 617
CAMERA_HEIGHT_RANGE_M = (0.2, 1.2)
CAMERA_PITCH_STD_RAD = 0.009
MIN_DISTANCE_AHEAD_M = 0.3
# Frame times relative to the detected release. They begin with POSITION_TIMES_S.
FRAME_TIMES_S = np.arange(-5, 16) / SAMPLE_RATE_HZ
# The release is detected this long after the true one.
RELEASE_LAG_MEAN_S = 0.045
RELEASE_LAG_STD_S = 0.025
# The ballistic fit gets the frames from the first time up to a random time in the range.
FIRST_OBSERVATION_TIME_S = -0.1
LAST_OBSERVATION_TIME_RANGE_S = (0.12, 0.3)

FLIGHT_ERROR_STD_PX = 0.15
HELD_ERROR_STD_PX = 3
BALL_RADIUS_RANGE_M = (0.035, 0.11)
THROWER_DISTANCE_STD_M = 0.08
THROWER_LATERAL_STD_RATIO = 0.2  # the bearing is measured better than the distance
FLOOR_HEIGHT_STD_M = 0.1
FACE_CROP_STD_PX = 1


def simulate_throws(
    *,
    person_count: int,
    throws_per_person: int,
    reaction_simulator: ReactionSimulator,
    expression_model: ExpressionModel,
    seed: int,
) -> Iterator[tuple[ThrowRecord, bool]]:
    """Yield each throw's record, and whether the face reacted. The layout is the default one."""
    rng = np.random.default_rng(seed)
    for person_index in range(person_count):
        traits = sample_thrower_traits(rng.normal(STATURE_MEAN_M, STATURE_STD_M), rng)
        for _ in range(throws_per_person):
            layout = ThrowLayout(view_deg=VIEW_ANGLES_DEG[rng.integers(len(VIEW_ANGLES_DEG))])
            throw = sample_throw(traits, layout, rng)
            directions, observations = observe_flight(throw, rng)
            flight = estimate_flight(observations, layout, ThrowConfig().layout_error_m)
            faces = reaction_simulator.render_faces(traits, throw, REACTION_TIMES_S, rng)
            reaction_logits = np.array(
                [expression_model.compute_logits(_jitter_face_crop(face, rng)) for face in faces]
            )
            record = ThrowRecord(
                person=f"simulated {person_index}",
                layout=layout,
                intent_index=throw.intent_index,
                outcome_index=throw.outcome_index,
                features=extract_features(
                    ball_directions=directions[: len(POSITION_TIMES_S)],
                    camera_height_m=observations.camera.height_m,
                    landing_points=flight.landing_points,
                    layout=layout,
                    reaction_logits=reaction_logits,
                ),
            )
            yield record, not np.array_equal(faces[0], faces[-1])


def observe_flight(
    throw: SimulatedThrow, rng: np.random.Generator
) -> tuple[Array, FlightObservations]:
    """Return the ball's noisy direction at each of FRAME_TIMES_S, and the ballistic fit's input."""
    camera_height_m = rng.uniform(*CAMERA_HEIGHT_RANGE_M)
    true_times_s = FRAME_TIMES_S + rng.normal(RELEASE_LAG_MEAN_S, RELEASE_LAG_STD_S)
    pitch_error_rad = rng.normal(0, CAMERA_PITCH_STD_RAD)
    frame_count = len(FRAME_TIMES_S)
    offsets_m = throw.compute_ball_positions_m(true_times_s) - (0, 0, camera_height_m)
    ahead_m = offsets_m[:, 0].clip(MIN_DISTANCE_AHEAD_M)

    # The camera is level, apart from the error in its pitch.
    radii_m = np.full(frame_count, rng.uniform(*BALL_RADIUS_RANGE_M))
    circles_px = np.column_stack([-offsets_m[:, 1:], radii_m]) / ahead_m[:, None] * FOCAL_LENGTH_PX
    circles_px[:, 1] += pitch_error_rad * FOCAL_LENGTH_PX
    error_stds_px = np.where(true_times_s > 0, FLIGHT_ERROR_STD_PX, HELD_ERROR_STD_PX)
    circles_px += rng.normal(0, error_stds_px[:, None], (frame_count, 3))
    circles_px[:, 2] = circles_px[:, 2].clip(1)

    last_time_s = rng.uniform(*LAST_OBSERVATION_TIME_RANGE_S)
    is_observed = (FRAME_TIMES_S > FIRST_OBSERVATION_TIME_S) & (last_time_s > FRAME_TIMES_S)
    thrower_error_m = rng.normal(0, THROWER_DISTANCE_STD_M, 2) * (1, THROWER_LATERAL_STD_RATIO)
    thrower_scale_px_per_m = FOCAL_LENGTH_PX / throw.feet_position_m[0]
    floor_drop_m = rng.normal(camera_height_m, FLOOR_HEIGHT_STD_M)
    observations = FlightObservations(
        times_s=FRAME_TIMES_S[is_observed],
        circles_px=circles_px[is_observed],
        circle_errors_px=np.full((is_observed.sum(), 3), FLIGHT_ERROR_STD_PX),
        depths_m=np.full(is_observed.sum(), np.nan),
        focal_length_px=FOCAL_LENGTH_PX,
        camera=CameraModel(HFOV_DEG, camera_height_m, pitch_down_deg=0),
        camera_errors=CameraErrors(),
        thrower_position_m=throw.feet_position_m[:2] + thrower_error_m,
        thrower_error_m=THROWER_DISTANCE_STD_M,
        floor_row_px=floor_drop_m * thrower_scale_px_per_m + pitch_error_rad * FOCAL_LENGTH_PX,
        stature_px=STATURE_MEAN_M * thrower_scale_px_per_m,
    )
    return -circles_px[:, :2] / FOCAL_LENGTH_PX, observations


def _jitter_face_crop(face: Array, rng: np.random.Generator) -> Array:
    """Shift a square face image slightly, as the face detector's box does between frames."""
    center_px = np.array(face.shape) / 2 - 0.5 + rng.normal(0, FACE_CROP_STD_PX, 2)
    return cv2.getRectSubPix(face, face.shape, center_px.tolist())
