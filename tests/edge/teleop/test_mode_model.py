"""The maps, the command encoding and the model file."""

from pathlib import Path

import msgspec
import numpy as np
import pytest

from edge.errors import InputError
from edge.teleop import transition_model
from edge.teleop.encoder import encode_scalar_command
from edge.teleop.model import ModeModel
from edge.teleop.som import compute_quantization_error, train_map

GOLDEN_MODEL_PATH = Path(__file__).parents[2] / "golden/0.1.0/mode_model/default.model"


def test_train_map_matches_the_aspect_ratio_and_topology_of_the_data():
    rng = np.random.default_rng(0)
    samples = (rng.random((3000, 2)) * (2, 1)).astype(np.float32)

    grid = train_map(samples, node_count=200, rng=rng)

    assert grid.shape == (10, 20, 2)
    neighbor_distances = np.linalg.norm(np.diff(grid, axis=1), axis=2)
    assert neighbor_distances.mean() < 0.13
    assert compute_quantization_error(grid, samples) < 0.05


def test_train_map_accepts_more_dimensions_than_opencv_has_channels():
    # A model with the maximum of 100 modes and 64 inputs has transition nodes of this size.
    node_size = 264
    rng = np.random.default_rng(0)
    samples = rng.random((200, 2)).repeat(node_size // 2, axis=1).astype(np.float32)

    grid = train_map(samples, node_count=25, rng=rng)

    # The samples repeat each of two values in every chunk of channels, so the nodes must too.
    expected_grid = grid[..., [0, -1]].repeat(node_size // 2, axis=2)
    np.testing.assert_allclose(grid, expected_grid, atol=1e-4)


def test_encode_scalar_command_gives_the_dominant_control_and_its_sign():
    control_values = np.array([[0, 0], [0.9, 0.1], [0.1, -0.4]])
    commands = encode_scalar_command(control_values, neutral_values=np.zeros(2))
    assert commands.ravel().tolist() == [0, 0.5, -1]


def test_load_rejects_a_truncated_file(tmp_path):
    (tmp_path / "modes").write_bytes(GOLDEN_MODEL_PATH.read_bytes()[:-100])
    with pytest.raises(InputError, match="cannot load the model"):
        ModeModel.load(tmp_path / "modes")


@pytest.mark.parametrize(
    ("changed_fields", "expected_message"),
    [
        ({"version": 2, "new_field": 1}, "version 2.*upgrade Yonder"),
        ({"format": "yonder-throw"}, "its format is 'yonder-throw'"),
        ({"row_s": "fast"}, "row_s"),
        ({"match": 1e308}, "match"),
        ({"modes": []}, "modes"),
        ({"modes": ["cruise", "dock"]}, "cannot load the model"),
        ({"low": {"shape": [3], "float64": b""}}, "cannot load the model"),
        ({"low": {"shape": [3], "float64": np.full(3, np.nan).tobytes()}}, "NaN"),
    ],
)
def test_load_rejects_invalid_fields(changed_fields, expected_message, tmp_path):
    document = msgspec.msgpack.decode(GOLDEN_MODEL_PATH.read_bytes())
    (tmp_path / "modes").write_bytes(msgspec.msgpack.encode(document | changed_fields))
    with pytest.raises(InputError, match=expected_message):
        ModeModel.load(tmp_path / "modes")


def test_scoring_only_candidate_nodes_equals_scoring_all_nodes(monkeypatch):
    model = ModeModel.load(GOLDEN_MODEL_PATH)
    scaling = model.encoder.scaling
    scaled_rows = np.random.default_rng(0).random((40, len(model.columns))).repeat(5, axis=0)
    rows = scaling.minimum + scaling.value_range * scaled_rows
    times_s = np.full(len(rows), np.nan)
    probabilities = model.recogniser().process_rows(rows, times_s).probabilities

    monkeypatch.setattr(transition_model, "CANDIDATE_NOISE_SIGMAS", 1e6)

    expected_probabilities = model.recogniser().process_rows(rows, times_s).probabilities
    assert probabilities == pytest.approx(expected_probabilities, abs=1e-4)


def test_recognizer_rejects_a_row_of_the_wrong_length():
    recognizer = ModeModel.load(GOLDEN_MODEL_PATH).recogniser()
    with pytest.raises(InputError, match="give 3 values: stick_speed, stick_turn, clear_m"):
        recognizer.update([0.5, 0.1])
