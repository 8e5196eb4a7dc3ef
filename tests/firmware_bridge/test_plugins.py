"""Drivers from a package that pip has installed."""

import random
import subprocess
import sys
import textwrap
import zipfile

import msgspec
import pytest
from msgspec.structs import replace

from firmware_bridge import runtime_files
from firmware_bridge.config import BaseConfig
from firmware_bridge.connection import BaseConnection
from firmware_bridge.drivers import create_driver, get_driver_class, list_driver_names
from firmware_bridge.emergency_stop import stop_all_bases
from firmware_bridge.errors import DeviceError, InputError
from firmware_bridge.reasons import StopReason
from firmware_bridge.simulated.pty import run_simulated_base
from firmware_bridge.simulated.rig import SimulatedRobot
from firmware_bridge.simulated.ros_arduino import RosArduino
from tests.support.faults import format_base_section

PACKAGE_FILES = {
    "acme_base-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: acme-base\nVersion: 1\n",
    "acme_base-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
    "acme_base-1.dist-info/RECORD": "",
    "acme_base-1.dist-info/entry_points.txt": """
        [yonder.drivers]
        acme = acme_base:AcmeDriver
        defective = acme_base:DefectiveDriver
        incomplete = acme_base:IncompleteDriver
        not_a_driver = acme_base:GAIN
        unimportable = acme_missing:Base
        exiting = acme_exit:Base
        create2 = acme_missing:Base
    """,
    "acme_exit.py": "raise SystemExit(3)",
    "acme_base.py": """
        from firmware_bridge.driver import BaseDriver
        from firmware_bridge.driver_settings import DriverSetting
        from firmware_bridge.drivers import ros_arduino

        GAIN = DriverSetting(key="gain", prompt="Gain", option_type=float)

        class AcmeDriver(ros_arduino.Base):
            @classmethod
            def get_required_settings(cls, config):
                return (*super().get_required_settings(config), GAIN)

        class DefectiveDriver(ros_arduino.Base):
            def encode_velocity(self, command, lease_s):
                return 1 / 0 if command.speed_mps > 0.1 else super().encode_velocity(command, 0)

            def force_stop(self):
                raise KeyError("defect")

        class IncompleteDriver(BaseDriver):
            pass
    """,
}


@pytest.fixture(scope="module")
def site_directory(tmp_path_factory):
    wheel_path = tmp_path_factory.mktemp("wheel") / "acme_base-1-py3-none-any.whl"
    with zipfile.ZipFile(wheel_path, "w") as wheel:
        for name, text in PACKAGE_FILES.items():
            wheel.writestr(name, textwrap.dedent(text))
    target_directory = tmp_path_factory.mktemp("site")
    options = ["--isolated", "--no-index", "--target", target_directory]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, wheel_path], check=True)
    return target_directory


@pytest.fixture(autouse=True)
def install_plugins(site_directory, monkeypatch):
    monkeypatch.syspath_prepend(site_directory)
    monkeypatch.setenv("PYTHONPATH", str(site_directory), prepend=":")


@pytest.mark.realtime
def test_plugin_drives_through_the_real_processes(yonder, tmp_path):
    with run_simulated_base("ros_arduino") as base:
        config = replace(base.config, driver="acme", options={"gain": 2})
        (tmp_path / "robot.toml").write_text(format_base_section(config))
        process = yonder("goto", 0.08, 0, "--config", "robot.toml", "--json")
    assert (process.returncode, process.records[-1]["event"]) == (0, "arrived")


def test_plugins_are_listed_once_and_cannot_replace_a_built_in_driver():
    assert "acme" in list_driver_names()
    assert list_driver_names().count("create2") == 1
    assert get_driver_class("create2").__module__ == "firmware_bridge.drivers.create2"


@pytest.mark.parametrize(
    ("values", "expected_text"),
    [
        ({"driver": "unimportable"}, "acme-base.*acme_missing"),
        ({"driver": "exiting"}, "SystemExit"),
        ({"driver": "not_a_driver"}, "not a subclass"),
        ({"driver": "incomplete"}, "does not implement force_stop"),
        ({"driver": "acme"}, r"needs \[base\] options.gain"),
        ({"driver": "acme", "options": {"gain": "high"}}, "options.gain is 'high'"),
    ],
)
def test_broken_plugin_or_option_is_refused_by_name(values, expected_text):
    with pytest.raises(InputError, match=expected_text):
        create_driver(replace(RosArduino.config, **values))


def test_exception_in_a_plugin_stops_the_wheels():
    board = RosArduino(random.Random(0))
    board.config = replace(board.config, driver="defective")
    robot = SimulatedRobot(board).connect()
    robot.send_goal((1, 0))
    assert robot.run_until_trip_ends().reason is StopReason.STALE_ODOMETRY
    assert not robot.chassis.is_moving
    assert any("ZeroDivisionError" in str(event.to_dict()) for event in robot.events)


def test_broken_plugins_do_not_keep_other_bases_from_being_stopped(tmp_path):
    with run_simulated_base("jetbot") as base:
        connection = BaseConnection(base.config)
        connection.read_telemetry(0)
        connection.send_idle(0)
        base.board.chip.write_bytes(bytes([0x06 + 4 * 8, 0, 0x10, 0, 0]))
        broken_configs = [
            BaseConfig(driver="unimportable", port="a"),
            replace(RosArduino.config, driver="defective", port=str(tmp_path)),
        ]
        for config in (*broken_configs, base.config):
            path = runtime_files.get_base_record_path(runtime_files.get_socket_path(config))
            path.write_bytes(msgspec.json.encode(config))
        with pytest.raises(DeviceError, match=r"(?=.*acme_missing)(?=.*KeyError)"):
            stop_all_bases()
        assert base.board.chip.get_duty(8) == 0
        connection.close()
