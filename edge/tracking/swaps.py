"""Detects that a track has passed to a look-alike who crossed in front of its person.

Colors cannot show such a swap. Its sign is a track that has just jumped, while somebody in the
same colors is seen about where it was before.
"""

import math
from collections.abc import Sequence

from edge.tracking.camera_association import MAX_JUMP_APPEARANCE_COST, MAX_VERIFYING_COST, Match
from edge.tracking.detections import Detection
from edge.tracking.track import Track

JUMP_MEMORY_DURATION_S = 2.0
MAX_ORIGIN_DISTANCE_M = 0.8
# Two detections that are nearer to each other than this may be one person.
MIN_SEPARATION_M = 0.5


def record_jump(match: Match, time_s: float) -> None:
    """Record the track's position if `match` does not fit its motion, unless it just jumped."""
    track = match.track
    is_jump = match.is_relocation or match.position_cost > MAX_VERIFYING_COST
    if is_jump and track.is_predicted(time_s) and not _has_jumped(track, time_s):
        track.jump_time_s = time_s
        track.jump_origin = track.last_position


def find_swapped_tracks(detections: Sequence[Detection], tracks: Sequence[Track]) -> list[Track]:
    """Return those of `tracks`, one for each detection, that may now follow a look-alike."""
    return [
        track
        for detection, track in zip(detections, tracks, strict=True)
        if _has_jumped(track, detection.measurement.time_s)
        and any(_is_former_person(other, detection, track) for other in detections)
    ]


def _has_jumped(track: Track, time_s: float) -> bool:
    return time_s - track.jump_time_s <= JUMP_MEMORY_DURATION_S


def _is_former_person(other: Detection, detection: Detection, track: Track) -> bool:
    """Return whether `other` may be the person whom `track` had before it took `detection`."""
    position = other.measurement.world_position
    appearance_cost = track.appearance.compute_cost(other.appearance)
    return (
        other.has_pose
        and appearance_cost is not None
        and appearance_cost <= MAX_JUMP_APPEARANCE_COST
        and math.dist(position, track.jump_origin) <= MAX_ORIGIN_DISTANCE_M
        and math.dist(position, detection.measurement.world_position) >= MIN_SEPARATION_M
    )
