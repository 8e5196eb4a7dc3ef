"""The lidar check of `yonder doctor`. `doctor.py` describes what a check is."""

import contextlib
import math

import numpy as np

from edge.config import Config
from edge.errors import DeviceError
from firmware_bridge.client import REPLY_TIMEOUT_S, BridgeClient
from firmware_bridge.lidar.scans import decode_local_points
from firmware_bridge.protocol import BaseState, RangeScan

SCAN_COUNT = 6
# A return this near to the robot's edge keeps it from driving that way.
MIN_GAP_M = 0.04


def check_lidar(config: Config) -> str:
    """Read scans through the bridge, so that a running service does not fail the check."""
    scans = _collect_scans(config)
    rate_hz = (len(scans) - 1) / (scans[-1].time_s - scans[0].time_s)
    points_by_scan = [decode_local_points(scan) for scan in scans]
    nearest_points = [points[np.hypot(*points.T).argmin()] for points in points_by_scan]
    ahead_m, left_m = sorted(nearest_points, key=np.linalg.norm)[len(scans) // 2]
    gap_m = math.hypot(ahead_m, left_m) - config.base.radius_m
    bearing_deg = math.degrees(math.atan2(left_m, ahead_m))
    nearest = f"{gap_m:.2f} m from the robot's edge, at {bearing_deg:.0f} degrees to the left"
    if gap_m < MIN_GAP_M:
        raise DeviceError(
            f"it sees something {nearest}; move the robot clear, or if that is a part of the "
            "robot, correct [base] radius_m and run `yonder calibrate --lidar`"
        )
    point_count = len(points_by_scan[-1])
    return f"{rate_hz:.1f} scans a second of {point_count} points; the nearest is {nearest}"


def _collect_scans(config: Config) -> list[RangeScan]:
    scans = []
    client = BridgeClient(config.base, config.limits, config.lidar, is_subscribed=True)
    with contextlib.closing(client) as bridge:
        bridge.wait_until_ready()
        while replies := list(bridge.receive_replies(REPLY_TIMEOUT_S)):
            for reply in replies:
                if isinstance(reply, RangeScan) and reply.encoded_points:
                    scans.append(reply)
                elif isinstance(reply, BaseState) and (fault := reply.fault or reply.lidar_fault):
                    raise DeviceError(fault)
            if len(scans) >= SCAN_COUNT:
                return scans
    raise DeviceError("the bridge does not answer; end the frozen `firmware_bridge.server` process")
