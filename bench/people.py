"""Finding people: legs alone, near users, ghosts in empty rooms, and figures on posters.

Usage: python -m bench.people [validation]

Each measure is also taken without each of the two detectors. Thresholds were fitted with the
argument `validation`, which uses other photos and other rendered people.
"""

import math
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import cv2
import numpy as np

from bench.tables import print_table
from edge import CameraModel, PointingEstimator, PointingResult
from edge.common.arrays import Array
from edge.common.paths import get_shipped_models_directory
from edge.geometry.camera_image import CameraImage
from edge.people.anatomy import Joint
from edge.people.frame_detector import MODEL_FILE_NAME
from edge.people.head_search import HeadSearch
from edge.training.real_photos import PhotoSource, Split, list_real_photos
from tests.support import data
from tests.support.people_scenes import LOW_CAMERA, hang_poster, render_user

SCENE_COUNT = 100
SEEDS = {Split.VALIDATION: 11, Split.TEST: 12}
ROOM_SIZE_PX = (640, 480)
# A fashion photo below this fraction of its height shows the legs.
LEGS_TOP_FRACTION = 0.55
NEAR_DISTANCE_RANGE_M = (1.2, 2.2)
FAR_DISTANCE_RANGE_M = (2.6, 5.0)
MAX_POSITION_ERROR_M = 0.4
PITCH_ERROR_DEG = 5
MIN_ADULT_STATURE_M = 1.52


class Case(NamedTuple):
    """An image, and a test of whether its result counts."""

    bgr: Array
    camera: CameraModel
    is_counted: Callable[[PointingResult], bool]


def has_person(result: PointingResult) -> bool:
    return len(result.people) > 0


def has_target(result: PointingResult) -> bool:
    return result.target is not None


def read_rooms(split: Split) -> Iterator[Array]:
    for path in list_real_photos(data.FETCHED_DIRECTORY, PhotoSource.ROOMS, split):
        yield cv2.resize(cv2.imread(str(path)), ROOM_SIZE_PX)


def generate_fashion_legs(split: Split) -> Iterator[Case]:
    for path in list_real_photos(data.FETCHED_DIRECTORY, PhotoSource.FASHION, split):
        photo = cv2.imread(str(path))
        yield Case(photo[round(LEGS_TOP_FRACTION * len(photo)) :], LOW_CAMERA, has_person)


def generate_gesture_legs(baseline: PointingEstimator) -> Iterator[Case]:
    """Crop photos from a source that training never saw, below the hips that `baseline` finds."""
    realsense_paths = sorted(data.DATA_DIRECTORY.glob("pointing/realsense-*/color/*.jpg"))
    for paths, camera in (
        (data.list_gesture_photos()[::2], data.GESTURES_CAMERA),
        (realsense_paths, data.REALSENSE_CAMERA),
    ):
        for path in paths:
            image = CameraImage(cv2.imread(str(path)), camera)
            for person in baseline.estimate(image.bgr, camera).figures[:1]:
                pixels = image.project_view_points(person.view, person.joints)
                (hips_x, hips_y), (_, ankles_y) = pixels[[Joint.HIPS, Joint.ANKLES]]
                knees_y = (hips_y + ankles_y) / 2
                if knees_y < image.height:
                    left = max(round(hips_x - (ankles_y - hips_y) * 0.8), 0)
                    crop = image.bgr[round(hips_y) : round(ankles_y * 1.1), left:]
                    yield Case(crop[:, : len(crop) * 4 // 3], LOW_CAMERA, has_person)


def generate_rendered_cases(split: Split) -> dict[str, list[Case]]:
    rng = np.random.default_rng(SEEDS[split])
    rooms = list(read_rooms(split))
    near_users = []
    near_adults = []
    far_users = []
    posters = []
    for _ in range(SCENE_COUNT):
        room = rooms[rng.integers(len(rooms))]
        camera = CameraModel(rng.uniform(62, 66), rng.uniform(0.1, 0.3), -15)
        scene = render_user(room, camera, rng.uniform(*NEAR_DISTANCE_RANGE_M), rng)
        near_users.append(Case(scene.bgr, scene.camera, _create_position_test(scene.user)))
        if scene.stature_m >= MIN_ADULT_STATURE_M:
            near_adults.append(near_users[-1])
        scene = render_user(room, LOW_CAMERA, rng.uniform(*FAR_DISTANCE_RANGE_M), rng)
        far_users.append(Case(scene.bgr, scene.camera, has_target))
        wall = rooms[rng.integers(len(rooms))]
        posters.append(Case(hang_poster(wall, scene, rng), LOW_CAMERA, has_target))
    wrong_camera = replace(LOW_CAMERA, pitch_down_deg=LOW_CAMERA.pitch_down_deg - PITCH_ERROR_DEG)
    return {
        "Users at 1.2-2.2 m placed within 0.4 m (rendered)": near_users,
        "The adults among them": near_adults,
        "A target from a poster (rendered)": posters,
        "A target from the same people on the floor (rendered)": far_users,
        f"The same, with the pitch {PITCH_ERROR_DEG} degrees wrong": [
            case._replace(camera=wrong_camera) for case in far_users
        ],
    }


def _create_position_test(position: tuple[float, float]) -> Callable[[PointingResult], bool]:
    return lambda result: math.dist(result.user or (math.inf, 0), position) < MAX_POSITION_ERROR_M


def create_measures(split: Split, baseline: PointingEstimator) -> dict[str, list[Case]]:
    rooms = [Case(room, data.ROOMS_CAMERA, has_person) for room in read_rooms(split)]
    measures = {
        "Legs reported, street fashion (real)": list(generate_fashion_legs(split)),
        "A person in an empty room, house photos (real)": rooms,
    }
    if split is Split.TEST:
        measures["Legs reported, other sources (real)"] = list(generate_gesture_legs(baseline))
        measures["A person in an empty room, a robot's camera (real)"] = [
            Case(cv2.imread(str(path)), data.ROOMS_CAMERA, has_person)
            for path in data.list_held_out_rooms()
        ]
    return measures | generate_rendered_cases(split)


def create_baseline_estimator() -> PointingEstimator:
    """Load the shipped models without the whole-frame detector."""
    with tempfile.TemporaryDirectory() as directory:
        shutil.copytree(get_shipped_models_directory() / "pointing", directory, dirs_exist_ok=True)
        Path(directory, MODEL_FILE_NAME).unlink(missing_ok=True)
        return PointingEstimator(models=directory)


def format_count(estimator: PointingEstimator, cases: list[Case]) -> str:
    count = sum(case.is_counted(estimator.estimate(case.bgr, case.camera)) for case in cases)
    return f"{count} of {len(cases)} ({count / len(cases):.1%})"


def main() -> None:
    split = Split(sys.argv[1]) if len(sys.argv) > 1 else Split.TEST
    baseline = create_baseline_estimator()
    estimator = PointingEstimator()
    rows = []
    for title, cases in create_measures(split, baseline).items():
        row = {"Measure": title, "Shipped": format_count(estimator, cases)}
        with patch.object(HeadSearch, "_match_pattern", return_value=(np.empty(0), np.empty(0))):
            row["Without Viola-Jones"] = format_count(estimator, cases)
        rows.append(row | {"Without the detector": format_count(baseline, cases)})
    print_table(rows)


if __name__ == "__main__":
    main()
