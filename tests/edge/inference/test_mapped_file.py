"""Releasing the resident pages of a mapped file."""

import mmap
import re
from pathlib import Path

from edge.inference.mapped_file import release_mapped_pages

FILE_SIZE_KB = 4096


def read_resident_kb(path):
    mapping = Path("/proc/self/smaps").read_text().partition(str(path))[2]
    return int(re.search(r"Rss:\s*(\d+)", mapping)[1])


def test_released_mapping_is_not_resident_and_stays_readable(tmp_path):
    path = tmp_path / "a model.tflite"
    content = bytes(range(256)) * 4 * FILE_SIZE_KB
    path.write_bytes(content)
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as mapping:
        assert mapping[:] == content
        assert read_resident_kb(path) == FILE_SIZE_KB

        release_mapped_pages(path)

        assert read_resident_kb(path) == 0
        assert mapping[:] == content
