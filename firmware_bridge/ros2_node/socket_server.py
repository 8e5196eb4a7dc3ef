"""The node's Unix socket. Nothing here blocks the node's thread."""

import contextlib
import fcntl
import os
import select
import socket
import threading
from collections.abc import Iterator
from pathlib import Path

from .wire import Message, MessageDecoder

MAX_CONNECTION_COUNT = 16
MAX_READ_SIZE = 65536
# Access to the socket is enough to drive the robot, so only Yonder's user and group have it.
SOCKET_UMASK = 0o007


class Connection:
    """One client: a bridge, a camera, a lidar, or a process that sends a stop."""

    def __init__(self, client_socket: socket.socket) -> None:
        self.is_closed = False
        self._socket = client_socket
        self._decoder = MessageDecoder()
        self._condition = threading.Condition()
        self._latest_data: dict[str, tuple[bytes, bytes]] = {}
        self._sender: threading.Thread | None = None

    def fileno(self) -> int:
        return self._socket.fileno()

    def read_messages(self) -> list[Message]:
        """Call it when the connection is readable."""
        data = b""
        with contextlib.suppress(OSError):
            data = self._socket.recv(MAX_READ_SIZE)
        if not data:
            self.close()
        return self._decoder.decode_messages(data)

    def send_line(self, line: bytes) -> None:
        """Send a short message, or drop it if the client has stopped reading."""
        with contextlib.suppress(OSError):
            self._socket.send(line, socket.MSG_DONTWAIT)

    def send_latest(self, key: str, line: bytes, payload: bytes = b"") -> None:
        """Send a message from another thread. It replaces an unsent one with the same `key`."""
        with self._condition:
            self._latest_data[key] = (line, payload)
            self._condition.notify()
        if self._sender is None:
            self._sender = threading.Thread(target=self._send_queued_data, daemon=True)
            self._sender.start()

    def close(self) -> None:
        with self._condition:
            self.is_closed = True
            self._condition.notify()
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()

    def _send_queued_data(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                with self._condition:
                    self._condition.wait_for(lambda: self._latest_data or self.is_closed)
                    if self.is_closed:
                        return
                    line, payload = self._latest_data.pop(next(iter(self._latest_data)))
                self._socket.sendall(line)
                self._socket.sendall(payload)


class SocketServer:
    """Listens on `path`.

    Raises:
        BlockingIOError: Another node has the path.
        OSError: The path cannot be used.

    Attributes:
        connections: The open connections.
    """

    def __init__(self, path: Path) -> None:
        self.connections: list[Connection] = []
        self._path = path
        self._listener = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM)
        self._lock_descriptor = -1
        previous_umask = os.umask(SOCKET_UMASK)
        try:
            self._lock_descriptor = os.open(path.with_suffix(".lock"), os.O_CREAT, 0o660)
            fcntl.flock(self._lock_descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if path.is_socket():
                path.unlink()
            self._listener.bind(str(path))
        except OSError:
            self._close_descriptors()
            raise
        finally:
            os.umask(previous_umask)
        self._listener.listen()

    def receive_messages(self) -> Iterator[tuple[Connection, Message]]:
        """Accept new clients, and yield the messages that have arrived."""
        if select.select([self._listener], [], [], 0)[0]:
            self.connections.append(Connection(self._listener.accept()[0]))
        for connection in select.select(self.connections, [], [], 0)[0]:
            for message in connection.read_messages():
                yield connection, message
        for connection in self.connections[MAX_CONNECTION_COUNT:]:
            connection.close()
        self.connections = [client for client in self.connections if not client.is_closed]

    def close(self) -> None:
        for connection in self.connections:
            connection.close()
        self._path.unlink(missing_ok=True)
        self._close_descriptors()

    def _close_descriptors(self) -> None:
        self._listener.close()
        with contextlib.suppress(OSError):
            os.close(self._lock_descriptor)
