"""Opens a CSV file, detects its delimiter and header, and streams its data rows."""

import contextlib
import csv
import gzip
import stat
import zlib
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

from edge.common.tables.header import Cells, Header
from edge.common.tables.names import normalize_column_name
from edge.errors import InputError

# Where several delimiters fit a file equally well, the first is used. The comma is last because it
# also occurs as a decimal mark and in text.
DELIMITERS = ("|", ";", "\t", ",")
HEADER_SEARCH_LINE_COUNT = 30
MAX_SAMPLED_LINE_LENGTH = 1_000_000
MAX_COLUMN_COUNT = 1000
BYTES_PER_MEGABYTE = 1_000_000

# Takes the first rows of a file; returns None if they contain no header.
type HeaderFinder = Callable[[Sequence[Cells]], Header | None]
# A one-based line number, and one cell for each column.
type NumberedRow = tuple[int, Cells]


class MissingHeaderError(InputError):
    """The first rows of a file do not hold the expected header."""


class CsvContent(NamedTuple):
    """Normalized column names, and an iterator over the non-empty rows below the header."""

    columns: list[str]
    rows: Iterator[NumberedRow]


class _Layout(NamedTuple):
    delimiter: str
    header: Header


@contextlib.contextmanager
def open_csv(
    path: Path, *, max_size_bytes: int, find_header: HeaderFinder, expected_content: str
) -> Iterator[CsvContent]:
    """Open a UTF-8 CSV file, which may be compressed with gzip (".gz").

    Its rows must be consumed inside the `with` block.

    Args:
        path: The file to read.
        max_size_bytes: A larger file is rejected before it is read.
        find_header: Called with the first rows of the file, once for each delimiter.
        expected_content: Completes the message "PATH has no ..." if no header is found.

    Raises:
        InputError: The file is unreadable, too large or malformed, or has no data rows.
    """
    try:
        _validate_file(path, max_size_bytes)
        open_file = gzip.open if is_compressed(path) else open
        with open_file(path, "rt", encoding="utf-8-sig", newline="") as file:
            layout = _detect_layout(file, find_header)
            if layout is None:
                raise MissingHeaderError(f"{path} has no {expected_content}; correct the file")
            _validate_columns(path, layout.header.columns)
            file.seek(0)
            yield CsvContent(layout.header.columns, _iter_data_rows(path, file, layout))
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is not a whole gzip file ({error}); copy it again") from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not text in UTF-8; save it as CSV UTF-8") from error
    except csv.Error as error:
        raise InputError(
            f"{path} has a quote that is not closed, or is not CSV ({error}); correct the file"
        ) from error


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _validate_file(path: Path, max_size_bytes: int) -> None:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{path} is not a file; give the path of a CSV file")
    size_bytes = status.st_size
    if is_compressed(path):
        with gzip.open(path) as file:
            size_bytes = file.seek(max_size_bytes + 1)  # stops at the end of the content
    if size_bytes > max_size_bytes:
        raise InputError(f"{path} is over {max_size_bytes // BYTES_PER_MEGABYTE} MB; split it")


def _detect_layout(file: TextIO, find_header: HeaderFinder) -> _Layout | None:
    """Try each delimiter on the first lines of `file`; return None if none yields a header."""
    lines = [file.readline(MAX_SAMPLED_LINE_LENGTH) for _ in range(HEADER_SEARCH_LINE_COUNT)]
    fallback_layout = None
    for delimiter in DELIMITERS:
        rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
        header = find_header(rows)
        if header is None:
            continue
        # A wrong delimiter tends to split data rows into more cells than the header has.
        data_rows = rows[header.first_data_row_index :]
        if not any(cell for row in data_rows for cell in row[len(header.columns) :]):
            return _Layout(delimiter, header)
        if fallback_layout is None:
            fallback_layout = _Layout(delimiter, header)
    return fallback_layout


def _validate_columns(path: Path, columns: list[str]) -> None:
    if len(columns) > MAX_COLUMN_COUNT:
        raise InputError(f"{path} has over {MAX_COLUMN_COUNT} columns; remove some")
    for name in columns:
        if name and columns.count(name) > 1:
            raise InputError(f"{path} has two columns named {name}; remove one")


def _iter_data_rows(path: Path, file: TextIO, layout: _Layout) -> Iterator[NumberedRow]:
    """Yield each data row, padded to the header's width. Skip empty rows and repeated headers."""
    reader = csv.reader(file, delimiter=layout.delimiter, skipinitialspace=True, strict=True)
    columns = layout.header.columns
    column_count = len(columns)
    header_initial = columns[0][:1]
    has_data = False
    for cells in islice(reader, layout.header.first_data_row_index, None):
        if len(cells) != column_count:
            if "".join(cells[column_count:]).strip():
                raise InputError(
                    f"{path}, line {reader.line_num} has more cells than the header; quote any "
                    "cell that contains the delimiter"
                )
            cells = (cells + [""] * column_count)[:column_count]
        # Concatenated files repeat their header. Comparing the first letter beforehand avoids
        # normalizing every cell of every row.
        is_repeated_header = (
            cells[0][:1].lower() == header_initial
            and header_initial.isalpha()
            and [normalize_column_name(cell) for cell in cells] == columns
        )
        if not is_repeated_header and "".join(cells).strip():
            has_data = True
            yield reader.line_num, cells
    if not has_data:
        raise InputError(f"{path} has no rows under its header; add some")
