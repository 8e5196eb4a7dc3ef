"""Predicts the outcome and the intent of a throw from its features."""

from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge.common.arrays import Array
from edge.inference.activations import apply_softmax
from edge.inference.manifest import read_manifest
from edge.inference.runtime import TFLiteModel
from edge.throwing.config import ThrowLayout
from edge.throwing.features import ThrowFeatures, build_lstm_input
from edge.throwing.grid import OFF_GRID, ZONE_COUNT
from edge.throwing.intent import IS_HIT, apply_paper_rule, compute_joint_posterior
from edge.throwing.manifest import (
    CONGRUENCE_MODEL_FILE_NAME,
    MODELS_FORMAT,
    OUTCOME_MODEL_FILE_NAME,
    ThrowManifest,
)
from edge.throwing.summary import Reaction

# Below this, the intent of a ball that missed the grid is little more than the prior.
MIN_NAMED_INTENT_PROBABILITY = 0.25


class CongruenceClass(IntEnum):
    """The indices of the congruence model's logits, which are also the trainer's labels."""

    HIT = 0
    MISTAKE = 1

    @classmethod
    def from_mistake(cls, is_mistake: bool) -> "CongruenceClass":
        return cls.MISTAKE if is_mistake else cls.HIT


class ModelOutputs(NamedTuple):
    """The outputs of the two networks for one throw, from TFLite or from the trainer."""

    # The probability of each zone; None if the LSTM was not trained for the throw's layout.
    lstm_probabilities: Array | None
    # From the reaction alone; None if no face was found.
    mistake_log_odds: float | None


@dataclass(frozen=True, kw_only=True)
class ThrowPrediction:
    """The classification of one throw. Indexes are those of `edge.throwing.grid`.

    Attributes:
        outcome_probabilities: The probability of each outcome index, from the flight alone.
        joint_probabilities: The posterior, indexed by [outcome index, intended zone index].
        mistake_log_odds: The congruence model's unweighted output, or None without a face.
        paper_rule_intent_index: The intent by `intent.apply_paper_rule`.
    """

    outcome_probabilities: Array
    joint_probabilities: Array
    mistake_log_odds: float | None
    paper_rule_intent_index: int

    @property
    def outcome_index(self) -> int:
        """The most probable outcome."""
        return int(self.outcome_probabilities.argmax())

    @property
    def intent_probabilities(self) -> Array:
        """The posterior probability that each zone was aimed at."""
        return np.asarray(self.joint_probabilities.sum(axis=0))

    @property
    def intent_index(self) -> int:
        """The most probable intended zone."""
        return int(self.intent_probabilities.argmax())

    @property
    def mistake_probability(self) -> float:
        """The posterior probability that the outcome differs from the intent."""
        return float(self.joint_probabilities[~IS_HIT].sum())

    @property
    def reaction(self) -> Reaction:
        if self.mistake_log_odds is None:
            return Reaction.UNKNOWN
        return Reaction.CONGRUENT if self.mistake_log_odds < 0 else Reaction.INCONGRUENT

    @property
    def message(self) -> str:
        """The outcome and the intent as one sentence for the user."""
        is_off_grid = self.outcome_index == OFF_GRID
        outcome = "off the grid" if is_off_grid else f"in zone {self.outcome_index + 1}"
        probability = self.intent_probabilities.max()
        if is_off_grid and probability < MIN_NAMED_INTENT_PROBABILITY:
            return f"landed {outcome}, and no zone is a likely intent"
        return f"landed {outcome}, meant for zone {self.intent_index + 1} ({probability:.0%})"


def combine_evidence(
    features: ThrowFeatures, outputs: ModelOutputs, manifest: ThrowManifest, prior_counts: Array
) -> ThrowPrediction:
    """Combine the ballistic fit, the model outputs and the prior, with the manifest's weights."""
    outcome_probabilities = features.ballistic_probabilities.copy()
    if outputs.lstm_probabilities is not None:
        # The LSTM has no off-grid class, so it only redistributes the probability of the zones.
        lstm_probabilities = outputs.lstm_probabilities * (1 - outcome_probabilities[OFF_GRID])
        outcome_probabilities[:ZONE_COUNT] += manifest.lstm_weight * (
            lstm_probabilities - outcome_probabilities[:ZONE_COUNT]
        )
    mistake_log_odds = outputs.mistake_log_odds or 0.0
    return ThrowPrediction(
        outcome_probabilities=outcome_probabilities,
        joint_probabilities=compute_joint_posterior(
            outcome_probabilities=outcome_probabilities,
            intent_weights=features.intent_weights,
            mistake_log_odds=manifest.reaction_weight * mistake_log_odds,
            prior_counts=prior_counts,
        ),
        mistake_log_odds=outputs.mistake_log_odds,
        paper_rule_intent_index=apply_paper_rule(
            int(outcome_probabilities.argmax()), prior_counts, is_mistake=mistake_log_odds > 0
        ),
    )


class ThrowClassifier:
    """The outcome LSTM, the congruence model and the manifest of one models directory."""

    def __init__(self, models_directory: Path) -> None:
        self.manifest = read_manifest(models_directory, *MODELS_FORMAT, ThrowManifest)
        self._outcome_model = TFLiteModel(models_directory / OUTCOME_MODEL_FILE_NAME)
        self._congruence_model = TFLiteModel(models_directory / CONGRUENCE_MODEL_FILE_NAME)

    def classify_throw(
        self, features: ThrowFeatures, layout: ThrowLayout, prior_counts: Array
    ) -> ThrowPrediction:
        """Predict the outcome and intent, with counts from `ThrowManifest.get_prior_counts`."""
        outputs = self.run_models(features, layout)
        return combine_evidence(features, outputs, self.manifest, prior_counts)

    def run_models(self, features: ThrowFeatures, layout: ThrowLayout) -> ModelOutputs:
        """Run each of the two networks that applies to this throw."""
        return ModelOutputs(
            lstm_probabilities=self._run_outcome_model(features, layout),
            mistake_log_odds=self._run_congruence_model(features),
        )

    def _run_outcome_model(self, features: ThrowFeatures, layout: ThrowLayout) -> Array | None:
        manifest = self.manifest
        if not (
            manifest.layout.has_same_geometry(layout) and layout.view_deg in manifest.views_deg
        ):
            return None
        lstm_input = build_lstm_input(features.ball_positions_m, layout.view_deg)
        (zone_logits,) = self._outcome_model.run_inference(lstm_input)
        return apply_softmax(zone_logits.ravel())

    def _run_congruence_model(self, features: ThrowFeatures) -> float | None:
        if features.reaction_logits is None:
            return None
        (logits,) = self._congruence_model.run_inference(features.reaction_logits)
        logits = logits.ravel()
        log_odds = float(logits[CongruenceClass.MISTAKE]) - float(logits[CongruenceClass.HIT])
        return self.manifest.combine_log_odds(log_odds, features.reaction_logits)
