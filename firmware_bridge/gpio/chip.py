"""Access to a GPIO controller through gpiozero and lgpio, which are imported on first use."""

import contextlib
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from firmware_bridge.errors import DeviceError, InputError, SetupError, YonderError

DEFAULT_CHIP_PATH = "/dev/gpiochip0"
CHIP_NAME_PATTERN = re.compile(r"gpiochip(\d{1,3})")


def parse_chip_number(chip_path: str) -> int:
    """Return N for /dev/gpiochipN or a link to it, or raise InputError."""
    match = CHIP_NAME_PATTERN.fullmatch(Path(chip_path).resolve().name)
    if not match:
        raise InputError(
            f"[base] port is {chip_path!r}, which is no GPIO controller; remove the key to use "
            f"{DEFAULT_CHIP_PATH}"
        )
    return int(match[1])


def import_lgpio() -> Any:
    """Return the lgpio module, or raise SetupError."""
    if sys.modules.get("lgpio"):
        return sys.modules["lgpio"]
    # On import, lgpio creates and opens a FIFO in the working directory, which may be read-only.
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        return _import_library("lgpio")


def open_pin_factory(chip_path: str) -> Any:
    """Return a gpiozero pin factory, whose `close` releases only the pins that it has claimed.

    It always uses lgpio. With gpiozero's other back ends the kernel does not know who holds a pin.
    """
    import_lgpio()
    factory_class = _import_library("gpiozero.pins.lgpio").LGPIOFactory
    with translate_errors(f"open {chip_path}"):
        factory = factory_class(chip=parse_chip_number(chip_path))
    factory.pins = {}  # By default, all the factories of a process share one table.
    return factory


def close_pin_factory(factory: Any) -> None:
    """Stop the PWM and the callbacks of a factory's pins, and release them as floating inputs."""
    with translate_errors("release the GPIO pins"), contextlib.closing(factory):
        for pin in factory.pins.values():
            pin.when_changed = None
            pin.frequency = None


def drive_pins_low(chip_path: str, pins: Iterable[int]) -> None:
    """Claim each pin as a low output, and release it. A Pi's kernel leaves it at that level.

    gpiozero would leave the pins floating, and takes much longer to import.

    Raises:
        DeviceError: A pin cannot be claimed. The others are driven low first.
    """
    lgpio = import_lgpio()
    with translate_errors(f"open {chip_path}"):
        handle = lgpio.gpiochip_open(parse_chip_number(chip_path))
    failures = []
    for pin in pins:
        try:
            with translate_errors(f"claim GPIO {pin}"):
                lgpio.gpio_claim_output(handle, pin, 0)
        except DeviceError as error:
            failures.append(error)
    lgpio.gpiochip_close(handle)
    if failures:
        raise failures[0]


@contextlib.contextmanager
def translate_errors(action: str) -> Iterator[None]:
    """Raise DeviceError for the exceptions of gpiozero and lgpio, which share no base class."""
    try:
        yield
    except YonderError:
        raise
    except Exception as error:
        raise DeviceError(
            f"cannot {action} ({error}); end the program that holds the pins, or join the group "
            "gpio and log in again"
        ) from error


def _import_library(module_name: str) -> Any:
    try:
        return import_module(module_name)
    except ImportError as error:
        raise SetupError(
            f"GPIO pins need gpiozero and lgpio ({error}); on a Raspberry Pi, run: "
            "sudo apt install python3-gpiozero python3-lgpio"
        ) from error
