"""Receives an MJPEG stream, which is an HTTP response of type multipart/x-mixed-replace.

FFmpeg can read one too, but it invents timestamps, whereas most servers send the true ones.
"""

import re
import urllib.error
import urllib.request
from collections.abc import Iterable, Iterator
from functools import partial
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse
from urllib.parse import unquote, urlsplit

import cv2
import numpy as np

from edge.common.arrays import Array
from edge.devices.camera import FIRST_FRAME_TIMEOUT_S
from edge.devices.network_camera import PacketStream, StreamPacket
from edge.errors import DeviceError

READ_SIZE_BYTES = 65536
MAX_PART_BYTES = 8_000_000
JPEG_START = b"\xff\xd8"
JPEG_END = b"\xff\xd9"
CONTENT_LENGTH_PATTERN = re.compile(rb"content-length: *(\d{1,12})", re.IGNORECASE)
# mjpg-streamer, uStreamer, ESP32-CAM and ROS's web_video_server send the capture time in seconds.
TIMESTAMP_PATTERN = re.compile(rb"\nx-timestamp: *(\d{1,12}(?:\.\d+)?)\s", re.IGNORECASE)


def iter_mjpeg_packets(url: str) -> PacketStream:
    """Yield each frame until the stream ends or stalls."""
    try:
        with _open_response(url) as response:
            boundary = response.headers.get_boundary()
            if not boundary:
                raise DeviceError(
                    "does not answer with an MJPEG stream; give the stream's own URL, such as "
                    "/stream or /?action=stream, and not that of its web page"
                )
            chunks = iter(partial(response.read1, READ_SIZE_BYTES), b"")
            for timestamp_s, jpeg in split_parts(chunks, boundary.encode(errors="replace")):
                yield StreamPacket(timestamp_s, partial(_decode_jpeg, jpeg))
    # The libraries' messages can quote the URL, so none of them is passed on.
    except urllib.error.HTTPError as error:
        error.close()
        is_denied = error.code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
        subject = "user name and password" if is_denied else "path"
        raise DeviceError(
            f"answers with HTTP status {error.code}; check the {subject} in [camera] source"
        ) from None
    except (OSError, HTTPException) as error:
        cause = getattr(error, "reason", error)
        description = getattr(cause, "strerror", None) or type(cause).__name__
        raise DeviceError(f"cannot be read ({description}); check it and the network") from None


def split_parts(chunks: Iterable[bytes], boundary: bytes) -> Iterator[tuple[float, bytes]]:
    """Yield the timestamp (0 if absent) and the JPEG of each part, as soon as it is complete."""
    # Servers differ in whether the declared boundary includes the two leading dashes.
    delimiter = b"--" + boundary.removeprefix(b"--")
    buffer = bytearray()
    for chunk in chunks:
        buffer += chunk
        while (start := buffer.find(JPEG_START, max(buffer.find(delimiter), 0))) >= 0:
            headers = bytes(buffer[:start])
            end = _find_part_end(buffer, start, headers, delimiter)
            if end is None:
                break
            timestamp = TIMESTAMP_PATTERN.search(headers)
            yield float(timestamp[1]) if timestamp else 0.0, bytes(buffer[start:end])
            del buffer[:end]
        if len(buffer) > MAX_PART_BYTES:
            raise DeviceError(
                f"sends no JPEG under {MAX_PART_BYTES // 10**6} MB; lower its resolution"
            )


def _find_part_end(buffer: bytearray, start: int, headers: bytes, delimiter: bytes) -> int | None:
    if length := CONTENT_LENGTH_PATTERN.search(headers):
        end = start + max(int(length[1]), len(JPEG_START))
        return end if end <= len(buffer) else None
    if (end := buffer.find(delimiter, start)) >= 0:
        return end
    # Waiting for the next delimiter would delay each frame until its successor is sent.
    return len(buffer) if buffer.endswith(JPEG_END + b"\r\n") else None


def _open_response(url: str) -> HTTPResponse:
    parts = urlsplit(url)
    public_url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    passwords = urllib.request.HTTPPasswordMgrWithDefaultRealm()
    if parts.username is not None:
        passwords.add_password(
            None, public_url, unquote(parts.username), unquote(parts.password or "")
        )
    # Without the proxy and redirect handlers, the credentials go only to the configured host.
    opener = urllib.request.OpenerDirector()
    for handler in (
        urllib.request.HTTPSHandler() if parts.scheme == "https" else urllib.request.HTTPHandler(),
        urllib.request.HTTPDigestAuthHandler(passwords),
        urllib.request.HTTPBasicAuthHandler(passwords),
        urllib.request.HTTPDefaultErrorHandler(),
        urllib.request.HTTPErrorProcessor(),
    ):
        opener.add_handler(handler)
    response: HTTPResponse = opener.open(public_url, timeout=FIRST_FRAME_TIMEOUT_S)
    return response


def _decode_jpeg(jpeg: bytes) -> Array | None:
    try:
        return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    except cv2.error:  # the image exceeds OpenCV's limit on the pixel count
        return None
