"""Episodes as tables of step labels, and `yonder strategy train` and `evaluate` on them."""

import gzip
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from edge.errors import InputError
from edge.strategy.sub_task_tables import TableColumns, read_sub_task_table
from edge.training.strategy import dense_net

EXAMPLES_DIRECTORY = Path(__file__).parents[3] / "examples/strategies"
SUB_TASKS = ["pour_milk", "stir"]
WITHOUT_TORCH = "import sys; sys.modules['torch'] = None; import edge.__main__"


@pytest.mark.parametrize(
    ("text", "label_column"),
    [
        ("Pour milk\npour_milk\n\nSTIR\n", None),
        ("step\nPour milk\nPour milk\nstir\n", None),
        ("Notes\nTime;Sub-task;who\n0;pour milk;x\n0,5;pour milk;x\n1;stir;x\n", None),
        ("frame,verb\n1,pour milk\n2,pour milk\n3,stir\n", "verb"),
        ("video,pour milk,stir\na,1,0\na,1,0\na,0,1\n", None),
    ],
)
def test_each_spelling_of_an_episode_gives_the_same_table(tmp_path, text, label_column):
    path = tmp_path / "episode.csv.gz"
    path.write_bytes(gzip.compress(text.encode()))
    table = read_sub_task_table(path, columns=TableColumns(label=label_column))
    assert table.sub_tasks == SUB_TASKS
    assert table.get_probabilities().tolist() == [[1, 0], [1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("step\nstir\nsip\n", "line 3: the step 'sip' is not one of"),
        ("time,pour milk,stir\n0,,\n1,,\n", "gives no sub-task"),
    ],
)
def test_table_unlike_the_training_data_is_refused(tmp_path, text, expected_message):
    (tmp_path / "episode.csv").write_text(text)
    with pytest.raises(InputError, match=expected_message):
        read_sub_task_table(tmp_path / "episode.csv", SUB_TASKS)


def test_compressed_table_is_limited_by_its_full_size_and_must_be_whole(tmp_path, monkeypatch):
    path = tmp_path / "episode.csv.gz"
    content = gzip.compress(b"stir\n" * 1000)
    path.write_bytes(content[:-10])
    with pytest.raises(InputError, match="not a whole gzip file"):
        read_sub_task_table(path)
    path.write_bytes(content)
    monkeypatch.setattr("edge.common.tables.series.MAX_SERIES_SIZE_BYTES", 1000)
    with pytest.raises(InputError, match="split it"):
        read_sub_task_table(path)


def test_gradients_match_finite_differences(monkeypatch):
    monkeypatch.setattr(dense_net, "INPUT_DROPOUT", 0)
    monkeypatch.setattr(dense_net, "HIDDEN_DROPOUT", 0)
    rng = np.random.default_rng(0)
    weights = [rng.normal(size=shape) for shape in ((3, 2), (6, 4), (5, 2))]
    directions = [rng.normal(size=array.shape) for array in weights]
    inputs = rng.normal(size=(7, 5))
    targets = np.eye(2)[rng.integers(2, size=7)]

    def compute_loss(step):
        summary, hidden, output = (
            array + step * direction for array, direction in zip(weights, directions, strict=True)
        )
        activations = (inputs @ hidden[:-1] + hidden[-1]).clip(0)
        logits = inputs[:, :2] @ summary[:-1] + summary[-1] + activations @ output[:-1] + output[-1]
        return (np.logaddexp.reduce(logits, axis=1) - (logits * targets).sum(1)).mean()

    gradients = dense_net.compute_gradients(dense_net.DenseLayers(*weights), inputs, targets, rng)

    slope = sum(map(np.vdot, gradients, directions))
    assert slope == pytest.approx((compute_loss(1e-6) - compute_loss(-1e-6)) / 2e-6, rel=1e-5)


def test_example_trains_without_pytorch_and_is_evaluated(yonder, tmp_path):
    arguments = ["strategy", "train", EXAMPLES_DIRECTORY / "training", "--out", tmp_path / "model"]
    output = subprocess.check_output([sys.executable, "-c", WITHOUT_TORCH, *arguments, "--json"])
    options = ("--plot", "plots", "--csv", "rows.csv", "--json")
    evaluation = yonder("strategy", "evaluate", "model", EXAMPLES_DIRECTORY / "held-out", *options)

    assert json.loads(output)["held_out"]["episodes"] == 2
    (metrics,) = evaluation.records
    assert metrics["final_top_1"] == 1
    assert metrics["top_1"] > 0.7
    assert len((tmp_path / "rows.csv").read_text().splitlines()) == 1 + metrics["rows"]
    assert (tmp_path / "plots/confusion.png").exists()
