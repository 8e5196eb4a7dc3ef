"""Uses an arm's rise from rest, in video, as evidence that it points.

In one frame, a low point toward the camera resembles a hanging arm. In video they differ, because
only the pointing arm has moved. Positions are in statures, in the person's body view.
"""

from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from edge.common.arrays import Array
from edge.people.anatomy import SHOULDERS, WRISTS, ArmState, Side
from edge.pointing.fusion import Gesture

# An arm hangs, or nearly, if its wrist is this near to HANGING_WRIST_OFFSET from its shoulder.
HANGING_WRIST_OFFSET = np.array([0.02, -0.3])  # for a left arm
MAX_HANGING_DEVIATION = 0.11
# An arm has risen if its wrist is this much farther from the hanging position than it recently was.
MIN_RISE = 0.06
HISTORY_DURATION_S = 6.0
# A person may speak first and point afterward, so for this long a low arm must be seen to rise.
POINTING_DELAY_S = 2.0

# Factors on the odds that an arm points at the floor.
RISEN_ODDS_FACTOR = 2.0
AWAITING_RISE_ODDS_FACTOR = 0.0
# Video gives a hanging arm many more chances to be misread than one photo does.
UNMOVED_ODDS_FACTOR = 0.3


class _ArmSample(NamedTuple):
    time_s: float
    # For each `Side`, the wrist's distance from its hanging position.
    deviations: Array


class ArmRiseFilter:
    """Adjusts the arm states in the successive gestures of one tracked person."""

    def __init__(self) -> None:
        self._samples: deque[_ArmSample] = deque()

    def filter_gesture(self, gesture: Gesture, time_s: float) -> Gesture:
        """Make a risen arm more likely to point, and a low arm that has not moved less likely."""
        person = gesture.person
        deviations = _measure_hanging_deviations(person.joints)
        samples = self._samples
        samples.append(_ArmSample(time_s, deviations))
        while time_s - samples[0].time_s > HISTORY_DURATION_S:
            samples.popleft()

        rest_deviations = np.min([sample.deviations for sample in samples], axis=0)
        was_at_rest = rest_deviations < MAX_HANGING_DEVIATION
        has_risen = was_at_rest & (deviations - rest_deviations > MIN_RISE)
        is_awaiting_rise = time_s - samples[0].time_s < POINTING_DELAY_S
        odds_factors = np.select(
            [has_risen, deviations < MAX_HANGING_DEVIATION],
            [
                RISEN_ODDS_FACTOR,
                AWAITING_RISE_ODDS_FACTOR if is_awaiting_rise else UNMOVED_ODDS_FACTOR,
            ],
            default=1.0,
        )
        probabilities = scale_pointing_odds(person.arm_state_probabilities, odds_factors)
        return replace(gesture, person=replace(person, arm_state_probabilities=probabilities))


def _measure_hanging_deviations(joints: Array) -> Array:
    offsets = joints[list(WRISTS)] - joints[list(SHOULDERS)]
    offsets[:, 0] *= [side.sign for side in Side]
    return np.asarray(np.linalg.norm(offsets - HANGING_WRIST_OFFSET, axis=1))


def scale_pointing_odds(probabilities: Array, odds_factors: Array) -> Array:
    """Scale each arm's odds of AT_FLOOR against IDLE. A rise is no evidence against OFF_FLOOR."""
    at_floor_scores = probabilities[:, ArmState.AT_FLOOR] * odds_factors
    total_scores = at_floor_scores + probabilities[:, ArmState.IDLE]
    at_floor_fractions = at_floor_scores / np.maximum(total_scores, np.finfo(float).tiny)
    low_probabilities = 1 - probabilities[:, ArmState.OFF_FLOOR]
    scaled = probabilities.copy()
    scaled[:, ArmState.AT_FLOOR] = low_probabilities * at_floor_fractions
    scaled[:, ArmState.IDLE] = low_probabilities * (1 - at_floor_fractions)
    return scaled
