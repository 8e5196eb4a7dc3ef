"""`yonder strategy`: train, run and evaluate task-strategy models."""

import tempfile
from collections.abc import Callable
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
    require_training_extra,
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

if TYPE_CHECKING:
    from edge.strategy.sub_task_tables import TableColumns
    from edge.tools.evaluation.strategies import StrategyMetrics

METRICS_TEMPLATE = (
    "{episodes} episodes: top-1 {final_top_1} at the end; in {rows} rows, top-1 {top_1} and "
    "top-2 {top_2}"
)

command = click.Group(
    "strategy",
    help="""Recognize which strategy a person follows through a task.

    \b
    Example:
      yonder strategy train episodes --out my-strategies
      yonder strategy predict my-strategies new.csv
    """,
)


@command.command("train")
@click.argument("dataset_directory", metavar="FOLDER", type=PATH)
@click.option(
    "--out", "output_directory", type=PATH, required=True, help="A new directory for the model."
)
@click.option(
    "--effort",
    type=click.FloatRange(0.001, 20),
    default=1.0,
    help="Multiplies the number of training steps on video.",
)
@label_option
@ignore_option
@score_option
@seed_option
@json_option
def train_model(
    *,
    dataset_directory: Path,
    output_directory: Path,
    effort: float,
    label_column: str | None,
    ignored_columns: tuple[str, ...],
    is_scored: bool,
    seed: int,
    as_json: bool,
) -> None:
    """Train on the tables or videos that FOLDER/episodes.csv lists.

    \b
    Example:
      yonder strategy train episodes --out my-strategies
    """
    from edge.strategy.sub_task_tables import TableColumns
    from edge.training.strategy.recipe import train_strategy_model

    columns = TableColumns(label=label_column, ignored=ignored_columns)
    train = partial(
        train_strategy_model, dataset_directory, seed=seed, effort=effort, columns=columns
    )
    with require_training_extra():
        train(output_directory)
    metrics = _score_held_out_episodes(train, dataset_directory, columns) if is_scored else None
    print_record({"out": str(output_directory), "held_out": metrics}, "{out}", as_json)
    if metrics and not as_json:
        print_record(metrics, f"Held out, {METRICS_TEMPLATE}", as_json)


def _score_held_out_episodes(
    train: Callable[..., None], dataset_directory: Path, columns: "TableColumns"
) -> "StrategyMetrics | None":
    from edge.strategy.episodes import read_episodes
    from edge.strategy.recogniser import StrategyModel
    from edge.tools.evaluation.strategies import compute_strategy_metrics, predict_episodes
    from edge.training.strategy.recipe import select_held_out_episodes

    episodes = select_held_out_episodes(read_episodes(dataset_directory))
    if not episodes:
        click.echo("No held-out score, because each strategy has only one episode.", err=True)
        return None
    with tempfile.TemporaryDirectory() as directory:
        train(Path(directory, "model"), held_out_episodes=episodes)
        model = StrategyModel(Path(directory, "model"))
        return compute_strategy_metrics(list(predict_episodes(model, episodes, columns)))


@command.command("predict")
@model_argument
@files_argument
@label_option
@ignore_option
@plot_option
@csv_option
@json_option
def predict_files(
    *,
    model_path: Path,
    files: tuple[Path, ...],
    label_column: str | None,
    ignored_columns: tuple[str, ...],
    plot_directory: Path | None,
    csv_path: Path | None,
    as_json: bool,
) -> None:
    """Print the most probable strategy for each row or frame; with --json, every probability.

    \b
    Example:
      yonder strategy predict my-strategies new.csv --plot plots --json
    """
    from edge.strategy.recogniser import StrategyModel
    from edge.strategy.sub_task_tables import TableColumns
    from edge.tools.evaluation.plots import ProbabilityTimeline, write_strategy_plot

    model = StrategyModel(model_path)
    columns = TableColumns(label=label_column, ignored=ignored_columns)

    def predict_file(path: Path) -> None:
        episode = model.episode()
        timeline = ProbabilityTimeline(model.strategies)
        batches = episode.process_file(path, columns)
        for result in print_predictions(path, batches, labels=(), as_json=as_json):
            write_rows(result)
            if plot_directory is not None:
                timeline.add_rows(result)
        if plot_directory is not None:
            write_strategy_plot(
                find_unused_path(plot_directory, path.stem, ".png"),
                history_matrix=episode.history.matrix,
                sub_tasks=model.sub_tasks,
                timeline=timeline,
            )

    with open_csv_output(csv_path, model.strategies) as write_rows:
        process_each_file(files, predict_file)


@command.command("evaluate")
@model_argument
@click.argument("dataset_directory", metavar="DIR", type=PATH)
@label_option
@ignore_option
@plot_option
@csv_option
@json_option
def evaluate_model(
    *,
    model_path: Path,
    dataset_directory: Path,
    label_column: str | None,
    ignored_columns: tuple[str, ...],
    plot_directory: Path | None,
    csv_path: Path | None,
    as_json: bool,
) -> None:
    """Print the accuracy on the episodes of DIR/episodes.csv, which training must not have seen.

    \b
    Example:
      yonder strategy evaluate my-strategies held-out --plot plots
    """
    from edge.strategy.episodes import read_episodes
    from edge.strategy.recogniser import StrategyModel
    from edge.strategy.sub_task_tables import TableColumns
    from edge.tools.evaluation.strategies import compute_strategy_metrics, predict_episodes

    model = StrategyModel(model_path)
    episodes = read_episodes(dataset_directory, min_strategy_count=1)
    columns = TableColumns(label=label_column, ignored=ignored_columns)
    results = list(predict_episodes(model, episodes, columns))
    metrics = compute_strategy_metrics(results)
    report_missing_classes(metrics["strategies"], model.strategies)
    print_record(metrics, METRICS_TEMPLATE, as_json)
    write_evaluation_files(results, plot_directory=plot_directory, csv_path=csv_path)
