"""Mixes the stop detector's training windows from a clip bank."""

from typing import NamedTuple

import numpy as np

from edge.common.arrays import Array
from edge.training.voice.clip_bank import ClipBank, ClipKind
from edge.training.voice.mixing import add_spectra, draw_equalizers, draw_gains, draw_smooth_gains
from edge.voice.history import VOWEL_BANDS
from edge.voice.stop_features import BAND_COUNT, WINDOW_FRAME_COUNT, compute_window_features

STOP_KINDS = (ClipKind.REAL_STOP, ClipKind.SYNTHETIC_STOP)
SHORT_KINDS = (ClipKind.REAL_WORD, ClipKind.SYNTHETIC_PHRASE)
KIND_WEIGHTS = {
    ClipKind.REAL_STOP: 28,
    ClipKind.SYNTHETIC_STOP: 5,
    ClipKind.REAL_WORD: 9,
    ClipKind.OTHER_RECORDING: 7,
    ClipKind.READ_SPEECH: 18,
    ClipKind.SYNTHETIC_PHRASE: 4,
    ClipKind.SYNTHETIC_SENTENCE: 5,
    ClipKind.NOISE: 2,
    ClipKind.LEARNER_SPEECH: 22,
}
# How many frames after the end of "stop" a positive window ends.
STOP_DELAY_RANGE = (-2, 11)
TIME_SCALE_RANGE = (0.62, 1.3)  # clip frames for each window frame
TIME_WARP_DEVIATION_DB = 0.6  # the time scale varies by about 15% within a window
LEVEL_VARIATION_DEVIATION_DB = 3.0
# Such a "stop" has the consonants of one recording and the vowel of another.
SPLICE_PROBABILITY = 0.35
VOWEL_ONSET_POWER_RATIO = 0.15  # of the clip's peak in the vowel bands
MAX_WORD_GAP = 12  # frames
PRECEDING_WORD_PROBABILITY = 0.2
FOLLOWING_WORD_PROBABILITY = 0.1
# Cutting continuous speech makes isolated words of it, so that silence alone does not mean "stop".
CUT_PROBABILITY = 0.25
CUT_LENGTH_RANGE = (14, 40)  # frames
TALKER_PROBABILITY = 0.2
TALKER_LEVEL_RANGE_DB = (-22, -6)
LOUD_NOISE_PROBABILITY = 0.5
LOUD_NOISE_LEVEL_RANGE_DB = (-14, 1)
FAINT_NOISE_LEVEL_RANGE_DB = (-55, -14)
SPEECH_LEVEL_RANGE_DB = (25, 75)  # relative to one int16 step
LOW_PASS_PROBABILITY = 0.1
LOW_PASS_BAND_RANGE = (23, BAND_COUNT)


class WindowPositions(NamedTuple):
    """For each window, its clip and the clip's frame at which it ends."""

    clip_indices: Array
    end_frames: Array


class ExampleMixer:
    """Draws window positions, and turns them into augmented inputs of the net."""

    def __init__(self, bank: ClipBank) -> None:
        self._bank = bank
        kind_counts = np.bincount(bank.kinds)
        weights = np.array([KIND_WEIGHTS[kind] for kind in bank.kinds]) / kind_counts[bank.kinds]
        self._cumulative_weights = np.cumsum(weights) / weights.sum()
        self._word_clips = np.flatnonzero(np.isin(bank.kinds, SHORT_KINDS))
        self._stop_clips = np.flatnonzero(bank.kinds == ClipKind.REAL_STOP)
        self._vowel_onset_frames = np.zeros(len(bank.kinds), int)
        for index in self._stop_clips:
            frames = bank.band_powers[bank.start_indices[index] :][: bank.lengths[index]]
            powers = frames[:, VOWEL_BANDS].sum(axis=1)
            is_vowel = powers >= VOWEL_ONSET_POWER_RATIO * powers.max()
            self._vowel_onset_frames[index] = is_vowel.argmax()

    def get_labels(self, positions: WindowPositions) -> Array:
        """Return whether each window ends just after "stop"."""
        return np.isin(self._bank.kinds[positions.clip_indices], STOP_KINDS)

    def draw_positions(self, count: int, rng: np.random.Generator) -> WindowPositions:
        clip_indices = np.searchsorted(self._cumulative_weights, rng.random(count))
        speech_lengths = self._bank.speech_lengths[clip_indices]
        kinds = self._bank.kinds[clip_indices]
        is_aligned = np.isin(kinds, STOP_KINDS)
        is_aligned |= np.isin(kinds, SHORT_KINDS) & (rng.random(count) < 0.5)
        end_frames = np.where(
            is_aligned,
            speech_lengths + rng.integers(*STOP_DELAY_RANGE, count),
            rng.integers(1, speech_lengths + WINDOW_FRAME_COUNT // 2),
        )
        return WindowPositions(clip_indices, end_frames)

    def mix_features(self, positions: WindowPositions, rng: np.random.Generator) -> Array:
        """Return the net's input, with shape (window, frame, band, 2)."""
        count = len(positions.clip_indices)
        speech = self._mix_speech(positions, rng) * draw_equalizers(count, rng)
        speech *= draw_smooth_gains(LEVEL_VARIATION_DEVIATION_DB, count, WINDOW_FRAME_COUNT, rng)[
            ..., None
        ]
        talker_gains = draw_gains(TALKER_LEVEL_RANGE_DB, count, rng, TALKER_PROBABILITY)
        speech += talker_gains * self._bank.draw_windows(
            ClipKind.READ_SPEECH, count, WINDOW_FRAME_COUNT, rng
        )
        noise_gains = draw_gains(FAINT_NOISE_LEVEL_RANGE_DB, count, rng)
        noise_gains += draw_gains(LOUD_NOISE_LEVEL_RANGE_DB, count, rng, LOUD_NOISE_PROBABILITY)
        noise = self._bank.draw_windows(ClipKind.NOISE, count, WINDOW_FRAME_COUNT, rng)
        noise *= noise_gains * draw_equalizers(count, rng)
        mixture = add_spectra(speech, noise, rng)

        is_low_passed = rng.random(count) < LOW_PASS_PROBABILITY
        cutoffs = np.where(is_low_passed, rng.integers(*LOW_PASS_BAND_RANGE, count), BAND_COUNT)
        mixture *= np.arange(BAND_COUNT) < cutoffs[:, None, None]
        return compute_window_features(mixture * draw_gains(SPEECH_LEVEL_RANGE_DB, count, rng))

    def _mix_speech(self, positions: WindowPositions, rng: np.random.Generator) -> Array:
        """Return each clip at a random rate, and sometimes cut short or between other words."""
        clip_indices, end_frames = positions
        count = len(clip_indices)
        min_log_scale, max_log_scale = np.log(TIME_SCALE_RANGE)
        time_scales = np.exp(rng.uniform(min_log_scale, max_log_scale, (count, 1)))
        time_scales = time_scales * draw_smooth_gains(
            TIME_WARP_DEVIATION_DB, count, WINDOW_FRAME_COUNT, rng
        )
        speech = self._bank.cut_windows(clip_indices, end_frames, WINDOW_FRAME_COUNT, time_scales)
        self._splice_stop_words(speech, positions, time_scales, rng)

        is_cut = self._bank.kinds[clip_indices] == ClipKind.READ_SPEECH
        is_cut &= rng.random(count) < CUT_PROBABILITY
        last_frames = WINDOW_FRAME_COUNT - rng.integers(0, STOP_DELAY_RANGE[1], (count, 1))
        first_frames = last_frames - rng.integers(*CUT_LENGTH_RANGE, (count, 1))
        frames = np.arange(WINDOW_FRAME_COUNT)
        speech[is_cut[:, None] & ((frames < first_frames) | (frames >= last_frames))] = 0

        words = rng.choice(self._word_clips, count)
        gaps = rng.integers(-2, MAX_WORD_GAP, count)
        is_preceding = rng.random(count) < PRECEDING_WORD_PROBABILITY
        word_end_frames = np.where(
            is_preceding,
            end_frames + gaps + self._bank.speech_lengths[words],
            end_frames - gaps - self._bank.speech_lengths[clip_indices],
        )
        has_word = is_preceding | (rng.random(count) < FOLLOWING_WORD_PROBABILITY)
        speech[has_word] += self._bank.cut_windows(
            words[has_word], word_end_frames[has_word], WINDOW_FRAME_COUNT, time_scales[has_word]
        )
        return speech

    def _splice_stop_words(
        self,
        speech: Array,
        positions: WindowPositions,
        time_scales: Array,
        rng: np.random.Generator,
    ) -> None:
        """In some windows of a real "stop", replace all before the vowel by another speaker's."""
        is_spliced = self._bank.kinds[positions.clip_indices] == ClipKind.REAL_STOP
        is_spliced &= rng.random(len(speech)) < SPLICE_PROBABILITY
        onset_ages = positions.end_frames - self._vowel_onset_frames[positions.clip_indices]
        onset_ages = onset_ages[is_spliced]
        time_scales = time_scales[is_spliced]
        other_clips = rng.choice(self._stop_clips, len(onset_ages))
        other_end_frames = self._vowel_onset_frames[other_clips] + onset_ages
        other_speech = self._bank.cut_windows(
            other_clips, other_end_frames, WINDOW_FRAME_COUNT, time_scales
        )
        is_before_vowel = np.cumsum(time_scales, axis=1)[:, ::-1] > onset_ages[:, None]
        speech[is_spliced] = np.where(is_before_vowel[..., None], other_speech, speech[is_spliced])
