"""Tells a phrase from a near miss that the grammar lacks, such as "robot resist me"."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from itertools import takewhile

from edge.common.arrays import Array
from edge.voice.audio import split_into_frames
from edge.voice.decoder import Decoder
from edge.voice.languages.language import Language
from edge.voice.speech_model import SpeechModel

# The prior odds of the phrase against its rival. The rival must fit the audio this much better.
PHRASE_WEIGHT = 3000
# Vosk's cache of the full vocabulary's graph grows by up to 1.5 MB with each phrase.
MAX_DECODER_USE_COUNT = 50
LEVEL_FRAME_LENGTH = 800  # 50 ms
MAX_QUIET_POWER_RATIO = 1e-3  # of the clip's first and last frames, relative to its loudest


class Transcriber:
    """Decodes clips with the full vocabulary, for any number of threads."""

    def __init__(self, model: SpeechModel) -> None:
        self._model = model
        self._lock = threading.Lock()
        self._decoder: Decoder | None = None
        self._use_count = 0

    def transcribe_clip(self, samples: Array) -> list[str]:
        with self._lock:
            if self._decoder is None or self._use_count == MAX_DECODER_USE_COUNT:
                self._decoder = Decoder(self._model, None)
                self._use_count = 0
            self._use_count += 1
            return [word.text for word in self._decoder.decode_clip(samples)]


@lru_cache(maxsize=1)
def get_transcriber(model: SpeechModel) -> Transcriber:
    """Return a shared transcriber, because a decoder's first clip takes five times as long."""
    return Transcriber(model)


class PhraseVerifier:
    """Transcribes a phrase with the full vocabulary, then decides between the two readings."""

    def __init__(self, model: SpeechModel, language: Language) -> None:
        self._model = model
        self._language = language

    def is_near_miss(self, phrase_words: Sequence[str], samples: Array) -> bool:
        """Whether `samples`, in which `phrase_words` were recognized, clearly hold other words."""
        words = get_transcriber(self._model).transcribe_clip(samples)
        name, *instruction = phrase_words
        has_other_instruction = words[-len(instruction) :] != instruction
        if name not in words and has_other_instruction and _has_quiet_background(samples):
            # The full vocabulary often misses a name, as in "row but resist me".
            words = [name, *words[-len(instruction) :]]
        # Words before the name are judged by their level.
        name_index = words.index(name) if name in words else 0
        if not self._is_plausible_rival(words[name_index:], phrase_words):
            return False
        phrase = " ".join(phrase_words)
        decoder = Decoder(self._model, [" ".join(words), *[phrase] * PHRASE_WEIGHT])
        return phrase not in " ".join(word.text for word in decoder.decode_clip(samples))

    def _is_plausible_rival(self, words: Sequence[str], phrase_words: Sequence[str]) -> bool:
        """Whether one word is replaced or inserted. With more, the transcript is unreliable."""
        prefix_length = _count_equal_words(words, phrase_words)
        suffix_length = _count_equal_words(words[::-1], phrase_words[::-1])
        if len(phrase_words) in (prefix_length, suffix_length):
            return False  # words beside the phrase are judged by their level
        if len(words) == len(phrase_words):
            variants = self._language.list_accepted_variants(phrase_words[prefix_length])
            if words[prefix_length] in variants:
                return False
        return len(phrase_words) <= len(words) <= prefix_length + suffix_length + 1


def _has_quiet_background(samples: Array) -> bool:
    powers = split_into_frames(samples, LEVEL_FRAME_LENGTH, LEVEL_FRAME_LENGTH).var(axis=1)
    return bool(len(powers) and powers[[0, -1]].max() < MAX_QUIET_POWER_RATIO * powers.max())


def _count_equal_words(first: Sequence[str], second: Sequence[str]) -> int:
    """Return the length of the common prefix."""
    return len(list(takewhile(bool, map(str.__eq__, first, second))))
