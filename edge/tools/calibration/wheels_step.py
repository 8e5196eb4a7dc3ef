"""`yonder calibrate wheels`: check the wiring, and measure the odometry's scale in a test drive."""

import math

import click

from edge.config import Config
from edge.errors import InputError
from edge.tools.calibration.config_file import ConfigChanges
from edge.tools.calibration.environment import CalibrationEnvironment
from edge.tools.calibration.open_loop_wheels import OpenLoopCalibration
from edge.tools.calibration.wheel_trips import run_test_trip
from firmware_bridge.config import BaseConfig
from firmware_bridge.drivers import create_driver
from firmware_bridge.drivers._h_bridge import HBridgeDriver

TEST_DISTANCE_M = 1.0
MEASURED_DISTANCE_RANGE_M = (0.01, 10)
OVERSHOOT_RANGE_DEG = (-180, 180)
# A larger correction, in either direction, means a wrong setting and not a worn or soft tire.
MAX_CORRECTION_FACTOR = 1.3


def calibrate_wheels(environment: CalibrationEnvironment, config: Config) -> ConfigChanges:
    """Drive straight ahead and rotate once, and compare odometry with the user's measurements."""
    if config.base.driver is None:
        raise InputError("the config has no [base] driver; run `yonder calibrate devices` first")
    if config.base.is_targets_only:
        environment.show_message('[base] driver is "none", so there are no wheels to calibrate.')
        return {}
    if config.base.driver == "ros2":
        environment.show_message("A ROS 2 robot computes its own odometry; calibrate it there.")
        return {}
    if not environment.ask_yes_or_no(
        "floor_clear",
        f"The robot will drive {TEST_DISTANCE_M:g} m ahead and turn on the spot; Ctrl-C stops it. "
        "Is the floor clear?",
    ):
        raise InputError("the wheels were not calibrated; clear 2 m of floor and try again")
    driver = None if config.base.is_simulated else create_driver(config.base)
    if isinstance(driver, HBridgeDriver) and driver.capabilities.is_open_loop:
        return {"base": OpenLoopCalibration(environment, config, driver).measure_settings()}
    distance_scale = _measure_distance_scale(environment, config)
    turn_scale = _measure_turn_scale(environment, config)
    # Odometry's turn is the difference of the wheels' distances, divided by the track.
    track_scale = distance_scale / turn_scale
    for quantity, scale in (("distance", distance_scale), ("track", track_scale)):
        if not 1 / MAX_CORRECTION_FACTOR < scale < MAX_CORRECTION_FACTOR:
            raise InputError(
                f"the measured {quantity} is {scale:.2f} times the configured one, too much for "
                "wear; check [base] ticks_per_rev, wheel_radius_m and track_m"
            )
    environment.show_message(
        f"Distances were {distance_scale - 1:+.1%} off, and turns {turn_scale - 1:+.1%}."
    )
    corrections = _compute_corrections(config.base, distance_scale, turn_scale)
    return {"base": corrections} if corrections else {}


def _measure_distance_scale(environment: CalibrationEnvironment, config: Config) -> float:
    """Return the true distance of a straight drive, divided by the distance by odometry."""
    environment.wait_for_enter(
        "mark_position", "Mark the floor under the middle of the axle, and press Enter"
    )
    start_pose, end_pose = run_test_trip(config, target=(TEST_DISTANCE_M, 0))
    if not environment.ask_yes_or_no("drove_forward", "Did it drive forward, camera first?"):
        raise InputError(
            "the base is wired back to front; reverse both motors and both encoders, then swap "
            "left and right"
        )
    true_distance_m: float = environment.ask_value(
        "distance",
        "How many meters is the axle from the mark",
        click.FloatRange(*MEASURED_DISTANCE_RANGE_M),
    )
    return true_distance_m / math.dist(start_pose.point, end_pose.point)


def _measure_turn_scale(environment: CalibrationEnvironment, config: Config) -> float:
    """Return the true angle of one full rotation, divided by the angle by odometry."""
    environment.wait_for_enter(
        "mark_heading", "Mark which way it faces; it will turn once to its left. Press Enter"
    )
    start_pose, end_pose = run_test_trip(config, turn_rad=math.tau)
    if not environment.ask_yes_or_no(
        "turned_left", "Did it turn to its left, counterclockwise from above?"
    ):
        raise InputError(
            "left and right are swapped; exchange the two motors' wires, and the two encoders'"
        )
    overshoot_deg: float = environment.ask_value(
        "overshoot",
        "How many degrees past the mark did it turn (negative if short)",
        click.FloatRange(*OVERSHOOT_RANGE_DEG),
    )
    return (math.tau + math.radians(overshoot_deg)) / (end_pose.heading - start_pose.heading)


def _compute_corrections(
    base: BaseConfig, distance_scale: float, turn_scale: float
) -> dict[str, float]:
    """Return new values for those `[base]` keys that can correct this kind of base."""
    if base.is_simulated:
        return {}
    driver = create_driver(base)
    if base.wheel_radius_m:
        return {
            "wheel_radius_m": base.wheel_radius_m * distance_scale,
            "track_m": driver.track_m * distance_scale / turn_scale,
        }
    if base.full_speed_mps:  # a base without encoders computes its distance from this
        return {"full_speed_mps": base.full_speed_mps * distance_scale}
    # The manufacturer has fixed the distance scale, and a gyro makes the track irrelevant.
    if driver.capabilities.has_gyro:
        return {}
    return {"track_m": driver.track_m / turn_scale}
