"""Trips without encoders in furnished rooms: blind, with the camera's turns, and with a lidar.

Usage: python -m bench.open_loop [TRIP_COUNT [FIRST_SEED]]

The real turn estimator runs on rendered frames, and the real scan matcher on a simulated LD06.
"""

import math
import random
import statistics
import sys
from collections import deque
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from bench.tables import print_table
from edge.geometry.turn_estimation import TurnEstimator
from edge.sim.range_sensors import RangeSensors
from edge.sim.render.room import RoomRenderer
from edge.sim.world.layouts import LayoutSampler
from edge.sim.world.world import World
from edge.sim.world_camera import NOMINAL_CAMERA, WorldCamera, take_snapshot
from firmware_bridge.control.motion_controller import CONTROL_INTERVAL_S
from firmware_bridge.events import ArrivedEvent
from firmware_bridge.geometry import Pose
from firmware_bridge.protocol import CameraTurn
from firmware_bridge.simulated.camera import FRAME_INTERVAL_S, LATENCY_S, TIME_TOLERANCE_S
from firmware_bridge.simulated.catalogue import BOARDS
from firmware_bridge.simulated.chassis import Chassis
from firmware_bridge.simulated.lidar import SimulatedLidar
from firmware_bridge.simulated.rig import SimulatedRobot

BASE_NAME = "jetbot"
FIRST_SEED = 1000  # The tests, and the tuning, use lower seeds.
# The sensor, and whether the wheels are calibrated.
CASES = (("none", True), ("camera", True), ("lidar", True), ("none", False), ("lidar", False))


class Outcome(NamedTuple):
    error_m: float
    heading_error_deg: float
    uncertainty_m: float


class RenderedTurnCamera:
    """Stands in for the rig's camera, with the rate and the delay of that one."""

    def __init__(self, world: World, chassis: Chassis, seed: int) -> None:
        self._world = world
        self._chassis = chassis
        self._camera = WorldCamera(RoomRenderer(world.room), seed=seed)
        self._estimator = TurnEstimator()
        self._frame_time_s = -math.inf
        self._pending_turns: deque[CameraTurn] = deque()

    def take_turns(self, true_pose: Pose, now_s: float) -> list[CameraTurn]:
        if now_s - self._frame_time_s > FRAME_INTERVAL_S - TIME_TOLERANCE_S:
            self._frame_time_s = now_s
            self._world.robot_pose = true_pose
            speed_mps = statistics.mean(wheel.speed_mps for wheel in self._chassis.wheels)
            snapshot = take_snapshot(self._world, speed_mps, self._chassis.turn_rate_rad_per_s)
            frame = self._camera.render_frame(snapshot, now_s)
            if turn := self._estimator.measure_turn(frame.bgr, NOMINAL_CAMERA, now_s):
                self._pending_turns.append(turn)
        if self._pending_turns and self._pending_turns[0].end_time_s + LATENCY_S <= now_s:
            return [self._pending_turns.popleft()]
        return []


def run_trip(sensor: str, is_calibrated: bool, seed: int) -> Outcome | None:
    """Drive to a layout's target and face its user. Return None unless the robot arrives."""
    rng = np.random.default_rng(seed)
    layout = LayoutSampler(rng).sample_clear_path()
    world = layout.world
    start_pose = world.robot_pose
    board = BOARDS[BASE_NAME](random.Random(seed))
    board.chassis.pose = start_pose
    if not is_calibrated:
        board.config = replace(board.config, full_speed_mps=None, track_m=None, motor_balance=None)
    lidar = SimulatedLidar(RangeSensors(world, rng).measure_lidar_ranges_m)
    robot = SimulatedRobot(board, lidar=lidar if sensor == "lidar" else None)
    robot.camera = None
    robot.connect()
    if sensor == "camera":
        robot.camera = RenderedTurnCamera(world, board.chassis, seed)
    user_position = start_pose.to_local(world.user.get_posture(0).pose.point)
    robot.send_goal(start_pose.to_local(layout.targets[0]), face_point=user_position)
    while not robot.end_event:
        world.advance(CONTROL_INTERVAL_S, board.chassis.pose)
        robot.tick()
    event = robot.run_until_trip_ends()
    if not isinstance(event, ArrivedEvent):
        return None
    true_pose = board.chassis.pose
    heading_error_rad = true_pose.heading - start_pose.heading - robot.state.pose.heading
    return Outcome(
        error_m=math.dist(start_pose.to_local(true_pose.point), event.goal),
        heading_error_deg=abs(math.degrees(heading_error_rad)),
        uncertainty_m=event.odometry_uncertainty_m,
    )


def run_benchmark(trip_count: int = 20, first_seed: int = FIRST_SEED) -> None:
    rows = []
    for sensor, is_calibrated in CASES:
        seeds = range(first_seed, first_seed + trip_count)
        trips = list(filter(None, (run_trip(sensor, is_calibrated, seed) for seed in seeds)))
        errors_m, heading_errors_deg, uncertainties_m = zip(*trips, strict=True)
        rows.append(
            {
                "Sensor": sensor,
                "Calibrated": "yes" if is_calibrated else "no",
                "Arrived": f"{len(trips)} of {trip_count}",
                "Median error": f"{statistics.median(errors_m):.2f} m",
                "Worst": f"{max(errors_m):.2f} m",
                "Median heading error": f"{statistics.median(heading_errors_deg):.1f} degrees",
                "Median uncertainty": f"{statistics.median(uncertainties_m):.2f} m",
                "Within it": sum(trip.error_m <= trip.uncertainty_m for trip in trips),
            }
        )
    print_table(rows)


if __name__ == "__main__":
    run_benchmark(*map(int, sys.argv[1:]))
