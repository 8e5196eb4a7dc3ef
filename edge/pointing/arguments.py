"""Checks on the range cues that a program passes to pointing."""

import math

from edge.common.arguments import check_items, check_number
from edge.errors import InputError
from edge.people.ranging import RangeCue

# A larger value is in millimeters or centimeters: nobody is detected that far away.
MAX_CUE_DISTANCE_M = 100


def check_cues(cues: object) -> tuple[RangeCue, ...]:
    """Return `cues` as a tuple, if each has a bearing in radians and positive lengths in meters."""
    checked_cues = check_items("cues", cues, RangeCue)
    for index, cue in enumerate(checked_cues):
        bearing = check_number(f"cues[{index}].bearing", cue.bearing)
        if abs(bearing) > math.tau:
            raise InputError(f"cues[{index}].bearing is {bearing:g}; give radians, not degrees")
        for name in ("distance_m", "error_m"):
            length_m = check_number(f"cues[{index}].{name}", getattr(cue, name))
            if not 0 < length_m <= MAX_CUE_DISTANCE_M:
                raise InputError(
                    f"cues[{index}].{name} is {length_m:g}; give meters, above 0 and up to "
                    f"{MAX_CUE_DISTANCE_M}, and omit a cue that has no echo"
                )
    return checked_cues
