"""Inference of the intended zone, with the shipped prior."""

import numpy as np
import pytest

from edge.common import paths
from edge.decision.tasks.throw import MIN_INTENT_PROBABILITY
from edge.errors import InputError
from edge.throwing.classifier import ThrowClassifier
from edge.throwing.config import IntentPrior
from edge.throwing.grid import OFF_GRID, OUTCOME_COUNT, classify_landing_points
from edge.throwing.intent import apply_paper_rule, compute_intent_weights, compute_joint_posterior

CENTER_ZONE_INDEX = 4
TOP_CENTER_ZONE_INDEX = 1
BOTTOM_CENTER_ZONE_INDEX = 7


@pytest.fixture(scope="module")
def manifest():
    return ThrowClassifier(paths.get_shipped_models_directory() / "throwing").manifest


@pytest.fixture(scope="module")
def prior_counts(manifest):
    return manifest.get_prior_counts(IntentPrior.DATASET)


def infer_intended_zone(landing_point, mistake_log_odds, prior_counts):
    """Return the zone number (1 to 9) for a landing point that is known exactly."""
    landing_points = np.array([landing_point])
    (outcome_index,) = classify_landing_points(landing_points)
    posterior = compute_joint_posterior(
        outcome_probabilities=np.eye(OUTCOME_COUNT)[outcome_index],
        intent_weights=compute_intent_weights(landing_points),
        mistake_log_odds=mistake_log_odds,
        prior_counts=prior_counts,
    )
    return posterior.sum(axis=0).argmax() + 1


@pytest.mark.parametrize(("mistake_log_odds", "expected_zone"), [(0, 5), (0.7, 5), (9, 2)])
def test_only_a_strong_reaction_overrides_a_clear_outcome(
    mistake_log_odds, expected_zone, prior_counts
):
    assert infer_intended_zone((0, 0.1), mistake_log_odds, prior_counts) == expected_zone


def test_intent_of_an_off_grid_landing_is_the_nearest_zone(prior_counts):
    assert infer_intended_zone((1, -1.9), 0, prior_counts) == 9


def test_landing_far_from_the_grid_makes_no_zone_likely(prior_counts):
    posterior = compute_joint_posterior(
        outcome_probabilities=np.eye(OUTCOME_COUNT)[OFF_GRID],
        intent_weights=compute_intent_weights(np.array([(-6.0, 5.0)])),
        mistake_log_odds=0,
        prior_counts=prior_counts,
    )
    assert posterior.sum(axis=0).max() < MIN_INTENT_PROBABILITY


def test_paper_rule_returns_the_outcome_of_a_hit(prior_counts):
    assert apply_paper_rule(CENTER_ZONE_INDEX, prior_counts, is_mistake=False) == CENTER_ZONE_INDEX


def test_paper_rule_returns_a_vertical_neighbor_after_a_mistake(prior_counts):
    intent_index = apply_paper_rule(CENTER_ZONE_INDEX, prior_counts, is_mistake=True)
    assert intent_index in (TOP_CENTER_ZONE_INDEX, BOTTOM_CENTER_ZONE_INDEX)


def test_person_prior_rejects_an_unknown_name(manifest):
    with pytest.raises(InputError, match="know no person 'Thrower A'"):
        manifest.get_prior_counts(IntentPrior.PERSON, "Thrower A")
