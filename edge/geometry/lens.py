"""A camera's intrinsic parameters, in a form that is valid at any resolution."""

import math
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from edge.common.arguments import check_number, check_numbers, describe_value
from edge.common.arrays import Array
from edge.errors import InputError
from edge.geometry.distortion import (
    COEFFICIENT_COUNTS,
    HORIZONTAL_FLIP_INDICES,
    VERTICAL_FLIP_INDICES,
    Distortion,
    DistortionModel,
    get_distortion,
)

HFOV_RANGE_DEG = (20, 140)
DISTORTED_HFOV_RANGE_DEG = (20, 270)
PIXEL_ASPECT_RATIO_RANGE = (0.4, 2.5)
IMAGE_ASPECT_RATIO_RANGE = (0.1, 10)
MAX_OFF_CENTER = 0.45  # in image widths
MAX_SKEW = 0.02  # as a fraction of the focal length
# A fitted rational model stays far below this. Much larger values make the polynomial overflow.
MAX_COEFFICIENT = 1e12
# The tilted sensor model appends two coefficients, which are not supported.
TILTED_COEFFICIENT_COUNT = 14

FOCAL_LENGTH_RANGE = (0.01, 10.0)  # in image widths
BISECTION_STEP_COUNT = 40


@dataclass(frozen=True, kw_only=True)
class Lens:
    """The intrinsic parameters of a camera. `CameraModel` documents the shared attributes.

    Attributes:
        is_nominal: The values come from a data sheet and not from a calibration of this unit, so
            they are wrong for a third-party module with the same sensor and another lens.

    Raises:
        InputError: If a value has the wrong type or is out of range.
    """

    hfov_deg: float
    off_centre: tuple[float, float] = (0.0, 0.0)
    distortion: tuple[float, ...] = ()
    distortion_model: str = DistortionModel.PINHOLE.value
    pixel_aspect_ratio: float = 1.0
    image_aspect_ratio: float | None = None
    is_nominal: bool = False

    def __post_init__(self) -> None:
        # Callers may pass lists and NumPy scalars, but an instance must be hashable and encodable.
        def store(name: str, value: object) -> None:
            object.__setattr__(self, name, value)

        store("distortion_model", _check_model(self.distortion_model).value)
        store("distortion", _check_coefficients(self.distortion, self.distortion_model))
        store("off_centre", _check_off_center(self.off_centre))
        ranges = {
            "hfov_deg": DISTORTED_HFOV_RANGE_DEG if self.has_distortion else HFOV_RANGE_DEG,
            "pixel_aspect_ratio": PIXEL_ASPECT_RATIO_RANGE,
        }
        if self.image_aspect_ratio is not None:
            ranges["image_aspect_ratio"] = IMAGE_ASPECT_RATIO_RANGE
        for name, valid_range in ranges.items():
            store(name, check_number(f"camera {name}", getattr(self, name), *valid_range))

    @classmethod
    def from_intrinsics(
        cls,
        intrinsic_matrix: object,
        *,
        width_px: int,
        height_px: int,
        distortion: object = (),
        distortion_model: str = DistortionModel.PINHOLE,
    ) -> Self:
        """Convert OpenCV's 3x3 camera matrix and coefficients, for an image of the given size."""
        check_number("the image width", width_px, 1)
        check_number("the image height", height_px, 1)
        values = check_numbers("the camera matrix", intrinsic_matrix)
        if not any(values[:6]):
            raise InputError("the camera matrix is zero; calibrate the camera")
        if values[6:] != (0, 0, 1) or values[3] or min(values[0], values[4]) <= 0:
            raise InputError(
                f"the camera matrix is {list(values[:12])}; give fx, 0, cx, 0, fy, cy, 0, 0, 1"
            )
        focal_x_px, skew_px, center_x_px, _, focal_y_px, center_y_px = values[:6]
        check_number("the skew over fx", skew_px / focal_x_px, -MAX_SKEW, MAX_SKEW)
        if not (0 < center_x_px < width_px and 0 < center_y_px < height_px):
            raise InputError(
                f"the principal point ({center_x_px:g}, {center_y_px:g}) is outside the "
                f"{width_px}x{height_px} image; give the size at which the camera was calibrated"
            )
        model = _check_model(distortion_model)
        coefficients = _check_coefficients(distortion, model)
        off_center = (
            (center_x_px - (width_px - 1) / 2) / width_px,
            (center_y_px - (height_px - 1) / 2) / width_px,
        )
        if model is DistortionModel.PINHOLE and not any(coefficients):
            coefficients = ()
            hfov_rad = 2 * math.atan(width_px / 2 / focal_x_px)
        else:
            hfov_rad = _compute_visible_angle_rad(
                get_distortion(model, coefficients), focal_x_px / width_px, off_center[0]
            )
        return cls(
            hfov_deg=math.degrees(hfov_rad),
            off_centre=off_center,
            distortion=coefficients,
            distortion_model=model,
            pixel_aspect_ratio=focal_y_px / focal_x_px,
            image_aspect_ratio=width_px / height_px,
        )

    @property
    def has_distortion(self) -> bool:
        """Whether the lens bends straight lines."""
        return self.distortion_model == DistortionModel.FISHEYE or any(self.distortion)

    @property
    def mapping(self) -> Distortion:
        """The conversion between directions and image coordinates."""
        return get_distortion(DistortionModel(self.distortion_model), self.distortion)

    @cached_property
    def focal_length(self) -> float:
        """The horizontal focal length in image widths, at which the lens sees `hfov_deg`."""
        hfov_rad = math.radians(self.hfov_deg)
        if not self.has_distortion:
            return 0.5 / math.tan(hfov_rad / 2)
        lower, upper = FOCAL_LENGTH_RANGE
        for _ in range(BISECTION_STEP_COUNT):
            middle = (lower + upper) / 2
            if _compute_visible_angle_rad(self.mapping, middle, self.off_centre[0]) > hfov_rad:
                lower = middle
            else:
                upper = middle
        return lower

    def get_intrinsic_matrix(self, width: int, height: int) -> Array:
        """Return OpenCV's 3x3 camera matrix for an image of `width` x `height` pixels."""
        focal_x_px = self.focal_length * width
        focal_y_px = focal_x_px * self.pixel_aspect_ratio
        center_x_px = (width - 1) / 2 + self.off_centre[0] * width
        center_y_px = (height - 1) / 2 + self.off_centre[1] * width
        return np.array([[focal_x_px, 0, center_x_px], [0, focal_y_px, center_y_px], [0, 0, 1]])

    def get_model_parameters(self) -> dict[str, Any]:
        """Return the keyword arguments that give a `CameraModel` this lens."""
        return {name: getattr(self, name) for name in MODEL_PARAMETER_NAMES}

    def flip_axes(self, *, horizontal: bool, vertical: bool) -> Self:
        """Return the lens of the flipped image. Both flips make a rotation by 180 degrees."""
        negated_indices: tuple[int, ...] = ()
        if self.distortion_model == DistortionModel.PINHOLE:
            negated_indices = (
                HORIZONTAL_FLIP_INDICES * horizontal + VERTICAL_FLIP_INDICES * vertical
            )
        right, down = self.off_centre
        return replace(
            self,
            off_centre=(-right if horizontal else right, -down if vertical else down),
            distortion=tuple(
                -value if index in negated_indices else value
                for index, value in enumerate(self.distortion)
            ),
        )


MODEL_PARAMETER_NAMES = tuple(field.name for field in fields(Lens) if field.name != "is_nominal")


def _compute_visible_angle_rad(mapping: Distortion, focal_length: float, offset: float) -> float:
    """Return the angle between the left and right borders. Lengths are in image widths."""
    border_radii = np.array([0.5 + offset, 0.5 - offset]) / focal_length
    return float(mapping.compute_angles_rad(border_radii).sum())


def _check_model(name: object) -> DistortionModel:
    if not isinstance(name, str) or name not in DistortionModel:
        raise InputError(
            f"camera distortion_model is {describe_value(name)}; use {' or '.join(DistortionModel)}"
        )
    return DistortionModel(name)


def _check_coefficients(values: object, model: str) -> tuple[float, ...]:
    coefficients = check_numbers("camera distortion", values)
    if len(coefficients) == TILTED_COEFFICIENT_COUNT and not any(coefficients[-2:]):
        coefficients = coefficients[:-2]
    valid_counts = COEFFICIENT_COUNTS[DistortionModel(model)]
    if len(coefficients) not in valid_counts:
        raise InputError(
            f"camera distortion has {len(coefficients)} coefficients; for the {model} model, give "
            f"{' or '.join(map(str, valid_counts[1:]))}, in OpenCV's order"
        )
    if any(abs(value) > MAX_COEFFICIENT for value in coefficients):
        raise InputError(
            f"camera distortion has a coefficient beyond {MAX_COEFFICIENT:g}; calibrate it again"
        )
    return coefficients


def _check_off_center(values: object) -> tuple[float, ...]:
    offsets = check_numbers("camera off_centre", values)
    if len(offsets) != 2 or max(map(abs, offsets)) > MAX_OFF_CENTER:
        raise InputError(
            f"camera off_centre is {offsets[:4]}; give (right, down) as fractions of the image "
            f"width, up to {MAX_OFF_CENTER}"
        )
    return offsets
