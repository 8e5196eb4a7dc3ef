"""The shipped stop detector without Vosk, on speakers that it was not trained on."""

from unittest import mock

import numpy as np
import pytest

from edge.training.voice.augmentation import generate_motor_noise, shift_pitch
from edge.training.voice.recordings import Split, list_recordings
from edge.voice import stop_detector
from edge.voice.audio import SAMPLE_RATE_HZ, convert_to_int16, count_samples
from edge.voice.enhancement import SpeechEnhancer
from edge.voice.segmenter import AudioSegmenter
from edge.voice.stop_detector import StopDetector
from edge.voice.stop_features import BAND_COUNT
from tests.support import speech


def detect_stops(samples):
    segmenter = AudioSegmenter(SAMPLE_RATE_HZ, StopDetector())
    return [
        request
        for block in speech.split_into_blocks(convert_to_int16(samples))
        for request in segmenter.process_audio(block, is_moving=True)[1]
    ]


@pytest.mark.parametrize(
    ("semitones", "motor_level_db", "gain", "min_recall"),
    [(0, -45, 1, 0.9), (0, -5, 1, 0.8), (0, -45, 0.03, 0.9), (8, -45, 1, 0.85)],
)
def test_real_stop_is_detected(semitones, motor_level_db, gain, min_recall, real_data):
    rng = np.random.default_rng(0)
    paths = list_recordings(real_data / "speech", "speech-commands/stop/*.flac", Split.TEST)
    outcomes = []
    for path in paths:
        word = shift_pitch(speech.load_word(path), semitones)
        samples = np.pad(word, (count_samples(0.8), count_samples(0.2)))
        noise = generate_motor_noise(len(samples), rng) * word.std() * 10 ** (motor_level_db / 20)
        outcomes.append(bool(detect_stops((samples + noise) * gain)))
    assert np.mean(outcomes) >= min_recall


@pytest.mark.parametrize(("earlier_power", "expected_logit"), [(0, 2.5), (250, 1.5), (1000, -3)])
def test_word_scores_higher_the_more_it_exceeds_earlier_speech(
    earlier_power, expected_logit, monkeypatch
):
    model = mock.Mock(**{"run_inference.return_value": [np.zeros(1)]})
    monkeypatch.setattr(stop_detector, "TFLiteModel", lambda path: model)
    band_powers = np.ones((100, BAND_COUNT), np.float32)
    band_powers[20:30] += earlier_power
    band_powers[80:90] += 1000
    assert StopDetector().compute_logit(band_powers) == pytest.approx(expected_logit, abs=0.01)


def test_motor_noise_alone_is_no_stop():
    rng = np.random.default_rng(0)
    segments = []
    for _ in range(8):
        segments += [speech.generate_room_noise(1), 1000 * generate_motor_noise(30_000, rng)]
    assert detect_stops(np.concatenate(segments)) == []


def enhance_in_blocks(samples):
    enhancer = SpeechEnhancer()
    blocks = speech.split_into_blocks(samples.astype(np.float32))
    return np.concatenate([enhancer.enhance_samples(block) for block in blocks])


def test_enhancer_suppresses_a_steady_hum():
    hum = 3000 * np.sin(np.arange(count_samples(3)) * 0.1)
    assert enhance_in_blocks(hum)[-count_samples(1) :].std() == pytest.approx(
        0.6 * hum.std(), rel=0.05
    )


@pytest.mark.parametrize(("amplitude", "expected_gain"), [(8000, 1), (200, 14)])
def test_enhancer_amplifies_only_a_quiet_sound(amplitude, expected_gain):
    tone = amplitude * np.sin(np.arange(count_samples(0.5)) * 0.1)
    enhanced = enhance_in_blocks(np.concatenate([speech.generate_room_noise(2) / 15, tone]))
    gain = enhanced[-count_samples(0.3) :].std() / tone.std()
    assert gain == pytest.approx(expected_gain, rel=0.2)
