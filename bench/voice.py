"""Measures which speech gives which commands, on test speakers, voices and sentences.

With `--tuning`, it uses those that the thresholds and the grammar were tuned on. The stop detector
has learned that split's single words, so they are left out.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench import voices
from bench.tables import print_table
from bench.voices import Background
from edge.commands import Command
from edge.common.arrays import Array
from edge.training.voice.augmentation import shift_pitch
from edge.training.voice.recordings import Split, get_split
from edge.voice.audio import convert_to_int16
from edge.voice.phrases import Phrases
from edge.voice.speech_model import SpeechModel, load_speech_model
from edge.voice.spotter import iter_obeyed_requests
from tests.support import speech

VOICES = {Split.TEST: voices.KOKORO_VOICES, Split.VALIDATION: ("john", "cori", "ljspeech", "rms")}
SENTENCE_FILE_NAMES = {Split.TEST: "test.txt", Split.VALIDATION: "tuning.txt"}
LENGTH_SCALES = (0.9, 1.05, 1.2)
# Each command is mixed with this many samples of each background.
MIXTURE_COUNTS = {Background.CLEAN: 1, Background.MOTOR: 2, Background.TALKER: 2}
STOP_OVER_MOTOR_DB = 5
LOW_GAIN_DB = -30
HIGH_VOICE_SEMITONES = 8


class Trial(NamedTuple):
    """A clip. It succeeds if it gives `expected`, or for None if no motion command stands."""

    measure: str
    samples: Array
    expected: Command | None
    description: str
    phrases: Phrases = Phrases()
    is_moving: bool = False


def iter_command_trials(split: Split, rng: np.random.Generator) -> Iterator[Trial]:
    """Yield every phrase in every voice. The rate and a comma after the name vary."""
    commands, phrases = zip(*Phrases().iter_phrases(), strict=True)
    for voice_index, voice in enumerate(VOICES[split]):
        utterances = [
            (
                phrase.replace(" ", ", " if index % 2 else " ", 1).capitalize() + ".",
                LENGTH_SCALES[index % len(LENGTH_SCALES)],
            )
            for index, phrase in enumerate(phrases, voice_index)
        ]
        clips = voices.synthesize_speech(voice, utterances)
        for command, clip in zip(commands, clips, strict=True):
            for background in Counter(MIXTURE_COUNTS).elements():
                samples = voices.add_background(clip, background, rng, split=split)
                yield Trial(f"Commands heard, {background}", samples, command, f"{voice} {command}")


def iter_sentence_trials(split: Split, rng: np.random.Generator) -> Iterator[Trial]:
    """Yield every sentence in one of the voices."""
    path = Path(__file__).parent / "voice_sentences" / SENTENCE_FILE_NAMES[split]
    for voice_index, voice in enumerate(VOICES[split]):
        texts = path.read_text().splitlines()[voice_index :: len(VOICES[split])]
        for text, clip in zip(texts, voices.synthesize_sentences(voice, texts), strict=True):
            for background in Background:
                samples = voices.add_background(clip, background, rng, split=split)
                measure = f"Other sentences that leave no motion command, {background}"
                yield Trial(measure, samples, None, f"{voice}: {text}")


def iter_spliced_trials(split: Split, rng: np.random.Generator) -> Iterator[Trial]:
    for name, command in product(
        ("computer", "jarvis"), (Command.GO, Command.STOP, Command.LEFT, Command.RIGHT)
    ):
        phrases = Phrases(**{command.value: (f"{name} {command}",)})
        command_paths = [
            path for path in speech.list_word_clips(command) if get_split(path) is split
        ]
        for paths in zip(speech.list_word_clips(name)[1::2], command_paths, strict=False):
            phrase = np.concatenate([speech.load_word(path) for path in paths])
            samples = voices.add_background(phrase, Background.CLEAN, rng, split=split)
            yield Trial(
                "Spliced real phrases heard", samples, command, f"{name} {command}", phrases
            )


def iter_stop_trials(split: Split, rng: np.random.Generator) -> Iterator[Trial]:
    add_background = partial(voices.add_background, rng=rng, split=split)
    for index, word in enumerate(voices.load_stop_words(split)):
        clean = add_background(word, Background.CLEAN)
        clips_by_condition = {
            "clean": clean,
            f"{STOP_OVER_MOTOR_DB} dB above a motor": add_background(
                word, Background.MOTOR, signal_to_noise_db=STOP_OVER_MOTOR_DB
            ),
            "with a talker": add_background(word, Background.TALKER),
            f"at {LOW_GAIN_DB} dB gain": convert_to_int16(clean * 10 ** (LOW_GAIN_DB / 20)),
            f"{HIGH_VOICE_SEMITONES} semitones higher": add_background(
                shift_pitch(word, HIGH_VOICE_SEMITONES), Background.CLEAN
            ),
        }
        for condition, samples in clips_by_condition.items():
            # Without the last two seconds, a stop that is heard too late counts as missed.
            samples = samples[: -2 * speech.SAMPLE_RATE_HZ]
            measure = f'Real "stop" heard, {condition}'
            yield Trial(measure, samples, Command.STOP, f"clip {index}", is_moving=True)


def iter_trials(split: Split) -> Iterator[Trial]:
    rng = np.random.default_rng(3)
    yield from iter_command_trials(split, rng)
    yield from iter_sentence_trials(split, rng)
    if split is Split.TEST:
        yield from iter_stop_trials(split, rng)
        yield from iter_spliced_trials(split, rng)


def list_obeyed_commands(
    model: SpeechModel, phrases: Phrases, samples: Array, *, is_moving: bool
) -> list[Command]:
    """Return the commands that `yonder listen` would print."""
    requests = speech.recognize_commands(model, phrases, samples, is_moving=is_moving)
    return [request.command for request in iter_obeyed_requests(requests, is_moving=is_moving)]


def run_trial(model: SpeechModel, trial: Trial) -> bool:
    """Return whether the last command is the expected one. A false stop fails a motion command."""
    commands = list_obeyed_commands(model, trial.phrases, trial.samples, is_moving=trial.is_moving)
    last_command = commands[-1] if commands else None
    has_succeeded = last_command is trial.expected or (
        trial.expected is None and last_command is Command.STOP
    )
    if not has_succeeded:
        print(f"{trial.measure}; {trial.description}: got {', '.join(commands) or 'nothing'}")
    return has_succeeded


def measure_false_alarms(model: SpeechModel, name: str, clips: list[Array]) -> dict[str, object]:
    commands = [
        command
        for clip in clips
        for command in list_obeyed_commands(model, Phrases(), clip, is_moving=True)
    ]
    stop_count = commands.count(Command.STOP)
    duration_min = sum(len(clip) for clip in clips) / speech.SAMPLE_RATE_HZ / 60
    return {
        f"Motion commands in {duration_min:.1f} minutes of {name}": len(commands) - stop_count,
        f"Stops in those {name}, while moving": stop_count,
    }


def main() -> None:
    split = Split.VALIDATION if "--tuning" in sys.argv else Split.TEST
    model = load_speech_model(speech.MODEL_DIRECTORY)
    outcomes_by_measure: dict[str, list[bool]] = {}
    for trial in iter_trials(split):
        outcomes_by_measure.setdefault(trial.measure, []).append(run_trial(model, trial))
    results: dict[str, object] = {
        measure: f"{sum(outcomes)} of {len(outcomes)}"
        for measure, outcomes in outcomes_by_measure.items()
    }
    results |= measure_false_alarms(model, "audiobooks", voices.load_audiobook_clips(split))
    results |= measure_false_alarms(model, "learners' sentences", voices.load_learner_clips(split))
    print_table([{"Measure": name, "Result": value} for name, value in results.items()])


if __name__ == "__main__":
    main()
