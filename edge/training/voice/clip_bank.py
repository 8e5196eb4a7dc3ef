"""The spectra of all training audio, from which both nets draw their windows."""

import logging
from collections.abc import Iterable, Iterator
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge.common.arrays import Array
from edge.errors import InputError
from edge.training.voice import augmentation
from edge.training.voice.recordings import (
    Split,
    find_speech_span,
    list_learner_recordings,
    list_recordings,
    load_recording,
)
from edge.training.voice.synthesis import synthesize_with_random_voice
from edge.voice.audio import count_samples
from edge.voice.languages.english import ENGLISH
from edge.voice.phrases import Phrases
from edge.voice.stop_features import FRAME_LENGTH, HOP_LENGTH, compute_band_powers

logger = logging.getLogger(__name__)

STOP_TEXTS = ("Stop!", "Stop.", "stop", "Stop?", "Robot, stop!", "No, stop!", "please stop")
SENTENCE_WORD_COUNT = 12
SYNTHETIC_CLIP_COUNT = 400  # of each kind
NOISE_CLIP_COUNT = 400
NOISE_DURATION_S = 4.0
MOTOR_NOISE_PROBABILITY = 0.6
REVERBERATION_PROBABILITY = 0.4
HIGH_VOICE_PROBABILITY = 0.3
USUAL_PITCH_RANGE_SEMITONES = (-3, 3)
HIGH_PITCH_RANGE_SEMITONES = (3, 10)
MARGIN_RANGE_S = (0.03, 0.2)  # of the recording's own background, kept around the speech
EXCLUDED_DIRECTORY_NAME = "heysavant"  # the one part of the Precise data that is not public domain


class ClipKind(IntEnum):
    REAL_STOP = 0
    SYNTHETIC_STOP = 1
    REAL_WORD = 2
    OTHER_RECORDING = 3
    READ_SPEECH = 4
    SYNTHETIC_PHRASE = 5
    SYNTHETIC_SENTENCE = 6
    NOISE = 7
    LEARNER_SPEECH = 8


VARIANT_COUNTS = {
    ClipKind.REAL_STOP: 40,
    ClipKind.SYNTHETIC_STOP: 4,
    ClipKind.REAL_WORD: 12,
    ClipKind.OTHER_RECORDING: 3,
    ClipKind.READ_SPEECH: 14,
    ClipKind.SYNTHETIC_PHRASE: 3,
    ClipKind.SYNTHETIC_SENTENCE: 2,
    ClipKind.LEARNER_SPEECH: 1,
}


class SpeechSources(NamedTuple):
    """The directories of real recordings.

    Attributes:
        speech_directory: Holds speech-commands/WORD/*.flac and librispeech/SUBSET/*.flac.
        negatives_directory: Holds WAV files without "stop", at any depth.
        learner_directory: A clone of speechocean762, which holds sentences by learners of English.
    """

    speech_directory: Path
    negatives_directory: Path | None = None
    learner_directory: Path | None = None


class ClipBank(NamedTuple):
    """Clips whose speech has unit variance. All but `band_powers` have one value for each clip.

    Attributes:
        band_powers: The frames of all clips in sequence, with shape (frame, band).
        speech_lengths: The number of frames up to the end of the speech, without reverberation.
    """

    band_powers: Array
    kinds: Array
    start_indices: Array
    lengths: Array
    speech_lengths: Array

    def cut_windows(
        self,
        clip_indices: Array,
        end_frames: Array,
        frame_count: int,
        time_scales: Array | float = 1.0,
    ) -> Array:
        """Return band powers of shape (window, frame, band), which are zero outside the clip.

        Args:
            time_scales: Clip frames for each window frame; broadcast to (window, frame).
        """
        steps = np.broadcast_to(time_scales, (len(clip_indices), frame_count))
        ages = np.cumsum(steps, axis=1)[:, ::-1]
        frames = np.rint(end_frames[:, None] - ages).astype(int)
        is_inside = (frames >= 0) & (frames < self.lengths[clip_indices, None])
        rows = self.start_indices[clip_indices, None] + frames * is_inside
        return np.asarray(self.band_powers[rows] * is_inside[..., None])

    def draw_windows(
        self, kind: ClipKind, count: int, frame_count: int, rng: np.random.Generator
    ) -> Array:
        """Return `count` random windows from the clips of `kind`."""
        clip_indices = rng.choice(np.flatnonzero(self.kinds == kind), count)
        lengths = self.lengths[clip_indices]
        end_frames = rng.integers(np.minimum(frame_count, lengths - 1), lengths)
        return self.cut_windows(clip_indices, end_frames, frame_count)


class _Clip(NamedTuple):
    kind: ClipKind
    band_powers: Array
    speech_length: int


def build_clip_bank(directories: SpeechSources, effort: float, seed: int) -> ClipBank:
    """Load the training speakers, synthesize more speech, and augment all of it.

    Raises:
        InputError: A directory lacks one of the kinds of recording.
    """
    rng = np.random.default_rng(seed)
    clips = list(_iter_noise_clips(_scale_count(NOISE_CLIP_COUNT, effort), rng))
    sources = _load_real_speech(directories)
    sources |= _synthesize_speech(_scale_count(SYNTHETIC_CLIP_COUNT, effort), rng)
    for kind, recordings in sources.items():
        logger.info("augmenting the clips of kind %s", kind.name)
        for samples in recordings:
            clips += _iter_variants(kind, samples, _scale_count(VARIANT_COUNTS[kind], effort), rng)
    lengths = np.array([len(clip.band_powers) for clip in clips])
    return ClipBank(
        band_powers=np.concatenate([clip.band_powers for clip in clips]),
        kinds=np.array([clip.kind for clip in clips]),
        start_indices=np.cumsum(lengths) - lengths,
        lengths=lengths,
        speech_lengths=np.array([clip.speech_length for clip in clips]),
    )


def _scale_count(count: int, effort: float) -> int:
    return max(round(count * effort), 1)


def _load_real_speech(directories: SpeechSources) -> dict[ClipKind, Iterable[Array]]:
    directory, negatives_directory, learner_directory = directories
    words = [
        path
        for split in (Split.TRAINING, Split.VALIDATION)
        for path in list_recordings(directory, "speech-commands/*/*.flac", split)
    ]
    paths = {
        ClipKind.REAL_STOP: [path for path in words if path.parent.name == "stop"],
        ClipKind.REAL_WORD: [path for path in words if path.parent.name != "stop"],
        ClipKind.READ_SPEECH: list_recordings(directory, "librispeech/*/*.flac", Split.TRAINING),
    }
    if missing_kinds := [kind.name.lower() for kind in paths if not paths[kind]]:
        raise InputError(
            f"{directory} has no training recordings of kind {', '.join(missing_kinds)}; it must "
            "hold speech-commands/WORD/*.flac and librispeech/SUBSET/*.flac"
        )
    if negatives_directory:
        paths[ClipKind.OTHER_RECORDING] = [
            path
            for path in sorted(negatives_directory.rglob("*.wav"))
            if EXCLUDED_DIRECTORY_NAME not in path.parts
        ]
    if learner_directory:
        paths[ClipKind.LEARNER_SPEECH] = list_learner_recordings(learner_directory, Split.TRAINING)
    return {kind: map(load_recording, kind_paths) for kind, kind_paths in paths.items()}


def _synthesize_speech(count: int, rng: np.random.Generator) -> dict[ClipKind, Iterable[Array]]:
    vocabulary = [*ENGLISH.common_words, *ENGLISH.stop_distractor_words * 3]
    phrases = [phrase for _, phrase in Phrases().iter_phrases() if "stop" not in phrase]
    texts: dict[ClipKind, Iterable[str]] = {
        ClipKind.SYNTHETIC_STOP: rng.choice(STOP_TEXTS, count),
        ClipKind.SYNTHETIC_PHRASE: rng.choice(phrases * 30 + vocabulary, count),
        ClipKind.SYNTHETIC_SENTENCE: map(
            " ".join, rng.choice(vocabulary, (count, SENTENCE_WORD_COUNT))
        ),
    }
    return {
        kind: (synthesize_with_random_voice(text, rng) for text in kind_texts)
        for kind, kind_texts in texts.items()
    }


def _iter_noise_clips(count: int, rng: np.random.Generator) -> Iterator[_Clip]:
    for _ in range(count):
        is_motor = rng.random() < MOTOR_NOISE_PROBABILITY
        generate_noise = (
            augmentation.generate_motor_noise if is_motor else augmentation.generate_colored_noise
        )
        band_powers = compute_band_powers(generate_noise(count_samples(NOISE_DURATION_S), rng))
        yield _Clip(ClipKind.NOISE, band_powers, len(band_powers))


def _iter_variants(
    kind: ClipKind, recording: Array, count: int, rng: np.random.Generator
) -> Iterator[_Clip]:
    if len(recording) < FRAME_LENGTH or not recording.any():
        return
    start_index, end_index = find_speech_span(recording)
    recording = recording / recording[start_index : end_index + 1].std()
    for _ in range(count):
        margin_length = count_samples(rng.uniform(*MARGIN_RANGE_S))
        first_index = max(start_index - margin_length, 0)
        cropped = recording[first_index : end_index + margin_length]
        is_high = rng.random() < HIGH_VOICE_PROBABILITY
        pitch_range = HIGH_PITCH_RANGE_SEMITONES if is_high else USUAL_PITCH_RANGE_SEMITONES
        samples = augmentation.shift_pitch(cropped, rng.uniform(*pitch_range))
        speech_length = round((end_index - first_index) * len(samples) / len(cropped) / HOP_LENGTH)
        if rng.random() < REVERBERATION_PROBABILITY:
            samples = augmentation.add_reverberation(samples, rng)
        yield _Clip(kind, compute_band_powers(np.pad(samples, (0, FRAME_LENGTH))), speech_length)
