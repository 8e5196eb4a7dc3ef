"""Releases the resident pages of a memory-mapped model file."""

import ctypes
import mmap
from pathlib import Path

MEMORY_MAPS_PATH = Path("/proc/self/maps")
# A line of that file has the address range, permissions, offset, device, inode and path.
MAPS_FIELD_COUNT = 6


def release_mapped_pages(path: Path) -> None:
    """Remove this process's read-only mappings of `path` from its resident set, on Linux.

    LiteRT maps a model's file, and XNNPACK then copies the weights into its own layout, so each
    weight would be resident twice. The mapping stays valid: a page that is used again is reread.
    """
    if not MEMORY_MAPS_PATH.exists():
        return
    expected_name = bytes(path.resolve())
    for line in MEMORY_MAPS_PATH.read_bytes().splitlines():
        if not line.endswith(expected_name):
            continue
        address_range, permissions, *_, name = line.split(maxsplit=MAPS_FIELD_COUNT - 1)
        if name == expected_name and b"w" not in permissions:
            start, end = (int(address, 16) for address in address_range.split(b"-"))
            size_bytes = ctypes.c_size_t(end - start)
            ctypes.CDLL(None).madvise(ctypes.c_void_p(start), size_bytes, mmap.MADV_DONTNEED)
