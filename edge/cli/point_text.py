"""The human-readable output of `yonder point`. Each position names its frame of reference."""

import math
from collections import Counter
from dataclasses import dataclass

from edge.pointing.result import PointingResult

# Frames with targets belong to one gesture unless they are further apart than this.
MAX_GESTURE_GAP_S = 0.6
MAX_GESTURE_SHIFT_M = 0.5


def describe_result(result: PointingResult) -> str:
    """Return the target in the robot frame and the user frame, or why there is none."""
    if result.target is None or result.angle_deg is None:
        return f"{result.status}: {result.message}"
    ahead_m, left_m = result.target
    return (
        f"target {abs(ahead_m):.2f} m {'ahead of' if ahead_m >= 0 else 'behind'} the camera and "
        f"{abs(left_m):.2f} m to its {'left' if left_m >= 0 else 'right'}, "
        f"± {result.uncertainty_m:.2f} m (robot frame); {result.radius_m:.2f} m from the user's "
        f"feet, {abs(result.angle_deg):.0f}° to their {result.side} (user frame)"
    )


@dataclass(kw_only=True)
class _Gesture:
    start_time_s: float
    end_time_s: float
    results: list[PointingResult]


class GestureReporter:
    """Groups the results of a video's frames into one line for each gesture."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._gesture: _Gesture | None = None
        self._has_reported = False
        self._rejection_counts: Counter[str] = Counter()

    def add_result(self, result: PointingResult, time_s: float) -> str | None:
        """Take the next frame's result, and return the line of a gesture that has ended."""
        line = self._end_gesture() if self._has_gesture_ended(result, time_s) else None
        if result.target is None:
            self._rejection_counts[describe_result(result)] += 1
        elif self._gesture is None:
            self._gesture = _Gesture(start_time_s=time_s, end_time_s=time_s, results=[result])
        else:
            self._gesture.end_time_s = time_s
            self._gesture.results.append(result)
        return line

    def finish_video(self) -> str | None:
        """Return the line of the last gesture, or if the video had none, the commonest reason."""
        if self._gesture is not None:
            return self._end_gesture()
        if self._has_reported or not self._rejection_counts:
            return None
        ((description, _),) = self._rejection_counts.most_common(1)
        frame_count = self._rejection_counts.total()
        return f"{self._source}: no gesture in {frame_count} frames; mostly {description}"

    def _has_gesture_ended(self, result: PointingResult, time_s: float) -> bool:
        if self._gesture is None:
            return False
        if time_s - self._gesture.end_time_s > MAX_GESTURE_GAP_S:
            return True
        target = _get_middle_result(self._gesture).target
        return bool(
            target and result.target and math.dist(target, result.target) > MAX_GESTURE_SHIFT_M
        )

    def _end_gesture(self) -> str:
        gesture = self._gesture
        assert gesture is not None
        self._gesture = None
        self._has_reported = True
        return (
            f"{self._source}, {gesture.start_time_s:.1f} to {gesture.end_time_s:.1f} s: "
            f"{describe_result(_get_middle_result(gesture))}"
        )


def _get_middle_result(gesture: _Gesture) -> PointingResult:
    """The arm can still be rising in a gesture's first frames, and falling in its last."""
    return gesture.results[len(gesture.results) // 2]
