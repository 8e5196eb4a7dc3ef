"""The base class of all events, and the events that the bridge emits.

Tags and field names are released: they are the keys of `--json` output, the HTTP API and field
logs. An optional field that is None is left out when an event is encoded.
"""

from enum import Enum
from typing import Any, ClassVar

import msgspec
from msgspec import Struct, field

from firmware_bridge.geometry import Point, Pose
from firmware_bridge.reasons import StopReason


class EventCategory(Enum):
    """Whether an event reports what the robot does, or the state of one of its components."""

    ACTIVITY = "activity"
    FAULT = "fault"
    READY = "ready"


class Event(Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="event"):
    """Something that happened. Subclasses set `tag` to the released event name.

    Attributes:
        time_s: `time.monotonic()` at publication, or None until then.
        repeat_count: Only in field logs: how many further occurrences this entry stands for.
    """

    category: ClassVar[EventCategory] = EventCategory.ACTIVITY

    time_s: float | None = None
    repeat_count: int | None = field(default=None, name="repeats")

    @property
    def event(self) -> str:
        """The released name, such as "arrived"."""
        return str(self.__struct_config__.tag)

    def to_dict(self) -> dict[str, Any]:
        """Return the event as JSON-compatible values under its released keys."""
        record: dict[str, Any] = msgspec.to_builtins(self)
        return record


class ComponentEvent(Event, frozen=True, kw_only=True):
    """A change in the state of a component, such as the base, the camera or the log."""

    default_component: ClassVar[str]

    @property
    def component(self) -> str:
        """The key under which a fault is listed until the component is ready again."""
        return self.default_component


class FaultEvent(ComponentEvent, frozen=True, kw_only=True):
    """A component failed or is unavailable. `message` gives the cause and the remedy."""

    category = EventCategory.FAULT

    message: str


class ReadyEvent(ComponentEvent, frozen=True, kw_only=True):
    """A component works, for the first time or after a fault."""

    category = EventCategory.READY


class BaseLostEvent(FaultEvent, frozen=True, kw_only=True, tag="base_lost"):
    """The base cannot be opened, or has stopped reporting."""

    default_component = "base"


class BaseReadyEvent(ReadyEvent, frozen=True, kw_only=True, tag="base_ready"):
    """The base reports odometry.

    Attributes:
        max_speed_mps: The speed limit that the safety gate applies to this base.
        is_blind: The base lacks an obstacle sensor or a cliff sensor.
    """

    default_component = "base"

    driver: str
    max_speed_mps: float = field(name="speed_mps")
    is_blind: bool = field(name="blind")


class LidarLostEvent(FaultEvent, frozen=True, kw_only=True, tag="lidar_lost"):
    """The lidar cannot be opened, has stopped scanning, or is covered."""

    default_component = "lidar"


class LidarReadyEvent(ReadyEvent, frozen=True, kw_only=True, tag="lidar_ready"):
    """The lidar delivers usable scans."""

    default_component = "lidar"


class TripEvent(Event, frozen=True, kw_only=True):
    """The start or the end of a trip.

    Attributes:
        trip_id: The ID from the goal. Only the client that sent the goal receives it.
        start_pose: Only from `yonder goto`: the odometry pose before the trip.
    """

    trip_id: int | None = field(default=None, name="trip")
    start_pose: Pose | None = field(default=None, name="from")


class TripStartEvent(TripEvent, frozen=True, kw_only=True):
    """The safety gate has opened, and the base starts to move."""


class TripEndEvent(TripEvent, frozen=True, kw_only=True):
    """A trip ended or was not started. `pose` is the final odometry pose, if the base moved."""

    pose: Pose | None = None


class DrivingEvent(TripStartEvent, frozen=True, kw_only=True, tag="driving"):
    """A trip to a target starts.

    Attributes:
        goal: Where the trip will end, in the odometry frame.
        length_m: The length of the planned path.
        goal_offset_m: How far the goal was moved from the target to keep clear of people and
            obstacles.
        path: The planned waypoints, up to `goal`.
    """

    goal: Point
    length_m: float
    goal_offset_m: float = field(name="kept_clear_m")
    path: tuple[Point, ...] | None = None


class TurningEvent(TripStartEvent, frozen=True, kw_only=True, tag="turning"):
    """A rotation in place starts."""


class ManualDriveEvent(TripStartEvent, frozen=True, kw_only=True, tag="steering"):
    """Driving by joystick starts."""


class ArrivedEvent(TripEndEvent, frozen=True, kw_only=True, tag="arrived"):
    """The base reached its goal.

    Attributes:
        error_m: The remaining distance to the goal, by odometry.
        odometry_uncertainty_m: The odometry error to expect after a trip of this length.
        goal: The final goal, which may have moved since the trip started.
    """

    error_m: float
    odometry_uncertainty_m: float
    goal: Point | None = None


class TurnedEvent(TripEndEvent, frozen=True, kw_only=True, tag="turned"):
    """A rotation in place is complete."""


class StoppedEvent(TripEndEvent, frozen=True, kw_only=True, tag="stopped"):
    """A trip was cut short, or a stop was requested while the base stood still."""

    reason: StopReason
    message: str


class RefusedEvent(TripEndEvent, frozen=True, kw_only=True, tag="refused"):
    """A goal or a command was rejected while the base stood still."""

    reason: StopReason
    message: str


BridgeEvent = (
    BaseLostEvent
    | BaseReadyEvent
    | LidarLostEvent
    | LidarReadyEvent
    | DrivingEvent
    | TurningEvent
    | ManualDriveEvent
    | ArrivedEvent
    | TurnedEvent
    | StoppedEvent
    | RefusedEvent
)
