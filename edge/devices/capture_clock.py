"""Estimates when each frame of a network stream was captured, from when it arrived.

A frame can wait in the sender's or the network's buffers, so its arrival time is only an upper
bound. The estimate therefore advances no faster than the stream's own timestamps, or without them,
than its usual frame rate. A delayed frame keeps its old time.
"""

from typing import NamedTuple

# A server starts with the frames that it has buffered, so this much of a stream is ignored.
STARTUP_DURATION_S = 0.4
# The stream's rate is then measured for this long.
MEASUREMENT_DURATION_S = 0.6
# Timestamps that advance faster than this, relative to arrival, show that a backlog remains.
MAX_TIMESTAMP_RATE = 1.15
# How much more time may pass between two frames than their timestamps say, and than the measured
# frame interval says. The first covers clock drift, and the second a varying frame rate.
TIMESTAMP_TOLERANCE = 1.001
FRAME_INTERVAL_TOLERANCE = 1.2


class _Sample(NamedTuple):
    frame_index: int
    arrival_time_s: float
    timestamp_s: float


class CaptureClock:
    """Takes every frame of one connection, in order. It has no I/O and reads no clock."""

    def __init__(self) -> None:
        self._first: _Sample | None = None
        self._previous: _Sample | None = None
        self._measurement_start: _Sample | None = None
        self._is_measured = False
        self._frame_interval_s: float | None = None  # None if the stream has timestamps
        self._capture_time_s = 0.0

    def estimate_capture_time_s(self, arrival_time_s: float, timestamp_s: float) -> float | None:
        """Return the latest plausible capture time, or None while the stream is starting.

        Args:
            arrival_time_s: When the frame was received. The result is on this clock.
            timestamp_s: The sender's time for the frame, from any origin; constant if it has none.
        """
        previous = self._previous
        sample = _Sample(previous.frame_index + 1 if previous else 0, arrival_time_s, timestamp_s)
        self._previous = sample
        if previous is None:
            self._first = sample
            self._capture_time_s = arrival_time_s
            return None
        if self._frame_interval_s is not None:
            step_s = self._frame_interval_s * FRAME_INTERVAL_TOLERANCE
        else:
            step_s = (timestamp_s - previous.timestamp_s) * TIMESTAMP_TOLERANCE
        if self._is_measured or step_s > 0:
            self._capture_time_s = min(arrival_time_s, self._capture_time_s + step_s)
        else:
            self._capture_time_s = arrival_time_s
        if self._is_measured:
            return self._capture_time_s
        self._measure_rate(sample)
        return None

    def _measure_rate(self, sample: _Sample) -> None:
        assert self._first is not None
        start = self._measurement_start
        if start is None:
            if sample.arrival_time_s - self._first.arrival_time_s >= STARTUP_DURATION_S:
                self._measurement_start = sample
            return
        duration_s = sample.arrival_time_s - start.arrival_time_s
        if duration_s < MEASUREMENT_DURATION_S:
            return
        timestamp_span_s = sample.timestamp_s - start.timestamp_s
        if timestamp_span_s > duration_s * MAX_TIMESTAMP_RATE:
            self._measurement_start = sample
            return
        self._is_measured = True
        if timestamp_span_s <= 0:
            self._frame_interval_s = duration_s / (sample.frame_index - start.frame_index)
