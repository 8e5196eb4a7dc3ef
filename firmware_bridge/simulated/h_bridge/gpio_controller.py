"""A Raspberry Pi's GPIO controller, as its kernel and lgpio's PWM thread make it behave."""

import errno
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

PIN_COUNT = 28
MAX_PWM_HZ = 10_000
MODE_IS_OUTPUT = 2

type Edge = tuple[int, int, int]  # Pin, level, time in nanoseconds.


@dataclass(kw_only=True)
class Line:
    """One pin. `duty` is that of the owner's software PWM, or None."""

    owner: object = None
    is_output: bool = False
    is_watched: bool = False
    output_level: int = 0
    input_level: int = 0
    duty: float | None = None
    rise_time_ns: int = 0


class GpioController:
    """Gives each pin to one owner at a time. A released output keeps its level.

    An owner stands for one handle in one process. Software PWM stops when that process is frozen
    or dead, and the simulation always takes the worst case: it stops while the pin is high.

    Attributes:
        pulse_handler: Called with the pin and the duration in nanoseconds of each written pulse.
    """

    def __init__(self) -> None:
        self.lines = [Line() for _ in range(PIN_COUNT)]
        self.frozen_owners: set[object] = set()
        self.pulse_handler: Callable[[int, int], None] = lambda pin, duration_ns: None
        self._edges_by_owner: dict[object, list[Edge]] = defaultdict(list)

    def get_duty(self, pin: int) -> float:
        """Return the fraction of the time for which the pin drives its wire high."""
        line = self.lines[pin]
        if line.duty is None:
            return line.output_level if line.is_output else 0
        return float(line.duty > 0) if line.owner in self.frozen_owners else line.duty

    def set_input_level(self, pin: int, level: int, time_s: float) -> None:
        """Drive a pin from outside."""
        line = self.lines[pin]
        if line.is_watched and level != line.input_level:
            self._edges_by_owner[line.owner].append((pin, level, round(time_s * 1e9)))
        line.input_level = level

    # What a host's process can do. Each raises OSError where lgpio raises its error.

    def claim_pin(self, owner: object, pin: int, level: int | None, is_watched: bool) -> None:
        """Claim an output at `level`, or an input if that is None."""
        if not 0 <= pin < PIN_COUNT:
            raise OSError(errno.EINVAL, "bad GPIO number")
        line = self.lines[pin]
        if line.owner not in (None, owner):
            raise OSError(errno.EBUSY, "GPIO busy")
        line.owner = owner
        line.is_output = level is not None
        line.is_watched = is_watched
        line.output_level = level or 0
        line.duty = None

    def free_pin(self, owner: object, pin: int) -> None:
        line = self._get_owned_line(owner, pin)
        if line.duty is not None:
            line.output_level = int(line.duty > 0)
        line.owner = None
        line.is_watched = False
        line.duty = None

    def free_all_pins(self, owner: object) -> None:
        for pin, line in enumerate(self.lines):
            if line.owner is owner:
                self.free_pin(owner, pin)
        self._edges_by_owner.pop(owner, None)

    def get_mode(self, owner: object, pin: int) -> int:
        return MODE_IS_OUTPUT if self.lines[pin].is_output else 0

    def read_level(self, owner: object, pin: int) -> int:
        line = self._get_owned_line(owner, pin)
        return line.output_level if line.is_output else line.input_level

    def write_level(self, owner: object, pin: int, level: int, time_ns: int) -> None:
        line = self._get_owned_line(owner, pin, must_be_output=True)
        if level > line.output_level:
            line.rise_time_ns = time_ns
        elif level < line.output_level:
            self.pulse_handler(pin, time_ns - line.rise_time_ns)
        line.output_level = level

    def set_pwm(self, owner: object, pin: int, frequency_hz: float, duty_percent: float) -> None:
        line = self._get_owned_line(owner, pin, must_be_output=True)
        if not (0 <= frequency_hz <= MAX_PWM_HZ and 0 <= duty_percent <= 100):
            raise OSError(errno.EINVAL, "bad PWM frequency or duty cycle")
        line.output_level = int(bool(line.duty))
        line.duty = duty_percent / 100 if frequency_hz else None

    def take_edges(self, owner: object) -> list[Edge]:
        return self._edges_by_owner.pop(owner, [])

    def _get_owned_line(self, owner: object, pin: int, *, must_be_output: bool = False) -> Line:
        line = self.lines[pin]
        if line.owner is not owner:
            raise OSError(errno.EPERM, "GPIO not allocated")
        if must_be_output and not line.is_output:
            raise OSError(errno.EPERM, "GPIO not set as an output")
        return line
