from types import SimpleNamespace

import numpy as np
import pytest

from edge.common.images import Frame
from edge.devices.camera import Lens
from edge.devices.mounted_camera import MountedCamera
from edge.errors import DeviceError

BGR = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
DEPTH_M = BGR[..., 0] / np.float32(100)


@pytest.fixture
def frozen_device():
    """A live camera that returns the same image at whatever time is requested."""
    return SimpleNamespace(
        is_live=True,
        lens=Lens(hfov_deg=60, off_centre=(0.01, 0.02), distortion=(1, 2, 3, 4), is_nominal=True),
        read_frame=lambda not_before_s, full_resolution: Frame(BGR, not_before_s, DEPTH_M),
    )


def test_upside_down_camera_rotates_the_image_the_depth_and_the_lens(frozen_device):
    camera = MountedCamera(frozen_device, is_upside_down=True)
    frame = camera.read_frame(0)
    np.testing.assert_array_equal(frame.bgr, BGR[::-1, ::-1])
    np.testing.assert_array_equal(frame.depth_m, DEPTH_M[::-1, ::-1])
    assert camera.lens == Lens(
        hfov_deg=60, off_centre=(-0.01, -0.02), distortion=(1, 2, -3, -4), is_nominal=True
    )


@pytest.mark.parametrize("is_upside_down", [False, True])
def test_mirrored_camera_flips_the_image_and_the_lens(is_upside_down, frozen_device):
    camera = MountedCamera(frozen_device, is_upside_down=is_upside_down, is_mirrored=True)
    expected_bgr = BGR[::-1] if is_upside_down else BGR[:, ::-1]
    np.testing.assert_array_equal(camera.read_frame(0).bgr, expected_bgr)
    assert camera.lens.off_centre == ((0.01, -0.02) if is_upside_down else (-0.01, 0.02))


def test_live_camera_that_repeats_a_frame_raises_device_error(frozen_device):
    camera = MountedCamera(frozen_device, is_upside_down=True)
    camera.read_frame(0)
    with pytest.raises(DeviceError, match="repeats one picture"):
        camera.read_frame(1.5)
