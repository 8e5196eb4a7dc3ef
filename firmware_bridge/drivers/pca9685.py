"""H-bridges behind a PCA9685 PWM controller, as on many motor HATs and robot kits."""

import contextlib
import errno
import fcntl
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, override

from msgspec.structs import replace
from smbus2 import SMBus

from firmware_bridge.config import BaseConfig
from firmware_bridge.driver_settings import FULL_SPEED, TRACK, DriverSetting
from firmware_bridge.drivers._h_bridge import SONAR, HBridgeDriver, create_motor_settings
from firmware_bridge.drivers._h_bridge_wiring import MOTOR_KEYS, check_unique_pins, get_pins_by_key
from firmware_bridge.drivers._pca9685_chip import CHANNEL_COUNT, I2cBus, Pca9685
from firmware_bridge.errors import DeviceError, InputError
from firmware_bridge.gpio import chip
from firmware_bridge.gpio.sensors import EdgeCounter, Sonar

DEFAULT_ADDRESS = 0x40
CUSTOM_MODEL = "custom"
_JETBOT_VALUES = {"i2c_address": 0x60, "pwm_hz": 1526.0, "track_m": 0.12, "full_speed_mps": 0.8}
# The values of keys that the config omits. The wiring is that of each maker's software. The track
# and the speed are estimates, which `yonder calibrate wheels` replaces.
PRESETS: dict[str, dict[str, Any]] = {
    "freenove_4wd": {
        "pwm_hz": 50.0,  # Its servos share the chip.
        "left_motor": (1, 0),
        "left_rear_motor": (2, 3),
        "right_motor": (7, 6),
        "right_rear_motor": (5, 4),
        "sonar_pins": (27, 22),
        "track_m": 0.2,  # More than the true track, because four wheels skid in a turn.
        "full_speed_mps": 1.0,
    },
    "jetbot": {**_JETBOT_VALUES, "left_motor": (9, 10, 8), "right_motor": (12, 11, 13)},
    "waveshare_jetbot": {**_JETBOT_VALUES, "left_motor": (1, 0), "right_motor": (2, 3)},
    CUSTOM_MODEL: {},
}
MODEL = DriverSetting(key="model", prompt="Which kit", choices=tuple(PRESETS))
ADDRESS = DriverSetting(
    key="i2c_address", prompt="The chip's I2C address, such as 0x40", is_optional=True
)
REMEDIES_BY_ERRNO = {
    errno.ENOENT: "run `sudo raspi-config nonint do_i2c 0` to enable I2C, or set [base] port",
    errno.EACCES: "join the group i2c and log in again",
    errno.EAGAIN: "another program holds the bus; close that program",
    errno.EBUSY: "a kernel driver holds that address; remove its dtoverlay",
    errno.ENOTTY: "that is no I2C bus; set [base] port to one, such as /dev/i2c-1",
}
NO_ANSWER_REMEDY = "check its power and wires, and [base] model and i2c_address"


class Pca9685Link:
    """The chip and the sonar of a `pca9685` base.

    Args:
        bus: The open bus, which the link then owns.
        open_pin_factory: Returns a gpiozero pin factory. It is called only for a sonar.
    """

    def __init__(self, driver: "Base", *, bus: I2cBus, open_pin_factory: Callable[[], Any]) -> None:
        self.encoders: list[EdgeCounter] = []
        self.sonar: Sonar | None = None
        self._pwm_hz = driver.pwm_hz
        self._chip = Pca9685(bus, address=driver.address, channels=driver.wiring.outputs)
        with contextlib.ExitStack() as stack:
            stack.callback(bus.close)
            with driver.translate_errors():
                self._chip.turn_off()
            if driver.settings.sonar_pins:
                factory = open_pin_factory()
                stack.callback(chip.close_pin_factory, factory)
                self.sonar = Sonar(factory, driver.settings.sonar_pins)
            self._resources = stack.pop_all()

    def configure_outputs(self) -> None:
        try:
            self._chip.configure(self._pwm_hz)
        finally:
            self._chip.turn_off()  # A corrupt write may have turned a channel on.

    def set_duties(self, duties: Mapping[int, float]) -> None:
        self._chip.set_duties(duties)

    def stop_motors(self) -> None:
        self._chip.turn_off()

    def poll_outputs(self) -> None:
        self._chip.verify_registers()

    def close(self) -> None:
        self._resources.close()


class Base(HBridgeDriver):
    """A kit of the configured `model`. It has no encoders."""

    default_port = "/dev/i2c-1"

    def __init__(self, config: BaseConfig) -> None:
        if config.left_encoder or config.right_encoder:
            raise InputError(
                "the pca9685 driver reads no encoders; remove [base] left_encoder and right_encoder"
            )
        super().__init__(config)
        self.address = self.settings.i2c_address or DEFAULT_ADDRESS
        channels_by_key = get_pins_by_key(self.settings, MOTOR_KEYS)
        check_unique_pins(channels_by_key, "channel")
        check_unique_pins(get_pins_by_key(self.settings, [SONAR.key]), "GPIO")
        for key, channels in channels_by_key.items():
            if max(channels) >= CHANNEL_COUNT:
                raise InputError(
                    f"[base] {key} is {list(channels)}; use channels 0 to {CHANNEL_COUNT - 1}"
                )

    @classmethod
    @override
    def get_required_settings(cls, config: BaseConfig) -> tuple[DriverSetting, ...]:
        if config.model != CUSTOM_MODEL:
            return (MODEL,)
        return (MODEL, ADDRESS, *create_motor_settings("channels"), SONAR, TRACK, FULL_SPEED)

    @override
    def apply_preset(self, config: BaseConfig) -> BaseConfig:
        preset = PRESETS[str(config.model)]
        return replace(
            config, **{key: value for key, value in preset.items() if getattr(config, key) is None}
        )

    @override
    def open_link(self) -> Pca9685Link:
        open_pin_factory = partial(chip.open_pin_factory, chip.DEFAULT_CHIP_PATH)
        bus = self._open_bus(exclusive=True)
        return Pca9685Link(self, bus=bus, open_pin_factory=open_pin_factory)

    @override
    def force_stop(self) -> None:
        with contextlib.closing(self._open_bus(exclusive=False)) as bus, self.translate_errors():
            Pca9685(bus, address=self.address, channels=self.wiring.outputs).turn_off()

    @override
    def is_locked(self) -> bool:
        try:
            self._open_bus(exclusive=True).close()
        except DeviceError as error:
            return isinstance(error.__cause__, BlockingIOError)
        return False

    @contextlib.contextmanager
    def translate_errors(self) -> Iterator[None]:
        """Raise DeviceError, with the remedy, for an OSError of the bus."""
        try:
            yield
        except OSError as error:
            remedy = REMEDIES_BY_ERRNO.get(error.errno or 0, NO_ANSWER_REMEDY)
            raise DeviceError(
                f"cannot reach a PCA9685 at {self.address:#x} on {self.get_port_name()} "
                f"({error.strerror or error}); {remedy}"
            ) from error

    def _open_bus(self, *, exclusive: bool) -> SMBus:
        """With `exclusive`, also take an advisory lock, as on a serial port."""
        bus = SMBus()
        with self.translate_errors(), contextlib.ExitStack() as stack:
            stack.callback(bus.close)
            bus.open(self.get_port_name())
            if exclusive and bus.fd is not None:
                fcntl.flock(bus.fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
            stack.pop_all()
        return bus
