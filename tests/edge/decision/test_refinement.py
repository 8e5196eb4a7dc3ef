"""Refinement of a target during the drive, and corrections after it."""

import cmath
from dataclasses import replace

import numpy as np
import pytest

from edge.config import Config, PointingConfig
from edge.decision.target_refinement import TargetRefiner
from edge.pointing.result import PointingResult, PointingStatus
from firmware_bridge.geometry import Pose
from tests.support.decision_world import DecisionWorld

CHILD_RANGE_FACTOR = 1.25


def scale_scene(result):
    """Report everything too far away, as for a child who is taken for an adult."""

    def scale(point):
        return point and (point[0] * CHILD_RANGE_FACTOR, point[1] * CHILD_RANGE_FACTOR)

    return replace(
        result,
        target=scale(result.target),
        user=scale(result.user),
        people=tuple(map(scale, result.people)),
        nearest_positions=result.people,
    )


def run_command(world, command):
    world.say_command(command)
    assert world.run_until_idle() == "arrived"


@pytest.mark.parametrize(("is_enabled", "expected_error_m"), [(True, 0), (False, 0.35)])
def test_lidar_range_corrects_the_target_unless_refinement_is_off(is_enabled, expected_error_m):
    config = Config(pointing=PointingConfig(refine_target=is_enabled))
    world = DecisionWorld(pointed_spot=(1.3, 0.5), config=config, has_lidar=True)
    world.edit_result = scale_scene
    run_command(world, "go")
    assert world.measure_distance_to((1.3, 0.5)) == pytest.approx(expected_error_m, abs=0.08)


@pytest.mark.parametrize("has_user_moved", [False, True])
def test_robot_returns_to_a_childs_spot_after_its_view_on_arrival(has_user_moved):
    spot = (1.2, 1.2)
    world = DecisionWorld(user_position=(2.4, 0), pointed_spot=spot)
    world.edit_result = scale_scene
    world.say_command("go")
    world.run_for(3)
    world.pointed_spot = None
    if has_user_moved:
        world.user_position = (2.8, -0.4)
    assert world.run_until_idle() == "arrived"
    assert world.event_names.count("arrived") == 1
    assert world.event_names.count("driving") == (1 if has_user_moved else 2)
    assert world.measure_distance_to(spot) == pytest.approx(0.42 * has_user_moved, abs=0.1)


def test_gesture_after_the_arm_was_lowered_does_not_move_the_target():
    world = DecisionWorld(pointed_spot=(1.5, 0))
    world.say_command("go")
    world.run_for(0.2)
    world.pointed_spot = None
    world.run_for(0.5)
    world.pointed_spot = (1.5, 0.4)
    assert world.run_until_idle() == "arrived"
    assert world.measure_distance_to((1.5, 0)) < 0.08


def test_user_who_walks_away_does_not_take_the_target_along():
    world = DecisionWorld(pointed_spot=(1.5, 0))
    world.say_command("go")
    world.run_for(1)
    world.pointed_spot = None
    world.user_velocity_mps = (0.2, 0.2)
    assert world.run_until_idle() == "arrived"
    assert world.measure_distance_to((1.5, 0)) < 0.12


def test_second_gesture_near_the_first_corrects_it_and_a_distant_one_does_not():
    world = DecisionWorld(pointed_spot=(0.6, 0))
    run_command(world, "go")
    world.pointed_spot = (0.6, 0.5)
    run_command(world, "go")
    assert 0.25 < world.pose.y < 0.45
    (style,) = world.decision.state.aim_styles
    assert style.turn_rad < 0
    world.pointed_spot = (1.5, 0)
    run_command(world, "go")
    assert world.decision.state.aim_styles == (style,)


@pytest.mark.parametrize("is_same_person", [True, False])
def test_nudge_changes_the_later_targets_of_that_person_only(is_same_person):
    world = DecisionWorld(user_position=(2.6, 0), pointed_spot=(0.5, 0))
    run_command(world, "go")
    run_command(world, "closer")
    if not is_same_person:
        world.user_color = world.bystander_color
    world.pointed_spot = (1.8, 1.5)
    world.say_command("go")
    world.run_for(0.1)
    expected_radius_m = 1.7 * (0.955 if is_same_person else 1)
    target_event = [event for event in world.events if event.event == "target"][-1]
    assert target_event.radius_m == pytest.approx(expected_radius_m, abs=0.03)


def build_reading(camera_pose, user, target):
    return PointingResult(
        status=PointingStatus.POINTING,
        user=camera_pose.to_local((user.real, user.imag)),
        target=camera_pose.to_local((target.real, target.imag)),
        uncertainty_m=1.0,
    )


@pytest.mark.parametrize("seed", range(5))
def test_two_viewpoints_reduce_the_errors_along_their_lines_of_sight(seed):
    rng = np.random.default_rng(seed)
    user, target = (complex(*rng.uniform(-2, 2, 2)) for _ in range(2))
    first_direction_rad = rng.uniform(-3, 3)
    refiner = TargetRefiner()
    for direction_rad in (first_direction_rad, first_direction_rad + cmath.pi / 2):
        camera = user - cmath.rect(3, direction_rad)
        pose = Pose(camera.real, camera.imag, rng.uniform(-3, 3))
        reading = build_reading(pose, user, target + cmath.rect(0.4, direction_rad))
        assert refiner.add_reading(reading, pose, (user.real, user.imag))
    assert not refiner.add_reading(
        build_reading(pose, user, target + 2), pose, (user.real, user.imag)
    )
    assert abs(complex(*refiner.estimate_target((user.real, user.imag))) - target) < 0.14
