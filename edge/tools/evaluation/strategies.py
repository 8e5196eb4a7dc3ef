"""Measures how well a strategy model agrees with labelled episodes."""

from collections.abc import Iterator, Sequence
from typing import TypedDict

import numpy as np

from edge.common.tables import unify_label_spelling
from edge.strategy.episodes import LabelledEpisode
from edge.strategy.recogniser import StrategyModel
from edge.strategy.sub_task_tables import TableColumns
from edge.tools.evaluation.labelled_predictions import LabelledPredictions, join_batches
from edge.tools.evaluation.modes import SingleModeMetrics, score_predictions


class StrategyMetrics(TypedDict):
    """The keys are part of the `--json` output. Those of ModeMetrics mean the same here.

    Attributes:
        final_top_1: The fraction of episodes whose strategy is the most probable in the last row.
    """

    episodes: int
    rows: int
    top_1: float
    top_2: float
    final_top_1: float
    time_concordance: float
    strength_concordance: float
    strategies: dict[str, SingleModeMetrics]


def predict_episodes(
    model: StrategyModel, episodes: Sequence[LabelledEpisode], columns: TableColumns
) -> Iterator[LabelledPredictions]:
    """Yield each episode's predictions, with its strategy as the label of every row."""
    labels = unify_label_spelling([episode.strategy for episode in episodes], model.strategies)
    for episode, label in zip(episodes, labels, strict=True):
        predictions = join_batches(model.episode().process_file(episode.path, columns))
        yield LabelledPredictions(episode.path, predictions, [label] * len(predictions.times_s))


def compute_strategy_metrics(results: Sequence[LabelledPredictions]) -> StrategyMetrics:
    """Compare the output of `predict_episodes` with its labels."""
    metrics = score_predictions(results)
    is_final_correct = [
        result.predictions.get_best_classes()[-1] == result.labels[-1] for result in results
    ]
    return StrategyMetrics(
        episodes=len(results),
        rows=metrics["rows"],
        top_1=metrics["top_1"],
        top_2=metrics["top_2"],
        final_top_1=float(np.mean(is_final_correct)),
        time_concordance=metrics["time_concordance"],
        strength_concordance=metrics["strength_concordance"],
        strategies=metrics["modes"],
    )
