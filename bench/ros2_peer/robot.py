"""A simulated robot on real rclpy, for bench.ros2. It runs in the ROS 2 environment.

Usage: robot.py Twist|TwistStamped [RGB_FILE]

Like a TurtleBot3, it keeps its last cmd_vel for ever. It also stands in for Nav2, and prints its
true state and what Yonder publishes as JSON lines. It obeys these lines on its standard input:
"stop", "go" (published to Yonder), "odometry" (toggles it), "abort" (Nav2 gives up).
"""

import array
import json
import math
import random
import sys
import threading
import time
from pathlib import Path

import rclpy
from geometry_msgs.msg import PoseArray, PoseStamped, Twist, TwistStamped
from nav2_msgs.action import NavigateToPose
from nav2_msgs.msg import SpeedLimit
from nav_msgs.msg import Odometry
from rclpy.action import ActionServer, CancelResponse
from rclpy.qos import qos_profile_sensor_data
from rclpy.task import Future
from sensor_msgs.msg import CameraInfo, Image, LaserScan
from std_msgs.msg import Empty, String

STEP_S = 0.01
LAG_S = 0.06
CONTROL_INTERVAL_S = 0.05
SENSOR_INTERVAL_S = 0.1
WIDTH_PX = 640
HEIGHT_PX = 480
HFOV_DEG = 62.2
SCAN_RANGE_COUNT = 360
# The room is a circle around the start. Nav2's stand-in drives in a straight line.
ROOM_RADIUS_M = 6.0
NAV2_SPEED_MPS = 0.5
GOAL_TOLERANCE_M = 0.1
# The odometry frame differs from Yonder's, which starts at the robot.
START_POSE = (1.0, -1.0, 2.0)


def print_record(kind, **fields):
    sys.stdout.write(json.dumps({"kind": kind, "time_s": time.monotonic(), **fields}) + "\n")
    sys.stdout.flush()


class Robot:
    def __init__(self, node, velocity_type, rgb):
        self.node = node
        self.x, self.y, self.heading = START_POSE
        self.velocity = [0.0, 0.0]
        self.setpoint = (0.0, 0.0)
        self.has_odometry = True
        self.rgb = rgb
        node.create_subscription(velocity_type, "cmd_vel", self.handle_velocity, 10)
        self.odometry_publisher = node.create_publisher(Odometry, "odom", 10)
        node.create_timer(CONTROL_INTERVAL_S, self.publish_odometry)
        if rgb:
            qos = qos_profile_sensor_data
            self.image_publisher = node.create_publisher(Image, "camera/image_raw", qos)
            self.info_publisher = node.create_publisher(CameraInfo, "camera/camera_info", qos)
            self.scan_publisher = node.create_publisher(LaserScan, "scan", qos)
            node.create_timer(SENSOR_INTERVAL_S, self.publish_sensors)

    def handle_velocity(self, message):
        twist = getattr(message, "twist", message)
        self.setpoint = (twist.linear.x, twist.angular.z)

    def simulate_motion(self):
        last_time_s = time.monotonic()
        while True:
            time.sleep(STEP_S)
            elapsed_s = time.monotonic() - last_time_s
            last_time_s += elapsed_s
            for index, setpoint in enumerate(self.setpoint):
                response = 1 - math.exp(-elapsed_s / LAG_S)
                self.velocity[index] += (setpoint - self.velocity[index]) * response
            speed, turn_rate = self.velocity
            self.heading += turn_rate * elapsed_s
            self.x += speed * elapsed_s * math.cos(self.heading)
            self.y += speed * elapsed_s * math.sin(self.heading)
            print_record("state", pose=[self.x, self.y, self.heading], velocity=self.velocity)

    def stamp_message(self, message, frame_id):
        message.header.stamp = self.node.get_clock().now().to_msg()
        message.header.frame_id = frame_id
        return message

    def publish_odometry(self):
        message = self.stamp_message(Odometry(child_frame_id="base_footprint"), "odom")
        pose = message.pose.pose
        pose.position.x, pose.position.y = self.x, self.y
        pose.orientation.z = math.sin(self.heading / 2)
        pose.orientation.w = math.cos(self.heading / 2)
        message.twist.twist.linear.x, message.twist.twist.angular.z = self.velocity
        if self.has_odometry:
            self.odometry_publisher.publish(message)

    def publish_sensors(self):
        data = array.array("B", self.rgb)
        data[:3] = array.array("B", random.randbytes(3))  # a live camera has noise
        image = Image(width=WIDTH_PX, height=HEIGHT_PX, step=3 * WIDTH_PX, encoding="rgb8")
        image.data = data
        self.image_publisher.publish(self.stamp_message(image, "camera"))
        info = CameraInfo(width=WIDTH_PX, height=HEIGHT_PX, distortion_model="plumb_bob")
        focal_px = WIDTH_PX / 2 / math.tan(math.radians(HFOV_DEG / 2))
        info.k = [focal_px, 0.0, 319.5, 0.0, focal_px, 239.5, 0.0, 0.0, 1.0]
        info.d = [0.0] * 5
        self.info_publisher.publish(self.stamp_message(info, "camera"))
        increment = math.tau / SCAN_RANGE_COUNT
        scan = LaserScan(angle_increment=increment, range_min=0.12, range_max=8.0)
        scan.ranges = [self.measure_range(index * increment) for index in range(SCAN_RANGE_COUNT)]
        self.scan_publisher.publish(self.stamp_message(scan, "base_scan"))

    def measure_range(self, bearing_rad):
        x, y = self.x - START_POSE[0], self.y - START_POSE[1]
        along = x * math.cos(self.heading + bearing_rad) + y * math.sin(self.heading + bearing_rad)
        return math.sqrt(along**2 + ROOM_RADIUS_M**2 - x**2 - y**2) - along + random.gauss(0, 0.01)


class Nav2:
    """Serves NavigateToPose, and publishes cmd_vel at 20 Hz while it has a goal."""

    def __init__(self, node, robot, velocity_type):
        self.robot = robot
        self.velocity_type = velocity_type
        self.speed_limit = 0.0
        self.should_abort = False
        self.goals = []
        self.publisher = node.create_publisher(velocity_type, "cmd_vel", 1)
        node.create_subscription(SpeedLimit, "speed_limit", self.handle_speed_limit, 10)
        node.create_timer(CONTROL_INTERVAL_S, self.run_controller)
        self.server = ActionServer(
            node,
            NavigateToPose,
            "navigate_to_pose",
            self.execute_goal,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )

    def handle_speed_limit(self, message):
        self.speed_limit = message.speed_limit

    async def execute_goal(self, goal_handle):
        assert goal_handle.request.pose.header.frame_id == "odom"
        outcome = Future(executor=self.robot.node.executor)
        self.goals.append((goal_handle, outcome))
        getattr(goal_handle, await outcome)()
        print_record("goal", outcome=outcome.result())
        return NavigateToPose.Result()

    def run_controller(self):
        while len(self.goals) > 1:  # a new goal preempts the old one
            self.goals.pop(0)[1].set_result("abort")
        if not self.goals:
            return
        goal_handle, outcome = self.goals[0]
        position = goal_handle.request.pose.pose.position
        offset = (position.x - self.robot.x, position.y - self.robot.y)
        message = self.velocity_type()
        twist = getattr(message, "twist", message)
        if goal_handle.is_cancel_requested:
            outcome.set_result("canceled")
        elif self.should_abort or math.hypot(*offset) < GOAL_TOLERANCE_M:
            outcome.set_result("abort" if self.should_abort else "succeed")
        else:
            bearing = math.remainder(math.atan2(*offset[::-1]) - self.robot.heading, math.tau)
            twist.angular.z = max(-1.0, min(1.0, 2 * bearing))
            twist.linear.x = (self.speed_limit or NAV2_SPEED_MPS) * (abs(bearing) < 0.4)
        if outcome.done():
            self.goals.pop()
            self.should_abort = False
        self.publisher.publish(message)


def obey_input(node, robot, nav2):
    stop_publisher = node.create_publisher(Empty, "yonder/stop", 1)
    command_publisher = node.create_publisher(String, "yonder/command", 1)
    for line in map(str.strip, sys.stdin):
        if line == "stop":
            stop_publisher.publish(Empty())
        elif line == "odometry":
            robot.has_odometry = not robot.has_odometry
        elif line == "abort":
            nav2.should_abort = True
        else:
            command_publisher.publish(String(data=line))


def subscribe_to_yonder(node):
    def print_poses(kind, header, poses):
        points = [[pose.position.x, pose.position.y] for pose in poses]
        print_record(kind, frame=header.frame_id, points=points)

    for message_type, name, handler in (
        (String, "events", lambda message: print_record("event", event=json.loads(message.data))),
        (PoseStamped, "target", lambda item: print_poses("target", item.header, [item.pose])),
        (PoseArray, "people", lambda item: print_poses("people", item.header, item.poses)),
    ):
        node.create_subscription(message_type, f"yonder/{name}", handler, 10)


def main():
    rclpy.init()
    node = rclpy.create_node("robot")
    velocity_type = {"Twist": Twist, "TwistStamped": TwistStamped}[sys.argv[1]]
    robot = Robot(node, velocity_type, Path(sys.argv[2]).read_bytes() if sys.argv[2:] else None)
    nav2 = Nav2(node, robot, velocity_type)
    if robot.rgb:
        subscribe_to_yonder(node)
    threading.Thread(target=robot.simulate_motion, daemon=True).start()
    threading.Thread(target=obey_input, args=(node, robot, nav2), daemon=True).start()
    rclpy.spin(node)


if __name__ == "__main__":
    main()
