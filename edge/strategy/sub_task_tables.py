"""Reads an episode's table: a column of probabilities for each sub-task, or one of step labels."""

import contextlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge.common.arrays import Array
from edge.common.tables import Series, normalize_column_name, read_series, unify_label_spelling
from edge.common.tables.csv_file import is_compressed
from edge.common.tables.labels import read_label_series
from edge.common.tables.times import TIME_COLUMN_UNITS_S, get_row_times_s
from edge.errors import InputError
from edge.strategy.episodes import MAX_CLASS_COUNT, MIN_CLASS_COUNT

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
# A sub-task may be named "t" or "seconds", so only the clear names count as a time here.
TIME_COLUMNS = tuple(name for name in TIME_COLUMN_UNITS_S if name.startswith("time"))
IGNORED_COLUMNS = ("frame", "row")
STEP_COLUMNS = ("sub_task", "step", "label", "action")
# Slightly outside [0, 1], to allow for rounding by the program that wrote the table.
MIN_ACCEPTED_PROBABILITY = -1e-6
MAX_ACCEPTED_PROBABILITY = 1.001
MIN_ROW_SUM = 1e-9


@dataclass(frozen=True, kw_only=True)
class TableColumns:
    """The normalized names of the column of step labels, and of columns to leave out."""

    label: str | None = None
    ignored: Collection[str] = ()


DEFAULT_COLUMNS = TableColumns()


@dataclass(frozen=True, kw_only=True)
class SubTaskTable:
    """An episode.

    Attributes:
        values: Probabilities with shape (frames, sub-tasks); or, for step labels, each frame's
            index into `sub_tasks`, with -1 for an empty label.
        times_s: The time of each frame, or NaN.
    """

    sub_tasks: list[str]
    values: Array
    times_s: Array

    @property
    def has_labels(self) -> bool:
        return self.values.ndim == 1

    def get_probabilities(self, frames: slice = slice(None)) -> Array:
        """Return shape (frames, sub-tasks). A row sums to 1, or is all zeros if it is empty."""
        values = self.values[frames]
        if self.has_labels:
            return np.asarray(values[:, None] == np.arange(len(self.sub_tasks)), float)
        return values


def is_table(path: Path) -> bool:
    """Return whether `path` names a table, as opposed to video."""
    return is_compressed(path) or path.suffix.lower() in TABLE_SUFFIXES


def read_sub_task_table(
    path: Path, sub_tasks: Sequence[str] | None = None, columns: TableColumns = DEFAULT_COLUMNS
) -> SubTaskTable:
    """Read a table with one row for each frame.

    Args:
        path: The CSV file.
        sub_tasks: The sub-tasks to expect, in the order to return them. By default, the file's.
        columns: Without a `label`, one of STEP_COLUMNS serves if it holds text.

    Raises:
        InputError: A column or a label is missing or unexpected, a cell is not a probability, or
            every cell is empty.
    """
    series = read_label_series(
        path,
        [columns.label] if columns.label else STEP_COLUMNS,
        is_required=columns.label is not None,
        include_column=lambda name: name in TIME_COLUMNS and name not in columns.ignored,
    )
    if series is None:
        series = read_series(
            path,
            include_column=lambda name: name not in (*IGNORED_COLUMNS, *columns.ignored),
            may_skip_column=lambda name: name not in (sub_tasks or ()),
        )
        sub_tasks, values = _convert_probabilities(series, sub_tasks)
        is_empty = not values.any()
    else:
        sub_tasks, values = _convert_labels(series, sub_tasks)
        is_empty = values.max() < 0
    if is_empty:
        raise InputError(f"{path} gives no sub-task in any row; fill in its cells")
    return SubTaskTable(sub_tasks=sub_tasks, values=values, times_s=_get_times_s(series))


def _get_times_s(series: Series) -> Array:
    """Times only annotate the output, so unusable ones are left out instead of refused."""
    with contextlib.suppress(InputError):
        if set(series.columns) & set(TIME_COLUMNS):
            return get_row_times_s(series)
    return np.full(len(series.values), np.nan)


def _convert_labels(series: Series, sub_tasks: Sequence[str] | None) -> tuple[list[str], Array]:
    assert series.labels is not None
    labels = unify_label_spelling(series.labels)
    # Sub-tasks are also the column names of probability tables.
    names = {label: normalize_column_name(label) for label in dict.fromkeys(labels) if label}
    sub_tasks = sorted(set(names.values())) if sub_tasks is None else list(sub_tasks)
    index_by_name = {name: index for index, name in enumerate(sub_tasks)}
    for label, name in names.items():
        if name not in index_by_name:
            raise InputError(
                f"{series.path}, line {series.line_numbers[labels.index(label)]}: the step "
                f"{label!r} is not one of {', '.join(sub_tasks)}; correct it, or train on it too"
            )
    return sub_tasks, np.array([index_by_name[names[label]] if label else -1 for label in labels])


def _convert_probabilities(
    series: Series, sub_tasks: Sequence[str] | None
) -> tuple[list[str], Array]:
    path = series.path
    file_columns = [name for name in series.columns if name not in TIME_COLUMNS]
    columns = list(sub_tasks or file_columns)
    if not MIN_CLASS_COUNT <= len(columns) <= MAX_CLASS_COUNT:
        raise InputError(
            f"{path} must have {MIN_CLASS_COUNT} to {MAX_CLASS_COUNT} columns of probabilities, "
            f"but has {len(columns)}"
        )
    values = np.nan_to_num(series.select_columns(columns), copy=False)
    unexpected_columns = set(file_columns) - set(columns)
    if unexpected_columns:
        raise InputError(
            f"{path} has a column {min(unexpected_columns)}, which is not one of "
            f"{', '.join(columns)}; remove it, or give --ignore"
        )
    is_invalid = (values < MIN_ACCEPTED_PROBABILITY) | (values > MAX_ACCEPTED_PROBABILITY)
    if is_invalid.any():
        row_index, column_index = np.argwhere(is_invalid)[0]
        raise InputError(
            f"{path}, line {series.line_numbers[row_index]}, column {columns[column_index]}: "
            f"{values[row_index, column_index]:g} is not a probability from 0 to 1; "
            "correct the cell"
        )
    # In place, because the table may be hundreds of megabytes.
    values.clip(0, out=values)
    values /= values.sum(1, keepdims=True).clip(MIN_ROW_SUM)
    return columns, values
