"""The options and output that `yonder mode` and `yonder strategy` share."""

import contextlib
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edge.cli.common import PATH, find_unused_path

if TYPE_CHECKING:
    from edge.common.predictions import Predictions
    from edge.tools.evaluation.labelled_predictions import LabelledPredictions

type RowWriter = Callable[["LabelledPredictions"], None]


def _normalize_names(context: click.Context, parameter: click.Parameter, value: Any) -> Any:
    if not value:
        return value
    from edge.common.tables import normalize_column_name

    if isinstance(value, str):
        return normalize_column_name(value)
    return tuple(map(normalize_column_name, value))


model_argument = click.argument("model_path", metavar="MODEL", type=PATH)
files_argument = click.argument("files", nargs=-1, required=True, type=PATH)
plot_option = click.option(
    "--plot", "plot_directory", type=PATH, help="Save a plot of each file in this directory."
)
csv_option = click.option(
    "--csv", "csv_path", type=PATH, help="Save each row's time and probabilities in this new file."
)
label_option = click.option(
    "--label",
    "label_column",
    metavar="COLUMN",
    callback=_normalize_names,
    help="The column that holds the labels.",
)
ignore_option = click.option(
    "--ignore",
    "ignored_columns",
    multiple=True,
    metavar="COLUMN",
    callback=_normalize_names,
    help="A column to leave out. Repeatable.",
)
score_option = click.option(
    "--score/--no-score",
    "is_scored",
    default=True,
    help="First train without a quarter of the data, and print the accuracy on that quarter.",
)


@contextlib.contextmanager
def open_csv_output(csv_path: Path | None, class_names: Sequence[str]) -> Iterator[RowWriter]:
    """Yield the function that writes rows to `--csv`. Without that option, it does nothing."""
    from edge.tools.evaluation.labelled_predictions import open_predictions_csv

    if csv_path is None:
        yield lambda result: None
        return
    if csv_path.exists():
        raise click.BadParameter(f"{csv_path} exists; name a new file", param_hint="--csv")
    exit_request = None
    with open_predictions_csv(csv_path, class_names) as write_rows:
        try:
            yield write_rows
        except SystemExit as request:  # `process_each_file` has finished
            exit_request = request
    if exit_request:
        raise exit_request


def print_predictions(
    path: Path, batches: Iterable["Predictions"], *, labels: Sequence[str], as_json: bool
) -> Iterator["LabelledPredictions"]:
    """Print one line for each row, and yield each batch with its labels.

    This bypasses `print_record`, whose rounding and per-line flush take longer than the models.

    Args:
        path: The input file, which each line names.
        batches: The predictions for its consecutive rows.
        labels: The true class of each row; empty if the file has none.
        as_json: Print all probabilities as JSON, instead of only the most probable class.
    """
    import msgspec

    from edge.tools.evaluation.labelled_predictions import LabelledPredictions

    source = click.format_filename(path)
    encoder = msgspec.json.Encoder()
    row_index = 0
    for batch in batches:
        best_classes = batch.get_best_classes()
        row_indices = range(row_index, row_index + len(best_classes))
        if as_json:
            rows = zip(row_indices, best_classes, batch.to_dicts(), strict=True)
            content = encoder.encode_lines(
                {"source": source, "row": index, "best": best, "probabilities": probabilities}
                for index, best, probabilities in rows
            )
        else:
            best_probabilities = (batch.probabilities.max(1) + batch.is_unknown).tolist()
            content = "".join(
                f"{source}, row {index}: {best} ({probability:.0%})\n"
                for index, best, probability in zip(
                    row_indices, best_classes, best_probabilities, strict=True
                )
            ).encode()
        sys.stdout.buffer.write(content)
        batch_labels = labels[row_index : row_indices.stop] or [""] * len(row_indices)
        yield LabelledPredictions(path, batch, batch_labels, row_index)
        row_index = row_indices.stop
    sys.stdout.buffer.flush()


def write_evaluation_files(
    results: Sequence["LabelledPredictions"], *, plot_directory: Path | None, csv_path: Path | None
) -> None:
    """Write what `--csv` and `--plot` of an `evaluate` command ask for."""
    from edge.tools.evaluation.labelled_predictions import write_row_confusion_plot
    from edge.tools.evaluation.plots import ProbabilityTimeline, write_timeline_plot

    class_names = results[0].predictions.class_names
    with open_csv_output(csv_path, class_names) as write_rows:
        for result in results:
            write_rows(result)
    if plot_directory is None:
        return
    write_row_confusion_plot(find_unused_path(plot_directory, "confusion", ".png"), results)
    for result in results:
        timeline = ProbabilityTimeline(class_names)
        timeline.add_rows(result)
        write_timeline_plot(find_unused_path(plot_directory, result.path.stem, ".png"), timeline)


def report_missing_classes(labels: Iterable[str], class_names: Sequence[str]) -> None:
    """Name the labels that the model cannot predict."""
    if missing_classes := [label for label in labels if label not in class_names]:
        click.echo(f"The model lacks {missing_classes}, which count as missed.", err=True)
