"""The base class of the tasks that must tell which of the people in view has called."""

from abc import abstractmethod
from typing import override

from edge.decision.tasks.searching import SearchingTask
from edge.messages.inputs import PointingObservation
from edge.pointing.result import PointingReason, PointingResult
from firmware_bridge.geometry import Point
from firmware_bridge.reasons import StopReason


class CallerTask(SearchingTask):
    """Looks until one person faces the robot, and is alone or holds out an arm."""

    @abstractmethod
    def _approach_caller(self, observation: PointingObservation, position: Point) -> None:
        """Call `_drive_to`. The caller is the first person of `observation`, at `position`."""

    @override
    def _choose_target(
        self, observation: PointingObservation, person_positions: list[Point]
    ) -> None:
        if _is_user_unambiguous(observation.result):
            self._approach_caller(observation, person_positions[0])

    @override
    def _refuse_gesture(self, result: PointingResult) -> None:
        if result.standing_person_count > 1:
            self.abort(StopReason.SEVERAL_PEOPLE)
        else:
            super()._refuse_gesture(result)


def _is_user_unambiguous(result: PointingResult) -> bool:
    if result.user is None or not result.is_user_confirmed:
        return False
    if result.reason in (PointingReason.BACK_TURNED, PointingReason.TWO_PEOPLE):
        return False
    return result.standing_person_count == 1 or result.arm is not None
