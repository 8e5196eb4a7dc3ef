"""Tracks people in the odometry frame, from the camera, depth and lidar. It has no I/O or clock."""
