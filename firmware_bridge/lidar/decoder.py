"""The interface of a serial lidar's protocol."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

from firmware_bridge.arrays import Array


class Measurements(NamedTuple):
    """Consecutive measurements: counterclockwise angles, and ranges that are 0 for no return."""

    angles_rad: Array
    ranges_m: Array


class LidarDecoder(ABC):
    """Decodes the bytes of one connection, and encodes its requests. It has no port and no clock.

    Attributes:
        baud_rates: The rates that models of this family use, in the order in which to try them.
    """

    baud_rates: ClassVar[tuple[int, ...]]

    @property
    @abstractmethod
    def response_timeout_s(self) -> float:
        """How long the port may be open without a complete revolution, in the present state."""

    @abstractmethod
    def decode_measurements(self, data: bytes) -> Measurements:
        """Return the measurements that `data` completes. It may be empty, partial or corrupt.

        Raises:
            DeviceError: The lidar reports an internal fault.
        """

    def encode_requests(self, elapsed_s: float) -> bytes:
        """Return the bytes to send now, `elapsed_s` after the port was opened."""
        return b""

    def encode_shutdown(self) -> bytes:
        """Return the bytes to send before the port is closed."""
        return b""
