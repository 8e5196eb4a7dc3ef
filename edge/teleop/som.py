"""Trains self-organizing maps with a square bubble neighborhood, in mini-batches.

A map is a float32 array of shape (height, width, node size), called a grid here.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from edge.common.arrays import Array

# Training has a coarse ordering phase and a fine-tuning phase, as in Suzuki and Harashima (2012).
COARSE_LEARNING_RATE = 0.05
COARSE_SAMPLE_COUNT = 2000
COARSE_BATCH_SIZE = 50
FINE_LEARNING_RATE = 0.02
FINE_SAMPLES_PER_NODE = 500
FINE_BATCH_SIZE = 8000
FINE_START_RADIUS = 3.0
# Radii below 1 update the winning node alone, so this spends half of the phase that way.
FINE_END_RADIUS = -1.0

MAX_ASPECT_RATIO = 3.0
COVARIANCE_SAMPLE_COUNT = 20_000
MIN_VARIANCE = 1e-12
# Small enough that the scores of one batch stay in the CPU cache.
SEARCH_BATCH_SIZE = 100
# OpenCV 5 limits an image to 128 channels.
MAX_FILTER_CHANNEL_COUNT = 128
# Smaller components are set to zero before they decay to subnormal floats, which are slow.
MIN_COMPONENT_MAGNITUDE = 1e-6


class _TrainingPhase(NamedTuple):
    """The neighborhood radius, in nodes, falls linearly over the phase."""

    learning_rate: float
    start_radius: float
    end_radius: float
    sample_count: int
    batch_size: int


def train_map(
    samples: Array,
    node_count: int,
    rng: np.random.Generator,
    sampling_probabilities: Array | None = None,
) -> Array:
    """Train a map and return its grid.

    Args:
        samples: float32 training vectors, with shape (samples, node size).
        node_count: The approximate number of nodes.
        rng: Draws the batches.
        sampling_probabilities: The probability of drawing each sample. By default it is uniform.
    """
    grid = _initialize_grid(samples, node_count)
    coarse_phase = _TrainingPhase(
        learning_rate=COARSE_LEARNING_RATE,
        start_radius=max(grid.shape[:2]) / 2,
        end_radius=FINE_START_RADIUS,
        sample_count=COARSE_SAMPLE_COUNT,
        batch_size=COARSE_BATCH_SIZE,
    )
    fine_phase = _TrainingPhase(
        learning_rate=FINE_LEARNING_RATE,
        start_radius=FINE_START_RADIUS,
        end_radius=FINE_END_RADIUS,
        sample_count=FINE_SAMPLES_PER_NODE * node_count,
        batch_size=FINE_BATCH_SIZE,
    )
    for phase in (coarse_phase, fine_phase):
        batch_count = max(phase.sample_count // phase.batch_size, 1)
        batches = rng.choice(
            len(samples), (batch_count, phase.batch_size), p=sampling_probabilities
        )
        radii = np.linspace(phase.start_radius, phase.end_radius, batch_count)
        for radius, sample_indices in zip(radii, batches, strict=True):
            # A batch from a short log repeats many samples, and one search for each suffices.
            indices, repeat_counts = np.unique(sample_indices, return_counts=True)
            totals = _sum_samples_by_winner(grid, samples[indices], repeat_counts)
            _update_grid(grid, totals, phase.learning_rate, int(radius))
    return grid


def find_nearest_nodes(nodes: Array, samples: Array) -> Array:
    """Return, for each row of `samples`, the index of the nearest row of `nodes`."""
    # The nearest node maximizes sample . node - |node|^2 / 2. With a 1 appended to each sample,
    # that is a single matrix product.
    augmented_nodes = np.vstack([nodes.T, -0.5 * np.einsum("ij,ij->i", nodes, nodes)])
    augmented_samples = np.column_stack([samples, np.ones(len(samples), samples.dtype)])
    return np.concatenate(
        [
            (augmented_samples[start : start + SEARCH_BATCH_SIZE] @ augmented_nodes).argmax(1)
            for start in range(0, len(samples), SEARCH_BATCH_SIZE)
        ]
    )


def compute_quantization_error(grid: Array, samples: Array) -> float:
    """Return the mean distance from a sample to its nearest node."""
    nodes = grid.reshape(-1, samples.shape[1])
    return float(np.linalg.norm(samples - nodes[find_nearest_nodes(nodes, samples)], axis=1).mean())


def _initialize_grid(samples: Array, node_count: int) -> Array:
    """Span the first two principal components, with sides in the ratio of their deviations."""
    stride = max(len(samples) // COVARIANCE_SAMPLE_COUNT, 1)
    variances, components = np.linalg.eigh(np.cov(samples[::stride].T))
    # eigh sorts in ascending order.
    deviations = np.sqrt(variances[::-1][:2].clip(MIN_VARIANCE))
    principal_axes = components[:, ::-1][:, :2].T
    aspect_ratio = min(deviations[0] / deviations[1], MAX_ASPECT_RATIO)
    width = round(math.sqrt(node_count * aspect_ratio))
    height = round(node_count / width)
    coordinates = np.stack(np.meshgrid(np.linspace(-1, 1, width), np.linspace(-1, 1, height)), -1)
    return np.asarray(samples.mean(0) + coordinates * deviations @ principal_axes, np.float32)


def _update_grid(grid: Array, totals: Array, learning_rate: float, radius: int) -> None:
    """Move each node, in place, toward the mean of the samples won within `radius` of it."""
    if radius > 0:
        _sum_over_neighborhoods(totals, radius)
    sample_sums = totals[..., :-1]
    sample_counts = totals[..., -1:]
    # The fraction of the distance that this many sequential updates would cover.
    step_fractions = 1 - (1 - learning_rate) ** sample_counts
    grid += step_fractions * (sample_sums / sample_counts.clip(1) - grid)
    grid[np.abs(grid) < MIN_COMPONENT_MAGNITUDE] = 0


def _sum_samples_by_winner(grid: Array, batch: Array, repeat_counts: Array) -> Array:
    """Return a grid with the sum of the samples nearest to each node, and then their count."""
    height, width, node_size = grid.shape
    channel_count = node_size + 1
    winner_indices = find_nearest_nodes(grid.reshape(-1, node_size), batch)
    bin_indices = winner_indices[:, None] * channel_count + np.arange(channel_count)
    addends = np.column_stack([batch, np.ones(len(batch))]) * repeat_counts[:, None]
    totals = np.bincount(bin_indices.ravel(), addends.ravel(), height * width * channel_count)
    return totals.astype(np.float32).reshape(height, width, channel_count)


def _sum_over_neighborhoods(totals: Array, radius: int) -> None:
    """Replace each cell, in place, with the sum over the square of cells within `radius`."""
    side = 2 * radius + 1
    for start in range(0, totals.shape[2], MAX_FILTER_CHANNEL_COUNT):
        channels = totals[..., start : start + MAX_FILTER_CHANNEL_COUNT]
        sums = cv2.boxFilter(
            channels, -1, (side, side), normalize=False, borderType=cv2.BORDER_CONSTANT
        )
        channels[:] = sums.reshape(channels.shape)
