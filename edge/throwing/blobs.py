"""Detects blobs (round regions that move, and may be the ball) in single frames."""

import math
from typing import NamedTuple, Self

import cv2
import numpy as np

from edge.common.arrays import Array
from edge.throwing.ball_color import MAX_BALL_DISTANCE, BallColor
from edge.throwing.cropping import crop_square

# Intensity levels, in any channel. Without a color, shadows and foliage need the higher one.
MOTION_THRESHOLD = 14
ANY_COLOR_MOTION_THRESHOLD = 24
CLOSING_KERNEL = np.ones((3, 3), np.uint8)
MIN_CONTOUR_POINT_COUNT = 6
MAX_BLOB_COUNT = 10
# Roundness is the area of the largest inscribed circle over the area of the region. Above this
# value the region is the ball alone, perhaps with motion blur; below it an arm is attached.
MIN_ISOLATED_ROUNDNESS = 0.45
# The mean color distance of a blob's center at which its quality reaches 0.
ZERO_QUALITY_DISTANCE = 2.6 * MAX_BALL_DISTANCE
# A blob above the first quality is the ball alone; above the second it is also unoccluded.
MIN_ISOLATED_QUALITY = 0.45
MIN_UNOCCLUDED_QUALITY = 0.6
# A region at the image's border is a ball if the rest of its contour is a long circular arc.
MIN_ARC_POINT_COUNT = 10
MAX_ARC_RESIDUAL_RADII = 0.06
MIN_ARC_CHORD_RADII = 1.7

# The matched filter for a ball in the hand: a disc minus the ring around it. Radii are multiples of
# the ball's radius.
DISC_RADIUS = 0.95
RING_INNER_RADIUS = 1.1
RING_OUTER_RADIUS = 1.5
RING_WEIGHT = 0.7
SAMPLES_PER_RADIUS = 6  # a larger ball is downsampled to this
OFFSET_PENALTY = 0.15  # subtracted from the response at the edge of the search area
MIN_FILTER_RESPONSE = 0.1


class Blob(NamedTuple):
    """A candidate position of the ball in one frame."""

    x_px: float
    y_px: float
    radius_px: float
    quality: float  # 1 for a perfect disc of the ball's color; 0 for an inferred position

    @classmethod
    def from_inferred_position(cls, center_px: Array, radius_px: float) -> Self:
        """Create a blob for a position (x, y) at which the ball was not observed."""
        return cls(x_px=center_px[0], y_px=center_px[1], radius_px=radius_px, quality=0)

    @property
    def center_px(self) -> tuple[float, float]:
        return self.x_px, self.y_px

    @property
    def weighted_quality(self) -> float:
        """The quality, weighted by size, because a small region is easily round by chance."""
        return self.quality * math.sqrt(self.radius_px)


def estimate_background(first: Array, second: Array, third: Array) -> Array:
    """Return the per-pixel median of three frames, which removes objects that moved."""
    return cv2.max(cv2.min(first, second), cv2.min(cv2.max(first, second), third))


def find_moving_ball_pixels(bgr: Array, previous_bgr: Array, ball_color: BallColor | None) -> Array:
    """Return (x, y) of each pixel that has changed, and now closely matches any `ball_color`."""
    mask = _compute_motion_mask(bgr, previous_bgr, ball_color)
    if ball_color is not None:
        _clear_other_colors(mask, bgr, ball_color, MAX_BALL_DISTANCE // 2)
    pixels = cv2.findNonZero(mask)
    return np.zeros((0, 2)) if pixels is None else pixels.reshape(-1, 2)


def detect_blobs(
    bgr: Array,
    background: Array,
    ball_color: BallColor | None,
    *,
    min_radius_px: float,
    max_radius_px: float,
) -> list[Blob]:
    """Return up to MAX_BLOB_COUNT regions that differ from `background`.

    They have `ball_color` unless that is None, and are sorted best first, by quality and size.
    """
    mask = _compute_motion_mask(bgr, background, ball_color)
    if ball_color is not None:
        _clear_other_colors(mask, bgr, ball_color, MAX_BALL_DISTANCE)
    mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, CLOSING_KERNEL)
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    min_area_px2 = 2 * min_radius_px**2
    blobs = [
        _measure_contour(contour, bgr, ball_color)
        for contour in contours
        if len(contour) >= MIN_CONTOUR_POINT_COUNT and cv2.contourArea(contour) > min_area_px2
    ]
    blobs = [blob for blob in blobs if min_radius_px <= blob.radius_px <= max_radius_px]
    return sorted(blobs, key=lambda blob: -blob.weighted_quality)[:MAX_BLOB_COUNT]


def find_ball_in_hand(
    bgr: Array, ball_color: BallColor, expected: Blob, search_radius_px: float
) -> Blob | None:
    """Locate a ball that fingers partly occlude, with a matched filter of its size.

    Args:
        bgr: The frame.
        ball_color: The color to match.
        expected: The predicted position, and the ball's radius.
        search_radius_px: How far from the predicted position to search.

    Returns:
        A blob of at most MIN_ISOLATED_QUALITY, so that it never counts as free flight, or None.
    """
    radius_px = expected.radius_px
    crop = crop_square(bgr, expected.center_px, search_radius_px + RING_OUTER_RADIUS * radius_px)
    if not crop.pixels.size:
        return None
    crop_height, crop_width = crop.pixels.shape[:2]
    sample_step_px = max(radius_px / SAMPLES_PER_RADIUS, 1)
    column_count = math.ceil(crop_width / sample_step_px)
    row_count = math.ceil(crop_height / sample_step_px)
    samples = cv2.resize(crop.pixels, (column_count, row_count), interpolation=cv2.INTER_AREA)
    similarities = np.exp(ball_color.compute_distances(samples) / np.float32(-MAX_BALL_DISTANCE))
    responses = cv2.filter2D(similarities, -1, _build_disc_kernel(radius_px, sample_step_px))

    sample_x_px = (np.arange(column_count) + 0.5) * crop_width / column_count - 0.5 + crop.left_px
    sample_y_px = (np.arange(row_count) + 0.5) * crop_height / row_count - 0.5 + crop.top_px
    squared_offsets = (
        (sample_x_px - expected.x_px) ** 2 + (sample_y_px[:, None] - expected.y_px) ** 2
    ) / search_radius_px**2
    _, best_response, _, (column, row) = cv2.minMaxLoc(responses - OFFSET_PENALTY * squared_offsets)
    if best_response <= MIN_FILTER_RESPONSE:
        return None
    return Blob(
        x_px=sample_x_px[column],
        y_px=sample_y_px[row],
        radius_px=radius_px,
        quality=min(best_response, MIN_ISOLATED_QUALITY),
    )


def _build_disc_kernel(radius_px: float, sample_step_px: float) -> Array:
    half_side = math.ceil(RING_OUTER_RADIUS * radius_px / sample_step_px)
    offsets = np.mgrid[-half_side : half_side + 1, -half_side : half_side + 1]
    radii = np.hypot(*offsets) * sample_step_px / radius_px
    disc = radii <= DISC_RADIUS
    ring = (radii > RING_INNER_RADIUS) & (radii <= RING_OUTER_RADIUS)
    return np.asarray(disc / disc.sum() - RING_WEIGHT * ring / max(ring.sum(), 1))


def _compute_motion_mask(bgr: Array, reference_bgr: Array, ball_color: BallColor | None) -> Array:
    threshold = ANY_COLOR_MOTION_THRESHOLD if ball_color is None else MOTION_THRESHOLD
    static_mask = cv2.inRange(cv2.absdiff(bgr, reference_bgr), (0, 0, 0), (threshold,) * 3)
    return cv2.bitwise_not(static_mask)


def _clear_other_colors(mask: Array, bgr: Array, ball_color: BallColor, max_distance: int) -> None:
    """Set `mask` to 0 where the color distance exceeds `max_distance`. Few pixels are nonzero."""
    indices = np.flatnonzero(mask > 0)
    if indices.size:
        (distances,) = ball_color.compute_distances(bgr.reshape(-1, 3).take(indices, 0)[None])
        mask.put(indices[distances > max_distance], 0)


def _measure_contour(contour: Array, bgr: Array, ball_color: BallColor | None) -> Blob:
    """Fit a circle to a contour. A circle's center may be outside the image."""
    left, top, width, height = cv2.boundingRect(contour)
    image_height, image_width = bgr.shape[:2]
    if left == 0 or top == 0 or left + width == image_width or top + height == image_height:
        return _measure_clipped_contour(contour[:, 0], (image_width, image_height))
    # The margin of one pixel gives the distance transform a background on every side.
    region_mask = np.zeros((height + 2, width + 2), np.uint8)
    cv2.drawContours(region_mask, [contour], 0, (1,), cv2.FILLED, offset=(1 - left, 1 - top))
    _, radius_px, _, inscribed_center = cv2.minMaxLoc(
        cv2.distanceTransform(region_mask, cv2.DIST_L2, 5)
    )
    moments = cv2.moments(region_mask, binaryImage=True)
    area_px2 = moments["m00"]
    roundness = min(math.pi * radius_px**2 / area_px2, 1)
    center = np.array(inscribed_center, float)
    if roundness > MIN_ISOLATED_ROUNDNESS:
        center = np.array([moments["m10"], moments["m01"]]) / area_px2
        radius_px = _compute_semi_minor_axis_px(moments)
    x_px, y_px = (center + (left - 1, top - 1)).tolist()
    mean_distance = 0.0
    if ball_color is not None:
        center_bgr = crop_square(bgr, (x_px, y_px), radius_px / 2).pixels
        mean_distance = ball_color.compute_distances(center_bgr).mean()
    quality = roundness * (1 - mean_distance / ZERO_QUALITY_DISTANCE)
    return Blob(x_px=x_px, y_px=y_px, radius_px=radius_px, quality=quality)


def _measure_clipped_contour(points_px: Array, image_size_px: tuple[int, int]) -> Blob:
    """Fit a circle to the points that are not on the image's border. A failure has radius 0."""
    arc_px = points_px[((points_px > 0) & (points_px < np.subtract(image_size_px, 1))).all(1)]
    if len(arc_px) >= MIN_ARC_POINT_COUNT:
        design_matrix = np.column_stack([2 * arc_px, np.ones(len(arc_px))])
        solution = np.linalg.lstsq(design_matrix, (arc_px**2).sum(1), rcond=None)[0]
        x_px, y_px, _ = solution.tolist()
        distances_px = np.hypot(*(arc_px - (x_px, y_px)).T)
        radius_px = float(distances_px.mean())
        is_circular = distances_px.std() < MAX_ARC_RESIDUAL_RADII * radius_px
        if is_circular and np.ptp(arc_px, axis=0).max() > MIN_ARC_CHORD_RADII * radius_px:
            return Blob(x_px=x_px, y_px=y_px, radius_px=radius_px, quality=MIN_UNOCCLUDED_QUALITY)
    return Blob(x_px=0, y_px=0, radius_px=0, quality=0)


def _compute_semi_minor_axis_px(moments: dict[str, float]) -> float:
    """Measure the ellipse with these moments across its width, which motion blur leaves alone."""
    x_variance = moments["mu20"] / moments["m00"]
    y_variance = moments["mu02"] / moments["m00"]
    covariance = moments["mu11"] / moments["m00"]
    min_eigenvalue = (x_variance + y_variance) / 2 - math.hypot(
        (x_variance - y_variance) / 2, covariance
    )
    return 2 * math.sqrt(max(min_eigenvalue, 0))
