"""The simulated camera: it renders the world from the robot's true pose, with a camera's flaws."""

import math
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from edge.common.arrays import Array
from edge.common.images import Frame
from edge.config import CameraConfig
from edge.geometry.camera import CameraModel
from edge.sim.render.canvas import Canvas, Viewpoint, build_viewpoint
from edge.sim.render.people import draw_person
from edge.sim.render.room import RoomRenderer
from edge.sim.world.appearance import Appearance
from edge.sim.world.skeleton import Posture, build_rotation
from edge.sim.world.throw import BALL_RADIUS_M
from edge.sim.world.world import World
from firmware_bridge.geometry import Pose

# A Raspberry Pi Camera Module 2 on a small base. This is what the config says.
NOMINAL_CAMERA = CameraModel(hfov_deg=62.2, height_m=0.25, pitch_down_deg=-15)
IMAGE_SIZE_PX = (640, 480)
# Standard deviations of the true mount from the config, and of its vibration at 0.3 m/s.
PITCH_ERROR_STD_DEG = 0.7
ROLL_AND_YAW_ERROR_STD_DEG = 0.4
VIBRATION_STD_DEG = 0.25
EXPOSURE_TIME_S = 1 / 60
PIXEL_NOISE_STD = 3.0
# A stereo camera like the RealSense D435: the error is 1% at 2 m, and grows with depth squared.
DEPTH_RANGE_M = (0.2, 8.0)
DEPTH_ERROR_STD_PER_M = 0.005
DEPTH_DROPOUT_PROBABILITY = 0.03
# Depth errors are correlated over this many pixels.
DEPTH_BLOCK_SIZE_PX = 4
# Each frame takes its noise from a fixed image, at a random offset of fewer rows than this.
NOISE_OFFSET_COUNT = 256
BALL_BGR = (20, 110, 235)
MIN_BALL_DEPTH_M = 0.3
SUBPIXEL_BIT_COUNT = 4


NOMINAL_CAMERA_CONFIG = CameraConfig(
    hfov_deg=NOMINAL_CAMERA.hfov_deg,
    height_m=NOMINAL_CAMERA.height_m,
    pitch_down_deg=NOMINAL_CAMERA.pitch_down_deg,
)


class Snapshot(NamedTuple):
    """What is needed to render one instant later on."""

    time_s: float
    robot_pose: Pose
    speed_mps: float
    turn_rate_rad_per_s: float
    people: list[tuple[Appearance, Posture]]
    ball_position_m: Array | None = None


def take_snapshot(world: World, speed_mps: float = 0, turn_rate_rad_per_s: float = 0) -> Snapshot:
    """Record the world now. The speeds are the robot's."""
    people = [(person.appearance, person.get_posture(world.time_s)) for person in world.people]
    return Snapshot(world.time_s, world.robot_pose, speed_mps, turn_rate_rad_per_s, people)


class WorldCamera:
    """A camera over the robot's axle, whose mount differs a little from NOMINAL_CAMERA.

    Args:
        seed: Selects the errors of the mount, and with a frame's time, its noise.
        is_mount_exact: The mount is that of NOMINAL_CAMERA.
    """

    def __init__(
        self,
        room_renderer: RoomRenderer,
        *,
        has_depth: bool = False,
        seed: int = 0,
        is_mount_exact: bool = False,
    ) -> None:
        self._room_renderer = room_renderer
        self._has_depth = has_depth
        self._seed = seed
        error_stds_deg = (
            ROLL_AND_YAW_ERROR_STD_DEG,
            PITCH_ERROR_STD_DEG,
            ROLL_AND_YAW_ERROR_STD_DEG,
        )
        nominal_deg = (0, NOMINAL_CAMERA.pitch_down_deg, 0)
        errors_deg = np.random.default_rng(seed).normal(0, error_stds_deg)
        self._mount_angles_deg = nominal_deg + errors_deg * (not is_mount_exact)

    def render_frame(self, snapshot: Snapshot, time_s: float) -> Frame:
        """Return the image of `snapshot`, with `time_s` as its timestamp."""
        rng = np.random.default_rng([self._seed, round(snapshot.time_s * 1000)])
        vibration_deg = rng.normal(0, VIBRATION_STD_DEG * abs(snapshot.speed_mps) / 0.3, 3)
        yaw_rad, pitch_rad, roll_rad = np.radians(self._mount_angles_deg + vibration_deg)
        pose = snapshot.robot_pose
        viewpoint = build_viewpoint(
            np.array([*pose.point, NOMINAL_CAMERA.height_m]),
            build_rotation(pose.heading + yaw_rad, pitch_rad, roll_rad),
            NOMINAL_CAMERA.get_intrinsic_matrix(*IMAGE_SIZE_PX),
            IMAGE_SIZE_PX,
        )
        canvas = self._room_renderer.draw_coarse_room(viewpoint)
        depth_m = _compute_room_depth_m(canvas) if self._has_depth else None
        draw_people(canvas, snapshot, depth_m)
        if snapshot.ball_position_m is not None:
            _draw_ball(canvas, snapshot.ball_position_m)
        bgr = _apply_blur_and_noise(canvas.bgr, viewpoint, snapshot.turn_rate_rad_per_s, rng)
        return Frame(bgr, time_s, None if depth_m is None else _apply_depth_noise(depth_m, rng))


def draw_people(canvas: Canvas, snapshot: Snapshot, depth_m: Array | None = None) -> None:
    """Draw everybody, starting with the farthest."""
    lens_point = canvas.viewpoint.position[:2]
    for appearance, posture in sorted(
        snapshot.people, key=lambda person: -math.dist(person[1].pose.point, lens_point)
    ):
        draw_person(canvas, appearance, posture, depth_m)


def _draw_ball(canvas: Canvas, position_m: Array) -> None:
    """Draw the ball in front of everything else."""
    viewpoint = canvas.viewpoint
    *scaled_center, depth_m = viewpoint.projection @ (position_m - viewpoint.position)
    if depth_m > MIN_BALL_DEPTH_M:
        circle = np.array([*scaled_center, BALL_RADIUS_M * viewpoint.focal_length_px]) / depth_m
        column, row, radius = np.rint(circle * 2**SUBPIXEL_BIT_COUNT).astype(int).tolist()
        cv2.circle(
            canvas.bgr, (column, row), radius, BALL_BGR, cv2.FILLED, cv2.LINE_AA, SUBPIXEL_BIT_COUNT
        )


def _compute_room_depth_m(canvas: Canvas) -> Array:
    width_px, height_px = IMAGE_SIZE_PX
    step = DEPTH_BLOCK_SIZE_PX // 2
    rows = np.arange(0, height_px, step, dtype=np.int16)[:, None]
    depth_m = canvas.compute_room_depth_m(np.arange(0, width_px, step, dtype=np.int16), rows)
    return cv2.resize(depth_m, IMAGE_SIZE_PX, interpolation=cv2.INTER_NEAREST)


def _apply_blur_and_noise(
    bgr: Array, viewpoint: Viewpoint, turn_rate_rad_per_s: float, rng: np.random.Generator
) -> Array:
    smear_px = abs(turn_rate_rad_per_s) * EXPOSURE_TIME_S * viewpoint.focal_length_px
    if smear_px > 2:
        bgr = cv2.blur(bgr, (2 * round(smear_px / 2) + 1, 3))
    else:
        bgr = cv2.GaussianBlur(bgr, (3, 3), 0)
    offset = rng.integers(NOISE_OFFSET_COUNT)
    # The noise image has no sign, so its mean is added as a slight lift of the black level.
    return cv2.add(bgr, _get_pixel_noise()[offset : offset + len(bgr)], dst=bgr)


def _apply_depth_noise(depth_m: Array, rng: np.random.Generator) -> Array:
    offset = rng.integers(NOISE_OFFSET_COUNT)
    errors, validity = (noise[offset : offset + len(depth_m)] for noise in _get_depth_noise())
    depth_m *= (1 + errors * depth_m) * validity
    depth_m[(depth_m < DEPTH_RANGE_M[0]) | (depth_m > DEPTH_RANGE_M[1])] = 0
    return depth_m


@cache
def _get_pixel_noise() -> Array:
    width_px, height_px = IMAGE_SIZE_PX
    shape = (height_px + NOISE_OFFSET_COUNT, width_px, 3)
    noise = np.random.default_rng(0).normal(3 * PIXEL_NOISE_STD, PIXEL_NOISE_STD, shape)
    return np.clip(noise, 0, 255).astype(np.uint8)


@cache
def _get_depth_noise() -> tuple[Array, Array]:
    """Return the relative error for each meter of depth, and 0 or 1 for dropouts."""
    width_px, height_px = IMAGE_SIZE_PX
    size = DEPTH_BLOCK_SIZE_PX
    shape = ((height_px + NOISE_OFFSET_COUNT) // size, width_px // size)
    rng = np.random.default_rng(0)
    errors, validity = (
        blocks.astype(np.float32).repeat(size, 0).repeat(size, 1)
        for blocks in (
            rng.normal(0, DEPTH_ERROR_STD_PER_M, shape),
            rng.random(shape) > DEPTH_DROPOUT_PROBABILITY,
        )
    )
    return errors, validity
