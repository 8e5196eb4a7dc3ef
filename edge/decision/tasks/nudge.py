"""The commands "robot a bit left", "right", "closer" and "further"."""

import math
from typing import override

from msgspec.structs import replace

from edge.commands import Command
from edge.decision.aim_correction import (
    MAX_ARRIVAL_ERROR_M,
    MAX_TIME_SINCE_ARRIVAL_S,
    find_correctable_aim,
    learn_aim_style,
)
from edge.decision.tasks.navigation import NavigationTask
from edge.messages.inputs import PointingObservation
from edge.messages.state import AimRecord
from firmware_bridge.geometry import Point, Pose
from firmware_bridge.reasons import StopReason

NUDGE_DISTANCE_M = 0.3
# Meters ahead of the user and to their left, as they face the robot.
OFFSETS_M: dict[Command, Point] = {
    Command.FURTHER: (NUDGE_DISTANCE_M, 0),
    Command.CLOSER: (-NUDGE_DISTANCE_M, 0),
    Command.LEFT: (0, NUDGE_DISTANCE_M),
    Command.RIGHT: (0, -NUDGE_DISTANCE_M),
}


class NudgeTask(NavigationTask):
    """Corrects the position after an arrival, in a direction as the user sees it.

    After "go there", it also corrects the aiming style of the person who pointed.
    """

    @override
    def begin(self) -> None:
        last_drive = self.context.state.last_drive
        if (
            last_drive is None
            or last_drive.user_position is None
            or last_drive.arrival_time_s is None
            or self.context.now_s - last_drive.arrival_time_s > MAX_TIME_SINCE_ARRIVAL_S
        ):
            self.abort(StopReason.NO_RECENT_ARRIVAL)
            return
        self._user_position = last_drive.user_position
        self.known_positions = last_drive.person_positions
        super().begin()

    @override
    def _choose_target(
        self, observation: PointingObservation, person_positions: list[Point]
    ) -> None:
        state = self.context.state
        aim = find_correctable_aim(state, self.context.now_s)
        user_position = self._locate_user(observation, person_positions, aim)
        assert self.request
        robot_x, robot_y = state.latest_base_state.pose.point
        view_direction_rad = math.atan2(robot_y - user_position[1], robot_x - user_position[0])
        target = Pose(robot_x, robot_y, view_direction_rad).to_world(
            OFFSETS_M[self.request.command]
        )
        user = state.find_person(self._user_id)
        is_identified = user is None or user.ambiguous_since_s is None
        is_from_aimer = aim is not None and is_identified and self._user_id in (None, aim.person_id)
        if (
            aim
            and is_from_aimer
            and math.dist((robot_x, robot_y), aim.target) <= MAX_ARRIVAL_ERROR_M
        ):
            learn_aim_style(state, aim, target)
            self._aim = replace(aim, target=target)
        self._drive_to(target, user_position)

    def _locate_user(
        self, observation: PointingObservation, person_positions: list[Point], aim: AimRecord | None
    ) -> Point:
        """Return where the user is now. They may have moved since the arrival."""
        result = observation.result
        aimer = self.context.state.find_person(aim.person_id if aim else None)
        if aimer and aimer.is_visible and aimer.ambiguous_since_s is None:
            self._user_id = aimer.person_id
            return aimer.position
        if result.standing_person_count == 1 and result.is_user_confirmed:
            self._user_id = observation.person_ids[0] if observation.person_ids else None
            return person_positions[0]
        assert self._user_position
        return self._user_position
