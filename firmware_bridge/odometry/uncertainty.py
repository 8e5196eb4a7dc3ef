"""How far from its estimated position a base without encoders or a gyro may be."""

import cmath
import math
from typing import NamedTuple

# The reported uncertainty is this many times the root mean square error, and at least the minimum.
COVERAGE_FACTOR = 2.0
MIN_UNCERTAINTY_M = 0.05  # The noise of matched scans, and the distance at which a trip arrives.


class MotorErrors(NamedTuple):
    """Relative standard deviations of the speed, the turn rate, and `motor_balance`."""

    speed: float
    turn: float
    balance: float


class SensorErrors(NamedTuple):
    """Standard deviations of a measured turn: relative, and in radians per meter driven."""

    turn: float
    drift_rad_per_m: float


# These are assumptions about gear motors whose battery and floor change after a calibration.
CALIBRATED_ERRORS = MotorErrors(speed=0.07, turn=0.09, balance=0.015)
UNCALIBRATED_ERRORS = MotorErrors(speed=0.3, turn=0.4, balance=0.06)
CAMERA_ERRORS = SensorErrors(turn=0.02, drift_rad_per_m=0.02)
LIDAR_ERRORS = SensorErrors(turn=0.003, drift_rad_per_m=0.005)


class UncertaintyModel:
    """Propagates systematic errors along the path that has been driven since its creation.

    Each independent source is tracked by the heading and the position error that one standard
    deviation of it has caused. A heading error grows with the distance, so the position error grows
    with its square. A measurement takes back what the motors added in its interval.
    """

    def __init__(self, *, motor_errors: MotorErrors, track_m: float) -> None:
        self._motor_errors = motor_errors
        self._track_m = track_m
        self._distance_m = 0.0
        # By source: the motors' turn rate and balance, then the sensor's scale and drift.
        self._heading_errors_rad = [0.0] * 4
        self._position_errors_m = [0j] * 4
        self._speed_position_error_m = 0j

    @property
    def uncertainty_m(self) -> float:
        """The radius that holds the true position in about 95% of trips."""
        errors_m = (*self._position_errors_m, self._speed_position_error_m)
        radius_m = COVERAGE_FACTOR * math.hypot(*map(abs, errors_m))
        return max(min(radius_m, 2 * self._distance_m), MIN_UNCERTAINTY_M)

    @property
    def motor_heading_uncertainty_m(self) -> float:
        """The part of `uncertainty_m` that is due to an unmeasured heading."""
        return COVERAGE_FACTOR * math.hypot(*map(abs, self._position_errors_m[:2]))

    def record_motion(self, *, forward_m: float, turn_rad: float, heading_rad: float) -> None:
        """Add a step that is known only from the motors' commands."""
        step_m = cmath.rect(forward_m, heading_rad)
        self._distance_m += abs(forward_m)
        self._speed_position_error_m += self._motor_errors.speed * step_m
        self._add_motor_heading_errors(forward_m, turn_rad)
        for index, error_rad in enumerate(self._heading_errors_rad):
            self._position_errors_m[index] += 1j * error_rad * step_m

    def record_measured_turn(
        self, *, forward_m: float, turn_rad: float, measured_turn_rad: float, errors: SensorErrors
    ) -> None:
        """Note that a sensor has measured the turn of motion that was recorded before."""
        self._add_motor_heading_errors(-forward_m, -turn_rad)
        self._heading_errors_rad[2] += errors.turn * measured_turn_rad
        self._heading_errors_rad[3] += errors.drift_rad_per_m * forward_m

    def record_measured_distance(self, *, forward_m: float, heading_rad: float) -> None:
        """Note that a sensor has measured the length of motion that was recorded before."""
        step_m = cmath.rect(forward_m, heading_rad)
        self._speed_position_error_m -= self._motor_errors.speed * step_m

    def _add_motor_heading_errors(self, forward_m: float, turn_rad: float) -> None:
        self._heading_errors_rad[0] += self._motor_errors.turn * turn_rad
        self._heading_errors_rad[1] += self._motor_errors.balance * forward_m / self._track_m
