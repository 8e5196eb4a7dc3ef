"""Images through true lenses. Their projections are closed formulas, independent of `edge`."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from edge.common.arrays import Array
from edge.common.images import Frame
from edge.geometry.camera import CameraModel
from edge.tools.calibration.lens_step import draw_checkerboard

SIZE_PX = (640, 480)
# For each projection, the radius at an angle from the optical axis, and its inverse.
PROJECTIONS = {
    "rectilinear": (np.tan, np.arctan),
    "equidistant": (lambda angle: angle, lambda radius: radius),
    "equisolid": (lambda angle: 2 * np.sin(angle / 2), lambda radius: 2 * np.arcsin(radius / 2)),
}
BOARD_SQUARE_PX = 24
BACKGROUND_COLOR = (150, 150, 150)


@dataclass(frozen=True)
class TrueLens:
    """A lens of SIZE_PX whose principal point is `offset_px` from the image's center."""

    projection: str
    hfov_deg: float
    offset_px: tuple[float, float] = (0, 0)

    @cached_property
    def focal_length_px(self) -> float:
        get_radius, _ = PROJECTIONS[self.projection]
        return SIZE_PX[0] / 2 / get_radius(math.radians(self.hfov_deg) / 2)

    @cached_property
    def directions(self) -> Array:
        """The unit vector (right, down, forward) of each pixel."""
        pixels = np.indices(SIZE_PX).T - (np.array(SIZE_PX) - 1) / 2 - self.offset_px
        radii_px = np.linalg.norm(pixels, axis=-1, keepdims=True) + 1e-9
        _, get_angle = PROJECTIONS[self.projection]
        angles = get_angle(radii_px / self.focal_length_px)
        return np.dstack([pixels / radii_px * np.sin(angles), np.cos(angles)]).astype(np.float32)

    def photograph_plane(self, image: Array, direction_to_pixel: Array, background: Array) -> Array:
        """Return the view of a planar `image`, given the homography to its pixels."""
        points = self.directions @ direction_to_pixel.T.astype(np.float32)
        pixels = np.where(points[..., 2:] > 0, points[..., :2] / points[..., 2:], -10)
        return cv2.remap(
            image,
            pixels.clip(-10, 1e4),
            None,
            cv2.INTER_LINEAR,
            dst=background.copy(),
            borderMode=cv2.BORDER_TRANSPARENT,
        )

    def photograph_scene(
        self, bgr: Array, camera: CameraModel, yaw_rad: float = 0, background: Array | None = None
    ) -> Array:
        """Retake `camera`'s image from the same mount, with the scene turned left by `yaw_rad`."""
        projection = camera.get_projection_matrix(*bgr.shape[1::-1])
        robot_to_camera = np.linalg.inv(camera.get_intrinsic_matrix(*bgr.shape[1::-1])) @ projection
        rotation = cv2.Rodrigues(np.array([0, 0, -yaw_rad], float))[0]
        if background is None:
            background = create_plain_background()
        return self.photograph_plane(bgr, projection @ rotation @ robot_to_camera.T, background)


def create_plain_background() -> Array:
    return np.full((*SIZE_PX[::-1], 3), BACKGROUND_COLOR, np.uint8)


def photograph_checkerboard(
    lens: TrueLens, rng: np.random.Generator, center_fractions: tuple[float, float]
) -> Array:
    """Return a noisy view of a tilted board that fills about a third of the image's width."""
    board = cv2.cvtColor(draw_checkerboard(BOARD_SQUARE_PX), cv2.COLOR_GRAY2BGR)
    board = cv2.GaussianBlur(board, (0, 0), 1) // 4 * 3 + 30
    column, row = (np.array(center_fractions) * SIZE_PX).astype(int)
    center = lens.directions[row, column].astype(float)
    facing = cv2.Rodrigues(np.cross((0, 0, 1), center))[0]
    rotation = facing @ cv2.Rodrigues(rng.uniform(-0.45, 0.45, 3))[0]
    board_center_px = np.array([*board.shape[1::-1], 0]) / 2
    distance_px = board.shape[1] * lens.focal_length_px / (SIZE_PX[0] * rng.uniform(0.3, 0.4))
    origin = center * distance_px - rotation @ board_center_px
    pixel_to_direction = np.column_stack([rotation[:, :2], origin])
    bgr = lens.photograph_plane(board, np.linalg.inv(pixel_to_direction), create_plain_background())
    return (bgr + rng.integers(-4, 5, (*bgr.shape[:2], 1))).clip(0, 255).astype(np.uint8)


class CheckerboardCamera:
    """A live `Camera` before which a user holds a board still for two frames in each position."""

    is_live = True
    lens = None
    # The board's center, as fractions of the image's size.
    POSITIONS = tuple((x, y) for y in (0.5, 0.23, 0.77) for x in (0.5, 0.2, 0.8, 0.35, 0.65))

    def __init__(self, true_lens: TrueLens, seed: int = 0) -> None:
        self._true_lens = true_lens
        self._rng = np.random.default_rng(seed)
        self._frame_count = 0

    def read_frame(self, not_before_s: float, *, full_resolution: bool = False) -> Frame:
        view_index, repeat_index = divmod(self._frame_count, 2)
        if repeat_index == 0:
            position = self.POSITIONS[view_index % len(self.POSITIONS)]
            self._bgr = photograph_checkerboard(self._true_lens, self._rng, position)
        self._frame_count += 1
        return Frame(self._bgr, float(self._frame_count))
