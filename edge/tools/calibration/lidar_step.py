"""`yonder calibrate --lidar`: find the lidar, and measure its orientation and the robot's parts."""

import math
from pathlib import Path

import click
import numpy as np
from msgspec.structs import replace

from edge.common.arrays import Array
from edge.config import Config
from edge.errors import InputError
from edge.tools.calibration.config_file import ConfigChanges
from edge.tools.calibration.environment import CalibrationEnvironment
from firmware_bridge.arrays import get_angle_bins
from firmware_bridge.geometry import wrap_angle
from firmware_bridge.lidar.config import MAX_MASK_COUNT, MAX_OFFSET_M, LidarConfig
from firmware_bridge.lidar.discovery import collect_sweeps, detect_lidar
from firmware_bridge.lidar.mount import mount_sweep
from firmware_bridge.lidar.scan_source import Sweep

# Slamtec's USB adapters have this chip, and a Create 2's cable does not.
RPLIDAR_ADAPTER_NAME = "cp210"
SWEEP_COUNT = 5
BIN_WIDTH_DEG = 2
BIN_COUNT = 360 // BIN_WIDTH_DEG

MAX_MARKER_RANGE_M = 1.2
MIN_MARKER_CHANGE_M = 0.15
MIN_MARKER_BIN_COUNT = 3
# The length of the mean of the changed bins' directions. It is 1 if they all agree.
MIN_MARKER_CONCENTRATION = 0.93
SIDE_ANGLE_RANGE_DEG = (45, 135)
# Returns this near to the edge of the chassis are its own parts, which noise moves in and out.
CHASSIS_EDGE_BAND_M = 0.04
MAX_MASKED_FRACTION = 0.6


def calibrate_lidar(environment: CalibrationEnvironment, config: Config) -> ConfigChanges:
    """Return the `[lidar]` section, or no change if the robot has no lidar."""
    lidar = config.lidar if config.lidar.driver == "ros2" else _find_lidar(environment, config)
    if lidar is None:
        environment.show_message("No lidar was found.")
        return {}
    offsets_m = {
        key: environment.ask_value(
            f"lidar_{key}",
            f"How many meters is the lidar's center {direction} the middle of the axle",
            click.FloatRange(-MAX_OFFSET_M, MAX_OFFSET_M),
            default=getattr(lidar, key),
        )
        for key, direction in (("ahead_m", "ahead of"), ("left_m", "to the left of"))
    }
    sweeps_by_scene = {}
    for key, instruction in (
        ("lidar_clear", "Clear 0.7 m around the robot, step 1.5 m away, and press Enter"),
        ("lidar_ahead", "Put a box 0.5 m straight ahead of the lidar, step away, and press Enter"),
        ("lidar_left", "Move the box 0.5 m to the robot's left, step away, and press Enter"),
    ):
        environment.wait_for_enter(key, instruction)
        sweeps_by_scene[key] = collect_sweeps(lidar, SWEEP_COUNT)
    yaw_deg, is_upside_down = measure_orientation(*sweeps_by_scene.values())
    lidar = replace(lidar, **offsets_m, yaw_deg=yaw_deg, upside_down=is_upside_down)
    mask_deg = measure_chassis_mask(sweeps_by_scene["lidar_clear"], lidar, config.base.radius_m)
    environment.show_message(
        f"Its zero angle points {yaw_deg:g} degrees to the left"
        f"{', and it is upside down' if is_upside_down else ''}."
    )
    return {
        "lidar": {
            "driver": lidar.driver,
            "port": lidar.port,
            **offsets_m,
            "yaw_deg": yaw_deg,
            "upside_down": is_upside_down or None,
            "mask_deg": mask_deg or None,
        }
    }


def measure_orientation(
    clear_sweeps: list[Sweep], ahead_sweeps: list[Sweep], left_sweeps: list[Sweep]
) -> tuple[float, bool]:
    """Return `yaw_deg` and `upside_down`, from scans without a box, and with it twice."""
    clear_ranges_m = _compute_median_ranges_m(clear_sweeps)
    ahead_rad, left_rad = (
        _find_marker_angle_rad(clear_ranges_m, _compute_median_ranges_m(sweeps))
        for sweeps in (ahead_sweeps, left_sweeps)
    )
    side_deg = math.degrees(wrap_angle(left_rad - ahead_rad))
    if not SIDE_ANGLE_RANGE_DEG[0] < abs(side_deg) < SIDE_ANGLE_RANGE_DEG[1]:
        raise InputError(
            f"the box's two positions were {abs(side_deg):.0f} degrees apart, not about 90; put it "
            "ahead of the robot, then at its left"
        )
    is_upside_down = side_deg < 0
    return float(round(math.degrees(ahead_rad if is_upside_down else -ahead_rad))), is_upside_down


def measure_chassis_mask(
    sweeps: list[Sweep], lidar: LidarConfig, radius_m: float
) -> list[list[int]]:
    """Return `mask_deg`: the sectors in which a part of the robot reaches its radius."""
    unmasked = replace(lidar, mask_deg=())
    hit_counts = np.zeros(BIN_COUNT, int)
    for sweep in sweeps:
        mounted = mount_sweep(sweep, unmasked, radius_m - CHASSIS_EDGE_BAND_M)
        is_at_edge = np.hypot(*mounted.points.T) < radius_m + CHASSIS_EDGE_BAND_M
        bearings_rad = mounted.bearings_rad[mounted.has_return & is_at_edge]
        hit_counts[np.unique(get_angle_bins(bearings_rad + math.pi, BIN_COUNT))] += 1
    is_masked = hit_counts > 1
    is_masked |= np.roll(is_masked, 1) | np.roll(is_masked, -1)
    edge_indices = np.flatnonzero(np.diff(is_masked, prepend=False, append=False))
    sectors_deg: list[list[int]] = (edge_indices.reshape(-1, 2) * BIN_WIDTH_DEG - 180).tolist()
    if len(sectors_deg) > MAX_MASK_COUNT or is_masked.mean() > MAX_MASKED_FRACTION:
        raise InputError(
            "too much is at the edge of the robot; clear the floor, mount the lidar higher, or "
            "correct [base] radius_m"
        )
    return sectors_deg


def _find_lidar(environment: CalibrationEnvironment, config: Config) -> LidarConfig | None:
    base_path = Path(config.base.port).resolve() if config.base.port else None
    # A port from the config may be one that discovery does not list.
    names = [*filter(None, [config.lidar.port]), *environment.find_serial_ports()]
    ports = [name for name in dict.fromkeys(names) if Path(name).resolve() != base_path]
    ports = [name for name in ports if Path(name).exists()]
    for port in ports:
        is_rplidar_port = config.lidar.driver == "rplidar" and port == config.lidar.port
        may_send_requests = is_rplidar_port or RPLIDAR_ADAPTER_NAME in port.lower()
        driver_name = detect_lidar(port, may_send_requests=may_send_requests)
        if driver_name is None and not may_send_requests:
            if not environment.ask_yes_or_no("is_rplidar", f"Is {port} an RPLIDAR?"):
                continue
            driver_name = detect_lidar(port, may_send_requests=True)
        if driver_name:
            environment.show_message(f"Found the {driver_name} lidar on {port}.")
            return replace(config.lidar, driver=driver_name, port=port)
    if config.lidar.driver:
        raise InputError(
            f"no lidar scans on {config.lidar.port} or another port; plug it in and stop the "
            "service, or remove [lidar] from the config"
        )
    return None


def _compute_median_ranges_m(sweeps: list[Sweep]) -> Array:
    """Return the typical nearest range in each bin of the sensor's angle, up to 2 m."""
    ranges_m = np.full((len(sweeps), BIN_COUNT), 2.0)
    for sweep, sweep_ranges_m in zip(sweeps, ranges_m, strict=True):
        has_return = sweep.ranges_m > 0
        indices = get_angle_bins(sweep.angles_rad[has_return], BIN_COUNT)
        np.minimum.at(sweep_ranges_m, indices, sweep.ranges_m[has_return])
    return np.asarray(np.median(ranges_m, axis=0))


def _find_marker_angle_rad(clear_ranges_m: Array, ranges_m: Array) -> float:
    is_marker = (ranges_m < MAX_MARKER_RANGE_M) & (ranges_m < clear_ranges_m - MIN_MARKER_CHANGE_M)
    angles_rad = np.radians((np.flatnonzero(is_marker) + 0.5) * BIN_WIDTH_DEG)
    if len(angles_rad) < MIN_MARKER_BIN_COUNT:
        raise InputError("the lidar did not see the box; use one that is taller than the lidar")
    mean_direction = np.exp(1j * angles_rad).mean()
    if abs(mean_direction) < MIN_MARKER_CONCENTRATION:
        raise InputError("the lidar saw more than a box change; stand 1.5 m from the robot")
    return float(np.angle(mean_direction))
