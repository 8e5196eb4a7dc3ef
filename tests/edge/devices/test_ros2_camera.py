"""Ros2Camera, connected to the node's real socket."""

import contextlib
import threading
import time
from pathlib import Path

import cv2
import numpy as np
import pytest

from edge.config import CameraConfig, parse_config
from edge.devices import ros2_camera
from edge.devices.camera_factory import open_camera
from edge.errors import DeviceError
from firmware_bridge.ros2_link import get_node_socket_path
from firmware_bridge.ros2_node.socket_server import SocketServer
from firmware_bridge.ros2_node.wire import encode_message

ORANGE_BGR = (30, 120, 220)
ORANGE_YUV = (136, 73, 181)  # BT.601, limited range
BGR = np.full((480, 640, 3), ORANGE_BGR, np.uint8)
CAMERA_INFO = {
    "width": 640,
    "height": 480,
    "distortion_model": "plumb_bob",
    "k": [320, 0, 319.5, 0, 320, 239.5, 0, 0, 1],
    "d": [],
    "p": [554.256, 0, 319.5, 0, 0, 554.256, 239.5, 0, 0, 0, 1, 0],
    "is_cropped": False,
}


@contextlib.contextmanager
def run_node(camera_info):
    """Publish BGR, and `camera_info` unless it is None. Yield the clients' requests."""
    server = SocketServer(Path(get_node_socket_path()))
    requests = []
    shutdown_requested = threading.Event()

    def publish_images():
        while not shutdown_requested.wait(0.01):
            requests.extend(message for _, message in server.receive_messages())
            for connection in server.connections:
                fields = {"width": 640, "height": 480, "step": 1920, "encoding": "bgr8"}
                line = encode_message(
                    "image", time_s=time.monotonic(), payload_bytes=BGR.size, **fields
                )
                connection.send_latest("image", line, BGR.tobytes())
                if camera_info:
                    connection.send_latest("info", encode_message("camera_info", **camera_info))

    thread = threading.Thread(target=publish_images)
    thread.start()
    try:
        yield requests
    finally:
        shutdown_requested.set()
        thread.join()
        server.close()


def build_message(encoding, rows, padding_bytes=0):
    """Return a 4x4 image whose rows are padded to its `step`."""
    data = np.pad(np.array(rows, np.uint8), ((0, 0), (0, padding_bytes)))
    fields = {"width": 4, "height": 4, "step": data.shape[1], "encoding": encoding}
    return fields | {"payload": bytearray(data.tobytes())}


def test_frames_are_scaled_and_fresh_until_the_node_exits():
    config = parse_config(b'[camera]\nsource = "ros2:/front/image"\nwidth_px = 320', Path("a.toml"))
    with run_node(CAMERA_INFO) as requests:
        camera = open_camera(config.camera)
        start_time_s = time.monotonic()
        frame = camera.read_frame(start_time_s)
        assert camera.read_frame(0, full_resolution=True).bgr.shape == BGR.shape

    assert requests[0]["topic"] == "/front/image"
    assert frame.time_s >= start_time_s
    assert np.array_equal(frame.bgr, BGR[::2, ::2])
    with contextlib.closing(camera), pytest.raises(DeviceError, match="yonder ros2"):
        camera.read_frame(time.monotonic())


@pytest.mark.parametrize(
    ("source", "camera_info", "expected_hfov_deg"),
    [
        ("ros2", CAMERA_INFO, 90),
        ("ros2:/camera/image_rect_color", CAMERA_INFO | {"d": [-0.2, 0, 0, 0, 0]}, 60),
        ("ros2", CAMERA_INFO | {"k": [0] * 9}, None),
        ("ros2", CAMERA_INFO | {"is_cropped": True}, None),
        ("ros2", None, None),
    ],
)
def test_lens_comes_from_camera_info(source, camera_info, expected_hfov_deg, monkeypatch):
    if camera_info is None:
        monkeypatch.setattr(ros2_camera, "CAMERA_INFO_TIMEOUT_S", 0.02)
    with run_node(camera_info), contextlib.closing(open_camera(CameraConfig(source=source))) as cam:
        assert (cam.lens and round(cam.lens.hfov_deg)) == expected_hfov_deg


def test_silent_topic_is_named(monkeypatch):
    monkeypatch.setattr(ros2_camera, "FIRST_FRAME_TIMEOUT_S", 0.02)
    with (
        contextlib.closing(SocketServer(Path(get_node_socket_path()))),
        pytest.raises(DeviceError, match="/camera/image_raw"),
    ):
        open_camera(CameraConfig(source="ros2"))


def list_encoded_rows():
    blue, green, red = ORANGE_BGR
    y, u, v = ORANGE_YUV
    return {
        "bgr8": [[blue, green, red] * 4] * 4,
        "rgb8": [[red, green, blue] * 4] * 4,
        "bgra8": [[blue, green, red, 255] * 4] * 4,
        "rgba8": [[red, green, blue, 255] * 4] * 4,
        "yuv422": [[u, y, v, y] * 2] * 4,
        "yuv422_yuy2": [[y, u, y, v] * 2] * 4,
        "nv21": [[y] * 4] * 4 + [[v, u] * 2] * 2,
        "nv12": [[y] * 4] * 4 + [[u, v] * 2] * 2,
        "bayer_rggb8": [[red, green] * 2, [green, blue] * 2] * 2,
        "bayer_bggr8": [[blue, green] * 2, [green, red] * 2] * 2,
        "bayer_gbrg8": [[green, blue] * 2, [red, green] * 2] * 2,
        "bayer_grbg8": [[green, red] * 2, [blue, green] * 2] * 2,
    }.items()


@pytest.mark.parametrize(("encoding", "rows"), list_encoded_rows())
def test_encoding_with_padded_rows_gives_the_true_color(encoding, rows):
    bgr = ros2_camera.decode_image(build_message(encoding, rows, padding_bytes=3))
    assert bgr.shape == (4, 4, 3)
    assert np.abs(bgr - np.array(ORANGE_BGR)).max() <= 4


def test_compressed_image_is_decoded():
    message = {"encoding": "compressed", "payload": cv2.imencode(".png", BGR)[1].tobytes()}
    assert np.array_equal(ros2_camera.decode_image(message), BGR)


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (build_message("16UC1", [[0] * 8] * 4), "publish one of"),
        (build_message("bgr8", [[0] * 12] * 3), "36 bytes"),
        (build_message("bgr8", [[0] * 11] * 4), "step=11"),
        ({"encoding": "compressed", "payload": b""}, "JPEG"),
    ],
)
def test_invalid_image_is_refused(message, expected):
    with pytest.raises(ValueError, match=expected):
        ros2_camera.decode_image(message)
