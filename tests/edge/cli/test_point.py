"""`yonder point`: unknown and contradicted cameras, directories, videos and the fault files."""

import json
import math
import shutil

import cv2
import pytest
from click.testing import CliRunner
from PIL import Image
from PIL.ExifTags import IFD, Base

from edge.cli.main import main
from edge.cli.point_text import GestureReporter
from edge.pointing.result import NO_PERSON_RESULT, PointingResult, PointingStatus
from edge.sim.demo import SCENE_PATH, load_scene_ground_truth

TRUE_TARGET = load_scene_ground_truth()["target"]
MOUNT_OPTIONS = ("--camera-height", 0.25, "--camera-pitch", -10)
CAMERA_OPTIONS = ("--hfov", 62.2, *MOUNT_OPTIONS)
MAX_ERROR_M = 0.6


@pytest.fixture
def run_point(estimators, tmp_path, monkeypatch):
    """Run the command in this process, with models that are already loaded."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("edge.pointing.estimator.PointingEstimator", lambda *_: estimators["fused"])

    def run_command(*arguments):
        command = main.get_command(None, "point")
        outcome = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
        if "--json" in arguments:
            outcome.records = list(map(json.loads, outcome.stdout.splitlines()))
        return outcome

    return run_command


@pytest.fixture
def fault_directory(real_data):
    return real_data.parent / "faults/vision"


def save_scene_with_exif(path, equivalent_mm):
    exif = Image.Exif()
    exif.get_ifd(IFD.Exif)[Base.FocalLengthIn35mmFilm] = equivalent_mm
    with Image.open(SCENE_PATH) as photo:
        photo.save(path, exif=exif, quality=95)
    return path


def test_each_unknown_value_is_printed_and_widens_the_uncertainty(run_point, tmp_path):
    exif_path = save_scene_with_exif(tmp_path / "exif.jpg", 29)
    outcome = run_point(exif_path, SCENE_PATH, "--json")
    from_exif, from_nothing = outcome.records
    (from_options,) = run_point(SCENE_PATH, *CAMERA_OPTIONS, "--json").records

    assert "--hfov 61.7 (from EXIF" in outcome.stderr
    assert "--hfov 66 (typical), --camera-height" in outcome.stderr
    assert from_nothing["assumed"] == ["hfov_deg", "height_m", "pitch_down_deg"]
    assert from_exif["camera"]["pitch_down_deg"] == pytest.approx(-10, abs=3)
    assert from_exif["camera"]["height_m"] == pytest.approx(0.25, abs=0.15)
    assert from_nothing["uncertainty_m"] > 1.3 * from_options["uncertainty_m"]
    for record in (from_exif, from_nothing):
        assert math.dist(record["target"], TRUE_TARGET) < record["uncertainty_m"]


@pytest.mark.parametrize(
    ("options", "expected_name"),
    [
        (("--hfov", 95), "--hfov 95"),
        (("--hfov", 35), "--hfov 35"),
        (("--camera-height", 0.25, "--camera-pitch", 10), "--camera-pitch 10"),
    ],
)
def test_contradicted_value_is_refused_by_name(options, expected_name, run_point, tmp_path):
    outcome = run_point(save_scene_with_exif(tmp_path / "exif.jpg", 29), *options, "--json")
    (record,) = outcome.records
    assert (outcome.exit_code, record["target"], record["reason"]) == (1, None, "camera_mismatch")
    assert expected_name in outcome.stderr


def test_directory_skips_no_entry_in_silence(run_point, tmp_path):
    shutil.copy(SCENE_PATH, tmp_path / "no_suffix")
    for name in ("notes.txt", ".hidden.jpg", "broken.mp4"):
        (tmp_path / name).write_text("text")
    (tmp_path / "nested").mkdir()
    outcome = run_point(tmp_path, *CAMERA_OPTIONS)
    assert [path.name for path in tmp_path.iterdir() if str(path) not in outcome.output] == []
    assert "(robot frame)" in outcome.stdout
    assert "(user frame)" in outcome.stdout
    assert outcome.exit_code == 1


def test_url_is_refused_without_its_password(run_point):
    outcome = run_point("rtsp://admin:s3cret@127.0.0.1/stream")
    assert outcome.exit_code == 2
    assert "s3cret" not in outcome.output


def test_gesture_reporter_splits_at_a_pause_and_at_a_new_target():
    def point_at(left_m):
        return PointingResult(PointingStatus.POINTING, (2, left_m), (3, 0), "left", 1, -40, 0.5)

    first, second, idle = point_at(-1), point_at(-2), NO_PERSON_RESULT
    results = [idle, first, idle, first, *[idle] * 4, first, first, second, second]
    reporter = GestureReporter("clip")
    lines = [reporter.add_result(result, index / 5) for index, result in enumerate(results)]
    assert [line.partition(":")[0] for line in (*lines, reporter.finish_video()) if line] == [
        "clip, 0.2 to 0.6 s",
        "clip, 1.6 to 1.8 s",
        "clip, 2.0 to 2.2 s",
    ]


def test_gesture_reporter_explains_a_video_without_a_gesture():
    reporter = GestureReporter("clip")
    reporter.add_result(NO_PERSON_RESULT, 0)
    assert "nobody is in view" in reporter.finish_video()


@pytest.mark.parametrize(
    ("file_name", "camera_lines"),
    [
        ("fisheye.jpg", "hfov_deg = 120\ndistortion = [-0.3176, 0.1305, 0, 0, -0.0277]"),
        ("mirrored.jpg", "hfov_deg = 62.2\nmirrored = true"),
        ("portrait.jpg", "hfov_deg = 37.5"),
        ("non-square-pixels.mp4", "hfov_deg = 62.2"),
        ("av1.mp4", "hfov_deg = 62.2"),
        ("phone.HEIC", "hfov_deg = 62.2"),
    ],
    ids=lambda value: value.partition("\n")[0],
)
def test_fault_file_gives_the_target(file_name, camera_lines, fault_directory, run_point, tmp_path):
    (tmp_path / "robot.toml").write_text(f"[camera]\n{camera_lines}")
    path = fault_directory / file_name
    outcome = run_point(path, "--config", "robot.toml", *MOUNT_OPTIONS, "--json")
    assert (outcome.exit_code, outcome.stderr) == (0, "")
    assert math.dist(outcome.records[-1]["target"], TRUE_TARGET) < MAX_ERROR_M


def test_portrait_crop_with_the_landscape_angle_is_refused(fault_directory, run_point):
    outcome = run_point(fault_directory / "portrait.jpg", *CAMERA_OPTIONS, "--json")
    assert outcome.records[0]["reason"] == "camera_mismatch"
    assert "--hfov 62.2" in outcome.stderr


def test_truncated_video_gives_its_gesture_its_drawing_and_an_error(fault_directory, run_point):
    outcome = run_point(fault_directory / "truncated.mp4", "--draw", "out")
    assert len(outcome.stdout.splitlines()) == 1
    assert "target" in outcome.stdout
    assert "truncated: only 18 of 60 frames" in outcome.stderr
    assert outcome.exit_code == 1
    assert cv2.VideoCapture("out/truncated.mp4").get(cv2.CAP_PROP_FRAME_COUNT) == 18
