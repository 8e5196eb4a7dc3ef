"""The camera worker and the perception worker in simulated time."""

import contextlib
import math
from collections import deque

from edge.fieldlog.recorder import LogRecorder
from edge.messages.inputs import PerceptionInput, PointingObservation
from edge.messages.outputs import SUSPEND_PERCEPTION, PerceptionRequest
from edge.service.frame_selection import MAX_FRAME_COUNT, select_frame_index
from edge.service.log_records import record_pointing_frame
from edge.service.perception import FrameProcessor, PerceptionModels
from edge.sim.world_camera import NOMINAL_CAMERA, Snapshot, WorldCamera

FRAME_INTERVAL_S = 0.2
# From the start of a frame's analysis to its result. It stands for a small computer's speed.
PROCESSING_DURATION_S = 0.11
# A frame's timestamp is later than its exposure by this much.
TIMESTAMP_ERROR_S = 0.015


class SimulatedPerception:
    """Buffers snapshots of the world, and renders only those that the current request selects.

    Attributes:
        latest_observation: With the figures of its people, for drawing.
        latest_snapshot: The truth of the frame that is being analyzed, or that was last.
    """

    def __init__(
        self, *, models: PerceptionModels, camera: WorldCamera, recorder: LogRecorder
    ) -> None:
        self._models = models
        self._camera = camera
        self._recorder = recorder
        self._snapshots: deque[Snapshot] = deque(maxlen=MAX_FRAME_COUNT)
        self._frame_times_s: deque[float] = deque(maxlen=MAX_FRAME_COUNT)
        self._request = SUSPEND_PERCEPTION
        self._processor_stack = contextlib.ExitStack()
        self._process_frame: FrameProcessor | None = None
        self._last_frame_time_s = -math.inf
        self._pending_message: PerceptionInput | None = None
        self._result_time_s = -math.inf
        self.latest_observation: PointingObservation | None = None
        self.latest_snapshot: Snapshot | None = None

    def is_frame_due(self, now_s: float) -> bool:
        """Return whether the camera captures a frame now."""
        return not self._frame_times_s or now_s >= self._frame_times_s[-1] + FRAME_INTERVAL_S - 0.02

    def add_snapshot(self, snapshot: Snapshot, now_s: float) -> None:
        """Buffer the frame that the camera has captured at `now_s`."""
        self._snapshots.append(snapshot)
        self._frame_times_s.append(now_s + TIMESTAMP_ERROR_S)

    def set_request(self, request: PerceptionRequest) -> None:
        """Replace the request. Unless it is a continuation, perception restarts."""
        self._request = request
        self._pending_message = None
        if not request.is_continuation:
            self.close()

    def poll_message(self, now_s: float) -> PerceptionInput | None:
        """Return a result whose processing has ended, or else start on the next frame."""
        if now_s < self._result_time_s:
            return None
        message = self._pending_message
        self._pending_message = None
        if message is None and self._request.start_time_s is not None:
            index = select_frame_index(self._request, self._frame_times_s, self._last_frame_time_s)
            if index is not None:
                self._analyze_frame(index)
                self._result_time_s = now_s + PROCESSING_DURATION_S
        return message

    def close(self) -> None:
        """Discard the frame processor and what it has tracked."""
        self._processor_stack.close()
        self._process_frame = None
        self._last_frame_time_s = -math.inf

    def _analyze_frame(self, index: int) -> None:
        is_first = self._process_frame is None
        if self._process_frame is None:
            self._process_frame = self._processor_stack.enter_context(
                self._models.open_processor(self._request.mode, NOMINAL_CAMERA)
            )
        self._last_frame_time_s = self._frame_times_s[index]
        self.latest_snapshot = self._snapshots[index]
        frame = self._camera.render_frame(self.latest_snapshot, self._last_frame_time_s)
        message = self._process_frame(frame)
        if isinstance(message, PointingObservation):
            self.latest_observation = message
            if not self._request.interval_s:
                record_pointing_frame(
                    self._recorder, frame, NOMINAL_CAMERA, message.result, is_first=is_first
                )
        self._pending_message = message
