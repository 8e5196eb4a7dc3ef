"""Converts photos, masks and sprites to the entries of the detector's archives."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from scipy.io import loadmat

from edge.common.arrays import Array
from edge.common.images import read_photo
from edge.geometry.view import apply_homography
from edge.people.anatomy import NECK_HEIGHT, STANDING_FLOOR_V, Joint, Side
from edge.people.landmarks import ARM_LANDMARKS, Landmark
from edge.training.backgrounds import generate_backgrounds, sample_shape_mask
from edge.training.detector.archives import (
    FIGURE_DTYPE,
    FIGURE_HEIGHT_PX,
    FIGURE_WIDTH_PX,
    ROOM_SIZE_PX,
    FigureKind,
)
from edge.training.real_photos import PhotoSource, Split, list_real_photos
from edge.training.sprites import SpriteDataset

type Entry = tuple[Array, Array]

# The rooms were stretched to squares. This is typical of their originals.
ROOM_ASPECT_RATIO = 1.4
# The counts at an effort of 1.
SYNTHETIC_BACKGROUND_COUNT = 400
SHAPE_COUNT = 500
RENDERED_COUNT = 4600
TEACHER_LABELLED_COUNT = 3000
# The owner's rooms are few, but are the only ones that a robot's camera took.
OWN_ROOM_REPEAT_COUNT = 5

# Values in the masks of clothing-co-parsing.
BAG_LABELS = (2, 33)
OUTERWEAR_LABELS = (4, 11, 13, 24)
# A few masks are empty or incomplete.
MIN_MASK_HEIGHT_PX = 200
MIN_OBJECT_AREA_PX = 1200
OBJECT_INTERVAL = 2
# Shoes and hair make a mask taller than the person's stature.
STATURE_PER_MASK_HEIGHT = 0.97
SHAPE_SIZE_RANGE_PX = (50, 200)
SHAPE_PIXELS_PER_STATURE = 260

# A teacher-labelled person must be upright. Their mask is a set of thick lines between landmarks,
# with these widths in statures.
MIN_HIP_WEIGHT = 0.6
MAX_HIPS_OFFSET = 0.1
HEAD_WIDTH = 0.14
TORSO_WIDTH = 0.21
LEG_WIDTH = 0.1
ARM_WIDTH = 0.07
LEG_LANDMARKS = (Landmark.LEFT_HIP, Landmark.LEFT_KNEE, Landmark.LEFT_ANKLE, Landmark.LEFT_TOE)


def generate_room_entries(
    datasets_directory: Path, own_rooms: Sequence[Array], effort: float, rng: np.random.Generator
) -> Iterator[Entry]:
    """Yield real rooms and synthetic backgrounds. `own_rooms` are BGR images."""
    paths = list_real_photos(datasets_directory, PhotoSource.ROOMS, Split.TRAINING)
    for path in _sample_paths(paths, len(paths) * effort, rng):
        yield _create_room_entry(read_photo(path), ROOM_ASPECT_RATIO)
    backgrounds = generate_backgrounds(own_rooms, int(SYNTHETIC_BACKGROUND_COUNT * effort) + 1, rng)
    for image in (*backgrounds, *list(own_rooms) * OWN_ROOM_REPEAT_COUNT):
        yield _create_room_entry(image, image.shape[1] / image.shape[0])


def generate_figure_entries(
    datasets_directory: Path,
    sprites: SpriteDataset,
    photo_sprites: SpriteDataset,
    effort: float,
    rng: np.random.Generator,
) -> Iterator[Entry]:
    """Yield real and rendered people, and objects that are pasted in the same way.

    Without the objects, the net could learn that the edge of a pasted region means a person.
    """
    paths = list_real_photos(datasets_directory, PhotoSource.FASHION, Split.TRAINING)
    paths = [path for path in paths if _get_mask_path(path).exists()]
    for index, path in enumerate(_sample_paths(paths, len(paths) * effort, rng)):
        yield from _generate_fashion_entries(path, has_objects=index % OBJECT_INTERVAL == 0)
    for index in rng.permutation(len(sprites))[:RENDERED_COUNT].tolist():
        yield _create_sprite_entry(sprites, index)
    labels = photo_sprites.labels
    is_upright = (labels["landmark_weights"][:, Landmark.LEFT_HIP] > MIN_HIP_WEIGHT) & (
        np.abs(labels["joints"][:, Joint.HIPS, 0]) < MAX_HIPS_OFFSET
    )
    # Those whose feet show are the most useful, so they come first.
    ranks = rng.random(len(labels)) + np.isnan(labels["floor_v"]) + 2 * ~is_upright
    for index in ranks.argsort()[:TEACHER_LABELLED_COUNT].tolist():
        yield _create_teacher_labelled_entry(photo_sprites, index)
    paths = list_real_photos(datasets_directory, PhotoSource.ROOMS, Split.TRAINING)
    for path in _sample_paths(paths, SHAPE_COUNT * effort, rng):
        yield _create_shape_entry(read_photo(path), rng)


def _read_fashion_mask(photo_path: Path) -> Array:
    """Return the clothing label of each pixel of a fashion photo; 0 is the background."""
    return np.asarray(loadmat(_get_mask_path(photo_path))["groundtruth"], np.uint8)


def _get_mask_path(photo_path: Path) -> Path:
    return photo_path.parents[1] / "annotations/pixel-level" / f"{photo_path.stem}.mat"


def _sample_paths(paths: Sequence[Path], count: float, rng: np.random.Generator) -> list[Path]:
    return [paths[index] for index in rng.permutation(len(paths))[: max(round(count), 1)].tolist()]


def _create_room_entry(image: Array, aspect_ratio: float) -> Entry:
    square = cv2.resize(image, (ROOM_SIZE_PX, ROOM_SIZE_PX), interpolation=cv2.INTER_AREA)
    return square, np.array(aspect_ratio, np.float32)


def _create_figure_entry(
    bgra: Array, kind: int, view_to_pixel: Array, floor_v: float, *, is_photo: bool = False
) -> Entry:
    """Put `bgra` in the top left corner of a canvas."""
    canvas = np.zeros((FIGURE_HEIGHT_PX, FIGURE_WIDTH_PX, 4), np.uint8)
    bgra = bgra[:FIGURE_HEIGHT_PX, :FIGURE_WIDTH_PX]
    height, width = bgra.shape[:2]
    canvas[:height, :width] = bgra
    photo_size_px = (width, height) if is_photo else (0, 0)
    return canvas, np.array((kind, view_to_pixel, floor_v, photo_size_px), FIGURE_DTYPE)


def _compute_view_to_pixel(neck_x_px: float, floor_y_px: float, stature_px: float) -> Array:
    neck_y_px = floor_y_px - NECK_HEIGHT * stature_px
    return np.array([[stature_px, 0, neck_x_px], [0, -stature_px, neck_y_px], [0, 0, 1]])


def _generate_fashion_entries(path: Path, *, has_objects: bool) -> Iterator[Entry]:
    """Yield the person and, with `has_objects`, their bag and their coat alone."""
    photo = read_photo(path)
    size_px = (photo.shape[1] * FIGURE_HEIGHT_PX // photo.shape[0], FIGURE_HEIGHT_PX)
    photo = cv2.resize(photo, size_px, interpolation=cv2.INTER_AREA)
    labels = _read_fashion_mask(path)

    def convert_to_alpha(mask: Array) -> Array:
        return cv2.resize(mask * np.uint8(255), size_px, interpolation=cv2.INTER_AREA)

    alpha = convert_to_alpha(labels > 0)
    _, top, _, height = cv2.boundingRect(alpha)
    if height < MIN_MASK_HEIGHT_PX:
        return
    stature_px = height * STATURE_PER_MASK_HEIGHT
    floor_y_px = top + height * (1 + STATURE_PER_MASK_HEIGHT) / 2
    neck_row = round(floor_y_px - NECK_HEIGHT * stature_px)
    neck_x_px = np.average(np.arange(size_px[0]), weights=alpha[top : neck_row + 1].sum(0))
    view_to_pixel = _compute_view_to_pixel(float(neck_x_px), floor_y_px, stature_px)
    yield _create_figure_entry(
        np.dstack([photo, alpha]),
        FigureKind.PHOTOGRAPHED,
        view_to_pixel,
        STANDING_FLOOR_V,
        is_photo=True,
    )
    for object_labels in (BAG_LABELS, OUTERWEAR_LABELS) if has_objects else ():
        alpha = convert_to_alpha(np.isin(labels, object_labels))
        if np.count_nonzero(alpha) > MIN_OBJECT_AREA_PX:
            yield _create_figure_entry(
                _cut_out(photo, alpha), FigureKind.OBJECT, view_to_pixel, STANDING_FLOOR_V
            )


def _create_sprite_entry(sprites: SpriteDataset, index: int) -> Entry:
    premultiplied, view_to_pixel = sprites.get_image(index)
    label = sprites.labels[index]
    kind = FigureKind.RENDERED if label["has_person"] else FigureKind.OBJECT
    bgra = cv2.cvtColor(premultiplied, cv2.COLOR_mRGBA2RGBA)
    # The color extends past the mask, so that resampling gives the edge no dark fringe.
    color = np.where(bgra[..., 3:] > 0, bgra[..., :3], cv2.dilate(bgra[..., :3], np.ones((5, 5))))
    return _create_figure_entry(
        np.dstack([color, bgra[..., 3]]), kind, view_to_pixel, float(label["floor_v"])
    )


def _create_teacher_labelled_entry(photo_sprites: SpriteDataset, index: int) -> Entry:
    photo, view_to_pixel = photo_sprites.get_image(index)
    label = photo_sprites.labels[index]
    landmarks = label["landmarks"]
    neck, eyes, hips = label["joints"][[Joint.NECK, Joint.EYES, Joint.HIPS], :2]
    lines = [
        ([neck, eyes], HEAD_WIDTH),
        ([neck + (hips - neck) / 4, hips], TORSO_WIDTH),
        (landmarks[list(LEG_LANDMARKS)], LEG_WIDTH),
        (landmarks[[landmark.mirrored for landmark in LEG_LANDMARKS]], LEG_WIDTH),
        *(([neck, *landmarks[list(ARM_LANDMARKS[side])]], ARM_WIDTH) for side in Side),
    ]
    mask = np.zeros(photo.shape[:2], np.uint8)
    for points, width in lines:
        pixels = apply_homography(view_to_pixel, np.array(points)).round().astype(np.int32)
        cv2.polylines(mask, [pixels], False, (255,), round(width * view_to_pixel[0, 0]))
    return _create_figure_entry(
        np.dstack([photo[..., :3], np.minimum(mask, photo[..., 3])]),
        FigureKind.TEACHER_LABELLED,
        view_to_pixel,
        float(np.nan_to_num(label["floor_v"], nan=STANDING_FLOOR_V)),
        is_photo=True,
    )


def _create_shape_entry(room: Array, rng: np.random.Generator) -> Entry:
    """Cut a few random shapes out of a room. They stand on the floor, as furniture does."""
    size_px = (FIGURE_WIDTH_PX, FIGURE_HEIGHT_PX)
    masks = [sample_shape_mask(rng.uniform(*SHAPE_SIZE_RANGE_PX), rng) for _ in range(3)]
    alpha = cv2.resize(np.max(masks, 0), size_px, interpolation=cv2.INTER_AREA)
    left, top, width, height = cv2.boundingRect(alpha)
    view_to_pixel = _compute_view_to_pixel(left + width / 2, top + height, SHAPE_PIXELS_PER_STATURE)
    bgra = _cut_out(cv2.resize(room, size_px), alpha)
    return _create_figure_entry(bgra, FigureKind.OBJECT, view_to_pixel, STANDING_FLOOR_V)


def _cut_out(bgr: Array, alpha: Array) -> Array:
    """Return BGRA that is black far from the mask, which compresses well."""
    is_near_mask = cv2.dilate(alpha, np.ones((9, 9))) > 0
    return np.dstack([bgr * is_near_mask[..., None], alpha])
