"""An episode that is unlike the training data is unknown, although each value is in range."""

import json
import shutil

import numpy as np
import pytest

from edge.errors import InputError
from edge.strategy.recogniser import StrategyModel
from edge.training.strategy.history_net import train_history_net

SUB_TASKS = list("abcde")
STRATEGIES = ["abcde", "acbde"]
STEP_ROW_COUNT = 20


def create_episode(steps, row_counts=STEP_ROW_COUNT):
    return np.eye(len(SUB_TASKS))[list(map(SUB_TASKS.index, steps))].repeat(row_counts, 0)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    directory = tmp_path_factory.mktemp("model")
    train_history_net(
        episodes=[create_episode(steps) for steps in STRATEGIES * 2],
        episode_strategies=STRATEGIES * 2,
        sub_tasks=SUB_TASKS,
        output_directory=directory,
        seed=0,
    )
    return StrategyModel(directory)


@pytest.mark.parametrize(
    "rows",
    [
        create_episode("acbde", [900, 2, 300, 5, 40]),
        create_episode("abe"),
        create_episode("abcde") * 0.7 + 0.06,
        create_episode("abcde") * (np.arange(100) % 50 > 30)[:, None],
    ],
    ids=["other_pace", "skipped_steps", "less_confident", "empty_rows"],
)
def test_ordinary_episode_is_never_unknown(model, rows):
    assert model.episode().process_rows(rows).any(1).all()


@pytest.mark.parametrize(
    "rows",
    [
        create_episode("edcba"),
        np.full((100, len(SUB_TASKS)), 0.2),
        (create_episode("a", 100) + create_episode("e", 100)) / 2,
    ],
    ids=["reversed", "uniform", "simultaneous_steps"],
)
def test_unfamiliar_episode_is_unknown_in_batches_and_in_single_rows(model, rows):
    episode = model.episode()
    results = [episode.update(row) for row in rows]
    assert results[-1] == dict.fromkeys(STRATEGIES, 0) | {"unknown": 1}
    is_known = model.episode().process_rows(rows).any(1)
    assert is_known.tolist() == ["unknown" not in result for result in results]


def test_limits_that_do_not_match_the_sub_tasks_are_refused(model, tmp_path):
    shutil.copytree(model.directory, tmp_path, dirs_exist_ok=True)
    manifest = json.loads((tmp_path / "manifest.json").read_bytes())
    manifest["familiarity"]["later_sub_tasks"][0] = [len(SUB_TASKS)]
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match="later_sub_tasks"):
        StrategyModel(tmp_path)
