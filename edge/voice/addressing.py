"""Decides whether a recognized phrase was said to the robot, or is part of another sentence.

A word next to the phrase voids it if the same person said it. A talker in the background is told
apart by level: they are quieter than the phrase, and were already talking before it. The speaker's
own quiet words are then found in the audio, once the separation net has removed that talker.
"""

import statistics
from collections.abc import Callable, Iterator, Sequence
from enum import StrEnum
from functools import cache
from itertools import takewhile
from typing import NamedTuple, Protocol

from edge.voice.languages.language import Language
from edge.voice.matching import PhraseMatch, PhraseMatcher

MAX_PAUSE_S = 0.5  # a longer pause separates two sentences
CONTEXT_DURATION_S = 1.0  # on each side of the phrase
CANCELLATION_WINDOW_S = 4.0  # after the end of the phrase
BACKGROUND_WINDOW_S = 8.0  # before the phrase
MIN_BACKGROUND_WORD_COUNT = 2
BACKGROUND_QUANTILE = 0.75
# Shorter speech that ends at the phrase is taken for the start of the speaker's own sentence.
MIN_ENDED_BACKGROUND_DURATION_S = 1.6

# Levels are relative to the phrase's.
MIN_SPEAKER_LEVEL_DB = -18.0  # anything quieter is an echo or a distant sound
MIN_BACKGROUND_LEVEL_DB = -28.0
MAX_BACKGROUND_LEVEL_DB = -2.0
BACKGROUND_MARGIN_DB = 7.0  # how far a talker's loudest words exceed their BACKGROUND_QUANTILE
SPEAKER_THRESHOLD_RANGE_DB = (-5.0, -1.0)  # while another person talks
# After separation. A sentence trails off, but the net also passes more of a talker after a phrase.
MAX_SEPARATED_LEVEL_BEFORE_DB = -15.0
MAX_SEPARATED_LEVEL_AFTER_DB = -11.0
MAX_NEW_TALKER_LEVEL_DB = -24.0  # of one who has not talked for long enough to be known

MIN_PROMINENT_LEVEL_DB = -5.0  # relative to the loudest word
MIN_PROMINENCE_WORD_COUNT = 6  # fewer other words may be an earlier attempt at the command


class TimedWord(NamedTuple):
    """A word of a final result, with its stream times and its peak level."""

    text: str
    start_time_s: float
    end_time_s: float
    level_db: float


class Rejection(StrEnum):
    """Why speech was no command. `yonder listen --transcript` prints the values."""

    NO_PHRASE = "no_phrase"
    STOP_WORD_ALONE = "stop_word_alone"
    WORDS_BEFORE = "words_before"
    WORDS_AFTER = "words_after"
    CANCELED = "canceled"
    NEAR_MISS = "near_miss"


class PhraseAudio(Protocol):
    """Examines the audio of consecutive words."""

    def measure_context_db(self, words: Sequence[TimedWord]) -> tuple[float, float]:
        """Return their speaker's levels just before and just after them, relative to them."""

    def is_near_miss(self, words: Sequence[TimedWord]) -> bool:
        """Whether other words were clearly said."""


class Verdict(NamedTuple):
    """The judgment of one phrase.

    Attributes:
        rejection: None if the phrase is a command.
        speaker_threshold_db: Speech above this level is attributed to the phrase's speaker.
    """

    rejection: Rejection | None
    speaker_threshold_db: float


class AddressChecker:
    """Judges motion phrases. A stop phrase needs no check, because stopping is always safe."""

    def __init__(self, matcher: PhraseMatcher, language: Language, audio: PhraseAudio) -> None:
        self._audio = audio
        self._matcher = matcher
        self._language = language

    def check_phrase(self, words: Sequence[TimedWord], match: PhraseMatch) -> Verdict:
        """Judge `match`. `words` also holds those of the BACKGROUND_WINDOW_S before it."""
        language = self._language
        phrase = words[match.start_index : match.end_index]
        phrase_indices = self._matcher.find_phrase_indices([word.text for word in words])
        other_words = {word for index, word in enumerate(words) if index not in phrase_indices}
        words_before = [
            word
            for word in _iter_same_sentence(phrase[0], words[: match.start_index][::-1])
            if word in other_words
            and word.text not in (*language.opening_words, *language.stop_words)
        ]
        words_after = [
            word
            for word in _iter_same_sentence(phrase[-1], words[match.end_index :])
            if word in other_words and word.text not in language.closing_words
        ]

        phrase_level_db = statistics.fmean(sorted(word.level_db for word in phrase)[-2:])
        earlier_words = [word for word in words[: match.start_index] if word in other_words]
        background_db = _measure_background_db(
            earlier_words, phrase[0].start_time_s, phrase_level_db, continues=bool(words_after)
        )
        threshold_db = phrase_level_db + _choose_speaker_threshold_db(background_db)

        has_talker = background_db is not None
        # This runs the separation net, so it is called only where its result decides the verdict.
        get_context_db = cache(lambda: self._measure_context_db(words, match))

        def has_speaker_words(side_words: Sequence[TimedWord], side_index: int) -> bool:
            """`side_index` is 0 for the words before the phrase, and 1 for those after it."""

            def get_separated_db() -> float:
                return get_context_db()[side_index]

            if has_talker:
                limit_db = (MAX_SEPARATED_LEVEL_BEFORE_DB, MAX_SEPARATED_LEVEL_AFTER_DB)[side_index]
                return _is_speaker_audible_over_talker(
                    side_words, threshold_db, get_separated_db, limit_db
                )
            return _is_speaker_audible(side_words, threshold_db, get_separated_db)

        # A determiner is unstressed, so its level can be lost in noise.
        follows_determiner = any(word.text in language.determiners for word in words_before[:1])

        rejection = None
        if not match.is_exact and not has_talker:
            rejection = Rejection.NO_PHRASE  # only another talker excuses a misheard word
        elif (follows_determiner and not has_talker) or has_speaker_words(words_before, 0):
            rejection = Rejection.WORDS_BEFORE
        elif self.find_cancellation(words, phrase[-1].end_time_s, threshold_db):
            rejection = Rejection.CANCELED
        elif has_speaker_words(words_after, 1):
            rejection = Rejection.WORDS_AFTER
        elif match.is_exact and self._audio.is_near_miss(phrase):
            rejection = Rejection.NEAR_MISS
        return Verdict(rejection, threshold_db)

    def find_cancellation(
        self, words: Sequence[TimedWord], phrase_end_time_s: float, speaker_threshold_db: float
    ) -> TimedWord | None:
        """Return the word with which the speaker withdrew a command, if they did."""
        for index in self._matcher.find_cancellations([word.text for word in words]):
            word = words[index]
            is_in_window = 0 < word.end_time_s - phrase_end_time_s <= CANCELLATION_WINDOW_S
            if is_in_window and word.level_db >= speaker_threshold_db:
                return word
        return None

    def _measure_context_db(
        self, words: Sequence[TimedWord], match: PhraseMatch
    ) -> tuple[float, float]:
        """Return the speaker's levels on each side of the phrase and the words that may join it."""
        phrase_indices = self._matcher.find_phrase_indices([word.text for word in words])
        phrase = words[match.start_index : match.end_index]
        phrase_words = {words[index] for index in phrase_indices}

        def list_allowed_words(
            edge_word: TimedWord, neighbors: Sequence[TimedWord], texts: Sequence[str]
        ) -> list[TimedWord]:
            same_sentence = _iter_same_sentence(edge_word, neighbors)
            return list(
                takewhile(lambda word: word.text in texts or word in phrase_words, same_sentence)
            )

        language = self._language
        opening_texts = (*language.opening_words, *language.stop_words)
        opening = list_allowed_words(phrase[0], words[: match.start_index][::-1], opening_texts)
        closing = list_allowed_words(phrase[-1], words[match.end_index :], language.closing_words)
        return self._audio.measure_context_db([*opening[::-1], *phrase, *closing])


def find_prominent_words(
    words: Sequence[TimedWord], earlier_words: Sequence[TimedWord]
) -> list[TimedWord]:
    """List the loud words near the loudest of `words`, unless other speech is about as loud."""
    loudest = max(words, key=lambda word: word.level_db)
    nearby_words = [word for word in words if _measure_gap_s(word, loudest) <= CONTEXT_DURATION_S]
    levels_db = [word.level_db for word in (*earlier_words, *words) if word not in nearby_words]
    threshold_db = loudest.level_db + MIN_PROMINENT_LEVEL_DB
    if (
        len(levels_db) >= MIN_PROMINENCE_WORD_COUNT
        and _get_upper_level_db(levels_db) > threshold_db
    ):
        return []
    return [word for word in nearby_words if word.level_db >= threshold_db]


def _get_upper_level_db(levels_db: Sequence[float]) -> float:
    return sorted(levels_db)[int(BACKGROUND_QUANTILE * len(levels_db))]


def _iter_same_sentence(edge_word: TimedWord, words: Sequence[TimedWord]) -> Iterator[TimedWord]:
    """Yield `words`, which lead away from `edge_word`, until a pause or the context's end."""
    previous_word = edge_word
    for word in words:
        if _measure_gap_s(previous_word, word) > MAX_PAUSE_S:
            return
        if _measure_gap_s(edge_word, word) > CONTEXT_DURATION_S:
            return
        yield word
        previous_word = word


def _measure_gap_s(first: TimedWord, second: TimedWord) -> float:
    return max(second.start_time_s - first.end_time_s, first.start_time_s - second.end_time_s)


def _has_loud_word(words: Sequence[TimedWord], threshold_db: float) -> bool:
    return any(word.level_db >= threshold_db for word in words)


def _is_speaker_audible(
    words: Sequence[TimedWord], threshold_db: float, get_separated_db: Callable[[], float]
) -> bool:
    """Whether `words` are audible, unless there are several that separation clearly removes."""
    return _has_loud_word(words, threshold_db) and not (
        len(words) >= MIN_BACKGROUND_WORD_COUNT and get_separated_db() <= MAX_NEW_TALKER_LEVEL_DB
    )


def _is_speaker_audible_over_talker(
    words: Sequence[TimedWord],
    threshold_db: float,
    get_separated_db: Callable[[], float],
    limit_db: float,
) -> bool:
    """Whether there are `words`, and they are loud or their separated level exceeds `limit_db`."""
    # The level of the nearest word can be that of the phrase, which it overlaps.
    return bool(words) and (
        _has_loud_word(words[1:], threshold_db) or get_separated_db() > limit_db
    )


def _choose_speaker_threshold_db(background_db: float | None) -> float:
    if background_db is None:
        return MIN_SPEAKER_LEVEL_DB
    min_threshold_db, max_threshold_db = SPEAKER_THRESHOLD_RANGE_DB
    return min(max(background_db + BACKGROUND_MARGIN_DB, min_threshold_db), max_threshold_db)


def _measure_background_db(
    earlier_words: Sequence[TimedWord],
    phrase_start_time_s: float,
    phrase_level_db: float,
    *,
    continues: bool,
) -> float | None:
    """Return the level of another talker relative to the phrase, or None if there is none.

    Args:
        continues: There are also words right after the phrase.
    """
    words = [
        word
        for word in earlier_words
        if phrase_start_time_s - word.end_time_s <= BACKGROUND_WINDOW_S
        and word.level_db - phrase_level_db >= MIN_BACKGROUND_LEVEL_DB
    ]
    if len(words) < MIN_BACKGROUND_WORD_COUNT:
        return None
    if (
        not continues
        and phrase_start_time_s - words[0].start_time_s < MIN_ENDED_BACKGROUND_DURATION_S
    ):
        return None
    level_db = _get_upper_level_db([word.level_db for word in words]) - phrase_level_db
    return level_db if level_db <= MAX_BACKGROUND_LEVEL_DB else None
