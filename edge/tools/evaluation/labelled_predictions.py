"""A recognizer's predictions beside the true labels: their CSV file and their confusion plot."""

import contextlib
import csv
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge.common.atomic_write import replace_file_atomically
from edge.common.predictions import Predictions
from edge.common.spreadsheet import escape_formula
from edge.tools.evaluation.classes import compute_confusion_matrix, write_confusion_plot

CSV_DECIMAL_PLACES = 6


class LabelledPredictions(NamedTuple):
    """Consecutive rows of the file at `path`. A label is "" where the true class is not known."""

    path: Path
    predictions: Predictions
    labels: Sequence[str]
    first_row_index: int = 0


def join_batches(batches: Iterable[Predictions]) -> Predictions:
    """Concatenate one or more batches."""
    batches = list(batches)
    return Predictions(
        class_names=batches[0].class_names,
        probabilities=np.concatenate([batch.probabilities for batch in batches]),
        times_s=np.concatenate([batch.times_s for batch in batches]),
    )


@contextlib.contextmanager
def open_predictions_csv(
    path: Path, class_names: Sequence[str]
) -> Iterator[Callable[[LabelledPredictions], None]]:
    """Yield a function that appends rows. The file appears when the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with (
        replace_file_atomically(path) as temporary_path,
        temporary_path.open("w", encoding="utf-8", errors="replace", newline="") as file,
    ):
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(
            ["source", "row", "time_s", "label", "best", *(f"p_{name}" for name in class_names)]
        )

        def write_rows(result: LabelledPredictions) -> None:
            predictions = result.predictions
            source = escape_formula(str(result.path))
            rows = zip(
                predictions.times_s.round(CSV_DECIMAL_PLACES).tolist(),
                map(escape_formula, result.labels),
                map(escape_formula, predictions.get_best_classes()),
                predictions.probabilities.round(CSV_DECIMAL_PLACES).tolist(),
                strict=True,
            )
            writer.writerows(
                [source, index, "" if math.isnan(time_s) else time_s, label, best, *probabilities]
                for index, (time_s, label, best, probabilities) in enumerate(
                    rows, result.first_row_index
                )
            )

        yield write_rows


def write_row_confusion_plot(path: Path, results: Sequence[LabelledPredictions]) -> None:
    """Save the confusion matrix of the labelled rows."""
    pairs = [
        pair
        for result in results
        for pair in zip(result.labels, result.predictions.get_best_classes(), strict=True)
        if pair[0]
    ]
    class_names, indices = np.unique(np.array(pairs, object), return_inverse=True)
    matrix = compute_confusion_matrix(indices[:, 0], indices[:, 1], len(class_names))
    write_confusion_plot(path, matrix, class_names.tolist(), f"{len(pairs)} labelled rows")
