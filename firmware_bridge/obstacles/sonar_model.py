"""Where in its cone a sonar's echo can have come from."""

import math
from collections import deque

import numpy as np

from firmware_bridge.arrays import Array, build_unit_vectors, transform_to_world, wrap_angles
from firmware_bridge.geometry import Pose

HALF_ANGLE_RAD = math.radians(12)
ARC_POINT_COUNT = 9
MAX_ECHO_RANGE_M = 1.0
# The cone counts as free up to this distance, and up to FREE_MARGIN_M before the echo.
MAX_FREE_RANGE_M = 1.5
FREE_MARGIN_M = 0.08
CONE_HISTORY_LENGTH = 100


class SonarModel:
    """Remembers the latest free cones, which narrow down the arc of each new echo.

    Otherwise a rotating robot would smear both sides of a gap across it. Points are in the
    odometry frame.
    """

    def __init__(self) -> None:
        self._cones: deque[tuple[float, ...]] = deque(maxlen=CONE_HISTORY_LENGTH)
        self._last_range_m = 0.0

    def record_range(self, range_m: float, sensor_pose: Pose) -> None:
        """Add a measurement. A single lost echo does not make its cone free."""
        free_range_m = min(range_m, self._last_range_m, MAX_FREE_RANGE_M) - FREE_MARGIN_M
        self._last_range_m = range_m
        self._cones.append((*sensor_pose, free_range_m))

    def is_in_latest_cone(self, points: Array) -> Array:
        """Return which (N, 2) points the latest measurement shows free."""
        return _is_in_any_cone(points, np.array([self._cones[-1]]))

    def locate_echo(self) -> Array:
        """Return the (N, 2) points from which the latest echo may have come."""
        if self._last_range_m > MAX_ECHO_RANGE_M:
            return np.empty((0, 2))
        angles_rad = np.linspace(-HALF_ANGLE_RAD, HALF_ANGLE_RAD, ARC_POINT_COUNT)
        local_arc = self._last_range_m * build_unit_vectors(angles_rad)
        arc = transform_to_world(local_arc, Pose(*self._cones[-1][:3]))
        is_free = _is_in_any_cone(arc, np.array(self._cones))
        # An echo from floor that was all free comes from something new.
        return arc if is_free.all() else np.asarray(arc[~is_free])


def _is_in_any_cone(points: Array, cones: Array) -> Array:
    x_m, y_m, heading_rad, range_m = cones.T
    x_offsets_m = points[:, :1] - x_m
    y_offsets_m = points[:, 1:] - y_m
    bearings_rad = wrap_angles(np.arctan2(y_offsets_m, x_offsets_m) - heading_rad)
    is_near = np.hypot(x_offsets_m, y_offsets_m) < range_m
    return np.asarray((is_near & (np.abs(bearings_rad) < HALF_ANGLE_RAD)).any(axis=1))
