"""The logistic regression that detects a mistake from a reaction."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from edge.throwing.expression import EXPRESSION_NAMES, REACTION_SHAPE
from edge.throwing.reaction_regression import summarize_reactions
from edge.training.throwing.regression import PENALTIES, fit_regression, select_penalty


def test_fit_without_a_penalty_equals_that_of_scikit_learn():
    rng = np.random.default_rng(0)
    inputs = rng.normal(5, (1, 10, 0.1), (200, 3))
    labels = inputs[:, 0] + rng.normal(size=len(inputs)) > 6
    expected = LogisticRegression(alpha=0, class_weight="balanced", solver="newton-cholesky")
    actual = fit_regression(inputs, labels, penalty=0)
    expected_log_odds = expected.fit(inputs, labels).decision_function(inputs)
    assert actual.compute_log_odds(inputs) == pytest.approx(expected_log_odds, abs=0.01)


def test_noise_gets_the_largest_penalty():
    rng = np.random.default_rng(0)
    labels = rng.random(60) < 0.5
    assert select_penalty(rng.normal(size=(60, 35)), labels, np.arange(60) % 5) == max(PENALTIES)


def test_only_the_neutral_values_of_a_summary_depend_on_the_neutral_face():
    rng = np.random.default_rng(0)
    series = rng.normal(size=REACTION_SHAPE)
    offsets = rng.normal(size=len(EXPRESSION_NAMES))
    changes = summarize_reactions(series + offsets) - summarize_reactions(series)
    assert changes[: len(offsets)] == pytest.approx(offsets)
    assert changes[len(offsets) :] == pytest.approx(0)
