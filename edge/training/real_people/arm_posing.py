"""Gives a photographed person the arm pose of a rendered one, by warping their own arm.

No public set shows many real people who point at the floor, so this makes them. Idle and raised
poses are made in the same way, so that the artifacts of the warp are no evidence of pointing.
Lengths are in statures.
"""

from pathlib import Path

import cv2
import numpy as np

from edge.common.arrays import Array
from edge.geometry.view import BodyView, apply_homography
from edge.people.anatomy import ARM_JOINTS, SHOULDERS, WRISTS, ArmState, Joint, Side
from edge.people.landmarks import ARM_LANDMARKS, Landmark
from edge.training.sprites import (
    CANVAS_WINDOW,
    LABEL_DTYPE,
    SpriteDataset,
    crop_sprite,
    write_shard,
)

# Of the upper arm, the forearm and the hand, including a sleeve.
SEGMENT_RADII = (0.034, 0.029, 0.024)
HAND_LENGTH = 0.075
# The old arm is erased with this margin, starting this far along the upper arm.
ERASED_MARGIN = 0.008
ERASED_START_FRACTION = 0.4
INPAINTING_RADIUS_PX = 2

# The arm that is warped must be clearly located, and not foreshortened.
MIN_LANDMARK_WEIGHT = 0.75
MIN_SEGMENT_LENGTH = 0.1
MIN_SHOULDER_WIDTH = 0.08
# The other arm must rest near the body.
MAX_RESTING_WRIST_OFFSET = 0.19
MAX_RESTING_WRIST_V = -0.08
# The two people must be turned about equally far from the camera.
MAX_SHOULDER_WIDTH_DIFFERENCE = 0.07
# The hips must be in the photo, and under the neck.
MAX_HIPS_OFFSET = 0.07
# A warp cannot imitate an arm that points at the camera, so a pointing arm must reach this far to
# either side of its shoulder.
MIN_POINTING_WRIST_OFFSET = 0.075

# Indexed by `ArmState`.
STATE_PROBABILITIES = (0.27, 0.6, 0.13)
# The viewpoints from which such photos are usually taken.
ELEVATION_TANGENT_RANGE = (-0.08, 0.3)
APPARENT_HEIGHT_RANGE = (0.3, 0.7)
# Puts the frame's border far outside the canvas, because the new arm may leave the photo.
UNBOUNDED_VIEW_TO_FRAME = np.array([[0.2, 0, 0.5], [0, -0.2, 0.5], [0, 0, 1]])

_VIEW_TO_CANVAS = np.linalg.inv(CANVAS_WINDOW.pixel_to_view_matrix)
_CANVAS_PIXELS = np.indices((CANVAS_WINDOW.width, CANVAS_WINDOW.height), np.float32).T


def write_reposed_shard(
    path: Path,
    photos: SpriteDataset,
    rendered_labels: Array,
    sprite_count: int,
    rng: np.random.Generator,
) -> None:
    """Write up to `sprite_count` sprites, each a person of `photos` with one arm in a new pose.

    Args:
        path: The shard to write.
        photos: Sprites from `label_photo_shard`.
        rendered_labels: The `LABEL_DTYPE` records of rendered people, who supply the poses.
        sprite_count: The number of attempts. One fails if no rendered pose suits the person.
        rng: The source of every random choice.
    """
    donors = rendered_labels[rendered_labels["has_person"] & ~rendered_labels["is_turned_away"]]
    donor_widths = _compute_shoulder_widths(donors)
    arms = np.argwhere(np.column_stack([_can_warp_arm(photos.labels, side) for side in Side]))
    labels = np.zeros(sprite_count, LABEL_DTYPE)
    sprites: list[Array] = []
    for photo_index, side_index in rng.choice(arms, sprite_count if len(arms) else 0).tolist():
        side = Side(side_index)
        label = labels[len(sprites)]
        labels[len(sprites)] = photos.labels[photo_index]
        state = rng.choice(len(ArmState), p=STATE_PROBABILITIES)
        width_differences = np.abs(donor_widths - _compute_shoulder_widths(label))
        wrist_offsets = (
            donors["joints"][:, WRISTS[side], 0] - donors["joints"][:, SHOULDERS[side], 0]
        )
        (donor_indices,) = np.nonzero(
            (donors["arm_states"][:, side] == state)
            & ((np.abs(wrist_offsets) > MIN_POINTING_WRIST_OFFSET) | (state != ArmState.AT_FLOOR))
            & (width_differences < MAX_SHOULDER_WIDTH_DIFFERENCE)
        )
        if len(donor_indices) > 0:
            canvas = photos.get_canvas(photo_index)
            _repose_arm(canvas, label, side, donors[rng.choice(donor_indices)], rng)
            sprites.append(crop_sprite(canvas, label))
    write_shard(path, labels[: len(sprites)], sprites)


def _compute_shoulder_widths(labels: Array | np.void) -> Array:
    joints = labels["joints"]
    return np.asarray(joints[..., SHOULDERS[Side.LEFT], 0] - joints[..., SHOULDERS[Side.RIGHT], 0])


def _can_warp_arm(labels: Array, side: Side) -> Array:
    """Return, for each of `labels`, whether the arm on `side` can be given a new pose."""
    shoulder_to_wrist = list(ARM_LANDMARKS[side][:3])
    segments = np.diff(labels["landmarks"][:, shoulder_to_wrist], axis=1)
    other_u, other_v, _ = labels["joints"][:, WRISTS[side.opposite]].T
    return np.asarray(
        (labels["landmark_weights"][:, shoulder_to_wrist].min(1) > MIN_LANDMARK_WEIGHT)
        & (np.linalg.norm(segments, axis=2).min(1) > MIN_SEGMENT_LENGTH)
        & (_compute_shoulder_widths(labels) > MIN_SHOULDER_WIDTH)
        & (labels["landmark_weights"][:, Landmark.LEFT_HIP] > MIN_LANDMARK_WEIGHT)
        & (np.abs(labels["joints"][:, Joint.HIPS, 0]) < MAX_HIPS_OFFSET)
        & (np.abs(other_u) < MAX_RESTING_WRIST_OFFSET)
        & (other_v < MAX_RESTING_WRIST_V)
    )


def _repose_arm(
    canvas: Array, label: np.void, side: Side, donor: np.void, rng: np.random.Generator
) -> None:
    """Change `canvas` and `label` in place."""
    view = BodyView(0, rng.uniform(*ELEVATION_TANGENT_RANGE), rng.uniform(*APPARENT_HEIGHT_RANGE))
    rows = list(ARM_JOINTS[side])
    old_points = label["joints"][rows, :2]
    _shoulder, elbow, wrist, fingertip = old_points
    # The teacher's finger landmarks are imprecise, so the forearm steadies the hand's direction.
    hand_direction = (fingertip - wrist) + (wrist - elbow) / 2
    fingertip[:] = wrist + hand_direction * HAND_LENGTH / np.linalg.norm(hand_direction)
    new_points = view.project_body_points(donor["joints"][rows])
    new_points += old_points[0] - new_points[0]
    warp_arm(canvas, old_points, new_points)

    label["joints"][rows, :2] = new_points
    shoulder_row, elbow_row, wrist_row, *finger_rows = ARM_LANDMARKS[side]
    label["landmarks"][[shoulder_row, elbow_row, wrist_row]] = new_points[:-1]
    label["landmarks"][finger_rows] = new_points[-1]
    label["arm_states"] = ArmState.IDLE
    label["arm_states"][side] = donor["arm_states"][side]
    if donor["arm_states"][side] == ArmState.AT_FLOOR:
        label["target"] = donor["target"]
    label["elevation_tangent"] = view.elevation_tangent
    label["apparent_height"] = view.apparent_height
    label["view_to_frame"] = UNBOUNDED_VIEW_TO_FRAME


def warp_arm(canvas: Array, old_points: Array, new_points: Array) -> None:
    """Move an arm on a premultiplied BGRA `CANVAS_WINDOW` image, in place.

    Args:
        canvas: The image.
        old_points: The (u, v) of the shoulder, elbow, wrist and fingertip in the image.
        new_points: Their new positions.
    """
    old_pixels = apply_homography(_VIEW_TO_CANVAS, old_points).astype(np.float32)
    new_pixels = apply_homography(_VIEW_TO_CANVAS, new_points).astype(np.float32)
    radii_px = [radius * CANVAS_WINDOW.pixels_per_stature for radius in SEGMENT_RADII]
    source = canvas.copy()
    _erase_arm(canvas, old_pixels, radii_px)
    for index, radius_px in enumerate(radii_px):
        _draw_segment(
            canvas, source, old_pixels[index : index + 2], new_pixels[index : index + 2], radius_px
        )


def _erase_arm(canvas: Array, pixels: Array, radii_px: list[float]) -> None:
    pixels = pixels.copy()
    pixels[0] += ERASED_START_FRACTION * (pixels[1] - pixels[0])
    corners = pixels.round().astype(int).tolist()
    mask = np.zeros(canvas.shape[:2], np.uint8)
    for start, end, radius_px in zip(corners, corners[1:], radii_px, strict=False):
        width_px = round(2 * (radius_px + ERASED_MARGIN * CANVAS_WINDOW.pixels_per_stature))
        cv2.line(mask, start, end, (255,), width_px)
    color = cv2.inpaint(canvas[..., :3].copy(), mask, INPAINTING_RADIUS_PX, cv2.INPAINT_NS)
    canvas[..., :3] = np.minimum(color, canvas[..., 3:])


def _draw_segment(
    canvas: Array, source: Array, old_ends: Array, new_ends: Array, radius_px: float
) -> None:
    """Copy the capsule around `old_ends` to `new_ends`. It is stretched only along its axis."""
    left, top = np.maximum(new_ends.min(0) - radius_px - 1, 0).astype(int)
    right, bottom = np.maximum(new_ends.max(0) + radius_px + 2, 0).astype(int)
    region = np.s_[top:bottom, left:right]
    if canvas[region].size == 0:
        return
    # As complex numbers, a point's real part is along the axis and its imaginary part across it.
    old_start, old_end = old_ends @ np.array([1, 1j])
    new_start, new_end = new_ends @ np.array([1, 1j])
    new_length_px = max(abs(new_end - new_start), 1e-3)
    offsets = _CANVAS_PIXELS[region] @ np.array([1, 1j]) - new_start
    offsets *= np.exp(-1j * np.angle(new_end - new_start))
    along_px = offsets.real.clip(0, new_length_px)
    from_axis = offsets - along_px
    positions = old_start + (old_end - old_start) * along_px / new_length_px
    positions += from_axis * np.exp(1j * np.angle(old_end - old_start))
    pixels = cv2.remap(
        source,
        positions.real.astype(np.float32),
        positions.imag.astype(np.float32),
        cv2.INTER_LINEAR,
    )
    opacity = (radius_px + 0.5 - np.abs(from_axis)).clip(0, 1)[..., None]
    canvas[region] = pixels * opacity + canvas[region] * (1 - opacity * pixels[..., 3:] / 255)
