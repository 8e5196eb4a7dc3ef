"""What the bridge knows of the robot's surroundings: its pose, people, and obstacles."""

import math
from typing import TYPE_CHECKING

from firmware_bridge.clearance import (
    PROXIMITY_RANGE_M,
    Clearance,
    measure_point_clearance,
    measure_travel_m,
)
from firmware_bridge.gate import MIN_RANGE_CLEARANCE_M, SafetyGate
from firmware_bridge.geometry import Point, Pose
from firmware_bridge.pose_history import PoseHistory
from firmware_bridge.protocol import DepthScan, LeaseRenewal, MotionGoal, TrackedPerson
from firmware_bridge.reasons import StopReason

if TYPE_CHECKING:  # A bridge without sensors does not import NumPy.
    from firmware_bridge.obstacles.grid import ObstacleGrid

# The robot yields to people who move faster than this, and plans its path around the others.
MIN_WALKING_SPEED_MPS = 0.35
PREDICTION_TIMES_S = (0.4, 0.8, 1.2, 1.6)
GRID_UPDATE_INTERVAL_S = 0.1
# A range measurement matches the grid if a cell lies ahead within this much of it.
RANGE_MATCH_TOLERANCE_M = 0.15


class Surroundings:
    """Collects the measurements by which a trip is steered. Positions are in the odometry frame.

    Attributes:
        grid: None until a sensor for obstacles is in use.
        people: Everyone to keep clear of in the current trip.
    """

    def __init__(self, gate: SafetyGate, radius_m: float) -> None:
        self.radius_m = radius_m
        self.pose = Pose()
        self.now_s = -math.inf
        self.pose_history = PoseHistory()
        self.grid: ObstacleGrid | None = None
        self.people: tuple[TrackedPerson, ...] = ()
        self._gate = gate
        self._untracked_people: tuple[TrackedPerson, ...] = ()
        self._tracked_people: tuple[TrackedPerson, ...] = ()
        self._next_grid_update_time_s = -math.inf
        self._near_points: list[Point] = []

    @property
    def person_positions(self) -> list[Point]:
        return [person.position for person in self.people]

    @property
    def walkers(self) -> list[TrackedPerson]:
        """The people who move at MIN_WALKING_SPEED_MPS or faster."""
        return [p for p in self.people if math.hypot(*p.velocity_mps) >= MIN_WALKING_SPEED_MPS]

    @property
    def is_rear_visible(self) -> bool:
        return self._gate.scan is not None and self._gate.scan.is_rear_visible

    @property
    def needs_sonar_sweep(self) -> bool:
        """Whether a sonar is the only sensor for obstacles, and has found some nearby."""
        gate = self._gate
        is_sonar_alone = gate.has_sonar and not gate.has_lidar and gate.depth_clearance_m is None
        return is_sonar_alone and bool(self._near_points)

    def apply_pose_correction(self, corrected_pose: Pose) -> None:
        """Replace the present pose, and move the earlier ones with it."""
        if corrected_pose != self.pose:
            self.pose_history.apply_correction(self.pose, corrected_pose)
            self.pose = corrected_pose

    def require_grid(self) -> "ObstacleGrid":
        """Return the grid. The first call creates it, and may have to import NumPy."""
        if self.grid is None:
            from firmware_bridge.obstacles.grid import ObstacleGrid

            self.grid = ObstacleGrid(self.radius_m)
        return self.grid

    def record_pose(self, pose: Pose, now_s: float) -> None:
        """Call it in every control interval in which odometry is valid."""
        self.pose = pose
        self.now_s = now_s
        self.pose_history.record_pose(pose, now_s)

    def discard_positions(self) -> None:
        """Forget all poses and obstacles, since odometry was lost."""
        self.pose_history.clear()
        self._near_points = []
        if self.grid:
            self.grid.clear()

    def update_people(self, request: MotionGoal | LeaseRenewal) -> None:
        """Replace each list of people that `request` has."""
        if request.person_positions is not None:
            self._untracked_people = tuple(
                TrackedPerson(position=position) for position in request.person_positions
            )
        if request.tracked_people is not None:
            self._tracked_people = request.tracked_people
        self.people = self._tracked_people + self._untracked_people
        if self.grid:
            self.grid.walker_positions = [walker.position for walker in self.walkers]

    def discard_people(self) -> None:
        """Forget the people of a trip that has ended."""
        self.update_people(LeaseRenewal(send_time_s=0, person_positions=(), tracked_people=()))

    def add_depth_scan(self, scan: DepthScan) -> None:
        """Add a depth image to the grid, unless the pose at its capture is unknown."""
        pose = self.pose_history.interpolate_pose(scan.time_s)
        if pose is not None:
            self.require_grid().add_depth_scan(scan, pose)
            self._find_near_points()

    def update_grid(self) -> None:
        """Add the sonar's latest range, and age the cells. Call it in every control interval."""
        if self.grid is None or self.now_s < self._next_grid_update_time_s:
            return
        self._next_grid_update_time_s = self.now_s + GRID_UPDATE_INTERVAL_S
        if self._gate.has_sonar:
            self.grid.add_sonar_range(self._gate.sonar_clearance_m, self.pose, self.now_s)
        self.grid.remove_expired_cells(self.pose, self.now_s)
        self._find_near_points()

    def measure_clearances(self, *, is_reverse: bool = False) -> list[Clearance]:
        """Return what limits straight motion: the safety gate, the grid, and walkers' paths.

        A command source brakes within each `travel_m`, and may cut its speed to `max_speed_mps`.
        """
        pose = self.pose.reverse_heading() if is_reverse else self.pose
        clearances = [
            *self._gate.measure_clearances(pose, self.person_positions),
            self.measure_grid_clearance(pose),
            self._measure_walker_clearance(pose),
        ]
        return clearances if is_reverse else [*clearances, self._measure_range_clearance()]

    def measure_grid_clearance(self, pose: Pose) -> Clearance:
        """Return what the occupied cells permit in the direction of `pose.heading`."""
        return measure_point_clearance(pose, self._near_points, self.radius_m)

    def _find_near_points(self) -> None:
        max_distance_m = self.radius_m + PROXIMITY_RANGE_M
        points = self.require_grid().find_points_near(self.pose.point, max_distance_m)
        self._near_points = points.tolist()

    def _measure_walker_clearance(self, pose: Pose) -> Clearance:
        predicted_positions = [
            (
                walker.position[0] + time_s * walker.velocity_mps[0],
                walker.position[1] + time_s * walker.velocity_mps[1],
            )
            for walker in self.walkers
            for time_s in PREDICTION_TIMES_S
        ]
        travel_m = measure_travel_m(pose, predicted_positions, self._gate.min_person_distance_m)
        return Clearance(travel_m, math.inf, StopReason.BLOCKED)

    def _measure_range_clearance(self) -> Clearance:
        clearance = self._gate.range_clearance
        if math.isinf(clearance.travel_m):
            return clearance
        # Something that appears within the stopping distance unannounced is left to the safety
        # gate, which ends the trip.
        search_radius_m = self.radius_m + RANGE_MATCH_TOLERANCE_M
        grid_gap_m = measure_travel_m(self.pose, self._near_points, search_radius_m)
        is_known = grid_gap_m < clearance.travel_m + MIN_RANGE_CLEARANCE_M
        return clearance if is_known else clearance._replace(max_speed_mps=math.inf)
