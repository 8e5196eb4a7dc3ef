"""The events that the service emits, besides the bridge's. docs/usage.md lists their keys."""

from typing import Any, Literal, Self, get_args

import msgspec
from msgspec import field

from edge.commands import Command, CommandSource
from edge.messages.inputs import Device
from edge.pointing.method import PointingMethod
from edge.pointing.result import PointingReason, PointingResult, PointingStatus, SideName
from edge.throwing.summary import Reaction, ThrowSummary
from firmware_bridge.events import BridgeEvent, Event, EventCategory, FaultEvent, ReadyEvent
from firmware_bridge.geometry import Point


class CommandHeardEvent(Event, frozen=True, kw_only=True, tag="heard"):
    """A command was accepted from any source."""

    command: Command
    source: CommandSource


class PointingResultEvent(Event, frozen=True, kw_only=True):
    """The base class of the events that carry a PointingResult, which documents the fields."""

    status: PointingStatus
    target: Point | None
    user: Point | None
    side: SideName | None
    radius_m: float | None
    angle_deg: float | None
    uncertainty_m: float | None
    reason: PointingReason | None
    arm: SideName | None
    people: tuple[Point, ...]
    message: str | None

    @classmethod
    def from_result(cls, result: PointingResult, **extra_fields: Any) -> Self:
        """Copy the fields of `result`. `extra_fields` are those that the subclass adds."""
        return cls(**result.as_dict(), **extra_fields)


class TargetEvent(PointingResultEvent, frozen=True, kw_only=True, tag="target"):
    """The user points at the floor in the frame that was captured at `frame_time_s`."""

    frame_time_s: float


class GestureRefusedEvent(PointingResultEvent, frozen=True, kw_only=True, tag="refused"):
    """No usable gesture was seen within `[pointing] wait_s`."""


class FollowingEvent(Event, frozen=True, kw_only=True, tag="following"):
    """The robot has chosen whom to follow. `position` is in the odometry frame."""

    person_id: int
    position: Point


class ReversingEvent(Event, frozen=True, kw_only=True, tag="reversing"):
    """The robot backs up by `length_m`, because the user is too near for a gesture to be read."""

    length_m: float


class StepBackEvent(Event, frozen=True, kw_only=True, tag="step_back"):
    """The user is too near for a gesture to be read. The robot waits for them to step back."""

    message: str


class ThrowEvent(Event, frozen=True, kw_only=True, tag="throw"):
    """A throw was analyzed. ThrowSummary documents the fields."""

    throw_frame: int
    throw_time_s: float
    arm: Literal["left", "right"]
    ball: list[tuple[int, float, float]]
    ball_radius_px: float
    ball_colour: str
    thrower: Point
    message: str
    outcome: int | None
    outcome_probabilities: list[float]
    off_grid_probability: float
    reaction: Reaction
    mistake_probability: float
    intent: int
    intent_probabilities: list[float]
    intent_by_paper_rule: int
    release_speed_mps: float | None = None
    release_angle_deg: float | None = None

    @classmethod
    def from_summary(cls, summary: ThrowSummary) -> Self:
        """Copy the fields of `summary`."""
        return msgspec.convert(msgspec.to_builtins(summary), cls)


class ClassificationEvent(Event, frozen=True, kw_only=True):
    """The base class of the events that give each label's probability, and the best label."""

    best: str
    probabilities: dict[str, float]


class StrategyEvent(ClassificationEvent, frozen=True, kw_only=True, tag="strategy"):
    """The strategy that a watched person seems to follow."""


class ModeEvent(ClassificationEvent, frozen=True, kw_only=True, tag="mode"):
    """The mode in which an operator seems to drive."""


class ServiceReadyEvent(ReadyEvent, frozen=True, kw_only=True, tag="ready"):
    """The service has started. `driver` is None if the config names none."""

    default_component = "service"

    driver: str | None
    method: PointingMethod
    has_voice: bool = field(name="voice")
    is_simulated: bool = field(name="simulated")


class DeviceLostEvent(FaultEvent, frozen=True, kw_only=True, tag="device_lost"):
    """A device failed. The service keeps trying to reopen it."""

    device: Device

    @property
    def component(self) -> str:
        return self.device.value


class DeviceReadyEvent(ReadyEvent, frozen=True, kw_only=True, tag="device_ready"):
    """A device that had failed is open again."""

    device: Device

    @property
    def component(self) -> str:
        return self.device.value


class LogLostEvent(FaultEvent, frozen=True, kw_only=True, tag="log_lost"):
    """The field log cannot be written."""

    default_component = "log"


class LogReadyEvent(ReadyEvent, frozen=True, kw_only=True, tag="log_ready"):
    """The field log is being written again."""

    default_component = "log"

    message: str


class ConsoleOffEvent(FaultEvent, frozen=True, kw_only=True, tag="console_off"):
    """The console could not start, and stays off."""

    default_component = "console"


class ConsoleReadyEvent(ReadyEvent, frozen=True, kw_only=True, tag="console_ready"):
    """The console listens at `url`, which does not include the token."""

    default_component = "console"

    url: str


class VoiceOffEvent(FaultEvent, frozen=True, kw_only=True, tag="voice_off"):
    """The speech model could not be loaded, so voice commands stay off."""

    default_component = "voice"


class VoiceOverloadedEvent(FaultEvent, frozen=True, kw_only=True, tag="voice_overloaded"):
    """Speech recognition lags behind the microphone, so commands come late."""

    default_component = "voice"


class VoiceReadyEvent(ReadyEvent, frozen=True, kw_only=True, tag="voice_ready"):
    """Speech recognition keeps up again."""

    default_component = "voice"


class ButtonOffEvent(FaultEvent, frozen=True, kw_only=True, tag="button_off"):
    """The push button could not be opened, and stays off."""

    default_component = "button"


# Every event that can reach the field log.
EVENT_TYPES: tuple[type[Event], ...] = (
    *get_args(BridgeEvent),
    CommandHeardEvent,
    TargetEvent,
    GestureRefusedEvent,
    FollowingEvent,
    ReversingEvent,
    StepBackEvent,
    ThrowEvent,
    StrategyEvent,
    ModeEvent,
    ServiceReadyEvent,
    DeviceLostEvent,
    DeviceReadyEvent,
    LogLostEvent,
    LogReadyEvent,
    ConsoleOffEvent,
    ConsoleReadyEvent,
    VoiceOffEvent,
    VoiceOverloadedEvent,
    VoiceReadyEvent,
    ButtonOffEvent,
)

_CATEGORIES = {event_type.__struct_config__.tag: event_type.category for event_type in EVENT_TYPES}


def get_event_category(name: str) -> EventCategory:
    """Return the category of an event name read from a log; ACTIVITY for an unknown name."""
    return _CATEGORIES.get(name, EventCategory.ACTIVITY)
