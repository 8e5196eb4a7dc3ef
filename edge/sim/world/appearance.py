"""Random bodies, faces and clothes. They share no mesh, texture or code with the training data."""

import colorsys
from dataclasses import dataclass

import numpy as np

from edge.common.arrays import Array
from edge.sim.world.skeleton import Bone, Physique
from edge.sim.world.surface import (
    Section,
    Surface,
    build_ellipsoid_sections,
    join_surfaces,
    loft_surface,
    select_points,
)

# The distance between points, in statures. An arm is denser, since it can be nearer to the camera.
BODY_SPACING = 0.0036
ARM_SPACING = 0.0027

# In statures, in the frames that `Bone` describes.
# fmt: off
TORSO_SECTIONS = (
    (-0.05, 0, 0, 0), (-0.04, 0.04, 0.06, 0), (-0.01, 0.062, 0.095, -0.005),
    (0.04, 0.064, 0.093, -0.003), (0.1, 0.058, 0.082, 0.003), (0.16, 0.062, 0.086, 0.005),
    (0.22, 0.068, 0.093, 0.006), (0.27, 0.056, 0.1, 0), (0.303, 0.04, 0.098, -0.005),
    (0.322, 0.033, 0.052, -0.007), (0.333, 0.03, 0.032, -0.006),
)
NECK_SECTIONS = ((0.32, 0.031, 0.033, -0.005), (0.35, 0.028, 0.029, 0), (0.39, 0.03, 0.03, 0))
SKIRT_SECTIONS = ((-0.22, 0.09, 0.12, 0), (-0.02, 0.072, 0.106, 0), (0.08, 0.062, 0.088, 0))
UPPER_ARM_SECTIONS = (
    (-0.192, 0, 0, 0), (-0.186, 0.017, 0.017, 0), (-0.172, 0.023, 0.023, 0),
    (-0.09, 0.028, 0.026, 0), (-0.02, 0.031, 0.029, 0), (0.008, 0.025, 0.024, 0), (0.022, 0, 0, 0),
)
FOREARM_SECTIONS = (
    (-0.155, 0.014, 0.012, 0), (-0.125, 0.017, 0.015, 0), (-0.04, 0.025, 0.024, 0),
    (0, 0.023, 0.023, 0), (0.014, 0.016, 0.016, 0), (0.02, 0, 0, 0),
)
PALM_SECTIONS = (
    (-0.066, 0, 0, 0), (-0.06, 0.022, 0.009, 0), (-0.03, 0.024, 0.011, 0), (0, 0.015, 0.012, 0),
    (0.01, 0, 0, 0),
)
THIGH_SECTIONS = (
    (-0.262, 0, 0, 0), (-0.252, 0.026, 0.026, 0), (-0.23, 0.034, 0.033, 0),
    (-0.12, 0.047, 0.043, 0), (-0.03, 0.054, 0.049, 0), (0.02, 0.04, 0.038, 0),
)
SHIN_SECTIONS = (
    (-0.245, 0.021, 0.019, 0), (-0.19, 0.024, 0.022, 0), (-0.08, 0.036, 0.033, -0.005),
    (0, 0.033, 0.032, 0), (0.018, 0.024, 0.024, 0), (0.027, 0, 0, 0),
)
FOOT_SECTIONS = (
    (-0.04, 0.078, 0.029, 0.04), (-0.026, 0.078, 0.029, 0.04), (-0.012, 0.06, 0.025, 0.024),
    (0.008, 0.03, 0.022, 0), (0.012, 0, 0, 0),
)
# In head heights, from the point of the neck's axis that is level with the chin.
HEAD_SECTIONS = (
    (-0.01, 0, 0, 0.28), (0.02, 0.14, 0.12, 0.25), (0.13, 0.3, 0.24, 0.13),
    (0.33, 0.39, 0.3, 0.05), (0.55, 0.42, 0.325, 0.02), (0.75, 0.41, 0.32, 0.01),
    (0.9, 0.3, 0.24, 0), (0.98, 0.15, 0.12, 0), (1, 0, 0, 0),
)
NOSE_SECTIONS = ((0.27, 0, 0, 0.44), (0.31, 0.09, 0.075, 0.44), (0.52, 0.03, 0.03, 0.42))
LONG_HAIR_SECTIONS = ((-0.45, 0.34, 0.34, -0.14), (0.1, 0.38, 0.37, -0.06), (0.7, 0.44, 0.36, 0))
# fmt: on

# BGR.
LIGHTEST_SKIN = np.array([180, 200, 238])
DARKEST_SKIN = np.array([45, 62, 98])
HAIR_COLORS = ((22, 22, 25), (28, 38, 55), (40, 65, 100), (95, 150, 185), (160, 160, 165))
TROUSER_COLORS = ((105, 68, 45), (38, 35, 35), (150, 112, 82), (110, 140, 160), (88, 86, 85))


@dataclass(frozen=True, kw_only=True)
class Appearance:
    """A clothed body.

    Attributes:
        surfaces: One for each bone. Both sides of the body share it.
        shin_radius_m: At the height of a lidar, with the trousers.
    """

    physique: Physique
    surfaces: dict[Bone, Surface]
    shin_radius_m: float


def sample_appearance(rng: np.random.Generator, *, is_child: bool = False) -> Appearance:
    """Return an adult of 1.5 to 1.95 m, or a child of 1.1 to 1.45 m."""
    adult_stature_m = float(np.clip(rng.normal(1.71, 0.095), 1.5, 1.95))
    physique = Physique(
        stature_m=rng.uniform(1.1, 1.45) if is_child else adult_stature_m,
        girth=rng.uniform(0.9, 1.05 if is_child else 1.2),
        stance_ratio=rng.uniform(1.0, 1.8),
        foot_stagger_m=rng.normal(0, 0.035),
        arm_spread_m=rng.uniform(0.04, 0.1),
        hanging_reach=rng.uniform(0.96, 0.995),
    )
    builder = _BodyBuilder(physique, rng)
    surfaces = builder.build_upper_body() | builder.build_legs() | {Bone.HEAD: builder.build_head()}
    shin_radius_m = 0.026 * physique.scale_m * physique.girth * builder.shin_looseness
    return Appearance(physique=physique, surfaces=surfaces, shin_radius_m=shin_radius_m)


def sample_color(rng: np.random.Generator, *, max_saturation: float = 0.75) -> Array:
    """Return the BGR color of a fabric or a paint."""
    saturation = max_saturation * rng.random() ** 1.3
    rgb = colorsys.hsv_to_rgb(rng.random(), saturation, rng.uniform(0.15, 0.92))
    return np.array(rgb[::-1]) * 255


class _BodyBuilder:
    def __init__(self, physique: Physique, rng: np.random.Generator) -> None:
        self._physique = physique
        self._rng = rng
        self._scale_m = physique.scale_m
        self._skin = LIGHTEST_SKIN + (DARKEST_SKIN - LIGHTEST_SKIN) * rng.random() ** 1.4
        self._top = sample_color(rng)
        self._second_color = sample_color(rng)
        self._pattern = rng.choice(
            ["plain", "stripes", "checks", "jacket"], p=(0.5, 0.15, 0.1, 0.25)
        )
        self._trousers = rng.choice(TROUSER_COLORS) * rng.uniform(0.75, 1.2)
        self._legwear = rng.choice(["trousers", "shorts", "skirt"], p=(0.78, 0.1, 0.12))
        self.shin_looseness = rng.uniform(1.05, 1.3) if self._legwear == "trousers" else 1.0

    def build_upper_body(self) -> dict[Bone, Surface]:
        rng = self._rng
        looseness = rng.uniform(1.0, 1.1)
        torso = self._loft(TORSO_SECTIONS, self._top, looseness)
        self._print_pattern(torso)
        x, y, z = torso.positions / self._scale_m
        if self._pattern == "jacket":
            torso.colors[(x > 0) & (np.abs(y) < rng.uniform(0.015, 0.04))] = self._second_color
        hem = rng.uniform(-0.01, 0.07)
        torso.colors[z < hem] = self._trousers
        torso.colors[(z < hem) & (z > hem - 0.01)] *= 0.55
        neck = self._loft(NECK_SECTIONS, self._skin * 0.82)
        torso.colors[np.hypot(y / 0.036, (z - 0.335) / np.where(x > 0, 0.03, 0.005)) < 1] = (
            self._skin * 0.9
        )
        parts = [self._add_folds(torso), neck]
        if self._legwear == "skirt":
            parts.append(self._add_folds(self._loft(SKIRT_SECTIONS, self._trousers, looseness)))

        has_long_sleeves = rng.random() < 0.55
        upper_arm = self._loft(UPPER_ARM_SECTIONS, self._top, looseness, ARM_SPACING)
        forearm = self._loft(FOREARM_SECTIONS, self._skin, 1 + 0.15 * has_long_sleeves, ARM_SPACING)
        sleeves = [upper_arm]
        if has_long_sleeves:
            forearm.colors[:] = self._top
            sleeves.append(forearm)
        for sleeve in sleeves:
            self._print_pattern(sleeve)
            self._add_folds(sleeve)
        if not has_long_sleeves:
            is_bare = upper_arm.positions[2] < -rng.uniform(0.06, 0.12) * self._scale_m
            upper_arm.colors[is_bare] = self._skin
        return {
            Bone.TORSO: join_surfaces(*parts),
            Bone.UPPER_ARM: upper_arm,
            Bone.FOREARM: forearm,
            Bone.RELAXED_HAND: self._build_hand(finger_lengths=(0.04, 0.044, 0.04, 0.03)),
            Bone.POINTING_HAND: self._build_hand(finger_lengths=(0.052, 0.016, 0.014, 0.012)),
        }

    def build_legs(self) -> dict[Bone, Surface]:
        thigh = self._add_folds(self._loft(THIGH_SECTIONS, self._trousers))
        shin = self._add_folds(self._loft(SHIN_SECTIONS, self._trousers, self.shin_looseness))
        if self._legwear != "trousers":
            thigh.colors[thigh.positions[2] < -0.18 * self._scale_m] = self._skin
            shin.colors[:] = self._skin
        foot = self._loft(FOOT_SECTIONS, sample_color(self._rng, max_saturation=0.4) * 0.7)
        foot.colors[foot.positions[2] < -0.031 * self._scale_m] = self._rng.choice([30, 215])
        return {Bone.THIGH: thigh, Bone.SHIN: shin, Bone.FOOT: foot}

    def build_head(self) -> Surface:
        rng = self._rng
        height_m = self._physique.head_height_m
        hair_color = rng.choice(HAIR_COLORS, p=(0.35, 0.3, 0.15, 0.1, 0.1)) * rng.uniform(0.8, 1.2)

        def loft(
            sections: tuple[Section, ...] | list[Section],
            color: Array,
            offset: tuple[float, float, float] = (0, 0, 0),
            girth: float = 1.0,
        ) -> Surface:
            spacing_m = ARM_SPACING * self._scale_m
            return loft_surface(
                sections, color, scale_m=height_m, spacing_m=spacing_m, offset=offset, girth=girth
            )

        head = loft(HEAD_SECTIONS, self._skin)
        x, y, z = head.positions / height_m
        y = np.abs(y)
        is_face = x > 0.2
        eye_distance = np.hypot((y - 0.14) / 1.6, z - 0.5)
        head.colors[is_face & (eye_distance < 0.065)] *= 0.76
        head.colors[is_face & (eye_distance < 0.028)] = (150, 150, 160)
        head.colors[is_face & (np.hypot(y - 0.14, z - 0.5) < 0.032)] = (30, 28, 32)
        is_eyebrow = is_face & (np.abs(z - 0.595) < 0.02) & (np.abs(y - 0.15) < 0.1)
        head.colors[is_eyebrow] = hair_color * 0.7
        head.colors[is_face & (np.hypot(y / 3.6, z - 0.185) < 0.032)] *= (0.58, 0.55, 0.78)
        if rng.random() < 0.15:
            is_beard = (x > 0) & (z < 0.12 + y * 0.6)
            head.colors[is_beard] = (head.colors[is_beard] + hair_color) / 2
        nose = loft(NOSE_SECTIONS, self._skin)
        nose.colors[nose.positions[2] < 0.3 * height_m] *= 0.65
        ear_sections = build_ellipsoid_sections(0.06, 0.04, 0.12)
        ears = [loft(ear_sections, self._skin * 0.9, (0, y, 0.45)) for y in (-0.33, 0.33)]

        hair = loft(HEAD_SECTIONS, hair_color, (-0.02, 0, 0.03), rng.uniform(1.06, 1.16))
        x, _, z = hair.positions / height_m
        hairline = np.interp(x, (-0.2, -0.05, 0.15, 0.3), (0.2, 0.55, 0.55, rng.uniform(0.7, 0.82)))
        hair = select_points(hair, z > hairline)
        if rng.random() < 0.35:
            long_hair = loft(LONG_HAIR_SECTIONS, hair_color)
            x, _, z = long_hair.positions / height_m
            is_kept = (x < 0.1) & (z > rng.uniform(-0.45, 0.1))
            # The inner side of the hair shows beside the neck.
            outer = select_points(long_hair, is_kept)
            inner = select_points(long_hair, is_kept)
            inner.points[4:] *= -1
            hair = join_surfaces(hair, outer, inner)
        return join_surfaces(head, nose, *ears, self._add_folds(hair))

    def _build_hand(self, finger_lengths: tuple[float, ...]) -> Surface:
        """`finger_lengths` start with the index finger's, and are in statures."""
        digits = [
            (0.015 - 0.0105 * index, -0.056, length) for index, length in enumerate(finger_lengths)
        ]
        thumb = (0.026, -0.024, 0.034)
        parts = [self._loft(PALM_SECTIONS, self._skin, spacing=ARM_SPACING)]
        for x, z, length in (*digits, thumb):
            radius = 0.0058
            sections = (
                (z - length, 0, 0, x),
                (z - length + radius, radius * 0.85, radius, x),
                (z + radius, radius, radius * 1.3, x * 0.85),
            )
            parts.append(self._loft(sections, self._skin * 0.95, spacing=ARM_SPACING))
        return join_surfaces(*parts)

    def _loft(
        self,
        sections: tuple[Section, ...],
        color: Array,
        looseness: float = 1.0,
        spacing: float = BODY_SPACING,
    ) -> Surface:
        return loft_surface(
            sections,
            color,
            scale_m=self._scale_m,
            spacing_m=spacing * self._scale_m,
            girth=self._physique.girth * looseness,
        )

    def _print_pattern(self, surface: Surface) -> None:
        _, y, z = surface.positions
        is_stripe = np.sin(z * 90) > 0.2
        if self._pattern == "stripes":
            surface.colors[is_stripe] = self._second_color
        elif self._pattern == "checks":
            surface.colors[is_stripe] *= 0.7
            surface.colors[np.sin(y * 90) > 0.2] *= 0.7

    def _add_folds(self, surface: Surface) -> Surface:
        """Shade `surface` in place with creases, and return it."""
        wave_vectors = self._rng.normal(0, (35, 45, 40), (5, 3)).astype(np.float32)
        waves = np.sin(wave_vectors @ surface.positions + wave_vectors[:, :1])
        shading = 1 + 0.09 * waves[0] * waves[1] + 0.08 * waves[2] * waves[3] + 0.03 * waves[4]
        surface.colors[:] *= shading[:, None]
        return surface
