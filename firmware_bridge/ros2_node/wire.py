"""The protocol on the node's Unix stream socket: one JSON object on each line.

An object with the key `payload_bytes` is followed by that many bytes. The key `type` is one of:

    To the node     hello, start, velocity, goal, stop (see BaseController); subscribe
    From the node   odometry, fault; image, camera_info, scan
"""

import json
from typing import Any

PROTOCOL_VERSION = 1
SOCKET_NAME = "ros2.sock"
SOCKET_VARIABLE = "YONDER_ROS2_SOCKET"
LINK_VARIABLE = "YONDER_LINK"
MAX_LINE_BYTES = 3072
MAX_PAYLOAD_BYTES = 64 * 2**20  # a 4096 x 4096 image with four channels

Message = dict[str, Any]


def encode_message(message_type: str, **fields: Any) -> bytes:
    """Return one line. Its leading newline ends any line that was only partly written."""
    return b"\n%s\n" % json.dumps({"type": message_type, **fields}).encode()


def check_version(message: Message) -> str | None:
    """Return the fault of a `hello` or `subscribe` from another release, or None."""
    if message.get("version") == PROTOCOL_VERSION:
        return None
    return "the ROS 2 node is from another release of Yonder; restart it, or export it again"


class MessageDecoder:
    """Splits a byte stream into messages. A line that is not a JSON object is skipped."""

    def __init__(self) -> None:
        self._buffer = bytearray()

    def decode_messages(self, data: bytes) -> list[Message]:
        """Return the messages that `data` completes. A payload is added under `payload`."""
        buffer = self._buffer
        buffer += data
        messages: list[Message] = []
        while (line_size := buffer.find(b"\n") + 1) > 0:
            message = _parse_line(buffer[:line_size]) if line_size <= MAX_LINE_BYTES else None
            payload_size = message.get("payload_bytes", 0) if message else 0
            if len(buffer) < line_size + payload_size:
                return messages
            if message:
                message["payload"] = buffer[line_size : line_size + payload_size]
                messages.append(message)
            del buffer[: line_size + payload_size]
        del buffer[MAX_LINE_BYTES:]  # the rest of an overlong line
        return messages


def _parse_line(line: bytearray) -> Message | None:
    if not line.startswith(b"{"):
        return None
    try:
        message: Message = json.loads(line)
    except (ValueError, RecursionError):
        return None
    payload_size = message.get("payload_bytes", 0)
    is_size_valid = isinstance(payload_size, int) and 0 <= payload_size <= MAX_PAYLOAD_BYTES
    return message if is_size_valid and "type" in message else None
