"""`[voice] name` and `[voice] language`."""

from pathlib import Path

import pytest

from edge.config import parse_config
from edge.errors import InputError
from edge.voice.grammar import build_grammar
from edge.voice.languages import LANGUAGES
from edge.voice.speech_model import get_speech_model_directory


def parse_voice_config(text):
    return parse_config(f"[voice]\n{text}".encode(), Path("robot.toml")).voice


def test_name_changes_every_default_phrase_but_not_a_configured_one():
    config = parse_voice_config('name = "Rover"\n[voice.phrases]\ngo = ["robot go there"]')
    phrases = dict(config.phrases.iter_phrases())
    assert phrases.pop("go") == "robot go there"
    assert phrases["stop"] == "rover stop"
    assert all(phrase.startswith("rover ") for phrase in phrases.values())


@pytest.mark.parametrize("text", ['name = ""', 'name = " ,"', 'language = "xx"', "channel = -1"])
def test_invalid_value_raises_input_error_that_names_the_key(text):
    with pytest.raises(InputError, match=text.split()[0]):
        parse_voice_config(text)


@pytest.mark.parametrize("code", LANGUAGES)
def test_language_selects_the_model_the_phrases_and_the_grammar(code, monkeypatch):
    monkeypatch.delenv("YONDER_SPEECH_MODEL")
    config = parse_voice_config(f'language = "{code}"')
    language = config.spoken_language
    assert f"-{code}-" in get_speech_model_directory(language).name
    assert config.phrases.stop == (f"{language.default_name} {language.stop_words[0]}",)
    grammar = build_grammar(config.phrases, language, lambda word: True, is_strict=True)
    assert ("the" in grammar) == (code == "en")
