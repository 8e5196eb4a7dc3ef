"""What the gpio and pca9685 drivers do beyond the contract, in simulated time."""

import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from firmware_bridge.config import BaseConfig
from firmware_bridge.drivers import create_driver
from firmware_bridge.drivers._pca9685_chip import Pca9685
from firmware_bridge.errors import InputError
from firmware_bridge.reasons import StopReason
from firmware_bridge.simulated.h_bridge.bases import GpioBase, Pca9685Base
from firmware_bridge.simulated.h_bridge.board import LocalConnection
from firmware_bridge.simulated.rig import SimulatedRobot
from tests.support.trips import assert_stops_permanently, start_straight_trip

GPIO_CONFIG = GpioBase(random.Random(0)).config
JETBOT_CONFIG = BaseConfig(driver="pca9685", model="jetbot")


@pytest.mark.parametrize(
    ("create_board", "tolerance_m"),
    [
        (lambda rng: GpioBase(rng, has_enable_pins=False), 0.06),
        (lambda rng: GpioBase(rng, encoder_channel_count=1), 0.1),
        (lambda rng: GpioBase(rng, has_enable_pins=False, encoder_channel_count=0), 0.15),
        (lambda rng: Pca9685Base("waveshare_jetbot", rng), 0.15),
    ],
    ids=["PWM on inputs", "slotted discs", "no encoders", "waveshare_jetbot"],
)
def test_other_wirings_arrive(create_board, tolerance_m):
    target = (0.6, -0.5)
    robot = SimulatedRobot(create_board(random.Random(0))).connect()
    robot.send_goal(target)
    assert robot.run_until_trip_ends().event == "arrived"
    assert math.dist(robot.chassis.pose.point, target) < tolerance_m
    assert robot.board.violations == []


def test_cut_encoder_wires_end_the_trip_before_the_motors_reach_full_power():
    robot = start_straight_trip("gpio")
    start_x_m = robot.chassis.pose.x
    robot.board.encoder_pins = ()
    assert robot.run_until_trip_ends().reason is StopReason.STALL
    assert robot.chassis.pose.x - start_x_m < 0.2


@pytest.mark.parametrize("base_name", ["gpio", "freenove_4wd"])
def test_silent_sonar_ends_the_trip(base_name):
    robot = start_straight_trip(base_name)
    robot.chassis.clearance_m = None
    robot.run_for(0.08)
    assert_stops_permanently(robot, StopReason.RANGE_SENSOR)


def test_sonar_clone_with_a_long_timeout_is_not_taken_for_a_failed_one():
    robot = start_straight_trip("gpio")
    robot.board.no_obstacle_echo_duration_s = 0.2
    robot.run_for(1.5)
    assert robot.end_event is None


@pytest.mark.parametrize(("model_name", "expected_hz"), [("freenove_4wd", 50), ("jetbot", 1526)])
def test_preset_sets_the_frequency_and_leaves_other_channels_alone(model_name, expected_hz):
    board = Pca9685Base(model_name, random.Random(0))
    board.chip.write_bytes(bytes([0x00, 0x20]))
    board.chip.write_bytes(bytes([0x42, 0, 0, 0, 1]))  # A servo on channel 15.
    robot = SimulatedRobot(board).connect()
    robot.send_goal((0.1, 0))
    robot.run_until_trip_ends()
    assert board.chip.frequency_hz == pytest.approx(expected_hz, rel=0.01)
    assert board.chip.get_duty(15) == 1 / 16


def test_duty_from_another_program_ends_the_trip():
    robot = start_straight_trip("jetbot")
    robot.board.chip.write_bytes(bytes([0x06 + 4 * 8, 0, 0x10, 0, 0]))
    assert_stops_permanently(robot, StopReason.STALE_ODOMETRY)


def test_wrong_address_is_reported_with_its_remedy():
    board = Pca9685Base("jetbot", random.Random(0))
    board.config = replace(board.config, i2c_address=0x41)
    robot = SimulatedRobot(board)
    assert "at 0x41" in robot.state.fault
    assert "i2c_address" in robot.state.fault


@settings(max_examples=30)
@given(st.dictionaries(st.integers(0, 15), st.floats(0, 1), min_size=1), st.booleans())
def test_any_duties_reach_their_channels_and_turn_off_in_any_mode(duties, has_auto_increment):
    board = Pca9685Base("jetbot", random.Random(0))
    chip = Pca9685(LocalConnection(board), address=0x60, channels=duties)
    chip.configure(100)
    chip.set_duties(duties)
    chip.verify_registers()
    expected = [duties.get(channel, 0) for channel in range(16)]
    assert list(map(board.chip.get_duty, range(16))) == pytest.approx(expected, abs=1 / 4096)
    board.chip.write_bytes(bytes([0x00, 0x20 * has_auto_increment]))
    chip.turn_off()
    assert not any(map(board.chip.get_duty, range(16)))
    assert board.violations == []


def test_stop_turns_off_a_channel_that_its_own_corrupt_write_has_turned_on():
    board = Pca9685Base("jetbot", random.Random(0))
    chip = Pca9685(LocalConnection(board), address=0x60, channels=[0, 1])
    chip.configure(100)
    chip.set_duties({0: 0.5, 1: 0.5})
    corruptions = {bytes([0x0D, 0x10]): bytes([0x09, 0x0D])}  # Channel 1's stop reaches channel 0.
    board.cable.to_board_filter = lambda data: corruptions.pop(data, data)
    chip.turn_off()
    assert not corruptions
    assert not any(map(board.chip.get_duty, range(16)))


def test_corrupt_handshake_leaves_no_channel_on():
    board = Pca9685Base("waveshare_jetbot", random.Random(0))
    driver = create_driver(board.config)
    link = board.open_link(driver, board.cable)
    corruptions = {bytes([0x01, 0x04]): bytes([0x09, 0x0D])}  # MODE2's write reaches channel 0.
    board.cable.to_board_filter = lambda data: corruptions.pop(data, data)
    driver.send_handshake(link)
    assert not corruptions
    assert not any(map(board.chip.get_duty, range(16)))


def test_open_loop_base_creeps_although_its_friction_exceeds_dead_band():
    board = Pca9685Base("jetbot", random.Random(0))
    board.chassis.dead_band += 0.03
    robot = SimulatedRobot(board).connect()
    robot.send_goal(None, turn_rad=1)
    assert robot.run_until_trip_ends().event == "turned"
    assert robot.now_s < 10


def test_open_loop_odometry_restarts_after_the_bridge_was_frozen_in_motion():
    robot = start_straight_trip("jetbot")
    epoch = robot.state.odometry_epoch
    robot.is_ticking = False
    robot.run_for(0.4)
    robot.is_ticking = True
    robot.run_for(0.4)
    assert robot.state.odometry_epoch > epoch


@pytest.mark.parametrize(
    ("config", "expected_text"),
    [
        (replace(GPIO_CONFIG, right_motor=(17, 5)), "right_motor uses GPIO 17, which left_motor"),
        (replace(GPIO_CONFIG, sonar_pins=(22, 16)), "sonar_pins uses GPIO 16"),
        (replace(GPIO_CONFIG, sonar_pins=(22,)), r"\[trigger, echo\]"),
        (replace(GPIO_CONFIG, left_encoder=None, full_speed_mps=1), "both"),
        (replace(GPIO_CONFIG, ticks_per_rev=10_000), "edges per meter"),
        (replace(GPIO_CONFIG, port="/dev/ttyUSB0"), "no GPIO controller"),
        (replace(JETBOT_CONFIG, left_motor=(9, 16)), "channels 0 to 15"),
        (replace(JETBOT_CONFIG, left_motor=(9, 11)), "channel 11"),
        (replace(JETBOT_CONFIG, left_encoder=(4,)), "reads no encoders"),
        (replace(JETBOT_CONFIG, model="picar"), "freenove_4wd"),
        (replace(JETBOT_CONFIG, model="custom"), "left_motor"),
    ],
)
def test_invalid_wiring_is_refused(config, expected_text):
    with pytest.raises(InputError, match=expected_text):
        create_driver(config)


def test_config_overrides_a_preset():
    config = BaseConfig(driver="pca9685", model="freenove_4wd")
    assert create_driver(config).capabilities.has_range_sensor
    assert not create_driver(replace(config, sonar_pins=())).capabilities.has_range_sensor
