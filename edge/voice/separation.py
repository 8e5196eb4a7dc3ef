"""Separates the nearest speaker from other talkers and noise, with a small int8 net.

models/voice/README.md is the net's model card.
"""

import numpy as np

from edge.common import paths
from edge.common.arrays import Array
from edge.inference.runtime import TFLiteModel
from edge.voice.audio import split_into_frames
from edge.voice.stop_features import (
    FRAME_LENGTH,
    HOP_LENGTH,
    compute_band_powers,
    convert_to_relative_db,
    interpolate_bands,
)

MODEL_FILE_NAME = "separation.tflite"
WINDOW_FRAME_COUNT = 192  # the net sees 3.84 s
WINDOW_LENGTH = (WINDOW_FRAME_COUNT - 1) * HOP_LENGTH + FRAME_LENGTH
FEATURE_SCALE_DB = 25.0
MIN_GAIN = 0.15

# The filter runs at half the net's hop, because the taper needs more overlap.
FILTER_HOP_LENGTH = HOP_LENGTH // 2
_TAPER = np.hanning(FRAME_LENGTH).astype(np.float32)
_OVERLAP_GAIN = float(_TAPER @ _TAPER) / FILTER_HOP_LENGTH


def compute_separation_features(band_powers: Array) -> Array:
    """Convert windows of shape (..., frame, band) to the net's input, (..., frame, band, 2).

    The channels are the level relative to the window's peak, and to the band's median.
    """
    relative_db = convert_to_relative_db(band_powers)
    median_db = np.sort(relative_db, axis=-2)[..., WINDOW_FRAME_COUNT // 2, None, :]
    channels_db = [relative_db + FEATURE_SCALE_DB, relative_db - median_db]
    return np.asarray(np.stack(channels_db, axis=-1) / FEATURE_SCALE_DB)


class SpeakerSeparator:
    """Keeps the loudest utterance of a window.

    Raises:
        SetupError: The model file is missing or invalid.
    """

    def __init__(self) -> None:
        self._model = TFLiteModel(paths.get_shipped_models_directory() / "voice" / MODEL_FILE_NAME)

    def compute_gains(self, band_powers: Array) -> Array:
        """Return the speaker's share of the amplitude, for WINDOW_FRAME_COUNT frames."""
        (gains,) = self._model.run_inference(compute_separation_features(band_powers))
        return gains[..., 0]

    def separate_speaker(self, samples: Array) -> Array:
        """Return WINDOW_LENGTH `samples` with all other sound attenuated, down to MIN_GAIN."""
        gains = self.compute_gains(compute_band_powers(samples))
        gains = np.maximum(gains, MIN_GAIN).repeat(2, axis=0)
        gains = (gains[:-1] + gains[1:]) / 2

        frames = split_into_frames(samples, FRAME_LENGTH, FILTER_HOP_LENGTH)
        frames = np.fft.irfft(np.fft.rfft(frames * _TAPER) * interpolate_bands(gains)) * _TAPER
        separated = np.zeros(WINDOW_LENGTH, np.float32)
        for index, frame in enumerate(frames):
            separated[index * FILTER_HOP_LENGTH :][:FRAME_LENGTH] += frame
        return separated / _OVERLAP_GAIN
