"""The drivers' parsers, settings and shared parts, without a motion controller."""

import pickle
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from firmware_bridge.config import BaseConfig
from firmware_bridge.driver import Driver
from firmware_bridge.driver_settings import DRIVER_SPECIFIC_KEYS, WHEEL_GEOMETRY_SETTINGS
from firmware_bridge.drivers import create_driver, iter_required_settings
from firmware_bridge.encoders import EncoderCounters
from firmware_bridge.errors import DeviceError, InputError
from firmware_bridge.motion import VelocityCommand
from firmware_bridge.serial_io.ports import resolve_stable_port_name
from firmware_bridge.simulated.catalogue import BOARDS
from firmware_bridge.simulated.ros_arduino import RosArduino
from firmware_bridge.simulated.yonder import Yonder
from tests.support.trips import FAST_BASE_NAMES

BYTE_STREAM_BASE_NAMES = [
    name
    for name in FAST_BASE_NAMES
    if isinstance(create_driver(BOARDS[name](random.Random(0)).config), Driver)
]


def read_replies(board, driver):
    """Send the handshake or the idle bytes, and return the board's output over 60 ms."""
    is_connected = driver.is_handshake_complete
    board.receive_bytes(driver.encode_idle() if is_connected else driver.encode_handshake())
    return b"".join(board.run_step() for _ in range(6))


def connect_driver(base_name):
    """Return a board, and a driver that has decoded its first telemetry."""
    board = BOARDS[base_name](random.Random(0))
    driver = create_driver(board.config)
    while not driver.decode_telemetry(read_replies(board, driver), board.time_s):
        assert board.time_s < 5
    return board, driver


@pytest.mark.parametrize("base_name", BYTE_STREAM_BASE_NAMES)
@given(
    noise_chunks=st.lists(st.binary(max_size=300), max_size=4),
    truncated_size=st.integers(0, 200),
    flipped_bit_index=st.integers(0, 10**4),
)
def test_parser_recovers_from_any_bytes_without_inventing_motion(
    base_name, noise_chunks, truncated_size, flipped_bit_index
):
    board, driver = connect_driver(base_name)
    corrupt_replies = bytearray(read_replies(board, driver))
    corrupt_replies[flipped_bit_index // 8 % len(corrupt_replies)] ^= 1 << flipped_bit_index % 8
    truncated_replies = read_replies(board, driver)[:truncated_size]
    reports = []
    try:
        for data in (*noise_chunks, bytes(corrupt_replies), truncated_replies):
            reports += driver.decode_telemetry(data, board.time_s)
        # A text protocol has no start marker, so the line that follows the noise is lost with it.
        reports += driver.decode_telemetry(read_replies(board, driver), board.time_s)
    except DeviceError as error:
        # ROS 2 reports poses, so a wrong digit looks like a reset of odometry, which ends the trip.
        assert base_name == "ros2"
        assert "odometry jumped" in str(error)
        return
    recovered_reports = driver.decode_telemetry(read_replies(board, driver), board.time_s)
    assert recovered_reports
    assert abs(sum(report.pose_delta.x for report in reports + recovered_reports)) < 0.03


@pytest.mark.parametrize("base_name", BYTE_STREAM_BASE_NAMES)
def test_parser_memory_is_bounded_under_endless_noise(base_name):
    board, driver = connect_driver(base_name)
    for _ in range(200):
        driver.decode_telemetry(b"x" * 4096, board.time_s)
    assert len(pickle.dumps(driver)) < 5000


@given(st.sampled_from([16, 32]), st.integers(0, 2**32), st.integers(-200, 200))
def test_encoder_counters_wrap_in_both_directions(bit_width, start_count, increment):
    counters = EncoderCounters(0.0004, bit_width)
    counters.measure_travel(start_count % 2**bit_width, 0, 0)
    travel_m = counters.measure_travel((start_count + increment) % 2**bit_width, 0, 0.04)
    assert travel_m == (pytest.approx(increment * 0.0004), 0)


def test_ros_arduino_speeds_are_whole_ticks_and_large_enough_to_start():
    driver = create_driver(RosArduino.config)
    assert driver.encode_velocity(VelocityCommand(0.2, 0.5), 0.2) == b"m 37 55\re\r"
    assert driver.encode_velocity(VelocityCommand(0.004), 0.2) == b"m 3 3\re\r"


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        (RosArduino.config, False),
        (BaseConfig(driver="waveshare", model="ugv_rover"), False),
        (BaseConfig(driver="create2"), True),
        (replace(Yonder.config, sensors=("cliff", "bumper")), True),
        (replace(Yonder.config, sensors=("cliff", "range")), True),
        (replace(Yonder.config, sensors=("cliff", "stop_switch")), False),
        (replace(Yonder.config, sensors=("bumper", "range")), False),
    ],
)
def test_has_hazard_sensors_requires_cliff_and_obstacle_detection(config, expected):
    assert create_driver(config).has_hazard_sensors is expected


@pytest.mark.parametrize(
    ("config", "expected_text"),
    [
        (BaseConfig(driver="roomba"), "create2"),
        (replace(RosArduino.config, track_m=None), "track_m"),
        (replace(RosArduino.config, ticks_per_rev=20), "cannot go slower"),
        (BaseConfig(driver="waveshare"), "ugv_rover"),
        (BaseConfig(driver="waveshare", model="rover"), "'rover'; use wave_rover"),
        (BaseConfig(driver="waveshare", model="wave_rover"), "full_speed_mps"),
    ],
)
def test_create_driver_names_the_invalid_setting(config, expected_text):
    with pytest.raises(InputError, match=expected_text):
        create_driver(config)


@pytest.mark.parametrize("base_name", FAST_BASE_NAMES)
def test_declared_settings_are_sufficient_and_necessary(base_name):
    complete_config = BOARDS[base_name](random.Random(0)).config
    answers = {}

    def build_config():
        return BaseConfig(driver=complete_config.driver, **answers)

    optional_keys = set()
    for setting in iter_required_settings(build_config):
        answers[setting.key] = setting.get_value(complete_config)
        if setting.is_optional:
            optional_keys.add(setting.key)
    create_driver(build_config())
    assert answers.keys() <= set(DRIVER_SPECIFIC_KEYS)
    for key in answers.keys() - optional_keys:
        with pytest.raises(InputError, match=key):
            create_driver(replace(build_config(), **{key: None}))


def test_setting_types_and_ranges_come_from_the_config_constraints():
    assert [
        (setting.key, setting.value_type, setting.minimum, setting.maximum)
        for setting in WHEEL_GEOMETRY_SETTINGS
    ] == [
        ("wheel_radius_m", float, 0.01, 0.3),
        ("track_m", float, 0.05, 1),
        ("ticks_per_rev", float, 8, 100_000),
    ]
    (model,) = iter_required_settings(lambda: BaseConfig(driver="waveshare"))
    assert (model.value_type, model.minimum, model.maximum) == (str, None, None)
    assert "ugv_beast" in model.choices


def test_numbered_port_resolves_to_its_by_id_link(tmp_path):
    device_path = tmp_path / "ttyUSB0"
    device_path.touch()
    alias_path = tmp_path / "by-id/usb-Arduino"
    alias_path.parent.mkdir()
    alias_path.symlink_to(device_path)
    assert resolve_stable_port_name(str(device_path), alias_path.parent) == str(alias_path)
