"""Tells the user how near they can stand to the camera, and whether another pitch is better.

`aspect_ratio` is the image's height divided by its width.
"""

import math
from dataclasses import replace

import numpy as np

from edge.geometry.camera import PITCH_RANGE_DEG, CameraModel
from edge.geometry.undistortion import MAX_VERTICAL_FOV_DEG

CANDIDATE_DISTANCES_M = np.arange(0.8, 8, 0.05)
POINTING_HAND_HEIGHT = 0.45  # in multiples of the user's height
MAX_ELEVATION_RAD = 1.5  # below the pole of the tangent

# Ranging needs the user's feet, so the best pitch is the highest that still shows the floor from
# this distance on, with a margin.
FLOOR_VISIBLE_DISTANCE_M = 3
FLOOR_VISIBLE_MARGIN_DEG = 2
MIN_WORTHWHILE_GAIN_M = 0.25


def describe_usable_distance(camera: CameraModel, aspect_ratio: float, user_height_m: float) -> str:
    """State the minimum distance, and recommend a pitch if that would shorten it noticeably."""
    min_distance_m = compute_min_user_distance_m(camera, aspect_ratio, user_height_m)
    if math.isfinite(min_distance_m):
        advice = f"You may stand as near as {min_distance_m:.1f} m."
    else:
        advice = "You do not fit in the picture at any distance."

    best_pitch_deg = (
        math.degrees(math.atan2(camera.height_m, FLOOR_VISIBLE_DISTANCE_M))
        - math.degrees(_compute_half_vertical_fov_rad(camera, aspect_ratio))
        + FLOOR_VISIBLE_MARGIN_DEG
    )
    best_pitch_deg = max(best_pitch_deg, PITCH_RANGE_DEG[0])
    best_distance_m = compute_min_user_distance_m(
        replace(camera, pitch_down_deg=best_pitch_deg), aspect_ratio, user_height_m
    )
    if min_distance_m > best_distance_m + MIN_WORTHWHILE_GAIN_M:
        advice += (
            f" With the camera at {describe_pitch(best_pitch_deg)}, and calibrated again, that "
            f"would be {best_distance_m:.1f} m."
        )
    return advice


def describe_pitch(pitch_down_deg: float) -> str:
    """Return a text such as "12 degrees up"."""
    return f"{abs(pitch_down_deg):.0f} degrees {'down' if pitch_down_deg > 0 else 'up'}"


def compute_min_user_distance_m(
    camera: CameraModel, aspect_ratio: float, user_height_m: float
) -> float:
    """Return the least distance at which head and pointing hand are in view, or infinity."""
    half_fov_rad = _compute_half_vertical_fov_rad(camera, aspect_ratio)
    pitch_down_rad = math.radians(camera.pitch_down_deg)
    top_slope = math.tan(min(half_fov_rad - pitch_down_rad, MAX_ELEVATION_RAD))
    bottom_slope = math.tan(max(-half_fov_rad - pitch_down_rad, -MAX_ELEVATION_RAD))
    top_heights_m = camera.height_m + CANDIDATE_DISTANCES_M * top_slope
    bottom_heights_m = camera.height_m + CANDIDATE_DISTANCES_M * bottom_slope
    is_head_in_view = top_heights_m > user_height_m
    is_hand_in_view = bottom_heights_m < POINTING_HAND_HEIGHT * user_height_m
    return float(CANDIDATE_DISTANCES_M[is_head_in_view & is_hand_in_view].min(initial=math.inf))


def _compute_half_vertical_fov_rad(camera: CameraModel, aspect_ratio: float) -> float:
    lens = camera.lens
    radius = aspect_ratio / 2 / (lens.focal_length * lens.pixel_aspect_ratio)
    if not lens.has_distortion:
        return math.atan(radius)
    angle_rad = float(lens.mapping.compute_angles_rad(np.array(radius)))
    return min(angle_rad, math.radians(MAX_VERTICAL_FOV_DEG / 2))
