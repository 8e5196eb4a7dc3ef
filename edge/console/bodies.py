"""The JSON bodies of the HTTP API. The encoded field names are released; see docs/console.md."""

from typing import Annotated

from msgspec import Meta, Struct, field

from edge.commands import Command
from edge.messages.state import Phase
from firmware_bridge.config import RelativePosition
from firmware_bridge.geometry import Point, Pose

JoystickAxis = Annotated[float, Meta(ge=-1, le=1)]
ShortText = Annotated[str, Meta(max_length=64)]


class CommandBody(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """`POST /api/command`.

    Attributes:
        state_time_s: The `time_s` of the last state that the client received. None skips the
            check for stale requests.
    """

    command: Command
    state_time_s: float | None = field(default=None, name="seen_s")


class TargetBody(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """`POST /api/goto`. `state_time_s` is as in CommandBody."""

    target: RelativePosition
    state_time_s: float | None = field(default=None, name="seen_s")


class JoystickBody(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """`POST /api/steer`.

    Attributes:
        session_id: New for each press of the joystick. A session that has ended cannot resume.
        state_time_s: The `time_s` of the last state that the client received.
        speed: A fraction of the speed limit; positive is forward.
        turn: A fraction of the turn rate limit; positive is left.
        mode_label: The label under which the field log records this driving.
    """

    session_id: ShortText = field(name="hold")
    state_time_s: float = field(name="seen_s")
    speed: JoystickAxis = 0
    turn: JoystickAxis = 0
    is_released: bool = field(default=False, name="released")
    mode_label: ShortText = field(default="", name="tag")


class SceneBody(Struct, frozen=True, kw_only=True):
    """`POST /api/scene`."""

    name: ShortText


class TrackSummary(Struct, frozen=True, kw_only=True):
    """A tracked person in a StateMessage, in the odometry frame."""

    person_id: int = field(name="id")
    position: Point
    velocity_mps: Point = field(name="velocity")
    is_visible: bool = field(name="visible")


class StateMessage(Struct, frozen=True, kw_only=True, tag="state", tag_field="event"):
    """The robot's status in `GET /api/events` and `GET /api/status`.

    Attributes:
        time_s: When the message was built, by `time.monotonic()`.
        pose: In the odometry frame; None until the base has reported.
        person_positions: In the odometry frame.
        faults: A message for each component that is not working.
        target: Where the current drive leads. Like the following, it is in the odometry frame.
        obstacle_points: The centers of the obstacle grid's occupied cells.
        planned_path: The waypoints that remain of the current drive.
    """

    time_s: float
    pose: Pose | None
    person_positions: tuple[Point, ...] = field(name="people")
    phase: Phase = field(name="doing")
    faults: dict[str, str]
    is_simulated: bool = field(name="simulated")
    is_base_moving: bool = field(name="moving")
    tracks: list[TrackSummary]
    target: Point | None
    obstacle_points: tuple[Point, ...] = field(name="obstacles")
    planned_path: tuple[Point, ...]
