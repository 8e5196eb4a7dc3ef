"""Turns the recognizer's partial and final results into command requests."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from edge.commands import Command, CommandRequest, RecognitionStage
from edge.voice.addressing import (
    BACKGROUND_WINDOW_S,
    CANCELLATION_WINDOW_S,
    AddressChecker,
    PhraseAudio,
    Rejection,
    TimedWord,
)
from edge.voice.history import AudioHistory
from edge.voice.languages.language import Language
from edge.voice.matching import PhraseMatch, PhraseMatcher
from edge.voice.phrases import Phrases
from edge.voice.stop_words import MAX_PARTIAL_DELAY_S, StopWordTracker

# Words that stay in the partial results for this long are seldom retracted.
EARLY_DELAY_S = 0.15
# While others keep talking, Vosk never ends the utterance. It is ended this long after a phrase,
# at the speaker's first pause, and after MAX_CONFIRMATION_DELAY_S at the latest.
CONFIRMATION_DELAY_S = 1.0
MAX_CONFIRMATION_DELAY_S = 2.5
# An early "go" may be driving, so with this many words after it the pause is not awaited.
CONTINUATION_WORD_COUNT = 2
# A pause is this long, and PAUSE_LEVEL_DB below the phrase.
EARLY_PAUSE_S = 0.15
FINAL_PAUSE_S = 0.4
PAUSE_LEVEL_DB = -6.0
PHRASE_DURATION_S = 1.2
# The name, or a voice that is louder than the talk before it, may begin a phrase that only the
# second pass can find. That phrase is assumed to end this much later.
INSTRUCTION_DURATION_S = 0.6
ONSET_DURATION_S = 0.3
ONSET_CONTEXT_S = 2.0
ONSET_RISE_RANGE_DB = (4.0, 20.0)  # a greater rise follows silence, not talk


class Transcript(NamedTuple):
    """The words of one utterance. `rejection` is None if they hold a command."""

    text: str
    end_time_s: float
    rejection: Rejection | None


class _AcceptedCommand(NamedTuple):
    end_time_s: float
    speaker_threshold_db: float


class UtteranceTracker:
    """Tracks what has been reported, so that no stage of a command is reported twice.

    An utterance is the speech between two pauses. The recognizer gives a partial result for each
    block of it, each of which may revise the previous one, and then one final result. All times
    are seconds since the start of the audio stream.

    Attributes:
        earlier_words: Those of the final results in the last BACKGROUND_WINDOW_S.
    """

    def __init__(
        self,
        phrases: Phrases,
        language: Language,
        history: AudioHistory,
        audio: PhraseAudio,
        transcript_handler: Callable[[Transcript], None] | None = None,
    ) -> None:
        self._language = language
        self._history = history
        self._transcript_handler = transcript_handler
        self._matcher = PhraseMatcher(phrases, language)
        self._checker = AddressChecker(self._matcher, language, audio)
        self._stop_words = StopWordTracker(phrases, language, history)
        self.earlier_words: list[TimedWord] = []
        self._accepted_command: _AcceptedCommand | None = None
        # These describe the current utterance.
        self._name_count = 0
        self._onset_time_s = math.inf
        self._match_times_s: dict[Command, float] = {}
        self._early_commands: list[Command] = []
        self._cancellation_time_s = math.inf

    def is_final_result_due(self, words: Sequence[str], now_s: float) -> bool:
        """Whether the caller should end the utterance, whose partial result is `words`."""
        match_time_s = max(
            self._match_times_s.values(), default=self._onset_time_s + INSTRUCTION_DURATION_S
        )
        if now_s - match_time_s < CONFIRMATION_DELAY_S:
            return False
        if now_s - match_time_s >= MAX_CONFIRMATION_DELAY_S:
            return True
        if self._matcher.ends_inside_phrase(words):
            return False
        is_go_continued = Command.GO in self._early_commands and any(
            len(words) - match.end_index >= CONTINUATION_WORD_COUNT
            for match in self._matcher.find_matches(words)
        )
        return is_go_continued or self._is_speaker_pausing(match_time_s, now_s, FINAL_PAUSE_S)

    def process_partial_result(self, words: Sequence[str], now_s: float) -> list[CommandRequest]:
        """Return the requests that are new in this partial result."""
        name_count = self._matcher.count_names(words)
        if name_count > self._name_count or (words and self._is_louder_voice_starting(now_s)):
            self._onset_time_s = now_s
        self._name_count = name_count
        matches = self._matcher.find_matches(words)
        self._match_times_s = {
            match.command: self._match_times_s.get(match.command, now_s)
            for match in self._matcher.find_all_matches(words)
        }
        requests = []
        for match in matches:
            command = match.command
            if command not in self._early_commands and self._is_early(words, match, now_s):
                self._early_commands.append(command)
                time_s = self._match_times_s[command]
                requests.append(
                    CommandRequest(command=command, time_s=time_s, stage=RecognitionStage.EARLY)
                )
        stop_word_requests = self._stop_words.process_partial_result(words, now_s)
        if not any(request.command is Command.STOP for request in requests):
            requests += stop_word_requests
        return requests + self._report_partial_cancellation(words, now_s)

    def process_final_result(
        self, words: Sequence[TimedWord], now_s: float
    ) -> list[CommandRequest]:
        """Return the retractions of early requests, then the other requests in order of time."""
        requests = self._report_final_cancellation(words)
        phrase_requests, rejection = self._report_final_commands(words)
        phrase_indices = self._matcher.find_phrase_indices([word.text for word in words])
        other_words = [word for index, word in enumerate(words) if index not in phrase_indices]
        if not phrase_requests:
            phrase_requests = self._stop_words.find_misheard_stop_phrases(other_words)
        stop_word_requests = self._stop_words.process_final_result(other_words)
        if stop_word_requests and rejection is Rejection.NO_PHRASE:
            rejection = Rejection.STOP_WORD_ALONE
        requests += phrase_requests + stop_word_requests
        accepted_commands = {request.command for request in phrase_requests}
        retractions = [
            CommandRequest(command=command, time_s=now_s, stage=RecognitionStage.RETRACTED)
            for command in self._early_commands
            if command not in accepted_commands
        ]
        if words and self._transcript_handler:
            text = " ".join(word.text for word in words)
            self._transcript_handler(
                Transcript(text, words[-1].end_time_s, None if phrase_requests else rejection)
            )

        self.earlier_words = [
            word
            for word in (*self.earlier_words, *words)
            if now_s - word.end_time_s <= BACKGROUND_WINDOW_S
        ]
        self._name_count = 0
        self._onset_time_s = math.inf
        self._match_times_s = {}
        self._early_commands = []
        self._cancellation_time_s = math.inf
        return retractions + sorted(requests, key=lambda request: request.time_s)

    def process_gap(self, start_time_s: float, end_time_s: float) -> list[CommandRequest]:
        """Abandon the utterance, because audio was dropped. It may have held any words."""
        requests = self.process_final_result([], start_time_s)
        self.earlier_words = [TimedWord("", start_time_s, end_time_s, level_db=math.inf)]
        command = self._accepted_command
        if command and start_time_s - command.end_time_s < CANCELLATION_WINDOW_S:
            requests += self._cancel_command(start_time_s)
        return requests

    def _report_final_commands(
        self, words: Sequence[TimedWord]
    ) -> tuple[list[CommandRequest], Rejection]:
        """Return the accepted commands, and the reason for the last rejection."""
        offset = len(self.earlier_words)
        context = [*self.earlier_words, *words]
        requests = []
        rejection = Rejection.NO_PHRASE
        texts = [word.text for word in words]
        for start_index, end_index, command, is_exact in self._matcher.find_all_matches(texts):
            end_time_s = words[end_index - 1].end_time_s
            if command is not Command.STOP:
                match = PhraseMatch(start_index + offset, end_index + offset, command, is_exact)
                verdict = self._checker.check_phrase(context, match)
                if verdict.rejection:
                    rejection = verdict.rejection
                    continue
                self._accepted_command = _AcceptedCommand(end_time_s, verdict.speaker_threshold_db)
            requests.append(CommandRequest(command=command, time_s=end_time_s))
        return requests, rejection

    def _is_early(self, words: Sequence[str], match: PhraseMatch, now_s: float) -> bool:
        """A stop phrase is reported at once, and any other only if it is all that was said."""
        if match.command is Command.STOP:
            return True
        match_time_s = self._match_times_s[match.command]
        return (
            now_s - match_time_s >= EARLY_DELAY_S
            and all(word in self._language.opening_words for word in words[: match.start_index])
            and all(word in self._language.closing_words for word in words[match.end_index :])
            and self._is_speaker_pausing(match_time_s, now_s, EARLY_PAUSE_S)
        )

    def _is_louder_voice_starting(self, now_s: float) -> bool:
        measure_level_db = self._history.measure_level_db
        start_time_s = now_s - ONSET_DURATION_S
        earlier_level_db = measure_level_db(start_time_s - ONSET_CONTEXT_S, start_time_s)
        min_rise_db, max_rise_db = ONSET_RISE_RANGE_DB
        return (
            min_rise_db <= measure_level_db(start_time_s, now_s) - earlier_level_db <= max_rise_db
        )

    def _is_speaker_pausing(self, match_time_s: float, now_s: float, duration_s: float) -> bool:
        measure_level_db = self._history.measure_level_db
        phrase_level_db = measure_level_db(match_time_s - PHRASE_DURATION_S, match_time_s)
        return measure_level_db(now_s - duration_s, now_s) <= phrase_level_db + PAUSE_LEVEL_DB

    def _report_partial_cancellation(
        self, words: Sequence[str], now_s: float
    ) -> list[CommandRequest]:
        command = self._accepted_command
        if not command or not self._matcher.find_cancellations(words):
            self._cancellation_time_s = math.inf
            return []
        time_s = self._cancellation_time_s = min(self._cancellation_time_s, now_s)
        if now_s - time_s < EARLY_DELAY_S or time_s - command.end_time_s > CANCELLATION_WINDOW_S:
            return []
        start_time_s = max(time_s - MAX_PARTIAL_DELAY_S, command.end_time_s)
        if self._history.measure_level_db(start_time_s, time_s) < command.speaker_threshold_db:
            return []
        return self._cancel_command(time_s)

    def _report_final_cancellation(self, words: Sequence[TimedWord]) -> list[CommandRequest]:
        command = self._accepted_command
        word = command and self._checker.find_cancellation(words, *command)
        return self._cancel_command(word.end_time_s) if word else []

    def _cancel_command(self, time_s: float) -> list[CommandRequest]:
        self._accepted_command = None
        stage = RecognitionStage.CANCELLATION
        return [CommandRequest(command=Command.STOP, time_s=time_s, stage=stage)]
