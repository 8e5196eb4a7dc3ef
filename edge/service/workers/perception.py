"""Turns buffered frames into inputs for the decision."""

import math
import time
from typing import override

from edge.common.images import Frame
from edge.errors import YonderError
from edge.fieldlog.recorder import LogRecorder
from edge.geometry.camera import CameraModel
from edge.messages.control import Preview
from edge.messages.inputs import PerceptionFailure, PointingObservation
from edge.messages.outputs import PerceptionMode, PerceptionRequest
from edge.pointing.result import NO_PERSON_RESULT
from edge.service.frame_buffer import FrameBuffer
from edge.service.log_records import record_pointing_frame
from edge.service.perception import FrameProcessor, PerceptionModels
from edge.service.worker import SubmitFunction, Worker
from edge.service.workers.camera import CameraWorker

# A preview shows the people of an observation that is at most this much older than its frame.
MAX_PREVIEW_RESULT_AGE_S = 0.6


class PerceptionWorker(Worker):
    """Sleeps until there is a perception request or a preview, then processes frames.

    Attributes:
        latest_observation: That of the last frame that was processed for pointing.
    """

    def __init__(
        self,
        *,
        models: PerceptionModels,
        camera_worker: CameraWorker,
        frame_buffer: FrameBuffer,
        submit: SubmitFunction,
        recorder: LogRecorder,
    ) -> None:
        super().__init__("perception", submit)
        self._models = models
        self._camera_worker = camera_worker
        self._frame_buffer = frame_buffer
        self._recorder = recorder
        self.latest_observation = PointingObservation(time_s=-math.inf, result=NO_PERSON_RESULT)

    def set_request(self, request: PerceptionRequest) -> None:
        """Replace the request that selects which frames are analyzed, and how."""
        self._frame_buffer.set_request(request)

    def get_preview(self) -> Preview | None:
        """See RobotControl."""
        frame = self._frame_buffer.get_preview_frame()
        if frame is None:
            return None
        observation = self.latest_observation
        is_recent = frame.time_s - observation.time_s < MAX_PREVIEW_RESULT_AGE_S
        result = observation.result if is_recent else NO_PERSON_RESULT
        return Preview(frame, self._camera_worker.camera_model, result)

    @override
    def close(self) -> None:
        self._shutdown_requested.set()
        self.set_request(PerceptionRequest(start_time_s=None))  # a new request wakes the thread
        super().close()

    @override
    def _run(self) -> None:
        while self.is_running:
            request = self._frame_buffer.request
            camera = self._camera_worker.camera_model
            try:
                with self._models.open_processor(request.mode, camera) as process_frame:
                    self._serve_request(request, camera, process_frame)
            except YonderError as error:
                if request.mode is PerceptionMode.POINTING:
                    raise  # without it the robot cannot see people
                self._submit(PerceptionFailure(message=str(error)))
                self._frame_buffer.cancel_request(request)

    def _serve_request(
        self, request: PerceptionRequest, camera: CameraModel, process_frame: FrameProcessor
    ) -> None:
        """Process frames until the request or the camera's geometry changes."""
        last_frame_time_s = -math.inf
        while self.is_running and self._camera_worker.camera_model == camera:
            latest_request = self._frame_buffer.request
            if latest_request is not request:
                if not latest_request.is_continuation or latest_request.mode is not request.mode:
                    return
                request = latest_request
            self.record_heartbeat()
            frame = self._frame_buffer.take_frame(request, last_frame_time_s)
            if frame is not None:
                is_first = last_frame_time_s == -math.inf
                last_frame_time_s = frame.time_s
                self._process_frame(frame, request, camera, process_frame, is_first=is_first)

    def _process_frame(
        self,
        frame: Frame,
        request: PerceptionRequest,
        camera: CameraModel,
        process_frame: FrameProcessor,
        *,
        is_first: bool,
    ) -> None:
        start_time_s = time.monotonic()
        message = process_frame(frame)
        if isinstance(message, PointingObservation):
            self.latest_observation = message
        is_preview_only = request.start_time_s is None
        if message is None or is_preview_only or self._frame_buffer.request is not request:
            return
        self._recorder.record_timing(request.mode.value, time.monotonic() - start_time_s)
        # The frames of a trip would fill the log.
        if isinstance(message, PointingObservation) and not request.interval_s:
            record_pointing_frame(self._recorder, frame, camera, message.result, is_first=is_first)
        self._submit(message)
