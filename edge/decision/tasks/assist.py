"""The command "robot assist me"."""

from typing import override

from edge.common.predictions import UNKNOWN_CLASS
from edge.decision.tasks.watching import WatchingTask
from edge.messages.events import StrategyEvent
from edge.messages.inputs import ClassificationResult, ClassifierKind, PerceptionInput
from edge.messages.outputs import PerceptionMode
from firmware_bridge.reasons import StopReason

# How long one strategy must stay at `[strategy] confidence` or above.
MIN_CONFIDENT_DURATION_S = 1.0


class AssistTask(WatchingTask):
    """Watches a person work, and drives to the position for the strategy that they follow."""

    perception_mode = PerceptionMode.STRATEGY

    _best_label = ""
    _confident_start_time_s: float | None = None

    @override
    def _handle_watch_result(self, message: PerceptionInput) -> None:
        if not isinstance(message, ClassificationResult):
            return
        if message.kind is not ClassifierKind.STRATEGY:
            return
        now_s = self.context.now_s
        settings = self.context.config.strategy
        self._last_perception_time_s = now_s
        self._publish_classification(message, StrategyEvent)

        if message.best_label != self._best_label:
            self._best_label = message.best_label
            self._confident_start_time_s = None
        probability = message.probabilities[self._best_label]
        if self._best_label == UNKNOWN_CLASS or probability < settings.confidence:
            self._confident_start_time_s = None
        elif self._confident_start_time_s is None:
            self._confident_start_time_s = now_s
        elif now_s - self._confident_start_time_s >= MIN_CONFIDENT_DURATION_S:
            self._select_destination(self._best_label, settings.places, "[strategy.places]")

    @override
    def _check_watch_duration(self, duration_s: float) -> None:
        if duration_s > self.context.config.strategy.wait_s:
            self.abort(StopReason.UNCERTAIN_STRATEGY)
