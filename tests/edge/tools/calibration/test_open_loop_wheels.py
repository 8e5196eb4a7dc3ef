"""Calibration of a kit without encoders, from its preset, in simulated time."""

import math
import random

import pytest

from edge.errors import InputError
from edge.tools.calibration import open_loop_wheels
from edge.tools.calibration.config_file import ConfigFile
from edge.tools.calibration.environment import CalibrationEnvironment
from edge.tools.calibration.guide import run_calibration
from edge.tools.calibration.step_name import StepName
from firmware_bridge.geometry import Pose
from firmware_bridge.simulated.catalogue import BOARDS
from firmware_bridge.simulated.rig import SimulatedRobot


class MeasuringUser(CalibrationEnvironment):
    """Watches a simulated board, and measures to a centimeter and to five degrees."""

    def __init__(self, board):
        self._board = board

    def run_test_trip(self, config, *, target=None, turn_rad=0.0):
        self._board.config = config.base
        self._board.chassis.pose = Pose()
        robot = SimulatedRobot(self._board, limits=config.limits)
        robot.camera = None
        robot.connect().send_goal(target, turn_rad=turn_rad)
        return Pose(), robot.run_until_trip_ends().pose

    def ask_yes_or_no(self, key, question):
        return key == "floor_clear" or self._board.chassis.pose.heading > 0

    def ask_value(self, key, question, value_type, default=None):
        pose = self._board.chassis.pose
        motion = "forward" if pose.x > 0 else "backward"
        if math.hypot(*pose.point) < 0.03:
            motion = "nothing"
            if abs(pose.heading) > 0.5:
                motion = "spun-left" if pose.heading > 0 else "spun-right"
        answers = {
            "motion": motion,
            "ahead": round(pose.x, 2),
            "left": round(pose.y, 2),
            "turn": 5 * round(abs(math.degrees(pose.heading)) / 5),
        }
        return answers.get(key, default)


@pytest.fixture
def calibrate(tmp_path, monkeypatch):
    def calibrate_board(board, extra_text=""):
        user = MeasuringUser(board)
        monkeypatch.setattr(open_loop_wheels, "run_test_trip", user.run_test_trip)
        config_file = ConfigFile(tmp_path / "robot.toml")
        config_file.path.write_text(f"[base]\ndriver = 'pca9685'\nmodel = 'jetbot'\n{extra_text}")
        run_calibration(user, config_file, [StepName.WHEELS])
        user.run_test_trip(config_file.load_config(), target=(0, 1))
        return config_file.load_config().base

    return calibrate_board


@pytest.mark.parametrize(
    ("dead_band", "wiring_text"),
    [(0.1, ""), (0.33, "left_motor = [11, 12, 13]\nright_motor = [9, 10, 8]")],
    ids=["preset", "stiff, swapped and reversed"],
)
def test_calibrated_kit_reaches_a_target_without_any_sensor(dead_band, wiring_text, calibrate):
    board = BOARDS["jetbot"](random.Random(1))
    board.chassis.dead_band = dead_band
    base = calibrate(board, wiring_text)
    assert math.dist(board.chassis.pose.point, (0, 1)) < 0.1
    assert base.dead_band == pytest.approx(dead_band, abs=0.02)


def test_motors_without_power_are_reported(calibrate):
    board = BOARDS["jetbot"](random.Random(1))
    board.chassis.full_speed_mps = 0
    with pytest.raises(InputError, match="battery"):
        calibrate(board)
