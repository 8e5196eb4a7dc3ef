"""The files of a directory of throw models, and the content of its manifest."""

from typing import Annotated

import numpy as np
from msgspec import Meta, Struct, field

from edge.common.arrays import Array
from edge.common.stored_format import StoredFormat
from edge.errors import InputError
from edge.throwing.config import IntentPrior, ThrowLayout
from edge.throwing.grid import OUTCOME_COUNT, ZONE_COUNT
from edge.throwing.intent import compute_uniform_counts
from edge.throwing.reaction_regression import ReactionRegression

MODELS_FORMAT = StoredFormat("yonder-throw-models", 1)
OUTCOME_MODEL_FILE_NAME = "outcome.tflite"
CONGRUENCE_MODEL_FILE_NAME = "congruence.tflite"

_CountRow = Annotated[
    list[Annotated[int, Meta(ge=0)]], Meta(min_length=ZONE_COUNT, max_length=ZONE_COUNT)
]
# Numbers of throws, indexed by [outcome index][intended zone index].
CountTable = Annotated[list[_CountRow], Meta(min_length=OUTCOME_COUNT, max_length=OUTCOME_COUNT)]


class ThrowManifest(Struct, frozen=True, kw_only=True):
    """The results of training, other than the network weights.

    Attributes:
        layout: The geometry of the training throws. The LSTM is valid for no other.
        views_deg: The camera angles of the training throws. The LSTM is valid for no other.
        lstm_weight: The LSTM's weight in the outcome; the ballistic fit has the remainder.
        reaction_weight: The factor on the congruence model's log odds.
        reaction_regression: None in the models of release 0.1.0, which have only the network.
        regression_weight: The regression's share of those log odds; the network has the rest.
        dataset_counts: All training throws.
        counts_by_person: Each person's training throws, by case-folded name.
    """

    layout: ThrowLayout = field(name="layout")
    views_deg: tuple[int, ...] = field(name="views")
    lstm_weight: Annotated[float, Meta(ge=0, le=1)] = field(name="lstm_share")
    reaction_weight: Annotated[float, Meta(ge=0, le=2)] = field(name="reaction_trust")
    dataset_counts: CountTable = field(name="counts")
    counts_by_person: dict[str, CountTable] = field(name="people")
    reaction_regression: ReactionRegression | None = field(name="reaction_regression", default=None)
    regression_weight: Annotated[float, Meta(ge=0, le=1)] = field(
        name="regression_share", default=0.0
    )

    def combine_log_odds(self, network_log_odds: float, reaction_logits: Array) -> float:
        """Return the log odds of a mistake from both congruence models, given the network's."""
        if self.reaction_regression is None:
            return network_log_odds
        regression_log_odds = self.reaction_regression.compute_log_odds(reaction_logits)
        return network_log_odds + self.regression_weight * (regression_log_odds - network_log_odds)

    def get_prior_counts(self, prior: IntentPrior, person: str | None = None) -> Array:
        """Return the count table that `prior` selects.

        Raises:
            InputError: `prior` is PERSON, and the models have no counts for `person`.
        """
        if prior == IntentPrior.DATASET:
            return np.array(self.dataset_counts, float)
        if prior == IntentPrior.UNIFORM:
            return compute_uniform_counts(np.array(self.dataset_counts, float))
        person_counts = self.counts_by_person.get((person or "").casefold())
        if person_counts is None:
            raise InputError(
                f"the throw models know no person {person!r}, only {list(self.counts_by_person)}; "
                'set [throw] person to one of those, or set [throw] prior = "dataset"'
            )
        return np.array(person_counts, float)
