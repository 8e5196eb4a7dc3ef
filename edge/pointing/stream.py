"""Pointing estimation in video: tracks each person, and schedules the expensive stages."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from edge.common.arguments import TimestampChecker
from edge.common.arrays import Array
from edge.geometry.camera import CameraModel
from edge.geometry.camera_image import CameraImage
from edge.geometry.view import BodyView
from edge.people.body_model import BodyEstimate
from edge.people.detector import overlaps_any_view
from edge.people.ranging import RangeCue
from edge.pointing.arguments import check_cues
from edge.pointing.arm_rise import ArmRiseFilter
from edge.pointing.pipeline import Candidate, Detection, PointingPipeline
from edge.pointing.result import PointingReason, PointingResult
from edge.pointing.steadiness import (
    MAX_STEADY_HAND_MOVEMENT,
    SteadinessFilter,
    compute_hand_positions,
)
from edge.pointing.user_profile import UserProfile
from edge.pointing.user_selection import select_user
from firmware_bridge.geometry import Pose

# While there is a target, the body model tracks every frame. Otherwise it has this interval.
IDLE_TRACKING_INTERVAL_S = 0.05
# The following intervals are slightly under round values, so that rounding in the frame times
# does not add a frame of delay.
# Between two estimates for one person, while their gesture is changing and while it is stable.
CHANGING_ESTIMATE_INTERVAL_S = 0.095
STABLE_ESTIMATE_INTERVAL_S = 0.39
# Between two searches for new people, while somebody is tracked and while nobody is.
TRACKING_SEARCH_INTERVAL_S = 0.49
EMPTY_SEARCH_INTERVAL_S = 0.19
# A person without a pose cannot be tracked, so the detector finds them anew at this interval. It is
# shorter than that of a moving robot's frames, whose positions must not be stale.
UNTRACKED_SEARCH_INTERVAL_S = 0.08
# After a longer gap between frames, all tracks are discarded.
MAX_FRAME_GAP_S = 1.0
# An estimate is repeated once the person's apparent height has changed by this fraction.
MAX_APPARENT_HEIGHT_CHANGE = 0.04

# A gesture with one of these reasons may give a target in the next frames.
TRANSIENT_REASONS = (PointingReason.ARM_MOVING, PointingReason.UNCLEAR_ARM)


@dataclass(kw_only=True)
class _Track:
    """The state of one tracked person.

    Attributes:
        view: Where the person was in the latest frame.
        result: The latest result for this person.
        estimate_time_s: The frame time of `result`.
        apparent_height_at_estimate: That of `view` at that time.
        hand_positions_at_estimate: The body model's hand positions at that time.
        is_tracked_by_landmarks: True if only the pose estimator detects the person.
        rise_filter: Weighs whether an arm has risen from rest.
        steadiness_filter: Decides when the person's target is reported.
    """

    view: BodyView
    result: PointingResult | None = None
    estimate_time_s: float = -math.inf
    apparent_height_at_estimate: float = math.inf
    hand_positions_at_estimate: Array | None = None
    is_tracked_by_landmarks: bool = False
    rise_filter: ArmRiseFilter = field(default_factory=ArmRiseFilter)
    steadiness_filter: SteadinessFilter = field(default_factory=SteadinessFilter)


class PointingStream:
    """Estimates the target in successive frames. Create it with `PointingEstimator.stream`."""

    def __init__(
        self, pipeline: PointingPipeline, camera: CameraModel, user_profile: UserProfile
    ) -> None:
        self._pipeline = pipeline
        self._camera = camera
        self._user_profile = user_profile
        self._timestamp_checker = TimestampChecker()
        self._tracks: list[_Track] = []
        self._untracked_results: list[PointingResult] = []
        self._untracked_time_s = -math.inf
        self._frame_time_s = -math.inf
        self._search_time_s = -math.inf
        self._has_target = False

    def update(
        self, bgr: Array, time_s: float, depth_m: Array | None = None, cues: Sequence[RangeCue] = ()
    ) -> PointingResult:
        """Process the next frame. There is no target until an arm has been steady for 0.2 s.

        Args:
            bgr: The image, height x width x 3 uint8.
            time_s: Its capture time in seconds. It must not decrease, and a gap of over 1 s
                restarts tracking.
            depth_m: Depth along the optical axis, aligned to `bgr`; 0 or NaN where unknown.
            cues: Measurements from other range sensors.

        Raises:
            InputError: If an argument has the wrong type, shape or range. It is a ValueError.
        """
        image = CameraImage(bgr, self._camera, depth_m)
        cues = check_cues(cues)
        time_s = self._timestamp_checker.check_time(time_s)
        elapsed_s = time_s - self._frame_time_s
        if not self._has_target and elapsed_s < IDLE_TRACKING_INTERVAL_S:
            return self._select_result()
        if elapsed_s > MAX_FRAME_GAP_S:
            self._reset_tracking()
        self._frame_time_s = time_s

        previous_track_count = len(self._tracks)
        self._update_tracks(image, cues)
        if len(self._tracks) < previous_track_count or self._is_search_due():
            self._search_for_new_people(image, cues, is_thorough=False)
        elif self._untracked_results and (
            time_s - self._untracked_time_s >= UNTRACKED_SEARCH_INTERVAL_S
        ):
            self._update_untracked_people(image, cues, can_start_tracks=False)
        result = self._select_result()
        if result.target is not None and not self._has_target:
            # Before the robot moves, look for a second pointing person and for people in its way.
            self._search_for_new_people(image, cues, is_thorough=True)
            result = self._select_result()
        self._has_target = result.target is not None
        return result

    def _reset_tracking(self) -> None:
        self._tracks = []
        self._untracked_results = []
        self._search_time_s = -math.inf
        self._has_target = False

    def _select_result(self) -> PointingResult:
        results = [track.result for track in self._tracks if track.result is not None]
        return select_user(results + self._untracked_results)

    def _is_search_due(self) -> bool:
        interval_s = TRACKING_SEARCH_INTERVAL_S if self._tracks else EMPTY_SEARCH_INTERVAL_S
        return self._frame_time_s - self._search_time_s >= interval_s

    def _update_tracks(self, image: CameraImage, cues: Sequence[RangeCue]) -> None:
        """Follow each tracked person into `image`, and drop those who are no longer there."""
        previous_tracks = self._tracks
        self._tracks = []
        for track in previous_tracks:
            body = self._pipeline.detector.track_person(image, track.view)
            if body is not None:
                self._update_and_keep_track(track, body, image, cues)
            elif track.is_tracked_by_landmarks:
                self._update_and_keep_track(track, track.view, image, cues)

    def _search_for_new_people(
        self, image: CameraImage, cues: Sequence[RangeCue], *, is_thorough: bool
    ) -> None:
        self._search_time_s = self._frame_time_s
        if self._pipeline.frame_detector is not None:
            self._update_untracked_people(image, cues, can_start_tracks=True)
        elif self._tracks:
            known_views = [track.view for track in self._tracks]
            for body in self._pipeline.detector.detect_people(
                image, known_views, is_thorough=is_thorough
            ):
                self._try_start_track(Candidate(body, None), image, cues)
        else:
            for candidate in self._pipeline.search_for_people(image):
                self._try_start_track(candidate, image, cues)

    def _update_untracked_people(
        self, image: CameraImage, cues: Sequence[RangeCue], *, can_start_tracks: bool
    ) -> None:
        """Run the whole-frame detector, and report everybody who has no track."""
        assert self._pipeline.frame_detector is not None
        known_views = [track.view for track in self._tracks]
        sightings = [
            sighting
            for sighting in self._pipeline.frame_detector.find_sightings(image)
            if not any(map(sighting.matches_view, known_views))
        ]
        if can_start_tracks:
            sightings = [
                candidate.sighting
                for candidate in self._pipeline.locate_people(image, sightings, known_views)
                if not self._try_start_track(candidate, image, cues) and candidate.sighting
            ]
        results = (
            self._pipeline.estimate_candidate_result(
                image, Candidate(None, sighting), self._user_profile, cues
            )
            for sighting in sightings
            if not overlaps_any_view(sighting.view, known_views)
        )
        self._untracked_results = [result for result in results if result is not None]
        self._untracked_time_s = self._frame_time_s

    def _try_start_track(
        self, candidate: Candidate, image: CameraImage, cues: Sequence[RangeCue]
    ) -> bool:
        """Return whether the person now has a track."""
        detection = candidate.detection
        if detection is None:
            return False
        track_count = len(self._tracks)
        view = detection if isinstance(detection, BodyView) else detection.view
        track = _Track(view=view)
        self._update_and_keep_track(track, detection, image, cues)
        return len(self._tracks) > track_count

    def _update_and_keep_track(
        self, track: _Track, detection: Detection, image: CameraImage, cues: Sequence[RangeCue]
    ) -> None:
        """Update `track` and append it to the tracks, unless it is a duplicate or proves false."""
        track.is_tracked_by_landmarks = isinstance(detection, BodyView)
        hand_positions = None
        if isinstance(detection, BodyEstimate):
            if track.result is not None:
                turn_rad = detection.view.bearing_rad - track.view.bearing_rad
                track.result = _rotate_result(track.result, turn_rad)
            track.view = detection.view
            hand_positions = compute_hand_positions(detection.joints)
        if overlaps_any_view(track.view, [other.view for other in self._tracks]):
            return

        if self._is_estimate_due(track, hand_positions):
            filter_gesture = partial(track.rise_filter.filter_gesture, time_s=self._frame_time_s)
            result = self._pipeline.estimate_person_result(
                image, detection, self._user_profile, cues, filter_gesture
            )
            if result is None:
                return
            if track.is_tracked_by_landmarks:
                track.view = result.figures[0].view
            track.result = track.steadiness_filter.filter_result(result, self._frame_time_s)
            track.estimate_time_s = self._frame_time_s
            track.apparent_height_at_estimate = track.view.apparent_height
            track.hand_positions_at_estimate = hand_positions
        self._tracks.append(track)

    def _is_estimate_due(self, track: _Track, hand_positions: Array | None) -> bool:
        previous_positions = track.hand_positions_at_estimate
        if track.result is None or hand_positions is None or previous_positions is None:
            return True
        height_ratio = track.view.apparent_height / track.apparent_height_at_estimate
        if abs(height_ratio - 1) > MAX_APPARENT_HEIGHT_CHANGE:
            return True
        has_moved = np.abs(hand_positions - previous_positions).max() > MAX_STEADY_HAND_MOVEMENT
        if has_moved and track.result.target is not None:
            return True
        is_changing = has_moved or track.result.reason in TRANSIENT_REASONS
        interval_s = CHANGING_ESTIMATE_INTERVAL_S if is_changing else STABLE_ESTIMATE_INTERVAL_S
        return self._frame_time_s - track.estimate_time_s >= interval_s


def _rotate_result(result: PointingResult, turn_rad: float) -> PointingResult:
    """Rotate positions around the camera, so that they stay current while it or a person moves."""
    rotate = Pose(heading=turn_rad).to_world
    return replace(
        result,
        target=result.target and rotate(result.target),
        user=result.user and rotate(result.user),
        people=tuple(map(rotate, result.people)),
        nearest_positions=tuple(map(rotate, result.nearest_positions)),
    )
