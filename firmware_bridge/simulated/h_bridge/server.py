"""Shares one simulated GPIO controller and I2C bus among real processes."""

import contextlib
import os
import select
import socket
import struct
import time
from pathlib import Path
from typing import Any, override

import msgspec

from firmware_bridge.simulated.cable import Cable
from firmware_bridge.simulated.h_bridge.connections import MAX_PACKET_SIZE, SOCKET_VARIABLE
from firmware_bridge.simulated.h_bridge.libraries import install_libraries
from firmware_bridge.simulated.server import BoardServer

STARTUP_DIRECTORY = Path(__file__).with_name("startup")
PROJECT_DIRECTORY = Path(__file__).parents[3]
CREDENTIALS_STRUCT = struct.Struct("3i")  # Process, user and group ID.


class DeviceServer(BoardServer):
    """Plays the kernel for this process and for those that it starts. One may run at a time.

    A pin's owner is a connection, so it loses its pins when its process dies, and keeps them while
    that is frozen.
    """

    board: Any  # An HBridgeBoard, whose module imports this one.

    def __init__(self, cable: Cable, port_path: Path) -> None:
        super().__init__(cable, port_path)
        self.board.cable = cable
        self._port_path.touch()
        socket_path = str(port_path.with_name("devices.sock"))
        self._listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._listener.bind(socket_path)
        self._listener.listen()
        self._pids_by_client: dict[socket.socket, int] = {}
        install_libraries()
        import_paths = [STARTUP_DIRECTORY, PROJECT_DIRECTORY, os.environ.get("PYTHONPATH")]
        python_path = os.pathsep.join(str(path) for path in import_paths if path)
        variables = {SOCKET_VARIABLE: socket_path, "PYTHONPATH": python_path}
        self._previous_variables = {name: os.environ.get(name, "") for name in variables}
        os.environ.update(variables)

    @override
    def plug_in(self) -> None:
        self.cable.is_plugged_in = True

    @override
    def unplug(self) -> None:
        self.cable.is_plugged_in = False

    @override
    def close(self) -> None:
        os.environ.update(self._previous_variables)
        for open_socket in (self._listener, *self._pids_by_client):
            open_socket.close()

    @override
    def _wait_until(self, time_s: float) -> None:
        while True:
            timeout_s = max(time_s - time.monotonic(), 0)
            readable, _, _ = select.select(
                [self._listener, *self._pids_by_client], [], [], timeout_s
            )
            for readable_socket in readable:
                if readable_socket is self._listener:
                    self._accept_client()
                else:
                    self._serve_request(readable_socket)
            if timeout_s == 0:
                return

    @override
    def _run_step(self) -> None:
        self.board.gpio.frozen_owners = {
            client for client, pid in self._pids_by_client.items() if _is_frozen(pid)
        }
        self.cable.run_step(b"")

    def _accept_client(self) -> None:
        client, _ = self._listener.accept()
        data = client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, CREDENTIALS_STRUCT.size)
        self._pids_by_client[client] = CREDENTIALS_STRUCT.unpack(data)[0]

    def _serve_request(self, client: socket.socket) -> None:
        with self._lock:
            with contextlib.suppress(ConnectionError):
                if packet := client.recv(MAX_PACKET_SIZE):
                    client.send(msgspec.json.encode(self._execute_call(client, packet)))
                    return
            self.board.gpio.free_all_pins(client)
            del self._pids_by_client[client]
            client.close()

    def _execute_call(self, client: socket.socket, packet: bytes) -> tuple[int | None, object]:
        """Return 0 and the result, or an error's number and message."""
        try:
            return 0, self.board.handle_call(client, *msgspec.json.decode(packet))
        except OSError as error:
            return error.errno, error.strerror


def _is_frozen(pid: int) -> bool:
    try:
        status = Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return True
    return status.rpartition(")")[2].split()[0] in "TtZ"
