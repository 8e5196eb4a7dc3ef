"""The messages that let a viewer draw the scene in 3D. Each has one of Foxglove's schemas.

Fields beyond Foxglove's also tell the topics apart in a file that has lost its channels.
"""

from collections.abc import Sequence

from msgspec import Struct, field

from edge.fieldlog.records import Quaternion, SpatialPose, Timestamp, UnsignedInt, Vector3

ODOMETRY_FRAME = "odometry"
BASE_FRAME = "base"  # on the floor, under the middle of the axle
CAMERA_FRAME = "camera"  # x right, y down, z along the optical axis

FLOAT32_TYPE = 7  # in foxglove.NumericType
FLOAT32_SIZE_BYTES = 4
IDENTITY_POSE = SpatialPose(
    position=Vector3(x=0, y=0, z=0), orientation=Quaternion(x=0, y=0, z=0, w=1)
)


class TransformRecord(Struct, frozen=True, kw_only=True):
    """/tf, a foxglove.FrameTransform: the pose of the child frame in the parent frame."""

    timestamp: Timestamp
    parent_frame_id: str
    child_frame_id: str
    translation: Vector3
    rotation: Quaternion


class CalibrationRecord(Struct, frozen=True, kw_only=True):
    """/calibration, a foxglove.CameraCalibration. The matrices are in row-major order."""

    timestamp: Timestamp
    frame_id: str = CAMERA_FRAME
    width_px: UnsignedInt = field(name="width")
    height_px: UnsignedInt = field(name="height")
    distortion_model: str
    distortion: Sequence[float] = field(name="D")
    intrinsic_matrix: Sequence[float] = field(name="K")
    rectification_matrix: Sequence[float] = field(name="R")
    projection_matrix: Sequence[float] = field(name="P")


class PackedField(Struct, frozen=True, kw_only=True):
    """A foxglove.PackedElementField."""

    name: str
    offset_bytes: UnsignedInt = field(name="offset")
    numeric_type: int = field(name="type")


POINT_FIELDS = tuple(
    PackedField(name=name, offset_bytes=index * FLOAT32_SIZE_BYTES, numeric_type=FLOAT32_TYPE)
    for index, name in enumerate("xyz")
)


class PointCloudRecord(Struct, frozen=True, kw_only=True):
    """/obstacles, a foxglove.PointCloud. `data` holds little-endian float32 meters."""

    timestamp: Timestamp
    frame_id: str = ODOMETRY_FRAME
    pose: SpatialPose = IDENTITY_POSE
    point_stride: UnsignedInt = len(POINT_FIELDS) * FLOAT32_SIZE_BYTES
    fields: Sequence[PackedField] = POINT_FIELDS
    data: bytes


class ScanRecord(PointCloudRecord, frozen=True, kw_only=True):
    """/scan. It is no foxglove.LaserScan, since correction for motion makes its angles uneven."""

    point_count: UnsignedInt


class PosesRecord(Struct, frozen=True, kw_only=True):
    """/path, a foxglove.PosesInFrame."""

    timestamp: Timestamp
    frame_id: str = ODOMETRY_FRAME
    poses: Sequence[SpatialPose]


class PeopleRecord(PosesRecord, frozen=True, kw_only=True):
    """/people. Each pose is at a person's feet, and points where they walk, or else up.

    Attributes:
        person_ids: The tracker's ID for each pose; empty without the tracker, as with a recording.
    """

    person_ids: Sequence[int]


class TargetRecord(Struct, frozen=True, kw_only=True):
    """/target, a foxglove.PoseInFrame that points away from the robot.

    Attributes:
        source: "gesture", "goal" (of a trip), or "update" (during a trip).
    """

    timestamp: Timestamp
    frame_id: str = ODOMETRY_FRAME
    pose: SpatialPose
    source: str
