"""Which outputs drive which motor. An output is a GPIO pin or a PWM controller's channel."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from firmware_bridge.config import BaseConfig
from firmware_bridge.errors import InputError
from firmware_bridge.motion import WheelPair

MOTOR_KEYS_BY_SIDE = (("left_motor", "left_rear_motor"), ("right_motor", "right_rear_motor"))
MOTOR_KEYS = tuple(key for keys in MOTOR_KEYS_BY_SIDE for key in keys)


class MotorOutputs(NamedTuple):
    """One H-bridge. With an `enable` output that carries the PWM; otherwise the inputs do."""

    forward: int
    backward: int
    enable: int | None = None


class MotorWiring:
    """The motors of a config.

    Attributes:
        outputs: Every output that is connected to a motor.
        pwm_outputs: Those that carry PWM. The others are only high or low.
    """

    def __init__(self, config: BaseConfig) -> None:
        self._motors_by_side = [
            [MotorOutputs(*outputs) for outputs in get_pins_by_key(config, keys).values()]
            for keys in MOTOR_KEYS_BY_SIDE
        ]
        self.outputs = sorted(self.compute_duties((0.0, 0.0)))
        self.pwm_outputs = {
            output
            for motors in self._motors_by_side
            for motor in motors
            for output in (motor[:2] if motor.enable is None else [motor.enable])
        }

    def compute_duties(self, powers: WheelPair) -> dict[int, float]:
        """Return each output's duty cycle, from 0 to 1, for the left and right signed power."""
        duties = {}
        for motors, power in zip(self._motors_by_side, powers, strict=True):
            for motor in motors:
                input_duty = abs(power) if motor.enable is None else 1.0
                duties[motor.forward] = input_duty if power > 0 else 0.0
                duties[motor.backward] = input_duty if power < 0 else 0.0
                if motor.enable is not None:
                    duties[motor.enable] = abs(power)
        return duties


def get_pins_by_key(config: BaseConfig, keys: Sequence[str]) -> dict[str, tuple[int, ...]]:
    """Return the values of those `keys` that name any pin."""
    return {key: getattr(config, key) for key in keys if getattr(config, key)}


def check_unique_pins(pins_by_key: Mapping[str, Sequence[int]], pin_kind: str) -> None:
    """Raise InputError if a number appears twice. `pin_kind` is "GPIO" or "channel"."""
    keys_by_pin: dict[int, str] = {}
    for key, pins in pins_by_key.items():
        for pin in pins:
            if pin in keys_by_pin:
                raise InputError(
                    f"[base] {key} uses {pin_kind} {pin}, which {keys_by_pin[pin]} already uses; "
                    "give each wire its own"
                )
            keys_by_pin[pin] = key
