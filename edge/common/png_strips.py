"""Decodes a large PNG in strips of rows, so that it is never in memory at full size."""

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageOps

from edge.common.arrays import Array

# The signature, and the IHDR chunk: width, height, bit depth, color type and interlacing.
HEADER = struct.Struct(">8s8xIIBB2xB4x")
SIGNATURE = b"\x89PNG\r\n\x1a\n"
CHUNK_HEADER = struct.Struct(">I4s")
CHECKSUM_BYTES = 4
# Pillow's mode for each color type. Its length is the number of channels.
MODES = {0: "L", 2: "RGB", 4: "LA", 6: "RGBA"}
SUPPORTED_BIT_DEPTH = 8
MAX_WIDTH_PX = 65536
STRIP_ROW_COUNT = 64  # a multiple of every reduction factor
READ_SIZE_BYTES = 16384  # deflate expands data at most about a thousandfold


def decode_reduced_png(path: Path, factor: int) -> Array | None:
    """Return upright BGR with each side divided by `factor`, or None for another kind of file.

    Raises:
        ValueError: If the file is damaged.
    """
    with path.open("rb") as file:
        header = file.read(HEADER.size).ljust(HEADER.size)
        signature, width, height, bit_depth, color_type, is_interlaced = HEADER.unpack(header)
        mode = MODES.get(color_type)
        is_supported = bit_depth == SUPPORTED_BIT_DEPTH and width <= MAX_WIDTH_PX
        if signature != SIGNATURE or mode is None or is_interlaced or not is_supported:
            return None
        reduced = Image.new("RGB", (width // factor, height // factor))
        row_bytes = 1 + width * len(mode)  # each row starts with its filter type
        # A row's filter refers to the row above, so each strip starts with that row, unfiltered.
        buffer = bytearray(row_bytes)
        top_px = 0
        for data in _iter_image_data(file, reduced):
            buffer += data
            while (row_count := min(STRIP_ROW_COUNT, height - top_px)) and (
                len(buffer) >= (strip_bytes := (row_count + 1) * row_bytes)
            ):
                stored = zlib.compress(buffer[:strip_bytes], level=0)
                strip = Image.frombytes(mode, (width, row_count + 1), stored, "zip", mode)
                rows = strip.crop((0, 1, width, row_count + 1))
                reduced.paste(rows.convert("RGB").reduce(factor), (0, top_px // factor))
                buffer[:strip_bytes] = b"\0" + rows.tobytes()[1 - row_bytes :]
                top_px += row_count
            if top_px == height:
                return np.array(ImageOps.exif_transpose(reduced))[..., ::-1].copy()
    raise ValueError(f"only {top_px} of {height} rows are present")


def _iter_image_data(file: BinaryIO, output: Image.Image) -> Iterator[bytes]:
    """Yield the decompressed rows in pieces, and attach any EXIF data to `output`."""
    decompressor = zlib.decompressobj()
    while len(header := file.read(CHUNK_HEADER.size)) == CHUNK_HEADER.size:
        length, chunk_type = CHUNK_HEADER.unpack(header)
        end_offset = file.tell() + length
        if chunk_type == b"eXIf":
            output.info["exif"] = file.read(min(length, READ_SIZE_BYTES))
        while chunk_type == b"IDAT" and (
            data := file.read(min(end_offset - file.tell(), READ_SIZE_BYTES))
        ):
            try:
                yield decompressor.decompress(data)
            except zlib.error as error:
                raise ValueError(str(error)) from error
        file.seek(end_offset + CHECKSUM_BYTES)
