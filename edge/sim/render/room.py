"""Draws a room: each wall by a homography of its texture, and the furniture from back to front."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from edge.common.arrays import Array
from edge.sim.render import decor
from edge.sim.render.canvas import NEAR_PLANE_M, Canvas, Lighting, Viewpoint
from edge.sim.world.appearance import sample_color
from edge.sim.world.room import ROOM_HEIGHT_M, Room

SUBPIXEL_BIT_COUNT = 4
# In the robot's camera, this is about the size of a texel that is 2.7 m away.
COARSE_BLOCK_SIZE_PX = 2
# Corners of a box's faces, as indices into its (lower, upper) bounds for each axis. Face 2 * axis
# is the lower one across that axis, and face 2 * axis + 1 the upper one.
FACE_CORNERS = np.array(
    [
        [np.roll((end, *corner), axis) for corner in ((0, 0), (0, 1), (1, 1), (1, 0))]
        for axis in range(3)
        for end in (0, 1)
    ]
)
FACE_NORMALS = np.array([np.eye(3)[axis] * sign for axis in range(3) for sign in (-1, 1)])


class _Panel(NamedTuple):
    """A textured rectangle. `right` and `down` are the world vectors along the texture's edges."""

    texture: Array
    origin: Array
    right: Array
    down: Array


class RoomRenderer:
    """Holds the textures and the lighting that `room.decor_seed` selects."""

    def __init__(self, room: Room) -> None:
        rng = np.random.default_rng(room.decor_seed)
        azimuth_rad = rng.uniform(0, 2 * np.pi)
        direction = np.array([np.cos(azimuth_rad), np.sin(azimuth_rad), rng.uniform(0.4, 1.2)])
        direction *= rng.uniform(0.25, 0.5) / np.linalg.norm(direction)
        self._lighting = Lighting(ambient=rng.uniform(0.65, 0.9), direction=direction)
        self._panels = _paint_panels(room, rng)
        self._bounds = room.box_bounds
        panel_corners = [
            [origin, origin + right, origin + right + down, origin + down]
            for _, origin, right, down in self._panels
        ]
        box_corners = self._bounds[:, FACE_CORNERS, np.arange(3)].reshape(-1, 4, 3)
        # The faces are the panels, and then six for each box.
        self._corners = np.concatenate([panel_corners, box_corners])
        panel_normals = [np.cross(panel.down, panel.right) for panel in self._panels]
        self._normals = np.concatenate([panel_normals, np.tile(FACE_NORMALS, (len(room.boxes), 1))])
        shading = self._lighting.ambient + np.maximum(FACE_NORMALS @ direction, -0.2)
        box_colors = np.array([box.color for box in room.boxes]).reshape(-1, 1, 3)
        self._box_face_colors = (box_colors * shading[:, None]).reshape(-1, 3).tolist()

    def draw_room(self, viewpoint: Viewpoint) -> Canvas:
        """Return a new canvas that shows the room without people."""
        offsets = self._corners - viewpoint.position
        plane_offsets = np.einsum("ij,ij->i", self._normals, offsets[:, 0])
        inverse_projection = np.linalg.inv(viewpoint.projection)
        planes = self._normals @ inverse_projection / np.minimum(plane_offsets, -1e-9)[:, None]
        shape = (viewpoint.height_px, viewpoint.width_px)
        canvas = Canvas(
            viewpoint=viewpoint,
            lighting=self._lighting,
            bgr=np.zeros((*shape, 3), np.uint8),
            plane_indices=np.zeros(shape, np.uint16),
            planes=planes.astype(np.float32),
        )
        projected = offsets @ viewpoint.projection.T
        # How far each corner is inside each of the five planes that bound the view.
        frustum = [(1, 0, 1), (0, 1, 1), (-1, 0, shape[1]), (0, -1, shape[0]), (0, 0, 1)]
        margins = projected @ np.array(frustum).T - (0, 0, 0, 0, NEAR_PLANE_M)
        is_visible = (plane_offsets < 0) & (margins.max(1) > 0).all(1)
        polygons = np.concatenate([projected, margins], 2)
        panel_count = len(self._panels)
        for index in self._sort_faces(np.flatnonzero(is_visible), viewpoint):
            polygon = _clip_polygon(polygons[index].tolist())
            if len(polygon) < 3:
                continue
            pixels = np.array([(x / depth, y / depth) for x, y, depth, *_ in polygon])
            vertices = np.rint(pixels * 2**SUBPIXEL_BIT_COUNT).astype(np.int32)
            cv2.fillConvexPoly(canvas.plane_indices, vertices, (index,), shift=SUBPIXEL_BIT_COUNT)
            if index < panel_count:
                _draw_panel(canvas, self._panels[index], pixels, index)
            else:
                color = self._box_face_colors[index - panel_count]
                cv2.fillConvexPoly(canvas.bgr, vertices, color, shift=SUBPIXEL_BIT_COUNT)
        return canvas

    def draw_coarse_room(self, viewpoint: Viewpoint) -> Canvas:
        """Like `draw_room`, at a resolution that is lower by COARSE_BLOCK_SIZE_PX and faster."""
        size_px = COARSE_BLOCK_SIZE_PX
        # A block's center lies this far from the center of its first pixel.
        offset_px = (size_px - 1) / 2
        block_to_pixel = np.array([[size_px, 0, offset_px], [0, size_px, offset_px], [0, 0, 1]])
        pixel_to_block = np.linalg.inv(block_to_pixel)
        coarse = self.draw_room(
            viewpoint._replace(
                projection=pixel_to_block @ viewpoint.projection,
                width_px=viewpoint.width_px // size_px,
                height_px=viewpoint.height_px // size_px,
            )
        )
        return replace(
            coarse,
            viewpoint=viewpoint,
            bgr=cv2.resize(coarse.bgr, (viewpoint.width_px, viewpoint.height_px)),
            planes=(coarse.planes @ pixel_to_block).astype(np.float32),
            block_size_px=size_px,
        )

    def _sort_faces(self, indices: Array, viewpoint: Viewpoint) -> list[int]:
        """Return `indices` in drawing order: the panels, and then the boxes from the farthest."""
        nearest_points = np.clip(viewpoint.position, self._bounds[:, 0], self._bounds[:, 1])
        box_distances_m = np.abs(nearest_points - viewpoint.position).sum(1)
        distances_m = np.concatenate([[np.inf] * len(self._panels), box_distances_m.repeat(6)])
        return list(indices[np.argsort(-distances_m[indices], kind="stable")].tolist())


def _paint_panels(room: Room, rng: np.random.Generator) -> list[_Panel]:
    along_x, along_y, up = np.diag([room.length_m, room.width_m, ROOM_HEIGHT_M])
    floor = decor.paint_floor(rng, room.length_m, room.width_m)
    ceiling = decor.paint_ceiling(rng, room.length_m, room.width_m)
    panels = [_Panel(floor, along_y, along_x, -along_y), _Panel(ceiling, up, along_x, along_y)]
    wall_color = 135 + sample_color(rng) * 0.45
    # Seen from inside, each wall runs from left to right. The first is at x = length_m.
    corner = along_x + along_y + up
    for index, right in enumerate((-along_y, -along_x, along_y, along_x)):
        length_m = float(np.linalg.norm(right))
        has_poster = room.has_poster and index == 0
        texture = decor.paint_wall(rng, length_m, wall_color, has_poster=has_poster)
        panels.append(_Panel(texture, corner, right, -up))
        corner = corner + right
    return panels


def _clip_polygon(polygon: list[list[float]]) -> list[list[float]]:
    """Sutherland-Hodgman clipping. A vertex has three coordinates and then a margin per plane."""
    for plane in range(3, len(polygon[0])):
        if all(vertex[plane] >= 0 for vertex in polygon):
            continue
        clipped = []
        for start, end in zip(polygon, polygon[1:] + polygon[:1], strict=True):
            if start[plane] >= 0:
                clipped.append(start)
            if (start[plane] >= 0) != (end[plane] >= 0):
                fraction = start[plane] / (start[plane] - end[plane])
                clipped.append([a + (b - a) * fraction for a, b in zip(start, end, strict=True)])
        polygon = clipped
    return polygon


def _draw_panel(canvas: Canvas, panel: _Panel, pixels: Array, plane_index: int) -> None:
    left, top = np.maximum(np.floor(pixels.min(0)), 0).astype(int).tolist()
    right, bottom = (np.ceil(pixels.max(0)).astype(int) + 1).tolist()
    region = canvas.bgr[top:bottom, left:right]
    if not region.size:
        return
    row_count, column_count = panel.texture.shape[:2]
    texel_to_offset = np.array(
        [
            panel.right / (column_count - 1),
            panel.down / (row_count - 1),
            panel.origin - canvas.viewpoint.position,
        ]
    ).T
    homography = [[1, 0, -left], [0, 1, -top], [0, 0, 1]] @ canvas.viewpoint.projection
    warped = cv2.warpPerspective(
        panel.texture,
        homography @ texel_to_offset,
        region.shape[1::-1],
        # Replicating the border would take twice as long.
        borderValue=panel.texture[-1, 0].tolist(),
    )
    mask = canvas.plane_indices[top:bottom, left:right] == plane_index
    cv2.copyTo(warped, mask.view(np.uint8), region)
