"""Publishes the service's events, targets and people, and passes stops and commands to it."""

import json
import math
import queue
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from geometry_msgs.msg import PoseArray, PoseStamped
from rclpy.time import Time
from std_msgs.msg import Empty, String

from .geometry import NANOSECONDS_PER_SECOND, build_pose
from .service_link import SERVICE_ERRORS, ServiceLink
from .wire import Message

QUEUE_DEPTH = 10
PEOPLE_INTERVAL_S = 0.2
RECONNECT_INTERVAL_S = 1.0


class ServiceRelay:
    """Connects ROS 2 topics to the service. Only its own threads wait for the service.

    Args:
        end_trip: Stops a `ros2` base at once, without the service.
        accepts_commands: Whether any ROS 2 node may give commands, which can move the robot.
    """

    def __init__(
        self,
        node: Any,
        service: ServiceLink,
        *,
        base_frame: str,
        end_trip: Callable[[], None],
        accepts_commands: bool,
    ) -> None:
        self._node = node
        self._service = service
        self._base_frame = base_frame
        self._end_trip = end_trip
        self._event_publisher = node.create_publisher(String, "~/events", QUEUE_DEPTH)
        self._target_publisher = node.create_publisher(PoseStamped, "~/target", QUEUE_DEPTH)
        self._people_publisher = node.create_publisher(PoseArray, "~/people", QUEUE_DEPTH)
        self._commands: queue.Queue[tuple[str, float]] = queue.Queue(maxsize=1)
        self._last_stop_time_s = -math.inf
        self._stop_requested = threading.Event()
        node.create_subscription(Empty, "~/stop", lambda _: self._handle_stop(), QUEUE_DEPTH)
        if accepts_commands:
            node.create_subscription(String, "~/command", self._handle_command, QUEUE_DEPTH)
        for step in (self._relay_events, self._relay_people, self._relay_stop, self._relay_command):
            threading.Thread(target=partial(self._repeat_step, step), daemon=True).start()

    def _repeat_step(self, step: Callable[[], None]) -> None:
        last_warning = None
        while True:
            try:
                step()
                last_warning = None
            except SERVICE_ERRORS as error:
                warning = f"a request to `yonder run` at {self._service.address} failed: {error}"
                if warning != last_warning:
                    self._node.get_logger().warning(warning)
                last_warning = warning
                time.sleep(RECONNECT_INTERVAL_S)

    def _handle_stop(self) -> None:
        self._end_trip()
        self._last_stop_time_s = time.monotonic()
        self._stop_requested.set()

    def _handle_command(self, message: Any) -> None:
        command = message.data.strip()
        if command == "stop":
            self._handle_stop()
        elif not self._commands.full():
            self._commands.put((command, time.monotonic()))

    def _relay_stop(self) -> None:
        self._stop_requested.wait()
        self._stop_requested.clear()
        self._service.request_stop()

    def _relay_command(self) -> None:
        command, request_time_s = self._commands.get()
        is_recent = time.monotonic() - request_time_s < RECONNECT_INTERVAL_S
        if is_recent and request_time_s > self._last_stop_time_s:
            self._service.send_command(command)
            if self._last_stop_time_s >= request_time_s:  # that stop may have overtaken it
                self._stop_requested.set()

    def _relay_events(self) -> None:
        camera_ahead_m = self._service.get_status()["camera_ahead_m"]
        for event in self._service.iter_events():
            self._event_publisher.publish(String(data=json.dumps(event)))
            if event["event"] == "target":
                self._publish_target(event, camera_ahead_m)

    def _publish_target(self, event: Message, camera_ahead_m: float) -> None:
        x_m = event["target"][0] + camera_ahead_m
        y_m = event["target"][1]
        message = PoseStamped(pose=build_pose(x_m, y_m, math.atan2(y_m, x_m)))
        self._set_header(message, age_s=event["time_s"] - event["frame_time_s"])
        self._target_publisher.publish(message)

    def _relay_people(self) -> None:
        time.sleep(PEOPLE_INTERVAL_S)
        # Without a subscriber, an idle robot saves the CPU time of looking for people.
        if not self._people_publisher.get_subscription_count():
            return
        status = self._service.get_status(detect_people=True)
        if status["pose"] is None or "camera" in status["faults"]:
            return  # an empty list would claim that nobody is there
        robot_x, robot_y, heading_rad = status["pose"]
        message = PoseArray()
        for x_m, y_m in status["people"]:
            distance_m = math.hypot(x_m - robot_x, y_m - robot_y)
            bearing_rad = math.atan2(y_m - robot_y, x_m - robot_x) - heading_rad
            message.poses.append(
                build_pose(
                    distance_m * math.cos(bearing_rad), distance_m * math.sin(bearing_rad), 0
                )
            )
        self._set_header(message, age_s=0)
        self._people_publisher.publish(message)

    def _set_header(self, message: Any, *, age_s: float) -> None:
        time_ns = self._node.get_clock().now().nanoseconds - int(age_s * NANOSECONDS_PER_SECOND)
        message.header.stamp = Time(nanoseconds=max(time_ns, 0)).to_msg()
        message.header.frame_id = self._base_frame
