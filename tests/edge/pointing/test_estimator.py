"""`PointingEstimator` and `PointingStream` on rendered people, whose true targets are known."""

import math
import statistics
from dataclasses import replace

import cv2
import numpy as np
import pytest

from edge import CameraModel, PointingEstimator, RangeCue
from edge.errors import InputError
from edge.people.detector import PersonDetector
from edge.people.head_search import HeadSearch
from edge.training.demo_assets import draw_demo_room
from edge.training.render.gestures import PointingGesture, PointingStyle
from edge.training.scenes import PersonSpec, render_scene
from tests.support.data import RELEASED_MODELS_DIRECTORY

# Rendering the scenes takes most of the time.
pytestmark = pytest.mark.slow

CAMERA = CameraModel(hfov_deg=70, height_m=0.25, pitch_down_deg=-14)
FORMAL_GESTURE = PointingGesture(
    radius_m=1.6, angle_deg=-60, ray_origin=0.6, style=PointingStyle.FORMAL
)
POINTING_PERSON = PersonSpec(seed=8, gesture=FORMAL_GESTURE, distance_m=3.0, bearing_rad=0.0)
IDLE_PERSON = replace(POINTING_PERSON, arm_raise_fraction=0)
BLANK_BGR = np.zeros((48, 64, 3), np.uint8)

CLIP_FRAME_RATE_HZ = 15
# For each frame of a clip in which the arm rests, rises, is held, falls and rests.
CLIP_ARM_RAISE_FRACTIONS = np.interp(np.arange(48), (5, 15, 30, 40), (0, 1, 1, 0))


def render_people(*people, frame_index=0):
    return render_scene(people, CAMERA, draw_demo_room(), frame_index)


def estimate_people(estimator, *people):
    return estimator.estimate(render_people(*people).bgr, CAMERA)


def compute_median_error_m(results, scenes):
    """A result without a target has an infinite error."""
    return statistics.median(
        math.dist(result.target, scene.target) if result.target else math.inf
        for result, scene in zip(results, scenes, strict=True)
    )


@pytest.fixture(scope="module")
def scenes():
    angles_deg = (-100, -70, -45, -25, 25, 45, 70, 100) * 3
    people = [
        PersonSpec(
            seed=seed,
            gesture=replace(FORMAL_GESTURE, radius_m=1.5, angle_deg=angle_deg),
            distance_m=3,
            bearing_rad=0.1,
        )
        for seed, angle_deg in enumerate(angles_deg)
    ]
    return [render_people(person) for person in people]


@pytest.fixture(scope="module")
def clip_scenes():
    return [
        render_people(replace(POINTING_PERSON, arm_raise_fraction=fraction), frame_index=index)
        for index, fraction in enumerate(CLIP_ARM_RAISE_FRACTIONS)
    ]


@pytest.mark.parametrize("method", ["fused", "cascade", "skeleton"])
def test_median_error_is_under_45_cm(method, estimators, scenes):
    results = [estimators[method].estimate(scene.bgr, CAMERA) for scene in scenes]
    assert compute_median_error_m(results, scenes) < 0.45


def test_median_error_is_under_22_cm_with_depth_and_a_known_user(estimators, scenes):
    # The released order of the positional parameters is part of this test.
    results = [
        estimators["fused"].estimate(
            scene.bgr, CAMERA, scene.depth_m, scene.stature_m, scene.aim_origin
        )
        for scene in scenes
    ]
    assert compute_median_error_m(results, scenes) < 0.22


def test_median_error_of_casual_low_points_is_under_35_cm(estimators):
    gesture = PointingGesture(radius_m=0.8, angle_deg=0, ray_origin=0, style=PointingStyle.CASUAL)
    scenes = [
        render_people(
            replace(POINTING_PERSON, seed=seed, gesture=replace(gesture, angle_deg=angle_deg))
        )
        for seed, angle_deg in enumerate((70, -70) * 6)
    ]
    results = [estimators["fused"].estimate(scene.bgr, CAMERA) for scene in scenes]
    assert compute_median_error_m(results, scenes) < 0.35


@pytest.mark.parametrize("invalid_depth_m", [0.0, np.nan, np.inf])
def test_depth_without_valid_pixels_does_not_change_the_result(invalid_depth_m, estimators, scenes):
    bgr = scenes[1].bgr
    depth_m = np.full(bgr.shape[:2], invalid_depth_m)
    estimator = estimators["fused"]
    assert estimator.estimate(bgr, CAMERA, depth_m) == estimator.estimate(bgr, CAMERA)


@pytest.mark.parametrize("distance_m", [2.7, 3.1])
def test_range_cue_determines_the_users_distance(distance_m, estimators):
    bgr = render_people(POINTING_PERSON).bgr
    result = estimators["fused"].estimate(bgr, CAMERA, cues=[RangeCue(0, distance_m, 0.02)])
    assert math.hypot(*result.user) == pytest.approx(distance_m, abs=0.03)


def test_result_fields_are_consistent_with_each_other(estimators):
    result = estimate_people(estimators["fused"], POINTING_PERSON)
    assert (result.status, result.side) == ("pointing", "left")
    assert result.angle_deg < 0
    assert result.target[1] < 0
    assert math.dist(result.user, result.target) == pytest.approx(result.radius_m)


def test_mirrored_image_gives_the_opposite_side(estimators):
    mirrored_bgr = render_people(POINTING_PERSON).bgr[:, ::-1]
    assert estimators["fused"].estimate(mirrored_bgr, CAMERA).side == "right"


def test_upscaled_image_gives_the_same_target(estimators):
    bgr = render_people(POINTING_PERSON).bgr
    original_result = estimators["fused"].estimate(bgr, CAMERA)
    upscaled_result = estimators["fused"].estimate(cv2.resize(bgr, (4000, 3000)), CAMERA)
    assert math.dist(original_result.target, upscaled_result.target) < 0.2


def test_hanging_arms_give_a_user_and_no_target(estimators):
    result = estimate_people(estimators["fused"], IDLE_PERSON)
    assert (result.status, result.target, result.side) == ("not_pointing", None, None)
    assert result.user == pytest.approx((3, 0), abs=0.4)


def test_pointing_person_is_the_user_despite_a_nearer_bystander(estimators):
    result = estimate_people(
        estimators["fused"],
        replace(POINTING_PERSON, bearing_rad=-0.1),
        replace(IDLE_PERSON, distance_m=2.4, bearing_rad=0.3),
    )
    assert (result.status, len(result.people)) == ("pointing", 2)
    assert result.user[1] < 0


def test_two_pointing_people_give_no_target(estimators):
    result = estimate_people(
        estimators["fused"],
        replace(POINTING_PERSON, bearing_rad=-0.15),
        replace(POINTING_PERSON, bearing_rad=0.35),
    )
    assert (result.status, result.reason, result.target) == ("unsure", "two_people", None)


def test_person_who_is_too_close_is_told_to_step_back(estimators):
    result = estimate_people(estimators["fused"], replace(POINTING_PERSON, distance_m=1.0))
    assert result.target is None
    assert "step back" in result.message


def test_person_at_the_side_of_the_image_is_cut_off(estimators):
    result = estimate_people(estimators["fused"], replace(POINTING_PERSON, bearing_rad=-0.5))
    assert result.reason == "cut_off"


@pytest.mark.parametrize("method", ["fused", "cascade"])
def test_person_whom_viola_jones_misses_is_found(method, estimators, monkeypatch):
    monkeypatch.setattr(HeadSearch, "normalize_view", lambda *_: None)
    scene = render_people(POINTING_PERSON)
    assert math.dist(estimators[method].estimate(scene.bgr, CAMERA).target, scene.target) < 0.6


def test_released_models_find_a_person_whom_viola_jones_misses_with_blazepose(monkeypatch):
    monkeypatch.setattr(PersonDetector, "detect_people", lambda *_, **__: [])
    scene = render_people(POINTING_PERSON)
    cascade = PointingEstimator("cascade", RELEASED_MODELS_DIRECTORY)
    fused = PointingEstimator("fused", RELEASED_MODELS_DIRECTORY)
    assert cascade.estimate(scene.bgr, CAMERA).status == "no_person"
    assert math.dist(fused.estimate(scene.bgr, CAMERA).target, scene.target) < 0.6


@pytest.mark.parametrize("method", ["fused", "cascade"])
def test_stream_gives_a_target_only_while_the_arm_is_held(method, estimators, clip_scenes):
    stream = estimators[method].stream(CAMERA)
    results = [
        stream.update(scene.bgr, index / CLIP_FRAME_RATE_HZ)
        for index, scene in enumerate(clip_scenes)
    ]

    target_indices = [index for index, result in enumerate(results) if result.target]
    assert 15 < target_indices[0] <= 21
    assert CLIP_ARM_RAISE_FRACTIONS[target_indices].min() >= 0.89
    assert len(target_indices) >= 9
    for index in target_indices:
        assert math.dist(results[index].target, clip_scenes[0].target) < 0.6


def test_stream_restarts_after_a_gap(estimators):
    stream = estimators["cascade"].stream(CAMERA)
    bgr = render_people(POINTING_PERSON).bgr
    statuses = [stream.update(bgr, time_s).status for time_s in (0, 0.2, 5, 5.2)]
    assert statuses == ["unsure", "pointing", "unsure", "pointing"]


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ({"bgr": None}, "NoneType"),
        ({"bgr": BLANK_BGR[..., 0]}, "x 3"),
        ({"bgr": BLANK_BGR / 255}, "uint8"),
        ({"bgr": BLANK_BGR[:8]}, "pixels"),
        ({"depth_m": np.zeros((48, 64), np.uint16)}, "meters"),
        ({"user_height_m": 175}, "meters"),
        ({"aim_origin": 2}, "aim_origin is 2;"),
        ({"aim_reach": 0.1}, "aim_reach is 0.1;"),
        ({"aim_turn_deg": math.nan}, "aim_turn_deg is nan;"),
    ],
)
def test_estimate_rejects_an_invalid_argument(arguments, expected_message, estimators):
    with pytest.raises(InputError, match=expected_message):
        estimators["cascade"].estimate(**{"bgr": BLANK_BGR, "camera": CAMERA, **arguments})


def test_unknown_method_raises_an_error_that_lists_the_methods():
    with pytest.raises(InputError, match="fused, cascade, skeleton"):
        PointingEstimator("gabor")


@pytest.mark.parametrize(
    "camera", [CameraModel(140, 4, 60), CameraModel(20, 0.02, -60), CameraModel(140, 0.1, -60)]
)
@pytest.mark.parametrize("shape", [(32, 32), (640, 36), (36, 640)])
def test_noise_gives_no_person_for_extreme_cameras_and_shapes(camera, shape, estimators):
    noise_bgr = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    assert estimators["fused"].estimate(noise_bgr, camera).status == "no_person"
