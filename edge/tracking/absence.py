"""Decides when a sensor has shown that an undetected person is not where their track is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from edge.common.arrays import Array
from edge.tracking.appearance import is_occluded_by
from edge.tracking.detections import POSELESS_RANGE_ERROR, VIEW_MARGIN_M, is_in_view
from edge.tracking.legs import is_position_empty
from edge.tracking.track import VISIBILITY_TIMEOUT_S, Track
from firmware_bridge.geometry import Point, Pose

# A person has left once a sensor has seen their position empty for this long. The camera often
# misses near legs, so its timeouts are listed by the range from which they apply.
LIDAR_MISS_TIMEOUT_S = 0.5
CAMERA_MISS_TIMEOUTS_S = ((0.0, 20.0), (1.0, 4.0), (1.8, 2.0))
# The same where a person is improbable: at a possible stop, or after a few unconfirmed detections.
SHORT_CAMERA_MISS_TIMEOUTS_S = ((0.0, 2.5), (1.0, 0.7))
MAX_IMPROBABLE_FRAME_COUNT = 2
# An ambiguous track that goes undetected is probably a duplicate of its rival.
DUPLICATE_MISS_TIMEOUT_S = 0.5
MIN_DUPLICATE_RANGE_M = 1.0
# An improbable position is also uncertain. It must be this far inside the view, up to this fraction
# of its range.
WIDE_VIEW_MARGIN_M = 0.45
MAX_VIEW_MARGIN_FRACTION = 0.4
# Two tracks this near to each other, which no frame has shown together, are one person.
REPLACEMENT_DISTANCE_M = 0.7
# Nobody can stand this near to the camera.
MIN_STOP_RANGE_M = 0.35


@dataclass(frozen=True, kw_only=True)
class CameraView:
    """What one frame shows. `people` are its detections, in the robot frame at `pose`."""

    pose: Pose
    hfov_rad: float
    people: Sequence[Point]
    time_s: float

    def is_position_shown(self, position: Point, margin_m: float) -> bool:
        """Return whether a person at `position`, in the odometry frame, would be in the image."""
        local_position = self.pose.to_local(position)
        return is_in_view(local_position, self.hfov_rad, margin_m) and not any(
            is_occluded_by(local_position, other) for other in self.people
        )


def record_camera_miss(track: Track, view: CameraView, elapsed_s: float) -> None:
    """Record that a frame, `elapsed_s` after the previous one, has no detection of `track`."""
    if view.time_s - track.last_lidar_time_s <= VISIBILITY_TIMEOUT_S:
        return
    for position in list(track.stop_miss_durations_s):
        range_m = math.dist(view.pose.point, position)
        if view.is_position_shown(position, _get_wide_margin_m(range_m)):
            track.stop_miss_durations_s[position] += elapsed_s
        duration_s = track.stop_miss_durations_s[position]
        if range_m < MIN_STOP_RANGE_M or _has_timed_out(
            duration_s, range_m, SHORT_CAMERA_MISS_TIMEOUTS_S
        ):
            del track.stop_miss_durations_s[position]

    position = track.expected_position
    range_m = math.dist(view.pose.point, position)
    is_improbable = not track.is_confirmed and track.frame_count <= MAX_IMPROBABLE_FRAME_COUNT
    margin_m = _get_wide_margin_m(range_m) if is_improbable else VIEW_MARGIN_M
    if not view.is_position_shown(position, margin_m):
        return
    track.missed_duration_s += elapsed_s
    if track.missed_duration_s > DUPLICATE_MISS_TIMEOUT_S and range_m > MIN_DUPLICATE_RANGE_M:
        track.has_left |= any(
            rival.last_camera_time_s > track.last_camera_time_s for rival in track.rivals
        )
    timeouts_s = SHORT_CAMERA_MISS_TIMEOUTS_S if is_improbable else CAMERA_MISS_TIMEOUTS_S
    track.has_left |= _has_timed_out(track.missed_duration_s, range_m, timeouts_s)


def record_lidar_miss(
    track: Track, *, points: Array, origin: Point, time_s: float, elapsed_s: float
) -> None:
    """Record that a scan, `elapsed_s` after the previous one, has no legs of `track`."""
    if track.is_predicted(time_s):
        return

    def is_empty(position: Point) -> bool:
        if track.scan_count:
            return is_position_empty(points, origin, position)
        # The camera's range may be too short, and this person's clothing may give no returns.
        range_error_m = POSELESS_RANGE_ERROR * math.dist(origin, position)
        return is_position_empty(
            points, origin, position, range_error_m=range_error_m, needs_every_beam=True
        )

    for position in list(filter(is_empty, track.stop_miss_durations_s)):
        del track.stop_miss_durations_s[position]
    if not track.has_left and is_empty(track.expected_position):
        track.missed_duration_s += elapsed_s
        track.has_left = track.missed_duration_s > LIDAR_MISS_TIMEOUT_S


def record_replacements(
    tracks: Sequence[Track], seen_tracks: Sequence[Track], time_s: float
) -> None:
    """Stop reporting each track whose person the frame at `time_s` shows under another ID.

    The range and the colors of a near person are rough, so their track can break.
    """
    seen_ids = {track.person_id for track in seen_tracks}
    for track in tracks:
        if track in seen_tracks:
            track.codetected_ids |= seen_ids
            continue
        is_replaced = any(
            seen.person_id not in track.codetected_ids
            and math.dist(seen.motion.position, track.motion.position) < REPLACEMENT_DISTANCE_M
            for seen in seen_tracks
        )
        if is_replaced and track.is_predicted(time_s) and not track.has_lidar_lock(time_s):
            track.stop_miss_durations_s.clear()
            # Somebody who stood there with a clear pose may just be hidden.
            is_established = (
                track.apparent_height_m is not None
                and track.frame_count > MAX_IMPROBABLE_FRAME_COUNT
            )
            track.has_left |= track.was_walking or not is_established


def _get_wide_margin_m(range_m: float) -> float:
    return min(WIDE_VIEW_MARGIN_M, MAX_VIEW_MARGIN_FRACTION * range_m)


def _has_timed_out(
    duration_s: float, range_m: float, timeouts_s: Sequence[tuple[float, float]]
) -> bool:
    return any(
        range_m >= min_range_m and duration_s > timeout_s for min_range_m, timeout_s in timeouts_s
    )
