"""Encodes an episode of any length as a history matrix of fixed size.

The time so far is divided into equal intervals. Each row of the matrix is the mean distribution
over sub-tasks during one interval, earliest first.
"""

import numpy as np

from edge.common.arrays import Array

# The matrix is square within these limits. Fewer rows would lose the order of the sub-tasks, and
# more would only slow the network.
MIN_INTERVAL_COUNT = 8
MAX_INTERVAL_COUNT = 40
SUMMARY_ROW_COUNT = 3
MAX_BLOCK_COUNT = 2048
NORMALIZATION_EPSILON = 1e-12


class HistoryEncoder:
    """Accumulates the sub-task probabilities of an episode in constant memory.

    It stores cumulative sums at the boundaries of blocks of frames. A block is one frame at first.
    Whenever the buffer is full, adjacent blocks are merged, which doubles the block size.

    Attributes:
        matrix: The latest matrix, with shape (intervals, sub-tasks).
    """

    def __init__(self, sub_task_count: int) -> None:
        self.matrix = np.zeros((get_interval_count(sub_task_count), sub_task_count))
        self._cumulative_sums = np.zeros((MAX_BLOCK_COUNT + 1, sub_task_count))
        self._edge_fractions = np.linspace(0, 1, get_interval_count(sub_task_count) + 1)
        self._total = np.zeros(sub_task_count)
        self._frames_per_block = 1
        self._frame_count = 0

    def add_frames(self, sub_task_probabilities: Array) -> Array:
        """Append frames of shape (frames, sub-tasks), and return the matrix after each of them.

        Returns:
            Shape (frames, intervals, sub-tasks).
        """
        matrices = []
        while len(sub_task_probabilities):
            if self._frame_count == MAX_BLOCK_COUNT * self._frames_per_block:
                self._cumulative_sums[: MAX_BLOCK_COUNT // 2 + 1] = self._cumulative_sums[::2]
                self._frames_per_block *= 2
            free_frame_count = MAX_BLOCK_COUNT * self._frames_per_block - self._frame_count
            matrices.append(self._add_frames_that_fit(sub_task_probabilities[:free_frame_count]))
            sub_task_probabilities = sub_task_probabilities[free_frame_count:]
        result = matrices[0] if len(matrices) == 1 else np.concatenate(matrices)
        self.matrix = result[-1]
        return result

    def _add_frames_that_fit(self, probabilities: Array) -> Array:
        sums = self._cumulative_sums
        block_size = self._frames_per_block
        frame_counts = self._frame_count + np.arange(1, len(probabilities) + 1)
        totals = self._total + probabilities.cumsum(0)
        is_block_end = frame_counts % block_size == 0
        sums[frame_counts[is_block_end] // block_size] = totals[is_block_end]
        self._frame_count += len(probabilities)
        self._total = totals[-1]

        # Edges within whole blocks are interpolated between boundaries. Those in a frame's last
        # block, which may be partly filled, are interpolated toward that frame's total.
        edges = (frame_counts / block_size)[:, None] * self._edge_fractions
        last_block_starts = (frame_counts - 1) // block_size
        sums_at_edges = interpolate_rows(sums, np.minimum(edges, last_block_starts[:, None]))
        frame_indices, edge_indices = np.nonzero(edges > last_block_starts[:, None])
        starts = last_block_starts[frame_indices]
        fractions = (edges[frame_indices, edge_indices] - starts) / (
            edges[frame_indices, -1] - starts
        )
        sums_at_edges[frame_indices, edge_indices] += fractions[:, None] * (
            totals[frame_indices] - sums[starts]
        )
        return compute_interval_means(sums_at_edges)


def get_interval_count(sub_task_count: int) -> int:
    """Return the number of rows of the history matrix."""
    return min(max(sub_task_count, MIN_INTERVAL_COUNT), MAX_INTERVAL_COUNT)


def get_network_input_size(sub_task_count: int) -> int:
    """Return the length of the vector that `build_network_inputs` returns."""
    return (SUMMARY_ROW_COUNT + get_interval_count(sub_task_count)) * sub_task_count


def interpolate_rows(rows: Array, indices: Array) -> Array:
    """Return `rows` at fractional `indices`, with shape (*indices.shape, columns)."""
    lower_indices = np.minimum(indices.astype(int), len(rows) - 2)
    lower_rows = rows.take(lower_indices, axis=0)
    result: Array = rows.take(lower_indices + 1, axis=0)
    result -= lower_rows
    result *= (indices - lower_indices)[..., None]
    result += lower_rows
    return result


def compute_interval_means(sums_at_edges: Array) -> Array:
    """Return the mean distribution between consecutive edges: shape (..., intervals, sub-tasks).

    Args:
        sums_at_edges: Running sums of probabilities, with shape (..., intervals + 1, sub-tasks).
    """
    means: Array = sums_at_edges[..., 1:, :] - sums_at_edges[..., :-1, :]
    # A matrix product sums short rows several times faster than `sum` does.
    totals = means @ np.ones(means.shape[-1])
    means /= (totals + NORMALIZATION_EPSILON)[..., None]
    return means


def build_network_inputs(matrices: Array) -> Array:
    """Flatten one history matrix, or a batch of them, into the strategy network's float32 input.

    Three summary rows precede the matrix, because a few episodes suffice to learn from them: each
    sub-task's mean, its mean weighted toward the start of the episode, and its maximum. The square
    root of every value is taken, which gives small probabilities more of the int8 range.
    """
    interval_count = matrices.shape[-2]
    early_weights = np.arange(interval_count, 0, -1) / interval_count
    means = np.stack([np.ones(interval_count), early_weights]) / interval_count @ matrices
    maxima = matrices.max(-2, keepdims=True)
    rows = np.concatenate([means, maxima, matrices], -2, dtype=np.float32)
    return np.sqrt(rows.clip(0, out=rows), out=rows).reshape(*matrices.shape[:-2], -1)
