"""A flat world of walls, boxes and legs around a simulated robot, in simulated time."""

import math
import random
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace

from firmware_bridge.arrays import build_unit_vectors
from firmware_bridge.config import Limits
from firmware_bridge.control.motion_controller import CONTROL_INTERVAL_S
from firmware_bridge.geometry import Point, Pose
from firmware_bridge.lidar.config import NO_LIDAR
from firmware_bridge.protocol import DepthRay, DepthScan, LeaseRenewal, MotionGoal, TrackedPerson
from firmware_bridge.simulated.lidar import SimulatedLidar
from firmware_bridge.simulated.rig import SimulatedRobot

RANGE_NOISE_M = 0.008
DROPOUT_PROBABILITY = 0.03
PERSON_WIDTH_M = 0.25
DEPTH_BEARINGS_RAD = np.radians(np.arange(-30, 30.1, 1.25))
DEPTH_RANGE_M = 3.5
DEPTH_INTERVAL_TICKS = 5
SONAR_BEARINGS_RAD = np.radians(np.arange(-12, 13, 2))


def build_box(center: Point, length_m: float, width_m: float, heading_rad: float = 0):
    """Return the four sides of a rectangle, as (4, 2, 2) end points."""
    pose = Pose(*center, heading_rad)
    signs = [(-1, -1), (1, -1), (1, 1), (-1, 1)]
    corners = [pose.to_world((x * length_m / 2, y * width_m / 2)) for x, y in signs]
    return np.stack([corners, np.roll(corners, -1, axis=0)], axis=1)


def cast_rays(segments, pose: Pose, angles_rad):
    """Return the distance from `pose` to the nearest segment at each angle."""
    ray_x, ray_y = build_unit_vectors(pose.heading + angles_rad).T[:, :, None]
    start_x, start_y = (segments[:, 0] - pose.point).T
    side_x, side_y = (segments[:, 1] - segments[:, 0]).T
    with np.errstate(divide="ignore", invalid="ignore"):
        determinants = ray_x * side_y - ray_y * side_x
        distances_m = (start_x * side_y - start_y * side_x) / determinants
        fractions = (start_x * ray_y - start_y * ray_x) / determinants
    is_hit = (distances_m > 0) & (fractions >= 0) & (fractions <= 1)
    return np.where(is_hit, distances_m, np.inf).min(axis=1)


def measure_distance_m(segments, point: Point) -> float:
    """Return the distance from `point` to the nearest segment."""
    sides = segments[:, 1] - segments[:, 0]
    offsets = np.subtract(point, segments[:, 0])
    fractions = ((offsets * sides).sum(axis=1) / (sides**2).sum(axis=1)).clip(0, 1)
    return float(np.hypot(*(offsets - fractions[:, None] * sides).T).min())


ROOM = build_box((1.5, 0), 7, 6)


@dataclass
class Walker:
    position: Point
    velocity_mps: Point = (0.0, 0.0)


@dataclass
class ObstacleWorld:
    """Drives a robot as the service would. It starts at the origin, which is inside ROOM.

    Attributes:
        boxes: The obstacles besides the walls, each from `build_box`.
        low_boxes: Obstacles that only the depth camera sees.
        sensor: A key of LIDAR_MODELS, "depth" or "sonar".
        renewal_fields: Further fields of each LeaseRenewal.
        min_gap_m: The smallest gap so far between the robot's edge and anything.
    """

    boxes: list = field(default_factory=list)
    sensor: str = "ld06"
    base_name: str = "create2"
    seed: int = 0
    limits: Limits = field(default_factory=Limits)
    mount: object = NO_LIDAR
    walls: np.ndarray = field(default_factory=ROOM.copy)
    walkers: list[Walker] = field(default_factory=list)
    low_boxes: list = field(default_factory=list)
    has_depth_camera: bool = False
    renewal_fields: dict = field(default_factory=dict)
    min_gap_m: float = math.inf

    def __post_init__(self):
        self._rng = np.random.default_rng(self.seed)
        self._tick_count = 0
        self.has_depth_camera |= self.sensor == "depth"
        self.lidar = None
        if self.sensor not in ("depth", "sonar"):
            self.lidar = SimulatedLidar(self._measure_lidar_ranges, self.sensor, self.mount)
        base_name = "yonder" if self.sensor == "sonar" else self.base_name
        self.robot = SimulatedRobot(base_name, self.seed, self.limits, lidar=self.lidar)
        self.robot.is_renewing = False
        self.radius_m = self.robot.board.config.radius_m
        self.robot.connect()
        self.run_for(0.4)

    @property
    def pose(self) -> Pose:
        return self.robot.chassis.pose

    def send_goal(self, target: Point | None = None, **fields):
        """Start a trip, and return its first event. `fields` are those of MotionGoal."""
        robot = self.robot
        robot.events.clear()
        goal = MotionGoal(
            trip_id=1,
            odometry_epoch=robot.state.odometry_epoch,
            request_time_s=robot.now_s,
            target=target,
            tracked_people=self._list_tracked_people(),
            **fields,
        )
        robot.controller.handle_request(goal, robot, robot.now_s)
        return robot.events[0]

    def tick(self):
        """Advance by one control interval."""
        robot = self.robot
        for walker in self.walkers:
            step_m = np.multiply(walker.velocity_mps, CONTROL_INTERVAL_S)
            walker.position = tuple((walker.position + step_m).tolist())
        if self.has_depth_camera and self._tick_count % DEPTH_INTERVAL_TICKS == 0:
            self._send_depth_scan()
        self._tick_count += 1
        if self.sensor == "sonar":
            edge_pose = self.pose.advance(self.radius_m, 0)
            ranges_m = cast_rays(self._collect_segments(), edge_pose, SONAR_BEARINGS_RAD)
            robot.chassis.clearance_m = min(ranges_m.min(), 4)
        renewal = LeaseRenewal(send_time_s=robot.now_s, tracked_people=self._list_tracked_people())
        robot.controller.handle_request(replace(renewal, **self.renewal_fields), robot, robot.now_s)
        robot.tick()
        distance_m = measure_distance_m(self._collect_segments(self.low_boxes), self.pose.point)
        self.min_gap_m = min(self.min_gap_m, distance_m - self.radius_m)

    def run_for(self, duration_s: float):
        for _ in range(round(duration_s / CONTROL_INTERVAL_S)):
            self.tick()

    def run_until_trip_ends(self) -> str:
        """Return "arrived" or the reason of the trip's end, once the wheels have stopped."""
        while not self.robot.end_event:
            self.tick()
        self.run_for(0.4)
        return self.robot.end_event.to_dict().get("reason", self.robot.end_event.event)

    def _list_tracked_people(self):
        return tuple(
            TrackedPerson(position=walker.position, velocity_mps=walker.velocity_mps)
            for walker in self.walkers
        )

    def _collect_segments(self, extra_boxes=()):
        legs = [build_box(w.position, PERSON_WIDTH_M, PERSON_WIDTH_M) for w in self.walkers]
        return np.concatenate([self.walls, *self.boxes, *legs, *extra_boxes])

    def _measure_lidar_ranges(self, pose, angles_rad):
        ranges_m = cast_rays(self._collect_segments(), pose, angles_rad)
        ranges_m += self._rng.normal(0, RANGE_NOISE_M, len(ranges_m))
        return np.where(self._rng.random(len(ranges_m)) < DROPOUT_PROBABILITY, 0, ranges_m)

    def _send_depth_scan(self):
        ranges_m = cast_rays(self._collect_segments(self.low_boxes), self.pose, DEPTH_BEARINGS_RAD)
        ranges_m += self._rng.normal(0, RANGE_NOISE_M, len(ranges_m))
        rays = tuple(
            DepthRay(bearing_rad, 0.3, min(range_m, DEPTH_RANGE_M), range_m < DEPTH_RANGE_M)
            for bearing_rad, range_m in zip(
                DEPTH_BEARINGS_RAD.tolist(), ranges_m.tolist(), strict=True
            )
        )
        scan = DepthScan(time_s=self.robot.now_s, camera_ahead_m=0, rays=rays)
        self.robot.controller.handle_request(scan, self.robot, self.robot.now_s)
        ahead_m, left_m = (ranges_m[:, None] * build_unit_vectors(DEPTH_BEARINGS_RAD)).T
        free_m = ahead_m[np.abs(left_m) < self.radius_m + 0.04].min(initial=10)
        self.renewal_fields["free_distance_m"] = float(free_m) - self.radius_m


def create_cluttered_world(seed: int, sensor: str) -> tuple[ObstacleWorld, Point]:
    """Return a room with 4-8 boxes and chairs, one of them on the way, and a free target."""
    rng = random.Random(seed)
    target = Pose(heading=rng.uniform(-0.6, 0.6)).to_world((rng.uniform(2, 4), 0))
    boxes = []
    furniture_count = rng.randint(4, 8)
    while len(boxes) < furniture_count:
        center = rng.uniform(-1, 4.5), rng.uniform(-2.5, 2.5)
        if not boxes:
            center = tuple(value * rng.uniform(0.35, 0.65) for value in target)
        pose = Pose(*center, rng.uniform(0, math.pi))
        outline = build_box(center, rng.uniform(0.3, 1.4), rng.uniform(0.3, 0.6), pose.heading)
        sides = outline
        if rng.random() < 0.3:
            outline = build_box(center, 0.42, 0.42, pose.heading)
            sides = np.concatenate([build_box(corner, 0.03, 0.03) for corner in outline[:, 0]])
        if min(measure_distance_m(outline, point) for point in [(0, 0), target]) > 0.4:
            boxes.append(sides)
    return ObstacleWorld(boxes, sensor=sensor, seed=seed), target
