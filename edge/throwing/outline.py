"""Measures the ball's center and radius to a fraction of a pixel, by fitting a model of its image.

The model blends the background with a shaded ellipse, whose edge is blurred by the lens and by the
ball's motion. It also fits a ball that is partly outside the image, or partly occluded.
"""

import math
from typing import NamedTuple

import numpy as np

from edge.common.arrays import Array
from edge.throwing.blobs import Blob

# The fit uses the ring from this fraction of the radius to the margin outside the ball.
INNER_RADIUS_FRACTION = 0.5
MARGIN_PX = 4
MARGIN_RADII = 0.25
MAX_PIXEL_COUNT = 1500
MIN_VISIBLE_FRACTION = 0.3
ITERATION_COUNT = 10
CONVERGED_STEP_PX = 0.01
MAX_STEP_PX = 2
# Pixels whose error exceeds this multiple of the median error are down-weighted.
ROBUST_SCALE = 2.5
MIN_NOISE_LEVEL = 1.0
# The logistic function of (distance * LOGISTIC_SCALE / blur) approximates a Gaussian edge.
LOGISTIC_SCALE = 1.7
MIN_BLUR_VARIANCE_PX2 = 0.1
INITIAL_BLUR_VARIANCE_PX2 = 1.0
MAX_EXPONENT = 30
DAMPING = 1e-3
# The errors of neighboring pixels are not independent, which multiplies the standard errors.
CORRELATION_FACTOR = 2
# A fit that ends farther than this from the initial circle has found another object.
MAX_CENTER_CHANGE_RADII = 0.6
MAX_RADIUS_RATIO = 1.5


class Outline(NamedTuple):
    """A circle in pixels, with the standard errors of its center and of its radius."""

    x_px: float
    y_px: float
    radius_px: float
    center_error_px: float
    radius_error_px: float


def fit_outline(
    bgr: Array, background: Array, initial: Blob, *, motion_px: Array, principal_point_px: Array
) -> Outline | None:
    """Return the ball's outline near `initial`, or None if the fit fails.

    Args:
        bgr: The frame.
        background: The frame as it would be without the ball.
        initial: The approximate circle.
        motion_px: The ball's displacement in any interval, which gives the direction of the blur.
        principal_point_px: A sphere's image is elongated away from this point. The radius is
            measured across that direction, where it is inversely proportional to the depth.
    """
    pixels = _select_ring_pixels(initial, bgr.shape[:2])
    if pixels is None:
        return None
    columns, rows = pixels.T
    behind = background[rows, columns].astype(float)
    differences = bgr[rows, columns] - behind
    shading_basis = np.column_stack(
        [np.ones(len(pixels)), (pixels - initial.center_px) / initial.radius_px]
    )
    axes = np.array([np.subtract(initial.center_px, principal_point_px), motion_px])
    axes /= np.linalg.norm(axes, axis=1, keepdims=True).clip(DAMPING)

    # x, y, radius, elongation, and the variances of the lens's blur and of the motion blur.
    parameters = np.array([*initial[:3], 0, INITIAL_BLUR_VARIANCE_PX2, INITIAL_BLUR_VARIANCE_PX2])
    weights = np.ones(len(pixels))
    for _ in range(ITERATION_COUNT):
        coverage, coverage_jacobian = _compute_coverage(parameters, pixels, axes)
        # The ball's color is linear in the position, and is fitted anew for each outline.
        basis = shading_basis * coverage[:, None]
        weighted_basis = basis.T * weights * coverage**2
        shading = np.linalg.solve(
            weighted_basis @ basis + DAMPING * np.eye(3),
            weighted_basis @ (differences + coverage[:, None] * behind),
        )
        contrasts = shading_basis @ shading - behind
        errors = differences - coverage[:, None] * contrasts
        squared_errors = (errors**2).mean(1)
        noise_variance = max(float(np.median(squared_errors)), MIN_NOISE_LEVEL**2)
        # An error of the outline itself must not be taken for an occlusion, which is as large as
        # the contrast; so the tolerance grows with the slope of the edge.
        squared_contrasts = (contrasts**2).sum(1)
        edge_variances = squared_contrasts * (coverage * (1 - coverage)) ** 2 / 3
        weights = 1 / (1 + squared_errors / (ROBUST_SCALE**2 * noise_variance + edge_variances))

        weighted_jacobian = coverage_jacobian * weights
        information = (weighted_jacobian * squared_contrasts) @ coverage_jacobian.T
        covariance = np.linalg.inv(information + noise_variance * np.eye(len(parameters)) / 4)
        gradient_terms = weighted_jacobian * (errors * contrasts).sum(1)
        step = covariance @ gradient_terms.sum(1)
        parameters += step.clip(-MAX_STEP_PX, MAX_STEP_PX)
        parameters[2:] = parameters[2:].clip((1, -math.inf, MIN_BLUR_VARIANCE_PX2, 0))
        if np.abs(step[:3]).max() < CONVERGED_STEP_PX:
            break

    x_px, y_px, radius_px = parameters[:3].tolist()
    if not (
        math.dist((x_px, y_px), initial.center_px) < MAX_CENTER_CHANGE_RADII * initial.radius_px
        and 1 / MAX_RADIUS_RATIO < radius_px / initial.radius_px < MAX_RADIUS_RATIO
    ):
        return None
    # The sandwich estimator also counts what the model does not explain, such as a finger.
    variances = ((covariance @ gradient_terms) ** 2).sum(1) + noise_variance * covariance.diagonal()
    errors_px = CORRELATION_FACTOR * np.sqrt(variances)
    return Outline(x_px, y_px, radius_px, float(errors_px[:2].max()), float(errors_px[2]))


def _select_ring_pixels(circle: Blob, image_shape: tuple[int, ...]) -> Array | None:
    """Return (x, y) of pixels around the outline, or None if too few of them are in the image."""
    outer_radius_px = circle.radius_px * (1 + MARGIN_RADII) + MARGIN_PX
    inner_radius_px = circle.radius_px * INNER_RADIUS_FRACTION
    area_px2 = math.pi * (outer_radius_px**2 - inner_radius_px**2)
    stride_px = max(round(math.sqrt(area_px2 / MAX_PIXEL_COUNT)), 1)
    offsets_px = np.arange(-round(outer_radius_px), outer_radius_px, stride_px)
    distances_px = np.hypot(offsets_px, offsets_px[:, None])
    rows, columns = np.nonzero((distances_px > inner_radius_px) & (distances_px < outer_radius_px))
    pixels = np.column_stack([offsets_px[columns], offsets_px[rows]]) + np.rint(circle.center_px)
    is_visible = ((pixels >= 0) & (pixels < image_shape[::-1])).all(1)
    return pixels[is_visible].astype(int) if is_visible.mean() > MIN_VISIBLE_FRACTION else None


def _compute_coverage(parameters: Array, pixels: Array, axes: Array) -> tuple[Array, Array]:
    """Return the ball's opacity at each pixel, and its derivatives with one row per parameter."""
    x_px, y_px, radius_px, elongation_px, lens_variance, motion_variance = parameters.tolist()
    offsets_px = (pixels - (x_px, y_px)).T
    distances_px = np.hypot(*offsets_px).clip(DAMPING)
    normals = offsets_px / distances_px
    radial_fractions, motion_fractions = (axes @ normals) ** 2
    blur_variances = lens_variance + motion_variance * motion_fractions
    # Blur along a convex edge moves the contour of half opacity inward.
    shrinkage_px = (lens_variance + motion_variance * (1 - motion_fractions)) / (2 * radius_px)
    insets_px = radius_px + elongation_px * radial_fractions - shrinkage_px - distances_px
    gains = LOGISTIC_SCALE / np.sqrt(blur_variances)
    coverage = 1 / (1 + np.exp(-(gains * insets_px).clip(-MAX_EXPONENT, MAX_EXPONENT)))
    blur_derivatives = -insets_px / (2 * blur_variances)
    inset_derivatives = [
        *normals,
        np.ones(len(pixels)),
        radial_fractions,
        blur_derivatives - 1 / (2 * radius_px),
        blur_derivatives * motion_fractions - (1 - motion_fractions) / (2 * radius_px),
    ]
    return coverage, np.array(inset_derivatives) * (coverage * (1 - coverage) * gains)
