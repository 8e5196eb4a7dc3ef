"""What each gesture stage contributes to the fused method, measured by leaving it out.

Usage: python -m bench.ablation
"""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
from msgspec.structs import replace

from bench.accuracy import run_trials
from bench.gestures import evaluate_estimator, list_measures
from bench.tables import format_percent, print_table
from edge import PointingEstimator
from edge.common.paths import get_shipped_models_directory
from edge.people.head_search import HeadSearch
from edge.pointing.gesture_calibration import (
    CALIBRATION_FILE_NAME,
    read_gesture_calibration,
    write_gesture_calibration,
)
from edge.pointing.method import PointingMethod
from edge.tools.evaluation.pointing import compute_pointing_metrics
from edge.training.real_photos import Split
from tests.support.data import get_rendered_set_directory

SET_NAMES = ("low",)
REAL_MEASURE_TITLES = (
    "Target from a standing person",
    "Target from an everyday scene",
    "Downward arm: answered",
)


def remove_arm_state_models(models_directory: Path) -> None:
    """Leave the arm states to the body and skeleton models, with fixed thresholds."""
    (models_directory / CALIBRATION_FILE_NAME).unlink()
    for path in models_directory.glob("arm_state_*.tflite"):
        path.unlink()


def remove_gabor_cascade(models_directory: Path) -> None:
    """Give the Gabor cascade's aim no weight."""
    calibration = read_gesture_calibration(models_directory)
    assert calibration is not None
    write_gesture_calibration(models_directory, replace(calibration, far_cascade_weight=0))


def evaluate_variant(modify_models: Callable[[Path], None]) -> dict[str, str]:
    """Return one row of the table, for a modified copy of the shipped models."""
    with tempfile.TemporaryDirectory() as directory:
        shutil.copytree(get_shipped_models_directory() / "pointing", directory, dirs_exist_ok=True)
        modify_models(Path(directory))
        estimator = PointingEstimator(PointingMethod.FUSED, directory)
        all_measures = list_measures(Split.TEST)
        measures = {title: all_measures[title] for title in REAL_MEASURE_TITLES}
        row = dict(zip(measures, evaluate_estimator(estimator, measures), strict=True))
        trials = [
            trial
            for set_name in SET_NAMES
            for trial in run_trials(get_rendered_set_directory(set_name), estimator)
        ]
    metrics = compute_pointing_metrics(trials)
    return row | {
        "Rendered: median error": f"{metrics['median_error_m']:.2f} m",
        "Rendered: answered": format_percent(metrics["answered"]),
    }


def main() -> None:
    cv2.setNumThreads(1)
    variants: dict[str, Callable[[Path], None]] = {
        "Every stage": lambda _: None,
        "Without the arm state nets": remove_arm_state_models,
        "Without the Gabor cascade": remove_gabor_cascade,
    }
    rows = [{"Stages": name, **evaluate_variant(modify)} for name, modify in variants.items()]
    with patch.object(HeadSearch, "_match_pattern", return_value=(np.empty(0), np.empty(0))):
        rows.append({"Stages": "Without Viola-Jones", **evaluate_variant(lambda _: None)})
    print_table(rows)


if __name__ == "__main__":
    main()
