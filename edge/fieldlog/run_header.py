"""Builds the /run header, which records the software, models and config behind a log."""

import hashlib
import logging
import platform
from importlib import metadata
from pathlib import Path

from msgspec.structs import replace

from edge.common import paths
from edge.common.stream_url import redact_url
from edge.config import Config
from edge.fieldlog.entries import LOG_FORMAT
from edge.fieldlog.records import RunRecord
from edge.voice.speech_model import get_speech_model_directory

logger = logging.getLogger(__name__)

DISTRIBUTION_NAMES = (
    "yonder-robot",
    "numpy",
    "opencv-contrib-python-headless",
    "vosk",
    "ai-edge-litert",
)


def build_run_record(config: Config, *, hfov_deg: float, is_camera_live: bool) -> RunRecord:
    """Return the header. This reads every model file, so call it on the log's thread."""
    return RunRecord(
        format=LOG_FORMAT.name,
        version=LOG_FORMAT.version,
        versions=_get_versions(),
        model_sha256=_hash_models(config),
        config=_redact_config(config),
        hfov_deg=hfov_deg,
        is_camera_live=is_camera_live,
    )


def _redact_config(config: Config) -> Config:
    """Remove the credentials, path and query of each camera URL."""
    face_source = config.throw.face_source
    return replace(
        config,
        camera=replace(config.camera, source=redact_url(config.camera.source)),
        throw=replace(config.throw, face_source=face_source and redact_url(face_source)),
    )


def _get_versions() -> dict[str, str]:
    versions = {"python": platform.python_version(), "machine": platform.machine()}
    for name in DISTRIBUTION_NAMES:
        try:
            versions[name] = metadata.version(name)
        except metadata.PackageNotFoundError:
            logger.debug("the distribution %s is not installed", name)
    return versions


def _hash_models(config: Config) -> dict[str, str | None]:
    shipped_directory = paths.get_shipped_models_directory()
    voice = config.voice
    speech_directory = voice.model or get_speech_model_directory(voice.spoken_language)
    model_paths = {
        "pointing": config.pointing.models or shipped_directory / "pointing",
        "throw": config.throw.models or shipped_directory / "throwing",
        "pose": paths.get_pose_models_directory(),
        # Vosk's acoustic model
        "speech": Path(speech_directory) / "am",
        "stop": shipped_directory / "voice",
        "strategy": config.strategy.model,
        "mode": config.mode.model,
    }
    return {name: _hash_path(Path(path)) for name, path in model_paths.items() if path}


def _hash_path(path: Path) -> str | None:
    """Return the SHA-256 of a file, or of a directory's files in name order; None on an error."""
    digest = hashlib.sha256()
    try:
        file_paths = sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path]
        for file_path in file_paths:
            with file_path.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
    except OSError as error:
        logger.debug("cannot hash the model %s: %s", path, error)
        return None
    return digest.hexdigest()
