"""Simulates throwers and the flights of their balls.

The scatter reproduces the statistics of the throw-intent paper: 47% of throws are mistakes, most
of them vertical, and 16% miss the grid.
"""

from dataclasses import dataclass

import numpy as np

from edge.common.arrays import Array
from edge.people.anatomy import Side
from edge.throwing.config import ThrowLayout
from edge.throwing.flight_model import GRAVITY_MPS2
from edge.throwing.grid import ZONE_CENTERS, ZONE_COUNT, classify_landing_points, compute_grid_frame

# Variation between people.
RIGHT_HANDED_PROBABILITY = 0.85
SCATTER_LOG_STD = 0.2
FLIGHT_DURATION_RANGE_S = (0.48, 0.7)
EXPRESSIVENESS_BETA_PARAMETERS = (0.9, 0.7)  # a mean of 0.56, with many people near 0 or 1

# Variation between the throws of one person.
LANDING_STD_ZONES = np.array([0.33, 0.6])  # right and up
FLIGHT_DURATION_FACTOR_RANGE = (0.93, 1.07)
STANDING_POSITION_STD_M = 0.1
# From the feet to the ball at the release, for the right arm: right, up and forward.
RELEASE_OFFSET_STATURES = (0.13, 0.98, 0.17)
RELEASE_OFFSET_STD_STATURES = 0.02
STROKE_DURATION_S = 0.17


@dataclass(frozen=True, kw_only=True)
class ThrowerTraits:
    """What is constant across the throws of one simulated person."""

    stature_m: float
    arm: Side
    scatter_factor: float  # multiplies LANDING_STD_ZONES
    flight_duration_s: float
    expressiveness: float  # the probability that the face reacts to a mistake

    def mirror_for_arm(self, right_arm_offset: tuple[float, float, float]) -> Array:
        """Convert an offset (right, up, forward) of the right arm to this person's throwing arm."""
        right, up, forward = right_arm_offset
        return np.array([right if self.arm is Side.RIGHT else -right, up, forward])


@dataclass(frozen=True, kw_only=True)
class SimulatedThrow:
    """The ground truth of one throw. Vectors are in the robot frame."""

    intent_index: int
    outcome_index: int
    thrower_axes: Array  # rows: the thrower's right, up and forward
    feet_position_m: Array
    release_position_m: Array
    release_velocity_mps: Array
    flight_duration_s: float

    @property
    def is_mistake(self) -> bool:
        return self.intent_index != self.outcome_index

    def compute_ball_positions_m(self, times_s: Array) -> Array:
        """Return the ball's position at each time, which is relative to the release.

        During the stroke the ball moves along the release direction, with a speed that rises
        quadratically from rest. After the release it is in free fall.
        """
        flight_times_s = times_s.clip(0)[:, None]
        stroke_times_s = times_s.clip(-STROKE_DURATION_S, 0)[:, None]
        # The displacement in the stroke, divided by the release velocity.
        stroke_offsets_s = (
            STROKE_DURATION_S / 3 * ((1 + stroke_times_s / STROKE_DURATION_S) ** 3 - 1)
        )
        return np.asarray(
            self.release_position_m
            + self.release_velocity_mps * (flight_times_s + stroke_offsets_s)
            + GRAVITY_MPS2 / 2 * flight_times_s**2
        )


def sample_thrower_traits(stature_m: float, rng: np.random.Generator) -> ThrowerTraits:
    """Return random traits for a person of the given height."""
    return ThrowerTraits(
        stature_m=stature_m,
        arm=Side.RIGHT if rng.random() < RIGHT_HANDED_PROBABILITY else Side.LEFT,
        scatter_factor=rng.lognormal(0, SCATTER_LOG_STD),
        flight_duration_s=rng.uniform(*FLIGHT_DURATION_RANGE_S),
        expressiveness=rng.beta(*EXPRESSIVENESS_BETA_PARAMETERS),
    )


def sample_throw(
    traits: ThrowerTraits, layout: ThrowLayout, rng: np.random.Generator
) -> SimulatedThrow:
    """Return a throw at a random zone, with the robot on a random side of the thrower."""
    grid = compute_grid_frame(layout, is_ball_moving_left=bool(rng.integers(2)))
    intent_index = int(rng.integers(ZONE_COUNT))
    aim_error = rng.normal(0, LANDING_STD_ZONES * traits.scatter_factor)
    landing_point = ZONE_CENTERS[intent_index] + aim_error
    landing_position_m = grid.center_m + (landing_point * layout.zone_size_m) @ grid.plane_axes

    mark_position_m = np.array([layout.camera_distance_m, 0, 0])
    feet_position_m = mark_position_m + rng.normal(0, STANDING_POSITION_STD_M, 3) * (1, 1, 0)
    release_offset_statures = rng.normal(
        traits.mirror_for_arm(RELEASE_OFFSET_STATURES), RELEASE_OFFSET_STD_STATURES
    )
    release_position_m = feet_position_m + (release_offset_statures * traits.stature_m) @ grid.axes

    duration_s = traits.flight_duration_s * rng.uniform(*FLIGHT_DURATION_FACTOR_RANGE)
    mean_velocity_mps = (landing_position_m - release_position_m) / duration_s
    return SimulatedThrow(
        intent_index=intent_index,
        outcome_index=int(classify_landing_points(landing_point)),
        thrower_axes=grid.axes,
        feet_position_m=feet_position_m,
        release_position_m=release_position_m,
        release_velocity_mps=mean_velocity_mps - GRAVITY_MPS2 / 2 * duration_s,
        flight_duration_s=duration_s,
    )
