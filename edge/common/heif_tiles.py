"""Decodes a large HEIC photo one tile at a time, so that it is never in memory at full size.

Phones store a photo as a grid of small tiles. pillow-heif does not expose libheif's tile
functions, so they are called in the library that it has loaded.
"""

import contextlib
import ctypes
import os
from ctypes import byref, c_char_p, c_int, c_uint8, c_uint32, c_void_p
from functools import cache
from pathlib import Path

import _pillow_heif
import cv2
import numpy as np

from edge.common.arrays import Array

# Values of libheif's enums.
COLORSPACE_RGB = 1
CHROMA_INTERLEAVED_RGB = 10
CHANNEL_INTERLEAVED = 10


class _Error(ctypes.Structure):
    _fields_ = (("code", c_int), ("subcode", c_int), ("message", c_char_p))


class _Tiling(ctypes.Structure):
    _fields_ = (
        ("version", c_int),
        ("column_count", c_uint32),
        ("row_count", c_uint32),
        ("tile_width", c_uint32),
        ("tile_height", c_uint32),
        ("image_width", c_uint32),
        ("image_height", c_uint32),
        ("top_offset", c_uint32),
        ("left_offset", c_uint32),
        ("extra_dimension_count", c_uint8),
        ("extra_dimension_sizes", c_uint32 * 8),
        ("reserved", c_uint8 * 256),  # for the fields of later versions
    )


def decode_reduced_heif(path: Path, factor: int) -> Array:
    """Return the primary image as upright BGR, with each side divided by `factor`.

    Raises:
        ValueError: If the file is damaged.
    """
    library = _load_library()
    with contextlib.ExitStack() as stack:
        context = c_void_p(library.heif_context_alloc())
        stack.callback(library.heif_context_free, context)
        _call_function("heif_context_read_from_file", context, os.fsencode(path), None)
        handle = c_void_p()
        _call_function("heif_context_get_primary_image_handle", context, byref(handle))
        stack.callback(library.heif_image_handle_release, handle)
        tiling = _Tiling(version=1)
        _call_function("heif_image_handle_get_image_tiling", handle, 1, byref(tiling))
        if not (tiling.tile_width and tiling.tile_height):
            raise ValueError("the tiles have no size")

        width = library.heif_image_handle_get_width(handle) // factor
        height = library.heif_image_handle_get_height(handle) // factor
        bgr = np.zeros((height, width, 3), np.uint8)
        # The tiles of a rotated image can start outside it. libheif 1.23 reports on which sides,
        # but gives the size of the partial tile instead of that of its padding.
        left_padding_px = -tiling.image_width % tiling.tile_width if tiling.left_offset else 0
        top_padding_px = -tiling.image_height % tiling.tile_height if tiling.top_offset else 0
        for row, column in np.ndindex(tiling.row_count, tiling.column_count):
            left_px = column * tiling.tile_width - left_padding_px
            top_px = row * tiling.tile_height - top_padding_px
            region = bgr[
                max(top_px, 0) // factor : max(top_px + tiling.tile_height, 0) // factor,
                max(left_px, 0) // factor : max(left_px + tiling.tile_width, 0) // factor,
            ]
            if region.size:
                tile = _decode_tile(handle, column, row)[max(-top_px, 0) :, max(-left_px, 0) :]
                region_height, region_width = region.shape[:2]
                tile = tile[: region_height * factor, : region_width * factor]
                region[..., ::-1] = cv2.resize(
                    tile, (region_width, region_height), interpolation=cv2.INTER_AREA
                )
        return bgr


def _decode_tile(handle: c_void_p, column: int, row: int) -> Array:
    """Return one tile as RGB."""
    library = _load_library()
    image = c_void_p()
    _call_function(
        "heif_image_handle_decode_image_tile",
        *(handle, byref(image), COLORSPACE_RGB, CHROMA_INTERLEAVED_RGB, None, column, row),
    )
    try:
        stride = c_int()
        plane = library.heif_image_get_plane_readonly(image, CHANNEL_INTERLEAVED, byref(stride))
        if not plane:
            raise ValueError("a tile has no pixels")
        width = library.heif_image_get_width(image, CHANNEL_INTERLEAVED)
        height = library.heif_image_get_height(image, CHANNEL_INTERLEAVED)
        rows = np.ctypeslib.as_array(plane, (height, stride.value))
        return rows[:, : 3 * width].reshape(height, width, 3).copy()
    finally:
        library.heif_image_release(image)


@cache
def _load_library() -> ctypes.CDLL:
    # A symbol lookup in the extension module also searches the libraries that it links.
    library = ctypes.CDLL(_pillow_heif.__file__)
    library.heif_context_alloc.restype = c_void_p
    library.heif_image_get_plane_readonly.restype = ctypes.POINTER(c_uint8)
    return library


def _call_function(name: str, *arguments: object) -> None:
    """Call a libheif function that returns a `heif_error`, and raise it as a ValueError."""
    function = getattr(_load_library(), name)
    function.restype = _Error
    error = function(*arguments)
    if error.code:
        raise ValueError(error.message.decode(errors="replace"))
