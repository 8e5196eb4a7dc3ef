"""Decides which track each leg in a lidar scan belongs to."""

import math
from collections.abc import Sequence

import numpy as np

from edge.common.arrays import Array
from edge.tracking.motion_filter import POSITION, invert_matrix
from edge.tracking.track import Track

# The standard deviation of a leg's position about the body's center, while walking.
LEG_SPREAD_M = 0.16
MAX_STRIDE_M = 0.7
MAX_STANCE_M = 0.45
MAX_LEG_DISTANCE_M = 0.9
# Costs are half the squared Mahalanobis distance.
MAX_LEG_COST = 4.5
# A leg is assigned to neither of two tracks whose costs differ by less than this.
CONTEST_MARGIN = 1.0
# The first legs of a track must be this much more probable than any others.
ACQUISITION_MARGIN = 1.0
# Furniture seldom has two leg-shaped parts side by side, and people mostly show both legs.
SINGLE_LEG_COST = 2.0


def assign_legs(
    legs: Array, is_available: Array, tracks: Sequence[Track], time_s: float
) -> dict[Track, list[int]]:
    """Return the indices of one or two legs for each track that has any.

    Args:
        legs: (N, 2) positions.
        is_available: For each leg, whether it may be assigned. Assigned legs are cleared.
        tracks: Those whose legs the lidar saw recently. Two that contest a leg become ambiguous.
    """
    indices = np.flatnonzero(is_available).tolist()
    if not tracks or not indices:
        return {}
    candidates = legs[indices]
    cost_rows = [_compute_leg_costs(candidates, track, MAX_LEG_DISTANCE_M) for track in tracks]
    options: dict[Track, list[tuple[float, int]]] = {}
    for index, costs in zip(indices, zip(*cost_rows, strict=True), strict=True):
        ranking = sorted((cost, rank) for rank, cost in enumerate(costs) if cost < MAX_LEG_COST)
        if not ranking:
            continue
        cost, rank = ranking[0]
        if len(ranking) > 1 and ranking[1][0] - cost < CONTEST_MARGIN:
            track = tracks[rank]
            rival = tracks[ranking[1][1]]
            if math.dist(track.motion.position, rival.motion.position) < MAX_STANCE_M:
                track.mark_ambiguous(rival, time_s)
                rival.mark_ambiguous(track, time_s)
            is_available[index] = False
        else:
            options.setdefault(tracks[rank], []).append((cost, index))

    assignments = {}
    for track, track_options in options.items():
        first, *others = [index for _, index in sorted(track_options)]
        partners = [index for index in others if math.dist(legs[index], legs[first]) < MAX_STRIDE_M]
        assignments[track] = [first, *partners[:1]]
        is_available[assignments[track]] = False
    return assignments


def acquire_legs(legs: Array, is_available: Array, track: Track) -> list[int]:
    """Return the legs of a person whom only the camera has seen, or none if they are not clear."""
    indices = np.flatnonzero(is_available).tolist()
    costs = _compute_leg_costs(legs[indices], track, math.inf)
    ranking = sorted(
        (cost, index) for cost, index in zip(costs, indices, strict=True) if cost < MAX_LEG_COST
    )
    groups: list[tuple[float, list[int]]] = []
    while ranking:
        cost, first = ranking.pop(0)
        partners = [
            entry for entry in ranking if math.dist(legs[entry[1]], legs[first]) < MAX_STANCE_M
        ]
        if partners:
            ranking.remove(partners[0])
            groups.append(((cost + partners[0][0]) / 2, [first, partners[0][1]]))
        else:
            groups.append((cost + SINGLE_LEG_COST, [first]))
    groups = [*sorted(groups), (math.inf, [])]
    best_cost, best_indices = groups[0]
    if best_cost >= MAX_LEG_COST or groups[1][0] - best_cost < ACQUISITION_MARGIN:
        return []
    return best_indices


def _compute_leg_costs(legs: Array, track: Track, max_distance_m: float) -> list[float]:
    motion = track.motion
    # The near end of the camera's range uncertainty is where a child would be.
    near_offset = np.array(track.near_offset) / 2
    covariance = (
        motion.covariance[POSITION, POSITION]
        + np.outer(near_offset, near_offset)
        + np.eye(2) * LEG_SPREAD_M**2
    )
    inverse, _ = invert_matrix(covariance)
    residuals = legs - motion.mean[POSITION]
    costs = ((residuals @ inverse) * residuals).sum(axis=1) / 2
    costs[(residuals**2).sum(axis=1) > max_distance_m**2] = math.inf
    return list(costs.tolist())
