"""Checks on the arguments of the Python API. Each raises an InputError that names the argument."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from edge.common.arrays import Array
from edge.common.number_check import check_number as check_number
from edge.common.number_check import describe_value as describe_value
from edge.errors import InputError

MIN_SIDE_PX = 32
MAX_SIDE_PX = 16384

# A depth image is in millimeters if the median of its valid samples exceeds this. In meters, that
# is beyond the range of depth cameras; in millimeters, it is nearer than they can measure.
MAX_MEDIAN_DEPTH_M = 100
DEPTH_SAMPLES_PER_SIDE = 24

# Unix time passes this value in the year 5138 in seconds, and passed it in 1973 in milliseconds.
MAX_TIME_S = 1e11
# Timestamps in milliseconds differ by at least this, up to 250 frames a second.
MIN_MILLISECOND_STEP = 4.0
# One such step is a pause. This many in succession show the wrong unit.
MILLISECOND_STEP_COUNT = 2


def check_type(name: str, value: object, expected_type: type) -> None:
    """Require an instance of `expected_type`."""
    if not isinstance(value, expected_type):
        raise InputError(f"{name} is {describe_value(value)}; give a {expected_type.__name__}")


def check_items[Item](name: str, values: object, item_type: type[Item]) -> tuple[Item, ...]:
    """Return the items of a list or other iterable, if each is an instance of `item_type`."""
    items = _convert_to_tuple(name, values, f"a list of {item_type.__name__}")
    for index, item in enumerate(items):
        check_type(f"{name}[{index}]", item, item_type)
    return items


def check_numbers(name: str, values: object) -> tuple[float, ...]:
    """Return the finite numbers of a list, or of an array of any shape."""
    if isinstance(values, np.ndarray):
        values = values.ravel().tolist()
    items = _convert_to_tuple(name, values, "a list of numbers")
    return tuple(check_number(f"{name}[{index}]", item) for index, item in enumerate(items))


def check_path(name: str, value: object) -> Path:
    """Return a str or a path-like object as a Path."""
    if not isinstance(value, str | os.PathLike) or "\0" in str(value):
        raise InputError(f"{name} is {describe_value(value)}; give a path")
    return Path(value)


def check_color_image(bgr: object) -> None:
    """Require an image as `cv2.imread` returns it."""
    if not isinstance(bgr, np.ndarray) or bgr.dtype != np.uint8 or bgr.shape[2:] != (3,):
        raise InputError(
            f"bgr is {describe_value(bgr)}; give height x width x 3 uint8, as cv2.imread does"
        )
    height, width = bgr.shape[:2]
    if min(height, width) < MIN_SIDE_PX or max(height, width) > MAX_SIDE_PX:
        raise InputError(
            f"the image is {width}x{height}; each side must be {MIN_SIDE_PX} to {MAX_SIDE_PX} "
            "pixels"
        )


def check_depth_image(depth_m: object, expected_shape: tuple[int, ...]) -> None:
    """Require floats of `expected_shape`, whose values are plausible as meters."""
    if not (
        isinstance(depth_m, np.ndarray)
        and depth_m.shape == expected_shape
        and depth_m.dtype.kind == "f"
    ):
        raise InputError(
            f"depth_m is {describe_value(depth_m)}; give meters as floats, aligned to the color "
            f"image, of shape {expected_shape}"
        )
    step_px = max(min(expected_shape) // DEPTH_SAMPLES_PER_SIDE, 1)
    samples = _select_measured_depths(depth_m[::step_px, ::step_px])
    if samples.size == 0:  # a sparse image, such as a projected lidar scan
        samples = _select_measured_depths(depth_m)
    if 2 * np.count_nonzero(samples > MAX_MEDIAN_DEPTH_M) > samples.size:
        raise InputError(
            f"depth_m has a median of {np.median(samples):g}, which looks like millimeters; give "
            "meters: divide by 1000"
        )
    if samples.size and samples.max() < 0:
        raise InputError("depth_m is negative; give the distance ahead of the lens, in meters")


class TimestampChecker:
    """Checks that the successive `time_s` arguments of one stream are seconds and do not decrease.

    Args:
        min_millisecond_step: Successive steps of at least this size mean milliseconds.
    """

    def __init__(self, *, min_millisecond_step: float = MIN_MILLISECOND_STEP) -> None:
        self._min_millisecond_step = min_millisecond_step
        self._last_time_s: float | None = None
        self._long_step_count = 0

    def check_time(self, value: object) -> float:
        """Return `value` as a float. An equal time is accepted, since clocks have a resolution."""
        time_s = check_number("time_s", value)
        if abs(time_s) > MAX_TIME_S:
            raise InputError(
                f"time_s is {time_s:.0f}, which looks like milliseconds or nanoseconds; give "
                "seconds"
            )
        step_s = 0.0 if self._last_time_s is None else time_s - self._last_time_s
        if step_s < 0:
            raise InputError(
                f"time_s went backward, from {self._last_time_s} to {time_s}; give times in "
                "order, and start anew for another recording"
            )
        self._last_time_s = time_s
        if step_s > 0:
            is_long = step_s >= self._min_millisecond_step
            self._long_step_count = self._long_step_count + 1 if is_long else 0
        if step_s > 0 and self._long_step_count >= MILLISECOND_STEP_COUNT:
            raise InputError(
                f"time_s advances by {step_s:g} from one call to the next, which looks like "
                "milliseconds; give seconds"
            )
        return time_s


def _convert_to_tuple(name: str, values: object, expected_text: str) -> tuple[Any, ...]:
    is_scalar_array = isinstance(values, np.ndarray) and values.ndim == 0
    if (
        not isinstance(values, Iterable)
        or isinstance(values, str | bytes | Mapping)
        or is_scalar_array
    ):
        raise InputError(f"{name} is {describe_value(values)}; give {expected_text}")
    return tuple(values)


def _select_measured_depths(depth_m: Array) -> Array:
    return np.asarray(depth_m[np.isfinite(depth_m) & (depth_m != 0)])
