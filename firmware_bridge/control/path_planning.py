"""The shortest path to a point that stays outside a circle around each person.

All points are in one frame.
"""

import heapq
import math
from collections.abc import Sequence
from itertools import combinations

from firmware_bridge.geometry import Circle, Point, Pose

# Each circle is approximated by a polygon whose vertices are the candidate waypoints.
POLYGON_VERTEX_COUNT = 16
# The polygons lie this far outside the circles, so that steering errors do not enter them.
STEERING_MARGIN_M = 0.06
# Where two polygons overlap but their circles leave this gap, a path may run along its middle.
MIN_GAP_M = 0.03
MAX_GAP_M = 0.25
GAP_ENTRY_DISTANCE_M = 0.45
# With this cost, noise in a person's position does not move the path to their other side.
TURN_COST_M_PER_RAD = 0.4

# A target inside a circle is moved to the nearest of this many points just outside it.
BOUNDARY_POINT_COUNT = 180
BOUNDARY_POINT_MARGIN_M = 0.011
TARGET_MARGIN_M = 0.01
# A slight preference for the start's side breaks the tie for a target at a circle's center.
START_DISTANCE_WEIGHT = 0.02


def is_segment_clear(start: Point, end: Point, people: Sequence[Circle]) -> bool:
    """Return whether the segment avoids every circle. It may lead out of one that holds `start`."""
    delta_x = end[0] - start[0]
    delta_y = end[1] - start[1]
    squared_length = delta_x * delta_x + delta_y * delta_y or 1
    for (person_x, person_y), radius_m in people:
        dot_product = (person_x - start[0]) * delta_x + (person_y - start[1]) * delta_y
        fraction = min(dot_product / squared_length, 1)  # of the way to the nearest point
        if fraction <= 0:
            continue
        nearest_x = start[0] + fraction * delta_x
        nearest_y = start[1] + fraction * delta_y
        if math.hypot(nearest_x - person_x, nearest_y - person_y) < radius_m:
            return False
    return True


def find_nearest_free_point(target: Point, start: Point, people: Sequence[Circle]) -> Point:
    """Return `target`, or the nearest point to it that is outside every circle."""
    if _filter_free_points([target], people, TARGET_MARGIN_M):
        return target
    boundary_points = [
        point
        for center, radius_m in people
        for point in _sample_circle(
            center, radius_m + BOUNDARY_POINT_MARGIN_M, BOUNDARY_POINT_COUNT
        )
    ]
    boundary_points.sort(
        key=lambda point: math.dist(point, target) + START_DISTANCE_WEIGHT * math.dist(point, start)
    )
    return next(
        point for point in boundary_points if _filter_free_points([point], people, TARGET_MARGIN_M)
    )


def plan_path(
    start: Point, end: Point, people: Sequence[Circle], heading: float = 0.0
) -> list[Point] | None:
    """Return the waypoints after `start` up to `end`, or None if people block every path.

    This is an A* search on the visibility graph of the polygons' vertices.

    Args:
        heading: The robot's at `start`. Turns count as length.
    """
    if is_segment_clear(start, end, people):
        return [end]
    unvisited = {end, *_list_polygon_vertices(people), *_list_gap_vertices(people)}
    # Each entry is (estimated total length, length so far, path).
    frontier: list[tuple[float, float, list[Point]]] = [(0, 0, [start])]
    while frontier:
        _, length_m, path = heapq.heappop(frontier)
        current = path[-1]
        if len(path) > 1:
            # Edges are checked when popped, not when pushed, since most are never popped.
            if current not in unvisited or not is_segment_clear(path[-2], current, people):
                continue
            if current == end:
                return path[1:]
            unvisited.remove(current)
            heading = Pose(*path[-2]).get_bearing_to(current)
        pose = Pose(*current, heading)
        for point in sorted(unvisited):
            turn_cost_m = TURN_COST_M_PER_RAD * abs(pose.get_bearing_to(point))
            new_length_m = length_m + math.dist(current, point) + turn_cost_m
            estimate_m = new_length_m + math.dist(point, end)
            heapq.heappush(frontier, (estimate_m, new_length_m, [*path, point]))
    return None


def _list_polygon_vertices(people: Sequence[Circle]) -> list[Point]:
    scale = 1 / math.cos(math.pi / POLYGON_VERTEX_COUNT)
    vertices = [
        vertex
        for center, radius_m in people
        for vertex in _sample_circle(
            center, (radius_m + STEERING_MARGIN_M) * scale, POLYGON_VERTEX_COUNT
        )
    ]
    return _filter_free_points(vertices, people, STEERING_MARGIN_M / 2)


def _list_gap_vertices(people: Sequence[Circle]) -> list[Point]:
    """Return the middle and both entries of each narrow gap between two circles."""
    vertices = []
    for first, second in combinations(people, 2):
        gap_m = math.dist(first.center, second.center) - first.radius_m - second.radius_m
        if MIN_GAP_M <= gap_m <= MAX_GAP_M:
            axis = Pose(*first.center, Pose(*first.center).get_bearing_to(second.center))
            vertices += [
                axis.to_world((first.radius_m + gap_m / 2, offset_m))
                for offset_m in (-GAP_ENTRY_DISTANCE_M, 0, GAP_ENTRY_DISTANCE_M)
            ]
    return _filter_free_points(vertices, people, 0)


def _sample_circle(center: Point, radius_m: float, point_count: int) -> list[Point]:
    angles = [math.tau * index / point_count for index in range(point_count)]
    return [
        (center[0] + radius_m * math.cos(angle), center[1] + radius_m * math.sin(angle))
        for angle in angles
    ]


def _filter_free_points(
    points: Sequence[Point], people: Sequence[Circle], margin_m: float
) -> list[Point]:
    return [
        point
        for point in points
        if all(math.dist(point, center) >= radius_m + margin_m for center, radius_m in people)
    ]
