"""Everything that speech recognition needs to know about a language."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from edge.commands import Command


@dataclass(frozen=True, kw_only=True)
class Language:
    """All words are lowercase. Those that the speech model lacks are ignored, except in phrases.

    Attributes:
        model_name: The Vosk model, as its publisher names it.
        model_sha256: The hash of that model's zip file.
        default_name: The robot's name, unless `[voice] name` sets one.
        instructions: What follows the name in each command's default phrase.
        stop_words: Each of these alone stops a moving robot.
        words_similar_to_stop: What the recognizer makes of an indistinct stop word.
        has_stop_detector: The stop detector was trained on this language's stop word.
        opening_words: These may precede a phrase. The commonest come first.
        inner_words: These may follow the name inside a phrase.
        closing_phrases: Their words may follow a phrase.
        cancel_phrases: These withdraw a command that was just given.
        negations: Between the name and the instruction, these reverse a phrase.
        determiners: After one of these, a phrase is about the robot and not addressed to it.
        common_words: Fillers that absorb ordinary speech.
        stop_distractor_words: Fillers that absorb speech which resembles a stop word.
        addressees: Fillers that absorb the name in an instruction to a person.
        list_spelling_variants: Returns strings that would sound similar to a word, best first.
        list_rhymes: Returns strings that would differ from a word only in the first consonants.
        list_accepted_variants: Returns what may stand for a word: synonyms, and accented forms.
    """

    model_name: str
    model_sha256: str
    default_name: str
    instructions: Mapping[Command, str]
    stop_words: tuple[str, ...]
    words_similar_to_stop: tuple[str, ...] = ()
    has_stop_detector: bool = False
    opening_words: tuple[str, ...]
    inner_words: tuple[str, ...]
    closing_phrases: tuple[str, ...]
    cancel_phrases: tuple[str, ...]
    negations: tuple[str, ...]
    determiners: tuple[str, ...]
    common_words: tuple[str, ...]
    stop_distractor_words: tuple[str, ...] = ()
    addressees: tuple[str, ...] = ()
    list_spelling_variants: Callable[[str], list[str]] = lambda word: []
    list_rhymes: Callable[[str], list[str]] = lambda word: []
    list_accepted_variants: Callable[[str], list[str]] = lambda word: []

    @property
    def closing_words(self) -> tuple[str, ...]:
        return split_words(" ".join(self.closing_phrases))


def split_words(text: str) -> tuple[str, ...]:
    return tuple(text.split())
