"""Derives the topics of `scene_records` from what the service records anyway."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import msgspec
import numpy as np

from edge.common.arrays import Array
from edge.fieldlog import scene_records
from edge.fieldlog.encoding import build_spatial_pose
from edge.fieldlog.entries import Topic
from edge.fieldlog.records import DecisionRecord, Quaternion, SpatialPose, Timestamp, Vector3
from edge.geometry.calibration_file import convert_to_ros_distortion
from edge.geometry.camera import CameraModel
from edge.messages.events import TargetEvent
from edge.messages.inputs import PointingObservation
from edge.messages.people import TrackedPeople
from firmware_bridge.geometry import Point, Pose
from firmware_bridge.lidar.scans import decode_world_points
from firmware_bridge.protocol import BaseState, LeaseRenewal, MotionGoal, PlanReport, RangeScan

# Scans are the largest entries, so about every second one is logged.
MIN_SCAN_INTERVAL_S = 0.18
MIN_WALKING_SPEED_MPS = 0.2
# Coordinates are rounded to a multiple of this power of two, about 4 mm, which compresses well.
POINT_RESOLUTION_M = 2**-8
UPWARD_ORIENTATION = Quaternion(x=0, y=-math.sqrt(0.5), z=0, w=math.sqrt(0.5))
FOXGLOVE_DISTORTION_MODELS = {"equidistant": "kannala_brandt"}

type RecordFactory = Callable[..., msgspec.Struct]


class SceneEntry(NamedTuple):
    """A record that `build_record(timestamp=...)` completes, and its monotonic time."""

    topic: Topic
    build_record: RecordFactory
    time_s: float


class SceneRecorder:
    """Remembers the robot's pose and target between the steps of a task. It writes nothing.

    Args:
        camera_ahead_m: The `[base]` key.
    """

    def __init__(self, camera_ahead_m: float) -> None:
        self._camera_ahead_m = camera_ahead_m
        self._pose = Pose()
        self._target: Point | None = None
        self._last_scan_time_s = -math.inf

    def convert_decision_step(self, step: DecisionRecord) -> Iterator[SceneEntry]:
        """Yield the transform, the people and the targets that `step` holds."""
        now_s = step.now_s
        initial_state = step.initial_state
        if initial_state and initial_state.base_states:
            yield self._convert_base_pose(initial_state.latest_base_state.pose, now_s)
        match step.decision_input:
            case BaseState(pose=pose, time_s=time_s):
                yield self._convert_base_pose(pose, time_s)
            case TrackedPeople(people=people, time_s=time_s):
                poses = [_build_person_pose(item.position, item.velocity_mps) for item in people]
                yield _build_people_entry(poses, [item.person_id for item in people], time_s)
            case PointingObservation(result=result, time_s=time_s, person_ids=None):
                poses = [_build_person_pose(self._locate_point(point)) for point in result.people]
                yield _build_people_entry(poses, [], time_s)
        for output in step.outputs:
            match output:
                case TargetEvent(target=target) if target:
                    yield self._convert_target(self._locate_point(target), "gesture", now_s)
                case MotionGoal(target=target) if target:
                    yield self._convert_target(target, "goal", now_s)
                case LeaseRenewal(target=target) if target and target != self._target:
                    yield self._convert_target(target, "update", now_s)

    def convert_sensor_report(self, report: RangeScan | PlanReport) -> Iterator[SceneEntry]:
        """Yield a scan, unless one was just logged; or a plan's path and obstacles."""
        time_s = report.time_s
        if isinstance(report, PlanReport):
            poses = [build_spatial_pose(Pose(*point)) for point in (self._pose.point, *report.path)]
            yield SceneEntry(Topic.PATH, partial(scene_records.PosesRecord, poses=poses), time_s)
            yield SceneEntry(Topic.OBSTACLES, partial(_build_obstacles_record, report), time_s)
        elif time_s - self._last_scan_time_s >= MIN_SCAN_INTERVAL_S:
            self._last_scan_time_s = time_s
            yield SceneEntry(Topic.SCAN, partial(_build_scan_record, report), time_s)

    def convert_camera(
        self, camera: CameraModel, size_px: tuple[int, int], time_s: float
    ) -> Iterator[SceneEntry]:
        """Yield the camera's transform and its calibration. Any thread may call it."""
        transform = partial(
            scene_records.TransformRecord,
            parent_frame_id=scene_records.BASE_FRAME,
            child_frame_id=scene_records.CAMERA_FRAME,
            translation=Vector3(x=self._camera_ahead_m, y=0, z=camera.height_m),
            rotation=_compute_camera_rotation(math.radians(camera.pitch_down_deg)),
        )
        yield SceneEntry(Topic.TRANSFORMS, transform, time_s)
        calibration = partial(_build_calibration_record, camera, *size_px)
        yield SceneEntry(Topic.CALIBRATION, calibration, time_s)

    def _locate_point(self, point: Point) -> Point:
        return self._pose.to_world((point[0] + self._camera_ahead_m, point[1]))

    def _convert_base_pose(self, pose: Pose, time_s: float) -> SceneEntry:
        self._pose = pose
        spatial_pose = build_spatial_pose(pose)
        transform = partial(
            scene_records.TransformRecord,
            parent_frame_id=scene_records.ODOMETRY_FRAME,
            child_frame_id=scene_records.BASE_FRAME,
            translation=spatial_pose.position,
            rotation=spatial_pose.orientation,
        )
        return SceneEntry(Topic.TRANSFORMS, transform, time_s)

    def _convert_target(self, target: Point, source: str, time_s: float) -> SceneEntry:
        self._target = target
        heading_rad = self._pose.heading + self._pose.get_bearing_to(target)
        pose = build_spatial_pose(Pose(*target, heading_rad))
        return SceneEntry(
            Topic.TARGET, partial(scene_records.TargetRecord, pose=pose, source=source), time_s
        )


def _build_person_pose(position: Point, velocity_mps: Point = (0, 0)) -> SpatialPose:
    pose = build_spatial_pose(Pose(*position, Pose().get_bearing_to(velocity_mps)))
    if math.hypot(*velocity_mps) >= MIN_WALKING_SPEED_MPS:
        return pose
    return SpatialPose(position=pose.position, orientation=UPWARD_ORIENTATION)


def _build_people_entry(
    poses: list[SpatialPose], person_ids: list[int], time_s: float
) -> SceneEntry:
    record = partial(scene_records.PeopleRecord, poses=poses, person_ids=person_ids)
    return SceneEntry(Topic.PEOPLE, record, time_s)


def _pack_points(points: Array) -> bytes:
    packed = np.zeros((len(points), len(scene_records.POINT_FIELDS)), "<f4")
    packed[:, :2] = np.round(points / POINT_RESOLUTION_M) * POINT_RESOLUTION_M
    return packed.tobytes()


def _build_scan_record(scan: RangeScan, *, timestamp: Timestamp) -> scene_records.ScanRecord:
    points = decode_world_points(scan)
    return scene_records.ScanRecord(
        timestamp=timestamp, data=_pack_points(points), point_count=len(points)
    )


def _build_obstacles_record(
    plan: PlanReport, *, timestamp: Timestamp
) -> scene_records.PointCloudRecord:
    data = _pack_points(np.reshape(plan.obstacles, (-1, 2)))
    return scene_records.PointCloudRecord(timestamp=timestamp, data=data)


def _compute_camera_rotation(pitch_down_rad: float) -> Quaternion:
    """Return a pitch about the base's y axis, followed by the rotation to the optical axes."""
    cosine = math.cos(pitch_down_rad / 2)
    sine = math.sin(pitch_down_rad / 2)
    half_sum = (cosine + sine) / 2
    half_difference = (cosine - sine) / 2
    return Quaternion(x=-half_sum, y=half_sum, z=-half_difference, w=half_difference)


def _build_calibration_record(
    camera: CameraModel, width_px: int, height_px: int, *, timestamp: Timestamp
) -> scene_records.CalibrationRecord:
    matrix = camera.get_intrinsic_matrix(width_px, height_px)
    model_name, distortion = convert_to_ros_distortion(camera.lens)
    return scene_records.CalibrationRecord(
        timestamp=timestamp,
        width_px=width_px,
        height_px=height_px,
        distortion_model=FOXGLOVE_DISTORTION_MODELS.get(model_name, model_name),
        distortion=distortion,
        intrinsic_matrix=matrix.ravel().tolist(),
        rectification_matrix=np.eye(3).ravel().tolist(),
        projection_matrix=np.column_stack([matrix, np.zeros(3)]).ravel().tolist(),
    )
