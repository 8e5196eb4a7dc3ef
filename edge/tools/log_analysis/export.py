"""Writes one topic of a log as CSV, and its pictures as files."""

import base64
import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TextIO

from edge.common.atomic_write import write_file_atomically
from edge.common.spreadsheet import escape_formula
from edge.errors import InputError
from edge.fieldlog.entries import NANOSECONDS_PER_SECOND, Topic
from edge.fieldlog.reader import DamageHandler, DecodedEntry, read_log, report_damage
from edge.fieldlog.writer import FILE_MODE
from edge.tools.log_analysis.columns import flatten_message, flatten_odometry

TIME_COLUMN = "utc"
PICTURE_COLUMN = "picture"
MAX_COLUMN_COUNT = 16_384  # a spreadsheet's limit
# The columns of list items go last, since their number varies.
ITEM_COLUMN_PATTERN = re.compile(r"_\d+(?![a-z0-9])")
PICTURE_SUFFIXES: dict[str, str] = {Topic.PICTURE: ".png", Topic.DEPTH: "-depth.png"}
PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
PICTURE_DIRECTORY_MODE = 0o750


def write_csv(
    files: Sequence[Path],
    topic: Topic,
    output: TextIO,
    picture_names: Mapping[float, str] | None = None,
) -> None:
    """Write one row per entry, with the columns of `flatten_message`.

    The files are read twice, first for the column names, so memory does not grow with the log.

    Args:
        picture_names: From `write_pictures`. An entry about a frame gets its picture's name.

    Raises:
        InputError: An entry is malformed, or there are more than MAX_COLUMN_COUNT columns.
    """
    picture_names = picture_names or {}
    found_columns = {TIME_COLUMN: None}
    for row in _read_rows(files, topic, picture_names, report_damage):
        found_columns |= dict.fromkeys(row)
        if len(found_columns) > MAX_COLUMN_COUNT:
            raise InputError(f"{topic} has over {MAX_COLUMN_COUNT} columns; export fewer files")
    columns = sorted(found_columns, key=lambda name: bool(ITEM_COLUMN_PATTERN.search(name)))
    # A running service can add entries with new keys between the two passes.
    writer = csv.DictWriter(output, columns, extrasaction="ignore", lineterminator="\n")
    writer.writerow({column: escape_formula(column) for column in columns})
    writer.writerows(_read_rows(files, topic, picture_names, on_damage=lambda path, damage: None))


def write_pictures(files: Sequence[Path], output_directory: Path) -> dict[float, str]:
    """Write each color and depth picture as a PNG file that is named after its capture time.

    Returns:
        The color pictures' file names, by their monotonic capture times.

    Raises:
        InputError: There is no picture, or an entry is not one.
    """
    picture_names = {}
    for entry in read_log(files, PICTURE_SUFFIXES, on_damage=lambda path, damage: None):
        try:
            data = base64.b64decode(entry.value["data"])
            if not data.startswith(PNG_SIGNATURE):
                raise ValueError("its data is not a PNG image")
        except (KeyError, TypeError, ValueError) as error:
            raise _describe_malformed_entry(entry, error) from error
        name = f"{_get_utc_time(entry):%Y%m%dT%H%M%S.%fZ}{PICTURE_SUFFIXES[entry.topic]}"
        output_directory.mkdir(PICTURE_DIRECTORY_MODE, parents=True, exist_ok=True)
        write_file_atomically(output_directory / name, data, FILE_MODE)
        if (frame_time_s := _get_frame_time_s(entry)) is not None:
            picture_names[frame_time_s] = name
    if not picture_names:
        raise InputError(
            "the log has no pictures; they are recorded only with [log] pictures = true"
        )
    return picture_names


def _read_rows(
    files: Sequence[Path],
    topic: Topic,
    picture_names: Mapping[float, str],
    on_damage: DamageHandler,
) -> Iterator[dict[str, object]]:
    flatten = flatten_odometry if topic is Topic.ODOMETRY else flatten_message
    for entry in read_log(files, [topic], on_damage):
        row: dict[str, object] = {
            TIME_COLUMN: _get_utc_time(entry).isoformat(timespec="milliseconds")
        }
        frame_time_s = _get_frame_time_s(entry)
        if frame_time_s is not None and frame_time_s in picture_names:
            row[PICTURE_COLUMN] = picture_names[frame_time_s]
        try:
            for column, value in flatten(entry.value):
                row[column] = escape_formula(value) if isinstance(value, str) else value
        except (KeyError, TypeError, OverflowError, RecursionError) as error:
            raise _describe_malformed_entry(entry, error) from error
        yield row


def _get_frame_time_s(entry: DecodedEntry) -> float | None:
    time_s = entry.value.get("frame_time_s" if entry.topic == Topic.EVENTS else "time_s")
    return time_s if isinstance(time_s, float) else None


def _get_utc_time(entry: DecodedEntry) -> datetime:
    return datetime.fromtimestamp(entry.time_ns / NANOSECONDS_PER_SECOND, UTC)


def _describe_malformed_entry(entry: DecodedEntry, error: Exception) -> InputError:
    return InputError(
        f"cannot export the {entry.topic} entry of {_get_utc_time(entry)}: {error!r}; "
        "leave its file out"
    )
