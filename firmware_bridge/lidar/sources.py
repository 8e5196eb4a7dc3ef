"""Creates the scan source that a config names."""

import pkgutil
from pathlib import Path

from msgspec.structs import replace

from firmware_bridge.config import BaseConfig
from firmware_bridge.errors import InputError
from firmware_bridge.lidar.config import LidarConfig
from firmware_bridge.lidar.scan_source import ScanSource
from firmware_bridge.serial_io.ports import resolve_stable_port_name

SERIAL_DRIVER_NAMES = ("ld06", "ld19", "rplidar")
# Each factory takes a LidarConfig. It is imported on use, since it needs NumPy.
SOURCE_FACTORIES = {
    **dict.fromkeys(SERIAL_DRIVER_NAMES, "firmware_bridge.lidar.serial_source:SerialScanSource"),
    "ros2": "firmware_bridge.lidar.ros2_source:Ros2ScanSource",
}


def resolve_lidar_config(config: LidarConfig, base: BaseConfig) -> LidarConfig:
    """Validate `config`, and return it with a port name that survives replugging.

    Raises:
        InputError: A serial lidar has no port, or has the base's.
    """
    if config.driver not in SERIAL_DRIVER_NAMES:
        return config
    if not config.port:
        raise InputError(
            f"[lidar] has driver = {config.driver!r} but no port; run `yonder calibrate --lidar`"
        )
    # A base could take a lidar's requests for commands.
    if base.port and Path(base.port).resolve() == Path(config.port).resolve():
        raise InputError(
            f"[lidar] port = {config.port!r} is the base's port; run `yonder calibrate --lidar`"
        )
    return replace(config, port=resolve_stable_port_name(config.port))


def create_scan_source(config: LidarConfig) -> ScanSource:
    """Return the source for `config.driver`. It opens the device when it is first read."""
    source: ScanSource = pkgutil.resolve_name(SOURCE_FACTORIES[str(config.driver)])(config)
    return source
