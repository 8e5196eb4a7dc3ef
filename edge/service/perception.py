"""The models behind each perception mode, as functions from a frame to a decision input."""

import contextlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from edge.common.arrays import Array
from edge.common.images import Frame
from edge.config import Config, StrategyConfig
from edge.errors import InputError, SetupError
from edge.geometry.camera import CameraModel
from edge.geometry.obstacles import build_depth_scan
from edge.geometry.turn_estimation import TurnEstimator
from edge.messages.inputs import (
    ClassificationResult,
    ClassifierKind,
    PerceptionInput,
    PointingObservation,
    ThrowObservation,
    ThrowProgress,
)
from edge.messages.outputs import PerceptionMode
from edge.people.depth import DepthImageSensor
from edge.pointing.estimator import PointingEstimator
from edge.pointing.result import PointingResult
from edge.tracking.appearance import measure_appearances
from firmware_bridge.drivers import is_open_loop_base

# Most robots use neither throws nor strategies, so those modules are imported on first use.
if TYPE_CHECKING:
    from edge.strategy.recogniser import StrategyModel
    from edge.throwing.ball_color import BallColor
    from edge.throwing.watcher import ThrowReader

# Takes the frames of one perception request in order. It returns None if a frame adds nothing.
FrameProcessor = Callable[[Frame], PerceptionInput | None]


class EstimatorStream(Protocol):
    """What perception needs of a PointingStream."""

    def update(self, bgr: Array, time_s: float, depth_m: Array | None, /) -> PointingResult: ...


class Estimator(Protocol):
    """What perception needs of a PointingEstimator."""

    def stream(
        self,
        camera: CameraModel,
        /,
        *,
        user_height_m: float | None,
        aim_origin: float | None,
        aim_reach: float,
        aim_turn_deg: float,
    ) -> EstimatorStream: ...


class PerceptionModels:
    """Loads every perception model that `config` names, so that a bad one fails at start-up.

    Args:
        estimator: Replaces the pointing estimator that `config` names.

    Raises:
        InputError, SetupError: A model is missing, or does not match the config.
    """

    def __init__(self, config: Config, estimator: Estimator | None = None) -> None:
        self._config = config
        self._estimator = estimator or PointingEstimator(
            config.pointing.method, config.pointing.models
        )
        self._turn_estimator: TurnEstimator | None = None
        if is_open_loop_base(config.base):
            self._turn_estimator = TurnEstimator(camera_ahead_m=config.base.camera_ahead_m)
        self._strategy_model = _load_strategy_model(config.strategy)
        self._throw_reader: ThrowReader | None = None
        self._ball_color: BallColor | None = None
        if config.throw.models or config.throw.person:
            self._load_throw_reader()

    def open_processor(
        self, mode: PerceptionMode, camera: CameraModel
    ) -> AbstractContextManager[FrameProcessor]:
        """Start a new stream of frames in `mode`. Raises SetupError if that is not set up."""
        match mode:
            case PerceptionMode.POINTING:
                return contextlib.nullcontext(self._create_pointing_processor(camera))
            case PerceptionMode.THROW:
                return self._open_throw_processor(camera)
            case PerceptionMode.STRATEGY:
                return contextlib.nullcontext(self._create_strategy_processor())

    def _create_pointing_processor(self, camera: CameraModel) -> FrameProcessor:
        stream = self._estimator.stream(camera, **self._config.pointing.user_parameters)

        def process_frame(frame: Frame) -> PointingObservation:
            free_ahead_m = None
            depth_scan = None
            if frame.depth_m is not None:
                sensor = DepthImageSensor(frame.depth_m, camera)
                free_ahead_m = sensor.measure_free_distance_m(self._config.base.radius_m)
                depth_scan = build_depth_scan(
                    frame.depth_m,
                    camera,
                    time_s=frame.time_s,
                    camera_ahead_m=self._config.base.camera_ahead_m,
                )
            camera_turn = None
            if self._turn_estimator:
                camera_turn = self._turn_estimator.measure_turn(frame.bgr, camera, frame.time_s)
            result = stream.update(frame.bgr, frame.time_s, frame.depth_m)
            return PointingObservation(
                time_s=frame.time_s,
                result=result,
                free_ahead_m=free_ahead_m,
                depth_scan=depth_scan,
                camera_turn=camera_turn,
                appearances=measure_appearances(frame.bgr, camera, result),
            )

        return process_frame

    def _load_throw_reader(self) -> "ThrowReader":
        from edge.throwing.watcher import ThrowReader

        if self._throw_reader is None:
            self._throw_reader = ThrowReader(self._config.throw)
        return self._throw_reader

    @contextlib.contextmanager
    def _open_throw_processor(self, camera: CameraModel) -> Iterator[FrameProcessor]:
        from edge.service.throw_watch import open_live_throw_watch

        reader = self._load_throw_reader()
        has_result = False
        with open_live_throw_watch(self._config, reader, camera, self._ball_color) as watcher:

            def process_frame(frame: Frame) -> ThrowObservation | ThrowProgress | None:
                nonlocal has_result
                if has_result:
                    return None
                reading = watcher.update(frame.bgr, frame.time_s, frame.depth_m)
                if reading is None:
                    # A color that finds no throw may be wrong, so the next watch learns it again.
                    self._ball_color = None
                    return ThrowProgress(
                        message=watcher.reason.message,
                        has_detected_throw=watcher.has_detected_throw,
                    )
                has_result = True
                self._ball_color = reading.throw.ball_color
                summary = reading.summary
                return ThrowObservation(
                    intended_zone=summary.intent,
                    probability=summary.intent_probability,
                    thrower_position=summary.thrower,
                    summary=summary,
                )

            yield process_frame

    def _create_strategy_processor(self) -> FrameProcessor:
        if self._strategy_model is None:
            raise SetupError("set [strategy] model to one from `yonder strategy train`")
        episode = self._strategy_model.episode()

        def process_frame(frame: Frame) -> ClassificationResult | None:
            probabilities = episode.see(frame.bgr, frame.time_s)
            if probabilities is None:
                return None
            return ClassificationResult(kind=ClassifierKind.STRATEGY, probabilities=probabilities)

        return process_frame


def _load_strategy_model(config: StrategyConfig) -> "StrategyModel | None":
    if not config.model:
        return None
    from edge.strategy.recogniser import StrategyModel

    model = StrategyModel(Path(config.model))
    model.require_frame_classifier()
    if unknown_labels := set(config.places) - set(model.strategies):
        raise InputError(
            f"[strategy.places] names {min(unknown_labels)!r}; the model knows {model.strategies}"
        )
    return model
