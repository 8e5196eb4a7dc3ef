"""A simulated base on a real pseudo-terminal, in real time."""

import contextlib
import errno
import os
import random
import tempfile
import termios
import threading
import tty
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from firmware_bridge.simulated.cable import Cable
from firmware_bridge.simulated.catalogue import BOARDS
from firmware_bridge.simulated.server import BoardServer

MAX_READ_SIZE = 4096


class PtyBase(BoardServer):
    """Connects a cable to a pseudo-terminal, which the bridge opens as it would a serial port.

    Args:
        port_path: Where to create a link to the terminal, like those under /dev/serial/by-id.
    """

    def __init__(self, cable: Cable, port_path: Path) -> None:
        super().__init__(cable, port_path)
        self._master_fd: int | None = None
        self._was_open = False
        self.plug_in()

    def plug_in(self) -> None:
        """Create a new terminal and link the port's path to it."""
        with self._lock:
            self._master_fd, device_fd = os.openpty()
            tty.setraw(device_fd)
            self._port_path.symlink_to(os.ttyname(device_fd))
            os.close(device_fd)
            os.set_blocking(self._master_fd, False)

    def unplug(self) -> None:
        """Remove the terminal and its link. The board keeps running."""
        with self._lock:
            if self._master_fd is not None:
                self._port_path.unlink()
                os.close(self._master_fd)
                self._master_fd = None
                self._was_open = False

    def _run_step(self) -> None:
        if self._master_fd is None:
            self.cable.run_step(b"")
            return
        data = b""
        is_open = True
        try:
            data = os.read(self._master_fd, MAX_READ_SIZE)
        except OSError as error:
            is_open = error.errno != errno.EIO  # EIO means that no process has the port open.
        if is_open and not self._was_open and self.board.resets_on_open:
            self.board.reboot()
        self._was_open = is_open
        expected_speed = getattr(termios, f"B{self.board.baud_rate}")
        if data and termios.tcgetattr(self._master_fd)[tty.OSPEED] != expected_speed:
            self.board.violations.append("bytes at the wrong baud rate")
            data = b""
        reply = self.cable.run_step(data)
        if is_open:
            with contextlib.suppress(OSError):  # As on a real port, a full buffer loses bytes.
                os.write(self._master_fd, reply)


@contextlib.contextmanager
def run_simulated_base(
    name: str, seed: int = 0, *, radius_m: float | None = None
) -> Iterator[BoardServer]:
    """Run a simulated base in a background thread.

    Args:
        name: A key of `BOARDS`.
        seed: Seeds the base's random errors.
        radius_m: The robot's radius for the base's config, in place of the default.
    """
    with tempfile.TemporaryDirectory(prefix="yonder-base-") as directory:
        board = BOARDS[name](random.Random(seed))
        server_class: type[BoardServer] = board.server_class or PtyBase
        base = server_class(Cable(board), Path(directory) / board.device_name)
        if radius_m is not None:
            base.config = replace(base.config, radius_m=radius_m)
        shutdown_requested = threading.Event()
        thread = threading.Thread(
            target=base.run_until_shutdown,
            args=(shutdown_requested,),
            name="simulated base",
            daemon=True,
        )
        thread.start()
        try:
            yield base
        finally:
            shutdown_requested.set()
            thread.join()
            base.close()
