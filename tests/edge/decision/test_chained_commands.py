"""A command for which the user is too near to be read, or out of view."""

import math

import pytest

from edge.pointing.result import NO_PERSON_RESULT, PointingReason
from tests.support.decision_world import DecisionWorld

MIN_READABLE_DISTANCE_M = 1.6


def create_world(near_reason, **options):
    """The camera reports `near_reason` for a near user, who stands 1.1 m ahead."""

    def reject_near_user(result):
        if result.user is None or math.hypot(*result.user) > MIN_READABLE_DISTANCE_M:
            return result
        return result.with_rejection(near_reason)

    world = DecisionWorld(user_position=(1.1, 0), pointed_spot=(-0.2, 0), **options)
    world.edit_result = reject_near_user
    return world


@pytest.mark.parametrize("reason", [PointingReason.TOO_CLOSE, PointingReason.BACK_TURNED])
def test_robot_without_a_lidar_asks_the_user_to_step_back_and_waits(reason):
    world = create_world(reason)
    world.say_command("go")
    world.run_for(5)
    assert world.event_names == ["heard", "step_back"]
    assert world.pose == (0, 0, 0)
    world.user_position = (2, 0)
    assert world.run_until_idle() == "arrived"


def test_robot_with_a_lidar_backs_up_and_then_reads_the_gesture():
    world = create_world(PointingReason.TOO_CLOSE, has_lidar=True)
    world.say_command("go")
    assert world.run_until_idle() == "arrived"
    assert world.event_names == ["heard", "reversing", "target", "driving", "arrived"]
    assert world.measure_distance_to(world.pointed_spot) < 0.15


def test_robot_does_not_back_into_furniture():
    world = create_world(PointingReason.TOO_CLOSE, has_lidar=True)
    world.furniture_legs = [complex(-0.33, 0)]
    world.run_for(0.5)
    world.say_command("go")
    assert world.run_until_idle() == "too_close"
    assert world.event_names == ["heard", "step_back", "refused"]
    assert world.pose == (0, 0, 0)


def test_robot_does_not_search_while_a_remembered_user_is_close_ahead():
    world = DecisionWorld(user_position=(1.3, 0), pointed_spot=None)
    world.say_command("come")
    world.run_until_idle()
    world.edit_result = lambda _: NO_PERSON_RESULT
    world.say_command("go")
    world.run_until_idle()
    assert "step_back" in world.event_names
    assert "turning" not in world.event_names


def test_robot_turns_straight_to_a_remembered_user():
    world = DecisionWorld(user_position=(3, 0), pointed_spot=None)
    world.say_command("go")
    world.run_until_idle()
    world.robot.send_goal(None, turn_rad=1.5)
    world.robot.is_renewing = True
    world.run_for(4)
    world.robot.is_renewing = False
    world.events.clear()
    world.pointed_spot = (0.5, 0)
    world.say_command("go")
    assert world.run_until_idle() == "arrived"
    assert world.event_names.count("turning") == 1
