"""Loads real throws and reactions from the repositories that docs/measurements-intent.md names."""

import json
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from edge.common.arrays import Array
from edge.geometry.camera import CameraModel
from edge.throwing.stroke import PoseTrack
from tests.support.data import FETCHED_DIRECTORY

FER2013_DIRECTORY = FETCHED_DIRECTORY / "Emotion-detector-using-cnn-and-fer2013-dataset/data"
FREE_THROW_VIDEO_DIRECTORY = FETCHED_DIRECTORY / "FreeThrowTracker/Demo Media"
OUTDOOR_VIDEO_PATH = FETCHED_DIRECTORY / "AI-basketball-analysis/static/uploads/sample_video.mp4"
MOTION_CAPTURE_DIRECTORY = FETCHED_DIRECTORY / "SPL-Open-Data/basketball/freethrow/data/P0001"
ERROR_RESPONSE_DIRECTORY = FETCHED_DIRECTORY / "Response-to-Errors-in-HRI-Dataset"

# The motion capture of free throws, whose player is right-handed.
CAPTURE_RATE_HZ = 30
METERS_PER_FOOT = 0.3048
PLAYER_STATURE_M = 1.9
JOINT_NAMES = ("L_WRIST", "R_WRIST", "L_SHOULDER", "R_SHOULDER", "L_HIP", "R_HIP")
WRIST_COLUMNS = slice(0, 2)
SHOULDER_COLUMNS = slice(2, 4)
HIP_COLUMNS = slice(4, 6)
MAX_HELD_DISTANCE_M = 0.25  # from the wrist to the ball's center
MAX_HELD_FRAMES_AFTER_PEAK = 3  # after the wrist's highest point
# A landing point is in inches to the right of and beyond the front of the hoop, which is here.
HOOP_FRONT_FT = np.array([41.0, 0, 10])
INCHES_PER_FOOT = 12
# The virtual camera that the joints are projected into.
CAMERA = CameraModel(69, 1.2, 0)
FRAME_SIZE_PX = (848, 480)
CAMERA_DISTANCE_M = 4
JOINT_NOISE_STD_PX = 2.0


class FreeThrow(NamedTuple):
    track: PoseTrack
    release_frame_index: int  # the first with the ball beyond MAX_HELD_DISTANCE_M
    ball_positions_m: Array  # in each frame, in the robot frame; NaN outside the capture volume
    landing_position_m: Array  # on the plane of the hoop, in the robot frame
    entry_angle_deg: float  # below the horizontal


def iter_free_throws(view_deg: int) -> Iterator[FreeThrow]:
    """Yield whole trials as CAMERA sees them from `view_deg`, with noise on the joints.

    Every other trial was used to develop the stroke detector, and is left out.
    """
    rng = np.random.default_rng(0)
    sine = np.sin(np.radians(view_deg))
    cosine = np.cos(np.radians(view_deg))
    court_to_robot_rotation = np.array([[-cosine, sine, 0], [-sine, -cosine, 0], [0, 0, 1]])
    focal_length_px = CAMERA.get_intrinsic_matrix(*FRAME_SIZE_PX)[0, 0]
    stature_px = focal_length_px * PLAYER_STATURE_M / CAMERA_DISTANCE_M
    for path in sorted(MOTION_CAPTURE_DIRECTORY.glob("*.json"))[1::2]:
        trial = json.loads(path.read_bytes())
        frames = [frame["data"] for frame in trial["tracking"]]
        joints_ft = [[frame["player"][name] for name in JOINT_NAMES] for frame in frames]
        joints_m = np.array(joints_ft) * METERS_PER_FOOT
        ball_m = np.array([frame["ball"] for frame in frames], float) * METERS_PER_FOOT

        wrist_m = joints_m[:, JOINT_NAMES.index("R_WRIST")]
        peak_index = int(np.nanargmax(wrist_m[:, 2]))
        is_held = np.linalg.norm(ball_m - wrist_m, axis=1) <= MAX_HELD_DISTANCE_M
        last_held_index = np.flatnonzero(is_held[: peak_index + MAX_HELD_FRAMES_AFTER_PEAK + 1])[-1]

        mark_m = joints_m[peak_index, JOINT_NAMES.index("L_HIP")] * (1, 1, 0)
        robot_frame_m = (joints_m - mark_m) @ court_to_robot_rotation + (CAMERA_DISTANCE_M, 0, 0)
        joints_px = CAMERA.project_points(robot_frame_m, *FRAME_SIZE_PX)
        joints_px += rng.normal(0, JOINT_NOISE_STD_PX, joints_px.shape)
        joints_statures = joints_px * (1, -1) / stature_px
        track = PoseTrack(
            times_s=np.arange(len(frames)) / CAPTURE_RATE_HZ,
            wrists=joints_statures[:, WRIST_COLUMNS],
            neck=joints_statures[:, SHOULDER_COLUMNS].mean(1),
            hips=joints_statures[:, HIP_COLUMNS].mean(1),
        )
        landing_offset_in = np.array([trial["landing_y"], -trial["landing_x"], 0])
        landing_m = (HOOP_FRONT_FT + landing_offset_in / INCHES_PER_FOOT) * METERS_PER_FOOT
        points_m = (np.vstack([ball_m, landing_m]) - mark_m) @ court_to_robot_rotation
        points_m += (CAMERA_DISTANCE_M, 0, 0)
        yield FreeThrow(
            track, int(last_held_index) + 1, points_m[:-1], points_m[-1], trial["entry_angle"]
        )


def measure_speed_and_angle(velocity_mps: Array) -> tuple[float, float]:
    """Return the speed in m/s, and the angle above the horizontal in degrees."""
    x_mps, y_mps, up_mps = velocity_mps
    return math.hypot(*velocity_mps), math.degrees(math.atan2(up_mps, math.hypot(x_mps, y_mps)))
