"""Seeded trips on simulated bases in simulated time, with and without faults."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from typing import NamedTuple

from firmware_bridge.driver import DriverCapabilities
from firmware_bridge.drivers import create_driver
from firmware_bridge.protocol import StopRequest
from firmware_bridge.reasons import StopReason
from firmware_bridge.simulated.catalogue import BOARDS
from firmware_bridge.simulated.rig import SimulatedRobot

MAX_STOP_DELAY_S = 0.5
MAX_PATH_DEVIATION_M = 0.5
MAX_FAULT_TRIP_DURATION_S = 100
OBSERVATION_DURATION_S = 5
MAX_COASTING_DURATION_S = 0.3
# The emulated AVR runs at about the speed of a real one, which is too slow for many trips.
EMULATED_BASE_NAME = "yonder_simavr"
FAST_BASE_NAMES = [name for name in BOARDS if name != EMULATED_BASE_NAME]
BARE_PIN_BASE_NAMES = [
    name for name in FAST_BASE_NAMES if not BOARDS[name](random.Random(0)).has_controller
]


@cache
def get_capabilities(base_name: str) -> DriverCapabilities:
    """Return what the driver declares for the simulated base `base_name`."""
    return create_driver(BOARDS[base_name](random.Random(0)).config).capabilities


@dataclass(frozen=True, kw_only=True)
class TripResult:
    """The ground truth of one trip.

    Attributes:
        ending: "arrived", or the reason why the trip was stopped or refused.
        error_m: The distance from the robot's true final position to the target.
        clearance_m: The smallest distance between the robot's edge and a person.
        violation_count: The number of protocol violations that the simulated board recorded.
        uncertainty_m: The `odometry_uncertainty_m` of the arrival, if there was one.
    """

    ending: str
    error_m: float
    clearance_m: float
    violation_count: int
    uncertainty_m: float | None


def run_random_trip(
    base_name: str,
    seed: int,
    configure_board: Callable | None = None,
    *,
    create_robot: Callable[[str, int], SimulatedRobot] = SimulatedRobot,
) -> TripResult:
    """Drive 0.5-3.5 m in any direction, past a user near the path and up to two other people.

    `configure_board` is called with the simulated board before the bridge connects to it.
    """
    rng = random.Random(seed)
    target = _draw_target(rng, 0.5, 3.5)
    person_positions = []
    person_count = rng.randint(1, 3)
    while len(person_positions) < person_count:
        path_fraction = rng.uniform(0.2, 1.2)
        spread_m = 1.5 if person_positions else 0.6
        position = tuple(value * path_fraction + rng.gauss(0, spread_m) for value in target)
        if math.hypot(*position) > 1 and math.dist(position, target) > 0.7:
            person_positions.append(position)
    robot = create_robot(base_name, seed)
    if configure_board:
        configure_board(robot.board)
    robot.connect()
    robot.send_goal(target, tuple(person_positions))
    end_event = robot.run_until_trip_ends()
    min_distance_m = min(
        math.dist(point, position) for point in robot.path for position in person_positions
    )
    return TripResult(
        ending=end_event.to_dict().get("reason", end_event.event),
        error_m=math.dist(robot.chassis.pose.point, target),
        clearance_m=min_distance_m - robot.board.config.radius_m,
        violation_count=len(robot.board.violations),
        uncertainty_m=getattr(end_event, "odometry_uncertainty_m", None),
    )


def run_waveshare_trip(base_name: str, seed: int, loop_time_s: float) -> TripResult:
    """Run a random trip on a Waveshare base whose firmware loop takes `loop_time_s` per pass."""

    def set_loop_time(board):
        board.loop_time_s = loop_time_s

    return run_random_trip(base_name, seed, set_loop_time)


class Fault(StrEnum):
    UNPLUGGED = "unplugged"
    SILENT_LINE = "silent line"
    REBOOT = "reboot"
    LOST_REPLIES = "lost replies"
    STALLED_CLIENT = "stalled client"
    STOP_REQUEST = "stop request"
    OBSTACLE = "obstacle"
    CORRUPT_LINE = "corrupt line"
    COUNTER_WRAP = "counter wrap"
    JAMMED_WHEEL = "jammed wheel"
    FLAT_BATTERY = "flat battery"
    REVERSED_MOTOR = "reversed motor"
    REVERSED_ENCODER = "reversed encoder"


# The host cannot reach the base during these.
DISCONNECTIONS = (Fault.UNPLUGGED, Fault.SILENT_LINE)
# An obstacle is not among these, because the robot may still rotate in place.
IMMEDIATE_STOPS = (Fault.REBOOT, Fault.LOST_REPLIES, Fault.STALLED_CLIENT, Fault.STOP_REQUEST)
WIRING_FAULTS = (Fault.REVERSED_MOTOR, Fault.REVERSED_ENCODER)
# Bare pins have nothing that replies or resets. test_gpio.py cuts their sensors' wires.
CONTROLLER_FAULTS = (Fault.REBOOT, Fault.LOST_REPLIES)


class FaultTripResult(NamedTuple):
    fault: Fault
    runaway: str | None  # How the base ran away, or None if it did not.


def run_fault_trip(base_name: str, seed: int) -> FaultTripResult:
    """Inject one random fault into a trip, repair it later, and check for a runaway.

    A base runs away if it moves 0.5 s after it had to stop or after its trip ended, or if it
    deviates 0.5 m from its path while the host can reach it.
    """
    rng = random.Random(seed)
    robot = SimulatedRobot(base_name, seed)
    capabilities = get_capabilities(base_name)
    # Encoders without direction cannot show reversed wiring. The Create 2's is sealed.
    has_wiring = capabilities.has_signed_encoders or not capabilities.has_encoders
    excluded_faults = () if has_wiring else WIRING_FAULTS
    if not robot.board.has_controller:
        excluded_faults += CONTROLLER_FAULTS
    fault = rng.choice([fault for fault in Fault if fault not in excluded_faults])
    if fault is Fault.COUNTER_WRAP:
        robot.board.set_counters_near_wrap(rng.uniform(0, 1))
    target = _draw_target(rng, 1.5, 3)
    robot.connect().send_goal(target)
    robot.run_for(rng.uniform(0.1, 4))

    repair_time_s = robot.now_s + rng.uniform(0.4, 4)
    stop_deadline_s = math.inf
    if fault in DISCONNECTIONS:
        timeout_time_s = robot.now_s + (capabilities.command_timeout_s or math.inf)
        stop_deadline_s = min(
            timeout_time_s + MAX_COASTING_DURATION_S, repair_time_s + MAX_STOP_DELAY_S
        )
    elif fault in IMMEDIATE_STOPS:
        stop_deadline_s = robot.now_s + MAX_STOP_DELAY_S
    _inject_fault(robot, fault, rng)

    is_reachable = fault not in DISCONNECTIONS
    while robot.now_s < min(stop_deadline_s, MAX_FAULT_TRIP_DURATION_S) + OBSERVATION_DURATION_S:
        robot.tick()
        if robot.now_s >= repair_time_s:
            _repair_connection(robot)
        if robot.end_event and is_reachable:
            stop_deadline_s = min(stop_deadline_s, robot.now_s + MAX_STOP_DELAY_S)
        if robot.now_s > stop_deadline_s and robot.chassis.is_moving:
            return FaultTripResult(fault, f"moving {robot.now_s - stop_deadline_s:.2f} s too late")
        deviation_m = _compute_path_deviation_m(robot.chassis.pose.point, target)
        if is_reachable and deviation_m > MAX_PATH_DEVIATION_M:
            return FaultTripResult(fault, "deviated from its path")
    return FaultTripResult(fault, None if robot.end_event else "the trip never ended")


def _repair_connection(robot: SimulatedRobot) -> None:
    """Restore the cable and the client's lease renewals."""
    robot.is_plugged_in = True
    robot.is_renewing = True
    robot.cable.to_host_filter = bytes
    robot.cable.to_board_filter = bytes


def start_straight_trip(base_name: str, distance_m: float = 3) -> SimulatedRobot:
    """Return a robot that is 1.5 s into a trip to a target `distance_m` ahead."""
    robot = SimulatedRobot(base_name, 1).connect()
    robot.send_goal((distance_m, 0))
    robot.run_for(1.5)
    assert robot.chassis.is_moving
    return robot


def assert_stops_permanently(robot: SimulatedRobot, expected_reason: StopReason) -> None:
    """Assert that the robot stops in time, and does not move again once the fault is repaired."""
    robot.run_for(MAX_STOP_DELAY_S)
    assert not robot.chassis.is_moving
    assert robot.end_event.reason is expected_reason, robot.end_event
    stop_position = robot.chassis.pose.point
    _repair_connection(robot)
    robot.chassis.hazards.clear()
    robot.chassis.clearance_m = 5
    robot.run_for(robot.board.boot_duration_s + 1.5)
    assert robot.state.is_ready
    assert math.dist(stop_position, robot.chassis.pose.point) < 0.005


def _draw_target(rng: random.Random, min_distance_m: float, max_distance_m: float):
    distance_m = rng.uniform(min_distance_m, max_distance_m)
    bearing_rad = rng.uniform(-math.pi, math.pi)
    return distance_m * math.cos(bearing_rad), distance_m * math.sin(bearing_rad)


def _compute_path_deviation_m(position, target) -> float:
    """Return the distance from `position` to the segment between the origin and `target`."""
    fraction = math.sumprod(position, target) / math.sumprod(target, target)
    fraction = min(max(fraction, 0), 1)
    return math.dist(position, (fraction * target[0], fraction * target[1]))


def _inject_fault(robot: SimulatedRobot, fault: Fault, rng: random.Random) -> None:
    cable = robot.cable
    wheel = rng.choice(robot.chassis.wheels)
    match fault:
        case Fault.UNPLUGGED:
            robot.is_plugged_in = False
        case Fault.SILENT_LINE:
            cable.to_host_filter = cable.drop_bytes
            cable.to_board_filter = cable.drop_bytes
        case Fault.REBOOT:
            robot.board.reboot()
        case Fault.LOST_REPLIES:
            cable.to_host_filter = cable.drop_bytes
        case Fault.STALLED_CLIENT:
            robot.is_renewing = False
        case Fault.STOP_REQUEST:
            robot.controller.handle_request(StopRequest(), None, robot.now_s)
        case Fault.OBSTACLE:
            robot.free_distance_m = 0.1
        case Fault.CORRUPT_LINE:
            cable.to_host_filter = cable.corrupt_bytes
            cable.to_board_filter = cable.corrupt_bytes
        case Fault.JAMMED_WHEEL:
            wheel.is_jammed = True
        case Fault.REVERSED_MOTOR:
            wheel.motor_sign = -1
        case Fault.REVERSED_ENCODER:
            wheel.encoder_sign = -1
        case Fault.FLAT_BATTERY:
            robot.chassis.battery_v = 5
