"""The check of a numeric argument. It needs no NumPy, so that `RobotClient` imports quickly."""

import math
import reprlib
from numbers import Real

from edge.errors import InputError


def describe_value(value: object) -> str:
    """Return a short text for an error message, such as "the str 'abc'"."""
    if hasattr(value, "dtype") and bool(getattr(value, "ndim", None)):
        return f"{value.dtype} of shape {getattr(value, 'shape', ())}"
    return f"the {type(value).__name__} {reprlib.repr(value)}"


def check_number(
    name: str, value: object, minimum: float = -math.inf, maximum: float = math.inf
) -> float:
    """Return `value` as a float, if it is a finite real number within the inclusive bounds."""
    # The first test only saves time: a test against an abstract class is slow.
    if not isinstance(value, float) and (isinstance(value, bool) or not isinstance(value, Real)):
        raise InputError(f"{name} is {describe_value(value)}; give a number")
    try:
        number = float(value)
    except OverflowError:
        number = math.inf
    if math.isfinite(number) and minimum <= number <= maximum:
        return number
    if math.isfinite(maximum):
        remedy = f"a value from {minimum:g} to {maximum:g}"
    else:
        remedy = "a finite number" + (f" of at least {minimum:g}" if minimum > -math.inf else "")
    raise InputError(f"{name} is {number:g}; give {remedy}")
