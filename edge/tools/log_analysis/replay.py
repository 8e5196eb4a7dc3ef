"""Runs a log's recorded inputs through the present code, and finds the outputs that differ."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from edge.common.arrays import Array
from edge.common.images import Frame
from edge.config import Config
from edge.decision.state_machine import DecisionStateMachine
from edge.errors import InputError
from edge.fieldlog.encoding import decode_depth_png, decode_png
from edge.fieldlog.entries import Topic
from edge.fieldlog.reader import DecodedEntry, read_log, report_damage
from edge.fieldlog.records import DecisionRecord
from edge.fieldlog.scanner import Damage, DamageKind
from edge.geometry.camera import CameraModel
from edge.pointing.estimator import PointingEstimator
from edge.pointing.result import PointingResult
from edge.pointing.stream import PointingStream
from edge.tools.log_analysis.logged_camera import restore_logged_frame
from edge.tools.log_analysis.released_models import load_recorded_estimator

logger = logging.getLogger(__name__)

NUMBER_TOLERANCE = 1e-9  # another processor rounds differently
TARGET_TOLERANCE_M = 0.02  # depth is logged in whole millimeters
COMPARED_ESTIMATE_KEYS = ("status", "reason", "target")
REPLAYED_TOPICS = (Topic.RUN, Topic.DECISION, Topic.DEPTH, Topic.PICTURE, Topic.ESTIMATES)

type JsonObject = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Difference:
    """An output that the present code does not reproduce.

    Attributes:
        time_ns: The Unix time of the log entry.
        stage: "decision" or "estimates".
        recorded: The logged output, as JSON-compatible values.
        replayed: The present code's output, likewise.
    """

    time_ns: int
    stage: str
    recorded: Any
    replayed: Any


class _Mismatch(NamedTuple):
    recorded: Any
    replayed: Any


class _FrameResult(NamedTuple):
    capture_time_s: float
    result: PointingResult


class LogReplayer:
    """Replays the decision state machine and, if the log has pictures, the pointing pipeline.

    Args:
        config: Replaces the config in the log.
    """

    def __init__(self, config: Config | None = None) -> None:
        self._config_override = config
        self._decision = _DecisionReplayer()
        self._pointing = _PointingReplayer()

    @property
    def step_count(self) -> int:
        """How many decision steps have been compared."""
        return self._decision.step_count

    @property
    def frame_count(self) -> int:
        """How many frames have been compared."""
        return self._pointing.frame_count

    def find_differences(self, files: Sequence[Path]) -> Iterator[Difference]:
        """Yield each task's first differing step, and each differing frame.

        Raises:
            InputError: A file or an entry cannot be read.
        """
        for path in files:
            entries = read_log([path], REPLAYED_TOPICS, self._handle_damage)
            for index, entry in enumerate(entries):
                if index == 0 and entry.topic != Topic.RUN:
                    logger.warning("%s is not replayed: its header, with the config, is lost", path)
                    self._pointing.reset_stream()
                    break
                try:
                    mismatch = self._replay_entry(entry)
                except (ValueError, LookupError, TypeError) as error:
                    raise InputError(
                        f"a {entry.topic} entry of {path} cannot be replayed: {error}"
                    ) from error
                if mismatch:
                    yield Difference(
                        time_ns=entry.time_ns,
                        stage=entry.topic.removeprefix("/"),
                        recorded=mismatch.recorded,
                        replayed=mismatch.replayed,
                    )

    def _replay_entry(self, entry: DecodedEntry) -> _Mismatch | None:
        match entry.topic:
            case Topic.RUN:
                config = self._config_override or msgspec.convert(entry.value["config"], Config)
                self._decision.set_run(entry.value, config)
                self._pointing.set_run(entry.value, config)
            case Topic.DECISION:
                return self._decision.compare_step(entry.value)
            case Topic.DEPTH:
                self._pointing.set_depth(entry.value)
            case Topic.PICTURE:
                self._pointing.process_picture(entry.value)
            case Topic.ESTIMATES:
                return self._pointing.compare_estimate(entry.value)
        return None

    def _handle_damage(self, path: Path, damage: Damage) -> None:
        report_damage(path, damage)
        if damage.kind is not DamageKind.METADATA:
            self._pointing.reset_stream()  # lost decision steps show in the step numbers


class _DecisionReplayer:
    """Replays each task from the state that is logged with its first step."""

    def __init__(self) -> None:
        self.step_count = 0
        self._header: JsonObject = {}
        self._config = Config()
        self._state_machine: DecisionStateMachine | None = None
        self._last_step_number = 0

    def set_run(self, header: JsonObject, config: Config) -> None:
        self._header = header
        self._config = config

    def compare_step(self, message: JsonObject) -> _Mismatch | None:
        step = msgspec.convert(message, DecisionRecord)
        if step.initial_state is not None:
            self._state_machine = DecisionStateMachine(
                self._config,
                hfov_deg=self._header["hfov_deg"],
                has_live_camera=self._header["live_camera"],
                state=step.initial_state,
            )
        elif step.step_number != self._last_step_number + 1:
            self._state_machine = None  # earlier steps were erased, damaged or evicted
        self._last_step_number = step.step_number
        if self._state_machine is None:
            return None
        self.step_count += 1
        outputs = self._state_machine.step(step.decision_input, step.now_s)
        replayed_outputs = msgspec.json.decode(msgspec.json.encode(outputs))
        if _is_reproduced(step.outputs, replayed_outputs):
            return None
        # The task's later inputs are the base's response to the recorded outputs, not to these.
        self._state_machine = None
        return _Mismatch(step.outputs, replayed_outputs)


class _PointingReplayer:
    """Replays frames, each of which is logged as /depth (optional), /picture and /estimates."""

    def __init__(self) -> None:
        self.frame_count = 0
        self._config = Config()
        self._release: str | None = None
        self._estimators: dict[tuple[str, str | None, str | None], PointingEstimator] = {}
        self._stream: PointingStream | None = None
        self._depth_m: Array | None = None
        self._last_frame: _FrameResult | None = None

    def set_run(self, run: JsonObject, config: Config) -> None:
        self._release = run.get("versions", {}).get("yonder-robot")
        self._config = config

    def reset_stream(self) -> None:
        """Skip frames until the stream next starts: each result depends on the frames before."""
        self._stream = None
        self._depth_m = None

    def set_depth(self, message: JsonObject) -> None:
        self._depth_m = decode_depth_png(message["data"])

    def process_picture(self, message: JsonObject) -> None:
        if message["first"] or self._stream:
            frame = Frame(decode_png(message["data"]), message["time_s"], self._depth_m)
            camera, frame = restore_logged_frame(message["camera"], frame)
            if message["first"] or not self._stream:
                self._stream = self._create_stream(camera)
            result = self._stream.update(frame.bgr, frame.time_s, frame.depth_m)
            self._last_frame = _FrameResult(frame.time_s, result)
        self._depth_m = None

    def compare_estimate(self, recorded: JsonObject) -> _Mismatch | None:
        if self._last_frame is None or self._last_frame.capture_time_s != recorded["time_s"]:
            self.reset_stream()  # this estimate's picture is not in the log
            return None
        self.frame_count += 1
        replayed = msgspec.to_builtins(self._last_frame.result.as_dict())
        distance_m = math.dist(replayed["target"] or (0, 0), recorded["target"] or (0, 0))
        if replayed["reason"] == recorded["reason"] and distance_m <= TARGET_TOLERANCE_M:
            return None
        return _Mismatch(
            recorded={key: recorded[key] for key in COMPARED_ESTIMATE_KEYS},
            replayed={key: replayed[key] for key in COMPARED_ESTIMATE_KEYS},
        )

    def _create_stream(self, camera: CameraModel) -> PointingStream:
        pointing = self._config.pointing
        key = (pointing.method, pointing.models, self._release)
        if key not in self._estimators:
            self._estimators[key] = load_recorded_estimator(*key)
        return self._estimators[key].stream(camera, **pointing.user_parameters)


def _is_reproduced(recorded: Any, replayed: Any) -> bool:
    """Compare JSON values. A key that only `replayed` has was added since, and is ignored."""
    if isinstance(recorded, dict) and isinstance(replayed, dict):
        return all(
            key in replayed and _is_reproduced(value, replayed[key])
            for key, value in recorded.items()
        )
    if isinstance(recorded, list) and isinstance(replayed, list):
        return len(recorded) == len(replayed) and all(map(_is_reproduced, recorded, replayed))
    if isinstance(recorded, float) and isinstance(replayed, float):
        return abs(recorded - replayed) <= NUMBER_TOLERANCE
    return bool(recorded == replayed)
