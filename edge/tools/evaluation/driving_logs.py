"""Loads the input of the `yonder mode` commands, from either a CSV file or field logs."""

from pathlib import Path

from edge.common.tables import Series, build_series, read_series
from edge.common.tables.times import TIME_COLUMN_UNITS_S
from edge.fieldlog.paths import is_log_path
from edge.teleop.driving_log import ColumnSelection

ALL_COLUMNS = ColumnSelection()


def load_driving_log(path: Path, columns: ColumnSelection = ALL_COLUMNS) -> Series:
    """Load the rows of a CSV file, or the manual driving that field logs recorded.

    Args:
        path: A CSV file, an MCAP file, or a directory of MCAP files.
        columns: Unless it names the inputs, columns of text are skipped.

    Raises:
        InputError: The input is unreadable or malformed, or has no rows.
    """
    if is_log_path(path):
        # Imported here because it takes as long as predicting a thousand rows.
        from edge.fieldlog.reader import read_steering_rows

        return build_series(
            path,
            read_steering_rows(path),
            label_column=columns.label,
            include_column=columns.includes_column,
        )
    return read_series(
        path,
        label_column=columns.label,
        include_column=columns.includes_column,
        may_skip_column=lambda name: not columns.inputs and name not in TIME_COLUMN_UNITS_S,
    )
