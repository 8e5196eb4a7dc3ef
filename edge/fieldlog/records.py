"""The messages of each log topic, except the events, which `edge.messages.events` defines.

The encoded field names are the log format. A field may be added, but not renamed or removed.
Unless a class says otherwise, `time_s` is `time.monotonic()`, and positions are (x, y) in meters.
"""

from collections.abc import Sequence
from typing import Annotated, Any

from msgspec import Meta, Struct, field

from edge.config import Config
from edge.messages.inputs import DecisionInput
from edge.messages.state import DecisionState
from firmware_bridge.geometry import Point

UnsignedInt = Annotated[int, Meta(ge=0)]


class RunRecord(Struct, frozen=True, kw_only=True):
    """/run, the first entry of each file: what a replay needs to know about the service.

    Attributes:
        versions: The Python version, the processor architecture and each library's version.
        model_sha256: Each model's hash, or None if the model cannot be read.
        is_camera_live: False if the frames come from a file.
    """

    format: str
    version: int
    versions: dict[str, str]
    model_sha256: dict[str, str | None]
    config: Config
    hfov_deg: float
    is_camera_live: bool = field(name="live_camera")


class DecisionRecord(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """/decision: one step of the decision state machine.

    Attributes:
        step_number: Counts from 1 in each run, so a gap shows that steps are missing.
        decision_input: None for a step in which only time passed.
        outputs: `DecisionOutput` messages. That union has repeated tags, which msgspec rejects
            in an annotation, so `schemas` lists its members.
        initial_state: Only in the first step of a task: the state before that step.
    """

    step_number: int = field(name="number")
    now_s: float = field(name="now")
    decision_input: DecisionInput | None = field(name="input")
    outputs: Sequence[Any]
    initial_state: DecisionState | None = field(default=None, name="memory")


class BodyViewRecord(Struct, frozen=True, kw_only=True):
    """The fields of `edge.geometry.view.BodyView`."""

    bearing_rad: float = field(name="bearing")
    elevation_tangent: float = field(name="rise")
    apparent_height: float = field(name="size")


class FigureRecord(Struct, frozen=True, kw_only=True):
    """One person in a frame.

    Attributes:
        confidence: The probability that this is a person.
        joints: (u, v) of each joint in `view`, in units of the person's height.
        arm_state_probabilities: For the left and the right arm: idle, at the floor, off the floor.
    """

    view: BodyViewRecord
    confidence: float = field(name="presence")
    joints: list[list[float]]
    arm_state_probabilities: list[list[float]] = field(name="arms")


class EstimateRecord(Struct, frozen=True, kw_only=True):
    """/estimates: the `PointingResult` of the frame captured at `time_s`, in the robot frame."""

    time_s: float
    status: str
    target: Point | None
    user: Point | None
    side: str | None
    radius_m: float | None
    angle_deg: float | None
    uncertainty_m: float | None
    reason: str | None
    arm: str | None
    people: Sequence[Point]
    message: str | None
    figures: list[FigureRecord]


class SteeringRecord(Struct, frozen=True, kw_only=True):
    """/steering: one joystick sample. Mode models refer to these fields by name.

    Attributes:
        stick_speed: The joystick's forward deflection, from -1 to 1.
        stick_turn: Its deflection to the left, from -1 to 1.
        speed_mps: The measured speed.
        turn_per_s: The measured turn rate, in radians per second.
        clear_m: The free distance ahead.
        person_m: The distance to the nearest person.
        mode: The operator's label for the driving mode, or "".
    """

    time_s: float = field(name="time")
    stick_speed: float
    stick_turn: float
    speed_mps: float
    turn_per_s: float
    clear_m: float
    person_m: float
    mode: str


class TimingRecord(Struct, frozen=True, kw_only=True):
    """/timings: how long a perception stage took for one frame."""

    stage: str
    duration_ms: float = field(name="ms")


class HealthRecord(Struct, frozen=True, kw_only=True):
    """/health: the state of the computer. None stands for a value that the board does not report.

    Attributes:
        cpu_c: The CPU temperature, in degrees Celsius.
        throttling: The names of the Raspberry Pi's throttling flags that are set now.
        memory_mb: The resident memory of the service.
        faults: The message of each present fault, by component.
    """

    cpu_c: float | None
    throttling: Sequence[str] | None
    throttling_since_boot: Sequence[str] | None
    memory_mb: float
    faults: dict[str, str]


class CameraRecord(Struct, frozen=True, kw_only=True):
    """The fields of `edge.geometry.camera.CameraModel`."""

    hfov_deg: float
    height_m: float
    pitch_down_deg: float
    distortion: tuple[float, ...]
    tilt_error_deg: float
    off_center: tuple[float, float] = field(name="off_centre")
    distortion_model: str = "pinhole"
    pixel_aspect_ratio: float = 1.0
    image_aspect_ratio: float | None = None
    mirrored: bool = False


# The classes below have the fields of Foxglove's message schemas, so that its panels draw them.


class Timestamp(Struct, frozen=True, kw_only=True):
    """A Unix time."""

    seconds: UnsignedInt = field(name="sec")
    nanoseconds: Annotated[int, Meta(ge=0, le=999_999_999)] = field(name="nsec")


class Vector3(Struct, frozen=True, kw_only=True):
    x: float
    y: float
    z: float


class Quaternion(Struct, frozen=True, kw_only=True):
    x: float
    y: float
    z: float
    w: float


class SpatialPose(Struct, frozen=True, kw_only=True):
    position: Vector3
    orientation: Quaternion


class OdometryRecord(Struct, frozen=True, kw_only=True):
    """/odometry, a foxglove.PoseInFrame: the pose of the base in the odometry frame."""

    timestamp: Timestamp
    frame_id: str = "odometry"
    pose: SpatialPose


class ImageRecord(Struct, frozen=True, kw_only=True):
    """/depth, a foxglove.CompressedImage: 16-bit millimeters. `timestamp` is the capture time."""

    timestamp: Timestamp
    frame_id: str = "camera"
    format: str = "png"
    data: bytes


class PictureRecord(ImageRecord, frozen=True, kw_only=True):
    """/picture, a foxglove.CompressedImage with the fields that a replay needs.

    Attributes:
        is_first: The pointing stream was restarted for this frame.
    """

    time_s: float
    is_first: bool = field(name="first")
    camera: CameraRecord


class SoundRecord(Struct, frozen=True, kw_only=True):
    """/sound, a foxglove.RawAudio. `timestamp` is the time of the first sample."""

    timestamp: Timestamp
    data: bytes
    format: str = "pcm-s16"
    sample_rate_hz: UnsignedInt = field(name="sample_rate")
    channel_count: UnsignedInt = field(default=1, name="number_of_channels")
    duration_s: float
