"""H-bridges on a Raspberry Pi's own pins, such as an L298N, a TB6612 or a DRV8833."""

import contextlib
import os
import signal
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, override

from msgspec.structs import replace

from firmware_bridge import runtime_files
from firmware_bridge.config import BaseConfig
from firmware_bridge.driver_settings import (
    FULL_SPEED,
    TRACK,
    WHEEL_GEOMETRY_SETTINGS,
    DriverSetting,
)
from firmware_bridge.drivers._h_bridge import SONAR, HBridgeDriver, create_motor_settings
from firmware_bridge.drivers._h_bridge_wiring import MOTOR_KEYS, check_unique_pins, get_pins_by_key
from firmware_bridge.encoders import compute_meters_per_tick
from firmware_bridge.errors import DeviceError, InputError
from firmware_bridge.gpio import chip
from firmware_bridge.gpio.pin_lock import PinLock, PinState, find_holder_pid
from firmware_bridge.gpio.sensors import EdgeCounter, Sonar

LEFT_ENCODER = DriverSetting(
    key="left_encoder", prompt="The left encoder's one or two GPIO numbers", is_optional=True
)
RIGHT_ENCODER = DriverSetting(
    key="right_encoder", prompt="The right encoder's one or two GPIO numbers"
)
# Each edge is one Python call. A coarser encoder cannot regulate the speed.
MIN_TICKS_PER_METER = 100
MAX_TICKS_PER_METER = 15_000
DUTY_STEP_COUNT = 100  # gpiozero truncates a duty cycle to whole percent.
# lgpio applies a duty cycle at the start of its next period, up to 42 ms later.
DEENERGIZE_POLL_COUNT = 3
# A killed process releases its pins a moment after its pipes and locks.
RELEASE_TIMEOUT_S = 0.15
RELEASE_POLL_INTERVAL_S = 0.002


class GpioLink:
    """The claimed pins of a `gpio` base.

    Args:
        factory: The gpiozero pin factory, which the link then owns.
        lock: Tells other processes when the pins may be high; None in simulated time.
    """

    def __init__(self, driver: "Base", *, factory: Any, lock: PinLock | None) -> None:
        settings = driver.settings
        self._driver = driver
        self._factory = factory
        self._lock = lock
        self._pins = {}
        self._duty_steps = dict.fromkeys(driver.wiring.outputs, 0)
        self._duty_remainders = dict.fromkeys(driver.wiring.outputs, 0.0)
        self._remaining_poll_count = 0
        for number in driver.wiring.outputs:
            with chip.translate_errors(f"claim GPIO {number}"):
                pin = factory.pin(number)
                pin.function = "output"
                if number in driver.wiring.pwm_outputs:
                    pin.frequency = driver.pwm_hz
            self._pins[number] = pin
        encoder_pins = (settings.left_encoder, settings.right_encoder)
        self.encoders = [EdgeCounter(factory, pins) for pins in encoder_pins if pins]
        self.sonar = Sonar(factory, settings.sonar_pins) if settings.sonar_pins else None

    def configure_outputs(self) -> None:
        """Claiming the pins has configured them."""

    def set_duties(self, duties: Mapping[int, float]) -> None:
        if any(duties.values()):
            if self._lock and self._remaining_poll_count == 0:
                self._lock.set_state(PinState.ENERGIZED, is_set=True)
            self._remaining_poll_count = DEENERGIZE_POLL_COUNT
        # In ascending order, so that one input of a bridge falls before the other rises.
        for number in sorted(duties, key=duties.__getitem__):
            # The rounding error is carried forward, since one step is a tenth of a low speed.
            duty = duties[number]
            exact_steps = duty * DUTY_STEP_COUNT + self._duty_remainders[number] if duty else 0
            steps = min(max(round(exact_steps), 0), DUTY_STEP_COUNT)
            self._duty_remainders[number] = exact_steps - steps
            if steps != self._duty_steps[number]:
                self._pins[number].state = steps and min((steps + 0.5) / DUTY_STEP_COUNT, 1)
                self._duty_steps[number] = steps

    def stop_motors(self) -> None:
        self.set_duties(dict.fromkeys(self._pins, 0.0))

    def poll_outputs(self) -> None:
        """Withdraw the ENERGIZED state once the pins are certain to be low."""
        if self._remaining_poll_count > 0 and not any(self._duty_steps.values()):
            self._remaining_poll_count -= 1
            if self._lock and self._remaining_poll_count == 0:
                self._lock.set_state(PinState.ENERGIZED, is_set=False)

    def close(self) -> None:
        try:
            chip.close_pin_factory(self._factory)
            if self._lock:
                self._driver.drive_motor_pins_low()
        finally:
            if self._lock:
                self._lock.close()


class Base(HBridgeDriver):
    """H-bridges with software PWM, and optionally encoders and a sonar."""

    default_port = chip.DEFAULT_CHIP_PATH

    def __init__(self, config: BaseConfig) -> None:
        super().__init__(config)
        chip.parse_chip_number(self.get_port_name())
        sensor_keys = (LEFT_ENCODER.key, RIGHT_ENCODER.key, SONAR.key)
        check_unique_pins(get_pins_by_key(config, (*MOTOR_KEYS, *sensor_keys)), "GPIO")
        if bool(config.left_encoder) != bool(config.right_encoder):
            raise InputError("give both [base] left_encoder and right_encoder, or neither")
        if config.left_encoder:
            ticks_per_meter = 1 / compute_meters_per_tick(config)
            if not MIN_TICKS_PER_METER <= ticks_per_meter <= MAX_TICKS_PER_METER:
                raise InputError(
                    f"[base] ticks_per_rev={config.ticks_per_rev:g} and wheel_radius_m="
                    f"{config.wheel_radius_m} give {ticks_per_meter:.0f} edges per meter, and the "
                    f"gpio driver takes {MIN_TICKS_PER_METER} to {MAX_TICKS_PER_METER}; check "
                    "both, or use Yonder's own firmware"
                )

    @classmethod
    @override
    def get_required_settings(cls, config: BaseConfig) -> tuple[DriverSetting, ...]:
        wiring_settings = (*create_motor_settings("GPIO numbers"), SONAR, LEFT_ENCODER)
        if config.left_encoder:
            return (*wiring_settings, RIGHT_ENCODER, *WHEEL_GEOMETRY_SETTINGS)
        return (*wiring_settings, TRACK, FULL_SPEED)

    @override
    def resolve_config(self) -> BaseConfig:
        # A Pi 5 also has /dev/gpiochip4, as a link to the same controller.
        return replace(self.config, port=str(Path(self.get_port_name()).resolve()))

    @override
    def open_link(self) -> GpioLink:
        # The previous holder may have left a pin high, and gpiozero takes a while to import.
        self.drive_motor_pins_low()
        with contextlib.ExitStack() as stack:
            factory = chip.open_pin_factory(self.get_port_name())
            lock = stack.enter_context(contextlib.closing(PinLock(self._get_lock_path())))
            stack.callback(self.drive_motor_pins_low)
            stack.callback(chip.close_pin_factory, factory)
            link = GpioLink(self, factory=factory, lock=lock)
            lock.set_state(PinState.CLAIMED, is_set=True)
            stack.pop_all()
        return link

    @override
    def prepare_force_stop(self) -> None:
        chip.import_lgpio()

    @override
    def force_stop(self) -> None:
        """Kill a bridge that holds energized pins, and drive them low. An idle one is spared."""
        lock_path = self._get_lock_path()
        holder_pid = find_holder_pid(lock_path, PinState.ENERGIZED)
        if holder_pid is None and find_holder_pid(lock_path, PinState.CLAIMED) is not None:
            return
        if holder_pid:
            # If that is not permitted, the pins stay busy, which is reported below.
            with contextlib.suppress(OSError):
                os.kill(holder_pid, signal.SIGKILL)
        deadline_s = time.monotonic() + RELEASE_TIMEOUT_S
        while True:
            try:
                self.drive_motor_pins_low()
            except DeviceError:
                if time.monotonic() > deadline_s:
                    raise
                time.sleep(RELEASE_POLL_INTERVAL_S)
            else:
                return

    def drive_motor_pins_low(self) -> None:
        """Raise DeviceError if a process, even this one, holds a motor pin."""
        chip.drive_pins_low(self.get_port_name(), self.wiring.outputs)

    def _get_lock_path(self) -> Path:
        return runtime_files.get_socket_path(self.resolve_config()).with_suffix(".pins.lock")
