"""Surfaces as dense sets of colored points, from which the parts of a body are built."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.common.arrays import Array

# A cross-section: z, the half-depth along x, the half-width along y, and the center's x.
type Section = tuple[float, float, float, float]

PROFILE_SAMPLE_COUNT = 96
SMOOTHING_KERNEL = np.array([1, 2, 3, 2, 1]) / 9


@dataclass(frozen=True, kw_only=True)
class Surface:
    """The points of one rigid part, in its own frame.

    Attributes:
        points: Shape (7, point_count). The rows are the position in meters, 1, and the normal.
        colors: BGR from 0 to 255, of shape (point_count, 3).
        spacing_m: The largest distance between neighboring points.
    """

    points: Array
    colors: Array
    spacing_m: float

    @property
    def positions(self) -> Array:
        """A view of shape (3, point_count)."""
        return self.points[:3]


def loft_surface(
    sections: Sequence[Section],
    color: Array,
    *,
    scale_m: float,
    spacing_m: float,
    girth: float = 1.0,
    offset: tuple[float, float, float] = (0, 0, 0),
) -> Surface:
    """Return a surface of one color through elliptical cross-sections.

    Args:
        sections: In units of `scale_m`, in ascending order of z. A radius of 0 closes an end.
        girth: Multiplies the radii.
        offset: Moves the surface, in units of `scale_m`.
    """
    profile_m = _smooth_profile(np.array(sections) * (1, girth, girth, 1) * scale_m)
    step_lengths_m = np.hypot(np.diff(profile_m[0]), np.abs(np.diff(profile_m[1:])).max(0))
    arc_m = np.concatenate([[0], step_lengths_m.cumsum()])
    ring_arc_m = np.linspace(0, arc_m[-1], math.ceil(arc_m[-1] / spacing_m) + 1)
    rings = np.array([np.interp(ring_arc_m, arc_m, row) for row in profile_m], np.float32)
    counts = np.ceil(math.tau * rings[1:3].max(0) / spacing_m).astype(int) + 1
    z, half_depth, half_width, center_x = np.repeat(rings, counts, 1)
    dz, d_depth, d_width, _ = np.repeat(np.gradient(rings, axis=1), counts, 1)
    index_in_ring = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    angle = (math.tau * index_in_ring / np.repeat(counts, counts)).astype(np.float32)
    cos = np.cos(angle)
    sin = np.sin(angle)
    slope = half_width * d_depth * cos**2 + half_depth * d_width * sin**2
    normals = np.array([half_width * cos * dz, half_depth * sin * dz, -slope])
    normals /= np.linalg.norm(normals, axis=0) + 1e-12
    positions = np.array([center_x + half_depth * cos, half_width * sin, z])
    positions += np.array(offset, np.float32)[:, None] * scale_m
    return Surface(
        points=np.vstack([positions, np.ones_like(z), normals]),
        colors=np.tile(color.astype(np.float32), (len(z), 1)),
        spacing_m=spacing_m,
    )


def build_ellipsoid_sections(
    half_depth: float, half_width: float, half_height: float
) -> list[Section]:
    """Return the sections of an ellipsoid around the origin."""
    latitudes = np.linspace(-math.pi / 2, math.pi / 2, 9)
    return [
        (half_height * math.sin(a), half_depth * math.cos(a), half_width * math.cos(a), 0)
        for a in latitudes
    ]


def join_surfaces(*surfaces: Surface) -> Surface:
    """Return the union of surfaces that share a frame."""
    return Surface(
        points=np.hstack([surface.points for surface in surfaces]),
        colors=np.vstack([surface.colors for surface in surfaces]),
        spacing_m=max(surface.spacing_m for surface in surfaces),
    )


def select_points(surface: Surface, mask: Array) -> Surface:
    """Return the points of `surface` for which `mask` is true."""
    return Surface(
        points=surface.points[:, mask], colors=surface.colors[mask], spacing_m=surface.spacing_m
    )


def _smooth_profile(sections_m: Array) -> Array:
    """Resample the sections to shape (4, n), and round the corners between them."""
    indices = np.linspace(0, len(sections_m) - 1, PROFILE_SAMPLE_COUNT)
    padded_indices = np.concatenate([[0] * 4, indices, [indices[-1]] * 4])
    rows = [np.interp(padded_indices, np.arange(len(sections_m)), row) for row in sections_m.T]
    return np.array([np.convolve(row, SMOOTHING_KERNEL, "valid") for row in rows])
