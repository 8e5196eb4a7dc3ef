"""Measures calibration on rendered people in held-out rooms: camera mount, aim and fine-tuning."""

import cmath
import contextlib
import math
import tempfile
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from bench.tables import print_table
from edge.common.arrays import Array
from edge.common.images import Frame
from edge.config import CameraConfig, Config
from edge.errors import InputError
from edge.geometry.camera import CameraModel
from edge.pointing.estimator import PointingEstimator
from edge.sim.still_camera import StillImageCamera
from edge.tools.calibration import marker_recording
from edge.tools.calibration.aiming_style import (
    CALIBRATION_TARGETS_M,
    CalibrationGesture,
    fit_aiming_style,
)
from edge.tools.calibration.environment import CalibrationEnvironment
from edge.tools.calibration.mount_from_person import estimate_mount_from_person
from edge.tools.calibration.standing_pose import StandingPoseFinder
from edge.training.fine_tuning import fine_tune_cascade
from edge.training.render.gestures import PointingGesture, PointingStyle
from edge.training.scenes import PersonSpec, RenderedScene, render_scene
from tests.support import data
from tests.support.calibration_scenes import USER_DISTANCE_M, render_gesture

CAMERA = CameraModel(hfov_deg=62.2, height_m=0.25, pitch_down_deg=-12)
FIRST_PERSON_SEED = 100 * data.SEED

MOUNT_TRIAL_COUNT = 30
# Each is (distance_m, bearing_rad), as the camera step asks for them.
STANDING_POSITIONS = ((2.5, 0), (3.5, 0.2), (4.8, 0), (4, -0.2), (3, 0))

# Each is (aim_origin, reach), as `render_gesture` takes them.
UNUSUAL_AIMING_STYLES = ((0.0, 1.0), (1.2, 1.0), (0.6, 0.7), (0.2, 1.2))
PERSON_COUNT_PER_STYLE = 4
TEST_TARGET_COUNT = 10

FINE_TUNING_PERSON_COUNT = 3


def list_people(person_count: int, backgrounds: list[Array]) -> list[tuple[int, Array]]:
    """Return the seed and the room of each person."""
    seeds = range(FIRST_PERSON_SEED, FIRST_PERSON_SEED + person_count)
    return [(seed, backgrounds[seed % len(backgrounds)]) for seed in seeds]


def sample_camera(person_seed: int, rng: np.random.Generator) -> CameraModel:
    """Two cameras in three are low. Each is aimed roughly at the waist of a person 3 m away."""
    is_low = person_seed % 3 != 0
    height_m = rng.uniform(0.12, 0.3) if is_low else rng.uniform(0.3, 1.2)
    pitch_down_deg = math.degrees(math.atan2(height_m - 0.95, 3)) + rng.normal(0, 2)
    return replace(CAMERA, height_m=height_m, pitch_down_deg=pitch_down_deg)


def render_standing_person(
    person_seed: int, camera: CameraModel, background: Array
) -> list[RenderedScene]:
    """Render one person with lowered arms, once at each calibration position."""
    # The arm is not raised, so the gesture's target is arbitrary.
    gesture = PointingGesture(radius_m=2, angle_deg=40, ray_origin=0.5, style=PointingStyle.FORMAL)
    people = [
        PersonSpec(
            seed=person_seed,
            gesture=gesture,
            distance_m=distance_m,
            bearing_rad=bearing_rad,
            arm_raise_fraction=0,
            pose_variant=pose_variant,
        )
        for pose_variant, (distance_m, bearing_rad) in enumerate(STANDING_POSITIONS, start=1)
    ]
    return [render_scene([person], camera, background) for person in people]


def measure_camera_mounts(pose_finder: StandingPoseFinder, backgrounds: list[Array]) -> None:
    """Print the errors of camera mounts that are estimated from a standing person."""
    rng = np.random.default_rng(data.SEED)
    errors = []
    for person_seed, background in list_people(MOUNT_TRIAL_COUNT, backgrounds):
        camera = sample_camera(person_seed, rng)
        scenes = render_standing_person(person_seed, camera, background)
        photos = [scene.bgr for scene in scenes]
        try:
            estimate = estimate_mount_from_person(pose_finder, photos, CAMERA, scenes[0].stature_m)
        except InputError:
            continue  # counted as not accepted
        pitch_error_deg = abs(estimate.pitch_down_deg - camera.pitch_down_deg)
        height_error_cm = 100 * abs(estimate.height_m - camera.height_m)
        errors.append((pitch_error_deg, height_error_cm))
    pitch_errors_deg, height_errors_cm = np.array(errors).T
    row = {
        "Accepted": f"{len(errors)} of {MOUNT_TRIAL_COUNT}",
        "Pitch: median, worst": (
            f"{np.median(pitch_errors_deg):.2f}, {pitch_errors_deg.max():.2f} degrees"
        ),
        "Height": f"{np.median(height_errors_cm):.1f}, {height_errors_cm.max():.1f} cm",
        "Within 1 degree and 3 cm": np.count_nonzero(
            (pitch_errors_deg <= 1) & (height_errors_cm <= 3)
        ),
    }
    print_table([row], "The camera's mount")


def fit_aim_settings(estimator: PointingEstimator, scenes: list[RenderedScene]) -> dict:
    """Return the settings that `yonder calibrate aim` would save for these gestures."""
    gestures = [
        CalibrationGesture([scene.bgr], target_m)
        for scene, target_m in zip(scenes, CALIBRATION_TARGETS_M, strict=True)
    ]
    try:
        style = fit_aiming_style(estimator, gestures, CAMERA, scenes[0].stature_m)
    except InputError:
        return {}
    if style.error_after_m >= style.error_before_m:
        return {}
    return {
        "aim_origin": style.aim_origin,
        "aim_reach": style.aim_reach,
        "aim_turn_deg": style.aim_turn_deg,
    }


def measure_aim_errors_m(
    estimator: PointingEstimator, render_target: partial[RenderedScene], rng: np.random.Generator
) -> list[list[float]]:
    """Calibrate on one person, and return the error before and after for each new target."""
    scenes = [render_target(target_m) for target_m in CALIBRATION_TARGETS_M]
    aim_settings = fit_aim_settings(estimator, scenes)
    errors_m = []
    for _ in range(TEST_TARGET_COUNT):
        radius_m = rng.uniform(1, 2.5)
        angle_rad = rng.choice([-1, 1]) * rng.uniform(0.4, 1.9)
        target = cmath.rect(radius_m, angle_rad)
        bgr = render_target((target.real, target.imag)).bgr
        results = [
            estimator.estimate(bgr, CAMERA, user_height_m=scenes[0].stature_m, **settings)
            for settings in ({}, aim_settings)
        ]
        if all(result.target for result in results):
            estimates = [
                cmath.rect(result.radius_m, math.radians(result.angle_deg)) for result in results
            ]
            errors_m.append([abs(estimate - target) for estimate in estimates])
    return errors_m


def measure_aiming_styles(estimator: PointingEstimator, backgrounds: list[Array]) -> None:
    """Print the target errors of people with UNUSUAL_AIMING_STYLES."""
    rng = np.random.default_rng(data.SEED)
    rows = []
    for aim_origin, reach in UNUSUAL_AIMING_STYLES:
        errors_m = []
        for person_seed, background in list_people(PERSON_COUNT_PER_STYLE, backgrounds):
            render_target = partial(
                render_gesture,
                person_seed=person_seed,
                aim_origin=aim_origin,
                reach=reach,
                camera=CAMERA,
                background=background,
            )
            errors_m += measure_aim_errors_m(estimator, render_target, rng)
        error_before_m, error_after_m = np.mean(errors_m, axis=0)
        rows.append(
            {
                "Origin, reach": f"{aim_origin}, {reach}",
                "Before": f"{error_before_m:.2f} m",
                "After": f"{error_after_m:.2f} m",
                "Reduction": f"{1 - error_after_m / error_before_m:.0%}",
            }
        )
    print_table(rows, "Mean error on new targets, after five calibration gestures")


def record_rendered_marker_photos(person_seed, output_directory, background):
    """Run the real marker recorder on a rendered person who aims from the shoulder."""
    config = Config(
        camera=CameraConfig(
            hfov_deg=CAMERA.hfov_deg,
            height_m=CAMERA.height_m,
            pitch_down_deg=CAMERA.pitch_down_deg,
        )
    )
    environment = _RenderedMarkerEnvironment(person_seed, background)
    marker_recording.record_marker_photos(environment, config, output_directory, USER_DISTANCE_M)


class _RenderedMarkerEnvironment(CalibrationEnvironment):
    """Accepts every marker, and renders a gesture at each in the recorder's order."""

    def __init__(self, person_seed, background):
        self._person_seed = person_seed
        self._background = background
        self._markers = product(marker_recording.MARKER_RADII_M, marker_recording.MARKER_ANGLES_DEG)

    def show_message(self, message):
        pass

    def ask_yes_or_no(self, key, question):
        return True

    def open_camera(self, config):
        return contextlib.nullcontext(StillImageCamera())

    def capture_frames(self, key, instruction, camera, config):
        radius_m, angle_deg = next(self._markers)
        target = cmath.rect(radius_m, math.radians(angle_deg))
        scene = render_gesture(
            (target.real, target.imag),
            person_seed=self._person_seed,
            aim_origin=0,
            reach=1,
            camera=CAMERA,
            background=self._background,
        )
        return [Frame(scene.bgr, 0)]


def measure_fine_tuning(backgrounds: list[Array]) -> None:
    """Print the effect of fine-tuning the cascade on one person's marker photos."""
    rows = []
    for person_seed, background in list_people(FINE_TUNING_PERSON_COUNT, backgrounds):
        with tempfile.TemporaryDirectory() as directory_name:
            directory = Path(directory_name)
            record_rendered_marker_photos(person_seed, directory, background)
            try:
                comparisons = fine_tune_cascade(directory, directory / "models", 0)
            except InputError as error:
                print(error)
                continue
        rows += [
            comparison | {key: round(comparison[key], 2) for key in ("before_m", "after_m")}
            for comparison in comparisons
        ]
    print_table(rows, "Fine-tuning for one room")


def main() -> None:
    backgrounds = [
        cv2.resize(cv2.imread(str(path)), (640, 480)) for path in data.list_held_out_rooms()[::3]
    ]
    estimator = PointingEstimator()
    measure_camera_mounts(StandingPoseFinder(), backgrounds)
    measure_aiming_styles(estimator, backgrounds)
    measure_fine_tuning(backgrounds)


if __name__ == "__main__":
    main()
