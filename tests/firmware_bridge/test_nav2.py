"""`[base] navigator = "nav2"`, with the node's control logic and a simulated Nav2."""

import math
import random

import pytest

from firmware_bridge.config import BaseConfig
from firmware_bridge.protocol import LeaseRenewal, StopRequest
from firmware_bridge.reasons import StopReason
from firmware_bridge.simulated.rig import SimulatedRobot
from firmware_bridge.simulated.ros2 import Ros2Robot
from tests.support.trips import assert_stops_permanently


@pytest.fixture
def robot():
    board = Ros2Robot(random.Random(0), BaseConfig(driver="ros2", navigator="nav2"))
    board.set_counters_near_wrap(0)  # the robot's odometry frame differs from the bridge's
    return SimulatedRobot(board).connect()


def start_drive(robot):
    robot.send_goal((3, 0))
    robot.run_for(1)
    assert robot.chassis.is_moving
    robot.board.published_velocities.clear()


def test_nav2_gets_the_goal_and_the_speed_limit_and_drives_alone(robot):
    robot.send_goal((1, 0.5), face_point=(1, 3))
    robot.board.published_velocities.clear()
    start_heading_rad = robot.board.odometry_pose.heading
    robot.run_for(2)

    goal = robot.board.goal
    assert goal.max_speed == 0.15
    assert math.remainder(goal.heading - start_heading_rad, math.tau) == pytest.approx(math.pi / 2)
    assert robot.board.published_velocities == []
    assert robot.run_until_trip_ends().event == "arrived"
    assert math.dist(robot.chassis.pose.point, (1, 0.5)) < 0.12


def test_second_trip_does_not_take_the_outcome_of_the_first(robot):
    for target in ((0.4, 0), (0.8, 0)):
        robot.send_goal(target)
        assert robot.run_until_trip_ends().event == "arrived"
    assert robot.chassis.pose.x > 0.65


def test_refined_target_replaces_the_goal(robot):
    start_drive(robot)
    renewal = LeaseRenewal(send_time_s=robot.now_s, target=(1, 0.4))
    robot.controller.handle_request(renewal, robot, robot.now_s)
    robot.run_until_trip_ends()
    assert math.dist(robot.chassis.pose.point, (1, 0.4)) < 0.12


def test_stop_cancels_the_goal(robot):
    start_drive(robot)
    robot.controller.handle_request(StopRequest(), None, robot.now_s)
    assert_stops_permanently(robot, StopReason.STOP_REQUESTED)
    assert robot.board.goal is None


@pytest.mark.parametrize("attribute", ["is_renewing", "is_ticking", "is_plugged_in"])
def test_dead_yonder_cancels_the_goal(attribute, robot):
    start_drive(robot)
    setattr(robot, attribute, False)
    robot.run_for(0.48)
    assert robot.board.goal is None
    assert not robot.chassis.is_moving


def test_goal_that_nav2_gives_up_is_unreachable(robot):
    start_drive(robot)
    robot.board.goal_status = "failed"
    assert_stops_permanently(robot, StopReason.UNREACHABLE)


def test_goal_is_moved_clear_of_a_person(robot):
    robot.send_goal((1.5, 0), person_positions=((1.6, 0),))
    assert robot.run_until_trip_ends().event == "arrived"
    assert math.dist(robot.chassis.pose.point, (1.6, 0)) > 0.67


def test_gate_stops_nav2_before_a_person(robot):
    robot.send_goal((3, 0), person_positions=((1.2, 0),))
    assert robot.run_until_trip_ends().reason is StopReason.BLOCKED
    assert math.dist(robot.chassis.pose.point, (1.2, 0)) > 0.6


def test_nav2_may_turn_away_from_a_person_who_is_too_near(robot):
    robot.send_goal((-1, 0.1), person_positions=((0.6, 0),))
    assert robot.run_until_trip_ends().event == "arrived"


def test_gate_stops_nav2_that_ignores_the_speed_limit(robot):
    start_drive(robot)
    robot.board.goal = robot.board.goal._replace(max_speed=0.65)
    assert robot.run_until_trip_ends().reason is StopReason.OVERSPEED


def test_rotation_does_not_use_nav2(robot):
    robot.send_goal(None, turn_rad=0.5)
    assert robot.run_until_trip_ends().event == "turned"
    assert robot.chassis.pose.heading == pytest.approx(0.5, abs=0.1)
