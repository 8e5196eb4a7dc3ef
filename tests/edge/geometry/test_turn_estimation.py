"""The camera's measurement of the robot's turn."""

import math
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from edge.common.images import Frame
from edge.config import Config
from edge.geometry.camera import CameraModel
from edge.geometry.turn_estimation import TurnEstimator
from edge.messages.outputs import PerceptionMode
from edge.pointing.result import NO_PERSON_RESULT
from edge.service.perception import PerceptionModels
from edge.sim.demo import ASSETS_DIRECTORY
from edge.sim.render.room import RoomRenderer
from edge.sim.world.layouts import LayoutSampler
from edge.sim.world_camera import NOMINAL_CAMERA, WorldCamera, take_snapshot
from firmware_bridge.config import BaseConfig

SIZE_PX = (640, 480)


def measure_turn(first, second, camera=NOMINAL_CAMERA, interval_s=0.2):
    estimator = TurnEstimator()
    assert estimator.measure_turn(first, camera, 1.0) is None
    turn = estimator.measure_turn(second, camera, 1.0 + interval_s)
    return turn and turn.turn_rad


def rotate_view(bgr, turn_rad):
    """Return what NOMINAL_CAMERA sees of a distant scene after the robot has turned left."""
    projection = NOMINAL_CAMERA.get_projection_matrix(*SIZE_PX)
    rotation = cv2.Rodrigues(np.array([0, 0, -turn_rad]))[0]
    return cv2.warpPerspective(bgr, projection @ rotation @ np.linalg.inv(projection), SIZE_PX)


@pytest.fixture(scope="module")
def scene():
    return cv2.resize(cv2.imread(str(ASSETS_DIRECTORY / "scene.jpg")), SIZE_PX)


@pytest.mark.parametrize(("distance_m", "turn_deg"), [(0.06, 0), (0.03, -3), (0, 12)])
def test_turn_is_measured_in_a_rendered_room(distance_m, turn_deg):
    world = LayoutSampler(np.random.default_rng(0)).sample_clear_path().world
    camera = WorldCamera(RoomRenderer(world.room))
    first = camera.render_frame(take_snapshot(world), 0).bgr
    world.advance(0.2, world.robot_pose.advance(distance_m, math.radians(turn_deg)))
    second = camera.render_frame(take_snapshot(world), 0).bgr
    assert math.degrees(measure_turn(first, second)) == pytest.approx(turn_deg, abs=0.25)


def test_turn_is_measured_in_real_rooms(real_data):
    paths = sorted((real_data / "pointing/empty-rooms").glob("*.jpg"))[:10]
    photos = [cv2.resize(cv2.imread(str(path)), SIZE_PX) for path in paths]
    turns_rad = [measure_turn(photo, rotate_view(photo, 0.15)) for photo in photos]
    measured_rad = [turn_rad for turn_rad in turns_rad if turn_rad is not None]
    assert len(measured_rad) >= 9
    assert measured_rad == pytest.approx([0.15] * len(measured_rad), abs=0.004)


def test_mirrored_camera_gives_the_same_turn(scene):
    frames = (cv2.flip(bgr, 1) for bgr in (scene, rotate_view(scene, 0.1)))
    assert measure_turn(*frames, CameraModel(mirrored=True)) == pytest.approx(0.1, abs=0.004)


def test_no_turn_is_invented_from_darkness_noise_or_a_long_gap(scene):
    noise = np.random.default_rng(0).integers(0, 255, (2, *scene.shape), np.uint8)
    assert measure_turn(0 * scene, 0 * scene) is None
    assert measure_turn(*noise) is None
    assert measure_turn(scene, scene, interval_s=2) is None


@pytest.mark.parametrize(("driver", "expects_turn"), [("pca9685", True), ("sim", False)])
def test_perception_measures_turns_only_for_an_open_loop_base(driver, expects_turn, scene):
    stream = SimpleNamespace(update=lambda *_: NO_PERSON_RESULT)
    models = PerceptionModels(
        Config(base=BaseConfig(driver=driver, model="jetbot")),
        estimator=SimpleNamespace(stream=lambda *_, **__: stream),
    )
    # A trip starts a new processor, which must continue from the previous frame.
    for frame in (Frame(scene, 1.0), Frame(rotate_view(scene, 0.1), 1.2)):
        with models.open_processor(PerceptionMode.POINTING, NOMINAL_CAMERA) as process_frame:
            observation = process_frame(frame)
    assert (observation.camera_turn is not None) == expects_turn
