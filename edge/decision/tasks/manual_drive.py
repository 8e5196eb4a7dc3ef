"""Driving with the console's joystick."""

import math
from collections.abc import Mapping
from typing import override

from edge.common.predictions import UNKNOWN_CLASS
from edge.decision.tasks.task import MOVING_PERCEPTION_INTERVAL_S, Task
from edge.messages.events import ModeEvent
from edge.messages.inputs import (
    ClassificationResult,
    ClassifierKind,
    JoystickInput,
    PerceptionInput,
)
from edge.messages.outputs import PerceptionRequest
from edge.messages.state import DISTANT_PAST_S, Phase
from firmware_bridge.events import ManualDriveEvent, TripEvent
from firmware_bridge.geometry import clamp_magnitude
from firmware_bridge.reasons import StopReason

JOYSTICK_TIMEOUT_S = 0.28


class ManualDriveTask(Task):
    """Follows one press of the joystick, until it is released or its samples stop arriving."""

    initial_phase = Phase.MANUAL_DRIVE

    _joystick = JoystickInput(session_id="", speed=0.0, turn=0.0)
    _last_joystick_time_s = DISTANT_PAST_S
    _mode_speed_limit_mps: float | None = None

    @override
    def begin(self) -> None:
        self._start_trip()
        self.context.emit_output(
            PerceptionRequest(
                start_time_s=self.context.now_s, interval_s=MOVING_PERCEPTION_INTERVAL_S
            )
        )

    def handle_joystick(self, joystick: JoystickInput) -> None:
        """Take a sample of the session that started this task."""
        self._joystick = joystick
        self._last_joystick_time_s = self.context.now_s
        if joystick.is_released:
            self.abort(StopReason.JOYSTICK_RELEASED)

    @override
    def handle_perception(self, message: PerceptionInput) -> None:
        if isinstance(message, ClassificationResult) and message.kind is ClassifierKind.MODE:
            self._publish_classification(message, ModeEvent)
            limits_mps = self.context.config.mode.speed_mps
            self._mode_speed_limit_mps = get_mode_speed_limit_mps(limits_mps, message.best_label)
        else:
            super().handle_perception(message)

    @override
    def _handle_trip_event(self, event: TripEvent) -> None:
        if isinstance(event, ManualDriveEvent):
            # From wherever this drive ends, the way back is not one that the robot has driven.
            self.context.state.last_drive = None
        super()._handle_trip_event(event)

    @override
    def _find_timeout(self) -> StopReason | None:
        reason = super()._find_timeout()
        has_joystick_timed_out = (
            self.context.now_s - self._last_joystick_time_s > JOYSTICK_TIMEOUT_S
        )
        if has_joystick_timed_out and reason is not StopReason.BRIDGE_LOST:
            return StopReason.JOYSTICK_TIMEOUT
        return reason

    @override
    def _compute_manual_velocity(self) -> tuple[float, float]:
        max_speed_mps = self.context.state.latest_base_state.max_speed_mps
        max_turn_rate_rad_per_s = math.radians(self.context.config.limits.turn_deg_per_s)
        speed_mps = clamp_magnitude(
            self._joystick.speed * max_speed_mps, self._mode_speed_limit_mps or max_speed_mps
        )
        return speed_mps, self._joystick.turn * max_turn_rate_rad_per_s


def get_mode_speed_limit_mps(limits_mps: Mapping[str, float], mode: str) -> float | None:
    """Return the limit of `mode` in `[mode] speed_mps`, or None if it has none."""
    if mode == UNKNOWN_CLASS:
        return min(limits_mps.values(), default=None)  # it could be any mode
    return limits_mps.get(mode)
