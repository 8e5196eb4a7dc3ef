"""Samples a person's gesture and position, and a camera that sees them."""

import math
from dataclasses import dataclass

import numpy as np

from edge.common.arrays import Array
from edge.geometry.camera import CameraModel
from edge.geometry.view import BodyView
from edge.people.anatomy import FINGERTIPS, SHOULDERS, Joint
from edge.training.render.bodies import Body
from edge.training.render.gestures import PointingGesture, PointingStyle
from edge.training.render.poses import PosedBody, sample_captured_pose, sample_pose
from edge.training.render.vectors import Y_AXIS

type Range = tuple[float, float]

IMAGE_SIZES_PX = ((640, 480), (640, 360), (848, 480), (1280, 720), (320, 240), (1280, 960))
MAX_TARGET_ANGLE_DEG = 120
# Most people who aim carefully sight from between the shoulder and the eyes.
SIGHTING_PROBABILITY = 0.85
HFOV_RANGE_DEG = (53, 102)
PI_CAMERA_HFOVS_DEG = (62.2, 66)
MAX_PITCH_DEG = 40
MAX_CAMERA_ATTEMPTS = 60
# Fractions of the image size between the upper body and the border; negative is outside it.
UNCROPPED_MARGIN = 0.02
CROPPED_MARGIN = -0.1
EYES_TO_CROWN_M = 0.14
NECK_TO_WAIST_M = 0.35


@dataclass(frozen=True, kw_only=True)
class SceneDistribution:
    """The distribution of random scenes. Each range is sampled uniformly.

    Attributes:
        camera_height_ranges_m: Each scene uses one of these; repeat a range to favor it.
        distance_range_m: Horizontal distance from the camera to the person's neck.
        radius_range_m: Distance from the person's feet to the target.
        pointing_probability: That the person points at the floor.
        casual_probability: That a gesture has the CASUAL style.
        formal_probability: That a gesture which is not CASUAL is FORMAL.
        cropped_probability: That the head or the hand is allowed slightly outside the image.
        allow_seated: Whether some people sit.
        image_sizes_px: Each scene uses one of these (width, height) pairs.
        motion_frames: From `read_motion_frames`. If given, they pose the people who do not point.
    """

    camera_height_ranges_m: tuple[Range, ...] = ((0.1, 0.3), (0.1, 0.3), (0.3, 1.3), (0.9, 2.3))
    distance_range_m: Range = (1.0, 5.0)
    radius_range_m: Range = (0.7, 3.0)
    pointing_probability: float = 0.62
    casual_probability: float = 0.35
    formal_probability: float = 0.45
    cropped_probability: float = 0.1
    allow_seated: bool = True
    image_sizes_px: tuple[tuple[int, int], ...] = IMAGE_SIZES_PX
    motion_frames: Array | None = None


@dataclass(frozen=True, kw_only=True)
class Placement:
    """A posed person in front of a camera.

    Attributes:
        posed_body: The person.
        gesture: The gesture directed at the robot, if there is one.
        camera: The true camera.
        image_size_px: Width and height of the camera's image.
        distance_m: Horizontal distance from the camera to the neck.
        bearing_rad: Direction of the neck, positive to the robot's left.
    """

    posed_body: PosedBody
    gesture: PointingGesture | None
    camera: CameraModel
    image_size_px: tuple[int, int]
    distance_m: float
    bearing_rad: float

    @property
    def view(self) -> BodyView:
        """The exact body view, which a perfect detector would report."""
        neck_above_lens_m = self.posed_body.joints[Joint.NECK, 1] - self.camera.height_m
        return BodyView(
            bearing_rad=self.bearing_rad,
            elevation_tangent=neck_above_lens_m / self.distance_m,
            apparent_height=self.posed_body.stature_m / self.distance_m,
        )

    @property
    def pose_to_robot_matrix(self) -> Array:
        """The 3x4 transform from the pose frame to the robot frame."""
        rotation = self.view.body_to_robot_rotation
        return np.column_stack([rotation, -rotation[:, 2] * self.distance_m])

    @property
    def pose_to_lens_matrix(self) -> Array:
        """The 3x4 transform from the pose frame to the robot's axes with the origin at the lens."""
        matrix = self.pose_to_robot_matrix
        matrix[2, 3] -= self.camera.height_m
        return matrix

    def convert_to_robot_frame(self, points: Array) -> Array:
        """Convert pose-frame points of shape (..., 3)."""
        matrix = self.pose_to_robot_matrix
        return np.asarray(points @ matrix[:, :3].T + matrix[:, 3])


def sample_placement(
    body: Body, distribution: SceneDistribution, rng: np.random.Generator
) -> Placement:
    """Sample gestures and poses until a camera is found that sees the person's upper body."""
    while True:
        gesture = _sample_gesture(distribution, rng)
        if gesture is None and distribution.motion_frames is not None:
            posed_body = sample_captured_pose(body, distribution.motion_frames, rng)
        else:
            posed_body = sample_pose(body, gesture, rng, allow_seated=distribution.allow_seated)
        placement = _try_place_camera(posed_body, gesture, distribution, rng)
        if placement is not None:
            return placement


def _sample_gesture(
    distribution: SceneDistribution, rng: np.random.Generator
) -> PointingGesture | None:
    if rng.random() >= distribution.pointing_probability:
        return None
    angle_deg = rng.uniform(-MAX_TARGET_ANGLE_DEG, MAX_TARGET_ANGLE_DEG)
    min_radius_m, max_radius_m = distribution.radius_range_m
    if rng.random() < distribution.casual_probability:
        # Casual pointing is mostly at near targets, and its ray starts at the shoulder.
        radius_m = min_radius_m + (max_radius_m - min_radius_m) * rng.beta(0.8, 2.2)
        ray_origin = 0.0
        style = PointingStyle.CASUAL
    else:
        is_sighting = rng.random() < SIGHTING_PROBABILITY
        ray_origin = rng.uniform(0.3, 1.1) if is_sighting else rng.uniform(0, 0.3)
        radius_m = rng.uniform(min_radius_m, max_radius_m)
        is_formal = rng.random() < distribution.formal_probability
        style = PointingStyle.FORMAL if is_formal else PointingStyle.CAREFUL
    return PointingGesture(
        radius_m=radius_m, angle_deg=angle_deg, ray_origin=ray_origin, style=style
    )


def _try_place_camera(
    posed_body: PosedBody,
    gesture: PointingGesture | None,
    distribution: SceneDistribution,
    rng: np.random.Generator,
) -> Placement | None:
    """Sample cameras of one height until the head, chest and pointing hand are in the image."""
    joints = posed_body.joints
    required_points = [
        joints[Joint.EYES] + EYES_TO_CROWN_M * Y_AXIS,
        *joints[list(SHOULDERS)],
        joints[Joint.NECK] - NECK_TO_WAIST_M * Y_AXIS,
    ]
    if posed_body.pointing_arm is not None:
        required_points.append(joints[FINGERTIPS[posed_body.pointing_arm]])
    margin = CROPPED_MARGIN if rng.random() < distribution.cropped_probability else UNCROPPED_MARGIN
    height_ranges_m = distribution.camera_height_ranges_m
    height_m = rng.uniform(*height_ranges_m[rng.integers(len(height_ranges_m))])
    waist_height_m = 0.7 * joints[Joint.NECK, 1]

    for _ in range(MAX_CAMERA_ATTEMPTS):
        distance_m = rng.uniform(*distribution.distance_range_m)
        hfov_deg = rng.choice([rng.uniform(*HFOV_RANGE_DEG), *PI_CAMERA_HFOVS_DEG])
        image_size_px = distribution.image_sizes_px[rng.integers(len(distribution.image_sizes_px))]
        pitch_to_waist_deg = math.degrees(math.atan2(height_m - waist_height_m, distance_m))
        pitch_deg = np.clip(pitch_to_waist_deg + rng.normal(0, 8), -MAX_PITCH_DEG, MAX_PITCH_DEG)
        camera = CameraModel(hfov_deg, height_m, float(pitch_deg))
        placement = Placement(
            posed_body=posed_body,
            gesture=gesture,
            camera=camera,
            image_size_px=image_size_px,
            distance_m=distance_m,
            bearing_rad=math.radians(hfov_deg) * rng.uniform(-0.38, 0.38),
        )
        robot_points = placement.convert_to_robot_frame(np.array(required_points))
        relative_pixels = camera.project_points(robot_points, *image_size_px) / image_size_px
        if ((relative_pixels > margin) & (relative_pixels < 1 - margin)).all():
            return placement
    return None
