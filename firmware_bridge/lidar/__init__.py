"""Lidar drivers, and the conversion of their measurements to scans."""
