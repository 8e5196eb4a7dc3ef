"""The base class of the simulated H-bridge bases: motors, encoders and an HC-SR04 on wires."""

import errno
import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, override

from firmware_bridge.driver import BaseDriver, Link
from firmware_bridge.gpio import chip
from firmware_bridge.simulated.board import Board
from firmware_bridge.simulated.cable import Cable
from firmware_bridge.simulated.chassis import Chassis
from firmware_bridge.simulated.h_bridge import lgpio
from firmware_bridge.simulated.h_bridge.connections import DeviceConnection
from firmware_bridge.simulated.h_bridge.gpio_controller import GpioController
from firmware_bridge.simulated.h_bridge.libraries import install_lgpio
from firmware_bridge.simulated.h_bridge.server import DeviceServer

QUADRATURE_LEVELS = ((0, 0), (1, 0), (1, 1), (0, 1))

MIN_TRIGGER_DURATION_NS = 10_000
MIN_PING_INTERVAL_S = 0.06
ECHO_DELAY_S = 0.0005
NO_OBSTACLE_ECHO_DURATION_S = 0.038
MAX_SONAR_RANGE_M = 4.0
SONAR_NOISE_STD_M = 0.003
SPEED_OF_SOUND_MPS = 343.0

type MotorOutputs = Sequence[int]  # Forward, backward and optionally enable.


class HBridgeBoard(Board):
    """Motors and sensors that exchange levels with the host, instead of bytes.

    While the cable is cut, an H-bridge on the host's pins sees low inputs.

    Args:
        motors_by_side: The true wiring of the left and of the right motors.
        encoder_pins: Those of the left and the right encoder, if there are any.
        meters_per_tick: The travel between two edges of an encoder.

    Attributes:
        no_obstacle_echo_duration_s: Raise it to simulate a clone of the HC-SR04.
    """

    boot_duration_s = 0.1
    server_class = DeviceServer

    def __init__(
        self,
        chassis: Chassis,
        *,
        motors_by_side: Sequence[Sequence[MotorOutputs]],
        sonar_pins: Sequence[int] = (),
        encoder_pins: Sequence[Sequence[int]] = (),
        meters_per_tick: float = 1.0,
    ) -> None:
        super().__init__(chassis)
        self.cable = Cable(self)
        self.gpio = GpioController()
        self.gpio.pulse_handler = self._handle_pulse
        self.no_obstacle_echo_duration_s = NO_OBSTACLE_ECHO_DURATION_S
        self.encoder_pins = encoder_pins
        self.local_connections: set[DeviceConnection] = set()
        self._motors_by_side = motors_by_side
        self._sonar_pins = sonar_pins
        self._meters_per_tick = meters_per_tick
        self._tick_counts = [0, 0]
        self._ping_time_s = -math.inf
        self._echo_edges: list[tuple[int, float]] = []  # Level and time.

    def open_link(self, driver: BaseDriver[Any], cable: Cable) -> Link:
        """Return `driver`'s link to this board, in simulated time."""
        self.cable = cable
        return self._create_link(driver)

    def handle_call(self, owner: object, method_name: str, *arguments: Any) -> Any:
        """Execute a call of a DeviceConnection."""
        if method_name == "transfer_i2c":
            return self._transfer_i2c(*arguments)
        return getattr(self.gpio, method_name)(owner, *arguments)

    @override
    def run_step(self) -> bytes:
        super().run_step()
        is_connected = self._is_wire_intact(self.cable.to_host_filter)
        for side, pins in enumerate(self.encoder_pins):
            self._update_encoder(side, pins if is_connected else ())
        while self._echo_edges and self._echo_edges[0][1] <= self.time_s:
            level, time_s = self._echo_edges.pop(0)
            self.gpio.set_input_level(self._sonar_pins[1], level if is_connected else 0, time_s)
        for connection in self.local_connections:
            connection.deliver_edges()
        return b""

    @override
    def set_counters_near_wrap(self, distance_m: float) -> None:
        """The host counts the edges itself, in integers that never wrap."""

    @abstractmethod
    def _create_link(self, driver: Any) -> Link:
        """Build the real link on a LocalConnection."""

    @abstractmethod
    def _get_duty(self, output: int) -> float:
        """Return the duty cycle that an H-bridge's input sees."""

    def _transfer_i2c(self, address: int, written: list[int], read_size: int) -> list[int]:
        raise OSError(errno.EREMOTEIO, "Remote I/O error")

    def _open_pin_factory(self) -> Any:
        install_lgpio()
        token = lgpio.connection_factory.set(lambda: LocalConnection(self))
        try:
            return chip.open_pin_factory(chip.DEFAULT_CHIP_PATH)
        finally:
            lgpio.connection_factory.reset(token)

    def _is_wire_intact(self, byte_filter: Callable[[bytes], bytes]) -> bool:
        return self.cable.is_plugged_in and bool(byte_filter(b"1"))

    @override
    def _reset_firmware(self) -> None:
        pass

    @override
    def _run_firmware(self, data: bytes) -> list[float]:
        return [
            sum(map(self._compute_power, motors)) / len(motors) for motors in self._motors_by_side
        ]

    def _compute_power(self, outputs: MotorOutputs) -> float:
        forward, backward, *enable = map(self._get_duty, outputs)
        if forward and backward:
            self.violations.append(f"both inputs of the H-bridge {outputs} are high")
        return (forward - backward) * math.prod(enable)

    def _update_encoder(self, side: int, pins: Sequence[int]) -> None:
        true_count = math.floor(self.chassis.wheels[side].rolled_m / self._meters_per_tick + 0.5)
        while (count := self._tick_counts[side]) != true_count:
            count += 1 if true_count > count else -1
            self._tick_counts[side] = count
            levels = QUADRATURE_LEVELS[count % 4] if len(pins) > 1 else (count % 2,)
            for pin, level in zip(pins, levels, strict=False):
                self.gpio.set_input_level(pin, level, self.time_s)

    def _handle_pulse(self, pin: int, duration_ns: int) -> None:
        if pin not in self._sonar_pins[:1] or not self._is_wire_intact(self.cable.to_board_filter):
            return
        if duration_ns < MIN_TRIGGER_DURATION_NS:
            self.violations.append(f"a sonar trigger of {duration_ns} ns")
            return
        if self.time_s - self._ping_time_s < MIN_PING_INTERVAL_S:
            self.violations.append("a sonar trigger within 60 ms of the previous one")
        distance_m = self.chassis.clearance_m
        if distance_m is None or self._echo_edges:
            return
        self._ping_time_s = self.time_s
        duration_s = self.no_obstacle_echo_duration_s
        if distance_m <= MAX_SONAR_RANGE_M:
            measured_m = abs(self.chassis.rng.gauss(distance_m, SONAR_NOISE_STD_M))
            duration_s = 2 * measured_m / SPEED_OF_SOUND_MPS
        start_time_s = self.time_s + ECHO_DELAY_S
        self._echo_edges = [(1, start_time_s), (0, start_time_s + duration_s)]


class LocalConnection(DeviceConnection):
    """A connection to a board in the same thread, which delivers the edges in each step."""

    def __init__(self, board: HBridgeBoard) -> None:
        super().__init__()
        self._board = board

    @override
    def call(self, method_name: str, *arguments: object) -> Any:
        return self._board.handle_call(self, method_name, *arguments)

    @override
    def start_edge_delivery(self) -> None:
        self._board.local_connections.add(self)

    @override
    def close(self) -> None:
        super().close()
        self._board.local_connections.discard(self)
