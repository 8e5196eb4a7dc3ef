"""People in very wide frames, and the frames of a 0.1.0 log with lens distortion."""

import math

import cv2
import numpy as np
import pytest

from edge import CameraModel
from edge.common.images import Frame, read_photo
from edge.sim.demo import ASSETS_DIRECTORY, load_scene_ground_truth
from edge.tools.log_analysis.logged_camera import restore_logged_frame
from tests.support.lens_scenes import TrueLens

SCENE_CAMERA = CameraModel(**load_scene_ground_truth()["camera"])


def test_distant_person_is_found_once_through_a_fisheye(estimators):
    photo = read_photo(ASSETS_DIRECTORY / "standing-2.jpg")  # 4.4 m ahead
    bgr = TrueLens("equidistant", 130).photograph_scene(photo, SCENE_CAMERA)
    camera = CameraModel(130, 0.25, -10, distortion_model="fisheye")
    (position,) = estimators["cascade"].estimate(bgr, camera).people
    assert math.dist(position, (4.4, 0)) < 1


def test_released_log_keeps_its_meaning_of_hfov():
    fields = {"hfov_deg": 90, "distortion": [-0.2, 0.03, 0, 0]}
    bgr = read_photo(ASSETS_DIRECTORY / "scene.jpg")
    matrix = np.array([[320, 0, 319.5], [0, 320, 239.5], [0, 0, 1]])

    camera, frame = restore_logged_frame(fields, Frame(bgr, 0))

    assert camera.get_intrinsic_matrix(640, 480) == pytest.approx(matrix)
    expected_bgr = cv2.undistort(bgr, matrix, np.array(fields["distortion"]))
    assert cv2.absdiff(frame.bgr, expected_bgr).mean() < 0.5
    current_camera, _ = restore_logged_frame(fields | {"distortion_model": "pinhole"}, frame)
    assert current_camera.distortion
