"""The simulated `gpio` and `pca9685` bases. Their motors' figures are assumptions."""

import errno
import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, override

from msgspec.structs import replace

from firmware_bridge.config import BaseConfig
from firmware_bridge.driver import Link
from firmware_bridge.drivers.gpio import GpioLink
from firmware_bridge.drivers.pca9685 import Pca9685Link
from firmware_bridge.simulated.chassis import Chassis
from firmware_bridge.simulated.h_bridge.board import HBridgeBoard, LocalConnection, MotorOutputs
from firmware_bridge.simulated.h_bridge.pca9685_chip import Pca9685Chip

DEAD_BAND = 0.2
WHEEL_RADIUS_M = 0.033
# What remains after `yonder calibrate wheels`, as the battery and the floor change. All but the
# last are relative standard deviations.
SPEED_ERROR_STD = 0.05
BALANCE_ERROR_STD = 0.01
TRACK_ERROR_STD = 0.05
DEAD_BAND_ERROR_STD = 0.005


def calibrate_open_loop(config: BaseConfig, chassis: Chassis) -> BaseConfig:
    """Return `config` with the values that calibration would have measured some time ago."""
    rng = chassis.rng
    left_gain, right_gain = (wheel.motor_gain for wheel in chassis.wheels)
    full_speed_mps = chassis.full_speed_mps * (left_gain + right_gain) / 2
    return replace(
        config,
        full_speed_mps=full_speed_mps * rng.gauss(1, SPEED_ERROR_STD),
        motor_balance=right_gain / left_gain * rng.gauss(1, BALANCE_ERROR_STD),
        track_m=chassis.track_m * chassis.skid_factor * rng.gauss(1, TRACK_ERROR_STD),
        dead_band=rng.gauss(chassis.dead_band, DEAD_BAND_ERROR_STD),
    )


class GpioBase(HBridgeBoard):
    """A two-wheeled chassis with H-bridges and a sonar on the host's pins.

    Args:
        has_enable_pins: True for an L298N's wiring, False for a DRV8833's.
        encoder_channel_count: 2 for quadrature encoders, 1 for discs with 20 slots, 0 for none.
    """

    has_controller = False
    device_name = "gpiochip0"

    def __init__(
        self, rng: random.Random, *, has_enable_pins: bool = True, encoder_channel_count: int = 2
    ) -> None:
        pin_count = 3 if has_enable_pins else 2
        left_motor = (17, 27, 12)[:pin_count]
        right_motor = (23, 24, 13)[:pin_count]
        left_encoder = (16, 19)[:encoder_channel_count]
        right_encoder = (20, 21)[:encoder_channel_count]
        sonar_pins = (22, 25)
        ticks_per_rev = 40 if encoder_channel_count == 1 else 192
        super().__init__(
            Chassis(track_m=0.15, rng=rng, dead_band=DEAD_BAND),
            motors_by_side=([left_motor], [right_motor]),
            sonar_pins=sonar_pins,
            encoder_pins=(left_encoder, right_encoder) if encoder_channel_count else (),
            meters_per_tick=math.tau * WHEEL_RADIUS_M / ticks_per_rev,
        )
        self.config = BaseConfig(
            driver="gpio",
            left_motor=left_motor,
            right_motor=right_motor,
            left_encoder=left_encoder or None,
            right_encoder=right_encoder or None,
            sonar_pins=sonar_pins,
            track_m=self.chassis.track_m,
        )
        if encoder_channel_count:
            self.config = replace(
                self.config, wheel_radius_m=WHEEL_RADIUS_M, ticks_per_rev=ticks_per_rev
            )
        else:
            self.config = calibrate_open_loop(self.config, self.chassis)

    @override
    def _create_link(self, driver: Any) -> Link:
        return GpioLink(driver, factory=self._open_pin_factory(), lock=None)

    @override
    def _run_firmware(self, data: bytes) -> list[float]:
        if not self._is_wire_intact(self.cable.to_board_filter):
            return [0.0, 0.0]
        return super()._run_firmware(data)

    @override
    def _get_duty(self, output: int) -> float:
        return self.gpio.get_duty(output)


@dataclass(frozen=True, kw_only=True)
class Kit:
    """A kit's true wiring and dimensions, stated apart from the driver's presets."""

    address: int
    left_motors: Sequence[MotorOutputs]
    right_motors: Sequence[MotorOutputs]
    track_m: float = 0.12
    skid_factor: float = 1.0
    sonar_pins: Sequence[int] = ()


KITS = {
    "freenove_4wd": Kit(
        address=0x40,
        left_motors=[(1, 0), (2, 3)],
        right_motors=[(7, 6), (5, 4)],
        track_m=0.14,
        skid_factor=1.6,
        sonar_pins=(27, 22),
    ),
    "jetbot": Kit(address=0x60, left_motors=[(9, 10, 8)], right_motors=[(12, 11, 13)]),
    "waveshare_jetbot": Kit(address=0x60, left_motors=[(1, 0)], right_motors=[(2, 3)]),
}


class Pca9685Base(HBridgeBoard):
    """A kit whose PCA9685 keeps its power, and so its outputs, when the bus is cut."""

    device_name = "i2c-1"

    def __init__(self, model_name: str, rng: random.Random) -> None:
        kit = KITS[model_name]
        super().__init__(
            Chassis(track_m=kit.track_m, rng=rng, dead_band=DEAD_BAND, skid_factor=kit.skid_factor),
            motors_by_side=(kit.left_motors, kit.right_motors),
            sonar_pins=kit.sonar_pins,
        )
        config = BaseConfig(driver="pca9685", model=model_name)
        self.config = calibrate_open_loop(config, self.chassis)
        self._address = kit.address

    @override
    def _reset_firmware(self) -> None:
        self.chip = Pca9685Chip(self.violations)
        self._powers: list[float] | None = None

    @override
    def _create_link(self, driver: Any) -> Link:
        bus = LocalConnection(self)
        return Pca9685Link(driver, bus=bus, open_pin_factory=self._open_pin_factory)

    @override
    def _run_firmware(self, data: bytes) -> list[float]:
        if self._powers is None:  # They change only when a register is written.
            self._powers = super()._run_firmware(data)
        return self._powers

    @override
    def _get_duty(self, output: int) -> float:
        return self.chip.get_duty(output)

    @override
    def _transfer_i2c(self, address: int, written: list[int], read_size: int) -> list[int]:
        """A transfer that is cut short fails, but the chip has acted on its first bytes."""
        cable = self.cable
        if cable.is_plugged_in and self._has_booted and address == self._address:
            received = cable.to_board_filter(bytes(written))[: len(written)]
            if received:
                self.chip.write_bytes(received)
            if len(received) > 1:
                self._powers = None
            reply = cable.to_host_filter(self.chip.read_bytes(read_size))[:read_size]
            if len(received) == len(written) and len(reply) == read_size:
                return list(reply)
        raise OSError(errno.EREMOTEIO, "Remote I/O error")
