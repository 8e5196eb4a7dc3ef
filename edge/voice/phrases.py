"""The `[voice.phrases]` section of the config. It must be importable without NumPy."""

from collections.abc import Iterator

from edge.commands import Command
from edge.errors import InputError
from edge.voice.languages import DEFAULT_LANGUAGE
from edge.voice.languages.language import Language
from firmware_bridge.config import ConfigSection

_PUNCTUATION_TO_SPACES = str.maketrans(dict.fromkeys(',.!?;:"', " "))


def build_default_phrases(language: Language, name: str | None) -> dict[str, tuple[str, ...]]:
    """Return the fields of `Phrases` for a robot called `name`, or by the language's default."""
    return {
        command.value: (f"{name or language.default_name} {instruction}",)
        for command, instruction in language.instructions.items()
    }


_DEFAULTS = build_default_phrases(DEFAULT_LANGUAGE, None)


class Phrases(ConfigSection, frozen=True, kw_only=True):
    """The phrases for each `Command`, under the command's value. An empty tuple disables it."""

    go: tuple[str, ...] = _DEFAULTS["go"]
    come: tuple[str, ...] = _DEFAULTS["come"]
    follow: tuple[str, ...] = _DEFAULTS["follow"]
    back: tuple[str, ...] = _DEFAULTS["back"]
    watch: tuple[str, ...] = _DEFAULTS["watch"]
    assist: tuple[str, ...] = _DEFAULTS["assist"]
    left: tuple[str, ...] = _DEFAULTS["left"]
    right: tuple[str, ...] = _DEFAULTS["right"]
    closer: tuple[str, ...] = _DEFAULTS["closer"]
    further: tuple[str, ...] = _DEFAULTS["further"]
    stop: tuple[str, ...] = _DEFAULTS["stop"]

    def iter_phrases(self) -> Iterator[tuple[Command, str]]:
        """Yield each (command, phrase) as the recognizer spells it: lowercase, unpunctuated."""
        for command in Command:
            for phrase in getattr(self, command.value):
                words = phrase.lower().translate(_PUNCTUATION_TO_SPACES).split()
                yield command, " ".join(words)

    def validate_phrases(self) -> None:
        """Raise InputError if there is no stop phrase, or a phrase is too short or ambiguous."""
        if not self.stop:
            raise InputError(
                "[voice.phrases] stop is empty; the robot must have a way to be stopped"
            )
        for command, phrase in self.iter_phrases():
            min_word_count = 1 if command is Command.STOP else 2
            if len(phrase.split()) < min_word_count:
                raise InputError(
                    f"[voice.phrases] {command}: {phrase!r} is too short, and ordinary speech "
                    "would move the robot; use two words or more"
                )
            for other_command, other_phrase in self.iter_phrases():
                if other_command is not command and f" {phrase} " in f" {other_phrase} ":
                    raise InputError(
                        f"[voice.phrases] {other_command}: {other_phrase!r} also says {phrase!r}, "
                        f"which is the phrase for {command}; reword one of them"
                    )
