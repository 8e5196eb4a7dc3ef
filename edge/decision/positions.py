"""People's positions in the odometry frame."""

import bisect
import math
from collections.abc import Sequence

from edge.messages import people
from edge.messages.state import DecisionState
from firmware_bridge.config import BaseConfig
from firmware_bridge.geometry import Point, Pose
from firmware_bridge.protocol import MAX_PERSON_COUNT, TrackedPerson

# An old position this near to a new one is taken for the same person.
SAME_PERSON_DISTANCE_M = 0.8


def convert_to_odometry_frame(point: Point, pose: Pose, base: BaseConfig) -> Point:
    """Convert a point from the robot frame, whose origin is under the camera.

    Args:
        pose: The odometry pose of the axle's midpoint when the point was measured.
    """
    return pose.to_world((point[0] + base.camera_ahead_m, point[1]))


def get_camera_pose(state: DecisionState, time_s: float, base: BaseConfig) -> Pose:
    """Return the robot frame's pose at `time_s`, interpolated between the stored base states."""
    states = state.base_states
    index = bisect.bisect(states, time_s, key=lambda base_state: base_state.time_s)
    earlier = states[max(index - 1, 0)]
    later = states[min(index, len(states) - 1)]
    interval_s = later.time_s - earlier.time_s
    fraction = (time_s - earlier.time_s) / interval_s if interval_s > 0 else 0.0
    pose = Pose(
        *(
            start + fraction * (end - start)
            for start, end in zip(earlier.pose, later.pose, strict=True)
        )
    )
    return Pose(*convert_to_odometry_frame((0, 0), pose, base), pose.heading)


def convert_people_for_bridge(
    tracked_people: Sequence[people.TrackedPerson],
) -> tuple[TrackedPerson, ...]:
    """Return the people to keep clear of. Their `keep_clear_positions` cover the uncertainty."""
    return tuple(
        TrackedPerson(position=person.position, velocity_mps=person.velocity_mps)
        for person in tracked_people[:MAX_PERSON_COUNT]
    )


def merge_person_positions(
    new_positions: Sequence[Point],
    old_positions: Sequence[Point],
    max_count: int = MAX_PERSON_COUNT,
) -> tuple[Point, ...]:
    """Return each person's latest position, with `new_positions` first."""
    unmatched_positions = [
        old_position
        for old_position in old_positions
        if all(
            math.dist(old_position, new_position) > SAME_PERSON_DISTANCE_M
            for new_position in new_positions
        )
    ]
    return (*new_positions, *unmatched_positions)[:max_count]
