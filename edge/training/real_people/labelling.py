"""Sprites of real people: photos that are cropped to the body view and labelled by a teacher.

They are stored like rendered sprites, so the same compositing augments both. A photo's camera is
unknown, so it is treated as an orthographic view. Lengths are in statures.
"""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edge.common.arrays import Array
from edge.geometry.camera import CameraModel
from edge.geometry.camera_image import MIN_SIDE_PX, CameraImage
from edge.geometry.view import BodyView
from edge.people.anatomy import ARM_JOINTS, SHOULDERS, WRISTS, ArmState, Side
from edge.people.blazepose import BlazePose
from edge.people.landmarks import ARM_LANDMARKS, Landmark, PoseLandmarks
from edge.pointing.skeleton import JOINT_LANDMARK_PAIRS
from edge.training.real_photos import PhotoSource
from edge.training.sprites import (
    CANVAS_WINDOW,
    LABEL_DTYPE,
    UNKNOWN_ARM_STATE,
    crop_sprite,
    write_shard,
)

# With so narrow a lens, a body view is a plain crop of the photo.
PHOTO_CAMERA = CameraModel(hfov_deg=20, height_m=1, pitch_down_deg=0)
# A label needs some viewpoint, although joints with a w of 0 look the same from any.
TYPICAL_APPARENT_HEIGHT = 0.5
# A photo that was stretched to a square is tried at each of these (width, height).
UNSTRETCHED_SIZES_PX = ((312, 224), (224, 312))

# The semaphore letters in which one arm slants down and the other hangs.
DOWNWARD_LETTERS = "AG"

MIN_PIXELS_PER_STATURE = 70
# A larger person is a close-up, without the hands.
MAX_STATURE_PER_PHOTO_HEIGHT = 2.4
MAX_TORSO_TILT_DEG = 50
MIN_CONFIDENCE = 0.8
MIN_MEAN_ARM_PEAK = 0.4

# Each chain of landmarks, with a length that it seldom exceeds. Foreshortening only shortens a
# chain, so the longest relative to its length gives the scale.
TORSO_LENGTH = 0.295
LIMB_LENGTHS = {
    (Landmark.LEFT_HIP, Landmark.LEFT_KNEE, Landmark.LEFT_ANKLE): 0.5,
    (Landmark.RIGHT_HIP, Landmark.RIGHT_KNEE, Landmark.RIGHT_ANKLE): 0.5,
    (Landmark.LEFT_SHOULDER, Landmark.LEFT_ELBOW, Landmark.LEFT_WRIST): 0.33,
    (Landmark.RIGHT_SHOULDER, Landmark.RIGHT_ELBOW, Landmark.RIGHT_WRIST): 0.33,
}
MIN_LIMB_VISIBILITY = 0.5

# A label's weight is interpolated from the teacher's heatmap peak.
HEATMAP_PEAK_RANGE = (0.2, 0.7)
LANDMARK_WEIGHT_RANGE = (0.1, 1)
# The teacher marks the index finger near its knuckle, and the renders mark its tip.
FINGERTIP_EXTRAPOLATION = 1.5
FINGERTIP_WEIGHT = 0.3

ANKLE_HEIGHT = 0.06
# The floor is labelled only if the teacher locates both ankles this reliably.
MIN_ANKLE_WEIGHT = 0.7
# The left shoulder of a person who is turned away is at least this far left of the right one.
MIN_TURNED_AWAY_SHOULDER_WIDTH = 0.07
# An arm is outstretched if its wrist is this far from the shoulder. From the first of these angles
# to the vertical it may point at the floor, and from the second it is level or raised.
MIN_OUTSTRETCHED_LENGTH = 0.23
MIN_POINTING_ELEVATION_DEG = 27
MIN_LEVEL_ELEVATION_DEG = 80

_ARM_ROWS = slice(Landmark.LEFT_SHOULDER, Landmark.RIGHT_WRIST + 1)


class LocatedPerson(NamedTuple):
    """A person in a photo. The landmarks are relative to `view`."""

    image: CameraImage
    view: BodyView
    landmarks: PoseLandmarks

    @property
    def mean_arm_peak(self) -> float:
        """How distinctly the shoulders, elbows and wrists were located, from 0 to 1."""
        return float(self.landmarks.heatmap_peaks[_ARM_ROWS].mean())


def locate_person(bgr: Array, locator: BlazePose) -> LocatedPerson | None:
    """Return the most distinct person, if they are upright and their arms are in the photo."""
    if min(bgr.shape[:2]) < MIN_SIDE_PX:
        return None
    image = CameraImage(bgr, PHOTO_CAMERA)
    view = locator.detect_person(image, min_apparent_height=0)
    if view is None or not _has_usable_size(image, view):
        return None
    person = LocatedPerson(image, view, locator.estimate_landmarks(image, view))
    return person if _is_usable(person) else None


def label_photo_shard(
    path: Path,
    source: PhotoSource,
    photo_paths: Sequence[Path],
    locator: BlazePose,
    teacher: BlazePose,
) -> None:
    """Write a shard with a sprite for each photo that shows a usable person.

    Args:
        path: The shard to write.
        source: The set to which the photos belong.
        photo_paths: The photos.
        locator: A fast model, which finds the person's view.
        teacher: An accurate model, which labels the landmarks.
    """
    labels = np.zeros(len(photo_paths), LABEL_DTYPE)
    sprites: list[Array] = []
    locate = _locate_stretched if source is PhotoSource.FLICKR else locate_person
    for photo_path in photo_paths:
        bgr = cv2.imread(str(photo_path))
        if bgr is None:
            continue
        first = locate(bgr, locator)
        if first is None:
            continue
        view = first.view.recenter_on(*_measure_neck_and_log_scale(first.landmarks))
        person = LocatedPerson(first.image, view, teacher.estimate_landmarks(first.image, view))
        if _is_usable(person):
            label = labels[len(sprites)]
            sprites.append(_create_sprite(person, label))
            is_semaphore = source is PhotoSource.SEMAPHORE
            derive_pose_labels(
                label, is_pointing=is_semaphore and photo_path.name[0] in DOWNWARD_LETTERS
            )
    write_shard(path, labels[: len(sprites)], sprites)


def derive_pose_labels(label: np.void, *, is_pointing: bool) -> None:
    """Fill the fields of a photo's label that follow from its landmarks.

    Args:
        label: A `LABEL_DTYPE` record with `landmarks` and `landmark_weights`.
        is_pointing: The photo is known to show a gesture. The wrist that is farther out makes it.
    """
    label["has_person"] = True
    label["is_photo"] = True
    label["apparent_height"] = TYPICAL_APPARENT_HEIGHT
    for name in ("target", "ray_point", "ray_origin"):
        label[name] = np.nan
    joints = label["landmarks"][JOINT_LANDMARK_PAIRS].mean(1)
    label["joints"] = np.column_stack([joints, np.zeros(len(joints))])
    ankle_rows = [Landmark.LEFT_ANKLE, Landmark.RIGHT_ANKLE]
    has_feet = label["landmark_weights"][ankle_rows].min() > MIN_ANKLE_WEIGHT
    floor_v = label["landmarks"][ankle_rows, 1].min() - ANKLE_HEIGHT
    label["floor_v"] = floor_v if has_feet else np.nan
    left_u, right_u = joints[list(SHOULDERS), 0]
    label["is_turned_away"] = right_u - left_u > MIN_TURNED_AWAY_SHOULDER_WIDTH
    label["arm_states"] = [_classify_arm(joints[list(ARM_JOINTS[side])]) for side in Side]
    if is_pointing:
        label["arm_states"] = ArmState.IDLE
        label["arm_states"][np.abs(joints[list(WRISTS), 0]).argmax()] = ArmState.AT_FLOOR


def _classify_arm(arm_joints: Array) -> int:
    """Return an `ArmState`, or UNKNOWN_ARM_STATE, because no photo is screened for pointing."""
    shoulder, _elbow, wrist, _fingertip = arm_joints
    offset_u, offset_v = (wrist - shoulder).tolist()
    elevation_deg = math.degrees(math.atan2(abs(offset_u), -offset_v))
    is_outstretched = math.hypot(offset_u, offset_v) > MIN_OUTSTRETCHED_LENGTH
    if not is_outstretched or elevation_deg < MIN_POINTING_ELEVATION_DEG:
        return ArmState.IDLE
    return ArmState.OFF_FLOOR if elevation_deg > MIN_LEVEL_ELEVATION_DEG else UNKNOWN_ARM_STATE


def _locate_stretched(bgr: Array, locator: BlazePose) -> LocatedPerson | None:
    """Restore the photo to landscape and to portrait, and keep the one with clearer landmarks."""
    landscape_size_px, portrait_size_px = UNSTRETCHED_SIZES_PX
    landscape = locate_person(cv2.resize(bgr, landscape_size_px), locator)
    if landscape is None:
        return None
    portrait = locate_person(cv2.resize(bgr, portrait_size_px), locator) or landscape
    return max(landscape, portrait, key=lambda person: person.landmarks.heatmap_peaks.mean())


def _has_usable_size(image: CameraImage, view: BodyView) -> bool:
    focal_length_px = PHOTO_CAMERA.get_intrinsic_matrix(image.width, image.height)[0, 0]
    stature_px = focal_length_px * view.apparent_height
    return bool(MIN_PIXELS_PER_STATURE < stature_px < MAX_STATURE_PER_PHOTO_HEIGHT * image.height)


def _get_neck_and_hips(landmarks: PoseLandmarks) -> tuple[Array, Array]:
    return (
        landmarks.get_midpoint(Landmark.LEFT_SHOULDER, Landmark.RIGHT_SHOULDER),
        landmarks.get_midpoint(Landmark.LEFT_HIP, Landmark.RIGHT_HIP),
    )


def _is_usable(person: LocatedPerson) -> bool:
    neck, hips = _get_neck_and_hips(person.landmarks)
    torso_tilt_deg = math.degrees(math.atan2(*(neck - hips)))
    return (
        person.landmarks.confidence > MIN_CONFIDENCE
        and person.mean_arm_peak > MIN_MEAN_ARM_PEAK
        and abs(torso_tilt_deg) < MAX_TORSO_TILT_DEG
    )


def _measure_neck_and_log_scale(landmarks: PoseLandmarks) -> tuple[float, float, float]:
    neck, hips = _get_neck_and_hips(landmarks)
    scales = [math.dist(neck, hips) / TORSO_LENGTH]
    for chain, length in LIMB_LENGTHS.items():
        if landmarks.visibility[list(chain)].min() > MIN_LIMB_VISIBILITY:
            segments = np.diff(landmarks.points[list(chain)], axis=0)
            scales.append(np.linalg.norm(segments, axis=1).sum() / length)
    return float(neck[0]), float(neck[1]), math.log(max(scales))


def _create_sprite(person: LocatedPerson, label: np.void) -> Array:
    """Fill the landmarks and framing of `label`. The sprite is transparent outside the photo."""
    image, teacher_view, landmarks = person
    neck_u, neck_v, log_scale = _measure_neck_and_log_scale(landmarks)
    view = teacher_view.recenter_on(neck_u, neck_v, log_scale)
    points = (landmarks.points - (neck_u, neck_v)) / math.exp(log_scale)
    weights = np.interp(landmarks.heatmap_peaks, HEATMAP_PEAK_RANGE, LANDMARK_WEIGHT_RANGE)
    for side in Side:
        _shoulder, _elbow, wrist, _little_finger, index_finger, _thumb = ARM_LANDMARKS[side]
        hand = points[index_finger] - points[wrist]
        points[index_finger] = points[wrist] + FINGERTIP_EXTRAPOLATION * hand
        weights[index_finger] *= FINGERTIP_WEIGHT
    label["landmarks"] = points
    label["landmark_weights"] = weights

    pixel_to_unit_square = np.diag([1 / image.width, 1 / image.height, 1])
    view_to_pixel = image.projection_matrix @ view.view_to_direction_matrix
    label["view_to_frame"] = pixel_to_unit_square @ view_to_pixel
    label["pixels_per_stature"] = CANVAS_WINDOW.pixels_per_stature

    opaque_image = CameraImage(np.full_like(image.bgr, 255), PHOTO_CAMERA)
    alpha = opaque_image.extract_crop(view, CANVAS_WINDOW)[..., 0]
    return crop_sprite(np.dstack([image.extract_crop(view, CANVAS_WINDOW), alpha]), label)
