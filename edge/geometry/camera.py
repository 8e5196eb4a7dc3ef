"""The pinhole camera model, which converts between robot-frame points and pixels.

Robot frame: x ahead, y left and z up, in meters, with the origin on the floor under the camera.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Self

import numpy as np

from edge.common.arguments import check_number, check_path, check_type
from edge.common.arrays import Array
from edge.geometry.distortion import DistortionModel
from edge.geometry.lens import HFOV_RANGE_DEG as HFOV_RANGE_DEG
from edge.geometry.lens import MODEL_PARAMETER_NAMES, Lens

HEIGHT_RANGE_M = (0.02, 4)
PITCH_RANGE_DEG = (-60, 60)
TILT_ERROR_RANGE_DEG = (0, 20)
# Undistortion keeps at most this angle. A wider pinhole image is mostly its stretched border.
MAX_UNDISTORTED_FOV_DEG = 120.0
# The projection matrix accounts for so small a difference, without resampling.
SQUARE_PIXEL_TOLERANCE = 0.01
# Points at a smaller depth count as behind the lens.
MIN_PROJECTED_DEPTH_M = 1e-6


@dataclass(frozen=True)
class CameraModel:
    """A forward-facing camera. The model is valid at any resolution.

    Attributes:
        hfov_deg: The angle between the left and right borders of the image as the camera delivers
            it, with any distortion.
        height_m: Height of the lens above the floor.
        pitch_down_deg: Downward tilt; negative when the camera is tilted up.
        distortion: OpenCV's coefficients for `distortion_model`; empty for an ordinary lens.
        tilt_error_deg: Standard deviation of the error in `pitch_down_deg`.
        off_centre: Offset (right, down) of the principal point from the image center, as a
            fraction of the image width.
        distortion_model: "pinhole" (k1, k2, p1, p2[, k3[, k4, k5, k6]]) or "fisheye" (k1 to k4).
        pixel_aspect_ratio: A pixel's width divided by its height, which is fy / fx.
        image_aspect_ratio: The width divided by the height of the calibrated image. If it is set,
            an image of another shape is refused, because it is another crop of the sensor.
        mirrored: The images are flipped left to right.

    Raises:
        InputError: If a value has the wrong type or is out of range.
    """

    hfov_deg: float = 62.2
    height_m: float = 0.25
    pitch_down_deg: float = -15.0
    distortion: tuple[float, ...] = ()
    tilt_error_deg: float = 1.0
    off_centre: tuple[float, float] = (0.0, 0.0)
    distortion_model: str = DistortionModel.PINHOLE.value
    pixel_aspect_ratio: float = 1.0
    image_aspect_ratio: float | None = None
    mirrored: bool = False

    def __post_init__(self) -> None:
        check_type("camera mirrored", self.mirrored, bool)
        # Callers may pass lists, but the instance is a cache key and must be hashable.
        values = self.lens.get_model_parameters()
        for name, valid_range in (
            ("height_m", HEIGHT_RANGE_M),
            ("pitch_down_deg", PITCH_RANGE_DEG),
            ("tilt_error_deg", TILT_ERROR_RANGE_DEG),
        ):
            values[name] = check_number(f"camera {name}", getattr(self, name), *valid_range)
        for name, value in values.items():
            object.__setattr__(self, name, value)

    @classmethod
    def from_calibration_file(
        cls,
        path: Path | str,
        height_m: float = height_m,
        pitch_down_deg: float = pitch_down_deg,
        *,
        tilt_error_deg: float = tilt_error_deg,
        mirrored: bool = False,
    ) -> Self:
        """Take the lens from a ROS or OpenCV calibration file, and the mount from the arguments.

        Raises:
            InputError: If the file holds no usable calibration, or an argument is invalid.
        """
        # The parsers are imported on first use, to keep start-up short.
        from edge.geometry.calibration_file import read_calibration_file

        return cls(
            height_m=height_m,
            pitch_down_deg=pitch_down_deg,
            tilt_error_deg=tilt_error_deg,
            mirrored=mirrored,
            **read_calibration_file(check_path("path", path)).get_model_parameters(),
        )

    @cached_property
    def lens(self) -> Lens:
        """The intrinsic parameters alone."""
        return Lens(**{name: getattr(self, name) for name in MODEL_PARAMETER_NAMES})

    @property
    def is_ideal(self) -> bool:
        """Whether the images have square pixels, no distortion and no mirroring."""
        has_square_pixels = abs(self.pixel_aspect_ratio - 1) <= SQUARE_PIXEL_TOLERANCE
        return has_square_pixels and not (self.lens.has_distortion or self.mirrored)

    @property
    def usable_hfov_deg(self) -> float:
        """The part of `hfov_deg` in which people are detected."""
        if self.is_ideal:
            return self.hfov_deg
        return min(self.hfov_deg, MAX_UNDISTORTED_FOV_DEG)

    @property
    def undistorted(self) -> Self:
        """The model with the same camera matrix and no distortion, as after `cv2.undistort`."""
        hfov_deg = np.clip(
            math.degrees(2 * math.atan(0.5 / self.lens.focal_length)), *HFOV_RANGE_DEG
        )
        return replace(
            self, hfov_deg=hfov_deg, distortion=(), distortion_model=DistortionModel.PINHOLE
        )

    def with_lens(self, lens: Lens) -> Self:
        """Return a camera on the same mount, whose images have `lens` and are not mirrored."""
        return replace(self, **lens.get_model_parameters(), mirrored=False)

    def get_intrinsic_matrix(self, width: int, height: int) -> Array:
        """Return OpenCV's 3x3 camera matrix for an image of `width` x `height` pixels."""
        return self.lens.get_intrinsic_matrix(width, height)

    def get_projection_matrix(self, width: int, height: int) -> Array:
        """Return the read-only 3x3 projection matrix for an image of `width` x `height` pixels.

        It maps a robot-frame offset from the lens to (column * depth, row * depth, depth).
        """
        return _compute_projection_matrix(self, width, height)

    def project_points(self, points: Array, width: int, height: int) -> Array:
        """Project robot-frame points into an undistorted image.

        Args:
            points: (x, y, z) in meters, of shape (..., 3).
            width: Image width in pixels.
            height: Image height in pixels.

        Returns:
            (column, row) of shape (..., 2); NaN for points behind the lens.
        """
        offsets_from_lens = points - (0, 0, self.height_m)
        homogeneous_pixels = offsets_from_lens @ self.get_projection_matrix(width, height).T
        depth_m = homogeneous_pixels[..., 2:]
        valid_depth_m = np.where(depth_m > MIN_PROJECTED_DEPTH_M, depth_m, np.nan)
        return np.asarray(homogeneous_pixels[..., :2] / valid_depth_m)

    def unproject_pixels(self, pixels: Array, depth_m: Array, width: int, height: int) -> Array:
        """Convert pixels of an undistorted image to robot-frame points.

        Args:
            pixels: (column, row), of shape (..., 2).
            depth_m: The depth of each pixel along the optical axis, of shape (...).
            width: Image width in pixels.
            height: Image height in pixels.

        Returns:
            (x, y, z) in meters, of shape (..., 3).
        """
        homogeneous_pixels = np.concatenate([pixels, np.ones_like(pixels[..., :1])], -1)
        inverse_projection = np.linalg.inv(self.get_projection_matrix(width, height))
        offsets_from_lens = (homogeneous_pixels * depth_m[..., None]) @ inverse_projection.T
        return np.asarray(offsets_from_lens + np.array([0, 0, self.height_m]))


@lru_cache(maxsize=16)
def _compute_projection_matrix(camera: CameraModel, width: int, height: int) -> Array:
    pitch_rad = math.radians(camera.pitch_down_deg)
    sin = math.sin(pitch_rad)
    cos = math.cos(pitch_rad)
    # The rows are the camera's right, down and forward axes in the robot frame.
    robot_to_camera_rotation = np.array([[0, -1, 0], [-sin, 0, -cos], [cos, 0, -sin]])
    matrix: Array = camera.get_intrinsic_matrix(width, height) @ robot_to_camera_rotation
    # The cache returns the same array to every caller.
    matrix.flags.writeable = False
    return matrix
