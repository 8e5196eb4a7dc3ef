"""Opening serial ports, and stopping a base through a port that another process holds."""

import contextlib
import errno
import termios
from pathlib import Path
from typing import Protocol

import serial

from firmware_bridge.errors import DeviceError

BY_ID_DIRECTORY = Path("/dev/serial/by-id")
WRITE_TIMEOUT_S = 0.1
# pyserial's own errors are OSErrors. An unplugged port can also raise termios.error.
PORT_ERRORS = (OSError, termios.error)
REMEDIES_BY_ERRNO = {
    errno.ENOENT: (
        "it does not exist; plug the base in, or set [base] port (see ls /dev/serial/by-id)"
    ),
    errno.EACCES: "permission denied; join the group dialout and log in again",
    errno.EAGAIN: "another program holds it; close that program",
}


class Port(Protocol):
    """The part of `serial.Serial` that the bridge uses. `read` must not block."""

    def read(self, size: int, /) -> bytes: ...
    def write(self, data: bytes, /) -> int | None: ...
    def close(self) -> None: ...


def resolve_stable_port_name(port: str, alias_directory: Path = BY_ID_DIRECTORY) -> str:
    """Return the link in `alias_directory` that points to `port`, or `port` if there is none.

    A replugged ttyUSB0 may come back as ttyUSB1, whereas its name under by-id does not change.
    """
    device = Path(port).resolve()
    for alias in sorted(alias_directory.glob("*")):
        if alias.resolve() == device:
            return str(alias)
    return port


def open_serial_port(port_name: str, baud_rate: int, *, exclusive: bool = True) -> Port:
    """Open a port for non-blocking reads. With `exclusive`, also take its advisory lock.

    Raises:
        DeviceError: The port cannot be opened. The message gives the remedy.
    """
    try:
        return serial.Serial(
            port_name,
            baud_rate,
            timeout=0,
            write_timeout=WRITE_TIMEOUT_S,
            exclusive=exclusive or None,  # None makes pyserial leave the lock alone.
        )
    except PORT_ERRORS as error:
        remedy = REMEDIES_BY_ERRNO.get(getattr(error, "errno", 0), f"{error}; check [base] port")
        raise DeviceError(f"cannot open the base's port {port_name}: {remedy}") from error


def write_without_lock(port_name: str, baud_rate: int, data: bytes) -> None:
    """Write `data` to a port, even while a frozen bridge holds its lock.

    Raises:
        DeviceError: The port cannot be opened or written.
    """
    try:
        with contextlib.closing(open_serial_port(port_name, baud_rate, exclusive=False)) as port:
            port.write(data)
    except PORT_ERRORS as error:
        raise DeviceError(
            f"cannot write to the base's port {port_name} ({error}); check its cable"
        ) from error


def is_port_locked(port_name: str, baud_rate: int) -> bool:
    """Return whether another process has opened the port exclusively."""
    try:
        open_serial_port(port_name, baud_rate).close()
    except DeviceError as error:
        return getattr(error.__cause__, "errno", None) == errno.EAGAIN
    return False
