from unittest.mock import create_autospec

import numpy as np

from edge.geometry.camera import CameraModel
from edge.geometry.camera_image import CameraImage
from edge.people.detector import PersonDetector
from edge.people.landmarks import PoseEstimator
from edge.throwing.thrower_detector import ThrowerDetector
from edge.throwing.thrower_tracker import ThrowerTracker


def test_distant_search_covers_tiles_and_accepts_people_at_twenty_statures():
    person_detector = create_autospec(PersonDetector, instance=True)
    person_detector.detect_people.return_value = []
    pose_estimator = create_autospec(PoseEstimator, instance=True)
    pose_estimator.detect_person.return_value = None
    pose_estimator.estimate_landmarks.return_value.confidence = 0
    image = CameraImage(np.zeros((720, 1280, 3), np.uint8), CameraModel(69, 1.2, 0))

    detector = ThrowerDetector(person_detector, pose_estimator)
    assert detector.detect_new_people(image, [], detect_distant=True, mark_distance_m=4) == []

    calls = pose_estimator.detect_person.call_args_list
    assert {call.kwargs["min_apparent_height"] for call in calls} == {1 / 20}
    whole_image_tile, *tiles = (call.args[1] for call in calls)
    assert whole_image_tile is None
    assert {round(tile.side_px) for tile in tiles} == {720, 396}


def test_tracker_searches_an_unchanged_scene_once_and_a_changed_scene_at_once():
    detector = create_autospec(ThrowerDetector, instance=True)
    detector.detect_new_people.return_value = []
    tracker = ThrowerTracker(detector, detect_distant=True, mark_distance_m=4)
    bgr = np.zeros((480, 848, 3), np.uint8)
    for time_s in np.arange(0, 2, 0.1):
        tracker.update_people(CameraImage(bgr, CameraModel()), time_s)
    assert detector.detect_new_people.call_count == 1

    bgr[200:240, 400:412] = 100
    tracker.update_people(CameraImage(bgr, CameraModel()), 2.0)
    assert detector.detect_new_people.call_count == 2
