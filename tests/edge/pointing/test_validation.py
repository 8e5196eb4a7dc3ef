"""Gesture validation and user selection on constructed poses, with a case for every reason.

Positions are (u, v) in statures: u toward the person's own left and v up, from the neck.
"""

import math
from dataclasses import replace

import numpy as np
import pytest

from edge import CameraModel
from edge.geometry.camera_image import CameraImage
from edge.geometry.view import BodyView
from edge.people.anatomy import (
    ARM_JOINTS,
    MIRROR_U,
    MIRRORED_JOINTS,
    NECK_HEIGHT,
    STANDING_FLOOR_V,
    Joint,
    Side,
)
from edge.people.pose_estimate import PoseEstimate
from edge.people.ranging import RangeEstimate
from edge.pointing.aim import Aim
from edge.pointing.fusion import Gesture
from edge.pointing.result import PointingReason
from edge.pointing.steadiness import SteadinessFilter
from edge.pointing.user_selection import select_user
from edge.pointing.validation import validate_gesture

LOW_CAMERA = CameraModel(hfov_deg=62.2, height_m=0.25, pitch_down_deg=-10)
CHEST_HIGH_CAMERA = CameraModel(hfov_deg=62.2, height_m=1.3, pitch_down_deg=0)
STATURE_M = 1.7

# Probabilities of ArmState.IDLE, AT_FLOOR and OFF_FLOOR.
IDLE = (1, 0, 0)
AT_FLOOR = (0, 1, 0)
OFF_FLOOR = (0, 0, 1)

# Wrist positions of a left arm.
SHOULDER = np.array([0.1, 0])
HANGING_WRIST = (0.13, -0.3)
POINTING_WRIST = (0.33, -0.2)
LEVEL_WRIST = (0.4, -0.02)
FORESHORTENED_WRIST = (0.14, -0.1)
FOLDED_WRIST = (0.02, -0.2)
CROSSING_WRIST = (-0.16, -0.16)

AIM_TO_THE_LEFT = Aim(target=np.array([1.0, 0.0]), error=0.15)
# An arm that points at a chest-high camera, 20 degrees below level.
LOW_END_ON_GESTURE = {
    "active_wrist": (0.12, -0.125),
    "camera": CHEST_HIGH_CAMERA,
    "aim": Aim(target=np.array([0.1, 1.2]), error=0.15),
    "fitted_threshold": 0.9,
}

VALID_CASES = {
    "pointing_left": {},
    "foreshortened_arm_seen_from_below": {"active_wrist": FORESHORTENED_WRIST},
    "low_point_symmetric_to_the_hanging_arm": {"active_wrist": HANGING_WRIST},
    "hanging_arm_classified_as_pointing_too": {"other_state": (0.2, 0.8, 0)},
    "probability_above_the_fitted_threshold": {
        "active_state": (0.35, 0.65, 0),
        "fitted_threshold": 0.6,
    },
    "probability_split_between_the_arms": {
        "active_state": (0.55, 0.45, 0),
        "other_state": (0.6, 0.4, 0),
    },
}
REJECTED_CASES = {
    "facing_away": ("back_turned", "not_pointing", {"turned_away_probability": 0.6}),
    "hanging_arms": (
        "arms_idle",
        "not_pointing",
        {"active_state": IDLE, "active_wrist": HANGING_WRIST},
    ),
    "classified_as_raised": ("arm_too_high", "off_floor", {"active_state": OFF_FLOOR}),
    "level_arm": ("arm_too_high", "off_floor", {"active_wrist": LEVEL_WRIST}),
    "target_beyond_4_m": (
        "arm_too_high",
        "off_floor",
        {"aim": Aim(target=np.array([2.4, 0.0]), error=0.15)},
    ),
    "low_probability": ("unclear_arm", "unsure", {"active_state": (0.35, 0.65, 0)}),
    "probability_below_the_fitted_threshold": (
        "unclear_arm",
        "unsure",
        {"active_state": (0.15, 0.85, 0), "fitted_threshold": 0.9},
    ),
    "two_doubtful_arms_whose_sum_exceeds_the_fitted_threshold": (
        "unclear_arm",
        "unsure",
        {"active_state": (0.4, 0.6, 0), "other_state": (0.5, 0.5, 0), "fitted_threshold": 0.9},
    ),
    "foreshortened_arm_that_the_arm_state_model_accepts": (
        "arm_end_on",
        "unsure",
        {
            "active_wrist": FORESHORTENED_WRIST,
            "camera": CHEST_HIGH_CAMERA,
            "fitted_threshold": 0.9,
        },
    ),
    "end_on_arm_with_a_distant_target": (
        "arm_end_on",
        "unsure",
        LOW_END_ON_GESTURE | {"aim": Aim(target=np.array([0.1, 1.7]), error=0.15)},
    ),
    "end_on_arm_with_a_high_wrist": (
        "arm_end_on",
        "unsure",
        LOW_END_ON_GESTURE | {"active_wrist": (0.12, -0.08)},
    ),
    "nearly_level_arm_with_a_distant_target": (
        "arm_too_high",
        "off_floor",
        {
            "active_wrist": (0.4, -0.06),
            "aim": Aim(target=np.array([2.0, 0.0]), error=0.15),
            "fitted_threshold": 0.9,
        },
    ),
    "nearly_level_arm_with_a_divided_probability": (
        "arm_too_high",
        "off_floor",
        {"active_wrist": (0.4, -0.05), "active_state": (0, 0.6, 0.4), "fitted_threshold": 0.9},
    ),
    "no_aim": ("unclear_arm", "unsure", {"aim": None}),
    "foreshortened_arm_at_camera_height": (
        "arm_end_on",
        "unsure",
        {"active_wrist": FORESHORTENED_WRIST, "camera": CHEST_HIGH_CAMERA},
    ),
    "symmetric_folded_arms": (
        "both_arms",
        "unsure",
        {"active_wrist": FOLDED_WRIST, "other_wrist": FOLDED_WRIST},
    ),
    "both_arms_outstretched": (
        "both_arms",
        "unsure",
        {"other_state": (0.2, 0.8, 0), "other_wrist": (0.38, -0.1)},
    ),
    "neck_above_the_image": ("too_close", "unsure", {"distance_m": 1.2}),
    "centered_with_the_hand_outside": (
        "too_close",
        "unsure",
        {"distance_m": 0.8, "camera": CHEST_HIGH_CAMERA, "active_wrist": (0.33, -0.1)},
    ),
    "hand_beyond_the_side_of_the_image": ("cut_off", "unsure", {"bearing_rad": -0.45}),
    "wrist_at_the_border_of_the_image": ("cut_off", "unsure", {"bearing_rad": -0.362}),
    "hand_outside_with_the_probability_split_between_the_arms": (
        "cut_off",
        "unsure",
        {
            "bearing_rad": -0.375,
            "active_state": (0.55, 0.45, 0),
            "other_state": (0.6, 0.4, 0),
        },
    ),
    "idle_without_room_to_point": (
        "cut_off",
        "unsure",
        {"bearing_rad": -0.45, "active_state": IDLE, "active_wrist": HANGING_WRIST},
    ),
    "large_aim_error": ("too_vague", "unsure", {"aim": replace(AIM_TO_THE_LEFT, error=0.6)}),
    "nan_aim_error": ("too_vague", "unsure", {"aim": replace(AIM_TO_THE_LEFT, error=math.nan)}),
    "large_range_error": ("too_vague", "unsure", {"relative_range_error": 0.35}),
}


def create_left_arm_joints(wrist):
    """Return the shoulder, elbow, wrist and fingertip of a straight arm."""
    return np.array([SHOULDER + fraction * (wrist - SHOULDER) for fraction in (0, 0.5, 1, 1.25)])


def validate_pose(
    *,
    arm=Side.LEFT,
    active_wrist=POINTING_WRIST,
    other_wrist=HANGING_WRIST,
    active_state=AT_FLOOR,
    other_state=IDLE,
    aim=AIM_TO_THE_LEFT,
    turned_away_probability=0.0,
    camera=LOW_CAMERA,
    distance_m=3.0,
    bearing_rad=0.0,
    relative_range_error=0.05,
    fitted_threshold=None,
):
    """Validate a gesture that is described for the left arm; Side.RIGHT mirrors the whole scene."""
    joints = np.zeros((len(Joint), 2))
    joints[list(ARM_JOINTS[Side.LEFT])] = create_left_arm_joints(active_wrist)
    joints[list(ARM_JOINTS[Side.RIGHT])] = create_left_arm_joints(other_wrist) * MIRROR_U
    arm_states = np.array([active_state, other_state], float)
    if arm is Side.RIGHT:
        joints = joints[MIRRORED_JOINTS] * MIRROR_U
        arm_states = arm_states[::-1]
        bearing_rad = -bearing_rad
        aim = None if aim is None else replace(aim, target=aim.target * MIRROR_U)
    person = PoseEstimate(
        view=BodyView(
            bearing_rad=bearing_rad,
            elevation_tangent=(NECK_HEIGHT * STATURE_M - camera.height_m) / distance_m,
            apparent_height=STATURE_M / distance_m,
        ),
        confidence=1.0,
        joints=joints,
        floor_v=STANDING_FLOOR_V,
        floor_error=0.01,
        turned_away_probability=turned_away_probability,
        arm_state_probabilities=arm_states,
    )
    range_estimate = RangeEstimate(
        distance_m=distance_m, stature_m=STATURE_M, relative_error=relative_range_error
    )
    image = CameraImage(np.zeros((480, 640, 3), np.uint8), camera)
    return validate_gesture(image, Gesture(person, aim, fitted_threshold), range_estimate)


def validate_idle_pose(**arguments):
    return validate_pose(active_state=IDLE, active_wrist=HANGING_WRIST, **arguments)


@pytest.mark.parametrize("arm", Side)
@pytest.mark.parametrize("case_name", VALID_CASES)
def test_validate_gesture_converts_a_valid_aim_to_meters(case_name, arm):
    result = validate_pose(arm=arm, **VALID_CASES[case_name])

    assert (result.status, result.reason) == ("pointing", None)
    assert result.side == result.arm == arm.label
    assert result.user == (3, 0)
    assert result.target == pytest.approx((3, -STATURE_M * arm.sign))
    assert result.radius_m == pytest.approx(STATURE_M)
    assert result.angle_deg == pytest.approx(-90 * arm.sign)
    assert result.uncertainty_m == pytest.approx(0.577, abs=0.001)


@pytest.mark.parametrize("arm", Side)
@pytest.mark.parametrize("case_name", REJECTED_CASES)
def test_validate_gesture_rejects_with_the_reason_and_keeps_the_user(case_name, arm):
    expected_reason, expected_status, arguments = REJECTED_CASES[case_name]

    result = validate_pose(arm=arm, **arguments)

    assert (result.reason, result.status) == (expected_reason, expected_status)
    assert result.target is result.radius_m is result.angle_deg is result.uncertainty_m is None
    assert result.people == (result.user,)


@pytest.mark.parametrize("arm", Side)
def test_validate_gesture_gives_a_target_if_only_the_other_shoulder_is_outside_the_image(arm):
    assert validate_pose(arm=arm, bearing_rad=0.51).status == "pointing"


def test_rejected_cases_cover_every_reason_that_concerns_one_person_in_one_frame():
    covered_reasons = {reason for reason, _, _ in REJECTED_CASES.values()}
    assert set(PointingReason) - covered_reasons == {
        "no_person",
        "not_on_floor",
        "two_people",
        "arm_moving",
        "camera_mismatch",
    }


@pytest.mark.parametrize("arm", Side)
def test_validate_gesture_reports_the_opposite_side_for_an_arm_across_the_body(arm):
    result = validate_pose(arm=arm, active_wrist=CROSSING_WRIST, aim=None)
    assert (result.arm, result.side) == (arm.label, arm.opposite.label)


def test_select_user_reports_no_person_without_results():
    result = select_user([])
    assert (result.status, result.reason, result.people) == ("no_person", "no_person", ())


def test_select_user_prefers_a_pointing_person_to_a_nearer_bystander():
    result = select_user([validate_idle_pose(distance_m=2.5), validate_pose(distance_m=4.0)])
    assert result.status == "pointing"
    assert result.people == ((4.0, 0), (2.5, 0))


def test_select_user_prefers_the_nearest_of_several_idle_people():
    result = select_user([validate_idle_pose(distance_m=4.0), validate_idle_pose(distance_m=2.5)])
    assert (result.reason, result.user) == ("arms_idle", (2.5, 0))


@pytest.mark.parametrize(
    "second_reason", [None, PointingReason.ARM_MOVING, PointingReason.TOO_VAGUE]
)
def test_select_user_gives_no_target_if_a_second_person_points(second_reason):
    second_result = validate_pose(bearing_rad=0.3)
    if second_reason is not None:
        second_result = second_result.with_rejection(second_reason)
    result = select_user([validate_pose(), second_result])
    assert (result.status, result.reason, result.target) == ("unsure", "two_people", None)


@pytest.mark.parametrize(
    ("user_distance_m", "second_distance_m", "expected_reason"),
    [(2.5, 7, None), (2.5, 5.8, "two_people"), (4, 7, "two_people")],
)
def test_select_user_disregards_only_a_pointing_figure_far_in_the_background(
    user_distance_m, second_distance_m, expected_reason
):
    results = [
        replace(validate_pose(), people=((distance_m, 0),))
        for distance_m in (second_distance_m, user_distance_m)
    ]
    assert select_user(results).reason == expected_reason


def filter_at_10_hz(results):
    """Return the reason of each result after one SteadinessFilter."""
    steadiness_filter = SteadinessFilter()
    return [
        steadiness_filter.filter_result(result, time_s=index / 10).reason
        for index, result in enumerate(results)
    ]


@pytest.mark.parametrize(
    "changed_arguments",
    [{"active_wrist": (0.33, -0.24)}, {"arm": Side.RIGHT}],
    ids=["hand_moves", "arm_changes"],
)
def test_steadiness_filter_reports_arm_moving_for_200_ms_after_each_change(changed_arguments):
    results = [validate_pose()] * 3 + [validate_pose(**changed_arguments)] * 3
    assert filter_at_10_hz(results) == ["arm_moving", "arm_moving", None] * 2


def test_steadiness_filter_restarts_after_a_result_without_a_target():
    pointing_result = validate_pose()
    results = [pointing_result, pointing_result, validate_idle_pose(), pointing_result]
    assert filter_at_10_hz(results) == ["arm_moving", "arm_moving", "arms_idle", "arm_moving"]


@pytest.mark.parametrize("arm", Side)
def test_low_arm_toward_a_chest_high_camera_gives_a_target(arm):
    result = validate_pose(arm=arm, **LOW_END_ON_GESTURE)
    assert result.target == pytest.approx((3 - 1.2 * STATURE_M, -0.1 * STATURE_M * arm.sign))
