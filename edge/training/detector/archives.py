"""The detector's training images, stored as compressed archives of one size with a label each."""

from collections.abc import Iterable
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edge.common.arrays import Array
from edge.common.atomic_write import replace_file_atomically

JPEG_QUALITY = 70
# A room is stretched to a square. Its label is the original width divided by the height.
ROOM_SIZE_PX = 240
FIGURE_WIDTH_PX = 256
FIGURE_HEIGHT_PX = 320

# A figure is a person or an object, with a mask. Positions are in statures, in the body view.
FIGURE_DTYPE = np.dtype(
    [
        ("kind", "i8"),  # a FigureKind
        ("view_to_pixel", "f4", (3, 3)),
        ("floor_v", "f4"),
        ("photo_size_px", "f4", 2),  # of the part that holds the uncut photo; 0 if there is none
    ]
)


class FigureKind(IntEnum):
    """The values of a figure's `kind`."""

    # A real person with an exact mask.
    PHOTOGRAPHED = 0
    RENDERED = 1
    OBJECT = 2
    # A real person whose mask is drawn around a teacher's landmarks.
    TEACHER_LABELLED = 3


class ImageArchive(NamedTuple):
    """Decoded images as (count, height, width, channels) uint8, and a label record for each."""

    images: Array
    labels: Array


def write_archive(path: Path, entries: Iterable[tuple[Array, Array]]) -> None:
    """Store (BGR or BGRA image, label record) pairs. Color is JPEG, and alpha is PNG."""
    chunks = []
    labels = []
    for image, label in entries:
        color = cv2.imencode(".jpg", image[..., :3], (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY))[1]
        has_alpha = image.shape[2] == 4
        alpha = cv2.imencode(".png", image[..., 3])[1] if has_alpha else np.empty(0, np.uint8)
        chunks += [color, alpha]
        labels.append(label)
    with replace_file_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        np.savez_compressed(
            file,
            content=np.concatenate(chunks),
            chunk_sizes=np.array([len(chunk) for chunk in chunks]),
            labels=np.array(labels),
        )


def read_archive(path: Path, size_px: tuple[int, int]) -> ImageArchive:
    """Decode an archive, and resize its images to `size_px`, which is (width, height)."""
    with np.load(path) as archive:
        chunks = np.split(archive["content"], archive["chunk_sizes"].cumsum()[:-1])
        labels = archive["labels"]

    def decode_image(color: Array, alpha: Array) -> Array:
        planes = [
            cv2.imdecode(chunk, cv2.IMREAD_UNCHANGED) for chunk in (color, alpha) if len(chunk)
        ]
        return cv2.resize(np.dstack(planes), size_px)  # type: ignore[arg-type, type-var]

    return ImageArchive(np.array(list(map(decode_image, chunks[::2], chunks[1::2]))), labels)
