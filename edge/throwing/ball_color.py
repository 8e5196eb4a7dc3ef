"""The ball's color, and each pixel's distance from it."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from edge.common.arguments import check_numbers, describe_value
from edge.common.arrays import Array
from edge.errors import InputError

HEX_COLOR_PATTERN = re.compile(r"#?[0-9a-fA-F]{6}")
# How far a pixel of the ball may differ from the ball's color in each HSV channel.
HUE_TOLERANCE = 11.0  # of HUE_PERIOD
SATURATION_TOLERANCE = 75.0  # of 255
LOG_VALUE_TOLERANCE = 0.8
# The color distance of a pixel that is exactly at one of those tolerances.
MAX_BALL_DISTANCE = 100
HUE_PERIOD = 180  # OpenCV stores half degrees
# The hue of a pale or dark color is noisy, so its tolerance widens below this chroma (of 255).
MIN_RELIABLE_CHROMA = 45
# Added to values before taking their ratio, so that noise in dark pixels does not dominate it.
VALUE_OFFSET = 10


@dataclass(frozen=True)
class BallColor:
    """A color as (blue, green, red), each 0 to 255. `str()` gives "#rrggbb"."""

    bgr: tuple[int, ...]

    def __post_init__(self) -> None:
        levels = check_numbers("the ball's bgr", self.bgr)
        if len(levels) != 3 or not all(level in range(256) for level in levels):
            raise InputError(f"the ball's bgr is {levels}; give three integers from 0 to 255")
        object.__setattr__(self, "bgr", tuple(map(int, levels)))

    @classmethod
    def from_pixels(cls, bgr_pixels: Array) -> Self:
        """Take the median of each channel, which is robust to seams, highlights and fingers."""
        return cls(tuple(np.median(bgr_pixels.reshape(-1, 3), 0).astype(int).tolist()))

    @classmethod
    def from_hex(cls, hex_color: str) -> Self:
        """Parse "#rrggbb"."""
        if not (isinstance(hex_color, str) and HEX_COLOR_PATTERN.fullmatch(hex_color)):
            raise InputError(f'hex_color is {describe_value(hex_color)}; give "#rrggbb"')
        return cls(tuple(reversed(bytes.fromhex(hex_color.removeprefix("#")))))

    def __str__(self) -> str:
        return "#" + bytes(reversed(self.bgr)).hex()

    def compute_distances(self, bgr: Array) -> Array:
        """Return each pixel's squared HSV distance from this color, as a uint8 image.

        Pixels of the ball are expected to be within MAX_BALL_DISTANCE.
        """
        channel_distances = cv2.LUT(cv2.cvtColor(bgr, cv2.COLOR_BGR2HSV), self._distance_table)
        return cv2.transform(channel_distances, np.ones((1, 3)))  # a saturating sum of channels

    def measure_distance(self, other: "BallColor") -> int:
        """Return the distance of `other` from this color, in the unit of `compute_distances`."""
        return int(self.compute_distances(np.array([[other.bgr]], np.uint8)).item())

    @cached_property
    def _distance_table(self) -> Array:
        """The lookup table from a level of each HSV channel to its term of the distance."""
        pixel = np.array([[self.bgr]], np.uint8)
        hue, saturation, value = cv2.cvtColor(pixel, cv2.COLOR_BGR2HSV).ravel().tolist()
        hue_tolerance = HUE_TOLERANCE * max(1, MIN_RELIABLE_CHROMA * 255 / (saturation * value + 1))
        levels = np.arange(256)
        half_period = HUE_PERIOD // 2
        normalized_differences = [
            ((levels - hue + half_period) % HUE_PERIOD - half_period) / hue_tolerance,
            (levels - saturation) / SATURATION_TOLERANCE,
            np.log((levels + VALUE_OFFSET) / (value + VALUE_OFFSET)) / LOG_VALUE_TOLERANCE,
        ]
        distances = np.stack(normalized_differences, 1)[None] ** 2 * MAX_BALL_DISTANCE
        return np.asarray(distances.clip(0, 255), np.uint8)
