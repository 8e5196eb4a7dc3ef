"""English."""

import re
from itertools import product

from edge.commands import Command
from edge.voice.languages.language import Language, split_words

SUFFIXES = ("s", "es", "ed", "t", "ing", "ant")
VOWELS = "aeiou"
UNSTRESSED_VOWELS = "eiu"
SUBSTITUTE_FINAL_CONSONANTS = "dgn"
VOICING_COUNTERPARTS = {"b": "p", "p": "b", "d": "t", "t": "d", "g": "c", "c": "g"}
SYNONYMS = {"further": ("farther", "furthur")}  # these are no near misses
# The groups are the runs of consonants, as in r-o-b-o-t and b-i-t.
TWO_SYLLABLE_PATTERN = re.compile("([^aeiou]+)[aeiou]+([^aeiou]+)[aeiou]+([^aeiou]+)")
ONE_SYLLABLE_PATTERN = re.compile("([^aeiou]+)[aeiou]([^aeiou]+)")

ONSETS = split_words("b bl br ch cl cr d dr f fl g gr h j k l m n p pl r s sh sl sp st t tr w y")
# Many speakers, such as children, say these for each key; and in audio of telephone bandwidth,
# "th" is heard as a nasal. They give no near misses.
ACCENTED_ONSETS = {"th": ("d", "f", "m", "n"), "r": ("w",), "h": ("y",)}
RIME_SPELLINGS = {"here": ("ear", "eer"), "there": ("air", "are")}
MIN_RIME_LENGTH = 3  # a shorter spelling does not determine the sound

ADDRESSEES = """
everybody everyone somebody nobody children mum dad herbert gilbert hubert rupert roberta ronald
roger rosa robin bobby richard edward howard david thomas michael peter john mary sarah anna emma
"""
STOP_DISTRACTOR_WORDS = """
stood start state still stay story stuff stock store spot stone street stand sought thought hot set
sat sub shot shock ship talk taught tap trip drew draw kept slept
"""
COMMON_WORDS = """
the of and to a in that it is was i for on you he be with as by at have are this not but had his
they from she which or we an were her would their will when who him been has more if no out do so
can what up said about other into than its time only could new them man some these then two first
may any like now my such make over our even most me after also made many did must before see
through way where get much well your know should down work year because people just say each those
take day good how long own too little use very great still life both between old under last never
place same another think house while high right might came off find since give three look few hand
small home during again around thought went without want does got always set though water less put
thing almost enough far took head yet better told nothing night end why called eyes going asked
later knew point next young let room side given order face important often things early case big
need four felt along saw best ever light open mind began help turn door kind problem play ball dog
mother father yes okay please thanks hello wait run walk tell keep left don't start goes gone
got coming bought hear near care
"""


def list_spelling_variants(word: str) -> list[str]:
    """List strings that differ from `word` in their suffix, vowels or one consonant."""
    candidates = [word + suffix for suffix in SUFFIXES]
    if match := TWO_SYLLABLE_PATTERN.fullmatch(word):
        # For "robot", this gives "rob", "robbie", "rabbit" and "robert", among others.
        initial, medial, final = match.groups()
        stem = word[: match.end(2)]
        variations = product(
            VOWELS, (medial, medial * 2), UNSTRESSED_VOWELS, (final, "r" + final, "s" + final, "n")
        )
        candidates = [stem, stem + stem[-1] + "ie", *candidates]
        candidates += [initial + "".join(variation) for variation in variations]
    elif match := ONE_SYLLABLE_PATTERN.fullmatch(word):
        # For "bit", this gives "pit", "bat", "but" and "big", among others.
        initial, final = match.groups()
        if initial in VOICING_COUNTERPARTS:
            candidates.append(VOICING_COUNTERPARTS[initial] + word[1:])
        candidates += [initial + vowel + final for vowel in VOWELS]
        if len(final) == 1 or final == "ck":
            candidates += [initial + vowel + final[-1] + "e" for vowel in "ai"]
        if len(final) == 1:
            candidates += [word[:-1] + consonant for consonant in SUBSTITUTE_FINAL_CONSONANTS]
    return [candidate for candidate in candidates if candidate not in SYNONYMS.get(word, ())]


def list_rhymes(word: str) -> list[str]:
    """List strings that have the rime of `word` after another onset."""
    own_onset, rimes = _split_onset(word)
    return [
        onset + rime
        for onset, rime in product(ONSETS, rimes)
        if len(rime) >= MIN_RIME_LENGTH
        and onset not in (own_onset, *ACCENTED_ONSETS.get(own_onset, ()))
    ]


def list_accepted_variants(word: str) -> list[str]:
    """List the synonyms of `word`, and its spellings with an accented onset."""
    own_onset, rimes = _split_onset(word)
    accented_forms = map("".join, product(ACCENTED_ONSETS.get(own_onset, ()), rimes))
    return [*SYNONYMS.get(word, ()), *accented_forms]


def _split_onset(word: str) -> tuple[str, tuple[str, ...]]:
    """Return the first consonants, and the spellings of the rest."""
    onset = re.split("[aeiou]", word)[0]
    return onset, RIME_SPELLINGS.get(word, (word.removeprefix(onset),))


ENGLISH = Language(
    model_name="vosk-model-small-en-us-0.15",
    model_sha256="30f26242c4eb449f948e42cb302dd7a686cb29a3423a8367f99ff41780942498",
    default_name="robot",
    instructions={
        Command.GO: "go there",
        Command.COME: "come here",
        Command.FOLLOW: "follow me",
        Command.BACK: "go back",
        Command.WATCH: "watch my throw",
        Command.ASSIST: "assist me",
        Command.LEFT: "a bit left",
        Command.RIGHT: "a bit right",
        Command.CLOSER: "a bit closer",
        Command.FURTHER: "a bit further",
        Command.STOP: "stop",
    },
    stop_words=("stop",),
    words_similar_to_stop=("stopped", "top", "step", "shop", "drop"),
    has_stop_detector=True,
    opening_words=split_words("hey okay please hi hello now well alright"),
    inner_words=("please",),
    closing_phrases=("please", "now", "thanks", "thank you", "okay"),
    cancel_phrases=(
        *split_words("no nope wait sorry oops cancel don't not never halt"),
        *("never mind", "forget it", "forget that", "hold on", "hang on", "stay there"),
    ),
    negations=("don't", "do not", "not", "never"),
    determiners=split_words("the that this my our your what"),
    common_words=split_words(COMMON_WORDS),
    stop_distractor_words=split_words(STOP_DISTRACTOR_WORDS),
    addressees=split_words(ADDRESSEES),
    list_spelling_variants=list_spelling_variants,
    list_rhymes=list_rhymes,
    list_accepted_variants=list_accepted_variants,
)
