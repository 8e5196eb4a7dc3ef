"""The topics that viewers draw: their geometry, their schemas, and their privacy."""

import base64
import json
import math
import time
from importlib import resources

import cv2
import numpy as np
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from mcap.reader import make_reader

from edge.commands import Command, CommandRequest, CommandSource
from edge.config import Config, LogConfig
from edge.decision.state_machine import DecisionStateMachine
from edge.fieldlog import recorder as recorder_module
from edge.fieldlog.entries import TimeSpan, Topic
from edge.fieldlog.erasure import erase_span
from edge.fieldlog.log_file import open_log_file
from edge.fieldlog.paths import find_log_files
from edge.fieldlog.reader import read_entries, read_log
from edge.fieldlog.recorder import LogRecorder
from edge.fieldlog.scanner import Block
from edge.geometry.camera import CameraModel
from edge.messages.inputs import PointingObservation
from edge.pointing.result import PointingResult, PointingStatus
from edge.service.core import ServiceCore
from edge.tools.log_analysis.protobuf_log import convert_entry
from firmware_bridge.config import BaseConfig
from firmware_bridge.geometry import Pose
from firmware_bridge.lidar.scans import build_range_scan
from firmware_bridge.protocol import BaseState, PlanReport
from tests.support.data import REPOSITORY_ROOT
from tests.support.log_schemas import validate_log_file

SCENE_TOPICS = {"/tf", "/calibration", "/people", "/target", "/path", "/scan", "/obstacles"}
POSE = Pose(1, 2, math.pi / 2)
CAMERA = CameraModel(hfov_deg=62, height_m=0.25, pitch_down_deg=-10)
CAMERA_AHEAD_M = 0.1
SIZE_PX = (640, 480)
RESULT = PointingResult(
    status=PointingStatus.POINTING, target=(2, -1), user=(3, 0), people=((3, 0),), arm="left"
)


def record_session(directory, *, has_command=True, has_live_camera=False, scan_count=1):
    """Log a robot at POSE that sees RESULT and one lidar return, and return the log's files."""
    config = Config(
        log=LogConfig(directory=str(directory)), base=BaseConfig(camera_ahead_m=CAMERA_AHEAD_M)
    )
    recorder = LogRecorder(config, print)
    recorder.start(hfov_deg=CAMERA.hfov_deg, is_camera_live=has_live_camera)
    core = ServiceCore(
        DecisionStateMachine(config, hfov_deg=CAMERA.hfov_deg, has_live_camera=has_live_camera),
        recorder=recorder,
        send_request=id,
        set_perception_request=id,
        publish_event=recorder.record_event,
        is_simulated=True,
    )
    now_s = time.monotonic()
    core.step(BaseState(time_s=now_s, pose=POSE, odometry_epoch=0, is_ready=True), now_s)
    if has_command:
        request = CommandRequest(command=Command.GO, time_s=now_s, source=CommandSource.CONSOLE)
        core.step(request, now_s)
        recorder.record_camera(CAMERA, SIZE_PX, now_s)
    core.step(PointingObservation(time_s=now_s, result=RESULT), now_s)
    plan = PlanReport(time_s=now_s, odometry_epoch=0, goal=(2, 4), path=((2, 4),), obstacles=())
    core.step(plan, now_s)
    for index in range(scan_count):
        time_s = now_s + index / 10
        scan = build_range_scan(np.array([[1.0, 0]]), time_s=time_s, odometry_epoch=0, pose=POSE)
        core.step(scan, time_s)
    recorder.close()
    return find_log_files([directory]) if any(directory.iterdir()) else []


def read_values(files, topic):
    return [entry.value for entry in read_log(files, [topic])]


def get_position(pose):
    return pose["position"]["x"], pose["position"]["y"]


def build_matrix(transform):
    *axis, w = (transform["rotation"][key] for key in "xyzw")
    rotation_vector = np.array(axis) / np.linalg.norm(axis) * 2 * math.acos(w)
    matrix = np.eye(4)
    matrix[:3, :3] = cv2.Rodrigues(rotation_vector)[0]
    matrix[:3, 3] = [transform["translation"][key] for key in "xyz"]
    return matrix


@pytest.fixture
def files(tmp_path):
    (tmp_path / "logs").mkdir()
    return record_session(tmp_path / "logs")


@pytest.mark.parametrize("has_live_camera", [False, True])
def test_people_targets_and_scans_are_in_the_odometry_frame(has_live_camera, tmp_path):
    files = record_session(tmp_path, has_live_camera=has_live_camera)

    assert validate_log_file(files[0]) >= SCENE_TOPICS
    people = read_values(files, Topic.PEOPLE)[0]
    assert get_position(people["poses"][0]) == pytest.approx((1, 5.1), abs=0.01)
    assert bool(people["person_ids"]) == has_live_camera
    assert get_position(read_values(files, Topic.TARGET)[0]["pose"]) == pytest.approx((2, 4.1))
    scan_data = base64.b64decode(read_values(files, Topic.SCAN)[0]["data"])
    assert np.frombuffer(scan_data, "<f4").tolist() == [1, 3, 0]


def test_transforms_and_calibration_project_the_target_onto_its_pixel(files):
    base_transform, camera_transform = read_values(files, Topic.TRANSFORMS)
    (calibration,) = read_values(files, Topic.CALIBRATION)
    target = [*get_position(read_values(files, Topic.TARGET)[0]["pose"]), 0, 1]

    camera_pose = build_matrix(base_transform) @ build_matrix(camera_transform)
    pixel = np.reshape(calibration["P"], (3, 4)) @ np.linalg.solve(camera_pose, target)

    expected = CAMERA.project_points(np.array([*RESULT.target, 0]), *SIZE_PX)
    assert pixel[:2] / pixel[2] == pytest.approx(expected)


def test_messages_have_every_field_of_foxgloves_own_schemas(files):
    for entry in read_log(files, SCENE_TOPICS):
        assert set(convert_entry(entry).DESCRIPTOR.fields_by_name) <= set(entry.value), entry.topic


def test_idle_robot_logs_no_people_and_no_scans(tmp_path):
    assert record_session(tmp_path, has_command=False, has_live_camera=True) == []


def test_scans_are_thinned_out_and_bounded_in_memory(tmp_path_factory, monkeypatch):
    files = record_session(tmp_path_factory.mktemp("thinned"), scan_count=10)
    assert len(read_values(files, Topic.SCAN)) == 5
    monkeypatch.setattr(recorder_module, "MAX_QUEUED_MEDIA_BYTES", 1)
    assert read_values(record_session(tmp_path_factory.mktemp("full")), Topic.SCAN) == []


def test_forget_erases_the_scene_and_keeps_later_scans(tmp_path):
    files = record_session(tmp_path, scan_count=3)
    first_scan, last_scan = read_log(files, [Topic.SCAN])

    assert not erase_span([tmp_path], TimeSpan(0, first_scan.time_ns + 1)).failures

    assert list(read_log(files, SCENE_TOPICS)) == [last_scan]
    assert Topic.SCAN in validate_log_file(files[0])


def test_topics_are_told_apart_without_their_channels(files):
    with open_log_file(files[0]) as reader:
        blocks = [block for block in reader.scan() if isinstance(block, Block)]
        reader._channels.clear()
        topics = [entry.topic for block in blocks for entry in reader.get_entries(block)]
    assert topics[1:] == [entry.topic for entry in read_entries(files[0])][1:]


def test_convert_writes_self_describing_protobuf_also_for_released_logs(files, yonder, tmp_path):
    released_log = next((REPOSITORY_ROOT / "tests/golden/0.1.0/field_log").glob("00000000*"))
    output_path = tmp_path / "scene.mcap"
    assert yonder("log", "convert", released_log, *files, "--out", output_path).returncode == 0

    messages = {}
    with output_path.open("rb") as file:
        for schema, channel, message in make_reader(file).iter_messages():
            if channel.topic not in messages:
                pool = descriptor_pool.DescriptorPool()
                for proto_file in descriptor_pb2.FileDescriptorSet.FromString(schema.data).file:
                    pool.Add(proto_file)
                descriptor = pool.FindMessageTypeByName(schema.name)
                message_class = message_factory.GetMessageClass(descriptor)
                messages[channel.topic] = message_class.FromString(message.data)
    assert set(messages) >= SCENE_TOPICS | {"/picture", "/odometry", "/events"}
    assert messages["/target"].pose.position.y == pytest.approx(4.1)
    assert messages["/picture"].data.startswith(b"\x89PNG")
    assert not output_path.stat().st_mode & 0o007


def test_convert_never_replaces_a_file_or_writes_among_the_logs(files, yonder):
    directory = files[0].parent
    assert "exists" in yonder("log", "convert", files[0], "--out", files[0]).stderr
    assert "among" in yonder("log", "convert", directory, "--out", directory / "a.mcap").stderr


def test_layout_shows_every_scene_topic_and_no_unknown_one():
    text = resources.read_text("edge.tools.log_analysis", "foxglove_layout.json")
    layout = json.loads(text)
    topics = set(layout["configById"]["3D!scene"]["topics"])
    assert SCENE_TOPICS - {"/tf"} <= topics <= set(Topic)
    assert all(f'"{panel_id}"' in json.dumps(layout["layout"]) for panel_id in layout["configById"])
