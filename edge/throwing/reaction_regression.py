"""Logistic regression on a summary of a facial reaction, relative to the person's neutral face."""

from typing import Annotated

import numpy as np
from msgspec import Meta, Struct, field

from edge.common.arrays import Array
from edge.throwing.expression import EXPRESSION_NAMES

# The ball is still in the air during this first part of the window, so the face is neutral.
NEUTRAL_STEP_FRACTION = 0.1
STATISTIC_COUNT = 5
SUMMARY_SIZE = STATISTIC_COUNT * len(EXPRESSION_NAMES)
MAX_COEFFICIENT = 1e9

_Coefficient = Annotated[float, Meta(ge=-MAX_COEFFICIENT, le=MAX_COEFFICIENT)]


class ReactionRegression(Struct, frozen=True, kw_only=True):
    """One weight for each value of `summarize_reactions`, and the bias."""

    weights: Annotated[
        list[_Coefficient], Meta(min_length=SUMMARY_SIZE, max_length=SUMMARY_SIZE)
    ] = field(name="weights")
    bias: _Coefficient = field(name="bias")

    def compute_log_odds(self, reaction_logits: Array) -> float:
        """Return the log likelihood ratio, mistake to hit, of one throw's expression logits."""
        return float(summarize_reactions(reaction_logits) @ self.weights + self.bias)


def summarize_reactions(series: Array) -> Array:
    """Reduce shape (..., steps, channels) to (..., STATISTIC_COUNT * channels).

    The statistics of each channel are its neutral value; the mean and the maximum of its change
    from that; its standard deviation; and its mean change per step, which measures motion.
    """
    neutral_step_count = round(NEUTRAL_STEP_FRACTION * series.shape[-2])
    neutral = series[..., :neutral_step_count, :].mean(-2)
    statistics = [
        neutral,
        series.mean(-2) - neutral,
        series.max(-2) - neutral,
        series.std(-2),
        np.abs(np.diff(series, axis=-2)).mean(-2),
    ]
    return np.concatenate(statistics, -1)
