"""A camera backend for a ROS 2 image topic, through the node that `yonder ros2` runs."""

import logging
import time

import cv2
import numpy as np

from edge.common.arrays import Array
from edge.common.images import Frame
from edge.devices.camera import FIRST_FRAME_TIMEOUT_S, FRAME_TIMEOUT_S
from edge.errors import DeviceError, InputError
from edge.geometry.calibration_file import convert_camera_info
from edge.geometry.lens import Lens
from firmware_bridge.ros2_link import SensorSubscription
from firmware_bridge.ros2_node.wire import Message

logger = logging.getLogger(__name__)

DEFAULT_TOPIC = "/camera/image_raw"
CAMERA_INFO_TIMEOUT_S = 1.5
# By ROS convention, a topic with this in its name has rectified images.
RECTIFIED_TOPIC_MARKER = "image_rect"
# ROS encoding -> bytes for each pixel of a row, and OpenCV's conversion to BGR. OpenCV names a
# Bayer pattern by its second row and column.
ENCODINGS: dict[str, tuple[int, int | None]] = {
    "bgr8": (3, None),
    "8UC3": (3, None),
    "rgb8": (3, cv2.COLOR_RGB2BGR),
    "bgra8": (4, cv2.COLOR_BGRA2BGR),
    "rgba8": (4, cv2.COLOR_RGBA2BGR),
    "mono8": (1, cv2.COLOR_GRAY2BGR),
    "yuv422": (2, cv2.COLOR_YUV2BGR_UYVY),
    "uyvy": (2, cv2.COLOR_YUV2BGR_UYVY),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2BGR_YUY2),
    "yuyv": (2, cv2.COLOR_YUV2BGR_YUY2),
    "nv21": (1, cv2.COLOR_YUV2BGR_NV21),
    "nv12": (1, cv2.COLOR_YUV2BGR_NV12),
    "bayer_rggb8": (1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr8": (1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg8": (1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg8": (1, cv2.COLOR_BayerGB2BGR),
}
# Half as many rows of chroma follow the rows of these.
SEMI_PLANAR_ENCODINGS = ("nv21", "nv12")


class Ros2Camera:
    """A `Camera` whose lens comes from the `camera_info` beside its topic.

    Args:
        topic: Of `Image`, or of `CompressedImage` if it ends in `/compressed`; empty for
            DEFAULT_TOPIC.
        width_px: A wider image is scaled down to this width.
    """

    is_live = True

    def __init__(self, topic: str, *, width_px: int) -> None:
        self.lens: Lens | None = None
        self._topic = topic or DEFAULT_TOPIC
        self._width_px = width_px
        self._latest_messages: dict[str, Message] = {}
        self._subscription = SensorSubscription("image", self._topic)
        try:
            self._decode_image(self._wait_for_image(0, FIRST_FRAME_TIMEOUT_S))
            self.lens = self._read_lens()
        except BaseException:
            self.close()
            raise

    def read_frame(self, not_before_s: float, *, full_resolution: bool = False) -> Frame:
        message = self._wait_for_image(not_before_s, FRAME_TIMEOUT_S)
        bgr = self._decode_image(message)
        height_px, width_px = bgr.shape[:2]
        if width_px > self._width_px and not full_resolution:
            size_px = (self._width_px, max(round(height_px * self._width_px / width_px), 1))
            bgr = cv2.resize(bgr, size_px, interpolation=cv2.INTER_AREA)
        return Frame(bgr, message["time_s"])

    def close(self) -> None:
        self._subscription.close()

    def _receive_messages(self, deadline_s: float) -> bool:
        """Wait for more data. Return False if `deadline_s` has passed."""
        timeout_s = deadline_s - time.monotonic()
        for message in self._subscription.read_messages(max(timeout_s, 0)):
            self._latest_messages[message["type"]] = message
        return timeout_s > 0

    def _wait_for_image(self, not_before_s: float, timeout_s: float) -> Message:
        deadline_s = max(not_before_s, time.monotonic()) + timeout_s
        while self._receive_messages(deadline_s):
            message = self._latest_messages.pop("image", None)
            if message and message["time_s"] >= not_before_s:
                return message
        raise DeviceError(
            f"no image arrives on the ROS 2 topic {self._topic}; start the camera's node, or set "
            '[camera] source = "ros2:TOPIC"'
        )

    def _read_lens(self) -> Lens | None:
        deadline_s = time.monotonic() + CAMERA_INFO_TIMEOUT_S
        while "camera_info" not in self._latest_messages:
            if not self._receive_messages(deadline_s):
                return None
        info = self._latest_messages["camera_info"]
        fields = {key: info[key] for key in ("width", "height", "distortion_model", "k", "d")}
        if RECTIFIED_TOPIC_MARKER in self._topic:
            fields |= {"k": np.reshape(info["p"], (3, 4))[:, :3].ravel().tolist(), "d": []}
        if not any(fields["d"]):
            fields |= {"distortion_model": "plumb_bob", "d": [0.0] * 5}
        try:
            return None if info["is_cropped"] else convert_camera_info(fields)
        except InputError as error:  # an uncalibrated camera publishes zeros
            logger.info("the camera_info of %s is not used: %s", self._topic, error)
            return None

    def _decode_image(self, message: Message) -> Array:
        try:
            return decode_image(message)
        except (ValueError, cv2.error) as error:
            raise DeviceError(f"cannot decode an image on {self._topic}: {error}") from error


def decode_image(message: Message) -> Array:
    """Return the BGR image of an `image` message, or raise ValueError or cv2.error."""
    encoding = message["encoding"]
    data = np.frombuffer(message["payload"], np.uint8)
    if encoding == "compressed":
        flags = cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
        decoded = cv2.imdecode(data, flags) if data.size else None
        if decoded is None:
            raise ValueError("its data is not a JPEG or PNG image")
        return decoded
    if encoding not in ENCODINGS:
        raise ValueError(f"its encoding is {encoding!r}; publish one of {', '.join(ENCODINGS)}")
    pixel_bytes, conversion = ENCODINGS[encoding]
    width_px, height_px, step_bytes = message["width"], message["height"], message["step"]
    row_count = height_px * 3 // 2 if encoding in SEMI_PLANAR_ENCODINGS else height_px
    row_bytes = width_px * pixel_bytes
    if not row_count or not 0 < row_bytes <= step_bytes or data.size < row_count * step_bytes:
        raise ValueError(
            f"{data.size} bytes with step={step_bytes} are not {width_px}x{height_px} {encoding}"
        )
    rows = data[: row_count * step_bytes].reshape(row_count, step_bytes)[:, :row_bytes]
    image = np.ascontiguousarray(rows).reshape(row_count, width_px, pixel_bytes)
    return image if conversion is None else cv2.cvtColor(image, conversion)
