"""Any ROS 2 robot with `cmd_vel` and `odom`, through the node that `yonder ros2` runs."""

import contextlib
import math
from typing import override

import msgspec
from msgspec.structs import replace

from firmware_bridge.config import BaseConfig
from firmware_bridge.driver import Driver, DriverCapabilities
from firmware_bridge.errors import DeviceError
from firmware_bridge.geometry import Pose, wrap_angle
from firmware_bridge.motion import BaseTelemetry, GoalStatus, VelocityCommand
from firmware_bridge.reasons import Hazard
from firmware_bridge.ros2_link import NodePort, get_node_socket_path, raise_if_fault
from firmware_bridge.ros2_node.base_control import MAX_LEASE_S
from firmware_bridge.ros2_node.wire import (
    PROTOCOL_VERSION,
    SOCKET_NAME,
    MessageDecoder,
    encode_message,
)
from firmware_bridge.serial_io.ports import Port

# The track only scales the gate's wheel checks, so a robot need not give its own.
DEFAULT_TRACK_M = 0.2
SAME_GOAL_TOLERANCE_M = 0.05
# A larger step between two reports is a reset of the robot's odometry, not motion.
MAX_STEP_M = 0.05
MAX_STEP_RAD = 0.2
MAX_SPEED_MPS = 1.5
MAX_TURN_RATE_RAD_PER_S = 6.0


class _Report(msgspec.Struct, kw_only=True):
    """An `odometry` message. See `BaseController.encode_report`."""

    time_s: float
    trip: float | None
    is_trip_active: bool
    goal_status: GoalStatus
    x: float
    y: float
    heading: float
    speed: float
    turn_rate: float

    @property
    def pose(self) -> Pose:
        return Pose(self.x, self.y, self.heading)


class Base(Driver):
    """Sends the node leased commands. The node, or its watchdog, stops the robot when they end."""

    default_port = SOCKET_NAME  # in the runtime directory
    stop_bytes = encode_message("stop")
    no_response_remedy = "check that `yonder ros2` runs, and that odom has at least 10 Hz"

    def __init__(self, config: BaseConfig) -> None:
        super().__init__(config)
        self.track_m = config.track_m or DEFAULT_TRACK_M
        self.capabilities = DriverCapabilities(
            command_timeout_s=MAX_LEASE_S, plans_own_route=config.navigator == "nav2"
        )
        self._decoder = MessageDecoder()
        self._last_report: _Report | None = None
        self._now_s = 0.0
        # The node's clock minus the bridge's. Delays only lower a sample, so the highest is used.
        self._clock_offset_s = -math.inf
        self._trip_id: float | None = None
        self._goal: Pose | None = None

    @override
    def resolve_config(self) -> BaseConfig:
        return replace(self.config, port=self.get_port_name())

    @override
    def open_link(self) -> Port:
        return NodePort(self.get_port_name())

    @override
    def force_stop(self) -> None:
        with contextlib.closing(self.open_link()) as port:
            port.write(self.stop_bytes)

    @override
    def is_connected(self) -> bool:
        try:
            self.open_link().close()
        except DeviceError:
            return False
        return True

    @override
    def is_locked(self) -> bool:
        return False

    @override
    def encode_handshake(self) -> bytes:
        return encode_message("hello", version=PROTOCOL_VERSION, navigator=self.config.navigator)

    @override
    def decode_telemetry(self, data: bytes, now_s: float) -> list[BaseTelemetry]:
        self._now_s = now_s
        telemetry = []
        for message in self._decoder.decode_messages(data):
            raise_if_fault(message)
            try:
                report = msgspec.convert(message, _Report)
            except msgspec.ValidationError:
                continue
            if all(map(math.isfinite, (*report.pose, report.speed, report.turn_rate))):
                telemetry.append(self._convert_report(report))
        return telemetry

    @override
    def encode_trip_start(self) -> bytes:
        # A counter would repeat in the next driver instance, so the time serves as the ID.
        self._trip_id = self._now_s
        return encode_message("start", trip=self._trip_id)

    @override
    def encode_velocity(self, command: VelocityCommand, lease_s: float) -> bytes:
        data = self._encode_changed_goal(command.goal, command.speed_mps) if command.goal else b""
        return data + encode_message(
            "velocity",
            speed=command.speed_mps,
            turn_rate=command.turn_rate_rad_per_s,
            expiry_s=self._now_s + self._clock_offset_s + lease_s,
        )

    @override
    def encode_idle(self) -> bytes:
        return b""

    @override
    def send_stop(self, link: Port) -> None:
        self._trip_id = None
        self._goal = None
        super().send_stop(link)

    @override
    def get_port_name(self) -> str:
        return self.config.port or get_node_socket_path()

    def _encode_changed_goal(self, local_goal: Pose, max_speed_mps: float) -> bytes:
        assert self._last_report is not None
        pose = self._last_report.pose
        goal = Pose(*pose.to_world(local_goal.point), pose.heading + local_goal.heading)
        if self._goal and math.dist(goal.point, self._goal.point) < SAME_GOAL_TOLERANCE_M:
            return b""
        self._goal = goal
        return encode_message("goal", **goal._asdict(), max_speed=max_speed_mps)

    def _convert_report(self, report: _Report) -> BaseTelemetry:
        previous = self._last_report or report
        self._last_report = report
        self._clock_offset_s = max(self._clock_offset_s, report.time_s - self._now_s)
        self.is_handshake_complete = True
        ahead_m, left_m = previous.pose.to_local(report.pose.point)
        turn_rad = wrap_angle(report.heading - previous.heading)
        distance_m = math.hypot(ahead_m, left_m)
        elapsed_s = report.time_s - previous.time_s
        if (
            distance_m > MAX_STEP_M + MAX_SPEED_MPS * elapsed_s
            or abs(turn_rad) > MAX_STEP_RAD + MAX_TURN_RATE_RAD_PER_S * elapsed_s
        ):
            raise DeviceError(
                f"the robot's odometry jumped by {distance_m:.2f} m and {turn_rad:.2f} rad; "
                "if that recurs, remap odom to a continuous source"
            )
        is_this_trip = self._trip_id is not None and report.trip == self._trip_id
        measured = VelocityCommand(report.speed, report.turn_rate)
        return BaseTelemetry(
            wheel_travel_m=VelocityCommand(ahead_m, turn_rad).compute_wheel_speeds(self.track_m),
            pose_delta=Pose(ahead_m, left_m, turn_rad),
            hazards=(Hazard.BASE_STOPPED,) if is_this_trip and not report.is_trip_active else (),
            # Nav2's commands are unknown, so the gate can check only for excess speed.
            commanded_speeds_mps=(
                measured.compute_wheel_speeds(self.track_m) if self._goal else None
            ),
            goal_status=report.goal_status if is_this_trip else GoalStatus.ACTIVE,
        )
