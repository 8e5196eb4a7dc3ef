"""Odometry for bases without encoders: corrections from a camera or a lidar, and its error."""
