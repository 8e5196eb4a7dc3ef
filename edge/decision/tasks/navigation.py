"""The base class of the tasks that look for people and then drive to a point."""

import math
from abc import abstractmethod
from typing import override

from msgspec.structs import replace

from edge.commands import CommandRequest
from edge.decision.context import DecisionContext
from edge.decision.positions import merge_person_positions
from edge.decision.tasks.task import MOVING_PERCEPTION_INTERVAL_S, Task
from edge.messages.inputs import PointingObservation
from edge.messages.outputs import PerceptionRequest
from edge.messages.state import AimRecord, DriveRecord, Phase
from firmware_bridge.events import ArrivedEvent, DrivingEvent, Event, TripEvent
from firmware_bridge.geometry import Point
from firmware_bridge.reasons import StopReason

# People point while they speak, so frames from before the end of the phrase are used. Those from
# TRACKER_LEAD_S before it prime the tracker, and those from GESTURE_LEAD_S before it count.
TRACKER_LEAD_S = 0.8
GESTURE_LEAD_S = 0.3
MAX_KNOWN_PERSON_COUNT = 10
MIN_FACE_POINT_CHANGE_M = 0.15


class NavigationTask(Task):
    """Looks until `_choose_target` calls `_drive_to`, then keeps the record of the drive."""

    initial_phase = Phase.LOOKING

    def __init__(self, context: DecisionContext, request: CommandRequest | None) -> None:
        super().__init__(context, request)
        self._user_position: Point | None = None
        self._user_id: int | None = None
        self._aim: AimRecord | None = None
        self._look_start_time_s = context.now_s
        self._drive_start_time_s = context.now_s

    @override
    def begin(self) -> None:
        self._start_looking(
            tracking_start_time_s=self.request_time_s - TRACKER_LEAD_S,
            min_frame_time_s=self.request_time_s - GESTURE_LEAD_S,
        )

    @override
    def finish(self, event: Event | None = None) -> None:
        state = self.context.state
        if self.phase is Phase.DRIVING and state.last_drive:
            positions = merge_person_positions(
                self.observed_positions, state.last_drive.person_positions
            )
            state.last_drive = replace(state.last_drive, person_positions=positions)
        super().finish(event)

    @abstractmethod
    def _choose_target(
        self, observation: PointingObservation, person_positions: list[Point]
    ) -> None:
        """Call `_drive_to` if this frame suffices. `person_positions` lists the user first."""

    def _start_looking(self, *, tracking_start_time_s: float, min_frame_time_s: float) -> None:
        """Process frames from the first time on, and act on those from the second time on."""
        self._min_frame_time_s = min_frame_time_s
        self._look_start_time_s = self.context.now_s
        self._last_perception_time_s = self.context.now_s
        self.context.emit_output(PerceptionRequest(start_time_s=tracking_start_time_s))

    def _drive_to(
        self,
        target: Point,
        user_position: Point | None,
        *,
        uncertainty_m: float | None = None,
        standoff_m: float | None = None,
    ) -> None:
        """Start the trip, which ends facing `user_position` if that is known. See MotionGoal."""
        if self.context.config.base.is_targets_only:
            self.abort(StopReason.TARGETS_ONLY)
            return
        if self.has_audio_timed_out:
            self.abort(StopReason.MICROPHONE_DEAD)
            return
        self._enter_phase(Phase.DRIVING)
        self._user_position = user_position
        self._drive_start_time_s = self.context.now_s
        self.target = target
        self.face_point = user_position
        self._start_trip(standoff_m=standoff_m, target_uncertainty_m=uncertainty_m)
        self.context.emit_output(
            PerceptionRequest(
                start_time_s=self.context.now_s,
                interval_s=MOVING_PERCEPTION_INTERVAL_S,
                is_continuation=True,
            )
        )

    @override
    def _update_goal(self) -> None:
        # The user may move during the drive, and the next command needs them in view.
        user = self.context.state.find_person(self._user_id)
        if self.face_point is None or user is None or user.ambiguous_since_s is not None:
            return
        if math.dist(user.position, self.face_point) >= MIN_FACE_POINT_CHANGE_M:
            self.face_point = user.position

    @override
    def _handle_observation(
        self, observation: PointingObservation, person_positions: list[Point]
    ) -> None:
        if self.phase is Phase.LOOKING:
            self.known_positions = merge_person_positions(
                person_positions, self.known_positions, MAX_KNOWN_PERSON_COUNT
            )
            self._choose_target(observation, person_positions)

    @override
    def _handle_trip_event(self, event: TripEvent) -> None:
        state = self.context.state
        if isinstance(event, DrivingEvent):
            state.last_drive = DriveRecord(
                start_position=self.start_pose.point,
                user_position=self._user_position,
                person_positions=self._add_nearest_positions(self.known_positions),
            )
        elif isinstance(event, ArrivedEvent) and state.last_drive:
            state.last_drive = replace(
                state.last_drive, arrival_time_s=self.context.now_s, aim=self._aim
            )
        super()._handle_trip_event(event)
