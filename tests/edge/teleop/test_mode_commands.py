"""`yonder mode train`, `predict` and `evaluate` on CSV files."""

import csv
import gzip
import math
import shutil
from pathlib import Path

import cv2
import pytest

from tests.support import mode_data

GOLDEN_MODEL_PATH = Path(__file__).parents[2] / "golden/0.1.0/mode_model/default.model"
EXAMPLES_DIRECTORY = Path(__file__).parents[3] / "examples/modes"


def write_log(path, log):
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*log.columns, "mode"])
        for row, label in zip(log.values.tolist(), log.labels, strict=True):
            writer.writerow([*("" if math.isnan(value) else value for value in row), label])


@pytest.mark.slow
def test_trained_model_recognizes_the_modes_of_a_held_out_operator(yonder, tmp_path):
    logs = [mode_data.simulate_operator(seed, job_count=30) for seed in range(4)]
    for index, log in enumerate(logs):
        write_log(tmp_path / f"{index}.csv", log)

    training = yonder(
        "mode", "train", "0.csv", "1.csv", "2.csv", "--out", "modes", "--no-score", "--json"
    )
    evaluation = yonder("mode", "evaluate", "modes", "3.csv", "--json")
    prediction = yonder("mode", "predict", "modes", "3.csv", "--plot", ".", "--json")

    (training_record,) = training.records
    assert "enabled" not in training_record["columns"]
    assert evaluation.records[0]["top_2"] > 0.85
    assert len(prediction.records) == len(logs[3].values)
    assert cv2.imread(str(tmp_path / "3.png")) is not None


def test_mode_train_does_not_overwrite_a_file_that_is_not_a_model(yonder, tmp_path):
    content = "speed,turn,mode\n1,0,cruise\n0,1,turn\n"
    (tmp_path / "log.csv").write_text(content)

    result = yonder("mode", "train", "log.csv", "--out", "log.csv")

    assert "is not a model" in result.stderr
    assert (tmp_path / "log.csv").read_text() == content


def test_mode_evaluate_counts_an_unknown_mode_as_missed(yonder, tmp_path):
    (tmp_path / "log.csv").write_text(
        "stick_speed,stick_turn,clear_m,mode\n0.9,0,3,CRUISE\n0.9,0,3,reverse\n"
    )

    result = yonder("mode", "evaluate", GOLDEN_MODEL_PATH, "log.csv", "--json")

    assert "The model lacks ['reverse']" in result.stderr
    assert result.records[0]["top_1"] == 0.5


def test_mode_evaluate_without_labels_is_a_usage_error(yonder, tmp_path):
    (tmp_path / "log.csv").write_text("stick_speed,stick_turn,clear_m\n0.9,0,3\n")

    result = yonder("mode", "evaluate", GOLDEN_MODEL_PATH, "log.csv")

    assert result.returncode == 2
    assert "no row has a mode" in result.stderr


def test_mode_train_replaces_a_model_only_with_overwrite(yonder, tmp_path):
    shutil.copy(GOLDEN_MODEL_PATH, tmp_path / "modes")
    result = yonder("mode", "train", EXAMPLES_DIRECTORY / "monday.csv", "--out", "modes")
    assert "give --overwrite" in result.stderr
    assert (tmp_path / "modes").read_bytes() == GOLDEN_MODEL_PATH.read_bytes()


def test_compressed_table_with_text_and_another_label_column_is_read(yonder, tmp_path):
    header, *rows = (EXAMPLES_DIRECTORY / "monday.csv").read_text().splitlines()
    lines = [f"{header.replace('mode', 'Activity')},driver,battery"]
    lines += [f"{row},operator one,{index % 7}" for index, row in enumerate(rows)]
    (tmp_path / "log.csv.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    options = ("log.csv.gz", "--label", "activity", "--json")

    training = yonder("mode", "train", *options, "--ignore", "Battery", "--out", "modes")
    yonder("mode", "evaluate", "modes", *options, "--csv", "rows.csv", "--plot", "plots")

    assert "text columns driver" in training.stderr
    assert training.records[0]["columns"] == ["stick_speed", "stick_turn", "clear_m"]
    assert training.records[0]["held_out"]["rows"] == len(rows) // 4
    predictions = list(csv.DictReader((tmp_path / "rows.csv").read_text().splitlines()))
    assert [(float(row["time_s"]), row["label"]) for row in predictions] == [
        (float(row.split(",")[0]), row.split(",")[-1]) for row in rows
    ]
    assert {path.name for path in (tmp_path / "plots").iterdir()} == {
        "confusion.png",
        "log.csv.png",
    }
