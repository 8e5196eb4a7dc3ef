"""Runs every check of `yonder doctor`.

A check takes the config and returns a description of what it found. If it fails, it raises
YonderError or OSError with a message that gives the remedy.
"""

from collections.abc import Callable, Iterator
from functools import partial

from msgspec import Struct, field

from edge.config import Config
from edge.errors import YonderError
from edge.tools.calibration.environment import CalibrationEnvironment
from edge.tools.calibration.voice_step import check_voice_levels
from edge.tools.diagnostics import device_checks, system_checks
from edge.tools.diagnostics.lidar_check import check_lidar

# The names are released: they are the values of "check" in the output of `yonder doctor --json`.
CHECKS_BY_NAME: dict[str, Callable[[Config], str]] = {
    "models": system_checks.check_models,
    "speech": system_checks.check_speech_model,
    "permissions": device_checks.check_permissions,
    "microphone": device_checks.check_microphone,
    "speaker": device_checks.check_speaker,
    "camera": device_checks.check_camera,
    "base": device_checks.check_base,
    "clock": system_checks.check_clock,
    "disk": system_checks.check_disk,
    "power": system_checks.check_power,
}


class CheckResult(Struct, frozen=True, kw_only=True):
    """The outcome of one check. For a failure, `message` gives the cause and the remedy."""

    check_name: str = field(name="check")
    has_passed: bool = field(name="ok")
    message: str


def run_checks(config: Config, *, measure_voice: bool = False) -> Iterator[CheckResult]:
    """Yield the result of each check as it finishes. A failure does not stop the later checks.

    Args:
        measure_voice: Also run the check "voice", which prompts on the terminal.
    """
    checks = dict(CHECKS_BY_NAME)
    if config.lidar.driver:
        checks["lidar"] = check_lidar
    if measure_voice:
        checks["voice"] = partial(check_voice_levels, CalibrationEnvironment())
    for check_name, run_check in checks.items():
        try:
            result = CheckResult(check_name=check_name, has_passed=True, message=run_check(config))
        except (YonderError, OSError) as error:
            result = CheckResult(check_name=check_name, has_passed=False, message=str(error))
        yield result
