"""The task for "robot follow me"."""

from dataclasses import replace

import pytest

from edge.config import Config
from firmware_bridge.config import Limits
from tests.support.decision_world import DecisionWorld
from tests.support.tracking_scenes import BLUE, RED


def start_following(user_position=(2, 0), **options):
    world = DecisionWorld(user_position, pointed_spot=None, **options)
    world.say_command("follow")
    while len(world.events) < 3:
        world.run_for(0.2)
    assert world.event_names == ["heard", "following", "driving"]
    return world


def test_robot_keeps_its_distance_behind_the_caller_until_stop():
    world = start_following()
    world.user_velocity_mps = (0.15, 0.1)
    world.run_for(6)
    world.user_velocity_mps = (0, 0)
    world.run_for(4)
    assert world.measure_distance_to(world.user_position) == pytest.approx(1.2, abs=0.15)
    assert world.core.status.followed_person_id == world.events[1].person_id
    world.say_command("stop")
    assert world.run_until_idle() == "stop_requested"


def test_robot_without_obstacle_sensors_stays_near_the_callers_path_at_a_corner():
    world = start_following(user_position=(2.4, 0))
    world.run_for(0.7)
    world.user_velocity_mps = (0, 0.3)
    world.run_for(8)
    assert not world.decision.is_idle
    # Straight pursuit passes 0.72 m inside the corner.
    assert max(min(y, 2.4 - x) for x, y in world.robot.path) < 0.62


@pytest.mark.parametrize("alone_duration_s", [0.5, 1.3])
def test_person_who_is_alone_in_the_first_frames_only_is_not_followed(alone_duration_s):
    world = DecisionWorld(pointed_spot=None)
    world.say_command("follow")
    world.run_for(alone_duration_s)
    world.bystander_positions = ((4, 1),)
    assert world.run_until_idle() == "several_people"


@pytest.mark.parametrize(("delay_s", "is_stopped"), [(0.5, True), (2.5, False)])
def test_signal_of_somebody_who_was_hidden_ends_a_task_that_has_just_started(delay_s, is_stopped):
    world = start_following(user_position=(3, 0))
    world.run_for(delay_s)
    # The first person of a frame is the one who signals.
    world.bystander_positions = (world.user_position,)
    world.bystander_color = RED
    world.user_position = (4.5, 0.8)
    world.user_color = BLUE
    world.pointed_spot = (4, 2)
    world.run_for(0.5)
    assert world.decision.is_idle == is_stopped
    assert (getattr(world.events[-1], "reason", None) == "several_people") == is_stopped


def test_robot_waits_for_a_caller_who_is_undetected_for_a_few_seconds():
    world = start_following(user_position=(4.5, 0))
    world.user_position = None
    world.run_for(3)
    position = world.pose.point
    world.run_for(1)
    assert world.measure_distance_to(position) < 0.03
    world.user_position = (4.5, 0)
    world.run_for(3)
    assert not world.decision.is_idle
    assert world.measure_distance_to(position) > 0.2


def test_robot_looks_for_the_caller_on_the_side_where_they_left_its_view():
    world = start_following(user_position=(1.3, 0))
    world.user_position = (1.2, 0.5)
    world.run_for(0.2)
    world.user_position = (0.3, 1.4)
    world.run_for(9)
    assert not world.decision.is_idle
    assert abs(world.pose.get_bearing_to(world.user_position)) < 0.4


def test_robot_halts_as_soon_as_the_tracker_stops_reporting_the_caller():
    world = start_following(user_position=(4.5, 0))
    world.run_for(1)
    world.user_position = None
    world.core._tracker.clear_tracks()
    world.run_for(1)
    assert not world.robot.chassis.is_moving
    assert not world.decision.is_idle


def test_following_ends_at_the_time_limit():
    world = start_following(config=Config(limits=Limits(follow_s=5)))
    assert world.run_until_idle() == "too_long"


def test_robot_stops_when_the_caller_is_lost():
    world = start_following()
    world.user_position = None
    assert world.run_until_idle() == "person_lost"


def test_robot_does_not_adopt_a_stranger_who_replaces_the_caller():
    world = start_following(user_position=(4, 0))
    world.user_color = BLUE
    world.run_for(1)
    position = world.pose.point
    assert world.run_until_idle() in ("person_ambiguous", "person_lost")
    assert world.measure_distance_to(position) < 0.03


def test_robot_stops_when_a_person_in_the_same_colors_stands_with_the_caller():
    world = start_following(user_position=(4, 0))
    world.bystander_color = RED
    for step in range(11):
        world.bystander_positions = ((4, 1 - step / 10),)
        world.run_for(0.12)
    assert world.run_until_idle() == "person_ambiguous"


def test_robot_waits_for_a_person_who_comes_between():
    world = start_following(user_position=(4, 0))
    world.bystander_positions = ((2.5, 0.4),)
    world.run_for(1)
    pose = world.pose
    world.run_for(1.5)
    assert world.pose == pytest.approx(pose, abs=0.02)


def test_legs_alone_are_not_followed_for_long():
    world = start_following(has_lidar=True)
    world.edit_result = lambda result: replace(result, user=None, people=())
    world.run_for(8)
    assert not world.decision.is_idle
    assert world.run_until_idle() == "person_lost"


@pytest.mark.parametrize(
    ("options", "bystander_positions", "expected_reason"),
    [({}, ((3, 1),), "several_people"), ({"has_live_camera": False}, (), "unable")],
)
def test_follow_is_refused_without_motion(options, bystander_positions, expected_reason):
    world = DecisionWorld(pointed_spot=None, **options)
    world.bystander_positions = bystander_positions
    world.say_command("follow")
    assert world.run_until_idle() == expected_reason
    assert world.pose == (0, 0, 0)
