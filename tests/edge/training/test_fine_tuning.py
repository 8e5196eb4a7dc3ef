"""Fine-tuning on a rendered user who aims along the arm, from the shoulder."""

import math
import shutil
from itertools import product

import numpy as np
import pytest

from edge import PointingEstimator
from edge.common.images import write_photo
from edge.errors import InputError
from edge.training import fine_tuning
from edge.training.demo_assets import CAMERA, draw_demo_room
from edge.training.fine_tuning import fine_tune_cascade
from edge.training.render.gestures import PointingGesture, PointingStyle
from edge.training.scenes import PersonSpec, render_scene

USER_DISTANCE_M = 3
# Both are lists of (radius_m, angle_deg). They cover the same area, with no angle in common.
MARKERS = list(product((1, 2, 3), (-120, -90, -60, -30, 30, 60, 90, 120)))
TEST_TARGETS = list(product((1, 1.5, 2, 2.5, 3), (-105, -75, -45, 45, 75, 105)))


def render_user(radius_m, angle_deg, pose_variant):
    gesture = PointingGesture(
        radius_m=radius_m, angle_deg=angle_deg, ray_origin=0, style=PointingStyle.FORMAL
    )
    user = PersonSpec(
        seed=1,
        gesture=gesture,
        distance_m=USER_DISTANCE_M,
        bearing_rad=0,
        pose_variant=pose_variant,
    )
    return render_scene([user], CAMERA, draw_demo_room())


def write_marker_photos(directory, markers):
    rows = ["file,distance_m,radius_m,angle_deg,hfov_deg,camera_height_m,camera_pitch_deg"]
    camera_cells = f"{CAMERA.hfov_deg},{CAMERA.height_m},{CAMERA.pitch_down_deg}"
    for number, (radius_m, angle_deg) in enumerate(markers, start=1):
        write_photo(directory / f"{number}.jpg", render_user(radius_m, angle_deg, number).bgr)
        rows.append(f"{number}.jpg,{USER_DISTANCE_M},{radius_m},{angle_deg},{camera_cells}")
    (directory / "labels.csv").write_text("\n".join(rows))


def measure_mean_error_m(estimator, scenes):
    """Compare the estimated targets with the renderer's. Every scene must give a target."""
    results = [estimator.estimate(scene.bgr, CAMERA) for scene in scenes]
    assert [result.status for result in results] == ["pointing"] * len(scenes)
    return np.mean(
        [
            math.dist(result.target, scene.target)
            for result, scene in zip(results, scenes, strict=True)
        ]
    )


@pytest.fixture(scope="module")
def photo_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("photos")
    write_marker_photos(directory, MARKERS)
    return directory


@pytest.mark.slow
def test_fine_tune_cascade_reduces_error_on_new_targets_and_poses(photo_directory, tmp_path):
    scenes = [
        render_user(radius_m, angle_deg, pose_variant)
        for pose_variant, (radius_m, angle_deg) in enumerate(TEST_TARGETS, start=100)
    ]

    results = fine_tune_cascade(photo_directory, tmp_path / "models", seed=0)

    assert [result["method"] for result in results] == ["cascade", "fused"]
    shipped_error_m = measure_mean_error_m(PointingEstimator("cascade"), scenes)
    tuned_error_m = measure_mean_error_m(PointingEstimator("cascade", tmp_path / "models"), scenes)
    # The gain is at the far targets: see the table in docs/training.md.
    assert tuned_error_m < 0.9 * shipped_error_m


@pytest.mark.slow
def test_fine_tune_cascade_writes_nothing_if_error_increases(
    photo_directory, tmp_path, monkeypatch
):
    # A loss with the opposite sign makes the nets worse.
    compute_task_loss = fine_tuning.compute_task_loss
    monkeypatch.setattr(
        fine_tuning, "compute_task_loss", lambda *arguments: -compute_task_loss(*arguments)
    )

    with pytest.raises(InputError, match="nothing was written"):
        fine_tune_cascade(photo_directory, tmp_path / "models", seed=0)
    assert not any(tmp_path.iterdir())


@pytest.mark.slow
def test_fine_tune_cascade_refuses_a_user_who_is_placed_too_far_away(photo_directory, tmp_path):
    # At 2.3 m, the same photos show a person as short as a child.
    labels_path = shutil.copytree(photo_directory, tmp_path / "photos") / "labels.csv"
    labels_path.write_text(labels_path.read_text().replace(f".jpg,{USER_DISTANCE_M},", ".jpg,2.3,"))

    with pytest.raises(InputError, match=r"set \[pointing\] user_height_m"):
        fine_tune_cascade(labels_path.parent, tmp_path / "models", seed=0)
    assert not (tmp_path / "models").exists()


def test_fine_tune_cascade_rejects_too_few_markers(tmp_path):
    write_marker_photos(tmp_path, MARKERS[:2])

    with pytest.raises(InputError, match="points at 2 markers; record 8 or more"):
        fine_tune_cascade(tmp_path, tmp_path / "models", seed=0)
    assert not (tmp_path / "models").exists()
