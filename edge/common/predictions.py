"""The class probabilities that a recognizer gives for consecutive rows or frames."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.common.arrays import Array

# The class of a row that is unlike the training data.
UNKNOWN_CLASS = "unknown"
# Recognizers process this many rows at a time, so that their arrays stay in the CPU's cache.
BATCH_ROW_COUNT = 128


@dataclass(frozen=True, kw_only=True)
class Predictions:
    """A batch of results.

    Attributes:
        class_names: The name of each column of `probabilities`.
        probabilities: Shape (rows, classes). A row of zeros stands for UNKNOWN_CLASS.
        times_s: The time of each row, or NaN where the input gives none.
    """

    class_names: Sequence[str]
    probabilities: Array
    times_s: Array

    @property
    def is_unknown(self) -> Array:
        return np.asarray(~self.probabilities.any(1))

    def get_best_classes(self) -> list[str]:
        """Return the name of the most probable class in each row."""
        names = [*self.class_names, UNKNOWN_CLASS]
        indices = np.where(self.is_unknown, -1, self.probabilities.argmax(1))
        return [names[index] for index in indices.tolist()]

    def to_dicts(self) -> list[dict[str, float]]:
        """Return each row's probabilities by name. Only an unknown row has UNKNOWN_CLASS."""
        rows = [dict(zip(self.class_names, row)) for row in self.probabilities.tolist()]  # noqa: B905
        for index in np.flatnonzero(self.is_unknown):
            rows[index][UNKNOWN_CLASS] = 1.0
        return rows


def split_into_batches(row_count: int) -> list[slice]:
    """Return the slices that divide `row_count` rows into batches."""
    return [slice(start, start + BATCH_ROW_COUNT) for start in range(0, row_count, BATCH_ROW_COUNT)]
