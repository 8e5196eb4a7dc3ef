"""`yonder run`: from real recorded words and real frames to the bytes on a real pty."""

import contextlib
import json
import math
import re
import shutil
import signal
import subprocess
import sys
import threading
from typing import NamedTuple

import numpy as np
import pytest
import soundfile
import tomlkit

from edge import CameraModel
from edge.sim.demo import SCENE_PATH, load_scene_ground_truth
from firmware_bridge.simulated.chassis import Chassis
from firmware_bridge.simulated.pty import run_simulated_base
from tests.support import data, speech
from tests.support.faults import format_base_section, get_bridge_pid, send_signal
from tests.support.waiting import wait_until

pytestmark = pytest.mark.realtime

SPEAKER_INDEX = 0
# A man points across his body at a bowl. The depth frames give its position in the robot frame.
POINTING_PHOTO = data.DATA_DIRECTORY / "pointing/realsense-floor-pointing/color/00024.jpg"
BOWL_POSITION = (1.68, -0.57)
SERVICE_TIMEOUT_S = 90


class RunResult(NamedTuple):
    events: dict  # the last event of each name
    wheel_commands: list  # left and right, in encoder ticks per PID frame
    chassis: Chassis


def format_camera_section(source, camera):
    geometry = {key: getattr(camera, key) for key in ("hfov_deg", "height_m", "pitch_down_deg")}
    return tomlkit.dumps({"camera": {"source": str(source), **geometry}})


@pytest.fixture
def run_robot(tmp_path, yonder, real_data):
    """A function that runs the service on one photo and a sequence of sounds."""

    def run_on_recordings(photo, camera, *sounds, method="fused"):
        samples = np.concatenate([speech.generate_room_noise(1), *sounds])
        soundfile.write(tmp_path / "speech.flac", samples, speech.SAMPLE_RATE_HZ)
        shutil.copy(photo, tmp_path / "frame.jpg")
        with run_simulated_base("ros_arduino") as base:
            (tmp_path / "robot.toml").write_text(
                format_base_section(base.config)
                + format_camera_section("frame.jpg", camera)
                + f"[pointing]\nmethod = '{method}'\n"
                + "[limits]\nblind_speed_mps = 0.3\n"
                + "[voice]\nfile = 'speech.flac'\n"
                + speech.PHRASES_TOML
            )
            process = yonder("run", "--config", "robot.toml", "--json")
        assert process.returncode == 0, process.stderr
        assert base.board.violations == []
        commands = re.findall(rb"m (-?\d+) (-?\d+)\r", base.board.received_bytes)
        return RunResult(
            events={event["event"]: event for event in process.records},
            wheel_commands=[(int(left), int(right)) for left, right in commands],
            chassis=base.board.chassis,
        )

    return run_on_recordings


@contextlib.contextmanager
def start_service(base, tmp_path):
    """Yield the process of `yonder run` on the demo's scene, and a function to await an event."""
    camera = CameraModel(**load_scene_ground_truth()["camera"])
    config_path = tmp_path / "robot.toml"
    config_path.write_text(
        format_base_section(base.config) + format_camera_section(SCENE_PATH, camera)
    )
    with subprocess.Popen(
        [sys.executable, "-m", "edge", "run", "--json", "--config", config_path],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
    ) as process:
        events = map(json.loads, process.stdout)
        kill_timer = threading.Timer(SERVICE_TIMEOUT_S, process.kill)
        kill_timer.start()
        try:
            yield process, lambda name: next(event for event in events if event["event"] == name)
        finally:
            kill_timer.cancel()
            process.kill()


# The cascade method runs only int8 models.
@pytest.mark.parametrize("method", ["fused", "cascade"])
def test_real_words_and_real_gesture_drive_the_base_to_the_target(method, run_robot):
    phrase = speech.splice_phrase("go", SPEAKER_INDEX)
    events, commands, chassis = run_robot(
        POINTING_PHOTO, data.REALSENSE_CAMERA, phrase, method=method
    )
    assert (events["target"]["side"], events["target"]["arm"]) == ("left", "right")
    assert math.dist(events["target"]["target"], BOWL_POSITION) < 0.35
    first_left, first_right = next(command for command in commands if any(command))
    assert first_left > first_right, "his left is the robot's right"
    assert 130 <= max(map(sum, commands)) <= 140, "0.3 m/s is 69 ticks per frame on each wheel"
    assert commands[-1] == (0, 0)
    assert "arrived" in events
    assert math.dist(chassis.pose.point, events["driving"]["goal"]) < 0.1


def test_real_bare_stop_during_a_drive_stops_the_wheels(run_robot):
    events, commands, chassis = run_robot(
        POINTING_PHOTO,
        data.REALSENSE_CAMERA,
        speech.splice_phrase("go", SPEAKER_INDEX),
        speech.generate_room_noise(2),
        speech.load_word(speech.list_word_clips("stop")[SPEAKER_INDEX]),
    )
    assert events["stopped"]["reason"] == "stop_requested"
    assert "arrived" not in events
    assert any(map(any, commands))
    assert commands[-1] == (0, 0)
    assert not chassis.is_moving
    assert math.dist(chassis.pose.point, events["driving"]["goal"]) > 0.3


@pytest.mark.parametrize("status", ["no_person", "not_pointing", "off_floor"])
def test_photo_without_a_floor_gesture_turns_no_wheel(status, run_robot):
    photos = {
        "no_person": data.list_held_out_rooms(),
        "not_pointing": data.list_gesture_photos("arms_down"),
        "off_floor": data.list_gesture_photos("left"),
    }[status]
    phrase = speech.splice_phrase("go", SPEAKER_INDEX)
    result = run_robot(photos[0], data.GESTURES_CAMERA, phrase)
    assert result.events["refused"]["status"] == status
    assert set(result.wheel_commands) == {(0, 0)}


def test_key_and_signals_work_without_a_speech_model_and_a_dead_bridge_is_replaced(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("YONDER_SPEECH_MODEL", str(tmp_path / "none"))
    with (
        run_simulated_base("create2") as base,
        start_service(base, tmp_path) as (process, wait_for_event),
    ):
        chassis = base.board.chassis
        assert "yonder setup" in wait_for_event("voice_off")["message"]
        wait_for_event("ready")
        process.stdin.write(b"\n")
        assert wait_until(lambda: chassis.is_moving, 10)
        process.send_signal(signal.SIGUSR2)
        assert wait_for_event("stopped")["reason"] == "stop_requested"
        assert wait_until(lambda: not chassis.is_moving, 2)

        process.send_signal(signal.SIGUSR1)
        assert wait_until(lambda: chassis.is_moving, 10)
        send_signal(get_bridge_pid(base.config), signal.SIGKILL)
        wait_for_event("base_ready")
        assert not wait_until(lambda: chassis.is_moving, 1)

        process.send_signal(signal.SIGUSR1)
        assert wait_until(lambda: chassis.is_moving, 10)
        process.terminate()
        assert process.wait(10) == 0
        assert wait_until(lambda: not chassis.is_moving, 2)


def test_ctrl_c_during_a_drive_prints_and_logs_its_ending(tmp_path, monkeypatch, yonder):
    monkeypatch.setenv("YONDER_SPEECH_MODEL", str(tmp_path / "none"))
    with (
        run_simulated_base("create2") as base,
        start_service(base, tmp_path) as (process, wait_for_event),
    ):
        wait_for_event("ready")
        process.send_signal(signal.SIGUSR1)
        assert wait_until(lambda: base.board.chassis.is_moving, 10)
        process.send_signal(signal.SIGINT)
        assert wait_for_event("stopped")["reason"] == "service_closing"
        assert process.wait(10) == 0
    last_event = yonder("log", "show", "--json").records[-1]
    assert (last_event["event"], last_event["reason"]) == ("stopped", "service_closing")
    assert yonder("log", "replay").returncode == 0
