"""Decides which track each person in a frame belongs to, and how sure that is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from edge.tracking.detections import Detection
from edge.tracking.track import PREDICTION_TIMEOUT_S, VISIBILITY_TIMEOUT_S, Track

# People step and turn more abruptly than the filter predicts.
ASSOCIATION_ERROR_M = 0.15

# Costs are negative log likelihoods. A detection that fits no track better starts a new one.
NEW_TRACK_COST = 9.0
# Of a person who is found away from their prediction, within a distance that grows with time.
RELOCATION_COST = 5.0
RELOCATION_ERROR_M = 0.5
RELOCATION_SPEED_MPS = 0.4
MAX_RELOCATION_ERROR_M = 3.0
# An assignment is ambiguous if another costs less than this much more.
AMBIGUITY_MARGIN = 2.0
MAX_MATCHING_APPEARANCE_COST = 2.0
# Somebody who steps in front of a tracked person also looks like a jump of that person. A jump
# therefore needs colors that match this well.
MAX_JUMP_APPEARANCE_COST = 0.0
# A detection without a pose may be the legs of somebody in front. For this long after a track was
# verified by a pose in its colors, such a detection costs extra, and the track can return there.
RETURN_TIMEOUT_S = 6.0
POSELESS_COST = 2.5
RETURN_COST = 2.5
MIN_STRAY_DURATION_S = 0.3
# It is taken for somebody in front if it is nearer than the track by both of these.
MIN_OCCLUDER_GAP_M = 0.7
MAX_OCCLUDER_RANGE_FRACTION = 0.7
# Added for unrecognized colors on an ambiguous track, so that it returns to its own person.
UNRECOGNIZED_COST = 4.0
# One of two patches may change while a person is tracked without a gap, as when they turn around.
MAX_PARTIAL_APPEARANCE_COST = 5.5
# A pose that fits the prediction worse than this verifies nothing: it may be a look-alike's.
MAX_VERIFYING_COST = 2.5
# A detection continues a steady track if it follows the previous one this closely.
MIN_STEADY_FRAME_COUNT = 10
MAX_CONTINUATION_INTERVAL_S = 0.45
MAX_CONTINUATION_COST = 1.5


@dataclass(frozen=True, kw_only=True)
class Match:
    """The evidence that a detection is the person of `track`.

    Attributes:
        appearance_cost: None if the colors cannot be compared.
        is_relocation: The detection does not fit the track's predicted position.
    """

    track: Track
    position_cost: float
    appearance_cost: float | None
    is_relocation: bool

    @property
    def cost(self) -> float:
        is_doubtful = self.track.ambiguous_since_s is not None and not self.is_recognized
        return self.position_cost + (self.appearance_cost or 0.0) + UNRECOGNIZED_COST * is_doubtful

    @property
    def is_recognized(self) -> bool:
        """Whether the colors are those of the track."""
        cost = self.appearance_cost
        return cost is not None and cost <= MAX_MATCHING_APPEARANCE_COST


def associate_detections(
    detections: Sequence[Detection], tracks: Sequence[Track]
) -> list[Match | None]:
    """Return each detection's match, or None for a new person. Updates the tracks' ambiguity."""
    table = [_list_matches(detection, tracks) for detection in detections]
    columns = _assign_columns([[match.cost for match in row] for row in table])
    matches = [
        None if column is None else row[column] for row, column in zip(table, columns, strict=True)
    ]
    for detection, row, match in zip(detections, table, matches, strict=True):
        if match is not None:
            _verify_identity(match, detection)
        # A stranger stands where a person is predicted, whose legs the lidar may be following.
        for other in row:
            is_displaced = (
                other.position_cost < RELOCATION_COST < (other.appearance_cost or 0.0)
                and tracks.index(other.track) not in columns
            )
            if is_displaced:
                other.track.mark_ambiguous(None, detection.measurement.time_s)
    for row_index, column in enumerate(columns):
        if column is not None:
            time_s = detections[row_index].measurement.time_s
            _mark_alternatives(table, columns, row_index, column, time_s)
    return matches


def _list_matches(detection: Detection, tracks: Sequence[Track]) -> list[Match]:
    """Return the match with each track, without relocations if it continues a steady track."""
    matches = [_compute_match(detection, track) for track in tracks]
    if not any(_is_continuation(match, detection.measurement.time_s) for match in matches):
        return matches
    return [
        replace(match, position_cost=math.inf) if match.is_relocation else match
        for match in matches
    ]


def _is_continuation(match: Match, time_s: float) -> bool:
    track = match.track
    return (
        not match.is_relocation
        and match.position_cost <= MAX_CONTINUATION_COST
        and (match.appearance_cost or 0.0) <= MAX_PARTIAL_APPEARANCE_COST
        and track.frame_count >= MIN_STEADY_FRAME_COUNT
        and track.ambiguous_since_s is None
        and time_s - track.last_camera_time_s <= MAX_CONTINUATION_INTERVAL_S
    )


def _compute_match(detection: Detection, track: Track) -> Match:
    measurement = detection.measurement
    # An object that only the lidar knows could have been anywhere when an old frame was captured.
    is_frame_old = track.motion.time_s - measurement.time_s > VISIBILITY_TIMEOUT_S
    if track.is_tentative or (track.frame_count == 0 and is_frame_old):
        return Match(track=track, position_cost=math.inf, appearance_cost=None, is_relocation=False)
    appearance_cost = track.appearance.compute_cost(detection.appearance)
    # At the side of the image, the patches often miss the person. Other colors then mean nothing.
    if detection.is_cut_off and (appearance_cost or 0.0) > MAX_MATCHING_APPEARANCE_COST:
        appearance_cost = None
    prediction_cost = _compute_prediction_cost(detection, track)
    relocation_cost = min(
        _compute_relocation_cost(detection, track, appearance_cost),
        _compute_return_cost(detection, track, appearance_cost),
    )
    if _is_jump_toward_camera(detection, track):
        relocation_cost = math.inf
    position_cost = min(prediction_cost, relocation_cost)
    # An ambiguous track stays where it is, unless the colors show that it is moving to its person.
    if position_cost > MAX_VERIFYING_COST and _fits_any_rival(detection, track, appearance_cost):
        position_cost = math.inf
    return Match(
        track=track,
        position_cost=position_cost + _compute_occluder_cost(detection, track),
        appearance_cost=appearance_cost,
        is_relocation=relocation_cost < prediction_cost,
    )


def _is_jump_toward_camera(detection: Detection, track: Track) -> bool:
    """Return whether the detection is too far in front of a person who was just verified."""
    measurement = detection.measurement
    duration_s = measurement.time_s - track.verified_time_s
    gap_m = math.dist(measurement.camera_pose.point, track.verified_position) - measurement.range_m
    is_recent = 0 < duration_s <= PREDICTION_TIMEOUT_S
    return is_recent and gap_m > RELOCATION_ERROR_M + RELOCATION_SPEED_MPS * duration_s


def _fits_any_rival(detection: Detection, track: Track, appearance_cost: float | None) -> bool:
    """Return whether the colors suit a rival of `track` about as well as `appearance_cost`."""
    rival_costs = (rival.appearance.compute_cost(detection.appearance) for rival in track.rivals)
    return any(
        cost is not None and cost <= (appearance_cost or 0.0) + AMBIGUITY_MARGIN
        for cost in rival_costs
    )


def _compute_prediction_cost(detection: Detection, track: Track) -> float:
    measurement = detection.measurement
    if not track.is_predicted(measurement.time_s):
        return math.inf
    innovation = track.motion.linearize_camera_measurement(measurement)
    return track.motion.compute_cost(innovation, ASSOCIATION_ERROR_M)


def _compute_occluder_cost(detection: Detection, track: Track) -> float:
    """Return the extra cost of a detection that may be somebody in front of the person."""
    measurement = detection.measurement
    if detection.has_pose or measurement.time_s - track.verified_time_s > RETURN_TIMEOUT_S:
        return 0.0
    range_m = math.dist(measurement.camera_pose.point, track.expected_position)
    if measurement.time_s - track.verified_time_s <= VISIBILITY_TIMEOUT_S:
        # A frame that merges the two people may already have drawn the track nearer.
        range_m = max(range_m, math.dist(measurement.camera_pose.point, track.verified_position))
    max_occluder_range_m = min(range_m - MIN_OCCLUDER_GAP_M, range_m * MAX_OCCLUDER_RANGE_FRACTION)
    return math.inf if measurement.range_m < max_occluder_range_m else POSELESS_COST


def _compute_relocation_cost(
    detection: Detection, track: Track, appearance_cost: float | None
) -> float:
    """Return the cost of a person who is found away from their prediction."""
    measurement = detection.measurement
    if detection.is_picture and track.is_confirmed:
        return math.inf
    if track.is_predicted(measurement.time_s):
        is_ambiguous = track.ambiguous_since_s is not None
        max_cost = MAX_MATCHING_APPEARANCE_COST if is_ambiguous else MAX_JUMP_APPEARANCE_COST
        if not detection.has_pose or appearance_cost is None or appearance_cost > max_cost:
            return math.inf
    unseen_duration_s = max(measurement.time_s - track.last_camera_time_s, 0)
    error_m = RELOCATION_ERROR_M + RELOCATION_SPEED_MPS * unseen_duration_s
    # Without colors, only the position can show that this is the same person.
    max_error_m = RELOCATION_ERROR_M if appearance_cost is None else MAX_RELOCATION_ERROR_M
    distance_m = math.dist(measurement.world_position, track.last_position)
    return RELOCATION_COST + _compute_distance_cost(distance_m, min(error_m, max_error_m))


def _compute_return_cost(
    detection: Detection, track: Track, appearance_cost: float | None
) -> float:
    """Return the cost of the person near where they were last verified, if their track strayed."""
    measurement = detection.measurement
    duration_s = measurement.time_s - track.verified_time_s
    has_strayed = track.verified_time_s < track.last_seen_time_s - MIN_STRAY_DURATION_S
    is_alike = appearance_cost is not None and appearance_cost <= MAX_JUMP_APPEARANCE_COST
    if not (detection.has_pose and is_alike and has_strayed and 0 < duration_s <= RETURN_TIMEOUT_S):
        return math.inf
    distance_m = math.dist(measurement.world_position, track.verified_position)
    error_m = RELOCATION_ERROR_M + RELOCATION_SPEED_MPS * duration_s
    return RETURN_COST + _compute_distance_cost(distance_m, error_m)


def _compute_distance_cost(distance_m: float, error_m: float) -> float:
    return (distance_m / error_m) ** 2 / 2 + math.log(error_m / RELOCATION_ERROR_M)


def _assign_columns(costs: list[list[float]]) -> list[int | None]:
    """Assign greedily, and then swap pairs of rows while that lowers the total cost."""
    columns: list[int | None] = [None] * len(costs)
    entries = [
        (cost, row, column)
        for row, row_costs in enumerate(costs)
        for column, cost in enumerate(row_costs)
        if cost < NEW_TRACK_COST
    ]
    for _, row, column in sorted(entries):
        if columns[row] is None and column not in columns:
            columns[row] = column

    def get_cost(row: int, column: int | None) -> float:
        return NEW_TRACK_COST if column is None else costs[row][column]

    for first, second in combinations(range(len(costs)), 2):
        swapped_costs = get_cost(first, columns[second]), get_cost(second, columns[first])
        current_cost = get_cost(first, columns[first]) + get_cost(second, columns[second])
        if max(swapped_costs) <= NEW_TRACK_COST and sum(swapped_costs) < current_cost:
            columns[first], columns[second] = columns[second], columns[first]
    return columns


def _verify_identity(match: Match, detection: Detection) -> None:
    """Clear the track's ambiguity if the colors are its own, and those of no rival."""
    track = match.track
    time_s = detection.measurement.time_s
    if not match.is_recognized:
        has_gap = time_s - track.last_seen_time_s > VISIBILITY_TIMEOUT_S
        has_other_colors = (match.appearance_cost or 0.0) > MAX_PARTIAL_APPEARANCE_COST
        if match.is_relocation or has_gap or has_other_colors:
            track.mark_ambiguous(None, time_s)
        return
    if detection.has_pose and (match.is_relocation or match.position_cost <= MAX_VERIFYING_COST):
        track.verified_time_s = time_s
        track.verified_position = detection.measurement.world_position
    if not _fits_any_rival(detection, track, match.appearance_cost):
        track.clear_ambiguity()


def _mark_alternatives(
    table: list[list[Match]], columns: list[int | None], row_index: int, column: int, time_s: float
) -> None:
    """Mark the tracks that could have the detection of `row_index` at little extra cost."""
    match = table[row_index][column]
    for other_column, other in enumerate(table[row_index]):
        if other_column == column or not other.track.is_confirmed or other.track.frame_count < 2:
            continue
        extra_cost = other.cost - match.cost
        if other_column in columns:
            other_row = table[columns.index(other_column)]
            extra_cost += min(other_row[column].cost, NEW_TRACK_COST) - other_row[other_column].cost
        elif not (other.track.is_predicted(time_s) or match.is_relocation):
            continue
        if extra_cost < AMBIGUITY_MARGIN:
            match.track.mark_ambiguous(other.track, time_s)
            other.track.mark_ambiguous(match.track, time_s)
