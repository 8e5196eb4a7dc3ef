"""The path that a followed person has walked, which is free of furniture."""

import cmath
import math
from collections import deque

from firmware_bridge.geometry import Point

POINT_SPACING_M = 0.2
MAX_POINT_COUNT = 40
LOOKAHEAD_DISTANCE_M = 0.7
# It keeps the person in view. It is also less than the bridge's FOLLOWED_PERSON_RADIUS_M, within
# which a person at the target is not planned around.
MAX_TARGET_SHIFT_M = 0.42


class Trail:
    """Keeps a robot that cannot see furniture from cutting corners. Points are in one frame."""

    def __init__(self) -> None:
        self._points: deque[Point] = deque(maxlen=MAX_POINT_COUNT)

    def choose_target(self, robot_position: Point, person_position: Point) -> Point:
        """Extend the trail, and return `person_position` shifted sideways toward it."""
        points = self._points
        if not points or math.dist(points[-1], person_position) >= POINT_SPACING_M:
            points.append(person_position)
        distance_m = math.dist(robot_position, person_position)
        # Drop what the robot has reached, and what it could reach only by a retreat.
        while points and (
            math.dist(robot_position, points[0]) < LOOKAHEAD_DISTANCE_M
            or math.dist(points[0], person_position) > distance_m
        ):
            points.popleft()
        if not points:
            return person_position
        robot = complex(*robot_position)
        person = complex(*person_position)
        shift = robot + cmath.rect(distance_m, cmath.phase(complex(*points[0]) - robot)) - person
        target = person + shift * MAX_TARGET_SHIFT_M / max(abs(shift), MAX_TARGET_SHIFT_M)
        return target.real, target.imag
