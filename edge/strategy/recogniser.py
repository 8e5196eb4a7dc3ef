"""Runs a trained strategy model.

The stages are: frame classifier (for video only), Kalman filter, history matrix, strategy
classifier, and a second Kalman filter.
"""

import logging
import math
import reprlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from edge.common.arguments import TimestampChecker, check_color_image, check_path
from edge.common.arrays import Array
from edge.common.images import read_frames
from edge.common.kalman import SteadyStateKalmanFilter
from edge.common.predictions import Predictions, split_into_batches
from edge.errors import InputError
from edge.inference.activations import apply_softmax
from edge.inference.manifest import read_manifest
from edge.inference.runtime import TFLiteModel
from edge.strategy.familiarity import FamiliarityCheck
from edge.strategy.frames import FrameRateLimiter, resize_frame
from edge.strategy.history import HistoryEncoder, build_network_inputs, get_network_input_size
from edge.strategy.model_files import (
    FRAME_CLASSIFIER_FILE_NAME,
    STRATEGY_CLASSIFIER_FILE_NAME,
    STRATEGY_MODEL_FORMAT,
    StrategyManifest,
)
from edge.strategy.sub_task_tables import (
    DEFAULT_COLUMNS,
    TableColumns,
    is_table,
    read_sub_task_table,
)

logger = logging.getLogger(__name__)


class StrategyModel:
    """A trained model. It is not thread-safe, so load one instance for each thread.

    Args:
        folder: The directory that `yonder strategy train` wrote.

    Attributes:
        sub_tasks: The sub-task names, in the order that `Episode.update` expects.
        strategies: The strategy names.

    Raises:
        InputError: The manifest is missing, of a later version, or inconsistent with the network.
        SetupError: A network file cannot be loaded.
    """

    def __init__(self, folder: Path | str) -> None:
        self.directory = check_path("folder", folder)
        self.manifest = read_manifest(self.directory, *STRATEGY_MODEL_FORMAT, StrategyManifest)
        self.sub_tasks = self.manifest.sub_tasks
        self.strategies = self.manifest.strategies
        self._strategy_classifier = TFLiteModel(self.directory / STRATEGY_CLASSIFIER_FILE_NAME)
        frame_classifier_path = self.directory / FRAME_CLASSIFIER_FILE_NAME
        self._frame_classifier = (
            TFLiteModel(frame_classifier_path) if frame_classifier_path.exists() else None
        )
        self._validate_classifier_shape()
        limits = self.manifest.familiarity
        if limits is not None and not limits.has_sub_task_count(len(self.sub_tasks)):
            raise InputError(
                f"later_sub_tasks in the manifest of {self.directory} does not match its "
                f"{len(self.sub_tasks)} sub-tasks; train the model again"
            )
        logger.info("loaded the strategy model %s: strategies=%s", folder, self.strategies)

    def episode(self) -> "Episode":
        """Start an episode with an empty history."""
        return Episode(self)

    def require_frame_classifier(self) -> TFLiteModel:
        """Return the frame classifier. Raise InputError if the model was trained on tables."""
        if self._frame_classifier is None:
            raise InputError(
                f"{self.directory} was trained on tables, so it cannot read video; train a model "
                "on videos"
            )
        return self._frame_classifier

    def classify_frame(self, bgr: Array) -> Array:
        """Return the probability of each sub-task for a uint8 BGR frame of any size."""
        (logits,) = self.require_frame_classifier().run_inference(resize_frame(bgr))
        return apply_softmax(logits.ravel())

    def classify_histories(self, history_matrices: Array) -> Array:
        """Return the unsmoothed probability of each strategy, for each matrix of a batch."""
        (logits,) = self._strategy_classifier.run_each(build_network_inputs(history_matrices))
        return apply_softmax(logits.reshape(len(history_matrices), -1))

    def _validate_classifier_shape(self) -> None:
        inputs = np.zeros(self._strategy_classifier.input_shape, np.float32)
        outputs = self._strategy_classifier.run_inference(inputs)
        expected_input_size = get_network_input_size(len(self.sub_tasks))
        output_sizes = [output.size for output in outputs]
        if inputs.size != expected_input_size or output_sizes != [len(self.strategies)]:
            raise InputError(
                f"the files in {self.directory} do not belong together: the shape of "
                f"{STRATEGY_CLASSIFIER_FILE_NAME} does not match the manifest's "
                f"{len(self.sub_tasks)} sub-tasks and {len(self.strategies)} strategies; train "
                "the model again"
            )


class Episode:
    """Tracks one performance of the task. Create it with `StrategyModel.episode`."""

    def __init__(self, model: StrategyModel) -> None:
        self.history = HistoryEncoder(len(model.sub_tasks))
        self._model = model
        self._rate_limiter = FrameRateLimiter()
        self._timestamp_checker = TimestampChecker()
        self._sub_task_filter = SteadyStateKalmanFilter(model.manifest.sub_task_gain)
        uniform_prior = np.full(len(model.strategies), 1 / len(model.strategies))
        self._strategy_filter = SteadyStateKalmanFilter(model.manifest.strategy_gain, uniform_prior)
        limits = model.manifest.familiarity
        self._familiarity_check = None if limits is None else FamiliarityCheck(limits)

    def update(self, sub_task_chances: ArrayLike) -> dict[str, float]:
        """Add one frame's sub-task probabilities, and return each strategy's probability by name.

        If the episode so far is unlike the training data, each has 0 and "unknown" has 1.

        Args:
            sub_task_chances: One probability for each of `StrategyModel.sub_tasks`, in order.

        Raises:
            InputError: The length is wrong, or a value is negative or not finite.
        """
        model = self._model
        try:
            probabilities = np.asarray(sub_task_chances, float)
        except (TypeError, ValueError):
            probabilities = np.empty(0)
        if (
            probabilities.shape != (len(model.sub_tasks),)
            or not 0 <= probabilities.min() <= probabilities.max() < math.inf
        ):
            raise InputError(
                f"sub_task_chances={reprlib.repr(sub_task_chances)} is invalid; give "
                f"{len(model.sub_tasks)} finite probabilities, none negative, for {model.sub_tasks}"
            )
        predictions = Predictions(
            class_names=model.strategies,
            probabilities=self.process_rows(probabilities[None]),
            times_s=np.array([math.nan]),
        )
        return predictions.to_dicts()[0]

    def process_rows(self, sub_task_probabilities: Array) -> Array:
        """Like `update`, from shape (frames, sub-tasks) to (frames, strategies), unchecked."""
        matrices = self.history.add_frames(self._sub_task_filter.update(sub_task_probabilities))
        probabilities = self._strategy_filter.update(self._model.classify_histories(matrices))
        if self._familiarity_check is None:
            return probabilities
        is_unknown = self._familiarity_check.find_unknown_rows(sub_task_probabilities, matrices)
        return np.where(is_unknown[:, None], 0.0, probabilities)

    def see(self, bgr: Array, time_s: float) -> dict[str, float] | None:
        """Classify a video frame, and pass the result to `update`.

        Args:
            bgr: A uint8 image with shape (height, width, 3).
            time_s: The capture time of the frame.

        Returns:
            Each strategy's probability, or None if the frame was skipped to keep the rate at ten
            frames a second.

        Raises:
            InputError: The model was trained on tables, `bgr` is not such an image, or `time_s` is
                not in seconds or goes backward.
        """
        check_color_image(bgr)
        if not self._rate_limiter.try_accept_frame(self._timestamp_checker.check_time(time_s)):
            return None
        return self.update(self._model.classify_frame(bgr))

    def process_file(
        self, path: Path, columns: TableColumns = DEFAULT_COLUMNS
    ) -> Iterator[Predictions]:
        """Yield batches of the probabilities after each row of a table or each frame of a video.

        A skipped frame repeats the previous result.
        """
        model = self._model
        create_predictions = partial(Predictions, class_names=model.strategies)
        if is_table(path):
            table = read_sub_task_table(path, model.sub_tasks, columns)
            for batch in split_into_batches(len(table.times_s)):
                probabilities = self.process_rows(table.get_probabilities(batch))
                yield create_predictions(probabilities=probabilities, times_s=table.times_s[batch])
            return
        probabilities = np.empty(0)
        for frame in read_frames(path):
            if self._rate_limiter.try_accept_frame(frame.time_s):
                probabilities = self.process_rows(model.classify_frame(frame.bgr)[None])
            yield create_predictions(probabilities=probabilities, times_s=np.array([frame.time_s]))
