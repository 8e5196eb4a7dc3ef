"""Checks on the audio that a program passes to a `CommandSpotter`."""

import numpy as np

from edge.common.arguments import check_number, describe_value
from edge.errors import InputError

SAMPLE_RATE_RANGE_HZ = (8000, 192_000)


def check_sample_rate(sample_rate_hz: object) -> None:
    """Require a rate in hertz, and not in kilohertz."""
    check_number("sample_rate_hz", sample_rate_hz, *SAMPLE_RATE_RANGE_HZ)


def check_samples(samples: object) -> None:
    """Require mono int16. Floats from -1 to 1 would otherwise be taken for silence."""
    if not isinstance(samples, np.ndarray) or samples.dtype != np.int16 or samples.ndim != 1:
        raise InputError(
            f"samples is {describe_value(samples)}; give a one-dimensional int16 array: select one "
            "channel, multiply floats by 32767, and convert bytes with numpy.frombuffer"
        )


def check_speech_model(model: object) -> None:
    """Require a loaded Vosk model, and not its path."""
    if not hasattr(model, "vosk_model_find_word"):
        raise InputError(f"model is {describe_value(model)}; give one from load_speech_model")
