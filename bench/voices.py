"""Audio for the voice benchmark: synthetic speech, and background noise.

All audio is mono int16 at `speech.SAMPLE_RATE_HZ`.
"""

import hashlib
import json
import subprocess
from collections.abc import Sequence
from enum import StrEnum
from functools import cache
from itertools import cycle

import numpy as np
import soundfile
from huggingface_hub import hf_hub_download

from edge.common.arrays import Array
from edge.training.voice import synthesis
from edge.training.voice.recordings import Split, list_learner_recordings, list_recordings
from edge.voice.audio import convert_to_int16
from tests.support import data, speech

PIPER_REPOSITORY = "rhasspy/piper-voices"
PIPER_MODEL_PATHS_BY_VOICE = {
    "ljspeech": "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "john": "en/en_US/john/medium/en_US-john-medium.onnx",
    "cori": "en/en_GB/cori/high/en_GB-cori-high.onnx",
}
KOKORO_REPOSITORY = "onnx-community/Kokoro-82M-v1.0-ONNX"
KOKORO_VOICES = ("af_heart", "am_michael", "bf_emma", "bm_george", "af_sarah", "am_puck")
# The Makefile creates this virtual environment, and puts Kokoro's voice files in it.
PIPER_DIRECTORY = data.REPOSITORY_ROOT / ".cache/piper"
PIPER_SCRIPT = """
import json, sys, wave
from piper_tts import PiperVoice, SynthesisConfig
voice = PiperVoice.load(sys.argv[1])
for text, length_scale, path in json.load(sys.stdin):
    with wave.open(path, "wb") as file:
        voice.synthesize_wav(text, file, SynthesisConfig(length_scale=length_scale))
"""
KOKORO_SCRIPT = """
import json, sys, wave
import numpy as np, onnxruntime
from piper_tts.phonemize_espeak import EspeakPhonemizer
model_path, tokenizer_path, voice_path, accent = sys.argv[1:]
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(model_path, options)
vocabulary = json.load(open(tokenizer_path))["model"]["vocab"]
styles = np.fromfile(voice_path, np.float32).reshape(-1, 1, 256)
phonemizer = EspeakPhonemizer()
for text, length_scale, path in json.load(sys.stdin):
    phonemes = " ".join(map("".join, phonemizer.phonemize(accent, text)))
    tokens = [vocabulary[phoneme] for phoneme in phonemes if phoneme in vocabulary]
    speed = np.float32([1 / length_scale])
    inputs = {"input_ids": [[0, *tokens, 0]], "style": styles[len(tokens)], "speed": speed}
    samples = session.run(None, inputs)[0]
    with wave.open(path, "wb") as file:
        file.setparams((1, 2, 24000, 0, "NONE", ""))
        file.writeframes((samples.clip(-1, 1) * 32767).astype(np.int16).tobytes())
"""

SENTENCE_LENGTH_SCALE = 1.05
PAUSE_MARK = " | "
PAUSE_DURATIONS_S = (0.2, 0.5, 0.9, 1.5)

LEARNER_CLIP_STEP = 8

LEADING_SILENCE_S = 2
TRAILING_SILENCE_S = 3
SIGNAL_TO_NOISE_DB = 10
MOTOR_FREQUENCY_RANGE_HZ = (90, 240)
MOTOR_HARMONIC_COUNT = 19


class Background(StrEnum):
    """The noise that is mixed with a phrase: none, another speaker, or the robot's motors."""

    CLEAN = "clean"
    TALKER = "talker"
    MOTOR = "motor"


def synthesize_speech(voice: str, utterances: Sequence[tuple[str, float]]) -> list[Array]:
    """Synthesize each (text, length scale), where a scale above 1 is slower. Results are cached.

    Args:
        voice: A voice of Piper, Kokoro or Flite.
    """
    cache_directory = data.CACHE_DIRECTORY / voice
    cache_directory.mkdir(parents=True, exist_ok=True)
    paths = {}
    for utterance in utterances:
        digest = hashlib.sha256(repr(utterance).encode()).hexdigest()
        paths[utterance] = cache_directory / f"{digest[:16]}.wav"
    jobs = [(*utterance, path) for utterance, path in paths.items() if not path.exists()]
    if voice in synthesis.FLITE_VOICES:
        for text, length_scale, path in jobs:
            samples = convert_to_int16(synthesis.synthesize_with_flite(text, voice, length_scale))
            soundfile.write(path, samples, speech.SAMPLE_RATE_HZ)
    elif jobs:
        subprocess.run(
            [PIPER_DIRECTORY / "bin/python", "-c", *_prepare_script_arguments(voice)],
            input=json.dumps(jobs, default=str),
            text=True,
            check=True,
        )
    return [speech.load_word(paths[utterance]) for utterance in utterances]


def _prepare_script_arguments(voice: str) -> list[str]:
    """Download the voice's model, and return the synthesis script with its arguments."""
    if voice in KOKORO_VOICES:
        return [
            KOKORO_SCRIPT,
            hf_hub_download(KOKORO_REPOSITORY, "onnx/model.onnx"),
            hf_hub_download(KOKORO_REPOSITORY, "tokenizer.json"),
            str(PIPER_DIRECTORY / f"voices/{voice}.bin"),
            "en-us" if voice.startswith("a") else "en",
        ]
    model_path = PIPER_MODEL_PATHS_BY_VOICE[voice]
    # Piper expects the voice's config beside the model.
    hf_hub_download(PIPER_REPOSITORY, model_path + ".json")
    return [PIPER_SCRIPT, hf_hub_download(PIPER_REPOSITORY, model_path)]


def synthesize_sentences(voice: str, texts: Sequence[str]) -> list[Array]:
    """Synthesize texts in which PAUSE_MARK stands for each of PAUSE_DURATIONS_S in turn."""
    parts_by_text = [text.split(PAUSE_MARK) for text in texts]
    utterances = [(part, SENTENCE_LENGTH_SCALE) for parts in parts_by_text for part in parts]
    clips = iter(synthesize_speech(voice, utterances))
    pause_durations_s = cycle(PAUSE_DURATIONS_S)
    sentences = []
    for parts in parts_by_text:
        segments = [next(clips)]
        for _ in parts[1:]:
            segments += [speech.generate_room_noise(next(pause_durations_s)), next(clips)]
        sentences.append(np.concatenate(segments))
    return sentences


@cache
def load_audiobook_clips(split: Split) -> list[Array]:
    """Load LibriSpeech recordings: real continuous speech with no commands in it."""
    paths = list_recordings(data.DATA_DIRECTORY / "speech", "librispeech/*/*.flac", split)
    return [soundfile.read(path, dtype="int16")[0] for path in paths]


def load_learner_clips(split: Split) -> list[Array]:
    """Load sentences by learners of English, half of them children, if they have been fetched."""
    directory = data.FETCHED_DIRECTORY / "speechocean762"
    paths = list_learner_recordings(directory, split) if directory.is_dir() else []
    return [soundfile.read(path, dtype="int16")[0] for path in paths[::LEARNER_CLIP_STEP]]


def load_stop_words(split: Split) -> list[Array]:
    """Load the real recordings of "stop" by the speakers of `split`."""
    paths = list_recordings(data.DATA_DIRECTORY / "speech", "speech-commands/stop/*.flac", split)
    return [speech.load_word(path) for path in paths]


def add_background(
    phrase: Array,
    background: Background,
    rng: np.random.Generator,
    *,
    split: Split,
    signal_to_noise_db: float = SIGNAL_TO_NOISE_DB,
) -> Array:
    """Pad `phrase` with room noise, and add `background` throughout, with a talker of `split`."""
    samples = np.concatenate(
        [
            speech.generate_room_noise(LEADING_SILENCE_S),
            phrase,
            speech.generate_room_noise(TRAILING_SILENCE_S),
        ]
    )
    match background:
        case Background.CLEAN:
            return samples
        case Background.TALKER:
            clips = load_audiobook_clips(split)
            clip = clips[rng.integers(len(clips))]
            noise = np.resize(np.roll(clip, rng.integers(len(clip))), len(samples)).astype(float)
        case Background.MOTOR:
            noise = _synthesize_motor_noise(len(samples), rng)
    noise_gain = phrase.std() / noise.std() / 10 ** (signal_to_noise_db / 20)
    return convert_to_int16(samples + noise * noise_gain)


def _synthesize_motor_noise(sample_count: int, rng: np.random.Generator) -> Array:
    """Return a gearbox's harmonics, with a slightly varying speed, over low-pass noise."""
    times_s = np.arange(sample_count) / speech.SAMPLE_RATE_HZ
    modulated_times_s = times_s + 0.003 * np.sin(5 * times_s)
    revolutions = rng.uniform(*MOTOR_FREQUENCY_RANGE_HZ) * modulated_times_s
    harmonics = sum(
        np.sin(2 * np.pi * order * revolutions) * rng.random() / order**0.5
        for order in range(1, MOTOR_HARMONIC_COUNT + 1)
    )
    return harmonics + np.convolve(rng.standard_normal(sample_count), np.ones(4) / 2, "same")
