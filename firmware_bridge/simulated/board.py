"""The base class of the simulated controller boards."""

from abc import ABC, abstractmethod
from typing import Any

from firmware_bridge.config import BaseConfig
from firmware_bridge.simulated.chassis import Chassis

STEP_S = 0.01
RECEIVED_HISTORY_SIZE = 65536


class Board(ABC):
    """A controller board and its firmware, which drive a chassis in steps of STEP_S.

    Attributes:
        config: The config for driving this base, without a port.
        boot_duration_s: How long the board ignores its input after a reset.
        boot_output: What the board sends when it resets.
        resets_on_open: Whether opening the serial port resets the board.
        has_controller: Whether there is a chip that replies and can reset. Bare pins have none.
        device_name: The file name of the port in real time.
        server_class: The BoardServer that real processes connect to; None for a pseudo-terminal.
        time_s: The simulated time.
        received_bytes: The last RECEIVED_HISTORY_SIZE bytes from the host.
        violations: A description of each command that a driver should never send.
    """

    config: BaseConfig
    baud_rate: int
    boot_duration_s: float
    boot_output = b""
    resets_on_open = False
    has_controller = True
    device_name = "port"
    server_class: type[Any] | None = None

    def __init__(self, chassis: Chassis) -> None:
        self.chassis = chassis
        self.time_s = 0.0
        self.received_bytes = bytearray()
        self.violations: list[str] = []
        self._input_buffer = b""
        self._output_buffer = b""
        self._boot_end_time_s = 0.0
        self._reset_firmware()

    def reboot(self) -> None:
        """Reset the board. Its motors are off until it has booted."""
        self._boot_end_time_s = self.time_s + self.boot_duration_s
        self._input_buffer = b""
        self._send_bytes(self.boot_output)
        self._reset_firmware()

    def receive_bytes(self, data: bytes) -> None:
        """Queue bytes from the host for the next step. A booting board loses them."""
        self.received_bytes += data
        del self.received_bytes[:-RECEIVED_HISTORY_SIZE]
        if self._has_booted:
            self._input_buffer += data

    def run_step(self) -> bytes:
        """Advance by STEP_S, and return the bytes that the board sent."""
        self.time_s += STEP_S
        powers = self._run_firmware(self._input_buffer) if self._has_booted else [0.0, 0.0]
        self._input_buffer = b""
        self.chassis.apply_power(powers, STEP_S)
        output = self._output_buffer
        self._output_buffer = b""
        return output

    @abstractmethod
    def set_counters_near_wrap(self, distance_m: float) -> None:
        """Make the encoder counts wrap after `distance_m` of travel. Call it before connecting."""

    @abstractmethod
    def _reset_firmware(self) -> None:
        """Initialize all state that a power cycle loses."""

    @abstractmethod
    def _run_firmware(self, data: bytes) -> list[float]:
        """Process `data` and run for one step. Return the left and right power, from -1 to 1."""

    @property
    def _has_booted(self) -> bool:
        return self.time_s >= self._boot_end_time_s

    def _send_bytes(self, data: bytes) -> None:
        self._output_buffer += data
