"""The outputs of the decision state machine."""

from enum import StrEnum

from msgspec import Struct, field

from firmware_bridge.events import Event
from firmware_bridge.protocol import Request


class PerceptionMode(StrEnum):
    """What the perception worker extracts from each frame."""

    POINTING = "pointing"
    THROW = "throw"
    STRATEGY = "strategy"


class PerceptionRequest(Struct, frozen=True, kw_only=True, tag="Look"):
    """Restarts perception, discarding what it has tracked so far.

    Attributes:
        start_time_s: Process the frames captured from this `time.monotonic()` on, buffered ones
            included. None suspends perception.
        interval_s: If not zero, process only the newest frame, at most this often.
        is_continuation: Keep what the previous request has tracked, instead of restarting.
    """

    start_time_s: float | None = field(name="since_s")
    interval_s: float = field(default=0.0, name="every_s")
    mode: PerceptionMode = field(default=PerceptionMode.POINTING, name="what")
    is_continuation: bool = False


SUSPEND_PERCEPTION = PerceptionRequest(start_time_s=None)

DecisionOutput = Request | PerceptionRequest | Event
