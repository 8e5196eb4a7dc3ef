"""Groups a spinning lidar's measurements into revolutions."""

import math
from itertools import pairwise

import numpy as np

from firmware_bridge.arrays import Array, wrap_angles
from firmware_bridge.lidar.decoder import Measurements
from firmware_bridge.lidar.scan_source import Sweep

# Measurements carry no usable time. Those of one read are spread over the time since the previous
# read, up to this long.
MAX_READ_INTERVAL_S = 0.12
# A revolution that has lost a wider sector could hide an obstacle, so it is discarded.
MAX_ANGLE_GAP_RAD = math.radians(25)
MIN_MEASUREMENT_COUNT = 90
# A read with more measurements may hold a whole revolution.
MAX_PARTIAL_READ_COUNT = 250
# Bounds the memory that a stalled lidar uses, whose angle does not advance.
MAX_MEASUREMENT_COUNT = 4000


class SweepAssembler:
    """Splits clockwise measurements where they pass the sensor's rear, away from the path ahead."""

    def __init__(self) -> None:
        # The angles, ranges and times of each read since the last complete revolution.
        self._chunks: list[tuple[Array, ...]] = []
        self._last_read_time_s = -math.inf
        self._last_phase_rad = 0.0

    def add_measurements(self, measurements: Measurements, now_s: float) -> list[Sweep]:
        """Return the revolutions that `measurements`, which were read at `now_s`, complete."""
        start_time_s = max(self._last_read_time_s, now_s - MAX_READ_INTERVAL_S)
        self._last_read_time_s = now_s
        count = len(measurements.angles_rad)
        if count == 0:
            return []
        times_s = start_time_s + (now_s - start_time_s) / count * np.arange(1, count + 1)
        self._chunks.append((*measurements, times_s))
        phase_rad = (math.pi - float(measurements.angles_rad[-1])) % math.tau
        is_advancing = phase_rad > self._last_phase_rad
        self._last_phase_rad = phase_rad
        # Most reads complete no revolution, which shows without examining each angle.
        if is_advancing and count < MAX_PARTIAL_READ_COUNT:
            return []
        return self._split_revolutions()

    def _split_revolutions(self) -> list[Sweep]:
        angles_rad, ranges_m, times_s = map(np.concatenate, zip(*self._chunks, strict=True))
        # The running maximum ignores the small backward steps of a noisy angle.
        steps_rad = wrap_angles(angles_rad[:-1] - angles_rad[1:])
        rotations_rad = math.pi - angles_rad[0] + steps_rad.cumsum()
        numbers = np.floor(np.maximum.accumulate(rotations_rad) / math.tau)
        starts = [0, *(np.flatnonzero(numbers[1:] != numbers[:-1]) + 2).tolist()]
        rest = slice(max(starts[-1], len(angles_rad) - MAX_MEASUREMENT_COUNT), None)
        self._chunks = [(angles_rad[rest], ranges_m[rest], times_s[rest])]
        return [
            Sweep(
                angles_rad=angles_rad[start:end],
                ranges_m=ranges_m[start:end],
                start_time_s=float(times_s[start]),
                end_time_s=float(times_s[end - 1]),
            )
            for start, end in pairwise(starts)
            if _is_complete(angles_rad[start:end])
        ]


def _is_complete(angles_rad: Array) -> bool:
    if len(angles_rad) < MIN_MEASUREMENT_COUNT:
        return False
    sorted_rad = np.sort(angles_rad % math.tau)
    seam_gap_rad = sorted_rad[0] + math.tau - sorted_rad[-1]
    return bool(max((sorted_rad[1:] - sorted_rad[:-1]).max(), seam_gap_rad) <= MAX_ANGLE_GAP_RAD)
