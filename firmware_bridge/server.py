"""The bridge process. It owns the serial port, and exits when its last client disconnects.

Run as `python -m firmware_bridge.server SOCKET_PATH BASE_CONFIG_JSON LIMITS_JSON LIDAR_JSON`.
"""

import contextlib
import fcntl
import importlib
import logging
import math
import os
import select
import signal
import socket
import sys
import threading
import time
from pathlib import Path

import msgspec
from msgspec.structs import replace

from firmware_bridge import runtime_files
from firmware_bridge.config import BaseConfig, Limits, compute_fingerprint
from firmware_bridge.connection import BaseConnection
from firmware_bridge.control.motion_controller import CONTROL_INTERVAL_S, MotionController
from firmware_bridge.events import BaseLostEvent, BridgeEvent, LidarLostEvent, TripEvent
from firmware_bridge.lidar.config import LidarConfig
from firmware_bridge.lidar.scan_source import ScanSource
from firmware_bridge.lidar.sources import create_scan_source
from firmware_bridge.protocol import (
    MAX_PACKET_BYTES,
    BaseState,
    ClientMessage,
    DepthScan,
    EventMessage,
    MotionGoal,
    Reply,
    ReportSubscription,
    SensorReport,
)
from firmware_bridge.reasons import StopReason
from firmware_bridge.verbosity import configure_logging
from firmware_bridge.watchdog import Watchdog

logger = logging.getLogger("firmware_bridge.server")  # __name__ is "__main__"

FIRST_CLIENT_TIMEOUT_S = 10.0
MAX_CLIENT_COUNT = 16
# To save CPU time, a base that has stood still for IDLE_DELAY_S is polled and published less often.
IDLE_DELAY_S = 2.0
IDLE_CONTROL_INTERVAL_S = 0.1
IDLE_PUBLISH_INTERVAL_S = 0.29
MAX_IDLE_POSE_CHANGE = 0.002  # Euclidean, over meters and radians
GRID_MODULE_NAME = "firmware_bridge.obstacles.grid"

_decode_request = msgspec.json.Decoder(ClientMessage).decode


class BridgeServer:
    """Runs the motion controller in real time, and connects it to the clients of a socket.

    Args:
        listener: A listening SOCK_SEQPACKET socket.
    """

    def __init__(
        self,
        *,
        listener: socket.socket,
        config: BaseConfig,
        limits: Limits,
        lidar: LidarConfig,
        scan_source: ScanSource | None,
        connection: BaseConnection,
        watchdog: Watchdog,
    ) -> None:
        self._listener = listener
        self._watchdog = watchdog
        self._has_lidar = scan_source is not None
        self._config_fingerprint = compute_fingerprint(config, limits, lidar)
        self._controller = MotionController(
            config, limits, connection, self._broadcast_event, lidar=lidar, scan_source=scan_source
        )
        self._clients: list[socket.socket] = []
        self._subscribers: set[socket.socket] = set()
        self._grid_import_thread: threading.Thread | None = None
        self._is_shutdown_requested = False
        self._first_client_deadline_s = time.monotonic() + FIRST_CLIENT_TIMEOUT_S
        self._published_state: BaseState | None = None
        self._idle_start_time_s = 0.0

    def serve_clients(self) -> None:
        """Run until a termination signal arrives or no client is left."""
        for signal_number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(signal_number, self._handle_termination_signal)
        last_tick_time_s = time.monotonic()
        next_tick_time_s = last_tick_time_s
        while self._should_keep_running():
            if self._controller.is_trip_active:
                next_tick_time_s = min(next_tick_time_s, last_tick_time_s + CONTROL_INTERVAL_S)
            self._poll_sockets(timeout_s=max(next_tick_time_s - time.monotonic(), 0))
            now_s = time.monotonic()
            if now_s >= next_tick_time_s:
                last_tick_time_s = now_s
                next_tick_time_s = now_s + self._get_control_interval_s(now_s)
                self._run_control_step(now_s)
        self._controller.stop_trip(StopReason.BRIDGE_CLOSING, time.monotonic())

    def _handle_termination_signal(self, *_: object) -> None:
        self._is_shutdown_requested = True

    def _should_keep_running(self) -> bool:
        is_needed = bool(self._clients) or time.monotonic() < self._first_client_deadline_s
        return is_needed and not self._is_shutdown_requested

    def _get_control_interval_s(self, now_s: float) -> float:
        state = self._published_state
        is_idle = state is not None and state.is_ready and now_s > self._idle_start_time_s
        # A lidar's measurements are timed by their arrival, so its port is always read often.
        return IDLE_CONTROL_INTERVAL_S if is_idle and not self._has_lidar else CONTROL_INTERVAL_S

    def _poll_sockets(self, timeout_s: float) -> None:
        readable, _, _ = select.select([self._listener, *self._clients], [], [], timeout_s)
        for readable_socket in readable:
            if readable_socket is self._listener:
                self._accept_client()
            elif readable_socket in self._clients:
                self._read_request(readable_socket)

    def _run_control_step(self, now_s: float) -> None:
        if not self._watchdog.send_heartbeat():
            self._controller.stop_trip(StopReason.WATCHDOG_LOST, now_s)
        state = self._controller.tick(now_s)
        self._publish_state(replace(state, config_fingerprint=self._config_fingerprint))
        for report in self._controller.take_reports():
            for client in list(self._subscribers):
                self._send_reply(client, report)

    def _publish_state(self, state: BaseState) -> None:
        previous = self._published_state
        if previous is None or self._controller.is_trip_active or _has_changed(previous, state):
            self._idle_start_time_s = state.time_s + IDLE_DELAY_S
        elif state.time_s - previous.time_s < IDLE_PUBLISH_INTERVAL_S:
            return
        self._published_state = state
        for client in list(self._clients):
            self._send_reply(client, state)

    def _accept_client(self) -> None:
        client, _ = self._listener.accept()
        client.setblocking(False)
        self._clients.append(client)
        self._first_client_deadline_s = -math.inf
        state = self._published_state
        if state and state.fault:  # the client has missed this event
            self._send_reply(client, EventMessage(event=BaseLostEvent(message=state.fault)))
        if state and state.lidar_fault:
            self._send_reply(client, EventMessage(event=LidarLostEvent(message=state.lidar_fault)))
        self._published_state = None  # so that the next tick sends the client a state
        if len(self._clients) > MAX_CLIENT_COUNT:
            self._read_request(client)  # a StopRequest must be obeyed even from this client
            self._disconnect_client(client)

    def _read_request(self, client: socket.socket) -> None:
        try:
            request = _decode_request(client.recv(MAX_PACKET_BYTES))
        except (OSError, ValueError, RecursionError) as error:
            # This includes a closed socket, which reads as an empty packet.
            logger.debug("disconnecting a client: %s", error)
            self._disconnect_client(client)
            return
        if isinstance(request, ReportSubscription):
            self._subscribers.add(client)
            return
        if isinstance(request, DepthScan) and not self._import_grid_module():
            return
        if isinstance(request, MotionGoal):
            # `yonder stop` may have run before this bridge opened its socket.
            self._controller.record_stop_time(runtime_files.read_last_stop_time_s())
        self._controller.handle_request(request, client, time.monotonic())

    def _import_grid_module(self) -> bool:
        """Return whether the grid is imported. NumPy loads too slowly for the control loop."""
        if self._grid_import_thread is None:
            if GRID_MODULE_NAME in sys.modules:
                return True
            self._grid_import_thread = threading.Thread(
                target=importlib.import_module, args=(GRID_MODULE_NAME,), name="grid import"
            )
            self._grid_import_thread.start()
        return not self._grid_import_thread.is_alive()

    def _broadcast_event(self, event: BridgeEvent, trip_owner: object) -> None:
        logger.info("%s", event.to_dict())
        # A trip ID is meaningful only to the client that chose it.
        shared_event = replace(event, trip_id=None) if isinstance(event, TripEvent) else event
        for client in list(self._clients):
            message = EventMessage(event=event if client is trip_owner else shared_event)
            self._send_reply(client, message)

    def _send_reply(self, client: socket.socket, reply: Reply | SensorReport) -> None:
        try:
            client.send(msgspec.json.encode(reply))
        except BlockingIOError:  # its buffer is full, so it has not read for many seconds
            self._disconnect_client(client)
        except OSError:
            pass  # it has closed the socket, but its last requests are still to be read

    def _disconnect_client(self, client: socket.socket) -> None:
        if client in self._clients:
            self._clients.remove(client)
            self._subscribers.discard(client)
            client.close()
            self._controller.handle_disconnect(client, time.monotonic())


def _has_changed(previous: BaseState, current: BaseState) -> bool:
    return (
        current.is_ready != previous.is_ready
        or current.fault != previous.fault
        or current.is_lidar_pending != previous.is_lidar_pending
        or current.lidar_fault != previous.lidar_fault
        or math.dist(current.pose, previous.pose) > MAX_IDLE_POSE_CHANGE
    )


def run_bridge(socket_path: Path, config: BaseConfig, limits: Limits, lidar: LidarConfig) -> None:
    """Open the base and the lidar, start the watchdog, and serve clients on `socket_path`."""
    os.umask(0o007)  # the service and the members of its group share the runtime files
    with contextlib.ExitStack() as stack:
        # This waits for a bridge that is closing. Of two that start at once, the second gets no
        # client and exits.
        lock_file = stack.enter_context(socket_path.with_suffix(".lock").open("w"))
        fcntl.flock(lock_file, fcntl.LOCK_EX)
        port_config = config
        if config.is_simulated:
            from firmware_bridge.simulated.pty import run_simulated_base

            simulated_base = run_simulated_base("ros_arduino", radius_m=config.radius_m)
            port_config = stack.enter_context(simulated_base).config
        watchdog = Watchdog(port_config, runtime_files.get_base_record_path(socket_path))
        connection = BaseConnection(port_config)

        @stack.callback
        def close_connection() -> None:
            connection.close()
            # If the final stop command did not reach the port, the watchdog keeps trying.
            if not connection.may_be_driving:
                watchdog.disarm()

        scan_source = None
        if lidar.driver is not None:
            scan_source = stack.enter_context(contextlib.closing(create_scan_source(lidar)))
        listener = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
        socket_path.unlink(missing_ok=True)
        listener.bind(str(socket_path))
        stack.callback(socket_path.unlink, missing_ok=True)
        listener.listen()
        BridgeServer(
            listener=listener,
            config=config,
            limits=limits,
            lidar=lidar,
            scan_source=scan_source,
            connection=connection,
            watchdog=watchdog,
        ).serve_clients()


if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # The grid's arrays are too small for a thread pool.
    configure_logging()
    run_bridge(
        Path(sys.argv[1]),
        msgspec.json.decode(sys.argv[2], type=BaseConfig),
        msgspec.json.decode(sys.argv[3], type=Limits),
        msgspec.json.decode(sys.argv[4], type=LidarConfig),
    )
