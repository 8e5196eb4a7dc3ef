"""Reads the first throw in a video file or a directory of frames."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from edge.common.arrays import Array
from edge.common.images import Frame, read_frames
from edge.errors import InputError
from edge.geometry.camera import CameraModel
from edge.geometry.camera_image import CameraImage
from edge.throwing.ball_color import BallColor
from edge.throwing.cropping import crop_square
from edge.throwing.drawing import draw_failure
from edge.throwing.observations import CameraErrors
from edge.throwing.reasons import NoThrowReason
from edge.throwing.watcher import ThrowReader, ThrowReading, ThrowWatcher

# The color is sampled from a square whose half side is 2 pixels at 480 rows, and grows with them.
MIN_SAMPLE_HALF_SIDE_PX = 2
ROWS_PER_SAMPLE_HALF_SIDE = 240
# The error for a video without a throw gives its duration if that is shorter than this.
SHORT_VIDEO_DURATION_S = 0.5


class NoThrowError(InputError):
    """A video shows no throw. `picture` is a BGR image that explains why."""

    def __init__(self, message: str, picture: Array) -> None:
        super().__init__(message)
        self.picture = picture


def sample_ball_color(video_path: Path, frame_index: int, x_px: float, y_px: float) -> BallColor:
    """Return the color around one pixel of one frame.

    Raises:
        InputError: The video has no such frame or pixel.
    """
    frame = next(islice(read_frames(video_path), frame_index, None), None)
    if frame is None:
        raise InputError(f"{video_path} has no frame {frame_index}; frames count from 0")
    height_px, width_px = frame.bgr.shape[:2]
    if not (0 <= x_px < width_px and 0 <= y_px < height_px):
        raise InputError(
            f"{video_path} is {width_px}x{height_px}, with no pixel {x_px:g},{y_px:g}; "
            "give --ball-at FRAME,X,Y"
        )
    half_side_px = max(height_px / ROWS_PER_SAMPLE_HALF_SIDE, MIN_SAMPLE_HALF_SIDE_PX)
    return BallColor.from_pixels(crop_square(frame.bgr, (x_px, y_px), half_side_px).pixels)


def read_first_throw(
    reader: ThrowReader,
    video_path: Path,
    camera: CameraModel,
    *,
    ball_color: BallColor | None = None,
    camera_errors: CameraErrors | None = None,
    face_video_path: Path | None = None,
    frame_rate_hz: float | None = None,
) -> ThrowReading:
    """Return the reading of the first throw in a video.

    Args:
        reader: Holds the models and the `[throw]` settings.
        video_path: A video file, or a directory of frames.
        camera: The camera that recorded it.
        ball_color: As for `ThrowReader.watch`.
        camera_errors: Likewise.
        face_video_path: A second camera's video of the face, which starts at the same instant.
        frame_rate_hz: The capture rate of both videos. It replaces their timestamps, as slow
            motion needs, and is required for a directory.

    Raises:
        InputError: A video is unreadable.
        NoThrowError: It shows no throw. The message gives the reason.
    """
    if video_path.is_dir() and not frame_rate_hz:
        raise InputError(f"{video_path} is a directory, whose frames have no times; give --fps")
    watcher = reader.watch(camera, ball_color, detect_distant=True, camera_errors=camera_errors)
    face_frames = _iter_frames(face_video_path, frame_rate_hz) if face_video_path else iter(())
    face_frame = next(face_frames, None)
    for frame in _iter_frames(video_path, frame_rate_hz):
        while face_frame is not None and face_frame.time_s <= frame.time_s:
            watcher.add_face_frame(face_frame.bgr, face_frame.time_s)
            face_frame = next(face_frames, None)
        reading = watcher.update(frame.bgr, frame.time_s, frame.depth_m)
        if reading is not None:
            return reading
    reading = watcher.finish()
    if reading is None:
        # read_frames raises for a video without frames, so `frame` is the last one.
        explanation = _explain_failure(watcher, frame.time_s)
        image = CameraImage(frame.bgr, camera)
        picture = draw_failure(image, reader.config.layout, explanation, watcher.failed_search)
        raise NoThrowError(f"{video_path} shows no throw: {explanation}", picture)
    return reading


def _explain_failure(watcher: ThrowWatcher, duration_s: float) -> str:
    explanation = watcher.reason.message
    if watcher.ball_color is None and watcher.reason is NoThrowReason.NO_FLIGHT:
        explanation += ", or give --ball-at FRAME,X,Y"
    if watcher.failed_search is not None and watcher.failed_search.capture_rate_hz:
        explanation += f" (about {watcher.failed_search.capture_rate_hz:.0f})"
    if duration_s < SHORT_VIDEO_DURATION_S:
        explanation += f"; it ends after only {duration_s:.2f} s"
    return explanation


def _iter_frames(video_path: Path, frame_rate_hz: float | None) -> Iterator[Frame]:
    for index, frame in enumerate(read_frames(video_path)):
        yield replace(frame, time_s=index / frame_rate_hz) if frame_rate_hz else frame
