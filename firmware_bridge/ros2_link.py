"""Yonder's end of the socket of the ROS 2 node, for the base, the camera and the lidar."""

import select
import socket

from firmware_bridge.errors import DeviceError
from firmware_bridge.ros2_node.wire import (
    PROTOCOL_VERSION,
    SOCKET_NAME,
    Message,
    MessageDecoder,
    encode_message,
)
from firmware_bridge.runtime_files import get_runtime_directory

MAX_READ_SIZE = 2**20
NODE_LOST_MESSAGE = "the ROS 2 node has exited or is frozen; start `yonder ros2` again"


def get_node_socket_path() -> str:
    """Return where `yonder ros2` listens."""
    return str(get_runtime_directory() / SOCKET_NAME)


class NodePort:
    """A connection to the node that implements `Port`. Its methods raise DeviceError."""

    def __init__(self, path: str) -> None:
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
        try:
            self._socket.connect(path)
        except OSError as error:
            self._socket.close()
            raise DeviceError(
                f"no ROS 2 node answers on {path} ({error.strerror or error}); "
                "source your ROS 2 setup and run `yonder ros2`"
            ) from error

    def read(self, size: int, /, timeout_s: float = 0) -> bytes:
        """Return what has arrived, waiting up to `timeout_s` if nothing has."""
        if not select.select([self._socket], [], [], timeout_s)[0]:
            return b""
        try:
            data = self._socket.recv(size)
        except OSError as error:
            raise DeviceError(NODE_LOST_MESSAGE) from error
        if not data:
            raise DeviceError(NODE_LOST_MESSAGE)
        return data

    def write(self, data: bytes, /) -> int:
        try:
            return self._socket.send(data, socket.MSG_NOSIGNAL) if data else 0
        except OSError as error:
            raise DeviceError(NODE_LOST_MESSAGE) from error

    def close(self) -> None:
        self._socket.close()


class SensorSubscription:
    """The messages of one ROS 2 topic. `kind` is "image" or "scan".

    Raises:
        DeviceError: The node does not run.
    """

    def __init__(self, kind: str, topic: str, socket_path: str | None = None) -> None:
        self._port = NodePort(socket_path or get_node_socket_path())
        self._decoder = MessageDecoder()
        self._port.write(
            encode_message("subscribe", version=PROTOCOL_VERSION, kind=kind, topic=topic)
        )

    def read_messages(self, timeout_s: float = 0) -> list[Message]:
        """Read once, and return the messages that this completes.

        Raises:
            DeviceError: The node reports a fault, or has exited.
        """
        messages = self._decoder.decode_messages(self._port.read(MAX_READ_SIZE, timeout_s))
        for message in messages:
            raise_if_fault(message)
        return messages

    def close(self) -> None:
        self._port.close()


def raise_if_fault(message: Message) -> None:
    """Raise DeviceError with the text of a `fault` message."""
    if message["type"] == "fault":
        raise DeviceError(str(message.get("message")))
