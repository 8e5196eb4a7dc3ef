"""`yonder calibrate wheels` for H-bridges without encoders: wiring, friction, speed and balance."""

import math
from typing import Any, NamedTuple

import click
import msgspec
from msgspec.structs import replace

from edge.config import Config
from edge.errors import InputError
from edge.tools.calibration.environment import CalibrationEnvironment
from edge.tools.calibration.wheel_trips import run_test_trip
from firmware_bridge.config import BaseConfig
from firmware_bridge.drivers._h_bridge import MIN_OPEN_LOOP_SPEED_RATIO, HBridgeDriver
from firmware_bridge.drivers._h_bridge_wiring import MOTOR_KEYS, MOTOR_KEYS_BY_SIDE
from firmware_bridge.lidar.config import NO_LIDAR

SHORT_DISTANCE_M = 0.5
LONG_DISTANCE_M = 1.0
SLOW_SPEED_MPS = 0.05
FAST_SPEED_MPS = 0.15
MAX_WIRING_ATTEMPT_COUNT = 7
DEAD_BAND_STEP = 0.1
# Two speeds that are nearer than this ratio cannot separate friction from the motors' gain.
MIN_SPEED_RATIO = 1.2
DISTANCE_RANGE_M = (0.02, 5)
SIDEWAYS_RANGE_M = (-2, 2)
TURN_RANGE_DEG = (20, 1080)
# The indexes of the sides to reverse, by what the robot did instead of driving forward.
REVERSED_SIDES = {"backward": (0, 1), "spun-left": (0,), "spun-right": (1,)}
CALIBRATED_KEYS = ("full_speed_mps", "dead_band", "track_m", "motor_balance")


class _OperatingPoint(NamedTuple):
    power: float
    speed_mps: float


class OpenLoopCalibration:
    """Corrects the settings after each of five test drives, so that each starts nearer."""

    def __init__(
        self, environment: CalibrationEnvironment, config: Config, driver: HBridgeDriver
    ) -> None:
        self._environment = environment
        self._config = config
        self._initial_base = driver.settings
        self._base = replace(driver.settings, motor_balance=driver.settings.motor_balance or 1.0)
        self._odometry_distance_m = 0.0

    def measure_settings(self) -> dict[str, object]:
        """Return the new `[base]` values, or raise InputError."""
        limits = self._config.limits
        fast_speed_mps = min(limits.speed_mps, limits.blind_speed_mps, FAST_SPEED_MPS)
        self._correct_motor_directions(fast_speed_mps)
        self._fit_dead_band(self._ask_operating_point(fast_speed_mps)[0])
        self._calibrate_track(math.pi)
        slow = self._calibrate_straight_drive(SHORT_DISTANCE_M, SLOW_SPEED_MPS)
        fast = self._calibrate_straight_drive(LONG_DISTANCE_M, fast_speed_mps)
        if fast.speed_mps > MIN_SPEED_RATIO * slow.speed_mps and fast.power > slow.power:
            gain_mps = (fast.speed_mps - slow.speed_mps) / (fast.power - slow.power)
            self._fit_dead_band(fast, gain_mps)
        else:
            self._fit_dead_band(fast)
        self._calibrate_track(math.tau)
        changes = {key: getattr(self._base, key) for key in CALIBRATED_KEYS}
        for key in MOTOR_KEYS:
            outputs = getattr(self._base, key)
            if outputs != getattr(self._initial_base, key):
                changes[key] = outputs and list(outputs)
        return changes

    def _correct_motor_directions(self, speed_mps: float) -> None:
        """Repeat a short drive until it goes forward."""
        for _ in range(MAX_WIRING_ATTEMPT_COUNT):
            self._drive_ahead(SHORT_DISTANCE_M, speed_mps)
            motion = self._environment.ask_value(
                "motion",
                "What did it do, taking the camera's side as the front",
                click.Choice(["forward", *REVERSED_SIDES, "nothing"]),
            )
            if motion == "forward":
                return
            if motion == "nothing":
                dead_band = round(self._base.dead_band + DEAD_BAND_STEP, 3)
                self._update_base(dead_band=dead_band)
            for side in REVERSED_SIDES.get(motion, ()):
                for key in MOTOR_KEYS_BY_SIDE[side]:
                    if outputs := getattr(self._base, key):
                        self._update_base(**{key: (outputs[1], outputs[0], *outputs[2:])})
        raise InputError("the robot did not drive forward; check the motors' battery and wires")

    def _calibrate_straight_drive(self, distance_m: float, speed_mps: float) -> _OperatingPoint:
        self._drive_ahead(distance_m, speed_mps)
        point, curvature_per_m = self._ask_operating_point(speed_mps)
        # Each wheel's speed differs from the mean by this fraction.
        offset = curvature_per_m * (self._base.track_m or 0) / 2
        self._update_base(motor_balance=(self._base.motor_balance or 1) * math.exp(2 * offset))
        return point

    def _calibrate_track(self, turn_rad: float) -> None:
        self._environment.wait_for_enter(
            "mark_heading",
            f"Mark which way it faces; it will turn about {math.degrees(turn_rad):.0f} degrees to "
            "its left. Press Enter",
        )
        start_pose, end_pose = run_test_trip(self._build_config(), turn_rad=turn_rad)
        if not self._environment.ask_yes_or_no(
            "turned_left", "Did it turn to its left, counterclockwise from above?"
        ):
            left_keys, right_keys = MOTOR_KEYS_BY_SIDE
            swapped_keys = zip(left_keys + right_keys, right_keys + left_keys, strict=True)
            self._update_base(**{new: getattr(self._base, old) for new, old in swapped_keys})
        true_turn_deg: float = self._environment.ask_value(
            "turn", "How many degrees did it turn in all", click.FloatRange(*TURN_RANGE_DEG)
        )
        turn_scale = math.radians(true_turn_deg) / (end_pose.heading - start_pose.heading)
        self._update_base(track_m=(self._base.track_m or 0) / turn_scale)

    def _drive_ahead(self, distance_m: float, speed_mps: float) -> None:
        self._environment.wait_for_enter(
            "mark_position",
            "Put the robot on a straight line, facing along it, and mark the middle of its axle. "
            f"It will drive about {distance_m:g} m. Press Enter",
        )
        start_pose, end_pose = run_test_trip(self._build_config(speed_mps), target=(distance_m, 0))
        self._odometry_distance_m = math.dist(start_pose.point, end_pose.point)

    def _ask_operating_point(self, speed_mps: float) -> tuple[_OperatingPoint, float]:
        """Return the last drive's power and true speed, and its curvature to the left."""
        ahead_m: float = self._environment.ask_value(
            "ahead",
            "How many meters along the line is the axle from the mark",
            click.FloatRange(*DISTANCE_RANGE_M),
        )
        left_m: float = self._environment.ask_value(
            "left",
            "How many meters is it to the left of the line (negative for right)",
            click.FloatRange(*SIDEWAYS_RANGE_M),
        )
        half_turn_rad = math.atan2(left_m, ahead_m)
        arc_m = math.hypot(ahead_m, left_m)
        if half_turn_rad != 0:
            arc_m *= half_turn_rad / math.sin(half_turn_rad)
        # At a lower speed the driver pulses the motors at this one.
        speed_mps = max(speed_mps, MIN_OPEN_LOOP_SPEED_RATIO * (self._base.full_speed_mps or 0))
        point = _OperatingPoint(
            power=self._base.dead_band + speed_mps / self._get_gain_mps(),
            speed_mps=speed_mps * arc_m / self._odometry_distance_m,
        )
        return point, 2 * half_turn_rad / arc_m

    def _fit_dead_band(self, point: _OperatingPoint, gain_mps: float | None = None) -> None:
        """Put the line of speed over power through `point`, with this or its present slope."""
        gain_mps = gain_mps or self._get_gain_mps()
        dead_band = max(point.power - point.speed_mps / gain_mps, 0)
        gain_mps = point.speed_mps / (point.power - dead_band)
        self._update_base(dead_band=dead_band, full_speed_mps=gain_mps * (1 - dead_band))

    def _get_gain_mps(self) -> float:
        return (self._base.full_speed_mps or 0) / (1 - self._base.dead_band)

    def _update_base(self, **values: Any) -> None:
        try:
            self._base = msgspec.convert(msgspec.to_builtins(self._base) | values, BaseConfig)
        except msgspec.ValidationError as error:
            raise InputError(
                f"the test drives give a value out of range ({error}); check your measurements, "
                "and the motors' battery and wires"
            ) from error

    def _build_config(self, speed_mps: float = FAST_SPEED_MPS) -> Config:
        # A lidar would correct the odometry, and so hide the errors that are to be measured.
        limits = replace(self._config.limits, speed_mps=speed_mps)
        return replace(self._config, base=self._base, limits=limits, lidar=NO_LIDAR)
