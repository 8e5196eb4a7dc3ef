"""Wheel encoders and a sonar on gpiozero pins. Their edges arrive on gpiozero's thread."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any

from firmware_bridge.gpio.chip import translate_errors

# The comparator of a slotted disc's sensor chatters at each edge.
SLOT_DEBOUNCE_TIME_S = 0.0005

SPEED_OF_SOUND_MPS = 343.0
# The HC-SR04 needs a trigger pulse of 10 microseconds, and 60 ms between measurements.
TRIGGER_DURATION_NS = 12_000
TRIGGER_INTERVAL_S = 0.07
MAX_SONAR_RANGE_M = 4.0
# Some clones ignore triggers for 0.2 s after a ping that nothing reflects.
MAX_UNANSWERED_TRIGGER_COUNT = 3


def _watch_input(
    factory: Any, number: int, *, pull: str, handler: Callable[[float, int], None]
) -> Any:
    """Return an input pin that calls `handler` with each edge's kernel time and new level."""
    with translate_errors(f"claim GPIO {number}"):
        pin = factory.pin(number)
        pin.pull = pull
        pin.edges = "both"
        pin.when_changed = handler
    return pin


class EdgeCounter:
    """Counts every edge of a quadrature encoder, or of a single channel.

    Args:
        factory: A gpiozero pin factory.
        pin_numbers: The channels. The count rises when the first leads the second.

    Attributes:
        direction: What an edge of a single channel adds to `count`: 1 or -1. The caller sets it.
    """

    def __init__(self, factory: Any, pin_numbers: Sequence[int]) -> None:
        self.count = 0
        self.direction = 1
        self._levels = [0, 0]
        is_quadrature = len(pin_numbers) > 1
        handlers = (self._handle_a, self._handle_b) if is_quadrature else (self._handle_slot,)
        for index, (number, handler) in enumerate(zip(pin_numbers, handlers, strict=True)):
            pin = _watch_input(factory, number, pull="up", handler=handler)
            self._levels[index] = int(pin.state)
            if not is_quadrature:
                pin.bounce = SLOT_DEBOUNCE_TIME_S

    def _handle_a(self, time_s: float, level: int) -> None:
        if level != self._levels[0]:
            self._levels[0] = level
            self.count += 1 if level != self._levels[1] else -1

    def _handle_b(self, time_s: float, level: int) -> None:
        if level != self._levels[1]:
            self._levels[1] = level
            self.count += 1 if level == self._levels[0] else -1

    def _handle_slot(self, time_s: float, level: int) -> None:
        self.count += self.direction


class Sonar:
    """An HC-SR04. gpiozero's DistanceSensor would repeat its last distance after a wire breaks.

    Attributes:
        distance_m: The latest measurement; None if nothing is in range.
    """

    def __init__(self, factory: Any, pin_numbers: Sequence[int]) -> None:
        trigger_number, echo_number = pin_numbers
        self.distance_m: float | None = None
        self._has_measured = False
        self._unanswered_trigger_count = 0
        self._trigger_time_s = -math.inf
        self._echo_start_time_s: float | None = None
        with translate_errors(f"claim GPIO {trigger_number}"):
            self._trigger_pin = factory.pin(trigger_number)
            self._trigger_pin.function = "output"
        _watch_input(factory, echo_number, pull="down", handler=self._handle_echo_edge)

    @property
    def has_failed(self) -> bool:
        return self._unanswered_trigger_count > MAX_UNANSWERED_TRIGGER_COUNT

    @property
    def is_starting(self) -> bool:
        """Whether it has neither measured nor failed yet."""
        return not (self._has_measured or self.has_failed)

    def trigger_if_due(self, now_s: float) -> None:
        """Start a measurement, unless the previous one may still be in progress."""
        if now_s - self._trigger_time_s < TRIGGER_INTERVAL_S:
            return
        self._trigger_time_s = now_s
        self._unanswered_trigger_count += 1
        self._trigger_pin.state = True
        # A sleep may last much longer, and the ping starts only when the pulse ends.
        end_time_ns = time.perf_counter_ns() + TRIGGER_DURATION_NS
        while time.perf_counter_ns() < end_time_ns:
            pass
        self._trigger_pin.state = False

    def _handle_echo_edge(self, time_s: float, level: int) -> None:
        start_time_s = self._echo_start_time_s
        self._echo_start_time_s = time_s if level else None
        if level or start_time_s is None:
            return
        distance_m = (time_s - start_time_s) * SPEED_OF_SOUND_MPS / 2
        self.distance_m = distance_m if distance_m <= MAX_SONAR_RANGE_M else None
        self._has_measured = True
        self._unanswered_trigger_count = 0
