"""Generates many varied training inputs for the strategy classifier from a few episodes."""

from collections.abc import Sequence

import numpy as np

from edge.common.arrays import Array
from edge.common.kalman import SteadyStateKalmanFilter
from edge.strategy.history import (
    build_network_inputs,
    compute_interval_means,
    get_interval_count,
    interpolate_rows,
)

# Each random variation is constant within each of this many consecutive segments of the history.
SEGMENT_COUNT = 8
LOG_DURATION_STD = 0.4
# Lengths above 1 are clipped, which makes about one sample in eleven a complete episode.
MAX_DRAWN_PREFIX_FRACTION = 1.1
MAX_DONOR_COUNT = 3
SEGMENT_REPLACEMENT_PROBABILITY = 0.25
LOG_SUB_TASK_BIAS_STD = 0.4
# A small concentration puts most of the noise on one sub-task, as a misclassification does.
NOISE_CONCENTRATION = 0.1
MAX_NOISE_WEIGHT = 0.6
MIN_ROW_SUM = 1e-9


def compute_cumulative_sums(sub_task_probabilities: Array, filter_gain: float) -> Array:
    """Smooth an episode as recognition does, and return its running sums, starting with zeros."""
    smoothed_rows = SteadyStateKalmanFilter(filter_gain).update(sub_task_probabilities)
    return np.cumulative_sum(smoothed_rows, axis=0, include_initial=True)


def generate_samples(
    episode_sums: Array, donor_sums: Sequence[Array], sample_count: int, rng: np.random.Generator
) -> Array:
    """Return network inputs for random prefixes of an episode, each with random distortions.

    Args:
        episode_sums: The result of `compute_cumulative_sums` for the episode.
        donor_sums: The same for every episode of its strategy.
        sample_count: The number of inputs to generate.
        rng: The source of all randomness.
    """
    sub_task_count = episode_sums.shape[1]
    interval_count = get_interval_count(sub_task_count)
    segment_by_interval = np.rint(np.linspace(0, SEGMENT_COUNT - 1, interval_count)).astype(int)
    segments_shape = (sample_count, SEGMENT_COUNT)

    # Warp time, since people differ in which steps they do quickly. Then cut to a prefix.
    durations = np.exp(rng.normal(0, LOG_DURATION_STD, segments_shape))[:, segment_by_interval]
    end_fractions = durations.cumsum(1) / durations.sum(1, keepdims=True)
    edge_fractions = np.pad(end_fractions, ((0, 0), (1, 0)))
    prefix_fractions = rng.uniform(
        1 / len(episode_sums), MAX_DRAWN_PREFIX_FRACTION, (sample_count, 1)
    )
    edge_fractions *= prefix_fractions.clip(max=1)
    matrices = compute_history_matrices(episode_sums, edge_fractions)

    # Mix in segments of other episodes, so that the network cannot memorize one episode's errors.
    donor_count = min(len(donor_sums), MAX_DONOR_COUNT)
    for donor_index in rng.choice(len(donor_sums), donor_count, replace=False).tolist():
        donor_matrices = compute_history_matrices(donor_sums[donor_index], edge_fractions)
        is_replaced = rng.random(segments_shape) < SEGMENT_REPLACEMENT_PROBABILITY
        matrices = np.where(is_replaced[:, segment_by_interval, None], donor_matrices, matrices)

    # For another person, the frame classifier favors other sub-tasks and makes other errors.
    matrices *= np.exp(rng.normal(0, LOG_SUB_TASK_BIAS_STD, (sample_count, 1, sub_task_count)))
    noise = rng.dirichlet(np.full(sub_task_count, NOISE_CONCENTRATION), segments_shape)
    noise_weights = rng.uniform(0, MAX_NOISE_WEIGHT, (sample_count, 1, 1))
    matrices += noise[:, segment_by_interval] * noise_weights
    return build_network_inputs(matrices / matrices.sum(2, keepdims=True).clip(MIN_ROW_SUM))


def compute_history_matrices(cumulative_sums: Array, edge_fractions: Array) -> Array:
    """Return history matrices whose interval edges are fractions of the episode's length."""
    frame_count = len(cumulative_sums) - 1
    return compute_interval_means(interpolate_rows(cumulative_sums, edge_fractions * frame_count))
