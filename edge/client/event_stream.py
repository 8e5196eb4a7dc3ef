"""A subscription to the service's server-sent events."""

import contextlib
import socket
import time
import weakref
from typing import Self

from edge.client.events import RobotEvent, decode_event
from edge.client.transport import HTTP_ERRORS, MAX_RESPONSE_BYTES, HttpTransport
from edge.errors import DeviceError

DATA_PREFIX = b"data:"


class EventStream:
    """An iterator of events, which is subscribed from its creation until it is closed.

    `RobotClient.iter_events` creates it. One thread may iterate, and any thread may close it.
    """

    def __init__(self, transport: HttpTransport, path: str, *, timeout_s: float | None) -> None:
        self._transport = transport
        self._timeout_s = timeout_s
        self._is_closed = False
        connection = transport.create_connection()
        self._close_connection = weakref.finalize(self, connection.close)
        try:
            connection.connect()
            self._socket: socket.socket = connection.sock
            self._response = transport.send_request(connection, path)
        except HTTP_ERRORS as error:
            self._close_connection()
            raise transport.describe_failure(error) from None
        except DeviceError:
            self._close_connection()
            raise
        if self._response.headers.get_content_type() != "text/event-stream":
            self.close()
            raise transport.describe_invalid_response()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> RobotEvent:
        """Wait for the next event.

        Raises:
            TimeoutError: There was none within `timeout_s`. The stream remains usable.
            DeviceError: The service has exited, or is frozen or unreachable.
        """
        start_time_s = time.monotonic()
        while not (line := self._read_line()).startswith(DATA_PREFIX):
            # The service sends a comment line ten times a second.
            if self._timeout_s is not None and time.monotonic() - start_time_s > self._timeout_s:
                raise TimeoutError(f"no event arrived within timeout_s={self._timeout_s}")
        try:
            return decode_event(line.removeprefix(DATA_PREFIX))
        except (ValueError, RecursionError):
            self.close()
            raise self._transport.describe_invalid_response() from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self.close()

    def close(self) -> None:
        """Unsubscribe, and end the iteration."""
        self._is_closed = True
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)  # wakes a thread that is blocked in a read
        # A woken reader closes the response too, and http.client is not thread-safe.
        with contextlib.suppress(AttributeError):
            self._close_connection()

    def _read_line(self) -> bytes:
        line = b""
        # ValueError and AttributeError come from a response that another thread has closed.
        with contextlib.suppress(*HTTP_ERRORS, ValueError, AttributeError):
            if not self._is_closed:
                line = self._response.readline(MAX_RESPONSE_BYTES)
        if self._is_closed:
            raise StopIteration
        if not line.endswith(b"\n"):
            self.close()
            raise DeviceError(
                f"the event stream from {self._transport.url} has ended, so the service has exited,"
                " or is frozen or unreachable; call iter_events() again once it runs"
            )
        return line
