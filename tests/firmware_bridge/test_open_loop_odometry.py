"""Bases without encoders: corrections by a camera or a lidar, stalls, and the uncertainty."""

import math
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from firmware_bridge.arrays import build_unit_vectors
from firmware_bridge.config import BaseConfig
from firmware_bridge.connection import BaseConnection
from firmware_bridge.geometry import Pose
from firmware_bridge.odometry.scan_matching import ScanMatcher
from firmware_bridge.protocol import CameraTurn
from firmware_bridge.reasons import StopReason
from firmware_bridge.simulated.catalogue import BOARDS
from firmware_bridge.simulated.lidar import SimulatedLidar
from firmware_bridge.simulated.rig import SimulatedRobot
from tests.support.trips import start_straight_trip

SCAN_ANGLES_RAD = np.linspace(0, math.tau, 450, endpoint=False)


def measure_room(pose, angles_rad, half_length_m=3.0):
    """Return noisy ranges in an empty room that is 4 m wide, with the origin at its center."""
    directions = build_unit_vectors(pose.heading + angles_rad + 1e-9)
    walls_m = np.sign(directions) * (half_length_m, 2.0) - pose.point
    ranges_m = (walls_m / directions).min(axis=1)
    return ranges_m + np.random.default_rng(round(abs(pose.x) * 1e6)).normal(0, 0.01, len(ranges_m))


def scan_room(pose, half_length_m=3.0):
    ranges_m = measure_room(pose, SCAN_ANGLES_RAD, half_length_m)
    return (build_unit_vectors(SCAN_ANGLES_RAD) * ranges_m[:, None])[ranges_m < 12]


def create_robot(sensor, *, is_calibrated=True):
    """Return a JetBot whose right motor is 6% faster than its config says."""
    board = BOARDS["jetbot"](random.Random(0))
    board.chassis.wheels[1].motor_gain *= 1.06
    if not is_calibrated:
        board.config = replace(board.config, motor_balance=None)
    robot = SimulatedRobot(board, lidar=SimulatedLidar(measure_room) if sensor == "lidar" else None)
    if sensor != "camera":
        robot.camera = None
    return robot.connect()


@pytest.mark.parametrize(
    ("sensor", "min_error_m", "max_error_m"),
    [(None, 0.2, 1), ("camera", 0, 0.15), ("lidar", 0, 0.05)],
)
def test_sensor_holds_the_heading_and_narrows_the_uncertainty(sensor, min_error_m, max_error_m):
    robot = create_robot(sensor)
    robot.send_goal((1.2, 0))
    event = robot.run_until_trip_ends()
    assert min_error_m <= math.dist(robot.chassis.pose.point, (1.2, 0)) <= max_error_m
    assert min_error_m <= event.odometry_uncertainty_m <= 1.5 * max_error_m


def test_blind_uncalibrated_base_stops_before_its_uncertainty_reaches_a_person():
    robot = create_robot(None, is_calibrated=False)
    robot.send_goal((3, 0), ((2, 1.2),))
    assert robot.run_until_trip_ends().reason is StopReason.POSITION_UNCERTAIN
    assert min(math.dist(point, (2, 1.2)) for point in robot.path) > 0.5


@pytest.mark.parametrize(
    ("sensor", "wheel_count", "fault"),
    [
        ("camera", 1, {"is_jammed": True}),
        ("camera", 1, {"motor_sign": -1}),
        ("lidar", 2, {"is_jammed": True}),
    ],
)
def test_jammed_or_reversed_motor_ends_the_trip(sensor, wheel_count, fault):
    robot = create_robot(sensor)
    for wheel in robot.chassis.wheels[:wheel_count]:
        vars(wheel).update(fault)
    robot.send_goal((2, 0))
    assert robot.run_until_trip_ends().reason is StopReason.STALL
    assert math.hypot(*robot.chassis.pose.point) < 0.3


def test_camera_turn_is_ignored_while_the_robot_stands():
    robot = create_robot(None)
    turn = CameraTurn(start_time_s=robot.now_s - 0.2, end_time_s=robot.now_s, turn_rad=0.2)
    robot.connection.observe_camera_turn(turn)
    assert robot.connection.pose == Pose()


@pytest.mark.parametrize(
    ("start_offset_s", "end_offset_s", "turn_rad"),
    [(-0.2, 0, math.nan), (-0.2, 0, 3), (0, -0.2, 0.1), (-60, 0, 0.1), (0, 60, 0.1), (-1, 0, 0.1)],
    ids=["NaN", "too fast", "backward", "too old", "future", "already measured"],
)
def test_implausible_camera_turn_is_ignored(start_offset_s, end_offset_s, turn_rad):
    robot = start_straight_trip("jetbot")
    pose = robot.connection.pose
    turn = CameraTurn(
        start_time_s=robot.now_s + start_offset_s,
        end_time_s=robot.now_s + end_offset_s,
        turn_rad=turn_rad,
    )
    robot.connection.observe_camera_turn(turn)
    assert robot.connection.pose == pose


@settings(max_examples=15, deadline=None)
@given(st.tuples(*[st.floats(-0.1, 0.1)] * 3))
def test_scan_matcher_recovers_the_pose_although_a_person_has_moved(offset):
    true_pose = Pose(0.1 + offset[0], offset[1], 0.2 + offset[2])
    matcher = ScanMatcher()
    matcher.set_reference(scan_room(Pose()), Pose())
    points = scan_room(true_pose)
    points[40:90] *= 0.9
    match = matcher.match_scan(points, Pose(0.1, 0, 0.2))
    assert match.has_distance
    assert match.pose == pytest.approx(true_pose, abs=0.015)


def test_scan_matcher_keeps_the_odometry_along_a_corridor():
    matcher = ScanMatcher()
    matcher.set_reference(scan_room(Pose(), 100), Pose())
    match = matcher.match_scan(scan_room(Pose(0.1, 0.05, 0.05), 100), Pose(0.2, 0, 0))
    assert not match.has_distance
    assert match.pose == pytest.approx((0.2, 0.05, 0.05), abs=0.015)


def test_scan_matcher_gives_no_pose_in_a_round_or_empty_room():
    for points in (2 * build_unit_vectors(SCAN_ANGLES_RAD), np.empty((0, 2))):
        matcher = ScanMatcher()
        matcher.set_reference(points, Pose())
        assert matcher.match_scan(points, Pose()) is None


def test_base_of_none_is_ready_at_the_origin_whatever_its_port():
    config = BaseConfig(driver="none", port="/dev/ttyUSB0")
    connection = BaseConnection(config)
    for now_s in (0, 0.04):
        connection.read_telemetry(now_s)
    assert (connection.is_ready, connection.pose) == (True, Pose())
    assert connection.driver.resolve_config().port == "none"
