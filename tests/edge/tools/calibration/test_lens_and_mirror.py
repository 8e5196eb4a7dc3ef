"""The checkerboard step, and the detection of a mirrored camera."""

import contextlib

import cv2
import numpy as np
import pytest

from edge.common.images import Frame, read_photo
from edge.config import CameraConfig, Config
from edge.devices.camera_model import build_camera_model
from edge.errors import InputError
from edge.sim.demo import ASSETS_DIRECTORY, load_scene_ground_truth
from edge.sim.still_camera import StillImageCamera
from edge.tools.calibration import camera_step, lens_step, mount_from_person
from edge.tools.calibration.config_file import ConfigFile
from edge.tools.calibration.environment import CalibrationEnvironment
from edge.tools.calibration.guide import run_calibration
from edge.tools.calibration.lens_fit import fit_lens
from edge.tools.calibration.step_name import StepName
from tests.support.lens_scenes import CheckerboardCamera, TrueLens

MATRIX = np.array([[500, 0, 320], [0, 500, 240], [0, 0, 1.0]])


class _Environment(CalibrationEnvironment):
    def __init__(self, camera, *, column_step=1, positions="01234", is_confirmed=True):
        self._camera = camera
        self._column_step = column_step
        self._positions = iter(positions)
        self._is_confirmed = is_confirmed

    def ask_value(self, key, question, value_type, default=None):
        return load_scene_ground_truth()["stature_m"] if key == "height" else default

    def ask_yes_or_no(self, key, question):
        return self._is_confirmed

    def open_camera(self, config):
        return contextlib.nullcontext(self._camera)

    def capture_frames(self, key, instruction, camera, config):
        bgr = read_photo(ASSETS_DIRECTORY / f"standing-{next(self._positions)}.jpg")
        return [Frame(bgr[:, :: self._column_step].copy(), 0)]


@pytest.fixture
def run_camera_step(monkeypatch):
    # One iteration suffices to tell the sides apart.
    monkeypatch.setattr(mount_from_person, "INITIAL_MOUNTS", [(0.25, -10)])
    monkeypatch.setattr(mount_from_person, "DETECTION_ITERATION_COUNT", 1)

    def run_step(*, was_mirrored=False, **options):
        config = Config(camera=CameraConfig(hfov_deg=62.2, mirrored=was_mirrored))
        environment = _Environment(StillImageCamera(), **options)
        return camera_step.calibrate_camera(environment, config)["camera"]

    return run_step


def project_views(max_tilt_rad, noise_px):
    rng = np.random.default_rng(0)
    board = np.array([(x - 4, y - 2.5, 0) for y in range(6) for x in range(9)])
    views = []
    for _ in range(10):
        rotation = rng.uniform(-max_tilt_rad, max_tilt_rad, 3)
        position = np.append(rng.uniform(-4, 4, 2), 18)
        pixels = cv2.projectPoints(board, rotation, position, MATRIX, None)[0].reshape(-1, 2)
        views.append(pixels + rng.normal(0, noise_px, pixels.shape))
    return views


def test_lens_step_measures_a_fisheye_and_replaces_the_field_of_view(tmp_path, monkeypatch):
    monkeypatch.setattr(lens_step, "VIEW_COUNT", 10)
    (tmp_path / "robot.toml").write_text("[camera]\nhfov_deg = 100\n")
    (tmp_path / "camera_info.yaml").write_text("an earlier calibration")
    config_file = ConfigFile(tmp_path / "robot.toml")
    environment = _Environment(CheckerboardCamera(TrueLens("equisolid", 150, offset_px=(8, -6))))

    run_calibration(environment, config_file, [StepName.LENS])

    camera = build_camera_model(config_file.load_config())
    assert camera.distortion_model == "fisheye"
    assert camera.hfov_deg == pytest.approx(150, abs=2)
    assert np.multiply(camera.off_centre, 640) == pytest.approx((8, -6), abs=2)
    assert (tmp_path / "camera_info.yaml").read_text() == "an earlier calibration"


def test_fit_lens_measures_an_ordinary_lens():
    fit = fit_lens(project_views(0.5, 0.1), (9, 6), (640, 480))
    assert fit.lens.get_intrinsic_matrix(640, 480) == pytest.approx(MATRIX, abs=5)


@pytest.mark.parametrize(
    ("views", "expected_message"),
    [
        (project_views(0.5, 0.1)[:5], "only 5"),
        (project_views(0.02, 0.05), "tilt"),
        (project_views(0.5, 2), "no lens fits"),
    ],
    ids=["few", "parallel", "noisy"],
)
def test_fit_lens_refuses_views_that_do_not_determine_it(views, expected_message):
    with pytest.raises(InputError, match=expected_message):
        fit_lens(views, (9, 6), (640, 480))


@pytest.mark.parametrize(
    ("was_mirrored", "column_step", "expected"),
    [(False, -1, True), (True, 1, True), (True, -1, None)],
)
def test_camera_step_sets_mirrored(was_mirrored, column_step, expected, run_camera_step):
    changes = run_camera_step(was_mirrored=was_mirrored, column_step=column_step)
    assert changes["mirrored"] is expected


@pytest.mark.parametrize(
    "options", [{"positions": "03214", "is_confirmed": False}, {"positions": "01214"}]
)
def test_camera_step_refuses_steps_to_the_wrong_sides(options, run_camera_step):
    with pytest.raises(InputError, match="mirrored"):
        run_camera_step(**options)
