"""Poses from the CMU motion capture database: people who walk, wait, talk and sit down.

A frame is an array of joint positions, indexed like MOTION_JOINTS, with y up. Only the directions
between joints are used, so the capture's unit of length and the actor's size do not matter.
"""

import re
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from edge.common.arrays import Array
from edge.errors import InputError
from edge.people.anatomy import Side
from edge.training.render.armature import Armature
from edge.training.render.arms import BONE_SUFFIXES, ArmDirections, pose_arm, pose_clavicle
from edge.training.render.vectors import Y_AXIS, make_rotation, normalize_vector

REPOSITORY_NAME = "cmu-mocap"
CLIP_NAMES = (
    *("02_01", "07_01", "08_01", "12_01", "16_15", "35_01", "38_01", "39_01", "69_01"),  # walking
    *("18_08", "18_09", "19_08", "19_09"),  # talking with gestures
    *("77_02", "82_08", "111_28", "113_21"),  # standing
    *("137_28", "137_32", "140_06", "141_20"),  # waiting
    *("13_05", "86_09"),  # sitting down
)
FRAMES_PER_CLIP = 60
LIMB_JOINTS = ("UpLeg", "Leg", "Foot", "ToeBase", "Arm", "ForeArm", "Hand")
MOTION_JOINTS = tuple(f"{side.label.title()}{name}" for side in Side for name in LIMB_JOINTS)
POSITION_CHANNEL_COUNT = 3


def read_motion_frames(datasets_directory: Path) -> Array:
    """Return FRAMES_PER_CLIP frames of each of CLIP_NAMES.

    Raises:
        InputError: `datasets_directory` lacks a clip.
    """
    frames = []
    for name in CLIP_NAMES:
        subject_number = int(name.partition("_")[0])
        path = datasets_directory / REPOSITORY_NAME / f"data/{subject_number:03}/{name}.bvh"
        if not path.is_file():
            raise InputError(
                f"{path} is missing; clone {REPOSITORY_NAME} into {datasets_directory}, as "
                "docs/training.md describes"
            )
        positions = compute_bvh_positions(path.read_text(), FRAMES_PER_CLIP)
        frames.append(np.stack([positions[joint] for joint in MOTION_JOINTS], 1))
    return np.concatenate(frames)


def compute_bvh_positions(content: str, frame_count: int) -> dict[str, Array]:
    """Return each joint's position relative to the root, in evenly spaced frames of a BVH file.

    The first frame is skipped, because the database adds a T-pose there.
    """
    hierarchy, _, motion = content.partition("MOTION")
    _frames_line, _frame_time_line, _t_pose_line, *lines = motion.strip().splitlines()
    line_indices = np.linspace(0, len(lines) - 1, frame_count).astype(int)
    channels = np.array([lines[index].split() for index in line_indices], float)
    channels = channels[:, POSITION_CHANNEL_COUNT:]

    positions = {}
    ancestors = [(np.zeros((frame_count, 3)), Rotation.identity())]
    pattern = r"(?:ROOT|JOINT) (\w+)\s*\{\s*OFFSET (.+)\s*CHANNELS (.+)|End Site[^}]*\}|(\})"
    for name, offset, channel_names, closing_brace in re.findall(pattern, hierarchy):
        if closing_brace:
            ancestors.pop()
        elif name:
            parent_position, parent_rotation = ancestors[-1]
            axes = "".join(re.findall(r"(\w)rotation", channel_names))
            angles_deg, channels = np.split(channels, [len(axes)], axis=1)
            rotation = parent_rotation * Rotation.from_euler(axes, angles_deg, degrees=True)
            positions[name] = parent_position + parent_rotation.apply(
                np.array(offset.split(), float)
            )
            ancestors.append((positions[name], rotation))
    return positions


def apply_motion_frame(
    armature: Armature, frame: Array, body_yaw_deg: float, rng: np.random.Generator
) -> None:
    """Pose the torso and the limbs like `frame`, turned so that the hips have `body_yaw_deg`."""
    limbs = frame.reshape(len(Side), len(LIMB_JOINTS), 3)
    hip_index = LIMB_JOINTS.index("UpLeg")
    shoulder_index = LIMB_JOINTS.index("Arm")
    captured_yaw_deg = _compute_yaw_deg(limbs[:, hip_index])
    limbs = limbs @ make_rotation(Y_AXIS, body_yaw_deg - captured_yaw_deg).T

    armature.set_local_rotation("root", make_rotation(Y_AXIS, body_yaw_deg))
    torso = limbs[:, shoulder_index].mean(0) - limbs[:, hip_index].mean(0)
    twist_deg = _compute_yaw_deg(limbs[:, shoulder_index]) - body_yaw_deg
    armature.aim_bone("spine04", "neck01", torso, twist_deg)
    for side, suffix in BONE_SUFFIXES.items():
        thigh, shin, foot, _, upper_arm, forearm = normalize_vector(np.diff(limbs[side], axis=0))
        armature.aim_bone(f"upperleg01{suffix}", f"lowerleg01{suffix}", thigh)
        armature.aim_bone(f"lowerleg01{suffix}", f"foot{suffix}", shin)
        armature.aim_bone(f"foot{suffix}", f"toe2-1{suffix}", foot)
        pose_clavicle(armature, side, float(np.degrees(np.arccos(-upper_arm[1]))), rng)
        directions = ArmDirections(upper_arm=upper_arm, forearm=forearm, hand=forearm)
        pose_arm(armature, side, directions, rng, is_index_finger_extended=False)


def _compute_yaw_deg(left_and_right: Array) -> float:
    """Return the yaw of a person, given the positions of their left and right hip or shoulder."""
    x, _, z = left_and_right[Side.LEFT] - left_and_right[Side.RIGHT]
    return float(np.degrees(np.arctan2(-z, x)))
