"""The colors of a person's clothing, by which the tracker tells people apart."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.common.arrays import Array
from edge.geometry.camera import CameraModel
from edge.geometry.camera_image import CameraImage
from edge.geometry.view import BodyView
from edge.messages.people import Color, PersonAppearance
from edge.pointing.result import PointingResult
from firmware_bridge.geometry import Point, Pose

TYPICAL_HEIGHT_M = 1.7
NECK_HEIGHT = 0.82  # in statures
# The sampled patches, in statures: heights above the floor, and offsets to the side. The lower
# patch is above the gap between the legs, and is in view of a low camera from 1 m on.
LOWER_PATCH_HEIGHTS = np.linspace(0.43, 0.5, 5)
UPPER_PATCH_HEIGHTS = np.linspace(0.66, 0.74, 5)
PATCH_OFFSETS = np.linspace(-0.05, 0.05, 7)
MIN_VISIBLE_PATCH_FRACTION = 0.6
# A nearer person within this distance of the line of sight may hide the patches.
OCCLUSION_HALF_WIDTH_M = 0.25

# Colors are compared by their logarithms, so that shade changes the brightness and not the hue.
# The offset keeps the noise of dark pixels small. The errors are standard deviations.
DARK_OFFSET = 25.0
BRIGHTNESS_ERROR = 0.25
HUE_ERROR = 0.1
# The limits of the cost, which is a negative log likelihood ratio of same against other person.
MIN_APPEARANCE_COST = -2.0
MAX_PATCH_COST = 6.0
MAX_SINGLE_PATCH_COST = 8.5
NEW_COLOR_COST = 3.0
MAX_PATCH_COLOR_COUNT = 2
# A further color must be seen in this many frames in a row. A passing person's is seen in fewer.
MIN_NEW_COLOR_FRAME_COUNT = 3
# A color that was seldom seen may be the background's, so it costs up to this much more.
MAX_RARE_COLOR_COST = 2.0
COLOR_WEIGHT_DECAY = 0.95
MIN_COLOR_WEIGHT = 0.1
# The weight of each frame in a person's colors, which thereby follow changes of lighting.
COLOR_GAIN = 0.1


def measure_appearances(
    bgr: Array, camera: CameraModel, result: PointingResult
) -> tuple[PersonAppearance, ...]:
    """Return the appearance of each of `result.people` in the frame `bgr`."""
    if not result.people:
        return ()
    image = CameraImage(bgr, camera)
    appearances = []
    for position, view in zip(result.people, _list_body_views(result), strict=True):
        height_m = None
        floor_z_m = 0.0
        if view is not None:
            # The patches are placed from the neck, so an error of the camera's pitch has no effect.
            range_m = math.hypot(*position)
            height_m = range_m * float(view.apparent_height)
            floor_z_m = camera.height_m + range_m * view.elevation_tangent - NECK_HEIGHT * height_m
        colors: list[Color | None] = [None, None]
        if not any(is_occluded_by(position, other) for other in result.people):
            stature_m = height_m or TYPICAL_HEIGHT_M
            colors = [
                _sample_color(
                    image, position, stature_m * PATCH_OFFSETS, floor_z_m + stature_m * heights
                )
                for heights in (LOWER_PATCH_HEIGHTS, UPPER_PATCH_HEIGHTS)
            ]
        appearances.append(
            PersonAppearance(lower_color=colors[0], upper_color=colors[1], height_m=height_m)
        )
    return tuple(appearances)


def is_occluded_by(
    position: Point, other_position: Point, half_width_m: float = OCCLUSION_HALF_WIDTH_M
) -> bool:
    """Return whether another person is in front of `position`. Both are in the robot frame."""
    line_of_sight = Pose(heading=math.atan2(position[1], position[0]))
    ahead_m, aside_m = line_of_sight.to_local(other_position)
    is_nearer = other_position != position and 0 < ahead_m < math.hypot(*position)
    return is_nearer and abs(aside_m) < half_width_m


class AppearanceModel:
    """A few colors for each patch of one person, whose front and back can differ."""

    def __init__(self) -> None:
        self._patches = (_PatchModel(), _PatchModel())

    def compute_cost(self, appearance: PersonAppearance) -> float | None:
        """Return how unlike this person `appearance` is, or None if no patch can be compared."""
        costs = [
            patch.compute_cost(seen)
            for patch, seen in zip(self._patches, _list_log_colors(appearance), strict=True)
            if patch.colors and seen is not None
        ]
        if not costs:
            return None
        max_cost = MAX_PATCH_COST if len(costs) > 1 else MAX_SINGLE_PATCH_COST
        return MIN_APPEARANCE_COST + sum(min(cost, max_cost) for cost in costs)

    def add_appearance(self, appearance: PersonAppearance) -> None:
        """Learn the colors of one frame."""
        for patch, seen in zip(self._patches, _list_log_colors(appearance), strict=True):
            if seen is not None:
                patch.add_color(seen)


@dataclass(eq=False)
class _WeightedColor:
    """`weight` counts the frames that showed `log_color`, the recent ones most."""

    log_color: Array
    weight: float = 1.0


class _PatchModel:
    """The colors of one patch, and a candidate for a further one."""

    def __init__(self) -> None:
        self.colors: list[_WeightedColor] = []
        self._candidate: _WeightedColor | None = None

    def compute_cost(self, seen: Array) -> float:
        max_weight = max(color.weight for color in self.colors)
        return min(
            _compare_colors(color.log_color, seen)
            + min(math.log(max_weight / color.weight), MAX_RARE_COLOR_COST)
            for color in self.colors
        )

    def add_color(self, seen: Array) -> None:
        for color in self.colors:
            color.weight = max(color.weight * COLOR_WEIGHT_DECAY, MIN_COLOR_WEIGHT)
        known_colors = [*self.colors, *filter(None, [self._candidate])]
        costs = [_compare_colors(color.log_color, seen) for color in known_colors]
        if min(costs, default=math.inf) > NEW_COLOR_COST:
            nearest = _WeightedColor(seen)
        else:
            nearest = known_colors[costs.index(min(costs))]
            nearest.log_color = nearest.log_color + COLOR_GAIN * (seen - nearest.log_color)
            nearest.weight += 1
        self._candidate = None
        if nearest in self.colors:
            return
        if self.colors and nearest.weight < MIN_NEW_COLOR_FRAME_COUNT:
            self._candidate = nearest
        else:
            self.colors.sort(key=lambda color: -color.weight)
            self.colors[MAX_PATCH_COLOR_COUNT - 1 :] = [nearest]


def _compare_colors(known: Array, seen: Array) -> float:
    differences: list[float] = (seen - known).tolist()
    brightness = sum(differences) / len(differences)
    squared_hue = sum((difference - brightness) ** 2 for difference in differences)
    return ((brightness / BRIGHTNESS_ERROR) ** 2 + squared_hue / HUE_ERROR**2) / 2


def _list_log_colors(appearance: PersonAppearance) -> list[Array | None]:
    return [
        None if color is None else np.log(np.add(color, DARK_OFFSET))
        for color in (appearance.lower_color, appearance.upper_color)
    ]


def _list_body_views(result: PointingResult) -> Sequence[BodyView | None]:
    """Return the view of each person who has a pose. `result.figures` omits the others."""
    unmatched_indices = list(range(len(result.people)))
    views: list[BodyView | None] = [None] * len(result.people)
    for figure in result.figures[: len(result.people)]:
        line_of_sight = Pose(heading=figure.view.bearing_rad)
        index = unmatched_indices[0]
        if len(result.figures) < len(result.people):
            _, index = min(
                (abs(line_of_sight.get_bearing_to(result.people[index])), index)
                for index in unmatched_indices
            )
        unmatched_indices.remove(index)
        views[index] = figure.view
    return views


def _sample_color(
    image: CameraImage, position: Point, offsets_m: Array, heights_m: Array
) -> Color | None:
    bearing_rad = math.atan2(position[1], position[0])
    points = np.empty((len(heights_m), len(offsets_m), 3))
    points[..., 0] = position[0] - math.sin(bearing_rad) * offsets_m
    points[..., 1] = position[1] + math.cos(bearing_rad) * offsets_m
    points[..., 2] = heights_m[:, None]
    pixels = image.camera.project_points(points.reshape(-1, 3), image.width, image.height)
    is_visible = ((pixels >= 0) & (pixels < (image.width, image.height))).all(axis=1)
    if is_visible.mean() < MIN_VISIBLE_PATCH_FRACTION:
        return None
    columns, rows = pixels[is_visible].astype(int).T
    blue, green, red = np.sort(image.bgr[rows, columns], axis=0)[len(rows) // 2].tolist()
    return blue, green, red
