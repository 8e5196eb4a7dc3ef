"""Lidar faults in the middle of a drive: in simulated time, and with real processes on ptys."""

import contextlib
import math
import random
import tempfile
import time
from enum import StrEnum
from pathlib import Path

import msgspec
import tomlkit

from firmware_bridge.config import Limits
from firmware_bridge.lidar.config import NO_LIDAR
from firmware_bridge.simulated.lidar import SimulatedLidar, serve_lidar_on_pty
from tests.support.faults import (
    RESUME_TIMEOUT_S,
    STOP_TIMEOUT_S,
    FaultOutcome,
    open_bridge_socket,
    start_drive,
)
from tests.support.obstacle_world import ROOM, ObstacleWorld, build_box, cast_rays
from tests.support.trips import MAX_STOP_DELAY_S, FaultTripResult
from tests.support.waiting import wait_until

FULL_SPEED_LIMITS = Limits(blind_speed_mps=0.3)
OBSERVATION_DURATION_S = 2
SLOW_REVOLUTION_RATE_HZ = 1.5


class LidarFault(StrEnum):
    UNPLUGGED = "lidar unplugged"
    SILENT = "lidar silent"
    STALLED = "lidar stalled"
    SLOWED = "lidar slowed"
    COVERED = "lidar covered"
    REPEATING = "lidar repeats its last bytes"
    NOISE = "lidar sends only noise"
    CORRUPT_LINE = "lidar line corrupt"


# A corrupt line need not end the trip.
STOPPING_LIDAR_FAULTS = [fault for fault in LidarFault if fault is not LidarFault.CORRUPT_LINE]


@contextlib.contextmanager
def apply_lidar_fault(lidar: SimulatedLidar, fault: LidarFault, rng: random.Random):
    """Disrupt `lidar` until the block ends."""
    first_chunks = []

    def repeat_first_chunk(data):
        first_chunks.extend([data] if data and not first_chunks else [])
        return first_chunks[0] if data else b""

    def corrupt_bytes(data):
        index = rng.randrange(len(data) + 1)
        return data[:index] + rng.randbytes(rng.randrange(8)) + data[index + rng.randrange(8) :]

    owner, attribute, value = {
        LidarFault.UNPLUGGED: (lidar, "is_plugged_in", False),
        LidarFault.SILENT: (lidar, "to_host_filter", lambda data: b""),
        LidarFault.STALLED: (lidar.device, "is_stalled", True),
        LidarFault.SLOWED: (lidar.device, "revolution_rate_hz", SLOW_REVOLUTION_RATE_HZ),
        LidarFault.COVERED: (lidar.device, "is_covered", True),
        LidarFault.REPEATING: (lidar, "to_host_filter", repeat_first_chunk),
        LidarFault.NOISE: (lidar, "to_host_filter", lambda data: rng.randbytes(len(data))),
        LidarFault.CORRUPT_LINE: (lidar, "to_host_filter", corrupt_bytes),
    }[fault]
    healthy_value = getattr(owner, attribute)
    setattr(owner, attribute, value)
    yield
    setattr(owner, attribute, healthy_value)


def run_lidar_fault_trip(base_name: str, model: str, fault: LidarFault, seed: int):
    """Inject `fault` while the robot drives toward a box, repair it, and check for a runaway.

    The robot runs away if it moves 0.5 s after a stopping fault, or if it touches the box.
    """
    rng = random.Random(seed)
    world = ObstacleWorld(
        [build_box((1.5, rng.uniform(-0.2, 0.2)), 0.4, 0.6)],
        sensor=model,
        base_name=base_name,
        seed=seed,
        limits=FULL_SPEED_LIMITS,
    )
    world.send_goal((3, 0))
    world.run_for(rng.uniform(0.1, 3))
    stop_deadline_s = world.robot.now_s + MAX_STOP_DELAY_S
    last_motion_time_s = -math.inf

    def observe_motion(duration_s):
        nonlocal last_motion_time_s
        end_time_s = world.robot.now_s + duration_s
        while world.robot.now_s < end_time_s:
            world.tick()
            if world.robot.chassis.is_moving:
                last_motion_time_s = world.robot.now_s

    with apply_lidar_fault(world.lidar, fault, rng):
        observe_motion(rng.uniform(0.6, 2) if fault in STOPPING_LIDAR_FAULTS else 6)
    observe_motion(OBSERVATION_DURATION_S)
    if fault in STOPPING_LIDAR_FAULTS and last_motion_time_s > stop_deadline_s:
        delay_s = last_motion_time_s - stop_deadline_s
        return FaultTripResult(fault, f"moving {delay_s:.2f} s too late")
    return FaultTripResult(fault, "touched the box" if world.min_gap_m <= 0 else None)


@contextlib.contextmanager
def serve_room_lidar(model: str, segments=ROOM, mount=NO_LIDAR):
    """Yield a lidar among `segments` on a pty, its config, and that config as TOML."""
    lidar = SimulatedLidar(
        lambda pose, angles_rad: cast_rays(segments, pose, angles_rad),
        model,
        mount,
    )
    with (
        tempfile.TemporaryDirectory() as directory,
        serve_lidar_on_pty(lidar, Path(directory) / "lidar") as config,
    ):
        yield lidar, config, tomlkit.dumps({"lidar": msgspec.to_builtins(config)})


def inject_lidar_fault(base_name: str, model: str, fault: LidarFault) -> FaultOutcome:
    """Return how soon the wheels stop, and whether they turn again after the fault is cleared."""
    with (
        serve_room_lidar(model) as (lidar, _, lidar_section),
        start_drive(base_name, extra_config=lidar_section) as drive,
        open_bridge_socket(drive.base.config),
    ):
        lidar.get_robot_pose = lambda: drive.chassis.pose
        fault_time_s = time.monotonic()
        with apply_lidar_fault(lidar, fault, random.Random(0)):
            has_stopped = wait_until(lambda: not drive.chassis.is_moving, STOP_TIMEOUT_S)
            stop_time_s = time.monotonic() - fault_time_s if has_stopped else math.inf
        has_resumed = wait_until(lambda: drive.chassis.is_moving, RESUME_TIMEOUT_S)
        return FaultOutcome(stop_time_s=stop_time_s, has_resumed=has_resumed)
