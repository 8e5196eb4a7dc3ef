"""A simulated lidar through its real driver: start-up, the mount, and faults."""

import math
import random
from itertools import cycle

import numpy as np
import pytest

from firmware_bridge.config import BaseConfig
from firmware_bridge.errors import InputError
from firmware_bridge.events import LidarLostEvent, LidarReadyEvent
from firmware_bridge.lidar.config import LidarConfig
from firmware_bridge.lidar.scans import decode_world_points
from firmware_bridge.lidar.sources import resolve_lidar_config
from firmware_bridge.protocol import RangeScan
from firmware_bridge.reasons import StopReason
from firmware_bridge.simulated.lidar import SimulatedLidar
from firmware_bridge.simulated.lidar_devices import LIDAR_MODELS
from firmware_bridge.simulated.rig import SimulatedRobot
from tests.support.lidar_faults import (
    LidarFault,
    apply_lidar_fault,
    run_lidar_fault_trip,
)
from tests.support.obstacle_world import ROOM, ObstacleWorld, build_box, measure_distance_m


def measure_scan_error_m(world):
    """Return how far from the walls the latest scan's returns lie, at the 90th percentile."""
    scans = [item for item in world.robot.controller.take_reports() if isinstance(item, RangeScan)]
    points = decode_world_points(scans[-1])
    assert len(points) > 250
    return np.percentile([measure_distance_m(ROOM, point) for point in points[::3]], 90)


@pytest.mark.parametrize("model", LIDAR_MODELS)
def test_driver_starts_each_model_without_a_protocol_violation(model):
    world = ObstacleWorld(sensor=model)
    assert measure_scan_error_m(world) < 0.02
    assert not any(isinstance(event, LidarLostEvent) for event in world.robot.events)
    assert any(isinstance(event, LidarReadyEvent) for event in world.robot.events)
    assert world.lidar.device.violations == []


@pytest.mark.parametrize("is_upside_down", [False, True])
def test_scan_accounts_for_the_mount(is_upside_down):
    mount = LidarConfig(ahead_m=0.1, left_m=-0.05, yaw_deg=110, upside_down=is_upside_down)
    assert measure_scan_error_m(ObstacleWorld(mount=mount)) < 0.02


def test_scan_accounts_for_rotation_during_the_revolution():
    world = ObstacleWorld(sensor="rplidar_a1")
    world.renewal_fields["manual_velocity"] = (0, 1)
    world.send_goal(is_manual=True)
    world.run_for(1.5)
    assert measure_scan_error_m(world) < 0.08


def test_rplidar_in_protective_stop_is_reported_and_reset():
    lidar = SimulatedLidar(lambda pose, angles_rad: np.full(len(angles_rad), 2.0), "rplidar_a1")
    lidar.device.error_code = 0x8002
    robot = SimulatedRobot("create2", lidar=lidar).connect()
    assert "0x8002" in next(e for e in robot.events if isinstance(e, LidarLostEvent)).message
    assert robot.state.lidar_fault is None


def test_posts_of_the_chassis_are_no_obstacle():
    world = ObstacleWorld()
    measure_room_m = world.lidar._measure_ranges
    world.lidar._measure_ranges = lambda pose, angles_rad: np.where(
        np.cos(4 * angles_rad) > 0.9, 0.12, measure_room_m(pose, angles_rad)
    )
    world.send_goal((0.6, 0))
    assert world.run_until_trip_ends() == "arrived"


def test_masked_sector_hides_its_returns():
    post = build_box((0.1, 0.2), 0.02, 0.02)
    for mask_deg, is_moved in (((), True), (((55, 72),), False)):
        world = ObstacleWorld([post], mount=LidarConfig(mask_deg=mask_deg))
        assert (world.send_goal((0.1, 0.3)).goal_offset_m > 0) == is_moved


@pytest.mark.parametrize(("fault", "model"), list(zip(LidarFault, cycle(["ld06", "rplidar_a1"]))))
def test_lidar_fault_causes_no_runaway(model, fault):
    assert run_lidar_fault_trip("create2", model, fault, seed=1).runaway is None


@pytest.mark.parametrize("fault", [LidarFault.UNPLUGGED, LidarFault.STALLED, LidarFault.COVERED])
def test_faulty_lidar_is_reported_and_refuses_trips_until_it_recovers(fault):
    world = ObstacleWorld()
    is_covered = fault is LidarFault.COVERED
    expected = StopReason.LIDAR_BLOCKED if is_covered else StopReason.LIDAR_STALE
    with apply_lidar_fault(world.lidar, fault, random.Random(0)):
        world.run_for(0.4)
        assert isinstance(world.robot.events[-1], LidarLostEvent)
        assert world.send_goal(turn_rad=1).reason is expected
    world.run_for(1)
    assert isinstance(world.robot.events[-1], LidarReadyEvent)
    assert world.send_goal((1, 0)).event == "driving"


def test_cover_over_part_of_the_front_refuses_a_trip():
    cover = build_box((0.08, 0), 0.01, 2 * 0.08 * math.tan(math.radians(20)))
    assert ObstacleWorld([cover]).send_goal((1, 0)).reason is StopReason.LIDAR_BLOCKED


@pytest.mark.parametrize(("port", "message"), [(None, "no port"), ("/tmp/../tmp/a", "base's port")])
def test_lidar_needs_a_port_of_its_own(port, message):
    with pytest.raises(InputError, match=message):
        resolve_lidar_config(LidarConfig(driver="rplidar", port=port), BaseConfig(port="/tmp/a"))


def test_lidar_port_without_a_driver_is_an_error():
    with pytest.raises(ValueError, match="no driver"):
        LidarConfig(port="/dev/ttyUSB1")
