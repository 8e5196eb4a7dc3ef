"""What the `gpio` and `pca9685` drivers share: speed control, odometry and the sonar."""

from collections.abc import Mapping
from typing import Protocol, override

from firmware_bridge.config import BaseConfig
from firmware_bridge.driver import BaseDriver, DriverCapabilities
from firmware_bridge.driver_settings import DriverSetting, require_setting
from firmware_bridge.drivers._h_bridge_wiring import MotorWiring
from firmware_bridge.encoders import compute_meters_per_tick
from firmware_bridge.errors import InputError
from firmware_bridge.geometry import clamp_magnitude
from firmware_bridge.gpio.sensors import EdgeCounter, Sonar
from firmware_bridge.motion import BaseTelemetry, VelocityCommand, WheelPair
from firmware_bridge.reasons import Hazard
from firmware_bridge.wheel_control import WheelPowerController

DEFAULT_PWM_HZ = 100.0
DEFAULT_FULL_SPEED_MPS = 1.0  # Faster than most kits, so that a wrong guess errs on the slow side.
ENCODER_ODOMETRY_ERROR_RATIO = 0.05
OPEN_LOOP_ODOMETRY_ERROR_RATIO = 0.5
# Without feedback, a power just above `dead_band` may not start a wheel. Below this fraction of
# the full speed, the motors therefore run at that fraction in only some control intervals.
MIN_OPEN_LOOP_SPEED_RATIO = 0.1
# A wheel whose encoder is silent for this much commanded travel is jammed, or has lost a wire. Its
# controller would go on to full power before the gate's stall check ends the trip.
MAX_SILENT_TRAVEL_M = 0.07
# After a longer gap between reports, nothing shows how far the wheels have turned open loop.
MAX_OPEN_LOOP_INTERVAL_S = 0.25
SONAR_PIN_COUNT = 2

SONAR = DriverSetting(
    key="sonar_pins", prompt="The sonar's trigger and echo GPIO numbers", is_optional=True
)


def create_motor_settings(output_kind: str) -> tuple[DriverSetting, ...]:
    """Return the settings `left_motor` and `right_motor`. `output_kind` appears in the prompts."""
    return tuple(
        DriverSetting(
            key=f"{side}_motor",
            prompt=f"The {side} motor's {output_kind}: forward, backward and, if wired, enable",
        )
        for side in ("left", "right")
    )


class HBridgeLink(Protocol):
    """The outputs of a MotorWiring, and the sensors. `encoders` is empty, or left and right."""

    sonar: Sonar | None
    encoders: list[EdgeCounter]

    def configure_outputs(self) -> None: ...
    def set_duties(self, duties: Mapping[int, float]) -> None: ...
    def stop_motors(self) -> None: ...
    def poll_outputs(self) -> None: ...
    def close(self) -> None: ...


class HBridgeDriver(BaseDriver[HBridgeLink]):
    """Drives H-bridges directly. They keep their last power until a process changes it."""

    def __init__(self, config: BaseConfig) -> None:
        super().__init__(config)
        self.settings = self.apply_preset(config)
        settings = self.settings
        if settings.sonar_pins and len(settings.sonar_pins) != SONAR_PIN_COUNT:
            raise InputError(
                f"[base] sonar_pins is {list(settings.sonar_pins)}; give [trigger, echo], or []"
            )
        self.wiring = MotorWiring(settings)
        self.pwm_hz = settings.pwm_hz or DEFAULT_PWM_HZ
        self.track_m = require_setting(settings.track_m, "track_m", config)
        encoder_pins = (settings.left_encoder or (), settings.right_encoder or ())
        has_encoders = all(encoder_pins)
        self.capabilities = DriverCapabilities(
            command_timeout_s=None,
            has_encoders=has_encoders,
            has_signed_encoders=all(len(pins) > 1 for pins in encoder_pins),
            has_range_sensor=bool(settings.sonar_pins),
            odometry_error_ratio=(
                ENCODER_ODOMETRY_ERROR_RATIO if has_encoders else OPEN_LOOP_ODOMETRY_ERROR_RATIO
            ),
        )
        self._meters_per_tick = compute_meters_per_tick(settings) if has_encoders else 0.0
        self._full_speed_mps = settings.full_speed_mps or DEFAULT_FULL_SPEED_MPS
        balance = settings.motor_balance or 1.0
        left_mps = 2 * self._full_speed_mps / (1 + balance)
        self._controllers = [
            WheelPowerController(full_speed_mps=speed_mps, friction_power=settings.dead_band)
            for speed_mps in (left_mps, left_mps * balance)
        ]
        self._pulse_phase = 0.0
        self._counts: list[int] = []
        self._last_report_time_s: float | None = None
        self._was_driven = False

    def apply_preset(self, config: BaseConfig) -> BaseConfig:
        """Return `config` with a kit's values for the keys that it omits. It becomes `settings`."""
        return config

    @override
    def send_handshake(self, link: HBridgeLink) -> None:
        self.send_stop(link)
        link.configure_outputs()
        self._counts = [encoder.count for encoder in link.encoders]
        self.is_handshake_complete = True

    @override
    def read_telemetry(self, link: HBridgeLink, now_s: float) -> list[BaseTelemetry]:
        if not self.is_handshake_complete:
            return []
        link.poll_outputs()
        sonar = link.sonar
        if sonar:
            sonar.trigger_if_due(now_s)
            if sonar.is_starting:
                return []
        elapsed_s = now_s - (self._last_report_time_s or now_s)
        self._last_report_time_s = now_s
        travel_m = self._measure_travel(link, elapsed_s)
        self._was_driven = False
        if travel_m is None:
            return []
        hazards = []
        if sonar and sonar.has_failed:
            hazards.append(Hazard.RANGE_SENSOR)
        if any(wheel.silent_travel_m > MAX_SILENT_TRAVEL_M for wheel in self._controllers):
            hazards.append(Hazard.STALL)
        telemetry = BaseTelemetry(
            wheel_travel_m=travel_m,
            pose_delta=self.compute_pose_delta(travel_m),
            hazards=tuple(hazards),
            clearance_m=sonar.distance_m if sonar and not sonar.has_failed else None,
        )
        return [telemetry]

    @override
    def send_velocity(self, link: HBridgeLink, command: VelocityCommand, lease_s: float) -> None:
        speeds_mps = command.compute_wheel_speeds(self.track_m)
        if not link.encoders:
            speeds_mps = self._modulate_low_speeds(speeds_mps)
        left, right = self._controllers
        left.speed_mps, right.speed_mps = speeds_mps
        for encoder, speed_mps in zip(link.encoders, speeds_mps, strict=False):
            if speed_mps != 0:
                encoder.direction = 1 if speed_mps > 0 else -1
        self._was_driven = True
        link.set_duties(self.wiring.compute_duties((left.power, right.power)))

    @override
    def send_stop(self, link: HBridgeLink) -> None:
        for controller in self._controllers:
            controller.reset_state()
        link.stop_motors()

    def _modulate_low_speeds(self, speeds_mps: WheelPair) -> WheelPair:
        """Return the speeds for this interval, whose mean over intervals is `speeds_mps`."""
        fastest_mps = max(map(abs, speeds_mps))
        pulse_density = min(fastest_mps / (MIN_OPEN_LOOP_SPEED_RATIO * self._full_speed_mps), 1)
        self._pulse_phase += pulse_density
        if self._pulse_phase < 1:
            return 0.0, 0.0
        self._pulse_phase -= 1
        return speeds_mps[0] / pulse_density, speeds_mps[1] / pulse_density

    def _measure_travel(self, link: HBridgeLink, elapsed_s: float) -> WheelPair | None:
        """Return the travel since the previous report, or None if it is unknown."""
        if not link.encoders:
            if self._was_driven and elapsed_s > MAX_OPEN_LOOP_INTERVAL_S:
                return None
            left_m, right_m = (
                clamp_magnitude(controller.speed_mps, self._full_speed_mps) * elapsed_s
                for controller in self._controllers
            )
            return left_m, right_m
        counts = [encoder.count for encoder in link.encoders]
        left_m, right_m = (
            (new - old) * self._meters_per_tick
            for old, new in zip(self._counts, counts, strict=True)
        )
        self._counts = counts
        for controller, travel_m in zip(self._controllers, (left_m, right_m), strict=True):
            controller.record_travel(travel_m, elapsed_s, has_encoder_moved=travel_m != 0)
        return left_m, right_m
