"""The service's interface to the field log."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import msgspec

from edge.common.arrays import Array
from edge.config import Config
from edge.fieldlog import encoding, records
from edge.fieldlog.clock import LogClock
from edge.fieldlog.entries import Entry, TimeSpan, Topic, to_nanoseconds
from edge.fieldlog.paths import get_log_directory
from edge.fieldlog.repeat_limiter import RepeatLimiter
from edge.fieldlog.run_header import build_run_record
from edge.fieldlog.scene_recorder import RecordFactory, SceneEntry, SceneRecorder
from edge.fieldlog.store import LogStore
from edge.geometry.camera import CameraModel
from edge.messages.events import LogLostEvent, LogReadyEvent
from edge.messages.inputs import DecisionInput
from edge.messages.outputs import DecisionOutput
from edge.messages.state import DecisionState
from firmware_bridge.events import Event
from firmware_bridge.protocol import BaseState, RangeScan, SensorReport

logger = logging.getLogger(__name__)

WRITE_INTERVAL_S = 1.0
RETRY_INTERVAL_S = 30.0
REPEAT_CHECK_INTERVAL_S = 60.0
CLOSE_TIMEOUT_S = 3.0
MAX_QUEUED_ENTRIES = 20_000  # beyond this, the oldest are dropped
MAX_QUEUED_MEDIA_BYTES = 30_000_000  # beyond this, new frames, sound and scans are dropped
BYTES_PER_MEGABYTE = 10**6

# The hook converts NumPy's scalars and arrays.
_encode_json = msgspec.json.Encoder(enc_hook=lambda value: value.tolist()).encode


class _QueuedEntry(NamedTuple):
    monotonic_ns: int
    topic: Topic
    # JSON; or, for a record that is slow to build or holds a Unix time, a function that the log's
    # thread calls.
    content: bytes | RecordFactory


class LogRecorder:
    """Queues records, which its own thread writes to disk at most once a second.

    The `record_*` methods may be called from any thread. They do not wait for the disk, and a disk
    error does not reach their caller. With `[log] quota_mb = 0` nothing is recorded. All times are
    `time.monotonic()` seconds.

    Args:
        config: The service's config, which also goes into the header of each file.
        publish_event: Called on the log's thread with a `LogLostEvent` when writing starts to
            fail, and with a `LogReadyEvent` when it works again.
        clock: Replaces the conversion to Unix time, for a simulation.
    """

    def __init__(
        self, config: Config, publish_event: Callable[[Event], None], clock: LogClock | None = None
    ) -> None:
        self._config = config
        self._publish_event = publish_event
        self._is_enabled = config.log.quota_mb > 0
        quota_bytes = round(config.log.quota_mb * BYTES_PER_MEGABYTE)
        self._store = LogStore(get_log_directory(config.log), quota_bytes, clock)
        self._repeat_limiter = RepeatLimiter()
        self._scene = SceneRecorder(config.base.camera_ahead_m)
        self._queue: deque[_QueuedEntry] = deque(maxlen=MAX_QUEUED_ENTRIES)
        self._queued_media_bytes = 0
        self._step_count = 0
        self._is_failing = False
        self._wake_requested = threading.Event()
        self._shutdown_requested = threading.Event()
        self._thread: threading.Thread | None = None

    def start(self, *, hfov_deg: float, is_camera_live: bool) -> None:
        """Start writing. The arguments, which a replay needs, are those of the state machine."""
        if self._is_enabled:
            self._thread = threading.Thread(
                target=self._run_writer, args=(hfov_deg, is_camera_live), name="log", daemon=True
            )
            self._thread.start()

    def close(self) -> None:
        """Write what is queued and finish the file, waiting for up to CLOSE_TIMEOUT_S."""
        self._record_repeat_counts(now_s=math.inf)
        self._shutdown_requested.set()
        self._wake_requested.set()
        if self._thread:
            self._thread.join(CLOSE_TIMEOUT_S)

    def is_erased(self, start_time_s: float, end_time_s: float | None = None) -> bool:
        """Return whether `log forget` has erased any of a span since the recorder was created.

        The caller must then discard what it remembers of that span, or it would be logged again.
        This lists the log directory once.

        Args:
            start_time_s: The start of the span.
            end_time_s: Its end; by default the span is an instant.
        """
        if not self._is_enabled:
            return False
        start_ns = to_nanoseconds(start_time_s)
        end_ns = start_ns if end_time_s is None else to_nanoseconds(end_time_s)
        self._store.erasure_monitor.refresh_markers()
        return self._store.erasure_monitor.is_erased(TimeSpan(start_ns, end_ns))

    def record_event(self, event: Event) -> None:
        """The log's event sink. A fault or a recovery that keeps recurring is only counted."""
        time_s = time.monotonic() if event.time_s is None else event.time_s
        self._record_repeat_counts(time_s)
        if self._repeat_limiter.admit_event(event, time_s):
            self._enqueue_record(Topic.EVENTS, event, time_s)

    def record_decision_step(
        self,
        *,
        now_s: float,
        decision_input: DecisionInput | None,
        outputs: Sequence[DecisionOutput],
        initial_state: DecisionState | None,
    ) -> None:
        """Record a step of a task, and the poses, people and targets in it.

        Call this from one thread only. The arguments are those of `records.DecisionRecord`.
        """
        self._step_count += 1
        record = records.DecisionRecord(
            step_number=self._step_count,
            now_s=now_s,
            decision_input=decision_input,
            outputs=outputs,
            initial_state=initial_state,
        )
        self._enqueue_record(Topic.DECISION, record, now_s)
        if isinstance(decision_input, BaseState):
            pose = encoding.build_spatial_pose(decision_input.pose)
            self._enqueue_record(
                Topic.ODOMETRY,
                lambda timestamp: records.OdometryRecord(timestamp=timestamp, pose=pose),
                decision_input.time_s,
            )
        self._enqueue_scene_entries(self._scene.convert_decision_step(record))

    def record_sensor_report(self, report: SensorReport) -> None:
        """Record a scan or a plan. Call it only during a task, on the thread of the steps."""
        size_bytes = len(report.encoded_points) if isinstance(report, RangeScan) else 0
        if self._is_enabled and self._reserve_media_bytes(size_bytes):
            self._enqueue_scene_entries(self._scene.convert_sensor_report(report))

    def record_camera(self, camera: CameraModel, size_px: tuple[int, int], time_s: float) -> None:
        """Record the mount and the calibration of a frame whose width and height are `size_px`."""
        self._enqueue_scene_entries(self._scene.convert_camera(camera, size_px, time_s))

    def record_timing(self, stage: str, duration_s: float) -> None:
        """Log that `stage` has just taken `duration_s`, rounded to 0.1 ms."""
        record = records.TimingRecord(stage=stage, duration_ms=round(duration_s * 1000, 1))
        self._enqueue_record(Topic.TIMINGS, record, time.monotonic())

    def record_estimate(self, record: records.EstimateRecord) -> None:
        """Record the result for a frame. A replay expects it after that frame's `record_frame`."""
        self._enqueue_record(Topic.ESTIMATES, record, record.time_s)

    def record_steering(self, record: records.SteeringRecord) -> None:
        """Log `record` at its own `time_s`."""
        self._enqueue_record(Topic.STEERING, record, record.time_s)

    def record_health(self, record: records.HealthRecord) -> None:
        """Log `record` at the current time."""
        self._enqueue_record(Topic.HEALTH, record, time.monotonic())

    def record_frame(
        self,
        *,
        bgr: Array,
        depth_m: Array | None,
        capture_time_s: float,
        camera: records.CameraRecord,
        is_first: bool,
    ) -> None:
        """Record a frame if `[log] pictures` is set. It is encoded later, so do not modify it.

        Args:
            bgr: The 8-bit color image.
            depth_m: The aligned depth image, if the camera has one.
            capture_time_s: When the camera captured the frame.
            camera: The camera model with which the frame was analyzed.
            is_first: The pointing stream was restarted for this frame.
        """

        def build_picture_record(timestamp: records.Timestamp) -> records.PictureRecord:
            return records.PictureRecord(
                timestamp=timestamp,
                data=encoding.encode_png(bgr),
                time_s=capture_time_s,
                is_first=is_first,
                camera=camera,
            )

        if not self._config.log.pictures or not self._reserve_media_bytes(bgr.nbytes):
            return
        if depth_m is not None:
            self._enqueue_record(
                Topic.DEPTH,
                lambda timestamp: records.ImageRecord(
                    timestamp=timestamp, data=encoding.encode_depth_png(depth_m)
                ),
                capture_time_s,
            )
        self._enqueue_record(Topic.PICTURE, build_picture_record, capture_time_s)

    def record_sound(self, samples: Array, *, sample_rate_hz: int, end_time_s: float) -> None:
        """Record 16-bit mono `samples` that end at `end_time_s`, if `[log] sound` is set."""
        if not self._config.log.sound or not self._reserve_media_bytes(samples.nbytes):
            return
        data = samples.tobytes()
        duration_s = len(samples) / sample_rate_hz
        self._enqueue_record(
            Topic.SOUND,
            lambda timestamp: records.SoundRecord(
                timestamp=timestamp, data=data, sample_rate_hz=sample_rate_hz, duration_s=duration_s
            ),
            end_time_s - duration_s,
        )

    def _record_repeat_counts(self, now_s: float) -> None:
        for event in self._repeat_limiter.close_expired_windows(now_s):
            self._enqueue_record(Topic.EVENTS, event, time.monotonic())

    def _reserve_media_bytes(self, size_bytes: int) -> bool:
        self._queued_media_bytes += size_bytes
        return self._queued_media_bytes < MAX_QUEUED_MEDIA_BYTES

    def _enqueue_scene_entries(self, entries: Iterable[SceneEntry]) -> None:
        for entry in entries if self._is_enabled else ():
            self._enqueue_record(*entry)

    def _enqueue_record(
        self, topic: Topic, record: msgspec.Struct | RecordFactory, time_s: float
    ) -> None:
        if not self._is_enabled:
            return
        # Encode now, since the caller may go on to modify what the record refers to.
        content = _encode_json(record) if isinstance(record, msgspec.Struct) else record
        self._queue.append(_QueuedEntry(to_nanoseconds(time_s), topic, content))
        self._wake_requested.set()

    def _run_writer(self, hfov_deg: float, is_camera_live: bool) -> None:
        header = _encode_json(
            build_run_record(self._config, hfov_deg=hfov_deg, is_camera_live=is_camera_live)
        )
        while not self._shutdown_requested.is_set():
            has_repeats = self._repeat_limiter.has_open_window
            self._wake_requested.wait(REPEAT_CHECK_INTERVAL_S if has_repeats else None)
            # Collect entries for a while: few large writes wear an SD card less.
            self._shutdown_requested.wait(
                RETRY_INTERVAL_S if self._is_failing else WRITE_INTERVAL_S
            )
            self._wake_requested.clear()
            self._record_repeat_counts(time.monotonic())
            self._write_queued_entries(header)
        self._write_queued_entries(header)
        self._store.close()

    def _write_queued_entries(self, header: bytes) -> None:
        queued_entries = [self._queue.popleft() for _ in range(len(self._queue))]
        self._store.clock.synchronize()
        entries = [self._build_entry(queued_entry) for queued_entry in queued_entries]
        self._queued_media_bytes = 0
        if not entries:
            return
        try:
            self._store.append_entries(entries, header)
        except OSError as error:
            logger.info("cannot write %d log entries: %s", len(entries), error)
            if not self._is_failing:
                cause = f"cannot write in {self._store.directory}: {error.strerror}"
                self._publish_event(
                    LogLostEvent(message=f"{cause}; the robot goes on without a log")
                )
            self._is_failing = True
        else:
            if self._is_failing:
                self._publish_event(LogReadyEvent(message="the log is being written again"))
            self._is_failing = False

    def _build_entry(self, queued_entry: _QueuedEntry) -> Entry:
        monotonic_ns, topic, content = queued_entry
        if not isinstance(content, bytes):
            timestamp = encoding.build_timestamp(self._store.clock.to_unix_ns(monotonic_ns))
            content = _encode_json(content(timestamp=timestamp))
        return Entry(monotonic_ns, topic, content)
