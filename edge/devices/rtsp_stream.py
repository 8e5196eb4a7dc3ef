"""Receives an RTSP stream through OpenCV's FFmpeg backend."""

import cv2

from edge.common.arrays import Array
from edge.common.video import open_video_capture
from edge.devices.camera import FRAME_TIMEOUT_S
from edge.devices.network_camera import PacketStream, StreamPacket
from edge.errors import DeviceError

# Opening includes the wait for a key frame, which cameras send every few seconds.
CONNECT_TIMEOUT_S = 6.0


def iter_rtsp_packets(url: str) -> PacketStream:
    """Yield each frame until the stream ends or stalls."""
    capture = open_video_capture(
        url,
        {
            cv2.CAP_PROP_OPEN_TIMEOUT_MSEC: round(CONNECT_TIMEOUT_S * 1000),
            cv2.CAP_PROP_READ_TIMEOUT_MSEC: round(FRAME_TIMEOUT_S * 1000),
            # Each further decoding thread delays the output by one frame.
            cv2.CAP_PROP_N_THREADS: 1,
        },
    )

    def decode_image() -> Array | None:
        is_decoded, bgr = capture.retrieve()
        return bgr if is_decoded else None

    try:
        if not capture.isOpened():
            raise DeviceError(
                "cannot be opened; check the address, path, user name and password in "
                "[camera] source"
            )
        while capture.grab():
            yield StreamPacket(capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, decode_image)
    finally:
        capture.release()
