"""Links the blobs of successive frames into the flight of a thrown ball."""

import math
from collections.abc import Sequence

import numpy as np

from edge.common.arrays import Array
from edge.throwing.ball_color import BallColor
from edge.throwing.blobs import MIN_ISOLATED_QUALITY, Blob
from edge.throwing.clip import StrokeClip
from edge.throwing.cropping import crop_square

# Starting a track from two blobs in consecutive frames.
MIN_START_HEIGHT_STATURES = -0.15  # above the neck
MAX_START_DISTANCE_STATURES = 0.8  # from the neck
MAX_SPEED_STATURES_PER_S = 14.0
MIN_START_RADIUS_RATIO = 0.6
MAX_START_RADIUS_RATIO = 1.6

# Extending a track. The gate is the radius around the predicted position in which a blob may join.
MAX_GAP_S = 0.15
MIN_RADIUS_RATIO = 0.65
MAX_RADIUS_RATIO = 1.55
PREDICTION_POINT_COUNT = 6
MIN_PARABOLA_POINT_COUNT = 4  # fewer points are fitted with a line
GATE_RADII = 0.7
GATE_STEP_FRACTION = 0.3
GATE_GRAVITY_STATURES_PER_S2 = 3  # half of g, for an adult's stature

# Finding where free flight begins. A ball beyond arm's reach, or one whose radius has grown by
# MIN_APPROACH_GROWTH as it approaches the camera, cannot be in the hand.
ARM_REACH_STATURES = 0.6
MIN_APPROACH_GROWTH = 1.35
HAND_CONTACT_STATURES = 0.085  # from the wrist to the ball's surface
PARABOLA_FIT_DURATION_S = 0.3
MAX_RESIDUAL_STATURES = 0.008
MAX_RESIDUAL_RADII = 0.15  # added to the above
MIN_INVERSE_RADIUS_PER_PX = 1e-3

# Accepting a track as a throw.
MIN_TRACK_POINT_COUNT = 4
MIN_FREE_FLIGHT_POINT_COUNT = 3
MIN_FLIGHT_DURATION_S = 0.06
MIN_TRAVEL_STATURES = 0.15
MIN_OUTWARD_TRAVEL_STATURES = 0.1
MIN_GROWING_STEP_FRACTION = 0.75
IMAGE_EXIT_STEP_COUNT = 1.5  # a ball this many steps from the image border is leaving the image
# A track that scores less than this fraction of the best one is clutter.
MIN_SCORE_RATIO = 0.4

# Maps the index of a frame of a StrokeClip to the ball in that frame, in increasing order.
type BallTrack = dict[int, Blob]


def list_flight_candidates(
    clip: StrokeClip, blobs_by_frame: Sequence[Sequence[Blob]]
) -> list[BallTrack]:
    """Return the smooth tracks that start near a raised hand and leave arm's reach, best first."""
    scored_tracks = []
    # Two blobs of a track that was already built would only yield the rest of that track.
    linked_blobs: set[tuple[int, Blob]] = set()
    for frame_index, blobs in enumerate(blobs_by_frame[:-1]):
        for first_blob in blobs:
            if not _is_near_raised_hand(clip, frame_index, first_blob):
                continue
            for second_blob in blobs_by_frame[frame_index + 1]:
                track = {frame_index: first_blob, frame_index + 1: second_blob}
                if linked_blobs.issuperset(track.items()):
                    continue
                if not _is_plausible_step(clip, frame_index, first_blob, second_blob):
                    continue
                _extend_track(clip, blobs_by_frame, track)
                if len(track) > MIN_TRACK_POINT_COUNT:
                    linked_blobs.update(track.items())
                if score := score_flight(clip, track):
                    scored_tracks.append((score, track))
    scored_tracks.sort(key=lambda item: -item[0])
    return [
        track for score, track in scored_tracks if score >= MIN_SCORE_RATIO * scored_tracks[0][0]
    ]


def measure_ball_color(clip: StrokeClip, track: BallTrack, indices: Sequence[int]) -> BallColor:
    """Sample the ball's color in the frames of `indices`, and thus in the current lighting."""
    last_pixel = np.subtract(clip.background.shape[1::-1], 1)
    crops = [
        crop_square(
            clip.images[index],
            np.clip(track[index].center_px, 0, last_pixel),
            track[index].radius_px / 2,
        )
        for index in indices
    ]
    return BallColor.from_pixels(np.concatenate([crop.pixels.reshape(-1, 3) for crop in crops]))


def predict_ball_position(
    times_s: Array, track: BallTrack, fit_indices: Sequence[int], query_time_s: Array | float
) -> Array:
    """Fit a line or a parabola to points of a track, and evaluate it.

    Args:
        times_s: The time of each frame of the clip.
        track: The observed positions.
        fit_indices: The frames of `track` to fit.
        query_time_s: One time, or an array of times.

    Returns:
        (x, y, radius) in pixels for each query time.
    """
    start_time_s = times_s[fit_indices[0]]
    powers = np.arange(3 if len(fit_indices) >= MIN_PARABOLA_POINT_COUNT else 2)
    design_matrix = (times_s[fit_indices] - start_time_s)[:, None] ** powers
    blobs = [track[index] for index in fit_indices]
    circles = np.array([(blob.x_px, blob.y_px, blob.radius_px) for blob in blobs])
    coefficients = np.linalg.lstsq(design_matrix, circles, rcond=None)[0]
    return np.asarray(np.subtract(query_time_s, start_time_s)[..., None] ** powers @ coefficients)


def find_free_flight_indices(clip: StrokeClip, track: BallTrack) -> list[int]:
    """Return the frames that show the isolated ball after the hand last touched or pushed it."""
    indices = [index for index, blob in track.items() if blob.quality > MIN_ISOLATED_QUALITY]
    held_count = 0
    for rank, frame_index in enumerate(indices):
        blob = track[frame_index]
        if (
            clip.measure_neck_distance(frame_index, blob) > ARM_REACH_STATURES
            or blob.radius_px > MIN_APPROACH_GROWTH * track[indices[0]].radius_px
        ):
            break
        fit_indices = [
            index
            for index in indices[rank:]
            if clip.times_s[index] - clip.times_s[frame_index] < PARABOLA_FIT_DURATION_S
        ]
        tolerance_px = MAX_RESIDUAL_STATURES * clip.stature_px + MAX_RESIDUAL_RADII * blob.radius_px
        if (
            clip.measure_wrist_distance(frame_index, blob) <= HAND_CONTACT_STATURES
            or _compute_max_residual_px(clip.times_s, track, fit_indices) > tolerance_px
        ):
            held_count = rank + 1
    return indices[held_count:]


def score_flight(clip: StrokeClip, track: BallTrack) -> float:
    """Return 0 if `track` is not a throw; otherwise a score that grows with length and quality."""
    if len(track) < MIN_TRACK_POINT_COUNT:
        return 0
    indices = find_free_flight_indices(clip, track)
    if len(indices) < MIN_FREE_FLIGHT_POINT_COUNT:
        return 0
    if np.ptp(clip.times_s[indices]) < MIN_FLIGHT_DURATION_S:
        return 0
    blobs = [track[index] for index in indices]
    travel_px = max(math.dist(blobs[0].center_px, blob.center_px) for blob in blobs)
    if travel_px < MIN_TRAVEL_STATURES * clip.stature_px:
        return 0
    if not (_has_left_arm_reach(clip, track, indices) or _is_approaching_camera(blobs)):
        return 0
    return sum(blob.quality for blob in blobs) * min(travel_px / clip.stature_px, 1)


def _is_near_raised_hand(clip: StrokeClip, frame_index: int, blob: Blob) -> bool:
    height_statures = (clip.neck_px[frame_index, 1] - blob.y_px) / clip.stature_px
    return bool(
        height_statures >= MIN_START_HEIGHT_STATURES
        and clip.measure_neck_distance(frame_index, blob) <= MAX_START_DISTANCE_STATURES
    )


def _is_plausible_step(clip: StrokeClip, frame_index: int, blob: Blob, next_blob: Blob) -> bool:
    step_statures = math.dist(blob.center_px, next_blob.center_px) / clip.stature_px
    interval_s = clip.times_s[frame_index + 1] - clip.times_s[frame_index]
    return bool(
        step_statures <= MAX_SPEED_STATURES_PER_S * interval_s
        and MIN_START_RADIUS_RATIO < next_blob.radius_px / blob.radius_px < MAX_START_RADIUS_RATIO
    )


def _extend_track(
    clip: StrokeClip, blobs_by_frame: Sequence[Sequence[Blob]], track: BallTrack
) -> None:
    """Add to `track` each later frame's blob that lies within the gate around the prediction."""
    times_s = clip.times_s
    indices = list(track)
    for frame_index in range(indices[-1] + 1, len(blobs_by_frame)):
        last_blob = track[indices[-1]]
        gap_s = times_s[frame_index] - times_s[indices[-1]]
        if gap_s > MAX_GAP_S and frame_index > indices[-1] + 1:
            break
        candidates = [
            blob
            for blob in blobs_by_frame[frame_index]
            if MIN_RADIUS_RATIO < blob.radius_px / last_blob.radius_px < MAX_RADIUS_RATIO
        ]
        if not candidates:
            continue
        predicted_px = predict_ball_position(
            times_s, track, indices[-PREDICTION_POINT_COUNT:], times_s[frame_index]
        )[:2].tolist()
        gate_px = (
            GATE_RADII * last_blob.radius_px
            + GATE_STEP_FRACTION * math.dist(predicted_px, last_blob.center_px)
            + GATE_GRAVITY_STATURES_PER_S2 * clip.stature_px * gap_s**2
        )
        nearest_blob = min(candidates, key=lambda blob: math.dist(blob.center_px, predicted_px))
        if math.dist(nearest_blob.center_px, predicted_px) < gate_px:
            track[frame_index] = nearest_blob
            indices.append(frame_index)


def _compute_max_residual_px(times_s: Array, track: BallTrack, indices: Sequence[int]) -> float:
    """Fit a parabola in perspective, (a + b t + c t^2) / (1 + k t), to each image axis."""
    if len(indices) <= MIN_PARABOLA_POINT_COUNT:
        return 0
    elapsed_s = times_s[indices] - times_s[indices[0]]
    centers_px = np.array([track[index].center_px for index in indices])
    # The inverse radius is proportional to the distance from the camera. A line through it gives
    # the denominator, which leaves a linear least-squares problem.
    inverse_radii = [1 / track[index].radius_px for index in indices]
    denominators = np.polyval(np.polyfit(elapsed_s, inverse_radii, 1), elapsed_s)
    denominators = denominators.clip(MIN_INVERSE_RADIUS_PER_PX)
    design_matrix = elapsed_s[:, None] ** np.arange(3) / denominators[:, None]
    coefficients = np.linalg.lstsq(design_matrix, centers_px, rcond=None)[0]
    return float(np.abs(design_matrix @ coefficients - centers_px).max())


def _has_left_arm_reach(clip: StrokeClip, track: BallTrack, indices: Sequence[int]) -> bool:
    """Return whether the ball moves away from the neck, to beyond reach or out of the image."""
    neck_distances = [clip.measure_neck_distance(index, track[index]) for index in indices]
    max_distance = max(neck_distances)
    if max_distance <= neck_distances[0] + MIN_OUTWARD_TRAVEL_STATURES:
        return False
    last_blob = track[indices[-1]]
    height_px, width_px = clip.images[0].shape[:2]
    border_distance_px = min(
        last_blob.x_px, last_blob.y_px, width_px - last_blob.x_px, height_px - last_blob.y_px
    )
    last_step_px = math.dist(last_blob.center_px, track[indices[-2]].center_px)
    exit_distance_px = last_blob.radius_px + IMAGE_EXIT_STEP_COUNT * last_step_px
    return max_distance > ARM_REACH_STATURES or border_distance_px < exit_distance_px


def _is_approaching_camera(blobs: Sequence[Blob]) -> bool:
    """Return whether the ball grows steadily, as it does when thrown toward the camera."""
    radii_px = np.array([blob.radius_px for blob in blobs])
    has_grown = radii_px[-2:].min() > MIN_APPROACH_GROWTH * radii_px[:2].max()
    return bool(has_grown and np.mean(np.diff(radii_px) > 0) > MIN_GROWING_STEP_FRACTION)
