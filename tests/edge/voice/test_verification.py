"""When the full vocabulary's transcript voids a phrase."""

from unittest import mock

import numpy as np
import pytest

from edge.voice import verification
from edge.voice.decoder import DecodedWord
from edge.voice.languages import DEFAULT_LANGUAGE
from edge.voice.phrases import Phrases
from edge.voice.speech_model import load_speech_model
from edge.voice.verification import PhraseVerifier
from tests.support import speech


def create_decoder(text):
    words = [DecodedWord(word, 0, 0) for word in text.split()]
    return mock.Mock(**{"decode_clip.return_value": words})


@pytest.mark.parametrize(
    ("transcript", "choice", "is_near_miss"),
    [
        ("robot go where", "robot go where", True),
        ("the robot go where", "the robot go where", True),
        ("albert go there", "albert go there", True),
        ("robot don't go there", "robot don't go there", True),
        ("robot go their", "robot go there", False),
        ("robot go dare", "robot go dare", False),
        ("robot go there and", "", False),
        ("the about food bank", "the about food bank", False),
        ("", "", False),
    ],
)
def test_phrase_is_void_if_a_close_transcript_wins_the_comparison(
    transcript, choice, is_near_miss, monkeypatch
):
    monkeypatch.setattr(
        verification,
        "Decoder",
        lambda _, grammar: create_decoder(choice if grammar else transcript),
    )
    verifier = PhraseVerifier(object(), DEFAULT_LANGUAGE)
    assert verifier.is_near_miss(["robot", "go", "there"], np.zeros(1)) == is_near_miss


@pytest.mark.parametrize(("noise_amplitude", "is_near_miss"), [(10, True), (1000, False)])
def test_transcript_with_a_misheard_name_counts_only_in_quiet(
    noise_amplitude, is_near_miss, monkeypatch
):
    monkeypatch.setattr(verification, "Decoder", lambda *_: create_decoder("row but resist me"))
    amplitudes = np.repeat([noise_amplitude, 4000, noise_amplitude], 2400)
    samples = amplitudes * np.random.default_rng(0).standard_normal(len(amplitudes))
    verifier = PhraseVerifier(object(), DEFAULT_LANGUAGE)
    assert verifier.is_near_miss(["robot", "assist", "me"], samples) == is_near_miss


def test_full_vocabulary_decoder_is_replaced_to_bound_its_memory(monkeypatch):
    factory = mock.Mock(return_value=create_decoder("robot go"))
    monkeypatch.setattr(verification, "Decoder", factory)
    verifier = PhraseVerifier(object(), DEFAULT_LANGUAGE)
    for _ in range(verification.MAX_DECODER_USE_COUNT + 1):
        verifier.is_near_miss(["robot", "go"], np.zeros(1))
    assert factory.call_count == 2


def test_real_word_outside_the_grammar_is_not_taken_for_the_phrase(real_data):
    model = load_speech_model(None)
    phrases = Phrases(right=("computer light",))
    noise = speech.generate_room_noise(0.8)
    samples = np.concatenate([noise, speech.splice_phrase("right", 0), noise])
    requests = speech.recognize_commands(model, phrases, samples)
    assert "final" not in [request.stage for request in requests]
