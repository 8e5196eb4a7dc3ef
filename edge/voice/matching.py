"""Finds command phrases and cancellations among recognized words."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from edge.commands import Command
from edge.voice.languages.language import Language
from edge.voice.phrases import Phrases

MIN_INEXACT_WORD_COUNT = 4  # a shorter phrase has no word to spare


class PhraseMatch(NamedTuple):
    """An occurrence of a command's phrase, which is `words[start_index:end_index]`.

    Attributes:
        is_exact: If False, one word between the first and the last differs from the phrase's.
    """

    start_index: int
    end_index: int
    command: Command
    is_exact: bool = True


class PhraseMatcher:
    """Finds the configured phrases, whatever surrounds them."""

    def __init__(self, phrases: Phrases, language: Language) -> None:
        self._language = language
        self._phrases = set()
        self._long_motion_phrases = []
        for command, phrase in phrases.iter_phrases():
            name, *instruction = phrase.split()
            self._phrases.add((command, (name, *instruction)))
            if command is not Command.STOP and 1 + len(instruction) >= MIN_INEXACT_WORD_COUNT:
                self._long_motion_phrases.append((command, (name, *instruction)))
            if instruction:
                self._phrases.add((command, (name, *language.inner_words, *instruction)))
        self._names = {phrase_words[0] for _, phrase_words in self._phrases}

    def find_matches(self, words: Sequence[str]) -> list[PhraseMatch]:
        """List the phrases in `words`, in order."""
        return sorted(
            PhraseMatch(start_index, start_index + len(phrase_words), command)
            for command, phrase_words in self._phrases
            for start_index in _iter_start_indices(words, phrase_words)
        )

    def find_all_matches(self, words: Sequence[str]) -> list[PhraseMatch]:
        """List the exact and the inexact matches, in order."""
        return sorted(self.find_matches(words) + self._find_inexact_matches(words))

    def _find_inexact_matches(self, words: Sequence[str]) -> list[PhraseMatch]:
        """List the motion phrases with one wrong inner word, unless it could be a negation."""
        excluded_indices = self.find_phrase_indices(words) | set(self.find_cancellations(words))
        matches = set()
        for command, phrase_words in self._long_motion_phrases:
            for start_index in range(len(words) - len(phrase_words) + 1):
                indices = range(start_index, start_index + len(phrase_words))
                wrong_indices = [
                    index for index in indices if words[index] != phrase_words[index - start_index]
                ]
                has_one_inner_error = len(wrong_indices) == 1 and wrong_indices[0] in indices[1:-1]
                if has_one_inner_error and excluded_indices.isdisjoint(indices):
                    matches.add(PhraseMatch(start_index, indices.stop, command, is_exact=False))
        return sorted(matches)

    def count_names(self, words: Sequence[str]) -> int:
        """Count the words with which a phrase begins."""
        return sum(word in self._names for word in words)

    def ends_inside_phrase(self, words: Sequence[str]) -> bool:
        """Whether the last words are the beginning of a phrase, but not all of it."""
        return any(
            tuple(words[-length:]) == phrase_words[:length]
            for _, phrase_words in self._phrases
            for length in range(1, len(phrase_words))
        )

    def find_cancellations(self, words: Sequence[str]) -> list[int]:
        """List the indices at which a cancel phrase starts, outside of any command phrase."""
        start_indices = {
            start_index
            for phrase in self._language.cancel_phrases
            for start_index in _iter_start_indices(words, tuple(phrase.split()))
        }
        return sorted(start_indices - self.find_phrase_indices(words))

    def has_refusal(self, words: Sequence[str]) -> bool:
        """Whether there is a stop word, a negation or a cancel phrase."""
        refusals = {*self._language.stop_words, *self._language.negations}
        return not refusals.isdisjoint(words) or bool(self.find_cancellations(words))

    def find_phrase_indices(self, words: Sequence[str]) -> set[int]:
        """Return the indices of the words that belong to a command phrase."""
        return {
            index
            for match in self.find_matches(words)
            for index in range(match.start_index, match.end_index)
        }


def _iter_start_indices(words: Sequence[str], phrase_words: tuple[str, ...]) -> Iterator[int]:
    for start_index in range(len(words)):
        if tuple(words[start_index : start_index + len(phrase_words)]) == phrase_words:
            yield start_index
