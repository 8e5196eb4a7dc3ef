"""`yonder train pointing`, end to end at a very small effort."""

import json
import math
import shutil

import numpy as np
import pytest

from edge import CameraModel, PointingEstimator
from edge.common.images import read_photo
from edge.common.paths import get_shipped_models_directory
from edge.inference.runtime import TFLiteModel
from edge.sim.demo import ASSETS_DIRECTORY, load_scene_ground_truth

GROUND_TRUTH = load_scene_ground_truth()
CAMERA = CameraModel(**GROUND_TRUTH["camera"])
PHOTO = read_photo(ASSETS_DIRECTORY / "scene.jpg")
TRAIN_COMMAND = ("train", "pointing", "--out", "trained")


def read_tensor_shapes(models_directory):
    """Return the input shape and the output shapes of each TFLite file, by name."""
    shapes = {}
    for path in models_directory.glob("*.tflite"):
        model = TFLiteModel(path)
        outputs = model.run_inference(np.zeros(model.input_shape, np.float32))
        shapes[path.name] = (model.input_shape, [output.shape for output in outputs])
    return shapes


@pytest.mark.slow
def test_train_pointing_writes_every_model_and_result_recognizes_gesture(yonder, tmp_path):
    process = yonder(*TRAIN_COMMAND, "--effort", 0.002, "--seed", 5)

    assert process.returncode == 0, process.stderr
    models_directory = tmp_path / "trained"
    assert json.loads((models_directory / "manifest.json").read_text())["seed"] == 5
    shapes = read_tensor_shapes(models_directory)
    assert len(shapes) == 20
    assert shapes == read_tensor_shapes(get_shipped_models_directory() / "pointing")
    result = PointingEstimator("fused", models_directory).estimate(PHOTO, CAMERA)
    # So short a run learns the arm's state and side, but not the distance to the user.
    assert (result.status, result.side) == ("pointing", "left")
    assert math.dist(result.target, GROUND_TRUTH["target"]) < 1.0
    assert "other options" in yonder(*TRAIN_COMMAND).stderr


@pytest.mark.slow
def test_train_pointing_supports_paper_topology_rprop_and_own_photos(yonder, tmp_path):
    shutil.copy(ASSETS_DIRECTORY / "scene.jpg", tmp_path)
    (tmp_path / "labels.csv").write_text(
        "file,distance_m,radius_m,angle_deg,hfov_deg,camera_height_m,camera_pitch_deg\n"
        f"scene.jpg,3,1.5,-55,{CAMERA.hfov_deg},{CAMERA.height_m},{CAMERA.pitch_down_deg}\n"
    )
    options = ("--cascade-only", "--topology", "paper", "--optimiser", "rprop", "--photos", ".")

    process = yonder(*TRAIN_COMMAND, "--effort", 0.002, *options)

    assert process.returncode == 0, process.stderr
    models_directory = tmp_path / "trained"
    assert TFLiteModel(models_directory / "side.tflite").input_shape[-1] == 640
    assert TFLiteModel(models_directory / "radius.tflite").input_shape[-1] == 1600
    manifest = json.loads((models_directory / "manifest.json").read_text())
    assert manifest.keys() >= {"format", "version", "seed", "effort", "rooms", "held_back"}
    assert manifest["cascade_only"] is True
    assert manifest["topology"] == "paper"
    assert manifest["optimiser"] == "rprop"
    assert manifest["owner_photos"] == 1
    result = PointingEstimator("cascade", models_directory).estimate(PHOTO, CAMERA)
    assert math.dist(result.user, GROUND_TRUTH["user"]) < 0.5


def test_train_pointing_leaves_directory_with_other_files_unchanged(yonder, tmp_path):
    existing_file = tmp_path / "trained/body.tflite"
    existing_file.parent.mkdir()
    existing_file.write_text("an earlier model")

    process = yonder(*TRAIN_COMMAND, "--cascade-only")

    assert process.returncode == 1
    assert "holds other files" in process.stderr
    assert list(existing_file.parent.iterdir()) == [existing_file]
    assert existing_file.read_text() == "an earlier model"


def test_train_pointing_rejects_nan_effort(yonder, tmp_path):
    process = yonder(*TRAIN_COMMAND, "--effort", "nan")

    assert process.returncode != 0
    assert "effort" in process.stderr
    assert not (tmp_path / "trained").exists()
