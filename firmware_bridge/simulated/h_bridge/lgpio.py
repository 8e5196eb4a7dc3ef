"""Stands in for the lgpio module, with the names that gpiozero and the drivers use.

A handle is a DeviceConnection. Errors are OSErrors.
"""

import sys
import time
from collections.abc import Callable
from contextvars import ContextVar
from types import SimpleNamespace
from typing import Any

from firmware_bridge.simulated.h_bridge.connections import DeviceConnection, SocketConnection

RISING_EDGE = 1
FALLING_EDGE = 2
BOTH_EDGES = 3
SET_PULL_UP = 32
SET_PULL_DOWN = 64
SET_PULL_NONE = 128
PI_4_REVISION = 0xC03114

error = OSError
connection_factory: ContextVar[Callable[[], DeviceConnection]] = ContextVar(
    "connection_factory", default=SocketConnection
)


def gpiochip_open(chip: int) -> DeviceConnection:
    # gpiozero reads the board's revision from files that only a Pi has.
    if local_pins := sys.modules.get("gpiozero.pins.local"):
        vars(local_pins)["get_pi_revision"] = lambda: PI_4_REVISION
    return connection_factory.get()()


def gpiochip_close(handle: DeviceConnection) -> None:
    handle.close()


def gpio_claim_input(handle: DeviceConnection, pin: int, flags: int = 0) -> None:
    handle.call("claim_pin", pin, None, False)


def gpio_claim_output(handle: DeviceConnection, pin: int, level: int = 0, flags: int = 0) -> None:
    handle.call("claim_pin", pin, level, False)


def gpio_claim_alert(handle: DeviceConnection, pin: int, edges: int, flags: int = 0) -> None:
    handle.call("claim_pin", pin, None, True)


def gpio_free(handle: DeviceConnection, pin: int) -> None:
    handle.call("free_pin", pin)


def gpio_get_mode(handle: DeviceConnection, pin: int) -> Any:
    return handle.call("get_mode", pin)


def gpio_read(handle: DeviceConnection, pin: int) -> Any:
    return handle.call("read_level", pin)


def gpio_write(handle: DeviceConnection, pin: int, level: int) -> None:
    handle.call("write_level", pin, int(level), time.perf_counter_ns())


def gpio_set_debounce_micros(handle: DeviceConnection, pin: int, duration_us: int) -> None:
    """The simulated signals do not bounce."""


def tx_pwm(handle: DeviceConnection, pin: int, frequency_hz: float, duty_percent: float) -> None:
    handle.call("set_pwm", pin, frequency_hz, duty_percent)


def callback(
    handle: DeviceConnection, pin: int, edges: int, function: Callable[[int, int, int, int], None]
) -> SimpleNamespace:
    handle.edge_callbacks[pin] = function
    handle.start_edge_delivery()
    return SimpleNamespace(cancel=lambda: handle.edge_callbacks.pop(pin, None))
