"""Decodes HEIC photos, which OpenCV does not. libheif is loaded on first use."""

from pathlib import Path

import cv2
import numpy as np

from edge.common.arrays import Array

# Bytes 4 to 12 of a file: its first box, and the major brand.
HEIF_SIGNATURES = tuple(b"ftyp" + brand for brand in (b"heic", b"heix", b"heim", b"heis", b"mif1"))


def is_heif(path: Path) -> bool:
    """Judge by the content, because a shared HEIC photo is often renamed to .jpg."""
    try:
        with path.open("rb") as file:
            return file.read(12)[4:] in HEIF_SIGNATURES
    except OSError:
        return False


def register_pillow_plugin() -> None:
    """Let `PIL.Image.open` read HEIC headers."""
    import pillow_heif

    pillow_heif.register_heif_opener()


def decode_heif(path: Path, *, reduction_factor: int) -> Array:
    """Return the primary image as upright 8-bit BGR, with each side divided by `reduction_factor`.

    Raises:
        ValueError: If the file is damaged.
    """
    if reduction_factor > 1:
        from edge.common.heif_tiles import decode_reduced_heif

        return decode_reduced_heif(path, reduction_factor)

    import pillow_heif

    try:
        pixels = np.asarray(pillow_heif.open_heif(path))
    except (EOFError, SyntaxError, RuntimeError) as error:
        raise ValueError(str(error)) from error
    # This also drops an alpha channel.
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR if pixels.ndim == 2 else cv2.COLOR_RGB2BGR)
