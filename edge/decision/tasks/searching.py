"""The base class of the tasks that must see the user, and move to bring them into view."""

import math
from typing import ClassVar, override

from edge.commands import CommandRequest
from edge.decision.context import DecisionContext
from edge.decision.tasks.navigation import NavigationTask
from edge.messages.events import GestureRefusedEvent, ReversingEvent, StepBackEvent
from edge.messages.inputs import PointingObservation
from edge.messages.outputs import SUSPEND_PERCEPTION
from edge.messages.people import TrackedPerson
from edge.messages.state import Phase
from edge.pointing.result import PointingReason, PointingResult, PointingStatus
from firmware_bridge.events import (
    ArrivedEvent,
    BridgeEvent,
    DrivingEvent,
    RefusedEvent,
    TripEvent,
    TurnedEvent,
)
from firmware_bridge.geometry import Point, Pose

# Each step of a search is this fraction of the field of view, so that the views overlap.
SEARCH_STEP_FRACTION = 0.6
MIN_TURN_RAD = 0.1
# How long to look before turning: long enough to be sure of who is in view.
MIN_LOOK_DURATION_S = 0.7
# Frames are blurred for this long after a turn.
SETTLING_TIME_S = 0.3
# A person who is nearer than this may be in front of the camera and still go undetected.
MAX_NEAR_DISTANCE_M = 1.8
MIN_UNREAD_DURATION_S = 1.5
# More distance would not help with these.
UNRELATED_REASONS = (PointingReason.CUT_OFF, PointingReason.TWO_PEOPLE)
# The robot backs up to this distance from a user who does not fit in the image.
READING_DISTANCE_M = 2.2
MIN_REVERSE_M = 0.4
MAX_REVERSE_M = 1.0
# Added to `[pointing] wait_s`, for the user to step back or to point again.
REPOSITIONING_TIME_S = 6.0


class SearchingTask(NavigationTask):
    """Looks, and turns to find the user, for one full revolution at most.

    It turns to the people whom the tracker knows before it searches. It never searches while
    somebody stands close in front: it backs up once, and then asks them to step back.
    """

    needs_gesture: ClassVar[bool] = False

    def __init__(self, context: DecisionContext, request: CommandRequest | None) -> None:
        super().__init__(context, request)
        self._latest_result: PointingResult | None = None
        self._total_turn_rad = 0.0
        self._has_seen_person = False
        self._has_faced_known_person = False
        self._has_reversed = False
        self._has_asked_for_room = False

    @override
    def is_event_public(self, event: BridgeEvent) -> bool:
        # `arrived` and `refused` end a command, which backing up does not.
        return not (
            self.phase is Phase.REVERSING
            and isinstance(event, DrivingEvent | ArrivedEvent | RefusedEvent)
            and event.trip_id == self.context.state.trip_id
        )

    def _refuse_gesture(self, result: PointingResult) -> None:
        """End the task after `[pointing] wait_s`. `result` is that of the latest frame."""
        self.finish(GestureRefusedEvent.from_result(result))

    @override
    def _handle_observation(
        self, observation: PointingObservation, person_positions: list[Point]
    ) -> None:
        if self.phase is Phase.LOOKING:
            self._latest_result = observation.result
            self._has_seen_person |= observation.result.standing_person_count > 0
        super()._handle_observation(observation, person_positions)

    @override
    def _handle_standing_tick(self) -> None:
        result = self._latest_result
        if result is None:
            return
        near_distance_m = self._measure_near_distance_m(result)
        turn_rad = self._choose_turn_rad(result) if near_distance_m is None else 0.0
        wait_s = self.context.config.pointing.wait_s
        if self._has_reversed or self._has_asked_for_room:
            wait_s += REPOSITIONING_TIME_S

        if abs(turn_rad) > MIN_TURN_RAD and self._is_motion_allowed():
            self._start_turn(turn_rad)
        elif near_distance_m is not None and self._has_looked and not self._has_asked_for_room:
            self._make_room(near_distance_m)
        elif self.context.now_s - self._look_start_time_s > wait_s:
            self._refuse_gesture(result)

    @override
    def _handle_trip_event(self, event: TripEvent) -> None:
        if self.phase is Phase.REVERSING and isinstance(event, DrivingEvent):
            self.context.emit_output(ReversingEvent(length_m=event.length_m))
        elif isinstance(event, TurnedEvent) or (
            self.phase is Phase.REVERSING and isinstance(event, ArrivedEvent | RefusedEvent)
        ):
            self._look_again(delay_s=SETTLING_TIME_S)
        else:
            super()._handle_trip_event(event)

    def _look_again(self, *, delay_s: float) -> None:
        """After a trip, look at the frames that are captured from `delay_s` on."""
        self._enter_phase(Phase.LOOKING)
        self._latest_result = None
        start_time_s = self.context.now_s + delay_s
        self._start_looking(tracking_start_time_s=start_time_s, min_frame_time_s=start_time_s)

    def _start_turn(self, turn_rad: float) -> None:
        person = self._find_person_to_face()
        if person and not self._has_seen_person:
            self._has_faced_known_person = True  # if they have left, a whole revolution remains
        else:
            self._total_turn_rad += abs(turn_rad)
        self._enter_phase(Phase.TURNING)
        self._start_trip(turn_rad=turn_rad)
        self.context.emit_output(SUSPEND_PERCEPTION)

    def _make_room(self, distance_m: float) -> None:
        """Back up if a lidar can watch the floor behind, or else ask the user to step back."""
        if (
            self.context.config.lidar.driver
            and not self._has_reversed
            and self._is_motion_allowed()
        ):
            self._has_reversed = True
            self._enter_phase(Phase.REVERSING)
            reverse_m = min(max(READING_DISTANCE_M - distance_m, MIN_REVERSE_M), MAX_REVERSE_M)
            self._start_trip(reverse_m=reverse_m)
            self.context.emit_output(SUSPEND_PERCEPTION)
        else:
            self._has_asked_for_room = True
            self.context.emit_output(StepBackEvent(message=PointingReason.TOO_CLOSE.message))

    def _measure_near_distance_m(self, result: PointingResult) -> float | None:
        """Return the distance of a person ahead who is too near to be read, if there is one."""
        people = self.context.state.people
        if people is None:
            return None
        if result.user and self.needs_gesture:
            range_m = math.hypot(*result.user)
            is_centered = abs(Pose().get_bearing_to(result.user)) <= MIN_TURN_RAD
            is_too_wide = result.reason is PointingReason.CUT_OFF and is_centered
            if is_too_wide or result.reason is PointingReason.TOO_CLOSE:
                return range_m
            # Near the camera, a pointing arm is also misread as idle, level or turned away.
            look_duration_s = self.context.now_s - self._look_start_time_s
            is_unread = (
                result.reason not in UNRELATED_REASONS and look_duration_s > MIN_UNREAD_DURATION_S
            )
            if is_unread and range_m <= MAX_NEAR_DISTANCE_M:
                return range_m
        if result.status is not PointingStatus.NO_PERSON:
            return None
        position = self.context.state.latest_base_state.pose.point
        distances_m = [
            math.dist(position, person.position)
            for person in people
            if person.is_confirmed and self._is_ahead(person)
        ]
        distance_m = min(distances_m, default=math.inf)
        return distance_m if distance_m <= MAX_NEAR_DISTANCE_M else None

    def _is_ahead(self, person: TrackedPerson) -> bool:
        bearing_rad = self.context.state.latest_base_state.pose.get_bearing_to(person.position)
        return abs(bearing_rad) <= math.radians(self.context.hfov_deg) * SEARCH_STEP_FRACTION / 2

    def _find_person_to_face(self) -> TrackedPerson | None:
        """Return the nearest known person who is out of view, until the robot has tried one."""
        if self._has_faced_known_person:
            return None
        position = self.context.state.latest_base_state.pose.point
        candidates = [
            person
            for person in self.context.state.people or ()
            if (person.is_confirmed or person.is_visible) and not self._is_ahead(person)
        ]
        return min(
            candidates, key=lambda person: math.dist(position, person.position), default=None
        )

    def _choose_turn_rad(self, result: PointingResult) -> float:
        if result.reason == PointingReason.CUT_OFF and result.user:
            turn_rad = Pose().get_bearing_to(result.user)
        elif result.status == PointingStatus.NO_PERSON and not self._has_seen_person:
            turn_rad = math.radians(self.context.hfov_deg) * SEARCH_STEP_FRACTION
            if person := self._find_person_to_face():
                turn_rad = self.context.state.latest_base_state.pose.get_bearing_to(person.position)
        else:
            return 0.0
        return math.copysign(min(abs(turn_rad), math.tau - self._total_turn_rad), turn_rad)

    @property
    def _has_looked(self) -> bool:
        """Whether the command is certain, and enough frames have shown who is in view."""
        look_duration_s = self._last_perception_time_s - self._look_start_time_s
        return self.is_confirmed and look_duration_s > MIN_LOOK_DURATION_S

    def _is_motion_allowed(self) -> bool:
        return (
            self.context.config.pointing.turn_to_find
            and self.context.has_live_camera
            and not self.context.config.base.is_targets_only
            and not self.has_audio_timed_out
            and self._has_looked
        )
