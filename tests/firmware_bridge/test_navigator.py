"""Floor geometry, path planning and navigation."""

import math
from itertools import pairwise

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from firmware_bridge.config import BaseConfig, Limits
from firmware_bridge.control import navigator as navigator_module
from firmware_bridge.control.navigator import Navigator
from firmware_bridge.control.path_planning import find_nearest_free_point, plan_path
from firmware_bridge.control.surroundings import Surroundings
from firmware_bridge.drivers import create_driver
from firmware_bridge.events import ArrivedEvent
from firmware_bridge.gate import SafetyGate
from firmware_bridge.geometry import Circle, Pose
from firmware_bridge.protocol import LeaseRenewal, MotionGoal
from firmware_bridge.reasons import StopReason
from firmware_bridge.simulated.rig import SimulatedRobot

POINTS = st.tuples(st.floats(-4, 4), st.floats(-4, 4))
CLEARANCE_M = 0.7
# The default person_clearance_m plus the default radius_m.
MIN_PERSON_DISTANCE_M = 0.67
STEP_S = 0.04


@given(POINTS, st.lists(POINTS, max_size=5))
def test_planned_path_keeps_clearance_from_every_person(target, people):
    assume(all(math.hypot(*person) > CLEARANCE_M for person in people))
    circles = [Circle(person, CLEARANCE_M) for person in people]
    end = find_nearest_free_point(target, (0, 0), circles)
    waypoints = plan_path((0, 0), end, circles)
    assume(waypoints)
    assert waypoints[-1] == end
    for (start_x, start_y), (end_x, end_y) in pairwise([(0, 0), *waypoints]):
        for fraction in (index / 40 for index in range(41)):
            point = start_x + (end_x - start_x) * fraction, start_y + (end_y - start_y) * fraction
            assert all(math.dist(point, person) >= CLEARANCE_M - 1e-9 for person in people)


@given(POINTS, st.floats(-7, 7), POINTS)
def test_pose_to_local_inverts_to_world(position, heading, point):
    pose = Pose(*position, heading)
    assert math.dist(pose.to_local(pose.to_world(point)), point) < 1e-9


@given(POINTS)
def test_navigator_reaches_target_within_acceleration_limit(target):
    limits = Limits()
    pose = Pose()
    config = BaseConfig(driver="create2")
    surroundings = Surroundings(SafetyGate(config, limits, create_driver(config)), config.radius_m)
    surroundings.record_pose(pose, 0)
    navigator = Navigator(
        MotionGoal(trip_id=1, odometry_epoch=0, request_time_s=0, target=target),
        surroundings=surroundings,
        limits=limits,
        max_speed_mps=0.3,
        min_person_distance_m=CLEARANCE_M,
    )
    speeds_mps = [0.0]
    while command := navigator.compute_command(surroundings, STEP_S):
        pose = pose.advance(command.speed_mps * STEP_S, command.turn_rate_rad_per_s * STEP_S)
        surroundings.record_pose(pose, len(speeds_mps) * STEP_S)
        speeds_mps.append(command.speed_mps)
        assert len(speeds_mps) < 1000
    assert math.dist(pose.point, target) < 0.07
    assert all(
        abs(after - before) <= limits.acceleration_mps2 * STEP_S + 1e-9
        for before, after in pairwise([*speeds_mps, 0])
    )


def test_target_at_a_persons_feet_is_moved_outside_their_clearance():
    robot = SimulatedRobot("create2").connect()
    robot.send_goal((2, 0), person_positions=((2, 0),))
    assert robot.events[0].goal_offset_m > MIN_PERSON_DISTANCE_M
    assert isinstance(robot.run_until_trip_ends(), ArrivedEvent)
    assert 1.2 < robot.chassis.pose.x < 1.33


def test_path_is_replanned_around_a_person_who_steps_into_it():
    person = (2, 0.1)
    robot = SimulatedRobot("create2").connect()
    robot.send_goal((3.5, 0))
    robot.run_for(2)
    set_person_positions(robot, person)
    assert isinstance(robot.run_until_trip_ends(), ArrivedEvent)
    assert min(math.dist(point, person) for point in robot.path) >= MIN_PERSON_DISTANCE_M


def test_goal_is_refused_when_people_block_every_path():
    robot = SimulatedRobot("create2").connect()
    ring = tuple((math.cos(angle_rad), math.sin(angle_rad)) for angle_rad in range(7))
    robot.send_goal((3, 0), person_positions=ring)
    assert robot.end_event.reason is StopReason.BLOCKED


def test_target_between_three_people_is_reached_through_a_narrow_gap():
    people = ((-2.157, 1.648), (-0.960, 0.820), (-1.105, 2.320))
    robot = SimulatedRobot("create2").connect()
    robot.send_goal((-1.317, 1.527), person_positions=people)
    assert isinstance(robot.run_until_trip_ends(), ArrivedEvent)
    distances_m = [math.dist(point, person) for point in robot.path for person in people]
    assert min(distances_m) >= MIN_PERSON_DISTANCE_M


def test_robot_that_only_rotates_gives_up(monkeypatch):
    monkeypatch.setattr(navigator_module, "MAX_ROTATION_DURATION_S", 1)
    robot = SimulatedRobot("create2").connect()
    robot.send_goal((-1, 0))
    assert robot.run_until_trip_ends().reason is StopReason.OBSTACLE


def test_absurdly_distant_target_is_refused_without_planning():
    robot = SimulatedRobot("create2").connect()
    robot.send_goal((1e300, 0), person_positions=((2, 0),))
    assert robot.end_event.reason is StopReason.TOO_FAR


@pytest.mark.parametrize("side", [-1, 1])
def test_detour_stays_on_the_side_that_the_robot_faces(side):
    person = Circle((1.2, 0.08 * side), CLEARANCE_M)
    assert plan_path((0, 0), (3, 0), [person])[0][1] * side < 0
    assert plan_path((0, 0), (3, 0), [person], heading=0.6 * side)[0][1] * side > 0


def set_person_positions(robot, *positions):
    renewal = LeaseRenewal(send_time_s=robot.now_s, person_positions=positions)
    robot.controller.handle_request(renewal, robot, robot.now_s)


@pytest.mark.parametrize("is_staying", [False, True])
def test_robot_without_obstacle_sensors_waits_before_a_detour(is_staying):
    robot = SimulatedRobot("create2").connect()
    robot.send_goal((3.5, 0))
    robot.run_for(2)
    set_person_positions(robot, (robot.chassis.pose.x + 1, 0))
    robot.run_for(4.5)
    assert abs(robot.chassis.pose.heading) < 0.1
    if not is_staying:
        set_person_positions(robot)
    assert isinstance(robot.run_until_trip_ends(), ArrivedEvent)
    assert (max(abs(y) for _, y in robot.path) > 0.6) == is_staying


def test_time_spent_turning_toward_an_open_path_does_not_count_as_blocked():
    robot = SimulatedRobot("create2", limits=Limits(turn_deg_per_s=20)).connect()
    ring = tuple((math.cos(angle_rad), math.sin(angle_rad)) for angle_rad in range(7))
    robot.send_goal((-2, 0.1))
    for _ in range(2):
        set_person_positions(robot, *ring)
        robot.run_for(1)
        set_person_positions(robot)
        robot.run_for(4)
    assert isinstance(robot.run_until_trip_ends(), ArrivedEvent)
