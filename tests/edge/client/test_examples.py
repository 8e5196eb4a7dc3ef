"""The programs in examples/, copied out of the checkout and run as a user would."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from edge import RobotClient
from edge.commands import CommandRequest
from firmware_bridge.config import BaseConfig
from firmware_bridge.events import ArrivedEvent, BaseLostEvent, StoppedEvent
from firmware_bridge.geometry import Pose
from firmware_bridge.reasons import StopReason
from tests.support.data import REPOSITORY_ROOT
from tests.support.live import run_live_robot

EXAMPLES_DIRECTORY = REPOSITORY_ROOT / "examples"
TIMEOUT_S = 30
ARRIVAL = ArrivedEvent(error_m=0, odometry_uncertainty_m=0, pose=Pose(0.5, 0, 0))
STOP = StoppedEvent(reason=StopReason.STOP_REQUESTED, message="told to stop")


@pytest.fixture
def start_example(tmp_path):
    def start_process(name, *arguments, **variables):
        return subprocess.Popen(
            [sys.executable, shutil.copy(EXAMPLES_DIRECTORY / name, tmp_path), *arguments],
            cwd=tmp_path,
            env=os.environ | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    return start_process


def test_every_example_has_a_test():
    expected = {"drive_square.py", "print_events.py", "print_target.py"}
    assert {path.name for path in EXAMPLES_DIRECTORY.glob("*.py")} == expected


@pytest.mark.parametrize(
    ("outcomes", "expected_last_line"),
    [([ARRIVAL] * 4, "Arrived at (0.50, 0.00)"), ([ARRIVAL, STOP], "stopped: told to stop")],
)
def test_drive_square_goes_on_only_after_an_arrival(
    outcomes, expected_last_line, robot, console, write_config, start_example
):
    requests = []

    def answer_request(message):
        if isinstance(message, CommandRequest):
            requests.append(message)
            robot.event_handler(outcomes[len(requests) - 1])

    robot.submit = answer_request
    output, _ = start_example("drive_square.py", write_config(console)).communicate(None, TIMEOUT_S)

    assert expected_last_line in output.splitlines()
    assert len(requests) == len(outcomes)


def test_print_events_prints_json(robot, console, start_example):
    with start_example("print_events.py", YONDER_LINK=f"{console.url}#{console.token}") as process:
        try:
            assert process.stdout.readline().startswith("The robot is waiting")
            robot.event_handler(BaseLostEvent(message="unplugged"))
            assert json.loads(process.stdout.readline())["message"] == "unplugged"
        finally:
            process.kill()


@pytest.mark.realtime
def test_robot_without_a_base_gives_targets_and_never_drives(write_config, start_example):
    with run_live_robot(base=BaseConfig(driver="none")) as robot:
        config_path = write_config(robot.console)
        output, _ = start_example("print_target.py", config_path).communicate(None, TIMEOUT_S)
        assert "m ahead" in output

        with RobotClient.from_config(config_path) as client:
            events = client.iter_events(timeout_s=TIMEOUT_S)
            client.go_to(1, 0)
            assert [next(events).event, next(events).reason] == ["heard", "targets_only"]
    assert robot.get_events("driving") == robot.get_events("turning") == []
