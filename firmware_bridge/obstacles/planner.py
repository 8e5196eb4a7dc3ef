"""The cheapest path among obstacle points, to the reachable free spot nearest to a target.

A point's margin is the gap between the nearest obstacle and a robot that stands there. Space in
which no sensor has seen an obstacle counts as free. All points are in the odometry frame.
"""

import math
from collections.abc import Sequence

import numpy as np

from firmware_bridge.arrays import Array, get_angle_bins
from firmware_bridge.geometry import Circle, Point
from firmware_bridge.obstacles.cost_map import CostMap
from firmware_bridge.obstacles.margins import GOAL_MARGIN_M, MIN_MARGIN_M

# The search covers the start, the target, and this much around them.
WINDOW_MARGIN_M = 2.0
# A path may cost this much, in meters of open floor. Beyond that, the user meant another spot.
MAX_COST_RATIO = 2.0
MAX_EXTRA_COST_M = 3.5
# A goal is scored by its distance to the target plus this fraction of its path's cost, so a spot
# on this side of a wall wins against a long detour to the other side.
PATH_COST_WEIGHT = 0.15
# Sensors see only the near side of furniture, so a spot this close behind an obstacle is likely
# inside it. The penalty keeps the robot from driving around a sofa in search of a way in.
SHADOW_DEPTH_M = 0.9
SHADOW_PENALTY_M = 0.45
SHADOW_BIN_COUNT = 90
# The previous goal wins against one that scores up to this much better, so noise does not move it.
GOAL_HYSTERESIS_M = 0.08
# A robot that is already too near to something first drives straight to a free cell this near.
ESCAPE_DISTANCES_M = (0.1, 0.3, 0.8)
ESCAPE_TOLERANCE_M = 0.002


class ObstaclePlanner:
    """Plans for a robot of `radius_m` among (N, 2) obstacle `points`."""

    def __init__(self, points: Array, radius_m: float) -> None:
        self._points = points
        self._radius_m = radius_m

    def measure_point_margin_m(self, point: Point) -> float:
        """Return the margin at `point`."""
        distances_m = np.hypot(*(self._points - point).T)
        return float(distances_m.min(initial=math.inf)) - self._radius_m

    def measure_segment_margin_m(self, start: Point, end: Point) -> float:
        """Return the smallest margin along a segment, to the obstacles that it approaches."""
        distances_m, is_approached = _measure_segment_distances_m(
            start, np.array([end]), self._points
        )
        return float(distances_m[is_approached].min(initial=math.inf)) - self._radius_m

    def plan_path(
        self,
        start: Point,
        target: Point,
        *,
        people: Sequence[Circle],
        max_shift_m: float,
        previous_goal: Point | None = None,
    ) -> list[Point] | None:
        """Return the waypoints after `start`, or None if no spot near `target` can be reached.

        Args:
            people: Circles that the robot's center must stay out of.
            max_shift_m: How far from `target` the last waypoint may be.
        """
        cost_map = CostMap(
            lower_corner=np.minimum(start, target) - WINDOW_MARGIN_M,
            upper_corner=np.maximum(start, target) + WINDOW_MARGIN_M,
            points=self._points,
            radius_m=self._radius_m,
            people=people,
        )
        shifts_m = cost_map.measure_distances_m(target)
        is_candidate = cost_map.is_free & (cost_map.margins_m >= GOAL_MARGIN_M)
        candidates = np.flatnonzero(is_candidate & (shifts_m <= max_shift_m))
        if len(candidates) == 0:
            return None
        is_shadowed = self._is_shadowed(start, cost_map.get_centers(candidates))
        penalties_m = shifts_m[candidates] + SHADOW_PENALTY_M * is_shadowed
        if previous_goal is not None:
            penalties_m[candidates == cost_map.get_indices(previous_goal)] -= GOAL_HYSTERESIS_M
        costs_m = cost_map.compute_path_costs(
            *self._find_first_cells(cost_map, start, people),
            max_costs_m=MAX_COST_RATIO * math.dist(start, target) + MAX_EXTRA_COST_M - shifts_m,
            best_index=int(candidates[penalties_m.argmin()]),
        )
        scores_m = penalties_m + PATH_COST_WEIGHT * costs_m[candidates]
        if not np.isfinite(scores_m.min()):
            return None
        goal_index = int(candidates[scores_m.argmin()])
        path = np.vstack([start, cost_map.trace_path(costs_m, goal_index)])
        waypoints = cost_map.simplify_path(path)
        is_at_target = shifts_m[goal_index] < 2 * cost_map.cell_size_m
        if is_at_target and self.measure_point_margin_m(target) >= GOAL_MARGIN_M:
            waypoints[-1] = target
        return waypoints

    def _is_shadowed(self, viewpoint: Point, positions: Array) -> Array:
        """Return which (N, 2) positions lie just behind an obstacle, seen from `viewpoint`."""

        def convert_to_polar(points: Array) -> tuple[Array, Array]:
            x_m, y_m = (points - viewpoint).T
            return get_angle_bins(np.arctan2(y_m, x_m), SHADOW_BIN_COUNT), np.hypot(x_m, y_m)

        nearest_ranges_m = np.full(SHADOW_BIN_COUNT, np.inf)
        np.minimum.at(nearest_ranges_m, *convert_to_polar(self._points))
        bins, ranges_m = convert_to_polar(positions)
        depths_m = ranges_m - nearest_ranges_m[bins]
        return np.asarray((depths_m > 0) & (depths_m < SHADOW_DEPTH_M))

    def _find_first_cells(
        self, cost_map: CostMap, start: Point, people: Sequence[Circle]
    ) -> tuple[Array, Array]:
        """Return the nearest free cells that a straight move reaches, and their distances."""
        distances_m = cost_map.measure_distances_m(start)
        centers = np.vstack([self._points, *(circle.center for circle in people)])
        radii_m = np.full(len(centers), self._radius_m + MIN_MARGIN_M / 2)
        radii_m[len(self._points) :] = [circle.radius_m for circle in people]
        start_distances_m = np.hypot(*(centers - start).T)
        min_distances_m = np.minimum(radii_m, start_distances_m) - ESCAPE_TOLERANCE_M
        for escape_distance_m in ESCAPE_DISTANCES_M:
            reach_m = max(escape_distance_m, cost_map.cell_size_m)
            indices = np.flatnonzero(cost_map.is_free & (distances_m < reach_m))
            is_near = start_distances_m < radii_m + reach_m
            path_distances_m, _ = _measure_segment_distances_m(
                start, cost_map.get_centers(indices), centers[is_near]
            )
            indices = indices[(path_distances_m >= min_distances_m[is_near]).all(axis=1)]
            if len(indices):
                break
        return indices, distances_m[indices]


def _measure_segment_distances_m(start: Point, ends: Array, points: Array) -> tuple[Array, Array]:
    """Return each point's distance to each segment, and whether the segment approaches it.

    Both have the shape (len(ends), len(points)).
    """
    directions = ends - start
    offsets = points - start
    squared_lengths = (directions**2).sum(axis=1, keepdims=True)
    fractions = (directions @ offsets.T / np.maximum(squared_lengths, 1e-12)).clip(0, 1)
    distances_m = np.hypot(
        offsets[:, 0] - fractions * directions[:, :1], offsets[:, 1] - fractions * directions[:, 1:]
    )
    return distances_m, fractions > 0
