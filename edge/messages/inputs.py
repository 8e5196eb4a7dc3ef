"""The inputs of the decision state machine. Times are `time.monotonic()`."""

from enum import StrEnum

from msgspec import Struct, field

from edge.commands import CommandRequest, CommandSource
from edge.messages.people import PersonAppearance, TrackedPeople
from edge.pointing.result import PointingResult
from edge.throwing.summary import ThrowSummary
from firmware_bridge.geometry import Point
from firmware_bridge.protocol import CameraTurn, DepthScan, Reply


class Device(StrEnum):
    """The devices that the service reopens after a fault."""

    BRIDGE = "bridge"
    CAMERA = "camera"
    FACE_CAMERA = "face camera"
    MICROPHONE = "microphone"


class ClassifierKind(StrEnum):
    """What a ClassificationResult classifies: a person's task strategy, or an operator's mode."""

    STRATEGY = "strategy"
    MODE = "mode"


class KeyPress(Struct, frozen=True, kw_only=True, tag="Key"):
    """The Enter key or the push button: "go" if the robot is idle, otherwise "stop"."""

    source: CommandSource = CommandSource.KEYBOARD


class JoystickInput(Struct, frozen=True, kw_only=True, tag="Steer"):
    """One sample of the console's joystick. The robot stops unless samples keep arriving.

    Attributes:
        session_id: New for each press, so that a press that was stopped cannot resume.
        speed: Forward, as a fraction of the speed limit, from -1 to 1.
        turn: To the left, as a fraction of the turn rate limit, from -1 to 1.
        mode_label: The operator's name for what they are doing, logged for `yonder mode train`.
    """

    session_id: str = field(name="hold")
    speed: float
    turn: float
    is_released: bool = field(default=False, name="released")
    mode_label: str = field(default="", name="tag")


class PointingObservation(Struct, frozen=True, kw_only=True, tag="Seen"):
    """The people and the gesture in one frame.

    Attributes:
        time_s: When the frame was captured.
        free_ahead_m: The free floor ahead of the camera, if it measures depth.
        appearances: For each of `result.people`. Only the tracker reads them; they are not logged.
        depth_scan: For the bridge's obstacle grid. It is not logged either.
        camera_turn: For the odometry of an open-loop base. It is not logged either.
        person_ids: The tracker's ID for each of `result.people`. None if the frame was not
            tracked, because it is from a recording, whose image does not move with the robot.
    """

    time_s: float
    result: PointingResult
    free_ahead_m: float | None = None
    appearances: tuple[PersonAppearance, ...] = ()
    depth_scan: DepthScan | None = None
    camera_turn: CameraTurn | None = None
    person_ids: tuple[int, ...] | None = None


class ThrowProgress(Struct, frozen=True, kw_only=True, tag="Watching"):
    """A frame was searched for a throw, and there is no result yet.

    Attributes:
        message: Why there is none.
        has_detected_throw: A throw was seen, and its analysis needs more frames.
    """

    message: str
    has_detected_throw: bool = field(default=False, name="thrown")


class ThrowObservation(Struct, frozen=True, kw_only=True, tag="Thrown"):
    """A completely analyzed throw.

    Attributes:
        intended_zone: The zone that the thrower most probably meant, from 1 to 9.
        probability: Of that zone.
        thrower_position: In the robot frame.
    """

    intended_zone: int = field(name="intent")
    probability: float = field(name="chance")
    thrower_position: Point = field(name="thrower")
    summary: ThrowSummary = field(name="facts")


class ClassificationResult(Struct, frozen=True, kw_only=True, tag="Guessed"):
    """The current probability of each strategy, or of each mode."""

    kind: ClassifierKind
    probabilities: dict[str, float]

    @property
    def best_label(self) -> str:
        return max(self.probabilities, key=self.probabilities.__getitem__)


class PerceptionFailure(Struct, frozen=True, kw_only=True, tag="Unable"):
    """The requested kind of perception is not set up. `message` gives the remedy."""

    message: str


class AudioHeartbeat(Struct, frozen=True, kw_only=True, tag="Listening"):
    """The recognizer has processed unmuted audio up to `time_s`, so it could hear a "stop"."""

    time_s: float


class DeviceStatusChange(Struct, frozen=True, kw_only=True, tag="DeviceChanged"):
    """A device failed with the message `fault`, or works again if `fault` is None."""

    device: Device
    fault: str | None


class ShutdownRequest(Struct, frozen=True, tag="Shutdown"):
    """The service is exiting, so the current task must end."""


# Only these can start a task.
UserInput = CommandRequest | KeyPress | JoystickInput
PerceptionInput = (
    PointingObservation
    | ThrowProgress
    | ThrowObservation
    | ClassificationResult
    | PerceptionFailure
)
DecisionInput = (
    UserInput
    | PerceptionInput
    | TrackedPeople
    | AudioHeartbeat
    | DeviceStatusChange
    | ShutdownRequest
    | Reply
)
