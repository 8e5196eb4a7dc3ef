"""Reads a photo's size and focal length without decoding its pixels."""

import contextlib
import logging
import math
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image
from PIL.ExifTags import IFD, Base

from edge.common import heif

logger = logging.getLogger(__name__)

# An equivalent focal length gives the same diagonal angle on a film of 36 x 24 mm.
FILM_DIAGONAL_MM = math.hypot(36, 24)
EQUIVALENT_FOCAL_LENGTH_RANGE_MM = (8, 2000)
# By EXIF's FocalPlaneResolutionUnit. The default is the inch.
MILLIMETERS_PER_UNIT = {2: 25.4, 3: 10.0, 4: 1.0}
INCH_UNIT = 2
# A phone makes its 16:9 and square photos by cropping a sensor of this shape, and most state the
# focal length of the whole sensor.
PHONE_SENSOR_ASPECT_RATIO = 4 / 3
UNCROPPED_ASPECT_RATIOS = (4 / 3, 3 / 2)
ASPECT_RATIO_TOLERANCE = 0.015


class FocalLength(NamedTuple):
    """What EXIF says about the lens.

    Attributes:
        per_long_side: The focal length divided by the image's longer side.
        equivalent_mm: The 35 mm equivalent.
        may_be_cropped: The image does not have a sensor's shape, so the value may be too short.
    """

    per_long_side: float
    equivalent_mm: float
    may_be_cropped: bool


def read_photo_size(path: Path) -> tuple[int, int] | None:
    """Return the stored (width, height), or None if Pillow cannot identify the file."""
    try:
        with _open_photo(path) as photo:
            return photo.size
    except Exception as error:  # Pillow's parsers raise many types for a damaged header
        logger.debug("cannot read the size of %s: %s", path, error)
        return None


def read_focal_length(path: Path) -> FocalLength | None:
    """Return the focal length in a photo's EXIF data, or None if it has no usable one."""
    try:
        with _open_photo(path) as photo:
            # The PNG plugin's own method would decode the pixels, to look for EXIF after them.
            exif = Image.Image.getexif(photo)
            return _convert_focal_length({**exif, **exif.get_ifd(IFD.Exif)}, photo.size)
    except Exception as error:  # also for a tag of the wrong type
        logger.debug("cannot read the EXIF data of %s: %s", path, error)
        return None


@contextlib.contextmanager
def _open_photo(path: Path) -> Iterator[Image.Image]:
    if heif.is_heif(path):
        heif.register_pillow_plugin()
    with warnings.catch_warnings(action="ignore"), Image.open(path) as photo:
        yield photo


def _convert_focal_length(tags: Mapping[int, Any], size_px: tuple[int, int]) -> FocalLength | None:
    equivalent_mm = float(tags.get(Base.FocalLengthIn35mmFilm) or _derive_equivalent_mm(tags))
    min_mm, max_mm = EQUIVALENT_FOCAL_LENGTH_RANGE_MM
    if not min_mm <= equivalent_mm <= max_mm:
        return None
    aspect_ratio = max(size_px) / min(size_px)
    has_sensor_shape = any(
        math.isclose(aspect_ratio, ratio, rel_tol=ASPECT_RATIO_TOLERANCE)
        for ratio in UNCROPPED_ASPECT_RATIOS
    )
    sensor_ratio = aspect_ratio if has_sensor_shape else PHONE_SENSOR_ASPECT_RATIO
    # The crop is taken to keep either the sensor's whole length or its whole width.
    long_side_mm = FILM_DIAGONAL_MM * min(aspect_ratio, sensor_ratio) / math.hypot(sensor_ratio, 1)
    return FocalLength(equivalent_mm / long_side_mm, equivalent_mm, not has_sensor_shape)


def _derive_equivalent_mm(tags: Mapping[int, Any]) -> float:
    """Use the sensor's resolution, as Canon's cameras require. Return 0 if a tag is missing."""
    pixels_per_unit = float(tags.get(Base.FocalPlaneXResolution, 0))
    diagonal_px = math.hypot(tags.get(Base.ExifImageWidth, 0), tags.get(Base.ExifImageHeight, 0))
    unit_mm = MILLIMETERS_PER_UNIT.get(tags.get(Base.FocalPlaneResolutionUnit, INCH_UNIT))
    if not (pixels_per_unit and diagonal_px and unit_mm):
        return 0
    diagonal_mm = diagonal_px / pixels_per_unit * unit_mm
    return float(tags.get(Base.FocalLength, 0)) * FILM_DIAGONAL_MM / diagonal_mm
