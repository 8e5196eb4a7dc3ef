"""A lidar on a real pty: calibration finds it, `doctor` checks it, and `goto` avoids with it."""

import math

import numpy as np
import pytest

from edge.config import Config, load_config
from edge.errors import InputError
from edge.tools.calibration import lidar_step
from edge.tools.calibration.config_file import ConfigFile
from edge.tools.calibration.environment import CalibrationEnvironment
from edge.tools.calibration.guide import run_calibration
from edge.tools.calibration.step_name import StepName
from edge.tools.diagnostics.lidar_check import check_lidar
from firmware_bridge.config import BaseConfig
from firmware_bridge.geometry import Pose
from firmware_bridge.lidar.config import LidarConfig
from firmware_bridge.lidar.discovery import detect_lidar
from firmware_bridge.lidar.scan_source import Sweep
from tests.support.lidar_faults import serve_room_lidar
from tests.support.obstacle_world import ROOM, build_box, cast_rays

BOXES_BY_KEY = {
    "lidar_clear": ROOM,
    "lidar_ahead": build_box((0.6, 0), 0.2, 0.2),
    "lidar_left": build_box((0, 0.6), 0.2, 0.2),
}
ANGLES_RAD = np.linspace(-math.pi, math.pi, 450, endpoint=False)


class BoxPlacingUser(CalibrationEnvironment):
    """Moves a box in `segments` as instructed, and accepts every default."""

    def __init__(self, port, segments):
        self._port = port
        self._segments = segments

    def find_serial_ports(self):
        return [self._port]

    def ask_value(self, key, question, value_type, default=None):
        self._segments[len(ROOM) :] = BOXES_BY_KEY.get(key, ROOM)
        return default


def record_sweeps(segments, yaw_rad=0.0, sign=1):
    ranges_m = cast_rays(np.concatenate([ROOM, segments]), Pose(0, 0, yaw_rad), sign * ANGLES_RAD)
    return [Sweep(angles_rad=ANGLES_RAD, ranges_m=ranges_m, start_time_s=0, end_time_s=0.1)] * 3


@pytest.mark.parametrize("yaw_deg", [0, 90, -135, 179])
@pytest.mark.parametrize("sign", [1, -1])
def test_orientation_is_recovered_from_a_box_in_two_positions(yaw_deg, sign):
    scenes = [record_sweeps(box, math.radians(yaw_deg), sign) for box in BOXES_BY_KEY.values()]
    measured_deg, is_upside_down = lidar_step.measure_orientation(*scenes)
    assert abs(math.remainder(measured_deg - yaw_deg, 360)) <= 1
    assert is_upside_down == (sign < 0)


@pytest.mark.parametrize(("key", "message"), [("lidar_clear", "not see"), ("lidar_ahead", "apart")])
def test_missing_or_unmoved_box_is_an_error(key, message):
    sweeps = record_sweeps(BOXES_BY_KEY[key])
    with pytest.raises(InputError, match=message):
        lidar_step.measure_orientation(record_sweeps(ROOM), sweeps, sweeps)


def test_part_at_the_edge_of_the_chassis_is_masked():
    sweeps = record_sweeps(build_box((0, -0.19), 0.03, 0.03))
    ((first_deg, last_deg),) = lidar_step.measure_chassis_mask(sweeps, LidarConfig(), 0.17)
    assert -100 <= first_deg < -95
    assert -85 < last_deg <= -80


def test_port_of_the_base_is_never_opened(monkeypatch, tmp_path):
    port = tmp_path / "cp2102"
    port.touch()
    monkeypatch.setattr(lidar_step, "detect_lidar", None)
    config = Config(base=BaseConfig(driver="create2", port=str(port)))
    assert lidar_step.calibrate_lidar(BoxPlacingUser(str(port), None), config) == {}


@pytest.mark.realtime
def test_calibrated_lidar_passes_doctor_and_refuses_a_goal_behind_a_wall(yonder, tmp_path):
    config_path = tmp_path / "robot.toml"
    config_path.write_text('[base]\ndriver = "sim"\n')
    segments = np.concatenate([ROOM, ROOM])
    with serve_room_lidar("ld06", segments, LidarConfig(yaw_deg=90)) as (_, true_config, _):
        user = BoxPlacingUser(true_config.port, segments)
        run_calibration(user, ConfigFile(config_path), [StepName.LIDAR])
        config = load_config(config_path)
        assert (config.lidar.driver, config.lidar.port) == ("ld06", true_config.port)
        assert config.lidar.yaw_deg == pytest.approx(90, abs=2)
        assert "scans a second" in check_lidar(config)
        segments[len(ROOM) :] = ROOM
        process = yonder("goto", -3, 0, "--config", config_path, "--json")
    assert process.records[-1]["reason"] == "unreachable"
    assert "plug the lidar in" in yonder("goto", 1, 0, "--config", config_path).stderr


@pytest.mark.realtime
def test_rplidar_is_found_only_by_asking_it():
    with serve_room_lidar("rplidar_a1") as (lidar, config, _):
        assert detect_lidar(config.port, may_send_requests=True) == "rplidar"
    assert lidar.device.violations == []
