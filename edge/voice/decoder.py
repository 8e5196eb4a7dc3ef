"""A thin wrapper around Vosk's recognizer."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from edge.common.arrays import Array
from edge.voice.audio import SAMPLE_RATE_HZ, convert_to_int16
from edge.voice.speech_model import SpeechModel


class DecodedWord(NamedTuple):
    """A word, and the time from its start and its end to the end of the audio decoded so far."""

    text: str
    start_age_s: float
    end_age_s: float

    @property
    def middle_age_s(self) -> float:
        return (self.start_age_s + self.end_age_s) / 2

    def add_age(self, duration_s: float) -> "DecodedWord":
        """Return the word as seen `duration_s` later."""
        return DecodedWord(self.text, self.start_age_s + duration_s, self.end_age_s + duration_s)


class Decoder:
    """Decodes audio at SAMPLE_RATE_HZ with a grammar, or for None with the full vocabulary."""

    def __init__(self, model: SpeechModel, grammar: Sequence[str] | None) -> None:
        import vosk

        arguments = [] if grammar is None else [json.dumps(grammar, ensure_ascii=False)]
        self._recognizer = vosk.KaldiRecognizer(model, SAMPLE_RATE_HZ, *arguments)
        self._recognizer.SetWords(True)  # adds word times to final results
        self._sample_count = 0

    def decode_samples(self, samples: Array) -> list[DecodedWord] | None:
        """Take the next samples. Return the final result if they end an utterance."""
        if self._accept_samples(samples):
            return self._parse_words(self._recognizer.Result())
        return None

    def decode_clip(self, samples: Array) -> list[DecodedWord]:
        """Decode `samples` as one whole utterance, even if they have a pause."""
        self._accept_samples(samples)
        return self.finish_utterance()

    def get_partial_words(self) -> list[str]:
        return str(json.loads(self._recognizer.PartialResult())["partial"]).split()

    def finish_utterance(self) -> list[DecodedWord]:
        """Return the final result without waiting for a pause."""
        return self._parse_words(self._recognizer.FinalResult())

    def _accept_samples(self, samples: Array) -> bool:
        self._sample_count += len(samples)
        return bool(self._recognizer.AcceptWaveform(convert_to_int16(samples).tobytes()))

    def _parse_words(self, result_json: str) -> list[DecodedWord]:
        now_s = self._sample_count / SAMPLE_RATE_HZ
        return [
            DecodedWord(entry["word"], now_s - entry["start"], now_s - entry["end"])
            for entry in json.loads(result_json).get("result", [])
        ]
