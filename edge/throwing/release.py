"""Traces a flight backward into the hand, to find the frame in which the ball was released."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge.common.arrays import Array
from edge.throwing.blobs import MIN_UNOCCLUDED_QUALITY, Blob, find_ball_in_hand
from edge.throwing.clip import StrokeClip
from edge.throwing.flight import (
    HAND_CONTACT_STATURES,
    MIN_PARABOLA_POINT_COUNT,
    BallTrack,
    find_free_flight_indices,
    measure_ball_color,
    predict_ball_position,
)

# The start of the free flight that is fitted with a parabola and extrapolated backward.
EARLY_FLIGHT_DURATION_S = 0.25
RADIUS_POINT_COUNT = 3
# The ball is off that parabola if it deviates by more than both of these.
MAX_DEVIATION_RADII = 0.5
MAX_DEVIATION_STATURES = 0.025
# The hand accelerates the ball, so each earlier step in the hand is shorter by this factor.
IN_HAND_STEP_RATIO = 0.7
# The search radius around a predicted position is the ball's radius plus both of these.
SEARCH_STEP_FRACTION = 0.8
SEARCH_MARGIN_STATURES = 0.02
MAX_RELATIVE_RADIUS_ERROR = 0.3
# The ball is tracked by color for this long before its flight. Earlier, it is taken to be at the
# wrist, as in the throw-intent paper.
COLOR_TRACKING_DURATION_S = 0.34
MAX_RELEASE_DELAY_S = 0.14  # after the first frame on the parabola
GAP_FIT_POINT_COUNT = 5


class Release(NamedTuple):
    """The result of tracing a flight backward."""

    frame_index: int  # the first frame of the clip in which the ball is clear of the hand
    track: BallTrack  # has every frame from the start of the clip to the end of the flight


def find_release(clip: StrokeClip, flight: BallTrack) -> Release:
    """Locate the release of a flight that `score_flight` accepts for `clip`."""
    times_s = clip.times_s
    free_indices = find_free_flight_indices(clip, flight)
    first_free_index = free_indices[0]
    early_indices = [
        index
        for index in free_indices
        if times_s[index] - times_s[first_free_index] < EARLY_FLIGHT_DURATION_S
    ]
    if len(early_indices) < MIN_PARABOLA_POINT_COUNT:
        early_indices = free_indices[:MIN_PARABOLA_POINT_COUNT]

    track, parabola_start_index = _trace_backward(clip, flight, early_indices)
    _interpolate_gaps(times_s, track)

    contact_indices = [
        index
        for index in range(first_free_index)
        if clip.measure_wrist_distance(index, track[index]) <= HAND_CONTACT_STATURES
    ]
    release_index = max(contact_indices, default=-1) + 1
    if parabola_start_index is not None:
        # The wrist of a blurred arm can be far off, so the ball's own path bounds the result.
        latest_index = np.searchsorted(times_s, times_s[parabola_start_index] + MAX_RELEASE_DELAY_S)
        release_index = min(max(release_index, parabola_start_index), int(latest_index))
    return Release(release_index, dict(sorted(track.items())))


def _trace_backward(
    clip: StrokeClip, flight: BallTrack, early_indices: Sequence[int]
) -> tuple[BallTrack, int | None]:
    """Locate the ball in each frame before `early_indices`, the start of the free flight.

    Returns:
        The extended track, and the first frame in which the ball is on the flight's parabola. The
        latter is None if the ball is on the parabola from the start of the clip.
    """
    times_s = clip.times_s
    track = {index: blob for index, blob in flight.items() if index >= early_indices[0]}
    ball_color = measure_ball_color(clip, track, early_indices)
    radius_px = float(
        np.median([track[index].radius_px for index in early_indices[:RADIUS_POINT_COUNT]])
    )
    parabola_px = predict_ball_position(times_s, track, early_indices, times_s)[:, :2]
    max_deviation_px = max(
        MAX_DEVIATION_RADII * radius_px, MAX_DEVIATION_STATURES * clip.stature_px
    )

    parabola_start_index = None
    for frame_index in reversed(range(early_indices[0])):
        next_center_px = np.array(track[frame_index + 1].center_px)
        wrist_px = min(
            clip.wrists_px[frame_index], key=lambda wrist: math.dist(wrist, next_center_px)
        )
        if (
            parabola_start_index is not None
            and times_s[parabola_start_index] - times_s[frame_index] > COLOR_TRACKING_DURATION_S
        ):
            track[frame_index] = Blob.from_inferred_position(wrist_px, radius_px)
            continue

        is_in_hand = parabola_start_index is not None
        step_px = _extrapolate_backward_step_px(times_s, track)
        expected = Blob.from_inferred_position(
            next_center_px + step_px * (IN_HAND_STEP_RATIO if is_in_hand else 1), radius_px
        )
        blob = flight.get(frame_index)
        if blob is None or not _is_unoccluded(blob, radius_px):
            search_radius_px = (
                radius_px
                + SEARCH_STEP_FRACTION * float(np.hypot(*step_px))
                + SEARCH_MARGIN_STATURES * clip.stature_px
            )
            blob = find_ball_in_hand(
                clip.images[frame_index], ball_color, expected, search_radius_px
            )
        if blob is None:
            # The ball is hidden. In the hand, it is put halfway from the prediction to the wrist.
            blob = expected
            wrist_distance = clip.measure_wrist_distance(frame_index, expected)
            if is_in_hand or wrist_distance < HAND_CONTACT_STATURES:
                midpoint_px = (wrist_px + next_center_px + step_px) / 2
                blob = Blob.from_inferred_position(midpoint_px, radius_px)
        track[frame_index] = blob

        deviation_px = math.dist(blob.center_px, parabola_px[frame_index])
        if not is_in_hand and deviation_px > max_deviation_px:
            parabola_start_index = frame_index + 1
    return track, parabola_start_index


def _extrapolate_backward_step_px(times_s: Array, track: BallTrack) -> Array:
    """Return the displacement from the first point of `track` to the frame before it."""
    first_index, second_index = sorted(track)[:2]
    displacement_px = np.subtract(track[first_index].center_px, track[second_index].center_px)
    backward_velocity = displacement_px / (times_s[second_index] - times_s[first_index])
    return np.asarray(backward_velocity * (times_s[first_index] - times_s[first_index - 1]))


def _is_unoccluded(blob: Blob, expected_radius_px: float) -> bool:
    return (
        blob.quality > MIN_UNOCCLUDED_QUALITY
        and abs(blob.radius_px / expected_radius_px - 1) < MAX_RELATIVE_RADIUS_ERROR
    )


def _interpolate_gaps(times_s: Array, track: BallTrack) -> None:
    """Add an inferred position to `track` for each frame that is missing before its end."""
    known_indices = sorted(track)
    for missing_index in set(range(known_indices[-1])) - set(known_indices):
        by_distance = sorted(known_indices, key=lambda index: abs(index - missing_index))
        fit_indices = sorted(by_distance[:GAP_FIT_POINT_COUNT])
        x_px, y_px, radius_px = predict_ball_position(
            times_s, track, fit_indices, times_s[missing_index]
        )
        track[missing_index] = Blob(x_px=x_px, y_px=y_px, radius_px=radius_px, quality=0)
