"""Labelled photos and models from release 0.1.0 give that release's metrics."""

import json
from pathlib import Path

import cv2
import pytest

from tests.support.data import RELEASED_MODELS_DIRECTORY

PHOTOS_DIRECTORY = Path(__file__).parent / "0.1.0/labelled-photos"
# The expected metrics come from OpenCV 4.11, whose interpolation differs slightly from OpenCV 5's.
APPROXIMATE_KEYS = ("median_error_m", "mean_error_when_answered_m")
ERROR_TOLERANCE_M = 0.03


@pytest.mark.parametrize("method", ["fused", "cascade", "skeleton"])
def test_evaluate_pointing_prints_the_released_metrics(method, yonder, tmp_path):
    expected = json.loads((PHOTOS_DIRECTORY / f"expected-{method}.json").read_text())
    for key in APPROXIMATE_KEYS:
        expected[key] = pytest.approx(expected[key], abs=ERROR_TOLERANCE_M)

    options = ("--method", method, "--models", RELEASED_MODELS_DIRECTORY, "--json")
    process = yonder("evaluate", "pointing", PHOTOS_DIRECTORY, *options)

    assert process.returncode == 0, process.stderr
    assert json.loads(process.stdout) == expected
    assert cv2.imread(str(tmp_path / expected["map"])) is not None
