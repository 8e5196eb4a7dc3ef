"""Conversions between ROS 2 messages and plain numbers."""

import math
from typing import Any

from geometry_msgs.msg import Pose

NANOSECONDS_PER_SECOND = 1e9
# A message whose stamp is farther from the node's clock is delayed, or has another clock.
MAX_STAMP_OFFSET_S = 1.0


def build_pose(x_m: float, y_m: float, heading_rad: float) -> Any:
    """Return a `geometry_msgs/Pose` on the floor."""
    pose = Pose()
    pose.position.x = float(x_m)
    pose.position.y = float(y_m)
    pose.orientation.z = math.sin(heading_rad / 2)
    pose.orientation.w = math.cos(heading_rad / 2)
    return pose


def compute_heading_rad(quaternion: Any) -> float:
    """Return the rotation about the vertical axis."""
    x, y, z, w = quaternion.x, quaternion.y, quaternion.z, quaternion.w
    return math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)


def measure_age_s(node: Any, message: Any, topic: str) -> float:
    """Return the time since the message's stamp; 0 if it has none.

    Raises:
        ValueError: The stamp is more than MAX_STAMP_OFFSET_S from the node's clock.
    """
    stamp = message.header.stamp
    stamp_s = stamp.sec + stamp.nanosec / NANOSECONDS_PER_SECOND
    age_s: float = node.get_clock().now().nanoseconds / NANOSECONDS_PER_SECOND - stamp_s
    if stamp_s and abs(age_s) > MAX_STAMP_OFFSET_S:
        raise ValueError(
            f"the messages on {topic} are stamped {age_s:.1f} s before the node's clock; "
            "synchronize the clocks, or in a simulation pass --ros-args -p use_sim_time:=true"
        )
    return max(age_s, 0.0) if stamp_s else 0.0
