"""Finds the flight of a ball in a clip, with or without its color."""

from dataclasses import dataclass
from typing import NamedTuple

from edge.common.arrays import Array
from edge.throwing.ball_color import MAX_BALL_DISTANCE, BallColor
from edge.throwing.blobs import MIN_UNOCCLUDED_QUALITY, Blob, detect_blobs
from edge.throwing.clip import StrokeClip
from edge.throwing.flight import (
    BallTrack,
    find_free_flight_indices,
    list_flight_candidates,
    measure_ball_color,
    score_flight,
)
from edge.throwing.flight_validation import estimate_capture_rate_hz, find_rejection_reason
from edge.throwing.frame_buffer import BufferedFrame
from edge.throwing.reasons import NoThrowReason

# From a tennis ball at the thrower to a football near the camera.
MIN_BALL_RADIUS_STATURES = 0.012
MAX_BALL_RADIUS_STATURES = 0.4
MIN_BALL_RADIUS_PX = 2
MIN_CLEAR_DISTANCE_STATURES = 0.3  # from the neck
# A given color is the ball's if it is within this distance of the color measured in flight.
MAX_CONFIRMED_COLOR_DISTANCE = MAX_BALL_DISTANCE / 2


class Flight(NamedTuple):
    """A track that has passed every check."""

    track: BallTrack
    ball_color: BallColor


@dataclass(frozen=True, kw_only=True)
class FailedSearch:
    """What a search that found no flight saw, in the pixels of `frame`.

    Attributes:
        frame: The middle frame of the clip.
        wrists_px: The thrower's wrists in all frames, of shape (frame, Side, 2).
        blobs: The candidates for the ball in all frames.
        rejected_track: The best smooth track, to which `reason` applies. It may be empty.
        likely_color: That of the roundest blob that was clear of the thrower, if there was one.
        capture_rate_hz: The frame rate at which `rejected_track` would be a free fall, if any.
    """

    frame: BufferedFrame
    wrists_px: Array
    reason: NoThrowReason
    blobs: list[Blob]
    rejected_track: BallTrack
    likely_color: BallColor | None
    capture_rate_hz: float | None


def search_flight(
    clip: StrokeClip, ball_color: BallColor | None, *, is_color_required: bool
) -> Flight | FailedSearch:
    """Return the best flight in `clip`.

    Args:
        clip: The frames around a stroke.
        ball_color: The color to try first. It can be wrong, as that of a seam or a highlight is.
        is_color_required: Ignore a ball of any other color.
    """
    results = []
    if ball_color is not None:
        result = _search_once(clip, ball_color)
        if is_color_required or (isinstance(result, Flight) and _is_color_confirmed(clip, result)):
            return result
        results.append(result)
    result = _search_once(clip, None)
    if isinstance(result, Flight):
        # The color separates the ball from the hand, and from the body behind it.
        results.append(_search_once(clip, result.ball_color))
    elif result.likely_color is not None:
        results.append(_search_once(clip, result.likely_color))
    results.append(result)
    flights = [result for result in results if isinstance(result, Flight)]
    if flights:
        return max(flights, key=lambda flight: score_flight(clip, flight.track))
    failures = [result for result in reversed(results) if isinstance(result, FailedSearch)]
    return max(failures, key=lambda failure: failure.reason.stage_index)


def _search_once(clip: StrokeClip, ball_color: BallColor | None) -> Flight | FailedSearch:
    blobs_by_frame = [
        detect_blobs(
            image,
            clip.background,
            ball_color,
            min_radius_px=max(MIN_BALL_RADIUS_STATURES * clip.stature_px, MIN_BALL_RADIUS_PX),
            max_radius_px=MAX_BALL_RADIUS_STATURES * clip.stature_px,
        )
        for image in clip.images
    ]
    rejections = []
    for track in list_flight_candidates(clip, blobs_by_frame):
        reason = find_rejection_reason(clip, track, None if ball_color is None else blobs_by_frame)
        if reason is None:
            return Flight(track, ball_color or _measure_flight_color(clip, track))
        rejections.append((reason, track))
    reason, track = rejections[0] if rejections else (NoThrowReason.NO_FLIGHT, {})
    is_timing_suspect = reason is NoThrowReason.NO_FREE_FALL
    return FailedSearch(
        frame=clip.frames[len(clip.frames) // 2],
        wrists_px=clip.wrists_px,
        reason=reason,
        blobs=[blob for blobs in blobs_by_frame for blob in blobs],
        rejected_track=track,
        likely_color=_measure_roundest_blob_color(clip, blobs_by_frame),
        capture_rate_hz=estimate_capture_rate_hz(clip, track) if is_timing_suspect else None,
    )


def _measure_roundest_blob_color(
    clip: StrokeClip, blobs_by_frame: list[list[Blob]]
) -> BallColor | None:
    candidates = [
        (index, blob)
        for index, blobs in enumerate(blobs_by_frame)
        for blob in blobs
        if blob.quality > MIN_UNOCCLUDED_QUALITY
        and blob.y_px < clip.neck_px[index, 1]
        and clip.measure_neck_distance(index, blob) > MIN_CLEAR_DISTANCE_STATURES
    ]
    if not candidates:
        return None
    index, blob = max(candidates, key=lambda item: item[1].weighted_quality)
    return measure_ball_color(clip, {index: blob}, [index])


def _measure_flight_color(clip: StrokeClip, track: BallTrack) -> BallColor:
    return measure_ball_color(clip, track, find_free_flight_indices(clip, track))


def _is_color_confirmed(clip: StrokeClip, flight: Flight) -> bool:
    measured_color = _measure_flight_color(clip, flight.track)
    return flight.ball_color.measure_distance(measured_color) < MAX_CONFIRMED_COLOR_DISTANCE
