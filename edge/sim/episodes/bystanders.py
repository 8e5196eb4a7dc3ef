"""People who get in the robot's way. Each class's `update` is a tick handler of the simulation."""

import math

import numpy as np

from edge.sim.episodes.simulation import Simulation
from edge.sim.world.person import Person
from firmware_bridge.geometry import Point

STEP_IN_DISTANCE_M = 1.0
MIN_DRIVING_SPEED_MPS = 0.1
# Starting and stopping add about this much to the time of a walk.
WALK_OVERHEAD_S = 0.4
MAX_STEP_IN_WALK_M = 2.0
STAYING_PROBABILITY = 0.5
STAY_DURATION_RANGE_S = (1.0, 3.0)
# A crosser sets off when the user has come this near, and then starts to move away.
CROSSING_TRIGGER_DISTANCE_M = 2.2
CROSSING_PASSED_MARGIN_M = 0.02


class SteppingBystander:
    """Walks to the point 1 m straight ahead of the moving robot, and stays or later walks back.

    Attributes:
        has_stepped_in: False if the robot never drove toward them.
    """

    def __init__(self, simulation: Simulation, person: Person, rng: np.random.Generator) -> None:
        self._simulation = simulation
        self._person = person
        self._start_point = person.pose.point
        is_staying = rng.random() < STAYING_PROBABILITY
        self._stay_duration_s = math.inf if is_staying else rng.uniform(*STAY_DURATION_RANGE_S)
        self._leave_time_s = math.inf
        self.has_stepped_in = False

    def update(self) -> None:
        world = self._simulation.world
        person = self._person
        speed_mps = self._simulation.speed_mps
        if world.time_s > self._leave_time_s:
            self._leave_time_s = math.inf
            person.waypoints = [self._start_point]
        if self.has_stepped_in or speed_mps < MIN_DRIVING_SPEED_MPS:
            return
        ahead_m, left_m = world.robot_pose.to_local(person.pose.point)
        walk_s = abs(left_m) / person.walking_speed_mps + WALK_OVERHEAD_S
        lead_m = STEP_IN_DISTANCE_M + speed_mps * walk_s
        if 0 < ahead_m <= lead_m and abs(left_m) < MAX_STEP_IN_WALK_M:
            self.has_stepped_in = True
            person.waypoints = [world.robot_pose.to_world((lead_m, 0))]
            self._leave_time_s = world.time_s + walk_s + self._stay_duration_s


class Crosser:
    """Walks between the user and the robot, just after the user has passed them."""

    def __init__(self, simulation: Simulation, person: Person) -> None:
        self._world = simulation.world
        self._person = person
        self._min_distance_m = math.inf
        self._nearest_user_point: Point = (0, 0)
        self._has_started = False

    def update(self) -> None:
        user_point = self._world.user.pose.point
        start = self._person.pose.point
        distance_m = math.dist(user_point, start)
        if distance_m < self._min_distance_m:
            self._min_distance_m = distance_m
            self._nearest_user_point = user_point
        has_user_passed = distance_m > self._min_distance_m + CROSSING_PASSED_MARGIN_M
        if not self._has_started and has_user_passed and distance_m < CROSSING_TRIGGER_DISTANCE_M:
            self._has_started = True
            x, y = self._nearest_user_point
            self._person.waypoints = [(2 * x - start[0], 2 * y - start[1])]
