"""Loads real recordings, and splits them by speaker for training and for the benchmark."""

import zlib
from enum import Enum, auto
from pathlib import Path

import numpy as np
import soundfile
import soxr

from edge.common.arrays import Array
from edge.errors import InputError
from edge.voice.audio import INT16_FULL_SCALE, SAMPLE_RATE_HZ

TEST_PERCENT = 25
VALIDATION_PERCENT = 15
ENVELOPE_WINDOW_LENGTH = 320  # 20 ms
SPEECH_ENVELOPE_RATIO = 0.08  # of the envelope's peak; anything lower is not speech


class Split(Enum):
    """Weights are fitted on TRAINING and thresholds on VALIDATION. Figures come from TEST.

    Single words are scarce, so the weights are also fitted on those of VALIDATION.
    """

    TRAINING = auto()
    VALIDATION = auto()
    TEST = auto()


def get_split(path: Path) -> Split:
    """Return the split of a Speech Commands or LibriSpeech file, whose name has its speaker."""
    if path.parent.name == "test-other":
        return Split.TEST
    return _get_speaker_split(path.stem.removeprefix("v1_").replace("-", "_").partition("_")[0])


def _get_speaker_split(speaker: str) -> Split:
    percentile = zlib.crc32(speaker.encode()) % 100
    if percentile < TEST_PERCENT:
        return Split.TEST
    return Split.VALIDATION if percentile < TEST_PERCENT + VALIDATION_PERCENT else Split.TRAINING


def list_recordings(directory: Path, pattern: str, split: Split) -> list[Path]:
    """List the files of `split` that match the glob `pattern`, in a fixed order."""
    return [path for path in sorted(directory.glob(pattern)) if get_split(path) is split]


def list_learner_recordings(directory: Path, split: Split) -> list[Path]:
    """List the sentences of `split` in a clone of speechocean762, except those with "stop".

    Raises:
        InputError: `directory` has no transcripts.
    """
    transcript_paths = sorted(directory.glob("*/text"))
    if not transcript_paths:
        raise InputError(
            f"{directory} has no train/text or test/text; name a clone of "
            "https://github.com/jimbozhang/speechocean762"
        )
    utterance_ids = {
        line.partition("\t")[0]
        for path in transcript_paths
        for line in path.read_text(encoding="utf-8").splitlines()
        if "STOP" not in line
    }
    return [
        path
        for path in sorted(directory.glob("WAVE/*/*.WAV"))
        if path.stem in utterance_ids and _get_speaker_split(path.parent.name) is split
    ]


def load_recording(path: Path) -> Array:
    """Return the first channel as float32 samples that are scaled like int16."""
    samples, sample_rate_hz = soundfile.read(path, dtype="float32", always_2d=True)
    resampled = soxr.resample(samples[:, 0].copy(), sample_rate_hz, SAMPLE_RATE_HZ)
    return np.asarray(resampled * INT16_FULL_SCALE)


def find_speech_span(samples: Array) -> tuple[int, int]:
    """Return the indices of the first and the last sample of speech."""
    padding = (ENVELOPE_WINDOW_LENGTH // 2 + 1, ENVELOPE_WINDOW_LENGTH // 2 - 1)
    sums = np.cumsum(np.pad(np.abs(samples.astype(float)), padding))
    envelope = sums[ENVELOPE_WINDOW_LENGTH:] - sums[:-ENVELOPE_WINDOW_LENGTH]
    speech_indices = np.flatnonzero(envelope >= SPEECH_ENVELOPE_RATIO * envelope.max())
    return int(speech_indices[0]), int(speech_indices[-1])
