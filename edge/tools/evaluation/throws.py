"""Compares the predictions for labelled throws with their labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from edge.common.arrays import Array
from edge.throwing.classifier import CongruenceClass, ModelOutputs, ThrowPrediction
from edge.throwing.config import IntentPrior
from edge.throwing.grid import OFF_GRID, ZONE_NAMES
from edge.throwing.records import ThrowRecord
from edge.tools.evaluation.classes import compute_confusion_matrix

OUTCOME_NAMES = (*ZONE_NAMES, "off")
CONGRUENCE_NAMES = tuple(label.name.lower() for label in CongruenceClass)


@dataclass(frozen=True, kw_only=True)
class EvaluatedThrow:
    """A labelled throw with the predictions of models that were not trained on it.

    `predictions_by_prior` must include IntentPrior.DATASET, and `outputs` must include the LSTM's.
    """

    record: ThrowRecord
    outputs: ModelOutputs
    predictions_by_prior: Mapping[IntentPrior, ThrowPrediction]

    @property
    def predicted_outcome_index(self) -> int:
        """The outcome does not depend on the prior."""
        return self.predictions_by_prior[IntentPrior.DATASET].outcome_index


class ConfusionTable(NamedTuple):
    """A confusion matrix with the names of its rows and columns."""

    matrix: Array
    class_names: Sequence[str]


def compute_confusion_tables(throws: Sequence[EvaluatedThrow]) -> dict[str, ConfusionTable]:
    """Return a table for each stage and baseline, by the name that `throw evaluate` prints."""
    outcomes_by_measure = {
        "outcome": [throw.predicted_outcome_index for throw in throws],
        "outcome by ballistic fit": [
            int(throw.record.features.ballistic_probabilities.argmax()) for throw in throws
        ],
        "outcome by LSTM": [_get_lstm_outcome_index(throw) for throw in throws],
    }
    intents_by_measure = {
        "intent by outcome alone": [get_nearest_zone_index(throw) for throw in throws]
    }
    for prior in throws[0].predictions_by_prior:
        predictions = [throw.predictions_by_prior[prior] for throw in throws]
        intents_by_measure[f"intent by rule, {prior} prior"] = [
            prediction.paper_rule_intent_index for prediction in predictions
        ]
        intents_by_measure[f"intent, {prior} prior"] = [
            prediction.intent_index for prediction in predictions
        ]

    true_outcomes = [throw.record.outcome_index for throw in throws]
    true_intents = [throw.record.intent_index for throw in throws]
    tables = {}
    for measure, predicted_outcomes in outcomes_by_measure.items():
        tables[measure] = _build_table(true_outcomes, predicted_outcomes, OUTCOME_NAMES)
    tables["congruence"] = _build_congruence_table(throws)
    for measure, predicted_intents in intents_by_measure.items():
        tables[measure] = _build_table(true_intents, predicted_intents, ZONE_NAMES)
    return tables


def _get_lstm_outcome_index(throw: EvaluatedThrow) -> int:
    assert throw.outputs.lstm_probabilities is not None
    return int(throw.outputs.lstm_probabilities.argmax())


def get_nearest_zone_index(throw: EvaluatedThrow) -> int:
    """Return the predicted outcome, or for a ball off the grid the zone nearest to its landing."""
    if throw.predicted_outcome_index == OFF_GRID:
        return int(throw.record.features.intent_weights[OFF_GRID].argmax())
    return throw.predicted_outcome_index


def _build_congruence_table(throws: Sequence[EvaluatedThrow]) -> ConfusionTable:
    """Count only the throws in which a face was found."""
    true_labels = []
    predicted_labels = []
    for throw in throws:
        log_odds = throw.outputs.mistake_log_odds
        if log_odds is not None:
            true_labels.append(CongruenceClass.from_mistake(throw.record.is_mistake))
            predicted_labels.append(CongruenceClass.from_mistake(log_odds > 0))
    return _build_table(true_labels, predicted_labels, CONGRUENCE_NAMES)


def _build_table(
    true_labels: Sequence[int], predicted_labels: Sequence[int], class_names: Sequence[str]
) -> ConfusionTable:
    matrix = compute_confusion_matrix(true_labels, predicted_labels, len(class_names))
    return ConfusionTable(matrix, class_names)
