"""How a simulated user points: a personal style, and one gesture's course over time."""

import cmath
import math
from dataclasses import dataclass

import numpy as np

from edge.people.anatomy import Side
from edge.sim.world.skeleton import ArmAim
from firmware_bridge.geometry import Point, Pose

CASUAL_STYLE_PROBABILITY = 0.35
# From motion capture of people who aim with care. A casual ray starts at the shoulder.
CAREFUL_RAY_ORIGIN_RANGE = (0.3, 1.1)
# Standard deviations in azimuth and in elevation. Together they are about 2.5 degrees.
PERSONAL_BIAS_STD_DEG = 1.2
CAREFUL_AIM_STD_DEG = 1.0
CASUAL_AIM_STD_DEG = 2.0
SWAY_AMPLITUDE_DEG = 0.35
SWAY_FREQUENCIES_RAD_PER_S = (2.9, 1.7)
MAX_ELBOW_FLEXION_DEG = 50
LEFT_HANDED_PROBABILITY = 0.1
# The dominant arm also points this far across the body.
ARM_CROSSING_RANGE_DEG = (0, 50)
RAY_ORIGIN_HEIGHT_IN_STATURES = 0.85
MAX_HEAD_YAW_RAD = 1.3


@dataclass(frozen=True, kw_only=True)
class AimingStyle:
    """What all gestures of one person share. See ArmAim.

    Attributes:
        bias_rad: The person's constant error in azimuth and in elevation.
        aim_std_rad: The standard deviation of each gesture's further error, on both axes.
        gaze_fraction: 0 keeps the head toward the robot, and 1 turns it toward the target.
        torso_fraction: The same for the shoulders.
        raise_duration_s: How long the arm takes to rise, and to fall.
    """

    is_casual: bool
    ray_origin: float
    bias_rad: tuple[float, float]
    aim_std_rad: float
    elbow_flexion_rad: float
    dominant_side: Side
    max_crossing_rad: float
    gaze_fraction: float
    torso_fraction: float
    raise_duration_s: float


def sample_aiming_style(rng: np.random.Generator) -> AimingStyle:
    """Return the style of a person who sights along the finger, or who points casually."""
    is_casual = rng.random() < CASUAL_STYLE_PROBABILITY
    elbow_flexion_deg = 4 + rng.exponential(18 if is_casual else 8)
    azimuth_bias_rad = math.radians(rng.normal(0, PERSONAL_BIAS_STD_DEG))
    elevation_bias_rad = math.radians(rng.normal(0, PERSONAL_BIAS_STD_DEG))
    return AimingStyle(
        is_casual=is_casual,
        ray_origin=0 if is_casual else rng.uniform(*CAREFUL_RAY_ORIGIN_RANGE),
        bias_rad=(azimuth_bias_rad, elevation_bias_rad),
        aim_std_rad=math.radians(CASUAL_AIM_STD_DEG if is_casual else CAREFUL_AIM_STD_DEG),
        elbow_flexion_rad=math.radians(min(elbow_flexion_deg, MAX_ELBOW_FLEXION_DEG)),
        dominant_side=Side.LEFT if rng.random() < LEFT_HANDED_PROBABILITY else Side.RIGHT,
        max_crossing_rad=math.radians(rng.uniform(*ARM_CROSSING_RANGE_DEG)),
        gaze_fraction=rng.uniform(0.2, 1),
        torso_fraction=rng.uniform(0, 0.35),
        raise_duration_s=rng.uniform(0.45, 0.9),
    )


class Gesture:
    """An arm that rises at `start_time_s`, and stays on the target until `end_time_s`.

    Args:
        pose: Where the person stands.
        rng: The source of this gesture's aiming error.

    Attributes:
        end_time_s: Infinite until the scenario sets it.
        bearing_rad: The direction of the target, relative to the hips.
    """

    def __init__(
        self,
        *,
        style: AimingStyle,
        pose: Pose,
        stature_m: float,
        target: Point,
        start_time_s: float,
        rng: np.random.Generator,
    ) -> None:
        self.style = style
        self.start_time_s = start_time_s
        self.end_time_s = math.inf
        self.bearing_rad = pose.get_bearing_to(target)
        is_too_far_across = -self.bearing_rad * style.dominant_side.sign > style.max_crossing_rad
        self._side = Side(1 - style.dominant_side) if is_too_far_across else style.dominant_side
        self._position = complex(*pose.point)
        self._height_m = RAY_ORIGIN_HEIGHT_IN_STATURES * stature_m
        distance_m, azimuth_rad = cmath.polar(complex(*target) - self._position)
        azimuth_error_rad, elevation_error_rad = rng.normal(style.bias_rad, style.aim_std_rad)
        self._azimuth_rad = azimuth_rad + azimuth_error_rad
        self.depression_rad = math.atan2(self._height_m, distance_m) - elevation_error_rad

    def compute_aim(self, time_s: float) -> ArmAim | None:
        """Return the arm's state, or None while it hangs."""
        progress = min(time_s - self.start_time_s, self.end_time_s - time_s + self.duration_s)
        progress = min(progress / self.duration_s, 1)
        if progress <= 0:
            return None
        azimuth_sway_rad, depression_sway_rad = (
            math.radians(SWAY_AMPLITUDE_DEG) * math.sin(frequency * time_s)
            for frequency in SWAY_FREQUENCIES_RAD_PER_S
        )
        distance_m = self._height_m / math.tan(self.depression_rad + depression_sway_rad)
        spot = self._position + cmath.rect(distance_m, self._azimuth_rad + azimuth_sway_rad)
        return ArmAim(
            side=self._side,
            target=(spot.real, spot.imag, 0),
            ray_origin=self.style.ray_origin,
            is_through_wrist=self.style.is_casual,
            elbow_flexion_rad=self.style.elbow_flexion_rad,
            raise_fraction=progress**2 * (3 - 2 * progress),
        )

    @property
    def duration_s(self) -> float:
        """How long the arm takes to rise."""
        return self.style.raise_duration_s
