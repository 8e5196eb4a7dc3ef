"""The history matrix, and strategy models that are trained on tables."""

import json
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.common.kalman import (
    RandomWalkKalmanFilter,
    SteadyStateKalmanFilter,
    compute_steady_state_gain,
)
from edge.errors import InputError
from edge.strategy.episodes import read_episodes, read_spans
from edge.strategy.history import HistoryEncoder
from edge.strategy.recogniser import StrategyModel
from edge.training.strategy.recipe import train_strategy_model

# Both strategies have the same sub-tasks, so only the order distinguishes them.
SUB_TASK_ORDERS = {"Tea first": (0, 1, 2), "Milk first": (1, 0, 2)}


def write_episode(path, sub_task_order, seed):
    rng = np.random.default_rng(seed)
    labels = np.repeat(sub_task_order, rng.integers(15, 40, 3))
    probabilities = 0.6 * np.eye(3)[labels] + 0.4 * rng.dirichlet(np.ones(3), len(labels))
    np.savetxt(path, probabilities, fmt="%.3f", delimiter=",", header="Tea,Milk,Stir", comments="")


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("episodes")
    lines = ["file,strategy"]
    for seed, strategy in enumerate(list(SUB_TASK_ORDERS) * 4):
        write_episode(directory / f"{seed}.csv", SUB_TASK_ORDERS[strategy], seed)
        # A different spelling must not create another strategy.
        lines.append(f"{seed}.csv,{strategy if seed < 6 else strategy.upper()}")
    (directory / "episodes.csv").write_text("\n".join(lines))
    train_strategy_model(directory, directory / "model")
    return directory / "model"


def copy_model(source_directory, destination_directory, **manifest_changes):
    shutil.copytree(source_directory, destination_directory, dirs_exist_ok=True)
    manifest_path = destination_directory / "manifest.json"
    manifest_path.write_text(json.dumps(json.loads(manifest_path.read_text()) | manifest_changes))


@settings(max_examples=15)
@given(frames_per_sub_task=st.integers(1, 1500))
def test_history_matrix_has_equal_intervals_for_any_episode_length(frames_per_sub_task):
    history = HistoryEncoder(sub_task_count=8)
    for rows in np.array_split(np.eye(8).repeat(frames_per_sub_task, 0), 7):
        history.add_frames(rows)
    assert history.matrix == pytest.approx(np.eye(8), abs=0.01)


def test_steady_state_filter_equals_the_converged_kalman_filter():
    full_filter = RandomWalkKalmanFilter(1 / 5)
    steady_state_filter = SteadyStateKalmanFilter(compute_steady_state_gain(5))
    for time_s, measurement in enumerate(np.random.default_rng(0).normal(size=(200, 1))):
        expected_estimate = full_filter.update(measurement, 1, time_s)
        (estimate,) = steady_state_filter.update(measurement[None])
    assert estimate == pytest.approx(expected_estimate)


def test_strategy_predict_distinguishes_strategies_by_order(model_directory, yonder, tmp_path):
    for strategy, sub_task_order in SUB_TASK_ORDERS.items():
        write_episode(tmp_path / "new.csv", sub_task_order, seed=99)
        records = yonder(
            "strategy", "predict", model_directory, "new.csv", "--plot", "plots", "--json"
        ).records
        assert [record["row"] for record in records] == list(range(len(records)))
        assert {record["best"] for record in records[5:]} == {strategy}
        assert sum(records[-1]["probabilities"].values()) == pytest.approx(1, abs=1e-3)
    assert len(list((tmp_path / "plots").iterdir())) == 2


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("tea,milk,stir\n0.1,oops,0.2\n0,1,0", "line 2, column milk: 'oops'"),
        ("tea,milk,stir\n0,1,0\n0.1,7,0.2", "line 3, column milk: 7 is not a probability"),
        ("tea,milk\n0.1,0.9", "no column stir"),
        ("tea,milk,stir,sip\n0,1,0,0", "column sip"),
    ],
)
def test_strategy_predict_error_names_the_invalid_cell_or_column(
    text, expected_message, model_directory, yonder, tmp_path
):
    (tmp_path / "invalid.csv").write_text(text)
    assert expected_message in yonder("strategy", "predict", model_directory, "invalid.csv").stderr


@pytest.mark.parametrize(
    ("manifest_changes", "expected_message"),
    [
        ({"version": 2}, "upgrade Yonder"),
        ({"strategies": ["a", "b", "c"]}, "do not belong together"),
        ({"sub_tasks": ["tea", "milk"]}, "do not belong together"),
    ],
)
def test_strategy_model_rejects_an_incompatible_manifest(
    manifest_changes, expected_message, model_directory, tmp_path
):
    copy_model(model_directory, tmp_path, **manifest_changes)
    with pytest.raises(InputError, match=expected_message):
        StrategyModel(tmp_path)


@pytest.mark.parametrize("probabilities", [[0.5, 0.5], [1, 0.5, -0.5], [0, 1, np.nan]])
def test_episode_update_rejects_invalid_probabilities(probabilities, model_directory):
    with pytest.raises(InputError, match="give 3 finite probabilities"):
        StrategyModel(model_directory).episode().update(probabilities)


def test_episode_see_rejects_a_model_that_was_trained_on_tables(model_directory):
    with pytest.raises(InputError, match="cannot read video"):
        StrategyModel(model_directory).episode().see(np.zeros((48, 64, 3), np.uint8), time_s=0)


def test_episode_tables_accept_a_directory_of_frames(tmp_path):
    directories = [tmp_path / "first", tmp_path / "second"]
    for directory in directories:
        directory.mkdir()
    (tmp_path / "episodes.csv").write_text("file,strategy\nfirst,a\nsecond,b\n")
    (tmp_path / "spans.csv").write_text("file,start_s,end_s,sub_task\nfirst,0,1,tea\n")

    assert read_episodes(tmp_path) == [(directories[0], "a"), (directories[1], "b")]
    assert list(read_spans(tmp_path)) == directories[:1]
