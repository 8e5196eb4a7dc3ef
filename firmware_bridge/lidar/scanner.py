"""Turns a scan source's sweeps into scans in the odometry frame, and monitors its health."""

import math
from dataclasses import dataclass

import numpy as np

from firmware_bridge.arrays import Array, transform_to_world
from firmware_bridge.clearance import PROXIMITY_RANGE_M, ProximityScan
from firmware_bridge.geometry import Pose
from firmware_bridge.lidar.config import LidarConfig
from firmware_bridge.lidar.mount import MountedSweep, mount_sweep, remove_motion
from firmware_bridge.lidar.scan_source import ScanSource, Sweep
from firmware_bridge.lidar.scans import build_range_scan
from firmware_bridge.pose_history import PoseHistory
from firmware_bridge.protocol import RangeScan
from firmware_bridge.reasons import StopReason

# A scan is stale this many revolutions after its start. At 10 Hz, one lost revolution is tolerated.
SCAN_TIMEOUT_REVOLUTIONS = 2.6
MIN_SCAN_TIMEOUT_S = 0.37
# A revolution that takes longer comes from a stalling motor.
MAX_REVOLUTION_DURATION_S = 0.25
# A lidar may take this long to find its baud rate and spin up, before silence counts as a fault.
STARTUP_TIMEOUT_S = 8.0


@dataclass(frozen=True, kw_only=True)
class LidarScan:
    """One revolution, corrected for the robot's motion.

    Attributes:
        time_s: The end of the revolution.
        local_points: The (N, 2) returns in the robot's frame at `time_s`, counterclockwise.
        sweep: Every measurement, including those without a return.
    """

    time_s: float
    expiry_time_s: float
    local_points: Array
    sweep: MountedSweep
    sensor_position: tuple[float, float]
    radius_m: float
    is_front_visible: bool

    def build_message(self, pose: Pose, odometry_epoch: int) -> RangeScan:
        """Return the scan for clients. `pose` is the robot's at `time_s`."""
        return build_range_scan(
            self.local_points,
            time_s=self.time_s,
            odometry_epoch=odometry_epoch,
            pose=pose,
            sensor_position=self.sensor_position,
        )

    def build_proximity_scan(self, pose: Pose) -> ProximityScan:
        """Return the scan for the safety gate. `pose` is the robot's at `time_s`."""
        is_near = np.hypot(*self.local_points.T) < self.radius_m + PROXIMITY_RANGE_M
        return ProximityScan(
            expiry_time_s=self.expiry_time_s,
            points=transform_to_world(self.local_points[is_near], pose).tolist(),
            is_front_visible=self.is_front_visible,
            is_rear_visible=self.sweep.is_sector_visible(math.pi),
        )


class LidarScanner:
    """Reads one lidar. It has no clock: every `now_s` is a monotonic time in seconds.

    Attributes:
        is_ready: Whether the latest scan is fresh, and shows the room ahead.
        fault: Why it is not ready, as a message for the user; None while it is starting.
    """

    def __init__(self, config: LidarConfig, source: ScanSource, radius_m: float) -> None:
        self.is_ready = False
        self.fault: str | None = None
        self._config = config
        self._source = source
        self._radius_m = radius_m
        self._latest_scan: LidarScan | None = None
        self._last_period_s = math.inf
        self._startup_deadline_s: float | None = None

    def read_scan(self, pose_history: PoseHistory, now_s: float) -> LidarScan | None:
        """Return the newest revolution since the previous call, if there is one."""
        sweeps = [
            sweep
            for sweep in self._source.read_sweeps(now_s)
            if 0 <= sweep.end_time_s - sweep.start_time_s <= MAX_REVOLUTION_DURATION_S
        ]
        scan = self._build_scan(sweeps[-1], pose_history, now_s) if sweeps else None
        self._latest_scan = scan or self._latest_scan
        self._update_health(now_s)
        return scan

    def _build_scan(self, sweep: Sweep, pose_history: PoseHistory, now_s: float) -> LidarScan:
        mounted = mount_sweep(sweep, self._config, self._radius_m)
        points = mounted.points
        start_pose = pose_history.interpolate_pose(sweep.start_time_s)
        end_pose = pose_history.interpolate_pose(sweep.end_time_s)
        if start_pose and end_pose and start_pose != end_pose:
            points = remove_motion(points, end_pose.to_local_pose(start_pose))
        has_return = mounted.has_return
        order = np.argsort(mounted.bearings_rad[has_return])
        time_s = min(sweep.end_time_s, now_s)
        return LidarScan(
            time_s=time_s,
            expiry_time_s=self._compute_expiry_time_s(
                sweep.end_time_s - sweep.start_time_s, time_s
            ),
            local_points=points[has_return][order],
            sweep=mounted,
            sensor_position=(self._config.ahead_m, self._config.left_m),
            radius_m=self._radius_m,
            is_front_visible=mounted.is_sector_visible(0),
        )

    def _compute_expiry_time_s(self, period_s: float, end_time_s: float) -> float:
        if period_s == 0 and self._latest_scan:  # Some sources report no duration.
            period_s = min(end_time_s - self._latest_scan.time_s, MAX_REVOLUTION_DURATION_S)
        # A motor that is slowing down must not extend its own timeout.
        timeout_s = SCAN_TIMEOUT_REVOLUTIONS * min(period_s, self._last_period_s)
        self._last_period_s = period_s
        return end_time_s - period_s + max(timeout_s, MIN_SCAN_TIMEOUT_S)

    def _update_health(self, now_s: float) -> None:
        if self._startup_deadline_s is None:
            self._startup_deadline_s = now_s + STARTUP_TIMEOUT_S
        scan = self._latest_scan
        if scan and now_s <= scan.expiry_time_s:
            self.is_ready = scan.is_front_visible
            self.fault = None if self.is_ready else StopReason.LIDAR_BLOCKED.message
        else:
            self.is_ready = False
            is_starting = scan is None and now_s < self._startup_deadline_s
            default_fault = None if is_starting else StopReason.LIDAR_STALE.message
            self.fault = self._source.fault or default_fault
