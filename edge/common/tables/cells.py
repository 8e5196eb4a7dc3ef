"""Converts the text of cells to numbers."""

import math
import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import numpy as np

from edge.common.arrays import Array
from edge.common.tables.names import MISSING_LABELS

KEYWORD_VALUES = {
    **dict.fromkeys((*MISSING_LABELS, "none"), math.nan),
    "true": 1.0,
    "false": 0.0,
}
# Matches a number whose mark cannot be a thousands separator, and captures the mark: either the
# integer part is zero or absent, or the fraction does not have exactly three digits.
UNAMBIGUOUS_DECIMAL = re.compile(r"(?:^| )-?(?:0?([.,])\d+|\d+([.,])(?:\d{1,2}|\d{4,}))(?= |$)")
NUMBER_PREFIX = re.compile(r"\s*[-+]?\d")
THOUSANDS_SEPARATOR_BY_DECIMAL_MARK = {".": ",", ",": "."}


def parse_number(text: str) -> float | None:
    """Parse a number with a decimal point or a decimal comma; return None for any other text."""
    try:
        return float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None


def parse_series_cell(cell: str) -> float | None:
    """Parse a cell of a numeric column.

    Returns:
        The number; NaN for a missing value; 1 or 0 for a boolean; Unix seconds for an ISO 8601
        date and time (UTC unless it has an offset); or None for any other text.
    """
    keyword = cell.strip().casefold()
    if keyword in KEYWORD_VALUES:
        return KEYWORD_VALUES[keyword]
    if ":" not in cell:
        return parse_number(cell)
    try:
        timestamp = datetime.fromisoformat(cell.strip())
    except ValueError:
        return None
    return timestamp.replace(tzinfo=timestamp.tzinfo or UTC).timestamp()


def parse_series_column(cells: Sequence[str]) -> Array:
    """Apply `parse_series_cell` to a column. A cell that cannot be parsed becomes infinity."""
    try:
        # Most columns hold only plain numbers, which `float` parses several times faster.
        return np.fromiter(map(float, cells), float, len(cells))
    except ValueError:
        values = map(parse_series_cell, cells)
        return np.array([math.inf if value is None else value for value in values])


def is_text_column(cells: Sequence[str]) -> bool:
    """Return whether most of the cells that are not missing are text without a leading digit.

    A number with a unit or a thousands separator is a mistake to report, and not text.
    """
    values = parse_series_column(cells)
    text_count = sum(
        not NUMBER_PREFIX.match(cells[index]) for index in np.flatnonzero(np.isinf(values)).tolist()
    )
    return bool(2 * text_count > np.count_nonzero(~np.isnan(values)))


def find_decimal_marks(cells: Iterable[str]) -> set[str]:
    """Return the marks, of "." and ",", that some cell unambiguously uses as its decimal mark."""
    return {"".join(groups) for groups in UNAMBIGUOUS_DECIMAL.findall(" ".join(cells))}


def find_ambiguous_cells(cells: Sequence[str], decimal_marks: Iterable[str]) -> Array:
    """Return a boolean mask of the cells whose mark may be a thousands separator.

    For example, "1,050" is ambiguous in a table that has "." among its `decimal_marks`.
    """
    is_ambiguous = np.zeros(len(cells), bool)
    for decimal_mark in decimal_marks:
        separator = THOUSANDS_SEPARATOR_BY_DECIMAL_MARK[decimal_mark]
        if separator in "".join(cells):
            pattern = re.compile(rf"-?[1-9]\d{{0,2}}{re.escape(separator)}\d{{3}}")
            is_ambiguous |= [pattern.fullmatch(cell.strip()) is not None for cell in cells]
    return is_ambiguous
