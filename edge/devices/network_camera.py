"""A camera backend for RTSP and MJPEG streams. No message of it contains the URL's secrets."""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Generator
from typing import NamedTuple

import cv2

from edge.common.arrays import Array
from edge.common.images import Frame
from edge.common.stream_url import redact_url
from edge.devices.camera import FRAME_TIMEOUT_S
from edge.devices.capture_clock import CaptureClock
from edge.errors import DeviceError

# To connect, wait for a key frame and measure the stream's rate.
OPEN_TIMEOUT_S = 8.0
# A frame that arrives later than this, beyond the stream's least delay, is dropped.
MAX_FRAME_DELAY_S = 0.3


class StreamPacket(NamedTuple):
    """One received frame.

    Attributes:
        timestamp_s: The sender's time for the frame, or 0 if it gives none.
        decode_image: Returns the BGR image, or None if it is damaged. Valid until the next packet.
    """

    timestamp_s: float
    decode_image: Callable[[], Array | None]


type PacketStream = Generator[StreamPacket]


class NetworkCamera:
    """A `Camera` whose thread receives a stream continuously, so that no frame waits in a buffer.

    It does not reconnect. A dropped or delayed stream is a fault, which ends the robot's task.

    Args:
        url: Names the camera in messages.
        packets: Connects on first use. It raises DeviceError with a text that has no secrets.
        width_px: Wider frames are reduced to this width.
        latency_s: The stream's least delay from capture to arrival, which cannot be observed.

    Raises:
        DeviceError: The stream does not deliver frames in real time.
    """

    is_live = True
    lens = None

    def __init__(self, url: str, packets: PacketStream, *, width_px: int, latency_s: float) -> None:
        self._name = redact_url(url)
        self._width_px = width_px
        self._latency_s = latency_s
        self._condition = threading.Condition()
        self._requested_time_s = math.inf
        self._frame: Frame | None = None
        self._fault: str | None = None
        self._timely_arrival_time_s = -math.inf
        self._arrival_time_s = -math.inf
        self._is_closed = False
        threading.Thread(
            target=self._receive_packets, args=(packets,), name="camera-stream", daemon=True
        ).start()
        with self._condition:
            self._condition.wait_for(
                lambda: self._fault or self._timely_arrival_time_s > -math.inf, OPEN_TIMEOUT_S
            )
        try:
            self._check_stream()
        except DeviceError:
            self.close()
            raise

    def read_frame(self, not_before_s: float, *, full_resolution: bool = False) -> Frame:
        start_time_s = max(not_before_s + self._latency_s, time.monotonic())
        with self._condition:
            self._frame = None
            self._requested_time_s = not_before_s
            while (frame := self._frame) is None:
                self._check_stream()
                if time.monotonic() > start_time_s + FRAME_TIMEOUT_S + MAX_FRAME_DELAY_S:
                    raise DeviceError(f"the camera {self._name} sends damaged frames; restart it")
                self._condition.wait(FRAME_TIMEOUT_S / 10)
        height_px, width_px = frame.bgr.shape[:2]
        if full_resolution or width_px <= self._width_px:
            return frame
        size_px = (self._width_px, max(round(height_px * self._width_px / width_px), 1))
        return Frame(cv2.resize(frame.bgr, size_px, interpolation=cv2.INTER_AREA), frame.time_s)

    def close(self) -> None:
        """The thread disconnects when its current read returns or times out."""
        self._is_closed = True

    def _check_stream(self) -> None:
        if self._fault:
            raise DeviceError(f"the camera {self._name} {self._fault}")
        now_s = time.monotonic()
        if now_s - self._timely_arrival_time_s <= FRAME_TIMEOUT_S:
            return
        if now_s - self._arrival_time_s <= FRAME_TIMEOUT_S / 2:
            raise DeviceError(
                f"the camera {self._name} does not deliver its frames in real time; lower its "
                "resolution or frame rate, or use a cable"
            )
        raise DeviceError(f"the camera {self._name} sends no frames; check it and the network")

    def _receive_packets(self, packets: PacketStream) -> None:
        fault = "has ended its stream; check it and the network"
        clock = CaptureClock()
        try:
            with contextlib.closing(packets):
                for packet in packets:
                    if self._is_closed:
                        break
                    self._handle_packet(packet, clock)
        except DeviceError as error:
            fault = str(error)
        except Exception as error:  # a library's message or traceback can quote the URL
            fault = f"has failed with {type(error).__name__}; check [camera] source"
        with self._condition:
            self._fault = fault
            self._condition.notify()

    def _handle_packet(self, packet: StreamPacket, clock: CaptureClock) -> None:
        self._arrival_time_s = arrival_time_s = time.monotonic()
        estimate_s = clock.estimate_capture_time_s(arrival_time_s, packet.timestamp_s)
        if estimate_s is None or arrival_time_s - estimate_s > MAX_FRAME_DELAY_S:
            return
        capture_time_s = estimate_s - self._latency_s
        with self._condition:
            is_first = self._timely_arrival_time_s == -math.inf
            self._timely_arrival_time_s = arrival_time_s
            # Only a frame that a reader waits for is decoded.
            if capture_time_s >= self._requested_time_s:
                bgr = packet.decode_image()
                if bgr is not None:
                    self._frame = Frame(bgr, capture_time_s)
                    self._requested_time_s = math.inf
                    self._condition.notify()
            elif is_first:
                self._condition.notify()
