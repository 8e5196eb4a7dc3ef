"""How a simulated library in a host's process reaches the simulated hardware."""

import contextlib
import errno
import os
import socket
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import msgspec

SOCKET_VARIABLE = "YONDER_SIMULATED_DEVICES"
MAX_PACKET_SIZE = 1 << 16
EDGE_POLL_INTERVAL_S = 0.01


class DeviceConnection(ABC):
    """One open handle. Its calls are the methods of GpioController, and `transfer_i2c`.

    Attributes:
        edge_callbacks: By pin; each takes the arguments of an lgpio callback.
    """

    def __init__(self) -> None:
        self.edge_callbacks: dict[int, Callable[[int, int, int, int], None]] = {}

    @abstractmethod
    def call(self, method_name: str, *arguments: object) -> Any:
        """Return the hardware's result, or raise its OSError."""

    @abstractmethod
    def start_edge_delivery(self) -> None:
        """Arrange for `deliver_edges` to be called until the connection is closed."""

    def deliver_edges(self) -> None:
        for pin, level, time_ns in self.call("take_edges"):
            if callback := self.edge_callbacks.get(pin):
                callback(0, pin, level, time_ns)

    def close(self) -> None:
        self.call("free_all_pins")

    # The I2cBus protocol.

    def write_i2c_block_data(self, address: int, register: int, data: Sequence[int], /) -> None:
        self.call("transfer_i2c", address, [register, *data], 0)

    def read_i2c_block_data(self, address: int, register: int, size: int, /) -> list[int]:
        return list(self.call("transfer_i2c", address, [register], size))


class SocketConnection(DeviceConnection):
    """A connection to the DeviceServer that the environment names."""

    def __init__(self) -> None:
        super().__init__()
        socket_path = os.environ.get(SOCKET_VARIABLE)
        if not (socket_path and Path(socket_path).is_socket()):
            raise OSError(errno.ENOENT, "no simulated base is running")
        self._lock = threading.Lock()
        self._is_delivering = False
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._socket.connect(socket_path)

    def call(self, method_name: str, *arguments: object) -> Any:
        with self._lock:
            self._socket.send(msgspec.json.encode([method_name, *arguments]))
            packet = self._socket.recv(MAX_PACKET_SIZE)
        if not packet:
            raise OSError(errno.ENODEV, "the simulated base has ended")
        error_number, result = msgspec.json.decode(packet)
        if error_number:
            raise OSError(error_number, result)
        return result

    def start_edge_delivery(self) -> None:
        if not self._is_delivering:
            self._is_delivering = True
            threading.Thread(target=self._poll_edges, daemon=True).start()

    def close(self) -> None:
        # The server also frees the pins when the socket closes, but only a moment later.
        with contextlib.closing(self._socket), contextlib.suppress(OSError):
            super().close()

    def _poll_edges(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                time.sleep(EDGE_POLL_INTERVAL_S)
                self.deliver_edges()
