"""Sprites: people rendered on a transparent background in the body view, stored with labels.

Rendering is slow, so each person is rendered once. `compositing` then gives a sprite a new
background and new camera effects each time that training uses it.

A shard is a pair of files: `NAME.npy` has the labels, and `NAME.pixels.npy` has the flattened
BGRA pixels of all its sprites.
"""

import logging
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from edge.common.arrays import Array
from edge.common.atomic_write import replace_file_atomically
from edge.geometry.view import CropWindow
from edge.people.anatomy import MIRRORED_JOINTS, Joint, Side
from edge.people.landmarks import MIRRORED_LANDMARKS, Landmark
from edge.training.render.bodies import sample_body
from edge.training.render.outfits import sample_outfit
from edge.training.render.placement import Placement, SceneDistribution, sample_placement
from edge.training.render.raster import rasterize_body
from edge.training.render.vectors import Z_AXIS

logger = logging.getLogger(__name__)

CANVAS_WINDOW = CropWindow(left=-0.8, top=0.55, pixels_per_stature=160, width=256, height=272)
PIXELS_SUFFIX = ".pixels.npy"
SPRITES_PER_BODY = 20
CLOTHES_ONLY_PROBABILITY = 0.015
# In `arm_states`, for an arm that may or may not point. PyTorch's losses ignore this value.
UNKNOWN_ARM_STATE = -100

# Positions are in statures, in the body frame of `edge.geometry.view`.
LABEL_DTYPE = np.dtype(
    [
        ("pixel_offset", "i8"),  # of the sprite's first byte in the shard's pixel array
        ("canvas_box", "i4", 4),  # left, top, width and height of the sprite on the canvas
        ("has_person", "?"),  # false for clothes alone
        ("elevation_tangent", "f4"),  # of the exact BodyView
        ("apparent_height", "f4"),  # of the exact BodyView
        ("stature_m", "f4"),
        ("floor_v", "f4"),
        ("joints", "f4", (len(Joint), 3)),
        ("arm_states", "i8", len(Side)),
        ("is_turned_away", "?"),
        ("head_direction", "f4", 3),  # a unit vector out of the face; zero for a photo
        ("target", "f4", 2),  # (u, w), or NaN
        ("ray_point", "f4", 3),  # on the pointing ray at the fingertip's distance, or NaN
        ("ray_origin", "f4"),  # 0 at the shoulder and 1 between the eyes, or NaN
        ("view_to_frame", "f4", (3, 3)),  # from (u, v, 1) to the camera image, scaled to 0-1
        ("pixels_per_stature", "f4"),  # in the camera image
        # The remaining fields are for a photo, whose labels come from a teacher. Its joints have
        # a w of 0, and its floor_v is NaN if the feet are hidden.
        ("is_photo", "?"),
        ("landmarks", "f4", (len(Landmark), 2)),
        ("landmark_weights", "f4", len(Landmark)),  # the reliability of each, from 0 to 1
    ]
)


class SpriteDataset:
    """The sprites of several shards, with the pixels memory-mapped.

    Attributes:
        labels: One `LABEL_DTYPE` record for each sprite.
    """

    def __init__(self, shard_paths: Sequence[Path]) -> None:
        shard_labels = [np.load(path) for path in shard_paths]
        self.labels: Array = np.concatenate(shard_labels)
        shard_sizes = [len(labels) for labels in shard_labels]
        self._shard_indices = np.repeat(np.arange(len(shard_paths)), shard_sizes)
        self._shard_pixels = [
            np.asarray(np.load(path.with_suffix(PIXELS_SUFFIX), mmap_mode="r"))
            for path in shard_paths
        ]
        self._view_to_canvas = np.linalg.inv(CANVAS_WINDOW.pixel_to_view_matrix)

    def __len__(self) -> int:
        return len(self.labels)

    def get_image(self, index: int) -> tuple[Array, Array]:
        """Return a premultiplied BGRA sprite, and the 3x3 matrix from (u, v, 1) to its pixels."""
        label = self.labels[index]
        left, top, width, height = label["canvas_box"].tolist()
        start = int(label["pixel_offset"])
        pixels = self._shard_pixels[self._shard_indices[index]][start : start + width * height * 4]
        view_to_pixel = self._view_to_canvas.copy()
        view_to_pixel[:2, 2] -= (left, top)
        return pixels.reshape(height, width, 4), view_to_pixel

    def get_canvas(self, index: int) -> Array:
        """Return a sprite on a new, transparent image of CANVAS_WINDOW."""
        left, top, width, height = self.labels[index]["canvas_box"].tolist()
        canvas = np.zeros((CANVAS_WINDOW.height, CANVAS_WINDOW.width, 4), np.uint8)
        canvas[top : top + height, left : left + width], _ = self.get_image(index)
        return canvas


def mirror_label(label: Array) -> Array:
    """Return a copy of a `LABEL_DTYPE` record for the horizontally flipped person."""
    mirrored = label.copy()
    mirrored["joints"] = label["joints"][MIRRORED_JOINTS] * (-1, 1, 1)
    mirrored["arm_states"] = label["arm_states"][::-1]
    mirrored["head_direction"] *= (-1, 1, 1)
    mirrored["target"] *= (-1, 1)
    mirrored["ray_point"] *= (-1, 1, 1)
    mirrored["landmarks"] = label["landmarks"][MIRRORED_LANDMARKS] * (-1, 1)
    mirrored["landmark_weights"] = label["landmark_weights"][MIRRORED_LANDMARKS]
    return mirrored


def render_shard(
    path: Path, seed: Sequence[int], distribution: SceneDistribution, sprite_count: int
) -> None:
    """Render a shard to `path`, unless an earlier run has already completed it."""
    if path.exists():
        logger.info("reusing the rendered shard %s", path)
        return
    rng = np.random.default_rng(seed)
    labels = np.zeros(sprite_count, LABEL_DTYPE)
    sprites = []
    for index, label in enumerate(labels):
        if index % SPRITES_PER_BODY == 0:
            body = sample_body(rng)
        has_person = rng.random() > CLOTHES_ONLY_PROBABILITY
        placement = sample_placement(body, distribution, rng)
        outfit = sample_outfit(body, rng, is_clothes_only=not has_person)
        canvas = rasterize_body(
            placement.posed_body,
            outfit,
            _compute_canvas_projection(placement),
            (CANVAS_WINDOW.width, CANVAS_WINDOW.height),
            lighting_seed=int(rng.integers(2**31)),
        )
        sprites.append(crop_sprite(canvas, label))
        label["has_person"] = has_person
        _fill_ground_truth(label, placement)
    write_shard(path, labels, sprites)


def crop_sprite(canvas: Array, label: np.void) -> Array:
    """Return the opaque part of a BGRA `CANVAS_WINDOW` image, and record its box in `label`."""
    left, top, width, height = cv2.boundingRect(canvas[..., 3].copy())
    label["canvas_box"] = (left, top, width, height)
    return canvas[top : top + height, left : left + width].copy()


def write_shard(path: Path, labels: Array, sprites: Sequence[Array]) -> None:
    """Write the results of `crop_sprite` and their labels, whose `pixel_offset` is set here."""
    labels["pixel_offset"] = np.cumsum([0, *(sprite.size for sprite in sprites)])[:-1]
    pixels = np.concatenate([np.empty(0, np.uint8), *sprites], axis=None)
    np.save(path.with_suffix(PIXELS_SUFFIX), pixels)
    # The label file is written last, because its existence marks the shard as complete.
    with replace_file_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        np.save(file, labels)


def _compute_canvas_projection(placement: Placement) -> Array:
    """Return the 3x4 projection from the pose frame to the canvas, seen from the camera's lens."""
    pixel_to_direction = (
        placement.view.view_to_direction_matrix @ CANVAS_WINDOW.pixel_to_view_matrix
    )
    return np.asarray(np.linalg.inv(pixel_to_direction) @ placement.pose_to_lens_matrix)


def _fill_ground_truth(label: np.void, placement: Placement) -> None:
    posed_body = placement.posed_body
    view = placement.view
    stature_m = posed_body.stature_m
    neck = posed_body.joints[Joint.NECK]
    label["elevation_tangent"] = view.elevation_tangent
    label["apparent_height"] = view.apparent_height
    label["stature_m"] = stature_m
    label["floor_v"] = -neck[1] / stature_m
    label["joints"] = (posed_body.joints - neck) / stature_m
    label["arm_states"] = posed_body.arm_states
    label["is_turned_away"] = posed_body.is_turned_away
    label["head_direction"] = posed_body.armature.get_rotation("head") @ Z_AXIS
    label["target"] = posed_body.target_xz / stature_m
    label["ray_point"] = (posed_body.ray_point - neck) / stature_m
    label["ray_origin"] = placement.gesture.ray_origin if placement.gesture else np.nan

    width_px, height_px = placement.image_size_px
    projection = placement.camera.get_projection_matrix(width_px, height_px)
    pixel_to_unit_square = np.diag([1 / width_px, 1 / height_px, 1])
    label["view_to_frame"] = pixel_to_unit_square @ projection @ view.view_to_direction_matrix
    focal_length_px = placement.camera.get_intrinsic_matrix(width_px, height_px)[0, 0]
    label["pixels_per_stature"] = focal_length_px * view.apparent_height
