"""The node's entry point and its loop."""

import os
import signal
import sys
import time
from pathlib import Path
from typing import Any

import rclpy
from rclpy.exceptions import InvalidParameterTypeException
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from .base import RosBase
from .outputs import ServiceRelay
from .sensors import SensorRelay
from .service_link import ServiceLink
from .socket_server import Connection, SocketServer
from .stopping import VELOCITY_TYPES
from .watchdog import WATCHDOG_ARGUMENT, run_watchdog
from .wire import LINK_VARIABLE, SOCKET_VARIABLE, Message, check_version, encode_message

# The socket is read this often, and after each ROS callback.
MOVING_POLL_INTERVAL_S = 0.01
IDLE_POLL_INTERVAL_S = 0.04


class YonderNode:
    """Everything that can move the robot runs in one thread, which also feeds the watchdog."""

    def __init__(self, node: Any, server: SocketServer) -> None:
        self._node = node
        self._server = server
        self._velocity_type = node.declare_parameter("cmd_vel_type", "auto").value
        self._base_frame = node.declare_parameter("base_frame", "base_link").value
        accepts_commands = node.declare_parameter("accept_commands", False).value
        if self._velocity_type not in ("auto", *VELOCITY_TYPES):
            sys.exit(f"cmd_vel_type is {self._velocity_type!r}; use auto, Twist or TwistStamped")
        self._sensors = SensorRelay(node)
        self._base: RosBase | None = None
        self._is_shutdown_requested = False
        if link := os.environ.pop(LINK_VARIABLE, None):
            ServiceRelay(
                node,
                ServiceLink(link),
                base_frame=self._base_frame,
                end_trip=self._end_trip,
                accepts_commands=accepts_commands,
            )
        else:
            node.get_logger().warning("without Yonder's console, the topics under ~/ are absent")

    def serve_clients(self) -> None:
        """Run until a termination signal. The watchdog completes the last stop."""
        for signal_number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(signal_number, self._handle_termination_signal)
        executor = SingleThreadedExecutor()
        executor.add_node(self._node)
        while not self._is_shutdown_requested:
            is_moving = self._base is not None and self._base.controller.may_be_moving
            interval_s = MOVING_POLL_INTERVAL_S if is_moving else IDLE_POLL_INTERVAL_S
            executor.spin_once(timeout_sec=interval_s)
            for connection, message in self._server.receive_messages():
                self._handle_message(connection, message)
            self._sensors.remove_closed_clients()
            if self._base:
                self._base.update()
        self._end_trip()

    def _handle_termination_signal(self, *_: object) -> None:
        self._is_shutdown_requested = True

    def _end_trip(self) -> None:
        if self._base:
            self._base.controller.end_trip(time.monotonic())

    def _handle_message(self, connection: Connection, message: Message) -> None:
        if message["type"] in ("hello", "subscribe") and (fault := check_version(message)):
            connection.send_line(encode_message("fault", message=fault))
        elif message["type"] == "subscribe":
            self._sensors.subscribe_client(connection, message)
        else:
            if self._base is None and message["type"] == "hello":
                self._base = RosBase(
                    self._node, velocity_type=self._velocity_type, base_frame=self._base_frame
                )
            if self._base:
                self._base.handle_message(connection, message)


def _create_node() -> Any:
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        return rclpy.create_node("yonder")
    except RuntimeError as error:
        sys.exit(f"ROS 2 cannot start the node: {error}; check what follows --ros-args")


def main() -> None:
    """Run the node, or its watchdog if the first argument is WATCHDOG_ARGUMENT."""
    if sys.argv[1:2] == [WATCHDOG_ARGUMENT]:
        run_watchdog()
        return
    socket_path = os.environ.get(SOCKET_VARIABLE)
    if not socket_path:
        sys.exit(f"set {SOCKET_VARIABLE} to the path that `yonder ros2 --export` printed")
    try:
        server = SocketServer(Path(socket_path))
    except BlockingIOError:
        sys.exit(f"another node serves {socket_path}; end it first")
    except OSError as error:
        sys.exit(f"cannot listen on {socket_path}: {error}; join the group yonder")
    try:
        node = _create_node()
        yonder_node = YonderNode(node, server)
        node.get_logger().info(f"waiting for Yonder on {socket_path}")
        yonder_node.serve_clients()
    except InvalidParameterTypeException as error:
        sys.exit(str(error))
    finally:
        server.close()
    # The relay's threads may be inside rclpy, which does not survive the interpreter's shutdown.
    os._exit(0)
