"""Processing that applies to every camera backend: orientation, and detection of a frozen image."""

from dataclasses import replace

import cv2

from edge.common.images import Frame
from edge.devices.camera import Camera, Lens
from edge.errors import DeviceError

FROZEN_IMAGE_TIMEOUT_S = 1.2
# Frames are compared on this sparse grid of pixels, to save time.
SAMPLE_ROW_STRIDE = 7
SAMPLE_COLUMN_STRIDE = 31
# An image with a smaller standard deviation, in 8-bit levels, may be entirely black or white. Such
# an image has no sensor noise, so it can repeat exactly.
MIN_CONTRAST_FOR_NOISE = 4

# OpenCV's flip code, by whether to flip (horizontally, vertically).
FLIP_CODES = {(True, False): 1, (False, True): 0, (True, True): -1}


class MountedCamera:
    """Wraps a `Camera`, rotates its frames upright, and fails if it keeps repeating one frame.

    Args:
        camera: The opened backend. Closing the wrapper closes it.
        is_upside_down: Rotate the image, the depth image and the lens by 180 degrees.
        is_mirrored: Flip them left to right.
    """

    def __init__(self, camera: Camera, *, is_upside_down: bool, is_mirrored: bool = False) -> None:
        self._camera = camera
        self._flip_code = FLIP_CODES.get((is_upside_down != is_mirrored, is_upside_down))
        self.is_live = camera.is_live
        self.lens = camera.lens and orient_lens(
            camera.lens, is_upside_down=is_upside_down, is_mirrored=is_mirrored
        )
        self._last_sample = b""
        self._last_change_time_s = 0.0

    def read_frame(self, not_before_s: float, *, full_resolution: bool = False) -> Frame:
        frame = self._camera.read_frame(not_before_s, full_resolution=full_resolution)
        self._check_not_frozen(frame)
        return frame if self._flip_code is None else _flip_frame(frame, self._flip_code)

    def close(self) -> None:
        self._camera.close()

    def _check_not_frozen(self, frame: Frame) -> None:
        """A working sensor has noise, so identical frames mean that the camera has hung."""
        sample = frame.bgr[::SAMPLE_ROW_STRIDE, ::SAMPLE_COLUMN_STRIDE]
        if sample.tobytes() != self._last_sample:
            self._last_sample = sample.tobytes()
            self._last_change_time_s = frame.time_s
            return
        unchanged_duration_s = frame.time_s - self._last_change_time_s
        if (
            self.is_live
            and unchanged_duration_s > FROZEN_IMAGE_TIMEOUT_S
            and sample.std() > MIN_CONTRAST_FOR_NOISE
        ):
            raise DeviceError("the camera repeats one picture; unplug it and plug it in again")


def orient_lens(lens: Lens, *, is_upside_down: bool, is_mirrored: bool) -> Lens:
    """Return the lens of the frames that a `MountedCamera` with these settings returns."""
    return lens.flip_axes(horizontal=is_upside_down != is_mirrored, vertical=is_upside_down)


def _flip_frame(frame: Frame, flip_code: int) -> Frame:
    depth_m = None if frame.depth_m is None else cv2.flip(frame.depth_m, flip_code)
    return replace(frame, bgr=cv2.flip(frame.bgr, flip_code), depth_m=depth_m)
