"""The client, bridge and watchdog as real processes, with a simulated base on a real pty."""

import contextlib
import math
import os
import signal
import time
from pathlib import Path

import pytest

from firmware_bridge import runtime_files
from firmware_bridge.client import BridgeClient
from firmware_bridge.config import BaseConfig, Limits
from firmware_bridge.emergency_stop import stop_all_bases
from firmware_bridge.errors import DeviceError
from firmware_bridge.events import RefusedEvent, TripEvent
from firmware_bridge.protocol import EventMessage, MotionGoal
from firmware_bridge.reasons import StopReason
from firmware_bridge.simulated.pty import run_simulated_base
from tests.support.faults import (
    STOPPING_FAULTS,
    UNPLUGGED_FAULT,
    format_base_section,
    get_watchdog_pid,
    inject_fault,
    open_bridge_socket,
    send_signal,
    start_drive,
)
from tests.support.waiting import wait_until

pytestmark = pytest.mark.realtime

# The longest timeout is 0.25 s, and the wheels coast for about 0.15 s. `bench.faults` measures it.
MAX_STOP_TIME_S = 0.6
CREATE2_PASSIVE_MODE = 1


@pytest.mark.parametrize("fault", [fault for fault in STOPPING_FAULTS if fault != UNPLUGGED_FAULT])
def test_base_without_timeout_stops_promptly_after_fault_and_stays_stopped(fault):
    outcome = inject_fault("create2", fault)
    assert outcome.stop_time_s < MAX_STOP_TIME_S
    assert not outcome.has_resumed


def test_replugged_base_is_stopped_under_its_new_port_name():
    assert not inject_fault("create2", UNPLUGGED_FAULT).has_resumed


@pytest.mark.parametrize("base_name", ["ros_arduino", "ugv_rover", "yonder"])
def test_goto_arrives_at_target(base_name, yonder, tmp_path):
    with run_simulated_base(base_name) as base:
        (tmp_path / "robot.toml").write_text(format_base_section(base.config))
        process = yonder("goto", 0.4, -0.15, "--config", "robot.toml", "--json")
    assert (process.returncode, process.records[-1]["event"]) == (0, "arrived")
    assert math.dist(base.board.chassis.pose.point, (0.4, -0.15)) < 0.06
    assert base.board.violations == []


def test_stop_command_ends_another_programs_trip(yonder):
    with start_drive("create2") as drive:
        assert yonder("stop", "--json").records[0]["ports"] == [drive.base.config.port]
        assert drive.client.wait(10) == 1
        assert wait_until(lambda: not drive.chassis.is_moving, 2)


@pytest.mark.parametrize("use_config", [False, True])
def test_stop_command_stops_base_after_all_processes_were_killed(yonder, use_config):
    with start_drive("create2") as drive:
        pids = (get_watchdog_pid(drive.bridge_pid), drive.client.pid, drive.bridge_pid)
        # Freeze them all first, so that none can react to the death of another.
        for signal_number in (signal.SIGSTOP, signal.SIGKILL):
            for pid in pids:
                send_signal(pid, signal_number)
        assert not wait_until(lambda: not drive.chassis.is_moving, 0.6)
        options = []
        if use_config:
            socket_path = runtime_files.get_socket_path(drive.base.config)
            runtime_files.get_base_record_path(socket_path).unlink()
            options = ["--config", drive.config_path]
        assert yonder("stop", *options).returncode == 0
        assert wait_until(lambda: not drive.chassis.is_moving, 2)


def receive_trip_events(bridge, request):
    """Send `request`, then yield trip events for up to 100 seconds without renewing the lease."""
    bridge.send_request(request)
    for _ in range(100):
        for reply in bridge.receive_replies(1):
            if isinstance(reply, EventMessage) and isinstance(reply.event, TripEvent):
                yield reply.event


@pytest.mark.parametrize(
    ("victim", "signal_number", "expected_reason"),
    [
        ("watchdog", signal.SIGKILL, StopReason.WATCHDOG_LOST),
        ("bridge", signal.SIGTERM, StopReason.BRIDGE_CLOSING),
        ("client", signal.SIGKILL, StopReason.CLIENT_DISCONNECTED),
    ],
)
def test_bridge_ends_trip_when_a_process_exits(victim, signal_number, expected_reason):
    with start_drive("create2") as drive, open_bridge_socket(drive.base.config) as observer:
        observer.settimeout(5)
        observer.recv(8192)  # the bridge has accepted the connection
        pids = {
            "watchdog": get_watchdog_pid(drive.bridge_pid),
            "bridge": drive.bridge_pid,
            "client": drive.client.pid,
        }
        send_signal(pids[victim], signal_number)
        packets = iter(lambda: observer.recv(8192).decode(), "")
        assert f'"{expected_reason}"' in next(packet for packet in packets if "stopped" in packet)
        assert drive.client.wait(10) != 0
        assert wait_until(lambda: not drive.chassis.is_moving, 2)


@pytest.mark.parametrize(
    "packet",
    [b"\xff\xfe", b"[" * 8000, b'{"type":"Go","trip":1}', b"x" * 100_000],
    ids=["not UTF-8", "deeply nested", "incomplete goal", "oversized"],
)
def test_malformed_packet_from_another_client_does_not_end_trip(packet):
    with start_drive("create2") as drive, open_bridge_socket(drive.base.config) as connection:
        connection.send(packet)
        assert wait_until(lambda: drive.chassis.pose.x > 0.5, 5)


def test_bridge_exits_with_its_last_client_and_leaves_create2_passive():
    runtime_directory = runtime_files.get_runtime_directory()
    with start_drive("create2") as drive:
        drive.client.terminate()
        assert wait_until(
            lambda: {path.suffix for path in runtime_directory.iterdir()} == {".lock"}, 5
        )
        assert wait_until(lambda: drive.base.board.mode == CREATE2_PASSIVE_MODE, 2)


def test_world_writable_runtime_directory_is_rejected():
    Path(os.environ["YONDER_RUNTIME"]).chmod(0o777)
    with pytest.raises(DeviceError, match="world-writable"):
        runtime_files.get_runtime_directory()


def test_watchdog_stops_replugged_create2_after_its_bridge_has_exited(yonder):
    with start_drive("create2") as drive:
        drive.base.unplug()
        assert drive.client.wait(10) == 1
        assert yonder("stop").returncode == 1
        assert drive.chassis.is_moving
        drive.base.plug_in()
        assert wait_until(lambda: not drive.chassis.is_moving, 3)


def test_stop_command_fails_if_another_users_bridge_holds_the_port(yonder, tmp_path):
    with start_drive("create2") as drive:
        environment = {**os.environ, "YONDER_RUNTIME": str(tmp_path / "other")}
        process = yonder("stop", "--config", drive.config_path, env=environment)
        assert process.returncode == 1
        assert "may drive on" in process.stderr


def test_stop_command_cancels_goal_whose_bridge_had_not_started():
    request_time_s = time.monotonic()
    stop_all_bases()
    with contextlib.closing(BridgeClient(BaseConfig(driver="sim"), Limits())) as bridge:
        goal = MotionGoal(
            trip_id=1,
            odometry_epoch=bridge.wait_until_ready().odometry_epoch,
            request_time_s=request_time_s,
            target=(1, 0),
        )
        event = next(receive_trip_events(bridge, goal))
    assert isinstance(event, RefusedEvent)
    assert event.reason is StopReason.STOP_REQUESTED


def test_client_with_other_limits_than_the_running_bridge_is_rejected(yonder, tmp_path):
    with start_drive("create2") as drive:
        (tmp_path / "slow.toml").write_text(
            format_base_section(drive.base.config) + "[limits]\nspeed_mps = 0.05"
        )
        assert (
            "other [base], [lidar] or [limits]"
            in yonder("goto", 1, 0, "--config", "slow.toml").stderr
        )
