"""The two trained self-organizing maps, and the layout of their nodes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge.common.arrays import Array

# A node holds each mode as a one-hot vector times one of these weights. They set the influence of
# the modes relative to the inputs, whose standard deviation is about 1.
PREVIOUS_MODE_WEIGHT = 0.25
MODE_WEIGHT = 0.7
# Prevents a division by zero when a node's modes are normalized.
MIN_MODE_COMPONENT = 1e-9


class TransitionParts(NamedTuple):
    """The consecutive parts of a transition node, or of an array of nodes."""

    previous_mode: Array
    inputs: Array
    mode: Array


class MeasurementParts(NamedTuple):
    """The consecutive parts of a measurement node, or of an array of nodes."""

    mode: Array
    command: Array


@dataclass(frozen=True, kw_only=True)
class ModeMaps:
    """The transition and measurement models of the particle filter.

    Attributes:
        modes: The name of each mode, in the order of the one-hot vectors.
        transition_map: Shape (height, width, node size); see TransitionParts.
        measurement_map: Shape (height, width, node size); see MeasurementParts.
        input_noise: For each input, the standard deviation of the noise that a particle adds.
        match_distance: The distance within which a node's command matches the observed command.
        use_baseline: Whether the maps were trained, and are to be used, by the baseline method.
    """

    modes: list[str]
    transition_map: Array
    measurement_map: Array
    input_noise: Array
    match_distance: float
    use_baseline: bool


def split_transition_nodes(nodes: Array, mode_count: int) -> TransitionParts:
    """Split the last axis of `nodes` into views."""
    return TransitionParts(*np.split(nodes, [mode_count, -mode_count], axis=-1))


def split_measurement_nodes(nodes: Array, mode_count: int) -> MeasurementParts:
    """Split the last axis of `nodes` into views."""
    return MeasurementParts(*np.split(nodes, [mode_count], axis=-1))


def flatten_grid(grid: Array) -> Array:
    """Reshape a map of shape (height, width, node size) to (nodes, node size)."""
    return grid.reshape(-1, grid.shape[2])


def normalize_mode_vectors(mode_vectors: Array) -> Array:
    """Convert the mode part of each node, which averages one-hot vectors, to probabilities."""
    positive_vectors = mode_vectors.clip(0) + MIN_MODE_COMPONENT
    return np.asarray(positive_vectors / positive_vectors.sum(1, keepdims=True))
