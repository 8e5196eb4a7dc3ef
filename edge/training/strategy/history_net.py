"""Trains the strategy classifier, a dense network that reads a history matrix."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from edge.common.arrays import Array
from edge.common.kalman import compute_steady_state_gain
from edge.inference.graph import serialize_graph
from edge.inference.manifest import write_manifest
from edge.strategy.history import SUMMARY_ROW_COUNT
from edge.strategy.model_files import (
    STRATEGY_CLASSIFIER_FILE_NAME,
    STRATEGY_MODEL_FORMAT,
    StrategyManifest,
)
from edge.training.quantization import measure_activation_ranges, quantize_graph
from edge.training.strategy.dense_net import build_graph, fit_layers
from edge.training.strategy.familiarity import fit_familiarity_limits
from edge.training.strategy.history_samples import compute_cumulative_sums, generate_samples

TOTAL_SAMPLE_COUNT = 12_000
MIN_SAMPLES_PER_EPISODE = 4
CALIBRATION_SAMPLE_COUNT = 1000

# The time constants of the two Kalman filters, as fractions of the median episode length.
SUB_TASK_SMOOTHING_FRACTION = 0.005
STRATEGY_SMOOTHING_FRACTION = 0.005


def train_history_net(
    *,
    episodes: Sequence[Array],
    episode_strategies: Sequence[str],
    sub_tasks: list[str],
    output_directory: Path,
    seed: int,
) -> None:
    """Train the strategy classifier, and write it and the manifest to `output_directory`.

    Args:
        episodes: For each episode, its probabilities with shape (frames, sub-tasks).
        episode_strategies: The strategy of each episode.
        sub_tasks: The name of each column of the episodes.
        output_directory: An existing directory.
        seed: Makes training repeatable.
    """
    median_frame_count = float(np.median([len(episode) for episode in episodes]))
    sub_task_gain = compute_steady_state_gain(SUB_TASK_SMOOTHING_FRACTION * median_frame_count)
    cumulative_sums = [compute_cumulative_sums(episode, sub_task_gain) for episode in episodes]
    manifest = StrategyManifest(
        sub_tasks=sub_tasks,
        strategies=sorted(set(episode_strategies)),
        sub_task_gain=sub_task_gain,
        strategy_gain=compute_steady_state_gain(STRATEGY_SMOOTHING_FRACTION * median_frame_count),
        familiarity=fit_familiarity_limits(episodes, cumulative_sums),
    )
    rng = np.random.default_rng(seed)
    inputs, labels = _build_dataset(cumulative_sums, episode_strategies, manifest, rng)
    summary_size = SUMMARY_ROW_COUNT * len(sub_tasks)
    graph = build_graph(fit_layers(inputs, labels, summary_size=summary_size, rng=rng))
    calibration_inputs = inputs[:: max(len(inputs) // CALIBRATION_SAMPLE_COUNT, 1), None, None]
    int8_graph = quantize_graph(graph, measure_activation_ranges(graph, calibration_inputs))
    (output_directory / STRATEGY_CLASSIFIER_FILE_NAME).write_bytes(serialize_graph(int8_graph))
    metadata = {"seed": seed, "episodes": len(episodes), **msgspec.to_builtins(manifest)}
    write_manifest(output_directory, *STRATEGY_MODEL_FORMAT, **metadata)


def _build_dataset(
    cumulative_sums: Sequence[Array],
    episode_strategies: Sequence[str],
    manifest: StrategyManifest,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """Return the network inputs and strategy indices, with equally many from each episode."""
    samples_per_episode = max(TOTAL_SAMPLE_COUNT // len(cumulative_sums), MIN_SAMPLES_PER_EPISODE)
    labelled_sums = list(zip(cumulative_sums, episode_strategies, strict=True))
    sums_by_strategy: dict[str, list[Array]] = {}
    for sums, strategy in labelled_sums:
        sums_by_strategy.setdefault(strategy, []).append(sums)
    samples = [
        generate_samples(sums, sums_by_strategy[strategy], samples_per_episode, rng)
        for sums, strategy in labelled_sums
    ]
    labels = np.array([manifest.strategies.index(name) for name in episode_strategies])
    return np.concatenate(samples), labels.repeat(samples_per_episode)
