"""Kalman filters for a vector that follows a random walk, with one variance for all elements."""

from typing import NamedTuple

import numpy as np

from edge.common.arrays import Array


class _FilterState(NamedTuple):
    mean: Array
    variance: float
    time_s: float


class RandomWalkKalmanFilter:
    """Smooths measurements that differ in accuracy and arrive at irregular times.

    Args:
        drift: Standard deviation of the change in each element over one second.
    """

    def __init__(self, drift: float) -> None:
        self._drift = drift
        self._state: _FilterState | None = None

    def update(self, measurement: Array, standard_deviation: float, time_s: float) -> Array:
        """Add a measurement and return the new estimate.

        Args:
            measurement: The measured vector.
            standard_deviation: The measurement error of each element.
            time_s: When the measurement was taken.
        """
        measurement_variance = standard_deviation**2
        previous = self._state
        if previous is None:
            self._state = _FilterState(measurement, measurement_variance, time_s)
            return measurement

        predicted_variance = previous.variance + self._drift**2 * (time_s - previous.time_s)
        gain = predicted_variance / (predicted_variance + measurement_variance)
        self._state = _FilterState(
            mean=previous.mean + gain * (measurement - previous.mean),
            variance=(1 - gain) * predicted_variance,
            time_s=time_s,
        )
        return self._state.mean


class SteadyStateKalmanFilter:
    """A filter with a constant gain, for equally accurate measurements at a constant rate.

    Args:
        gain: Weight of each new measurement, from 0 to 1; see `compute_steady_state_gain`.
        initial_value: The estimate before any update. The default is the first measurement.
    """

    def __init__(self, gain: float, initial_value: Array | None = None) -> None:
        self._gain = gain
        self._estimate = initial_value

    def update(self, measurements: Array) -> Array:
        """Add measurements of shape (steps, elements), and return the estimate after each."""
        previous = measurements[0] if self._estimate is None else self._estimate
        estimates = smooth_exponentially(
            measurements, np.full((len(measurements), 1), self._gain), previous
        )
        self._estimate = estimates[-1]
        return estimates


def smooth_exponentially(values: Array, gains: Array, initial_value: Array) -> Array:
    """Return y for `y[t] = y[t - 1] + gains[t] * (values[t] - y[t - 1])` along the first axis.

    Each pass doubles the number of steps that an element covers (a prefix scan), so NumPy does the
    work in about log2(steps) calls.
    """
    decays = 1 - gains
    results: Array = gains * values
    results[0] += decays[0] * initial_value
    offset = 1
    while offset < len(results):
        results[offset:] += decays[offset:] * results[:-offset]
        decays[offset:] *= decays[:-offset]
        offset *= 2
    return results


def compute_steady_state_gain(step_count: float) -> float:
    """Return the gain to which a random-walk Kalman filter converges.

    Args:
        step_count: The standard deviation of a measurement, divided by that of the value's change
            in one step. This is roughly the number of measurements that the filter averages.
    """
    variance_ratio = 1 / step_count**2
    return float((variance_ratio**2 + 4 * variance_ratio) ** 0.5 - variance_ratio) / 2
