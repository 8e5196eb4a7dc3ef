"""Body proportions, and the inverse kinematics that turn a posture into bone transforms."""

import math
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np

from edge.common.arrays import Array
from edge.people.anatomy import Side
from firmware_bridge.geometry import Pose

# Fractions of an adult's stature, after Drillis and Contini's segment lengths.
ANKLE_HEIGHT = 0.04
SHIN_LENGTH = 0.245
THIGH_LENGTH = 0.235
HIP_HALF_WIDTH = 0.047
SHOULDER_ABOVE_HIP = 0.29
SHOULDER_HALF_WIDTH = 0.1
CHIN_ABOVE_HIP = 0.35
HEAD_HEIGHT = 0.13
UPPER_ARM_LENGTH = 0.172
FOREARM_LENGTH = 0.15
HAND_LENGTH = 0.108
FOOT_LENGTH = 0.15
# Ahead of the neck and above the chin, in head heights.
EYE_OFFSET = (0.4, 0, 0.5)
# A child's head is larger in proportion to its stature.
STATURES_M = (1.1, 1.6)
HEAD_SCALES = (1.28, 1.0)

HIP_HEIGHT = ANKLE_HEIGHT + SHIN_LENGTH + THIGH_LENGTH
# The foot's lift and the hand's swing, relative to the foot's forward swing.
FOOT_LIFT_RATIO = 0.25
ARM_SWING_RATIO = 0.5

UP = np.array([0.0, 0.0, 1.0])


class Bone(Enum):
    """A rigid part of the body. A limb extends along its own -z axis, with x to its front."""

    TORSO = auto()
    HEAD = auto()
    UPPER_ARM = auto()
    FOREARM = auto()
    RELAXED_HAND = auto()
    POINTING_HAND = auto()
    THIGH = auto()
    SHIN = auto()
    FOOT = auto()


class BoneTransform(NamedTuple):
    """The rotation from a bone's frame to the world frame, and the position of its origin."""

    bone: Bone
    rotation: Array
    origin: Array


@dataclass(frozen=True, kw_only=True)
class Physique:
    """A person's size and habitual stance.

    Attributes:
        girth: The thickness of the torso and limbs, relative to an average adult's.
        stance_ratio: The distance between the ankles, relative to that between the hip joints.
        foot_stagger_m: How far the left foot stands ahead of the body, and the right one behind.
        arm_spread_m: How far to the side of its shoulder a hanging wrist is.
        hanging_reach: The distance from a shoulder to a hanging wrist, relative to a straight arm.
    """

    stature_m: float
    girth: float = 1.0
    stance_ratio: float = 1.2
    foot_stagger_m: float = 0.0
    arm_spread_m: float = 0.06
    hanging_reach: float = 0.98

    @cached_property
    def head_height_m(self) -> float:
        head_scale = float(np.interp(self.stature_m, STATURES_M, HEAD_SCALES))
        return HEAD_HEIGHT * self.stature_m * head_scale

    @cached_property
    def scale_m(self) -> float:
        """The stature of an adult who has the same limbs and torso."""
        return (self.stature_m - self.head_height_m) / (1 - HEAD_HEIGHT)


@dataclass(frozen=True, kw_only=True)
class ArmAim:
    """An arm that points.

    Attributes:
        target: The point (x, y, z) through which the ray passes, with the person's error in it.
        ray_origin: Where the ray starts: 0 at the shoulder, and 1 between the eyes.
        is_through_wrist: The ray passes through the wrist, and not through the fingertip.
        raise_fraction: 0 for a hanging arm, and 1 for an arm on the ray.
    """

    side: Side
    target: tuple[float, float, float]
    ray_origin: float
    is_through_wrist: bool
    elbow_flexion_rad: float
    raise_fraction: float


@dataclass(frozen=True, kw_only=True)
class Posture:
    """A person's state at one instant.

    Attributes:
        pose: The point on the floor below the hips, and the direction of the hips.
        foot_swing_m: How far a foot swings ahead of the hips; 0 when standing.
        torso_yaw_rad: Relative to the hips.
        head_yaw_rad: Relative to the hips.
        head_pitch_rad: Positive looks down.
    """

    pose: Pose
    gait_phase_rad: float = 0.0
    foot_swing_m: float = 0.0
    torso_yaw_rad: float = 0.0
    head_yaw_rad: float = 0.0
    head_pitch_rad: float = 0.0
    aim: ArmAim | None = None


def compute_ankle_position(
    physique: Physique, posture: Posture, side: Side
) -> tuple[float, float, float]:
    """Return (x, y, z) of one ankle."""
    swing_m = posture.foot_swing_m * side.sign
    ahead_m = swing_m * math.sin(posture.gait_phase_rad) + physique.foot_stagger_m * side.sign
    left_m = side.sign * HIP_HALF_WIDTH * physique.scale_m * physique.stance_ratio
    lift_m = max(swing_m * math.cos(posture.gait_phase_rad), 0) * FOOT_LIFT_RATIO
    return *posture.pose.to_world((ahead_m, left_m)), ANKLE_HEIGHT * physique.scale_m + lift_m


def solve_skeleton(physique: Physique, posture: Posture) -> list[BoneTransform]:
    """Return the transform of the torso, the head, and each bone of both sides."""
    scale_m = physique.scale_m
    heading = posture.pose.heading
    stride_m = posture.foot_swing_m * math.sin(posture.gait_phase_rad)
    leg_length_m = (SHIN_LENGTH + THIGH_LENGTH) * scale_m
    hip_height_m = ANKLE_HEIGHT * scale_m + math.sqrt(leg_length_m**2 - stride_m**2)
    hips = np.array([*posture.pose.point, hip_height_m])
    torso = BoneTransform(Bone.TORSO, build_rotation(heading + posture.torso_yaw_rad), hips)
    head = BoneTransform(
        Bone.HEAD,
        build_rotation(heading + posture.head_yaw_rad, posture.head_pitch_rad),
        hips + UP * CHIN_ABOVE_HIP * scale_m,
    )
    eyes = head.origin + head.rotation @ EYE_OFFSET * physique.head_height_m
    transforms = [torso, head]
    for side in Side:
        transforms += _solve_leg(physique, posture, side, hips)
        transforms += _solve_arm(physique, posture, side, torso, eyes)
    return transforms


def build_rotation(yaw_rad: float, pitch_down_rad: float = 0.0, roll_rad: float = 0.0) -> Array:
    """Return the matrix whose columns are the forward, left and up axes of a rotated frame."""
    cos_yaw, cos_pitch, cos_roll = map(math.cos, (yaw_rad, pitch_down_rad, roll_rad))
    sin_yaw, sin_pitch, sin_roll = map(math.sin, (yaw_rad, pitch_down_rad, roll_rad))
    rotation = np.array(
        [
            [cos_yaw * cos_pitch, -sin_yaw, cos_yaw * sin_pitch],
            [sin_yaw * cos_pitch, cos_yaw, sin_yaw * sin_pitch],
            [-sin_pitch, 0, cos_pitch],
        ]
    )
    if roll_rad:
        rotation = rotation @ [[1, 0, 0], [0, cos_roll, -sin_roll], [0, sin_roll, cos_roll]]
    return rotation


def _solve_leg(
    physique: Physique, posture: Posture, side: Side, hips: Array
) -> list[BoneTransform]:
    scale_m = physique.scale_m
    forward, left, _ = build_rotation(posture.pose.heading).T
    hip = hips + left * (side.sign * HIP_HALF_WIDTH * scale_m)
    ankle = np.array(compute_ankle_position(physique, posture, side))
    knee = _solve_middle_joint(hip, ankle, THIGH_LENGTH * scale_m, SHIN_LENGTH * scale_m, forward)
    toe_out_rad = 0.2 * side.sign
    return [
        _align_bone(Bone.THIGH, hip, knee - hip, forward),
        _align_bone(Bone.SHIN, knee, ankle - knee, forward),
        BoneTransform(Bone.FOOT, build_rotation(posture.pose.heading + toe_out_rad), ankle),
    ]


def _solve_arm(
    physique: Physique, posture: Posture, side: Side, torso: BoneTransform, eyes: Array
) -> list[BoneTransform]:
    scale_m = physique.scale_m
    forward, left, _ = torso.rotation.T
    outward = left * side.sign
    shoulder = torso.origin + (outward * SHOULDER_HALF_WIDTH + UP * SHOULDER_ABOVE_HIP) * scale_m
    upper_arm_m = UPPER_ARM_LENGTH * scale_m
    forearm_m = FOREARM_LENGTH * scale_m

    swing_m = -side.sign * ARM_SWING_RATIO * posture.foot_swing_m * math.sin(posture.gait_phase_rad)
    reach_m = (upper_arm_m + forearm_m) * physique.hanging_reach
    direction = _normalize(
        forward * (0.05 + swing_m) + outward * physique.arm_spread_m - UP * reach_m
    )
    hand_direction = direction
    hand_bone = Bone.RELAXED_HAND
    if (aim := posture.aim) and aim.side is side:
        wrist_offset, aimed_hand = _aim_hand(aim, shoulder, eyes, scale_m)
        aimed_reach_m = math.sqrt(wrist_offset @ wrist_offset)
        fraction = aim.raise_fraction
        direction = _normalize(direction + (wrist_offset / aimed_reach_m - direction) * fraction)
        hand_direction = hand_direction + (aimed_hand - hand_direction) * fraction
        reach_m += (aimed_reach_m - reach_m) * fraction
        hand_bone = Bone.POINTING_HAND if fraction > 0.3 else hand_bone
    wrist = shoulder + direction * reach_m
    bend = outward * 0.3 - forward * 0.5 - UP * 0.7
    elbow = _solve_middle_joint(shoulder, wrist, upper_arm_m, forearm_m, bend)
    front = forward + UP
    return [
        _align_bone(Bone.UPPER_ARM, shoulder, elbow - shoulder, front),
        _align_bone(Bone.FOREARM, elbow, wrist - elbow, front),
        _align_bone(hand_bone, wrist, hand_direction, front),
    ]


def _aim_hand(aim: ArmAim, shoulder: Array, eyes: Array, scale_m: float) -> tuple[Array, Array]:
    """Return the wrist's offset from the shoulder, and the direction of the hand."""
    ray_start = shoulder + aim.ray_origin * (eyes - shoulder)
    ray = _normalize(np.array(aim.target) - ray_start)
    reach_m = scale_m * math.sqrt(
        UPPER_ARM_LENGTH**2
        + FOREARM_LENGTH**2
        + 2 * UPPER_ARM_LENGTH * FOREARM_LENGTH * math.cos(aim.elbow_flexion_rad)
    )
    beyond_wrist_m = 0 if aim.is_through_wrist else HAND_LENGTH * scale_m
    # The point of the ray that the arm reaches.
    start_offset = ray_start - shoulder
    along_m = start_offset @ ray
    discriminant = along_m**2 - start_offset @ start_offset + (reach_m + beyond_wrist_m) ** 2
    tip_offset = start_offset + ray * (math.sqrt(max(discriminant, 0)) - along_m)
    hand_direction = _normalize(_normalize(tip_offset) + ray)
    if aim.is_through_wrist:
        hand_direction = _normalize(hand_direction + UP * math.sin(aim.elbow_flexion_rad / 2))
    return tip_offset - hand_direction * beyond_wrist_m, hand_direction


def _solve_middle_joint(
    start: Array, end: Array, first_length_m: float, second_length_m: float, bend_direction: Array
) -> Array:
    """Two-bone inverse kinematics: return the elbow or the knee."""
    axis = _normalize(end - start)
    reach_m = min(math.dist(start, end), first_length_m + second_length_m)
    along_m = (first_length_m**2 - second_length_m**2 + reach_m**2) / (2 * reach_m)
    across_m = math.sqrt(max(first_length_m**2 - along_m**2, 0))
    across = _normalize(bend_direction - axis * (bend_direction @ axis))
    return np.asarray(start + axis * along_m + across * across_m)


def _align_bone(bone: Bone, origin: Array, direction: Array, front: Array) -> BoneTransform:
    z_axis = -_normalize(direction)
    zx, zy, zz = z_axis.tolist()
    xx, xy, xz = _normalize(front - z_axis * (front @ z_axis)).tolist()
    rotation = [
        [xx, zy * xz - zz * xy, zx],
        [xy, zz * xx - zx * xz, zy],
        [xz, zx * xy - zy * xx, zz],
    ]
    return BoneTransform(bone, np.array(rotation), origin)


def _normalize(vector: Array) -> Array:
    return vector / (math.hypot(*vector.tolist()) + 1e-12)
