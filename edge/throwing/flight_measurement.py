"""Measures a detected flight precisely, for the ballistic fit."""

import math

import numpy as np

from edge.common.arrays import Array
from edge.geometry.camera import CameraModel
from edge.geometry.view import BodyView
from edge.people.ranging import RangeCue, estimate_range_from_view
from edge.throwing.blobs import MIN_ISOLATED_QUALITY, Blob
from edge.throwing.clip import StrokeClip
from edge.throwing.config import ThrowLayout
from edge.throwing.cropping import crop_square
from edge.throwing.flight import PREDICTION_POINT_COUNT, BallTrack, predict_ball_position
from edge.throwing.observations import CameraErrors, FlightObservations
from edge.throwing.outline import Outline, fit_outline
from edge.throwing.release import Release
from edge.throwing.thrower_detector import NECK_HEIGHT_STATURES
from edge.throwing.thrower_track import ThrowerTrack

# The ball can be in flight this long before it is seen clear of the hand.
MAX_RELEASE_LAG_S = 0.11
# More frames add little precision, so a longer track is thinned to bound the time.
MAX_MEASURED_FRAME_COUNT = 16
# After the track, the ball is followed for this many frames, as it crosses the image's border.
EXTRA_FRAME_COUNT = 2
# The standard error of a blob whose outline cannot be fitted.
BLOB_ERROR_PX = 1.0
BLOB_ERROR_RADII = 0.1
THROWER_DISTANCE_ERROR_M = 0.12  # how closely people stand on the mark


def list_observed_indices(clip: StrokeClip, release: Release) -> list[int]:
    """Return the frames that show the isolated ball, from just before the release."""
    start_time_s = clip.times_s[release.frame_index] - MAX_RELEASE_LAG_S
    return [
        index
        for index, blob in release.track.items()
        if blob.quality > MIN_ISOLATED_QUALITY and clip.times_s[index] > start_time_s
    ]


def measure_flight(
    clip: StrokeClip,
    release: Release,
    *,
    thrower: ThrowerTrack,
    layout: ThrowLayout,
    camera_errors: CameraErrors,
) -> FlightObservations:
    """Fit the ball's outline in the frames of its flight, and locate the thrower."""
    outlines = _fit_outlines(clip, release)
    values_px = np.array(list(outlines.values()))
    release_time_s = clip.times_s[release.frame_index]
    view = thrower.find_nearest_pose(release_time_s).view
    mark_cue = RangeCue(view.bearing_rad, layout.camera_distance_m, THROWER_DISTANCE_ERROR_M)
    estimate = estimate_range_from_view(view, [mark_cue])
    direction = np.array([math.cos(view.bearing_rad), math.sin(view.bearing_rad)])
    camera = clip.frames[-1].image.camera
    focal_length_px = clip.intrinsic_matrix[0, 0]
    return FlightObservations(
        times_s=clip.times_s[list(outlines)] - release_time_s,
        circles_px=values_px[:, :3] - (*clip.intrinsic_matrix[:2, 2], 0),
        circle_errors_px=values_px[:, [3, 3, 4]],
        depths_m=np.array([_measure_depth_m(clip, *item) for item in outlines.items()]),
        focal_length_px=focal_length_px,
        camera=camera,
        camera_errors=camera_errors,
        thrower_position_m=estimate.distance_m * direction,
        thrower_error_m=estimate.distance_m * estimate.relative_error,
        floor_row_px=focal_length_px * compute_floor_slope(view, camera),
        stature_px=focal_length_px * view.apparent_height,
    )


def compute_floor_slope(view: BodyView, camera: CameraModel) -> float:
    """Return the tangent of the angle from the optical axis down to the floor under a person."""
    ahead, _, up = view.view_to_direction_matrix @ (0, -NECK_HEIGHT_STATURES, 1)
    return math.tan(math.atan2(-up, ahead) - math.radians(camera.pitch_down_deg))


def _fit_outlines(clip: StrokeClip, release: Release) -> dict[int, Outline]:
    observed_indices = list_observed_indices(clip, release)
    start_index = min(observed_indices[0], max(release.frame_index - 1, 0))
    end_index = min(observed_indices[-1] + EXTRA_FRAME_COUNT + 1, len(clip.times_s))
    stride = math.ceil((end_index - start_index) / MAX_MEASURED_FRAME_COUNT)
    is_thinned = len(observed_indices) > MAX_MEASURED_FRAME_COUNT
    # Each fitted outline replaces its blob, which improves the prediction for the next frame.
    track = {index: release.track[index] for index in observed_indices}
    outlines = {}
    for index in range(start_index, end_index, stride if is_thinned else 1):
        predicted_px, motion_px = _predict_circle_px(clip, track, index)
        is_observed = index in observed_indices
        initial = track.get(index) or Blob.from_inferred_position(predicted_px[:2], predicted_px[2])
        if initial.radius_px < 1:
            continue
        outline = fit_outline(
            clip.images[index],
            clip.background,
            initial,
            motion_px=motion_px,
            principal_point_px=clip.intrinsic_matrix[:2, 2],
        )
        if outline is None and is_observed:
            error_px = BLOB_ERROR_PX + BLOB_ERROR_RADII * initial.radius_px
            outline = Outline(*initial[:3], error_px, error_px)
        if outline is not None:
            outlines[index] = outline
            if is_observed:
                track[index] = Blob(*outline[:3], initial.quality)
    return outlines


def _predict_circle_px(clip: StrokeClip, track: BallTrack, index: int) -> tuple[Array, Array]:
    """Return (x, y, radius) in a frame by its nearest blobs, and the direction of the motion."""
    nearest_indices = sorted(track, key=lambda other: abs(other - index))[:PREDICTION_POINT_COUNT]
    query_times_s = clip.times_s[index] + np.array([0, 0.01])
    circle_px, later_px = predict_ball_position(
        clip.times_s, track, sorted(nearest_indices), query_times_s
    )
    return circle_px, (later_px - circle_px)[:2]


def _measure_depth_m(clip: StrokeClip, frame_index: int, outline: Outline) -> float:
    """Return the median depth of the ball's center, or NaN unless most of it has a valid depth."""
    frame = clip.frames[frame_index]
    if frame.image.depth_m is None:
        return math.nan
    center_px = clip.convert_to_camera_px(frame_index, outline[:2]) / frame.downscale_factor
    radius_px = outline.radius_px * clip.downscale_factor / frame.downscale_factor
    depths_m = crop_square(frame.image.depth_m, center_px, radius_px / 2).pixels
    valid_depths_m = depths_m[np.isfinite(depths_m) & (depths_m > 0)]
    if valid_depths_m.size <= depths_m.size / 2:
        return math.nan
    return float(np.median(valid_depths_m))
