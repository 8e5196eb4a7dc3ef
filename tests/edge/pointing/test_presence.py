"""Results for people without a pose, the near end of a range, and figures that float."""

import math
from dataclasses import replace
from types import SimpleNamespace

import pytest

from edge import CameraModel, RangeCue
from edge.geometry.view import BodyView
from edge.people.anatomy import NECK_HEIGHT
from edge.people.floor_contact import is_floating
from edge.people.frame_detector import MIN_UNAIDED_LOG_ODDS, Sighting
from edge.pointing.presence import create_sighting_result
from edge.pointing.user_selection import select_user

CAMERA = CameraModel(hfov_deg=62.2, height_m=0.25, pitch_down_deg=-10)


def create_sighting(distance_m, stature_m=1.7, lift_m=0.0, camera=CAMERA, **changes):
    """Return an exact sighting of a figure whose feet are `lift_m` above the floor."""
    neck_above_lens_m = lift_m + NECK_HEIGHT * stature_m - camera.height_m
    sighting = Sighting(
        log_odds=5,
        view=BodyView(0, neck_above_lens_m / distance_m, stature_m / distance_m),
        floor_v=-NECK_HEIGHT,
        floor_error=0.02,
        scale_error=0.04,
        is_neck_visible=True,
        is_cut_off_above=False,
        is_cut_off_sideways=False,
    )
    return replace(sighting, **changes)


@pytest.mark.parametrize(
    ("sighting", "expected_reason", "is_confirmed"),
    [
        (create_sighting(1.3, is_cut_off_above=True), "too_close", True),
        (create_sighting(1.3), "too_close", True),
        (create_sighting(1.3, log_odds=MIN_UNAIDED_LOG_ODDS), "too_close", False),
        (create_sighting(3, is_cut_off_sideways=True), "cut_off", False),
        (create_sighting(1.3, lift_m=0.4, is_cut_off_above=True), "too_close", False),
        (create_sighting(3), "unclear_arm", False),
    ],
)
def test_sighting_gives_a_position_and_a_reason(sighting, expected_reason, is_confirmed):
    result = create_sighting_result(sighting, CAMERA, ())
    assert (result.reason, result.is_user_confirmed) == (expected_reason, is_confirmed)
    assert result.user[0] == pytest.approx(1.7 / sighting.view.apparent_height, rel=0.15)


@pytest.mark.parametrize(
    ("distance_m", "log_odds", "is_sufficient"),
    [(1.5, -0.5, True), (1.5, -1.2, False), (4, -0.5, False), (4, MIN_UNAIDED_LOG_ODDS, True)],
)
def test_near_sighting_needs_less_evidence(distance_m, log_odds, is_sufficient):
    assert create_sighting(distance_m, log_odds=log_odds).is_sufficient == is_sufficient


@pytest.mark.parametrize("stature_m", [1.1, 1.25, 1.4])
@pytest.mark.parametrize("distance_m", [1.5, 2.5, 3.4])
def test_near_end_of_a_childs_range_is_within_the_standoff(stature_m, distance_m):
    result = create_sighting_result(create_sighting(distance_m, stature_m), CAMERA, ())
    assert result.nearest_positions[0][0] < distance_m + 0.3


def test_nearer_person_in_the_same_direction_does_not_match_a_known_view():
    known_view = create_sighting(3).view
    assert create_sighting(3.3).matches_view(known_view)
    assert not create_sighting(2).matches_view(known_view)


@pytest.mark.parametrize(("confidence", "expected"), [(0.997, False), (0.9999, True)])
def test_weak_sighting_needs_a_very_confident_body_model(confidence, expected):
    body = SimpleNamespace(confidence=confidence)
    assert create_sighting(3, log_odds=-1).is_confirmed_by(body) is expected


def test_range_cue_narrows_the_near_end():
    result = create_sighting_result(create_sighting(3), CAMERA, [RangeCue(0, 3, 0.03)])
    assert result.nearest_positions[0][0] == pytest.approx(3, abs=0.1)


@pytest.mark.parametrize("camera", [CAMERA, CameraModel(62.2, 1.2, 10)], ids=["low", "high"])
def test_figure_on_a_poster_floats(camera):
    poster = create_sighting(3, stature_m=0.8, lift_m=camera.height_m + 0.2, camera=camera)
    assert is_floating(poster, camera)


def test_larger_tilt_error_accepts_a_higher_figure():
    figure = create_sighting(3, lift_m=0.45)
    assert is_floating(figure, CAMERA)
    assert not is_floating(figure, replace(CAMERA, tilt_error_deg=5))


@pytest.mark.parametrize("pitch_error_deg", [-10, 0, 5])
@pytest.mark.parametrize("height_factor", [0.8, 1.2])
@pytest.mark.parametrize("stature_m", [1.1, 2.0])
def test_person_does_not_float_for_a_poorly_measured_camera(
    pitch_error_deg, height_factor, stature_m
):
    person = create_sighting(4, stature_m, lift_m=4 * math.tan(math.radians(pitch_error_deg)))
    camera = replace(CAMERA, height_m=CAMERA.height_m * height_factor)
    assert not is_floating(person, camera)


def test_person_who_sits_does_not_float():
    # With hidden legs, a seated person's floor is extrapolated to below the true one.
    assert not is_floating(create_sighting(3, lift_m=-0.45), CAMERA)


def test_uncertain_sighting_that_floats_is_dropped():
    sighting = create_sighting(3, 0.8, lift_m=1, log_odds=MIN_UNAIDED_LOG_ODDS)
    assert create_sighting_result(sighting, CAMERA, ()) is None


def test_picture_is_listed_last_and_is_never_the_user():
    poster = create_sighting(2, 0.9, lift_m=1)
    poster_result = create_sighting_result(poster, CAMERA, ())
    person_result = create_sighting_result(create_sighting(5), CAMERA, ())

    alone = select_user([poster_result])
    together = select_user([poster_result, person_result])

    assert (alone.status, alone.reason, alone.user) == ("no_person", "not_on_floor", None)
    assert together.people == (person_result.user, *poster_result.people)
    assert together.standing_person_count == 1
