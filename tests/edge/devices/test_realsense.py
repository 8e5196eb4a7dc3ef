import contextlib
import time
from typing import Any, NamedTuple

import cv2
import numpy as np
import pytest

from edge.config import CameraConfig
from edge.devices.camera_factory import open_camera
from edge.errors import DeviceError
from edge.geometry.camera import CameraModel

rs = pytest.importorskip("pyrealsense2")

WIDTH_PX = 320
HEIGHT_PX = 240
FRAME_RATE_HZ = 30
DEPTH_UNIT_M = 0.0001
# k1, k2, p1, p2 and k3, of the size that a D455 reports for its color camera.
DISTORTION_COEFFICIENTS = [-0.056, 0.067, -0.0005, 0.0006, -0.021]


class SoftwareStream(NamedTuple):
    sensor: Any
    profile: Any
    pixels: np.ndarray


def create_intrinsics(focal_length_px):
    intrinsics = rs.intrinsics()
    intrinsics.width = WIDTH_PX
    intrinsics.height = HEIGHT_PX
    intrinsics.fx = focal_length_px
    intrinsics.fy = focal_length_px
    intrinsics.ppx = 169.5
    intrinsics.ppy = 119.5
    return intrinsics


def add_stream(device, stream_type, pixel_format, intrinsics, pixels):
    sensor = device.add_sensor(stream_type.name)
    stream = rs.video_stream()
    stream.type = stream_type
    stream.uid = stream_type.value
    stream.fmt = pixel_format
    stream.intrinsics = intrinsics
    stream.width = WIDTH_PX
    stream.height = HEIGHT_PX
    stream.fps = FRAME_RATE_HZ
    stream.bpp = pixels[0, 0].nbytes
    return SoftwareStream(sensor, sensor.add_video_stream(stream, True), pixels)


def publish_frame(stream, frame_index):
    frame = rs.software_video_frame()
    frame.pixels = stream.pixels
    frame.stride = stream.pixels[0].nbytes
    frame.bpp = stream.pixels[0, 0].nbytes
    frame.timestamp = frame_index * 1000 / FRAME_RATE_HZ
    frame.domain = rs.timestamp_domain.hardware_clock
    frame.frame_number = frame_index
    frame.profile = stream.profile.as_video_stream_profile()
    frame.depth_units = DEPTH_UNIT_M
    stream.sensor.on_video_frame(frame)


def record_scene(path, color_intrinsics):
    """Record a software device: a red RGB image, and a depth step through a wider lens."""
    device = rs.software_device()
    depth_pixels = np.full((HEIGHT_PX, WIDTH_PX), round(0.5 / DEPTH_UNIT_M), np.uint16)
    depth_pixels[:, 200:] = round(2 / DEPTH_UNIT_M)
    depth = add_stream(device, rs.stream.depth, rs.format.z16, create_intrinsics(200), depth_pixels)
    depth.sensor.add_read_only_option(rs.option.depth_units, DEPTH_UNIT_M)
    color_pixels = np.full((HEIGHT_PX, WIDTH_PX, 3), (250, 9, 9), np.uint8)
    color = add_stream(device, rs.stream.color, rs.format.rgb8, color_intrinsics, color_pixels)

    identity = rs.extrinsics()
    identity.rotation = np.eye(3).ravel().tolist()
    identity.translation = [0, 0, 0]
    depth.profile.register_extrinsics_to(color.profile, identity)
    device.create_matcher(rs.matchers.default)

    recorder = rs.recorder(str(path), device)
    syncer = rs.syncer()
    for stream in (depth, color):
        stream.sensor.open(stream.profile)
        stream.sensor.start(syncer)
    for frame_index in range(40):
        publish_frame(depth, frame_index)
        publish_frame(color, frame_index)
        time.sleep(1 / FRAME_RATE_HZ)
    for stream in (depth, color):
        stream.sensor.stop()
        stream.sensor.close()
    del recorder  # closes the file


def test_realsense_returns_bgr_aligned_depth_and_its_own_lens(tmp_path):
    path = tmp_path / "scene.db3"
    record_scene(path, create_intrinsics(300))
    with contextlib.closing(open_camera(CameraConfig(source=f"realsense:{path}"))) as camera:
        frame = camera.read_frame(time.monotonic())
    assert camera.lens.hfov_deg == pytest.approx(56.1, abs=0.1)
    assert camera.lens.off_centre == pytest.approx((10 / WIDTH_PX, 0))
    assert not camera.lens.is_nominal
    assert tuple(frame.bgr[0, 0]) == (9, 9, 250)
    # The step at column 200 of the depth image is at column 215 of the color image.
    assert frame.depth_m[120, [208, 222]] == pytest.approx([0.5, 2])


@pytest.mark.parametrize("model", ["brown_conrady", "inverse_brown_conrady"])
def test_realsense_lens_projects_like_librealsense(model, tmp_path):
    intrinsics = create_intrinsics(170)
    intrinsics.model = getattr(rs.distortion, model)
    intrinsics.coeffs = DISTORTION_COEFFICIENTS
    path = tmp_path / "scene.db3"
    record_scene(path, intrinsics)
    with contextlib.closing(open_camera(CameraConfig(source=f"realsense:{path}"))) as camera:
        lens = camera.lens

    # Near the right edge, where the distortion moves a point by more than a pixel.
    point = [0.65, 0.2, 1.0]
    camera_model = CameraModel(**lens.get_model_parameters())
    pixels, _ = cv2.projectPoints(
        np.array([point]),
        rvec=np.zeros(3),
        tvec=np.zeros(3),
        cameraMatrix=camera_model.get_intrinsic_matrix(WIDTH_PX, HEIGHT_PX),
        distCoeffs=np.array(lens.distortion),
    )
    expected_pixel = rs.rs2_project_point_to_pixel(intrinsics, point)
    assert pixels.ravel() == pytest.approx(expected_pixel, abs=0.02)


def test_missing_realsense_raises_device_error():
    with pytest.raises(DeviceError, match="RealSense"):
        open_camera(CameraConfig(source="realsense"))
