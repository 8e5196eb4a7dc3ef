"""Points and poses on the floor: x ahead and y left in meters, angles counterclockwise."""

import math
from typing import NamedTuple

Point = tuple[float, float]


class Circle(NamedTuple):
    """A disk on the floor."""

    center: Point
    radius_m: float


class Pose(NamedTuple):
    """A position and a heading in radians, which define a local frame inside a world frame."""

    x: float = 0.0
    y: float = 0.0
    heading: float = 0.0

    @property
    def point(self) -> Point:
        return self.x, self.y

    def to_world(self, local_point: Point) -> Point:
        """Convert a point from this pose's local frame to the world frame."""
        ahead_m, left_m = local_point
        sine = math.sin(self.heading)
        cosine = math.cos(self.heading)
        return self.x + cosine * ahead_m - sine * left_m, self.y + sine * ahead_m + cosine * left_m

    def to_local(self, world_point: Point) -> Point:
        """Convert a point from the world frame to this pose's local frame."""
        offset = world_point[0] - self.x, world_point[1] - self.y
        return Pose(0, 0, -self.heading).to_world(offset)

    def get_bearing_to(self, world_point: Point) -> float:
        """Return the angle from the heading to a point, in [-pi, pi], positive to the left."""
        ahead_m, left_m = self.to_local(world_point)
        return math.atan2(left_m, ahead_m)

    def to_world_pose(self, local_pose: "Pose") -> "Pose":
        """Convert a pose from this pose's local frame to the world frame."""
        return Pose(*self.to_world(local_pose.point), self.heading + local_pose.heading)

    def to_local_pose(self, world_pose: "Pose") -> "Pose":
        """Convert a pose from the world frame to this pose's local frame."""
        return Pose(*self.to_local(world_pose.point), world_pose.heading - self.heading)

    def reverse_heading(self) -> "Pose":
        """Return the pose at the same position that faces the opposite way."""
        return Pose(self.x, self.y, self.heading + math.pi)

    def advance(self, distance_m: float, turn_rad: float) -> "Pose":
        """Return the pose after a short arc. The heading is not wrapped, so it counts turns."""
        mean_heading = self.heading + turn_rad / 2
        return Pose(
            self.x + distance_m * math.cos(mean_heading),
            self.y + distance_m * math.sin(mean_heading),
            self.heading + turn_rad,
        )


def wrap_angle(angle_rad: float) -> float:
    """Return the equivalent angle in [-pi, pi]."""
    return math.remainder(angle_rad, math.tau)


def clamp_magnitude(value: float, limit: float) -> float:
    """Return `value` limited to [-limit, limit]."""
    return max(-limit, min(limit, value))
