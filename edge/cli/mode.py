"""`yonder mode`: train, run and evaluate operator-mode models."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.cli.common import (
    PATH,
    find_unused_path,
    json_option,
    print_record,
    process_each_file,
    seed_option,
)
from edge.cli.predictions import (
    csv_option,
    files_argument,
    ignore_option,
    label_option,
    model_argument,
    open_csv_output,
    plot_option,
    print_predictions,
    report_missing_classes,
    score_option,
    write_evaluation_files,
)
from edge.errors import InputError

if TYPE_CHECKING:
    from edge.common.tables import Series
    from edge.teleop.model import ModeModel
    from edge.tools.evaluation.modes import ModeMetrics

METRICS_TEMPLATE = (
    "{rows} rows: top-1 {top_1}, top-2 {top_2}; concordance in time {time_concordance}, in "
    "strength {strength_concordance}"
)

command = click.Group(
    "mode",
    help="""Recognize which mode an operator is driving in.

    \b
    Example:
      yonder mode train monday.csv --out my-modes
      yonder mode predict my-modes friday.csv
    """,
)


@command.command("train")
@files_argument
@click.option("--out", "output_path", type=PATH, required=True, help="The model file to write.")
@click.option("--overwrite", "may_overwrite", is_flag=True, help="Replace the model at --out.")
@label_option
@ignore_option
@score_option
@click.option(
    "--command",
    "command_columns",
    multiple=True,
    metavar="COLUMN",
    help="A column that the operator sets, such as a joystick axis. Repeatable.  [default: all]",
)
@click.option(
    "--encoding",
    type=click.Choice(["vector", "scalar"]),
    default="vector",
    show_default=True,
    help="Use the values of all commands, or only which command is dominant.",
)
@click.option(
    "--plain",
    "use_baseline",
    is_flag=True,
    help="Use the method of Suzuki and Harashima (2012) without Yonder's additions.",
)
@seed_option
@json_option
def train_model(
    *,
    files: tuple[Path, ...],
    output_path: Path,
    may_overwrite: bool,
    label_column: str | None,
    ignored_columns: tuple[str, ...],
    is_scored: bool,
    command_columns: tuple[str, ...],
    encoding: str,
    use_baseline: bool,
    seed: int,
    as_json: bool,
) -> None:
    """Train on CSV files with a `mode` column, or on field logs with tagged manual driving.

    \b
    Example:
      yonder mode train monday.csv tuesday.csv --out my-modes
    """
    from edge.teleop.training import train_mode_model

    if output_path.exists():
        _check_replaceable(output_path, may_overwrite=may_overwrite)
    logs = [_load_log(path, label_column, ignored_columns=ignored_columns) for path in files]
    if skipped_columns := sorted({name for log in logs for name in log.skipped_columns}):
        click.echo(f"Not using the text columns {', '.join(skipped_columns)}.", err=True)
    train = partial(
        train_mode_model,
        command_columns=command_columns,
        use_scalar_command=encoding == "scalar",
        use_baseline=use_baseline,
        seed=seed,
    )
    model = train(logs)
    model.save(output_path)
    metrics = _score_held_out_rows(train, logs) if is_scored else None
    record = {"out": str(output_path), "modes": model.modes, "columns": model.columns}
    print_record(record | {"held_out": metrics}, "{out}: {modes}", as_json)
    if metrics and not as_json:
        print_record(metrics, f"Held out, {METRICS_TEMPLATE}", as_json)


def _check_replaceable(path: Path, *, may_overwrite: bool) -> None:
    from edge.teleop.model import ModeModel

    # Even with --overwrite, a log that was named by mistake is kept.
    try:
        ModeModel.load(path)
    except InputError as error:
        raise click.BadParameter(
            f"{path} exists and is not a model; choose another path", param_hint="--out"
        ) from error
    if not may_overwrite:
        raise click.BadParameter(
            f"{path} exists; choose another path, or give --overwrite", param_hint="--out"
        )


def _load_log(
    path: Path,
    label_column: str | None,
    *,
    input_columns: Sequence[str] = (),
    ignored_columns: Sequence[str] = (),
) -> "Series":
    from edge.teleop.driving_log import LABEL_COLUMN, ColumnSelection
    from edge.tools.evaluation.driving_logs import load_driving_log

    columns = ColumnSelection(
        label=label_column or LABEL_COLUMN, inputs=input_columns, ignored=ignored_columns
    )
    log = load_driving_log(path, columns)
    if label_column and log.labels is None:
        raise InputError(f"{path} has no column {label_column}; correct --label")
    return log


def _score_held_out_rows(
    train: Callable[[Sequence["Series"]], "ModeModel"], logs: Sequence["Series"]
) -> "ModeMetrics | None":
    from edge.tools.evaluation.modes import evaluate_mode_model, split_logs

    training_logs, held_out_logs = split_logs(logs)
    try:
        model = train(training_logs)
        metrics = evaluate_mode_model(model, held_out_logs)
    except InputError as error:
        click.echo(f"No held-out score, because in the split data {error}", err=True)
        return None
    if missing_modes := sorted(set(metrics["modes"]) - set(model.modes)):
        click.echo(
            f"{missing_modes} occur only in the held-out rows, and count as missed.", err=True
        )
    return metrics


@command.command("predict")
@model_argument
@files_argument
@label_option
@plot_option
@csv_option
@json_option
def predict_files(
    *,
    model_path: Path,
    files: tuple[Path, ...],
    label_column: str | None,
    plot_directory: Path | None,
    csv_path: Path | None,
    as_json: bool,
) -> None:
    """Print the most probable mode for each row; with --json, every mode's probability.

    \b
    Example:
      yonder mode predict my-modes friday.csv --plot plots --json
    """
    from edge.common.tables import unify_label_spelling
    from edge.teleop.driving_log import predict_modes
    from edge.teleop.model import ModeModel
    from edge.tools.evaluation.plots import ProbabilityTimeline, write_mode_plot

    model = ModeModel.load(model_path)

    def predict_file(path: Path) -> None:
        log = _load_log(path, label_column, input_columns=model.columns)
        labels = unify_label_spelling(log.labels or [], model.modes)
        timeline = ProbabilityTimeline(model.modes)
        batches = predict_modes(model, log)
        for result in print_predictions(path, batches, labels=labels, as_json=as_json):
            write_rows(result)
            if plot_directory is not None:
                timeline.add_rows(result)
        if plot_directory is not None:
            plot_path = find_unused_path(plot_directory, path.stem, ".png")
            write_mode_plot(plot_path, model.maps, timeline)

    with open_csv_output(csv_path, model.modes) as write_rows:
        process_each_file(files, predict_file)


@command.command("evaluate")
@model_argument
@files_argument
@label_option
@plot_option
@csv_option
@json_option
def evaluate_model(
    *,
    model_path: Path,
    files: tuple[Path, ...],
    label_column: str | None,
    plot_directory: Path | None,
    csv_path: Path | None,
    as_json: bool,
) -> None:
    """Print accuracy and concordance on labelled logs that were not used in training.

    \b
    Example:
      yonder mode evaluate my-modes friday.csv
    """
    from edge.teleop.model import ModeModel
    from edge.tools.evaluation.modes import NoLabelsError, predict_labelled_logs, score_predictions

    model = ModeModel.load(model_path)
    logs = [_load_log(path, label_column, input_columns=model.columns) for path in files]
    try:
        results = predict_labelled_logs(model, logs)
    except NoLabelsError as error:
        raise click.UsageError(str(error)) from error
    metrics = score_predictions(results)
    report_missing_classes(metrics["modes"], model.modes)
    print_record(metrics, METRICS_TEMPLATE, as_json)
    write_evaluation_files(results, plot_directory=plot_directory, csv_path=csv_path)
