"""A second ROS 2 process, which stops the robot if the node dies or freezes.

Many bases, such as the TurtleBot3, keep their last `cmd_vel` for ever, and Nav2 keeps its goal.
The node sends heartbeats to the watchdog's standard input, and the watchdog acknowledges each
one for as long as it could stop the robot.
"""

import contextlib
import json
import math
import select
import signal
import socket
import subprocess
import sys
import time
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from .stopping import GoalCanceller, VelocityPublisher, resolve_action_name
from .wire import Message

WATCHDOG_ARGUMENT = "--watchdog"
HEARTBEAT_TIMEOUT_S = 0.22
STOP_INTERVAL_S = 0.02
STOP_DURATION_S = 1.0
RESTART_INTERVAL_S = 1.0
MAX_HEARTBEAT_BYTES = 65536
ACKNOWLEDGMENT = b"."


class WatchdogProcess:
    """The node's handle on its watchdog. It starts another when one exits."""

    def __init__(self) -> None:
        self._last_acknowledgment_time_s = -math.inf
        self._start_process()

    @property
    def is_ready(self) -> bool:
        """Whether the watchdog has recently confirmed that it can stop the robot."""
        return time.monotonic() - self._last_acknowledgment_time_s < HEARTBEAT_TIMEOUT_S

    def send_heartbeat(self, heartbeat: Message) -> None:
        """Send what the watchdog has to stop, and read its acknowledgments. It never blocks."""
        if self._process.poll() is not None:
            self._last_acknowledgment_time_s = -math.inf
            if time.monotonic() - self._start_time_s < RESTART_INTERVAL_S:
                return
            self._connection.close()
            self._start_process()
        with contextlib.suppress(OSError):
            self._connection.send(json.dumps(heartbeat).encode())
        with contextlib.suppress(OSError):
            while self._connection.recv(len(ACKNOWLEDGMENT)):
                self._last_acknowledgment_time_s = time.monotonic()

    def _start_process(self) -> None:
        self._start_time_s = time.monotonic()
        self._connection, child_end = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._connection.setblocking(False)
        with child_end:
            # In a session of its own, it is not suspended with the node by Ctrl+Z.
            self._process = subprocess.Popen(
                [sys.executable, sys.argv[0], WATCHDOG_ARGUMENT, *sys.argv[1:]],
                stdin=child_end.fileno(),
                start_new_session=True,
            )


class _Watchdog:
    def __init__(self, node: Any, connection: socket.socket) -> None:
        self._node = node
        self._connection = connection
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self._canceller = GoalCanceller(node, resolve_action_name(node))
        self._publisher: VelocityPublisher | None = None
        self._heartbeat: Message = {}
        self._last_heartbeat_time_s = -math.inf
        self._stop_end_time_s = -math.inf
        self._is_node_alive = True

    @property
    def _is_stopping(self) -> bool:
        return time.monotonic() < self._stop_end_time_s or bool(self._canceller.pending_goal_ids)

    def supervise_node(self) -> None:
        """Run until the node has exited and the robot has been stopped."""
        while self._is_node_alive or self._is_stopping:
            self._receive_heartbeat()
            silence_s = time.monotonic() - self._last_heartbeat_time_s
            has_failed = not self._is_node_alive or silence_s >= HEARTBEAT_TIMEOUT_S
            if has_failed and self._heartbeat.get("may_be_moving"):
                self._stop_end_time_s = time.monotonic() + STOP_DURATION_S
                self._canceller.cancel_goals(self._heartbeat["goal_ids"])
                self._heartbeat = {}
            if self._publisher and time.monotonic() < self._stop_end_time_s:
                self._publisher.publish_velocity(0.0, 0.0)
            if self._is_stopping:
                self._canceller.repeat_requests()
                self._executor.spin_once(timeout_sec=0)

    def _receive_heartbeat(self) -> None:
        timeout_s = STOP_INTERVAL_S if self._is_stopping else HEARTBEAT_TIMEOUT_S
        connections = [self._connection] if self._is_node_alive else []
        if not select.select(connections, [], [], timeout_s)[0]:
            return
        try:
            data = self._connection.recv(MAX_HEARTBEAT_BYTES)
        except ConnectionResetError:  # reported once, before the last heartbeats
            return
        if not data:
            self._is_node_alive = False
            return
        self._heartbeat = json.loads(data)
        self._last_heartbeat_time_s = time.monotonic()
        if self._can_stop_robot() and time.monotonic() >= self._stop_end_time_s:
            with contextlib.suppress(OSError):
                self._connection.send(ACKNOWLEDGMENT, socket.MSG_DONTWAIT)

    def _can_stop_robot(self) -> bool:
        heartbeat = self._heartbeat
        if self._publisher is None:
            if heartbeat["velocity_type"] is None:
                return False
            self._publisher = VelocityPublisher(
                self._node, heartbeat["velocity_type"], heartbeat["base_frame"]
            )
        can_cancel = not heartbeat["uses_nav2"] or self._canceller.is_ready
        return self._publisher.has_subscriber and can_cancel


def run_watchdog() -> None:
    """The watchdog process. It gets the node's ROS arguments, and so its remappings."""
    # A service manager signals every process at once, and this one must be the last to exit.
    for signal_number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(signal_number, signal.SIG_IGN)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node(
        "yonder_watchdog",
        cli_args=["--ros-args", "-r", "__node:=yonder_watchdog"],
        start_parameter_services=False,
    )
    _Watchdog(node, socket.socket(fileno=sys.stdin.fileno())).supervise_node()
    node.destroy_node()
    rclpy.shutdown()
