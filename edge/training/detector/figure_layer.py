"""Places cut-out figures on the floor in front of random cameras, most of them low."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from edge.geometry.pyramid import ImagePyramid
from edge.training.detector.archives import (
    FIGURE_HEIGHT_PX,
    FIGURE_WIDTH_PX,
    FigureKind,
    ImageArchive,
)
from edge.training.detector.sampling import (
    create_pixel_grid,
    expand_to_grid,
    sample_elements,
    sample_flags,
    sample_log_uniform,
    sample_signs,
    sample_uniform,
)

LOW_CAMERA_PROBABILITY = 0.65
LOW_HEIGHT_RANGE_M = (0.08, 0.4)
HIGH_HEIGHT_RANGE_M = (0.4, 2.3)
LOW_PITCH_RANGE_DEG = (-28, 10)
HFOV_RANGE_DEG = (50, 105)
NARROW_HFOV_RANGE_DEG = (54, 70)
DISTANCE_RANGE_M = (0.55, 7.0)
STATURE_RANGE_M = (1.35, 1.95)
# For a person, indexed by `FigureKind`.
KIND_PROBABILITIES = (0.33, 0.4, 0, 0.27)
SWAPPED_COLORS_PROBABILITY = 0.15
# The models in the fashion photos are slimmer than most people.
WIDTH_FACTOR_RANGE = (0.88, 1.35)
ROLL_STD_RAD = 0.035
PYRAMID_LEVEL_COUNT = 4
# The least depth of a projected point, as a fraction of the figure's distance.
MIN_RELATIVE_DEPTH = 0.2


class Cameras(NamedTuple):
    """Cameras whose `projections` map (ahead, left, up) to pixels from the input's center."""

    heights_m: Tensor
    half_hfovs_rad: Tensor
    projections: Tensor


class FigureLayer(NamedTuple):
    """One figure for each frame of a batch.

    Attributes:
        colors: (batch, 3, height, width), from 0 to 1.
        alpha: (batch, height, width).
        is_in_photo: Where the figure's uncut photo covers the frame.
        u: For each pixel, its u in the figure's body view; huge behind the camera.
        v: The same for v.
        view_to_frame: (batch, 3, 3), from the body view to pixels from the input's center.
        floor_v: The v of the floor.
    """

    colors: Tensor
    alpha: Tensor
    is_in_photo: Tensor
    u: Tensor
    v: Tensor
    view_to_frame: Tensor
    floor_v: Tensor

    def project_axis_point(self, v: Tensor) -> Tensor:
        """Return the pixel (x, y) of the point (0, v) of each body view."""
        points = self.view_to_frame[..., 1] * v[:, None] + self.view_to_frame[..., 2]
        return points[:, :2] / points[:, 2:].clamp(min=MIN_RELATIVE_DEPTH)

    def compute_stature_px(self, pixels: Tensor) -> Tensor:
        """Return the length of one stature at each pixel: the root of the local area scale."""
        last_rows = torch.linalg.inv(self.view_to_frame)[:, 2]
        inverse_depths = (last_rows[:, :2] * pixels).sum(1) + last_rows[:, 2]
        area_scales: Tensor = torch.linalg.det(self.view_to_frame) * inverse_depths**3
        return area_scales.abs().sqrt().clamp(min=1)


def sample_cameras(half_sizes_px: Tensor) -> Cameras:
    """Return a camera for each frame, given half of its (width, height)."""
    count = len(half_sizes_px)
    is_low = sample_flags(count, LOW_CAMERA_PROBABILITY)
    heights_m = torch.where(
        is_low,
        sample_uniform(count, *LOW_HEIGHT_RANGE_M),
        sample_uniform(count, *HIGH_HEIGHT_RANGE_M),
    )
    # A high camera looks roughly at the waist of a person 2.5 m away.
    high_pitches_deg = ((heights_m - 1) / 2.5).atan().rad2deg() + 9 * torch.randn(count)
    low_pitches_deg = sample_uniform(count, *LOW_PITCH_RANGE_DEG)
    pitches_rad = torch.where(is_low, low_pitches_deg, high_pitches_deg).deg2rad()
    fovs_deg = torch.where(
        sample_flags(count, 0.5),
        sample_uniform(count, *HFOV_RANGE_DEG),
        sample_uniform(count, *NARROW_HFOV_RANGE_DEG),
    )
    focal_px = half_sizes_px.amax(1) / (fovs_deg.deg2rad() / 2).tan()
    sin = pitches_rad.sin()
    cos = pitches_rad.cos()
    projections = _stack_matrices(
        [[0, -focal_px, 0], [-sin * focal_px, 0, -cos * focal_px], [cos, 0, -sin]], count
    )
    return Cameras(heights_m, (half_sizes_px[:, 0] / focal_px).atan(), projections)


class FigureSampler:
    """Projects the `figures` of an archive into frames."""

    def __init__(self, figures: ImageArchive) -> None:
        pyramids = [ImagePyramid(image) for image in figures.images]
        self._levels = [
            torch.as_tensor(np.array([pyramid.get_level(index) for pyramid in pyramids]))
            for index in range(PYRAMID_LEVEL_COUNT)
        ]
        self._view_to_pixel = torch.as_tensor(figures.labels["view_to_pixel"].copy())
        self._floor_v = torch.as_tensor(figures.labels["floor_v"].copy())
        self._photo_sizes_px = torch.as_tensor(figures.labels["photo_size_px"].copy())
        self._kinds = torch.as_tensor(figures.labels["kind"].copy())
        self._object_indexes = (self._kinds == FigureKind.OBJECT).nonzero()[:, 0]
        kind_weights = torch.tensor(KIND_PROBABILITIES) / self._kinds.bincount().clamp(min=1)
        self._person_weights = kind_weights[self._kinds]

    def sample_layer(self, cameras: Cameras, is_person: Tensor, is_used: Tensor) -> FigureLayer:
        """Return a person or an object for each frame. It is transparent unless `is_used`."""
        count = len(is_person)
        people = self._person_weights.multinomial(count, replacement=True)
        indexes = torch.where(is_person, people, sample_elements(self._object_indexes, count))
        floor_v = self._floor_v[indexes]
        view_to_frame = _sample_view_to_frame(cameras, floor_v)

        x, y = create_pixel_grid()
        rows = expand_to_grid(torch.linalg.inv(view_to_frame))
        u, v, weights = (rows[:, :, 0] * x + rows[:, :, 1] * y + rows[:, :, 2]).unbind(1)
        u = u / weights.clamp(min=1e-4)
        v = v / weights.clamp(min=1e-4)

        matrices = expand_to_grid(self._view_to_pixel[indexes])
        width_factors = sample_log_uniform(count, *WIDTH_FACTOR_RANGE)
        is_fashion_model = self._kinds[indexes] == FigureKind.PHOTOGRAPHED
        width_factors = torch.where(is_fashion_model, width_factors, 1) * sample_signs(count)
        columns = matrices[:, 0, 0] * u / expand_to_grid(width_factors) + matrices[:, 0, 2]
        rows = matrices[:, 1, 1] * v + matrices[:, 1, 2]
        photo_widths_px, photo_heights_px = expand_to_grid(self._photo_sizes_px[indexes]).unbind(1)
        is_in_photo = (columns > 0) & (columns < photo_widths_px - 3)
        is_in_photo &= (rows > 0) & (rows < photo_heights_px - 3)
        steps_px = matrices[:, 0, 0, 0, 0] / view_to_frame[:, 1, 1].abs()
        # Some figures come from a blurrier level than their step requires.
        levels = steps_px.log2() + sample_uniform(count, -0.3, 1.0)
        levels = torch.where(is_used, levels.clamp(0, PYRAMID_LEVEL_COUNT - 1).long(), -1)
        bgra = self._resample_figures(indexes, levels, columns, rows)
        is_swapped = sample_flags(count, SWAPPED_COLORS_PROBABILITY)[:, None, None, None]
        colors = torch.where(is_swapped, bgra[:, :3].flip(1), bgra[:, :3])
        return FigureLayer(colors, bgra[:, 3], is_in_photo, u, v, view_to_frame, floor_v)

    def _resample_figures(
        self, indexes: Tensor, levels: Tensor, columns: Tensor, rows: Tensor
    ) -> Tensor:
        """Sample each figure from its pyramid level. `columns` and `rows` refer to level 0."""
        bgra = torch.zeros(len(indexes), 4, *columns.shape[1:])
        for level, images in enumerate(self._levels):
            (frames,) = (levels == level).nonzero(as_tuple=True)
            if len(frames) > 0:
                x = (2 * columns[frames] + 1) / FIGURE_WIDTH_PX - 1
                y = (2 * rows[frames] + 1) / FIGURE_HEIGHT_PX - 1
                bgra[frames] = functional.grid_sample(
                    images[indexes[frames]].permute(0, 3, 1, 2) / 255,
                    torch.stack([x, y], 3).clamp(-2, 2),
                    align_corners=False,
                )
        return bgra


def _sample_view_to_frame(cameras: Cameras, floor_v: Tensor) -> Tensor:
    """Stand each figure on the floor. See `BodyView.view_to_direction_matrix`."""
    count = len(floor_v)
    distances_m = sample_log_uniform(count, *DISTANCE_RANGE_M)
    scales = sample_uniform(count, *STATURE_RANGE_M) / distances_m
    elevations = -floor_v * scales - cameras.heights_m / distances_m
    bearings_rad = cameras.half_hfovs_rad * sample_uniform(count, -0.97, 0.97)
    sin = bearings_rad.sin()
    cos = bearings_rad.cos()
    view_to_direction = _stack_matrices(
        [[sin * scales, 0, cos], [-cos * scales, 0, sin], [0, scales, elevations]], count
    )
    roll_rad = ROLL_STD_RAD * torch.randn(count)
    rolls = _stack_matrices([[1, -roll_rad, 0], [roll_rad, 1, 0], [0, 0, 1]], count)
    return rolls @ cameras.projections @ view_to_direction


def _stack_matrices(rows: list[list[Tensor | int]], count: int) -> Tensor:
    zeros = torch.zeros(count)
    return torch.stack([zeros + value for row in rows for value in row], 1).reshape(count, 3, 3)
