"""The slow stage of speech recognition: noise suppression, Vosk, and the rules for commands."""

from collections.abc import Callable, Sequence
from functools import partial

from edge.commands import CommandRequest
from edge.common.arrays import Array
from edge.voice.addressing import TimedWord, find_prominent_words
from edge.voice.decoder import DecodedWord, Decoder
from edge.voice.enhancement import OUTPUT_DELAY_S, SpeechEnhancer
from edge.voice.grammar import build_grammar
from edge.voice.history import AudioHistory
from edge.voice.languages.language import Language
from edge.voice.matching import PhraseMatcher
from edge.voice.phrases import Phrases
from edge.voice.second_pass import SecondPass
from edge.voice.segmenter import AudioSegment
from edge.voice.speech_model import SpeechModel, is_word_in_vocabulary, validate_phrase_words
from edge.voice.utterance import Transcript, UtteranceTracker
from edge.voice.verification import PhraseVerifier

# A word's level is measured without its ends, which can overlap the neighboring words.
WORD_MARGIN_S = 0.12
WORD_MARGIN_FRACTION = 0.35
RECENT_AUDIO_DURATION_S = 3.5


class PhraseRecognizer:
    """Converts the segments of one stream to command requests, whose times are stream times.

    Args:
        model: From `load_speech_model`. Several recognizers may share one.
        transcript_handler: Receives every utterance, whether or not it is a command.

    Attributes:
        is_verifying: Clear it on a board that is too slow to decode with the full vocabulary.

    Raises:
        InputError: A phrase has a word that the model does not know.
    """

    def __init__(
        self,
        model: SpeechModel,
        phrases: Phrases,
        language: Language,
        transcript_handler: Callable[[Transcript], None] | None = None,
    ) -> None:
        validate_phrase_words(model, phrases)
        is_known_word = partial(is_word_in_vocabulary, model)
        self._decoder = Decoder(
            model, build_grammar(phrases, language, is_known_word, is_strict=True)
        )
        lenient_grammar = build_grammar(phrases, language, is_known_word, is_strict=False)
        self._second_pass = SecondPass(partial(Decoder, model, lenient_grammar))
        self._verifier = PhraseVerifier(model, language)
        self.is_verifying = True
        self._matcher = PhraseMatcher(phrases, language)
        self._enhancer = SpeechEnhancer()
        self._history = AudioHistory()
        self._tracker = UtteranceTracker(phrases, language, self._history, self, transcript_handler)
        self._now_s = 0.0

    def process_segment(self, segment: AudioSegment) -> list[CommandRequest]:
        """Take the next segment, and return the requests that it completes."""
        if len(segment.samples) == 0:
            return self.finish_utterance()
        self._now_s = segment.end_time_s
        self._history.add_segment(segment)
        self._second_pass.add_samples(segment.samples)
        words = self._decoder.decode_samples(self._enhancer.enhance_samples(segment.samples))
        if words is not None:
            return self._process_final_result(words)
        partial_words = self._decoder.get_partial_words()
        if self._tracker.is_final_result_due(partial_words, self._now_s):
            return self.finish_utterance()
        return self._tracker.process_partial_result(partial_words, self._now_s)

    def finish_utterance(self) -> list[CommandRequest]:
        """End the current utterance without waiting for a pause."""
        return self._process_final_result(self._decoder.finish_utterance())

    def skip_audio(self, end_time_s: float) -> list[CommandRequest]:
        """Continue at `end_time_s` without the segments before it. Return what must be undone."""
        self._decoder.finish_utterance()
        requests = self._tracker.process_gap(self._now_s, end_time_s)
        self._now_s = end_time_s
        return requests

    def get_recent_samples(self) -> Array:
        """Return the last RECENT_AUDIO_DURATION_S that passed the energy gate."""
        return self._second_pass.get_recent_samples(RECENT_AUDIO_DURATION_S)

    def measure_context_db(self, words: Sequence[TimedWord]) -> tuple[float, float]:
        """Return the speaker's levels just before and just after `words`, relative to them."""
        return self._second_pass.measure_context_db(*self._get_ages_s(words))

    def is_near_miss(self, words: Sequence[TimedWord]) -> bool:
        """Whether the full vocabulary clearly finds other words in the audio of `words`."""
        return self.is_verifying and self._verifier.is_near_miss(
            [word.text for word in words], self._second_pass.cut_phrase(*self._get_ages_s(words))
        )

    def _get_ages_s(self, words: Sequence[TimedWord]) -> tuple[float, float]:
        return self._now_s - words[0].start_time_s, self._now_s - words[-1].end_time_s

    def _process_final_result(self, decoded_words: list[DecodedWord]) -> list[CommandRequest]:
        words = [self._measure_word(word) for word in self._revise_words(decoded_words)]
        return self._tracker.process_final_result(words, self._now_s)

    def _measure_word(self, word: DecodedWord) -> TimedWord:
        start_time_s = self._now_s - word.start_age_s
        end_time_s = self._now_s - word.end_age_s
        margin_s = min(WORD_MARGIN_S, WORD_MARGIN_FRACTION * (end_time_s - start_time_s))
        level_db = self._history.measure_level_db(start_time_s + margin_s, end_time_s - margin_s)
        return TimedWord(word.text, start_time_s, end_time_s, level_db)

    def _revise_words(self, words: list[DecodedWord]) -> list[DecodedWord]:
        """Return the words of a second pass if only they hold a phrase, and otherwise `words`."""
        words = [word.add_age(OUTPUT_DELAY_S) for word in words]
        if not words or self._has_phrase(words):
            return words
        if speaker_words := self._decode_speaker(words):
            return _replace_words(words, speaker_words)
        lowered_words = self._second_pass.decode_high_voice(words)
        return lowered_words if self._has_phrase(lowered_words) else words

    def _decode_speaker(self, words: list[DecodedWord]) -> list[DecodedWord]:
        """Return the nearest speaker's words without the background, if they hold a phrase."""
        timed_words = [self._measure_word(word) for word in words]
        prominent_words = find_prominent_words(timed_words, self._tracker.earlier_words)
        texts = [word.text for word in prominent_words]
        if not prominent_words or self._matcher.has_refusal(texts):
            return []
        start_age_s = self._now_s - prominent_words[0].start_time_s
        speaker_words = self._second_pass.decode_speaker(start_age_s)
        has_match = self._matcher.find_all_matches([word.text for word in speaker_words])
        return speaker_words if has_match else []

    def _has_phrase(self, words: list[DecodedWord]) -> bool:
        return bool(self._matcher.find_matches([word.text for word in words]))


def _replace_words(words: list[DecodedWord], new_words: list[DecodedWord]) -> list[DecodedWord]:
    """Put `new_words` in the place of the `words` whose middle lies in their interval."""
    return [
        *(word for word in words if word.middle_age_s > new_words[0].start_age_s),
        *new_words,
        *(word for word in words if word.middle_age_s < new_words[-1].end_age_s),
    ]
