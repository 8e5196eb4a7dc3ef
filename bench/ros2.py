"""The ROS 2 node on real rclpy and Fast DDS: trips, faults, sensors and a spoken stop.

Usage: python -m bench.ros2 [--distro jazzy|kilted] [--environment DIRECTORY] [CHECK...]

It needs root, micromamba, CMake, a C++ compiler and YONDER_DATA. It exits with 1 if a check fails.
"""

import argparse
import contextlib
import json
import math
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import soundfile

from bench import ros2_environment
from bench.ros2_environment import PeerRobot, list_child_pids, run_node, run_peer_robot, run_yonder
from bench.tables import print_table
from edge.sim.demo import SCENE_PATH, load_scene_ground_truth
from firmware_bridge.config import BaseConfig
from firmware_bridge.drivers import create_driver
from firmware_bridge.emergency_stop import stop_all_bases
from tests.support import speech
from tests.support.faults import get_bridge_pid, open_bridge_socket, send_signal
from tests.support.waiting import wait_until

MAX_STOP_TIME_S = 0.5
RESUME_TIMEOUT_S = 1.3
TIMEOUT_S = 30
SPEED_MPS = 0.3
TRIP_TARGET = (0.6, -0.4)
MAX_TRIP_ERROR_M = 0.12
MAX_PERCEPTION_ERROR_M = 0.5
SPOKEN_STOP_DELAY_S = 4
# The name of a check -> the robot's cmd_vel type, and `[base] navigator`.
MODES = {
    "Twist": ("Twist", "yonder"),
    "TwistStamped": ("TwistStamped", "yonder"),
    "Nav2": ("TwistStamped", "nav2"),
}
SERVICE_CHECK = "service"
SERVICE_CONFIG = """\
[camera]
source = "ros2"
height_m = {height_m}
pitch_down_deg = {pitch_down_deg}
[lidar]
driver = "ros2"
[pointing]
refine_target = false  # the peer's picture does not change as it moves
[voice]
file = "speech.wav"
sounds = false
"""


@dataclass(kw_only=True)
class Drive:
    robot: PeerRobot
    pids: dict[str, int]


@contextlib.contextmanager
def signal_process(drive: Drive, *, name: str, signal_number: int) -> Iterator[None]:
    send_signal(drive.pids[name], signal_number)
    yield
    send_signal(drive.pids[name], signal.SIGCONT)


@contextlib.contextmanager
def pause_odometry(drive: Drive) -> Iterator[None]:
    drive.robot.send_line("odometry")
    yield
    drive.robot.send_line("odometry")


def create_action(action: Callable[[Drive], object]):
    """Return a fault that has no end."""
    return lambda drive: contextlib.nullcontext(action(drive))


FAULTS = {
    "`yonder stop`": create_action(lambda _: stop_all_bases()),
    "`/yonder/stop`": create_action(lambda drive: drive.robot.send_line("stop")),
    "Odometry ends": pause_odometry,
    "SIGTERM, node": partial(signal_process, name="node", signal_number=signal.SIGTERM),
    **{
        f"{signal_number.name}, {name}": partial(
            signal_process, name=name, signal_number=signal_number
        )
        for name in ("decision process", "bridge", "node", "node's watchdog")
        for signal_number in (signal.SIGKILL, signal.SIGSTOP)
    },
}


def write_config(directory: Path, navigator: str, text: str = "") -> Path:
    path = directory / "robot.toml"
    path.write_text(
        f'{text}[base]\ndriver = "ros2"\nnavigator = "{navigator}"\n'
        f"[limits]\nblind_speed_mps = {SPEED_MPS}\n"
    )
    return path


def measure_trip(robot: PeerRobot, config_path: Path) -> str:
    expected = robot.pose.to_world(TRIP_TARGET)
    arguments = ["goto", *TRIP_TARGET, "--config", config_path]
    with run_yonder(*arguments, stdout=subprocess.DEVNULL) as client:
        has_arrived = client.wait(TIMEOUT_S) == 0
    wait_until(lambda: not robot.is_moving, MAX_STOP_TIME_S)
    error_m = math.dist(robot.pose.point, expected)
    return f"{error_m:.2f} m off" + ("" if has_arrived and error_m < MAX_TRIP_ERROR_M else " FAILS")


def measure_fault(robot: PeerRobot, node: subprocess.Popen, config_path: Path, name: str) -> str:
    """Return the time from a fault at full speed until the robot stands."""
    base = create_driver(BaseConfig(driver="ros2")).resolve_config()
    with run_yonder("goto", 3, 0, "--config", config_path, stdout=subprocess.DEVNULL) as client:
        if not wait_until(lambda: robot.speed_mps > 0.97 * SPEED_MPS, TIMEOUT_S):
            return "FAILS to start"
        pids = {
            "decision process": client.pid,
            "bridge": get_bridge_pid(base),
            "node": node.pid,
            "node's watchdog": list_child_pids(node.pid)[0],
        }
        # A second connection keeps the bridge alive, so that an old goal has the chance to resume.
        with open_bridge_socket(base):
            start_time_s = time.monotonic()
            with FAULTS[name](Drive(robot=robot, pids=pids)):
                wait_until(lambda: not robot.is_moving, TIMEOUT_S / 10)
                stop_time_s = time.monotonic() - start_time_s
                has_resumed = wait_until(lambda: robot.is_moving, 0.3)
            has_resumed |= wait_until(lambda: robot.is_moving, RESUME_TIMEOUT_S)
    has_failed = has_resumed or stop_time_s > MAX_STOP_TIME_S
    return f"{stop_time_s:.2f} s" + (" RESUMES" if has_resumed else "") + " FAILS" * has_failed


def measure_mode(environment: Path, directory: Path, mode: str) -> dict[str, str]:
    """Return the table's cell for a trip and for each fault."""
    velocity_type, navigator = MODES[mode]
    config_path = write_config(directory, navigator)
    with run_peer_robot(environment, velocity_type) as robot, contextlib.ExitStack() as stack:
        node = stack.enter_context(run_node(environment, config_path))
        cells = {"Trip": measure_trip(robot, config_path)}
        for name in FAULTS:
            cells[name] = measure_fault(robot, node, config_path, name)
            print(mode, name, cells[name], file=sys.stderr)
            if "node" in name:
                stack.close()
                node = stack.enter_context(run_node(environment, config_path))
    return cells


def write_service_inputs(directory: Path) -> tuple[Path, Path]:
    """Write the peer's picture, the speech "go" and later "stop", and the config."""
    picture_path = directory / "picture.rgb"
    picture_path.write_bytes(cv2.imread(str(SCENE_PATH), cv2.IMREAD_COLOR_RGB).tobytes())
    pause = speech.generate_room_noise(SPOKEN_STOP_DELAY_S)
    go_phrase, stop_phrase = (speech.splice_phrase(word, 0) for word in ("go", "stop"))
    samples = np.concatenate([pause, go_phrase, pause, stop_phrase, *[pause] * 10])
    soundfile.write(directory / "speech.wav", samples, speech.SAMPLE_RATE_HZ)
    text = SERVICE_CONFIG.format(**load_scene_ground_truth()["camera"]) + speech.PHRASES_TOML
    return picture_path, write_config(directory, "nav2", text)


def check_service(environment: Path, directory: Path) -> dict[str, str]:
    """Run `yonder run` on ROS 2 images and scans, and end three Nav2 goals in three ways."""
    truth = load_scene_ground_truth()
    picture_path, config_path = write_service_inputs(directory)
    cells = {}

    def get_events() -> list[dict]:
        return [record["event"] for record in robot.get_records("event")]

    def check_goal_end(name: str, end_goal: Callable[[], object], expected: tuple) -> None:
        assert wait_until(lambda: robot.speed_mps > SPEED_MPS / 2, TIMEOUT_S), f"{name}: no drive"
        robot.records = [record for record in robot.records if record["kind"] != "goal"]
        end_goal()
        wait_until(lambda: robot.get_records("goal") and not robot.is_moving, TIMEOUT_S)
        time.sleep(MAX_STOP_TIME_S)
        outcomes = [record["outcome"] for record in robot.get_records("goal")]
        actual = (*outcomes[-1:], get_events()[-1].get("reason"))
        cells[name] = json.dumps(actual) + " FAILS" * (actual != expected)

    with (
        run_peer_robot(environment, "TwistStamped", picture_path) as robot,
        run_node(environment, config_path, "-p", "accept_commands:=true"),
        run_yonder("run", "--config", config_path, stdin=subprocess.DEVNULL, stdout=2) as service,
    ):
        check_goal_end('Spoken "stop"', lambda: None, ("canceled", "stop_requested"))
        for kind, key in (("target", "target"), ("people", "user")):
            points = [point for record in robot.get_records(kind) for point in record["points"]]
            error_m = math.dist(points[0], truth[key]) if points else math.inf
            has_failed = error_m > MAX_PERCEPTION_ERROR_M
            cells[f"`/yonder/{kind}`"] = f"{error_m:.2f} m off" + " FAILS" * has_failed
        time.sleep(SPOKEN_STOP_DELAY_S)  # the recognizer's final result repeats the stop
        robot.send_line("go")
        check_goal_end("Nav2 gives up", partial(robot.send_line, "abort"), ("abort", "unreachable"))
        robot.send_line("go")
        check_goal_end("SIGKILL, service", service.kill, ("canceled", None))
    return cells


def run_checks(environment: Path, checks: list[str]) -> None:
    os.environ |= ros2_environment.get_ros_variables(environment)
    with tempfile.TemporaryDirectory() as directory:
        os.environ |= {"YONDER_RUNTIME": directory, "YONDER_STATE": directory}
        modes = [name for name in checks if name in MODES]
        columns = {mode: measure_mode(environment, Path(directory), mode) for mode in modes}
        service_cells = (
            check_service(environment, Path(directory)) if SERVICE_CHECK in checks else {}
        )
    if columns:
        print_table(
            [
                {"Fault": name, **{mode: cells[name] for mode, cells in columns.items()}}
                for name in columns[modes[0]]
            ]
        )
    if service_cells:
        print_table([{"Check": name, "Result": cell} for name, cell in service_cells.items()])
    sys.exit(int("FAILS" in str((columns, service_cells))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--distro", choices=ros2_environment.PYTHON_VERSIONS, default="jazzy")
    parser.add_argument("--environment", type=Path)
    parser.add_argument("checks", nargs="*", choices=[*MODES, SERVICE_CHECK])
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    environment = (arguments.environment or Path(f".cache/ros2-{arguments.distro}")).absolute()
    if arguments.isolated:
        assert [name for _, name in socket.if_nameindex()] == ["lo"], "not in a network namespace"
        run_checks(environment, arguments.checks or [*MODES, SERVICE_CHECK])
    else:
        ros2_environment.create_environment(arguments.distro, environment)
        command = [*ros2_environment.ISOLATION_PREFIX, *sys.orig_argv, "--isolated"]
        os.execvp(command[0], command)


if __name__ == "__main__":
    main()
