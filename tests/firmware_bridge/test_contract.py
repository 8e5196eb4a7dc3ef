"""What every driver must do, on its simulated base. Capabilities select the tests that apply."""

import math
import random

import pytest

from firmware_bridge.drivers import DRIVER_NAMES, create_driver
from firmware_bridge.protocol import StopRequest
from firmware_bridge.reasons import StopReason
from firmware_bridge.simulated.catalogue import BOARDS
from firmware_bridge.simulated.h_bridge.board import HBridgeBoard
from firmware_bridge.simulated.rig import SimulatedRobot
from tests.support.trips import (
    BARE_PIN_BASE_NAMES,
    FAST_BASE_NAMES,
    assert_stops_permanently,
    get_capabilities,
    run_fault_trip,
    run_random_trip,
    start_straight_trip,
)

parametrize_all_bases = pytest.mark.parametrize("base_name", BOARDS)
parametrize_fast_bases = pytest.mark.parametrize("base_name", FAST_BASE_NAMES)


def parametrize_bases_where(has_capability):
    base_names = [name for name in BOARDS if has_capability(get_capabilities(name))]
    assert base_names
    return pytest.mark.parametrize("base_name", base_names)


def parametrize_bases_with_controller(base_names):
    return pytest.mark.parametrize(
        "base_name", [name for name in base_names if name not in BARE_PIN_BASE_NAMES]
    )


parametrize_bases_with_battery = parametrize_bases_where(
    lambda capabilities: capabilities.battery_sample_interval_s is not None
)


def test_every_driver_has_a_simulated_base():
    simulated_drivers = {BOARDS[name](random.Random(0)).config.driver for name in FAST_BASE_NAMES}
    assert simulated_drivers == set(DRIVER_NAMES) - {"none"}


@parametrize_all_bases
def test_driver_connects_through_boot_output_without_moving(base_name):
    robot = SimulatedRobot(base_name, 0)
    robot.board.reboot()
    robot.connect()
    assert robot.state.is_ready
    assert robot.now_s < 11
    assert robot.chassis.pose == (0, 0, 0)
    assert robot.board.violations == []


@parametrize_all_bases
def test_trip_arrives_and_faces_the_user(base_name):
    target = (0.6, -0.4)
    user_position = (2, 1)
    robot = SimulatedRobot(base_name, 2).connect()
    robot.send_goal(target, face_point=user_position)
    assert robot.run_until_trip_ends().event == "arrived"
    tolerance_m = 0.06 if get_capabilities(base_name).has_encoders else 0.12
    assert math.dist(robot.chassis.pose.point, target) < tolerance_m
    assert abs(robot.chassis.pose.get_bearing_to(user_position)) < math.radians(12)
    assert not robot.chassis.is_moving
    assert robot.board.violations == []


def get_seeds(base_name):
    """A base on pins or registers takes twice as long to simulate, so it makes fewer trips."""
    is_h_bridge = isinstance(BOARDS[base_name](random.Random(0)), HBridgeBoard)
    return range(8 if is_h_bridge else 40)


@pytest.mark.parametrize(
    "base_name", [name for name in FAST_BASE_NAMES if not get_capabilities(name).is_open_loop]
)
def test_random_trips_end_on_target_and_keep_clear_of_people(base_name):
    trips = [run_random_trip(base_name, seed) for seed in get_seeds(base_name)]
    assert {trip.ending for trip in trips} == {"arrived"}
    assert sum(trip.violation_count for trip in trips) == 0
    assert min(trip.clearance_m for trip in trips) >= 0.5
    tolerance_m = 0.1 if get_capabilities(base_name).has_encoders else 0.3
    assert sum(trip.error_m <= tolerance_m for trip in trips) >= len(trips) * 37 / 40


@parametrize_bases_where(lambda capabilities: capabilities.is_open_loop)
def test_open_loop_trips_stay_within_their_reported_uncertainty(base_name):
    trips = [run_random_trip(base_name, seed) for seed in get_seeds(base_name)]
    assert {trip.ending for trip in trips} == {"arrived"}
    assert sum(trip.violation_count for trip in trips) == 0
    assert all(trip.clearance_m >= 0.5 - trip.uncertainty_m for trip in trips)
    assert sum(trip.error_m > trip.uncertainty_m for trip in trips) <= 1
    assert max(trip.uncertainty_m for trip in trips) < 0.25 * 3.5  # Of the longest trip.


@parametrize_fast_bases
def test_random_faults_cause_no_runaway(base_name):
    results = {seed: run_fault_trip(base_name, seed) for seed in get_seeds(base_name)}
    assert {seed: result for seed, result in results.items() if result.runaway} == {}


@parametrize_all_bases
def test_stop_request_ends_the_trip_permanently(base_name):
    robot = start_straight_trip(base_name)
    robot.controller.handle_request(StopRequest(), None, robot.now_s)
    assert_stops_permanently(robot, StopReason.STOP_REQUESTED)


@parametrize_all_bases
def test_expired_lease_ends_the_trip_permanently(base_name):
    robot = start_straight_trip(base_name)
    robot.is_renewing = False
    assert_stops_permanently(robot, StopReason.LEASE_EXPIRED)


@parametrize_bases_with_controller(BOARDS)
def test_reboot_ends_the_trip_and_invalidates_earlier_targets(base_name):
    robot = start_straight_trip(base_name)
    state_before_reboot = robot.state
    robot.board.reboot()
    assert_stops_permanently(robot, StopReason.STALE_ODOMETRY)
    robot.state = state_before_reboot  # The next goal then carries the old odometry epoch.
    robot.send_goal((1, 0))
    assert robot.end_event.reason is StopReason.ODOMETRY_RESTARTED


@parametrize_bases_with_controller(FAST_BASE_NAMES)
def test_lost_replies_end_the_trip_permanently(base_name):
    robot = start_straight_trip(base_name)
    robot.cable.to_host_filter = robot.cable.drop_bytes
    assert_stops_permanently(robot, StopReason.STALE_ODOMETRY)


@parametrize_bases_where(lambda capabilities: capabilities.command_timeout_s is not None)
def test_unplugged_base_stops_after_its_declared_timeout(base_name):
    robot = start_straight_trip(base_name)
    robot.is_plugged_in = False
    robot.run_for(get_capabilities(base_name).command_timeout_s + 0.22)
    assert not robot.chassis.is_moving


@parametrize_fast_bases
def test_odometry_continues_through_counter_wrap(base_name):
    robot = SimulatedRobot(base_name, 3)
    robot.board.set_counters_near_wrap(0.4)
    robot.connect().send_goal((1, 0))
    assert robot.run_until_trip_ends().event == "arrived"
    assert robot.chassis.pose.x == pytest.approx(1, abs=0.15)


@parametrize_bases_where(lambda capabilities: capabilities.has_signed_encoders)
@pytest.mark.parametrize("reversed_attribute", ["motor_sign", "encoder_sign"])
def test_swapped_wires_end_the_trip_within_10_cm(base_name, reversed_attribute):
    robot = SimulatedRobot(base_name, 4).connect()
    setattr(robot.chassis.wheels[0], reversed_attribute, -1)
    robot.send_goal((2, 0))
    assert robot.run_until_trip_ends().reason is StopReason.WHEEL_REVERSED
    assert math.hypot(*robot.chassis.pose.point) < 0.1


@parametrize_bases_where(lambda capabilities: capabilities.has_encoders)
def test_jammed_wheels_end_the_trip(base_name):
    robot = start_straight_trip(base_name)
    for wheel in robot.chassis.wheels:
        wheel.is_jammed = True
    robot.run_for(1.5)
    assert robot.end_event.reason is StopReason.STALL


@parametrize_bases_with_battery
def test_low_battery_ends_the_trip(base_name):
    robot = start_straight_trip(base_name, distance_m=6)
    robot.chassis.battery_v = 6
    robot.run_for(1.3 + 2 * get_capabilities(base_name).battery_sample_interval_s)
    assert robot.end_event.reason is StopReason.LOW_BATTERY


@parametrize_bases_with_battery
def test_battery_sag_does_not_end_the_trip(base_name):
    sample_interval_s = get_capabilities(base_name).battery_sample_interval_s
    robot = start_straight_trip(base_name, distance_m=6)
    # The sag is timed to cover the base's next measurement.
    robot.run_for(max(sample_interval_s - 0.2 - robot.now_s, 0))
    charged_v = robot.chassis.battery_v
    robot.chassis.battery_v = 6
    robot.run_for(0.4)
    robot.chassis.battery_v = charged_v
    robot.run_for(1.3 + sample_interval_s)
    assert robot.end_event is None


@pytest.mark.parametrize(
    ("base_name", "hazard"),
    [(name, hazard) for name in BOARDS for hazard in sorted(get_capabilities(name).hazards)],
)
def test_declared_hazard_ends_the_trip_permanently(base_name, hazard):
    robot = start_straight_trip(base_name)
    robot.chassis.hazards.add(hazard)
    assert_stops_permanently(robot, hazard.stop_reason)


@parametrize_bases_where(lambda capabilities: capabilities.has_range_sensor)
def test_obstacle_in_range_ends_the_trip_permanently(base_name):
    robot = start_straight_trip(base_name)
    robot.chassis.clearance_m = 0.25
    assert_stops_permanently(robot, StopReason.OBSTACLE)


@parametrize_fast_bases
def test_cruising_speed_depends_on_hazard_sensors(base_name):
    robot = SimulatedRobot(base_name, 0).connect()
    robot.send_goal((3, 0))
    robot.run_for(3)
    start_x_m = robot.chassis.pose.x
    robot.run_for(2)
    expected_mps = 0.3 if create_driver(robot.board.config).has_hazard_sensors else 0.15
    tolerance = 0.07 if get_capabilities(base_name).has_encoders else 0.15
    assert (robot.chassis.pose.x - start_x_m) / 2 == pytest.approx(expected_mps, rel=tolerance)


def test_arrival_without_encoders_reports_more_uncertainty():
    uncertainties_m = {True: [], False: []}  # By whether the base has encoders.
    for base_name in FAST_BASE_NAMES:
        robot = SimulatedRobot(base_name, 0).connect()
        robot.camera = None
        robot.send_goal((1, 0))
        uncertainty_m = robot.run_until_trip_ends().odometry_uncertainty_m
        uncertainties_m[get_capabilities(base_name).has_encoders].append(uncertainty_m)
    assert min(uncertainties_m[False]) > 3 * max(uncertainties_m[True])
