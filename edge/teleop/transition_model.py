"""The prediction step of the particle filter, from the transition map."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from edge.common.arrays import Array
from edge.teleop.maps import (
    PREVIOUS_MODE_WEIGHT,
    ModeMaps,
    flatten_grid,
    normalize_mode_vectors,
    split_transition_nodes,
)

PARTICLE_COUNT = 48
PARTICLE_INDICES = np.arange(PARTICLE_COUNT)
PARTICLE_WEIGHTS = np.full(PARTICLE_COUNT, 1 / PARTICLE_COUNT)
# Noise is drawn once, and each step takes a random slice of it, which is faster than a new draw.
NOISE_TABLE_ROW_COUNT = 4096
# Prior probability that is spread evenly over the modes, so that no mode is ever ruled out.
UNIFORM_PRIOR_MASS = 0.05
# A node is a candidate if noise of this many standard deviations could make it the best match.
CANDIDATE_NOISE_SIGMAS = 4
# Consecutive rows have nearly the same candidates, so this many share one matrix product.
BLOCK_ROW_COUNT = 8


class CandidateNodes(NamedTuple):
    """The nodes that can be the best match of a particle in one row.

    Attributes:
        input_scores: The term of the score for the noisy inputs: shape (particles, candidates).
        previous_mode_scores: The rest of the score: shape (modes, candidates).
        mode_probabilities: What each candidate predicts: shape (candidates, modes).
    """

    input_scores: Array
    previous_mode_scores: Array
    mode_probabilities: Array

    def predict_modes(self, particles: Array) -> Array:
        """Return the unnormalized prior of each mode, averaged over the particles."""
        scores = self.previous_mode_scores.take(particles, axis=0)
        scores += self.input_scores
        prior: Array = PARTICLE_WEIGHTS.dot(self.mode_probabilities.take(scores.argmax(1), axis=0))
        return prior


class TransitionModel:
    """Predicts the mode from the node that best matches the previous mode and the inputs.

    The node nearest to a query maximizes the score `query . node - |node|^2 / 2`. Each particle's
    query has its own previous mode, and its own noise on the inputs.
    """

    def __init__(self, maps: ModeMaps, rng: np.random.Generator) -> None:
        mode_count = len(maps.modes)
        nodes = flatten_grid(maps.transition_map).astype(np.float32)
        parts = split_transition_nodes(nodes, mode_count)
        self._transposed_inputs = np.ascontiguousarray(parts.inputs.T)
        self._mode_probabilities = normalize_mode_vectors(parts.mode).astype(float)
        if not maps.use_baseline:
            self._mode_probabilities += UNIFORM_PRIOR_MASS / mode_count
        squared_norms = (nodes[:, :-mode_count] ** 2).sum(1)
        self._previous_mode_scores = np.ascontiguousarray(
            PREVIOUS_MODE_WEIGHT * parts.previous_mode.T - 0.5 * squared_norms
        )
        unit_noise = rng.standard_normal((NOISE_TABLE_ROW_COUNT, len(maps.input_noise)))
        self._noise = (unit_noise * maps.input_noise).astype(np.float32)

        self._min_previous_mode_scores = self._previous_mode_scores.min(0)
        # [i, j]: how far node j's lowest score may trail node i's, if j can still overtake i.
        self._score_margins = _compute_distance_matrix(
            (CANDIDATE_NOISE_SIGMAS * maps.input_noise * parts.inputs).astype(np.float32)
        )
        self._score_margins += np.ptp(self._previous_mode_scores, axis=0)

    def iter_candidates(self, inputs: Array, noise_indices: Array) -> Iterator[CandidateNodes]:
        """Yield the candidates for each row of `inputs`.

        Args:
            noise_indices: For each row, the index in the noise table of its first particle.
        """
        noisy_inputs = self._noise.take(noise_indices[:, None] + PARTICLE_INDICES, axis=0)
        noisy_inputs += inputs[:, None]
        is_candidate = self._find_candidates(inputs)
        for start in range(0, len(inputs), BLOCK_ROW_COUNT):
            block = slice(start, start + BLOCK_ROW_COUNT)
            (indices,) = is_candidate[block].any(0).nonzero()
            queries = noisy_inputs[block].reshape(-1, inputs.shape[1])
            scores = queries.dot(self._transposed_inputs.take(indices, axis=1))
            previous_mode_scores = self._previous_mode_scores.take(indices, axis=1)
            mode_probabilities = self._mode_probabilities.take(indices, axis=0)
            for input_scores in scores.reshape(-1, PARTICLE_COUNT, len(indices)):
                yield CandidateNodes(input_scores, previous_mode_scores, mode_probabilities)

    def _find_candidates(self, inputs: Array) -> Array:
        scores = inputs @ self._transposed_inputs
        scores += self._min_previous_mode_scores
        best_scores = scores.max(1, keepdims=True)
        scores += self._score_margins[scores.argmax(1)]
        return np.asarray(scores >= best_scores)


def _compute_distance_matrix(points: Array) -> Array:
    """Return the Euclidean distance between each pair of rows."""
    squared_norms = (points**2).sum(1)
    squared_distances = points @ (-2 * points.T)
    squared_distances += squared_norms
    squared_distances += squared_norms[:, None]
    return np.asarray(np.sqrt(np.abs(squared_distances, out=squared_distances)))
