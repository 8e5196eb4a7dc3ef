"""Derives labels, column scaling and feature vectors from the training logs.

A row index in this module counts through all logs, in order.
"""

import logging
from collections.abc import Sequence

import numpy as np

from edge.common.arrays import Array
from edge.common.predictions import split_into_batches
from edge.common.tables import Series, normalize_column_name, unify_label_spelling
from edge.common.tables.times import TIME_COLUMN_UNITS_S, get_row_times_s
from edge.errors import InputError
from edge.teleop.driving_log import LABEL_COLUMN
from edge.teleop.encoder import FeatureEncoder
from edge.teleop.features import (
    DEFAULT_ROW_INTERVAL_S,
    FEATURES_PER_COLUMN,
    VALUE_ROW,
    ColumnScaling,
)

logger = logging.getLogger(__name__)

UNLABELLED = -1
MIN_MODE_COUNT = 2
MAX_MODE_COUNT = 100
# In fewer rows, a real signal may well increase throughout.
MIN_ROWS_TO_DETECT_COUNTER = 50
# The range of a column excludes its extremes, so that one spike does not compress the other values.
LOWER_PERCENTILE = 0.5
UPPER_PERCENTILE = 99.5


def encode_labels(logs: Sequence[Series]) -> tuple[list[str], Array]:
    """Return the sorted mode names, and for each row its mode's index or UNLABELLED."""
    raw_labels = []
    for log in logs:
        if log.labels is None:
            raise InputError(
                f"{log.path} has no label column; add one named {LABEL_COLUMN}, or name another "
                "with --label"
            )
        raw_labels.extend(log.labels)
    labels = unify_label_spelling(raw_labels)
    modes = sorted(set(labels) - {""})
    if not MIN_MODE_COUNT <= len(modes) <= MAX_MODE_COUNT:
        raise InputError(
            f"the label column names {len(modes)} modes; label {MIN_MODE_COUNT} to {MAX_MODE_COUNT}"
        )
    index_by_mode = {mode: index for index, mode in enumerate(modes)}
    return modes, np.array([index_by_mode.get(label, UNLABELLED) for label in labels])


def fit_encoder(
    logs: Sequence[Series],
    *,
    command_columns: Sequence[str],
    use_scalar_command: bool,
    use_baseline: bool,
) -> FeatureEncoder:
    """Select and scale the columns. See `train_mode_model` for the options.

    The encoder has the baseline's feature weights: 1 for each column's value, and 0 for the moving
    averages and deviations.
    """
    columns = _select_informative_columns(logs)
    command_columns = [normalize_column_name(name) for name in command_columns]
    unknown_columns = set(command_columns) - set(columns)
    if unknown_columns:
        raise InputError(
            f"--command {min(unknown_columns)} is not a column that varies; choose from "
            f"{', '.join(columns)}"
        )
    values = np.concatenate([log.select_columns(columns) for log in logs])
    feature_weights = np.zeros((FEATURES_PER_COLUMN, len(columns)))
    feature_weights[VALUE_ROW] = 1
    return FeatureEncoder(
        columns=columns,
        row_interval_s=_estimate_row_interval_s(logs),
        scaling=_fit_scaling(values, use_full_range=use_baseline),
        feature_weights=feature_weights.ravel(),
        is_command_column=np.isin(columns, command_columns or columns),
        use_scalar_command=use_scalar_command,
    )


def extract_features(encoder: FeatureEncoder, logs: Sequence[Series], row_indices: Array) -> Array:
    """Return the float32 feature vectors of the rows at `row_indices`, which must be sorted."""
    is_selected = np.zeros(sum(len(log.values) for log in logs), bool)
    is_selected[row_indices] = True
    selected_features = []
    for log in logs:
        extractor = encoder.create_extractor()
        rows = log.select_columns(encoder.columns)
        times_s = get_row_times_s(log)
        is_selected_in_log, is_selected = np.split(is_selected, [len(rows)])
        # The moving averages depend on every row, including those that are not selected.
        for batch in split_into_batches(len(rows)):
            features, _ = extractor.process_rows(rows[batch], times_s[batch])
            selected_features.append(features[is_selected_in_log[batch]].astype(np.float32))
    return np.concatenate(selected_features)


def _select_informative_columns(logs: Sequence[Series]) -> list[str]:
    """Return the first log's columns, without times, constants and counters."""
    candidates = [name for name in logs[0].columns if name not in TIME_COLUMN_UNITS_S]
    values = np.concatenate([log.select_columns(candidates) for log in logs])
    # Unlike nanmax and nanmin, these do not warn about a column that is entirely NaN.
    is_informative = np.fmax.reduce(values) > np.fmin.reduce(values)
    if len(values) >= MIN_ROWS_TO_DETECT_COUNTER:
        # A counter predicts the mode in the training logs only, from when each was recorded.
        is_increasing_by_log = [
            (np.diff(log.select_columns(candidates), axis=0) > 0).all(0) for log in logs
        ]
        is_informative &= ~np.all(is_increasing_by_log, axis=0)
    columns = [candidates[index] for index in np.flatnonzero(is_informative)]
    if not columns:
        raise InputError(f"no column of {logs[0].path} varies; give columns of numbers")
    dropped_columns = [name for name in candidates if name not in columns]
    logger.info("constant or counter columns that are not used: %s", dropped_columns)
    return columns


def _fit_scaling(values: Array, *, use_full_range: bool) -> ColumnScaling:
    percentiles = (0, LOWER_PERCENTILE, 50, UPPER_PERCENTILE, 100)
    minimum, lower, median, upper, maximum = np.nanpercentile(values, percentiles, axis=0)
    # A column that is rarely active, such as a button, has equal lower and upper percentiles.
    needs_full_range = use_full_range | (lower == upper)
    lower = np.where(needs_full_range, minimum, lower)
    upper = np.where(needs_full_range, maximum, upper)
    return ColumnScaling(minimum=lower, value_range=upper - lower, default_values=median)


def _estimate_row_interval_s(logs: Sequence[Series]) -> float:
    intervals_s = np.concatenate([np.diff(get_row_times_s(log)) for log in logs])
    positive_intervals_s = intervals_s[intervals_s > 0]
    if len(positive_intervals_s) == 0:
        return DEFAULT_ROW_INTERVAL_S
    return float(np.median(positive_intervals_s))
