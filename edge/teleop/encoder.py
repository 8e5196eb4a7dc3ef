"""Encodes features as the two vectors that the maps compare: the inputs and the command."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edge.common.arrays import Array
from edge.teleop.features import FEATURES_PER_COLUMN, ColumnScaling, FeatureExtractor

# A control that is closer to neutral than this fraction of its range counts as unused.
COMMAND_DEAD_ZONE = 0.05


@dataclass(frozen=True, kw_only=True)
class FeatureEncoder:
    """The preprocessing that training and recognition share.

    The methods accept one feature vector or a batch of them, and return float32.

    Attributes:
        columns: The names of the log columns that the model reads, in order.
        row_interval_s: The typical time between rows in the training logs.
        scaling: The range of each column.
        feature_weights: A factor for each feature. Features with a weight of 0 are dropped.
        is_command_column: For each column, whether the operator sets it, as with a joystick axis.
        use_scalar_command: Whether the command is one number instead of a vector of features.
    """

    columns: list[str]
    row_interval_s: float
    scaling: ColumnScaling
    feature_weights: Array
    is_command_column: Array
    use_scalar_command: bool

    @property
    def is_used_column(self) -> Array:
        """For each column, whether any of its features has a weight."""
        return np.asarray(self._is_input_feature.reshape(FEATURES_PER_COLUMN, -1).any(0))

    def create_extractor(self) -> FeatureExtractor:
        """Return an extractor with no history, for the consecutive rows of one log."""
        return FeatureExtractor(self.scaling, self.row_interval_s)

    def encode_inputs(self, features: Array) -> Array:
        """Return the weighted features of all columns, for the transition map."""
        return self._select_weighted_features(features, self._is_input_feature)

    def encode_command(self, features: Array) -> Array:
        """Return the representation of the command columns, for the measurement map."""
        if not self.use_scalar_command:
            return self._select_weighted_features(features, self._is_command_feature)
        scaled_values = features[..., : len(self.columns)]
        neutral_values = self.scaling.scale_values(self.scaling.default_values)
        command = encode_scalar_command(
            scaled_values[..., self.is_command_column], neutral_values[self.is_command_column]
        )
        return command.astype(np.float32)

    def _select_weighted_features(self, features: Array, is_selected: Array) -> Array:
        return np.asarray((features * self.feature_weights)[..., is_selected], np.float32)

    @cached_property
    def _is_input_feature(self) -> Array:
        return np.asarray(self.feature_weights > 0)

    @cached_property
    def _is_command_feature(self) -> Array:
        return np.asarray(
            np.tile(self.is_command_column, FEATURES_PER_COLUMN) & self._is_input_feature
        )


def encode_scalar_command(control_values: Array, neutral_values: Array) -> Array:
    """Encode which control is deflected most, and in which direction, as one number.

    Args:
        control_values: Scaled values, with shape (..., controls).
        neutral_values: The scaled value of each control at rest.

    Returns:
        Shape (..., 1): +/-(index + 1) / controls for the dominant control, or 0 if every control
        is within COMMAND_DEAD_ZONE of neutral.
    """
    deflections = control_values - neutral_values
    control_count = deflections.shape[-1]
    dominant_index = np.abs(deflections).argmax(-1, keepdims=True)
    dominant_deflection = np.take_along_axis(deflections, dominant_index, -1)
    command = (dominant_index + 1) * np.sign(dominant_deflection) / control_count
    is_deflected = np.abs(dominant_deflection) > COMMAND_DEAD_ZONE
    return np.asarray(np.where(is_deflected, command, 0.0))
