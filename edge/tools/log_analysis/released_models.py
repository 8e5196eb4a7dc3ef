"""Loads the pointing stages with which a log was recorded."""

import shutil
import tempfile

from edge.common.paths import get_shipped_models_directory
from edge.pointing.estimator import PointingEstimator

FIRST_RELEASE = "0.1.0"
# The shipped files that are unchanged since the first release. Its other files are kept in
# a directory of their own.
FIRST_RELEASE_FILE_PATTERNS = (
    "manifest.json",
    "search_*.xml",
    "head_check.tflite",
    "skeleton.tflite",
    "side.tflite",
    "radius.tflite",
    "coarse_*.tflite",
    "fine_*.tflite",
)


def load_recorded_estimator(
    method: str, models: str | None, release: str | None
) -> PointingEstimator:
    """Return the estimator of a log's `[pointing]` settings, with the stages of its `release`."""
    if models or release != FIRST_RELEASE:
        return PointingEstimator(method, models)
    with tempfile.TemporaryDirectory() as directory:
        models_directory = get_shipped_models_directory()
        shutil.copytree(models_directory / "pointing_0_1_0", directory, dirs_exist_ok=True)
        for pattern in FIRST_RELEASE_FILE_PATTERNS:
            for path in (models_directory / "pointing").glob(pattern):
                shutil.copy(path, directory)
        return PointingEstimator(method, directory)
