"""The base class of what connects a simulated board to other processes, in real time."""

import threading
import time
from abc import ABC, abstractmethod
from pathlib import Path

from msgspec.structs import replace

from firmware_bridge.simulated.board import STEP_S
from firmware_bridge.simulated.cable import Cable


class BoardServer(ABC):
    """Steps a board in real time, and makes it available under a path.

    Attributes:
        config: The board's config, with `port_path` as its port.
    """

    def __init__(self, cable: Cable, port_path: Path) -> None:
        self.cable = cable
        self.board = cable.board
        self.config = replace(cable.board.config, port=str(port_path))
        self._port_path = port_path
        self._lock = threading.Lock()

    @abstractmethod
    def plug_in(self) -> None:
        """Connect the board to the host."""

    @abstractmethod
    def unplug(self) -> None:
        """Disconnect the board from the host. The board keeps running."""

    def close(self) -> None:
        """Release everything, once `run_until_shutdown` has returned."""
        self.unplug()

    def reboot(self) -> None:
        """Reset the board between two steps. Any thread may call it."""
        with self._lock:
            self.board.reboot()

    def run_until_shutdown(self, shutdown_requested: threading.Event) -> None:
        """Run one step every STEP_S of real time, catching up after a delay."""
        next_step_time_s = time.monotonic()
        while not shutdown_requested.is_set():
            self._wait_until(next_step_time_s)
            next_step_time_s += STEP_S
            with self._lock:
                self._run_step()

    def _wait_until(self, time_s: float) -> None:
        time.sleep(max(time_s - time.monotonic(), 0))

    @abstractmethod
    def _run_step(self) -> None:
        """Exchange data with the host, and advance the board by STEP_S."""
