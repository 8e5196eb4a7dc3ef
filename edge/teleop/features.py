"""Computes scaled, smoothed features from the rows of a driving log."""

import math
from dataclasses import dataclass

import numpy as np

from edge.common.arrays import Array
from edge.common.kalman import smooth_exponentially

# Assumed for a log without a time column.
DEFAULT_ROW_INTERVAL_S = 0.1
# A pause that exceeds both limits starts a new segment, which resets the moving averages.
MAX_PAUSE_S = 2.0
MAX_PAUSE_ROW_COUNT = 10
# A column vector, so that it broadcasts over the log's columns.
TIME_CONSTANTS_S = np.array([[0.3], [1.5]])
# In a log with a longer row interval, the time constants grow in proportion to the interval.
SLOW_LOG_ROW_INTERVAL_S = 2 * DEFAULT_ROW_INTERVAL_S
# Scaled values are clipped to this distance outside [0, 1].
OUTLIER_MARGIN = 1.0

# The features form a matrix with one column for each log column, and these rows.
VALUE_ROW = 0
MOVING_AVERAGE_ROWS = slice(1, 3)
MOVING_DEVIATION_ROWS = slice(3, 5)
FEATURES_PER_COLUMN = 5


@dataclass(frozen=True, kw_only=True)
class ColumnScaling:
    """Maps the typical range of each column to [0, 1]. Each array has one entry for each column.

    Attributes:
        minimum: The raw value that maps to 0.
        value_range: The raw difference that maps to 1.
        default_values: The median in training. It replaces a missing value until the column has
            had one, and is the neutral position of a control.
    """

    minimum: Array
    value_range: Array
    default_values: Array

    def scale_values(self, values: Array) -> Array:
        """Map each column's `minimum` to 0 and `minimum + value_range` to 1, without clipping."""
        scaled_values: Array = (values - self.minimum) / self.value_range
        return scaled_values


class FeatureExtractor:
    """Converts consecutive rows of one log to feature vectors.

    Each column contributes its scaled value and, for each of two time constants, an exponential
    moving average of the value and of its absolute deviation from that average.
    """

    def __init__(self, scaling: ColumnScaling, row_interval_s: float) -> None:
        self._scaling = scaling
        self._row_interval_s = row_interval_s
        self._max_pause_s = max(MAX_PAUSE_S, MAX_PAUSE_ROW_COUNT * row_interval_s)
        self._time_constant_scale = max(row_interval_s / SLOW_LOG_ROW_INTERVAL_S, 1)
        self._last_time_s = -math.inf
        self._last_features = np.zeros((FEATURES_PER_COLUMN, len(scaling.minimum)))
        self._last_features[VALUE_ROW] = scaling.scale_values(scaling.default_values)

    def process_rows(self, rows: Array, times_s: Array) -> tuple[Array, Array]:
        """Return each row's flattened feature matrix, and whether the row starts a segment.

        A segment starts at the first row, and after each pause.

        Args:
            rows: Raw values of shape (rows, columns). NaN repeats the column's previous value.
            times_s: The time of each row, or NaN to assume the typical row interval.
        """
        values = self._scaling.scale_values(rows).clip(-OUTLIER_MARGIN, 1 + OUTLIER_MARGIN)
        values = _fill_forward(values, self._last_features[VALUE_ROW])[:, None]

        is_first_row = self._last_time_s == -math.inf
        elapsed_s = np.array([self._advance_time(time_s) for time_s in times_s.tolist()])
        is_segment_start = (elapsed_s < 0) | (elapsed_s > self._max_pause_s)
        is_segment_start[0] |= is_first_row
        # A gain of 1 sets the averages to the value, and so the deviations to 0.
        elapsed_s[is_segment_start] = math.inf
        gains = -np.expm1(-elapsed_s[:, None, None] / TIME_CONSTANTS_S / self._time_constant_scale)

        averages = smooth_exponentially(values, gains, self._last_features[MOVING_AVERAGE_ROWS])
        # Doubled, so that a column that alternates between 0 and 1 has a deviation of 1.
        deviations = smooth_exponentially(
            2 * np.abs(values - averages), gains, self._last_features[MOVING_DEVIATION_ROWS]
        )
        features = np.concatenate([values, averages, deviations], axis=1)
        self._last_features = features[-1]
        return features.reshape(len(rows), -1), is_segment_start

    def _advance_time(self, time_s: float) -> float:
        """Record the time of a new row, and return the seconds since the previous row."""
        if math.isnan(time_s):
            self._last_time_s = max(self._last_time_s, 0) + self._row_interval_s
            return self._row_interval_s
        elapsed_s = time_s - self._last_time_s
        self._last_time_s = time_s
        return elapsed_s


def _fill_forward(values: Array, initial_values: Array) -> Array:
    """Replace each NaN with the value above it, or with the column's initial value."""
    values = np.vstack([initial_values, values])
    row_indices = np.where(np.isnan(values), 0, np.arange(len(values))[:, None])
    return np.take_along_axis(values, np.maximum.accumulate(row_indices), axis=0)[1:]
