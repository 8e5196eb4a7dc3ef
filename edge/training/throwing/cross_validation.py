"""Nested five-fold cross-validation of the throw models."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from tqdm import tqdm

from edge.throwing.classifier import combine_evidence
from edge.throwing.config import IntentPrior
from edge.throwing.records import ThrowRecord
from edge.tools.evaluation.throws import EvaluatedThrow
from edge.training.throwing.dataset import FOLD_COUNT, assign_folds, count_throws
from edge.training.throwing.recipe import train_models


def cross_validate_models(records: Sequence[ThrowRecord], seed: int) -> list[EvaluatedThrow]:
    """Classify each record, under each prior, with models that were trained on the other folds.

    The result is ordered by fold. The inner split is the validation fold of `train_models`.
    """
    fold_indices = assign_folds(records, seed)
    evaluated_throws = []
    for fold_index in tqdm(range(FOLD_COUNT), "folds", disable=None):
        is_test = fold_indices == fold_index
        models = train_models(list(compress(records, ~is_test)), seed)
        manifest = models.manifest
        test_records = list(compress(records, is_test))
        test_outputs = models.nets.predict_outputs(test_records, manifest)
        for record, outputs in zip(test_records, test_outputs, strict=True):
            # The training folds may hold no throw of this person, so their prior is leave-one-out.
            person_counts = count_throws(
                other for other in records if other.person == record.person and other is not record
            )
            counts_by_prior = {
                IntentPrior.DATASET: manifest.get_prior_counts(IntentPrior.DATASET),
                IntentPrior.PERSON: np.array(person_counts),
                IntentPrior.UNIFORM: manifest.get_prior_counts(IntentPrior.UNIFORM),
            }
            predictions_by_prior = {
                prior: combine_evidence(record.features, outputs, manifest, counts)
                for prior, counts in counts_by_prior.items()
            }
            evaluated_throws.append(
                EvaluatedThrow(
                    record=record, outputs=outputs, predictions_by_prior=predictions_by_prior
                )
            )
    return evaluated_throws
