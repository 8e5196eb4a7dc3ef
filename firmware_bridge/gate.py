"""The safety gate, through which every velocity command passes on its way to the base."""

import logging
import math
from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

from firmware_bridge.clearance import (
    Clearance,
    ProximityScan,
    compute_safe_speed_mps,
    measure_point_clearance,
    measure_travel_m,
)
from firmware_bridge.config import BaseConfig, Limits
from firmware_bridge.driver import BaseDriver
from firmware_bridge.geometry import Point, Pose, clamp_magnitude
from firmware_bridge.motion import BaseTelemetry, VelocityCommand, WheelPair
from firmware_bridge.protocol import LEASE_DURATION_S
from firmware_bridge.reasons import Hazard, StopReason

logger = logging.getLogger(__name__)

# Sonars and depth cameras are unreliable at less than this, so it applies at any speed.
MIN_RANGE_CLEARANCE_M = 0.3
# The driven distance may exceed [limits] trip_m by this factor, since steering is imperfect.
MAX_TRIP_LENGTH_RATIO = 1.05
MAX_BATTERY_SAG_DURATION_S = 1.0
MAX_REPORTED_SPEED_NOISE_MPS = 0.02

# The wheel checks compare commanded and measured travel over this window.
WHEEL_WINDOW_S = 1.2
WHEEL_TRAVEL_TOLERANCE_M = 0.02
OVERSPEED_RATIO = 1.6
OVERSPEED_TIMING_TOLERANCE_S = 0.1
STALL_MIN_WINDOW_S = 0.9 * WHEEL_WINDOW_S
STALL_MIN_COMMANDED_M = 0.025
STALL_MAX_TRAVEL_RATIO = 0.1


class MotionRejectedError(Exception):
    """The robot must not move, for `reason`."""

    def __init__(self, reason: StopReason) -> None:
        super().__init__(reason.message)
        self.reason = reason


class _WheelSample(NamedTuple):
    time_s: float
    commanded_m: WheelPair
    measured_m: WheelPair
    is_pause: bool  # Both wheels were told to stand still.


class SafetyGate:
    """Limits or rejects velocity commands. It starts closed, and opens for one trip at a time.

    It has no clock: every `now_s` is a monotonic time in seconds.

    Attributes:
        is_blind: Whether the robot lacks an obstacle sensor or a cliff sensor.
        max_speed_mps: The speed limit, which is lower for a blind robot.
        min_person_distance_m: The distance to keep between the robot's center and a person.
        depth_clearance_m: The free distance ahead by a depth camera, or None. The caller sets it.
        scan: The lidar's latest scan, or None. The caller sets it.
    """

    def __init__(
        self,
        config: BaseConfig,
        limits: Limits,
        driver: BaseDriver[Any],
        *,
        has_lidar: bool = False,
    ) -> None:
        detects_cliffs = Hazard.CLIFF in driver.capabilities.hazards
        self.is_blind = not (driver.has_hazard_sensors or (has_lidar and detects_cliffs))
        self.max_speed_mps = limits.speed_mps
        if self.is_blind:
            self.max_speed_mps = min(limits.speed_mps, limits.blind_speed_mps)
        self.min_person_distance_m = limits.person_clearance_m + config.radius_m
        self.scan: ProximityScan | None = None
        self.has_sonar = driver.capabilities.has_range_sensor
        self.has_lidar = has_lidar
        self._radius_m = config.radius_m
        self._limits = limits
        self._max_turn_rate_rad_per_s = math.radians(limits.turn_deg_per_s)
        self._track_m = driver.track_m
        self._low_battery_v = driver.low_battery_v
        # One low measurement may be a sag under load, so the gate waits for the next one.
        sample_interval_s = driver.capabilities.battery_sample_interval_s or 0
        self._max_low_battery_duration_s = MAX_BATTERY_SAG_DURATION_S + sample_interval_s
        self._last_good_battery_time_s = -math.inf
        self._latest_telemetry: BaseTelemetry | None = None
        self._wheel_samples: deque[_WheelSample] = deque()
        self.close()

    @property
    def lease_expiry_time_s(self) -> float:
        """The time from which all motion is rejected, unless the lease is extended."""
        return self._lease_expiry_time_s

    @property
    def sonar_clearance_m(self) -> float | None:
        """The free distance ahead by the base's range sensor, or None."""
        return self._latest_telemetry.clearance_m if self._latest_telemetry else None

    @property
    def range_clearance(self) -> Clearance:
        """What the sonar and the depth camera permit straight ahead."""
        gaps_m = (self.depth_clearance_m, self.sonar_clearance_m)
        gap_m = min((gap_m for gap_m in gaps_m if gap_m is not None), default=math.inf)
        max_speed_mps = compute_safe_speed_mps(gap_m) if gap_m >= MIN_RANGE_CLEARANCE_M else 0
        return Clearance(gap_m - MIN_RANGE_CLEARANCE_M, max_speed_mps, StopReason.OBSTACLE)

    def measure_clearances(self, pose: Pose, person_positions: Sequence[Point]) -> list[Clearance]:
        """Return what people and the lidar permit in the direction of `pose.heading`."""
        travel_m = measure_travel_m(pose, person_positions, self.min_person_distance_m)
        gap_m = travel_m + self._limits.person_clearance_m if travel_m > 0 else 0
        return [
            Clearance(travel_m, compute_safe_speed_mps(gap_m), StopReason.BLOCKED),
            measure_point_clearance(pose, self.scan.points if self.scan else (), self._radius_m),
        ]

    def close(self) -> None:
        """Reject all motion, and discard the trip's state."""
        self.depth_clearance_m: float | None = None
        self._trip_deadline_s: float | None = None
        self._lease_expiry_time_s = -math.inf
        self._commanded_speeds_mps: WheelPair = (0, 0)
        self._driven_distance_m = 0.0
        self._max_driven_distance_m = self._limits.trip_m * MAX_TRIP_LENGTH_RATIO
        self._latched_hazards: tuple[Hazard, ...] = ()
        self._wheel_samples.clear()

    def open_for_trip(self, length_m: float, now_s: float, *, is_following: bool = False) -> None:
        """Start a trip whose planned route is `length_m` long, with one lease period.

        A trip that follows a person is limited only by its duration.

        Raises:
            MotionRejectedError: See `check_condition`; or the route is too long.
        """
        self.check_condition(now_s)
        if not length_m <= self._limits.trip_m:  # Negated, so that NaN is rejected too.
            raise MotionRejectedError(StopReason.TOO_FAR)
        self.close()
        self._trip_deadline_s = now_s + self._limits.trip_s
        if is_following:
            self._trip_deadline_s = now_s + self._limits.follow_s
            self._max_driven_distance_m = math.inf
        self._lease_expiry_time_s = now_s + LEASE_DURATION_S

    def extend_lease(self, expiry_time_s: float) -> None:
        """Permit motion until `expiry_time_s`. An earlier time than the current one is ignored."""
        self._lease_expiry_time_s = max(self._lease_expiry_time_s, expiry_time_s)

    def record_telemetry(self, telemetry: BaseTelemetry, now_s: float) -> None:
        """Record a report from the base. Call it for every report, also between trips."""
        self._latest_telemetry = telemetry
        if telemetry.battery_v is None or telemetry.battery_v >= self._low_battery_v:
            self._last_good_battery_time_s = now_s
        if self._trip_deadline_s is None:
            return
        # Hazards are latched, because a bump can begin and end between two control intervals.
        self._latched_hazards = self._latched_hazards or telemetry.hazards
        self._driven_distance_m += abs(sum(telemetry.wheel_travel_m)) / 2

        samples = self._wheel_samples
        elapsed_s = now_s - samples[-1].time_s if samples else 0
        left_mps, right_mps = telemetry.commanded_speeds_mps or self._commanded_speeds_mps
        commanded_m = (left_mps * elapsed_s, right_mps * elapsed_s)
        is_pause = left_mps == right_mps == 0
        samples.append(_WheelSample(now_s, commanded_m, telemetry.wheel_travel_m, is_pause))
        while now_s - samples[0].time_s > WHEEL_WINDOW_S:
            samples.popleft()

    def validate_motion(
        self, command: VelocityCommand, pose: Pose, person_positions: Sequence[Point], now_s: float
    ) -> VelocityCommand:
        """Return `command`, limited to the maximum speed and turn rate.

        `pose` and `person_positions` are in the odometry frame.

        Raises:
            MotionRejectedError: The trip must end.
        """
        if self._trip_deadline_s is None:
            raise MotionRejectedError(StopReason.GATE_CLOSED)
        if now_s >= self._lease_expiry_time_s:
            raise MotionRejectedError(StopReason.LEASE_EXPIRED)
        speed_mps = clamp_magnitude(command.speed_mps, self.max_speed_mps)
        # A base that plans its own route chooses its speed, so the reported one is checked.
        checked_speed_mps = speed_mps if command.goal is None else self._get_reported_speed_mps()
        self._check_stopping_distance(checked_speed_mps, pose, person_positions)
        self.check_condition(now_s)
        for wheel_index in (0, 1):
            self._check_wheel(wheel_index, now_s)
        if now_s > self._trip_deadline_s:
            raise MotionRejectedError(StopReason.TOO_LONG)
        if self._driven_distance_m > self._max_driven_distance_m:
            raise MotionRejectedError(StopReason.TOO_FAR)
        permitted = VelocityCommand(
            speed_mps,
            clamp_magnitude(command.turn_rate_rad_per_s, self._max_turn_rate_rad_per_s),
            command.waypoint,
            command.goal,
        )
        self._commanded_speeds_mps = permitted.compute_wheel_speeds(self._track_m)
        return permitted

    def check_condition(self, now_s: float) -> None:
        """Raise MotionRejectedError for a hazard, a low battery, or a stale or blocked lidar."""
        active_hazards = self._latest_telemetry.hazards if self._latest_telemetry else ()
        hazards = self._latched_hazards or active_hazards
        if hazards:
            raise MotionRejectedError(_get_stop_reason(hazards[0]))
        if now_s - self._last_good_battery_time_s > self._max_low_battery_duration_s:
            raise MotionRejectedError(StopReason.LOW_BATTERY)
        self._check_lidar(now_s)

    def _get_reported_speed_mps(self) -> float:
        telemetry = self._latest_telemetry
        wheel_speeds_mps = telemetry.commanded_speeds_mps if telemetry else None
        speed_mps = sum(wheel_speeds_mps or ()) / 2
        return speed_mps if abs(speed_mps) > MAX_REPORTED_SPEED_NOISE_MPS else 0

    def _check_lidar(self, now_s: float) -> None:
        if not self.has_lidar:
            return
        if self.scan is None or now_s > self.scan.expiry_time_s:
            raise MotionRejectedError(StopReason.LIDAR_STALE)
        if not self.scan.is_front_visible:
            raise MotionRejectedError(StopReason.LIDAR_BLOCKED)

    def _check_stopping_distance(
        self, speed_mps: float, pose: Pose, person_positions: Sequence[Point]
    ) -> None:
        if speed_mps < 0:
            clearances = self.measure_clearances(pose.reverse_heading(), person_positions)
        else:
            clearances = [self.range_clearance, *self.measure_clearances(pose, person_positions)]
        for clearance in clearances:
            if abs(speed_mps) > clearance.max_speed_mps:
                raise MotionRejectedError(clearance.reason)

    def _check_wheel(self, wheel_index: int, now_s: float) -> None:
        """Compare one wheel's measured and commanded travel over every span that ends now."""
        max_wheel_speed_mps = self.max_speed_mps + self._max_turn_rate_rad_per_s * self._track_m / 2
        commanded_m = 0.0
        measured_m = 0.0
        is_stalled = False
        has_paused = False
        for sample in reversed(self._wheel_samples):
            if sample.commanded_m[wheel_index] * commanded_m < 0:
                return  # Travel from before the command changed direction is not comparable.
            # A wheel coasts into a pause, and needs time to start after it.
            has_paused |= sample.is_pause
            commanded_m += sample.commanded_m[wheel_index]
            measured_m += sample.measured_m[wheel_index]
            window_duration_s = now_s - sample.time_s
            progress_m = math.copysign(1, commanded_m) * measured_m
            if commanded_m != 0 and not has_paused and progress_m < -WHEEL_TRAVEL_TOLERANCE_M:
                raise MotionRejectedError(StopReason.WHEEL_REVERSED)
            max_travel_m = max_wheel_speed_mps * (window_duration_s + OVERSPEED_TIMING_TOLERANCE_S)
            if abs(measured_m) > OVERSPEED_RATIO * max_travel_m + WHEEL_TRAVEL_TOLERANCE_M:
                raise MotionRejectedError(StopReason.OVERSPEED)
            if not has_paused:
                is_stalled = (
                    window_duration_s > STALL_MIN_WINDOW_S
                    and abs(commanded_m) > STALL_MIN_COMMANDED_M
                    and abs(measured_m) < STALL_MAX_TRAVEL_RATIO * abs(commanded_m)
                )
        if is_stalled:
            raise MotionRejectedError(StopReason.STALL)


def _get_stop_reason(hazard: str) -> StopReason:
    # Type checking does not reach a user's own driver, whose mistake must still stop the robot.
    if hazard not in Hazard:
        logger.info("the driver reported the unknown hazard %r", hazard)
        return StopReason.BASE_STOPPED
    return Hazard(hazard).stop_reason
