"""A trip whose route the base plans and drives itself, as Nav2 does."""

import math
from typing import override

from firmware_bridge.control.command_source import CommandSource
from firmware_bridge.control.path_planning import find_nearest_free_point
from firmware_bridge.control.surroundings import Surroundings
from firmware_bridge.gate import MotionRejectedError
from firmware_bridge.geometry import Circle, Point, Pose
from firmware_bridge.motion import BaseTelemetry, GoalStatus, VelocityCommand
from firmware_bridge.protocol import LeaseRenewal
from firmware_bridge.reasons import StopReason

# The goal lies this far outside the gate's circle around each person, since the base overshoots.
PERSON_MARGIN_M = 0.1
# A new goal makes the base plan again, so small or frequent changes are not passed on.
MIN_GOAL_CHANGE_M = 0.15
MIN_GOAL_INTERVAL_S = 1.0


class DelegatedNavigator(CommandSource):
    """Keeps the goal clear of people, and ends when the base reports its outcome.

    Args:
        target, face_point: As in MotionGoal.
        min_person_distance_m: The distance to keep between the robot's center and each person.
    """

    def __init__(
        self,
        target: Point,
        *,
        face_point: Point | None,
        surroundings: Surroundings,
        max_speed_mps: float,
        min_person_distance_m: float,
    ) -> None:
        self._target = target
        self._face_point = face_point
        self._max_speed_mps = max_speed_mps
        self._person_radius_m = min_person_distance_m + PERSON_MARGIN_M
        self._start_point = surroundings.pose.point
        self._status = GoalStatus.ACTIVE
        self._goal = self._compute_goal(surroundings)
        self._goal_time_s = surroundings.now_s

    @property
    @override
    def waypoints(self) -> tuple[Point, ...]:
        return (self._goal.point,)

    @property
    @override
    def goal_point(self) -> Point:
        return self._goal.point

    @override
    def handle_renewal(self, renewal: LeaseRenewal) -> None:
        self._target = renewal.target or self._target
        self._face_point = renewal.face_point or self._face_point

    @override
    def handle_telemetry(self, telemetry: BaseTelemetry) -> None:
        self._status = telemetry.goal_status

    @override
    def compute_command(
        self, surroundings: Surroundings, elapsed_s: float
    ) -> VelocityCommand | None:
        if self._status is GoalStatus.FAILED:
            raise MotionRejectedError(StopReason.UNREACHABLE)
        if self._status is GoalStatus.SUCCEEDED:
            return None
        if surroundings.now_s - self._goal_time_s >= MIN_GOAL_INTERVAL_S:
            self._goal_time_s = surroundings.now_s
            goal = self._compute_goal(surroundings)
            if math.dist(goal.point, self._goal.point) >= MIN_GOAL_CHANGE_M:
                self._goal = goal
        pose = surroundings.pose
        local_goal = Pose(*pose.to_local(self._goal.point), self._goal.heading - pose.heading)
        return VelocityCommand(speed_mps=self._max_speed_mps, goal=local_goal)

    def _compute_goal(self, surroundings: Surroundings) -> Pose:
        people = [Circle(point, self._person_radius_m) for point in surroundings.person_positions]
        point = find_nearest_free_point(self._target, self._start_point, people)
        if self._face_point is None:
            return Pose(*point, Pose(*self._start_point).get_bearing_to(point))
        return Pose(*point, Pose(*point).get_bearing_to(self._face_point))
