"""Tells other processes who holds the motor pins, and whether those may be high.

The kernel gives a pin to one process at a time, and a frozen process keeps it. The software PWM
freezes too, possibly high, which is full power. So the holder must die before the motors can be
stopped. POSIX record locks name it reliably, because they end with their process.
"""

import fcntl
import os
import struct
from enum import IntEnum
from pathlib import Path

LOCK_FILE_MODE = 0o660
FLOCK_STRUCT = struct.Struct("hhqqi0q")  # Type, whence, start, length, process ID.


class PinState(IntEnum):
    """Each value is the offset of the byte that is locked while the state holds."""

    CLAIMED = 0
    ENERGIZED = 1


class PinLock:
    """The holder's side. Its process must not call `find_holder_pid`, which would unlock it."""

    def __init__(self, path: Path) -> None:
        self._fd = os.open(path, os.O_RDWR | os.O_CREAT, LOCK_FILE_MODE)

    def set_state(self, state: PinState, *, is_set: bool) -> None:
        """Lock or unlock `state`. Raises OSError if another process has locked it."""
        operation = fcntl.LOCK_EX | fcntl.LOCK_NB if is_set else fcntl.LOCK_UN
        fcntl.lockf(self._fd, operation, 1, state)

    def close(self) -> None:
        os.close(self._fd)


def find_holder_pid(path: Path, state: PinState) -> int | None:
    """Return the process that has locked `state`; 0 if it is in another PID namespace."""
    query = FLOCK_STRUCT.pack(fcntl.F_WRLCK, os.SEEK_SET, state, 1, 0)
    try:
        with path.open("rb") as file:
            lock_type, *_, pid = FLOCK_STRUCT.unpack(fcntl.fcntl(file, fcntl.F_GETLK, query))
    except OSError:
        return None
    return None if lock_type == fcntl.F_UNLCK else int(pid)
