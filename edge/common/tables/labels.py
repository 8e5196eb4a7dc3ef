"""Reads a table whose content is a column of labels, or a plain list with one label a line."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from edge.common.tables.cells import is_text_column
from edge.common.tables.csv_file import DELIMITERS, MissingHeaderError
from edge.common.tables.header import Cells, Header, find_header_with_columns
from edge.common.tables.series import ColumnFilter, Series, read_series

# The name under which the label column is read, which no normalized heading can have.
LABEL_KEY = "<label>"


def read_label_series(
    path: Path, label_columns: Sequence[str], *, is_required: bool, include_column: ColumnFilter
) -> Series | None:
    """Return the labels and the included numeric columns, or None for a table without labels.

    Args:
        path: A UTF-8 CSV file.
        label_columns: The normalized names that the label column may have.
        is_required: The table must have such a column, whose labels may then be numbers.
        include_column: As for `read_series`.

    Raises:
        InputError: The file is unreadable or malformed, or lacks a required column.
    """
    find_header = partial(_find_header, label_columns=label_columns, is_required=is_required)
    try:
        return read_series(
            path,
            label_column=LABEL_KEY,
            include_column=include_column,
            may_skip_column=include_column,
            find_header=find_header,
            expected_content=f"column named {' or '.join(label_columns)}",
        )
    except MissingHeaderError:
        if is_required:
            raise
        return None


def _find_header(
    rows: Sequence[Cells], *, label_columns: Sequence[str], is_required: bool
) -> Header | None:
    for name in label_columns:
        if header := find_header_with_columns(rows, [name]):
            index = header.columns.index(name)
            cells = [row[index] for row in rows[header.first_data_row_index :] if row[index:]]
            if is_required or len(header.columns) == 1 or is_text_column(cells):
                columns = [LABEL_KEY if column == name else column for column in header.columns]
                return header._replace(columns=columns)
    lines = [DELIMITERS[0].join(row) for row in rows if row]
    is_plain_list = lines and not set("".join(lines)) & set(DELIMITERS) and is_text_column(lines)
    return Header([LABEL_KEY], 0) if is_plain_list and not is_required else None
