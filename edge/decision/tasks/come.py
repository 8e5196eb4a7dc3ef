"""The command "robot come here"."""

import math
from typing import override

from edge.decision.tasks.caller import CallerTask
from edge.messages.inputs import PointingObservation
from firmware_bridge.geometry import Point

STANDOFF_DISTANCE_M = 0.8


class ComeTask(CallerTask):
    """Drives toward the user, until the camera is STANDOFF_DISTANCE_M from them at the least."""

    @override
    def _approach_caller(self, observation: PointingObservation, position: Point) -> None:
        near_position = position
        if observation.result.nearest_positions:
            near_position = self._locate_point(observation.result.nearest_positions[0], observation)
        if observation.person_ids:
            self._user_id = observation.person_ids[0]
        robot_position = self.context.state.latest_base_state.pose.point
        standoff_m = STANDOFF_DISTANCE_M + max(self.context.config.base.camera_ahead_m, 0)
        self._drive_to(_compute_standoff_point(robot_position, near_position, standoff_m), position)


def _compute_standoff_point(start: Point, end: Point, standoff_m: float) -> Point:
    """Return the point `standoff_m` before `end`, or `start` if that is already nearer."""
    distance_m = math.dist(start, end)
    if distance_m <= standoff_m:
        return start
    fraction = 1 - standoff_m / distance_m
    return start[0] + (end[0] - start[0]) * fraction, start[1] + (end[1] - start[1]) * fraction
