"""Conversion from the service's monotonic clock to the Unix time of log files."""

import time
from datetime import datetime
from typing import override

from edge.fieldlog.entries import NANOSECONDS_PER_SECOND

CLOCK_JUMP_THRESHOLD_NS = 2 * NANOSECONDS_PER_SECOND


class LogClock:
    """The offset from monotonic time to Unix time, held constant until the system clock jumps.

    A Raspberry Pi has no battery-backed clock, so its date often jumps when the network connects.

    Attributes:
        offsets_ns: Every offset that has been in use, oldest first.
    """

    def __init__(self) -> None:
        self.offsets_ns: tuple[int, ...] = (measure_clock_offset_ns(),)

    @property
    def offset_ns(self) -> int:
        return self.offsets_ns[-1]

    def synchronize(self) -> None:
        """Adopt the system clock's offset if it has jumped."""
        offset_ns = measure_clock_offset_ns()
        if abs(offset_ns - self.offset_ns) > CLOCK_JUMP_THRESHOLD_NS:
            self.offsets_ns = (*self.offsets_ns, offset_ns)

    def to_unix_ns(self, monotonic_ns: int) -> int:
        """Convert a monotonic time to a Unix time, which is clamped to 0 or later."""
        return max(monotonic_ns + self.offset_ns, 0)  # MCAP times are unsigned


class SimulatedLogClock(LogClock):
    """For simulated times, whose zero is dated at the creation of this clock."""

    def __init__(self) -> None:
        self.offsets_ns = (time.time_ns(),)

    @override
    def synchronize(self) -> None:
        """Keep the offset, which does not depend on the monotonic clock."""


def measure_clock_offset_ns() -> int:
    """Return Unix time minus monotonic time, which is about the Unix time of the last boot."""
    return time.time_ns() - time.monotonic_ns()


def format_local_time(unix_ns: float) -> str:
    """Return a time such as "2027-01-31 14:00:00+01:00", which `--since` and `--until` accept."""
    local_time = datetime.fromtimestamp(unix_ns / NANOSECONDS_PER_SECOND).astimezone()
    return local_time.isoformat(" ", "seconds")
