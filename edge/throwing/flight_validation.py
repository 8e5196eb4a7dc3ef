"""Checks that a track is a ball that leaves a hand and then falls freely."""

import math
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from edge.common.arrays import Array
from edge.throwing.blobs import Blob
from edge.throwing.clip import StrokeClip
from edge.throwing.flight import (
    MAX_RADIUS_RATIO,
    MIN_FREE_FLIGHT_POINT_COUNT,
    MIN_RADIUS_RATIO,
    BallTrack,
    find_free_flight_indices,
    predict_ball_position,
)
from edge.throwing.reasons import NoThrowReason

# Only this much of the flight is tested, because the ball may bounce later.
TESTED_DURATION_S = 0.45
# Standard deviations of a blob's center and of its radius, each a constant plus a growing term.
CENTER_ERROR_PX = 0.5
CENTER_ERROR_RADII = 0.04
RADIUS_ERROR_PX = 1.0
RADIUS_ERROR_RADII = 0.15
MAX_RMS_RESIDUAL = 3.0  # in standard deviations
# 9.81 m/s^2 for statures from 2.3 m to 1 m, with 25% more for errors in the apparent stature.
GRAVITY_RANGE_STATURES_PER_S2 = (3.4, 12.3)
MAX_GRAVITY_DEVIATIONS = 2.0
# A track that is too short to measure gravity to this must end by leaving the image.
MAX_GRAVITY_ERROR_STATURES_PER_S2 = 3.0
IMAGE_EXIT_DURATION_S = 0.1
# Foliage and noise give a blob near any curve now and then, but not in most frames.
MIN_OBSERVED_FRAME_FRACTION = 0.55
# For estimating the capture rate of a video that is slowed down or sped up.
ADULT_GRAVITY_STATURES_PER_S2 = 5.5
MIN_MEASURED_GRAVITY_DEVIATIONS = 5

# Within this time before its free flight, the ball must have been this near to a wrist.
MAX_TIME_SINCE_HAND_S = 0.3
MAX_WRIST_DISTANCE_STATURES = 0.25
EXTRAPOLATION_POINT_COUNT = 6
# The pose model can miss an arm behind the body. A ball was in a hand too, if it was this near to
# the neck and to the backward extension of its flight, at less than this fraction of its speed.
MAX_HELD_NECK_DISTANCE_STATURES = 0.4
MAX_HELD_PATH_DISTANCE_STATURES = 0.15
MAX_HELD_SPEED_RATIO = 0.3

type BlobsByFrame = Sequence[Sequence[Blob]]


class GravityFit(NamedTuple):
    """The downward acceleration of a track, in statures per second squared."""

    acceleration: float
    standard_error: float
    rms_residual: float  # in standard deviations of the measurements


def find_rejection_reason(
    clip: StrokeClip, track: BallTrack, colored_blobs: BlobsByFrame | None
) -> NoThrowReason | None:
    """Return why a track that `score_flight` accepts is not a throw, or None if it is one.

    `colored_blobs` are each frame's blobs of the ball's color, or None if that is not known.
    """
    free_indices = find_free_flight_indices(clip, track)
    indices = _select_tested_indices(clip, free_indices)
    if len(indices) < max(
        MIN_OBSERVED_FRAME_FRACTION * (indices[-1] - indices[0] + 1), MIN_FREE_FLIGHT_POINT_COUNT
    ):
        return NoThrowReason.NO_FLIGHT
    if not _has_left_hand(clip, track, indices) and not (
        colored_blobs and _was_held(clip, track, indices, colored_blobs)
    ):
        return NoThrowReason.NOT_FROM_HAND

    fit = fit_gravity(clip, track, indices)
    margin = MAX_GRAVITY_DEVIATIONS * fit.standard_error
    min_acceleration, max_acceleration = GRAVITY_RANGE_STATURES_PER_S2
    is_free_fall = (
        fit.rms_residual < MAX_RMS_RESIDUAL
        and min_acceleration - margin < fit.acceleration < max_acceleration + margin
    )
    is_measurable = fit.standard_error < MAX_GRAVITY_ERROR_STATURES_PER_S2
    if is_free_fall and (is_measurable or _is_leaving_image(clip, track, free_indices)):
        return None
    return NoThrowReason.NO_FREE_FALL


def estimate_capture_rate_hz(clip: StrokeClip, track: BallTrack) -> float | None:
    """Return the frame rate at which `track` would fall freely, or None if it is no parabola."""
    indices = _select_tested_indices(clip, find_free_flight_indices(clip, track))
    fit = fit_gravity(clip, track, indices)
    min_acceleration = MIN_MEASURED_GRAVITY_DEVIATIONS * fit.standard_error
    if fit.rms_residual >= MAX_RMS_RESIDUAL or fit.acceleration <= min_acceleration:
        return None
    frame_count = clip.frames[-1].index - clip.frames[0].index
    stated_rate_hz = frame_count / float(np.ptp(clip.times_s))
    return stated_rate_hz * math.sqrt(ADULT_GRAVITY_STATURES_PER_S2 / fit.acceleration)


def fit_gravity(clip: StrokeClip, track: BallTrack, indices: list[int]) -> GravityFit:
    """Fit a 3D parabola with an unknown downward acceleration to the frames in `indices`.

    With the first distance ahead as the unit of length, the distance is 1 + k t, and the problem is
    linear. It needs neither the layout nor accurate camera values.
    """
    focal_length_px = clip.intrinsic_matrix[0, 0]
    centers_px = np.array([track[index].center_px for index in indices])
    left_px, up_px = clip.convert_to_directions(centers_px).T * focal_length_px
    radii_px = np.array([track[index].radius_px for index in indices])
    elapsed_s = clip.times_s[indices] - clip.times_s[indices[0]]
    ones = np.ones_like(elapsed_s)
    zeros = np.zeros_like(elapsed_s)
    # The unknowns: left and its speed, up and its speed, the radius, k, and the acceleration.
    design_matrix = np.hstack(
        [
            [ones, elapsed_s, zeros, zeros, zeros, -left_px * elapsed_s, zeros],
            [zeros, zeros, ones, elapsed_s, zeros, -up_px * elapsed_s, -(elapsed_s**2) / 2],
            [zeros, zeros, zeros, zeros, ones, -radii_px * elapsed_s, zeros],
        ]
    ).T
    center_errors_px = CENTER_ERROR_PX + CENTER_ERROR_RADII * radii_px
    radius_errors_px = RADIUS_ERROR_PX + RADIUS_ERROR_RADII * radii_px
    weights = 1 / np.concatenate([center_errors_px, center_errors_px, radius_errors_px])
    weighted_matrix = design_matrix * weights[:, None]
    targets = np.concatenate([left_px, up_px, radii_px]) * weights
    pseudoinverse = np.linalg.pinv(weighted_matrix)
    solution = pseudoinverse @ targets
    return GravityFit(
        acceleration=solution[-1] / clip.stature_px,
        standard_error=float(np.linalg.norm(pseudoinverse[-1])) / clip.stature_px,
        rms_residual=math.sqrt(np.mean((weighted_matrix @ solution - targets) ** 2)),
    )


def _select_tested_indices(clip: StrokeClip, free_indices: list[int]) -> list[int]:
    end_time_s = clip.times_s[free_indices[0]] + TESTED_DURATION_S
    return [index for index in free_indices if clip.times_s[index] <= end_time_s]


def _has_left_hand(clip: StrokeClip, track: BallTrack, indices: list[int]) -> bool:
    """Return whether the track, extrapolated backward where it has no blob, meets a wrist."""
    radius_px = track[indices[0]].radius_px
    return any(
        clip.measure_wrist_distance(
            index, track.get(index) or Blob.from_inferred_position(point_px, radius_px)
        )
        < MAX_WRIST_DISTANCE_STATURES
        for index, point_px in zip(*_extrapolate_backward(clip, track, indices), strict=True)
    )


def _was_held(
    clip: StrokeClip, track: BallTrack, indices: list[int], blobs_by_frame: BlobsByFrame
) -> bool:
    """Return whether a blob of the ball's size was almost at rest where the flight began."""
    frame_indices, path_px = _extrapolate_backward(clip, track, indices)
    first_blob = track[indices[0]]
    speed_px_per_s = math.dist(first_blob.center_px, track[indices[-1]].center_px) / np.ptp(
        clip.times_s[indices]
    )
    max_path_distance_px = MAX_HELD_PATH_DISTANCE_STATURES * clip.stature_px
    candidates_by_frame = {
        index: [
            blob
            for blob in blobs_by_frame[index]
            if MIN_RADIUS_RATIO < blob.radius_px / first_blob.radius_px < MAX_RADIUS_RATIO
            and clip.measure_neck_distance(index, blob) < MAX_HELD_NECK_DISTANCE_STATURES
            and np.hypot(*(path_px - blob.center_px).T).min() < max_path_distance_px
        ]
        for index in frame_indices
    }
    return any(
        math.dist(blob.center_px, next_blob.center_px)
        < MAX_HELD_SPEED_RATIO * speed_px_per_s * (clip.times_s[index + 1] - clip.times_s[index])
        for index in frame_indices[:-1]
        for blob, next_blob in product(candidates_by_frame[index], candidates_by_frame[index + 1])
    )


def _extrapolate_backward(
    clip: StrokeClip, track: BallTrack, indices: list[int]
) -> tuple[range, Array]:
    """Return the frames just before the flight, and its extrapolated (x, y) in each."""
    times_s = clip.times_s
    start_index = int(np.searchsorted(times_s, times_s[indices[0]] - MAX_TIME_SINCE_HAND_S))
    frame_indices = range(start_index, indices[0] + 1)
    fit_indices = indices[:EXTRAPOLATION_POINT_COUNT]
    circles_px = predict_ball_position(times_s, track, fit_indices, times_s[frame_indices])
    return frame_indices, circles_px[:, :2]


def _is_leaving_image(clip: StrokeClip, track: BallTrack, indices: list[int]) -> bool:
    """Return whether the ball reaches the border, or the clip ends, just after the track does."""
    exit_time_s = clip.times_s[indices[-1]] + IMAGE_EXIT_DURATION_S
    circle_px = predict_ball_position(
        clip.times_s, track, indices[-EXTRAPOLATION_POINT_COUNT:], exit_time_s
    )
    exit_blob = Blob.from_inferred_position(circle_px[:2], circle_px[2])
    return bool(exit_time_s > clip.times_s[-1] or not clip.contains_blob(exit_blob))
