"""A rectangular room with furniture, and the geometric queries that sensors and contacts need."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from edge.common.arrays import Array
from firmware_bridge.geometry import Point

ROOM_HEIGHT_M = 2.6
PATH_SAMPLE_SPACING_M = 0.1


class Box(NamedTuple):
    """An axis-aligned solid between two corners (x, y, z), with a BGR color."""

    lower: tuple[float, float, float]
    upper: tuple[float, float, float]
    color: tuple[float, ...]

    def measure_distance_m(self, point: Point) -> float:
        """Return the distance on the floor from `point` to the footprint; 0 inside it."""
        x, y = point
        return math.hypot(
            max(self.lower[0] - x, 0, x - self.upper[0]),
            max(self.lower[1] - y, 0, y - self.upper[1]),
        )

    def spans_height(self, height_m: float) -> bool:
        return self.lower[2] <= height_m <= self.upper[2]


@dataclass(frozen=True, kw_only=True)
class Room:
    """The walls are at x = 0, x = `length_m`, y = 0 and y = `width_m`.

    Attributes:
        boxes: The parts of the furniture.
        decor_seed: Selects the colors, the lighting, and what hangs on the walls.
        has_poster: A wall has a large poster of a person who points.
    """

    length_m: float
    width_m: float
    boxes: tuple[Box, ...] = ()
    decor_seed: int = 0
    has_poster: bool = False

    @cached_property
    def box_bounds(self) -> Array:
        """The lower and upper corner of each box, of shape (box_count, 2, 3)."""
        return np.array([(box.lower, box.upper) for box in self.boxes]).reshape(-1, 2, 3)

    def measure_wall_distance_m(self, point: Point) -> float:
        """Return the distance to the nearest wall; negative outside the room."""
        x, y = point
        return min(x, self.length_m - x, y, self.width_m - y)

    def measure_clearance_m(self, point: Point) -> float:
        """Return the distance to the nearest wall or footprint of furniture, at any height."""
        box_distances_m = (box.measure_distance_m(point) for box in self.boxes)
        return min((self.measure_wall_distance_m(point), *box_distances_m))

    def measure_path_clearance_m(self, start: Point, end: Point) -> float:
        """Return the smallest clearance along a straight line."""
        return min(map(self.measure_clearance_m, sample_segment(start, end)))

    def cast_rays(self, origin: Point, height_m: float, directions: Array) -> Array:
        """Return the distance to the first wall or box along each horizontal ray.

        Args:
            directions: Unit vectors, of shape (2, ray_count).
        """
        inverse = 1 / np.where(directions == 0, 1e-12, directions)
        start = np.array(origin)[:, None]
        wall_coordinates = np.where(inverse > 0, [[self.length_m], [self.width_m]], 0)
        distances_m: Array = ((wall_coordinates - start) * inverse).min(0)
        bounds = self.box_bounds
        bounds = bounds[(bounds[:, 0, 2] <= height_m) & (height_m <= bounds[:, 1, 2])]
        if len(bounds):
            # The slab method, of shape (box, corner, axis, ray).
            crossings_m = (bounds[:, :, :2, None] - start) * inverse
            near_m = np.minimum(crossings_m[:, 0], crossings_m[:, 1])
            far_m = np.maximum(crossings_m[:, 0], crossings_m[:, 1])
            entry_m = np.maximum(near_m[:, 0], near_m[:, 1])
            is_hit = (entry_m > 0) & (entry_m <= np.minimum(far_m[:, 0], far_m[:, 1]))
            distances_m = np.minimum(distances_m, np.where(is_hit, entry_m, np.inf).min(0))
        return distances_m


def sample_segment(start: Point, end: Point) -> list[Point]:
    """Return points from `start` to `end` that are at most PATH_SAMPLE_SPACING_M apart."""
    count = math.ceil(math.dist(start, end) / PATH_SAMPLE_SPACING_M) + 1
    return [(x, y) for x, y in np.linspace(start, end, count).tolist()]
