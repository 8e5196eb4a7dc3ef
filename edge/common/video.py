"""Reading and writing video files."""

import math
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

import cv2

from edge.common.arrays import Array
from edge.common.video_container import find_codec_name, is_truncated
from edge.errors import InputError

# For a directory of photos, and for a video that states no frame rate.
DEFAULT_FRAME_RATE_HZ = 10.0
MAX_FRAME_RATE_HZ = 240
FFMPEG_QUIET_LOG_LEVEL = "-8"
# OpenCV reports a damaged packet as it does the end of the file, so reading is retried this often.
MAX_FAILED_READ_COUNT = 300
PIXEL_ASPECT_RATIO_RANGE = (0.25, 4)
OUTPUT_CODEC = "mp4v"  # OpenCV's wheels have no H.264 encoder


def open_video_capture(source: str, properties: Mapping[int, int]) -> cv2.VideoCapture:
    """Open a file or a URL with FFmpeg, whose own messages are silenced: they can quote a URL."""
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", FFMPEG_QUIET_LOG_LEVEL)
    parameters = [value for item in properties.items() for value in item]
    return cv2.VideoCapture(source, cv2.CAP_FFMPEG, parameters)


def read_video(path: Path) -> Iterator[tuple[Array, float]]:
    """Yield each frame, upright and with square pixels, and its time in seconds.

    Raises:
        InputError: If no frame can be decoded; or after the last frame, if some are missing.
    """
    # An absolute path keeps FFmpeg from parsing the file name as a URL.
    capture = open_video_capture(str(path.resolve()), {})
    try:
        # Phones store portrait video sideways, with a rotation in the metadata.
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        scale_x, scale_y = _get_square_pixel_scales(capture)
        time_s = -math.inf
        frame_count = 0
        failed_read_count = 0
        has_damaged_frames = False
        while failed_read_count < MAX_FAILED_READ_COUNT:
            has_frame, bgr = capture.read()
            if not has_frame:
                if not failed_read_count and is_truncated(path):
                    break
                failed_read_count += 1
                continue
            has_damaged_frames |= failed_read_count > 0
            failed_read_count = 0
            timestamp_s = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            if timestamp_s > time_s:
                time_s = timestamp_s
            else:
                # A camera's raw stream has no timestamps.
                time_s += 1 / (capture.get(cv2.CAP_PROP_FPS) or DEFAULT_FRAME_RATE_HZ)
            if scale_x != scale_y:
                bgr = cv2.resize(bgr, None, fx=scale_x, fy=scale_y)
            frame_count += 1
            yield bgr, time_s
        _check_complete(path, capture, frame_count, has_damaged_frames=has_damaged_frames)
    finally:
        capture.release()


class VideoFileWriter:
    """Writes an MP4 file. A frame is repeated or dropped so that it shows at its own time.

    Args:
        path: The file. Its directory is created.
        frame_rate_hz: The constant rate of the file.
    """

    def __init__(self, path: Path, frame_rate_hz: float) -> None:
        self.path = path
        self._frame_rate_hz = frame_rate_hz
        self._writer: cv2.VideoWriter | None = None
        self._size_px = (0, 0)
        self._next_time_s = 0.0

    def write_frame(self, bgr: Array, time_s: float) -> None:
        """Append a frame. The first one sets the size."""
        interval_s = 1 / self._frame_rate_hz
        if self._writer is None:
            self._writer = self._open_writer(bgr)
            self._next_time_s = time_s
        resized = cv2.resize(bgr, self._size_px)
        # A pause is shortened to a second, so that a wrong timestamp cannot fill the disk.
        self._next_time_s = max(self._next_time_s, time_s - 1)
        while self._next_time_s < time_s + interval_s / 2:
            self._writer.write(resized)
            self._next_time_s += interval_s

    def close(self) -> None:
        """Complete the file."""
        if self._writer is not None:
            self._writer.release()

    def _open_writer(self, bgr: Array) -> cv2.VideoWriter:
        # Chroma subsampling needs even sides.
        self._size_px = (bgr.shape[1] // 2 * 2, bgr.shape[0] // 2 * 2)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        codec = cv2.VideoWriter.fourcc(*OUTPUT_CODEC)
        writer = cv2.VideoWriter(
            str(self.path.resolve()), cv2.CAP_FFMPEG, codec, self._frame_rate_hz, self._size_px
        )
        if not writer.isOpened():
            raise InputError(f"cannot write {self.path}; give another directory")
        return writer


def read_frame_rate_hz(path: Path) -> float:
    """Return the rate that a video states, or DEFAULT_FRAME_RATE_HZ if it is implausible."""
    if path.is_dir():
        return DEFAULT_FRAME_RATE_HZ
    capture = open_video_capture(str(path.resolve()), {})
    frame_rate_hz = capture.get(cv2.CAP_PROP_FPS)
    capture.release()
    return frame_rate_hz if 1 <= frame_rate_hz <= MAX_FRAME_RATE_HZ else DEFAULT_FRAME_RATE_HZ


def _get_square_pixel_scales(capture: cv2.VideoCapture) -> tuple[float, float]:
    """Return the horizontal and vertical factors that make the rotated frame's pixels square."""
    ratio = capture.get(cv2.CAP_PROP_SAR_NUM) / (capture.get(cv2.CAP_PROP_SAR_DEN) or 1)
    min_ratio, max_ratio = PIXEL_ASPECT_RATIO_RANGE
    if not min_ratio <= ratio <= max_ratio:  # 0 means unknown
        return 1, 1
    if capture.get(cv2.CAP_PROP_ORIENTATION_META) % 180 == 90:
        ratio = 1 / ratio
    return max(ratio, 1), max(1 / ratio, 1)


def _check_complete(
    path: Path, capture: cv2.VideoCapture, frame_count: int, *, has_damaged_frames: bool
) -> None:
    # The stated count is only an estimate for most containers, so it cannot prove a loss.
    stated_count = round(capture.get(cv2.CAP_PROP_FRAME_COUNT))
    is_incomplete = is_truncated(path)
    if is_incomplete or has_damaged_frames:
        total_text = f" of {stated_count}" if stated_count > frame_count else ""
        raise InputError(
            f"{path} is {'truncated' if is_incomplete else 'damaged'}: only {frame_count}"
            f"{total_text} frames could be read; copy or record it again"
        )
    if frame_count:
        return
    if path.is_file() and (codec := find_codec_name(path)):
        raise InputError(f"cannot decode {path}, whose codec is {codec}; convert it to H.264")
    raise InputError(
        f"{path} is neither a picture nor a video that can be read; save it as JPEG, PNG or "
        "H.264 in MP4"
    )
