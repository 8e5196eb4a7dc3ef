"""A dense window of traversal costs, and the shortest paths in it."""

import math
from collections.abc import Sequence

import numpy as np

from firmware_bridge.arrays import Array
from firmware_bridge.geometry import Circle, Point
from firmware_bridge.obstacles.margins import MIN_MARGIN_M, PREFERRED_MARGIN_M

MIN_CELL_SIZE_M = 0.06
# A larger window gets larger cells, which bounds the duration of a search.
MAX_CELL_COUNT = 16000
# The cost of a meter at the minimum margin, in meters of open floor.
MAX_WEIGHT = 3.0
# People's circles already hold a wide clearance, so paths pay only this near to them.
PERSON_MARGIN_M = 0.12
# A straight line replaces a part of the path if it costs at most this much more.
SHORTCUT_TOLERANCE_M = 0.02
MAX_SHORTCUT_CANDIDATE_COUNT = 40
NEIGHBOR_STEPS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (1, -1), (-1, 1), (-1, -1)])


class CostMap:
    """Square cells between two corners. Arrays and indices are flat, and the border is blocked.

    Attributes:
        margins_m: The gap between a robot of `radius_m` on each cell and the nearest of `points`,
            up to PREFERRED_MARGIN_M.
        is_free: Whether the robot's center may be on each cell.
    """

    def __init__(
        self,
        *,
        lower_corner: Array,
        upper_corner: Array,
        points: Array,
        radius_m: float,
        people: Sequence[Circle],
    ) -> None:
        size_m = upper_corner - lower_corner
        self.cell_size_m = max(MIN_CELL_SIZE_M, math.sqrt(size_m.prod() / MAX_CELL_COUNT))
        # Aligned with the odometry frame, so that successive plans choose among the same cells.
        self._origin = lower_corner // self.cell_size_m * self.cell_size_m
        self._shape = np.ceil(size_m / self.cell_size_m).astype(int) + 1
        self._strides = np.array([self._shape[1], 1])
        self._neighbor_offsets = NEIGHBOR_STEPS @ self._strides
        self._step_lengths_m = np.hypot(*NEIGHBOR_STEPS.T) * self.cell_size_m

        self.margins_m = self._compute_distances_m(points, radius_m + PREFERRED_MARGIN_M) - radius_m
        tightness = (PREFERRED_MARGIN_M - self.margins_m) / (PREFERRED_MARGIN_M - MIN_MARGIN_M)
        for center, person_radius_m in people:
            gaps_m = self.measure_distances_m(center) - person_radius_m
            tightness = np.maximum(tightness, 1 - gaps_m / PERSON_MARGIN_M)
        is_inside = np.zeros(self._shape, bool)
        is_inside[1:-1, 1:-1] = True
        self.is_free = (tightness <= 1) & is_inside.ravel()
        self._weights = np.where(self.is_free, 1 + (MAX_WEIGHT - 1) * tightness**2, np.inf)

    def get_indices(self, points: Array | Point) -> Array:
        """Return the nearest cell to each of (..., 2) `points`."""
        coordinates = np.rint((np.asarray(points) - self._origin) / self.cell_size_m).astype(int)
        return np.asarray(coordinates.clip(0, self._shape - 1) @ self._strides)

    def get_centers(self, indices: Array) -> Array:
        """Return the (N, 2) positions of cells."""
        coordinates = np.column_stack(np.divmod(indices, self._shape[1]))
        return np.asarray(self._origin + coordinates * self.cell_size_m)

    def measure_distances_m(self, point: Point) -> Array:
        """Return the distance of every cell from `point`."""
        x_offsets_m, y_offsets_m = (
            self._origin[axis] + np.arange(self._shape[axis]) * self.cell_size_m - point[axis]
            for axis in (0, 1)
        )
        return np.asarray(np.sqrt(x_offsets_m[:, None] ** 2 + y_offsets_m**2).ravel())

    def compute_path_costs(
        self, first_indices: Array, first_lengths_m: Array, *, max_costs_m: Array, best_index: int
    ) -> Array:
        """Return the cost of the cheapest path to each cell; infinite for those not reached.

        A wavefront relaxes all its cells at once, which suits NumPy better than A* does.

        Args:
            first_indices: The cells that paths start with, `first_lengths_m` from the start.
            max_costs_m: For each cell, the cost above which paths through it are abandoned.
            best_index: The search ends when no path can reach this cell more cheaply.
        """
        costs_m = np.full(len(self._weights), np.inf)
        costs_m[first_indices] = first_lengths_m * self._weights[first_indices]
        best_x_m, best_y_m = self.get_centers(np.array([best_index]))[0]
        remaining_m = self.measure_distances_m((best_x_m, best_y_m))
        frontier = first_indices
        is_improved = np.zeros(len(costs_m), bool)
        while len(frontier):
            neighbors = frontier[:, None] + self._neighbor_offsets
            new_costs_m = costs_m[frontier, None] + self._step_lengths_m * self._weights[neighbors]
            is_cheaper = new_costs_m < costs_m[neighbors] - 1e-6
            neighbors = neighbors[is_cheaper]
            np.minimum.at(costs_m, neighbors, new_costs_m[is_cheaper])
            is_improved[neighbors] = True
            frontier = is_improved.nonzero()[0]
            is_improved[frontier] = False
            frontier_costs_m = costs_m[frontier]
            is_promising = frontier_costs_m + remaining_m[frontier] < costs_m[best_index]
            frontier = frontier[is_promising & (frontier_costs_m < max_costs_m[frontier])]
        return costs_m

    def trace_path(self, costs_m: Array, end_index: int) -> Array:
        """Return the (N, 2) cells of the cheapest path to a cell, from `compute_path_costs`."""
        indices = [end_index]
        while True:
            index = indices[-1]
            neighbors = index + self._neighbor_offsets
            totals_m = costs_m[neighbors] + self._step_lengths_m * self._weights[index]
            if totals_m.min() > costs_m[index] + 1e-5:  # so this is one of the first cells
                return self.get_centers(np.array(indices[::-1]))
            indices.append(int(neighbors[totals_m.argmin()]))

    def simplify_path(self, path: Array) -> list[Point]:
        """Return the fewest of the (N, 2) points after the first that cost about as much."""
        step_lengths_m = np.hypot(*np.diff(path, axis=0).T)
        step_costs_m = step_lengths_m * self._weights[self.get_indices(path[1:])]
        costs_m = np.concatenate([[0], step_costs_m.cumsum()])
        waypoints: list[Point] = []
        index = 0
        while (remaining_count := len(path) - 1 - index) > 0:
            stride = math.ceil(remaining_count / MAX_SHORTCUT_CANDIDATE_COUNT)
            candidates = np.arange(len(path) - 1, index, -stride)
            offsets = path[candidates] - path[index]
            fractions = np.linspace(0, 1, remaining_count + 1)[1:, None, None]
            weights = self._weights[self.get_indices(path[index] + fractions * offsets)]
            max_costs_m = costs_m[candidates] - costs_m[index] + SHORTCUT_TOLERANCE_M
            is_acceptable = np.hypot(*offsets.T) <= max_costs_m / weights.mean(axis=0)
            is_acceptable &= np.isfinite(weights).all(axis=0)
            index = int(candidates[is_acceptable].max(initial=index + 1))
            waypoints.append((float(path[index, 0]), float(path[index, 1])))
        return waypoints

    def _compute_distances_m(self, points: Array, max_distance_m: float) -> Array:
        """Return each cell's distance to the nearest point, up to `max_distance_m`."""
        reach = math.ceil(max_distance_m / self.cell_size_m)
        steps = np.arange(-reach, reach + 1)
        # The padding holds the whole patch around each point that can reach the window.
        padding = 2 * reach
        padded_shape = self._shape + 2 * padding
        positions = (points - self._origin) / self.cell_size_m + padding
        positions = positions[
            ((positions >= reach) & (positions < padded_shape - reach - 1)).all(1)
        ]
        coordinates = np.rint(positions).astype(int)
        x_squares, y_squares = ((coordinates - positions).T[:, :, None] + steps) ** 2
        indices = (coordinates @ (padded_shape[1], 1))[:, None, None] + (
            steps[:, None] * padded_shape[1] + steps
        )
        squares = np.full(padded_shape.prod(), (max_distance_m / self.cell_size_m) ** 2)
        patch_squares = x_squares[:, :, None] + y_squares[:, None, :]
        np.minimum.at(squares, indices.ravel(), patch_squares.ravel())
        window = squares.reshape(padded_shape)[padding:-padding, padding:-padding]
        return np.asarray(np.sqrt(window).ravel() * self.cell_size_m)
