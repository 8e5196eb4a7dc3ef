"""The turns that the service measures with its camera, with their rate, delay and errors."""

import random
from collections import deque

from firmware_bridge.geometry import Pose
from firmware_bridge.protocol import CameraTurn

FRAME_INTERVAL_S = 0.2
LATENCY_S = 0.25
TIME_TOLERANCE_S = 1e-6
# Standard deviations. The scale error stands for an inexact field of view.
SCALE_ERROR_STD = 0.015
DRIFT_STD_RAD_PER_M = 0.015
NOISE_STD_RAD = 0.002
DROPOUT_PROBABILITY = 0.03


class SimulatedTurnCamera:
    """Measures the true turn between successive frames."""

    def __init__(self, rng: random.Random) -> None:
        self._rng = rng
        self._scale = rng.gauss(1, SCALE_ERROR_STD)
        self._drift_rad_per_m = rng.gauss(0, DRIFT_STD_RAD_PER_M)
        self._frame: tuple[float, Pose] | None = None
        self._pending_turns: deque[CameraTurn] = deque()

    def take_turns(self, true_pose: Pose, now_s: float) -> list[CameraTurn]:
        """Take a frame if one is due, and return the turns whose processing has ended."""
        frame_time_s, frame_pose = self._frame or (now_s, true_pose)
        is_due = now_s - frame_time_s > FRAME_INTERVAL_S - TIME_TOLERANCE_S
        if is_due or self._frame is None:
            self._frame = (now_s, true_pose)
        if is_due and self._rng.random() > DROPOUT_PROBABILITY:
            turn_rad = (true_pose.heading - frame_pose.heading) * self._scale
            turn_rad += frame_pose.to_local(true_pose.point)[0] * self._drift_rad_per_m
            turn_rad += self._rng.gauss(0, NOISE_STD_RAD)
            self._pending_turns.append(
                CameraTurn(start_time_s=frame_time_s, end_time_s=now_s, turn_rad=turn_rad)
            )
        turns = []
        while self._pending_turns and self._pending_turns[0].end_time_s + LATENCY_S <= now_s:
            turns.append(self._pending_turns.popleft())
        return turns
