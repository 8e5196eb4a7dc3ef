"""The ROS 2 node, which `yonder ros2` runs in the robot's own Python. See docs/ros2.md.

This package must run on Python 3.10 and is copied out of Yonder, so it imports only the standard
library, ROS 2 and, by relative imports, itself. `wire` and `base_control` do not import ROS 2.
"""
