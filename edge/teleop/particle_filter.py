"""The particle filter that tracks the operator's mode. Each particle is a mode index."""

import math
import reprlib
from collections.abc import Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from edge.common.arguments import TimestampChecker
from edge.common.arrays import Array
from edge.common.kalman import smooth_exponentially
from edge.common.predictions import Predictions
from edge.errors import InputError
from edge.teleop.encoder import FeatureEncoder
from edge.teleop.familiarity import FamiliarityCheck
from edge.teleop.maps import (
    MODE_WEIGHT,
    ModeMaps,
    flatten_grid,
    normalize_mode_vectors,
    split_measurement_nodes,
)
from edge.teleop.transition_model import (
    NOISE_TABLE_ROW_COUNT,
    PARTICLE_COUNT,
    PARTICLE_INDICES,
    TransitionModel,
)

# The neighborhood of a measurement node is a square that extends this many nodes each way.
NEIGHBORHOOD_RADIUS = 5
SMOOTHING_TIME_CONSTANT_S = 0.05
# Lower bounds that prevent a division by zero when probabilities are normalized.
MIN_LIKELIHOOD = 1e-6
MIN_BASELINE_LIKELIHOOD = 1e-3
MIN_SIMILARITY_EXPONENT = -50
# Times in milliseconds advance by 1,000 row intervals in each row.
MILLISECOND_STEP_FACTOR = 500


class ModeRecognizer:
    """Estimates the mode for consecutive rows of one log. Create it with `ModeModel.recogniser`."""

    def __init__(self, encoder: FeatureEncoder, maps: ModeMaps, seed: int) -> None:
        self.familiarity_check = FamiliarityCheck(encoder, maps)
        self._encoder = encoder
        self._maps = maps
        self._rng = np.random.default_rng(seed)
        self._extractor = encoder.create_extractor()
        self._transition_model = TransitionModel(maps, self._rng)
        self._measurement_model = _MeasurementModel(maps)
        # Rows may be seconds apart, so only a step that is far longer indicates milliseconds.
        self._timestamp_checker = TimestampChecker(
            min_millisecond_step=MILLISECOND_STEP_FACTOR * encoder.row_interval_s
        )
        mode_count = len(maps.modes)
        self._uniform_particles = PARTICLE_INDICES % mode_count
        self._particles: Array = self._uniform_particles
        self._probabilities: Array = np.full(mode_count, 1 / mode_count)

    def update(
        self, row: ArrayLike | Mapping[str, float], time_s: float = math.nan
    ) -> dict[str, float]:
        """Process one row, and return the probability of each mode by name.

        If the row is unlike the training data, every mode has 0 and "unknown" has 1.

        Args:
            row: Values in the units of the training logs, either by column name or in the order
                of `ModeModel.columns`. NaN or an absent name is a missing value.
            time_s: The time of the row. By default, rows are as far apart as in training.

        Raises:
            InputError: `row` is not a number for each column, or `time_s` is not in seconds or
                is earlier than the previous one.
        """
        values = self._convert_row(row)
        if not (isinstance(time_s, float) and math.isnan(time_s)):
            time_s = self._timestamp_checker.check_time(time_s)
        (probabilities,) = self.process_rows(values[None], np.array([time_s])).to_dicts()
        return probabilities

    def process_rows(self, rows: Array, times_s: Array) -> Predictions:
        """Like `update`, for a batch of shape (rows, columns). The arguments are not checked."""
        features, is_segment_start = self._extractor.process_rows(rows, times_s)
        posteriors = self._run_filter(features, is_segment_start)
        gain = -math.expm1(-self._encoder.row_interval_s / SMOOTHING_TIME_CONSTANT_S)
        gains = np.where(is_segment_start | self._maps.use_baseline, 1.0, gain)
        probabilities = smooth_exponentially(posteriors, gains[:, None], self._probabilities)
        self._probabilities = probabilities[-1].copy()
        is_unknown = self.familiarity_check.find_unknown_rows(rows, features, is_segment_start)
        probabilities[is_unknown] = 0
        return Predictions(
            class_names=self._maps.modes, probabilities=probabilities, times_s=times_s
        )

    def _run_filter(self, features: Array, is_segment_start: Array) -> Array:
        """Return each row's posterior. What does not depend on the particles is computed first."""
        inputs = self._encoder.encode_inputs(features)
        noise_indices, offsets = self._draw_random_numbers(len(features))
        candidates_by_row = self._transition_model.iter_candidates(inputs, noise_indices)
        quantiles = (PARTICLE_INDICES + offsets[:, None]) / PARTICLE_COUNT
        commands = self._encoder.encode_command(features)
        posteriors = self._measurement_model.compute_likelihoods(commands).astype(float)
        particles = self._particles
        for posterior, candidates, row_quantiles, is_start in zip(
            posteriors, candidates_by_row, quantiles, is_segment_start.tolist(), strict=True
        ):
            if is_start:
                particles = self._uniform_particles
            posterior *= candidates.predict_modes(particles)
            # Systematic resampling: evenly spaced quantiles with one random offset.
            cumulative_sums = np.add.accumulate(posterior)
            particles = cumulative_sums[:-1].searchsorted(row_quantiles * cumulative_sums[-1])
        self._particles = particles
        return np.asarray(posteriors / posteriors.sum(1, keepdims=True))

    def _draw_random_numbers(self, row_count: int) -> tuple[Array, Array]:
        """Return each row's first index in the noise table, and its resampling offset."""
        # The draws alternate, so that the results do not depend on the size of the batches.
        draws = [
            (self._rng.integers(NOISE_TABLE_ROW_COUNT - PARTICLE_COUNT), self._rng.random())
            for _ in range(row_count)
        ]
        noise_indices, offsets = zip(*draws, strict=True)
        return np.array(noise_indices), np.array(offsets)

    def _convert_row(self, row: ArrayLike | Mapping[str, float]) -> Array:
        columns = self._encoder.columns
        if isinstance(row, Mapping):
            row = [row.get(name, math.nan) for name in columns]
        try:
            values = np.asarray(row, float)
        except (TypeError, ValueError):
            values = np.empty(0)
        if values.shape != (len(columns),) or np.isinf(values).any():
            raise InputError(
                f"row is {reprlib.repr(row)}; give {len(columns)} values: {', '.join(columns)}"
            )
        return values


class _MeasurementModel:
    """Scores each mode by how well the nodes around its best match agree with the command."""

    def __init__(self, maps: ModeMaps) -> None:
        self._match_distance = maps.match_distance
        self._use_baseline = maps.use_baseline
        self._grid_shape = maps.measurement_map.shape[:2]
        nodes = flatten_grid(maps.measurement_map).astype(np.float32)
        parts = split_measurement_nodes(nodes, len(maps.modes))
        self._scaled_commands = np.ascontiguousarray(-2 * parts.command.T, float)
        self._squared_command_norms = (parts.command**2).sum(1)
        self._mode_windows = self._view_neighborhoods(normalize_mode_vectors(parts.mode).T)
        # The squared distance from each mode's one-hot vector to each node, minus a constant.
        self._mode_distances = np.ascontiguousarray(
            (parts.mode**2).sum(1) - 2 * MODE_WEIGHT * parts.mode.T
        )

    def compute_likelihoods(self, commands: Array) -> Array:
        """Return the unnormalized likelihood of each command under each mode: (rows, modes)."""
        # A float32 product is rounded differently for one row than for a batch, which would select
        # another of several nearly equal nodes.
        squared_distances = (commands @ self._scaled_commands).astype(np.float32)
        squared_distances += self._squared_command_norms
        squared_distances += (commands**2).sum(1, keepdims=True)
        buffer = np.empty_like(squared_distances)
        best_node_indices = np.column_stack(
            [np.add(squared_distances, row, out=buffer).argmin(1) for row in self._mode_distances]
        )
        centers = np.unravel_index(best_node_indices, self._grid_shape)
        row_indices = np.arange(len(commands))[:, None]
        if self._use_baseline:
            is_match = self._view_neighborhoods(squared_distances <= self._match_distance**2)
            return np.asarray(is_match[row_indices, *centers].sum((2, 3)) + MIN_BASELINE_LIKELIHOOD)
        # Counting matches, as the baseline does, penalizes a rare mode for having few nodes. Sum
        # Gaussian similarities instead, and partly normalize by the mode's number of nodes.
        squared_distances -= squared_distances.min(1, keepdims=True)
        squared_distances /= -2 * self._match_distance**2
        # The bound avoids subnormal results, which are slow.
        exponents = squared_distances.clip(MIN_SIMILARITY_EXPONENT, out=squared_distances)
        similarities = np.exp(exponents, out=exponents)
        neighbor_similarities = self._view_neighborhoods(similarities)[row_indices, *centers]
        node_weights = self._mode_windows[np.arange(len(self._mode_distances)), *centers]
        weighted_sums = np.einsum("rmyx,rmyx->rm", node_weights, neighbor_similarities)
        weight_sums = np.einsum("rmyx->rm", node_weights)
        return np.asarray(weighted_sums / np.sqrt(weight_sums + 1) + MIN_LIKELIHOOD)

    def _view_neighborhoods(self, node_values: Array) -> Array:
        """Convert shape (count, nodes) to (count, grid rows, grid columns, window, window).

        The window of a node near an edge of the grid is filled with zeros.
        """
        margin = (NEIGHBORHOOD_RADIUS, NEIGHBORHOOD_RADIUS)
        grids = np.pad(node_values.reshape(-1, *self._grid_shape), [(0, 0), margin, margin])
        window_size = 2 * NEIGHBORHOOD_RADIUS + 1
        return sliding_window_view(grids, (window_size, window_size), axis=(1, 2))
