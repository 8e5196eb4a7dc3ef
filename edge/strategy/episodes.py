"""Reads the CSV files that describe episodes: their index and their sub-task spans."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from edge.common.tables import (
    normalize_column_name,
    read_table,
    unify_label_spelling,
)
from edge.errors import InputError

EPISODES_FILE_NAME = "episodes.csv"
SPANS_FILE_NAME = "spans.csv"
# These apply to both sub-tasks and strategies.
MIN_CLASS_COUNT = 2
MAX_CLASS_COUNT = 500
MAX_SPAN_TIME_S = 86_400


class LabelledEpisode(NamedTuple):
    """A table, video or directory of frames, and the strategy that it shows."""

    path: Path
    strategy: str


@dataclass(frozen=True, kw_only=True)
class SubTaskSpan:
    """The interval [start_s, end_s) of a video during which one sub-task is performed."""

    start_s: float
    end_s: float
    sub_task: str


def read_episodes(
    directory: Path, min_strategy_count: int = MIN_CLASS_COUNT
) -> list[LabelledEpisode]:
    """Read `episodes.csv` in `directory`. Its paths are relative to `directory`."""
    table_path = directory / EPISODES_FILE_NAME
    rows = read_table(table_path, ("file", "strategy"))
    strategies = unify_label_spelling([row.get_text("strategy") for row in rows])
    if "" in strategies or not min_strategy_count <= len(set(strategies)) <= MAX_CLASS_COUNT:
        raise InputError(
            f"{table_path} must name {min_strategy_count} to {MAX_CLASS_COUNT} strategies, one in "
            "each row"
        )
    return [
        LabelledEpisode(row.get_path("file", directory, allow_directory=True), strategy)
        for row, strategy in zip(rows, strategies, strict=True)
    ]


def read_spans(directory: Path) -> dict[Path, list[SubTaskSpan]]:
    """Read `spans.csv` in `directory`, and return the spans of each video in the file's order."""
    spans_by_path: dict[Path, list[SubTaskSpan]] = {}
    for row in read_table(directory / SPANS_FILE_NAME, ("file", "start_s", "end_s", "sub_task")):
        start_s = row.get_number("start_s", 0, MAX_SPAN_TIME_S)
        span = SubTaskSpan(
            start_s=start_s,
            end_s=row.get_number("end_s", start_s, MAX_SPAN_TIME_S),
            # Sub-tasks are also the column names of probability tables.
            sub_task=normalize_column_name(row.get_text("sub_task")),
        )
        video_path = row.get_path("file", directory, allow_directory=True)
        spans_by_path.setdefault(video_path, []).append(span)
    return spans_by_path
