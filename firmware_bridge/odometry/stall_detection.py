"""Detects a jammed or reversed motor without encoders, from what a camera or a lidar measures."""

STRAIGHT_WINDOW_M = 0.2
ROTATION_WINDOW_RAD = 1.0
# Below this fraction of the commanded distance or turn, the robot is stuck or goes the other way.
MIN_PROGRESS_RATIO = 0.2
# The difference between the wheels' speeds over their command. One jammed wheel makes it 1.
MAX_WHEEL_MISMATCH_RATIO = 0.6


class StallDetector:
    """Compares the commanded and the measured motion of one trip, in successive windows."""

    def __init__(self, track_m: float) -> None:
        self.has_stalled = False
        self._track_m = track_m
        self._reset_straight_window()
        self._reset_rotation_window()

    def record_measurement(
        self, *, forward_m: float, turn_rad: float, forward_error_m: float, turn_error_rad: float
    ) -> None:
        """Add an interval's commanded motion, and the measured motion minus the commanded."""
        if abs(forward_m) < abs(turn_rad) * self._track_m / 2:
            self._commanded_rad += abs(turn_rad)
            self._excess_rad += turn_error_rad if turn_rad > 0 else -turn_error_rad
        elif forward_m != 0:
            self._commanded_m += abs(forward_m)
            self._excess_m += forward_error_m if forward_m > 0 else -forward_error_m
            self._veer_rad += turn_error_rad
        if self._commanded_rad >= ROTATION_WINDOW_RAD:
            self.has_stalled |= 1 + self._excess_rad / self._commanded_rad < MIN_PROGRESS_RATIO
            self._reset_rotation_window()
        if self._commanded_m >= STRAIGHT_WINDOW_M:
            mismatch_ratio = abs(self._veer_rad) * self._track_m / self._commanded_m
            self.has_stalled |= 1 + self._excess_m / self._commanded_m < MIN_PROGRESS_RATIO
            self.has_stalled |= mismatch_ratio > MAX_WHEEL_MISMATCH_RATIO
            self._reset_straight_window()

    def _reset_straight_window(self) -> None:
        self._commanded_m = 0.0
        self._excess_m = 0.0
        self._veer_rad = 0.0

    def _reset_rotation_window(self) -> None:
        self._commanded_rad = 0.0
        self._excess_rad = 0.0
