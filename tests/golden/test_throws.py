"""Throw models and recorded throws of release 0.1.0 still load, and give that release's results.

Release 0.1.0 wrote `records/` and `expected.json`. `throw.mp4` is a rendered throw, and `face.mp4`
and `face.png` are schematic drawings of a face.
"""

import json
import shutil
from pathlib import Path

import cv2
import msgspec
import numpy as np
import pytest

from edge.throwing.classifier import ThrowClassifier
from edge.throwing.config import IntentPrior
from edge.throwing.expression import ExpressionModel
from edge.throwing.grid import get_zone_number
from edge.throwing.records import read_records, save_record

GOLDEN_DIRECTORY = Path(__file__).parent / "0.1.0/throws"
MODELS_DIRECTORY = GOLDEN_DIRECTORY / "models"
RECORDS_DIRECTORY = GOLDEN_DIRECTORY / "records"
EXPECTED = json.loads((GOLDEN_DIRECTORY / "expected.json").read_bytes())
# Video decoding and image warping differ slightly between OpenCV versions.
VIDEO_TOLERANCES = {
    "ball_radius_px": 0.5,
    "thrower": 0.03,
}
# The fit of a video has changed since 0.1.0, and includes the camera's and the layout's errors.
REFITTED_KEYS = {
    "outcome",
    "intent_by_paper_rule",
    "outcome_probabilities",
    "off_grid_probability",
    "mistake_probability",
    "intent_probabilities",
}
# The ball lands 3 cm inside zone 8, next to zone 7. The fit's standard deviation is 6 cm.
LANDING_ZONES = (7, 8)
ZONE_PROBABILITY_TOLERANCE = 0.1


def test_recorded_throws_load_with_their_labels_and_layouts():
    records = read_records(RECORDS_DIRECTORY)
    for record, expected in zip(records, EXPECTED["records"], strict=True):
        assert record.person == expected["person"]
        assert record.intent_index == expected["intent_index"]
        assert record.outcome_index == expected["outcome_index"]
        assert msgspec.to_builtins(record.layout) == expected["layout"]


def test_recorded_throws_are_saved_again_byte_for_byte(tmp_path):
    for record in read_records(RECORDS_DIRECTORY):
        save_record(tmp_path, record)

    def read_contents(directory):
        return {(path.parent.name, path.read_bytes()) for path in directory.glob("*/*.throw.json")}

    assert read_contents(tmp_path) == read_contents(RECORDS_DIRECTORY)


def test_outcome_and_congruence_models_give_the_released_outputs():
    classifier = ThrowClassifier(MODELS_DIRECTORY)
    for record, expected in zip(read_records(RECORDS_DIRECTORY), EXPECTED["records"], strict=True):
        lstm_probabilities, mistake_log_odds = classifier.run_models(record.features, record.layout)
        assert lstm_probabilities == pytest.approx(expected["lstm_probabilities"], abs=1e-5)
        assert mistake_log_odds == pytest.approx(expected["mistake_log_odds"], abs=1e-5)


@pytest.mark.parametrize("prior", [IntentPrior.DATASET, IntentPrior.UNIFORM])
def test_classifier_gives_the_released_predictions(prior):
    classifier = ThrowClassifier(MODELS_DIRECTORY)
    counts = classifier.manifest.get_prior_counts(prior)
    for record, expected in zip(read_records(RECORDS_DIRECTORY), EXPECTED["records"], strict=True):
        prediction = classifier.classify_throw(record.features, record.layout, counts)
        *zone_probabilities, off_grid_probability = prediction.outcome_probabilities
        actual = {
            "message": prediction.message,
            "outcome": get_zone_number(prediction.outcome_index),
            "outcome_probabilities": zone_probabilities,
            "off_grid_probability": off_grid_probability,
            "reaction": prediction.reaction,
            "mistake_probability": prediction.mistake_probability,
            "intent": get_zone_number(prediction.intent_index),
            "intent_probabilities": prediction.intent_probabilities,
            "intent_by_paper_rule": get_zone_number(prediction.paper_rule_intent_index),
        }
        for key, expected_value in expected["by_prior"][prior].items():
            assert actual[key] == pytest.approx(expected_value, abs=1e-5), key


def test_expression_model_gives_the_released_logits():
    face = cv2.imread(str(GOLDEN_DIRECTORY / "face.png"), cv2.IMREAD_GRAYSCALE)
    logits = ExpressionModel(MODELS_DIRECTORY / "expression.tflite").compute_logits(face)
    assert logits == pytest.approx(EXPECTED["expression_logits"], abs=1e-5)


def test_throw_read_prints_the_released_keys_and_values(yonder, tmp_path):
    shutil.copytree(GOLDEN_DIRECTORY, tmp_path, dirs_exist_ok=True)
    (tmp_path / "robot.toml").write_text("[throw]\nmodels = 'models'\n")
    arguments = [*EXPECTED["video_arguments"], "--config", "robot.toml", "--json"]
    (actual,) = yonder("throw", "read", *arguments).records
    expected = EXPECTED["video_result"]
    assert list(actual)[: len(expected)] == list(expected)
    for key, tolerance in VIDEO_TOLERANCES.items():
        np.testing.assert_allclose(actual[key], expected[key], rtol=0, atol=tolerance, err_msg=key)
    for key in expected.keys() - VIDEO_TOLERANCES.keys() - REFITTED_KEYS - {"ball", "message"}:
        assert actual[key] == expected[key], key
    actual_track = np.array(actual["ball"])
    expected_track = np.array(expected["ball"])
    assert actual_track[:, 0].tolist() == expected_track[:, 0].tolist()
    # Earlier positions follow the estimated wrist, which is sensitive to those differences.
    is_compared = expected_track[:, 0] >= expected["throw_frame"] - 5
    np.testing.assert_allclose(actual_track[is_compared], expected_track[is_compared], atol=1.0)
    assert actual["outcome"] in LANDING_ZONES
    probabilities = actual["outcome_probabilities"]
    assert sum(probabilities[zone - 1] for zone in LANDING_ZONES) > 0.95
    zone_index = expected["outcome"] - 1
    assert probabilities[zone_index] == pytest.approx(
        expected["outcome_probabilities"][zone_index], abs=ZONE_PROBABILITY_TOLERANCE
    )
    expected_message = f"landed in zone {actual['outcome']}, meant for zone {expected['intent']} ("
    assert actual["message"].startswith(expected_message)


def test_throw_forget_deletes_one_persons_released_records(yonder, tmp_path):
    shutil.copytree(RECORDS_DIRECTORY, tmp_path / "records")
    assert "Deleted 2" in yonder("throw", "forget", "records", "Thrower A").stdout
    assert [record.person for record in read_records(tmp_path / "records")] == ["thrower b"]
