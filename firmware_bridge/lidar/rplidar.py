"""The standard scan protocol of Slamtec's RPLIDAR A1 and C1."""

import struct
from enum import Enum, auto
from typing import override

import numpy as np

from firmware_bridge.errors import DeviceError
from firmware_bridge.lidar.decoder import LidarDecoder, Measurements
from firmware_bridge.lidar.scans import MILLIMETERS_PER_METER

STOP_REQUEST = b"\xa5\x25"
RESET_REQUEST = b"\xa5\x40"
HEALTH_REQUEST = b"\xa5\x52"
SCAN_REQUEST = b"\xa5\x20"
HEALTH_DESCRIPTOR = b"\xa5\x5a\x03\x00\x00\x00\x06"
SCAN_DESCRIPTOR = b"\xa5\x5a\x05\x00\x00\x40\x81"
HEALTH_FORMAT = struct.Struct("<BH")  # status, error code
HEALTH_ERROR_STATUS = 2

# Slamtec's SDK waits this long after a stop request.
STOP_DELAY_S = 0.1
HANDSHAKE_TIMEOUT_S = 0.7
# The lidar sends no measurement until its motor's speed is stable.
SPIN_UP_TIMEOUT_S = 6.0

NODE_SIZE = 5
ANGLE_UNITS_PER_DEGREE = 64
ANGLE_UNITS_PER_REVOLUTION = 360 * ANGLE_UNITS_PER_DEGREE
RANGE_UNITS_PER_METER = 4 * MILLIMETERS_PER_METER
# Nodes have no checksum, and a quarter of misaligned ones pass their check bits. A node therefore
# counts only if this many valid nodes follow it, at plausible angles.
CONFIRMING_NODE_COUNT = 12
# The A1 corrects each angle for parallax, so the angle jumps either way where the range does.
MAX_ANGLE_STEP = 12 * ANGLE_UNITS_PER_DEGREE
MIN_RISING_STEP_COUNT = 8
RUN_SIZE = (CONFIRMING_NODE_COUNT + 1) * NODE_SIZE


class _State(Enum):
    OPENED = auto()
    STOPPING = auto()
    AWAITING_HEALTH = auto()
    HEALTHY = auto()
    FAULTY = auto()
    SCANNING = auto()


class NodeParser:
    """Finds the 5-byte measurement nodes in a stream, from any alignment."""

    def __init__(self) -> None:
        self._remainder = b""

    def parse_nodes(self, data: bytes) -> Measurements:
        """Return the nodes that `data` confirms. The newest CONFIRMING_NODE_COUNT stay buffered."""
        buffer = self._remainder + data
        self._remainder = buffer[1 - RUN_SIZE :]
        values = np.frombuffer(buffer, np.uint8).astype(np.int32)
        # Each array has one element for every byte offset at which a node could start.
        flags = values[:-4] & 3
        angles = values[1:-3] >> 1 | values[2:-2] << 7
        is_valid = ((flags == 1) | (flags == 2)) & (values[1:-3] & 1 == 1)
        is_valid &= angles <= ANGLE_UNITS_PER_REVOLUTION

        offsets = np.flatnonzero(is_valid[: max(len(buffer) - RUN_SIZE + 1, 0)])
        runs = offsets[:, None] + np.arange(0, RUN_SIZE, NODE_SIZE)
        runs = runs[is_valid[runs].all(axis=1)]
        steps = (np.diff(angles[runs]) + MAX_ANGLE_STEP) % ANGLE_UNITS_PER_REVOLUTION
        is_continuous = (steps <= 2 * MAX_ANGLE_STEP).all(axis=1)
        is_rising = (steps > MAX_ANGLE_STEP).sum(axis=1) >= MIN_RISING_STEP_COUNT
        offsets = runs[is_continuous & is_rising, 0]
        return Measurements(
            angles_rad=-np.radians(angles[offsets] / ANGLE_UNITS_PER_DEGREE),
            ranges_m=(values[offsets + 3] | values[offsets + 4] << 8) / RANGE_UNITS_PER_METER,
        )


class RplidarDecoder(LidarDecoder):
    """Stops any earlier scan, checks the lidar's health, and starts a scan."""

    baud_rates = (115200, 460800)  # A1, C1

    def __init__(self) -> None:
        self._state = _State.OPENED
        self._response = b""
        self._parser = NodeParser()

    @property
    @override
    def response_timeout_s(self) -> float:
        return SPIN_UP_TIMEOUT_S if self._state is _State.SCANNING else HANDSHAKE_TIMEOUT_S

    @override
    def encode_requests(self, elapsed_s: float) -> bytes:
        match self._state:
            case _State.OPENED:
                self._state = _State.STOPPING
                return STOP_REQUEST
            case _State.STOPPING if elapsed_s >= STOP_DELAY_S:
                self._state = _State.AWAITING_HEALTH
                return HEALTH_REQUEST
            case _State.HEALTHY:
                self._state = _State.SCANNING
                return SCAN_REQUEST
        return b""

    @override
    def encode_shutdown(self) -> bytes:
        # Only a reset clears the lidar's protective stop.
        return RESET_REQUEST if self._state is _State.FAULTY else STOP_REQUEST

    @override
    def decode_measurements(self, data: bytes) -> Measurements:
        if self._state is _State.AWAITING_HEALTH:
            self._read_health(data)
        return self._parser.parse_nodes(data if self._state is _State.SCANNING else b"")

    def _read_health(self, data: bytes) -> None:
        buffer = self._response + data
        self._response = buffer[-len(HEALTH_DESCRIPTOR) - HEALTH_FORMAT.size :]
        _, _, payload = buffer.partition(HEALTH_DESCRIPTOR)
        if len(payload) < HEALTH_FORMAT.size:
            return
        status, error_code = HEALTH_FORMAT.unpack_from(payload)
        if status == HEALTH_ERROR_STATUS:
            self._state = _State.FAULTY
            raise DeviceError(
                f"the lidar reports the internal error {error_code:#06x}; check its power supply, "
                "and that it can spin"
            )
        self._state = _State.HEALTHY
