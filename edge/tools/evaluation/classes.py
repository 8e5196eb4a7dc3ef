"""Confusion matrices of a classifier, with their metrics and plots."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from edge.common.arrays import Array
from edge.tools.evaluation.figures import write_figure

PLOT_WIDTH_PX = 640
PLOT_HEIGHT_PX = 540
# The plot grows for each class beyond BASE_CLASS_COUNT.
BASE_CLASS_COUNT = 9
EXTRA_CLASS_SIZE_PX = 50
MAX_EXTRA_SIZE_PX = 3000
MAX_UNROTATED_LABEL_LENGTH = 4
# Cells above this fraction are dark enough to need white text.
MIN_DARK_CELL_FRACTION = 0.5


def compute_confusion_matrix(
    true_labels: ArrayLike, predicted_labels: ArrayLike, class_count: int
) -> Array:
    """Return the number of examples for each true class (rows) and predicted class (columns)."""
    cell_indices = np.asarray(true_labels, int) * class_count + np.asarray(predicted_labels, int)
    return np.bincount(cell_indices, minlength=class_count**2).reshape(class_count, class_count)


def compute_accuracy(matrix: Array) -> float | None:
    """Return the fraction of correct predictions in a confusion matrix; None if it is empty."""
    return float(matrix.trace() / matrix.sum()) if matrix.any() else None


def compute_mcc(matrix: Array) -> float:
    """Return the multiclass Matthews correlation coefficient of a confusion matrix.

    It is 0 if the true labels or the predictions are all of one class.
    """
    total_count = float(matrix.sum())
    true_counts = matrix.sum(axis=1)
    predicted_counts = matrix.sum(axis=0)
    covariance = matrix.trace() * total_count - true_counts @ predicted_counts
    true_variance = total_count**2 - true_counts @ true_counts
    predicted_variance = total_count**2 - predicted_counts @ predicted_counts
    if true_variance == 0 or predicted_variance == 0:
        return 0.0
    return float(covariance / np.sqrt(true_variance * predicted_variance))


def write_confusion_plot(path: Path, matrix: Array, class_names: Sequence[str], title: str) -> None:
    """Save a confusion matrix as an image. Cells show counts, shaded by row fraction."""
    row_fractions = matrix / matrix.sum(axis=1, keepdims=True).clip(1)
    extra_size_px = min(
        EXTRA_CLASS_SIZE_PX * max(len(class_names) - BASE_CLASS_COUNT, 0), MAX_EXTRA_SIZE_PX
    )
    with write_figure(
        path, width_px=PLOT_WIDTH_PX + extra_size_px, height_px=PLOT_HEIGHT_PX + extra_size_px
    ) as figure:
        axes = figure.subplots()
        image = axes.imshow(row_fractions, cmap="Blues", vmin=0, vmax=1)
        figure.colorbar(image, label="Fraction of the true class")
        axes.set(title=title, xlabel="Predicted class", ylabel="True class")
        is_rotated = max(map(len, class_names)) > MAX_UNROTATED_LABEL_LENGTH
        axes.set_xticks(range(len(class_names)), class_names, rotation=90 * is_rotated)
        axes.set_yticks(range(len(class_names)), class_names)
        for row, column in np.argwhere(matrix).tolist():
            color = "white" if row_fractions[row, column] > MIN_DARK_CELL_FRACTION else "black"
            axes.text(column, row, str(matrix[row, column]), ha="center", va="center", color=color)
