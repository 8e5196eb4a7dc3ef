"""The stages of pointing estimation for one frame: detection, aim, range and validation."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from edge.geometry.camera_image import CameraImage
from edge.geometry.view import BodyView
from edge.inference.manifest import read_manifest
from edge.people.body_model import BodyEstimate
from edge.people.depth import DepthImageSensor
from edge.people.detector import PersonDetector, overlaps_any_view
from edge.people.frame_detector import MIN_APPARENT_HEIGHT, MODEL_FILE_NAME, FrameDetector, Sighting
from edge.people.range_sensor import ExternalRangeCues, RangeSensor
from edge.people.ranging import RangeCue, estimate_range
from edge.pointing.fusion import Gesture
from edge.pointing.gesture_estimator import GestureEstimator
from edge.pointing.method import PointingMethod
from edge.pointing.presence import add_near_position, create_sighting_result, reject_picture
from edge.pointing.result import PointingResult
from edge.pointing.user_profile import UserProfile
from edge.pointing.validation import validate_gesture

MODELS_FORMAT_NAME = "yonder-pointing-models"
MODELS_FORMAT_VERSION = 1


# The body model's estimate of a person, or only a view if the pose estimator alone found them.
type Detection = BodyEstimate | BodyView


class Candidate(NamedTuple):
    """A person as the detectors found them. At least one of the two fields is set.

    Attributes:
        detection: None if the person's upper body is not in view.
        sighting: None if the models have no whole-frame detector, as those of release 0.1.0.
        needs_target: The detection is too weak to report unless it gives a target.
    """

    detection: Detection | None
    sighting: Sighting | None
    needs_target: bool = False


class PointingPipeline:
    """Holds the models of one method. It keeps no state between frames.

    Args:
        method: Which estimators to load.
        models_directory: A directory of pointing models.

    Raises:
        InputError: If the directory does not contain pointing models of a supported version.
        SetupError: If a model is missing or damaged.
    """

    def __init__(self, method: PointingMethod, models_directory: Path) -> None:
        read_manifest(models_directory, MODELS_FORMAT_NAME, MODELS_FORMAT_VERSION, dict)
        self.detector = PersonDetector(models_directory)
        self.frame_detector: FrameDetector | None = None
        if (models_directory / MODEL_FILE_NAME).exists():
            self.frame_detector = FrameDetector(models_directory / MODEL_FILE_NAME)
        self._gesture_estimator = GestureEstimator(
            method, models_directory, self.detector.body_model
        )
        self._skeleton_estimator = self._gesture_estimator.skeleton_estimator

    def search_for_people(self, image: CameraImage) -> list[Candidate]:
        """Return everybody in `image`."""
        if self.frame_detector is None:
            return [Candidate(detection, None) for detection in self._search_in_stages(image)]
        sightings = self.frame_detector.find_sightings(image)
        candidates = self.locate_people(image, sightings)
        if candidates or not sightings or not sightings[0].is_neck_visible:
            return candidates
        body = self.detector.locate_person(image, sightings[0].view, needs_confirmation=False)
        if body is None or not sightings[0].is_supported_by(body):
            return []
        return [Candidate(body, sightings[0], needs_target=True)]

    def locate_people(
        self,
        image: CameraImage,
        sightings: Sequence[Sighting],
        known_views: Sequence[BodyView] = (),
    ) -> list[Candidate]:
        """Run the body model on each sighting, and drop the false ones and those already known."""
        candidates = []
        occupied_views = list(known_views)
        unresolved_sightings = []
        for sighting in sightings:
            body = None
            if sighting.is_neck_visible:
                body = self.detector.locate_person(
                    image, sighting.view, needs_confirmation=not sighting.is_plausible
                )
            if body is None or not sighting.is_confirmed_by(body):
                unresolved_sightings.append(sighting)
            elif not overlaps_any_view(body.view, occupied_views):
                occupied_views.append(body.view)
                candidates.append(Candidate(body, sighting))

        # These come second, so that the wider search cannot take another sighting's person.
        for sighting in unresolved_sightings:
            if not (sighting.is_plausible or sighting.is_sufficient):
                continue
            if any(map(sighting.matches_view, occupied_views)):
                continue
            bodies = self.detector.detect_people(
                image, occupied_views, is_thorough=True, near_view=sighting.view
            )
            bodies = [body for body in bodies if sighting.is_confirmed_by(body)]
            occupied_views += [body.view for body in bodies]
            candidates += [Candidate(body, sighting) for body in bodies]
            if not bodies and sighting.is_sufficient:
                occupied_views.append(sighting.view)
                view = sighting.view if sighting.is_neck_visible else None
                candidates.append(Candidate(view, sighting))
        return candidates

    def estimate_candidate_result(
        self,
        image: CameraImage,
        candidate: Candidate,
        user_profile: UserProfile,
        cues: Sequence[RangeCue],
    ) -> PointingResult | None:
        """Return the result of `estimate_person_result`, or else that of the sighting alone."""
        detection, sighting, needs_target = candidate
        if detection is not None:
            result = self.estimate_person_result(image, detection, user_profile, cues)
            if result is not None:
                return None if needs_target and result.target is None else result
        if sighting is None or not sighting.is_sufficient:
            return None
        all_cues = _measure_range_cues(image, sighting.view, cues)
        return create_sighting_result(sighting, image.camera, all_cues)

    def estimate_person_result(
        self,
        image: CameraImage,
        detection: Detection,
        user_profile: UserProfile,
        cues: Sequence[RangeCue],
        filter_gesture: Callable[[Gesture], Gesture] | None = None,
    ) -> PointingResult | None:
        """Return the result for one person, or None if the detection proves to be false.

        Args:
            image: The frame.
            detection: The person.
            user_profile: The height and aiming style to assume for them.
            cues: Range measurements in addition to the frame's depth image.
            filter_gesture: Adds the evidence of earlier frames to the gesture before validation.
        """
        gesture = self._gesture_estimator.estimate_gesture(
            image, detection, user_profile.aim_origin
        )
        if gesture is None:
            return None
        if filter_gesture is not None:
            gesture = filter_gesture(gesture)
        if gesture.aim is not None:
            aim = gesture.aim.correct_bias(user_profile.aim_reach, user_profile.aim_turn_deg)
            gesture = replace(gesture, aim=aim)

        person = gesture.person
        all_cues = _measure_range_cues(image, person.view, cues)
        range_estimate = estimate_range(person, image.camera, all_cues, user_profile.height_m)
        result = validate_gesture(image, gesture, range_estimate)
        result = add_near_position(result, person, image.camera, all_cues)
        if self.frame_detector is None:
            return result  # models of release 0.1.0 keep their results
        return reject_picture(result, person, image.camera)

    def _search_in_stages(self, image: CameraImage) -> Sequence[Detection]:
        """Run successively slower detectors until one of them finds somebody."""
        people = self.detector.search_until_found(image)
        if people:
            return people
        detection = self._detect_with_pose_estimator(image)
        return [] if detection is None else [detection]

    def _detect_with_pose_estimator(self, image: CameraImage) -> Detection | None:
        if self._skeleton_estimator is None:
            return None
        approximate_view = self._skeleton_estimator.pose_estimator.detect_person(
            image, min_apparent_height=MIN_APPARENT_HEIGHT
        )
        if approximate_view is None:
            return None
        body = self.detector.track_person(image, approximate_view)
        if body is not None:
            return body
        # The landmarks give a more accurate view, in which the body model may succeed.
        skeleton = self._skeleton_estimator.estimate_skeleton(image, approximate_view)
        if skeleton is None:
            return None
        return self.detector.track_person(image, skeleton.view) or skeleton.view


def _measure_range_cues(
    image: CameraImage, view: BodyView, cues: Sequence[RangeCue]
) -> list[RangeCue]:
    sensors: list[RangeSensor] = [ExternalRangeCues(cues)]
    if image.depth_m is not None:
        sensors.append(DepthImageSensor(image.depth_m, image.camera))
    return [cue for sensor in sensors for cue in sensor.measure_range_cues(view)]
