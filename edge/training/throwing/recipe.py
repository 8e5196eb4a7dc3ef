"""Trains the outcome and congruence models on throw records, and writes a models directory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import msgspec
import numpy as np
import torch
from msgspec.structs import replace

from edge.common.arrays import Array
from edge.inference.activations import apply_softmax
from edge.inference.manifest import write_manifest
from edge.throwing.classifier import CongruenceClass, ModelOutputs, combine_evidence
from edge.throwing.expression import REACTION_SHAPE
from edge.throwing.grid import OFF_GRID
from edge.throwing.manifest import (
    CONGRUENCE_MODEL_FILE_NAME,
    MODELS_FORMAT,
    OUTCOME_MODEL_FILE_NAME,
    ThrowManifest,
)
from edge.throwing.reaction_regression import ReactionRegression, summarize_reactions
from edge.throwing.records import ThrowRecord
from edge.training.export import export_model
from edge.training.throwing.dataset import (
    assign_folds,
    build_congruence_inputs,
    build_outcome_inputs,
    count_throws,
)
from edge.training.throwing.nets import CongruenceNet, OutcomeLstm, fit_classifier, predict_logits
from edge.training.throwing.regression import fit_regression, select_penalty

MIN_TRAINING_FACE_COUNT = 20
MAX_CALIBRATION_THROW_COUNT = 1000  # these set the ranges of the int8 quantization
# The weight of each network is chosen from these. Each step up must lower the validation throws'
# negative log likelihood by WEIGHT_STEP_PENALTY, so that a few lucky throws do not raise it.
CANDIDATE_WEIGHTS = tuple(step / 10 for step in range(11))
WEIGHT_STEP_PENALTY = 0.2
PROBABILITY_FLOOR = 1e-6


@dataclass(frozen=True, kw_only=True)
class ThrowNets:
    """The two networks in PyTorch, before quantization."""

    outcome_lstm: OutcomeLstm
    congruence_net: CongruenceNet

    def predict_outputs(
        self, records: Sequence[ThrowRecord], manifest: ThrowManifest
    ) -> list[ModelOutputs]:
        """Return for each record what `ThrowClassifier.run_models` returns at run time."""
        logits = predict_logits(self.congruence_net, build_congruence_inputs(records))
        log_odds = logits[:, CongruenceClass.MISTAKE] - logits[:, CongruenceClass.HIT]
        zone_logits = predict_logits(self.outcome_lstm, build_outcome_inputs(records))
        return [
            ModelOutputs(
                lstm_probabilities=zone_probabilities,
                mistake_log_odds=None
                if (series := record.features.reaction_logits) is None
                else manifest.combine_log_odds(float(odds), series),
            )
            for record, zone_probabilities, odds in zip(
                records, apply_softmax(zone_logits), log_odds, strict=True
            )
        ]


@dataclass(frozen=True, kw_only=True)
class TrainedModels:
    """The content of a models directory."""

    nets: ThrowNets
    manifest: ThrowManifest


def train_models(records: Sequence[ThrowRecord], seed: int) -> TrainedModels:
    """Train both networks and the regression, choose their weights, and count the priors.

    One fold of `records` is the validation set, for early stopping and for choosing the weights.
    """
    torch.manual_seed(seed)
    fold_indices = assign_folds(records, seed)
    is_validation = fold_indices == 0
    nets = ThrowNets(outcome_lstm=OutcomeLstm(), congruence_net=CongruenceNet(*REACTION_SHAPE))
    _fit_outcome_lstm(nets.outcome_lstm, records, is_validation, seed)
    is_congruence_trained = _fit_congruence_net(nets.congruence_net, records, is_validation, seed)

    manifest = ThrowManifest(
        layout=replace(records[0].layout, view_deg=0),
        views_deg=tuple(sorted({record.layout.view_deg for record in records})),
        lstm_weight=0.0,
        reaction_weight=0.0,
        dataset_counts=count_throws(records),
        counts_by_person={
            person: count_throws(record for record in records if record.person == person)
            for person in sorted({record.person for record in records})
        },
    )
    if is_congruence_trained:
        # This regression has not seen the validation throws, on which its weight is chosen.
        regression = _fit_regression(
            list(compress(records, ~is_validation)), fold_indices[~is_validation]
        )
        manifest = replace(manifest, reaction_regression=regression, regression_weight=1.0)
    validation_records = list(compress(records, is_validation))
    validation_set = _ValidationSet(
        records=validation_records,
        nets=nets,
        prior_counts=np.array(count_throws(compress(records, ~is_validation))),
    )
    manifest = validation_set.select_manifest(
        [replace(manifest, lstm_weight=weight) for weight in CANDIDATE_WEIGHTS]
    )
    if is_congruence_trained:
        # The network varies more between training runs, so the search starts without it.
        manifest = validation_set.select_manifest(
            [
                replace(manifest, reaction_weight=1.0, regression_weight=weight)
                for weight in reversed(CANDIDATE_WEIGHTS)
            ]
        )
        manifest = validation_set.select_manifest(
            [replace(manifest, reaction_weight=weight) for weight in CANDIDATE_WEIGHTS]
        )
        manifest = replace(manifest, reaction_regression=_fit_regression(records, fold_indices))
    return TrainedModels(nets=nets, manifest=manifest)


def save_models(
    models: TrainedModels,
    records: Sequence[ThrowRecord],
    output_directory: Path,
    provenance: Mapping[str, object],
) -> None:
    """Write both networks as int8 TFLite models, and the manifest.

    Args:
        models: The result of `train_models`.
        records: The training throws, which calibrate the quantization.
        output_directory: Becomes a valid value of `[throw] models`.
        provenance: Additional manifest keys that describe the training run.
    """
    calibration_records = records[:MAX_CALIBRATION_THROW_COUNT]
    export_model(
        models.nets.outcome_lstm,
        build_outcome_inputs(calibration_records),
        output_directory / OUTCOME_MODEL_FILE_NAME,
    )
    export_model(
        models.nets.congruence_net,
        build_congruence_inputs(calibration_records),
        output_directory / CONGRUENCE_MODEL_FILE_NAME,
    )
    manifest_keys = msgspec.to_builtins(models.manifest)
    write_manifest(
        output_directory, MODELS_FORMAT.name, MODELS_FORMAT.version, **provenance, **manifest_keys
    )


def _fit_outcome_lstm(
    model: OutcomeLstm, records: Sequence[ThrowRecord], is_validation: Array, seed: int
) -> None:
    """Train on the throws that hit the grid, if both splits have any."""
    labels = np.array([record.outcome_index for record in records])
    is_on_grid = labels != OFF_GRID
    if (is_on_grid & is_validation).any() and (is_on_grid & ~is_validation).any():
        inputs = build_outcome_inputs(records)[is_on_grid]
        fit_classifier(
            model, inputs, labels[is_on_grid], is_validation=is_validation[is_on_grid], seed=seed
        )


def _fit_congruence_net(
    model: CongruenceNet, records: Sequence[ThrowRecord], is_validation: Array, seed: int
) -> bool:
    """Train on the throws with a face, and return whether there were enough of them."""
    has_face = np.array([record.features.reaction_logits is not None for record in records])
    training_face_count = (has_face & ~is_validation).sum()
    if training_face_count < MIN_TRAINING_FACE_COUNT or not (has_face & is_validation).any():
        return False
    labels = np.array([CongruenceClass.from_mistake(record.is_mistake) for record in records])
    inputs = build_congruence_inputs(records)[has_face]
    fit_classifier(
        model, inputs, labels[has_face], is_validation=is_validation[has_face], seed=seed
    )
    return True


def _fit_regression(records: Sequence[ThrowRecord], fold_indices: Array) -> ReactionRegression:
    """Fit the throws with a face. Cross-validation over `fold_indices` chooses the penalty."""
    has_face = np.array([record.features.reaction_logits is not None for record in records])
    inputs = summarize_reactions(build_congruence_inputs(records)[has_face, :, 0])
    labels = np.array([record.is_mistake for record in records])[has_face]
    model = fit_regression(inputs, labels, select_penalty(inputs, labels, fold_indices[has_face]))
    return ReactionRegression(weights=model.weights.tolist(), bias=model.bias)


@dataclass(frozen=True, kw_only=True)
class _ValidationSet:
    records: Sequence[ThrowRecord]
    nets: ThrowNets
    prior_counts: Array  # of the training throws only

    def select_manifest(self, candidates: Sequence[ThrowManifest]) -> ThrowManifest:
        """Return the best of `candidates`, each a step of CANDIDATE_WEIGHTS from the one before."""
        losses = [
            self._compute_negative_log_likelihood(manifest) + WEIGHT_STEP_PENALTY * step
            for step, manifest in enumerate(candidates)
        ]
        return candidates[int(np.argmin(losses))]

    def _compute_negative_log_likelihood(self, manifest: ThrowManifest) -> float:
        probabilities = []
        all_outputs = self.nets.predict_outputs(self.records, manifest)
        for record, outputs in zip(self.records, all_outputs, strict=True):
            prediction = combine_evidence(record.features, outputs, manifest, self.prior_counts)
            joint = prediction.joint_probabilities
            probabilities.append(joint[record.outcome_index, record.intent_index])
        return float(-np.log(np.add(probabilities, PROBABILITY_FLOOR)).sum())
