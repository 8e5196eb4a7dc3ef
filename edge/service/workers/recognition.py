"""Runs Vosk on the audio that `SpeechWorker` queues, however far behind a slow board falls."""

import logging
import statistics
import threading
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from itertools import takewhile
from typing import NamedTuple, override

from msgspec.structs import replace

from edge.commands import Command, CommandRequest, RecognitionStage
from edge.config import VoiceConfig
from edge.fieldlog.recorder import LogRecorder
from edge.messages.events import VoiceOverloadedEvent, VoiceReadyEvent
from edge.service.worker import SubmitFunction, Worker
from edge.voice.audio import SAMPLE_RATE_HZ, convert_to_int16
from edge.voice.recognizer import PhraseRecognizer
from edge.voice.segmenter import AudioSegment, merge_segments
from edge.voice.speech_model import load_speech_model, validate_phrase_words
from firmware_bridge.events import Event

logger = logging.getLogger(__name__)

IDLE_WAIT_S = 1.0
MAX_MERGED_SEGMENT_COUNT = 4  # a backlog takes less CPU time in longer segments
# With more lag than this, the speaker may already have taken a recognized command back.
MAX_PROMPT_LAG_S = 0.3
OVERLOAD_LAG_S = 2.0
RECOVERY_TIME_S = 10.0  # without that lag
MAX_LAG_S = 4.0  # a command would be refused as too late, so the backlog is dropped
# Verifying a phrase can take as long as recognizing 20 s of audio. It is skipped on a board that
# needs more than this many seconds for each second, where the lag would approach MAX_LAG_S.
MAX_VERIFYING_LOAD = 0.15
LOAD_INTERVAL_S = 1.0  # of audio
LOAD_INTERVAL_COUNT = 9
OVERLOAD_MESSAGE = (
    f"speech recognition is more than {OVERLOAD_LAG_S:g} s behind, so commands come late or must "
    'be repeated; turn off background sound, set [pointing] method = "cascade", close other '
    "programs, or use a faster board"
)


class CapturedSegment(NamedTuple):
    """A segment, and the `time.monotonic()` of its last sample."""

    segment: AudioSegment
    capture_time_s: float


class LoadMeter:
    """Measures the processing time for each second of audio, without the occasional peaks."""

    def __init__(self) -> None:
        self._loads: deque[float] = deque(maxlen=LOAD_INTERVAL_COUNT)
        self._processing_time_s = 0.0
        self._audio_duration_s = 0.0

    @property
    def load(self) -> float:
        """The median of the recent intervals, or 0 before the first."""
        return statistics.median_low(self._loads or [0.0])

    def add_measurement(self, *, processing_time_s: float, audio_duration_s: float) -> None:
        self._processing_time_s += processing_time_s
        self._audio_duration_s += audio_duration_s
        if self._audio_duration_s >= LOAD_INTERVAL_S:
            self._loads.append(self._processing_time_s / self._audio_duration_s)
            self._processing_time_s = 0.0
            self._audio_duration_s = 0.0


class RecognitionWorker(Worker):
    """Submits command requests, and reports when recognition cannot keep up.

    Raises:
        SetupError: The speech model cannot be loaded.
        InputError: A phrase has a word that the model does not know.
    """

    def __init__(
        self,
        config: VoiceConfig,
        *,
        submit: SubmitFunction,
        publish_event: Callable[[Event], None],
        recorder: LogRecorder,
    ) -> None:
        super().__init__("recognition", submit)
        model = load_speech_model(config.model, config.spoken_language)
        validate_phrase_words(model, config.phrases)
        self._create_recognizer = partial(
            PhraseRecognizer, model, config.phrases, config.spoken_language
        )
        self._recognizer: PhraseRecognizer | None = None
        self._publish_event = publish_event
        self._recorder = recorder
        # None starts a new stream. An item is removed only once it has been processed.
        self._queue: deque[CapturedSegment | None] = deque()
        self._queue_changed = threading.Event()
        self._deferred_requests: list[CommandRequest] = []
        self._release_time_s = 0.0
        self._load_meter = LoadMeter()
        self._has_stop_detector = config.spoken_language.has_stop_detector
        self._last_overload_time_s: float | None = None

    @property
    def is_idle(self) -> bool:
        return not self._queue

    @property
    def lag_s(self) -> float:
        """The age of the oldest audio that has not been recognized yet."""
        oldest = next(filter(None, self._queue.copy()), None)
        return time.monotonic() - oldest.capture_time_s if oldest else 0.0

    def start_stream(self) -> None:
        """Announce that the following segments come from a newly opened microphone."""
        self._queue.append(None)
        self._queue_changed.set()

    def queue_segment(self, captured: CapturedSegment) -> None:
        self._queue.append(captured)
        self._queue_changed.set()

    @override
    def close(self) -> None:
        self._shutdown_requested.set()
        self._queue_changed.set()
        super().close()

    @override
    def _run(self) -> None:
        while self.is_running:
            self.record_heartbeat()
            self._report_overload()
            self._queue_changed.clear()
            if items := list(self._queue.copy()):
                for _ in range(self._process_items(items)):
                    self._queue.popleft()
            elif self.is_running:
                self._queue_changed.wait(IDLE_WAIT_S)

    def _process_items(self, items: list[CapturedSegment | None]) -> int:
        """Process the oldest of the queued items, and return how many."""
        backlog = list(filter(None, takewhile(bool, items)))
        if not backlog:
            self._deferred_requests = []
            self._recognizer = self._create_recognizer()
            return 1
        assert self._recognizer is not None
        if self.lag_s > MAX_LAG_S:
            logger.info("dropping %.1f s of audio", self.lag_s)
            self._deferred_requests = []
            batch = backlog
            requests = self._recognizer.skip_audio(batch[-1].segment.end_time_s)
        else:
            batch = _take_batch(backlog)
            segment = merge_segments([captured.segment for captured in batch])
            # Without the detector, no stop would be heard during the verification.
            self._recognizer.is_verifying = (
                self._has_stop_detector and self._load_meter.load <= MAX_VERIFYING_LOAD
            )
            start_time_s = time.monotonic()
            requests = self._recognizer.process_segment(segment)
            self._load_meter.add_measurement(
                processing_time_s=time.monotonic() - start_time_s,
                audio_duration_s=len(segment.samples) / SAMPLE_RATE_HZ,
            )

        segment, capture_time_s = batch[-1]
        for request in requests:
            logger.debug("recognized %s (%s)", request.command, request.stage)
            age_s = segment.end_time_s - request.time_s
            self._submit_or_defer(replace(request, time_s=capture_time_s - age_s), capture_time_s)
            if request.stage is RecognitionStage.FINAL:
                self._recorder.record_sound(
                    convert_to_int16(self._recognizer.get_recent_samples()),
                    sample_rate_hz=SAMPLE_RATE_HZ,
                    end_time_s=capture_time_s,
                )
        if capture_time_s >= self._release_time_s or len(self._queue) == len(batch):
            while self._deferred_requests:
                self._submit(self._deferred_requests.pop(0))
        return len(batch)

    def _submit_or_defer(self, request: CommandRequest, capture_time_s: float) -> None:
        """Hold a late motion command back until the audio captured so far has been recognized.

        A cancellation in that audio is submitted first, so the command is then ignored.
        """
        now_s = time.monotonic()
        is_safe = request.command is Command.STOP or request.stage is RecognitionStage.RETRACTED
        is_prompt = now_s - capture_time_s <= MAX_PROMPT_LAG_S and not self._deferred_requests
        if is_safe or is_prompt:
            self._submit(request)
        elif request.stage is RecognitionStage.FINAL:
            self._deferred_requests.append(request)
            self._release_time_s = now_s - MAX_PROMPT_LAG_S

    def _report_overload(self) -> None:
        now_s = time.monotonic()
        last_time_s = self._last_overload_time_s
        if self.lag_s > OVERLOAD_LAG_S:
            if last_time_s is None:
                self._publish_event(VoiceOverloadedEvent(message=OVERLOAD_MESSAGE))
            self._last_overload_time_s = now_s
        elif last_time_s is not None and now_s - last_time_s > RECOVERY_TIME_S:
            self._last_overload_time_s = None
            self._publish_event(VoiceReadyEvent())


def _take_batch(backlog: list[CapturedSegment]) -> list[CapturedSegment]:
    """Return the first segments. One without samples ends an utterance, so it is taken alone."""
    batch = takewhile(lambda captured: len(captured.segment.samples) > 0, backlog)
    return list(batch)[:MAX_MERGED_SEGMENT_COUNT] or backlog[:1]
