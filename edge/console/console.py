"""The console's state. It is separate from the web server, which is loaded only on first use."""

import contextlib
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from edge.commands import Command, CommandRequest, CommandSource
from edge.config import Config
from edge.fieldlog.paths import get_log_directory
from edge.messages.control import RobotControl
from edge.messages.state import DISTANT_PAST_S, Phase
from edge.throwing.config import ThrowConfig
from firmware_bridge.events import Event
from firmware_bridge.geometry import Point

EVENT_HISTORY_LENGTH = 100
# While the robot is idle, at most one stop in this interval is submitted.
IDLE_STOP_INTERVAL_S = 5.0

type EventListener = Callable[[Event], None]
# A button's label -> the function that shows that scene to the simulated camera.
type Scenes = Mapping[str, Callable[[], None]]


class ConfiguredRobot(RobotControl, Protocol):
    """A robot whose config the console can read."""

    config: Config


class Console:
    """A running console.

    Attributes:
        robot: The service that it shows and controls.
        accepted_tokens: The bearer tokens, one of which each request must carry.
        url: The page's address, without the token.
        scenes: The demo's scenes; empty on a real robot.
        last_stop_time_s: When a stop was last requested here, by `time.monotonic()`.
        last_motion_request_time_s: When a request that moves the robot was last accepted.
    """

    def __init__(
        self, robot: ConfiguredRobot, *, accepted_tokens: Sequence[str], url: str, scenes: Scenes
    ) -> None:
        self.robot = robot
        self.accepted_tokens = accepted_tokens
        self.url = url
        self.scenes = scenes
        self.last_stop_time_s = DISTANT_PAST_S
        self.last_motion_request_time_s = DISTANT_PAST_S
        self._event_lock = threading.Lock()
        self._event_history: deque[Event] = deque(maxlen=EVENT_HISTORY_LENGTH)
        self._listeners: list[EventListener] = []

    @property
    def log_directory(self) -> Path | None:
        """Where the history is read from; None if the service keeps no log."""
        log_config = self.robot.config.log
        return get_log_directory(log_config) if log_config.quota_mb else None

    @property
    def available_commands(self) -> list[Command]:
        """The commands to offer: all except those that the config does not set up."""
        config = self.robot.config
        is_set_up = {
            Command.WATCH: config.throw != ThrowConfig(),
            Command.ASSIST: config.strategy.model is not None,
        }
        return [command for command in Command if is_set_up.get(command, True)]

    @property
    def token(self) -> str:
        """The token for this console's own link."""
        return self.accepted_tokens[0]

    @property
    def listener_count(self) -> int:
        return len(self._listeners)

    def submit_command(self, command: Command, target: Point | None = None) -> None:
        """Send a command to the robot, as if it had been spoken now. See CommandRequest."""
        self.robot.submit(
            CommandRequest(
                command=command,
                time_s=time.monotonic(),
                source=CommandSource.CONSOLE,
                target=target,
            )
        )

    def request_stop(self) -> None:
        """Stop the robot, unless it has done nothing since a recent stop.

        A stop needs no token, so repeated ones must not be able to fill the field log.
        """
        now_s = time.monotonic()
        self.last_stop_time_s = now_s
        status = self.robot.get_status()
        is_redundant = (
            status.phase is Phase.IDLE
            and not status.is_base_moving
            and now_s - status.last_stop_time_s <= IDLE_STOP_INTERVAL_S
            and self.last_motion_request_time_s <= status.last_stop_time_s
        )
        if not is_redundant:
            self.submit_command(Command.STOP)

    def publish_event(self, event: Event) -> None:
        """Add an event to the history, and pass it to every listener. Thread-safe."""
        with self._event_lock:
            self._event_history.append(event)
            for listener in self._listeners:
                listener(event)

    @contextlib.contextmanager
    def listen_for_events(
        self, listener: EventListener, *, include_history: bool = True
    ) -> Iterator[None]:
        """Call `listener` with the history, and with each new event until the block ends.

        The listener is called on the publisher's thread, and must not block.
        """
        with self._event_lock:
            for event in self._event_history if include_history else ():
                listener(event)
            self._listeners.append(listener)
        try:
            yield
        finally:
            with self._event_lock:
                self._listeners.remove(listener)
