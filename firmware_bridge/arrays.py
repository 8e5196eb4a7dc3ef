"""The array type and point transforms of the modules that process range measurements."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.geometry import Pose

type Array = NDArray[Any]


def transform_to_world(points: Array, pose: Pose) -> Array:
    """Convert (N, 2) points from the local frame of `pose` to the world frame."""
    return np.asarray(points @ _build_rotation_matrix(pose.heading).T + pose.point)


def transform_to_local(points: Array, pose: Pose) -> Array:
    """Convert (N, 2) points from the world frame to the local frame of `pose`."""
    return np.asarray((points - pose.point) @ _build_rotation_matrix(pose.heading))


def build_unit_vectors(angles_rad: Array) -> Array:
    """Return the (N, 2) directions of counterclockwise angles from the x axis."""
    return np.column_stack([np.cos(angles_rad), np.sin(angles_rad)])


def wrap_angles(angles_rad: Array) -> Array:
    """Return the equivalent angles in [-pi, pi)."""
    return np.asarray((angles_rad + math.pi) % math.tau - math.pi)


def get_angle_bins(angles_rad: Array, bin_count: int) -> Array:
    """Return each angle's index among `bin_count` equal sectors that start at angle 0."""
    return np.asarray(np.floor(angles_rad * (bin_count / math.tau)), int) % bin_count


def _build_rotation_matrix(angle_rad: float) -> Array:
    sine = math.sin(angle_rad)
    cosine = math.cos(angle_rad)
    return np.array([[cosine, -sine], [sine, cosine]])
