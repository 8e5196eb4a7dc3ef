"""A camera backend for RealSense depth cameras, through pyrealsense2."""

import logging
import math
import time
from typing import Any

import numpy as np

from edge.common.images import Frame
from edge.devices.camera import FIRST_FRAME_TIMEOUT_S, FRAME_RATE_HZ, FRAME_TIMEOUT_S, Lens
from edge.errors import DeviceError, SetupError

logger = logging.getLogger(__name__)

DEPTH_SIZE_PX = (640, 480)  # fits the bandwidth of USB 2
# librealsense stamps frames with the wall clock only when it can synchronize with the camera.
# An age beyond this shows that it could not.
MAX_PLAUSIBLE_FRAME_AGE_S = 0.5
# librealsense applies each of these from undistorted to distorted coordinates, as OpenCV does,
# even the one named "inverse". A D400's color camera reports that one.
OPENCV_COMPATIBLE_DISTORTION_MODELS = (
    "brown_conrady",
    "inverse_brown_conrady",
    "modified_brown_conrady",
)


class RealSenseCamera:
    """A `Camera` with depth aligned to the color image, and factory-calibrated intrinsics.

    Args:
        selector: A serial number, the path of a librealsense recording, or "" for any camera.
        width_px: The width of the color stream. A recording keeps its own size.
        height_px: The height of the color stream.
    """

    def __init__(self, selector: str, *, width_px: int, height_px: int) -> None:
        try:
            import pyrealsense2 as rs
        except ImportError as error:
            raise SetupError(
                f"cannot load pyrealsense2 ({error}); docs/pi.md says how to install it"
            ) from error
        self.is_live = "/" not in selector
        self._pipeline = rs.pipeline()
        self._aligner = rs.align(rs.stream.color)
        stream_config = rs.config()
        try:
            if self.is_live:
                # Starting the pipeline would wait 15 s for a camera to appear.
                if len(rs.context().query_devices()) == 0:
                    raise DeviceError(
                        "there is no RealSense camera; plug it in, and install its udev rules"
                    )
                stream_config.enable_stream(
                    rs.stream.color, width_px, height_px, rs.format.bgr8, FRAME_RATE_HZ
                )
                stream_config.enable_stream(
                    rs.stream.depth, *DEPTH_SIZE_PX, rs.format.z16, FRAME_RATE_HZ
                )
                if selector:
                    stream_config.enable_device(selector)
            else:
                stream_config.enable_device_from_file(selector)
            self._pipeline.start(stream_config)
        except RuntimeError as error:
            raise DeviceError(
                f"cannot start the RealSense ({error}); end any program that uses it, and check "
                f"[camera] width_px={width_px} and height_px={height_px}"
            ) from error
        try:
            color_frame = self._wait_for_frameset(FIRST_FRAME_TIMEOUT_S).get_color_frame()
        except DeviceError:
            self.close()
            raise
        color_profile = color_frame.profile.as_video_stream_profile()
        self._is_rgb_order = color_profile.format() == rs.format.rgb8  # as recordings may be
        self.lens = _convert_intrinsics_to_lens(color_profile.intrinsics)

    def read_frame(self, not_before_s: float, *, full_resolution: bool = False) -> Frame:
        frameset = self._wait_for_frameset(FRAME_TIMEOUT_S)
        while time.monotonic() < not_before_s:
            frameset = self._wait_for_frameset(FRAME_TIMEOUT_S)
        age_s = time.time() - frameset.get_timestamp() / 1000
        capture_time_s = time.monotonic()
        if 0 < age_s < MAX_PLAUSIBLE_FRAME_AGE_S:
            capture_time_s -= age_s

        # Alignment is expensive, so the frames skipped above are not aligned.
        aligned_frameset = self._aligner.process(frameset)
        pixels = np.asanyarray(aligned_frameset.get_color_frame().get_data())
        bgr = pixels[..., ::-1] if self._is_rgb_order else pixels
        depth_frame = aligned_frameset.get_depth_frame()
        depth_m = np.asanyarray(depth_frame.get_data()) * np.float32(depth_frame.get_units())
        return Frame(bgr.copy(), capture_time_s, depth_m)

    def close(self) -> None:
        try:
            self._pipeline.stop()
        except RuntimeError as error:
            logger.info("cannot stop the RealSense pipeline: %s", error)

    def _wait_for_frameset(self, timeout_s: float) -> Any:
        """Return the next frameset that has both a color frame and a depth frame."""
        deadline_s = time.monotonic() + timeout_s
        try:
            while (remaining_s := deadline_s - time.monotonic()) > 0:
                frameset = self._pipeline.wait_for_frames(math.ceil(remaining_s * 1000))
                if frameset.get_color_frame() and frameset.get_depth_frame():
                    return frameset
        except RuntimeError as error:
            logger.info("waiting for RealSense frames failed: %s", error)
        raise DeviceError("the RealSense has stopped; check its cable")


def _convert_intrinsics_to_lens(intrinsics: Any) -> Lens:
    is_opencv_compatible = intrinsics.model.name in OPENCV_COMPATIBLE_DISTORTION_MODELS
    return Lens.from_intrinsics(
        (intrinsics.fx, 0, intrinsics.ppx, 0, intrinsics.fy, intrinsics.ppy, 0, 0, 1),
        width_px=intrinsics.width,
        height_px=intrinsics.height,
        distortion=intrinsics.coeffs if is_opencv_compatible else (),
    )
