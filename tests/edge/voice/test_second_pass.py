"""The speaker separation on real speech, and when its result replaces the first pass's."""

from unittest import mock

import numpy as np
import pytest

from edge.training.voice.recordings import Split, list_recordings, load_recording
from edge.voice import recognizer, verification
from edge.voice.addressing import MAX_SEPARATED_LEVEL_AFTER_DB, MAX_SEPARATED_LEVEL_BEFORE_DB
from edge.voice.audio import SAMPLE_RATE_HZ, count_samples
from edge.voice.decoder import DecodedWord
from edge.voice.grammar import build_grammar
from edge.voice.languages import DEFAULT_LANGUAGE
from edge.voice.phrases import Phrases
from edge.voice.second_pass import SecondPass
from edge.voice.segmenter import AudioSegment
from edge.voice.separation import WINDOW_LENGTH, SpeakerSeparator
from edge.voice.stop_features import compute_band_powers
from tests.support import speech

WORD_DURATION_S = 0.3
TRAILING_DURATION_S = 0.6


def test_separation_keeps_the_speaker_and_attenuates_a_quieter_talker(real_data):
    separator = SpeakerSeparator()
    paths = list_recordings(real_data / "speech", "librispeech/*/*.flac", Split.VALIDATION)
    start_index = count_samples(1.5)
    gains = []
    for index, path in enumerate(paths):
        phrase = speech.splice_phrase("go", index)
        talker = np.resize(load_recording(path), WINDOW_LENGTH)
        mixture = talker * (phrase.std() / talker.std() / 3)
        speaker_range = slice(start_index, start_index + len(phrase))
        mixture[speaker_range] += phrase
        separated = separator.separate_speaker(mixture)
        talker_gain = separated[:start_index].std() / mixture[:start_index].std()
        gains.append((separated[speaker_range].std() / phrase.std(), talker_gain))
    speaker_gain, talker_gain = np.median(gains, axis=0)
    assert 0.8 < speaker_gain < 1.1
    assert talker_gain < 0.3


@pytest.mark.parametrize("has_continuation", [False, True])
def test_speakers_quieter_continuation_is_found_under_a_talker(has_continuation, real_data):
    paths = list_recordings(real_data / "speech", "librispeech/*/*.flac", Split.VALIDATION)
    levels_db = []
    for index, path in enumerate(paths):
        phrase = speech.splice_phrase("go", index)
        talker = np.resize(load_recording(path), count_samples(5))
        mixture = talker * (phrase.std() / talker.std() / 3)
        sentence = np.concatenate([phrase, phrase[-count_samples(0.5) :] * 0.6 * has_continuation])
        mixture[count_samples(2) :][: len(sentence)] += sentence
        second_pass = SecondPass(mock.Mock())
        second_pass.add_samples(mixture)
        levels_db.append(second_pass.measure_context_db(3, 3 - len(phrase) / SAMPLE_RATE_HZ))
    before_db, after_db = np.median(levels_db, axis=0)
    assert before_db < MAX_SEPARATED_LEVEL_BEFORE_DB
    assert (after_db > MAX_SEPARATED_LEVEL_AFTER_DB) == has_continuation


def build_decoded_words(text):
    end_ages_s = TRAILING_DURATION_S + WORD_DURATION_S * np.arange(len(text.split()))[::-1]
    return [
        DecodedWord(word, end_age_s + WORD_DURATION_S, end_age_s)
        for word, end_age_s in zip(text.split(), end_ages_s, strict=True)
    ]


@pytest.mark.parametrize(
    ("first_text", "noise_amplitude", "expected_commands"),
    [
        ("robot so there", 1000, ["go"]),
        ("robot so there", 10, []),
        ("robot don't there", 1000, []),
        ("robot stop there", 1000, ["stop"]),
        ("rabbit stop there", 1000, []),
    ],
)
def test_second_pass_adds_a_command_only_in_noise_and_without_a_refusal(
    first_text, noise_amplitude, expected_commands, monkeypatch
):
    decoder = mock.Mock()
    decoder.decode_samples.return_value = build_decoded_words(first_text)
    decoder.decode_clip.return_value = build_decoded_words("robot go there")
    monkeypatch.setattr(recognizer, "Decoder", lambda *_: decoder)
    monkeypatch.setattr(verification, "Decoder", lambda *_: decoder)
    model = mock.Mock(**{"vosk_model_find_word.return_value": 1})
    amplitudes = np.repeat([noise_amplitude] * 8 + [4000] * 3 + [noise_amplitude] * 2, 4800)
    samples = amplitudes * np.random.default_rng(0).standard_normal(len(amplitudes))
    segment = AudioSegment(samples, 3.9, compute_band_powers(samples), stop_logit=-10.0)

    phrase_recognizer = recognizer.PhraseRecognizer(model, Phrases(), DEFAULT_LANGUAGE)
    requests = phrase_recognizer.process_segment(segment)
    assert [request.command for request in requests] == expected_commands


@pytest.mark.parametrize("is_strict", [True, False])
def test_only_the_strict_grammar_has_rhymes_and_both_have_negations(is_strict):
    grammar = build_grammar(Phrases(), DEFAULT_LANGUAGE, lambda word: True, is_strict=is_strict)
    assert ("robot a bit tight" in grammar) == is_strict
    assert "robot do not follow me" in grammar
    assert "robot go dare" not in grammar
