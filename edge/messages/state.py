"""The state that the decision keeps between tasks, and the status snapshot for other threads."""

from collections.abc import Mapping
from enum import StrEnum

from msgspec import Struct, field

from edge.commands import CommandRequest
from edge.messages.people import TrackedPerson
from firmware_bridge.geometry import Point, Pose
from firmware_bridge.protocol import BaseState

# The time of something that has not happened yet. Unlike -inf, it can be stored as JSON.
DISTANT_PAST_S = -1e9


class Phase(StrEnum):
    """The states of the decision state machine. The values are the console's `doing`."""

    IDLE = "waiting"
    WATCHING = "watching"  # standing, for a throw or a task strategy
    LOOKING = "looking"  # standing, for people and a gesture
    TURNING = "turning"  # rotating in place, to find the user
    REVERSING = "reversing"  # backing away from a user who is too near
    DRIVING = "driving"
    MANUAL_DRIVE = "steering"

    @property
    def is_moving(self) -> bool:
        """Whether the task has a trip in this phase, whose lease it must renew."""
        return self in (Phase.TURNING, Phase.REVERSING, Phase.DRIVING, Phase.MANUAL_DRIVE)


class AimRecord(Struct, frozen=True, kw_only=True):
    """Who pointed where, in the odometry frame."""

    person_id: int
    user_position: Point
    target: Point


class AimStyle(Struct, frozen=True, kw_only=True):
    """How to correct the targets of one tracked person, around their feet.

    Attributes:
        reach: The factor for the distance.
        turn_rad: The rotation, counterclockwise.
    """

    person_id: int
    reach: float
    turn_rad: float


class DriveRecord(Struct, frozen=True, kw_only=True):
    """What "go back" and the nudges need of the latest drive, in the odometry frame.

    Attributes:
        arrival_time_s: None if the drive has not arrived.
        aim: The gesture that led to the drive, if the user was tracked.
    """

    start_position: Point = field(name="began_at")
    user_position: Point | None = field(name="user")
    person_positions: tuple[Point, ...] = field(name="people")
    arrival_time_s: float | None = field(default=None, name="arrived_s")
    aim: AimRecord | None = None


class DecisionState(Struct, kw_only=True):
    """Everything that the decision keeps between tasks. Times are `time.monotonic()`.

    The field log stores it before each command, so that a replay can start there.

    Attributes:
        base_states: The recent states of the current odometry epoch, oldest first.
        trip_id: Of the latest MotionGoal.
        last_audio_time_s: Of the latest AudioHeartbeat.
        last_busy_time_s: When a task last ended, or a key was last pressed.
        is_base_moving: For this service or for another client of the bridge.
        early_request: A "go" from a partial recognition result, until the final result comes.
        joystick_session_ids: Of the latest presses, oldest first.
        people: The tracker's latest report. None without one, as with a recording.
        aim_styles: Of the people who have corrected an arrival, the latest first.
    """

    base_states: tuple[BaseState, ...] = field(default=(), name="states")
    last_drive: DriveRecord | None = None
    trip_id: int = field(default=0, name="trip")
    last_audio_time_s: float = field(default=DISTANT_PAST_S, name="listened_s")
    last_stop_time_s: float = field(default=DISTANT_PAST_S, name="stopped_s")
    last_busy_time_s: float = field(default=DISTANT_PAST_S, name="busy_s")
    is_base_moving: bool = field(default=False, name="driven")
    is_camera_lost: bool = field(default=False, name="blind")
    early_request: CommandRequest | None = field(default=None, name="early")
    joystick_session_ids: tuple[str, ...] = field(default=(), name="holds")
    people: tuple[TrackedPerson, ...] | None = None
    aim_styles: tuple[AimStyle, ...] = ()

    @property
    def latest_base_state(self) -> BaseState:
        return self.base_states[-1]

    def get_base_state_at(self, time_s: float) -> BaseState:
        """Return the stored state that is nearest in time to `time_s`."""
        return min(self.base_states, key=lambda state: abs(state.time_s - time_s))

    def find_person(self, person_id: int | None) -> TrackedPerson | None:
        """Return the tracked person with that ID, or None if they are no longer reported."""
        return next((person for person in self.people or () if person.person_id == person_id), None)

    def clear_position_history(self) -> None:
        """Discard where people and the robot have been, keeping only the current pose."""
        self.last_drive = None
        self.people = None
        self.aim_styles = ()
        self.base_states = self.base_states[-1:]


class RobotStatus(Struct, frozen=True, kw_only=True):
    """An immutable snapshot of the service, which any thread may read.

    Attributes:
        pose: In the odometry frame; None until the bridge has reported.
        person_positions: In the odometry frame.
        faults: The message of each current fault, by component.
        is_base_moving: For this service or for another client of the bridge.
        last_stop_time_s: `time.monotonic()` of the latest stop command.
        is_simulated: The base is not a real one.
        people: Everybody whom the tracker sees or remembers.
        followed_person_id: The one of `people` whom the robot follows.
        target: Where the current drive leads. Like the following, it is in the odometry frame.
        obstacle_points: The centers of the obstacle grid's occupied cells.
        path: The waypoints that remain of the current drive.
    """

    phase: Phase
    pose: Pose | None
    person_positions: tuple[Point, ...]
    faults: Mapping[str, str]
    is_base_moving: bool
    last_stop_time_s: float
    is_simulated: bool
    people: tuple[TrackedPerson, ...] = ()
    followed_person_id: int | None = None
    target: Point | None = None
    obstacle_points: tuple[Point, ...] = ()
    path: tuple[Point, ...] = ()
