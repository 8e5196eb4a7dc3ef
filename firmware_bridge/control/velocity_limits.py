"""The minimum speeds and maximum accelerations that navigation and manual control share."""

import math

from firmware_bridge.config import Limits
from firmware_bridge.motion import VelocityCommand

# Cheap motors do not turn at lower speeds.
MIN_SPEED_MPS = 0.04
MIN_TURN_RATE_RAD_PER_S = 0.4

MAX_TURN_ACCELERATION_RAD_PER_S2 = 3.0
APPROACH_GAIN_PER_S = 1.2
# The speed is at most sqrt(BRAKING_FACTOR * acceleration * distance). A factor of 2 would brake
# at the acceleration limit, which lagging wheels cannot follow.
BRAKING_FACTOR = 0.6


def compute_braking_speed_mps(distance_m: float, limits: Limits) -> float:
    """Return the speed from which the robot can halt smoothly within `distance_m`."""
    return math.sqrt(BRAKING_FACTOR * limits.acceleration_mps2 * max(distance_m, 0))


def compute_approach_speed_mps(distance_m: float, limits: Limits) -> float:
    """Return the speed for halting accurately at a goal that is `distance_m` away."""
    return min(compute_braking_speed_mps(distance_m, limits), APPROACH_GAIN_PER_S * distance_m)


def limit_acceleration(
    previous: VelocityCommand, desired: VelocityCommand, limits: Limits, elapsed_s: float
) -> VelocityCommand:
    """Return the command nearest to `desired` that `previous` can reach within `elapsed_s`.

    A rotation in place starts from a full stop. That resets a base's speed controller, which would
    otherwise need up to a second to reverse a slow wheel.
    """
    is_reversing_turn = previous.turn_rate_rad_per_s * desired.turn_rate_rad_per_s < 0
    if desired.speed_mps == 0 and (previous.speed_mps != 0 or is_reversing_turn):
        desired = VelocityCommand()
    return VelocityCommand(
        speed_mps=_limit_change(
            previous.speed_mps, desired.speed_mps, limits.acceleration_mps2 * elapsed_s
        ),
        turn_rate_rad_per_s=_limit_change(
            previous.turn_rate_rad_per_s,
            desired.turn_rate_rad_per_s,
            MAX_TURN_ACCELERATION_RAD_PER_S2 * elapsed_s,
        ),
        waypoint=desired.waypoint,
    )


def _limit_change(previous: float, desired: float, max_change: float) -> float:
    if abs(desired - previous) <= max_change:
        return desired
    return previous + math.copysign(max_change, desired - previous)
