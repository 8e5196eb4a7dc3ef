"""The command "robot go there"."""

import math
from dataclasses import replace
from typing import override

from edge.decision.aim_correction import find_correctable_aim, get_aim_factor, learn_aim_style
from edge.decision.positions import get_camera_pose
from edge.decision.target_refinement import TargetRefiner
from edge.decision.tasks.searching import SearchingTask
from edge.geometry.floor import convert_to_user_frame
from edge.messages.events import TargetEvent
from edge.messages.inputs import PointingObservation
from edge.messages.people import Stance
from edge.messages.state import AimRecord, Phase
from edge.pointing.result import PointingReason, PointingResult, get_side_of_angle
from firmware_bridge.events import ArrivedEvent, BridgeEvent, TripEvent
from firmware_bridge.geometry import Point, Pose

# A second gesture at most this far from the previous target means the same spot.
MAX_CORRECTION_DISTANCE_M = 0.7
# The weight of that gesture. It exceeds a half, because the user was not content with the first.
CORRECTION_WEIGHT = 0.65
# Smaller changes of the target are not sent, because each makes the bridge plan again.
MIN_TARGET_CHANGE_M = 0.03
# Nearer to the target than this, a change would make the robot turn back.
MIN_REFINEMENT_DISTANCE_M = 0.25
# After going at least this much too far, the robot drives back.
MIN_OVERSHOOT_M = 0.25
MAX_STANDING_SPEED_MPS = 0.4
# For this long, the user's position improves the target even if the robot has turned away.
RANGE_SETTLING_TIME_S = 0.6
GESTURE_END_REASONS = (PointingReason.ARMS_IDLE, PointingReason.BACK_TURNED)


class GoToPointTask(SearchingTask):
    """Drives to the spot that the user points at, and refines it for as long as they point."""

    has_result_event = True
    needs_gesture = True

    _refiner: TargetRefiner | None = None
    _stance: Stance
    _has_gesture_ended = False
    _corrected_aim: AimRecord | None = None
    _has_overshot = False

    @override
    def is_event_public(self, event: BridgeEvent) -> bool:
        return super().is_event_public(event) and not self._is_overshoot(event)

    @override
    def _choose_target(
        self, observation: PointingObservation, person_positions: list[Point]
    ) -> None:
        result = observation.result
        if self._has_overshot:
            assert self._refiner and self._aim
            uncertainty_m = self._refiner.uncertainty_m
            self._drive_to(self._aim.target, self._aim.user_position, uncertainty_m=uncertainty_m)
            return
        if result.target is None:
            return
        target = self._locate_point(result.target, observation)
        user_position = person_positions[0]
        if observation.person_ids:
            target, user_position = self._start_refinement(observation, user_position)
            result = _move_target(result, self._get_camera_pose(observation), target, user_position)
        event = TargetEvent.from_result(result, frame_time_s=observation.time_s)
        if self.context.config.base.is_targets_only:
            self.finish(event)
            return
        self.context.emit_output(event)
        self._drive_to(target, user_position, uncertainty_m=result.uncertainty_m)

    @override
    def _handle_observation(
        self, observation: PointingObservation, person_positions: list[Point]
    ) -> None:
        if self.phase is Phase.DRIVING:
            self._refine_target(observation)
        else:
            super()._handle_observation(observation, person_positions)

    @override
    def _handle_trip_event(self, event: TripEvent) -> None:
        if self._is_overshoot(event):
            self._has_overshot = True
            self._has_gesture_ended = True
            self._look_again(delay_s=0)
            return
        if isinstance(event, ArrivedEvent) and self._corrected_aim and self.target:
            learn_aim_style(self.context.state, self._corrected_aim, self.target)
        super()._handle_trip_event(event)

    def _get_camera_pose(self, observation: PointingObservation) -> Pose:
        return get_camera_pose(self.context.state, observation.time_s, self.context.config.base)

    def _start_refinement(
        self, observation: PointingObservation, user_position: Point
    ) -> tuple[Point, Point]:
        """Return the target and the user's position, with all that the tracker knows."""
        assert observation.person_ids
        state = self.context.state
        user_id = observation.person_ids[0]
        self._user_id = user_id
        camera_pose = self._get_camera_pose(observation)
        user = state.find_person(user_id)
        is_identified = user is not None and user.ambiguous_since_s is None
        refiner = TargetRefiner(get_aim_factor(state, user_id) if is_identified else 1)
        if user and self.context.config.pointing.refine_target:
            user_position = user.position
            self._refiner = refiner
            self._stance = Stance(camera_pose.point, user_position, user.range_factor)
        refiner.add_reading(observation.result, camera_pose, user_position)

        aim = find_correctable_aim(state, self.context.now_s)
        if aim and is_identified and aim.person_id == user_id:
            distance_m = math.dist(aim.target, refiner.estimate_target(user_position))
            self._corrected_aim = aim if distance_m <= MAX_CORRECTION_DISTANCE_M else None
        return self._update_aim(refiner, user_id, user_position), user_position

    def _refine_target(self, observation: PointingObservation) -> None:
        refiner = self._refiner
        user = self.context.state.find_person(self._user_id)
        if refiner is None or user is None or self.target is None:
            return
        result = observation.result
        is_user_described = user.person_id in (observation.person_ids or ())[:1]
        if user.ambiguous_since_s is not None:
            return
        # Whatever they point at after lowering the arm is not part of this command.
        self._has_gesture_ended |= is_user_described and result.reason in GESTURE_END_REASONS
        self._has_gesture_ended |= math.hypot(*user.velocity_mps) > MAX_STANDING_SPEED_MPS
        is_settling = self.context.now_s - self._drive_start_time_s <= RANGE_SETTLING_TIME_S
        camera_pose = self._get_camera_pose(observation)
        has_reading = (
            is_user_described
            and result.target is not None
            and not self._has_gesture_ended
            and refiner.add_reading(result, camera_pose, user.position)
        )
        if has_reading or (is_settling and not self._has_gesture_ended):
            self._stance = Stance(camera_pose.point, user.position, user.range_factor)

        user_position = self._stance.correct_range(user.range_factor)
        target = self._update_aim(refiner, user.person_id, user_position)
        robot_position = self.context.state.latest_base_state.pose.point
        if (
            math.dist(robot_position, self.target) >= MIN_REFINEMENT_DISTANCE_M
            and math.dist(target, self.target) >= MIN_TARGET_CHANGE_M
        ):
            self.target = target

    def _is_overshoot(self, event: BridgeEvent | TripEvent) -> bool:
        """Return whether `event` ends the first drive, which the view on arrival shows too long."""
        state = self.context.state
        if (
            not (isinstance(event, ArrivedEvent) and event.trip_id == state.trip_id)
            or self.phase is not Phase.DRIVING
            or self._has_overshot
            or not (self._refiner and self._aim and self.target)
        ):
            return False
        camera_position = self._stance.camera_position
        # The bridge may have moved the goal either way, to keep clear of something.
        ends = (self.target, state.latest_base_state.pose.point)
        driven_m = min(math.dist(camera_position, end) for end in ends)
        return driven_m - math.dist(camera_position, self._aim.target) >= MIN_OVERSHOOT_M

    def _update_aim(self, refiner: TargetRefiner, user_id: int, user_position: Point) -> Point:
        """Return the current estimate of the target, and keep it for a later correction."""
        target = refiner.estimate_target(user_position)
        if self._corrected_aim:
            previous = complex(*self._corrected_aim.target)
            fused = previous + CORRECTION_WEIGHT * (complex(*target) - previous)
            target = fused.real, fused.imag
        self._aim = AimRecord(person_id=user_id, user_position=user_position, target=target)
        return target


def _move_target(
    result: PointingResult, camera_pose: Pose, target: Point, user_position: Point
) -> PointingResult:
    """Return `result` with a target and a user that are given in the odometry frame."""
    local_target = camera_pose.to_local(target)
    local_user = camera_pose.to_local(user_position)
    radius_m, angle_deg = convert_to_user_frame(local_user, local_target)
    return replace(
        result,
        target=local_target,
        user=local_user,
        people=(local_user, *result.people[1:]),
        radius_m=radius_m,
        angle_deg=angle_deg,
        side=get_side_of_angle(angle_deg),
    )
