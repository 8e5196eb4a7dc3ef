"""Measures a manual drive, for the field log and for the recognizer of operator modes."""

import math
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from edge.config import Config
from edge.decision.tasks.manual_drive import get_mode_speed_limit_mps
from edge.decision.tasks.task import Task
from edge.errors import InputError
from edge.fieldlog.recorder import LogRecorder
from edge.fieldlog.records import SteeringRecord
from edge.messages.inputs import ClassificationResult, ClassifierKind, JoystickInput
from edge.messages.state import DecisionState

if TYPE_CHECKING:
    from edge.teleop.model import ModeModel

# The fields of SteeringRecord that a mode model may read.
FEATURE_NAMES = ("stick_speed", "stick_turn", "speed_mps", "turn_per_s", "clear_m", "person_m")
# Distances are capped at this, which also stands for an unknown one.
MAX_DISTANCE_M = 5.0
VELOCITY_WINDOW_S = 0.3
MIN_VELOCITY_WINDOW_S = 0.04


def load_mode_model(config: Config) -> "ModeModel | None":
    """Return the model in `[mode] model`, if any. Raises InputError if the robot cannot use it."""
    if not config.mode.model:
        return None
    from edge.teleop.model import ModeModel  # imported late, since most robots have none

    model = ModeModel.load(Path(config.mode.model))
    if unknown_columns := set(model.columns) - set(FEATURE_NAMES):
        raise InputError(
            f"[mode] model reads {min(unknown_columns)!r}, which the robot does not measure; "
            "train it on the robot's own logs"
        )
    if unknown_modes := set(config.mode.speed_mps) - set(model.modes):
        raise InputError(
            f"[mode.speed_mps] names {min(unknown_modes)!r}; the model knows {model.modes}"
        )
    return model


class ManualDriveMonitor:
    """Logs one row for each joystick sample, and classifies it if there is a mode model."""

    def __init__(self, config: Config, recorder: LogRecorder) -> None:
        self._recorder = recorder
        model = load_mode_model(config)
        self._recognizer = model.recogniser() if model else None
        self._limits_mps = config.mode.speed_mps
        self._limit_mps = math.inf  # that of the last result
        self._last_result: ClassificationResult | None = None

    def process_sample(
        self, joystick: JoystickInput, task: Task, state: DecisionState, now_s: float
    ) -> ClassificationResult | None:
        """Return the operator's probable mode, or None without a model.

        Input is `unknown` only once it has lasted. Until then, the previous result stands in for
        one that would lift the speed limit.
        """
        record = _build_steering_record(joystick, task, state, now_s)
        self._recorder.record_steering(record)
        if self._recognizer is None:
            return None
        row = msgspec.to_builtins(record)
        probabilities = self._recognizer.update({name: row[name] for name in FEATURE_NAMES}, now_s)
        result = ClassificationResult(kind=ClassifierKind.MODE, probabilities=probabilities)
        limit_mps = get_mode_speed_limit_mps(self._limits_mps, result.best_label) or math.inf
        if limit_mps > self._limit_mps and self._recognizer.familiarity_check.is_last_row_unusual:
            return self._last_result
        self._limit_mps = limit_mps
        self._last_result = result
        return result


def _build_steering_record(
    joystick: JoystickInput, task: Task, state: DecisionState, now_s: float
) -> SteeringRecord:
    latest = state.latest_base_state
    earlier = state.get_base_state_at(latest.time_s - VELOCITY_WINDOW_S)
    elapsed_s = max(latest.time_s - earlier.time_s, MIN_VELOCITY_WINDOW_S)
    forward_m, _ = earlier.pose.to_local(latest.pose.point)
    free_distance_m = MAX_DISTANCE_M if task.free_distance_m is None else task.free_distance_m
    person_distances_m = [math.dist(latest.pose.point, person) for person in task.person_positions]
    return SteeringRecord(
        time_s=now_s,
        stick_speed=joystick.speed,
        stick_turn=joystick.turn,
        speed_mps=forward_m / elapsed_s,
        turn_per_s=(latest.pose.heading - earlier.pose.heading) / elapsed_s,
        clear_m=min(free_distance_m, MAX_DISTANCE_M),
        person_m=min([MAX_DISTANCE_M, *person_distances_m]),
        mode=joystick.mode_label,
    )
