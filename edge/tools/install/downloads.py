"""Downloads third-party models into the cache directory, and verifies their pinned hashes.

Each `install_*` function returns the model's directory at once if it exists. Otherwise the
directory is created atomically. They raise SetupError if YONDER_OFFLINE is set, the download
fails, or the hash differs.
"""

import hashlib
import logging
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import urllib.request
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tqdm import tqdm

from edge.common import paths
from edge.errors import SetupError
from edge.voice.languages.language import Language
from edge.voice.speech_model import get_speech_model_directory

logger = logging.getLogger(__name__)

SPEECH_MODELS_URL = "https://alphacephei.com/vosk/models"
SPEECH_MODEL_APPROXIMATE_BYTES = 42_000_000  # for the progress bar
# Later MediaPipe wheels contain no model files.
POSE_WHEEL_REQUIREMENT = "mediapipe==0.10.14"
POSE_WHEEL_SHA256 = "a807328339e7356fda0bb14df12fedbf1d33bdf81649c5f8666b0026b1cc30b4"
# The wheel is never installed, so every machine requests the one with the pinned hash.
POSE_WHEEL_PIP_OPTIONS = (
    "--no-deps",
    "--only-binary=:all:",
    "--platform=manylinux2014_x86_64",
    "--python-version=3.11",
)
# Only this npm package holds the heavy BlazePose model, which labels photos for training.
TEACHER_PACKAGE = "@mediapipe/pose@0.5.1675469404"
TEACHER_PACKAGE_SHA256 = "8bb349a7b3a3ba699df23be804ddd3b3eab810b50b15406894be257859388a84"
BACKBONE_REPOSITORY = "timm/mobilenetv3_small_100.lamb_in1k"
BACKBONE_SHA256 = "46d2c063b18125884c48937afa4c49e18128869e52e8db96df48bf0a4d7ff697"
WEIGHTS_FILE_NAME = "model.safetensors"
NETWORK_TIMEOUT_S = 20


def install_speech_model(language: Language) -> Path:
    """Install Vosk's small model for `language`, unless YONDER_SPEECH_MODEL names another."""
    directory = get_speech_model_directory(language)
    if os.environ.get("YONDER_SPEECH_MODEL") and not directory.is_dir():
        raise SetupError(f"YONDER_SPEECH_MODEL={directory} is not a directory; correct or unset it")
    return _install_model(directory, partial(_download_speech_model, language))


def install_pose_models() -> Path:
    """Install the BlazePose detector and landmark models, trimmed for Yonder."""
    return _install_model(paths.get_pose_models_directory(), _download_pose_models)


def install_teacher_model() -> Path:
    """Install the heavy BlazePose landmark model, trimmed like the one that the robot runs."""
    return _install_model(
        paths.get_cache_directory() / "blazepose-heavy-1", _download_teacher_model
    )


def install_backbone() -> Path:
    """Install the MobileNetV3 weights that `yonder strategy train` uses for videos."""
    return install_pretrained_weights(BACKBONE_REPOSITORY, BACKBONE_SHA256).parent


def install_pretrained_weights(repository: str, sha256: str) -> Path:
    """Install the safetensors file of a Hugging Face `repository`, and return its path."""
    directory = paths.get_cache_directory() / repository.partition("/")[2]
    download_weights = partial(_download_weights, repository, sha256)
    return _install_model(directory, download_weights) / WEIGHTS_FILE_NAME


def _install_model(directory: Path, download_model: Callable[[Path], Path]) -> Path:
    """Create `directory` if it is missing.

    Args:
        directory: The model's final location.
        download_model: Takes a temporary directory, and returns the subdirectory of it into
            which it has put the model.
    """
    if directory.is_dir():
        return directory
    if os.environ.get("YONDER_OFFLINE", "0") not in ("", "0"):
        raise SetupError(
            f"{directory} is missing and YONDER_OFFLINE forbids downloads; unset it, or copy that "
            "directory from a machine that has run `yonder setup`"
        )
    logger.info("Downloading a model into %s", directory)
    directory.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=directory.parent) as temporary_directory:
        download_model(Path(temporary_directory)).rename(directory)
    return directory


def _verify_sha256(path: Path, expected_sha256: str) -> None:
    with path.open("rb") as file:
        actual_sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    if actual_sha256 != expected_sha256:
        raise SetupError(
            f"the downloaded {path.name} has SHA-256 {actual_sha256}, not {expected_sha256}; "
            "try again"
        )


def _download_speech_model(language: Language, temporary_directory: Path) -> Path:
    archive_path = temporary_directory / f"{language.model_name}.zip"
    url = f"{SPEECH_MODELS_URL}/{archive_path.name}"
    try:
        with (
            urllib.request.urlopen(url, timeout=NETWORK_TIMEOUT_S) as response,
            tqdm.wrapattr(
                response, "read", total=SPEECH_MODEL_APPROXIMATE_BYTES, desc="speech model"
            ) as response_with_progress,
            archive_path.open("wb") as file,
        ):
            shutil.copyfileobj(response_with_progress, file)
    except OSError as error:
        cause = getattr(error, "reason", error)  # a URLError wraps the socket's error
        raise SetupError(
            f"the speech model is missing: cannot download {url} ({cause}); try "
            "again, or unpack that file and set YONDER_SPEECH_MODEL to its directory"
        ) from error
    _verify_sha256(archive_path, language.model_sha256)
    with zipfile.ZipFile(archive_path) as archive:
        archive.extractall(temporary_directory)
    return temporary_directory / language.model_name


def _download_pose_models(temporary_directory: Path) -> Path:
    # Imported late, because LiteRT's schema is large and only this download needs it.
    from edge.tools.install.trimming import trim_detector, trim_landmarks

    # pip, because it knows which package index and certificates this machine uses.
    pip_command = [sys.executable, "-m", "pip", "download", f"--dest={temporary_directory}"]
    _run_package_manager(
        [*pip_command, *POSE_WHEEL_PIP_OPTIONS, POSE_WHEEL_REQUIREMENT],
        f"the pose models are missing: pip cannot download {POSE_WHEEL_REQUIREMENT}",
    )
    wheel_path = next(temporary_directory.glob("*.whl"))
    _verify_sha256(wheel_path, POSE_WHEEL_SHA256)
    with zipfile.ZipFile(wheel_path) as wheel:
        detector = wheel.read("mediapipe/modules/pose_detection/pose_detection.tflite")
        landmarks = wheel.read("mediapipe/modules/pose_landmark/pose_landmark_full.tflite")
    model_directory = temporary_directory / "models"
    model_directory.mkdir()
    (model_directory / "detector.tflite").write_bytes(trim_detector(detector))
    (model_directory / "landmarks.tflite").write_bytes(trim_landmarks(landmarks))
    return model_directory


def _download_teacher_model(temporary_directory: Path) -> Path:
    from edge.tools.install.trimming import TEACHER_OUTPUT_INDICES, trim_landmarks

    if shutil.which("npm") is None:
        raise SetupError(f"the teacher model is in the npm package {TEACHER_PACKAGE}; install npm")
    _run_package_manager(
        ["npm", "pack", f"--pack-destination={temporary_directory}", TEACHER_PACKAGE],
        f"the teacher model is missing: npm cannot download {TEACHER_PACKAGE}",
    )
    archive_path = next(temporary_directory.glob("*.tgz"))
    _verify_sha256(archive_path, TEACHER_PACKAGE_SHA256)
    with tarfile.open(archive_path) as archive:
        model_file = archive.extractfile("package/pose_landmark_heavy.tflite")
        assert model_file is not None
        landmarks = trim_landmarks(model_file.read(), TEACHER_OUTPUT_INDICES)
    model_directory = temporary_directory / "models"
    model_directory.mkdir()
    (model_directory / "landmarks.tflite").write_bytes(landmarks)
    return model_directory


def _run_package_manager(command: list[str], failure_message: str) -> None:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        logger.debug("%s failed:\n%s", command, result.stderr)
        last_line = result.stderr.strip().rpartition("\n")[2]
        raise SetupError(f"{failure_message} ({last_line}); check the network and try again")


def _download_weights(repository: str, sha256: str, temporary_directory: Path) -> Path:
    model_directory = temporary_directory / "model"
    try:
        from huggingface_hub import hf_hub_download

        weights_path = hf_hub_download(repository, WEIGHTS_FILE_NAME, local_dir=model_directory)
    except Exception as error:  # huggingface_hub's errors have no common base class
        raise SetupError(
            f"the backbone is missing: cannot download {repository} ({error}); check the "
            "network, and that the `train` extra is installed"
        ) from error
    _verify_sha256(Path(weights_path), sha256)
    return model_directory
