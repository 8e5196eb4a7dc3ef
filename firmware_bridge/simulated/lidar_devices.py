"""Simulated LD06 and RPLIDAR sensors, which take their ranges from a callback."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import override

import numpy as np

from firmware_bridge.arrays import Array
from firmware_bridge.lidar import ld06, rplidar
from firmware_bridge.lidar.config import LidarDriverName
from firmware_bridge.lidar.scans import MILLIMETERS_PER_METER

# Returns the range in meters at each counterclockwise angle: 0 or infinity for no return.
type RangeFunction = Callable[[Array], Array]

MAX_RANGE_M = 12.0
# The motor's speed drifts by this fraction, so that no two revolutions have the same angles.
SPEED_VARIATION = 0.02
# The callback is called once for about this duration of measurements.
BATCH_DURATION_S = 0.04


class LidarDevice(ABC):
    """A spinning lidar, as seen through its serial line.

    Attributes:
        is_stalled: Set it to hold the rotor. Measurements go on, at one angle.
        is_covered: Set it to make every measurement one without a return.
        violations: A description of each request that a driver should never send.
    """

    baud_rate: int
    revolution_rate_hz: float
    sample_rate_hz: float
    min_range_m: float
    samples_per_packet = 1

    def __init__(self, measure_ranges: RangeFunction) -> None:
        self.is_stalled = False
        self.is_covered = False
        self.violations: list[str] = []
        self._measure_ranges = measure_ranges
        self._time_s = 0.0
        self._sampled_time_s = 0.0
        self._clockwise_deg = 0.0

    def run_for(self, duration_s: float, request_bytes: bytes = b"") -> bytes:
        """Receive `request_bytes`, advance by `duration_s`, and return the bytes that were sent."""
        reply = self._handle_requests(request_bytes)
        self._time_s += duration_s
        pending_s = self._time_s - self._sampled_time_s
        if pending_s < BATCH_DURATION_S - 1e-9:
            return reply
        packet_count = int(pending_s * self.sample_rate_hz) // self.samples_per_packet
        count = packet_count * self.samples_per_packet
        self._sampled_time_s += count / self.sample_rate_hz
        if not self._is_scanning:
            return reply
        rate_hz = self.revolution_rate_hz * (1 + SPEED_VARIATION * math.sin(self._time_s))
        step_deg = 0 if self.is_stalled else 360 * rate_hz / self.sample_rate_hz
        clockwise_deg = (self._clockwise_deg + step_deg * np.arange(count + 1)) % 360
        self._clockwise_deg = clockwise_deg[-1]
        ranges_m = self._measure_ranges(-np.radians(clockwise_deg[1:]))
        has_return = (ranges_m >= self.min_range_m) & (ranges_m <= MAX_RANGE_M)
        ranges_m = np.where(has_return & (not self.is_covered), ranges_m, 0)
        return reply + self._encode_measurements(clockwise_deg, ranges_m, step_deg)

    @property
    def _is_scanning(self) -> bool:
        return True

    @abstractmethod
    def _handle_requests(self, data: bytes) -> bytes:
        """Process bytes from the host, and return the reply."""

    @abstractmethod
    def _encode_measurements(self, clockwise_deg: Array, ranges_m: Array, step_deg: float) -> bytes:
        """Encode measurements. `clockwise_deg` begins with the previous measurement's angle."""


class Ld06(LidarDevice):
    """An LD06 or LD19, which has no receive line."""

    baud_rate = 230400
    revolution_rate_hz = 10.0
    sample_rate_hz = 4500.0
    min_range_m = 0.02
    samples_per_packet = ld06.POINTS_PER_FRAME
    INTENSITY = 200
    TIME_MODULUS_MS = 30000

    @override
    def _handle_requests(self, data: bytes) -> bytes:
        if data:
            self.violations.append("bytes sent to a lidar that takes none")
        return b""

    @override
    def _encode_measurements(self, clockwise_deg: Array, ranges_m: Array, step_deg: float) -> bytes:
        centidegrees = (clockwise_deg[1:] * 100).reshape(-1, ld06.POINTS_PER_FRAME)
        ranges_mm = np.rint(ranges_m * MILLIMETERS_PER_METER).reshape(centidegrees.shape)
        frames = np.zeros(len(centidegrees), ld06.FRAME_TYPE)
        frames["header"] = ld06.HEADER
        frames["speed_deg_per_s"] = step_deg * self.sample_rate_hz
        frames["start_centidegrees"] = centidegrees[:, 0]
        frames["end_centidegrees"] = centidegrees[:, -1]
        frames["points"]["range_mm"] = ranges_mm
        frames["points"]["intensity"] = np.where(ranges_mm > 0, self.INTENSITY, 0)
        frames["time_ms"] = self._time_s * 1000 % self.TIME_MODULUS_MS
        data = frames.tobytes()
        frames["crc"] = [
            ld06.compute_crc(data[offset : offset + ld06.FRAME_SIZE - 1])
            for offset in range(0, len(data), ld06.FRAME_SIZE)
        ]
        return frames.tobytes()


class RplidarA1(LidarDevice):
    """An RPLIDAR A1 in its standard scan mode.

    Attributes:
        error_code: Set it for a protective stop, which refuses to scan until it is reset.
    """

    baud_rate = 115200
    revolution_rate_hz = 5.5
    sample_rate_hz = 2000.0
    min_range_m = 0.15
    QUALITY = 15
    SPIN_UP_DURATION_S = 0.6
    # After a stop or a reset, the lidar ignores requests for this long.
    BUSY_DURATION_S = 0.01

    def __init__(self, measure_ranges: RangeFunction) -> None:
        super().__init__(measure_ranges)
        self.error_code = 0
        self._scan_start_time_s = math.inf
        self._busy_end_time_s = -math.inf
        self._request_bytes = b""

    @property
    @override
    def _is_scanning(self) -> bool:
        return self._time_s >= self._scan_start_time_s and not self.error_code

    @override
    def _handle_requests(self, data: bytes) -> bytes:
        self._request_bytes += data
        reply = b""
        while len(self._request_bytes) >= len(rplidar.STOP_REQUEST):
            reply += self._handle_request(self._request_bytes[:2])
            self._request_bytes = self._request_bytes[2:]
        return reply

    def _handle_request(self, request: bytes) -> bytes:
        if self._time_s < self._busy_end_time_s and request != rplidar.STOP_REQUEST:
            self.violations.append(f"the request {request.hex()} came right after a stop")
            return b""
        self._scan_start_time_s = math.inf  # Any request ends a scan.
        match request:
            case rplidar.HEALTH_REQUEST:
                status = rplidar.HEALTH_ERROR_STATUS if self.error_code else 0
                health = rplidar.HEALTH_FORMAT.pack(status, self.error_code)
                return rplidar.HEALTH_DESCRIPTOR + health
            case rplidar.SCAN_REQUEST if not self.error_code:
                self._scan_start_time_s = self._time_s + self.SPIN_UP_DURATION_S
                return rplidar.SCAN_DESCRIPTOR
            case rplidar.STOP_REQUEST | rplidar.RESET_REQUEST:
                self._busy_end_time_s = self._time_s + self.BUSY_DURATION_S
                if request == rplidar.RESET_REQUEST:
                    self.error_code = 0
            case _:
                self.violations.append(f"the request {request.hex()} is invalid in this state")
        return b""

    @override
    def _encode_measurements(self, clockwise_deg: Array, ranges_m: Array, step_deg: float) -> bytes:
        nodes = np.zeros(len(ranges_m), [("flags", "u1"), ("angle", "<u2"), ("range", "<u2")])
        start_bits = np.where(np.diff(clockwise_deg) < 0, 1, 2)
        nodes["flags"] = np.where(ranges_m > 0, self.QUALITY << 2, 0) | start_bits
        nodes["angle"] = (clockwise_deg[1:] * rplidar.ANGLE_UNITS_PER_DEGREE).astype(int) << 1 | 1
        nodes["range"] = ranges_m * rplidar.RANGE_UNITS_PER_METER
        return nodes.tobytes()


class RplidarC1(RplidarA1):
    """An RPLIDAR C1 in its standard scan mode."""

    baud_rate = 460800
    revolution_rate_hz = 10.0
    sample_rate_hz = 5000.0
    min_range_m = 0.05
    SPIN_UP_DURATION_S = 2.0


# The `[lidar] driver` and the device of each model.
LIDAR_MODELS: dict[str, tuple[LidarDriverName, type[LidarDevice]]] = {
    "ld06": ("ld06", Ld06),
    "ld19": ("ld19", Ld06),
    "rplidar_a1": ("rplidar", RplidarA1),
    "rplidar_c1": ("rplidar", RplidarC1),
}
