"""Turns a goal into smooth velocity commands: follow a route, then rotate to the final heading."""

import math
from dataclasses import replace
from typing import override

from firmware_bridge.clearance import Clearance
from firmware_bridge.config import Limits
from firmware_bridge.control.command_source import CommandSource
from firmware_bridge.control.route import Route
from firmware_bridge.control.sonar_sweep import SonarSweep
from firmware_bridge.control.surroundings import Surroundings
from firmware_bridge.control.velocity_limits import (
    MIN_SPEED_MPS,
    MIN_TURN_RATE_RAD_PER_S,
    compute_approach_speed_mps,
    compute_braking_speed_mps,
    limit_acceleration,
)
from firmware_bridge.gate import MotionRejectedError
from firmware_bridge.geometry import Point, Pose, clamp_magnitude
from firmware_bridge.motion import VelocityCommand
from firmware_bridge.protocol import LeaseRenewal, MotionGoal
from firmware_bridge.reasons import StopReason

# The drive ends within ARRIVAL_DISTANCE_M of the goal; or within GOAL_TOLERANCE_M, if the goal
# has passed to the side by PASSED_BEARING_RAD.
ARRIVAL_DISTANCE_M = 0.02
GOAL_TOLERANCE_M = 0.07
PASSED_BEARING_RAD = 1.0
HEADING_TOLERANCE_RAD = math.radians(4)

STEERING_GAIN_PER_S = 2.0
# At a larger bearing to the waypoint, the robot rotates in place.
MAX_DRIVING_BEARING_RAD = 0.5
MAX_STARTING_BEARING_RAD = 0.15
ALIGNMENT_TOLERANCE_RAD = 0.04
MAX_SEARCH_TURN_RATE_RAD_PER_S = 0.6
# Bounds the work of planning. The safety gate applies [limits] trip_m, which is at most 20.
MAX_TARGET_DISTANCE_M = 25.0

# The robot halts this far before the point at which the safety gate would end the trip.
HALT_MARGIN_M = 0.025
# If it must slow down by more than this at once, it stops fully for HALT_DURATION_S.
MAX_SPEED_CUT_MPS = 0.05
HALT_DURATION_S = 0.35
# It waits this long for the way to clear, unless it advances by MIN_PROGRESS_M.
MAX_WAIT_S = 4.0
MIN_PROGRESS_M = 0.05
# The same for a robot that keeps turning, because each new view changes its path.
MAX_ROTATION_DURATION_S = 30.0
# A robot that is held up this near to its goal, for this long, has arrived.
NEAR_GOAL_DISTANCE_M = 0.3
NEAR_GOAL_WAIT_S = 1.0


class _ProgressTimer:
    """Measures the time since it was first read at about the robot's present position."""

    def __init__(self) -> None:
        self._start_time_s = 0.0
        self._start_position: Point = (math.inf, math.inf)

    def measure_duration_s(self, surroundings: Surroundings) -> float:
        if math.dist(surroundings.pose.point, self._start_position) > MIN_PROGRESS_M:
            self._start_time_s = surroundings.now_s
            self._start_position = surroundings.pose.point
        return surroundings.now_s - self._start_time_s


class Navigator(CommandSource):
    """Steers a drive to a target, or a rotation in place. Points are in the odometry frame.

    Args:
        min_person_distance_m: The distance to keep between the robot's center and each person.

    Raises:
        MotionRejectedError: The target is too far, or there is no path to it.
    """

    def __init__(
        self,
        goal: MotionGoal,
        *,
        surroundings: Surroundings,
        limits: Limits,
        max_speed_mps: float,
        min_person_distance_m: float,
    ) -> None:
        self._limits = limits
        self._max_speed_mps = max_speed_mps
        self._max_turn_rate_rad_per_s = math.radians(limits.turn_deg_per_s)
        self._face_point = goal.face_point
        self._final_heading = surroundings.pose.heading + goal.turn_rad if goal.turn_rad else None
        self._last_command = VelocityCommand()
        self._wait_timer = _ProgressTimer()
        self._rotation_timer = _ProgressTimer()
        self._halt_end_time_s = -math.inf
        self._sonar_sweep = SonarSweep(surroundings.pose)
        self._is_driving = goal.target is not None
        self._route: Route | None = None
        if goal.target is not None:
            self._route = Route(
                goal.target,
                uncertainty_m=goal.standoff_m or goal.target_uncertainty_m,
                min_person_distance_m=min_person_distance_m,
                is_following=goal.standoff_m is not None,
            )
            self._update_route(self._route, surroundings)
            if self._route.failure:
                raise MotionRejectedError(self._route.failure)

    @property
    @override
    def waypoints(self) -> tuple[Point, ...]:
        return tuple(self._route.waypoints) if self._route and self._is_driving else ()

    @property
    @override
    def goal_point(self) -> Point | None:
        return self._route.waypoints[-1] if self._route else None

    @override
    def handle_renewal(self, renewal: LeaseRenewal) -> None:
        if self._route is None or not self._is_driving:
            return
        self._route.target = renewal.target or self._route.target
        self._face_point = renewal.face_point or self._face_point
        if renewal.target_uncertainty_m is not None:
            self._route.uncertainty_m = renewal.target_uncertainty_m

    @override
    def is_within_goal_tolerance(self, pose: Pose) -> bool:
        waypoints = self.waypoints
        return len(waypoints) == 1 and math.dist(pose.point, waypoints[0]) < GOAL_TOLERANCE_M

    @override
    def compute_command(
        self, surroundings: Surroundings, elapsed_s: float
    ) -> VelocityCommand | None:
        clearances = surroundings.measure_clearances() if self._is_driving else []
        desired = None
        if self._route and self._is_driving:
            self._update_route(self._route, surroundings)
            desired = self._follow_route(self._route, surroundings, clearances)
            self._is_driving = desired is not None
        desired = desired or self._rotate_to_final_heading(surroundings.pose)
        if desired is None and self._last_command == VelocityCommand():
            return None
        command = limit_acceleration(
            self._last_command, desired or VelocityCommand(), self._limits, elapsed_s
        )
        if command.speed_mps > 0:
            clearances = clearances or surroundings.measure_clearances()
            command = self._brake_if_needed(command, clearances, surroundings.now_s)
        if surroundings.now_s < self._halt_end_time_s:
            command = VelocityCommand()
        self._last_command = command
        return command

    def _brake_if_needed(
        self, command: VelocityCommand, clearances: list[Clearance], now_s: float
    ) -> VelocityCommand:
        """Brake harder than the acceleration limit for something that has come too near."""
        max_speed_mps = min(clearance.max_speed_mps for clearance in clearances)
        if max_speed_mps < command.speed_mps - MAX_SPEED_CUT_MPS or max_speed_mps == 0:
            # A base's speed controller follows a full stop much sooner than a lower speed.
            self._halt_end_time_s = now_s + HALT_DURATION_S
        return replace(command, speed_mps=min(command.speed_mps, max_speed_mps))

    def _update_route(self, route: Route, surroundings: Surroundings) -> None:
        # Negated, so that NaN is rejected too.
        if not math.dist(surroundings.pose.point, route.target) <= MAX_TARGET_DISTANCE_M:
            raise MotionRejectedError(StopReason.TOO_FAR)
        route.update_path(surroundings)

    def _follow_route(
        self, route: Route, surroundings: Surroundings, clearances: list[Clearance]
    ) -> VelocityCommand | None:
        """Return the desired command, or None on arrival."""
        pose = surroundings.pose
        remaining_m = route.get_length_m(pose.point)
        bearing_rad = pose.get_bearing_to(route.waypoints[0])
        has_passed_goal = remaining_m < GOAL_TOLERANCE_M and abs(bearing_rad) > PASSED_BEARING_RAD
        if route.failure is None and (remaining_m < ARRIVAL_DISTANCE_M or has_passed_goal):
            return None
        if self._rotation_timer.measure_duration_s(surroundings) > MAX_ROTATION_DURATION_S:
            raise MotionRejectedError(StopReason.OBSTACLE)
        if route.is_yielding:
            self._wait_timer = _ProgressTimer()
            return VelocityCommand()
        if route.failure is None and remaining_m > GOAL_TOLERANCE_M:
            sweep_rad = self._sonar_sweep.compute_remaining_turn_rad(pose, bearing_rad)
            if sweep_rad and surroundings.needs_sonar_sweep:
                return compute_rotation(sweep_rad, self._max_turn_rate_rad_per_s)
        speed_mps = compute_approach_speed_mps(remaining_m, self._limits)
        command, obstruction = self._steer_to_waypoint(route, pose, speed_mps, clearances)
        if obstruction is None:
            if command.speed_mps == 0:  # it turns toward a path that may be open
                self._wait_timer = _ProgressTimer()
            return command
        wait_duration_s = self._wait_timer.measure_duration_s(surroundings)
        is_near_goal = route.failure is None and remaining_m < NEAR_GOAL_DISTANCE_M
        if is_near_goal and wait_duration_s > NEAR_GOAL_WAIT_S:
            return None
        if wait_duration_s > MAX_WAIT_S:
            raise MotionRejectedError(obstruction)
        return command

    def _steer_to_waypoint(
        self, route: Route, pose: Pose, speed_mps: float, clearances: list[Clearance]
    ) -> tuple[VelocityCommand, StopReason | None]:
        """Return the command for at most `speed_mps`, and what holds the robot up, if anything."""
        if route.failure:
            return VelocityCommand(), route.failure
        waypoint = route.waypoints[0]
        bearing_rad = pose.get_bearing_to(waypoint)
        is_starting = self._last_command.speed_mps == 0
        max_bearing_rad = MAX_STARTING_BEARING_RAD if is_starting else MAX_DRIVING_BEARING_RAD
        if abs(bearing_rad) > max_bearing_rad:
            return compute_rotation(bearing_rad, self._max_turn_rate_rad_per_s), None

        nearest = min(clearances, key=lambda clearance: clearance.travel_m)
        if nearest.travel_m < HALT_MARGIN_M:
            # The path may pass what the present heading just touches.
            if abs(bearing_rad) > ALIGNMENT_TOLERANCE_RAD:
                return compute_rotation(bearing_rad, self._max_turn_rate_rad_per_s), nearest.reason
            return VelocityCommand(), nearest.reason
        braking_speed_mps = compute_braking_speed_mps(nearest.travel_m, self._limits)
        speed_mps = min(speed_mps, self._max_speed_mps, braking_speed_mps)
        speed_mps *= 1 - abs(bearing_rad) / MAX_DRIVING_BEARING_RAD
        command = VelocityCommand(
            speed_mps=max(speed_mps, MIN_SPEED_MPS),
            turn_rate_rad_per_s=clamp_magnitude(
                STEERING_GAIN_PER_S * bearing_rad, self._max_turn_rate_rad_per_s
            ),
            waypoint=pose.to_local(waypoint),
        )
        return command, None

    def _rotate_to_final_heading(self, pose: Pose) -> VelocityCommand | None:
        max_rate_rad_per_s = self._max_turn_rate_rad_per_s
        if self._face_point is not None:
            remaining_rad = pose.get_bearing_to(self._face_point)
        elif self._final_heading is not None:
            remaining_rad = self._final_heading - pose.heading
            max_rate_rad_per_s = min(max_rate_rad_per_s, MAX_SEARCH_TURN_RATE_RAD_PER_S)
        else:
            return None
        if abs(remaining_rad) < HEADING_TOLERANCE_RAD:
            self._face_point = None
            self._final_heading = None
            return None
        return compute_rotation(remaining_rad, max_rate_rad_per_s)


def compute_rotation(remaining_rad: float, max_rate_rad_per_s: float) -> VelocityCommand:
    """Return the command that rotates in place by `remaining_rad`, and slows toward its end."""
    rate_rad_per_s = max(STEERING_GAIN_PER_S * abs(remaining_rad), MIN_TURN_RATE_RAD_PER_S)
    return VelocityCommand(0, math.copysign(min(rate_rad_per_s, max_rate_rad_per_s), remaining_rad))
