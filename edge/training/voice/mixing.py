"""Scales and adds band powers, which is much faster than mixing audio."""

import numpy as np

from edge.common.arrays import Array
from edge.voice.stop_features import BAND_COUNT

CURVE_TERM_COUNT = 5
EQUALIZER_DEVIATION_DB = 3.0
CROSS_TERM_DEVIATION = 0.7  # of speech and noise in one band, relative to their geometric mean


def add_spectra(speech: Array, noise: Array, rng: np.random.Generator) -> Array:
    """Return the band powers of the sum of two signals, with a random interference term."""
    correlations = (rng.random(speech.shape, np.float32) - 0.5) * (CROSS_TERM_DEVIATION * 3)
    return np.asarray(speech + noise + correlations * np.sqrt(speech * noise))


def draw_gains(
    range_db: tuple[float, float], count: int, rng: np.random.Generator, probability: float = 1
) -> Array:
    """Return power gains of shape (count, 1, 1), each of which is nonzero with `probability`."""
    gains = 10 ** (rng.uniform(*range_db, count) / 10) * (rng.random(count) < probability)
    return np.asarray(gains[:, None, None], np.float32)


def draw_equalizers(count: int, rng: np.random.Generator) -> Array:
    """Return smooth frequency responses of shape (count, 1, band)."""
    return draw_smooth_gains(EQUALIZER_DEVIATION_DB, count, BAND_COUNT, rng)[:, None]


def draw_smooth_gains(
    deviation_db: float, count: int, length: int, rng: np.random.Generator
) -> Array:
    """Return smooth random curves of shape (count, length), whose geometric mean is about 1."""
    orders = np.arange(1, CURVE_TERM_COUNT + 1)[:, None]
    cosines = np.cos(orders * np.linspace(0, np.pi, length)) / np.sqrt(orders)
    gains_db = rng.normal(0, deviation_db, (count, CURVE_TERM_COUNT)) @ cosines
    return np.asarray(10 ** (gains_db / 10), np.float32)
