"""The features of a throw: the models' input, and all that a recorded throw stores."""

from dataclasses import dataclass

import numpy as np

from edge.common.arrays import Array
from edge.throwing.config import ThrowLayout
from edge.throwing.filters import SAMPLE_RATE_HZ
from edge.throwing.grid import OUTCOME_COUNT, classify_landing_points
from edge.throwing.intent import compute_intent_weights

# Times after the release. The throw-intent paper takes five frames on each side of the throw frame.
POSITION_TIMES_S = np.arange(-5, 6) / SAMPLE_RATE_HZ
OUTCOME_PSEUDOCOUNT = 0.5  # added to the samples of each outcome, so that none is impossible

# The LSTM's input at each time: position (2), displacement (2) and view (1). The scales give the
# three a similar range, because they share one int8 quantization.
LSTM_STEP_WIDTH = 5
DISPLACEMENT_SCALE = 5
VIEW_SCALE_DEG = 45
MAX_LSTM_INPUT = 2.5


@dataclass(frozen=True, kw_only=True)
class ThrowFeatures:
    """A throw, reduced to numbers that contain no image.

    Attributes:
        ball_positions_m: The ball at POSITION_TIMES_S, projected on the vertical plane through the
            thrower's mark, as (left of the mark, above the height of the grid's center).
        ballistic_probabilities: The probability of each outcome index, by the ballistic fit.
        intent_weights: The table from `intent.compute_intent_weights`.
        reaction_logits: The expression model's output at each of REACTION_TIMES_S, or None if no
            face was found.
    """

    ball_positions_m: Array
    ballistic_probabilities: Array
    intent_weights: Array
    reaction_logits: Array | None


def extract_features(
    *,
    ball_directions: Array,
    camera_height_m: float,
    landing_points: Array,
    layout: ThrowLayout,
    reaction_logits: Array | None,
) -> ThrowFeatures:
    """Collect the features of one throw.

    Args:
        ball_directions: The ball at POSITION_TIMES_S, as (left, up) per meter ahead.
        camera_height_m: Height of the lens above the floor.
        landing_points: The samples of the ballistic fit.
        layout: The geometry of the grid and the camera.
        reaction_logits: Stored unchanged.
    """
    outcome_indices = classify_landing_points(landing_points)
    sample_counts = np.bincount(outcome_indices, minlength=OUTCOME_COUNT) + OUTCOME_PSEUDOCOUNT
    camera_offset_m = (0, camera_height_m - layout.center_height_m)
    return ThrowFeatures(
        ball_positions_m=ball_directions * layout.camera_distance_m + camera_offset_m,
        ballistic_probabilities=sample_counts / sample_counts.sum(),
        intent_weights=compute_intent_weights(landing_points),
        reaction_logits=reaction_logits,
    )


def build_lstm_input(ball_positions_m: Array, view_deg: int) -> Array:
    """Return the outcome LSTM's input: LSTM_STEP_WIDTH values per position, as one flat vector.

    The displacements are explicit because int8 positions are too coarse to recover them from.
    """
    displacements_m = np.diff(ball_positions_m, axis=0, prepend=ball_positions_m[:1])
    view_column = np.full((len(ball_positions_m), 1), view_deg / VIEW_SCALE_DEG - 1)
    steps = np.hstack([ball_positions_m, displacements_m * DISPLACEMENT_SCALE, view_column])
    return steps.clip(-MAX_LSTM_INPUT, MAX_LSTM_INPUT).ravel()
