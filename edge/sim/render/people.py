"""Draws a person by projecting the points of their surfaces into a depth buffer.

The buffer's cells are just large enough to leave no gaps between the points: about 1 cm on the
body, which is the resolution of the pose models' inputs. It is then scaled to the image.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from edge.common.arrays import Array
from edge.sim.render.canvas import NEAR_PLANE_M, Canvas, Viewpoint
from edge.sim.world.appearance import Appearance
from edge.sim.world.skeleton import BoneTransform, Posture, solve_skeleton
from edge.sim.world.surface import Surface

# A cell of this many point spacings always contains a point.
CELL_SIZE_IN_SPACINGS = 1.45
MAX_CELL_SIZE_PX = 20
# No part of a person is farther than this from the vertical line through their hips.
MAX_REACH_M = 0.9
# A depth buffer entry is the depth in millimeters, followed by this many bits of point index.
INDEX_BIT_COUNT = 17
MAX_DEPTH_M = 16.0
EMPTY_KEY = np.iinfo(np.int32).max
SKY_LIGHT_FRACTION = 0.22
# A surface is darker toward its outline, where less ambient light reaches it.
OUTLINE_SHADE_FRACTION = 0.25


def draw_person(
    canvas: Canvas, appearance: Appearance, posture: Posture, depth_m: Array | None = None
) -> None:
    """Draw a person over `canvas.bgr`, except where the room hides them.

    Args:
        depth_m: If given, the person's depth is written into it. Its size is the image's.
    """
    if _may_be_in_view(canvas.viewpoint, posture):
        transforms = solve_skeleton(appearance.physique, posture)
        surfaces = [appearance.surfaces[transform.bone] for transform in transforms]
        draw_surfaces(canvas, surfaces, transforms, depth_m)


def draw_surfaces(
    canvas: Canvas,
    surfaces: Sequence[Surface],
    transforms: Sequence[BoneTransform],
    depth_m: Array | None = None,
) -> None:
    """Draw rigid parts, each with its own transform. See `draw_person`."""
    viewpoint = canvas.viewpoint
    bounds = np.cumsum([0, *(len(surface.colors) for surface in surfaces)])
    projected = np.empty((5, bounds[-1]), np.float32)
    for index, (transform, surface) in enumerate(zip(transforms, surfaces, strict=True)):
        output = projected[:, bounds[index] : bounds[index + 1]]
        np.matmul(_build_point_matrix(canvas, transform), surface.points, out=output)

    is_facing = (projected[3] > -0.1) & (projected[2] > NEAR_PLANE_M)
    indices = np.flatnonzero(is_facing)
    depths_m = projected[2].take(indices)
    columns = projected[0].take(indices) / depths_m
    rows = projected[1].take(indices) / depths_m
    is_inside = (columns >= 0) & (columns < viewpoint.width_px)
    is_inside &= (rows >= 0) & (rows < viewpoint.height_px) & (depths_m < MAX_DEPTH_M)
    if not is_inside.all():
        indices, depths_m, columns, rows = (
            v[is_inside] for v in (indices, depths_m, columns, rows)
        )
    if not len(indices):
        return

    starts = np.searchsorted(indices, bounds)
    spacing_rad = max(
        surface.spacing_m / depths_m[start:end].min()
        for surface, start, end in zip(surfaces, starts, starts[1:], strict=False)
        if end > start
    )
    cell_px = spacing_rad * viewpoint.focal_length_px * CELL_SIZE_IN_SPACINGS
    cell_px = min(max(float(cell_px), 1), MAX_CELL_SIZE_PX)
    # The buffer has a border of empty cells.
    left_px = float(columns.min()) - 1.01 * cell_px
    top_px = float(rows.min()) - 1.01 * cell_px
    cell_columns = ((columns - left_px) / cell_px).astype(np.int32)
    cell_rows = ((rows - top_px) / cell_px).astype(np.int32)
    shape = (int(cell_rows.max()) + 2, int(cell_columns.max()) + 2)
    keys = np.full(shape[0] * shape[1], EMPTY_KEY, np.int32)
    point_keys = (depths_m * 1000).astype(np.int32) << INDEX_BIT_COUNT | indices.astype(np.int32)
    np.minimum.at(keys, cell_rows * shape[1] + cell_columns, point_keys)

    cells = np.flatnonzero(keys != EMPTY_KEY)
    winners = keys.take(cells) & (1 << INDEX_BIT_COUNT) - 1
    winner_depths_m = projected[2].take(winners)
    pixels = (projected[:2].take(winners, axis=1) / winner_depths_m).astype(np.int32)
    is_visible = winner_depths_m < canvas.compute_room_depth_m(*pixels) + 0.03
    cells = cells[is_visible]
    winners = winners[is_visible]
    facing, lambert = projected[3:].take(winners, axis=1)
    ambient = canvas.lighting.ambient * (1 + OUTLINE_SHADE_FRACTION * (facing - 1))
    shading = ambient + np.maximum(lambert, -SKY_LIGHT_FRACTION * ambient)
    colors = np.concatenate([surface.colors for surface in surfaces]).take(winners, axis=0)
    sprite = np.zeros((shape[0] * shape[1], 4), np.uint8)
    sprite[cells, :3] = np.minimum(colors * shading[:, None], 255)
    sprite[cells, 3] = 255
    cell_depths_m = np.zeros(shape[0] * shape[1], np.float32)
    cell_depths_m[cells] = winner_depths_m[is_visible]
    _blend_sprite(
        canvas.bgr,
        depth_m,
        sprite.reshape(*shape, 4),
        cell_depths_m.reshape(shape),
        (left_px, top_px),
        cell_px,
    )


def _may_be_in_view(viewpoint: Viewpoint, posture: Posture) -> bool:
    offset = np.array([*posture.pose.point, 1.0]) - viewpoint.position
    scaled_column, _, depth_m = viewpoint.projection @ offset
    half_width_px = viewpoint.width_px / 2
    margin = MAX_REACH_M * math.hypot(viewpoint.focal_length_px, half_width_px)
    return bool(abs(scaled_column - half_width_px * depth_m) < half_width_px * depth_m + margin)


def _build_point_matrix(canvas: Canvas, transform: BoneTransform) -> Array:
    """Return the matrix from `Surface.points` to the values that drawing needs.

    They are column * depth, row * depth, depth, the cosine between the normal and the direction to
    the camera, and the intensity of the directional light.
    """
    viewpoint = canvas.viewpoint
    offset = transform.origin - viewpoint.position
    matrix = np.zeros((5, 7), np.float32)
    matrix[:3, :3] = viewpoint.projection @ transform.rotation
    matrix[:3, 3] = viewpoint.projection @ offset
    matrix[3, 4:] = offset @ transform.rotation / -math.hypot(*offset.tolist())
    matrix[4, 4:] = canvas.lighting.direction @ transform.rotation
    return matrix


def _blend_sprite(
    bgr: Array,
    depth_m: Array | None,
    sprite: Array,
    sprite_depth_m: Array,
    corner_px: tuple[float, float],
    cell_px: float,
) -> None:
    """Scale a premultiplied BGRA `sprite` by `cell_px`, and blend it in at `corner_px`."""
    left = max(math.floor(corner_px[0]), 0)
    top = max(math.floor(corner_px[1]), 0)
    right = math.ceil(corner_px[0] + sprite.shape[1] * cell_px)
    bottom = math.ceil(corner_px[1] + sprite.shape[0] * cell_px)
    region = bgr[top:bottom, left:right]
    size_px = (region.shape[1], region.shape[0])
    shift_x = corner_px[0] + cell_px / 2 - left
    shift_y = corner_px[1] + cell_px / 2 - top
    matrix = np.array([[cell_px, 0, shift_x], [0, cell_px, shift_y]])
    scaled = cv2.warpAffine(sprite, matrix, size_px)
    transparency = cv2.cvtColor(cv2.bitwise_not(cv2.extractChannel(scaled, 3)), cv2.COLOR_GRAY2BGR)
    background = cv2.multiply(region, transparency, scale=1 / 255)
    cv2.add(background, cv2.cvtColor(scaled, cv2.COLOR_BGRA2BGR), dst=region)
    if depth_m is not None:
        scaled_depth_m = cv2.warpAffine(sprite_depth_m, matrix, size_px, flags=cv2.INTER_NEAREST)
        np.copyto(depth_m[top:bottom, left:right], scaled_depth_m, where=scaled_depth_m > 0)
