"""The `ros2` driver and the parts of the node that need no ROS 2. bench/ros2.py tests the rest."""

import contextlib
import json
import math
import random
import socket
import stat
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firmware_bridge.config import BaseConfig
from firmware_bridge.drivers import create_driver
from firmware_bridge.errors import DeviceError
from firmware_bridge.geometry import Pose
from firmware_bridge.lidar.config import LidarConfig
from firmware_bridge.lidar.ros2_source import RECONNECT_INTERVAL_S, SCAN_TIMEOUT_S
from firmware_bridge.lidar.sources import create_scan_source
from firmware_bridge.motion import VelocityCommand
from firmware_bridge.reasons import StopReason
from firmware_bridge.ros2_link import get_node_socket_path
from firmware_bridge.ros2_node.base_control import BaseController, Odometry
from firmware_bridge.ros2_node.socket_server import SocketServer
from firmware_bridge.ros2_node.wire import (
    MAX_LINE_BYTES,
    MessageDecoder,
    check_version,
    encode_message,
)
from firmware_bridge.simulated.ros2 import Ros2Robot
from tests.support.trips import assert_stops_permanently, start_straight_trip

CONFIG = BaseConfig(driver="ros2")
ZERO = VelocityCommand()
START = {"type": "start", "trip": 1}
GOAL = {"type": "goal", "x": 1, "y": 0, "heading": 0, "max_speed": 0.1}


@pytest.fixture
def board():
    return Ros2Robot(random.Random(0))


@pytest.fixture
def server():
    with contextlib.closing(SocketServer(Path(get_node_socket_path()))) as server:
        yield server


def build_velocity(expiry_s, speed=0.1):
    return {"type": "velocity", "speed": speed, "turn_rate": 0, "expiry_s": expiry_s}


def run_controller(board, *steps):
    """Each step is a time and the messages that arrive then."""
    controller = BaseController(board)
    for now_s, *messages in steps:
        for message in messages:
            controller.handle_message(message, now_s)
        controller.update(now_s)
    return controller


@given(st.lists(st.binary(max_size=20), max_size=5), st.integers(1, 30), st.binary(max_size=30))
def test_messages_survive_any_split_and_garbage_between_them(payloads, chunk_size, garbage):
    data = b"".join(
        garbage.replace(b"{", b"") + encode_message("image", payload_bytes=len(payload)) + payload
        for payload in payloads
    )
    decoder = MessageDecoder()
    chunks = [data[index : index + chunk_size] for index in range(0, len(data), chunk_size)]
    messages = [message for chunk in chunks for message in decoder.decode_messages(chunk)]
    assert [message["payload"] for message in messages] == payloads


@pytest.mark.parametrize(
    "line",
    [
        b'{"type": "a", "payload_bytes": 1e12}',
        b'{"type": "a", "payload_bytes": -1}',
        b'{"type": "%s"}' % (b"a" * MAX_LINE_BYTES),
        b'{"a":' + b"[" * 4000,
        b"{}",
    ],
)
def test_invalid_line_is_skipped(line):
    messages = MessageDecoder().decode_messages(line + encode_message("stop"))
    assert [message["type"] for message in messages] == ["stop"]


def test_other_release_is_refused():
    assert check_version(json.loads(create_driver(CONFIG).encode_handshake())) is None
    assert "another release" in check_version({"version": 0})


@pytest.mark.parametrize(
    "steps",
    [
        [(0, GOAL, build_velocity(0.2))],
        [(1, START, build_velocity(0.9))],
        [(1, START, GOAL, build_velocity(0.9))],
        [(0, START, GOAL)],
        [(0, START, {"type": "stop"}, build_velocity(0.2))],
        [(0, START, {"type": "hello"}, build_velocity(0.2))],
        [(0, START, build_velocity(0.2, speed=math.nan))],
        [(0, START, {"type": "velocity"}, build_velocity(0.2))],
        [(0, START), (0.21, build_velocity(0.4))],
    ],
    ids="no_start expired expired_goal no_lease stop hello nan malformed frozen_node".split(),
)
def test_node_commands_no_motion(steps, board):
    run_controller(board, *steps)
    assert set(board.published_velocities) <= {ZERO}
    assert board.goal is None


def test_node_limits_the_lease_and_does_not_resume(board):
    steps = [(0, START, build_velocity(100)), (0.15,), (0.26,), (0.27, build_velocity(100))]
    run_controller(board, *steps)
    assert board.published_velocities == [VelocityCommand(0.1, 0), ZERO]


def test_zero_is_repeated_until_the_robot_stands_and_no_longer(board):
    controller = run_controller(board, (0, START, {"type": "stop"}))
    for now_s, speed_mps, is_stopping in ((0.5, 0.2, True), (0.6, 0, False)):
        controller.encode_report(Odometry(0, 0, 0, speed_mps, 0), now_s)
        controller.update(now_s)
        assert controller.may_be_moving == is_stopping
    assert board.published_velocities == [ZERO] * 3


def test_idle_node_leaves_cmd_vel_to_other_programs(board):
    run_controller(board, (0, {"type": "hello"}), (1, {"type": "stop"}), (2,))
    assert board.published_velocities == []


def test_trip_that_the_node_ends_does_not_resume():
    robot = start_straight_trip("ros2")
    robot.write(create_driver(CONFIG).stop_bytes)
    assert_stops_permanently(robot, StopReason.BASE_STOPPED)


@pytest.mark.parametrize("jump", [Pose(0.5, 0, 0), Pose(0, 0, 1), Pose(math.nan, 0, 0)])
def test_odometry_jump_ends_the_trip_and_its_epoch(jump):
    robot = start_straight_trip("ros2")
    robot.board.odometry_pose = Pose(*np.add(robot.board.odometry_pose, jump).tolist())
    robot.run_for(0.48)
    assert robot.end_event.reason is StopReason.STALE_ODOMETRY
    assert robot.state.odometry_epoch == 1
    assert not robot.chassis.is_moving


def test_fault_of_the_node_reaches_the_user():
    with pytest.raises(DeviceError, match="start Nav2"):
        create_driver(CONFIG).decode_telemetry(encode_message("fault", message="start Nav2"), 0)


def test_missing_node_names_the_command():
    driver = create_driver(CONFIG)
    assert not driver.is_connected()
    with pytest.raises(DeviceError, match="yonder ros2"):
        driver.open_link()


def test_forced_stop_reaches_the_node(server):
    create_driver(CONFIG).force_stop()
    assert [message["type"] for _, message in server.receive_messages()] == ["stop"]


def test_socket_is_closed_to_other_users_and_to_a_second_node(server):
    path = Path(get_node_socket_path())
    assert not path.stat().st_mode & stat.S_IRWXO
    with pytest.raises(BlockingIOError):
        SocketServer(path)
    assert create_driver(CONFIG).is_connected()


def test_socket_of_a_dead_node_is_replaced():
    with socket.socket(socket.AF_UNIX) as dead_listener:
        dead_listener.bind(get_node_socket_path())
    SocketServer(Path(get_node_socket_path())).close()


def send_scan(server, ranges_m, **changes):
    fields = {"time_s": 9.9, "receive_time_s": 10, "angle_min": -1, "angle_increment": 0.5}
    fields |= {
        "time_increment": 0.01,
        "scan_time": 0.2,
        "range_min": 0.125,
        "range_max": 4,
        **changes,
    }
    payload = np.array(ranges_m, np.float32).tobytes()
    line = encode_message("scan", payload_bytes=len(payload), **fields)
    server.connections[-1].send_line(line + payload)


def connect_scan_source(server):
    source = create_scan_source(LidarConfig(driver="ros2", topic="/front/scan"))
    assert source.read_sweeps(10) == []
    ((_, request),) = server.receive_messages()
    assert (request["kind"], request["topic"]) == ("scan", "/front/scan")
    return source


def test_scan_follows_the_conventions_of_laserscan(server):
    source = connect_scan_source(server)
    send_scan(server, [1, math.inf, math.nan, -math.inf, 0.05, 9])

    (sweep,) = source.read_sweeps(10.1)

    assert sweep.ranges_m.tolist() == [1, 0, 0, 0.125, 0, 0]
    assert sweep.angles_rad.tolist() == [-1, -0.5, 0, 0.5, 1, 1.5]
    assert (sweep.start_time_s, sweep.end_time_s) == pytest.approx((9.9, 9.96))


def test_scan_that_is_stamped_at_its_end_is_not_in_the_future(server):
    source = connect_scan_source(server)
    send_scan(server, [1] * 20, time_s=10, time_increment=0)
    (sweep,) = source.read_sweeps(10.1)
    assert (sweep.start_time_s, sweep.end_time_s) == (9.8, 10)


def test_scan_source_reports_silence_and_invalid_scans_and_reconnects(server):
    source = connect_scan_source(server)
    now_s = 11 + SCAN_TIMEOUT_S
    source.read_sweeps(now_s)
    assert "[lidar] topic" in source.fault
    send_scan(server, [1], angle_increment=math.nan)
    assert source.read_sweeps(now_s) == []
    assert "not finite" in source.fault

    source.read_sweeps(now_s + RECONNECT_INTERVAL_S)
    list(server.receive_messages())
    send_scan(server, [1])

    assert source.read_sweeps(now_s + 1)
    assert source.fault is None
