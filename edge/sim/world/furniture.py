"""Random furniture made of boxes, and its arrangement in a room."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from edge.sim.world.appearance import sample_color
from edge.sim.world.room import Box, Room
from firmware_bridge.geometry import Point

WOOD_COLORS = ((60, 95, 140), (110, 155, 195), (38, 52, 78), (220, 222, 225), (50, 50, 52))
# One attempt to add a piece is made for each of this much floor.
FLOOR_AREA_PER_PIECE_M2 = 3.0
WALL_GAP_M = 0.03
MIN_GAP_BETWEEN_PIECES_M = 0.1

# A piece is centered on the origin, with its back toward -x.
type Piece = list[Box]
type PieceBuilder = Callable[[np.random.Generator], Piece]


def build_table(rng: np.random.Generator) -> Piece:
    return _build_legged_top(rng, rng.uniform(0.6, 0.8), rng.uniform(0.7, 1.3), 0.74, 0.05)


def build_low_table(rng: np.random.Generator) -> Piece:
    return _build_legged_top(rng, rng.uniform(0.45, 0.6), rng.uniform(0.5, 0.9), 0.42, 0.045)


def build_chair(rng: np.random.Generator) -> Piece:
    boxes = _build_legged_top(rng, 0.42, 0.42, 0.45, 0.035)
    return [*boxes, Box((-0.21, -0.21, 0.45), (-0.18, 0.21, 0.9), boxes[0].color)]


def build_armchair(rng: np.random.Generator) -> Piece:
    return _build_upholstered_seat(rng, half_width_m=0.4)


def build_sofa(rng: np.random.Generator) -> Piece:
    return _build_upholstered_seat(rng, half_width_m=rng.uniform(0.7, 1))


def build_carton(rng: np.random.Generator) -> Piece:
    x, y = rng.uniform(0.13, 0.28, 2)
    color = tuple(np.array([95, 140, 180]) * rng.uniform(0.7, 1.1))
    return [Box((-x, -y, 0), (x, y, rng.uniform(0.25, 0.6)), color)]


def build_cabinet(rng: np.random.Generator) -> Piece:
    y = rng.uniform(0.3, 0.6)
    height_m = rng.uniform(0.6, 1.9)
    color = _sample_wood_color(rng)
    door_color = tuple(channel * 0.88 for channel in color)
    doors = [
        Box((0.2, left, 0.08), (0.22, left + y - 0.04, height_m - 0.03), door_color)
        for left in (0.03 - y, 0.01)
    ]
    return [Box((-0.22, -y, 0), (0.2, y, height_m), color), *doors]


def build_floor_lamp(rng: np.random.Generator) -> Piece:
    metal = (55.0, 55.0, 55.0)
    height_m = rng.uniform(1.3, 1.7)
    return [
        Box((-0.12, -0.12, 0), (0.12, 0.12, 0.03), metal),
        Box((-0.015, -0.015, 0.03), (0.015, 0.015, height_m - 0.25), metal),
        Box((-0.14, -0.14, height_m - 0.25), (0.14, 0.14, height_m), (190, 225, 240)),
    ]


# These can stand in the middle of a room.
FREESTANDING_BUILDERS = (build_table, build_low_table, build_chair, build_armchair, build_carton)
WALL_BUILDERS = (*FREESTANDING_BUILDERS, build_sofa, build_cabinet, build_cabinet, build_floor_lamp)


def position_piece(piece: Piece, center: Point, quarter_turn_count: int) -> Piece:
    """Return `piece` turned counterclockwise and moved to `center`."""
    rotation = 1j**quarter_turn_count
    boxes = []
    for box in piece:
        corners = [complex(*corner[:2]) * rotation + complex(*center) for corner in box[:2]]
        min_x, max_x = sorted(corner.real for corner in corners)
        min_y, max_y = sorted(corner.imag for corner in corners)
        boxes.append(Box((min_x, min_y, box.lower[2]), (max_x, max_y, box.upper[2]), box.color))
    return boxes


def furnish_room(
    room: Room, rng: np.random.Generator, free_points: Sequence[Point], clearance_m: float
) -> Room:
    """Return `room` with more furniture, all at least `clearance_m` from each of `free_points`."""
    for _ in range(round(room.length_m * room.width_m / FLOOR_AREA_PER_PIECE_M2)):
        is_freestanding = rng.random() < 0.25
        builders: Sequence[PieceBuilder] = (
            FREESTANDING_BUILDERS if is_freestanding else WALL_BUILDERS
        )
        piece = builders[int(rng.integers(len(builders)))](rng)
        quarter_turn_count = int(rng.integers(4))
        x = rng.uniform(0, room.length_m)
        y = rng.uniform(0, room.width_m)
        if not is_freestanding:
            offset_m = WALL_GAP_M - min(box.lower[0] for box in piece)
            centers = [
                (offset_m, y),
                (x, offset_m),
                (room.length_m - offset_m, y),
                (x, room.width_m - offset_m),
            ]
            x, y = centers[quarter_turn_count]
        piece = position_piece(piece, (x, y), quarter_turn_count)
        outline = compute_outline(piece)
        is_clear = all(outline.measure_distance_m(point) >= clearance_m for point in free_points)
        if is_clear and _fits_in_room(outline, room):
            room = replace(room, boxes=(*room.boxes, *piece))
    return room


def compute_outline(piece: Piece) -> Box:
    """Return the smallest box that contains `piece`."""
    min_x, min_y, min_z = np.min([box.lower for box in piece], 0).tolist()
    max_x, max_y, max_z = np.max([box.upper for box in piece], 0).tolist()
    return Box((min_x, min_y, min_z), (max_x, max_y, max_z), piece[0].color)


def _fits_in_room(outline: Box, room: Room) -> bool:
    lower = outline.lower[:2]
    upper = outline.upper[:2]
    if min(map(room.measure_wall_distance_m, (lower, upper))) < 0:
        return False
    bounds = room.box_bounds[:, :, :2]
    gaps_m = np.maximum(bounds[:, 0] - upper, lower - bounds[:, 1]).max(1)
    return bool((gaps_m > MIN_GAP_BETWEEN_PIECES_M).all())


def _sample_wood_color(rng: np.random.Generator) -> tuple[float, ...]:
    return tuple(rng.choice(WOOD_COLORS) * rng.uniform(0.85, 1.1))


def _build_legged_top(
    rng: np.random.Generator, depth_m: float, width_m: float, height_m: float, leg_width_m: float
) -> Piece:
    color = _sample_wood_color(rng)
    x = depth_m / 2
    y = width_m / 2
    underside_m = height_m - 0.05
    legs = [
        Box((leg_x, leg_y, 0), (leg_x + leg_width_m, leg_y + leg_width_m, underside_m), color)
        for leg_x, leg_y in itertools.product((-x, x - leg_width_m), (-y, y - leg_width_m))
    ]
    return [Box((-x, -y, underside_m), (x, y, height_m), color), *legs]


def _build_upholstered_seat(rng: np.random.Generator, half_width_m: float) -> Piece:
    color = sample_color(rng, max_saturation=0.5)
    frame_color = tuple(color * 0.85)
    inner_m = half_width_m - 0.14
    return [
        Box((-0.2, -inner_m, 0.04), (0.38, inner_m, 0.28), frame_color),
        Box((-0.2, -inner_m, 0.28), (0.4, inner_m, 0.43), tuple(color)),
        Box((-0.4, -inner_m, 0.04), (-0.2, inner_m, 0.85), tuple(color)),
        Box((-0.4, inner_m, 0.04), (0.4, half_width_m, 0.6), frame_color),
        Box((-0.4, -half_width_m, 0.04), (0.4, -inner_m, 0.6), frame_color),
    ]
