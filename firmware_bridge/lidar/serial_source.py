"""A lidar on a serial port: opening it, finding its baud rate, and reconnection."""

import contextlib
import errno
import logging
import math
from collections.abc import Callable

import serial

from firmware_bridge.errors import DeviceError
from firmware_bridge.lidar.config import LidarConfig
from firmware_bridge.lidar.decoder import LidarDecoder
from firmware_bridge.lidar.ld06 import Ld06Decoder
from firmware_bridge.lidar.rplidar import RplidarDecoder
from firmware_bridge.lidar.scan_source import Sweep
from firmware_bridge.lidar.sweep_assembler import SweepAssembler
from firmware_bridge.serial_io.ports import PORT_ERRORS, REMEDIES_BY_ERRNO, WRITE_TIMEOUT_S, Port

logger = logging.getLogger(__name__)

DECODER_CLASSES: dict[str, type[LidarDecoder]] = {
    "ld06": Ld06Decoder,
    "ld19": Ld06Decoder,
    "rplidar": RplidarDecoder,
}
MAX_READ_SIZE = 8192
REOPEN_INTERVAL_S = 0.5
LIDAR_REMEDIES_BY_ERRNO = REMEDIES_BY_ERRNO | {
    errno.ENOENT: "it does not exist; plug the lidar in, or run `yonder calibrate --lidar`"
}


def open_lidar_port(port_name: str, baud_rate: int) -> Port:
    """Open and lock a port for non-blocking reads, or raise DeviceError with the remedy."""
    port = serial.Serial(
        baudrate=baud_rate, timeout=0, write_timeout=WRITE_TIMEOUT_S, exclusive=True
    )
    port.port = port_name
    port.dtr = False  # The A1's adapter runs the motor while DTR is cleared.
    try:
        port.open()
    except (*PORT_ERRORS, ValueError) as error:
        error_number = getattr(error, "errno", 0)
        remedy = LIDAR_REMEDIES_BY_ERRNO.get(error_number, f"{error}; check [lidar] port")
        raise DeviceError(f"cannot open the lidar's port {port_name}: {remedy}") from error
    return port


class SerialScanSource:
    """The ScanSource of every serial lidar. It has no clock, and raises no port error.

    Args:
        open_port: Opens a port by name at a baud rate, or raises DeviceError.
    """

    def __init__(
        self, config: LidarConfig, open_port: Callable[[str, int], Port] = open_lidar_port
    ) -> None:
        self.fault: str | None = None
        self._config = config
        self._open_port = open_port
        self._decoder_class = DECODER_CLASSES[str(config.driver)]
        self._decoder = self._decoder_class()
        self._assembler = SweepAssembler()
        self._port: Port | None = None
        self._timeout_count = 0
        self._next_open_time_s = -math.inf
        self._open_time_s = -math.inf
        self._last_response_time_s = -math.inf

    def read_sweeps(self, now_s: float) -> list[Sweep]:
        """Return the new revolutions. Opens the port if it is closed."""
        try:
            if self._port is None and now_s >= self._next_open_time_s:
                self._connect(now_s)
            return self._exchange_bytes(self._port, now_s) if self._port else []
        except DeviceError as error:
            self.fault = str(error)
        except PORT_ERRORS as error:
            self.fault = f"lost the lidar's port ({error}); check its cable"
        self.close()
        self._next_open_time_s = now_s + REOPEN_INTERVAL_S
        return []

    def close(self) -> None:
        """Stop the scan, and close the port."""
        port = self._port
        self._port = None
        if port is None:
            return
        try:
            with contextlib.closing(port):
                port.write(self._decoder.encode_shutdown())
        except PORT_ERRORS as error:
            logger.debug("could not stop the lidar on %s: %s", self._config.port, error)

    def _connect(self, now_s: float) -> None:
        baud_rates = self._decoder_class.baud_rates
        baud_rate = baud_rates[self._timeout_count % len(baud_rates)]
        self._port = self._open_port(str(self._config.port), baud_rate)
        self._decoder = self._decoder_class()
        self._assembler = SweepAssembler()
        self._open_time_s = now_s
        self._last_response_time_s = now_s

    def _exchange_bytes(self, port: Port, now_s: float) -> list[Sweep]:
        measurements = self._decoder.decode_measurements(port.read(MAX_READ_SIZE))
        if request := self._decoder.encode_requests(now_s - self._open_time_s):
            port.write(request)
        sweeps = self._assembler.add_measurements(measurements, now_s)
        if sweeps:
            self.fault = None
            self._last_response_time_s = now_s
        elif now_s - self._last_response_time_s > self._decoder.response_timeout_s:
            self._handle_timeout()
        return sweeps

    def _handle_timeout(self) -> None:
        """Go on to the next baud rate. It is a fault once each of them has failed."""
        self._timeout_count += 1
        self.close()
        if self._timeout_count >= len(self._decoder_class.baud_rates):
            self.fault = (
                f"no {self._config.driver} lidar scans on {self._config.port}; check its cable and "
                "power, that it can spin, and [lidar] driver"
            )
