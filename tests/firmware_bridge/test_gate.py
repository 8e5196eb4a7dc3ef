"""Each check of the safety gate alone, and the motion controller's use of the gate."""

import math

import pytest

from firmware_bridge.clearance import ProximityScan
from firmware_bridge.config import BaseConfig, Limits
from firmware_bridge.drivers import create_driver
from firmware_bridge.gate import MotionRejectedError, SafetyGate
from firmware_bridge.geometry import Pose
from firmware_bridge.motion import BaseTelemetry, VelocityCommand
from firmware_bridge.protocol import LeaseRenewal, MotionGoal, StopRequest
from firmware_bridge.reasons import Hazard, StopReason
from firmware_bridge.simulated.rig import SimulatedRobot

INTERVAL_S = 0.04
FORWARD = VelocityCommand(0.1)
CREATE2_CONFIG = BaseConfig(driver="create2")
WAVESHARE_CONFIG = BaseConfig(driver="waveshare", model="ugv_rover")


def build_telemetry(wheel_travel_m=(0, 0), **fields):
    return BaseTelemetry(wheel_travel_m=wheel_travel_m, pose_delta=Pose(), **fields)


def create_gate(config=CREATE2_CONFIG, **limits):
    gate = SafetyGate(config, Limits(**limits), create_driver(config))
    gate.record_telemetry(build_telemetry(), 0)
    return gate


def create_open_gate(config=CREATE2_CONFIG, **limits):
    gate = create_gate(config, **limits)
    gate.open_for_trip(1, 0)
    return gate


def get_rejection(gate, command=FORWARD, person_positions=(), now_s=0.1):
    """Return the reason why the gate rejects `command`, or None if it permits it."""
    try:
        gate.validate_motion(command, Pose(), person_positions, now_s)
    except MotionRejectedError as error:
        return error.reason
    return None


def drive_through_gate(gate, speed_mps, measured_mps, duration_s, start_time_s=0, **fields):
    """Command `speed_mps` while the left and right wheels report `measured_mps`.

    Returns the first rejection's reason, or None.
    """
    travel_m = tuple(wheel_mps * INTERVAL_S for wheel_mps in measured_mps)
    for number in range(1, round(duration_s / INTERVAL_S) + 1):
        now_s = start_time_s + number * INTERVAL_S
        gate.extend_lease(now_s + 0.25)
        gate.record_telemetry(build_telemetry(travel_m, **fields), now_s)
        if reason := get_rejection(gate, VelocityCommand(speed_mps), now_s=now_s):
            return reason
    return None


def start_trip(**limits):
    robot = SimulatedRobot("create2", 0, Limits(**limits)).connect()
    robot.send_goal((2, 0))
    return robot


def test_new_gate_rejects_motion():
    assert get_rejection(create_gate()) is StopReason.GATE_CLOSED


def test_gate_rejects_motion_after_closing():
    gate = create_open_gate()
    gate.close()
    assert get_rejection(gate) is StopReason.GATE_CLOSED


@pytest.mark.parametrize(("config", "max_mps"), [(CREATE2_CONFIG, 0.3), (WAVESHARE_CONFIG, 0.15)])
@pytest.mark.parametrize("sign", [1, -1])
def test_gate_limits_speed_and_turn_rate(config, max_mps, sign):
    gate = create_open_gate(config)
    permitted = gate.validate_motion(VelocityCommand(9 * sign, -9 * sign), Pose(), (), 0.1)
    assert permitted == VelocityCommand(max_mps * sign, -math.radians(60) * sign)


def test_blind_speed_never_exceeds_the_general_speed_limit():
    assert create_gate(WAVESHARE_CONFIG, speed_mps=0.1).max_speed_mps == 0.1


def test_lease_expires_unless_extended_and_is_never_shortened():
    gate = create_open_gate()
    assert get_rejection(gate, now_s=0.24) is None
    assert get_rejection(gate, now_s=0.25) is StopReason.LEASE_EXPIRED
    gate.extend_lease(0.5)
    gate.extend_lease(0.3)
    assert get_rejection(gate, now_s=0.4) is None


@pytest.mark.parametrize(
    ("position", "expected"),
    [((0.6, 0), StopReason.BLOCKED), ((0.7, 0), None), ((-0.6, 0), None), ((0, 0.6), None)],
)
def test_only_a_near_person_ahead_blocks_forward_motion(position, expected):
    assert get_rejection(create_open_gate(), person_positions=[position]) is expected


@pytest.mark.parametrize(("clearance_m", "expected"), [(0.29, StopReason.OBSTACLE), (0.31, None)])
def test_range_sensor_obstacle_rejects_forward_motion(clearance_m, expected):
    gate = create_open_gate()
    gate.record_telemetry(build_telemetry(clearance_m=clearance_m), 0.05)
    assert get_rejection(gate) is expected


def test_depth_obstacle_rejects_forward_motion_but_permits_rotation():
    gate = create_open_gate()
    gate.depth_clearance_m = 0.29
    assert get_rejection(gate) is StopReason.OBSTACLE
    assert get_rejection(gate, VelocityCommand(0, 1)) is None


@pytest.mark.parametrize("hazard", Hazard)
def test_hazard_stays_latched_until_the_next_trip(hazard):
    gate = create_open_gate()
    gate.record_telemetry(build_telemetry(hazards=(hazard,)), 0.02)
    gate.record_telemetry(build_telemetry(), 0.04)
    assert get_rejection(gate) is hazard.stop_reason
    gate.close()
    gate.open_for_trip(1, 0.1)
    assert get_rejection(gate) is None


def test_unknown_hazard_rejects_motion_without_crashing():
    gate = create_open_gate()
    gate.record_telemetry(build_telemetry(hazards=("overheated",)), 0.02)
    assert get_rejection(gate) is StopReason.BASE_STOPPED


@pytest.mark.parametrize(
    ("fields", "length_m", "expected"),
    [
        ({"hazards": (Hazard.CLIFF,)}, 1, StopReason.CLIFF),
        ({"battery_v": 12.9}, 1, StopReason.LOW_BATTERY),
        ({}, 8.1, StopReason.TOO_FAR),
        ({}, math.nan, StopReason.TOO_FAR),
    ],
)
def test_gate_stays_closed_for_an_unsafe_trip(fields, length_m, expected):
    gate = create_gate()
    gate.record_telemetry(build_telemetry(**fields), 2)
    with pytest.raises(MotionRejectedError) as error:
        gate.open_for_trip(length_m, 2)
    assert error.value.reason is expected
    assert get_rejection(gate, now_s=2) is StopReason.GATE_CLOSED


@pytest.mark.parametrize(
    ("config", "duration_s", "expected"),
    [
        (CREATE2_CONFIG, 0.9, None),
        (CREATE2_CONFIG, 1.1, StopReason.LOW_BATTERY),
        (WAVESHARE_CONFIG, 10.9, None),
        (WAVESHARE_CONFIG, 11.1, StopReason.LOW_BATTERY),
        (BaseConfig(driver="create2", low_battery_v=5), 2, None),
    ],
)
def test_low_battery_is_rejected_once_it_outlasts_a_sag(config, duration_s, expected):
    gate = create_open_gate(config)
    assert drive_through_gate(gate, 0.1, (0.1, 0.1), duration_s, battery_v=6) is expected


@pytest.mark.parametrize("wheel_index", [0, 1])
@pytest.mark.parametrize(
    ("wheel_mps", "expected"),
    [
        (0.4, None),
        (0.05, None),
        (0.9, StopReason.OVERSPEED),
        (0.02, StopReason.STALL),
        (-0.05, StopReason.WHEEL_REVERSED),
    ],
)
def test_each_wheel_must_follow_its_command(wheel_index, wheel_mps, expected):
    measured_mps = [0.3, 0.3]
    measured_mps[wheel_index] = wheel_mps
    assert drive_through_gate(create_open_gate(), 0.3, measured_mps, 2) is expected


def test_stall_is_detected_within_the_window_after_normal_driving():
    gate = create_open_gate()
    assert drive_through_gate(gate, 0.3, (0.3, 0.3), 4) is None
    assert drive_through_gate(gate, 0.3, (0, 0), 1.2, start_time_s=4) is StopReason.STALL


@pytest.mark.parametrize(("speed_mps", "duration_s"), [(0.3, 1), (0.01, 3)])
def test_brief_or_very_slow_command_is_not_a_stall(speed_mps, duration_s):
    assert drive_through_gate(create_open_gate(), speed_mps, (0, 0), duration_s) is None


def test_new_trip_is_not_rejected_for_the_previous_trips_stall():
    gate = create_open_gate()
    assert drive_through_gate(gate, 0.3, (0, 0), 1.2) is StopReason.STALL
    gate.open_for_trip(1, 1.2)
    assert get_rejection(gate, now_s=1.24) is None


def test_travel_before_a_direction_change_is_not_a_reversed_wheel():
    gate = create_open_gate()
    assert drive_through_gate(gate, 0.3, (0.1, 0.1), 1) is None
    assert drive_through_gate(gate, -0.1, (-0.2, -0.2), 1, start_time_s=1) is None


def test_wheel_checks_use_the_setpoints_of_a_base_that_steers_itself():
    setpoints_mps = (-0.1, 0.1)
    gate = create_open_gate()
    assert (
        drive_through_gate(gate, 0.3, setpoints_mps, 2, commanded_speeds_mps=setpoints_mps) is None
    )


@pytest.mark.parametrize("speed_mps", [0.3, -0.3])
@pytest.mark.parametrize(("duration_s", "expected"), [(6.8, None), (7.2, StopReason.TOO_FAR)])
def test_driving_beyond_trip_m_is_rejected(speed_mps, duration_s, expected):
    gate = create_open_gate(trip_m=2)
    assert drive_through_gate(gate, speed_mps, (speed_mps, speed_mps), duration_s) is expected


def test_goal_beyond_trip_m_is_refused():
    robot = start_trip(trip_m=1.9)
    assert robot.end_event.event == "refused"
    assert robot.end_event.reason is StopReason.TOO_FAR


def test_trip_longer_than_trip_s_is_stopped():
    assert start_trip(trip_s=2).run_until_trip_ends().reason is StopReason.TOO_LONG


def test_obstacle_in_a_lease_renewal_stops_the_trip():
    robot = start_trip()
    robot.run_for(1)
    robot.free_distance_m = 0.25
    assert robot.run_until_trip_ends().reason is StopReason.OBSTACLE


def test_goal_requested_before_a_stop_is_refused_after_it():
    robot = SimulatedRobot("create2", 0).connect()
    goal = MotionGoal(
        trip_id=1,
        odometry_epoch=robot.state.odometry_epoch,
        request_time_s=robot.now_s - 0.5,
        target=(1, 0),
    )
    robot.controller.handle_request(StopRequest(), None, robot.now_s)
    robot.controller.handle_request(goal, robot, robot.now_s)
    assert robot.events[-1].event == "refused"
    assert robot.events[-1].reason is StopReason.STOP_REQUESTED


@pytest.mark.parametrize("defect", ["another client", "old send time"])
def test_foreign_or_old_renewals_do_not_extend_the_lease(defect):
    robot = start_trip()
    robot.is_renewing = False
    start_time_s = robot.now_s
    client = "another client" if defect == "another client" else robot
    for _ in range(10):
        send_time_s = start_time_s if defect == "old send time" else robot.now_s
        robot.controller.handle_request(LeaseRenewal(send_time_s=send_time_s), client, robot.now_s)
        robot.tick()
    assert robot.end_event.reason is StopReason.LEASE_EXPIRED


def test_second_client_cannot_replace_an_active_trip():
    robot = start_trip()
    goal = MotionGoal(
        trip_id=1,
        odometry_epoch=robot.state.odometry_epoch,
        request_time_s=robot.now_s,
        target=(0, 1),
    )
    robot.controller.handle_request(goal, "another client", robot.now_s)
    assert robot.events[-1].reason is StopReason.BUSY


def test_delayed_control_loop_stops_the_trip():
    robot = start_trip()
    robot.run_for(1)
    robot.is_ticking = False
    robot.run_for(0.24)
    robot.is_ticking = True
    assert robot.run_until_trip_ends().reason is StopReason.BRIDGE_STALLED


def create_gate_with_scan(points, **fields):
    gate = SafetyGate(CREATE2_CONFIG, Limits(), create_driver(CREATE2_CONFIG), has_lidar=True)
    gate.record_telemetry(build_telemetry(), 0)
    healthy_fields = {"expiry_time_s": 0.2, "is_front_visible": True, "is_rear_visible": True}
    gate.scan = ProximityScan(points=points, **healthy_fields)
    gate.open_for_trip(1, 0)
    gate.scan = ProximityScan(points=points, **(healthy_fields | fields))
    return gate


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize(
    ("speed_mps", "expected"), [(0.3, StopReason.OBSTACLE), (0.1, None), (-0.3, None), (0, None)]
)
def test_stopping_distance_follows_the_speed_in_both_directions(direction, speed_mps, expected):
    gate = create_gate_with_scan([(0.32 * direction, 0.05)])
    assert get_rejection(gate, VelocityCommand(speed_mps * direction)) is expected


@pytest.mark.parametrize(("left_m", "expected"), [(0.18, StopReason.OBSTACLE), (0.2, None)])
def test_lidar_point_counts_only_within_the_robots_width(left_m, expected):
    assert get_rejection(create_gate_with_scan([(0.1, left_m)])) is expected


def test_stopping_distance_extends_the_range_sensors_limit_at_high_speed():
    gate = create_open_gate(speed_mps=0.5)
    gate.depth_clearance_m = 0.302
    assert get_rejection(gate, VelocityCommand(0.3)) is None
    assert get_rejection(gate, VelocityCommand(0.5)) is StopReason.OBSTACLE


def test_near_person_behind_blocks_reverse_motion():
    rejection = get_rejection(create_open_gate(), VelocityCommand(-0.1), [(-0.6, 0)])
    assert rejection is StopReason.BLOCKED


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"expiry_time_s": 0.09}, StopReason.LIDAR_STALE),
        ({"is_front_visible": False}, StopReason.LIDAR_BLOCKED),
    ],
)
def test_unusable_scan_rejects_even_a_rotation(fields, expected):
    assert get_rejection(create_gate_with_scan([], **fields), VelocityCommand(0, 1)) is expected


def test_lidar_does_not_raise_the_speed_of_a_base_without_cliff_sensors():
    gate = SafetyGate(WAVESHARE_CONFIG, Limits(), create_driver(WAVESHARE_CONFIG), has_lidar=True)
    assert gate.max_speed_mps == 0.15


def test_slow_start_after_a_pause_is_not_a_stall():
    gate = create_open_gate()
    assert drive_through_gate(gate, 0, (0, 0), 2) is None
    assert drive_through_gate(gate, 0.1, (0, 0), 0.6, start_time_s=2) is None
