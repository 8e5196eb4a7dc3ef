"""Reads a long numeric table, with an optional column of labels, into one array."""

import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import batched
from pathlib import Path
from typing import Any, Self

import numpy as np

from edge.common.arrays import Array
from edge.common.tables.cells import (
    find_ambiguous_cells,
    find_decimal_marks,
    is_text_column,
    parse_series_column,
)
from edge.common.tables.csv_file import HeaderFinder, open_csv
from edge.common.tables.header import find_series_header
from edge.errors import InputError

MAX_SERIES_SIZE_BYTES = 500_000_000
# Rows are parsed in chunks, so that only this many cells exist as Python strings at one time.
CHUNK_CELL_COUNT = 20_000
DECIMAL_MARK_SAMPLE_ROW_COUNT = 50
MAX_ABSOLUTE_VALUE = 1e20
MAX_QUOTED_CELL_LENGTH = 40
# pandas writes its row index under an empty name, and reads that back as "Unnamed: 0".
INDEX_COLUMN_PATTERN = re.compile(r"|unnamed_\d+|index")

type ColumnFilter = Callable[[str], bool]


@dataclass(frozen=True, kw_only=True)
class Series:
    """A numeric table.

    Attributes:
        path: The source of the data, for error messages.
        columns: The normalized name of each column of `values`.
        values: Shape (rows, columns). NaN marks a missing value.
        line_numbers: The one-based position of each row in the source.
        labels: The text of the label column for each row, or None without such a column.
        skipped_columns: The columns that were left out because they hold text.
    """

    path: Path
    columns: list[str]
    values: Array
    line_numbers: Array
    labels: list[str] | None
    skipped_columns: Sequence[str] = ()

    def select_rows(self, rows: slice) -> Self:
        """Return a part of the table."""
        return replace(
            self,
            values=self.values[rows],
            line_numbers=self.line_numbers[rows],
            labels=self.labels and self.labels[rows],
        )

    def select_columns(self, names: Sequence[str]) -> Array:
        """Return a copy of the named columns, in that order. Raise InputError if one is absent."""
        for name in names:
            if name not in self.columns:
                raise InputError(f"{self.path} has no column {name}; it needs {', '.join(names)}")
        return self.values[:, [self.columns.index(name) for name in names]]


def read_series(
    path: Path,
    *,
    label_column: str | None = None,
    include_column: ColumnFilter | None = None,
    may_skip_column: ColumnFilter | None = None,
    find_header: HeaderFinder = find_series_header,
    expected_content: str = "rows of numbers in two columns or more",
) -> Series:
    """Read a CSV file of numbers. Without a header, the columns are named "0", "1" and so on.

    Args:
        path: A UTF-8 CSV file.
        label_column: The normalized name of a column to read as text, if the file has it.
        include_column: Takes a normalized name and returns whether to parse that column. The
            other columns may hold any text. By default all columns are parsed.
        may_skip_column: Returns whether to leave a column out if its first rows hold text and no
            number. By default, text is an error.
        find_header: As for `open_csv`.
        expected_content: As for `open_csv`.

    Raises:
        InputError: The file is unreadable or malformed, or a cell is not an unambiguous number.
    """
    value_chunks: list[Array] = []
    line_number_chunks = []
    labels: list[str] = []
    skipped_columns = []
    with open_csv(
        path,
        max_size_bytes=MAX_SERIES_SIZE_BYTES,
        find_header=find_header,
        expected_content=expected_content,
    ) as content:
        numeric_columns = _select_numeric_columns(content.columns, label_column, include_column)
        chunk_row_count = max(CHUNK_CELL_COUNT // len(content.columns), 1)
        for chunk in batched(content.rows, chunk_row_count, strict=False):
            line_numbers, rows = zip(*chunk, strict=True)
            cells_by_column = dict(zip(content.columns, zip(*rows, strict=True), strict=True))
            if may_skip_column and not value_chunks:
                skipped_columns = [
                    name
                    for name in filter(may_skip_column, numeric_columns)
                    if is_text_column(cells_by_column[name])
                ]
                numeric_columns = [name for name in numeric_columns if name not in skipped_columns]
            numeric_cells = {name: cells_by_column[name] for name in numeric_columns}
            value_chunks.append(_parse_chunk(path, numeric_cells, line_numbers))
            line_number_chunks.append(np.array(line_numbers))
            if label_column in cells_by_column:
                # Interning stores each distinct label once, however many rows have it.
                labels.extend(map(sys.intern, cells_by_column[label_column]))
    return Series(
        path=path,
        columns=numeric_columns,
        values=np.concatenate(value_chunks),
        line_numbers=np.concatenate(line_number_chunks),
        labels=labels if label_column in content.columns else None,
        skipped_columns=skipped_columns,
    )


def build_series(
    path: Path,
    records: Sequence[Mapping[str, Any]],
    *,
    label_column: str | None = None,
    include_column: ColumnFilter | None = None,
) -> Series:
    """Build a series from rows that are already decoded, such as those of a field log.

    Args:
        path: The source of the records, for error messages.
        records: For each row, numbers by column name. None or an absent key is a missing value.
        label_column: As for `read_series`.
        include_column: As for `read_series`.
    """
    columns = dict.fromkeys(name for record in records for name in record)
    numeric_columns = _select_numeric_columns(columns, label_column, include_column)
    rows = [[record.get(name) for name in numeric_columns] for record in records]
    labels = None
    if label_column is not None and label_column in columns:
        labels = [record.get(label_column) or "" for record in records]
    return Series(
        path=path,
        columns=numeric_columns,
        values=np.array(rows, float).reshape(len(records), len(numeric_columns)),
        line_numbers=np.arange(1, len(records) + 1),
        labels=labels,
    )


def _select_numeric_columns(
    columns: Iterable[str], label_column: str | None, include_column: ColumnFilter | None
) -> list[str]:
    return [
        name
        for name in columns
        if name != label_column
        and not INDEX_COLUMN_PATTERN.fullmatch(name)
        and (include_column is None or include_column(name))
    ]


def _parse_chunk(
    path: Path, cells_by_column: Mapping[str, Sequence[str]], line_numbers: Sequence[int]
) -> Array:
    """Return the values of consecutive rows, with shape (rows, columns)."""
    decimal_marks = find_decimal_marks(
        cell for cells in cells_by_column.values() for cell in cells[:DECIMAL_MARK_SAMPLE_ROW_COUNT]
    )
    parsed_columns = []
    for name, cells in cells_by_column.items():
        values = parse_series_column(cells)
        is_ambiguous = find_ambiguous_cells(cells, decimal_marks)
        is_invalid = is_ambiguous | (np.abs(values) > MAX_ABSOLUTE_VALUE)
        if is_invalid.any():
            index = int(is_invalid.argmax())
            problem = (
                "may mean thousands; save numbers without separators"
                if is_ambiguous[index]
                else "is not a number; correct or empty the cell, or remove the column"
            )
            raise InputError(
                f"{path}, line {line_numbers[index]}, column {name}: "
                f"{cells[index][:MAX_QUOTED_CELL_LENGTH]!r} {problem}"
            )
        parsed_columns.append(values)
    return np.reshape(parsed_columns, (len(cells_by_column), len(line_numbers))).T
