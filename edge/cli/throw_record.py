"""`yonder throw record` and `yonder throw forget`."""

import random
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.cli.common import (
    PATH,
    config_option,
)

if TYPE_CHECKING:
    from edge.config import Config
    from edge.throwing.ball_color import BallColor
    from edge.throwing.watcher import ThrowReader, ThrowReading

OFF_GRID_ANSWER = "off"
SKIP_ANSWER = "skip"


@click.command("record")
@click.argument("directory", type=PATH)
@click.option("--person", required=True, help="A name or pseudonym for the thrower.")
@click.option(
    "--rounds",
    "round_count",
    type=click.IntRange(1),
    default=1,
    help="Each round has nine throws, one per zone.  [default: 1]",
)
@click.option("--keep-faces", is_flag=True, help="Also store pictures of the face.")
@config_option
def record_throws(
    *, directory: Path, person: str, round_count: int, keep_faces: bool, config_path: Path | None
) -> None:
    """Name a zone to aim at, watch the throw, and store its features in DIRECTORY.

    \b
    Example:
      yonder throw record throws --person anna --rounds 5 --config robot.toml
    """
    from edge.config import load_config
    from edge.throwing.grid import ZONE_COUNT
    from edge.throwing.records import ThrowRecord, save_record, validate_person_name
    from edge.throwing.watcher import ThrowReader

    config = load_config(config_path)
    validate_person_name(person)
    reader = ThrowReader(config.throw)
    ball_color = None
    for _ in range(round_count):
        for intent_index in random.sample(range(ZONE_COUNT), ZONE_COUNT):
            outcome_index = None
            while outcome_index is None:
                reading = _prompt_for_throw(config, reader, ball_color, intent_index)
                ball_color = reading.throw.ball_color
                outcome_index = _prompt_for_outcome()
            record = ThrowRecord(
                person=person,
                layout=config.throw.layout,
                intent_index=intent_index,
                outcome_index=outcome_index,
                features=reading.features,
            )
            save_record(directory, record, reading.faces if keep_faces else ())


def _prompt_for_throw(
    config: "Config", reader: "ThrowReader", ball_color: "BallColor | None", intent_index: int
) -> "ThrowReading":
    """Ask for a throw at one zone until one has been read."""
    from edge.service.throw_watch import watch_throw

    while True:
        prompt = f"Aim at zone {intent_index + 1}. Press Enter, then throw"
        click.prompt(prompt, default="", show_default=False)
        reading_or_reason = watch_throw(config, reader, ball_color)
        if not isinstance(reading_or_reason, str):
            return reading_or_reason
        click.echo(f"No throw: {reading_or_reason}", err=True)


def _prompt_for_outcome() -> int | None:
    """Return the outcome index that the user enters, or None to discard the throw."""
    from edge.throwing.grid import OFF_GRID, ZONE_NAMES

    # The prediction is not offered as a default: users would accept it, which biases the labels.
    choices = click.Choice([*ZONE_NAMES, OFF_GRID_ANSWER, SKIP_ANSWER], case_sensitive=False)
    answer = click.prompt("Where did it land?", type=choices)
    if answer == SKIP_ANSWER:
        return None
    return OFF_GRID if answer == OFF_GRID_ANSWER else ZONE_NAMES.index(answer)


@click.command("forget")
@click.argument("directory", type=PATH)
@click.argument("person")
def delete_throws(*, directory: Path, person: str) -> None:
    """Delete one person's recorded throws from DIRECTORY.

    \b
    Example:
      yonder throw forget throws anna
    """
    from edge.throwing.records import delete_person_records

    deleted_count = delete_person_records(directory, person)
    click.echo(
        f"Deleted {deleted_count} throws. Models that were trained on them still hold the "
        "person's name and counts; retrain those."
    )
