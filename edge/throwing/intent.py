"""Infers the zone that was aimed at from the outcome and the thrower's reaction.

Tables have one row per outcome index and one column per intended zone. `prior_counts` is such a
table of training throws. One is added to each count, so that no intent is impossible.
"""

import numpy as np

from edge.common.arrays import Array
from edge.inference.activations import apply_softmax
from edge.throwing.grid import (
    OFF_GRID,
    OUTCOME_COUNT,
    ZONE_CENTERS,
    ZONE_COUNT,
    classify_landing_points,
)

# True where the outcome is the intended zone. Every other cell is a mistake.
IS_HIT = np.eye(OUTCOME_COUNT, ZONE_COUNT, dtype=bool)
# Standard deviation of a landing point around the aim point: right and up.
AIM_SCATTER_ZONES = np.array([0.4, 0.7])
# A ball that lands farther than this from a zone, in standard deviations, has slipped or was not
# thrown at this grid. Its landing point then favors no zone.
OUTLIER_DEVIATIONS = 3.5
# Evenly spaced points of a zone, relative to its center.
ZONE_SAMPLE_OFFSETS = np.mgrid[-3:4, -3:4].reshape(2, -1).T / 7
# Faces are easily misread, so a reaction changes the odds of a mistake by 12 to 1 at most.
MAX_REACTION_LOG_ODDS = 2.5


def compute_uniform_counts(prior_counts: Array) -> Array:
    """Return counts with the same mistake rate, in which all mistakes are equally likely."""
    return np.asarray(np.where(IS_HIT, prior_counts[IS_HIT].mean(), prior_counts[~IS_HIT].mean()))


def apply_paper_rule(outcome_index: int, prior_counts: Array, *, is_mistake: bool) -> int:
    """Return the intended zone index by the decision rule of the throw-intent paper.

    That is the outcome, or after a mistake the other zone that most often led to this outcome.
    """
    if not is_mistake and outcome_index != OFF_GRID:
        return outcome_index
    return int(np.where(IS_HIT[outcome_index], 0, prior_counts[outcome_index] + 1).argmax())


def compute_intent_weights(landing_points: Array) -> Array:
    """Return a table of how the position of the landing within each outcome favors each intent.

    A ball near the top of zone 5, for example, makes zone 2 a likelier intent than zone 8. The
    row of an outcome that no sample falls in is all ones.

    Args:
        landing_points: Samples of (right, up), in zone widths from the grid's center.
    """
    outcome_indices = classify_landing_points(landing_points)
    log_likelihoods = _compute_log_likelihoods(landing_points)
    weights = np.ones(IS_HIT.shape)
    for outcome_index in np.unique(outcome_indices):
        selected = log_likelihoods[outcome_indices == outcome_index]
        if outcome_index == OFF_GRID:
            selected = np.logaddexp(selected, -(OUTLIER_DEVIATIONS**2) / 2)
        ratios = apply_softmax(selected).mean(0)
        if outcome_index != OFF_GRID:
            # The prior counts already describe a landing anywhere in the zone.
            zone_points = ZONE_CENTERS[outcome_index] + ZONE_SAMPLE_OFFSETS
            ratios /= apply_softmax(_compute_log_likelihoods(zone_points)).mean(0)
        weights[outcome_index] = ratios / ratios.sum()
    return weights


def compute_landing_log_prior(landing_points: Array) -> Array:
    """Return the log density of each landing point, up to a constant, if no zone is preferred."""
    densities = np.exp(_compute_log_likelihoods(landing_points)).sum(1)
    return np.asarray(np.log(densities + np.exp(-(OUTLIER_DEVIATIONS**2) / 2)))


def compute_joint_posterior(
    *,
    outcome_probabilities: Array,
    intent_weights: Array,
    mistake_log_odds: float,
    prior_counts: Array,
) -> Array:
    """Return the table of posterior probabilities of (outcome, intent), which sums to 1.

    Args:
        outcome_probabilities: The probability of each outcome, from the flight.
        intent_weights: The table from `compute_intent_weights`.
        mistake_log_odds: The log likelihood ratio of the reaction, mistake to hit; 0 if unknown.
        prior_counts: The table of training throws.
    """
    weighted_counts = (prior_counts + 1) * intent_weights
    joint = outcome_probabilities[:, None] * weighted_counts / weighted_counts.sum(1, keepdims=True)
    mistake_odds = np.exp(np.clip(mistake_log_odds, -MAX_REACTION_LOG_ODDS, MAX_REACTION_LOG_ODDS))
    joint = np.where(IS_HIT, joint, joint * mistake_odds)
    return np.asarray(joint / joint.sum())


def _compute_log_likelihoods(landing_points: Array) -> Array:
    """Return the log density of each point (rows) for each intent (columns), up to a constant."""
    normalized_offsets = (landing_points[:, None] - ZONE_CENTERS) / AIM_SCATTER_ZONES
    return np.asarray(-0.5 * (normalized_offsets**2).sum(-1))
