"""Measures how well a mode model agrees with labels.

Time and strength concordance are the measures of Suzuki and Harashima, "Estimation Algorithm of
Machine Operational Intention by Bayes Filtering with Self-Organizing Map" (2012).
"""

import itertools
import math
from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from edge.common.arrays import Array
from edge.common.tables import Series, unify_label_spelling
from edge.errors import InputError
from edge.teleop.driving_log import predict_modes
from edge.teleop.model import ModeModel
from edge.tools.evaluation.labelled_predictions import LabelledPredictions, join_batches

# A mode counts as detected in a row if its probability exceeds this.
DETECTION_THRESHOLD = 0.3
HOLDOUT_DIVISOR = 4


class NoLabelsError(InputError):
    """The logs have no labelled row to evaluate on."""


class SingleModeMetrics(TypedDict):
    """The metrics of one mode, as fractions. The keys are part of the `--json` output.

    Attributes:
        time: Time concordance: of the rows in which the mode is detected, those labelled with it.
        strength: Strength concordance: the mode's mean probability in the rows labelled with it.
        top_1: Of the rows labelled with the mode, those in which it is the most probable.
    """

    time: float
    strength: float
    top_1: float


class ModeMetrics(TypedDict):
    """The metrics over all labelled rows. The keys are part of the `--json` output.

    Attributes:
        rows: The number of labelled rows.
        top_1: The fraction of rows whose label is the most probable mode.
        top_2: The fraction of rows whose label is one of the two most probable modes.
        time_concordance: The unweighted mean over `modes`.
        strength_concordance: The unweighted mean over `modes`.
        modes: The metrics of each mode that occurs in the labels.
    """

    rows: int
    top_1: float
    top_2: float
    time_concordance: float
    strength_concordance: float
    modes: dict[str, SingleModeMetrics]


def predict_labelled_logs(model: ModeModel, logs: Sequence[Series]) -> list[LabelledPredictions]:
    """Run `model` over each log.

    Raises:
        NoLabelsError: No row is labelled.
        InputError: A log does not suit the model.
    """
    raw_labels = [label for log in logs for label in log.labels or [""] * len(log.values)]
    labels = iter(unify_label_spelling(raw_labels, preferred_spellings=model.modes))
    labels_by_log = [list(itertools.islice(labels, len(log.values))) for log in logs]
    if not any(map(any, labels_by_log)):
        raise NoLabelsError(
            "no row has a mode; label some rows in the column named mode, or give --label"
        )
    return [
        LabelledPredictions(log.path, join_batches(predict_modes(model, log)), log_labels)
        for log, log_labels in zip(logs, labels_by_log, strict=True)
    ]


def score_predictions(results: Sequence[LabelledPredictions]) -> ModeMetrics:
    """Apply `compute_mode_metrics` to the rows of all `results`."""
    return compute_mode_metrics(
        np.concatenate([result.predictions.probabilities for result in results]),
        results[0].predictions.class_names,
        [label for result in results for label in result.labels],
    )


def evaluate_mode_model(model: ModeModel, logs: Sequence[Series]) -> ModeMetrics:
    """Run `model` over each log, and compare its output with the labels."""
    return score_predictions(predict_labelled_logs(model, logs))


def split_logs(logs: Sequence[Series]) -> tuple[list[Series], list[Series]]:
    """Return logs to train on and logs to hold out: the last quarter of the logs, or of the one."""
    if len(logs) > 1:
        training_count = len(logs) - math.ceil(len(logs) / HOLDOUT_DIVISOR)
        return list(logs[:training_count]), list(logs[training_count:])
    (log,) = logs
    training_count = len(log.values) - len(log.values) // HOLDOUT_DIVISOR
    return [log.select_rows(slice(training_count))], [log.select_rows(slice(training_count, None))]


def compute_mode_metrics(
    probabilities: Array, modes: Sequence[str], labels: Sequence[str]
) -> ModeMetrics:
    """Compare predictions with labels. A label that is not in `modes` counts as an error.

    Args:
        probabilities: Shape (rows, modes). A row of zeros is unknown, and counts as an error.
        modes: The name of each column of `probabilities`.
        labels: The true mode of each row. Rows labelled "" are ignored.
    """
    true_modes = np.array(labels, object)
    is_labelled = true_modes != ""
    true_modes = true_modes[is_labelled]
    probabilities = probabilities[is_labelled]
    top_two_modes = np.array(modes, object)[np.argsort(-probabilities, 1)[:, :2]]
    is_top_two_correct = (top_two_modes == true_modes[:, None]) & probabilities.any(1)[:, None]
    is_top_one_correct = is_top_two_correct[:, 0]

    metrics_by_mode = {}
    for mode in sorted(set(true_modes)):
        is_true_mode = true_modes == mode
        mode_probabilities = (
            probabilities[:, modes.index(mode)] if mode in modes else np.zeros(len(true_modes))
        )
        is_detected = mode_probabilities > DETECTION_THRESHOLD
        metrics_by_mode[mode] = SingleModeMetrics(
            time=float(is_true_mode[is_detected].mean()) if is_detected.any() else 0.0,
            strength=float(mode_probabilities[is_true_mode].mean()),
            top_1=float(is_top_one_correct[is_true_mode].mean()),
        )
    all_metrics = metrics_by_mode.values()
    return ModeMetrics(
        rows=len(true_modes),
        top_1=float(is_top_one_correct.mean()),
        top_2=float(is_top_two_correct.any(1).mean()),
        time_concordance=float(np.mean([metrics["time"] for metrics in all_metrics])),
        strength_concordance=float(np.mean([metrics["strength"] for metrics in all_metrics])),
        modes=metrics_by_mode,
    )
