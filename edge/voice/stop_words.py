"""Reports the stop words that Vosk recognizes, if the stop detector has not ruled them out."""

from collections.abc import Sequence

from edge.commands import Command, CommandRequest, RecognitionStage
from edge.voice.addressing import TimedWord
from edge.voice.history import AudioHistory
from edge.voice.languages.language import Language
from edge.voice.phrases import Phrases
from edge.voice.stop_detector import AFTER_NAME_LOGIT, SIMILAR_WORD_LOGIT, STOP_WORD_LOGIT

# A word appears in a partial result at most this long after its end.
MAX_PARTIAL_DELAY_S = 0.7
# The detector's score peaks at most this long after the end of a word.
MAX_DETECTOR_DELAY_S = 0.3
# When the detector's score for "stop" peaks, relative to the end of the name before it.
STOP_AFTER_NAME_RANGE_S = (0.2, 0.8)


class StopWordTracker:
    """Covers the words that the stop detector scored too low to stop the robot by itself."""

    def __init__(self, phrases: Phrases, language: Language, history: AudioHistory) -> None:
        split_phrases = [
            phrase.split() for command, phrase in phrases.iter_phrases() if command is Command.STOP
        ]
        # The names whose stop phrase the detector can complete.
        self._names = {
            words[0]
            for words in split_phrases
            if language.has_stop_detector and words[1:] == [language.stop_words[0]]
        }
        self._language = language
        self._history = history
        self._words: list[str] = []
        self._pending_word = ""
        self._pending_time_s = 0.0

    def process_partial_result(self, words: Sequence[str], now_s: float) -> list[CommandRequest]:
        """Return a request when a word is new, or once the detector confirms a recent one."""
        language = self._language
        candidates = (*language.stop_words, *language.words_similar_to_stop)
        stop_words = [word for word in words if word in candidates]
        if stop_words != self._words[: len(stop_words)]:
            self._pending_word = stop_words[-1]
            self._pending_time_s = now_s
        self._words = stop_words
        if now_s - self._pending_time_s > MAX_PARTIAL_DELAY_S:
            self._pending_word = ""
        if not self._pending_word:
            return []
        logit = self._history.get_stop_logit(self._pending_time_s - MAX_PARTIAL_DELAY_S, now_s)
        requests = self._confirm_word(self._pending_word, logit, now_s)
        if requests:
            self._pending_word = ""
        return requests

    def process_final_result(self, words: Sequence[TimedWord]) -> list[CommandRequest]:
        """Return a request for each confirmed word, also if a partial result has reported it."""
        self._words = []
        self._pending_word = ""
        requests = []
        for word in words:
            end_time_s = word.end_time_s
            logit = self._history.get_stop_logit(
                word.start_time_s, end_time_s + MAX_DETECTOR_DELAY_S
            )
            requests += self._confirm_word(word.text, logit, end_time_s)
        return requests

    def find_misheard_stop_phrases(self, words: Sequence[TimedWord]) -> list[CommandRequest]:
        """Return a stop for each name after which only the detector has heard "stop"."""
        requests = []
        for word in words:
            start_time_s, end_time_s = (
                word.end_time_s + delay for delay in STOP_AFTER_NAME_RANGE_S
            )
            if word.text in self._names and (
                self._history.get_stop_logit(start_time_s, end_time_s) >= AFTER_NAME_LOGIT
            ):
                time_s = (start_time_s + end_time_s) / 2
                requests.append(CommandRequest(command=Command.STOP, time_s=time_s))
        return requests

    def _confirm_word(self, word: str, logit: float, time_s: float) -> list[CommandRequest]:
        if word in self._language.stop_words and logit >= STOP_WORD_LOGIT:
            stage = RecognitionStage.BARE_STOP
        elif word in self._language.words_similar_to_stop and logit >= SIMILAR_WORD_LOGIT:
            stage = RecognitionStage.SIMILAR_TO_STOP
        else:
            return []
        return [CommandRequest(command=Command.STOP, time_s=time_s, stage=stage)]
