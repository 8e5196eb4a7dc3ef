"""The command "robot follow me"."""

import math
from typing import override

from edge.decision.tasks.caller import CallerTask
from edge.decision.trail import Trail
from edge.messages.events import FollowingEvent
from edge.messages.inputs import PointingObservation
from edge.messages.people import TrackedPerson
from edge.messages.state import Phase
from firmware_bridge.geometry import Point, Pose
from firmware_bridge.reasons import StopReason

FOLLOW_DISTANCE_M = 1.2
STANDOFF_MARGIN_M = 0.3
# The same person must hold out an arm, or else be alone in view, for this long.
MIN_SIGNAL_DURATION_S = 0.3
MIN_ALONE_DURATION_S = 1.5
# For this long after the start, another person's outstretched arm ends the task.
CONTEST_DURATION_S = 1.5
# A detour can turn the camera away from the caller. After this long the robot halts and faces them.
MAX_UNSEEN_DRIVE_S = 2.5
UNSEEN_TIMEOUT_S = 6.0
# Meanwhile it turns further toward the side on which the caller left the image.
MIN_EXIT_BEARING_RAD = 0.3
SEARCH_RATE_RAD_PER_S = 0.35
# Legs alone do not show whose they are, so the camera must see the caller this often.
CAMERA_TIMEOUT_S = 10.0
AMBIGUITY_TIMEOUT_S = 3.0
# A detour would turn the camera away from the caller, so the robot first waits for a person in
# this corridor to pass, and for the tracker to confirm that they have, which can take 4 s.
CORRIDOR_HALF_WIDTH_M = 0.8
MAX_YIELD_DURATION_S = 6.5
RECORDING_MESSAGE = "following needs a live camera, and [camera] source is a recording"


class FollowTask(CallerTask):
    """Follows one track. It holds its position while that may be somebody else's."""

    _last_sighting_time_s = 0.0
    _last_sighting_bearing_rad = 0.0
    _yield_start_time_s: float | None = None
    _trail: Trail
    _caller: TrackedPerson
    _candidate_id: int | None = None
    _candidate_start_time_s = 0.0

    @property
    @override
    def followed_person_id(self) -> int | None:
        return self._user_id

    @override
    def begin(self) -> None:
        if self.context.has_live_camera:
            super().begin()
        else:
            self.abort(StopReason.PERCEPTION_UNAVAILABLE, RECORDING_MESSAGE)

    @override
    def _approach_caller(self, observation: PointingObservation, position: Point) -> None:
        person_ids = observation.person_ids
        caller = self.context.state.find_person(person_ids[0] if person_ids else None)
        if caller is None or caller.ambiguous_since_s is not None:
            return
        if caller.person_id != self._candidate_id:
            self._candidate_id = caller.person_id
            self._candidate_start_time_s = observation.time_s
        # In the first frames, two people on one line of sight can be detected as one.
        min_duration_s = MIN_SIGNAL_DURATION_S if observation.result.arm else MIN_ALONE_DURATION_S
        min_duration_s = min(min_duration_s, self.context.config.pointing.wait_s / 2)
        if observation.time_s - self._candidate_start_time_s < min_duration_s:
            return
        if not self._has_looked:
            return
        self._caller = caller
        self._user_id = caller.person_id
        self._trail = Trail()
        self._last_sighting_time_s = self.context.now_s
        self.context.emit_output(
            FollowingEvent(person_id=caller.person_id, position=caller.position)
        )
        self._drive_to(caller.position, None, standoff_m=self._standoff_m)

    @property
    def _standoff_m(self) -> float:
        """From the robot's center. It exceeds the distance at which the safety gate stops it."""
        config = self.context.config
        min_distance_m = config.limits.person_clearance_m + config.base.radius_m
        return max(FOLLOW_DISTANCE_M, min_distance_m + STANDOFF_MARGIN_M)

    @override
    def _handle_observation(
        self, observation: PointingObservation, person_positions: list[Point]
    ) -> None:
        if observation.person_ids and self._user_id in observation.person_ids:
            position = observation.result.people[observation.person_ids.index(self._user_id)]
            self._last_sighting_time_s = self.context.now_s
            self._last_sighting_bearing_rad = Pose().get_bearing_to(position)
        if self.phase is Phase.DRIVING and self._is_choice_contested(observation):
            self.abort(StopReason.SEVERAL_PEOPLE)
        else:
            super()._handle_observation(observation, person_positions)

    def _is_choice_contested(self, observation: PointingObservation) -> bool:
        """Return whether somebody else, who may have been hidden, signals just after the start."""
        result = observation.result
        return (
            self.context.now_s - self._drive_start_time_s <= CONTEST_DURATION_S
            and result.arm is not None
            and result.is_user_confirmed
            and self._user_id not in (observation.person_ids or ())[:1]
        )

    @override
    def _find_timeout(self) -> StopReason | None:
        reason = super()._find_timeout()
        if reason or self.phase is not Phase.DRIVING:
            return reason
        now_s = self.context.now_s
        caller = self.context.state.find_person(self._user_id) or self._caller
        if (
            now_s - caller.last_seen_time_s > UNSEEN_TIMEOUT_S
            or now_s - self._last_sighting_time_s > CAMERA_TIMEOUT_S
        ):
            return StopReason.PERSON_LOST
        since_s = caller.ambiguous_since_s
        if since_s is not None and now_s - since_s > AMBIGUITY_TIMEOUT_S:
            return StopReason.PERSON_AMBIGUOUS
        return None

    @override
    def _update_goal(self) -> None:
        caller = self.context.state.find_person(self._user_id)
        # The tracker may still recognize a caller whom it no longer reports.
        self._caller = caller or self._caller
        self.target = self._choose_follow_point(self._caller, is_reported=caller is not None)

    def _choose_follow_point(self, caller: TrackedPerson, *, is_reported: bool) -> Point:
        robot = self.context.state.latest_base_state.pose
        search_duration_s = self.context.now_s - caller.last_seen_time_s - MAX_UNSEEN_DRIVE_S
        is_certain = is_reported and search_duration_s <= 0 and caller.ambiguous_since_s is None
        if not self._is_yielding(caller) and is_certain:
            if self.context.config.lidar.driver or self.free_distance_m is not None:
                return caller.position  # the planner avoids the furniture
            return self._trail.choose_target(robot.point, caller.position)
        # A target within the standoff distance makes the robot face it without advancing.
        distance_m = min(
            math.dist(robot.point, caller.position), self._standoff_m - STANDOFF_MARGIN_M
        )
        heading = robot.heading + robot.get_bearing_to(caller.position)
        exit_bearing_rad = self._last_sighting_bearing_rad
        if search_duration_s > 0 and abs(exit_bearing_rad) > MIN_EXIT_BEARING_RAD:
            heading += math.copysign(SEARCH_RATE_RAD_PER_S * search_duration_s, exit_bearing_rad)
        return Pose(robot.x, robot.y, heading).to_world((distance_m, 0))

    def _is_yielding(self, caller: TrackedPerson) -> bool:
        """Return whether somebody has recently come between the robot and the caller."""
        state = self.context.state
        robot = state.latest_base_state.pose
        corridor = Pose(robot.x, robot.y, robot.heading + robot.get_bearing_to(caller.position))
        length_m = math.dist(robot.point, caller.position)
        offsets = [
            corridor.to_local(position)
            for person in state.people or ()
            if person is not caller
            for position in (person.position, *person.keep_clear_positions)
        ]
        if not any(
            0 < ahead_m < length_m and abs(left_m) < CORRIDOR_HALF_WIDTH_M
            for ahead_m, left_m in offsets
        ):
            self._yield_start_time_s = None
            return False
        if self._yield_start_time_s is None:
            self._yield_start_time_s = self.context.now_s
        return self.context.now_s - self._yield_start_time_s < MAX_YIELD_DURATION_S
