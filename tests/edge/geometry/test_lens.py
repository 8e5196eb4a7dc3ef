"""Lens models against OpenCV's own projections, and the undistorted view."""

import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge import CameraModel
from edge.errors import InputError
from edge.geometry.camera_image import CameraImage
from edge.geometry.depth_sampling import sample_depth_points
from edge.geometry.lens import Lens

MATRIX = np.array([[330, 0, 330.0], [0, 318, 231], [0, 0, 1]])
LENSES = {
    "none": ("pinhole", ()),
    "barrel": ("pinhole", (-0.28, 0.07, 0.002, -0.003, 0)),
    "pincushion": ("pinhole", (0.12, 0.01, 0, 0)),
    "rational": ("pinhole", (0.55, -0.04, 0.001, 0.002, -0.002, 0.89, 0.06, -0.01)),
    "thin_prism": ("pinhole", (-0.1, 0.01, 0, 0, 0, 0, 0, 0, 0.004, -0.001, 0.003, 0.001)),
    "fisheye": ("fisheye", (-0.04, 0.006, -0.003, 0.0004)),
}
# A fit to an equidistant lens, which turns back at 56 degrees from the axis.
FOLDING_COEFFICIENTS = (-0.3176, 0.1305, 0, 0, -0.0277)


def create_camera(name, **parameters):
    model, coefficients = LENSES[name]
    lens = Lens.from_intrinsics(
        MATRIX, width_px=640, height_px=480, distortion=coefficients, distortion_model=model
    )
    return CameraModel(pitch_down_deg=0, **lens.get_model_parameters(), **parameters)


def project_with_opencv(name, direction):
    model, coefficients = LENSES[name]
    project_points = cv2.fisheye.projectPoints if model == "fisheye" else cv2.projectPoints
    zeros = np.zeros(3)
    pixels, _ = project_points(
        np.array([[direction]], float), zeros, zeros, MATRIX, np.array(coefficients or [0.0] * 4)
    )
    return pixels.ravel()


@pytest.mark.parametrize("name", LENSES)
def test_camera_matrix_survives_the_conversion_to_a_field_of_view(name):
    assert create_camera(name).get_intrinsic_matrix(640, 480) == pytest.approx(MATRIX, abs=1e-3)


@pytest.mark.parametrize("is_mirrored", [False, True])
@pytest.mark.parametrize("name", LENSES)
def test_undistorted_image_shows_a_point_in_its_true_direction(name, is_mirrored):
    right, down = 0.62, -0.41
    center_px = project_with_opencv(name, (right, down, 1))
    bgr = np.zeros((480, 640, 3), np.uint8)
    cv2.circle(bgr, np.rint(center_px * 16).astype(int), 48, (255,) * 3, -1, cv2.LINE_AA, 4)

    image = CameraImage(bgr, create_camera(name, mirrored=is_mirrored))

    moments = cv2.moments(image.bgr[..., 0])
    point = np.array([1, right if is_mirrored else -right, image.camera.height_m - down])
    assert np.array([moments["m10"], moments["m01"]]) / moments["m00"] == pytest.approx(
        image.camera.project_points(point, image.width, image.height), abs=0.5
    )


@pytest.mark.parametrize("name", LENSES)
def test_undistorted_image_has_no_region_that_the_lens_does_not_see(name):
    depth_m = np.ones((480, 640), np.float32)
    image = CameraImage(np.zeros((480, 640, 3), np.uint8), create_camera(name), depth_m)
    assert image.depth_m[3:-3, 3:-3].all()


@pytest.mark.parametrize("name", ["barrel", "thin_prism", "fisheye"])
@pytest.mark.parametrize(("sign_x", "sign_y"), [(-1, 1), (1, -1), (-1, -1)])
def test_flipped_lens_projects_the_flipped_point(name, sign_x, sign_y):
    lens = create_camera(name).lens
    flipped = lens.flip_axes(horizontal=sign_x < 0, vertical=sign_y < 0)
    x, y = lens.mapping.distort_points(np.array(0.6), np.array(0.3))
    flipped_point = flipped.mapping.distort_points(np.array(0.6 * sign_x), np.array(0.3 * sign_y))
    assert flipped_point == pytest.approx((x * sign_x, y * sign_y))


def test_hfov_is_the_visible_angle_even_if_the_polynomial_turns_back_before_the_border():
    camera = CameraModel(hfov_deg=120, distortion=FOLDING_COEFFICIENTS)
    assert camera.get_intrinsic_matrix(640, 480)[0, 0] == pytest.approx(
        320 / math.radians(60), rel=0.02
    )


@given(st.floats(20, 270), st.lists(st.floats(-3, 3), min_size=8, max_size=8))
def test_any_coefficients_give_a_usable_image(hfov_deg, coefficients):
    coefficients[2:4] = (0.001, 0.001)
    camera = CameraModel(hfov_deg=hfov_deg, distortion=coefficients)
    image = CameraImage(np.zeros((48, 64, 3), np.uint8), camera)
    assert image.camera.is_ideal
    assert np.isfinite(image.projection_matrix).all()


def test_depth_samples_of_a_fisheye_lie_on_the_true_plane():
    camera = CameraModel(hfov_deg=120, height_m=0.5, pitch_down_deg=0, distortion_model="fisheye")
    right, down = np.moveaxis(np.indices((640, 480)).T - (319.5, 239.5), -1, 0)
    radii_px = np.hypot(right, down)
    down_tangents = np.tan(radii_px / 320 * math.radians(60)) * down / radii_px
    depth_m = np.where(down_tangents > 0.2, 0.5 / down_tangents, 0)
    points = sample_depth_points(depth_m, camera, samples_per_row=40).points
    assert np.abs(points[:, 2]).max() < 0.01


def test_image_of_another_shape_than_the_calibration_is_refused():
    CameraImage(np.zeros((240, 320, 3), np.uint8), create_camera("none"))
    with pytest.raises(InputError, match=r"640x360.*calibration_file"):
        CameraImage(np.zeros((360, 640, 3), np.uint8), create_camera("none"))


def test_coefficient_that_would_overflow_is_refused():
    with pytest.raises(InputError, match="coefficient beyond"):
        CameraModel(distortion=(1e308, 0, 0, 0))
