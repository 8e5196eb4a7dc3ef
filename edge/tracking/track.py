"""One hypothesis of the tracker: a person's motion, appearance and history of evidence."""

import math
from dataclasses import dataclass, field

from edge.messages.people import Stance, TrackedPerson
from edge.messages.state import DISTANT_PAST_S
from edge.tracking.appearance import AppearanceModel
from edge.tracking.motion_filter import MotionFilter
from edge.tracking.triangulation import Triangulator
from firmware_bridge.geometry import Point, Pose

VISIBILITY_TIMEOUT_S = 0.7
# The motion of an undetected person is extrapolated for this long. Then they are only remembered.
PREDICTION_TIMEOUT_S = 2.0
MEMORY_DURATION_S = 120.0
# The lidar keeps a person's legs through an occlusion of this long.
LIDAR_LOCK_TIMEOUT_S = 1.5
# A person who walked out of view is not reported after this long, but can still be recognized.
WALKER_MEMORY_DURATION_S = 8.0
# They may have stopped at these distances along their path. Each such position is kept clear of
# until a sensor has seen it empty, or for this long.
STOP_DISTANCES_M = (0.5, 1.1, 1.7)
STOP_MEMORY_DURATION_S = 60.0
MIN_WALKING_SPEED_MPS = 0.45
# An object that only the lidar sees counts as a person once it has moved this far, and
# has shown two legs in this many scans.
MIN_MOVER_DISTANCE_M = 0.7
MIN_MOVER_LEG_PAIR_COUNT = 5
# The height is reported once the error of the range bias is below either of these.
MAX_HEIGHT_BIAS_FRACTION = 0.6
MAX_HEIGHT_BIAS_ERROR = 0.03
# A walking person's position is advanced by the age of the latest frame, up to this.
MAX_LATENCY_S = 0.3
MIN_NEAR_OFFSET_M = 0.1
REPORTED_DECIMAL_PLACES = 3


@dataclass(kw_only=True, eq=False)
class Track:
    """Positions are in the odometry frame.

    Attributes:
        first_position, last_position: At the first and the latest detection.
        last_camera_time_s, last_lidar_time_s: Of each sensor's latest detection.
        verified_time_s, verified_position: Of the latest pose that had the person's colors.
        jump_time_s, jump_origin: When the track last left its predicted path, and from where.
        standing_until_s: The person has pointed and not moved since, and is taken to stand still
            until this time. Only then does the robot's own motion show their range.
        stance, bias_at_pointing: Their position and range bias when they were last seen pointing.
        triangulator: Holds the view of that time.
        missed_duration_s: For how long a sensor has seen the position without a person.
        near_offset: From the position to the near end of the camera's range uncertainty.
        apparent_height_m: The height that corresponds to the camera's range.
        is_moving_object: The lidar has seen it move as a person does.
        was_walking: At the latest detection.
        walking_heading_rad: Their direction when they last walked.
        stop_miss_durations_s: For each position at which a walking person may have stopped since
            the latest detection, for how long the camera has seen it empty.
        has_left: The person is known to be elsewhere, and is kept only to be recognized.
        codetected_ids: The people who were detected in the same frame as this one.
        rivals: The tracks with which this one may have been swapped since `ambiguous_since_s`.
    """

    person_id: int
    motion: MotionFilter
    appearance: AppearanceModel = field(default_factory=AppearanceModel)
    first_position: Point
    last_position: Point
    last_camera_time_s: float = DISTANT_PAST_S
    last_lidar_time_s: float = DISTANT_PAST_S
    verified_time_s: float = DISTANT_PAST_S
    verified_position: Point = (0.0, 0.0)
    jump_time_s: float = DISTANT_PAST_S
    jump_origin: Point = (0.0, 0.0)
    frame_count: int = 0
    scan_count: int = 0
    leg_pair_count: int = 0
    standing_until_s: float = DISTANT_PAST_S
    stance: Stance | None = None
    bias_at_pointing: tuple[float, float] = (0.0, 0.0)
    triangulator: Triangulator | None = None
    missed_duration_s: float = 0.0
    near_offset: Point = (0.0, 0.0)
    apparent_height_m: float | None = None
    is_confirmed: bool = False
    is_moving_object: bool = False
    was_walking: bool = False
    walking_heading_rad: float = 0.0
    stop_miss_durations_s: dict[Point, float] = field(default_factory=dict)
    has_left: bool = False
    codetected_ids: set[int] = field(default_factory=set)
    ambiguous_since_s: float | None = None
    rivals: list["Track"] = field(default_factory=list, repr=False)

    @property
    def last_seen_time_s(self) -> float:
        return max(self.last_camera_time_s, self.last_lidar_time_s)

    @property
    def expected_position(self) -> Point:
        """Where a person who is not detected probably is."""
        return self.motion.position if self.was_walking else self.last_position

    @property
    def is_tentative(self) -> bool:
        """Whether this may be furniture, and so is not reported."""
        return self.frame_count == 0 and not self.is_moving_object

    def has_lidar_lock(self, time_s: float) -> bool:
        """Return whether the lidar is following the person's legs at `time_s`."""
        return time_s - self.last_lidar_time_s <= LIDAR_LOCK_TIMEOUT_S

    def is_predicted(self, time_s: float) -> bool:
        """Return whether `motion` describes the person at `time_s`."""
        return time_s - self.last_seen_time_s <= PREDICTION_TIMEOUT_S

    def is_reported(self, time_s: float) -> bool:
        """Return whether the person may still be at `expected_position` or at a possible stop."""
        if self.is_tentative:
            return False
        return self._is_position_valid(time_s) or bool(self._list_possible_stops(time_s))

    def is_expired(self, time_s: float) -> bool:
        """Return whether the track can be deleted."""
        unseen_duration_s = time_s - self.last_seen_time_s
        if self.is_tentative:
            return unseen_duration_s > VISIBILITY_TIMEOUT_S / 2
        if self.is_confirmed and self.frame_count > 1:
            return unseen_duration_s > MEMORY_DURATION_S
        if self.frame_count == 0:
            return unseen_duration_s > PREDICTION_TIMEOUT_S
        return not self.is_reported(time_s)

    def predict_motion(self, time_s: float) -> None:
        """Advance `motion`, unless the person is only remembered."""
        if self.is_predicted(time_s):
            self.motion.predict_state(time_s, is_standing=time_s <= self.standing_until_s)

    def record_detection(
        self,
        uncertain_direction_rad: float | None = None,
        *,
        is_cut_off: bool = False,
        is_near: bool = False,
    ) -> None:
        """Call this after `motion` has been updated.

        Args:
            uncertain_direction_rad: A line of sight along which the speed is mostly noise.
            is_cut_off: The person is at the side of the image, where their bearing stalls.
            is_near: They are near enough to be missed even if they stop at once.
        """
        self.last_position = self.motion.position
        speed_mps = math.hypot(*self.motion.velocity_mps)
        if uncertain_direction_rad is not None:
            line_of_sight = Pose(heading=uncertain_direction_rad)
            speed_mps = abs(line_of_sight.to_local(self.motion.velocity_mps)[1])
        is_walking = speed_mps > MIN_WALKING_SPEED_MPS
        if is_walking:
            self.walking_heading_rad = Pose().get_bearing_to(self.motion.velocity_mps)
        self.was_walking = is_walking or (self.was_walking and is_cut_off)
        path = Pose(*self.last_position, self.walking_heading_rad)
        distances_m = (0.0, *STOP_DISTANCES_M) if is_near else STOP_DISTANCES_M
        self.stop_miss_durations_s = {
            path.to_world((ahead_m, 0)): 0.0 for ahead_m in distances_m if self.was_walking
        }
        self.missed_duration_s = 0.0
        self.has_left = False
        self.is_moving_object |= (
            self.leg_pair_count >= MIN_MOVER_LEG_PAIR_COUNT
            and math.dist(self.first_position, self.last_position) >= MIN_MOVER_DISTANCE_M
        )

    def mark_ambiguous(self, rival: "Track | None", time_s: float) -> None:
        """Record that this track may now be following the person of `rival`, or a stranger."""
        if self.frame_count == 0:
            return  # it has no identity yet
        if self.ambiguous_since_s is None:
            self.ambiguous_since_s = time_s
        if rival is not None and rival not in self.rivals:
            self.rivals.append(rival)

    def clear_ambiguity(self) -> None:
        self.ambiguous_since_s = None
        self.rivals = []

    def build_report(self, time_s: float) -> TrackedPerson:
        """Return the person as the decision and other programs see them at `time_s`."""
        motion = self.motion
        is_visible = time_s - self.last_seen_time_s <= VISIBILITY_TIMEOUT_S
        is_moving = is_visible or (self.was_walking and self.is_predicted(time_s))
        position = motion.position if is_visible else self.expected_position
        if is_moving and self.was_walking:
            latency_s = min(time_s - motion.time_s, MAX_LATENCY_S)
            speed_x_mps, speed_y_mps = motion.velocity_mps
            position = position[0] + speed_x_mps * latency_s, position[1] + speed_y_mps * latency_s
        keep_clear_positions = self._list_possible_stops(time_s)
        if not self._is_position_valid(time_s):
            position = keep_clear_positions.pop(0)
        has_walked_on = self.was_walking and not is_visible
        if not has_walked_on and math.hypot(*self.near_offset) >= MIN_NEAR_OFFSET_M:
            offset_x, offset_y = self.near_offset
            keep_clear_positions.append((position[0] + offset_x, position[1] + offset_y))
        return TrackedPerson(
            person_id=self.person_id,
            position=_round_point(position),
            velocity_mps=_round_point(motion.velocity_mps) if is_moving else (0.0, 0.0),
            uncertainty_m=round(motion.position_error_m, REPORTED_DECIMAL_PLACES),
            last_seen_time_s=self.last_seen_time_s,
            is_visible=is_visible,
            height_m=self._estimate_height_m(),
            range_factor=round(motion.range_factor, REPORTED_DECIMAL_PLACES),
            keep_clear_positions=tuple(map(_round_point, keep_clear_positions)),
            is_confirmed=self.is_confirmed,
            ambiguous_since_s=self.ambiguous_since_s,
        )

    def _is_position_valid(self, time_s: float) -> bool:
        duration_s = WALKER_MEMORY_DURATION_S if self.was_walking else MEMORY_DURATION_S
        return time_s - self.last_seen_time_s <= duration_s and not self.has_left

    def _list_possible_stops(self, time_s: float) -> list[Point]:
        is_current = VISIBILITY_TIMEOUT_S < time_s - self.last_seen_time_s <= STOP_MEMORY_DURATION_S
        return list(self.stop_miss_durations_s) if is_current else []

    def _estimate_height_m(self) -> float | None:
        motion = self.motion
        fraction = motion.remaining_bias_fraction
        is_measured = (
            fraction <= MAX_HEIGHT_BIAS_FRACTION
            or fraction * motion.initial_bias_error <= MAX_HEIGHT_BIAS_ERROR
        )
        if self.apparent_height_m is None or not is_measured:
            return None
        return round(self.apparent_height_m * motion.range_factor, REPORTED_DECIMAL_PLACES)


def _round_point(point: Point) -> Point:
    """Round to millimeters, which halves the size of the log."""
    return round(point[0], REPORTED_DECIMAL_PLACES), round(point[1], REPORTED_DECIMAL_PLACES)
