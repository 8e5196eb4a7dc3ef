"""The questions of each step and the config that results, with scripted answers."""

import contextlib
from collections import Counter

import pytest

from edge.config import CameraConfig, Config
from edge.devices.camera import Lens
from edge.errors import InputError
from edge.sim.demo import load_scene_ground_truth
from edge.sim.still_camera import StillImageCamera
from edge.tools.calibration.config_file import ConfigFile
from edge.tools.calibration.environment import CalibrationEnvironment
from edge.tools.calibration.guide import run_calibration
from edge.tools.calibration.marker_recording import record_marker_photos
from edge.tools.calibration.step_name import StepName
from edge.tools.evaluation.labelled_photos import read_labelled_photos

SCENE = load_scene_ground_truth()


class ScriptedEnvironment(CalibrationEnvironment):
    """Answers by key, otherwise accepts the default, and records the default of each question."""

    def __init__(self, answers, *, lens=None, speakers=()):
        self.defaults_by_key = {}
        self._answers = {"upside_down": False, "height": SCENE["stature_m"], **answers}
        self._speakers = list(speakers)
        self._camera = StillImageCamera()
        self._camera.lens = lens

    def ask_value(self, key, question, value_type, default=None):
        self.defaults_by_key[key] = default
        answer = self._answers.get(key, default)
        assert answer is not None, f"unexpected question: {question}"
        return value_type(answer)

    def ask_yes_or_no(self, key, question):
        return self._answers[key]

    def find_serial_ports(self):
        return ["/dev/serial/by-id/none"]

    def find_cameras(self):
        return ["picamera2"]

    def find_microphones(self):
        return ["USB Microphone"]

    def find_speakers(self):
        return self._speakers

    def open_camera(self, config):
        return contextlib.nullcontext(self._camera)

    def capture_frames(self, key, instruction, camera, config):
        camera.show_asset("scene" if key == "marker" else key)
        return [camera.read_frame(0)]


@pytest.fixture
def run_step(tmp_path):
    """Runs one step on a config file with the given text, and returns the resulting config."""

    def run_step_on_text(step_name, environment, config_text=""):
        path = tmp_path / "robot.toml"
        path.write_text(config_text)
        config_file = ConfigFile(path)
        run_calibration(environment, config_file, [step_name])
        return config_file.load_config()

    return run_step_on_text


@pytest.mark.parametrize(
    "base_answers",
    [
        {"driver": "create2"},
        {"driver": "ros_arduino", "wheel_radius_m": 0.03, "track_m": 0.2, "ticks_per_rev": 1440},
        {"driver": "waveshare", "model": "ugv_rover"},
        {"driver": "waveshare", "model": "wave_rover", "full_speed_mps": 1.2},
    ],
)
def test_devices_step_asks_exactly_the_settings_that_the_driver_requires(base_answers, run_step):
    environment = ScriptedEnvironment(base_answers)
    config = run_step(StepName.DEVICES, environment)
    assert environment.defaults_by_key.keys() == {"camera", "microphone", "port", *base_answers}
    assert {key: getattr(config.base, key) for key in base_answers} == base_answers
    assert config.base.port == "/dev/serial/by-id/none"


def test_devices_step_asks_for_pins_and_no_port(run_step):
    answers = {"driver": "gpio", "left_motor": "17, 27", "right_motor": "[23 24 13]"}
    environment = ScriptedEnvironment({**answers, "track_m": 0.15, "full_speed_mps": 1})
    base = run_step(StepName.DEVICES, environment).base
    assert (base.left_motor, base.right_motor) == ((17, 27), (23, 24, 13))
    assert (base.port, base.sonar_pins, base.left_encoder) == (None, None, None)
    with pytest.raises(InputError, match="not a valid left_motor"):
        run_step(StepName.DEVICES, ScriptedEnvironment({**answers, "left_motor": "17 40"}))


def test_devices_step_removes_the_settings_of_the_previous_base_and_camera(run_step):
    config = run_step(
        StepName.DEVICES,
        ScriptedEnvironment({"driver": "create2"}),
        "[camera]\nhfov_deg = 90\n[base]\ndriver = 'ros_arduino'\ntrack_m = 0.5\n",
    )
    assert config.base.track_m is None
    assert config.camera.hfov_deg is None


@pytest.mark.parametrize(
    ("answers", "expected_speaker"),
    [({}, "USB Speaker"), ({"speaker": "2"}, "Headphones"), ({"speaker": "3"}, None)],
)
def test_devices_step_saves_the_selected_speaker(answers, expected_speaker, run_step):
    environment = ScriptedEnvironment(
        {"driver": "sim", **answers}, speakers=["USB Speaker", "Headphones"]
    )
    assert run_step(StepName.DEVICES, environment).voice.speaker == expected_speaker


def test_full_calibration_starts_with_the_devices_if_the_config_has_a_port_but_no_driver(tmp_path):
    config_file = ConfigFile(tmp_path / "robot.toml")
    config_file.path.write_text("[base]\nport = '/dev/serial/by-id/none'\n")
    environment = ScriptedEnvironment({"driver": "create2", "floor_clear": False})
    with pytest.raises(InputError, match="wheels were not calibrated"):
        run_calibration(environment, config_file, [])
    assert config_file.load_config().base.driver == "create2"


def test_camera_step_lets_the_user_correct_a_nominal_field_of_view(run_step):
    true_camera = SCENE["camera"]
    environment = ScriptedEnvironment(
        {"hfov": true_camera["hfov_deg"]}, lens=Lens(hfov_deg=40, is_nominal=True)
    )
    config = run_step(StepName.CAMERA, environment)
    assert environment.defaults_by_key["hfov"] == 40
    assert config.camera.hfov_deg == true_camera["hfov_deg"]
    assert config.camera.pitch_down_deg == pytest.approx(true_camera["pitch_down_deg"], abs=1)


@pytest.mark.parametrize("is_nominal", [True, False])
def test_camera_step_stores_no_field_of_view_if_the_cameras_own_is_right(is_nominal, run_step):
    lens = Lens(hfov_deg=SCENE["camera"]["hfov_deg"], is_nominal=is_nominal)
    environment = ScriptedEnvironment({}, lens=lens)
    config = run_step(StepName.CAMERA, environment)
    assert ("hfov" in environment.defaults_by_key) == is_nominal
    assert config.camera.hfov_deg is None
    assert config.camera.height_m == pytest.approx(SCENE["camera"]["height_m"], abs=0.03)


def test_marker_recording_appends_labelled_photos_to_a_private_directory(tmp_path):
    directory = tmp_path / "room"
    config = Config(camera=CameraConfig(hfov_deg=70, height_m=0.4, pitch_down_deg=-5))
    for _ in range(2):
        record_marker_photos(ScriptedEnvironment({"marker_fits": True}), config, directory, 2.5)

    photos = read_labelled_photos(directory)
    target_counts = Counter(photo.polar_target for photo in photos)
    assert len(target_counts) == 24
    assert set(target_counts.values()) == {2}
    assert {photo.path for photo in photos} == set(directory.glob("*.jpg"))
    assert photos[0].polar_target == (1, -120)
    assert photos[0].user_position == pytest.approx((2.5, 0))
    camera = photos[0].camera
    assert (camera.hfov_deg, camera.height_m, camera.pitch_down_deg) == (70, 0.4, -5)
    assert directory.stat().st_mode & 0o777 == 0o700


def test_marker_recording_refuses_a_labels_file_with_other_columns(tmp_path):
    (tmp_path / "labels.csv").write_text("file,class\n")
    with pytest.raises(InputError, match="name a new directory"):
        record_marker_photos(ScriptedEnvironment({}), Config(), tmp_path, 3)
    assert (tmp_path / "labels.csv").read_text() == "file,class\n"
