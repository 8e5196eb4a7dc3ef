"""The complete result for one throw."""

from dataclasses import dataclass, field
from typing import Any

import msgspec

from edge.throwing.analysis import DetectedThrow
from edge.throwing.ballistics import FlightEstimate
from edge.throwing.classifier import ThrowPrediction
from edge.throwing.expression import GrayFrame
from edge.throwing.features import ThrowFeatures
from edge.throwing.grid import OFF_GRID, ZONE_COUNT, get_zone_number
from edge.throwing.summary import ThrowSummary


@dataclass(frozen=True, kw_only=True)
class ThrowReading:
    """A throw with its classification.

    Attributes:
        throw: The measurements from the video.
        flight: The ballistic fit.
        features: The models' input, which `yonder throw record` stores.
        prediction: The outcome and the intent.
        faces: Crops of the thrower's face in the reaction window; empty if none was found.
    """

    throw: DetectedThrow
    flight: FlightEstimate = field(repr=False)
    features: ThrowFeatures
    prediction: ThrowPrediction
    faces: list[GrayFrame] = field(repr=False)

    @property
    def summary(self) -> ThrowSummary:
        """The documented result, as plain Python values."""
        throw = self.throw
        prediction = self.prediction
        thrower_x_m, thrower_y_m = throw.observations.thrower_position_m.tolist()
        return ThrowSummary(
            throw_frame=throw.release_frame.index,
            throw_time_s=throw.release_time_s,
            arm=throw.arm.label,
            ball=throw.ball_path_px,
            ball_radius_px=throw.ball_radius_px,
            ball_colour=str(throw.ball_color),
            thrower=(thrower_x_m, thrower_y_m),
            message=prediction.message,
            outcome=get_zone_number(prediction.outcome_index),
            outcome_probabilities=prediction.outcome_probabilities[:ZONE_COUNT].tolist(),
            off_grid_probability=float(prediction.outcome_probabilities[OFF_GRID]),
            reaction=prediction.reaction,
            mistake_probability=prediction.mistake_probability,
            intent=prediction.intent_index + 1,
            intent_probabilities=prediction.intent_probabilities.tolist(),
            intent_by_paper_rule=prediction.paper_rule_intent_index + 1,
            release_speed_mps=self.flight.release_speed_mps,
            release_angle_deg=self.flight.release_angle_deg,
        )

    def as_dict(self) -> dict[str, Any]:
        """Return `summary` with the keys of `yonder throw read --json`."""
        return dict(msgspec.to_builtins(self.summary))
