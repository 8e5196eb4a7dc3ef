"""Random textures for a room's floor, walls and ceiling."""

import math

import cv2
import numpy as np

from edge.common.arrays import Array
from edge.geometry.camera import CameraModel
from edge.people.anatomy import Side
from edge.sim.render.canvas import Canvas, Lighting, build_viewpoint
from edge.sim.render.people import draw_person
from edge.sim.world.appearance import sample_appearance, sample_color
from edge.sim.world.room import ROOM_HEIGHT_M
from edge.sim.world.skeleton import ArmAim, Posture, build_rotation
from firmware_bridge.geometry import Pose

TEXELS_PER_M = 100
FLOOR_COLORS = ((85, 125, 165), (60, 85, 120), (150, 155, 158), (120, 160, 190), (95, 92, 90))
POSTER_HEIGHT_RANGE_M = (0.8, 1.4)
POSTER_ASPECT_RATIO = 0.7


class _Texture:
    """A BGR image that is painted in meters, from its top left corner."""

    def __init__(self, width_m: float, height_m: float, color: Array) -> None:
        self.bgr = np.empty((_to_texels(height_m), _to_texels(width_m), 3), np.uint8)
        self.fill_rectangle(0, 0, width_m, height_m, color)

    def fill_rectangle(
        self, left_m: float, top_m: float, width_m: float, height_m: float, color: Array
    ) -> None:
        corner = (_to_texels(left_m), _to_texels(top_m))
        opposite = (_to_texels(left_m + width_m), _to_texels(top_m + height_m))
        cv2.rectangle(self.bgr, corner, opposite, color.tolist(), cv2.FILLED)

    def paste_image(self, left_m: float, top_m: float, bgr: Array) -> None:
        region = self.bgr[_to_texels(top_m) :, _to_texels(left_m) :][: len(bgr), : bgr.shape[1]]
        region[:] = bgr[: len(region), : region.shape[1]]

    def apply_uneven_light(self, rng: np.random.Generator, brightness: float) -> Array:
        """Return the image with smooth variations of brightness."""
        light = np.clip(rng.normal(160 * brightness, 11, (3, 5, 1)), 0, 255).astype(np.uint8)
        size_px = self.bgr.shape[1::-1]
        gains = cv2.resize(light.repeat(3, 2), size_px, interpolation=cv2.INTER_LINEAR)
        return cv2.multiply(self.bgr, gains, scale=1 / 160)


def paint_floor(rng: np.random.Generator, length_m: float, width_m: float) -> Array:
    """Return boards or tiles, sometimes with a rug."""
    color = rng.choice(FLOOR_COLORS) * rng.uniform(0.8, 1.15)
    texture = _Texture(length_m, width_m, color * 0.7)
    tile_length_m, tile_width_m = rng.choice([(1.6, 0.16), (0.5, 0.5), (1.2, 0.25)])
    for top_m in np.arange(0, width_m, tile_width_m):
        first_left_m = 0 if tile_length_m == tile_width_m else -rng.uniform(0, tile_length_m)
        for left_m in np.arange(first_left_m, length_m, tile_length_m):
            shade = color * rng.uniform(0.9, 1.1)
            texture.fill_rectangle(left_m, top_m, tile_length_m - 0.02, tile_width_m - 0.02, shade)
    if rng.random() < 0.5:
        left_m, top_m = rng.uniform(0.1, 0.5, 2) * (length_m, width_m)
        texture.fill_rectangle(left_m, top_m, 2, 1.4, sample_color(rng))
        texture.fill_rectangle(left_m + 0.15, top_m + 0.15, 1.7, 1.1, sample_color(rng))
    return cv2.blur(texture.apply_uneven_light(rng, 1.0), (3, 3))


def paint_ceiling(rng: np.random.Generator, length_m: float, width_m: float) -> Array:
    """Return a white ceiling with a lamp."""
    texture = _Texture(length_m, width_m, np.full(3, rng.uniform(185, 225)))
    texture.fill_rectangle(length_m / 2 - 0.3, width_m / 2 - 0.3, 0.6, 0.6, np.full(3, 255))
    return texture.apply_uneven_light(rng, 1.0)


def paint_wall(
    rng: np.random.Generator, length_m: float, color: Array, *, has_poster: bool
) -> Array:
    """Return a wall with a baseboard and a row of doors, windows, shelves and pictures."""
    texture = _Texture(length_m, ROOM_HEIGHT_M, color)
    texture.fill_rectangle(0, ROOM_HEIGHT_M - 0.09, length_m, 0.09, np.full(3, 225))
    painters = (_paint_door, _paint_window, _paint_shelves, _paint_picture, _paint_picture)
    left_m = rng.uniform(0.1, 0.8)
    while left_m < length_m - 1:
        if has_poster and left_m > length_m / 2 - 1.5:
            painter = _paint_poster
            has_poster = False
        else:
            painter = painters[rng.integers(len(painters))]
        left_m += painter(texture, rng, left_m) + rng.uniform(0.2, 1.1)
    return texture.apply_uneven_light(rng, rng.uniform(0.8, 1.05))


# Each of these paints one item from `left_m` on, and returns its width.


def _paint_door(texture: _Texture, rng: np.random.Generator, left_m: float) -> float:
    color = sample_color(rng, max_saturation=0.35)
    top_m = ROOM_HEIGHT_M - 2.1
    texture.fill_rectangle(left_m, top_m, 0.95, 2.1, np.full(3, 228))
    texture.fill_rectangle(left_m + 0.07, top_m + 0.07, 0.81, 2.03, color)
    for panel_top_m in (top_m + 0.2, top_m + 1.15):
        texture.fill_rectangle(left_m + 0.2, panel_top_m, 0.55, 0.75, color * 0.88)
    texture.fill_rectangle(left_m + 0.1, top_m + 1.03, 0.12, 0.03, np.full(3, 60))
    return 0.95


def _paint_window(texture: _Texture, rng: np.random.Generator, left_m: float) -> float:
    pane_width_m = rng.uniform(0.4, 0.65)
    width_m = 2 * pane_width_m + 0.18
    texture.fill_rectangle(left_m, 0.45, width_m, 1.25, np.full(3, 215))
    for pane_left_m in (left_m + 0.06, left_m + pane_width_m + 0.12):
        texture.fill_rectangle(pane_left_m, 0.51, pane_width_m, 1.13, np.array([255, 243, 228]))
        texture.fill_rectangle(pane_left_m, 1.35, pane_width_m, 0.29, np.array([170, 205, 175]))
    curtain_color = sample_color(rng)
    for index in range(6):
        shade = curtain_color * (0.8 + 0.2 * (index % 2))
        texture.fill_rectangle(left_m + width_m + index * 0.05 - 0.1, 0.35, 0.05, 1.9, shade)
    return width_m + 0.2


def _paint_shelves(texture: _Texture, rng: np.random.Generator, left_m: float) -> float:
    width_m = rng.uniform(0.6, 1.1)
    for shelf_top_m in np.arange(0.9, rng.uniform(1.2, 2.4), 0.36):
        texture.fill_rectangle(left_m, shelf_top_m, width_m, 0.03, np.array([50, 75, 110]))
        for book_left_m in np.arange(left_m, left_m + width_m * rng.uniform(0.5, 0.95), 0.05):
            height_m = rng.uniform(0.16, 0.29)
            color = sample_color(rng)
            texture.fill_rectangle(book_left_m, shelf_top_m - height_m, 0.035, height_m, color)
    return width_m


def _paint_picture(texture: _Texture, rng: np.random.Generator, left_m: float) -> float:
    width_m, height_m = rng.uniform(0.35, 0.9, 2)
    top_m = rng.uniform(0.5, 0.9)
    texture.fill_rectangle(left_m, top_m, width_m, height_m, sample_color(rng) * 0.5)
    blobs = np.array([sample_color(rng) for _ in range(16)], np.uint8).reshape(4, 4, 3)
    size_px = (_to_texels(width_m - 0.06), _to_texels(height_m - 0.06))
    texture.paste_image(left_m + 0.035, top_m + 0.035, cv2.resize(blobs, size_px))
    return float(width_m)


def _paint_poster(texture: _Texture, rng: np.random.Generator, left_m: float) -> float:
    """Paint a full-length picture of a person who points at the floor."""
    height_m = rng.uniform(*POSTER_HEIGHT_RANGE_M)
    width_m = height_m * POSTER_ASPECT_RATIO
    size_px = (_to_texels(width_m), _to_texels(height_m))
    intrinsic_matrix = CameraModel(hfov_deg=24).get_intrinsic_matrix(*size_px)
    canvas = Canvas(
        viewpoint=build_viewpoint(
            np.array([-3.4, 0, 0.95]), build_rotation(0), intrinsic_matrix, size_px
        ),
        lighting=Lighting(0.8, np.array([-0.25, 0.1, 0.2])),
        bgr=_Texture(width_m, height_m, 140 + sample_color(rng) * 0.45).bgr,
        plane_indices=np.zeros(size_px[::-1], np.uint8),
        planes=np.zeros((1, 3), np.float32),
    )
    side = Side(int(rng.integers(2)))
    aim = ArmAim(
        side=side,
        target=(-0.8, -1.3 * side.sign, 0),
        ray_origin=0.5,
        is_through_wrist=False,
        elbow_flexion_rad=0.1,
        raise_fraction=1,
    )
    posture = Posture(pose=Pose(0, 0.12 * side.sign, math.pi), aim=aim)
    draw_person(canvas, sample_appearance(rng), posture)
    texture.paste_image(left_m, rng.uniform(0.4, 0.7), canvas.bgr)
    return width_m


def _to_texels(length_m: float) -> int:
    return round(length_m * TEXELS_PER_M)
