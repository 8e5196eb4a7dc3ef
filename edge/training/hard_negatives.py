"""Negative examples for the models that verify the Viola-Jones detector's candidates."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from edge.common.arrays import Array
from edge.geometry.view import CropWindow
from edge.people.head_search import HEAD_PATTERN_WINDOW
from edge.training.compositing import SampleGenerator, TrainingSample

MAX_FALSE_POSITIVES_PER_BACKGROUND = 4
# A crop of a person is a negative if it exceeds either error. The offset is in statures.
MIN_NECK_OFFSET = 0.2
MIN_LOG_SCALE_ERROR = 0.7


class HardNegativeMiner:
    """Generates images that have no neck at their reference point, but might be taken for one.

    Args:
        generator: The source of backgrounds and people.
        detector_path: The XML file of a trained Viola-Jones detector.
        window: The input window of the model that is being trained.
    """

    def __init__(self, generator: SampleGenerator, detector_path: Path, window: CropWindow) -> None:
        self._generator = generator
        self._classifier = cv2.CascadeClassifier(str(detector_path))
        self._window = window
        self._background_window = CropWindow(
            left=0,
            top=0,
            pixels_per_stature=window.pixels_per_stature,
            width=3 * window.width,
            height=2 * window.height + 48,
        )

    def sample_batch(
        self,
        rng: np.random.Generator,
        *,
        sprite_count: int,
        false_positive_count: int,
        misaligned_count: int,
        shift_std: float,
        log_scale_std: float,
    ) -> tuple[list[TrainingSample], list[Array]]:
        """Return samples of random sprites, and their images followed by those of the negatives.

        See `SampleGenerator.generate_sample` for the two standard deviations.
        """
        samples = self._generator.generate_random_samples(
            sprite_count, self._window, rng, shift_std=shift_std, log_scale_std=log_scale_std
        )
        images = [sample.image for sample in samples]
        images += self._generate_false_positives(false_positive_count, rng)
        images += self._generate_misaligned_people(misaligned_count, rng)
        return samples, images

    def _generate_false_positives(self, image_count: int, rng: np.random.Generator) -> list[Array]:
        """Return BGR crops of backgrounds: the detector's false positives, and some at random."""
        window = self._window
        pattern = HEAD_PATTERN_WINDOW
        size_px = (window.width, window.height)
        scale = pattern.pixels_per_stature / window.pixels_per_stature
        # From the top-left corner of the model's window to that of the detector's.
        pattern_offset = np.array([pattern.left - window.left, window.top - pattern.top])
        pattern_offset_px = pattern_offset * window.pixels_per_stature
        crops: list[Array] = []
        while len(crops) < image_count:
            background = self._generator.generate_empty_image(self._background_window, rng)
            gray = cv2.cvtColor(background, cv2.COLOR_BGR2GRAY)
            gray = cv2.resize(gray, None, fx=scale, fy=scale)
            pattern_corners = sample_detection_corners(
                self._classifier, gray, MAX_FALSE_POSITIVES_PER_BACKGROUND, rng
            )
            random_corner = rng.random(2) * size_px
            for left, top in (*(pattern_corners / scale - pattern_offset_px), random_corner):
                center = (left + window.width / 2, top + window.height / 2)
                crops.append(cv2.getRectSubPix(background, size_px, center))
        return [self._generator.add_frame_border(crop, window, rng) for crop in crops[:image_count]]

    def _generate_misaligned_people(
        self, image_count: int, rng: np.random.Generator
    ) -> list[Array]:
        """Return BGR crops of people that are far from the neck, or at a very wrong scale."""
        window = self._window
        images: list[Array] = []
        while len(images) < image_count:
            sprite_index = int(rng.integers(len(self._generator.sprites)))
            downward_shift = rng.uniform(0, 0.7)
            log_scale_std = rng.choice([0.1, 0.7])
            shifted_window = replace(window, top=window.top - downward_shift)
            sample = self._generator.generate_sample(
                sprite_index, shifted_window, rng, shift_std=0.15, log_scale_std=log_scale_std
            )
            neck_offset = np.hypot(*(sample.neck_offset + (0, downward_shift)))
            if neck_offset > MIN_NECK_OFFSET or abs(sample.log_scale) > MIN_LOG_SCALE_ERROR:
                images.append(sample.image)
        return images


def sample_detection_corners(
    classifier: cv2.CascadeClassifier, gray: Array, max_count: int, rng: np.random.Generator
) -> Array:
    """Return the top-left (x, y) of up to `max_count` random detections at the native scale."""
    size_px = (HEAD_PATTERN_WINDOW.width, HEAD_PATTERN_WINDOW.height)
    boxes = classifier.detectMultiScale(
        gray, scaleFactor=2, minNeighbors=0, minSize=size_px, maxSize=size_px
    )
    return rng.permutation(np.reshape(boxes, (-1, 4)))[:max_count, :2]
