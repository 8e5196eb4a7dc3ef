"""Loads the Vosk speech model, and checks phrases against its vocabulary."""

import importlib
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from edge.common import paths
from edge.errors import InputError, SetupError
from edge.voice.languages import DEFAULT_LANGUAGE
from edge.voice.languages.language import Language
from edge.voice.phrases import Phrases

type SpeechModel = Any  # a vosk.Model; the package has no type annotations

VOSK_ERRORS_ONLY_LOG_LEVEL = -2


def get_speech_model_directory(language: Language) -> Path:
    """Return the directory of the language's Vosk model, which may not exist yet."""
    override = os.environ.get("YONDER_SPEECH_MODEL")
    return Path(override or paths.get_cache_directory() / language.model_name)


def load_speech_model(directory: str | None, language: Language = DEFAULT_LANGUAGE) -> SpeechModel:
    """Load the model in `directory`, or with None the one that `yonder setup` downloads.

    Raises:
        SetupError: The model is missing or invalid, or Vosk's shared library cannot be loaded.
    """
    model_directory = Path(directory) if directory else get_speech_model_directory(language)
    if not model_directory.is_dir():
        raise SetupError(
            f"there is no speech model in {model_directory}; run `yonder setup`, or unpack a model "
            "from https://alphacephei.com/vosk/models and set YONDER_SPEECH_MODEL to its directory"
        )
    try:
        vosk = _import_vosk()
    except OSError as error:  # its shared library needs libatomic on aarch64
        raise SetupError(
            f"cannot load Vosk's library ({error}); run: sudo apt install libatomic1"
        ) from error

    vosk.SetLogLevel(VOSK_ERRORS_ONLY_LOG_LEVEL)
    try:
        return vosk.Model(str(model_directory))
    except Exception as error:  # Vosk raises no more specific type
        raise SetupError(
            f"{model_directory} is not a Vosk model; name the directory that holds am/ and graph/"
        ) from error


def _import_vosk() -> Any:
    """Import Vosk, and defer its import of `requests`, which takes 7 MB and only downloads."""
    deferred = ModuleType("requests")
    vars(deferred)["__getattr__"] = lambda name: getattr(importlib.import_module("requests"), name)
    sys.modules.setdefault("requests", deferred)
    try:
        import vosk
    finally:
        if sys.modules["requests"] is deferred:
            del sys.modules["requests"]
    return vosk


def is_word_in_vocabulary(model: SpeechModel, word: str) -> bool:
    """Return whether `model` can recognize `word`."""
    return bool(model.vosk_model_find_word(word) >= 0)


def validate_phrase_words(model: SpeechModel, phrases: Phrases) -> None:
    """Raise InputError if a phrase has a word that is not in the model's vocabulary.

    Vosk would drop such a word from the grammar with no error.
    """
    for command, phrase in phrases.iter_phrases():
        for word in phrase.split():
            if not is_word_in_vocabulary(model, word):
                raise InputError(
                    f"[voice.phrases] {command}: the speech model does not know {word!r}; choose "
                    "another word there or in [voice] name, or check [voice] language"
                )
