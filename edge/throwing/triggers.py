"""Inexpensive checks that a tracked person may have thrown, which schedule the full analysis."""

import math

import numpy as np

from edge.throwing.ball_color import BallColor
from edge.throwing.blobs import find_moving_ball_pixels
from edge.throwing.frame_buffer import FrameBuffer
from edge.throwing.stroke import estimate_release_time_s, find_stroke
from edge.throwing.thrower_track import ThrowerTrack

# A departing ball is a group of moving pixels in this ring around the neck, above chest height.
# Without a color, the arm would count too, so the ring starts beyond its reach.
DEPARTURE_RING_STATURES = (0.35, 1.45)
ANY_COLOR_DEPARTURE_RING_STATURES = (0.6, 1.45)
MAX_DEPTH_BELOW_NECK_STATURES = 0.2
MIN_DEPARTURE_PIXEL_COUNT = 6  # at half of the buffered resolution
# The typical time from the release until the ball is in the ring.
DEPARTURE_DELAY_S = 0.15
# Motion within this time after an analyzed stroke belongs to that stroke.
DEPARTURE_HOLDOFF_S = 0.2


def detect_stroke_time_s(track: ThrowerTrack, start_time_s: float, view_deg: int) -> float | None:
    """Return the release time of the fastest stroke that has not been analyzed, if there is one.

    Args:
        track: The person.
        start_time_s: Earlier poses are ignored.
        view_deg: The camera's angle to the direction of the throw.
    """
    first_time_s = min(track.poses_by_time_s)
    first_pose = track.poses_by_time_s[first_time_s]
    is_hand_above_head = first_pose.wrists_px[:, 1].min() < first_pose.head_px[1]
    if is_hand_above_head and track.analyzed_until_s == -math.inf:
        return first_time_s  # the video may begin in the middle of the stroke
    pose_track = track.build_pose_track(max(track.analyzed_until_s, start_time_s))
    stroke = find_stroke(pose_track, view_deg)
    return None if stroke is None else estimate_release_time_s(stroke)


def detect_departure_time_s(
    track: ThrowerTrack, buffer: FrameBuffer, ball_color: BallColor | None
) -> float | None:
    """Return the approximate release time if a ball may be moving away from the person.

    This notices a throw whose arm is hidden from the camera. It compares the last two frames.
    """
    if len(buffer.frames) < 2:
        return None
    frame = buffer.frames[-1]
    previous_frame = buffer.frames[-2]
    if frame.time_s - DEPARTURE_HOLDOFF_S <= track.analyzed_until_s:
        return None
    if frame.downscale_factor != previous_frame.downscale_factor:
        return None
    half_resolution_px = find_moving_ball_pixels(
        frame.image.pyramid.get_level(1), previous_frame.image.pyramid.get_level(1), ball_color
    )
    pose = track.latest_pose
    offsets = (half_resolution_px * 2 * frame.downscale_factor - pose.neck_px) / pose.stature_px
    ring = ANY_COLOR_DEPARTURE_RING_STATURES if ball_color is None else DEPARTURE_RING_STATURES
    distances = np.hypot(*offsets.T)
    is_departing = (distances > min(ring)) & (distances < max(ring))
    is_departing &= offsets[:, 1] < MAX_DEPTH_BELOW_NECK_STATURES
    if is_departing.sum() < MIN_DEPARTURE_PIXEL_COUNT:
        return None
    return frame.time_s - DEPARTURE_DELAY_S
