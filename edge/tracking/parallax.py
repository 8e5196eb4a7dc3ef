"""Lets the robot's own motion correct the range of a person who has pointed and stands still."""

import math

from edge.messages.people import Stance
from edge.messages.state import DISTANT_PAST_S
from edge.tracking.detections import Detection
from edge.tracking.motion_filter import MIN_RANGE_M
from edge.tracking.track import Track
from edge.tracking.triangulation import TRIANGULATION_ERROR, Triangulator, View

MAX_STANCE_SHIFT_M = 0.1
POINTING_STANDSTILL_S = 1.0


def update_parallax(track: Track, detection: Detection, *, is_expected: bool, now_s: float) -> None:
    """Take a person who points to stand still, until they are seen to move.

    Args:
        track: Its motion filter has just been updated with `detection`.
        is_expected: That update agreed with the filter's prediction.
        now_s: The time of the tracker's latest measurement.
    """
    motion = track.motion
    measurement = detection.measurement
    time_s = measurement.time_s
    is_standing = time_s <= track.standing_until_s and not track.has_lidar_lock(time_s)
    if is_standing and track.stance:
        shift_m = math.dist(motion.position, track.stance.correct_range(motion.range_factor))
        if shift_m > MAX_STANCE_SHIFT_M or not is_expected:
            # The start of their movement may have been taken for parallax.
            motion.set_range_bias(*track.bias_at_pointing)
            is_standing = False
    _triangulate_range(track, detection)
    if detection.is_pointing:
        track.stance = Stance(measurement.camera_pose.point, motion.position, motion.range_factor)
        track.bias_at_pointing = motion.get_range_bias()
    track.standing_until_s = DISTANT_PAST_S
    if is_standing or detection.is_pointing:
        track.standing_until_s = now_s + POINTING_STANDSTILL_S


def _triangulate_range(track: Track, detection: Detection) -> None:
    motion = track.motion
    measurement = detection.measurement
    height_m = detection.appearance.height_m
    if not height_m or track.has_lidar_lock(measurement.time_s):
        return
    view = View.from_measurement(measurement, height_m)
    camera_position = measurement.camera_pose.point
    is_identified = track.ambiguous_since_s is None
    triangulator = track.triangulator
    if triangulator and is_identified and (factor := triangulator.measure_range_factor(view)):
        motion.set_range_factor(camera_position, factor, TRIANGULATION_ERROR)
        track.bias_at_pointing = motion.get_range_bias()
    if detection.is_pointing:
        range_m = math.dist(camera_position, motion.position) / motion.range_factor
        track.triangulator = Triangulator(view, max(range_m, MIN_RANGE_M))
