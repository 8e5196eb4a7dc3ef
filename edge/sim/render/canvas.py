"""An image in the making, with the viewpoint from which it is drawn."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge.common.arrays import Array

NEAR_PLANE_M = 0.05
# From the forward, left and up axes to OpenCV's right, down and forward.
BODY_TO_OPTICAL_AXES = np.array([[0, -1, 0], [0, 0, -1], [1, 0, 0]])


class Viewpoint(NamedTuple):
    """A pinhole camera in the world.

    Attributes:
        position: (x, y, z) of the lens.
        projection: Maps an offset from the lens to (column * depth, row * depth, depth).
    """

    position: Array
    projection: Array
    focal_length_px: float
    width_px: int
    height_px: int


class Lighting(NamedTuple):
    """Ambient light, and one distant light whose direction is scaled by its intensity."""

    ambient: float
    direction: Array


@dataclass(frozen=True, kw_only=True)
class Canvas:
    """The layers that the room and the people are drawn into.

    Attributes:
        bgr: The color image.
        plane_indices: For each block of pixels, the row of `planes` that it shows.
        block_size_px: The side of those square blocks.
        planes: For each plane, the coefficients that give 1 / depth from (column, row, 1).
    """

    viewpoint: Viewpoint
    lighting: Lighting
    bgr: Array
    plane_indices: Array
    planes: Array
    block_size_px: int = 1

    def compute_room_depth_m(self, columns: Array, rows: Array) -> Array:
        """Return the depth of the room and furniture at integer pixels, which are broadcast."""
        indices = self.plane_indices[rows // self.block_size_px, columns // self.block_size_px]
        coefficients = self.planes.take(indices, axis=0)
        inverse_depth = coefficients[..., 0] * columns + coefficients[..., 1] * rows
        return np.asarray(1 / np.maximum(inverse_depth + coefficients[..., 2], 1e-3), np.float32)


def build_viewpoint(
    position: Array, rotation: Array, intrinsic_matrix: Array, size_px: tuple[int, int]
) -> Viewpoint:
    """Return the viewpoint whose forward, left and up axes are the columns of `rotation`."""
    projection = intrinsic_matrix @ BODY_TO_OPTICAL_AXES @ rotation.T
    return Viewpoint(position, projection, float(intrinsic_matrix[0, 0]), *size_px)
