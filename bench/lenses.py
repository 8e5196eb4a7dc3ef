"""Compares fisheye and pinhole cameras that are calibrated by the manual, on the same gestures.

Each person is rendered once, through a 62 degree lens, and retaken through each true lens. For a
wide lens, the render is turned to a random bearing and surrounded by a photo of a room.
"""

import contextlib
import math
import pickle
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

from bench.calibration import FIRST_PERSON_SEED, render_standing_person, sample_camera
from bench.camera_gestures import sample_gesture
from bench.tables import print_table
from edge.common.images import Frame
from edge.devices.camera_model import build_camera_model
from edge.errors import InputError
from edge.pointing.estimator import PointingEstimator
from edge.tools.calibration.config_file import ConfigFile
from edge.tools.calibration.environment import CalibrationEnvironment
from edge.tools.calibration.guide import run_calibration
from edge.tools.calibration.step_name import StepName
from edge.training.scenes import PersonSpec, render_scene
from tests.support import data
from tests.support.lens_scenes import SIZE_PX, CheckerboardCamera, TrueLens

MOUNT_COUNT = 4
MAX_ATTEMPT_COUNT = 5
GESTURE_COUNT_PER_MOUNT = 30
# Each has the largest bearing at which the person stands, in degrees.
LENSES = {
    "Pinhole, 62°": (TrueLens("rectilinear", 62.2), 0),
    "Pinhole, 102°": (TrueLens("rectilinear", 102), 25),
    "Fisheye, 120°": (TrueLens("equidistant", 120, offset_px=(7, -5)), 25),
    "Fisheye, 160°": (TrueLens("equisolid", 160, offset_px=(-6, 8)), 25),
}


class _RenderedEnvironment(CalibrationEnvironment):
    """A user who shows a checkerboard, and stands where the camera step asks."""

    def __init__(self, lens, answers, standing_photos):
        self._lens = lens
        self._answers = answers
        self._photos = iter(standing_photos)

    def show_message(self, message):
        pass

    def ask_value(self, key, question, value_type, default=None):
        return self._answers.get(key, default)

    def open_camera(self, config):
        return contextlib.nullcontext(CheckerboardCamera(self._lens, data.SEED))

    def capture_frames(self, key, instruction, camera, config):
        return [Frame(next(self._photos), 0)]


def render_mount(mount_index, rooms):
    """Return a true camera, its scenes of a standing user, and its scenes of other people."""
    height_px, width_px = rooms[0].shape[:2]
    path = data.CACHE_DIRECTORY / f"lenses-{data.SEED}-{mount_index}-{width_px}x{height_px}.pickle"
    if path.exists():
        return pickle.loads(path.read_bytes())
    rng = np.random.default_rng([data.SEED, mount_index])
    camera = sample_camera(mount_index + 1, rng)
    standing_scenes = render_standing_person(FIRST_PERSON_SEED + mount_index, camera, rooms[0])
    pointing_scenes = []
    for _ in range(GESTURE_COUNT_PER_MOUNT):
        gesture = sample_gesture(rng)
        person = PersonSpec(
            seed=int(rng.integers(2**31)),
            gesture=gesture,
            distance_m=rng.uniform(2.3, 4),
            bearing_rad=0,
        )
        pointing_scenes.append(render_scene([person], camera, rooms[rng.integers(len(rooms))]))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(pickle.dumps((camera, standing_scenes, pointing_scenes)))
    return camera, standing_scenes, pointing_scenes


def calibrate_mount(config_file, lens, true_camera, scenes, rooms):
    """Run the camera step, with another user after each refusal. Return the number of attempts."""
    for attempt_number in range(1, MAX_ATTEMPT_COUNT + 1):
        photos = [lens.photograph_scene(scene.bgr, true_camera) for scene in scenes]
        answers = {"hfov": lens.hfov_deg, "height": scenes[0].stature_m}
        try:
            run_calibration(
                _RenderedEnvironment(lens, answers, photos), config_file, [StepName.CAMERA]
            )
        except InputError as error:
            print(lens, error, file=sys.stderr)
            person_seed = FIRST_PERSON_SEED + MOUNT_COUNT + attempt_number
            scenes = render_standing_person(person_seed, true_camera, rooms[attempt_number])
        else:
            return attempt_number
    raise RuntimeError(f"{lens} was refused {MAX_ATTEMPT_COUNT} times")


def measure_lens(estimator, lens, max_bearing_deg, mounts, rooms):
    """Return the calibrated angle, the attempts, and each error: infinite for a refusal."""
    rng = np.random.default_rng(data.SEED)
    errors_m = []
    attempt_count = 0
    with tempfile.TemporaryDirectory() as directory:
        config_file = ConfigFile(Path(directory) / "robot.toml")
        if lens.projection != "rectilinear":
            run_calibration(_RenderedEnvironment(lens, {}, []), config_file, [StepName.LENS])
        for true_camera, standing_scenes, pointing_scenes in mounts:
            attempt_count += calibrate_mount(config_file, lens, true_camera, standing_scenes, rooms)
            camera = build_camera_model(config_file.load_config())
            for scene in pointing_scenes:
                yaw_rad = math.radians(max_bearing_deg) * rng.uniform(-1, 1)
                room = rooms[rng.integers(len(rooms))]
                bgr = lens.photograph_scene(scene.bgr, true_camera, yaw_rad, room)
                target = estimator.estimate(bgr, camera).target
                true_target = complex(*scene.target) * np.exp(1j * yaw_rad)
                errors_m.append(abs(complex(*target) - true_target) if target else math.inf)
    return camera.hfov_deg, attempt_count, np.array(errors_m)


def main() -> None:
    rooms = [cv2.resize(cv2.imread(str(path)), SIZE_PX) for path in data.list_held_out_rooms()[::3]]
    mounts = [render_mount(index, rooms) for index in range(MOUNT_COUNT)]
    estimator = PointingEstimator()
    rows = []
    baseline_errors_m = None
    for name, (lens, max_bearing_deg) in LENSES.items():
        hfov_deg, attempt_count, errors_m = measure_lens(
            estimator, lens, max_bearing_deg, mounts, rooms
        )
        if baseline_errors_m is None:
            baseline_errors_m = errors_m
        is_shared = np.isfinite(errors_m + baseline_errors_m)
        shared_ratio = errors_m[is_shared].mean() / baseline_errors_m[is_shared].mean()
        median_ratio = np.median(errors_m) / np.median(baseline_errors_m)
        rows.append(
            {
                "Lens": name,
                "Calibrated angle": f"{hfov_deg:.1f}°",
                f"Attempts for {MOUNT_COUNT} mounts": attempt_count,
                "Answered": f"{np.isfinite(errors_m).sum()} of {len(errors_m)}",
                "Median error, refusals as misses": f"{np.median(errors_m):.2f} m",
                "Relative to the first": f"{median_ratio:.2f}",
                "Mean error where both answer, relative": f"{shared_ratio:.2f}",
            }
        )
    print_table(rows, "Lenses, calibrated by the manual")


if __name__ == "__main__":
    main()
