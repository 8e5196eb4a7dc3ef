"""The arm state models and their calibration, in the estimator and in a stream."""

import math
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from msgspec import structs

from edge import CameraModel, PointingEstimator
from edge.common.paths import get_shipped_models_directory
from edge.errors import SetupError
from edge.geometry.camera_image import CameraImage
from edge.people.anatomy import MIRROR_U, MIRRORED_JOINTS, ArmState
from edge.people.detector import PersonDetector
from edge.pointing import posture
from edge.pointing.arm_state import BODY_FEATURE_COUNT, ArmStateModel, compute_body_features
from edge.pointing.gesture_calibration import (
    CALIBRATION_FILE_NAME,
    read_gesture_calibration,
    write_gesture_calibration,
)
from edge.sim.demo import ASSETS_DIRECTORY, load_scene_ground_truth
from edge.training.demo_assets import draw_demo_room
from edge.training.render.gestures import PointingGesture, PointingStyle
from edge.training.scenes import PersonSpec, render_scene

METHODS = ["fused", "cascade", "skeleton"]
SHIPPED_DIRECTORY = get_shipped_models_directory() / "pointing"
CAMERA = CameraModel(**load_scene_ground_truth()["camera"])
POINTING_BGR = cv2.imread(str(ASSETS_DIRECTORY / "scene.jpg"))


@pytest.fixture
def models_directory(tmp_path):
    return shutil.copytree(SHIPPED_DIRECTORY, tmp_path / "models")


def set_model_output(monkeypatch, at_floor_probability):
    """Make the arm state models give the left arm this probability, whatever they see."""
    probabilities = np.array([[1.0, 0, 0], [1, 0, 0]])
    probabilities[0, [ArmState.IDLE, ArmState.AT_FLOOR]] = (
        1 - at_floor_probability,
        at_floor_probability,
    )
    monkeypatch.setattr(ArmStateModel, "estimate_probabilities", lambda *_: probabilities)


@pytest.mark.parametrize("method", METHODS)
def test_target_needs_the_fitted_probability_from_the_arm_state_model(
    method, models_directory, monkeypatch
):
    calibration = read_gesture_calibration(models_directory)
    fitted = structs.replace(
        calibration.get_method_calibration(method), min_at_floor_probability=0.8
    )
    write_gesture_calibration(models_directory, structs.replace(calibration, **{method: fitted}))
    estimator = PointingEstimator(method, models_directory)
    monkeypatch.setattr(posture, "UPRIGHT_ODDS_FACTOR", 1)
    statuses = []
    for probability in (0.1, 0.795, 0.805):
        set_model_output(monkeypatch, probability)
        statuses.append(estimator.estimate(POINTING_BGR, CAMERA).status)
    assert statuses == ["not_pointing", "unsure", "pointing"]


@pytest.mark.parametrize(
    ("limit_name", "unmet_value"), [("MAX_UPRIGHT_HIPS_OFFSET", 0), ("MIN_OUTWARD_WRIST_OFFSET", 1)]
)
def test_upright_posture_raises_the_odds_of_an_outward_arm_only(
    limit_name, unmet_value, estimators, monkeypatch
):
    set_model_output(monkeypatch, 0.5)
    (favored,) = estimators["fused"].estimate(POINTING_BGR, CAMERA).figures
    monkeypatch.setattr(posture, limit_name, unmet_value)
    (unchanged,) = estimators["fused"].estimate(POINTING_BGR, CAMERA).figures

    assert favored.arm_state_probabilities[:, ArmState.AT_FLOOR] == pytest.approx(
        [0.78, 0], abs=0.01
    )
    assert unchanged.arm_state_probabilities[:, ArmState.AT_FLOOR] == pytest.approx(
        [0.5, 0], abs=0.01
    )


def test_error_scale_widens_the_uncertainty_and_keeps_the_target(models_directory, estimators):
    calibration = read_gesture_calibration(models_directory)
    doubled = structs.replace(calibration.fused, error_scale=2 * calibration.fused.error_scale)
    write_gesture_calibration(models_directory, structs.replace(calibration, fused=doubled))

    result = PointingEstimator("fused", models_directory).estimate(POINTING_BGR, CAMERA)

    shipped_result = estimators["fused"].estimate(POINTING_BGR, CAMERA)
    assert result.target == shipped_result.target
    assert result.uncertainty_m > 1.5 * shipped_result.uncertainty_m


@pytest.mark.parametrize("content", [None, "{", "{}"], ids=["missing", "truncated", "empty"])
def test_damaged_calibration_is_an_error_and_not_a_fallback(content, models_directory):
    path = models_directory / CALIBRATION_FILE_NAME
    path.unlink()
    if content is not None:
        path.write_text(content)
    with pytest.raises(SetupError, match=CALIBRATION_FILE_NAME):
        PointingEstimator("cascade", models_directory)


def test_body_features_of_a_mirrored_person_are_those_of_the_other_arm():
    detector = PersonDetector(SHIPPED_DIRECTORY)
    image = CameraImage(POINTING_BGR, CAMERA)
    (body,) = detector.detect_people(image)
    estimates = [body, detector.body_model.refine_with_mirror(image, body)]
    mirrored_estimates = [
        replace(
            estimate,
            joints=estimate.joints[MIRRORED_JOINTS] * MIRROR_U,
            pointing_arm_joints=estimate.pointing_arm_joints * MIRROR_U,
            head_direction=estimate.head_direction * MIRROR_U,
            arm_state_probabilities=estimate.arm_state_probabilities[::-1],
            target=estimate.target * MIRROR_U,
        )
        for estimate in estimates
    ]

    features = compute_body_features(*estimates)

    assert features.shape == (2, BODY_FEATURE_COUNT)
    assert compute_body_features(*mirrored_estimates) == pytest.approx(features[::-1])


@pytest.mark.slow
def test_stream_waits_for_a_late_point_although_the_hanging_arm_is_misread(estimators, monkeypatch):
    gesture = PointingGesture(
        radius_m=1.6, angle_deg=-60, ray_origin=0.6, style=PointingStyle.FORMAL
    )
    person = PersonSpec(seed=8, gesture=gesture, distance_m=3.0, bearing_rad=0.0)
    hanging_scene, pointing_scene = (
        render_scene([replace(person, arm_raise_fraction=fraction)], CAMERA, draw_demo_room())
        for fraction in (0, 1)
    )
    set_model_output(monkeypatch, 0.99)
    assert estimators["fused"].estimate(hanging_scene.bgr, CAMERA).target is not None
    stream = estimators["fused"].stream(CAMERA)

    scenes = [hanging_scene] * 12 + [pointing_scene] * 5
    targets = [stream.update(scene.bgr, index / 10).target for index, scene in enumerate(scenes)]

    assert not any(targets[:12])
    assert math.dist(targets[-1], pointing_scene.target) < 0.6
