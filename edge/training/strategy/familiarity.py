"""Derives the limits beyond which an episode is unlike the training episodes."""

import math
from collections.abc import Sequence

import numpy as np

from edge.common.arrays import Array
from edge.strategy.familiarity import FamiliarityLimits, measure_novel_order
from edge.strategy.history import get_interval_count
from edge.training.strategy.history_samples import compute_history_matrices

PRIOR_EPISODE_FRACTION = 0.05
# Each episode is compared with all others at these fractions of its length.
PREFIX_FRACTIONS = np.linspace(0.02, 1, 50)[:, None]
# The limit is this multiple of the largest novel fraction in those comparisons.
NOVEL_FRACTION_FACTOR = 1.25
MIN_NOVEL_FRACTION_LIMIT = 0.25


def fit_familiarity_limits(
    episodes: Sequence[Array], cumulative_sums: Sequence[Array]
) -> FamiliarityLimits:
    """Choose limits that each episode would meet if it were held out.

    Args:
        episodes: For each episode, its probabilities with shape (frames, sub-tasks).
        cumulative_sums: The result of `compute_cumulative_sums` for each.
    """
    precedence_counts = np.zeros((episodes[0].shape[1],) * 2, int)
    for episode in episodes:
        precedence_counts += _compute_precedence(episode)
    interval_count = get_interval_count(len(precedence_counts))
    edge_fractions = PREFIX_FRACTIONS * np.linspace(0, 1, interval_count + 1)
    novel_fraction = max(
        measure_novel_order(
            compute_history_matrices(sums, edge_fractions),
            precedence_counts > _compute_precedence(episode),
        ).max()
        for episode, sums in zip(episodes, cumulative_sums, strict=True)
    )
    confidences = [episode.max(1)[episode.any(1)].mean() for episode in episodes]
    median_frame_count = np.median([len(episode) for episode in episodes])
    return FamiliarityLimits(
        confidence=min(float(min(confidences)), 1),
        prior_row_count=math.ceil(PRIOR_EPISODE_FRACTION * median_frame_count),
        later_sub_tasks=[np.flatnonzero(row).tolist() for row in precedence_counts],
        max_novel_fraction=float(
            np.clip(NOVEL_FRACTION_FACTOR * novel_fraction, MIN_NOVEL_FRACTION_LIMIT, 1)
        ),
    )


def _compute_precedence(episode: Array) -> Array:
    """Return whether each sub-task is the most probable one no later than each other one is."""
    indices = episode.argmax(1)[episode.any(1)]
    first_frames = np.full(episode.shape[1], np.inf)
    last_frames = np.full(episode.shape[1], -np.inf)
    np.minimum.at(first_frames, indices, np.arange(len(indices), dtype=float))
    np.maximum.at(last_frames, indices, np.arange(len(indices), dtype=float))
    return np.asarray(first_frames[:, None] <= last_frames)
