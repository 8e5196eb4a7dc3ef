"""Selects the user among the people in a frame."""

import math
from collections.abc import Sequence
from dataclasses import replace

from edge.pointing.result import NO_PERSON_RESULT, PointingReason, PointingResult

# The reasons of a person who points at the floor. None means that they have a target.
POINTING_REASONS = (None, PointingReason.ARM_MOVING, PointingReason.TOO_VAGUE)
# From the strongest evidence that a person is addressing the robot to the weakest.
REASON_PRIORITY = (
    *POINTING_REASONS,
    PointingReason.TOO_CLOSE,
    PointingReason.ARM_END_ON,
    PointingReason.UNCLEAR_ARM,
    PointingReason.BOTH_ARMS,
    PointingReason.ARM_TOO_HIGH,
    PointingReason.CUT_OFF,
    PointingReason.ARMS_IDLE,
    PointingReason.BACK_TURNED,
    PointingReason.NOT_ON_FLOOR,
)
# Somebody who points from beyond this distance, and from this many times the user's, is not
# addressing the robot. A figure on a poster often looks like that, and too far to seem to float.
MIN_BACKGROUND_DISTANCE_M = 6.0
MIN_BACKGROUND_DISTANCE_RATIO = 2.0


def select_user(person_results: Sequence[PointingResult]) -> PointingResult:
    """Merge the results of single people into the result for the frame.

    The user is the person whose reason comes first in REASON_PRIORITY, and the nearest among
    equals. A confirmed person precedes the others, and pictures come last. If more than one person
    points at the floor, other than far in the background, there is no target.
    """
    if not person_results:
        return NO_PERSON_RESULT
    ranked_results = sorted(person_results, key=_get_rank)
    frame_result = replace(
        ranked_results[0],
        people=tuple(result.people[0] for result in ranked_results),
        figures=tuple(figure for result in ranked_results for figure in result.figures),
        nearest_positions=tuple(
            (result.nearest_positions or result.people)[0] for result in ranked_results
        ),
        picture_count=sum(result.picture_count for result in ranked_results),
    )
    pointing_results = [result for result in ranked_results if result.reason in POINTING_REASONS]
    distances_m = sorted(math.hypot(*result.people[0]) for result in pointing_results)
    if len(distances_m) > 1 and not _is_in_background(distances_m[1], frame_result):
        return frame_result.with_rejection(PointingReason.TWO_PEOPLE)
    return frame_result


def _is_in_background(distance_m: float, user_result: PointingResult) -> bool:
    user_distance_m = math.hypot(*user_result.people[0])
    return distance_m > max(
        MIN_BACKGROUND_DISTANCE_M, MIN_BACKGROUND_DISTANCE_RATIO * user_distance_m
    )


def _get_rank(person_result: PointingResult) -> tuple[int, bool, int, float]:
    distance_m = math.hypot(*person_result.people[0])
    return (
        person_result.picture_count,
        not person_result.is_user_confirmed,
        REASON_PRIORITY.index(person_result.reason),
        distance_m,
    )
