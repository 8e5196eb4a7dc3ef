"""Measures strategy recognition on real sub-task logs and on a rendered pick-and-place task.

The comparison method is logistic regression on the running frequency of each sub-task.
"""

import tempfile
import time
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bench.strategy_datasets import BenchmarkEpisode, load_cooking_episodes, load_gtea_episodes
from bench.tables import format_percent, print_table
from edge.common.images import read_frames
from edge.common.predictions import split_into_batches
from edge.strategy.episodes import SubTaskSpan
from edge.strategy.recogniser import StrategyModel
from edge.training.strategy.history_net import train_history_net
from edge.training.strategy.recipe import train_strategy_model
from tests.support.data import CACHE_DIRECTORY
from tests.support.strategy_data import (
    FRAME_RATE_HZ,
    STRATEGIES,
    render_episode,
    write_dataset_tables,
)

# GTEA has only 21 videos, so its accuracy differs by several points between training seeds.
GTEA_SEED_COUNT = 6
PERSON_COUNT = 12
TRAINING_PERSON_COUNT = 8
# These make the simulated frame classifier correct in 51% of frames. Like a CNN, it makes errors
# that persist for several frames.
ERROR_DURATION_FRAMES = 5
TRUE_CLASS_LOGIT_OFFSET = 1.9
LOGIT_SCALE = 2
UNKNOWN_RANK = 999  # an unknown frame counts as an error


class RenderedVideo(NamedTuple):
    """A rendered episode and its ground truth."""

    path: Path
    person_id: int
    strategy: str
    spans: list[SubTaskSpan]


def predict_with_yonder(
    training_episodes: list[BenchmarkEpisode], test_episodes: list[BenchmarkEpisode], seed: int
) -> list[np.ndarray]:
    """Return, for each test episode, probabilities with shape (frames, sorted strategies)."""
    sub_task_count = training_episodes[0].probabilities.shape[1]
    with tempfile.TemporaryDirectory() as model_directory:
        train_history_net(
            episodes=[episode.probabilities for episode in training_episodes],
            episode_strategies=[episode.strategy for episode in training_episodes],
            sub_tasks=[str(index) for index in range(sub_task_count)],
            output_directory=Path(model_directory),
            seed=seed,
        )
        model = StrategyModel(model_directory)
    return [run_episode(model, episode.probabilities) for episode in test_episodes]


def run_episode(model: StrategyModel, sub_task_probabilities: np.ndarray) -> np.ndarray:
    """Return the strategy probabilities after each row of `sub_task_probabilities`."""
    episode = model.episode()
    batches = split_into_batches(len(sub_task_probabilities))
    return np.concatenate(
        [episode.process_rows(sub_task_probabilities[batch]) for batch in batches]
    )


def predict_with_logistic_regression(
    training_episodes: list[BenchmarkEpisode], test_episodes: list[BenchmarkEpisode]
) -> list[np.ndarray]:
    """Like `predict_with_yonder`. It trains on every second frame."""
    features = []
    labels = []
    for episode in training_episodes:
        running_means = compute_running_means(episode.probabilities)[::2]
        features.append(running_means)
        labels += [episode.strategy] * len(running_means)
    classifier = make_pipeline(StandardScaler(), LogisticRegression(max_iter=300))
    classifier.fit(np.concatenate(features), labels)
    return [
        classifier.predict_proba(compute_running_means(episode.probabilities))
        for episode in test_episodes
    ]


def compute_running_means(rows: np.ndarray) -> np.ndarray:
    """Return, for each row, the mean of the rows up to and including it."""
    return rows.cumsum(0) / np.arange(1, len(rows) + 1)[:, None]


def compare_methods(
    dataset_name: str, episodes: list[BenchmarkEpisode], fold_count: int, seed_count: int = 1
) -> list[dict[str, str]]:
    """Cross-validate both methods, split by person, and return a table row for each."""
    people = sorted({episode.person for episode in episodes})
    strategies = sorted({episode.strategy for episode in episodes})
    methods = {
        "Yonder": [partial(predict_with_yonder, seed=seed) for seed in range(seed_count)],
        "Logistic regression": [predict_with_logistic_regression],
    }
    table_rows = []
    for method_name, predictors in methods.items():
        # For each frame, the number of strategies that are more probable than the true one.
        ranks_by_episode = []
        for predict_episodes, fold_index in product(predictors, range(fold_count)):
            test_people = people[fold_index::fold_count]
            test_episodes = [episode for episode in episodes if episode.person in test_people]
            predictions = predict_episodes(
                [episode for episode in episodes if episode.person not in test_people],
                test_episodes,
            )
            for episode, probabilities in zip(test_episodes, predictions, strict=True):
                true_probabilities = probabilities[:, strategies.index(episode.strategy), None]
                ranks = (probabilities > true_probabilities).sum(1)
                ranks_by_episode.append(np.where(probabilities.any(1), ranks, UNKNOWN_RANK))
        frame_ranks = np.concatenate(ranks_by_episode)
        final_ranks = np.array([ranks[-1] for ranks in ranks_by_episode])
        table_rows.append(
            {
                "Data": dataset_name,
                "Method": method_name,
                "Top-1 per frame": format_percent((frame_ranks == 0).mean()),
                "Top-5 per frame": format_percent((frame_ranks < 5).mean()),
                "Top-1 at the end": format_percent((final_ranks == 0).mean()),
                "Unknown frames": format_percent((frame_ranks == UNKNOWN_RANK).mean()),
            }
        )
    return table_rows


def measure_real_datasets() -> None:
    compare_on_gtea = partial(compare_methods, fold_count=3, seed_count=GTEA_SEED_COUNT)
    table_rows = [
        *compare_on_gtea("GTEA, ED-TCN", load_gtea_episodes("video_ED-TCN_L2_C25")),
        *compare_on_gtea("GTEA, SVM", load_gtea_episodes("video_SVM")),
        *compare_methods("CaptainCook4D", load_cooking_episodes(), fold_count=2),
    ]
    print_table(table_rows, "Real, split by person")


def render_videos(directory: Path) -> list[RenderedVideo]:
    """Render each strategy for each of PERSON_COUNT people into `directory`."""
    directory.mkdir(parents=True, exist_ok=True)
    videos = []
    for person_id in range(PERSON_COUNT):
        for strategy in STRATEGIES:
            path = directory / f"{person_id}-{strategy}.avi"
            spans = render_episode(strategy, person_id, path)
            videos.append(RenderedVideo(path, person_id, strategy, spans))
    return videos


def load_or_train_model(directory: Path, training_videos: list[RenderedVideo]) -> StrategyModel:
    """Load the model in `directory`, training it first if there is none."""
    model_directory = directory / "model"
    if not model_directory.exists():
        write_dataset_tables(
            directory, [(video.path.name, video.strategy, video.spans) for video in training_videos]
        )
        train_strategy_model(directory, model_directory)
    return StrategyModel(model_directory)


def get_frame_labels(video: RenderedVideo, sub_tasks: list[str]) -> np.ndarray:
    """Return the index of each frame's true sub-task."""
    return np.repeat(
        [sub_tasks.index(span.sub_task) for span in video.spans],
        [round((span.end_s - span.start_s) * FRAME_RATE_HZ) for span in video.spans],
    )


def get_divergence_time_s(video: RenderedVideo) -> float:
    """Return the time from which the video's strategy differs from every other strategy."""
    location_index = next(
        index
        for index in range(len(video.strategy))
        if len([name for name in STRATEGIES if name.startswith(video.strategy[: index + 1])]) == 1
    )
    # Each location has two sub-tasks.
    return video.spans[2 * location_index].start_s


def measure_video_model(model: StrategyModel, test_videos: list[RenderedVideo]) -> None:
    is_frame_correct = []
    correct_episode_count = 0
    delays_s = []
    step_durations_s = []
    for video in test_videos:
        frames = read_frames(video.path)
        sub_task_probabilities = np.array([model.classify_frame(frame.bgr) for frame in frames])
        frame_labels = get_frame_labels(video, model.sub_tasks)
        is_frame_correct.extend(sub_task_probabilities.argmax(1) == frame_labels)

        start_time_s = time.process_time()
        probabilities = run_episode(model, sub_task_probabilities)
        step_durations_s.append((time.process_time() - start_time_s) / len(probabilities))

        is_wrong = probabilities.argmax(1) != model.strategies.index(video.strategy)
        is_wrong |= ~probabilities.any(1)
        settling_time_s = (max(np.flatnonzero(is_wrong), default=-1) + 1) / FRAME_RATE_HZ
        delays_s.append(max(settling_time_s - get_divergence_time_s(video), 0))
        if not is_wrong[-1]:
            correct_episode_count += 1
    table_row = {
        "Sub-task accuracy": format_percent(np.mean(is_frame_correct)),
        "Correct at the end": f"{correct_episode_count} of {len(test_videos)}",
        "Median delay": f"{np.median(delays_s):.1f} s",
        "Maximum delay": f"{max(delays_s):.1f} s",
        "CPU per frame, without the CNN": f"{1000 * np.mean(step_durations_s):.3f} ms",
    }
    print_table([table_row], f"Pick-and-place, {len(model.sub_tasks)} sub-tasks, held-out people")


def measure_noisy_classifier(videos: list[RenderedVideo], sub_tasks: list[str]) -> None:
    """Compare the methods on the output of a simulated, inaccurate frame classifier."""
    rng = np.random.default_rng(0)
    episodes = []
    is_frame_correct = []
    for video in videos:
        labels = get_frame_labels(video, sub_tasks)
        noise = rng.standard_normal((len(labels) // ERROR_DURATION_FRAMES + 1, len(sub_tasks)))
        logits = noise.repeat(ERROR_DURATION_FRAMES, 0)[: len(labels)]
        logits += TRUE_CLASS_LOGIT_OFFSET * np.eye(len(sub_tasks))[labels]
        weights = np.exp(LOGIT_SCALE * logits)
        probabilities = weights / weights.sum(1, keepdims=True)
        episodes.append(BenchmarkEpisode(str(video.person_id), video.strategy, probabilities))
        is_frame_correct.extend(probabilities.argmax(1) == labels)
    dataset_name = f"Frame accuracy {np.mean(is_frame_correct):.0%}"
    print_table(compare_methods(dataset_name, episodes, fold_count=2))


def measure_pick_and_place_task() -> None:
    directory = CACHE_DIRECTORY / "strategies"
    videos = render_videos(directory)
    training_videos = [video for video in videos if video.person_id < TRAINING_PERSON_COUNT]
    test_videos = [video for video in videos if video.person_id >= TRAINING_PERSON_COUNT]
    model = load_or_train_model(directory, training_videos)
    measure_video_model(model, test_videos)
    measure_noisy_classifier(videos, model.sub_tasks)


if __name__ == "__main__":
    measure_real_datasets()
    measure_pick_and_place_task()
