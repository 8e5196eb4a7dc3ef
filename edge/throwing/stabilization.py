"""Estimates the movement of a hand-held camera, so that a clip can be aligned to one frame."""

from collections.abc import Sequence

import cv2
import numpy as np

from edge.common.arrays import Array

MAX_FEATURE_COUNT = 120
MIN_FEATURE_COUNT = 12
MIN_FEATURE_QUALITY = 0.02
MIN_FEATURE_DISTANCE_PX = 12
MAX_REPROJECTION_ERROR_PX = 1.0
# Features are tracked at this fraction of the resolution.
TRACKING_SCALE = 0.5
# The camera is fixed if no corner of the image moves farther than this in the sampled frames.
MAX_FIXED_SHIFT_PX = 0.8
SAMPLED_FRAME_COUNT = 4


def estimate_alignments(images: Sequence[Array], excluded_box_px: Array) -> list[Array] | None:
    """Return for each image the 3x3 similarity transform from its pixels to the middle image's.

    Args:
        images: BGR images of one size.
        excluded_box_px: Rows (left, top) and (right, bottom) of a region that moves by itself.

    Returns:
        None if the camera is fixed, or if the background has too few features to tell.
    """
    reference = _reduce_image(images[len(images) // 2])
    mask = np.full_like(reference, 255)
    (left, top), (right, bottom) = (excluded_box_px * TRACKING_SCALE).clip(0).astype(int)
    mask[top:bottom, left:right] = 0
    features_px = cv2.goodFeaturesToTrack(
        reference, MAX_FEATURE_COUNT, MIN_FEATURE_QUALITY, MIN_FEATURE_DISTANCE_PX, mask=mask
    )
    if features_px is None or len(features_px) < MIN_FEATURE_COUNT:
        return None

    height_px, width_px = images[0].shape[:2]
    corners_px = np.array([(0, width_px), (0, height_px), (1, 1)])
    sampled_indices = np.linspace(0, len(images) - 1, SAMPLED_FRAME_COUNT).astype(int)
    for index in sampled_indices:
        alignment = _estimate_alignment(images[index], reference, features_px)
        if np.abs(alignment @ corners_px - corners_px).max() > MAX_FIXED_SHIFT_PX:
            return [_estimate_alignment(image, reference, features_px) for image in images]
    return None


def align_image(image: Array, alignment: Array) -> Array:
    """Resample `image` with one of the transforms of `estimate_alignments`."""
    return cv2.warpAffine(image, alignment[:2], image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


def _reduce_image(bgr: Array) -> Array:
    gray = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
    return cv2.resize(gray, None, fx=TRACKING_SCALE, fy=TRACKING_SCALE)


def _estimate_alignment(image: Array, reference: Array, features_px: Array) -> Array:
    """Return the identity if too few features of `reference` are found in `image`."""
    tracked_px, status, _ = cv2.calcOpticalFlowPyrLK(
        reference, _reduce_image(image), features_px, features_px.copy()
    )
    is_tracked = status.ravel() == 1
    if is_tracked.sum() < MIN_FEATURE_COUNT:
        return np.eye(3)
    transform, is_inlier = cv2.estimateAffinePartial2D(
        tracked_px[is_tracked] / TRACKING_SCALE,
        features_px[is_tracked] / TRACKING_SCALE,
        ransacReprojThreshold=MAX_REPROJECTION_ERROR_PX,
    )
    if transform is None or is_inlier.sum() < MIN_FEATURE_COUNT:
        return np.eye(3)
    return np.vstack([transform, (0, 0, 1)])
