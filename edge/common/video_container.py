"""Reads what OpenCV does not report of an MP4, MOV, AVI, MKV or WebM file: length and codec."""

import re
import struct
from pathlib import Path
from typing import BinaryIO

HEADER_BYTES = 256
# An interrupted download can leave a file of full length that ends in zeros.
ZERO_TAIL_BYTES = 16384

MP4_FIRST_BOX_TYPES = (b"ftyp", b"moov", b"mdat", b"wide", b"free")
MP4_CONTENT_BOX_TYPES = (b"moov", b"moof", b"mdat")
MP4_BOX_HEADER = struct.Struct(">I4sQ")  # the 64-bit size is present only if the first is 1
MP4_MIN_BOX_BYTES = 8
MAX_MP4_BOX_COUNT = 100_000

MATROSKA_MAGIC = b"\x1a\x45\xdf\xa3"
MATROSKA_SEGMENT_ID = b"\x18\x53\x80\x67"
RIFF_HEADER_BYTES = 8
RIFF_UNKNOWN_SIZE = 0xFFFFFFFF

# The codec's name in MP4's sample description, AVI's stream header and Matroska's track entry.
CODEC_PATTERN = re.compile(
    rb"vide.{0,999}?stsd.{12}(\w{4})|strh.{4}vids(\w{4})|\x86[\x81-\x9f]V_([A-Z\d/]+)", re.DOTALL
)
CODEC_SEARCH_BYTES = 4_000_000  # at each end of the file


def find_codec_name(path: Path) -> str | None:
    """Return the name of the video codec, such as "av01", or None if none is found."""
    try:
        with path.open("rb") as file:
            content = file.read(CODEC_SEARCH_BYTES)
            file.seek(max(path.stat().st_size - CODEC_SEARCH_BYTES, len(content)))
            match = CODEC_PATTERN.search(content + file.read(CODEC_SEARCH_BYTES))
    except OSError:
        return None
    return b"".join(match.groups(b"")).decode() if match else None


def is_truncated(path: Path) -> bool:
    """Return whether data is missing. It is False for a format that does not state its length."""
    if not path.is_file():
        return False
    size = path.stat().st_size
    try:
        with path.open("rb") as file:
            header = file.read(HEADER_BYTES)
            if header[4:8] in MP4_FIRST_BOX_TYPES:
                return _is_mp4_truncated(file, size)
    except OSError:
        return False  # the caller reports an unreadable file
    if header.startswith(b"RIFF"):
        content_size = int.from_bytes(header[4:8], "little")
        return content_size != RIFF_UNKNOWN_SIZE and RIFF_HEADER_BYTES + content_size > size
    return header.startswith(MATROSKA_MAGIC) and _get_matroska_size(header) > size


def _is_mp4_truncated(file: BinaryIO, size: int) -> bool:
    offset = 0
    box_types: list[bytes] = []
    while offset < size and len(box_types) < MAX_MP4_BOX_COUNT:
        file.seek(offset)
        header = file.read(MP4_BOX_HEADER.size).ljust(MP4_BOX_HEADER.size, b"\0")
        box_size, box_type, long_size = MP4_BOX_HEADER.unpack(header)
        box_size = long_size if box_size == 1 else box_size
        box_types.append(box_type)
        if box_size < MP4_MIN_BOX_BYTES:  # 0 means that the box extends to the end
            break
        offset += box_size
    if offset > size:
        return box_types[-1] in MP4_CONTENT_BOX_TYPES
    if b"moov" not in box_types:
        return b"mdat" in box_types and b"meta" not in box_types
    file.seek(max(size - ZERO_TAIL_BYTES, 0))
    # Uncompressed silence also gives zeros, but not without a video frame in between.
    return box_types[-1] == b"mdat" and not any(file.read())


def _get_matroska_size(header: bytes) -> int:
    """Return the file size that the segment implies, or 0 if it is unknown."""
    before, _, after = header.partition(MATROSKA_SEGMENT_ID)
    if not after:
        return 0
    # The leading zero bits of a variable-length integer give its length, and all ones mean unknown.
    length = 9 - after[0].bit_length()
    mask = (1 << 7 * length) - 1
    segment_size = int.from_bytes(after[:length]) & mask
    if segment_size == mask:
        return 0
    return len(before) + len(MATROSKA_SEGMENT_ID) + length + segment_size
