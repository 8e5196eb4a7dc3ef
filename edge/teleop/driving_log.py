"""Selects the columns of a driving log, and runs a mode model over it.

A driving log is a Series with numeric input columns, an optional time column and optional labels.
"""

import logging
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from edge.common.arrays import Array
from edge.common.predictions import Predictions, split_into_batches
from edge.common.tables import Series
from edge.common.tables.times import TIME_COLUMN_UNITS_S, compute_median_interval_s, get_row_times_s
from edge.errors import InputError
from edge.teleop.model import ModeModel

logger = logging.getLogger(__name__)

LABEL_COLUMN = "mode"
IGNORED_COLUMNS = ("utc", "frame", "row")
# Row intervals that differ by more than this factor indicate different units of time.
MAX_ROW_INTERVAL_RATIO = 200
# A column is in a larger unit than in training, such as meters for millimeters, if it takes this
# many different values, and all are positive but below this fraction of the training median.
MIN_DISTINCT_VALUE_COUNT = 20
MAX_WRONG_UNIT_FRACTION = 0.02


@dataclass(frozen=True, kw_only=True)
class ColumnSelection:
    """Which columns of a log to read, by their normalized names.

    Attributes:
        inputs: The columns to read besides the time and the label. By default, all.
    """

    label: str = LABEL_COLUMN
    inputs: Collection[str] = ()
    ignored: Collection[str] = ()

    def includes_column(self, name: str) -> bool:
        """Return whether to read the column `name` as numbers."""
        if name in self.ignored:
            return False
        if name in TIME_COLUMN_UNITS_S:
            return True
        # With another label column, one with the default name would give the answer away.
        return name in self.inputs if self.inputs else name not in (*IGNORED_COLUMNS, LABEL_COLUMN)


def predict_modes(model: ModeModel, log: Series) -> Iterator[Predictions]:
    """Yield the mode probabilities for the rows of `log`, in batches.

    Raises:
        InputError: A column of the model is absent or empty, or seems to be in another unit.
    """
    times_s = get_row_times_s(log)
    _check_row_interval(model, log, times_s)
    rows = log.select_columns(model.columns)
    for index in np.flatnonzero(model.encoder.is_used_column):
        _check_column(
            f"{log.path}, column {model.columns[index]}",
            rows[:, index],
            training_median=model.encoder.scaling.default_values[index],
        )
    recognizer = model.recogniser()
    for batch in split_into_batches(len(rows)):
        yield recognizer.process_rows(rows[batch], times_s[batch])
    scaling = model.encoder.scaling
    row_counts = recognizer.familiarity_check.out_of_range_counts
    for index in np.flatnonzero(row_counts):
        logger.warning(
            "%s, column %s is outside the training range of about %g to %g, so %d rows are "
            "unknown; check its unit, or train on such data too",
            log.path,
            model.columns[index],
            scaling.minimum[index],
            scaling.minimum[index] + scaling.value_range[index],
            row_counts[index],
        )
    if row_count := recognizer.familiarity_check.new_combination_count:
        logger.warning(
            "%s has values that never occurred together in training, so %d rows are unknown; "
            "check that no columns are swapped, or train on such data too",
            log.path,
            row_count,
        )


def _check_row_interval(model: ModeModel, log: Series, times_s: Array) -> None:
    log_interval_s = compute_median_interval_s(times_s)
    model_interval_s = model.encoder.row_interval_s
    interval_ratio = max(log_interval_s / model_interval_s, model_interval_s / log_interval_s)
    if interval_ratio > MAX_ROW_INTERVAL_RATIO:
        raise InputError(
            f"the rows of {log.path} are {log_interval_s:g} s apart, and the model's were "
            f"{model_interval_s:g} s; give both in seconds, or name a column of milliseconds "
            "time_ms"
        )


def _check_column(location: str, values: Array, *, training_median: float) -> None:
    values = values[~np.isnan(values)]
    if len(values) == 0:
        raise InputError(f"{location} is empty; fill it in, or train with --ignore")
    if (
        0 < values.min() <= values.max() < MAX_WRONG_UNIT_FRACTION * training_median
        and len(np.unique(values)) >= MIN_DISTINCT_VALUE_COUNT
    ):
        raise InputError(
            f"{location} is at most {values.max():g}, and its median in training was "
            f"{training_median:g}; give it in the unit of the training data"
        )
