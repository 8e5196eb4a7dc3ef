"""The node's side of the `ros2` driver: odometry to the bridge, and its commands to the robot."""

import math
import time
from typing import TYPE_CHECKING, Any

from nav_msgs.msg import Odometry as OdometryMessage
from rclpy.qos import QoSProfile, ReliabilityPolicy

from .base_control import BaseController, Goal, Odometry
from .geometry import compute_heading_rad, measure_age_s
from .socket_server import Connection
from .stopping import VELOCITY_TOPIC, VELOCITY_TYPES, VelocityPublisher
from .watchdog import WatchdogProcess
from .wire import Message, encode_message

if TYPE_CHECKING:
    from .nav2 import Nav2Client

ODOMETRY_TOPIC = "odom"
# Only the newest message matters. Best effort matches a publisher of either reliability.
LATEST_MESSAGE_QOS = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
# A fault is not reported while the watchdog starts and ROS 2 discovers the robot.
DISCOVERY_DURATION_S = 6.0
ODOMETRY_TIMEOUT_S = 1.0
MIN_HEARTBEAT_INTERVAL_S = 0.02


class RosBase:
    """Implements `Actuators`. It is created when a bridge first connects.

    Args:
        velocity_type: A key of VELOCITY_TYPES, or "auto" for the type that the robot subscribes to.
    """

    def __init__(self, node: Any, *, velocity_type: str, base_frame: str) -> None:
        self.controller = BaseController(self)
        self._node = node
        self._velocity_type = velocity_type
        self._base_frame = base_frame
        self._velocity_topic = node.resolve_topic_name(VELOCITY_TOPIC)
        self._odometry_topic = node.resolve_topic_name(ODOMETRY_TOPIC)
        self._start_time_s = time.monotonic()
        self._watchdog = WatchdogProcess()
        self._bridge: Connection | None = None
        self._publisher: VelocityPublisher | None = None
        self._nav2: Nav2Client | None = None
        self._uses_nav2 = False
        self._is_ready = False
        self._has_been_ready = False
        self._odometry_frame = ""
        self._odometry_fault: str | None = None
        self._last_stamp: Any = None
        self._last_odometry_time_s = -math.inf
        self._last_heartbeat: Message = {}
        self._last_heartbeat_time_s = -math.inf
        node.create_subscription(
            OdometryMessage, ODOMETRY_TOPIC, self._handle_odometry, LATEST_MESSAGE_QOS
        )

    @property
    def goal_status(self) -> str:
        return self._nav2.goal_status if self._nav2 else "failed"

    def publish_velocity(self, speed_mps: float, turn_rate_rad_per_s: float) -> None:
        if self._publisher:
            self._publisher.publish_velocity(speed_mps, turn_rate_rad_per_s)

    def send_goal(self, goal: Goal) -> None:
        if self._nav2:
            self._nav2.send_goal(goal, self._odometry_frame)

    def cancel_goals(self) -> None:
        if self._nav2:
            self._nav2.cancel_goals()

    def handle_message(self, connection: Connection, message: Message) -> None:
        """Obey the bridge that sent the latest `hello`, and a `stop` from any connection."""
        if message["type"] == "hello":
            self._bridge = connection
            self._uses_nav2 = message.get("navigator") == "nav2"
            if self._uses_nav2 and self._nav2 is None:
                self._load_nav2()
        if connection is self._bridge or message["type"] == "stop":
            self.controller.handle_message(message, time.monotonic())

    def update(self) -> None:
        """Check that the robot can be stopped, tell the watchdog, and only then command motion."""
        now_s = time.monotonic()
        if self._bridge and self._bridge.is_closed:
            self._bridge = None
        self._send_heartbeat()
        fault = self._find_fault(now_s)
        self._is_ready = fault is None
        if fault or self._bridge is None:
            self.controller.end_trip(now_s)
        elif not self._has_been_ready:
            self._has_been_ready = True
            self.controller.stop_robot(now_s)  # an earlier node may have died with its watchdog
        is_discovering = now_s - self._start_time_s < DISCOVERY_DURATION_S
        if fault and self._bridge and (self._has_been_ready or not is_discovering):
            self._bridge.send_line(encode_message("fault", message=fault))
        self.controller.update(time.monotonic())
        if self._nav2:
            self._nav2.update()

    def _load_nav2(self) -> None:
        try:
            from .nav2 import Nav2Client  # a robot without Nav2 has no nav2_msgs
        except ImportError as error:
            self._node.get_logger().error(f"cannot import Nav2's messages: {error}", once=True)
        else:
            self._nav2 = Nav2Client(self._node, self._send_heartbeat)

    def _send_heartbeat(self) -> None:
        goal_ids = self._nav2.goal_ids if self._nav2 else []
        heartbeat = {
            "may_be_moving": self.controller.may_be_moving or bool(goal_ids),
            "goal_ids": goal_ids,
            "uses_nav2": self._uses_nav2,
            "velocity_type": self._publisher.type_name if self._publisher else None,
            "base_frame": self._base_frame,
        }
        now_s = time.monotonic()
        is_due = now_s - self._last_heartbeat_time_s >= MIN_HEARTBEAT_INTERVAL_S
        if is_due or heartbeat != self._last_heartbeat:
            self._last_heartbeat = heartbeat
            self._last_heartbeat_time_s = now_s
            self._watchdog.send_heartbeat(heartbeat)

    def _find_fault(self, now_s: float) -> str | None:
        if fault := self._find_velocity_fault():
            return fault
        if now_s - self._last_odometry_time_s > ODOMETRY_TIMEOUT_S:
            return self._odometry_fault or (
                f"no nav_msgs/Odometry arrives on {self._odometry_topic}; start the robot's "
                "drivers, or pass --ros-args -r odom:=TOPIC"
            )
        if self._uses_nav2:
            if self._nav2 is None:
                return "nav2_msgs is not installed; install Nav2, or remove [base] navigator"
            if fault := self._nav2.find_fault():
                return fault
        if not self._watchdog.is_ready:
            return "the watchdog of the ROS 2 node does not answer; restart `yonder ros2`"
        return None

    def _find_velocity_fault(self) -> str | None:
        if self._publisher is None:
            type_names = [self._velocity_type]
            if self._velocity_type not in VELOCITY_TYPES:
                subscriptions = self._node.get_subscriptions_info_by_topic(self._velocity_topic)
                subscribed = {info.topic_type.rpartition("/")[2] for info in subscriptions}
                type_names = sorted(subscribed & VELOCITY_TYPES.keys())
            if len(type_names) > 1:
                return (
                    f"{self._velocity_topic} has subscribers of Twist and of TwistStamped; pass "
                    "--ros-args -p cmd_vel_type:=TYPE with the base's type"
                )
            if type_names:
                self._publisher = VelocityPublisher(self._node, type_names[0], self._base_frame)
        if self._publisher and self._publisher.has_subscriber:
            return None
        type_name = self._publisher.type_name if self._publisher else "Twist or TwistStamped"
        return (
            f"nothing subscribes to {type_name} on {self._velocity_topic}; start the robot's "
            "drivers, check ROS_DOMAIN_ID, or pass --ros-args -r cmd_vel:=TOPIC"
        )

    def _handle_odometry(self, message: Any) -> None:
        stamp = message.header.stamp
        if (stamp.sec or stamp.nanosec) and stamp == self._last_stamp:
            return  # a driver that repeats one measurement has lost its base
        self._last_stamp = stamp
        try:
            measure_age_s(self._node, message, self._odometry_topic)
        except ValueError as error:
            self._odometry_fault = str(error)
            return
        self._odometry_fault = None
        self._odometry_frame = message.header.frame_id
        self._last_odometry_time_s = time.monotonic()
        pose = message.pose.pose
        twist = message.twist.twist
        odometry = Odometry(
            x=pose.position.x,
            y=pose.position.y,
            heading=compute_heading_rad(pose.orientation),
            speed=twist.linear.x,
            turn_rate=twist.angular.z,
        )
        report = self.controller.encode_report(odometry, self._last_odometry_time_s)
        if self._bridge and self._is_ready:
            self._bridge.send_line(report)
