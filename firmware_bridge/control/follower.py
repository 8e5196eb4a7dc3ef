"""Steers a trip that keeps a distance behind a walking person."""

import math
from typing import override

from msgspec.structs import replace

from firmware_bridge.clearance import Clearance
from firmware_bridge.control.navigator import HEADING_TOLERANCE_RAD, Navigator, compute_rotation
from firmware_bridge.control.route import FOLLOWED_PERSON_RADIUS_M, Route
from firmware_bridge.control.surroundings import Surroundings
from firmware_bridge.control.velocity_limits import compute_braking_speed_mps
from firmware_bridge.geometry import Pose
from firmware_bridge.motion import VelocityCommand
from firmware_bridge.protocol import LeaseRenewal

# A standing robot starts once the person is this far beyond the standoff, or this far off its
# heading. Tracking noise is smaller.
START_DISTANCE_M = 0.12
START_BEARING_RAD = 0.2


class Follower(Navigator):
    """A Navigator for a goal with `standoff_m`. It waits without a timeout, and never arrives."""

    @override
    def handle_renewal(self, renewal: LeaseRenewal) -> None:
        super().handle_renewal(replace(renewal, target_uncertainty_m=None))

    @override
    def is_within_goal_tolerance(self, pose: Pose) -> bool:
        return False

    @override
    def _follow_route(
        self, route: Route, surroundings: Surroundings, clearances: list[Clearance]
    ) -> VelocityCommand:
        pose = surroundings.pose
        # Along the path, so that the robot goes on around a corner that hides the person.
        path_length_m = route.get_length_m(pose.point)
        distance_m = path_length_m + math.dist(route.waypoints[-1], route.target)
        remaining_m = min(distance_m - route.uncertainty_m, path_length_m)
        is_standing = self._last_command.speed_mps == 0
        if route.failure is None and remaining_m > (START_DISTANCE_M if is_standing else 0):
            # The braking distance may extend over the floor that the person is about to free.
            braking_speed_mps = compute_braking_speed_mps(remaining_m, self._limits)
            speed_mps = braking_speed_mps + _measure_receding_speed_mps(route, surroundings)
            return self._steer_to_waypoint(route, pose, speed_mps, clearances)[0]

        bearing_rad = pose.get_bearing_to(route.target)
        is_turning = self._last_command.turn_rate_rad_per_s != 0
        if abs(bearing_rad) > (HEADING_TOLERANCE_RAD if is_turning else START_BEARING_RAD):
            return compute_rotation(bearing_rad, self._max_turn_rate_rad_per_s)
        return VelocityCommand()


def _measure_receding_speed_mps(route: Route, surroundings: Surroundings) -> float:
    """Return how fast the followed person moves along the robot's heading, if they move away."""
    for person in surroundings.people:
        if math.dist(person.position, route.target) < FOLLOWED_PERSON_RADIUS_M:
            ahead_mps, _ = Pose(heading=surroundings.pose.heading).to_local(person.velocity_mps)
            return max(ahead_mps, 0)
    return 0.0
