from dataclasses import replace

import numpy as np
import pytest

from edge.common.images import read_photo
from edge.errors import InputError
from edge.geometry.camera import CameraModel
from edge.sim.demo import ASSETS_DIRECTORY
from edge.tools.calibration.mount_from_depth import estimate_mount_from_depth
from edge.tools.calibration.mount_from_person import estimate_mount_from_person
from edge.tools.calibration.standing_pose import StandingPoseFinder
from tests.support import data

LENS_MODEL = CameraModel(hfov_deg=62.2, height_m=1, pitch_down_deg=0)


def render_floor_and_wall_depth(camera, wall_distance_m=4, width_px=80, height_px=60):
    pixels = np.indices((width_px, height_px)).T
    unit_depth_points = camera.unproject_pixels(
        pixels, np.ones((height_px, width_px)), width_px, height_px
    )
    rays = unit_depth_points - (0, 0, camera.height_m)
    floor_depth_m = camera.height_m / (-rays[..., 2]).clip(1e-6)
    wall_depth_m = wall_distance_m / rays[..., 0]
    return np.minimum(floor_depth_m, wall_depth_m)


def test_mount_from_person_rejects_photos_from_a_single_distance():
    photos = [read_photo(ASSETS_DIRECTORY / "standing-1.jpg")] * 4
    with pytest.raises(InputError, match="stand both near and far"):
        estimate_mount_from_person(StandingPoseFinder(), photos, LENS_MODEL, 1.77)


@pytest.mark.parametrize(
    ("height_m", "max_pitch_error_deg"),
    [
        # So near the floor, the foot of the wall lies within the plane's tolerance and tilts it.
        (0.1, 1.0),
        (0.13, 0.7),
        (0.15, 0.7),
        (0.2, 0.7),
        (0.4, 0.7),
        (0.8, 0.7),
        (1.2, 0.7),
    ],
)
def test_mount_from_depth_recovers_height_and_pitch(height_m, max_pitch_error_deg):
    for base_pitch_deg in (5, 6, 8, 10, 12, 15, 20, 27, 35):
        # A higher camera must look down more to see enough floor.
        pitch_down_deg = base_pitch_deg + 10 * height_m
        camera = replace(LENS_MODEL, height_m=height_m, pitch_down_deg=pitch_down_deg)
        estimate = estimate_mount_from_depth(render_floor_and_wall_depth(camera), LENS_MODEL)
        assert estimate.height_m == pytest.approx(height_m, abs=0.02)
        assert estimate.pitch_down_deg == pytest.approx(pitch_down_deg, abs=max_pitch_error_deg)


def test_mount_from_depth_rejects_an_image_with_no_depth():
    with pytest.raises(InputError, match="too little floor"):
        estimate_mount_from_depth(np.zeros((60, 80)), LENS_MODEL)


def test_mount_from_depth_recovers_the_mount_of_a_real_recording(real_data):
    first_path = min((real_data / "pointing/realsense-floor-pointing/depth").iterdir())
    estimate = estimate_mount_from_depth(data.read_depth_m(first_path), data.REALSENSE_CAMERA)
    assert estimate.height_m == pytest.approx(1.02, abs=0.05)
    assert estimate.pitch_down_deg == pytest.approx(19.3, abs=1.5)
