"""The checks of `yonder doctor` for models and the board. `doctor.py` describes what a check is."""

import logging
import os
import shutil
import subprocess
import time

from edge.common import paths
from edge.config import Config
from edge.errors import DeviceError
from edge.fieldlog.paths import get_log_directory
from edge.service.health import read_board_health
from edge.service.manual_drive_monitor import load_mode_model
from edge.service.perception import PerceptionModels
from edge.voice.separation import SpeakerSeparator
from edge.voice.speech_model import load_speech_model, validate_phrase_words
from edge.voice.stop_detector import StopDetector

logger = logging.getLogger(__name__)

CLOCK_TOLERANCE_S = 24 * 60 * 60
TIMEDATECTL_TIMEOUT_S = 3
MIN_FREE_DISK_MB = 50


def check_models(config: Config) -> str:
    """Load the configured perception and mode models, and return a summary."""
    PerceptionModels(config)
    load_mode_model(config)
    return f"{config.pointing.method} pointing loads"


def check_speech_model(config: Config) -> str:
    """Check that the speech model has every word of the phrases, and return a summary."""
    if not config.voice.enabled:
        return "turned off"
    language = config.voice.spoken_language
    validate_phrase_words(load_speech_model(config.voice.model, language), config.voice.phrases)
    SpeakerSeparator()
    if language.has_stop_detector:
        StopDetector()
    return "the model knows every word of the phrases"


def check_clock(config: Config) -> str:
    """Most Pis have no battery-backed clock, so without a network the date can be far behind."""
    installed_file = paths.get_shipped_models_directory() / "pointing/manifest.json"
    if time.time() < installed_file.stat().st_mtime - CLOCK_TOLERANCE_S:
        raise DeviceError(
            "the date is earlier than this installation, so logs would be misdated; connect to a "
            "network once, or run: sudo date -s"
        )
    if _is_clock_synchronized():
        return "set from the network"
    return f"it says {time.strftime('%Y-%m-%d %H:%M')}; if that is wrong, run: sudo date -s"


def check_disk(config: Config) -> str:
    """Raise DeviceError if the log directory is unwritable or nearly full, or return a summary."""
    log_directory = get_log_directory(config.log)
    # The service creates the log directory, so check its nearest ancestor that exists.
    candidates = (log_directory, *log_directory.absolute().parents)
    # Before Python 3.14, Path.exists raises for a path under an unreadable directory.
    existing_path = next(path for path in candidates if os.path.exists(path))  # noqa: PTH110
    if not os.access(existing_path, os.W_OK) or not existing_path.is_dir():
        raise DeviceError(f"logs cannot be written in {log_directory}; set [log] folder")
    free_mb = shutil.disk_usage(existing_path).free // 10**6
    if free_mb < MIN_FREE_DISK_MB:
        raise DeviceError(
            f"only {free_mb} MB are free in {existing_path}; delete files, or lower [log] quota_mb"
        )
    return f"{free_mb} MB are free for {log_directory}"


def check_power(config: Config) -> str:
    """Raise DeviceError if the board has been throttled since boot, or return a summary."""
    throttling_causes = read_board_health().throttling_since_boot
    if throttling_causes is None:
        return "this board does not report throttling"
    if not throttling_causes:
        return "never throttled since boot"
    if "under_voltage" in throttling_causes:
        remedy = "give the Pi a stronger power supply, separate from the motors'"
    else:
        remedy = "add a heat sink"
    raise DeviceError(f"since boot the board has reported {', '.join(throttling_causes)}; {remedy}")


def _is_clock_synchronized() -> bool:
    try:
        result = subprocess.run(
            ["timedatectl", "show", "--value", "--property=NTPSynchronized"],
            capture_output=True,
            timeout=TIMEDATECTL_TIMEOUT_S,
            check=False,
        )
    except (OSError, subprocess.SubprocessError) as error:
        logger.debug("cannot run timedatectl: %s", error)
        return False
    return result.stdout.strip() == b"yes"
