"""Reading a lidar without a bridge, to find it and to measure its mount."""

import contextlib
import time

from firmware_bridge.errors import DeviceError
from firmware_bridge.lidar.config import LidarConfig, LidarDriverName
from firmware_bridge.lidar.scan_source import Sweep
from firmware_bridge.lidar.sources import create_scan_source

POLL_INTERVAL_S = 0.04
# An LD06 streams from the moment it has power. An RPLIDAR must first spin up.
LISTENING_TIMEOUT_S = 0.8
SCAN_TIMEOUT_S = 10.0


def collect_sweeps(
    config: LidarConfig, sweep_count: int, timeout_s: float = SCAN_TIMEOUT_S
) -> list[Sweep]:
    """Open the lidar, and return `sweep_count` revolutions, or raise DeviceError."""
    sweeps: list[Sweep] = []
    deadline_s = time.monotonic() + timeout_s
    with contextlib.closing(create_scan_source(config)) as source:
        while len(sweeps) < sweep_count:
            sweeps += source.read_sweeps(time.monotonic())
            if source.fault or time.monotonic() > deadline_s:
                raise DeviceError(source.fault or "the lidar does not scan; check its cable")
            time.sleep(POLL_INTERVAL_S)
    return sweeps[:sweep_count]


def detect_lidar(port: str, *, may_send_requests: bool) -> LidarDriverName | None:
    """Return the driver for the lidar on `port`, or None. An LD19 is reported as "ld06".

    Args:
        may_send_requests: Also look for an RPLIDAR, which is silent until it is asked. Another
            device could take the requests for commands: a Create 2 would start to clean.
    """
    timeouts_s: dict[LidarDriverName, float] = {"ld06": LISTENING_TIMEOUT_S}
    if may_send_requests:
        timeouts_s["rplidar"] = SCAN_TIMEOUT_S
    for driver_name, timeout_s in timeouts_s.items():
        with contextlib.suppress(DeviceError):
            collect_sweeps(LidarConfig(driver=driver_name, port=port), 1, timeout_s)
            return driver_name
    return None
