"""Builds the grammar for Vosk: the list of word sequences that it may recognize.

With only the command phrases in its grammar, Vosk would force all speech into them. So the grammar
also has filler words and near misses of the phrases, which absorb ordinary speech.
"""

from collections.abc import Callable, Iterator

from edge.commands import Command
from edge.voice.languages.language import Language
from edge.voice.matching import MIN_INEXACT_WORD_COUNT
from edge.voice.phrases import Phrases

type VocabularyCheck = Callable[[str], bool]  # whether the speech model knows a word

# Vosk derives an entry's prior probability from how often it is listed, so a weight is a count.
STRICT_PHRASE_WEIGHT = 30
LENIENT_PHRASE_WEIGHT = 200
INSTRUCTION_WEIGHT = 4  # of a phrase without the name
ADDRESSEE_WEIGHT = 2
STOP_WORD_WEIGHT = 300
STOP_DISTRACTOR_WEIGHT = 3
CANCEL_PHRASE_WEIGHT = 10
PHRASES_PER_NEGATION = 15
CONFUSABLE_STOP_PHRASE_EXTRA_WEIGHT = 2  # in multiples of a phrase's weight

MAX_SIMILAR_WORD_COUNT = 14
# Only the commonest are favored before a phrase. With all, "can a robot" becomes "hello robot".
OPENING_WORD_COUNT = 3


def build_grammar(
    phrases: Phrases, language: Language, is_known_word: VocabularyCheck, *, is_strict: bool
) -> list[str]:
    """Return the entries of the grammar, each repeated according to its weight.

    Args:
        is_strict: For the first pass: favor the phrases less, and add rhymes. The second
            pass gets only noisy speech, in which rhymes would absorb real commands.
    """
    phrase_weight = STRICT_PHRASE_WEIGHT if is_strict else LENIENT_PHRASE_WEIGHT
    command_phrases = [phrase for _, phrase in phrases.iter_phrases()]
    command_phrases += _find_confusable_stop_phrases(phrases) * CONFUSABLE_STOP_PHRASE_EXTRA_WEIGHT
    # Vosk's "[unk]" is no filler here: it matches anything, so it would absorb a phrase that is
    # spoken while somebody else talks.
    optional_entries = [
        *language.common_words,
        *language.opening_words,
        *language.stop_distractor_words * STOP_DISTRACTOR_WEIGHT,
        *language.stop_words * STOP_WORD_WEIGHT,
        *language.words_similar_to_stop,
        *language.cancel_phrases * CANCEL_PHRASE_WEIGHT,
        *_iter_polite_phrases(phrases, language),
        *_iter_near_miss_phrases(phrases, language, is_known_word),
        *_list_negated_phrases(phrases, language) * (phrase_weight // PHRASES_PER_NEGATION),
    ]
    if is_strict:
        optional_entries += _iter_rhyming_phrases(phrases, language)
        # With these, an instruction to somebody else does not need the robot's name to match.
        optional_entries += language.addressees * ADDRESSEE_WEIGHT
        optional_entries += [
            phrase.partition(" ")[2] for phrase in _list_motion_phrases(phrases)
        ] * INSTRUCTION_WEIGHT
    return [
        *command_phrases * phrase_weight,
        *(entry for entry in optional_entries if all(map(is_known_word, entry.split()))),
    ]


def _find_similar_words(word: str, language: Language, is_known_word: VocabularyCheck) -> list[str]:
    """List known words that resemble `word`.

    Similarity is by spelling, because the small Vosk model has no readable pronunciation lexicon.
    """
    similar_words = [
        variant
        for variant in language.list_spelling_variants(word)
        if variant != word and is_known_word(variant)
    ]
    return similar_words[:MAX_SIMILAR_WORD_COUNT]


def _iter_rhyming_phrases(phrases: Phrases, language: Language) -> Iterator[str]:
    """Yield each motion phrase with each rhyme of its last word: "robot a bit tight"."""
    for phrase in _list_motion_phrases(phrases):
        prefix, _, last_word = phrase.rpartition(" ")
        yield from (f"{prefix} {rhyme}" for rhyme in language.list_rhymes(last_word))


def _iter_polite_phrases(phrases: Phrases, language: Language) -> Iterator[str]:
    """Yield each phrase with each word that may accompany it, such as "hey robot go there"."""
    for _, phrase in phrases.iter_phrases():
        name, _, instruction = phrase.partition(" ")
        yield from (f"{word} {phrase}" for word in language.opening_words[:OPENING_WORD_COUNT])
        yield from (f"{phrase} {closing}" for closing in language.closing_phrases)
        yield " ".join([name, *language.inner_words, instruction])


def _list_negated_phrases(phrases: Phrases, language: Language) -> list[str]:
    return [
        phrase.replace(" ", f" {negation} ", 1)
        for phrase in _list_motion_phrases(phrases)
        for negation in language.negations
    ]


def _list_motion_phrases(phrases: Phrases) -> list[str]:
    """Only these have near misses. A near miss of a stop phrase should stop the robot."""
    return [phrase for command, phrase in phrases.iter_phrases() if command is not Command.STOP]


def _iter_near_miss_phrases(
    phrases: Phrases, language: Language, is_known_word: VocabularyCheck
) -> Iterator[str]:
    """Yield each phrase with a similar word for one of its own: "rabbit go there".

    Listed alone, the similar word would lose against the heavily weighted phrase.
    """
    for phrase in _list_motion_phrases(phrases):
        words = phrase.split()
        for index, word in enumerate(words):
            is_last_word = index == len(words) - 1
            # In a long phrase, a variant of an inner word would mostly absorb the real command.
            is_redundant = len(words) >= MIN_INEXACT_WORD_COUNT and index > 0 and not is_last_word
            if len(word) == 1 or is_redundant:
                continue
            for similar_word in _find_similar_words(word, language, is_known_word):
                # Any sound after a real command could be recognized as a suffix of its last word,
                # and noise could hide the real one.
                differs_in_suffix = similar_word.startswith(word) or word.startswith(similar_word)
                if not (is_last_word and differs_in_suffix):
                    yield " ".join([*words[:index], similar_word, *words[index + 1 :]])


def _find_confusable_stop_phrases(phrases: Phrases) -> list[str]:
    """List the stop phrases that differ from another command's phrase only in the last word.

    They get extra weight, so that an indistinct "robot stop" is not recognized as "robot go".
    """
    other_prefixes = set(map(_remove_last_word, _list_motion_phrases(phrases)))
    return [
        phrase
        for command, phrase in phrases.iter_phrases()
        if command is Command.STOP and _remove_last_word(phrase) in other_prefixes
    ]


def _remove_last_word(phrase: str) -> str:
    return phrase.rpartition(" ")[0]
