"""Finds the time column of a table, and converts it to seconds."""

import math

import numpy as np

from edge.common.arrays import Array
from edge.common.tables.series import Series
from edge.errors import InputError

# The accepted names of the time column, in order of preference, with seconds per unit.
TIME_COLUMN_UNITS_S = {
    "time": 1.0,
    "time_s": 1.0,
    "timestamp": 1.0,
    "t": 1.0,
    "seconds": 1.0,
    "time_ms": 1e-3,
    "timestamp_ms": 1e-3,
    "time_us": 1e-6,
    "timestamp_us": 1e-6,
    "time_ns": 1e-9,
    "timestamp_ns": 1e-9,
}
# Unix times from 2001 to 2096. Their magnitude shows their unit, if the name does not.
MIN_UNIX_TIME_S = 1e9
MAX_UNIX_TIME_S = 4e9
UNIX_TIME_UNITS_S = (1e-3, 1e-6, 1e-9)
MAX_UNIX_ROW_INTERVAL_S = 5
# Rows that are further apart than this have times in a smaller unit than seconds.
MAX_ROW_INTERVAL_S = 3600


def get_row_times_s(series: Series) -> Array:
    """Return the time of each row in seconds, or NaN where the table has no usable time.

    Raises:
        InputError: The rows are in reverse chronological order, or the unit is unclear.
    """
    unknown_times_s = np.full(len(series.values), np.nan)
    column = next((name for name in TIME_COLUMN_UNITS_S if name in series.columns), None)
    if column is None:
        return unknown_times_s
    times = series.select_columns([column])[:, 0]
    latest_time = np.fmax.reduce(times)
    unit_s = TIME_COLUMN_UNITS_S[column]
    interval = compute_median_interval_s(times)
    for unix_unit_s in UNIX_TIME_UNITS_S:
        # Nanoseconds since boot can be as large as Unix milliseconds, but their steps are larger.
        is_unix_time = MIN_UNIX_TIME_S <= latest_time * unix_unit_s <= MAX_UNIX_TIME_S
        if unit_s == 1 and is_unix_time and interval * unix_unit_s <= MAX_UNIX_ROW_INTERVAL_S:
            unit_s = unix_unit_s
    times_s = times * unit_s
    interval_s = interval * unit_s
    if interval_s < 0:
        raise InputError(f"{series.path}, column {column} runs backward; sort it, oldest first")
    if interval_s > MAX_ROW_INTERVAL_S:
        raise InputError(
            f"{series.path}, column {column}: rows are {interval_s:g} apart, which is too long for "
            "seconds; name the column time_ms, time_us or time_ns after its unit"
        )
    # A median interval of zero means that the times are rounded too coarsely to be of use.
    return times_s if interval_s > 0 else unknown_times_s


def compute_median_interval_s(times_s: Array) -> float:
    """Return NaN if fewer than two times are known."""
    intervals_s = np.diff(times_s[np.isfinite(times_s)])
    return float(np.median(intervals_s)) if len(intervals_s) > 0 else math.nan
