"""Passes a lidar's scans to the connection, the safety gate and the grid."""

import math

from msgspec.structs import replace

from firmware_bridge.connection import BaseConnection
from firmware_bridge.control.surroundings import Surroundings
from firmware_bridge.events import LidarLostEvent, LidarReadyEvent
from firmware_bridge.gate import SafetyGate
from firmware_bridge.lidar.config import LidarConfig
from firmware_bridge.lidar.scan_source import ScanSource
from firmware_bridge.lidar.scanner import LidarScanner
from firmware_bridge.protocol import RangeScan

# The safety gate gets every scan. The grid needs fewer, which saves CPU time.
MIN_GRID_UPDATE_INTERVAL_S = 0.15


class LidarMonitor:
    """Distributes the scans of `source`, and reports the changes of its health.

    Attributes:
        has_delivered_scan: Whether the safety gate has had a scan since the bridge started.
    """

    def __init__(
        self,
        *,
        config: LidarConfig,
        source: ScanSource,
        connection: BaseConnection,
        gate: SafetyGate,
        surroundings: Surroundings,
    ) -> None:
        self.has_delivered_scan = False
        self._scanner = LidarScanner(config, source, surroundings.radius_m)
        self._connection = connection
        self._gate = gate
        self._surroundings = surroundings
        self._grid = surroundings.require_grid()
        self._next_grid_update_time_s = -math.inf
        self._reported_status: tuple[bool, str | None] = (False, None)  # is_ready, fault

    @property
    def fault(self) -> str | None:
        """Why the lidar is unusable, as a message for the user."""
        return self._scanner.fault

    def process_scan(self, now_s: float) -> RangeScan | None:
        """Apply the newest scan, and return it. A scan is dropped if its pose is unknown."""
        history = self._surroundings.pose_history
        scan = self._scanner.read_scan(history, now_s)
        if scan is None or (pose := history.interpolate_pose(scan.time_s)) is None:
            return None
        message = scan.build_message(pose, self._connection.odometry_epoch)
        self._connection.observe_scan(message)
        self._surroundings.apply_pose_correction(self._connection.pose)
        pose = history.interpolate_pose(scan.time_s) or pose
        self._gate.scan = scan.build_proximity_scan(pose)
        self.has_delivered_scan = True
        if scan.time_s >= self._next_grid_update_time_s:
            self._next_grid_update_time_s = scan.time_s + MIN_GRID_UPDATE_INTERVAL_S
            self._grid.add_lidar_scan(scan, pose)
        return replace(message, pose=pose)

    def take_status_change(self) -> LidarLostEvent | LidarReadyEvent | None:
        """Return an event if the lidar's health has changed since the previous call."""
        status = self._scanner.is_ready, self._scanner.fault
        if status == self._reported_status:
            return None
        self._reported_status = status
        if self._scanner.is_ready:
            return LidarReadyEvent()
        return LidarLostEvent(message=self._scanner.fault) if self._scanner.fault else None
