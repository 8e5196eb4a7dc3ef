"""`yonder train`."""

from pathlib import Path

import click

from edge.cli.common import PATH, print_record, require_training_extra, seed_option
from edge.cli.train_voice import train_voice
from edge.training.options import (
    MAX_EFFORT,
    MIN_EFFORT,
    Optimizer,
    PointingTrainingOptions,
    Topology,
)

command = click.Group(
    "train",
    help="""Train models. Needs the `train` extra, and a laptop rather than a Pi.

    \b
    Example:
      yonder train pointing --out my-models --rooms room-photos
    """,
)
command.add_command(train_voice)


@command.command("pointing")
@click.option(
    "--out",
    "output_directory",
    type=PATH,
    required=True,
    help="A new directory for the models, or that of an interrupted run to resume.",
)
@seed_option
@click.option(
    "--rooms", "rooms_directory", type=PATH, help="Photos of rooms without people, as backgrounds."
)
@click.option(
    "--hold-out",
    "excluded_rooms_path",
    type=PATH,
    help="A text file of room photos to exclude, one name per line.",
)
@click.option(
    "--photos",
    "photo_directory",
    type=PATH,
    help="Your own photos with a labels.csv, as additional training data.",
)
@click.option(
    "--datasets",
    "datasets_directory",
    type=PATH,
    help="Clones of the public data sets, for the stages that learn from real people.",
)
@click.option(
    "--base-models",
    "base_models_directory",
    type=PATH,
    help="Models that are trained on renders alone; only the stages of --datasets then run.",
)
@click.option(
    "--cascade-only",
    "is_cascade_only",
    is_flag=True,
    help="Train only the Gabor cascade, and copy the other shipped models.",
)
@click.option(
    "--topology",
    type=click.Choice([topology.value for topology in Topology]),
    default=Topology.GUIDED.value,
    show_default=True,
    help="The cascade's inputs and layer sizes; `paper` is those of Richarz et al. (2007).",
)
@click.option(
    "--optimiser",
    "optimizer",
    type=click.Choice([optimizer.value for optimizer in Optimizer]),
    default=Optimizer.ADAM.value,
    show_default=True,
    help="The cascade's optimizer.",
)
@click.option(
    "--effort",
    type=click.FloatRange(MIN_EFFORT, MAX_EFFORT),
    default=1.0,
    show_default=True,
    help="A factor on the number of rendered people and training steps.",
)
def train_pointing(
    *,
    output_directory: Path,
    seed: int,
    rooms_directory: Path | None,
    excluded_rooms_path: Path | None,
    photo_directory: Path | None,
    datasets_directory: Path | None,
    base_models_directory: Path | None,
    is_cascade_only: bool,
    topology: str,
    optimizer: str,
    effort: float,
) -> None:
    """Render people, and train every pointing model on them.

    \b
    Example:
      yonder train pointing --out my-models --rooms room-photos
    """
    options = PointingTrainingOptions(
        seed=seed,
        rooms_directory=rooms_directory,
        excluded_rooms_path=excluded_rooms_path,
        photo_directory=photo_directory,
        datasets_directory=datasets_directory,
        base_models_directory=base_models_directory,
        is_cascade_only=is_cascade_only,
        topology=Topology(topology),
        optimizer=Optimizer(optimizer),
        effort=effort,
    )
    with require_training_extra():
        from edge.training.pointing import train_pointing_models

    metrics = train_pointing_models(options, output_directory)
    summary = (
        "median miss {median_miss_statures} statures on held-out renders" if metrics else "done"
    )
    print_record({"out": str(output_directory), **metrics}, "{out}: " + summary, as_json=False)


@command.command("throwing")
@click.argument("fer2013", type=PATH)
@click.option(
    "--out",
    "output_directory",
    type=PATH,
    required=True,
    help="A directory for the models; an interrupted run resumes in it.",
)
@seed_option
def train_throwing(fer2013: Path, output_directory: Path, seed: int) -> None:
    """Rebuild the shipped throw models, from FER2013 (with train/ and test/) and simulation.

    \b
    Example:
      yonder train throwing datasets/fer2013 --out throw-models
    """
    with require_training_extra():
        from edge.training.throwing.shipped import train_shipped_models

    train_shipped_models(fer2013, output_directory, seed)
