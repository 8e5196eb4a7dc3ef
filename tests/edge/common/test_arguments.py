"""The Python API refuses misuse with a ValueError that names the argument."""

import math

import numpy as np
import pytest

from edge import CameraModel, PointingEstimator, RangeCue
from edge.common.arguments import TimestampChecker, check_depth_image
from edge.throwing.ball_color import BallColor
from edge.throwing.config import ThrowConfig, ThrowLayout
from edge.throwing.watcher import ThrowReader
from edge.voice.arguments import check_sample_rate, check_samples, check_speech_model

BGR = np.zeros((48, 64, 3), np.uint8)
CAMERA = CameraModel()
DEPTH_MM = np.full((48, 64), 2500, np.float32)


@pytest.fixture(scope="module")
def throw_reader():
    return ThrowReader()


@pytest.fixture(params=["pointing", "throw", "face"])
def update(request, estimators, throw_reader):
    """Each method that takes successive frames and their times."""
    if request.param == "pointing":
        return estimators["cascade"].stream(CAMERA).update
    watcher = throw_reader.watch(CAMERA)
    return watcher.update if request.param == "throw" else watcher.add_face_frame


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("camera", None),
        ("camera", {"hfov_deg": 62}),
        ("bgr", "photo.jpg"),
        ("depth_m", DEPTH_MM),
        ("depth_m", -DEPTH_MM / 1000),
        ("depth_m", [[1.0]]),
        ("cues", None),
        ("cues", RangeCue(0, 3, 0.1)),
        ("cues", [(0, 3, 0.1)]),
        ("cues", [RangeCue(math.nan, 3, 0.1)]),
        ("cues", [RangeCue(0, math.nan, 0.1)]),
        ("cues", [RangeCue(0, 3, 0)]),
        ("cues", [RangeCue(0, 3000, 50)]),
        ("cues", [RangeCue(20, 3, 0.1)]),
        ("user_height_m", "1.7"),
        ("aim_origin", True),
        ("aim_reach", None),
        ("aim_turn_deg", math.nan),
    ],
    ids=lambda value: type(value).__name__,
)
def test_estimate_refuses_a_wrong_argument(name, value, estimators):
    with pytest.raises(ValueError, match=name):
        estimators["cascade"].estimate(**{"bgr": BGR, "camera": CAMERA, name: value})


@pytest.mark.parametrize(
    ("times_s", "expected_message"),
    [
        ((0, 33, 67), "milliseconds"),
        ((1.8e12,), "milliseconds"),
        ((1, 0.9), "backward"),
        ((math.nan,), "time_s"),
        (("0",), "time_s"),
        ((None,), "time_s"),
    ],
)
def test_stream_refuses_wrong_times(times_s, expected_message, update):
    *accepted_times_s, refused_time_s = times_s
    for time_s in accepted_times_s:
        update(BGR, time_s)
    with pytest.raises(ValueError, match=expected_message):
        update(BGR, refused_time_s)


def test_streams_check_even_a_frame_that_they_skip(estimators, throw_reader):
    stream = estimators["cascade"].stream(CAMERA)
    for update in (stream.update, throw_reader.watch(CAMERA).update):
        update(BGR, 0)
        with pytest.raises(ValueError, match="millimeters"):
            update(BGR, 0, DEPTH_MM)
    with pytest.raises(ValueError, match="cues"):
        stream.update(BGR, 0, cues=[RangeCue(0, math.nan, 1)])


def test_pauses_and_equal_times_are_accepted():
    checker = TimestampChecker()
    for offset_s in (0, 0, 0.03, 60, 60.1, 600, 600, 601):
        checker.check_time(np.float64(1.8e9 + offset_s))


def test_depth_in_meters_may_have_holes_and_far_outliers():
    depth_m = DEPTH_MM / 1000
    depth_m[:20] = np.array([0, np.nan, np.inf, 65.535]).repeat(16)
    depth_m[20:24] = 1000
    check_depth_image(depth_m, depth_m.shape)
    check_depth_image(np.zeros_like(depth_m), depth_m.shape)


@pytest.mark.parametrize(
    ("name", "call_function"),
    [
        ("hfov_deg", lambda: CameraModel(hfov_deg="62")),
        ("height_m", lambda: CameraModel(height_m=None)),
        ("distortion", lambda: CameraModel(distortion=0.1)),
        ("off_centre", lambda: CameraModel(off_centre=(12, 3))),
        ("mirrored", lambda: CameraModel(mirrored="false")),
        ("path", lambda: CameraModel.from_calibration_file(None)),
        ("method", lambda: PointingEstimator([])),
        ("models", lambda: PointingEstimator(models=3)),
        ("config", lambda: ThrowReader({})),
        ("view_deg", lambda: ThrowReader(ThrowConfig(layout=ThrowLayout(view_deg=30)))),
        ("hex_color", lambda: BallColor.from_hex("#fff0")),
        ("bgr", lambda: BallColor((0, 0.5, 1))),
        ("sample_rate_hz", lambda: check_sample_rate(16)),
        ("samples", lambda: check_samples(np.zeros(800, np.float32))),
        ("samples", lambda: check_samples(np.zeros((800, 2), np.int16))),
        ("model", lambda: check_speech_model("model")),
    ],
)
def test_constructor_refuses_a_wrong_argument(name, call_function):
    with pytest.raises(ValueError, match=name):
        call_function()


def test_streams_refuse_a_wrong_argument_when_they_are_created(estimators, throw_reader):
    for create_stream in (estimators["cascade"].stream, throw_reader.watch):
        with pytest.raises(ValueError, match="camera"):
            create_stream(62.2)
    with pytest.raises(ValueError, match="ball_color"):
        throw_reader.watch(CAMERA, "#e8a020")
