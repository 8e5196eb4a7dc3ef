"""A simulated user who throws a ball at the default grid, which is above the robot."""

import math
from dataclasses import replace

import numpy as np

from edge.common.arrays import Array
from edge.people.anatomy import Side
from edge.sim.world.skeleton import (
    SHOULDER_HALF_WIDTH,
    ArmAim,
    Bone,
    Physique,
    Posture,
    solve_skeleton,
)
from edge.throwing.config import ThrowLayout
from edge.throwing.flight_model import GRAVITY_MPS2
from firmware_bridge.geometry import Pose

BALL_RADIUS_M = 0.09
BALL_BEYOND_WRIST_M = 0.12
# The user throws again at this interval, for as long as the robot watches.
THROW_INTERVAL_S = 4.0
RELEASE_TIME_S = 1.4
FLIGHT_DURATION_S = 0.7
# By time: the arm's angle above the horizontal in degrees, and how far it is raised from 0 to 1.
ARM_KEYFRAMES = {
    0.3: (60, 0),
    0.9: (105, 1),
    1.25: (105, 1),
    RELEASE_TIME_S: (70, 1),
    1.6: (0, 1),
    2.0: (0, 0),
}
AIM_DISTANCE_M = 10
ELBOW_FLEXION_RAD = 0.4


def pose_throw(
    physique: Physique, posture: Posture, robot_pose: Pose, elapsed_s: float
) -> tuple[Posture, Array | None]:
    """Return the thrower's posture, and the ball's position unless the ball has landed.

    Args:
        posture: The person as they would stand without throwing.
        robot_pose: The ball flies to the middle zone on the thrower's right.
        elapsed_s: The time since the robot began to watch.
    """
    time_s = elapsed_s % THROW_INTERVAL_S
    posture_now = _pose_arm(physique, posture, time_s)
    flight_time_s = time_s - RELEASE_TIME_S
    if flight_time_s <= 0:
        return posture_now, _locate_held_ball(physique, posture_now)
    if flight_time_s >= FLIGHT_DURATION_S:
        return posture_now, None
    layout = ThrowLayout()
    start_m = _locate_held_ball(physique, _pose_arm(physique, posture, RELEASE_TIME_S))
    end_m = np.array([*robot_pose.to_world((0, layout.zone_size_m)), layout.center_height_m])
    straight_m = start_m + (end_m - start_m) * flight_time_s / FLIGHT_DURATION_S
    arc_m = GRAVITY_MPS2 / 2 * flight_time_s * (flight_time_s - FLIGHT_DURATION_S)
    return posture_now, straight_m + arc_m


def _pose_arm(physique: Physique, posture: Posture, time_s: float) -> Posture:
    angle_deg, raise_fraction = (
        float(np.interp(time_s, list(ARM_KEYFRAMES), values))
        for values in zip(*ARM_KEYFRAMES.values(), strict=True)
    )
    ahead_m = AIM_DISTANCE_M * math.cos(math.radians(angle_deg))
    height_m = physique.stature_m + AIM_DISTANCE_M * math.sin(math.radians(angle_deg))
    aim = ArmAim(
        side=Side.RIGHT,
        target=(*posture.pose.to_world((ahead_m, -SHOULDER_HALF_WIDTH * AIM_DISTANCE_M)), height_m),
        ray_origin=0,
        is_through_wrist=True,
        elbow_flexion_rad=ELBOW_FLEXION_RAD,
        raise_fraction=raise_fraction,
    )
    return replace(posture, aim=aim)


def _locate_held_ball(physique: Physique, posture: Posture) -> Array:
    hand_bones = (Bone.RELAXED_HAND, Bone.POINTING_HAND)
    hands = [part for part in solve_skeleton(physique, posture) if part.bone in hand_bones]
    hand = hands[Side.RIGHT]
    return np.asarray(hand.origin - hand.rotation[:, 2] * BALL_BEYOND_WRIST_M)
