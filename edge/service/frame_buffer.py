"""The recent frames and the current perception request, shared between threads."""

import math
import threading
import time
from collections import deque

from edge.common.images import Frame
from edge.messages.outputs import SUSPEND_PERCEPTION, PerceptionRequest
from edge.service.frame_selection import MAX_FRAME_COUNT, get_frame_interval_s, select_frame_index

# A preview keeps suspended perception running for this long, and shows no older frame.
PREVIEW_DURATION_S = 1.5
WAIT_TIMEOUT_S = 5.0


class FrameBuffer:
    """The camera worker adds frames; the perception worker takes those that `request` asks for."""

    def __init__(self) -> None:
        self._condition = threading.Condition()
        self._frames: deque[Frame] = deque(maxlen=MAX_FRAME_COUNT)
        self._request = SUSPEND_PERCEPTION
        self._preview_end_time_s = -math.inf

    @property
    def request(self) -> PerceptionRequest:
        """The current request. It is a new object whenever perception must restart."""
        return self._request

    @property
    def frame_interval_s(self) -> float:
        """How often the camera worker should add a frame."""
        return get_frame_interval_s(self._request)

    def set_request(self, request: PerceptionRequest) -> None:
        """Replace the current request, and wake the thread that waits for frames."""
        with self._condition:
            self._request = request
            self._condition.notify()

    def cancel_request(self, request: PerceptionRequest) -> None:
        """Suspend perception, unless another request has replaced `request`."""
        with self._condition:
            if self._request is request:
                self._request = SUSPEND_PERCEPTION

    def add_frame(self, frame: Frame) -> None:
        """Buffer `frame`, and wake the waiting thread if a request or a preview needs it."""
        with self._condition:
            self._frames.append(frame)
            if self._request.start_time_s is not None or frame.time_s < self._preview_end_time_s:
                self._condition.notify()

    def get_preview_frame(self) -> Frame | None:
        """Return the newest frame if it is recent, and run perception for PREVIEW_DURATION_S."""
        with self._condition:
            now_s = time.monotonic()
            self._preview_end_time_s = now_s + PREVIEW_DURATION_S
            self._condition.notify()
            if self._frames and now_s - self._frames[-1].time_s <= PREVIEW_DURATION_S:
                return self._frames[-1]
            return None

    def take_frame(self, request: PerceptionRequest, last_frame_time_s: float) -> Frame | None:
        """Return the frame to process for `request` after the one at `last_frame_time_s`.

        If there is none, wait for a change and return None, so that the caller checks again.
        """
        with self._condition:
            if self._request is not request:
                return None
            frame = self._select_frame(last_frame_time_s)
            if frame is None:
                self._condition.wait(WAIT_TIMEOUT_S)
            return frame

    def _select_frame(self, last_frame_time_s: float) -> Frame | None:
        request = self._request
        is_suspended = request.start_time_s is None
        if is_suspended and time.monotonic() > self._preview_end_time_s:
            return None
        frame_times_s = [frame.time_s for frame in self._frames]
        index = select_frame_index(request, frame_times_s, last_frame_time_s)
        return None if index is None else self._frames[index]
