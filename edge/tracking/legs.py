"""Finds leg-shaped clusters in a lidar scan, and remembers which of them never move."""

import math

import numpy as np

from edge.common.arrays import Array
from firmware_bridge.geometry import Point

MAX_LEG_RANGE_M = 6.0
# Neighboring returns that are farther apart than this belong to different objects.
CLUSTER_GAP_M = 0.06
CLUSTER_GAP_PER_M = 0.02
MIN_CLUSTER_POINT_COUNT = 2
# Widths include one beam spacing. The maximum allows for two legs that touch, or a skirt.
MIN_LEG_WIDTH_M = 0.055
MAX_LEG_WIDTH_M = 0.42
# The center of a leg lies this far behind the mean of its returns.
LEG_CENTER_DEPTH_M = 0.04
# A return that is this far from a cluster is not next to it, and so does not hide a part of it.
MAX_OCCLUDER_OFFSET_M = 0.12
# A cluster that is partly hidden on one side may be the end of a wall, unless it is this narrow.
MAX_OCCLUDED_LEG_WIDTH_M = 0.2
# A wall that is seen at a grazing angle breaks into clusters that are deeper than this per width.
MAX_DEPTH_PER_WIDTH = 1.8

STATIC_MATCH_DISTANCE_M = 0.1
# Longer than a walking person's foot stays on the floor.
MIN_STATIC_DURATION_S = 1.0
STATIC_MEMORY_DURATION_S = 5.0
# The weight of each scan in a static position, which thereby follows the drift of odometry.
STATIC_POSITION_GAIN = 0.3

# The half width and half depth of the area in which a person's legs would give returns.
PERSON_RADIUS_M = 0.35
# A leg that gives no returns leaves at least this gap between the beams on both sides of it.
MAX_BEAM_GAP_M = 0.09


def detect_legs(points: Array, origin: Point) -> Array:
    """Return the (N, 2) centers of the clusters that could be legs. Furniture gives them too.

    Args:
        points: The (N, 2) returns of one revolution, in counterclockwise order.
        origin: The position of the lidar, in the same frame.
    """
    if len(points) < MIN_CLUSTER_POINT_COUNT:
        return np.empty((0, 2))
    offsets = (points[:, 0] - origin[0]) + 1j * (points[:, 1] - origin[1])
    ranges_m = np.abs(offsets)
    previous_offsets = np.roll(offsets, 1)
    is_start = np.abs(offsets - previous_offsets) > CLUSTER_GAP_M + CLUSTER_GAP_PER_M * ranges_m
    starts = np.flatnonzero(is_start)
    if len(starts) == 0:
        return np.empty((0, 2))
    steps_rad = np.abs(np.angle(offsets * previous_offsets.conj()))
    beam_spacing_rad = np.partition(steps_rad, len(steps_rad) // 4)[len(steps_rad) // 4]

    # The last cluster continues past the end of the revolution, up to the first start.
    following_starts = np.roll(starts, -1)
    ends = following_starts - 1
    point_counts = np.diff(starts, append=starts[0] + len(points))
    centers = np.add.reduceat(np.roll(offsets, -starts[0]), starts - starts[0]) / point_counts
    center_ranges_m = np.abs(centers)
    widths_m = np.abs(offsets[ends] - offsets[starts]) + beam_spacing_rad * center_ranges_m

    depths_m = np.abs(ranges_m[ends] - ranges_m[starts])
    angular_widths_m = (point_counts - 1) * beam_spacing_rad * center_ranges_m

    max_step_rad = 2 * beam_spacing_rad + MAX_OCCLUDER_OFFSET_M / np.maximum(center_ranges_m, 1)
    is_start_hidden = (ranges_m[starts - 1] < ranges_m[starts]) & (steps_rad[starts] < max_step_rad)
    is_end_hidden = (ranges_m[following_starts] < ranges_m[ends]) & (
        steps_rad[following_starts] < max_step_rad
    )
    max_widths_m = np.where(
        is_start_hidden | is_end_hidden, MAX_OCCLUDED_LEG_WIDTH_M, MAX_LEG_WIDTH_M
    )
    is_leg = (
        (point_counts >= MIN_CLUSTER_POINT_COUNT)
        & (widths_m >= MIN_LEG_WIDTH_M)
        & (widths_m <= max_widths_m)
        & (depths_m <= MAX_DEPTH_PER_WIDTH * angular_widths_m)
        & (center_ranges_m > LEG_CENTER_DEPTH_M)
        & (center_ranges_m <= MAX_LEG_RANGE_M)
        & ~(is_start_hidden & is_end_hidden)
    )
    legs = centers[is_leg] * (1 + LEG_CENTER_DEPTH_M / center_ranges_m[is_leg])
    return np.column_stack([legs.real + origin[0], legs.imag + origin[1]])


def is_position_empty(
    points: Array,
    origin: Point,
    position: Point,
    *,
    range_error_m: float = 0.0,
    needs_every_beam: bool = False,
) -> bool:
    """Return whether the scan passes through `position`, and ends behind it.

    Args:
        range_error_m: How much farther away than `position` the person may be.
        needs_every_beam: Return False if the returns have a gap, which dark legs would cause.
    """
    range_m = math.dist(origin, position)
    if not PERSON_RADIUS_M < range_m < MAX_LEG_RANGE_M:
        return False
    direction_x, direction_y = np.subtract(position, origin) / range_m
    offsets = points - origin
    ahead_m = offsets @ (direction_x, direction_y)
    aside_m = offsets @ (-direction_y, direction_x)
    is_in_sector = np.abs(aside_m) * range_m < PERSON_RADIUS_M * ahead_m
    distances_m = ahead_m[is_in_sector]
    if len(distances_m) == 0 or distances_m.min() <= range_m + range_error_m + PERSON_RADIUS_M:
        return False
    if not needs_every_beam:
        return True
    crossings_m = np.sort(aside_m[is_in_sector] * range_m / distances_m)
    gaps_m = np.diff(crossings_m, prepend=-PERSON_RADIUS_M, append=PERSON_RADIUS_M)
    return bool(gaps_m.max() < MAX_BEAM_GAP_M)


class StaticLegMap:
    """The leg-shaped objects that belong to no tracked person and stay where they are."""

    def __init__(self) -> None:
        self._positions = np.empty((0, 2))
        self._first_seen_times_s = np.empty(0)
        self._last_seen_times_s = np.empty(0)

    def find_static_legs(self, legs: Array) -> Array:
        """Return, for each of the (N, 2) `legs`, whether it is a static object."""
        is_static = self._last_seen_times_s - self._first_seen_times_s >= MIN_STATIC_DURATION_S
        return np.asarray(self._match_legs(legs)[:, is_static].any(axis=1))

    def add_legs(self, legs: Array, time_s: float) -> None:
        """Record the (N, 2) legs of a scan that were not assigned to a person."""
        matches = self._match_legs(legs)
        leg_indices, entry_indices = np.nonzero(matches)
        residuals = legs[leg_indices] - self._positions[entry_indices]
        self._positions[entry_indices] += STATIC_POSITION_GAIN * residuals
        self._last_seen_times_s[entry_indices] = time_s
        # An entry that is not static yet may be a footprint, so it expires sooner.
        durations_s = self._last_seen_times_s - self._first_seen_times_s
        timeouts_s = np.where(
            durations_s >= MIN_STATIC_DURATION_S, STATIC_MEMORY_DURATION_S, MIN_STATIC_DURATION_S
        )
        self._keep_entries(time_s - self._last_seen_times_s <= timeouts_s)

        new_legs = legs[~matches.any(axis=1)]
        times_s = np.full(len(new_legs), time_s)
        self._positions = np.concatenate([self._positions, new_legs])
        self._first_seen_times_s = np.concatenate([self._first_seen_times_s, times_s])
        self._last_seen_times_s = np.concatenate([self._last_seen_times_s, times_s])

    def remove_legs(self, legs: Array) -> None:
        """Forget the (N, 2) `legs`, which have proved to be those of a standing person."""
        self._keep_entries(~self._match_legs(legs).any(axis=0))

    def _match_legs(self, legs: Array) -> Array:
        differences = legs[:, None] - self._positions
        return np.asarray((differences**2).sum(axis=2) < STATIC_MATCH_DISTANCE_M**2)

    def _keep_entries(self, is_kept: Array) -> None:
        self._positions = self._positions[is_kept]
        self._first_seen_times_s = self._first_seen_times_s[is_kept]
        self._last_seen_times_s = self._last_seen_times_s[is_kept]
