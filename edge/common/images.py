"""Reading and writing photos, and reading frames from videos and directories of photos."""

import logging
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import starmap
from pathlib import Path

import cv2
import numpy as np

from edge.common import heif
from edge.common.arrays import Array
from edge.common.video import DEFAULT_FRAME_RATE_HZ, read_video
from edge.errors import InputError

logger = logging.getLogger(__name__)

MAX_PHOTO_SIZE_MB = 200
MAX_PHOTO_PIXEL_COUNT = 120_000_000
# A larger color photo is reduced while it is decoded, to bound memory.
MAX_DECODED_PIXEL_COUNT = 13_000_000
REDUCED_COLOR_FLAGS = {
    1: cv2.IMREAD_COLOR,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    4: cv2.IMREAD_REDUCED_COLOR_4,
}
WRITABLE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff")
PHOTO_SUFFIXES = (*WRITABLE_SUFFIXES, ".heic", ".heif", ".avif")
# These videos start with a complete JPEG, so their content looks like a photo.
MOTION_JPEG_SUFFIXES = (".mjpeg", ".mjpg")
VIDEO_SUFFIXES = (
    *MOTION_JPEG_SUFFIXES,
    *(".mp4", ".m4v", ".mov", ".3gp", ".avi", ".mkv", ".webm", ".mts", ".mpg", ".wmv", ".h264"),
)
MILLIMETERS_PER_METER = np.float32(1000)
MAX_SORTED_DIGIT_COUNT = 20


@dataclass(frozen=True)
class Frame:
    """One image from a camera or a recording.

    Attributes:
        bgr: The color image, height x width x 3 uint8.
        time_s: The capture time.
        depth_m: Depth along the optical axis, aligned to `bgr`; 0 or NaN where unknown.
    """

    bgr: Array
    time_s: float
    depth_m: Array | None = None


def read_photo(path: Path, flags: int = cv2.IMREAD_COLOR) -> Array:
    """Decode an image file, upright. Above 13 megapixels, a color image's sides are halved or
    quartered.

    Args:
        path: The file, in HEIC or any format that OpenCV reads.
        flags: OpenCV's IMREAD flags. The default gives 8-bit BGR.

    Raises:
        InputError: If the file is missing, too large, damaged or not an image.
    """
    try:
        if path.stat().st_size > MAX_PHOTO_SIZE_MB * 10**6:
            raise InputError(f"{path} is over {MAX_PHOTO_SIZE_MB} MB; scale the photo down")
        image = _decode_photo(path, flags)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from error
    except InputError:
        raise
    except (cv2.error, ValueError) as error:
        # The file is empty or damaged, or exceeds OpenCV's limit on the pixel count.
        logger.debug("cannot decode %s: %s", path, error)
        image = None
    if image is None:
        raise InputError(
            f"{path} is damaged, too large or not a picture; save it again as JPEG or PNG, under "
            "120 megapixels"
        )
    return image


def write_photo(path: Path, bgr: Array) -> None:
    """Save an image in the format that the suffix of `path` names, creating its directory."""
    if path.suffix.lower() not in WRITABLE_SUFFIXES:
        raise InputError(f"cannot save a picture as {path}; give a name that ends in .jpg or .png")
    _, encoded = cv2.imencode(path.suffix, bgr)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encoded.tobytes())


def is_photo(path: Path) -> bool:
    """Return whether `path` is a still image, judged by its suffix and then by its content."""
    suffix = path.suffix.lower()
    if suffix in PHOTO_SUFFIXES:
        return True
    if suffix in MOTION_JPEG_SUFFIXES or not path.is_file():
        return False
    return heif.is_heif(path) or cv2.haveImageReader(str(path))


def is_depth_recording(path: Path) -> bool:
    """Return whether `path` is a directory in the color/ and depth/ layout of `read_frames`."""
    return (path / "color").is_dir()


def list_photos(directory: Path) -> list[Path]:
    """Return the photos in `directory` in natural order, with 2.jpg before 10.jpg.

    Raises:
        InputError: If the directory contains no photos.
    """
    photo_paths = [
        path
        for path in directory.iterdir()
        if path.suffix.lower() in PHOTO_SUFFIXES and not path.name.startswith(".")
    ]
    if not photo_paths:
        raise InputError(
            f"{directory} holds no photos ({', '.join(PHOTO_SUFFIXES)}); name another directory"
        )
    return sorted(photo_paths, key=get_natural_sort_key)


def read_frames(path: Path) -> Iterator[Frame]:
    """Yield the frames of a recording. Times are relative to the first frame.

    Args:
        path: A video, a photo, or a directory of photos. A directory may instead contain color/
            with the photos and depth/ with 16-bit PNGs of the same stems, in millimeters.

    Raises:
        InputError: If `path` is missing or cannot be decoded; or after the last frame, if a video
            is truncated or damaged.
    """
    if not path.exists():
        raise InputError(f"cannot read {path}: no such file; check the path")
    if path.is_dir():
        yield from _read_directory(path)
    elif is_photo(path):
        yield Frame(read_photo(path), 0.0)
    else:
        yield from starmap(Frame, read_video(path))


def get_natural_sort_key(path: Path) -> str:
    """Return a key that sorts 2.jpg before 10.jpg."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(MAX_SORTED_DIGIT_COUNT), path.name)


def _read_directory(directory: Path) -> Iterator[Frame]:
    color_directory = directory / "color" if is_depth_recording(directory) else directory
    for index, photo_path in enumerate(list_photos(color_directory)):
        depth_path = directory / "depth" / f"{photo_path.stem}.png"
        depth_m = None
        if depth_path.exists():
            depth_m = read_photo(depth_path, cv2.IMREAD_ANYDEPTH) / MILLIMETERS_PER_METER
        yield Frame(read_photo(photo_path), index / DEFAULT_FRAME_RATE_HZ, depth_m)


def _decode_photo(path: Path, flags: int) -> Array | None:
    # Pillow is imported on first use, to keep start-up short.
    from edge.common.photo_metadata import read_photo_size
    from edge.common.png_strips import decode_reduced_png

    pixel_count = math.prod(read_photo_size(path) or (0,))
    if pixel_count > MAX_PHOTO_PIXEL_COUNT:
        return None
    factor = 1
    if flags == cv2.IMREAD_COLOR:
        factor = next(
            factor
            for factor in REDUCED_COLOR_FLAGS
            if pixel_count <= MAX_DECODED_PIXEL_COUNT * factor**2
        )
        flags = REDUCED_COLOR_FLAGS[factor]
    if heif.is_heif(path):
        if not pixel_count:
            return None
        bgr = heif.decode_heif(path, reduction_factor=factor)
        return cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY) if flags == cv2.IMREAD_GRAYSCALE else bgr
    if factor > 1 and (reduced := decode_reduced_png(path, factor)) is not None:
        return reduced
    return cv2.imdecode(np.fromfile(path, np.uint8), flags)
