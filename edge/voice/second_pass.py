"""Decodes an utterance again if its first result is unreliable: in noise, or for a high voice."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from edge.common.arrays import Array
from edge.voice.audio import SAMPLE_RATE_HZ, count_samples
from edge.voice.decoder import DecodedWord, Decoder
from edge.voice.high_voice import STRETCH_FACTOR, is_high_voice, lower_voice
from edge.voice.history import HISTORY_DURATION_S, SMOOTHING_FRAME_COUNT, VOWEL_BANDS
from edge.voice.separation import WINDOW_LENGTH, SpeakerSeparator
from edge.voice.stop_features import HOP_DURATION_S, compute_band_powers

NORMALIZED_PEAK = 12000.0
MAX_HIGH_VOICE_DURATION_S = 3.1
HIGH_VOICE_LEAD_S = 0.4

NAME_OFFSET_S = 1.4  # from the start of the separation window to the start of the name
# The power before the name, relative to the speech's. Below this the room is quiet.
MIN_BACKGROUND_POWER_RATIO = 0.01
NAME_LEAD_S = 0.3
MIN_PHRASE_DURATION_S = 0.6
MAX_PHRASE_DURATION_S = 2.2
CLIP_MARGIN_S = 0.15

# The speaker's level is measured between these distances from each end of a phrase.
CONTEXT_RANGE_S = (0.1, 0.7)


class SecondPass:
    """Keeps the recent audio. The ages of all words are relative to its end.

    Args:
        create_decoder: Called on first use. The first pass's decoder cannot be shared, because it
            may already hold the start of the next utterance.
    """

    def __init__(self, create_decoder: Callable[[], Decoder]) -> None:
        self._create_decoder = create_decoder
        self._separator = SpeakerSeparator()
        self._ring_buffer: Array = np.zeros(count_samples(HISTORY_DURATION_S), np.float32)
        self._sample_count = 0

    def add_samples(self, samples: Array) -> None:
        indices = self._sample_count + np.arange(len(samples))
        self._ring_buffer[indices % len(self._ring_buffer)] = samples
        self._sample_count += len(samples)

    def get_recent_samples(self, duration_s: float) -> Array:
        indices = self._sample_count + np.arange(-count_samples(duration_s), 0)
        return self._ring_buffer[indices % len(self._ring_buffer)]

    def decode_high_voice(self, words: Sequence[DecodedWord]) -> list[DecodedWord]:
        """Decode the utterance with its pitch lowered. Return [] unless it is short and high."""
        samples = self.get_recent_samples(words[0].start_age_s + HIGH_VOICE_LEAD_S)
        if words[0].start_age_s > MAX_HIGH_VOICE_DURATION_S or not is_high_voice(samples):
            return []
        return [
            DecodedWord(text, start_age_s / STRETCH_FACTOR, end_age_s / STRETCH_FACTOR)
            for text, start_age_s, end_age_s in self._decode_clip(lower_voice(samples))
        ]

    def decode_speaker(self, start_age_s: float) -> list[DecodedWord]:
        """Decode the speech that began `start_age_s` ago without its background.

        Returns:
            No words in a quiet room, where the first pass is reliable.
        """
        if start_age_s < MIN_PHRASE_DURATION_S:
            return []
        window, window_age = self._cut_window(start_age_s)
        name_index = window_age - count_samples(start_age_s)
        start_index = name_index - count_samples(NAME_LEAD_S)
        end_index = min(name_index + count_samples(MAX_PHRASE_DURATION_S), WINDOW_LENGTH)
        speech_power = window[start_index:end_index].var()
        if window[:start_index].var() <= MIN_BACKGROUND_POWER_RATIO * speech_power:
            return []
        separated = self._separator.separate_speaker(window)
        offset_s = (window_age - end_index) / SAMPLE_RATE_HZ
        words = self._decode_clip(separated[start_index:end_index])
        return [word.add_age(offset_s) for word in words]

    def measure_context_db(self, start_age_s: float, end_age_s: float) -> tuple[float, float]:
        """Return the speaker's peak levels just before and after a phrase, relative to it."""
        window, window_age = self._cut_window(start_age_s)
        band_powers = compute_band_powers(window)
        speaker_powers = band_powers * self._separator.compute_gains(band_powers) ** 2
        kernel = np.ones(SMOOTHING_FRAME_COUNT)
        powers = np.convolve(speaker_powers[:, VOWEL_BANDS].sum(axis=1), kernel, "same")
        ages_s = window_age / SAMPLE_RATE_HZ - (np.arange(len(powers)) + 0.5) * HOP_DURATION_S

        def measure_peak_db(min_age_s: float, max_age_s: float) -> float:
            is_inside = (min_age_s <= ages_s) & (ages_s <= max_age_s)
            return float(10 * np.log10(powers[is_inside].max(initial=1)))

        min_gap_s, max_gap_s = CONTEXT_RANGE_S
        phrase_db = measure_peak_db(end_age_s, start_age_s)
        return (
            measure_peak_db(start_age_s + min_gap_s, start_age_s + max_gap_s) - phrase_db,
            measure_peak_db(end_age_s - max_gap_s, end_age_s - min_gap_s) - phrase_db,
        )

    def cut_phrase(self, start_age_s: float, end_age_s: float) -> Array:
        """Return a phrase with a margin. It is not separated, which would distort its words."""
        samples = self.get_recent_samples(start_age_s + CLIP_MARGIN_S)
        samples = samples[: count_samples(start_age_s - end_age_s + 2 * CLIP_MARGIN_S)]
        return _normalize_peak(lower_voice(samples) if is_high_voice(samples) else samples)

    def _cut_window(self, start_age_s: float) -> tuple[Array, int]:
        """Return the separation window around a phrase, and the age of its start in samples."""
        window_age = max(count_samples(start_age_s + NAME_OFFSET_S), WINDOW_LENGTH)
        return self.get_recent_samples(window_age / SAMPLE_RATE_HZ)[:WINDOW_LENGTH], window_age

    @cached_property
    def _decoder(self) -> Decoder:
        return self._create_decoder()

    def _decode_clip(self, samples: Array) -> list[DecodedWord]:
        return self._decoder.decode_clip(_normalize_peak(samples))


def _normalize_peak(samples: Array) -> Array:
    return np.asarray(samples * (NORMALIZED_PEAK / np.abs(samples).max(initial=1)))
