"""The scenario "robot follow me": the user walks a route, and two people cross behind them."""

import math

import numpy as np

from edge.commands import Command
from edge.sim.episodes.bystanders import Crosser
from edge.sim.episodes.results import CommandResult
from edge.sim.episodes.simulation import Simulation
from edge.sim.episodes.user import User, get_outcome
from firmware_bridge.control.motion_controller import CONTROL_INTERVAL_S
from firmware_bridge.geometry import Point

FOLLOWED = "followed"
STROLLING_SPEED_RANGE_MPS = (0.4, 0.7)
# The user waits for a robot that is farther behind than the first, until it is within the second.
WAITING_DISTANCE_M = 2.6
CAUGHT_UP_DISTANCE_M = 1.9
STOP_TIMEOUT_S = 5.0
ROUTE_TIMEOUT_S = 240.0
# The robot follows the wrong person if, for this long, its track is nearer to somebody else than
# to the user by this margin.
WRONG_PERSON_DURATION_S = 1.0
WRONG_PERSON_MARGIN_M = 0.5


class FollowingScenario:
    """Runs the scenario, and scores the robot's belief against the truth.

    Attributes:
        has_followed_wrong_person: See WRONG_PERSON_DURATION_S.
    """

    def __init__(self, simulation: Simulation, rng: np.random.Generator) -> None:
        self._simulation = simulation
        self._world = simulation.world
        self._world.user.walking_speed_mps = rng.uniform(*STROLLING_SPEED_RANGE_MPS)
        self._wrong_duration_s = 0.0
        self.has_followed_wrong_person = False

    def run(self, caller: User, route: tuple[Point, ...]) -> CommandResult:
        """Call the robot, walk `route`, and say "stop" once the robot has caught up."""
        simulation = self._simulation
        user = self._world.user
        simulation.tick_handlers += [self._check_followed_person, self._wait_for_robot]
        caller.call_robot()
        simulation.tick_handlers += [
            Crosser(simulation, person).update for person in self._world.people[1:]
        ]
        user.waypoints = list(route)
        simulation.run_until(lambda: simulation.is_idle or self._has_finished, ROUTE_TIMEOUT_S)
        if simulation.is_idle:
            return CommandResult(
                command=Command.FOLLOW.value, outcome=get_outcome(simulation.events)
            )
        outcome = FOLLOWED if self._has_finished else "timeout"
        simulation.say_command(Command.STOP)
        simulation.run_until(lambda: simulation.is_idle, STOP_TIMEOUT_S)
        return CommandResult(command=Command.FOLLOW.value, outcome=outcome)

    @property
    def _user_distance_m(self) -> float:
        return math.dist(self._world.user.pose.point, self._world.robot_pose.point)

    @property
    def _has_finished(self) -> bool:
        return not self._world.user.waypoints and self._user_distance_m < CAUGHT_UP_DISTANCE_M

    def _wait_for_robot(self) -> None:
        user = self._world.user
        limit_m = CAUGHT_UP_DISTANCE_M if user.is_waiting else WAITING_DISTANCE_M
        user.is_waiting = self._user_distance_m > limit_m

    def _find_followed_point(self) -> Point | None:
        status = self._simulation.core.status
        for person in status.people:
            if person.person_id == status.followed_person_id:
                return self._simulation.convert_to_world(person.position)
        return None

    def _check_followed_person(self) -> None:
        point = self._find_followed_point()
        is_wrong = False
        if point is not None:
            user_m, *others_m = (math.dist(point, other.pose.point) for other in self._world.people)
            is_wrong = min(others_m) + WRONG_PERSON_MARGIN_M < user_m
        self._wrong_duration_s = self._wrong_duration_s + CONTROL_INTERVAL_S if is_wrong else 0
        self.has_followed_wrong_person |= self._wrong_duration_s >= WRONG_PERSON_DURATION_S
