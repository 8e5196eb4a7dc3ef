"""The path of one trip, which is replanned as the target, people and obstacles move."""

import math
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

from firmware_bridge.control.path_planning import (
    find_nearest_free_point,
    is_segment_clear,
    plan_path,
)
from firmware_bridge.control.surroundings import Surroundings
from firmware_bridge.geometry import Circle, Point
from firmware_bridge.obstacles.margins import GOAL_MARGIN_M, MIN_MARGIN_M, PREFERRED_MARGIN_M
from firmware_bridge.reasons import StopReason

if TYPE_CHECKING:  # A bridge without sensors does not import NumPy.
    from firmware_bridge.obstacles.planner import ObstaclePlanner

WAYPOINT_TOLERANCE_M = 0.08
MIN_WAYPOINT_DISTANCE_M = 0.03
# Paths are planned this far outside the safety gate's circle around each person, and replanned
# when a person's movement has used up REPLAN_MARGIN_M of that.
PLANNING_MARGIN_M = 0.05
REPLAN_MARGIN_M = 0.02
# A path also keeps clear of this fraction of a person's position uncertainty.
UNCERTAINTY_FRACTION = 0.5
MAX_UNCERTAINTY_MARGIN_M = 0.15
# People this near to the target of a following trip are the followed person.
FOLLOWED_PERSON_RADIUS_M = 0.5
# A margin that is this much smaller than intended is measurement noise.
MARGIN_TOLERANCE_M = 0.04

# Without an obstacle sensor, a detour may meet furniture, and the camera loses sight of the person.
# So if a robot that is under way would have to turn by more than this, it first waits for them to
# move on. The distances are those from the start, and from the previous wait.
MIN_DETOUR_BEARING_RAD = 0.5
YIELD_DURATION_S = 5.0
FIRST_YIELD_DISTANCE_M = 0.15
NEXT_YIELD_DISTANCE_M = 1.0

CHECK_INTERVAL_S = 0.1
# How often the grid is searched: while the path is invalid, and while it could be improved.
URGENT_SEARCH_INTERVAL_S = 0.45
SEARCH_INTERVAL_S = 1.5


class Route:
    """Keeps waypoints that lead to the free spot nearest to a target, in the odometry frame.

    Args:
        min_person_distance_m: The distance to keep between the robot's center and each person.
        is_following: The target is a person, so the path leads up to them.

    Attributes:
        target, uncertainty_m: As in MotionGoal. The caller may change them at any time.
        waypoints: The rest of the path. It is empty only if no path has been found yet.
        failure: Why there is no valid path at present, or None.
        is_yielding: The path is blocked, and the robot waits before it takes a detour.
    """

    def __init__(
        self,
        target: Point,
        *,
        uncertainty_m: float,
        min_person_distance_m: float,
        is_following: bool,
    ) -> None:
        self.target = target
        self.uncertainty_m = uncertainty_m
        self.waypoints: list[Point] = []
        self.failure: StopReason | None = None
        self.is_yielding = False
        self._yield_position: Point | None = None
        self._yield_end_time_s = -math.inf
        self._person_radius_m = min_person_distance_m + PLANNING_MARGIN_M
        self._is_following = is_following
        # The target, moved clear of people; and the values for which the path was planned.
        self._free_target = target
        self._placed_target = target
        self._planned_target: Point | None = None
        self._next_check_time_s = -math.inf
        self._last_search_time_s = -math.inf

    def get_length_m(self, start: Point) -> float:
        """Return the length of the path from `start`."""
        return sum(math.dist(*segment) for segment in pairwise([start, *self.waypoints]))

    def update_path(self, surroundings: Surroundings) -> None:
        """Drop the waypoints that are reached or unnecessary, and replan if that is due."""
        if surroundings.now_s < self._next_check_time_s:
            return
        self._next_check_time_s = surroundings.now_s + CHECK_INTERVAL_S
        self.is_yielding = False
        start = surroundings.pose.point
        people = self._place_target_among_people(surroundings)
        planner = self._create_obstacle_planner(surroundings)
        self._drop_waypoints(start, people, planner)

        inner_people = [Circle(center, radius_m - REPLAN_MARGIN_M) for center, radius_m in people]
        is_current = self.failure is None and self._planned_target == self._free_target
        margin_m = _measure_margin_m([start, *self.waypoints], inner_people, planner)
        is_valid = is_current and margin_m >= MIN_MARGIN_M - MARGIN_TOLERANCE_M
        is_ideal = is_valid and self.waypoints[-1] == self._free_target
        if is_ideal and margin_m >= PREFERRED_MARGIN_M - MARGIN_TOLERANCE_M:
            return
        interval_s = SEARCH_INTERVAL_S if is_valid else URGENT_SEARCH_INTERVAL_S
        is_search_due = surroundings.now_s - self._last_search_time_s >= interval_s
        if not is_search_due and (is_valid or self.failure):
            return

        direct_path = plan_path(start, self._free_target, people, surroundings.pose.heading)
        if surroundings.grid is None and self._should_yield(surroundings, direct_path):
            self.is_yielding = True
        elif direct_path and self._is_open(start, direct_path, planner):
            self._set_path(direct_path)
        elif is_search_due:
            self._last_search_time_s = surroundings.now_s
            self._search_grid(surroundings, people, planner)

    def _should_yield(self, surroundings: Surroundings, path: list[Point] | None) -> bool:
        """Return whether to wait instead of taking `path`, which is None if there is no path."""
        pose = surroundings.pose
        self._yield_position = self._yield_position or pose.point
        is_detour = path is None or any(
            abs(pose.get_bearing_to(waypoint)) > MIN_DETOUR_BEARING_RAD for waypoint in path[:-1]
        )
        if not is_detour or self._is_following:
            return False
        has_yielded = math.isfinite(self._yield_end_time_s)
        min_distance_m = NEXT_YIELD_DISTANCE_M if has_yielded else FIRST_YIELD_DISTANCE_M
        if math.dist(pose.point, self._yield_position) >= min_distance_m:
            self._yield_position = pose.point
            self._yield_end_time_s = surroundings.now_s + YIELD_DURATION_S
        return surroundings.now_s < self._yield_end_time_s

    def _place_target_among_people(self, surroundings: Surroundings) -> list[Circle]:
        """Update `_free_target`, and return the circles of the people to plan around."""
        walkers = surroundings.walkers
        people = [person for person in surroundings.people if person not in walkers]
        if self._is_following:
            people = [
                person
                for person in people
                if math.dist(person.position, self.target) > FOLLOWED_PERSON_RADIUS_M
            ]
        self._place_target(
            surroundings.pose.point,
            [Circle(person.position, self._person_radius_m) for person in people],
        )
        circles = []
        for person in people:
            margin_m = min(UNCERTAINTY_FRACTION * person.uncertainty_m, MAX_UNCERTAINTY_MARGIN_M)
            # Uncertainty widens the detour, but does not push the goal further from the target.
            spare_m = math.dist(person.position, self._free_target) - self._person_radius_m
            margin_m = max(min(margin_m, spare_m - PLANNING_MARGIN_M), 0)
            circles.append(Circle(person.position, self._person_radius_m + margin_m))
        return circles

    def _place_target(self, start: Point, people: list[Circle]) -> None:
        # The previous spot stays while it is free and about as near, so noise does not move it.
        if self.target == self._placed_target and self._free_target != self.target:
            gaps_m = [math.dist(self._free_target, center) - radius for center, radius in people]
            if -REPLAN_MARGIN_M < min(gaps_m, default=math.inf) < WAYPOINT_TOLERANCE_M:
                return
        self._placed_target = self.target
        self._free_target = find_nearest_free_point(self.target, start, people)

    def _create_obstacle_planner(self, surroundings: Surroundings) -> "ObstaclePlanner | None":
        if surroundings.grid is None:
            return None
        moving_positions = [walker.position for walker in surroundings.walkers]
        if self._is_following:
            moving_positions.append(self.target)
        return surroundings.grid.create_planner(moving_positions)

    def _drop_waypoints(
        self, start: Point, people: list[Circle], planner: "ObstaclePlanner | None"
    ) -> None:
        while len(self.waypoints) > 1:
            distance_m = math.dist(start, self.waypoints[0])
            if distance_m >= MIN_WAYPOINT_DISTANCE_M:
                is_near = distance_m < WAYPOINT_TOLERANCE_M
                min_margin_m = MIN_MARGIN_M if is_near else PREFERRED_MARGIN_M
                margin_m = _measure_margin_m([start, self.waypoints[1]], people, planner)
                if margin_m < min_margin_m - MARGIN_TOLERANCE_M:
                    return
            self.waypoints.pop(0)

    def _is_open(self, start: Point, path: list[Point], planner: "ObstaclePlanner | None") -> bool:
        """Return whether a search of the grid could not find a much better path."""
        if planner is None:
            return True
        goal_margin_m = planner.measure_point_margin_m(path[-1])
        min_margin_m = min(goal_margin_m, PREFERRED_MARGIN_M) - MARGIN_TOLERANCE_M
        path_margin_m = _measure_margin_m([start, *path], [], planner)
        return goal_margin_m >= GOAL_MARGIN_M and path_margin_m >= min_margin_m

    def _search_grid(
        self, surroundings: Surroundings, people: list[Circle], planner: "ObstaclePlanner | None"
    ) -> None:
        if planner is None:
            self.failure = StopReason.BLOCKED
            return
        search = partial(
            planner.plan_path,
            surroundings.pose.point,
            self._free_target,
            max_shift_m=self.uncertainty_m + surroundings.radius_m + GOAL_MARGIN_M,
            previous_goal=self.waypoints[-1] if self.waypoints else None,
        )
        if path := search(people=people):
            self._set_path(path)
        elif self.failure is None:
            is_due_to_people = bool(people) and search(people=[]) is not None
            self.failure = StopReason.BLOCKED if is_due_to_people else StopReason.UNREACHABLE

    def _set_path(self, waypoints: list[Point]) -> None:
        self.waypoints = waypoints
        self.failure = None
        self._planned_target = self._free_target


def _measure_margin_m(
    path: list[Point], people: list[Circle], planner: "ObstaclePlanner | None"
) -> float:
    """Return the smallest margin to an obstacle; minus infinity if `path` enters a circle."""
    segments = list(pairwise(path))
    if not all(is_segment_clear(*segment, people) for segment in segments):
        return -math.inf
    if planner is None:
        return math.inf
    return min((planner.measure_segment_margin_m(*ends) for ends in segments), default=math.inf)
