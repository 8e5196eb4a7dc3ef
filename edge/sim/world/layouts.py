"""Random rooms with the start positions of the robot and the people, and the user's targets."""

import cmath
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from edge.sim.world.appearance import sample_appearance
from edge.sim.world.furniture import (
    FREESTANDING_BUILDERS,
    compute_outline,
    furnish_room,
    position_piece,
)
from edge.sim.world.gesture import AimingStyle, sample_aiming_style
from edge.sim.world.person import Person
from edge.sim.world.room import Room, sample_segment
from edge.sim.world.world import World
from firmware_bridge.geometry import Point, Pose

ROOM_LENGTH_RANGE_M = (4.5, 7.0)
ROOM_WIDTH_RANGE_M = (4.0, 6.0)
SMALL_ROOM_SIZE_M = 4.0
HALL_SIZE_M = (12.0, 9.0)
POSTER_PROBABILITY = 0.3
PASSERBY_PROBABILITY = 0.25
CHILD_USER_PROBABILITY = 0.1
CHILD_BYSTANDER_PROBABILITY = 0.3

USER_DISTANCE_RANGE_M = (2.0, 4.0)
MAX_USER_BEARING_RAD = math.radians(18)
CAREFUL_RADIUS_RANGE_M = (1.0, 2.5)
CASUAL_RADIUS_RANGE_M = (1.0, 2.0)
MAX_TARGET_ANGLE_RAD = math.radians(120)
MIN_TRIP_LENGTH_M = 1.0
# A trip that has something in its way is longer.
MIN_OBSTRUCTED_TRIP_LENGTH_M = 2.4
# Between furniture or a wall, and a target, a person or a straight path.
CLEARANCE_M = 0.55

STANDING_DISTANCE_RANGE_M = (1.0, 1.4)
# A bystander is at least this far to the side of the line of sight to the user.
MIN_BYSTANDER_ANGLE_RAD = math.radians(20)
FOLLOW_ROUTE_LENGTH_M = 20.0
MAX_FOLLOW_TURN_RAD = math.radians(90)


@dataclass(frozen=True, kw_only=True)
class Layout:
    """The start of an episode.

    Attributes:
        targets: The spots at which the user will point, in order.
        route: The waypoints of a user who will be followed.
    """

    world: World
    style: AimingStyle
    targets: tuple[Point, ...] = ()
    route: tuple[Point, ...] = ()


class LayoutSampler:
    """Each `sample_` method returns one kind of layout. Call one of them once."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._style = sample_aiming_style(rng)
        self._appearance = sample_appearance(rng, is_child=rng.random() < CHILD_USER_PROBABILITY)
        self._room = Room(
            length_m=rng.uniform(*ROOM_LENGTH_RANGE_M),
            width_m=rng.uniform(*ROOM_WIDTH_RANGE_M),
            decor_seed=int(rng.integers(2**31)),
            has_poster=rng.random() < POSTER_PROBABILITY,
        )
        self._robot_pose = Pose()
        self._user_point: Point = (0, 0)
        self._targets: list[Point] = []
        self._others: list[Person] = []
        self._free_paths: list[tuple[Point, Point]] = []

    def sample_clear_path(self) -> Layout:
        """One target with no furniture on the straight line to it. Somebody may walk past."""
        self._sample_positions(target_count=1)
        if self._rng.random() < PASSERBY_PROBABILITY:
            self._add_passerby()
        return self._build_layout()

    def sample_furniture_in_path(self) -> Layout:
        """One target behind a piece of furniture, with room to pass on at least one side."""
        rng = self._rng
        while True:
            self._sample_positions(target_count=1, min_trip_m=MIN_OBSTRUCTED_TRIP_LENGTH_M)
            trip, length_m = self._get_first_trip()
            piece = FREESTANDING_BUILDERS[rng.integers(len(FREESTANDING_BUILDERS))](rng)
            center = trip.to_world((length_m * rng.uniform(0.4, 0.6), rng.uniform(-0.2, 0.2)))
            piece = position_piece(piece, center, int(rng.integers(4)))
            outline = compute_outline(piece)
            detour = trip.to_world((length_m / 2, rng.choice([-1.2, 1.2])))
            ends = (trip.point, self._targets[0], self._user_point, detour)
            sight_line = sample_segment(trip.point, self._user_point)
            if (
                min(map(outline.measure_distance_m, ends)) > CLEARANCE_M
                and min(map(outline.measure_distance_m, sight_line)) > 0.2
                and self._is_inside(detour)
            ):
                self._room = replace(self._room, boxes=tuple(piece))
                self._free_paths += [(trip.point, detour), (detour, self._targets[0])]
                return self._build_layout()

    def sample_standing_bystander(self) -> Layout:
        """One target, and somebody who stands on the straight line to it."""
        return self._sample_bystander(
            lambda: (self._rng.uniform(*STANDING_DISTANCE_RANGE_M), self._rng.uniform(-0.15, 0.15))
        )

    def sample_stepping_bystander(self) -> Layout:
        """One target, and somebody who stands beside the straight line to it."""
        rng = self._rng
        return self._sample_bystander(
            lambda: (rng.uniform(1.6, 2.0), rng.choice([-1, 1]) * rng.uniform(1.0, 1.3))
        )

    def sample_small_room(self, target_count: int) -> Layout:
        """Several targets in a row, in a room of 4 x 4 m."""
        self._room = replace(self._room, length_m=SMALL_ROOM_SIZE_M, width_m=SMALL_ROOM_SIZE_M)
        self._sample_positions(target_count=target_count)
        return self._build_layout()

    def sample_hall(self) -> Layout:
        """A route of 20 m through a hall, and two people who stand beside it."""
        self._room = replace(self._room, length_m=HALL_SIZE_M[0], width_m=HALL_SIZE_M[1])
        while True:
            self._sample_positions(target_count=0, max_user_distance_m=3.0)
            route = self._try_sample_route()
            if route and (crosser_points := self._try_sample_crosser_points(route)):
                break
        for point in crosser_points:
            self._add_person(point)
        self._free_paths += itertools.pairwise([self._user_point, *route])
        return replace(self._build_layout(clearance_m=0.8), route=tuple(route))

    def _sample_positions(
        self,
        *,
        target_count: int,
        min_trip_m: float = MIN_TRIP_LENGTH_M,
        max_user_distance_m: float = USER_DISTANCE_RANGE_M[1],
    ) -> None:
        """Position the robot, the user in its view, and the targets."""
        rng = self._rng
        radius_range_m = CASUAL_RADIUS_RANGE_M if self._style.is_casual else CAREFUL_RADIUS_RANGE_M
        while True:
            robot_point = (rng.uniform(CLEARANCE_M, 2), rng.uniform(0, self._room.width_m))
            sight = Pose(*robot_point, rng.uniform(-0.8, 0.8))
            user_point = sight.to_world(
                (rng.uniform(USER_DISTANCE_RANGE_M[0], max_user_distance_m), 0)
            )
            stops = [robot_point]
            for _ in range(target_count):
                # The angle is measured from the direction to the robot at the time.
                angle_rad = rng.uniform(-MAX_TARGET_ANGLE_RAD, MAX_TARGET_ANGLE_RAD)
                facing = build_facing_pose(user_point, stops[-1]).advance(0, angle_rad)
                stops.append(facing.to_world((rng.uniform(*radius_range_m), 0)))
            trips = list(itertools.pairwise(stops))
            if all(map(self._is_inside, (user_point, *stops))) and all(
                math.dist(*trip) >= min_trip_m for trip in trips
            ):
                break
        self._robot_pose = sight.advance(
            0, rng.uniform(-MAX_USER_BEARING_RAD, MAX_USER_BEARING_RAD)
        )
        self._user_point = user_point
        self._targets = stops[1:]
        self._free_paths = trips + [(stop, user_point) for stop in stops]

    def _sample_bystander(self, sample_offset: Callable[[], Point]) -> Layout:
        """`sample_offset` gives the position ahead and left of the start of the trip."""
        while True:
            self._sample_positions(target_count=1, min_trip_m=MIN_OBSTRUCTED_TRIP_LENGTH_M)
            trip, length_m = self._get_first_trip()
            ahead_m, left_m = sample_offset()
            point = trip.to_world((ahead_m, left_m))
            sight = build_facing_pose(trip.point, self._user_point)
            if (
                self._is_inside(point)
                and abs(sight.get_bearing_to(point)) > MIN_BYSTANDER_ANGLE_RAD
                and math.dist(trip.to_world((ahead_m, 0)), self._user_point) > 1
                and math.dist(point, self._user_point) > 1
                and length_m - ahead_m > 1
            ):
                self._add_person(point)
                # The floor on both sides is free, since a camera alone sees no furniture.
                self._free_paths.append(
                    (trip.to_world((ahead_m, -1.0)), trip.to_world((ahead_m, 1.0)))
                )
                return self._build_layout()

    def _add_passerby(self) -> None:
        """Add somebody who may cross the view of the user, but does not stop in front of them."""
        size_m = (self._room.length_m, self._room.width_m)
        for _ in range(100):
            start, end = ((x, y) for x, y in self._rng.uniform((0, 0), size_m, (2, 2)).tolist())
            points = sample_segment(start, end)
            avoided = (self._user_point, self._robot_pose.point, *self._targets)
            gap_m = min(math.dist(*pair) for pair in itertools.product(points, avoided))
            sight_line = sample_segment(self._robot_pose.point, self._user_point)
            sight_gap_m = min(math.dist(end, point) for point in sight_line)
            if (
                gap_m > 1
                and sight_gap_m > CLEARANCE_M
                and math.dist(start, end) > 2
                and all(map(self._is_inside, points))
            ):
                self._add_person(start).waypoints = [end]
                self._free_paths.append((start, end))
                return

    def _try_sample_route(self) -> list[Point] | None:
        pose = build_facing_pose(self._robot_pose.point, self._user_point)
        pose = Pose(*self._user_point, pose.heading)
        route = []
        remaining_m = FOLLOW_ROUTE_LENGTH_M
        while remaining_m > 0:
            leg_m = min(self._rng.uniform(2.5, 5), remaining_m)
            pose = pose.advance(0, self._rng.uniform(-MAX_FOLLOW_TURN_RAD, MAX_FOLLOW_TURN_RAD))
            pose = pose.advance(leg_m, 0)
            if self._room.measure_wall_distance_m(pose.point) < 1:
                return None
            route.append(pose.point)
            remaining_m -= leg_m
        return route

    def _try_sample_crosser_points(self, route: list[Point]) -> list[Point] | None:
        """Return a point beside the middle of two legs of the route, and keep their paths free."""
        legs = list(itertools.pairwise([self._user_point, *route]))
        route_points = [point for leg in legs for point in sample_segment(*leg)]
        starts = []
        for start, end in (legs[1], legs[-2]):
            middle = build_facing_pose(start, end).advance(math.dist(start, end) / 2, 0)
            left_m = self._rng.choice([-1.8, 1.8])
            ends = (middle.to_world((0, left_m)), middle.to_world((0, -left_m)))
            pairs = itertools.product(ends, [self._robot_pose.point, *route_points])
            if not all(map(self._is_inside, ends)) or min(math.dist(*pair) for pair in pairs) < 1:
                return None
            self._free_paths.append(ends)
            starts.append(ends[0])
        return starts

    def _add_person(self, point: Point) -> Person:
        rng = self._rng
        appearance = sample_appearance(rng, is_child=rng.random() < CHILD_BYSTANDER_PROBABILITY)
        person = Person(appearance, Pose(*point, rng.uniform(0, math.tau)), rng.uniform(0.7, 1.2))
        self._others.append(person)
        return person

    def _get_first_trip(self) -> tuple[Pose, float]:
        """Return the robot's pose when it faces the first target, and the distance to that."""
        ends = (self._robot_pose.point, self._targets[0])
        return build_facing_pose(*ends), math.dist(*ends)

    def _is_inside(self, point: Point) -> bool:
        return self._room.measure_wall_distance_m(point) >= CLEARANCE_M

    def _build_layout(self, clearance_m: float = CLEARANCE_M) -> Layout:
        free_points = [point for path in self._free_paths for point in sample_segment(*path)]
        free_points += [person.pose.point for person in self._others]
        user_pose = build_facing_pose(self._user_point, self._robot_pose.point)
        user = Person(self._appearance, user_pose.advance(0, self._rng.normal(0, 0.2)))
        world = World(
            room=furnish_room(self._room, self._rng, free_points, clearance_m),
            people=[user, *self._others],
            robot_pose=self._robot_pose,
        )
        return Layout(world=world, style=self._style, targets=tuple(self._targets))


def build_facing_pose(point: Point, faced_point: Point) -> Pose:
    """Return the pose at `point` whose heading is toward `faced_point`."""
    return Pose(*point, cmath.phase(complex(*faced_point) - complex(*point)))
