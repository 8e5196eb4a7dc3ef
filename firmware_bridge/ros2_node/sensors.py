"""Forwards images, their calibration and laser scans to the clients that subscribe to them."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.exceptions import NameValidationException
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, LaserScan

from .base import LATEST_MESSAGE_QOS
from .geometry import measure_age_s
from .socket_server import Connection
from .wire import MAX_PAYLOAD_BYTES, Message, encode_message

SCAN_FIELDS = (
    "angle_min",
    "angle_increment",
    "time_increment",
    "scan_time",
    "range_min",
    "range_max",
)
COMPRESSED_SUFFIX = "/compressed"

# Returns a ROS message's type on the socket, its fields and its payload.
Converter = Callable[[Any], tuple[str, Message, bytes]]


class SensorRelay:
    """Holds a ROS subscription for as long as the client that asked for it is connected."""

    def __init__(self, node: Any) -> None:
        self._node = node
        self._subscriptions: dict[Connection, list[Any]] = {}

    def subscribe_client(self, connection: Connection, request: Message) -> None:
        """Handle a `subscribe` message, whose `kind` is "image" or "scan"."""
        if connection in self._subscriptions:
            return
        self._subscriptions[connection] = []
        topic = str(request.get("topic"))
        add_subscription = partial(self._add_subscription, connection)
        try:
            if request.get("kind") == "scan":
                add_subscription(LaserScan, topic, _convert_scan)
                return
            if topic.endswith(COMPRESSED_SUFFIX):
                add_subscription(CompressedImage, topic, _convert_compressed_image)
            else:
                add_subscription(Image, topic, _convert_image)
            namespace, separator, _ = topic.removesuffix(COMPRESSED_SUFFIX).rpartition("/")
            add_subscription(CameraInfo, f"{namespace}{separator}camera_info", _convert_camera_info)
        except (NameValidationException, RuntimeError, ValueError) as error:
            reason = str(error).splitlines()[0]
            _send_fault(connection, f"cannot subscribe to the topic {topic!r}: {reason}")

    def remove_closed_clients(self) -> None:
        for connection in [client for client in self._subscriptions if client.is_closed]:
            for subscription in self._subscriptions.pop(connection):
                self._node.destroy_subscription(subscription)

    def _add_subscription(
        self, connection: Connection, message_class: Any, topic: str, convert: Converter
    ) -> None:
        def forward_message(message: Any) -> None:
            try:
                age_s = (
                    0 if message_class is CameraInfo else measure_age_s(self._node, message, topic)
                )
            except ValueError as error:
                _send_fault(connection, str(error))
                return
            message_type, fields, payload = convert(message)
            if len(payload) > MAX_PAYLOAD_BYTES:
                _send_fault(connection, f"a message on {topic} is over {MAX_PAYLOAD_BYTES} bytes")
                return
            now_s = time.monotonic()
            fields |= {"time_s": now_s - age_s, "receive_time_s": now_s}
            line = encode_message(message_type, payload_bytes=len(payload), **fields)
            connection.send_latest(message_type, line, payload)

        self._subscriptions[connection].append(
            self._node.create_subscription(
                message_class, topic, forward_message, LATEST_MESSAGE_QOS
            )
        )


def _send_fault(connection: Connection, text: str) -> None:
    connection.send_latest("fault", encode_message("fault", message=text))


def _get_fields(message: Any, *names: str) -> Message:
    return {name: getattr(message, name) for name in names}


def _convert_scan(message: Any) -> tuple[str, Message, bytes]:
    return "scan", _get_fields(message, *SCAN_FIELDS), message.ranges.tobytes()


def _convert_image(message: Any) -> tuple[str, Message, bytes]:
    fields = _get_fields(message, "width", "height", "step", "encoding")
    return "image", fields, bytes(message.data)


def _convert_compressed_image(message: Any) -> tuple[str, Message, bytes]:
    return "image", {"encoding": "compressed"}, bytes(message.data)


def _convert_camera_info(message: Any) -> tuple[str, Message, bytes]:
    fields = _get_fields(message, "width", "height", "distortion_model")
    fields |= {name: list(map(float, getattr(message, name))) for name in ("k", "d", "p")}
    roi_size = (message.roi.width, message.roi.height)
    fields["is_cropped"] = roi_size not in ((0, 0), (message.width, message.height))
    return "camera_info", fields, b""
