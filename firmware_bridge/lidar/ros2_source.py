"""A `ScanSource` for a ROS 2 `LaserScan` topic."""

import math

import msgspec
import numpy as np

from firmware_bridge.errors import DeviceError
from firmware_bridge.lidar.config import LidarConfig
from firmware_bridge.lidar.scan_source import Sweep
from firmware_bridge.ros2_link import SensorSubscription
from firmware_bridge.ros2_node.wire import Message

RECONNECT_INTERVAL_S = 0.5
# ROS 2 may take this long to discover the publisher.
SCAN_TIMEOUT_S = 4.0
MAX_SWEEP_DURATION_S = 0.5
MAX_RANGE_COUNT = 20_000


class _LaserScan(msgspec.Struct, kw_only=True):
    """A `scan` message. `time_s` is its stamp on the monotonic clock."""

    time_s: float
    receive_time_s: float
    angle_min: float
    angle_increment: float
    time_increment: float
    scan_time: float
    range_min: float
    range_max: float


class Ros2ScanSource:
    """Reads `config.topic` through the node. It connects when it is first read."""

    def __init__(self, config: LidarConfig) -> None:
        self.fault: str | None = None
        self._config = config
        self._subscription: SensorSubscription | None = None
        self._next_attempt_time_s = -math.inf
        self._last_scan_time_s = -math.inf

    def read_sweeps(self, now_s: float) -> list[Sweep]:
        """See ScanSource."""
        if now_s < self._next_attempt_time_s:
            return []
        topic = self._config.topic
        try:
            if self._subscription is None:
                self._subscription = SensorSubscription("scan", topic, self._config.port)
                self._last_scan_time_s = now_s
            messages = self._subscription.read_messages()
            sweeps = [_convert_scan(message, now_s) for message in messages]
        except (DeviceError, ValueError) as error:
            self.fault = f"cannot read the scans on {topic}: {error}"
            self._next_attempt_time_s = now_s + RECONNECT_INTERVAL_S
            self.close()
            return []
        if sweeps:
            self.fault = None
            self._last_scan_time_s = now_s
        elif now_s - self._last_scan_time_s > SCAN_TIMEOUT_S:
            self.fault = f"no LaserScan arrives on {topic}; start the lidar, or set [lidar] topic"
        return sweeps

    def close(self) -> None:
        """See ScanSource."""
        if self._subscription:
            self._subscription.close()
        self._subscription = None


def _convert_scan(message: Message, now_s: float) -> Sweep:
    scan = msgspec.convert(message, _LaserScan)
    ranges_m = np.frombuffer(message["payload"], np.float32).astype(float)
    duration_s = abs(scan.time_increment * len(ranges_m) or scan.scan_time)
    if not all(map(math.isfinite, (scan.angle_min, scan.angle_increment, duration_s))):
        raise ValueError("a scan's angles or times are not finite")
    if len(ranges_m) > MAX_RANGE_COUNT:
        raise ValueError(f"a scan has {len(ranges_m)} ranges; the limit is {MAX_RANGE_COUNT}")
    angles_rad = scan.angle_min + scan.angle_increment * np.arange(len(ranges_m))
    # REP 117: negative infinity is an object that is too near to measure.
    ranges_m[np.isneginf(ranges_m)] = scan.range_min
    ranges_m[~((scan.range_min <= ranges_m) & (ranges_m <= scan.range_max))] = 0
    duration_s = min(duration_s, MAX_SWEEP_DURATION_S)
    # The stamp should be that of the first range, but many drivers stamp a finished revolution.
    end_time_s = min(scan.time_s + duration_s, scan.receive_time_s, now_s)
    order = slice(None, None, -1 if scan.time_increment < 0 else 1)
    return Sweep(
        angles_rad=angles_rad[order],
        ranges_m=ranges_m[order],
        start_time_s=end_time_s - duration_s,
        end_time_s=end_time_s,
    )
