"""The protocol of LDROBOT's LD06 and LD19, which stream 47-byte frames without a request."""

from typing import override

import numpy as np

from firmware_bridge.lidar.decoder import LidarDecoder, Measurements
from firmware_bridge.lidar.scans import MILLIMETERS_PER_METER

HEADER = b"\x54\x2c"
POINTS_PER_FRAME = 12
FRAME_TYPE = np.dtype(
    [
        ("header", "S2"),
        ("speed_deg_per_s", "<u2"),
        ("start_centidegrees", "<u2"),
        ("points", [("range_mm", "<u2"), ("intensity", "u1")], POINTS_PER_FRAME),
        ("end_centidegrees", "<u2"),
        ("time_ms", "<u2"),
        ("crc", "u1"),
    ]
)
FRAME_SIZE = FRAME_TYPE.itemsize
CENTIDEGREES_PER_REVOLUTION = 36000
# A frame spans 8.8 degrees at 10 Hz. The limit rejects most corruption that passes the 8-bit CRC.
MAX_FRAME_SPAN_CENTIDEGREES = 2000
CRC_POLYNOMIAL = 0x4D
RESPONSE_TIMEOUT_S = 3.0

_POINT_FRACTIONS = np.linspace(0, 1, POINTS_PER_FRAME)


def _compute_crc_table_entry(value: int) -> int:
    for _ in range(8):
        value = (value << 1 & 0xFF) ^ (CRC_POLYNOMIAL if value & 0x80 else 0)
    return value


_CRC_TABLE = [_compute_crc_table_entry(value) for value in range(256)]


def compute_crc(data: bytes) -> int:
    """Return the CRC-8 of `data`. It is 0 for a valid frame that includes its CRC."""
    crc = 0
    for byte in data:
        crc = _CRC_TABLE[crc ^ byte]
    return crc


class Ld06Decoder(LidarDecoder):
    """Finds frames by their header and CRC, so it recovers from any corruption."""

    baud_rates = (230400,)

    def __init__(self) -> None:
        self._remainder = b""

    @property
    @override
    def response_timeout_s(self) -> float:
        return RESPONSE_TIMEOUT_S

    @override
    def decode_measurements(self, data: bytes) -> Measurements:
        frames = np.frombuffer(self._extract_frames(data), FRAME_TYPE)
        starts = frames["start_centidegrees"].astype(int)
        spans = (frames["end_centidegrees"] - starts) % CENTIDEGREES_PER_REVOLUTION
        is_valid = (starts <= CENTIDEGREES_PER_REVOLUTION) & (spans <= MAX_FRAME_SPAN_CENTIDEGREES)
        clockwise_centidegrees = starts[:, None] + spans[:, None] * _POINT_FRACTIONS
        return Measurements(
            angles_rad=-np.radians(clockwise_centidegrees[is_valid].ravel() / 100),
            ranges_m=frames["points"]["range_mm"][is_valid].ravel() / MILLIMETERS_PER_METER,
        )

    def _extract_frames(self, data: bytes) -> bytes:
        buffer = self._remainder + data
        frames = []
        offset = 0
        while 0 <= (start := buffer.find(HEADER, offset)) <= len(buffer) - FRAME_SIZE:
            frame = buffer[start : start + FRAME_SIZE]
            if compute_crc(frame) == 0:
                frames.append(frame)
                offset = start + FRAME_SIZE
            else:
                offset = start + 1
        self._remainder = buffer[max(offset, len(buffer) - FRAME_SIZE + 1) :]
        return b"".join(frames)
