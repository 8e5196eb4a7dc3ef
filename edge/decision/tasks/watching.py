"""The base class of the tasks that watch a person, then drive to a position from the config."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import ClassVar, override

from edge.decision.positions import convert_to_odometry_frame
from edge.decision.tasks.navigation import NavigationTask
from edge.messages.inputs import PerceptionFailure, PerceptionInput, PointingObservation
from edge.messages.outputs import PerceptionMode, PerceptionRequest
from edge.messages.state import Phase
from firmware_bridge.geometry import Point
from firmware_bridge.reasons import StopReason


class WatchingTask(NavigationTask):
    """Stays in WATCHING until the subclass calls `_select_destination`."""

    initial_phase = Phase.WATCHING
    has_result_event = True
    perception_mode: ClassVar[PerceptionMode]

    _destination: Point

    @override
    def begin(self) -> None:
        request = PerceptionRequest(start_time_s=self.context.now_s, mode=self.perception_mode)
        self.context.emit_output(request)

    @override
    def handle_perception(self, message: PerceptionInput) -> None:
        if self.phase is not Phase.WATCHING:
            super().handle_perception(message)
        elif isinstance(message, PerceptionFailure):
            self.abort(StopReason.PERCEPTION_UNAVAILABLE, message.message)
        else:
            self._handle_watch_result(message)

    @abstractmethod
    def _handle_watch_result(self, message: PerceptionInput) -> None:
        """React to a result of `perception_mode`, and ignore any other."""

    @abstractmethod
    def _check_watch_duration(self, duration_s: float) -> None:
        """Abort the task if it has watched for too long."""

    @override
    def _handle_standing_tick(self) -> None:
        if self.phase is Phase.WATCHING:
            self._check_watch_duration(self.context.now_s - self._look_start_time_s)

    def _select_destination(
        self, label: str, destinations: Mapping[str, Point], table_name: str
    ) -> None:
        """Look for people and then drive to `destinations[label]`, or refuse if there is none.

        Args:
            destinations: Positions in the robot frame at `start_pose`.
            table_name: The config table that they are from, for the refusal's message.
        """
        if label not in destinations:
            message = f"{table_name} has no place for {label}, so the robot stays"
            self.abort(StopReason.NO_DESTINATION, message)
            return
        self._destination = self._locate_from_start(destinations[label])
        self._enter_phase(Phase.LOOKING)
        now_s = self.context.now_s
        self._start_looking(tracking_start_time_s=now_s, min_frame_time_s=now_s)

    def _locate_from_start(self, point: Point) -> Point:
        """Convert a point from the robot frame at `start_pose` to the odometry frame."""
        return convert_to_odometry_frame(point, self.start_pose, self.context.config.base)

    @override
    def _choose_target(
        self, observation: PointingObservation, person_positions: list[Point]
    ) -> None:
        user_in_view = person_positions[0] if observation.result.standing_person_count else None
        self._drive_to(self._destination, self._user_position or user_in_view)
