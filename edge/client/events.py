"""The typed events and the status that RobotClient returns.

Each attribute is named after its documented key, whatever the service calls it internally.
docs/usage.md describes the events' keys, and docs/console.md those of the status.
"""

from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import Struct, field

from firmware_bridge.geometry import Point, Pose


class RobotEvent(Struct, kw_only=True, dict=True):
    """Any event. A key that its class does not declare is an attribute too.

    Attributes:
        event: The event's name, such as "arrived".
        time_s: The robot's monotonic clock.
    """

    event: str
    time_s: float = 0.0

    def to_dict(self) -> dict[str, Any]:
        """Return every key and its value."""
        return msgspec.structs.asdict(self) | vars(self)


class MessageEvent(RobotEvent, kw_only=True):
    """An event with a `message` for the user, such as a fault."""

    message: str


class ReadyEvent(RobotEvent, kw_only=True):
    """`ready`"""

    driver: str | None
    method: str
    voice: bool
    simulated: bool


class HeardEvent(RobotEvent, kw_only=True):
    """`heard`"""

    command: str
    source: str


class GestureEvent(RobotEvent, kw_only=True):
    """The base class of events with the fields of a PointingResult, in the robot frame."""

    status: str | None = None
    user: Point | None = None
    side: str | None = None
    radius_m: float | None = None
    angle_deg: float | None = None
    uncertainty_m: float | None = None
    arm: str | None = None
    people: tuple[Point, ...] = ()


class TargetEvent(GestureEvent, kw_only=True):
    """`target`"""

    target: Point
    frame_time_s: float
    reason: str | None = None
    message: str | None = None


class RefusedEvent(GestureEvent, kw_only=True):
    """`refused`. `status` is None unless a gesture was refused."""

    reason: str
    message: str
    target: Point | None = None
    pose: Pose | None = None


class DrivingEvent(RobotEvent, kw_only=True):
    """`driving`"""

    goal: Point
    length_m: float
    kept_clear_m: float
    path: tuple[Point, ...] = ()


class FollowingEvent(RobotEvent, kw_only=True):
    """`following`"""

    person_id: int
    position: Point


class ReversingEvent(RobotEvent, kw_only=True):
    """`reversing`"""

    length_m: float


class TurnedEvent(RobotEvent, kw_only=True):
    """`turned`"""

    pose: Pose | None = None


class ArrivedEvent(RobotEvent, kw_only=True):
    """`arrived`"""

    error_m: float
    odometry_uncertainty_m: float
    pose: Pose | None = None
    goal: Point | None = None


class StoppedEvent(MessageEvent, kw_only=True):
    """`stopped`"""

    reason: str
    pose: Pose | None = None


class ThrowEvent(MessageEvent, kw_only=True):
    """`throw`"""

    throw_frame: int
    throw_time_s: float
    arm: str
    ball: list[tuple[int, float, float]]
    ball_radius_px: float
    ball_colour: str
    thrower: Point
    outcome: int | None
    outcome_probabilities: list[float]
    off_grid_probability: float
    reaction: str
    mistake_probability: float
    intent: int
    intent_probabilities: list[float]
    intent_by_paper_rule: int
    release_speed_mps: float | None = None
    release_angle_deg: float | None = None


class ClassificationEvent(RobotEvent, kw_only=True):
    """`strategy` and `mode`"""

    best: str
    probabilities: dict[str, float]


class DeviceEvent(RobotEvent, kw_only=True):
    """`device_lost` and `device_ready`"""

    device: str
    message: str | None = None


class BaseReadyEvent(RobotEvent, kw_only=True):
    """`base_ready`"""

    driver: str
    speed_mps: float
    blind: bool


class ConsoleReadyEvent(RobotEvent, kw_only=True):
    """`console_ready`"""

    url: str


class Track(Struct, kw_only=True):
    """A tracked person, in the odometry frame. `velocity` is in meters per second."""

    id: int
    position: Point
    velocity: Point
    visible: bool


class RobotState(RobotEvent, kw_only=True):
    """The result of `RobotClient.get_status`. Positions are in the odometry frame."""

    doing: str
    pose: Pose | None
    people: tuple[Point, ...]
    faults: dict[str, str]
    simulated: bool
    moving: bool = False
    tracks: tuple[Track, ...] = ()
    target: Point | None = None
    obstacles: tuple[Point, ...] = ()
    planned_path: tuple[Point, ...] = ()
    commands: list[str] = field(default_factory=list)
    cpu_c: float | None = None
    throttling: list[str] | None = None
    memory_mb: int = 0


EVENT_CLASSES: dict[str, type[RobotEvent]] = {
    "ready": ReadyEvent,
    "heard": HeardEvent,
    "target": TargetEvent,
    "refused": RefusedEvent,
    "driving": DrivingEvent,
    "following": FollowingEvent,
    "reversing": ReversingEvent,
    "turned": TurnedEvent,
    "arrived": ArrivedEvent,
    "stopped": StoppedEvent,
    "throw": ThrowEvent,
    "strategy": ClassificationEvent,
    "mode": ClassificationEvent,
    "device_lost": DeviceEvent,
    "device_ready": DeviceEvent,
    "base_ready": BaseReadyEvent,
    "console_ready": ConsoleReadyEvent,
    "state": RobotState,
}


def decode_event(data: bytes) -> RobotEvent:
    """Return the event that the JSON `data` encodes.

    Raises:
        ValueError, RecursionError: `data` is not an event.
    """
    record = msgspec.json.decode(data, type=dict[str, Any])
    event = msgspec.convert(record, _select_event_class(record))
    vars(event).update({key: record[key] for key in record if key not in event.__struct_fields__})
    return event


def _select_event_class(record: Mapping[str, Any]) -> type[RobotEvent]:
    default_class = MessageEvent if isinstance(record.get("message"), str) else RobotEvent
    return EVENT_CLASSES.get(str(record.get("event")), default_class)
