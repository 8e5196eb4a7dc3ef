"""Mel spectra for both nets, and the stop detector's input, which is independent of the gain."""

import numpy as np

from edge.common.arrays import Array
from edge.voice.audio import SAMPLE_RATE_HZ, split_into_frames

FRAME_LENGTH = 512  # 32 ms
HOP_LENGTH = 320  # 20 ms
HOP_DURATION_S = HOP_LENGTH / SAMPLE_RATE_HZ
WINDOW_FRAME_COUNT = 56  # the net sees 1.12 s
BAND_COUNT = 32
MIN_FREQUENCY_HZ = 120
MAX_FREQUENCY_HZ = 7200
MEL_BREAK_FREQUENCY_HZ = 700

NOISE_FRAME_INDEX = 13  # a band's noise floor is its lower quartile in the window
MIN_BAND_POWER = 0.3  # about the quantization noise of int16 samples
DYNAMIC_RANGE_DB = 50.0
MAX_SIGNAL_TO_NOISE_DB = 30.0

_BIN_FREQUENCIES_HZ = np.fft.rfftfreq(FRAME_LENGTH, 1 / SAMPLE_RATE_HZ)
_BAND_EDGES_HZ = (
    np.geomspace(
        MIN_FREQUENCY_HZ + MEL_BREAK_FREQUENCY_HZ,
        MAX_FREQUENCY_HZ + MEL_BREAK_FREQUENCY_HZ,
        BAND_COUNT + 2,
    )
    - MEL_BREAK_FREQUENCY_HZ
)
_BAND_INTERPOLATION = np.array(
    [np.interp(_BIN_FREQUENCIES_HZ, _BAND_EDGES_HZ[1:-1], row) for row in np.eye(BAND_COUNT)],
    np.float32,
)


def _build_mel_filters() -> Array:
    """Return triangular filters of shape (FFT bin, band), each of which sums to 1."""
    filters = np.array(
        [
            np.interp(_BIN_FREQUENCIES_HZ, _BAND_EDGES_HZ[index : index + 3], (0, 1, 0))
            for index in range(BAND_COUNT)
        ]
    ).T
    return np.asarray(filters / filters.sum(axis=0), np.float32)


_MEL_FILTERS = _build_mel_filters()
# With unit energy, white noise has its variance as the power in every band.
_TAPER = np.asarray(np.hanning(FRAME_LENGTH) / np.linalg.norm(np.hanning(FRAME_LENGTH)), np.float32)


def compute_band_powers(samples: Array) -> Array:
    """Return the mel power spectrum of each complete frame, with shape (frame, band)."""
    return convert_to_band_powers(split_into_frames(samples, FRAME_LENGTH, HOP_LENGTH))


def convert_to_band_powers(frames: Array) -> Array:
    """Convert frames of shape (frame, FRAME_LENGTH) to mel power spectra."""
    spectra = np.fft.rfft(frames * _TAPER)
    return np.asarray((spectra.real**2 + spectra.imag**2) @ _MEL_FILTERS, np.float32)


def interpolate_bands(band_values: Array) -> Array:
    """Convert values of shape (frame, band) to (frame, FFT bin)."""
    return np.asarray(band_values @ _BAND_INTERPOLATION)


def convert_to_relative_db(band_powers: Array) -> Array:
    """Return each window's levels relative to its peak, down to -DYNAMIC_RANGE_DB."""
    levels_db = 10 * np.log10(band_powers + np.float32(MIN_BAND_POWER))
    relative_db = levels_db - levels_db.max(axis=(-2, -1), keepdims=True)
    return np.asarray(np.maximum(relative_db, -DYNAMIC_RANGE_DB))


def compute_window_features(band_powers: Array) -> Array:
    """Convert windows of shape (..., frame, band) to the net's input, (..., frame, band, 2).

    The first channel is the level relative to the window's peak, and the second is the level
    relative to the band's noise floor. Both range from 0 to 1.
    """
    relative_db = convert_to_relative_db(band_powers)
    noise_db = np.sort(relative_db, axis=-2)[..., NOISE_FRAME_INDEX, None, :]
    signal_to_noise = ((relative_db - noise_db) / MAX_SIGNAL_TO_NOISE_DB).clip(0, 1)
    return np.stack([1 + relative_db / DYNAMIC_RANGE_DB, signal_to_noise], axis=-1)
