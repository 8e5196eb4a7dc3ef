"""`yonder throw train` and `yonder throw evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.cli.common import (
    PATH,
    find_unused_path,
    json_option,
    print_record,
    require_training_extra,
    seed_option,
)

if TYPE_CHECKING:
    from edge.throwing.records import ThrowRecord


@click.command("train")
@click.argument("directory", type=PATH)
@click.option(
    "--out", "output_directory", type=PATH, required=True, help="A new directory for the models."
)
@seed_option
@json_option
def train_on_throws(*, directory: Path, output_directory: Path, seed: int, as_json: bool) -> None:
    """Cross-validate on the recorded throws in DIRECTORY, then train on all of them.

    \b
    Example:
      yonder throw train throws --out my-throw-models
    """
    from edge.common.atomic_write import create_directory_atomically
    from edge.throwing.records import read_records

    records = read_records(directory)
    with require_training_extra():
        from edge.training.throwing.recipe import save_models, train_models

    with create_directory_atomically(output_directory) as staging_directory:
        _report_cross_validation(records, staging_directory, seed=seed, as_json=as_json)
        provenance = {"seed": seed, "throws": len(records)}
        save_models(train_models(records, seed), records, staging_directory, provenance)
    click.echo(f"Models and confusion plots are in {output_directory}.", err=True)


@click.command("evaluate")
@click.argument("directory", type=PATH)
@click.option(
    "--plots",
    "plots_directory",
    type=PATH,
    default="throw-plots",
    show_default=True,
    help="The directory for the confusion plots.",
)
@seed_option
@json_option
def evaluate_throws(*, directory: Path, plots_directory: Path, seed: int, as_json: bool) -> None:
    """Print accuracy and MCC by nested five-fold cross-validation on the throws in DIRECTORY.

    \b
    Example:
      yonder throw evaluate throws --plots throw-plots
    """
    from edge.throwing.records import read_records

    _report_cross_validation(read_records(directory), plots_directory, seed=seed, as_json=as_json)
    click.echo(f"Confusion plots are in {plots_directory}.", err=True)


def _report_cross_validation(
    records: "list[ThrowRecord]", plots_directory: Path, *, seed: int, as_json: bool
) -> None:
    """Print the metrics of each measure, and save its confusion plot."""
    from edge.tools.evaluation.classes import compute_accuracy, compute_mcc, write_confusion_plot
    from edge.tools.evaluation.throws import compute_confusion_tables

    with require_training_extra():
        from edge.training.throwing.cross_validation import cross_validate_models
        from edge.training.throwing.dataset import can_split_by_person, validate_records

    validate_records(records)
    if not can_split_by_person(records):
        click.echo("With under five people, these figures hold for those people only.", err=True)
    tables = compute_confusion_tables(cross_validate_models(records, seed))
    for measure, (matrix, class_names) in tables.items():
        metrics = {
            "measure": measure,
            "throws": int(matrix.sum()),
            "accuracy": compute_accuracy(matrix),
            "mcc": compute_mcc(matrix),
        }
        print_record(metrics, "{measure:32} accuracy {accuracy}, MCC {mcc}", as_json)
        file_stem = measure.replace(",", "").replace(" ", "-")
        plot_path = find_unused_path(plots_directory, file_stem, ".png")
        write_confusion_plot(plot_path, matrix, class_names, title=measure)
