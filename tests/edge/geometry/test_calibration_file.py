"""Calibration files in the forms that ROS, OpenCV and Kalibr write."""

import contextlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge import CameraModel
from edge.config import parse_config
from edge.devices.camera_model import build_camera_model
from edge.errors import InputError
from edge.geometry.calibration_file import convert_camera_info, format_calibration_file
from edge.geometry.calibration_syntax import parse_document

MATRIX = np.array([[410.5, 0, 325.25], [0, 409, 236], [0, 0, 1]])
COEFFICIENTS = (-0.25, 0.06, 1e-05, -0.002, 0)

ROS_YAML = """image_width: 640
image_height: 480
camera_name: narrow_stereo
camera_matrix:
  rows: 3
  cols: 3
  data: [410.5,   0.     , 325.25,
           0.     , 409., 236.,
           0.     ,   0.     ,   1.     ]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-0.250000, 0.060000, 1e-05, -0.002000, 0.000000]
projection_matrix:
  rows: 3
  cols: 4
  data: [300, 0, 320, 0, 0, 300, 240, 0, 0, 0, 1, 0]
"""
ROS_INI = """# oST version 5.0 parameters


[image]

width
640

height
480

[narrow_stereo]

camera matrix
410.500000 0.000000 325.250000
0.000000 409.000000 236.000000
0.000000 0.000000 1.000000

distortion
-0.250000 0.060000 0.000010 -0.002000 0.000000

rectification
1.000000 0.000000 0.000000
"""
ROS_MESSAGE = (
    """header:
  stamp:
    sec: 1
  frame_id: camera
height: 480
width: 640
distortion_model: plumb_bob
d: [-0.25, 0.06, 1.0e-05, -0.002, 0.0]
k:
"""
    + "".join(f"- {value}\n" for value in MATRIX.flat)
    + "roi:\n  height: 0\n  width: 0\n---\n"
)
KALIBR = """cam0:
  camera_model: pinhole
  distortion_coeffs: [-0.25, 0.06, 1.0e-05, -0.002]
  distortion_model: radtan
  intrinsics: [410.5, 409, 325.25, 236]
  resolution: [640, 480]
"""


def load_camera(tmp_path, content):
    path = tmp_path / "camera.yaml"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return CameraModel.from_calibration_file(str(path), height_m=0.3, pitch_down_deg=-12)


@pytest.mark.parametrize(
    "content",
    [
        ROS_YAML,
        ROS_YAML.replace("distortion_model", "camera_model"),
        ROS_YAML.replace("distortion_model: plumb_bob\n", ""),
        ROS_YAML.replace("\n", "\r\n").encode("utf-8-sig"),
        ROS_YAML.encode("utf-16"),
        ("# caméra\n" + ROS_YAML).encode("cp1252"),
        ROS_INI,
        ROS_INI.replace("\n", " \r\n"),
        ROS_MESSAGE * 2,
        KALIBR,
    ],
    ids=range(10),
)
def test_text_file_gives_its_matrix_and_coefficients(content, tmp_path):
    camera = load_camera(tmp_path, content)
    assert camera.get_intrinsic_matrix(640, 480) == pytest.approx(MATRIX, abs=1e-3)
    assert camera.distortion[:4] == COEFFICIENTS[:4]
    assert (camera.height_m, camera.pitch_down_deg) == (0.3, -12)


@pytest.mark.parametrize("suffix", [".yml", ".xml", ".json"])
@pytest.mark.parametrize(
    ("coefficients", "is_fisheye"),
    [(COEFFICIENTS, 0), (COEFFICIENTS[:4], 1), ((*COEFFICIENTS, 0.1, 0.01, 0.001, *[0] * 6), 0)],
)
def test_file_from_opencv_gives_its_model(suffix, coefficients, is_fisheye, tmp_path):
    path = tmp_path / f"camera{suffix}"
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    storage.write("calibration_time", "Thu Jan  7 11:00:00 2027")
    storage.write("image_width", 640)
    storage.write("image_height", 480)
    storage.writeComment("flags: +fix_k4")
    storage.write("fisheye_model", is_fisheye)
    storage.write("camera_matrix", MATRIX)
    storage.write("distortion_coefficients", np.array([coefficients], float).T)
    storage.write("image_points", np.ones((3, 4, 2), np.float32))
    storage.release()

    camera = CameraModel.from_calibration_file(path)

    assert camera.get_intrinsic_matrix(640, 480) == pytest.approx(MATRIX, abs=1e-3)
    assert camera.distortion == pytest.approx(coefficients[:12])
    assert camera.distortion_model == ("fisheye" if is_fisheye else "pinhole")
    written = format_calibration_file(camera.lens, width_px=640, height_px=480)
    assert load_camera(tmp_path, written).hfov_deg == pytest.approx(camera.hfov_deg)


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("", "camera_matrix"),
        (b"PK\3\4\0\0", "not text"),
        (ROS_YAML.replace("image_width: 640", ""), "image_width"),
        (ROS_YAML.replace("640", "320"), "principal point"),
        (ROS_YAML.replace("410.5", ".nan"), "cameramatrix"),
        (ROS_YAML.replace("409.", "nan"), "camera matrix"),
        (ROS_YAML.replace("plumb_bob", "omni"), "distortion_model"),
        (ROS_YAML.replace("plumb_bob", "").replace(", 0.000000]", "]"), "two lens models"),
        (ROS_YAML.replace("distortion_coefficients", "coefficents"), "distortion_coefficients"),
        (ROS_YAML.replace("]", "", 1), "line"),
        ("camera_matrix: !!python/object/apply:builtins.list [[a]]", "give numbers"),
        ("a: &a [1]\ncamera_matrix: [*a, *a]", "aliases"),
        ("[" * 100_000, "nest"),
        ("<!DOCTYPE a><a/>", "DOCTYPE"),
        (" " * 2_000_001, "2 MB"),
    ],
    ids=lambda value: value[:16],
)
def test_invalid_file_is_refused_with_its_name(content, expected_message, tmp_path):
    with pytest.raises(InputError, match=rf"camera\.yaml.*{expected_message}"):
        load_camera(tmp_path, content)


def test_uncalibrated_ros_camera_is_refused():
    with pytest.raises(InputError, match="calibrate the camera"):
        convert_camera_info({"width": 640, "height": 480, "k": np.zeros(9), "d": []})


@given(st.sampled_from([ROS_YAML, ROS_INI, KALIBR]), st.integers(0, 400), st.binary(max_size=4))
def test_corrupted_file_raises_only_input_errors(text, offset, replacement):
    content = text.encode()
    with contextlib.suppress(InputError):
        convert_camera_info(parse_document(content[:offset] + replacement + content[offset + 2 :]))


def test_config_reads_the_file_beside_it_and_orients_the_lens(tmp_path):
    file_camera = load_camera(tmp_path, ROS_YAML)
    content = b'[camera]\ncalibration_file = "camera.yaml"\nmirrored = true\n'
    camera = build_camera_model(parse_config(content, tmp_path / "robot.toml"))
    assert camera.lens == file_camera.lens.flip_axes(horizontal=True, vertical=False)
    with pytest.raises(InputError, match="replaces hfov_deg"):
        build_camera_model(parse_config(content + b"hfov_deg = 60", tmp_path / "robot.toml"))
