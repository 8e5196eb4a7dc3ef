"""One trip: its command source, and the events that report it."""

import math
from itertools import pairwise

from firmware_bridge.config import Limits
from firmware_bridge.control.command_source import CommandSource
from firmware_bridge.control.delegated_navigator import DelegatedNavigator
from firmware_bridge.control.follower import Follower
from firmware_bridge.control.manual_control import ManualControl
from firmware_bridge.control.navigator import Navigator
from firmware_bridge.control.reverse_drive import ReverseDrive
from firmware_bridge.control.surroundings import Surroundings
from firmware_bridge.driver import DriverCapabilities
from firmware_bridge.events import (
    ArrivedEvent,
    DrivingEvent,
    ManualDriveEvent,
    TurnedEvent,
    TurningEvent,
)
from firmware_bridge.gate import SafetyGate
from firmware_bridge.geometry import Point, Pose
from firmware_bridge.protocol import MAX_REPORTED_OBSTACLE_COUNT, MotionGoal, PlanReport

# The clearance around people grows by this fraction of the trip's expected odometry error.
ODOMETRY_MARGIN_FRACTION = 0.25
MAX_ODOMETRY_MARGIN_M = 0.25
# Without a lidar, nothing measures how far an open-loop base has driven.
MAX_OPEN_LOOP_MARGIN_M = 0.5
REPORTED_OBSTACLE_RANGE_M = 5.0


class Trip:
    """Plans `goal` from the present pose.

    Args:
        owner: The client that sent the goal.

    Attributes:
        length_m: The length of the path as first planned.

    Raises:
        MotionRejectedError: There is no path.
    """

    def __init__(
        self,
        goal: MotionGoal,
        *,
        owner: object,
        surroundings: Surroundings,
        gate: SafetyGate,
        limits: Limits,
        capabilities: DriverCapabilities,
    ) -> None:
        self.goal = goal
        self.owner = owner
        self.is_following = goal.standoff_m is not None and goal.target is not None
        self._capabilities = capabilities
        self.command_source = self._create_command_source(surroundings, gate, limits)
        path = [surroundings.pose.point, *self.command_source.waypoints]
        self.length_m = sum(math.dist(*segment) for segment in pairwise(path))

    def build_start_event(self) -> DrivingEvent | TurningEvent | ManualDriveEvent:
        """Return the event for the opening of the gate."""
        trip_id = self.goal.trip_id
        goal_point = self.command_source.goal_point
        if self.goal.is_manual:
            return ManualDriveEvent(trip_id=trip_id)
        if goal_point is None:
            return TurningEvent(trip_id=trip_id)
        return DrivingEvent(
            trip_id=trip_id,
            goal=goal_point,
            length_m=self.length_m,
            goal_offset_m=math.dist(self.goal.target or goal_point, goal_point),
            path=self.command_source.waypoints,
        )

    def build_completion_event(
        self, pose: Pose, uncertainty_m: float | None
    ) -> ArrivedEvent | TurnedEvent:
        """Return the event for a trip that is complete at `pose`.

        Args:
            uncertainty_m: The position error to expect, if the connection estimates it.
        """
        goal_point = self.command_source.goal_point
        if goal_point is None:
            return TurnedEvent()
        if uncertainty_m is None:
            uncertainty_m = self._capabilities.odometry_error_ratio * self.length_m
        return ArrivedEvent(
            error_m=math.dist(pose.point, goal_point),
            odometry_uncertainty_m=uncertainty_m,
            goal=goal_point,
        )

    def build_plan_report(self, surroundings: Surroundings, epoch: int) -> PlanReport | None:
        """Return the present path and obstacles, or None for a trip without a goal."""
        goal_point = self.command_source.goal_point
        if goal_point is None:
            return None
        obstacles: tuple[Point, ...] = ()
        if surroundings.grid:
            obstacles = surroundings.grid.sample_points_near(
                surroundings.pose.point, REPORTED_OBSTACLE_RANGE_M, MAX_REPORTED_OBSTACLE_COUNT
            )
        return PlanReport(
            time_s=surroundings.now_s,
            odometry_epoch=epoch,
            goal=goal_point,
            path=self.command_source.waypoints,
            obstacles=obstacles,
        )

    def _create_command_source(
        self, surroundings: Surroundings, gate: SafetyGate, limits: Limits
    ) -> CommandSource:
        goal = self.goal
        if goal.is_manual:
            return ManualControl(limits, gate.max_speed_mps)
        if goal.reverse_m:
            return ReverseDrive(goal.reverse_m, surroundings=surroundings, limits=limits)
        # People's positions relative to the robot become less certain as it drives.
        start = surroundings.pose.point
        error_m = self._capabilities.odometry_error_ratio * math.dist(start, goal.target or start)
        is_unmeasured = self._capabilities.is_open_loop and not gate.has_lidar
        max_margin_m = MAX_OPEN_LOOP_MARGIN_M if is_unmeasured else MAX_ODOMETRY_MARGIN_M
        margin_m = min(ODOMETRY_MARGIN_FRACTION * error_m, max_margin_m)
        if self._capabilities.plans_own_route and goal.target and not self.is_following:
            return DelegatedNavigator(
                goal.target,
                face_point=goal.face_point,
                surroundings=surroundings,
                max_speed_mps=gate.max_speed_mps,
                min_person_distance_m=gate.min_person_distance_m + margin_m,
            )
        return (Follower if self.is_following else Navigator)(
            goal,
            surroundings=surroundings,
            limits=limits,
            max_speed_mps=gate.max_speed_mps,
            min_person_distance_m=gate.min_person_distance_m + margin_m,
        )
