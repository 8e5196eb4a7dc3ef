"""Fuses camera detections and lidar legs into one set of tracks. docs/people.md describes it."""

import copy
import math
from itertools import count

import numpy as np

from edge.common.arrays import Array
from edge.messages.inputs import PointingObservation
from edge.messages.people import TrackedPeople
from edge.messages.state import DISTANT_PAST_S
from edge.tracking.absence import (
    CameraView,
    record_camera_miss,
    record_lidar_miss,
    record_replacements,
)
from edge.tracking.appearance import AppearanceModel, is_occluded_by
from edge.tracking.camera_association import Match, associate_detections
from edge.tracking.detections import MAX_DEPTH_RANGE_ERROR, Detection, list_detections
from edge.tracking.leg_association import MAX_STRIDE_M, acquire_legs, assign_legs
from edge.tracking.legs import StaticLegMap, detect_legs
from edge.tracking.motion_filter import CameraMeasurement, MotionFilter
from edge.tracking.parallax import update_parallax
from edge.tracking.swaps import find_swapped_tracks, record_jump
from edge.tracking.track import VISIBILITY_TIMEOUT_S, Track
from firmware_bridge.geometry import Point, Pose

MAX_TRACK_COUNT = 24
MAX_TENTATIVE_TRACK_COUNT = 4
MAX_TENTATIVE_RANGE_M = 4.0
# Wide enough that the first measurement alone determines the position.
INITIAL_POSITION_ERROR_M = 3.0
LEG_PAIR_ERROR_M = 0.05
SINGLE_LEG_ERROR_M = 0.12
# Legs are sought for a standing person in a frame of up to this age. A task starts with old frames.
MAX_FRAME_AGE_S = 1.6
# Of the log range. It lets the first legs move a track as far as a child's true position.
CHILD_RANGE_ERROR = 0.15
DUPLICATE_DISTANCE_M = 0.3
MAX_DUPLICATE_FRAME_COUNT = 3
HEIGHT_GAIN = 0.2
# An ambiguity that lasts this long is permanent, so the track counts as a new person.
AMBIGUITY_TIMEOUT_S = 6.0
# A predicted person within this distance of the line of sight may hide somebody's colors.
PREDICTED_HALF_WIDTH_M = 0.4
# Somebody who walks out of view this near may stop where the robot would brush them.
MAX_NEAR_EXIT_RANGE_M = 1.0
MAX_SENSOR_INTERVAL_S = 0.3


class PersonTracker:
    """Tracks everybody near the robot. Positions are in the odometry frame.

    Args:
        hfov_deg: The camera's horizontal field of view.
    """

    def __init__(self, *, hfov_deg: float) -> None:
        self._hfov_rad = math.radians(hfov_deg)
        self._person_ids = count(1)
        self.clear_tracks()

    def clear_tracks(self) -> None:
        """Forget everybody, such as when the odometry frame has changed."""
        self._tracks: list[Track] = []
        self._static_legs = StaticLegMap()
        self._time_s = DISTANT_PAST_S
        self._frame_time_s = DISTANT_PAST_S
        self._scan_time_s = DISTANT_PAST_S

    def report_people(self, now_s: float) -> TrackedPeople:
        """Return everybody who is seen or remembered, the most recently seen first."""
        time_s = max(now_s, self._time_s)
        tracks = [track for track in self._tracks if track.is_reported(time_s)]
        tracks.sort(key=lambda track: -track.last_seen_time_s)
        people = tuple(track.build_report(time_s) for track in tracks)
        return TrackedPeople(time_s=self._time_s, people=people)

    def add_frame(self, observation: PointingObservation, camera_pose: Pose) -> tuple[int, ...]:
        """Return the ID of each of `observation.result.people`.

        Args:
            observation: It may be older than the latest scan.
            camera_pose: At the capture time.
        """
        time_s = observation.time_s
        self._expire_tracks(time_s)
        for track in self._tracks:
            track.predict_motion(time_s)
        detections = list_detections(observation, camera_pose, self._hfov_rad)
        matches = associate_detections(detections, self._tracks)
        for match in filter(None, matches):
            record_jump(match, time_s)
        seen_tracks = [
            self._apply_detection(detection, match)
            for detection, match in zip(detections, matches, strict=True)
        ]
        for track in find_swapped_tracks(detections, seen_tracks):
            self._renew_identity(track)
        elapsed_s = min(max(time_s - self._frame_time_s, 0), MAX_SENSOR_INTERVAL_S)
        self._frame_time_s = time_s
        view = CameraView(
            pose=camera_pose,
            hfov_rad=self._hfov_rad,
            people=observation.result.people,
            time_s=time_s,
        )
        for track in self._tracks:
            if track not in seen_tracks and time_s - track.last_seen_time_s > elapsed_s / 2:
                record_camera_miss(track, view, elapsed_s)
        self._remove_duplicates(seen_tracks)
        record_replacements(self._tracks, seen_tracks, time_s)
        return tuple(track.person_id for track in seen_tracks)

    def add_scan(self, points: Array, origin: Point, time_s: float) -> None:
        """Process the (N, 2) returns of one revolution, in counterclockwise order."""
        self._expire_tracks(time_s)
        legs = detect_legs(points, origin)
        is_static = self._static_legs.find_static_legs(legs)
        is_available = ~is_static
        locked_tracks = [track for track in self._tracks if track.has_lidar_lock(time_s)]
        # The other tracks stay at the time of their latest frame, because frames arrive late.
        for track in locked_tracks:
            track.predict_motion(time_s)
        people = [track for track in locked_tracks if not track.is_tentative]
        assignments = assign_legs(legs, is_available, people, time_s)

        # The legs of a standing person look static until the camera has seen that person.
        is_unclaimed = is_available | is_static
        for track in self._tracks:
            max_age_s = VISIBILITY_TIMEOUT_S if track.was_walking else MAX_FRAME_AGE_S
            is_seen = track.last_camera_time_s >= max(self._frame_time_s, time_s - max_age_s)
            if track in locked_tracks or not (is_seen and track.is_confirmed):
                continue
            if indices := acquire_legs(legs, is_unclaimed, track):
                track.motion.widen_range_bias(origin, CHILD_RANGE_ERROR)
                track.predict_motion(time_s)
                assignments[track] = indices
                is_unclaimed[indices] = False
                self._static_legs.remove_legs(legs[indices])
        self._static_legs.add_legs(legs[is_unclaimed], time_s)

        is_available &= is_unclaimed
        tentative_tracks = [
            track
            for track in locked_tracks
            if track.is_tentative and math.dist(track.last_position, origin) < MAX_TENTATIVE_RANGE_M
        ]
        assignments |= assign_legs(legs, is_available, tentative_tracks, time_s)
        elapsed_s = min(time_s - self._scan_time_s, MAX_SENSOR_INTERVAL_S)
        self._scan_time_s = time_s
        for track in self._tracks:
            if track in assignments:
                _apply_legs(track, legs[assignments[track]], time_s)
            elif track.is_reported(time_s):
                record_lidar_miss(
                    track, points=points, origin=origin, time_s=time_s, elapsed_s=elapsed_s
                )
        self._start_tentative_tracks(legs[is_available], origin, time_s)

    def _expire_tracks(self, time_s: float) -> None:
        self._time_s = max(self._time_s, time_s)
        tracks = [track for track in self._tracks if not track.is_expired(self._time_s)]
        if len(tracks) > MAX_TRACK_COUNT:
            tracks.sort(key=lambda track: -track.last_seen_time_s)
        self._tracks = tracks[:MAX_TRACK_COUNT]
        for track in self._tracks:
            since_s = track.ambiguous_since_s
            if since_s is not None and time_s - since_s > AMBIGUITY_TIMEOUT_S:
                if time_s - track.last_seen_time_s > VISIBILITY_TIMEOUT_S:
                    continue
                self._renew_identity(track)

    def _renew_identity(self, track: Track) -> None:
        # Its rivals keep comparing themselves with the old colors, so they stay ambiguous.
        former_track = copy.copy(track)
        for other in self._tracks:
            other.rivals = [former_track if rival is track else rival for rival in other.rivals]
        track.person_id = next(self._person_ids)
        track.appearance = AppearanceModel()
        track.jump_time_s = DISTANT_PAST_S
        track.clear_ambiguity()

    def _start_track(self, position: Point, time_s: float) -> Track:
        track = Track(
            person_id=next(self._person_ids),
            motion=MotionFilter(position, INITIAL_POSITION_ERROR_M, time_s),
            first_position=position,
            last_position=position,
        )
        self._tracks.append(track)
        return track

    def _start_tentative_tracks(self, legs: Array, origin: Point, time_s: float) -> None:
        for x_m, y_m in legs.tolist():
            if sum(track.is_tentative for track in self._tracks) >= MAX_TENTATIVE_TRACK_COUNT:
                return
            position = x_m, y_m
            if math.dist(position, origin) < MAX_TENTATIVE_RANGE_M and all(
                math.dist(position, track.motion.position) > MAX_STRIDE_M
                for track in self._tracks
                if time_s - track.last_seen_time_s <= VISIBILITY_TIMEOUT_S
            ):
                _apply_legs(self._start_track(position, time_s), np.array([position]), time_s)

    def _apply_detection(self, detection: Detection, match: Match | None) -> Track:
        measurement = detection.measurement
        time_s = measurement.time_s
        track = match.track if match else self._start_track(measurement.world_position, time_s)
        motion = track.motion
        if match and match.is_relocation:
            motion.relocate(measurement.world_position, INITIAL_POSITION_ERROR_M, time_s)
            track.last_lidar_time_s = DISTANT_PAST_S
        is_expected = motion.update_state(motion.linearize_camera_measurement(measurement))
        track.last_camera_time_s = max(track.last_camera_time_s, time_s)
        track.frame_count += 1
        track.is_confirmed |= detection.is_confirmed
        update_parallax(track, detection, is_expected=is_expected, now_s=self._time_s)
        has_lidar_lock = track.has_lidar_lock(time_s)
        has_precise_range = measurement.range_error <= MAX_DEPTH_RANGE_ERROR or has_lidar_lock
        track.record_detection(
            None if has_precise_range else measurement.bearing_rad,
            is_cut_off=detection.is_cut_off,
            is_near=measurement.range_m <= MAX_NEAR_EXIT_RANGE_M,
        )
        # Colors without a pose may be an occluder's, so they do not replace those of a pose.
        has_usable_colors = detection.has_pose or track.apparent_height_m is None
        is_partial = detection.is_cut_off or self._may_be_occluded(track, measurement)
        has_usable_colors &= not is_partial or track.frame_count == 1
        if track.ambiguous_since_s is None and has_usable_colors:
            track.appearance.add_appearance(detection.appearance)
        if (height_m := detection.appearance.height_m) is not None:
            previous_m = track.apparent_height_m or height_m
            track.apparent_height_m = previous_m + HEIGHT_GAIN * (height_m - previous_m)

        # The near end is taken from this frame alone, so that no lag of the filter can hide it.
        offset_m = math.dist(measurement.camera_pose.point, motion.position)
        near_range_m = detection.near_fraction * measurement.range_m
        offset_m = max(offset_m - near_range_m, 0)
        if has_lidar_lock:
            offset_m = 0.0
        elif measurement.bias_error:
            offset_m *= motion.remaining_bias_fraction
        track.near_offset = Pose(heading=measurement.bearing_rad).to_world((-offset_m, 0))
        return track

    def _may_be_occluded(self, track: Track, measurement: CameraMeasurement) -> bool:
        """Return whether another tracked person is predicted in front of the person of `track`."""
        to_local = measurement.camera_pose.to_local
        return any(
            is_occluded_by(
                measurement.position, to_local(other.motion.position), PREDICTED_HALF_WIDTH_M
            )
            for other in self._tracks
            if other is not track
            and not other.is_tentative
            and measurement.time_s - other.last_seen_time_s <= VISIBILITY_TIMEOUT_S
        )

    def _remove_duplicates(self, seen_tracks: list[Track]) -> None:
        """Drop each short track that coincides with one that the camera has just seen."""
        self._tracks = [
            track
            for track in self._tracks
            if track in seen_tracks
            or track.frame_count > MAX_DUPLICATE_FRAME_COUNT
            or all(
                math.dist(track.motion.position, seen.motion.position) > DUPLICATE_DISTANCE_M
                for seen in seen_tracks
            )
        ]


def _apply_legs(track: Track, legs: Array, time_s: float) -> None:
    error_m = LEG_PAIR_ERROR_M if len(legs) > 1 else SINGLE_LEG_ERROR_M
    if not track.motion.update_state(track.motion.linearize_position(legs.mean(axis=0), error_m)):
        track.standing_until_s = DISTANT_PAST_S
    if track.scan_count and time_s - track.last_seen_time_s > VISIBILITY_TIMEOUT_S:
        track.mark_ambiguous(None, time_s)  # legs all look alike
    track.last_lidar_time_s = time_s
    track.scan_count += 1
    track.leg_pair_count += len(legs) > 1
    track.near_offset = (0.0, 0.0)
    track.record_detection()
