"""RobotClient: commands, status and events of a running service, over its HTTP API."""

import os
import weakref
from pathlib import Path
from typing import Self

from edge.client.event_stream import EventStream
from edge.client.events import RobotState, decode_event
from edge.client.transport import HttpTransport
from edge.commands import Command
from edge.common.number_check import check_number
from edge.errors import InputError
from firmware_bridge.config import MAX_OFFSET_M

# The service loads its web server for the first request, which takes seconds on a small Pi.
DEFAULT_TIMEOUT_S = 10.0
MIN_TIMEOUT_S = 1e-6
MAX_TIMEOUT_S = 1e6


class RobotClient:
    """A client of `yonder run`. Any thread may call its methods.

    A command returns once the service has accepted it; its outcome follows as events. Closing the
    client closes its event streams, and does not stop the robot.

    Every request raises DeviceError if the service does not answer, and its subclass
    RequestRejectedError if the service answers with an error.

    Args:
        url: The console's address, or the link that `yonder console` prints.
        token: The console's token; by default that of the link. `stop` works without one.
        timeout_s: How long the service may be silent before a request fails.

    Raises:
        InputError: An argument is invalid.
    """

    def __init__(
        self, url: str, token: str | None = None, *, timeout_s: float = DEFAULT_TIMEOUT_S
    ) -> None:
        self._transport = HttpTransport(url, token, timeout_s=_validate_timeout(timeout_s))
        self._streams: weakref.WeakSet[EventStream] = weakref.WeakSet()

    @classmethod
    def from_config(
        cls, path: str | os.PathLike[str] | None = None, *, timeout_s: float = DEFAULT_TIMEOUT_S
    ) -> Self:
        """Return a client of the service that runs on this machine with the config at `path`.

        Args:
            path: By default `YONDER_CONFIG`, or else the installed service's config.

        Raises:
            InputError: The config is invalid or has no fixed console port, or the token is
                unreadable.
        """
        # Imported here, since a client of another machine needs neither.
        from edge.client.local_service import build_local_link
        from edge.config import load_config

        if path is None:
            path = os.environ.get("YONDER_CONFIG") or None
        elif not isinstance(path, str | os.PathLike):
            raise InputError(f"path must be that of a config file, not a {type(path).__name__}")
        console = load_config(None if path is None else Path(path)).console
        return cls(build_local_link(console), timeout_s=timeout_s)

    @property
    def url(self) -> str:
        """The service's address, without the token."""
        return self._transport.url

    def __repr__(self) -> str:
        return f"RobotClient({self.url!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the event streams of this client."""
        for stream in list(self._streams):
            stream.close()

    def iter_events(
        self, *, timeout_s: float | None = None, include_history: bool = False
    ) -> EventStream:
        """Subscribe now, and return an iterator of every event from this call on.

        Args:
            timeout_s: How long to wait for each event before raising TimeoutError. By default
                there is no limit.
            include_history: Begin with the last 100 events from before this call.
        """
        if timeout_s is not None:
            timeout_s = _validate_timeout(timeout_s)
        path = f"/api/events?state=0&history={int(bool(include_history))}"
        stream = EventStream(self._transport, path, timeout_s=timeout_s)
        self._streams.add(stream)
        return stream

    def get_status(self, *, detect_people: bool = False) -> RobotState:
        """Return the robot's present state.

        Args:
            detect_people: Keep person detection running for 1.5 s, so that later calls
                have `people` although the robot is idle.
        """
        body = self._transport.fetch_body(f"/api/status?people={int(bool(detect_people))}")
        try:
            state = decode_event(body)
        except (ValueError, RecursionError):
            raise self._transport.describe_invalid_response() from None
        if not isinstance(state, RobotState):
            raise self._transport.describe_invalid_response()
        return state

    def send_command(self, command: str) -> None:
        """Give a command, such as "go" or "come", as if it had been spoken now.

        Raises:
            InputError: There is no such command.
        """
        if not isinstance(command, str) or command not in Command:
            raise InputError(f"there is no command={command!r}; use {', '.join(Command)}")
        if command == Command.STOP:
            self.stop()
        else:
            self._send_motion_request("/api/command", {"command": Command(command)})

    def go_to(self, x: float, y: float) -> None:
        """Drive to `x` meters ahead of the robot and `y` to its left, keeping clear of people.

        Raises:
            InputError: A coordinate is not a number within 20 m.
        """
        target = (_validate_coordinate("x", x), _validate_coordinate("y", y))
        self._send_motion_request("/api/goto", {"target": target})

    def stop(self) -> None:
        """Stop the robot, whatever started its motion."""
        self._transport.fetch_body("/api/stop", {}, sends_token=False)

    def _send_motion_request(self, path: str, body: dict[str, object]) -> None:
        # With seen_s, the service rejects a request that is delayed or overtaken by a stop.
        self._transport.fetch_body(path, body | {"seen_s": self.get_status().time_s})


def _validate_coordinate(name: str, value: object) -> float:
    return check_number(f"{name}, in meters,", value, -MAX_OFFSET_M, MAX_OFFSET_M)


def _validate_timeout(value: object) -> float:
    return check_number("timeout_s", value, MIN_TIMEOUT_S, MAX_TIMEOUT_S)
