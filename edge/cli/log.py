"""`yonder log`: show, replay, export, convert and erase field logs."""

import math
import sys
from datetime import datetime
from pathlib import Path

import click

from edge.cli.common import PATH, config_option, json_option, print_error, print_record
from edge.cli.log_options import (
    handle_full_stdout,
    handle_malformed_entries,
    logs_argument,
    resolve_log_files,
    resolve_log_paths,
)
from edge.cli.log_report import REPORT_COMMANDS

EXPORTED_TOPICS = ("events", "odometry", "estimates", "timings", "health", "steering")
LOCAL_TIME = click.DateTime(
    [
        "%Y-%m-%d",
        "%Y-%m-%d %H:%M",
        "%Y-%m-%dT%H:%M",
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%S",
        "%Y-%m-%d %H:%M:%S%z",
        "%Y-%m-%dT%H:%M:%S%z",
    ]
)


@click.group("log", commands=REPORT_COMMANDS)
def command() -> None:
    """Read, replay and erase field logs.

    Each command takes .mcap files or directories of them. With none, it uses the robot's own logs.

    \b
    Example:
      yonder demo --log demo-logs
      yonder log show demo-logs
    """


@command.command("show")
@logs_argument
@config_option
@json_option
def show_events(logs: tuple[Path, ...], config_path: Path | None, as_json: bool) -> None:
    """Print the logged events.

    \b
    Example:
      yonder log show demo-logs --json
    """
    from edge.cli.event_output import format_event_template
    from edge.fieldlog.clock import format_local_time
    from edge.fieldlog.entries import Topic
    from edge.fieldlog.reader import read_log

    with handle_full_stdout(), handle_malformed_entries():
        for time_ns, _, event in read_log(resolve_log_files(logs, config_path), [Topic.EVENTS]):
            template = f"{format_local_time(time_ns)} {format_event_template(event)}"
            print_record(event, template, as_json)


@command.command("replay")
@logs_argument
@click.option(
    "--with-config",
    "replay_config_path",
    type=PATH,
    help="Replay with this config instead of the recorded one.",
)
@config_option
@json_option
def replay_logs(
    logs: tuple[Path, ...], replay_config_path: Path | None, config_path: Path | None, as_json: bool
) -> None:
    """Run the recorded inputs through the present code. Exit with 1 if an output differs.

    \b
    Example:
      yonder log replay demo-logs --with-config other.toml
    """
    from edge.config import load_config
    from edge.fieldlog.clock import format_local_time
    from edge.tools.log_analysis.replay import LogReplayer

    replayer = LogReplayer(load_config(replay_config_path) if replay_config_path else None)
    difference_count = 0
    with handle_full_stdout():
        for difference in replayer.find_differences(resolve_log_files(logs, config_path)):
            difference_count += 1
            record = {
                "time": format_local_time(difference.time_ns),
                "stage": difference.stage,
                "recorded": difference.recorded,
                "today": difference.replayed,
            }
            print_record(record, "{time}, {stage}\n  was {recorded}\n  now {today}", as_json)
    click.echo(
        f"{difference_count} differences in {replayer.step_count} steps and "
        f"{replayer.frame_count} pictures.",
        err=True,
    )
    if difference_count:
        sys.exit(1)


@command.command("export")
@logs_argument
@click.option(
    "--topic",
    type=click.Choice(EXPORTED_TOPICS),
    default="events",
    show_default=True,
    help="The topic to print.",
)
@click.option(
    "--pictures",
    "picture_directory",
    type=PATH,
    help="Also write the logged pictures to this directory.",
)
@config_option
def export_topic(
    logs: tuple[Path, ...], topic: str, picture_directory: Path | None, config_path: Path | None
) -> None:
    """Print one topic as CSV, with one value in each column.

    \b
    Example:
      yonder log export demo-logs --topic odometry > odometry.csv
      yonder log export demo-logs --topic estimates --pictures pictures > estimates.csv
    """
    from edge.fieldlog.entries import Topic
    from edge.tools.log_analysis.export import write_csv, write_pictures

    files = resolve_log_files(logs, config_path)
    with handle_full_stdout():
        picture_names = write_pictures(files, picture_directory) if picture_directory else None
        write_csv(files, Topic(f"/{topic}"), sys.stdout, picture_names)


@command.command("convert")
@logs_argument
@click.option("--out", "output_path", type=PATH, required=True, help="The new .mcap file.")
@config_option
def convert_logs(logs: tuple[Path, ...], output_path: Path, config_path: Path | None) -> None:
    """Copy what a viewer draws into one MCAP file with Protobuf messages, which Rerun needs.

    \b
    Example:
      yonder log convert demo-logs --out scene.mcap
    """
    from edge.common.atomic_write import replace_file_atomically
    from edge.fieldlog.writer import FILE_MODE
    from edge.tools.log_analysis.protobuf_log import write_protobuf_log

    if output_path.exists():
        raise click.BadParameter(f"{output_path} exists; name a new file", param_hint="--out")
    if output_path.resolve().parent in map(Path.resolve, resolve_log_paths(logs, config_path)):
        raise click.BadParameter(
            f"{output_path} is among the logs; name another directory", param_hint="--out"
        )
    files = resolve_log_files(logs, config_path)
    with handle_full_stdout(), replace_file_atomically(output_path) as temporary_path:
        temporary_path.touch(FILE_MODE)
        with temporary_path.open("wb") as output:
            entry_count = write_protobuf_log(files, output)
    click.echo(f"Wrote {entry_count} entries to {output_path}.")


@command.command("layout")
def print_layout() -> None:
    """Print a Foxglove layout for field logs.

    \b
    Example:
      yonder log layout > yonder-layout.json
    """
    from importlib import resources

    with handle_full_stdout():
        click.echo(resources.read_text("edge.tools.log_analysis", "foxglove_layout.json"), nl=False)


@command.command("forget")
@logs_argument
@click.option(
    "--since",
    type=LOCAL_TIME,
    metavar="TIME",
    required=True,
    help='Local time, such as "2027-01-31 14:00".',
)
@click.option("--until", type=LOCAL_TIME, metavar="TIME", help="[default: the end of the log]")
@config_option
def erase_time_span(
    logs: tuple[Path, ...], since: datetime, until: datetime | None, config_path: Path | None
) -> None:
    """Erase a time span permanently. Exit with 1 if any of it may remain.

    \b
    Example:
      yonder log forget --since "2027-01-31 14:00" --until "2027-01-31 15:00"
    """
    from edge.fieldlog.entries import TimeSpan, to_nanoseconds
    from edge.fieldlog.erasure import erase_span

    time_span = TimeSpan(
        start_ns=to_nanoseconds(since.timestamp()),
        end_ns=to_nanoseconds(until.timestamp()) if until else math.inf,
    )
    if time_span.start_ns >= time_span.end_ns:
        raise click.UsageError(
            f"--until must be after --since, but {until} is not after {since}; "
            "a date alone means 00:00 on that day"
        )
    result = erase_span(resolve_log_paths(logs, config_path), time_span)
    for note in result.notes:
        click.echo(note, err=True)
    for failure in result.failures:
        print_error(failure)
    with handle_full_stdout():
        click.echo(f"Erased {result.entry_count} entries.")
    if result.failures:
        sys.exit(1)
