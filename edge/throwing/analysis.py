"""Analyzes a detected flight: when the ball was released, by which arm, and along which path."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from edge.common.arrays import Array
from edge.people.anatomy import Side
from edge.throwing.ball_color import BallColor
from edge.throwing.clip import StrokeClip
from edge.throwing.config import ThrowLayout
from edge.throwing.features import POSITION_TIMES_S
from edge.throwing.filters import resample_linear
from edge.throwing.flight import MIN_PARABOLA_POINT_COUNT, predict_ball_position, score_flight
from edge.throwing.flight_measurement import list_observed_indices, measure_flight
from edge.throwing.flight_search import Flight
from edge.throwing.frame_buffer import BufferedFrame
from edge.throwing.observations import CameraErrors, FlightObservations
from edge.throwing.release import Release, find_release
from edge.throwing.thrower_detector import ThrowerDetector
from edge.throwing.thrower_track import ThrowerTrack

# Within this time of the release, poses are added until none is DENSE_POSE_INTERVAL_S from a frame.
DENSE_POSE_WINDOW_S = 0.17
DENSE_POSE_INTERVAL_S = 0.03
# The path of a ball that leaves the image is extrapolated to this many frames after the release.
MIN_FRAME_COUNT_AFTER_RELEASE = 10
EXTRAPOLATION_POINT_COUNT = 8
# The throwing arm is the one nearer to the ball this many frames before the release.
HELD_FRAME_OFFSET = 2


@dataclass(frozen=True, kw_only=True)
class DetectedThrow:
    """The measurements of a throw. Pixels refer to the undistorted frame at camera resolution.

    Attributes:
        release_frame: The first frame in which the ball is clear of the hand.
        arm: The throwing arm.
        ball_path_px: (frame index, x, y) of the ball in every frame of the throw.
        ball_radius_px: The ball's radius in the release frame.
        ball_color: The color that was tracked.
        ball_directions: The ball at POSITION_TIMES_S, as (left, up) per meter ahead.
        observations: The input of the ballistic fit.
        thrower: The person who threw.
    """

    release_frame: BufferedFrame = field(repr=False)
    arm: Side
    ball_path_px: list[tuple[int, float, float]]
    ball_radius_px: float
    ball_color: BallColor
    ball_directions: Array
    observations: FlightObservations
    thrower: ThrowerTrack = field(repr=False)

    @property
    def release_time_s(self) -> float:
        return float(self.release_frame.time_s)


def analyze_throw(
    clip: StrokeClip,
    flight: Flight,
    *,
    thrower: ThrowerTrack,
    layout: ThrowLayout,
    camera_errors: CameraErrors,
    detector: ThrowerDetector,
) -> DetectedThrow:
    """Trace a flight back into the hand, and measure it.

    Args:
        clip: The frames around the stroke.
        flight: The result of `search_flight` for `clip`.
        thrower: The person who made the stroke. Poses around the release are added to the track.
        layout: Gives the thrower's expected distance.
        camera_errors: Passed on to the ballistic fit.
        detector: Estimates the additional poses.
    """
    # Poses are tracked at a fraction of the frame rate, which is too coarse for a fast wrist.
    approximate_release = find_release(clip, flight.track)
    _add_dense_poses(clip.frames, clip.times_s[approximate_release.frame_index], thrower, detector)
    dense_clip = clip.with_joints(thrower)
    if score_flight(dense_clip, flight.track) > 0:
        clip = dense_clip
    release = find_release(clip, flight.track)

    release_frame = clip.frames[release.frame_index]
    path_px = _extrapolate_path_px(clip, release)
    feature_positions_px = resample_linear(
        clip.times_s[: len(path_px)], path_px, release_frame.time_s + POSITION_TIMES_S
    )
    held_index = max(release.frame_index - HELD_FRAME_OFFSET, 0)
    wrist_distances_px = np.hypot(*(clip.wrists_px[held_index] - path_px[held_index]).T)
    return DetectedThrow(
        release_frame=release_frame,
        arm=Side(int(wrist_distances_px.argmin())),
        ball_path_px=_convert_path_to_camera_frames(clip, path_px),
        ball_radius_px=float(release.track[release.frame_index].radius_px) * clip.downscale_factor,
        ball_color=flight.ball_color,
        ball_directions=clip.convert_to_directions(feature_positions_px),
        observations=measure_flight(
            clip, release, thrower=thrower, layout=layout, camera_errors=camera_errors
        ),
        thrower=thrower,
    )


def _add_dense_poses(
    frames: Sequence[BufferedFrame],
    release_time_s: float,
    thrower: ThrowerTrack,
    detector: ThrowerDetector,
) -> None:
    for frame in frames:
        if abs(frame.time_s - release_time_s) >= DENSE_POSE_WINDOW_S:
            continue
        nearest_time_s = thrower.find_nearest_pose_time_s(frame.time_s)
        if abs(frame.time_s - nearest_time_s) <= DENSE_POSE_INTERVAL_S:
            continue
        pose = detector.estimate_pose(frame.image, thrower.poses_by_time_s[nearest_time_s].view)
        if pose is not None:
            thrower.add_pose(frame.time_s, pose.scale_pixels(frame.downscale_factor))


def _extrapolate_path_px(clip: StrokeClip, release: Release) -> Array:
    """Return the ball's (x, y) in each frame of the clip, continued past the end of its track."""
    times_s = clip.times_s
    observed_indices = list_observed_indices(clip, release)
    # The center of a ball that the image's border cuts off is too noisy to extrapolate from.
    while len(observed_indices) > MIN_PARABOLA_POINT_COUNT and not clip.contains_blob(
        release.track[observed_indices[-1]]
    ):
        observed_indices.pop()
    path_px = [blob.center_px for blob in release.track.values()][: observed_indices[-1] + 1]
    flight_indices = [index for index in observed_indices if index >= release.frame_index]
    fit_indices = flight_indices[-EXTRAPOLATION_POINT_COUNT:] or observed_indices
    end_index = release.frame_index + MIN_FRAME_COUNT_AFTER_RELEASE + 1
    for time_s in times_s[len(path_px) : end_index]:
        x_px, y_px, _ = predict_ball_position(times_s, release.track, fit_indices, time_s)
        path_px.append((x_px, y_px))
    return np.array(path_px)


def _convert_path_to_camera_frames(
    clip: StrokeClip, path_px: Array
) -> list[tuple[int, float, float]]:
    """Return (frame index, x, y) at camera resolution, also for skipped and duplicate frames."""
    clip_indices = np.array([frame.index for frame in clip.frames[: len(path_px)]])
    all_indices = np.arange(clip_indices[0], clip_indices[-1] + 1)
    camera_path_px = np.array([clip.convert_to_camera_px(*item) for item in enumerate(path_px)])
    centers_px = resample_linear(clip_indices, camera_path_px, all_indices).round(1)
    return [
        (index, x_px, y_px)
        for index, (x_px, y_px) in zip(all_indices.tolist(), centers_px.tolist(), strict=True)
    ]
