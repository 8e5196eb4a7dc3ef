"""The stages that learn from real people: labels, arm warping, motion capture and resumption."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from edge import PointingEstimator
from edge.common.paths import get_pose_models_directory
from edge.errors import InputError
from edge.geometry.view import apply_homography
from edge.inference.runtime import TFLiteModel
from edge.people.anatomy import ArmState
from edge.people.body_model import BODY_WINDOW, BodyOutputs
from edge.sim.demo import ASSETS_DIRECTORY
from edge.training.backgrounds import generate_backgrounds
from edge.training.compositing import SampleGenerator
from edge.training.layers import run_on_images
from edge.training.options import PointingTrainingOptions
from edge.training.real_people import stage
from edge.training.real_people.arm_posing import warp_arm
from edge.training.real_people.body_weights import restore_body_net
from edge.training.real_photos import PhotoSource
from edge.training.render.motion_capture import (
    MOTION_JOINTS,
    compute_bvh_positions,
    read_motion_frames,
)
from edge.training.sprites import CANVAS_WINDOW, UNKNOWN_ARM_STATE
from tests.support.data import RELEASED_MODELS_DIRECTORY
from tests.support.photo_sprites import label_demo_photo

# The second frame turns the root by 90 degrees about z, and then the arm by 90 about its own y.
BVH_CONTENT = """HIERARCHY
ROOT Hips {
  OFFSET 0 0 0
  CHANNELS 6 Xposition Yposition Zposition Zrotation Yrotation Xrotation
  JOINT Arm {
    OFFSET 1 0 0
    CHANNELS 3 Zrotation Yrotation Xrotation
    JOINT Hand {
      OFFSET 2 0 0
      CHANNELS 3 Zrotation Yrotation Xrotation
      End Site { OFFSET 1 0 0 }
    }
  }
  JOINT Leg {
    OFFSET 0 -3 0
    CHANNELS 3 Zrotation Yrotation Xrotation
  }
}
MOTION
Frames: 2
Frame Time: .0083333
0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
5 5 5 90 0 0 0 90 0 0 0 0 0 0 0
"""
# The (x, y, z) of a standing person's left limb joints.
STANDING_LEFT_JOINTS = np.array(
    [[1, 9, 0], [1, 5, 0], [1, 1, 0], [1, 0, 2], [2, 14, 0], [2.2, 11, 0], [2.2, 8, 1]]
)


@pytest.fixture(scope="module")
def unscreened_sprites(tmp_path_factory):
    return label_demo_photo(tmp_path_factory.mktemp("photo"), "B_mp4-0000.jpg")


def test_outstretched_arm_of_an_unscreened_photo_has_no_label(unscreened_sprites):
    (label,) = unscreened_sprites.labels
    assert label["arm_states"].tolist() == [UNKNOWN_ARM_STATE, ArmState.IDLE]
    assert label["floor_v"] == pytest.approx(-0.81, abs=0.08)
    assert not label["is_turned_away"]


def test_warp_arm_moves_each_segment_and_erases_the_old_arm():
    view_to_pixel = np.linalg.inv(CANVAS_WINDOW.pixel_to_view_matrix)
    old_points = np.array([[0.1, 0], [0.1, -0.16], [0.1, -0.3], [0.1, -0.38]])
    new_points = np.array([[0.1, 0], [0.22, -0.1], [0.33, -0.1], [0.4, -0.05]])
    old_pixels, new_pixels = apply_homography(view_to_pixel, np.array([old_points, new_points]))
    colors = [(255, 0, 0, 255), (0, 255, 0, 255), (0, 0, 255, 255)]
    canvas = np.full((CANVAS_WINDOW.height, CANVAS_WINDOW.width, 4), (9, 9, 9, 255), np.uint8)
    for index, color in enumerate(colors):
        cv2.line(canvas, *old_pixels[index : index + 2].astype(int), color, 5)

    warp_arm(canvas, old_points, new_points)

    columns, rows = ((new_pixels[:-1] + new_pixels[1:]) / 2).round().astype(int).T
    assert canvas[rows, columns, :3].argmax(1).tolist() == [0, 1, 2]
    column, row = old_pixels[2].astype(int)
    assert canvas[row, column, :3].max() < 30


def test_restored_body_net_computes_the_function_of_its_file(unscreened_sprites):
    rng = np.random.default_rng(0)
    generator = SampleGenerator(unscreened_sprites, generate_backgrounds([], 1, rng))
    samples = generator.generate_random_samples(4, BODY_WINDOW, rng, shift_std=0, log_scale_std=0)
    images = np.array([sample.image for sample in samples])
    model_path = RELEASED_MODELS_DIRECTORY / "body.tflite"

    outputs = BodyOutputs(*run_on_images(restore_body_net(model_path, images), list(images)))

    expected = BodyOutputs(*TFLiteModel(model_path).run_each(images))
    assert outputs.target.detach().numpy() == pytest.approx(expected.target.squeeze(), abs=0.15)


def test_bvh_positions_follow_the_hierarchy_and_the_channel_order():
    positions = compute_bvh_positions(BVH_CONTENT, frame_count=1)
    actual = np.concatenate([positions[name] for name in ("Arm", "Hand", "Leg")])
    assert actual == pytest.approx(np.array([[0, 1, 0], [0, 1, -2], [3, 0, 0]]))


def test_missing_motion_clip_raises_an_error_that_names_its_repository(tmp_path):
    with pytest.raises(InputError, match="clone cmu-mocap"):
        read_motion_frames(tmp_path)


def test_base_models_need_datasets(tmp_path):
    with pytest.raises(InputError, match="give --datasets"):
        PointingTrainingOptions(base_models_directory=tmp_path)


def write_datasets(directory):
    """Put the demo's picture into the training and the validation split of each set."""
    for source in (*stage.PHOTO_COUNTS, PhotoSource.ROOMS):
        photo_directory = directory / Path(source.value.replace("*", "train")).parent
        photo_directory.mkdir(parents=True)
        for name in ("G_mp4-0.jpg",) if source is PhotoSource.SEMAPHORE else ("1.jpg", "29.jpg"):
            shutil.copy(ASSETS_DIRECTORY / "scene.jpg", photo_directory / name)


@pytest.mark.slow
def test_stages_write_the_same_models_when_they_resume(tmp_path, monkeypatch):
    write_datasets(tmp_path / "datasets")
    frame = np.concatenate([STANDING_LEFT_JOINTS, STANDING_LEFT_JOINTS * (-1, 1, 1)])
    assert len(frame) == len(MOTION_JOINTS)
    monkeypatch.setattr(stage, "read_motion_frames", lambda _directory: frame[None])
    monkeypatch.setattr(stage, "RENDERED_SHARD_COUNT", 5)
    # These two need downloads.
    monkeypatch.setattr(stage, "install_teacher_model", get_pose_models_directory)
    monkeypatch.setattr(stage, "train_frame_detector", lambda *_arguments: None)
    models_directory = shutil.copytree(RELEASED_MODELS_DIRECTORY, tmp_path / "models")
    options = PointingTrainingOptions(datasets_directory=tmp_path / "datasets", effort=0.001)

    def run_stages():
        shutil.copy(RELEASED_MODELS_DIRECTORY / "body.tflite", models_directory)
        stage.run_real_people_stages(options, [], models_directory, tmp_path / "work")
        return {path.name: path.read_bytes() for path in models_directory.iterdir()}

    first_files = run_stages()
    (models_directory / "arm_state_body.tflite").unlink()
    (tmp_path / "work/arm_state_photos.npy").unlink()

    assert run_stages() == first_files
    assert first_files["body.tflite"] != (RELEASED_MODELS_DIRECTORY / "body.tflite").read_bytes()
    PointingEstimator("fused", models_directory)
