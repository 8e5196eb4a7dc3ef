"""Whole-body poses, with the labels that the pointing models learn.

A yaw is a rotation about the y axis: 0 faces the camera, and positive turns toward +x.
"""

from dataclasses import dataclass

import numpy as np

from edge.common.arrays import Array
from edge.people.anatomy import ArmState, Joint, Side
from edge.training.render.armature import Armature
from edge.training.render.arms import BONE_SUFFIXES, pose_ball_arm, pose_pointing_arm
from edge.training.render.bodies import Body
from edge.training.render.gestures import PointingGesture, PointingStyle
from edge.training.render.idle_arms import pose_idle_arms
from edge.training.render.motion_capture import apply_motion_frame
from edge.training.render.vectors import (
    X_AXIS,
    Y_AXIS,
    Z_AXIS,
    make_rotation,
    normalize_vector,
    project_to_floor,
    wrap_angle_deg,
)

SEATED_PROBABILITY = 0.13
TURNED_AWAY_PROBABILITY = 0.14  # for a person without a gesture
TURNED_AWAY_POINTING_PROBABILITY = 0.5
WALKING_PROBABILITY = 0.2
CAREFUL_GAZE_AT_TARGET_PROBABILITY = 0.95
CASUAL_GAZE_AT_TARGET_PROBABILITY = 0.65
MAX_BODY_YAW_DEG = 90
MAX_TORSO_TWIST_DEG = 35
MAX_HEAD_YAW_DEG = 75


@dataclass(frozen=True, kw_only=True)
class PosedBody:
    """A body in a pose. Positions are in meters in the pose frame.

    Attributes:
        armature: The body and its bone rotations.
        translation: From the armature's frame to the pose frame.
        joints: Positions indexed by `Joint`, shape (12, 3).
        arm_states: Indexed by `Side`.
        target_xz: The point on the floor that the person points at, or NaN.
        feet_xz: The point on the floor from which the target's radius is measured.
        ray_point: The point on the pointing ray at the fingertip's distance, or NaN.
        is_turned_away: Whether the person's back is toward the camera.
    """

    armature: Armature
    translation: Array
    joints: Array
    arm_states: tuple[ArmState, ArmState]
    target_xz: Array
    feet_xz: Array
    ray_point: Array
    is_turned_away: bool

    @property
    def stature_m(self) -> float:
        return self.armature.body.stature_m

    @property
    def pointing_arm(self) -> Side | None:
        return next((side for side in Side if self.arm_states[side] is ArmState.AT_FLOOR), None)


def sample_pose(
    body: Body,
    gesture: PointingGesture | None,
    rng: np.random.Generator,
    *,
    allow_seated: bool,
    arm_raise_fraction: float = 1.0,
) -> PosedBody:
    """Return a random pose with the neck above the origin, for a camera on the +z axis.

    Args:
        body: The body to pose.
        gesture: Where and how the person points. With None they either do not point at the
            floor, or point with their back to the camera, which is not a command to the robot.
        rng: The source of every random choice.
        allow_seated: Whether the person may sit.
        arm_raise_fraction: How far the pointing arm has risen, from 0 (hanging) to 1. The labels
            describe the completed gesture at any value.
    """
    armature = Armature(body)
    is_seated = allow_seated and rng.random() < SEATED_PROBABILITY
    is_turned_away = gesture is None and rng.random() < TURNED_AWAY_PROBABILITY
    if is_turned_away and rng.random() < TURNED_AWAY_POINTING_PROBABILITY:
        gesture = PointingGesture(
            radius_m=rng.uniform(0.8, 3),
            angle_deg=rng.choice([-1, 1]) * rng.uniform(135, 180),
            ray_origin=0.5,
            style=PointingStyle.CAREFUL,
        )
    target_yaw_deg = -gesture.angle_deg if gesture else rng.normal(0, 22)
    body_yaw_deg = _sample_body_yaw_deg(gesture, target_yaw_deg, rng, is_turned_away=is_turned_away)
    target_offset_deg = wrap_angle_deg(target_yaw_deg - body_yaw_deg) if gesture else 0
    _pose_torso_and_legs(armature, body_yaw_deg, target_offset_deg, rng, is_seated=is_seated)
    ankle_midpoint, floor_offset = _locate_ankles_and_floor(armature)
    support_point = armature.get_position("root") if is_seated else ankle_midpoint
    feet = project_to_floor(support_point) + floor_offset
    arm_states = pose_idle_arms(armature, rng, is_seated=is_seated, allow_gestures=gesture is None)

    if gesture:
        target = feet + make_rotation(Y_AXIS, target_yaw_deg) @ Z_AXIS * gesture.radius_m
        gaze_probability = (
            CASUAL_GAZE_AT_TARGET_PROBABILITY
            if gesture.is_casual
            else CAREFUL_GAZE_AT_TARGET_PROBABILITY
        )
        _pose_head(armature, target if rng.random() < gaze_probability else None, rng)
        side = _sample_pointing_arm(gesture.style, target_yaw_deg, target_offset_deg, rng)
        ray_point = pose_pointing_arm(armature, side, target, gesture, arm_raise_fraction, rng)
        arm_states[side] = ArmState.AT_FLOOR
    else:
        _pose_head(armature, None, rng)
        target = np.full(3, np.nan)
        ray_point = np.full(3, np.nan)

    joints = _locate_joints(armature)
    translation = -project_to_floor(joints[Joint.NECK]) - floor_offset
    return PosedBody(
        armature=armature,
        translation=translation,
        joints=joints + translation,
        arm_states=(arm_states[Side.LEFT], arm_states[Side.RIGHT]),
        target_xz=(target + translation)[[0, 2]],
        feet_xz=(feet + translation)[[0, 2]],
        ray_point=ray_point + translation,
        is_turned_away=is_turned_away,
    )


def pose_holding_ball(
    body: Body, arm: Side, ball_position: Array, ball_radius_m: float, seed: int
) -> PosedBody:
    """Return a person who stands at the origin, faces +z, and holds a ball in one hand.

    Args:
        body: The body to pose.
        arm: The arm that holds the ball.
        ball_position: The ball's center in the pose frame.
        ball_radius_m: The ball's radius.
        seed: Selects the rest of the pose. Use one seed for all frames of a video.
    """
    armature = Armature(body)
    rng = np.random.default_rng(seed)
    body_yaw_deg = rng.normal(0, 10)
    _pose_torso_and_legs(
        armature, body_yaw_deg, wrap_angle_deg(-body_yaw_deg), rng, is_seated=False
    )
    pose_idle_arms(armature, rng, is_seated=False, allow_gestures=False)
    ankle_midpoint, floor_offset = _locate_ankles_and_floor(armature)
    translation = -project_to_floor(ankle_midpoint) - floor_offset
    pose_ball_arm(armature, arm, ball_position - translation, ball_radius_m, rng)
    return _create_idle_body(armature, translation, is_turned_away=False)


def sample_captured_pose(body: Body, motion_frames: Array, rng: np.random.Generator) -> PosedBody:
    """Return a person in a random one of `motion_frames`, with the neck above the origin."""
    armature = Armature(body)
    is_turned_away = rng.random() < TURNED_AWAY_PROBABILITY
    body_yaw_deg = rng.uniform(135, 225) if is_turned_away else rng.uniform(-90, 90)
    apply_motion_frame(armature, rng.choice(motion_frames), body_yaw_deg, rng)
    _pose_head(armature, None, rng)
    _, floor_offset = _locate_ankles_and_floor(armature)
    translation = -project_to_floor(_locate_joints(armature)[Joint.NECK]) - floor_offset
    return _create_idle_body(armature, translation, is_turned_away=is_turned_away)


def _create_idle_body(armature: Armature, translation: Array, *, is_turned_away: bool) -> PosedBody:
    return PosedBody(
        armature=armature,
        translation=translation,
        joints=_locate_joints(armature) + translation,
        arm_states=(ArmState.IDLE, ArmState.IDLE),
        target_xz=np.full(2, np.nan),
        feet_xz=np.zeros(2),
        ray_point=np.full(3, np.nan),
        is_turned_away=is_turned_away,
    )


def _sample_body_yaw_deg(
    gesture: PointingGesture | None,
    target_yaw_deg: float,
    rng: np.random.Generator,
    *,
    is_turned_away: bool,
) -> float:
    """Return the yaw of the hips, which turn part of the way from the camera to the target."""
    if is_turned_away:
        return rng.uniform(135, 225)
    yaw_deg = target_yaw_deg * rng.beta(1, 2.2) + rng.normal(0, 13 if gesture else 28)
    yaw_deg = float(np.clip(yaw_deg, -MAX_BODY_YAW_DEG, MAX_BODY_YAW_DEG))
    return yaw_deg / 2 if gesture and gesture.style is PointingStyle.FORMAL else yaw_deg


def _sample_pointing_arm(
    style: PointingStyle, target_yaw_deg: float, target_offset_deg: float, rng: np.random.Generator
) -> Side:
    """Return the arm on the target's side, or sometimes the other for a target nearly ahead."""
    across_body_probability = np.interp(abs(target_offset_deg), (0, 30, 70), (0.5, 0.25, 0))
    is_across_body = rng.random() < across_body_probability
    if style is PointingStyle.FORMAL:
        return Side.RIGHT if target_yaw_deg < 0 else Side.LEFT
    target_side = Side.RIGHT if target_offset_deg < 0 else Side.LEFT
    return target_side.opposite if is_across_body else target_side


def _pose_torso_and_legs(
    armature: Armature,
    body_yaw_deg: float,
    target_offset_deg: float,
    rng: np.random.Generator,
    *,
    is_seated: bool,
) -> None:
    """Turn the hips to `body_yaw_deg`, and twist the chest by a fraction of `target_offset_deg`."""
    hip_rotation = make_rotation(Y_AXIS, body_yaw_deg)
    armature.set_local_rotation("root", hip_rotation @ make_rotation(Z_AXIS, rng.normal(0, 1.5)))
    twist_deg = target_offset_deg * rng.uniform(0, 0.4)
    twist_deg = np.clip(twist_deg, -MAX_TORSO_TWIST_DEG, MAX_TORSO_TWIST_DEG)
    forward_lean_deg = rng.normal(1, 7 if is_seated else 3) + rng.exponential(2)
    sideways_lean_deg = rng.normal(0, 2.5)
    half_rotation = (
        make_rotation(Y_AXIS, twist_deg / 2)
        @ make_rotation(X_AXIS, forward_lean_deg / 2)
        @ make_rotation(Z_AXIS, sideways_lean_deg / 2)
    )
    armature.set_local_rotation("spine04", half_rotation)
    armature.set_local_rotation("spine02", half_rotation)

    stride_deg = rng.normal(0, 12 if rng.random() < WALKING_PROBABILITY else 3)
    for side, suffix in BONE_SUFFIXES.items():
        abduction_deg = rng.uniform(-2, 7) * side.sign
        # The thigh and shin angles are measured forward from straight down.
        if is_seated:
            thigh_deg = rng.uniform(72, 92)
            shin_deg = rng.uniform(-20, 25)
        else:
            thigh_deg = stride_deg * side.sign + rng.uniform(0, 4)
            shin_deg = thigh_deg - 3 - rng.exponential(4)
        seated_leg_yaw_deg = rng.uniform(0, 25) * side.sign
        leg_yaw = make_rotation(Y_AXIS, seated_leg_yaw_deg if is_seated else 0)
        leg_rotation = hip_rotation @ (leg_yaw @ make_rotation(Z_AXIS, abduction_deg))
        thigh_direction = leg_rotation @ make_rotation(X_AXIS, -thigh_deg) @ -Y_AXIS
        shin_direction = leg_rotation @ make_rotation(X_AXIS, -shin_deg) @ -Y_AXIS
        armature.aim_bone(f"upperleg01{suffix}", f"lowerleg01{suffix}", thigh_direction)
        armature.aim_bone(f"lowerleg01{suffix}", f"foot{suffix}", shin_direction)
        # Cancel the shin's rotation, so that the sole is level.
        foot_rotation = hip_rotation @ make_rotation(Y_AXIS, rng.uniform(0, 25) * side.sign)
        shin_rotation = armature.get_rotation(f"lowerleg02{suffix}")
        armature.set_local_rotation(f"foot{suffix}", shin_rotation.T @ foot_rotation)


def _pose_head(armature: Armature, gaze_target: Array | None, rng: np.random.Generator) -> None:
    """Turn the head part of the way to `gaze_target`, or at random if it is None."""
    yaw_deg = rng.normal(0, 22)
    pitch_down_deg = rng.normal(3, 11)
    if gaze_target is not None:
        gaze_direction = normalize_vector(gaze_target - armature.get_position("head"))
        x, y, z = armature.get_rotation("spine01").T @ gaze_direction
        yaw_deg = np.degrees(np.arctan2(x, z)) * rng.uniform(0.55, 1) + rng.normal(0, 5)
        pitch_down_deg = np.degrees(np.arcsin(-y)) * rng.uniform(0.3, 0.9)
    half_rotation = (
        make_rotation(Y_AXIS, np.clip(yaw_deg, -MAX_HEAD_YAW_DEG, MAX_HEAD_YAW_DEG) / 2)
        @ make_rotation(X_AXIS, pitch_down_deg / 2)
        @ make_rotation(Z_AXIS, rng.normal(0, 2.5))
    )
    armature.set_local_rotation("neck01", half_rotation)
    armature.set_local_rotation("head", half_rotation)


def _locate_ankles_and_floor(armature: Armature) -> tuple[Array, Array]:
    """Return the ankles' midpoint, and the vertical vector from the origin to the lower sole."""
    ankles = np.array([armature.get_position("foot.L"), armature.get_position("foot.R")])
    floor_height_m = ankles[:, 1].min() - armature.get_rest_position("foot.L")[1]
    return ankles.mean(0), floor_height_m * Y_AXIS


def _locate_joints(armature: Armature) -> Array:
    """Return the position of each `Joint` in the armature's frame."""
    # The neck, eyes, hips and ankles are the midpoints of a left and a right bone.
    joints = [
        (armature.get_position(f"{bone}.L") + armature.get_position(f"{bone}.R")) / 2
        for bone in ("upperarm01", "eye", "upperleg01", "foot")
    ]
    for suffix in BONE_SUFFIXES.values():
        shoulder, elbow, wrist, middle_finger_joint, last_finger_joint = (
            armature.get_position(bone + suffix)
            for bone in ("upperarm01", "lowerarm01", "wrist", "finger2-2", "finger2-3")
        )
        fingertip = 2 * last_finger_joint - middle_finger_joint
        joints += [shoulder, elbow, wrist, fingertip]
    return np.array(joints)
