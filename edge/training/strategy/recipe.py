"""Trains a complete strategy model from a directory of episodes."""

import math
from collections.abc import Sequence
from pathlib import Path

from edge.common.arrays import Array
from edge.common.atomic_write import create_directory_atomically
from edge.errors import InputError
from edge.strategy.episodes import (
    EPISODES_FILE_NAME,
    MAX_CLASS_COUNT,
    MIN_CLASS_COUNT,
    LabelledEpisode,
    read_episodes,
)
from edge.strategy.model_files import FRAME_CLASSIFIER_FILE_NAME
from edge.strategy.sub_task_tables import (
    DEFAULT_COLUMNS,
    TableColumns,
    is_table,
    read_sub_task_table,
)
from edge.training.strategy.history_net import train_history_net

# One in this many of each strategy's episodes is held out for the score.
HOLDOUT_DIVISOR = 4


def train_strategy_model(
    dataset_directory: Path,
    output_directory: Path,
    *,
    seed: int = 0,
    effort: float = 1.0,
    columns: TableColumns = DEFAULT_COLUMNS,
    held_out_episodes: Sequence[LabelledEpisode] = (),
) -> None:
    """Train the strategy classifier and, if the episodes are videos, the frame classifier.

    Args:
        dataset_directory: Contains `episodes.csv` and, for videos, `spans.csv`.
        output_directory: Must be absent or empty. It is filled only if training succeeds.
        seed: Makes training repeatable.
        effort: Multiplies the frame classifier's training steps. It has no effect on tables.
        columns: Which columns of the tables to read.
        held_out_episodes: Episodes of the dataset that neither classifier may learn from.

    Raises:
        InputError: The dataset is invalid, or `output_directory` is not empty.
        SetupError: Training on video needs pretrained weights that cannot be obtained.
        ModuleNotFoundError: Training on video needs the `train` extra.
    """
    all_episodes = read_episodes(dataset_directory)
    if len({is_table(episode.path) for episode in all_episodes}) > 1:
        raise InputError(
            f"{dataset_directory / EPISODES_FILE_NAME} names both tables and videos; use one kind"
        )
    labelled_episodes = [episode for episode in all_episodes if episode not in held_out_episodes]
    paths = [episode.path for episode in labelled_episodes]
    episodes: Sequence[Array]
    with create_directory_atomically(output_directory) as staging_directory:
        if is_table(paths[0]):
            sub_tasks = _list_sub_tasks([episode.path for episode in all_episodes], columns)
            episodes = [
                read_sub_task_table(path, sub_tasks, columns).get_probabilities() for path in paths
            ]
        else:
            # Imported late, because only video needs PyTorch.
            from edge.training.strategy.frame_classifier import train_frame_classifier

            sub_tasks, episodes = train_frame_classifier(
                dataset_directory=dataset_directory,
                episode_paths=paths,
                excluded_paths=[episode.path for episode in held_out_episodes],
                output_path=staging_directory / FRAME_CLASSIFIER_FILE_NAME,
                seed=seed,
                effort=effort,
            )
        train_history_net(
            episodes=episodes,
            episode_strategies=[episode.strategy for episode in labelled_episodes],
            sub_tasks=sub_tasks,
            output_directory=staging_directory,
            seed=seed,
        )


def select_held_out_episodes(episodes: Sequence[LabelledEpisode]) -> list[LabelledEpisode]:
    """Return the last quarter of each strategy's episodes, always leaving it one to train on.

    The last ones, because consecutive rows tend to be of the same person.
    """
    episodes_by_strategy: dict[str, list[LabelledEpisode]] = {}
    for episode in dict.fromkeys(episodes):
        episodes_by_strategy.setdefault(episode.strategy, []).append(episode)
    return [
        episode
        for group in episodes_by_strategy.values()
        for episode in group[1:][-math.ceil(len(group) / HOLDOUT_DIVISOR) :]
    ]


def _list_sub_tasks(paths: Sequence[Path], columns: TableColumns) -> list[str]:
    """Return the first table's columns, or the step labels that occur in any table."""
    first_table = read_sub_task_table(paths[0], columns=columns)
    if not first_table.has_labels:
        return first_table.sub_tasks
    sub_tasks = {
        name for path in paths for name in read_sub_task_table(path, columns=columns).sub_tasks
    }
    if not MIN_CLASS_COUNT <= len(sub_tasks) <= MAX_CLASS_COUNT:
        raise InputError(
            f"the tables, such as {paths[0]}, name {len(sub_tasks)} different steps; give a "
            f"column that names {MIN_CLASS_COUNT} to {MAX_CLASS_COUNT}"
        )
    return sorted(sub_tasks)
