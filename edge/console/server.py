"""Opens the console's port. The web server is loaded only when the first client connects."""

import contextlib
import logging
import os
import select
import socket
import threading
from collections.abc import Iterator

from edge.config import ConsoleConfig
from edge.console.access import format_console_url, load_or_create_token
from edge.console.console import ConfiguredRobot, Console, Scenes
from edge.messages.events import ConsoleOffEvent, ConsoleReadyEvent

logger = logging.getLogger(__name__)

STOP_REQUEST_PREFIX = b"POST /api/stop"
FIRST_REQUEST_TIMEOUT_S = 0.2
THREAD_JOIN_TIMEOUT_S = 3.0


@contextlib.contextmanager
def serve_console(
    robot: ConfiguredRobot,
    config: ConsoleConfig,
    *,
    scenes: Scenes | None = None,
    token: str | None = None,
) -> Iterator[Console | None]:
    """Serve the console on a background thread until the block ends.

    Args:
        robot: The service to show and control. It is sent `console_ready` or `console_off`.
        config: The `[console]` section.
        scenes: The scenes that the demo offers.
        token: Is accepted besides the stored token, for a link that may be printed.

    Yields:
        The console, or None if it is disabled or cannot start. The robot works without it.
    """
    if not config.enabled:
        yield None
        return
    try:
        accepted_tokens = [token, load_or_create_token()] if token else [load_or_create_token()]
        family = socket.AF_INET6 if ":" in config.address else socket.AF_INET
        listening_socket = socket.create_server((config.address, config.port), family=family)
    except (OSError, ValueError, TypeError) as error:
        robot.submit(ConsoleOffEvent(message=f"{error}; check [console] address and port"))
        yield None
        return

    bound_port = listening_socket.getsockname()[1]  # differs from config.port if that is 0
    url = format_console_url(config.address, bound_port)
    console = Console(robot, accepted_tokens=accepted_tokens, url=url, scenes=scenes or {})
    robot.subscribe("console", console.publish_event)
    robot.submit(ConsoleReadyEvent(url=url))
    shutdown_descriptor = os.eventfd(0)
    thread = threading.Thread(
        target=_serve_on_demand,
        args=(console, config, listening_socket, shutdown_descriptor),
        name="console",
        daemon=True,
    )
    thread.start()
    try:
        yield console
    finally:
        os.eventfd_write(shutdown_descriptor, 1)
        thread.join(THREAD_JOIN_TIMEOUT_S)
        listening_socket.close()
        os.close(shutdown_descriptor)


def _serve_on_demand(
    console: Console,
    config: ConsoleConfig,
    listening_socket: socket.socket,
    shutdown_descriptor: int,
) -> None:
    readable, _, _ = select.select([listening_socket.fileno(), shutdown_descriptor], [], [])
    if shutdown_descriptor in readable:
        return
    first_connection, client_address = listening_socket.accept()
    # A stop must not wait for the imports below, which take seconds on a small Pi.
    if _is_stop_request(first_connection):
        console.request_stop()
    logger.info("Starting the web server for a connection from %s", client_address[0])

    # Imported late, so that a robot whose console is never opened saves the time and memory.
    import asyncio

    from edge.console.web_server import create_application, serve_application

    asyncio.run(
        serve_application(
            create_application(console, config.names),
            listening_socket=listening_socket,
            first_connection=first_connection,
            shutdown_descriptor=shutdown_descriptor,
        )
    )


def _is_stop_request(connection: socket.socket) -> bool:
    """Inspect the first bytes without consuming them."""
    try:
        readable, _, _ = select.select([connection], [], [], FIRST_REQUEST_TIMEOUT_S)
        if not readable:
            return False
        return connection.recv(len(STOP_REQUEST_PREFIX), socket.MSG_PEEK) == STOP_REQUEST_PREFIX
    except OSError as error:
        logger.debug("Cannot read the first request: %s", error)
        return False
