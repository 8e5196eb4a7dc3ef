"""`yonder log report` and `yonder log history`."""

import errno
from pathlib import Path

import click

from edge.cli.common import PATH, config_option, json_option, print_record
from edge.cli.log_options import (
    handle_full_stdout,
    handle_malformed_entries,
    logs_argument,
    resolve_log_files,
)

STDOUT_PATH = Path("-")

last_option = click.option(
    "--last",
    "command_count",
    type=click.IntRange(1),
    help="Read only the newest files, until they hold this many commands.",
)


@click.command("report")
@logs_argument
@click.option(
    "--out",
    "output_path",
    type=PATH,
    default="yonder-report.html",
    show_default=True,
    help="The file to write, or - for standard output.",
)
@last_option
@config_option
def write_report(
    logs: tuple[Path, ...], output_path: Path, command_count: int | None, config_path: Path | None
) -> None:
    """Write one HTML page of commands, with their maps and pictures, latencies and faults.

    \b
    Example:
      yonder log report demo-logs --out report.html
    """
    from edge.common.atomic_write import write_file_atomically
    from edge.fieldlog.paths import LOG_SUFFIX
    from edge.fieldlog.writer import FILE_MODE
    from edge.tools.log_analysis.report import render_report
    from edge.tools.log_analysis.summary import select_newest_files, summarize_log

    if output_path.suffix.lower() == LOG_SUFFIX:
        raise click.BadParameter(f"{output_path} would replace a log", param_hint="--out")
    if output_path.is_dir():
        raise click.BadParameter(f"{output_path} is a directory; name a file", param_hint="--out")
    with handle_malformed_entries():
        files = select_newest_files(resolve_log_files(logs, config_path), command_count)
        page = render_report(summarize_log(files)).encode()
    if output_path == STDOUT_PATH:
        with handle_full_stdout():
            click.echo(page)
        return
    try:
        write_file_atomically(output_path, page, FILE_MODE)
    except OSError as error:
        remedy = "free some disk space, or " if error.errno == errno.ENOSPC else ""
        raise click.ClickException(
            f"cannot write {output_path}: {error.strerror}; {remedy}give another --out"
        ) from error
    click.echo(output_path)


@click.command("history")
@logs_argument
@last_option
@config_option
@json_option
def print_history(
    logs: tuple[Path, ...], command_count: int | None, config_path: Path | None, as_json: bool
) -> None:
    """Print one line for each command: its time, outcome, distance driven and reason.

    \b
    Example:
      yonder log history demo-logs --last 20
    """
    from edge.fieldlog.clock import format_local_time
    from edge.tools.log_analysis.summary import read_history

    with handle_full_stdout(), handle_malformed_entries():
        commands = read_history(resolve_log_files(logs, config_path), command_count)
        for command in commands:
            record = {
                "id": command.anchor,
                "time": format_local_time(command.time_ns),
                "command": command.command,
                "outcome": command.outcome,
                "distance_m": command.distance_m,
                "message": command.explanation,
            }
            template = "{time} {command}: {outcome} after {distance_m} m"
            print_record(record, template + (" ({message})" if command.message else ""), as_json)


REPORT_COMMANDS = (write_report, print_history)
