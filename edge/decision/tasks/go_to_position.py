"""A drive to coordinates that a program gives."""

from typing import override

from edge.decision.tasks.navigation import NavigationTask
from edge.messages.inputs import PointingObservation
from firmware_bridge.geometry import Point


class GoToPositionTask(NavigationTask):
    """Drives to the request's `target`, once a frame has shown whom to keep clear of."""

    @override
    def _choose_target(
        self, observation: PointingObservation, person_positions: list[Point]
    ) -> None:
        assert self.request and self.request.target is not None
        self._drive_to(self.start_pose.to_world(self.request.target), user_position=None)
