"""The node's client of the service's HTTP API. Each method blocks, so it runs in a thread.

It uses `http.client`, which reads no proxy settings and follows no redirect.
"""

import contextlib
import http.client
import json
from collections.abc import Iterator
from urllib.parse import urlsplit

from .wire import Message

TIMEOUT_S = 10.0
DATA_PREFIX = b"data:"
MAX_RESPONSE_BYTES = 1_000_000
MAX_ERROR_BYTES = 300
SERVICE_ERRORS = (OSError, ValueError, KeyError, TypeError, http.client.HTTPException)


class ServiceLink:
    """`link` is what `yonder console` prints. Requests raise one of SERVICE_ERRORS."""

    def __init__(self, link: str) -> None:
        parts = urlsplit(link.strip())
        self.address = parts.netloc
        self._headers = {"Authorization": f"Bearer {parts.fragment}"}

    def get_status(self, *, detect_people: bool = False) -> Message:
        with self._open_response(f"/api/status?people={int(detect_people)}") as response:
            status: Message = json.loads(response.read(MAX_RESPONSE_BYTES))
        return status

    def send_command(self, command: str) -> None:
        """Give a command. The service rejects one that is delayed, or overtaken by a stop."""
        body = {"command": command, "seen_s": self.get_status()["time_s"]}
        with self._open_response("/api/command", json.dumps(body)):
            pass

    def request_stop(self) -> None:
        with self._open_response("/api/stop", ""):
            pass

    def iter_events(self) -> Iterator[Message]:
        """Yield each new event, until the service exits."""
        with self._open_response("/api/events?state=0&history=0") as response:
            while line := response.readline(MAX_RESPONSE_BYTES):
                if line.startswith(DATA_PREFIX):
                    yield json.loads(line.removeprefix(DATA_PREFIX))

    @contextlib.contextmanager
    def _open_response(
        self, path: str, body: str | None = None
    ) -> Iterator[http.client.HTTPResponse]:
        connection = http.client.HTTPConnection(self.address, timeout=TIMEOUT_S)
        with contextlib.closing(connection):
            connection.request("GET" if body is None else "POST", path, body, self._headers)
            response = connection.getresponse()
            if response.status >= http.HTTPStatus.MULTIPLE_CHOICES:
                text = response.read(MAX_ERROR_BYTES).decode(errors="replace")
                raise ValueError(f"status {response.status}: {text}")
            yield response
