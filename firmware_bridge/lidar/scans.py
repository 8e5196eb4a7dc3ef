"""Conversion between point arrays and the compact points of a RangeScan."""

import math

import numpy as np

from firmware_bridge.arrays import Array, transform_to_world
from firmware_bridge.geometry import Point, Pose
from firmware_bridge.protocol import MAX_SCAN_POINT_COUNT, RangeScan

MILLIMETERS_PER_METER = 1000
COORDINATE_TYPE = np.dtype("<i2")


def build_range_scan(
    local_points: Array,
    *,
    time_s: float,
    odometry_epoch: int,
    pose: Pose,
    sensor_position: Point = (0.0, 0.0),
) -> RangeScan:
    """Encode (N, 2) points in the frame of `pose`, within 32 m. Excess points are thinned out."""
    step = math.ceil(len(local_points) / MAX_SCAN_POINT_COUNT) or 1
    points_mm = np.rint(local_points[::step] * MILLIMETERS_PER_METER).astype(COORDINATE_TYPE)
    return RangeScan(
        time_s=time_s,
        odometry_epoch=odometry_epoch,
        pose=pose,
        sensor_position=sensor_position,
        encoded_points=points_mm.tobytes(),
    )


def decode_local_points(scan: RangeScan) -> Array:
    """Return the (N, 2) returns in meters, in the robot's frame at the time of the scan."""
    points_mm = np.frombuffer(scan.encoded_points, COORDINATE_TYPE).reshape(-1, 2)
    return points_mm / MILLIMETERS_PER_METER


def decode_world_points(scan: RangeScan) -> Array:
    """Return the (N, 2) returns in meters, in the odometry frame."""
    return transform_to_world(decode_local_points(scan), scan.pose)
