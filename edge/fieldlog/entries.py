"""Log entries, their topics and their times."""

from enum import StrEnum
from typing import NamedTuple

import msgspec

from edge.common.stored_format import StoredFormat

LOG_FORMAT = StoredFormat("yonder-field-log", 1)
NANOSECONDS_PER_SECOND = 10**9


class Topic(StrEnum):
    """The MCAP topics of a field log."""

    RUN = "/run"
    EVENTS = "/events"
    DECISION = "/decision"
    ESTIMATES = "/estimates"
    ODOMETRY = "/odometry"
    STEERING = "/steering"
    TIMINGS = "/timings"
    HEALTH = "/health"
    PICTURE = "/picture"
    DEPTH = "/depth"
    SOUND = "/sound"
    TRANSFORMS = "/tf"
    CALIBRATION = "/calibration"
    PEOPLE = "/people"
    TARGET = "/target"
    PATH = "/path"
    SCAN = "/scan"
    OBSTACLES = "/obstacles"


class TimeSpan(NamedTuple):
    """A closed interval in nanoseconds. `end_ns` may be `math.inf`."""

    start_ns: float
    end_ns: float

    def overlaps(self, other: "TimeSpan") -> bool:
        """Return whether the spans share a time. Both ends are inclusive."""
        return self.start_ns <= other.end_ns and other.start_ns <= self.end_ns

    def contains(self, other: "TimeSpan") -> bool:
        """Return whether `other` lies entirely within this span, ends included."""
        return self.start_ns <= other.start_ns and other.end_ns <= self.end_ns


class _SoundDuration(msgspec.Struct):
    duration_s: float = 0.0  # absent from the logs of Yonder 0.1.0


class Entry(NamedTuple):
    """One message of a log.

    Attributes:
        time_ns: Unix time in a file; monotonic time until the store writes the entry.
        topic: A `Topic` value.
        data: The message, as JSON.
    """

    time_ns: int
    topic: str
    data: bytes

    @property
    def time_span(self) -> TimeSpan:
        """The time that the entry describes: an interval for sound, otherwise an instant."""
        duration_s = 0.0
        if self.topic == Topic.SOUND:
            duration_s = msgspec.json.decode(self.data, type=_SoundDuration).duration_s
        return TimeSpan(self.time_ns, self.time_ns + to_nanoseconds(duration_s))


def to_nanoseconds(time_s: float) -> int:
    """Convert seconds to the nearest whole nanosecond."""
    return round(time_s * NANOSECONDS_PER_SECOND)
