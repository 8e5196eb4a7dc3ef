import json
import os
import subprocess
import sys
import tempfile

import pytest
from hypothesis import HealthCheck, settings

from tests.support import data, speech

COMMAND_TIMEOUT_S = 300

settings.register_profile(
    "quick",
    max_examples=60,
    derandomize=True,
    deadline=None,
    database=None,
    # This check measures elapsed time, which is long for a test at idle priority.
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")
os.environ["YONDER_OFFLINE"] = "1"
os.environ["YONDER_SPEECH_MODEL"] = speech.MODEL_DIRECTORY
os.environ.pop("YONDER_CONFIG", None)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark every test that uses the `real_data` fixture, before `-m` selects by marker."""
    for item in items:
        if "real_data" in item.fixturenames:
            item.add_marker(pytest.mark.real_data)


@pytest.fixture(autouse=True)
def isolate_runtime_directory(monkeypatch):
    """Keep each test from reaching another's bridge. `tmp_path` is too long for a socket name."""
    with tempfile.TemporaryDirectory() as directory:
        monkeypatch.setenv("YONDER_RUNTIME", directory)
        monkeypatch.setenv("YONDER_STATE", f"{directory}/state")
        yield


@pytest.fixture(scope="session")
def real_data():
    """The directory of real recordings. Without it a test is skipped, or in CI, fails."""
    if not data.DATA_DIRECTORY.is_dir():
        report_missing = pytest.fail if os.environ.get("CI") else pytest.skip
        report_missing(f"there is no real data in {data.DATA_DIRECTORY}; set YONDER_DATA")
    return data.DATA_DIRECTORY


@pytest.fixture(scope="session")
def estimators():
    """A PointingEstimator for each method, by the method's name."""
    from edge import PointingEstimator

    return {method: PointingEstimator(method) for method in ("fused", "cascade", "skeleton")}


@pytest.fixture
def yonder(tmp_path):
    """A function that runs the real command in `tmp_path`, and returns its CompletedProcess.

    With `--json`, the result's `records` attribute holds the decoded lines of stdout.
    """

    def run_command(*arguments, **subprocess_options):
        process = subprocess.run(
            [sys.executable, "-m", "edge", *map(str, arguments)],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=COMMAND_TIMEOUT_S,
            stdin=subprocess.DEVNULL,
            **subprocess_options,
        )
        assert "Traceback" not in process.stderr, process.stderr
        if "--json" in arguments:
            process.records = [json.loads(line) for line in process.stdout.splitlines()]
        return process

    return run_command
