"""`yonder goto`."""

import math
import sys
from pathlib import Path

import click

from edge.cli.common import config_option, json_option


# Unknown options are allowed so that "-1" is read as a number.
@click.command("goto", context_settings={"ignore_unknown_options": True})
@click.argument("x", type=float)
@click.argument("y", type=float)
@config_option
@json_option
def drive_to_point(x: float, y: float, config_path: Path | None, as_json: bool) -> None:
    """Drive X meters ahead and Y to the left, without using the camera.

    The robot drives around what its lidar or its range sensor detects.
    The exit status is 0 only on arrival.

    \b
    Example:
      yonder goto 0.5 -0.2 --config robot.toml
    """
    from edge.cli.event_output import create_event_printer
    from edge.config import load_config
    from firmware_bridge.events import ArrivedEvent
    from firmware_bridge.goto import run_trip

    if not math.isfinite(math.hypot(x, y)):
        raise click.BadParameter(f"X and Y must be finite numbers of meters, not {x} and {y}")
    config = load_config(config_path)
    if config.base.is_simulated:
        click.echo("The base is simulated; name a real one with --config.", err=True)
    print_event = create_event_printer(as_json)
    last_event = None
    for last_event in run_trip(config.base, config.limits, config.lidar, target=(x, y)):
        print_event(last_event)
    sys.exit(0 if isinstance(last_event, ArrivedEvent) else 1)


command = drive_to_point
