"""Detects values that are each in range, but did not occur together in training."""

import numpy as np

from edge.common.arrays import Array
from edge.teleop.encoder import FeatureEncoder
from edge.teleop.features import FEATURES_PER_COLUMN, MOVING_DEVIATION_ROWS
from edge.teleop.maps import ModeMaps, flatten_grid, normalize_mode_vectors, split_transition_nodes

# The limit on the distance to the nearest node, in column ranges. The nodes of a model with many
# independent columns are far apart, so it is at least a multiple of their typical spacing.
MIN_DISTANCE_LIMIT = 0.4
SPACING_FACTOR = 4
SPACING_NODE_STRIDE = 10
# A map also has nodes in the empty space between modes. Their modes are mixed, so a node counts
# only if it has this fraction of the highest probability that any node gives to a mode.
MIN_NODE_PURITY = 0.9


class CombinationCheck:
    """Compares consecutive rows of one log with the nodes of the transition map.

    It uses each column's value and moving averages, without their learned weights.
    """

    def __init__(self, encoder: FeatureEncoder, maps: ModeMaps) -> None:
        is_compared = encoder.feature_weights.reshape(FEATURES_PER_COLUMN, -1) > 0
        is_compared[MOVING_DEVIATION_ROWS] = False
        self._feature_indices = np.flatnonzero(is_compared)
        self._column_indices = np.nonzero(is_compared)[1]
        self._has_had_value: Array = np.zeros(len(encoder.columns), bool)

        nodes = decode_node_features(encoder, maps)[:, self._feature_indices]
        # A rare mode can lie beyond the scaling's range, which is then extended to it.
        ranges = nodes.max(0, initial=1) - nodes.min(0, initial=0)
        # Each column has the same weight, whatever its number of features.
        self._weights = 1 / (ranges**2 * is_compared.sum(0)[self._column_indices])
        nodes = nodes[_find_pure_nodes(maps)]
        self._node_terms = np.vstack([-2 * nodes.T, nodes.T**2]).astype(np.float32)
        sample = nodes[::SPACING_NODE_STRIDE]
        squared_distances = self._compute_squared_distances(sample, np.ones_like(sample))
        squared_distances[np.arange(len(sample)), np.arange(len(nodes))[::SPACING_NODE_STRIDE]] = (
            np.inf
        )
        squared_spacing = float(np.median(squared_distances.min(1)))
        self._max_squared_distance = max(MIN_DISTANCE_LIMIT**2, SPACING_FACTOR**2 * squared_spacing)

    def find_distant_rows(self, features: Array, is_missing: Array) -> Array:
        """Return whether each row of `features` is far from every node.

        A column that has been missing in all rows so far is left out.
        """
        has_had_value = np.logical_or.accumulate(~is_missing) | self._has_had_value
        self._has_had_value = has_had_value[-1]
        squared_distances = self._compute_squared_distances(
            features[:, self._feature_indices], has_had_value[:, self._column_indices]
        )
        return np.asarray(squared_distances.min(1) > self._max_squared_distance)

    def _compute_squared_distances(self, values: Array, is_included: Array) -> Array:
        weights = is_included * self._weights
        terms = np.hstack([weights * values, weights], dtype=np.float32)
        squared_distances: Array = terms @ self._node_terms
        squared_distances += (weights * values**2).sum(1, keepdims=True, dtype=np.float32)
        return squared_distances


def _find_pure_nodes(maps: ModeMaps) -> Array:
    parts = split_transition_nodes(flatten_grid(maps.transition_map), len(maps.modes))
    probabilities = normalize_mode_vectors(parts.mode)
    return np.asarray((probabilities >= MIN_NODE_PURITY * probabilities.max(0)).any(1))


def decode_node_features(encoder: FeatureEncoder, maps: ModeMaps) -> Array:
    """Return each transition node's unweighted features, with 0 for those that it lacks."""
    nodes = flatten_grid(maps.transition_map)
    weighted_inputs = split_transition_nodes(nodes, len(maps.modes)).inputs
    is_input = encoder.feature_weights > 0
    features = np.zeros((len(nodes), len(is_input)))
    features[:, is_input] = weighted_inputs / encoder.feature_weights[is_input]
    return features
