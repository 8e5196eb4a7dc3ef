"""Logistic regression with class weights and an L2 penalty, which cross-validation chooses."""

from typing import NamedTuple

import numpy as np

from edge.common.arrays import Array

# Relative to the mean loss per example, for standardized inputs.
PENALTIES = (1.0, 0.3, 0.1, 0.03, 0.01, 0.001)
MAX_ITERATION_COUNT = 30
CONVERGED_STEP = 1e-3
MIN_INPUT_STD = 1e-3


class LinearModel(NamedTuple):
    """Its output is the log likelihood ratio of the positive class."""

    weights: Array
    bias: float

    def compute_log_odds(self, inputs: Array) -> Array:
        return np.asarray(inputs @ self.weights + self.bias)


def fit_regression(inputs: Array, labels: Array, penalty: float) -> LinearModel:
    """Fit boolean `labels` by Newton's method. Both classes get the same total weight."""
    means = inputs.mean(0)
    deviations = inputs.std(0).clip(MIN_INPUT_STD)
    design_matrix = np.column_stack([(inputs - means) / deviations, np.ones(len(inputs))])
    example_weights = _compute_example_weights(labels)
    coefficients = np.zeros(design_matrix.shape[1])
    for _ in range(MAX_ITERATION_COUNT):
        probabilities = (1 + np.tanh(design_matrix @ coefficients / 2)) / 2
        gradient = (example_weights * (probabilities - labels)) @ design_matrix
        scaled_matrix = design_matrix.T * np.sqrt(
            example_weights * probabilities * (1 - probabilities)
        )
        hessian = scaled_matrix @ scaled_matrix.T + penalty * np.eye(len(coefficients))
        step = np.linalg.solve(hessian, gradient + penalty * coefficients)
        coefficients -= step
        if np.abs(step).max() < CONVERGED_STEP:
            break
    weights = coefficients[:-1] / deviations
    return LinearModel(weights, float(coefficients[-1] - means @ weights))


def predict_out_of_fold(inputs: Array, labels: Array, fold_indices: Array, penalty: float) -> Array:
    """Return each example's log odds, from a model that was fitted to the other folds."""
    log_odds = np.zeros(len(labels))
    for fold_index in np.unique(fold_indices):
        is_test = fold_indices == fold_index
        if not is_test.all():
            model = fit_regression(inputs[~is_test], labels[~is_test], penalty)
            log_odds[is_test] = model.compute_log_odds(inputs[is_test])
    return log_odds


def select_penalty(inputs: Array, labels: Array, fold_indices: Array) -> float:
    """Return the one of PENALTIES with the lowest cross-validated loss."""

    def compute_loss(penalty: float) -> float:
        log_odds = predict_out_of_fold(inputs, labels, fold_indices, penalty)
        losses = np.logaddexp(0, np.where(labels, -log_odds, log_odds))
        return float(losses @ _compute_example_weights(labels))

    return min(PENALTIES, key=compute_loss)


def _compute_example_weights(labels: Array) -> Array:
    class_sizes = np.bincount(labels, minlength=2)
    return np.asarray(0.5 / class_sizes[labels.astype(int)])
