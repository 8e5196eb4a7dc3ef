"""Detects rows that are unlike the training data, for which the filter's answer means nothing."""

import numpy as np

from edge.common.arrays import Array
from edge.teleop.combinations import CombinationCheck, decode_node_features
from edge.teleop.encoder import FeatureEncoder
from edge.teleop.features import FEATURES_PER_COLUMN, MOVING_DEVIATION_ROWS, OUTLIER_MARGIN
from edge.teleop.maps import ModeMaps

# How far a value may lie outside the range that the model knows, as a fraction of that range.
RANGE_TOLERANCE = 0.25
# A column that stayed clearly above zero in training, by this fraction of its range, may not
# fall below MIN_POSITIVE_RATIO of its minimum. That detects a value in a larger unit.
MIN_POSITIVE_MARGIN = 0.05
MIN_POSITIVE_RATIO = 0.2
# Nodes average their samples, so they stop this short of a clipped value.
CLIPPING_TOLERANCE = 0.05
# A condition makes rows unknown once it has lasted this long, so that a spike or a dropout does
# not. One that has held since the first row, or since a pause, does so at once.
MIN_DURATION_S = 2.0
MIN_DURATION_ROW_COUNT = 5
# For a value that is further than OUTLIER_MARGIN outside the range.
MIN_OUTLIER_ROW_COUNT = 3


class FamiliarityCheck:
    """Checks consecutive rows of one log. Columns that do not affect the result are not checked.

    Attributes:
        out_of_range_counts: For each column, how many rows so far it has made unknown.
        new_combination_count: How many other rows so far were unknown for their combination.
        is_last_row_unusual: Whether the last row would be unknown if such rows lasted.
    """

    def __init__(self, encoder: FeatureEncoder, maps: ModeMaps) -> None:
        self.out_of_range_counts = np.zeros(len(encoder.columns), int)
        self.new_combination_count = 0
        self.is_last_row_unusual = False
        self._combination_check = CombinationCheck(encoder, maps)
        self._scaling = encoder.scaling
        self._is_used_column = encoder.is_used_column
        self._lower_bounds, self._upper_bounds = _compute_bounds(encoder, maps)
        row_count = max(MIN_DURATION_S / encoder.row_interval_s, MIN_DURATION_ROW_COUNT)
        self._out_of_range = _PersistenceFilter(row_count)
        self._far_out_of_range = _PersistenceFilter(MIN_OUTLIER_ROW_COUNT)
        self._row_conditions = _PersistenceFilter(row_count)

    def find_unknown_rows(self, rows: Array, features: Array, is_segment_start: Array) -> Array:
        """Return whether each row is empty, is out of range, or is a new combination of values.

        Args:
            rows: In raw units.
            features: The output of `FeatureExtractor.process_rows` for them.
            is_segment_start: Likewise.
        """
        values = self._scaling.scale_values(rows)
        excess = np.maximum(self._lower_bounds - values, values - self._upper_bounds)
        is_missing = np.isnan(values)
        starts = is_segment_start[:, None]
        is_out_of_range = self._out_of_range.apply(excess > 0, is_missing, starts)
        is_out_of_range |= self._far_out_of_range.apply(excess > OUTLIER_MARGIN, is_missing, starts)
        self.out_of_range_counts += is_out_of_range.sum(0)
        conditions = np.column_stack(
            [
                is_missing[:, self._is_used_column].all(1),
                self._combination_check.find_distant_rows(features, is_missing),
            ]
        )
        is_empty, is_distant = self._row_conditions.apply(
            conditions, np.zeros_like(conditions), starts
        ).T
        has_bad_column = is_out_of_range.any(1)
        self.new_combination_count += int((is_distant & ~has_bad_column).sum())
        self.is_last_row_unusual = bool(conditions[-1].any() or (excess[-1] > 0).any())
        return np.asarray(has_bad_column | is_empty | is_distant)


class _PersistenceFilter:
    """Reports, for each column, where a condition has held for `min_row_count` rows."""

    def __init__(self, min_row_count: float) -> None:
        self._min_row_count = min_row_count
        # Indices relative to the next batch, of the last rows where it was false and was true.
        self._last_false_indices: Array | float = -np.inf
        self._last_true_indices: Array | float = -np.inf
        self._start_index: Array | float = 0  # of the segment

    def apply(self, condition: Array, is_missing: Array, is_segment_start: Array) -> Array:
        """A missing value continues the condition of the value before it."""
        indices = np.arange(len(condition))[:, None]
        is_false = ~condition & ~is_missing
        last_false_indices = _accumulate_maximum(indices, is_false, self._last_false_indices)
        last_true_indices = _accumulate_maximum(indices, condition, self._last_true_indices)
        start_indices = _accumulate_maximum(indices, is_segment_start, self._start_index)
        self._start_index = start_indices[-1] - len(condition)
        self._last_false_indices = last_false_indices[-1] - len(condition)
        self._last_true_indices = last_true_indices[-1] - len(condition)
        return np.asarray(
            (last_true_indices > last_false_indices)
            & (
                (indices - last_false_indices >= self._min_row_count)
                | (last_false_indices < start_indices)
            )
        )


def _accumulate_maximum(indices: Array, is_selected: Array, initial: Array | float) -> Array:
    return np.asarray(np.maximum.accumulate(np.where(is_selected, indices, initial)))


def _compute_bounds(encoder: FeatureEncoder, maps: ModeMaps) -> tuple[Array, Array]:
    """Return the lowest and highest scaled value of each column that the model accepts.

    The scaling's range leaves out the extremes of the training data. A rare mode can lie there, so
    the range is extended to the nodes of the transition map.
    """
    features = decode_node_features(encoder, maps)
    features = features.reshape(len(features), FEATURES_PER_COLUMN, -1)
    values = features[:, : MOVING_DEVIATION_ROWS.start]
    lower_bounds: Array = values.min((0, 1), initial=0)
    upper_bounds: Array = values.max((0, 1), initial=1)
    # Where training values were clipped, their true extent is not known.
    clipping_margin = OUTLIER_MARGIN - CLIPPING_TOLERANCE
    lower_bounds[(lower_bounds < -clipping_margin) | ~encoder.is_used_column] = -np.inf
    upper_bounds[(upper_bounds > 1 + clipping_margin) | ~encoder.is_used_column] = np.inf
    zeros = encoder.scaling.scale_values(np.zeros(len(lower_bounds)))
    margins = lower_bounds - zeros
    positive_bounds = np.where(
        margins > MIN_POSITIVE_MARGIN, zeros + MIN_POSITIVE_RATIO * margins, -np.inf
    )
    return np.maximum(
        lower_bounds - RANGE_TOLERANCE, positive_bounds
    ), upper_bounds + RANGE_TOLERANCE
