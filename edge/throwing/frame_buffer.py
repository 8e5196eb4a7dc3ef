"""Keeps the most recent frames, so that the ball can be found after a stroke has been noticed."""

import math
from collections import deque
from dataclasses import dataclass

from edge.geometry.camera_image import CameraImage

BUFFER_DURATION_S = 1.8
# To bound memory, frames are halved repeatedly while both of these still hold.
MIN_WIDTH_PX = 800
MIN_STATURE_PX = 150
# Until somebody has been detected, this many times MIN_WIDTH_PX is kept, in case they are distant.
UNKNOWN_STATURE_MARGIN = 1.5


@dataclass(frozen=True, kw_only=True)
class BufferedFrame:
    """An undistorted and possibly downscaled camera frame."""

    index: int  # counts every frame that the watcher received, from 0
    time_s: float
    image: CameraImage
    downscale_factor: int  # camera pixels per pixel of `image`


class FrameBuffer:
    """The frames of the last BUFFER_DURATION_S, oldest first in `frames`."""

    def __init__(self) -> None:
        self.frames: deque[BufferedFrame] = deque()

    def add_frame(
        self, image: CameraImage, *, index: int, time_s: float, min_stature_px: float | None
    ) -> None:
        """Append a downscaled `image`, and drop expired frames.

        Args:
            image: The frame at the camera's resolution.
            index: The frame's index in the video.
            time_s: The frame's capture time.
            min_stature_px: The height of the smallest tracked person, or None if there is nobody.
        """
        max_factor = image.width / MIN_WIDTH_PX
        if min_stature_px:
            max_factor = min(max_factor, min_stature_px / MIN_STATURE_PX)
        else:
            max_factor /= UNKNOWN_STATURE_MARGIN
        pyramid_level = max(math.floor(math.log2(max_factor)), 0)
        factor = 2**pyramid_level
        bgr = image.pyramid.get_level(pyramid_level)
        depth_m = image.depth_m
        if depth_m is not None:
            depth_m = depth_m[::factor, ::factor][: bgr.shape[0], : bgr.shape[1]]
        downscaled_image = CameraImage(bgr, image.camera, depth_m)
        self.frames.append(
            BufferedFrame(
                index=index, time_s=time_s, image=downscaled_image, downscale_factor=factor
            )
        )
        while time_s - self.frames[0].time_s > BUFFER_DURATION_S:
            self.frames.popleft()

    def get_frames_since(self, start_time_s: float) -> list[BufferedFrame]:
        """Return the buffered frames from `start_time_s` on, inclusive."""
        return [frame for frame in self.frames if frame.time_s >= start_time_s]
