"""A simulated person who walks along waypoints, steps round others, turns and points."""

import cmath
import math
from collections.abc import Iterable
from typing import NamedTuple

from edge.people.anatomy import Side
from edge.sim.world.appearance import Appearance
from edge.sim.world.gesture import MAX_HEAD_YAW_RAD, Gesture
from edge.sim.world.skeleton import FOOT_LENGTH, Posture, compute_ankle_position
from firmware_bridge.geometry import Point, Pose, clamp_magnitude

ACCELERATION_MPS2 = 2.0
TURN_RATE_RAD_PER_S = 2.5
WAYPOINT_TOLERANCE_M = 0.08
# The length of a step at 1 m/s. It grows with the square root of the speed.
STEP_LENGTH_IN_STATURES = 0.34
SHOE_RADIUS_M = 0.05
# Where a shin crosses a low lidar's plane, as a fraction of the way from the ankle to the hips.
SHIN_FRACTION = 0.08
# A standing person turns toward `attention_point` once it is this far to one side.
MIN_TURN_RAD = 0.5


class Circle(NamedTuple):
    center: Point
    radius_m: float


class Person:
    """A scenario directs the person by setting the attributes.

    Attributes:
        waypoints: The rest of the route. Each point is removed when it is reached.
        is_waiting: The person stands still, and keeps the route.
        is_walking_backward: The person steps toward the waypoints without turning.
        attention_point: What the person faces while they stand and do not point.
        walked_m: The distance walked so far.
    """

    def __init__(self, appearance: Appearance, pose: Pose, walking_speed_mps: float = 1.0) -> None:
        self.appearance = appearance
        self.pose = pose
        self.walking_speed_mps = walking_speed_mps
        self.waypoints: list[Point] = []
        self.is_waiting = False
        self.is_walking_backward = False
        self.attention_point: Point | None = None
        self.gesture: Gesture | None = None
        self.walked_m = 0.0
        self._speed_mps = 0.0
        self._gait_phase_rad = 0.0
        self._is_turning = False

    @property
    def stature_m(self) -> float:
        return self.appearance.physique.stature_m

    @property
    def is_walking(self) -> bool:
        return self._speed_mps > 0 or (bool(self.waypoints) and not self.is_waiting)

    def advance(self, time_s: float, duration_s: float, obstacles: Iterable[Circle]) -> None:
        """Move for `duration_s`, without entering `obstacles`."""
        if self.gesture and time_s > self.gesture.end_time_s + self.gesture.duration_s:
            self.gesture = None
        if self.is_walking:
            self._walk(duration_s, obstacles)
        elif self.attention_point and not self.gesture:
            bearing_rad = self.pose.get_bearing_to(self.attention_point)
            self._is_turning = abs(bearing_rad) > (0.1 if self._is_turning else MIN_TURN_RAD)
            if self._is_turning:
                self._turn_by(bearing_rad, duration_s / 2)

    def get_posture(self, time_s: float) -> Posture:
        """Return an immutable record of the person's state."""
        aim = self.gesture.compute_aim(time_s) if self.gesture else None
        head_yaw_rad = 0.0
        if self.attention_point and not self.is_walking:
            head_yaw_rad = self.pose.get_bearing_to(self.attention_point)
        torso_yaw_rad = 0.0
        head_pitch_rad = 0.15
        if self.gesture and aim:
            gaze_fraction = self.gesture.style.gaze_fraction * aim.raise_fraction
            head_yaw_rad += (self.gesture.bearing_rad - head_yaw_rad) * gaze_fraction
            head_pitch_rad += self.gesture.depression_rad / 2 * gaze_fraction
            torso_fraction = self.gesture.style.torso_fraction * aim.raise_fraction
            torso_yaw_rad = self.gesture.bearing_rad * torso_fraction
        return Posture(
            pose=self.pose,
            gait_phase_rad=self._gait_phase_rad,
            foot_swing_m=self._step_length_m / 2,
            torso_yaw_rad=torso_yaw_rad,
            head_yaw_rad=torso_yaw_rad
            + clamp_magnitude(head_yaw_rad - torso_yaw_rad, MAX_HEAD_YAW_RAD),
            head_pitch_rad=head_pitch_rad,
            aim=aim,
        )

    def get_shins(self) -> list[Circle]:
        """Return the cross-sections of the legs that a lidar or a sonar sees."""
        hip_x, hip_y = self.pose.point
        return [
            Circle(
                (x + (hip_x - x) * SHIN_FRACTION, y + (hip_y - y) * SHIN_FRACTION),
                self.appearance.shin_radius_m,
            )
            for x, y in self._get_ankle_points()
        ]

    def measure_distance_m(self, point: Point) -> float:
        """Return the distance from `point` to the nearest heel or toe."""
        toe_m = 0.75 * FOOT_LENGTH * self.stature_m - SHOE_RADIUS_M
        ankles = self._get_ankle_points()
        toes = [Pose(*ankle, self.pose.heading).to_world((toe_m, 0)) for ankle in ankles]
        return min(math.dist(point, center) for center in (*ankles, *toes)) - SHOE_RADIUS_M

    @property
    def _step_length_m(self) -> float:
        return STEP_LENGTH_IN_STATURES * self.stature_m * math.sqrt(self._speed_mps)

    def _get_ankle_points(self) -> list[Point]:
        posture = Posture(
            pose=self.pose,
            gait_phase_rad=self._gait_phase_rad,
            foot_swing_m=self._step_length_m / 2,
        )
        physique = self.appearance.physique
        return [compute_ankle_position(physique, posture, side)[:2] for side in Side]

    def _walk(self, duration_s: float, obstacles: Iterable[Circle]) -> None:
        direction = cmath.rect(1, self.pose.heading) * (-1 if self.is_walking_backward else 1)
        set_speed_mps = 0.0
        if self.waypoints and not self.is_waiting:
            distance_m = math.dist(self.pose.point, self.waypoints[0])
            direction = self._choose_direction(obstacles)
            set_speed_mps = self.walking_speed_mps
            if len(self.waypoints) == 1:
                set_speed_mps = min(set_speed_mps, math.sqrt(ACCELERATION_MPS2 * distance_m))
        speed_change_mps = set_speed_mps - self._speed_mps
        self._speed_mps += clamp_magnitude(speed_change_mps, ACCELERATION_MPS2 * duration_s)
        if self._speed_mps <= 0:
            return
        step_m = self._speed_mps * duration_s
        position = complex(*self.pose.point) + direction * step_m
        self.pose = Pose(position.real, position.imag, self.pose.heading)
        self.walked_m += step_m
        self._gait_phase_rad += math.pi * step_m / self._step_length_m
        if not self.is_walking_backward:
            self._turn_by(cmath.phase(direction / cmath.rect(1, self.pose.heading)), duration_s)

    def _choose_direction(self, obstacles: Iterable[Circle]) -> complex:
        """Return the direction of the next step, and remove a waypoint that has been reached."""
        position = complex(*self.pose.point)
        waypoint = self.waypoints[0]
        offset = complex(*waypoint) - position
        is_reached = abs(offset) < WAYPOINT_TOLERANCE_M
        direction = offset / max(abs(offset), WAYPOINT_TOLERANCE_M)
        for obstacle in obstacles:
            toward = complex(*obstacle.center) - position
            if 0 < abs(toward) < obstacle.radius_m and (direction / toward).real > 0:
                is_reached |= math.dist(obstacle.center, waypoint) < obstacle.radius_m
                direction = toward / abs(toward) * (1j if (direction / toward).imag > 0 else -1j)
        if is_reached:
            self.waypoints.pop(0)
        return direction

    def _turn_by(self, angle_rad: float, duration_s: float) -> None:
        self.pose = self.pose.advance(
            0, clamp_magnitude(angle_rad, TURN_RATE_RAD_PER_S * duration_s)
        )
