"""Detects an episode that is unlike the training data, although each of its values is in range.

Neither check depends on how long a step takes, since people differ in that.
"""

from typing import Annotated

import numpy as np
from msgspec import Meta, Struct, field

from edge.common.arrays import Array

# An episode's mean confidence may fall to this fraction of the lowest mean in training.
MIN_CONFIDENCE_RATIO = 0.6

_Fraction = Annotated[float, Meta(ge=0, le=1)]


class FamiliarityLimits(Struct, frozen=True, kw_only=True):
    """What training saw. A row's confidence is its largest sub-task probability.

    Attributes:
        confidence: The lowest mean confidence of a training episode.
        prior_row_count: The running mean starts as that of this many rows with `confidence`, so
            that a few uncertain rows at the start do not decide it.
        later_sub_tasks: For each sub-task, the indices of those that occurred at any later time.
        max_novel_fraction: The limit for `measure_novel_order`.
    """

    confidence: _Fraction = field(name="confidence")
    prior_row_count: Annotated[int, Meta(ge=1, le=10**9)] = field(name="prior_row_count")
    later_sub_tasks: list[list[Annotated[int, Meta(ge=0)]]] = field(name="later_sub_tasks")
    max_novel_fraction: _Fraction = field(name="max_novel_fraction")

    def has_sub_task_count(self, count: int) -> bool:
        rows = self.later_sub_tasks
        return len(rows) == count and all(index < count for row in rows for index in row)

    def build_precedence_matrix(self) -> Array:
        """Return whether each sub-task (row) occurred before each other one (column)."""
        precedence = np.zeros((len(self.later_sub_tasks),) * 2, bool)
        for row, indices in zip(precedence, self.later_sub_tasks, strict=True):
            row[indices] = True
        return precedence


class FamiliarityCheck:
    """Checks the consecutive frames of one episode."""

    def __init__(self, limits: FamiliarityLimits) -> None:
        self._limits = limits
        self._precedence = limits.build_precedence_matrix()
        # The sum of each row's confidence minus its lower limit, which is negative if the mean is.
        self._confidence_margin = (
            limits.prior_row_count * limits.confidence * (1 - MIN_CONFIDENCE_RATIO)
        )

    def find_unknown_rows(self, sub_task_probabilities: Array, history_matrices: Array) -> Array:
        """Return whether the episode so far is unfamiliar, after each of a batch of frames."""
        limits = self._limits
        totals = sub_task_probabilities.sum(1)
        confidences = sub_task_probabilities.max(1) / np.where(totals > 0, totals, 1)
        excesses = (confidences - MIN_CONFIDENCE_RATIO * limits.confidence) * (confidences > 0)
        margins = self._confidence_margin + excesses.cumsum()
        self._confidence_margin = margins[-1]
        novel_fractions = measure_novel_order(history_matrices, self._precedence)
        return np.asarray((margins < 0) | (novel_fractions > limits.max_novel_fraction))


def measure_novel_order(history_matrices: Array, precedence: Array) -> Array:
    """Return each matrix's fraction of pairs of intervals whose sub-tasks are in a new order.

    An interval stands for its most probable sub-task. An empty one is never new.
    """
    indices = history_matrices.argmax(2)
    has_sub_task = np.take_along_axis(history_matrices, indices[..., None], 2)[..., 0] > 0
    earlier, later = np.triu_indices(indices.shape[1], 1)
    is_known = precedence.take(indices[:, earlier] * len(precedence) + indices[:, later])
    return np.asarray((~is_known & has_sub_task[:, earlier] & has_sub_task[:, later]).mean(1))
