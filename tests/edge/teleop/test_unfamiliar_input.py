"""Input that is unlike the training data is unknown or refused."""

import math
from pathlib import Path

import numpy as np
import pytest

from edge.common.tables import read_series
from edge.common.tables.times import get_row_times_s
from edge.errors import InputError
from edge.teleop.driving_log import predict_modes
from edge.teleop.training import train_mode_model
from edge.tools.evaluation.labelled_predictions import join_batches
from tests.support.mode_data import create_log

COLUMNS = ["speed", "range_mm"]
CRUISING_ROW = (0.3, 2500)
DOCKING_ROW = (0.05, 400)
# Each value is that of one mode.
MIXED_ROW = (0.3, 400)
ROW_COUNT = 100


def create_rows(row):
    return row * np.random.default_rng(0).uniform(0.9, 1.1, (ROW_COUNT, 2))


def predict_best_modes(model, rows):
    log = create_log(COLUMNS, np.array(rows, float), [""] * len(rows))
    return join_batches(predict_modes(model, log)).get_best_classes()


@pytest.fixture(scope="module")
def model():
    rows = np.vstack([create_rows(CRUISING_ROW), create_rows(DOCKING_ROW)])
    labels = ["cruising"] * ROW_COUNT + ["docking"] * ROW_COUNT
    return train_mode_model([create_log(COLUMNS, rows, labels)], use_baseline=True)


@pytest.mark.parametrize(
    "row", [(50, 2500), (0.3, 2.5), (-0.2, 400), MIXED_ROW, (math.nan, math.nan)]
)
def test_update_returns_unknown_from_the_first_unfamiliar_row(model, row):
    assert model.recogniser().update(row) == {"cruising": 0, "docking": 0, "unknown": 1}


@pytest.mark.parametrize("row", [(50, 2500), (0.3, 2.5), MIXED_ROW, (math.nan, math.nan)])
def test_lasting_fault_is_unknown_but_one_such_row_is_not(model, row):
    normal_rows = [CRUISING_ROW] * ROW_COUNT
    best_modes = predict_best_modes(model, [*normal_rows, row, *normal_rows, *[row] * ROW_COUNT])
    assert "unknown" not in best_modes[:-ROW_COUNT]
    assert set(best_modes[-ROW_COUNT + 20 :]) == {"unknown"}


def test_unfamiliar_row_is_unusual_at_once_and_unknown_at_once_after_a_pause(model):
    recognizer = model.recogniser()
    recognizer.update(DOCKING_ROW, 0.0)
    assert not recognizer.familiarity_check.is_last_row_unusual
    assert "unknown" not in recognizer.update(MIXED_ROW, 0.1)
    assert recognizer.familiarity_check.is_last_row_unusual
    recognizer.update(DOCKING_ROW, 0.2)
    assert "unknown" in recognizer.update(MIXED_ROW, 3.0)


def test_column_that_never_had_a_value_is_no_part_of_a_combination(model):
    assert "unknown" not in model.recogniser().update({"speed": DOCKING_ROW[0]})


@pytest.mark.parametrize(
    ("factors", "expected_message"),
    [((1, math.nan), "column range_mm is empty"), ((1, 1e-3), "column range_mm is at most 2.7")],
)
def test_empty_column_or_wrong_unit_is_refused_by_name(model, factors, expected_message):
    with pytest.raises(InputError, match=expected_message):
        predict_best_modes(model, create_rows(CRUISING_ROW) * factors)


def test_batches_give_the_same_result_as_single_rows(model):
    rows = np.vstack([create_rows(CRUISING_ROW), create_rows((9, 400)), create_rows(DOCKING_ROW)])
    rows[np.random.default_rng(1).random(rows.shape) < 0.1] = np.nan
    log = create_log(COLUMNS, rows, [""] * len(rows))
    recognizer = model.recogniser()
    expected_rows = [pytest.approx(recognizer.update(row), abs=1e-4) for row in rows]
    assert join_batches(predict_modes(model, log)).to_dicts() == expected_rows


@pytest.mark.parametrize("times", [(1.0, 0.5), (1.7e12,), (0, 100, 200), ("now",)])
def test_update_rejects_times_that_are_not_increasing_seconds(model, times):
    recognizer = model.recogniser()
    with pytest.raises(InputError, match="time_s"):
        for time_s in times:
            recognizer.update(CRUISING_ROW, time_s)


def read_times_s(directory, column, first_time, step):
    rows = [f"{first_time + index * step},{index % 2}" for index in range(5)]
    path = directory / "log.csv"
    path.write_text("\n".join([f"{column},speed", *rows]))
    return get_row_times_s(read_series(path))


@pytest.mark.parametrize(
    ("column", "first_time", "step"),
    [("%time", 17 * 10**17, 10**8), ("timestamp", 17 * 10**11, 100), ("time_ns", 0, 10**8)],
)
def test_time_unit_is_recognized(tmp_path, column, first_time, step):
    times_s = read_times_s(tmp_path, column, first_time, step)
    assert np.diff(times_s) == pytest.approx([0.1] * 4, abs=1e-5)


@pytest.mark.parametrize("first_time", [0, 17 * 10**11])
def test_nanoseconds_since_boot_are_refused(tmp_path, first_time):
    with pytest.raises(InputError, match="time_ns"):
        read_times_s(tmp_path, "time", first_time, 10**8)


def test_fault_files_give_no_mode(real_data):
    directory = Path(real_data).parent / "faults/modes"
    model = train_mode_model([read_series(directory / "train.csv", label_column="mode")])

    def predict_file(name):
        log = read_series(directory / name, label_column="mode")
        return join_batches(predict_modes(model, log))

    assert predict_file("out-of-range.csv").is_unknown.all()
    for name in ("empty-cells.csv", "wrong-unit.csv"):
        with pytest.raises(InputError, match="column"):
            predict_file(name)
