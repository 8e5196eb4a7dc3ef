"""The service's logic in simulated time: its status, its log, and a robot without a base."""

import contextlib

import pytest

from edge.config import Config, LogConfig
from edge.fieldlog.paths import find_log_files
from edge.fieldlog.recorder import LogRecorder
from edge.messages.inputs import Device, DeviceStatusChange, JoystickInput
from edge.tools.log_analysis.replay import LogReplayer
from firmware_bridge.config import BaseConfig
from firmware_bridge.lidar.config import LidarConfig
from tests.support.decision_world import HFOV_DEG, DecisionWorld

TARGETS_ONLY_CONFIG = Config(base=BaseConfig(driver="none"))


def test_status_has_a_fault_from_the_loss_of_the_bridge_until_the_base_reports():
    world = DecisionWorld()
    world.submit(DeviceStatusChange(device=Device.BRIDGE, fault="the bridge has ended"))
    assert list(world.core.status.faults) == ["bridge"]
    world.submit(DeviceStatusChange(device=Device.BRIDGE, fault=None))
    assert list(world.core.status.faults) == ["base"]
    world.run_for(0.1)
    assert not world.core.status.faults


def test_status_has_people_obstacles_and_path_during_a_drive():
    world = DecisionWorld(has_lidar=True)
    world.say_command("go")
    world.run_for(1)
    status = world.core.status
    assert status.people[0].position == pytest.approx(world.user_position, abs=0.1)
    assert status.path[-1] == pytest.approx(world.pointed_spot, abs=0.1)
    assert status.obstacle_points


def test_people_age_while_idle_and_are_forgotten_with_the_odometry_frame():
    world = DecisionWorld(pointed_spot=None)
    world.say_command("go")
    world.run_until_idle()
    world.run_for(0.5)
    (person,) = world.core.status.people
    assert not person.is_visible
    world.robot.board.reboot()
    world.run_for(4)
    world.user_position = None
    world.say_command("go")
    world.run_for(0.2)
    assert world.core.status.people == ()


def test_run_with_tracking_replays_without_a_difference(tmp_path):
    lidar = LidarConfig(driver="ld06", port="simulated")
    config = Config(log=LogConfig(directory=str(tmp_path)), lidar=lidar)
    with contextlib.closing(LogRecorder(config, print)) as recorder:
        recorder.start(hfov_deg=HFOV_DEG, is_camera_live=True)
        world = DecisionWorld(
            pointed_spot=(0.5, 0), config=config, recorder=recorder, has_lidar=True
        )
        for command in ("go", "closer"):
            world.say_command(command)
            assert world.run_until_idle() == "arrived"
        world.say_command("follow")
        world.run_for(1)
    replayer = LogReplayer()
    assert list(replayer.find_differences(find_log_files([tmp_path]))) == []
    assert replayer.step_count > 300


@pytest.mark.parametrize(
    ("command", "user_position", "expected_ending"),
    [
        ("go", (3, 0), "target"),
        ("go", (-3, 0), "no_person"),
        *((command, (3, 0), "targets_only") for command in ("come", "follow", "back", "left")),
    ],
)
def test_robot_without_a_base_ends_each_task_and_never_drives(
    command, user_position, expected_ending
):
    world = DecisionWorld(user_position, config=TARGETS_ONLY_CONFIG)
    world.say_command(command)
    world.run_until_idle()
    _, last_event = world.events
    assert (last_event.reason or last_event.event) == expected_ending
    assert world.pose == (0, 0, 0)


def test_robot_without_a_base_refuses_the_joystick():
    world = DecisionWorld(config=TARGETS_ONLY_CONFIG)
    world.submit(JoystickInput(session_id="a", speed=1, turn=0))
    assert world.run_until_idle() == "targets_only"
