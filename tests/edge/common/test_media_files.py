"""HEIC, large photos, EXIF, and videos that are truncated or have non-square pixels."""

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image
from PIL.ExifTags import IFD, Base

from edge.common import images
from edge.common.images import read_frames, read_photo
from edge.common.photo_metadata import read_focal_length
from edge.errors import InputError

RGB = cv2.resize(np.random.default_rng(0).integers(0, 256, (4, 5, 3), np.uint8), (160, 120))


def save_photo(path, tags, rgb=RGB, orientation=1):
    pillow_heif.register_heif_opener()
    exif = Image.Exif()
    exif[Base.Orientation] = orientation
    exif.get_ifd(IFD.Exif).update(tags)
    Image.fromarray(rgb).save(path, exif=exif.tobytes(), enc_params={"preset": "ultrafast"})
    return path


def write_video(path, codec):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), 25, (160, 120))
    for index in range(30):
        writer.write(np.roll(RGB, index * 7, 1))
    writer.release()
    return path


@pytest.mark.parametrize("orientation", [1, 3, 6, 7])
def test_tiled_heic_is_upright_at_full_and_reduced_size(orientation, tmp_path, monkeypatch):
    monkeypatch.setattr(pillow_heif.options, "GRID_TILE_SIZE", 64)
    path = save_photo(tmp_path / "a.heic", {}, orientation=orientation).rename(tmp_path / "a.jpg")
    expected_bgr = read_photo(save_photo(tmp_path / "b.png", {}, orientation=orientation))
    assert cv2.absdiff(read_photo(path), expected_bgr).mean() < 8

    monkeypatch.setattr(images, "MAX_DECODED_PIXEL_COUNT", RGB[..., 0].size // 4)
    assert cv2.absdiff(read_photo(path), cv2.resize(expected_bgr, None, fx=0.5, fy=0.5)).mean() < 8


def test_truncated_heic_is_refused(tmp_path):
    path = save_photo(tmp_path / "a.heic", {})
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(InputError, match=r"a\.heic is damaged"):
        read_photo(path)


def test_large_jpeg_is_reduced_and_upright(tmp_path, monkeypatch):
    monkeypatch.setattr(images, "MAX_DECODED_PIXEL_COUNT", RGB[..., 0].size // 16)
    assert read_photo(save_photo(tmp_path / "a.jpg", {}, orientation=6)).shape == (40, 30, 3)


@pytest.mark.parametrize(
    "pixels", [RGB, RGB[..., 0], np.dstack([RGB, RGB[..., 0]])], ids=["rgb", "gray", "rgba"]
)
def test_large_png_is_reduced_in_strips(pixels, tmp_path, monkeypatch):
    path = save_photo(tmp_path / "a.png", {}, pixels, orientation=6)
    expected_bgr = cv2.resize(read_photo(path), None, fx=0.5, fy=0.5)
    monkeypatch.setattr(images, "MAX_DECODED_PIXEL_COUNT", RGB[..., 0].size // 4)
    monkeypatch.delattr(cv2, "imdecode")
    assert cv2.absdiff(read_photo(path), expected_bgr).max() <= 1
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(InputError, match="damaged"):
        read_photo(path)


@pytest.mark.parametrize("suffix", [".jpg", ".heic", ".png", ".webp"])
def test_equivalent_focal_length_refers_to_the_diagonal(suffix, tmp_path):
    path = save_photo(tmp_path / f"a{suffix}", {Base.FocalLengthIn35mmFilm: 26})
    assert read_focal_length(path) == pytest.approx((26 / 34.61, 26, False), rel=1e-3)


def test_focal_length_is_derived_from_the_sensor_resolution(tmp_path):
    tags = {
        Base.FocalLength: 18.0,
        Base.FocalPlaneXResolution: 6000 / 22.3 * 25.4,
        Base.ExifImageWidth: 6000,
        Base.ExifImageHeight: 4000,
    }
    path = save_photo(tmp_path / "a.jpg", tags, RGB[:100, :150])
    assert read_focal_length(path).per_long_side == pytest.approx(18 / 22.3, rel=1e-3)


@pytest.mark.parametrize("tags", [{}, {Base.FocalLengthIn35mmFilm: 0}, {Base.FocalLength: 4.2}])
def test_incomplete_exif_gives_no_focal_length(tags, tmp_path):
    assert read_focal_length(save_photo(tmp_path / "a.jpg", tags)) is None


@pytest.mark.parametrize(
    ("suffix", "codec"), [(".avi", "MJPG"), (".mkv", "MJPG"), (".mp4", "mp4v")]
)
def test_truncated_video_is_an_error_and_a_whole_one_is_not(suffix, codec, tmp_path):
    path = write_video(tmp_path / f"clip{suffix}", codec)
    content = path.read_bytes()
    path.write_bytes(content + b"trailer of a phone")
    assert len(list(read_frames(path))) == 30
    path.write_bytes(content[: len(content) // 2])
    with pytest.raises(InputError, match="truncated"):
        list(read_frames(path))


def test_unknown_codec_is_named(tmp_path):
    path = write_video(tmp_path / "clip.avi", "MJPG")
    path.write_bytes(path.read_bytes().replace(b"MJPG", b"QQZ7"))
    with pytest.raises(InputError, match="QQZ7"):
        list(read_frames(path))
