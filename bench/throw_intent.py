"""Compares the intent posterior with the outcome alone, on many simulated throws without images.

The faces are from the private half of FER2013's test split, which no model was trained on.
Usage: python -m bench.throw_intent [PERSON_COUNT]
"""

import sys
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bench.tables import format_percent, print_table
from edge.throwing.config import IntentPrior
from edge.throwing.records import ThrowRecord
from edge.throwing.watcher import ThrowReader
from edge.tools.evaluation.throws import EvaluatedThrow, get_nearest_zone_index
from edge.training.throwing.reaction_simulation import ReactionSimulator
from edge.training.throwing.simulation import simulate_throws
from tests.support import data, throw_data

DEFAULT_PERSON_COUNT = 500
THROWS_PER_PERSON = 4


class ReactedThrow(NamedTuple):
    evaluation: EvaluatedThrow
    has_reaction: bool


def evaluate_record(reader: ThrowReader, record: ThrowRecord) -> EvaluatedThrow:
    classifier = reader.classifier
    prediction = classifier.classify_throw(record.features, record.layout, reader.prior_counts)
    return EvaluatedThrow(
        record=record,
        outputs=classifier.run_models(record.features, record.layout),
        predictions_by_prior={IntentPrior.DATASET: prediction},
    )


def print_intent_table(throws: Sequence[ReactedThrow]) -> None:
    """Print the accuracy of the intent, with the standard error of the paired difference."""
    evaluations = [throw.evaluation for throw in throws]
    true_indices = np.array([one.record.intent_index for one in evaluations])
    is_outcome_correct = true_indices == list(map(get_nearest_zone_index, evaluations))
    is_posterior_correct = true_indices == [
        one.predictions_by_prior[IntentPrior.DATASET].intent_index for one in evaluations
    ]
    is_reacted_miss = np.array(
        [throw.has_reaction and throw.evaluation.record.is_mistake for throw in throws]
    )
    groups = {
        "Misses that draw a reaction": is_reacted_miss,
        "All others": ~is_reacted_miss,
        "All": np.ones_like(is_reacted_miss),
    }
    rows = []
    for title, is_member in groups.items():
        gains = 100 * (is_posterior_correct.astype(int) - is_outcome_correct)[is_member]
        rows.append(
            {
                "Throws": title,
                "Count": len(gains),
                "Outcome alone": format_percent(is_outcome_correct[is_member].mean()),
                "Posterior": format_percent(is_posterior_correct[is_member].mean()),
                "Gain in points": f"{gains.mean():+.1f} ± {gains.std() / len(gains) ** 0.5:.1f}",
            }
        )
    print_table(rows, "Accuracy of the intent")


def run_benchmark(person_count: int) -> None:
    reader = ThrowReader()
    throws = simulate_throws(
        person_count=person_count,
        throws_per_person=THROWS_PER_PERSON,
        reaction_simulator=ReactionSimulator(throw_data.FER2013_DIRECTORY / "test", "PrivateTest"),
        expression_model=reader.expression_model,
        seed=data.SEED,
    )
    print_intent_table(
        [
            ReactedThrow(evaluate_record(reader, record), has_reaction)
            for record, has_reaction in throws
        ]
    )


if __name__ == "__main__":
    run_benchmark(int(sys.argv[1]) if len(sys.argv) > 1 else DEFAULT_PERSON_COUNT)
