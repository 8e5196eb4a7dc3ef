"""The robot's recent poses, for placing delayed measurements in the odometry frame."""

import bisect
from collections import deque

from firmware_bridge.geometry import Pose

HISTORY_DURATION_S = 3.0


class PoseHistory:
    """Interpolates the poses of the last HISTORY_DURATION_S."""

    def __init__(self) -> None:
        self._samples: deque[tuple[float, Pose]] = deque()

    def record_pose(self, pose: Pose, time_s: float) -> None:
        """Append a pose. Times must not decrease."""
        self._samples.append((time_s, pose))
        while time_s - self._samples[0][0] > HISTORY_DURATION_S:
            self._samples.popleft()

    def clear(self) -> None:
        """Discard all poses, after odometry was lost."""
        self._samples.clear()

    def apply_correction(self, old_pose: Pose, new_pose: Pose) -> None:
        """Move all poses by the rigid transform that takes `old_pose` to `new_pose`."""
        self._samples = deque(
            (time_s, new_pose.to_world_pose(old_pose.to_local_pose(pose)))
            for time_s, pose in self._samples
        )

    def interpolate_pose(self, time_s: float) -> Pose | None:
        """Return the pose at `time_s`: the latest for a later time, and None for an earlier one."""
        index = bisect.bisect_right(self._samples, time_s, key=lambda sample: sample[0])
        if index == 0:
            return None
        earlier_time_s, earlier = self._samples[index - 1]
        if index == len(self._samples):
            return earlier
        later_time_s, later = self._samples[index]
        fraction = (time_s - earlier_time_s) / (later_time_s - earlier_time_s)
        return Pose(*(a + fraction * (b - a) for a, b in zip(earlier, later, strict=True)))
