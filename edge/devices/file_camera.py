"""A camera backend that plays a video, a photo or a directory of photos."""

import time
from dataclasses import replace
from pathlib import Path

from edge.common.images import Frame, read_frames
from edge.common.video import DEFAULT_FRAME_RATE_HZ


class FileCamera:
    """A `Camera` that plays `path` in real time, and then repeats its last frame.

    Playback starts at the first call of `read_frame`.
    """

    is_live = False
    lens = None

    def __init__(self, path: Path) -> None:
        self._frames = read_frames(path)
        self._current_frame = next(self._frames)  # its time_s counts from the start of the file
        self._start_time_s: float | None = None

    def read_frame(self, not_before_s: float, *, full_resolution: bool = False) -> Frame:
        if self._start_time_s is None:
            self._start_time_s = time.monotonic()
            return replace(self._current_frame, time_s=self._start_time_s)
        while True:
            self._advance_frame()
            capture_time_s = self._start_time_s + self._current_frame.time_s
            if capture_time_s >= not_before_s:
                time.sleep(max(capture_time_s - time.monotonic(), 0))
                return replace(self._current_frame, time_s=capture_time_s)

    def close(self) -> None:
        self._frames = iter(())  # dropping the generator closes its file

    def _advance_frame(self) -> None:
        next_frame = next(self._frames, None)
        if next_frame is None:
            repeat_time_s = self._current_frame.time_s + 1 / DEFAULT_FRAME_RATE_HZ
            next_frame = replace(self._current_frame, time_s=repeat_time_s)
        self._current_frame = next_frame
