"""Rebuilds the models in models/throwing."""

import dataclasses
from pathlib import Path

from msgspec.structs import replace
from tqdm import tqdm

from edge.throwing.expression import EXPRESSION_MODEL_FILE_NAME, ExpressionModel
from edge.training.throwing.expression_net import train_expression_model
from edge.training.throwing.reaction_simulation import ReactionSimulator
from edge.training.throwing.recipe import save_models, train_models
from edge.training.throwing.simulation import simulate_throws

PERSON_COUNT = 200
THROWS_PER_PERSON = 20
# Compared with 1, this keeps the accuracy on the training throws, and halves the number of hits
# that a misread face overrules. Real reactions also differ from the simulated ones.
MAX_REACTION_WEIGHT = 0.7


def train_shipped_models(fer2013_directory: Path, output_directory: Path, seed: int) -> None:
    """Train the expression model on FER2013, and the other models on simulated throws.

    Args:
        fer2013_directory: Holds `train/` and `test/`, each with one directory per expression.
        output_directory: An expression model that is already there is reused.
        seed: Determines the simulation and the training.
    """
    expression_model_path = output_directory / EXPRESSION_MODEL_FILE_NAME
    if not expression_model_path.exists():
        train_expression_model(fer2013_directory / "train", expression_model_path, seed=seed)
    throws = simulate_throws(
        person_count=PERSON_COUNT,
        throws_per_person=THROWS_PER_PERSON,
        # The expression model is overconfident on its training faces, so these are test faces.
        reaction_simulator=ReactionSimulator(fer2013_directory / "test", "PublicTest"),
        expression_model=ExpressionModel(expression_model_path),
        seed=seed,
    )
    records = [record for record, _ in tqdm(throws, "throws", PERSON_COUNT * THROWS_PER_PERSON)]
    models = train_models(records, seed)
    manifest = replace(
        models.manifest,
        reaction_weight=min(models.manifest.reaction_weight, MAX_REACTION_WEIGHT),
        counts_by_person={},  # the priors of simulated people are of no use to anybody
    )
    models = dataclasses.replace(models, manifest=manifest)
    save_models(models, records, output_directory, {"seed": seed, "data": "simulated"})
