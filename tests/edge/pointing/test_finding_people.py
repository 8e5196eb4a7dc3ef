"""The whole-frame detector in the estimator and the stream: legs, ghosts, posters and children."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest

from edge import CameraModel
from edge.decision.tasks.come import STANDOFF_DISTANCE_M
from edge.people.detector import PersonDetector
from edge.people.frame_detector import Sighting
from edge.people.head_search import HeadSearch
from edge.sim.demo import ASSETS_DIRECTORY
from edge.training.demo_assets import draw_demo_room
from edge.training.scenes import PersonSpec, render_scene
from tests.support import data

CAMERA = CameraModel(hfov_deg=62.2, height_m=0.25, pitch_down_deg=-10)
# The default person_clearance_m plus the default radius_m.
MIN_PERSON_DISTANCE_M = 0.67
LEGS = PersonSpec(seed=8, gesture=None, distance_m=1.1, bearing_rad=0.25)
FAR_PERSON = PersonSpec(seed=2, gesture=None, distance_m=3.2, bearing_rad=-0.25)


@pytest.fixture(params=["fused", "cascade"])
def estimator(request, estimators):
    return estimators[request.param]


@pytest.fixture
def estimate_fault(estimator, real_data):
    def estimate(name, camera=CAMERA):
        bgr = cv2.imread(str(real_data.parent / f"faults/vision/{name}.jpg"))
        return estimator.estimate(bgr, camera)

    return estimate


def render_people(*people):
    return render_scene(people, CAMERA, draw_demo_room()).bgr


def test_legs_are_a_person_who_is_too_close(estimate_fault):
    result = estimate_fault("legs")
    assert result.reason == "too_close"
    assert result.people == (pytest.approx((1.3, 0), abs=0.3),)


def test_empty_kitchen_has_no_person(estimate_fault):
    result = estimate_fault("empty-kitchen", data.ROOMS_CAMERA)
    assert (result.reason, result.people) == ("no_person", ())


def test_poster_does_not_command_in_place_of_an_idle_user(estimate_fault):
    result = estimate_fault("poster-idle-user")
    assert (result.reason, result.standing_person_count) == ("arms_idle", 1)


def test_poster_does_not_compete_with_a_pointing_user(estimate_fault):
    assert math.dist(estimate_fault("poster-pointing-user").target, (2.33, -0.84)) < 0.6


def test_goal_of_come_is_clear_of_a_child(estimate_fault):
    near_distance_m = math.hypot(*estimate_fault("child").nearest_positions[0])
    assert near_distance_m - STANDOFF_DISTANCE_M < 3.4 - MIN_PERSON_DISTANCE_M


def test_stream_gives_no_target_from_a_poster(estimator, real_data):
    bgr = cv2.imread(str(real_data.parent / "faults/vision/poster-idle-user.jpg"))
    stream = estimator.stream(CAMERA)
    assert {stream.update(bgr, index / 10).reason for index in range(8)} == {"arms_idle"}


def test_empty_room_needs_no_search_of_the_whole_frame(estimator, monkeypatch):
    monkeypatch.delattr(PersonDetector, "search_until_found")
    assert estimator.estimate(draw_demo_room(), CAMERA).status == "no_person"


def test_viola_jones_normalizes_the_view_of_a_person_who_faces_the_camera(estimator, monkeypatch):
    views = []
    normalize_view = HeadSearch.normalize_view

    def record_view(*arguments):
        views.append(normalize_view(*arguments))
        return views[-1]

    monkeypatch.setattr(HeadSearch, "normalize_view", record_view)
    result = estimator.estimate(render_people(FAR_PERSON), CAMERA)
    assert views[0].measure_separation(result.figures[0].view) < 0.04


def test_nearby_search_finds_a_person_whose_sighting_is_inaccurate(estimator, monkeypatch):
    monkeypatch.setattr(PersonDetector, "locate_person", lambda *_, **__: None)
    result = estimator.estimate(render_people(FAR_PERSON), CAMERA)
    assert (len(result.people), len(result.figures)) == (1, 1)


@pytest.mark.parametrize("person_count", [0, 1], ids=["idle", "pointing"])
def test_weak_detection_is_reported_only_with_a_target(person_count, estimator, monkeypatch):
    bgr = (
        render_people(FAR_PERSON)
        if person_count == 0
        else cv2.imread(str(ASSETS_DIRECTORY / "scene.jpg"))
    )
    monkeypatch.setattr(Sighting, "is_confirmed_by", lambda *_: False)
    monkeypatch.setattr(Sighting, "is_sufficient", False)
    assert len(estimator.estimate(bgr, CAMERA).people) == person_count


def test_legs_are_listed_beside_a_whole_person(estimator):
    result = estimator.estimate(render_people(FAR_PERSON, LEGS), CAMERA)
    distances_m = sorted(math.hypot(*position) for position in result.people)
    assert distances_m == pytest.approx([1.1, 3.2], rel=0.3)


def test_stream_follows_legs_in_every_frame_of_a_drive_and_then_drops_them(estimator):
    stream = estimator.stream(CAMERA)
    bearings_rad = np.linspace(0.35, 0.1, 4)
    for index, bearing_rad in enumerate(bearings_rad):
        bgr = render_people(FAR_PERSON, replace(LEGS, bearing_rad=bearing_rad))
        people = stream.update(bgr, index / 10).people
        x, y = min(people, key=lambda position: math.hypot(*position))
        assert len(people) == 2
        assert math.atan2(y, x) == pytest.approx(bearing_rad, abs=0.07)
    assert len(stream.update(render_people(FAR_PERSON), len(bearings_rad) / 10).people) == 1
