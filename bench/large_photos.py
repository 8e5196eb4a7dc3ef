"""Measures the time and the peak memory of `yonder point` on 108-megapixel photos."""

import contextlib
import tempfile

import pillow_heif
from PIL import Image

from bench.scale import measure_command
from bench.tables import print_table
from edge.sim.demo import SCENE_PATH

SIZE_PX = (12_000, 9000)
HEIC_TILE_SIZE_PX = 512  # as phones use
# Pillow's options for each file.
OPTIONS_BY_FILE_NAME = {
    "baseline.jpg": {"quality": 92},
    "tiled.heic": {"quality": 40, "enc_params": {"preset": "ultrafast"}},
    "photo.png": {"compress_level": 1},
    "progressive.jpg": {"progressive": True},
}


def write_photos() -> None:
    pillow_heif.register_heif_opener()
    pillow_heif.options.GRID_TILE_SIZE = HEIC_TILE_SIZE_PX
    photo = Image.open(SCENE_PATH).resize(SIZE_PX, Image.Resampling.BILINEAR)
    for file_name, options in OPTIONS_BY_FILE_NAME.items():
        photo.save(file_name, **options)


def main() -> None:
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        write_photos()
        rows = [measure_command(name, "point", name) for name in OPTIONS_BY_FILE_NAME]
    print_table(rows, "108 megapixels")


if __name__ == "__main__":
    main()
