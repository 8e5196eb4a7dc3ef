"""Corrects the pose of a base without encoders, with a camera's turns or a lidar's scans."""

import bisect
import math
from collections import deque
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from firmware_bridge.geometry import Pose
from firmware_bridge.odometry import uncertainty
from firmware_bridge.odometry.stall_detection import StallDetector
from firmware_bridge.odometry.uncertainty import MotorErrors, SensorErrors, UncertaintyModel
from firmware_bridge.protocol import CameraTurn, RangeScan

if TYPE_CHECKING:
    from firmware_bridge.odometry.scan_matching import ScanMatcher

HISTORY_DURATION_S = 3.0
# The wheels coast after their last command. Later, what a sensor sees moving is not the robot.
COASTING_DURATION_S = 0.4
# The camera is ignored for this long after a matched scan, which is more accurate.
SCAN_PRIORITY_DURATION_S = 0.5
MAX_CAMERA_TURN_RATE_RAD_PER_S = 6.0


class _Sample(NamedTuple):
    """The motors' own odometry, which is never corrected."""

    time_s: float
    distance_m: float
    heading_rad: float


class PoseCorrector:
    """Replaces the commanded motion of a past interval with the measured one. It has no clock.

    Attributes:
        uncertainty, stall_detector: Those of the current or latest trip.
    """

    def __init__(self, *, track_m: float, motor_errors: MotorErrors) -> None:
        self._track_m = track_m
        self._motor_errors = motor_errors
        self._samples: deque[_Sample] = deque()
        self._matcher: ScanMatcher | None = None
        self._scan_time_s = -math.inf
        self._match_time_s = -math.inf
        self._measured_until_s = -math.inf
        self.start_trip()

    def start_trip(self) -> None:
        self.uncertainty = UncertaintyModel(motor_errors=self._motor_errors, track_m=self._track_m)
        self.stall_detector = StallDetector(self._track_m)

    def record_odometry(self, delta: Pose, *, heading_rad: float, now_s: float) -> None:
        """Add a telemetry report's `delta`, which has brought the robot to `heading_rad`."""
        samples = self._samples
        last = samples[-1] if samples else _Sample(now_s, 0.0, 0.0)
        samples.append(_Sample(now_s, last.distance_m + delta.x, last.heading_rad + delta.heading))
        while now_s - samples[0].time_s > HISTORY_DURATION_S:
            samples.popleft()
        self.uncertainty.record_motion(
            forward_m=delta.x, turn_rad=delta.heading, heading_rad=heading_rad
        )

    def apply_camera_turn(self, pose: Pose, turn: CameraTurn) -> Pose:
        """Return the current `pose`, corrected by the turn between two frames."""
        start_time_s = turn.start_time_s
        end_time_s = turn.end_time_s
        turn_rad = turn.turn_rad
        samples = self._samples
        is_usable = (
            bool(samples)
            and max(samples[0].time_s, self._measured_until_s) <= start_time_s < end_time_s
            and end_time_s <= samples[-1].time_s + COASTING_DURATION_S
            and start_time_s > self._match_time_s + SCAN_PRIORITY_DURATION_S
            and abs(turn_rad) <= MAX_CAMERA_TURN_RATE_RAD_PER_S * (end_time_s - start_time_s)
        )
        if not (is_usable and self._was_moving(start_time_s, end_time_s)):
            return pose
        forward_m, commanded_rad = self._get_motion(start_time_s, end_time_s)
        error_rad = turn_rad - commanded_rad
        self._record_measurement(
            forward_m, commanded_rad, Pose(0, 0, error_rad), uncertainty.CAMERA_ERRORS
        )
        self._measured_until_s = end_time_s
        # The path since the middle of the interval was driven with the wrong heading.
        recent_m, _ = self._get_motion((start_time_s + end_time_s) / 2, samples[-1].time_s)
        pivot = pose.advance(-recent_m, 0)
        return pivot.advance(0, error_rad).advance(recent_m, 0)

    def apply_scan(self, pose: Pose, scan: RangeScan) -> Pose:
        """Return the current `pose`, corrected by aligning `scan` with the earlier ones."""
        # A bridge without a lidar does not load NumPy.
        from firmware_bridge.lidar.scans import decode_local_points
        from firmware_bridge.odometry.scan_matching import ScanMatcher

        points = decode_local_points(scan)
        start_time_s = self._scan_time_s
        self._scan_time_s = scan.time_s
        is_continuous = bool(self._samples) and self._samples[0].time_s <= start_time_s
        if not (self._matcher and is_continuous and self._was_moving(start_time_s, scan.time_s)):
            self._matcher = self._matcher or ScanMatcher()
            self._matcher.set_reference(points, scan.pose)
            return pose
        match = self._matcher.match_scan(points, scan.pose)
        if match is None:
            return pose
        start_time_s = min(max(start_time_s, self._measured_until_s), scan.time_s)
        forward_m, commanded_rad = self._get_motion(start_time_s, scan.time_s)
        error = Pose(*scan.pose.to_local(match.pose.point), match.pose.heading - scan.pose.heading)
        self._record_measurement(forward_m, commanded_rad, error, uncertainty.LIDAR_ERRORS)
        if match.has_distance:
            self.uncertainty.record_measured_distance(forward_m=forward_m, heading_rad=pose.heading)
        self._match_time_s = scan.time_s
        self._measured_until_s = scan.time_s
        x_m, y_m = match.pose.to_world(scan.pose.to_local(pose.point))
        return Pose(x_m, y_m, pose.heading + error.heading)

    def _record_measurement(
        self, forward_m: float, turn_rad: float, error: Pose, sensor_errors: SensorErrors
    ) -> None:
        self.uncertainty.record_measured_turn(
            forward_m=forward_m,
            turn_rad=turn_rad,
            measured_turn_rad=turn_rad + error.heading,
            errors=sensor_errors,
        )
        self.stall_detector.record_measurement(
            forward_m=forward_m,
            turn_rad=turn_rad,
            forward_error_m=error.x,
            turn_error_rad=error.heading,
        )

    def _was_moving(self, start_time_s: float, end_time_s: float) -> bool:
        return self._get_motion(start_time_s - COASTING_DURATION_S, end_time_s) != (0, 0)

    def _get_motion(self, start_time_s: float, end_time_s: float) -> tuple[float, float]:
        """Return the commanded meters and radians between two times."""
        start = self._interpolate_sample(start_time_s)
        end = self._interpolate_sample(end_time_s)
        return end.distance_m - start.distance_m, end.heading_rad - start.heading_rad

    def _interpolate_sample(self, time_s: float) -> _Sample:
        samples = self._samples
        index = bisect.bisect(samples, time_s, key=attrgetter("time_s"))
        if index in (0, len(samples)):
            return samples[-1 if index else 0]
        before = samples[index - 1]
        after = samples[index]
        fraction = (time_s - before.time_s) / (after.time_s - before.time_s)
        return _Sample(
            *(old + (new - old) * fraction for old, new in zip(before, after, strict=True))
        )
