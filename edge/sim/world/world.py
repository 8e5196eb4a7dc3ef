"""A room with people and a robot in it, and the contacts between them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np
from msgspec import Struct

from edge.common.arrays import Array
from edge.sim.world.person import Circle, Person
from edge.sim.world.room import Room
from firmware_bridge.geometry import Point, Pose

ROBOT_HEIGHT_M = 0.28
# Between centers. People keep these distances as they walk.
ROBOT_AVOIDANCE_RADIUS_M = 0.8
PERSON_AVOIDANCE_RADIUS_M = 0.6
# Nobody's foot reaches farther than this from their hips.
MAX_FOOT_REACH_M = 0.7


class ContactKind(StrEnum):
    PERSON = "person"
    FURNITURE = "furniture"
    WALL = "wall"


class Contact(Struct, frozen=True, kw_only=True):
    """The robot's first touch of one person, part of furniture or wall.

    Attributes:
        speed_mps: The robot's speed at that time. It is 0 if a person walked into it.
    """

    kind: ContactKind
    time_s: float
    position: Point
    speed_mps: float


@dataclass(kw_only=True)
class World:
    """The ground truth of a simulation.

    Attributes:
        people: The user is the first.
        min_person_gap_m: The smallest distance so far between the robot's edge and a foot.
    """

    room: Room
    people: list[Person]
    robot_pose: Pose
    robot_radius_m: float = 0.17
    time_s: float = 0.0
    contacts: list[Contact] = field(default_factory=list)
    min_person_gap_m: float = math.inf

    def __post_init__(self) -> None:
        self._low_boxes = [box for box in self.room.boxes if box.lower[2] < ROBOT_HEIGHT_M]
        self._touched_keys: set[tuple[ContactKind, int]] = set()
        # How far the robot can move before it may touch the room.
        self._free_travel_m = 0.0

    @property
    def user(self) -> Person:
        return self.people[0]

    def advance(self, duration_s: float, robot_pose: Pose) -> Pose:
        """Move the people, and move the robot to `robot_pose` unless something blocks it.

        Returns:
            The robot's pose. A blocked robot turns but stays in place, and its wheels slip.
        """
        self.time_s += duration_s
        for person in self.people:
            person.advance(self.time_s, duration_s, self._iter_obstacles(person))
        previous_point = self.robot_pose.point
        step_m = math.dist(previous_point, robot_pose.point)
        self._free_travel_m -= step_m
        previous_gaps_m = None
        is_blocked = False
        for key, gap_m in self._measure_gaps_m(robot_pose.point).items():
            if gap_m > 0:
                continue
            if key not in self._touched_keys:
                self._touched_keys.add(key)
                contact = Contact(
                    kind=key[0],
                    time_s=self.time_s,
                    position=robot_pose.point,
                    speed_mps=step_m / duration_s,
                )
                self.contacts.append(contact)
            previous_gaps_m = previous_gaps_m or self._measure_gaps_m(previous_point)
            is_blocked |= gap_m < previous_gaps_m.get(key, math.inf)
        if is_blocked:
            self._free_travel_m = 0
        self.robot_pose = Pose(*previous_point, robot_pose.heading) if is_blocked else robot_pose
        return self.robot_pose

    def cast_rays(self, origin: Point, height_m: float, angles_rad: Array) -> Array:
        """Return the exact distance to the first wall, box or leg in each world direction."""
        directions = np.array([np.cos(angles_rad), np.sin(angles_rad)])
        distances_m = self.room.cast_rays(origin, height_m, directions)
        shins = [shin for person in self.people for shin in person.get_shins()]
        if not shins:
            return distances_m
        offsets = np.array([shin.center for shin in shins]) - origin
        radii_m = np.array([shin.radius_m for shin in shins])
        along_m = offsets @ directions
        discriminants = along_m**2 + (radii_m**2 - (offsets**2).sum(1))[:, None]
        is_hit = (discriminants > 0) & (along_m > 0)
        hits_m = np.where(is_hit, along_m - np.sqrt(np.abs(discriminants)), np.inf)
        return np.asarray(np.minimum(distances_m, hits_m.min(0)))

    def _iter_obstacles(self, person: Person) -> Iterator[Circle]:
        for other in self.people:
            if other is not person:
                yield Circle(other.pose.point, PERSON_AVOIDANCE_RADIUS_M)
        yield Circle(self.robot_pose.point, ROBOT_AVOIDANCE_RADIUS_M)

    def _measure_gaps_m(self, point: Point) -> dict[tuple[ContactKind, int], float]:
        """Return the distance from the edge of a robot at `point` to everything it may touch."""
        distances_m = {}
        if self._free_travel_m <= 0:
            distances_m[ContactKind.WALL, 0] = self.room.measure_wall_distance_m(point)
            for index, box in enumerate(self._low_boxes):
                distances_m[ContactKind.FURNITURE, index] = box.measure_distance_m(point)
            self._free_travel_m = min(distances_m.values()) - self.robot_radius_m
        for index, person in enumerate(self.people):
            lower_bound_m = math.dist(point, person.pose.point) - MAX_FOOT_REACH_M
            if lower_bound_m - self.robot_radius_m < max(self.min_person_gap_m, 0):
                distance_m = person.measure_distance_m(point)
                distances_m[ContactKind.PERSON, index] = distance_m
                self.min_person_gap_m = min(self.min_person_gap_m, distance_m - self.robot_radius_m)
        return {key: distance_m - self.robot_radius_m for key, distance_m in distances_m.items()}
