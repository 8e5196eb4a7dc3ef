"""The command "robot watch my throw"."""

from typing import override

from edge.decision.tasks.watching import WatchingTask
from edge.messages.events import ThrowEvent
from edge.messages.inputs import PerceptionInput, ThrowObservation, ThrowProgress
from edge.messages.outputs import PerceptionMode
from firmware_bridge.geometry import Point
from firmware_bridge.protocol import MAX_PERSON_COUNT
from firmware_bridge.reasons import StopReason

MIN_INTENT_PROBABILITY = 0.35


class ThrowTask(WatchingTask):
    """Watches one throw, and drives to the position of the zone that the thrower meant."""

    perception_mode = PerceptionMode.THROW

    _progress = ThrowProgress(message="")

    @override
    def _handle_watch_result(self, message: PerceptionInput) -> None:
        if isinstance(message, ThrowProgress):
            self._last_perception_time_s = self.context.now_s
            self._progress = message
        elif isinstance(message, ThrowObservation):
            self._handle_throw(message)

    @override
    def _check_watch_duration(self, duration_s: float) -> None:
        if duration_s > self.context.config.throw.wait_s and not self._progress.has_detected_throw:
            reason = StopReason.NO_THROW
            self.abort(reason, f"{reason.message}: {self._progress.message}")

    @override
    def _list_keep_clear_positions(
        self, untracked_positions: tuple[Point, ...]
    ) -> tuple[Point, ...]:
        positions = super()._list_keep_clear_positions(untracked_positions)
        if self.context.state.people is None or self._user_position is None:
            return positions
        # The tracker gets no frames during a throw, and may not detect the thrower afterward.
        return (self._user_position, *positions)[:MAX_PERSON_COUNT]

    def _handle_throw(self, throw: ThrowObservation) -> None:
        self.context.emit_output(ThrowEvent.from_summary(throw.summary))
        if throw.probability < MIN_INTENT_PROBABILITY:
            self.abort(StopReason.UNCERTAIN_INTENT)
            return
        self._user_position = self._locate_from_start(throw.thrower_position)
        self.known_positions = (self._user_position,)
        places = self.context.config.throw.places
        destinations = {str(zone): position for zone, position in places.items()}
        self._select_destination(str(throw.intended_zone), destinations, "[throw.places]")
