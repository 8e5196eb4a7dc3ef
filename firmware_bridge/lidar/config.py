"""The `[lidar]` section of the config. docs/config.md describes every key."""

from typing import Annotated, Literal

from msgspec import Meta

from firmware_bridge.config import ConfigSection

MAX_OFFSET_M = 0.6
MAX_MASK_COUNT = 16

LidarDriverName = Literal["ld06", "ld19", "rplidar", "ros2"]
_OffsetMeters = Annotated[float, Meta(ge=-MAX_OFFSET_M, le=MAX_OFFSET_M)]
_Degrees = Annotated[float, Meta(ge=-360, le=360)]


class LidarConfig(ConfigSection, frozen=True, kw_only=True):
    """A planar lidar and its mount. `driver` is None if the robot has none.

    Attributes:
        topic: The LaserScan topic of the "ros2" driver.
        ahead_m: The sensor's position ahead of the middle of the axle.
        left_m: Its position to the left of the middle of the axle.
        yaw_deg: The direction of its zero angle, counterclockwise from straight ahead.
        mask_deg: Sectors to ignore. Each runs counterclockwise from its first bearing to its
            second, as seen from the sensor, with 0 straight ahead of the robot.
    """

    driver: LidarDriverName | None = None
    port: str | None = None
    topic: str = "/scan"
    ahead_m: _OffsetMeters = 0.0
    left_m: _OffsetMeters = 0.0
    yaw_deg: _Degrees = 0.0
    upside_down: bool = False
    mask_deg: Annotated[tuple[tuple[_Degrees, _Degrees], ...], Meta(max_length=MAX_MASK_COUNT)] = ()

    def __post_init__(self) -> None:
        # Otherwise a forgotten driver would silently turn obstacle detection off.
        if self.driver is None and self.port is not None:
            raise ValueError(
                f"[lidar] has port = {self.port!r} but no driver; set driver to "
                '"ld06", "ld19" or "rplidar"'
            )


NO_LIDAR = LidarConfig()
