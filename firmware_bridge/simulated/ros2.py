"""A ROS 2 robot behind the node's real control logic, without ROS 2 itself.

Like a TurtleBot3, the robot reports odometry at 20 Hz, and keeps its last `cmd_vel` for ever.
"""

import math
import random
from pathlib import Path
from typing import override

from firmware_bridge.config import BaseConfig
from firmware_bridge.geometry import Pose, clamp_magnitude, wrap_angle
from firmware_bridge.motion import VelocityCommand
from firmware_bridge.ros2_node.base_control import BaseController, Goal, Odometry
from firmware_bridge.ros2_node.socket_server import SocketServer
from firmware_bridge.ros2_node.wire import MessageDecoder, check_version, encode_message
from firmware_bridge.simulated.board import STEP_S, Board
from firmware_bridge.simulated.cable import Cable
from firmware_bridge.simulated.chassis import Chassis, GenericSpeedController
from firmware_bridge.simulated.server import BoardServer

TRACK_M = 0.287
ODOMETRY_STEP_COUNT = 5
# Where the robot's odometry starts: away from its origin, and with its heading about to wrap.
FAR_ODOMETRY_POSE = Pose(1000, -2000, math.pi - 1e-3)
NAV2_GOAL_TOLERANCE_M = 0.1
NAV2_MAX_TURN_RATE_RAD_PER_S = 1.0
NAV2_MAX_DRIVING_BEARING_RAD = 0.4


class NodeServer(BoardServer):
    """Serves a board on the node's socket. All clients share the board's one input."""

    def __init__(self, cable: Cable, port_path: Path) -> None:
        super().__init__(cable, port_path)
        self._server: SocketServer | None = None
        self.plug_in()

    @override
    def plug_in(self) -> None:
        with self._lock:
            self._server = SocketServer(self._port_path)

    @override
    def unplug(self) -> None:
        with self._lock:
            if self._server:
                self._server.close()
            self._server = None

    @override
    def _run_step(self) -> None:
        data = b""
        for _, message in self._server.receive_messages() if self._server else ():
            del message["payload"]
            data += encode_message(message.pop("type"), **message)
        reply = self.cable.run_step(data)
        for connection in self._server.connections if self._server and reply else ():
            connection.send_line(reply)


class Ros2Robot(Board):
    """Implements `Actuators`. A reboot is a restart of the robot's drivers and of the node.

    Attributes:
        goal: Where the simulated Nav2 drives to, in a straight line; None without a goal.
        goal_status: Set it to "failed" to make Nav2 give up.
        published_velocities: Every message on `cmd_vel` since the last reboot.
    """

    boot_duration_s = 1.0
    server_class = NodeServer

    def __init__(self, rng: random.Random, config: BaseConfig | None = None) -> None:
        self.config = config or BaseConfig(driver="ros2")
        super().__init__(Chassis(track_m=TRACK_M, rng=rng))

    @override
    def set_counters_near_wrap(self, distance_m: float) -> None:
        self.odometry_pose = FAR_ODOMETRY_POSE

    def publish_velocity(self, speed_mps: float, turn_rate_rad_per_s: float) -> None:
        self.published_velocities.append(VelocityCommand(speed_mps, turn_rate_rad_per_s))
        self._set_velocity(speed_mps, turn_rate_rad_per_s)

    def send_goal(self, goal: Goal) -> None:
        self.goal: Goal | None = goal
        self.goal_status = "active"

    def cancel_goals(self) -> None:
        self.goal = None

    @override
    def _reset_firmware(self) -> None:
        self.goal = None
        self.goal_status = "active"
        self.published_velocities: list[VelocityCommand] = []
        self.odometry_pose = Pose()
        self._controller = BaseController(self)
        self._decoder = MessageDecoder()
        self._speed_controller = GenericSpeedController(self.chassis)
        self._rolled_m: list[float] | None = None
        self._is_connected = False
        self._step_count = 0

    @override
    def _run_firmware(self, data: bytes) -> list[float]:
        for message in self._decoder.decode_messages(data):
            if message["type"] == "hello" and check_version(message) is None:
                self._is_connected = True
            self._controller.handle_message(message, self.time_s)
        self._controller.update(self.time_s)
        if self.goal:
            self._run_nav2(self.goal)
        self._step_count += 1
        if self._step_count % ODOMETRY_STEP_COUNT == 0:
            self._report_odometry()
        return self._speed_controller.compute_powers(STEP_S)

    def _set_velocity(self, speed_mps: float, turn_rate_rad_per_s: float) -> None:
        velocity = VelocityCommand(speed_mps, turn_rate_rad_per_s)
        self._speed_controller.setpoints_mps = list(velocity.compute_wheel_speeds(TRACK_M))

    def _run_nav2(self, goal: Goal) -> None:
        point = (goal.x, goal.y)
        if math.dist(self.odometry_pose.point, point) < NAV2_GOAL_TOLERANCE_M:
            self.goal_status = "succeeded"
        if self.goal_status != "active":
            self.goal = None
            self._set_velocity(0, 0)
            return
        bearing_rad = self.odometry_pose.get_bearing_to(point)
        speed_mps = goal.max_speed if abs(bearing_rad) < NAV2_MAX_DRIVING_BEARING_RAD else 0
        self._set_velocity(
            speed_mps, clamp_magnitude(2 * bearing_rad, NAV2_MAX_TURN_RATE_RAD_PER_S)
        )

    def _report_odometry(self) -> None:
        rolled_m = [wheel.rolled_m for wheel in self.chassis.wheels]
        previous_m = self._rolled_m or rolled_m
        self._rolled_m = rolled_m
        left_m, right_m = (new - old for new, old in zip(rolled_m, previous_m, strict=True))
        distance_m = (left_m + right_m) / 2
        turn_rad = (right_m - left_m) / TRACK_M
        self.odometry_pose = self.odometry_pose.advance(distance_m, turn_rad)
        interval_s = ODOMETRY_STEP_COUNT * STEP_S
        odometry = Odometry(
            *self.odometry_pose.point,
            heading=wrap_angle(self.odometry_pose.heading),
            speed=distance_m / interval_s,
            turn_rate=turn_rad / interval_s,
        )
        report = self._controller.encode_report(odometry, self.time_s)
        if self._is_connected:
            self._send_bytes(report)
