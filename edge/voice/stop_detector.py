"""A small int8 net that detects the word "stop". models/voice/README.md is its model card."""

import math

import numpy as np

from edge.common import paths
from edge.common.arrays import Array
from edge.inference.runtime import TFLiteModel
from edge.voice.stop_features import (
    BAND_COUNT,
    MIN_BAND_POWER,
    WINDOW_FRAME_COUNT,
    compute_window_features,
)

MODEL_FILE_NAME = "stop.tflite"
MAX_FRAMES_PER_INFERENCE = 3  # a block of 50 ms has two or three frames

# The thresholds are fitted on the validation speakers. The first suffices alone. The others apply
# when Vosk has also recognized "stop", or a word similar to it.
DETECTION_LOGIT = 1.5
STOP_WORD_LOGIT = -3.5
SIMILAR_WORD_LOGIT = -0.5
# After the robot's name, which lowers the word's prominence and so its logit.
AFTER_NAME_LOGIT = -1.5

# A word after a pause, or louder than the talk before it, is likelier to be "stop" than one in
# continuous speech. Its logit gets an offset that is interpolated from this prominence.
PROMINENCES_DB = (0.0, 6.0, 20.0)
LOGIT_OFFSETS = (-3.0, 1.5, 2.5)
WORD_FRAME_COUNT = 35  # 0.7 s
HISTORY_FRAME_COUNT = 110  # the pause and the word


class StopDetector:
    """Scores one audio stream.

    Raises:
        SetupError: The model file is missing or invalid.
    """

    def __init__(self) -> None:
        self._model = TFLiteModel(paths.get_shipped_models_directory() / "voice" / MODEL_FILE_NAME)
        self._band_powers: Array = np.zeros((0, BAND_COUNT), np.float32)

    def compute_logit(self, band_powers: Array) -> float:
        """Take the next frames, and return the highest logit that "stop" ended in one of them."""
        history = np.concatenate([self._band_powers, band_powers])
        self._band_powers = history[-HISTORY_FRAME_COUNT:]
        logit = -np.inf
        first_end_index = len(history) - len(band_powers)
        for end_index in range(len(history), first_end_index, -MAX_FRAMES_PER_INFERENCE):
            # At the start of the stream, the first frame stands in for the missing ones.
            window = history[np.arange(end_index - WINDOW_FRAME_COUNT, end_index).clip(0)]
            (output,) = self._model.run_inference(compute_window_features(window))
            logit = max(logit, output.item())
        offset = np.interp(self._measure_prominence_db(), PROMINENCES_DB, LOGIT_OFFSETS)
        return float(logit + offset)

    def _measure_prominence_db(self) -> float:
        """Return the last word's peak relative to the peak before it, both without steady noise."""
        powers = self._band_powers.sum(axis=1)
        earlier_powers = np.sort(powers[:-WORD_FRAME_COUNT])
        if len(earlier_powers) == 0:
            return 0.0
        noise_power = earlier_powers[len(earlier_powers) // 4]
        word_power = max(powers[-WORD_FRAME_COUNT:].max() - noise_power, MIN_BAND_POWER)
        earlier_power = max(earlier_powers[-1] - noise_power, MIN_BAND_POWER)
        return 10 * math.log10(word_power / earlier_power)
