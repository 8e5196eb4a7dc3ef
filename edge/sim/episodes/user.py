"""The simulated user's commands: they speak, point, and react to what the robot does."""

import math

import numpy as np

from edge.commands import Command
from edge.messages.events import StepBackEvent, TargetEvent
from edge.sim.episodes.results import CommandResult
from edge.sim.episodes.simulation import Simulation
from edge.sim.world.gesture import AimingStyle, Gesture
from edge.sim.world.layouts import build_facing_pose
from edge.sim.world.room import sample_segment
from firmware_bridge.events import Event
from firmware_bridge.geometry import Point

# How long before the end of the phrase the arm starts to rise.
ARM_LEAD_RANGE_S = (0.3, 1.4)
# The user keeps pointing for this long after the robot has set off, or has ended the task.
HOLD_RANGE_S = (0.5, 3.0)
PAUSE_RANGE_S = (1.0, 2.0)
COMMAND_TIMEOUT_S = 60.0
REACTION_TIME_S = 0.5
STEP_BACK_DISTANCE_M = 1.0
STEP_BACK_SPEED_MPS = 0.7
MIN_BODY_CLEARANCE_M = 0.25
# The user accepts a smaller miss, nudges one of up to MAX_NUDGED_MISS_M, and else points again.
MIN_CORRECTED_MISS_M = 0.17
MAX_NUDGED_MISS_M = 0.45
# Ahead of the user and to their left, as they face the robot.
NUDGE_DIRECTIONS = {Command.FURTHER: 1, Command.CLOSER: -1, Command.LEFT: 1j, Command.RIGHT: -1j}
END_EVENT_NAMES = ("arrived", "stopped", "refused")


class User:
    """Directs the first person of the simulation's world. Each command runs until it has ended."""

    def __init__(
        self, simulation: Simulation, style: AimingStyle, rng: np.random.Generator
    ) -> None:
        self._simulation = simulation
        self._world = simulation.world
        self._person = simulation.world.user
        self._style = style
        self._rng = rng
        simulation.tick_handlers.append(self._watch_robot)

    def pause(self) -> None:
        """Let a moment pass, as between two commands."""
        self._simulation.run_for(self._rng.uniform(*PAUSE_RANGE_S))

    def send_robot_to(self, target: Point) -> CommandResult:
        """Point at `target`, and say "robot go there"."""
        simulation = self._simulation
        first_event_index = len(simulation.events)
        hold_s = self._rng.uniform(*HOLD_RANGE_S)
        gesture = self._start_gesture(target)
        simulation.run_for(self._rng.uniform(*ARM_LEAD_RANGE_S))
        simulation.say_command(Command.GO)

        def find_reply() -> Event | None:
            replies = reversed(simulation.events[first_event_index:])
            return next((e for e in replies if isinstance(e, TargetEvent | StepBackEvent)), None)

        simulation.run_until(lambda: find_reply() or simulation.is_idle, COMMAND_TIMEOUT_S)
        if isinstance(find_reply(), StepBackEvent):
            simulation.run_for(REACTION_TIME_S)
            gesture.end_time_s = self._world.time_s
            self._step_back()
            gesture = self._start_gesture(target)
            simulation.run_until(
                lambda: isinstance(find_reply(), TargetEvent) or simulation.is_idle,
                COMMAND_TIMEOUT_S,
            )
        gesture.end_time_s = self._world.time_s + hold_s
        first_target_error_m = None
        if isinstance(reply := find_reply(), TargetEvent) and reply.target:
            first_target_error_m = math.dist(self._world.robot_pose.to_world(reply.target), target)
        return self._finish_command(Command.GO, target, first_event_index, first_target_error_m)

    def call_robot(self) -> None:
        """Hold out an arm, which marks the caller among several people, and say "follow me"."""
        simulation = self._simulation
        side = self._style.dominant_side
        gesture = self._start_gesture(self._person.pose.to_world((0.6, 1.5 * side.sign)))
        simulation.run_for(self._rng.uniform(*ARM_LEAD_RANGE_S))
        simulation.say_command(Command.FOLLOW)
        simulation.run_until(
            lambda: simulation.is_idle or simulation.core.status.followed_person_id is not None,
            COMMAND_TIMEOUT_S,
        )
        gesture.end_time_s = self._world.time_s + REACTION_TIME_S
        self.pause()

    def correct_robot(self, target: Point, previous: CommandResult) -> CommandResult | None:
        """Give one nudge or point again. Return None if the robot is near enough to `target`."""
        if previous.error_m is not None and previous.error_m < MIN_CORRECTED_MISS_M:
            return None
        self.pause()
        if previous.error_m is None or previous.error_m > MAX_NUDGED_MISS_M:
            return self.send_robot_to(target)
        robot_point = self._world.robot_pose.point
        view = build_facing_pose(self._person.pose.point, robot_point)
        miss = complex(*view.to_local(target)) - complex(*view.to_local(robot_point))
        command = max(NUDGE_DIRECTIONS, key=lambda nudge: (miss / NUDGE_DIRECTIONS[nudge]).real)
        first_event_index = len(self._simulation.events)
        self._simulation.say_command(command)
        return self._finish_command(command, target, first_event_index)

    def _finish_command(
        self,
        command: Command,
        target: Point,
        first_event_index: int,
        first_target_error_m: float | None = None,
    ) -> CommandResult:
        simulation = self._simulation
        has_ended = simulation.run_until(lambda: simulation.is_idle, COMMAND_TIMEOUT_S)
        if not has_ended:
            simulation.say_command(Command.STOP)
            simulation.run_until(lambda: simulation.is_idle, COMMAND_TIMEOUT_S)
        events = simulation.events[first_event_index:]
        end_events = [event for event in events if event.event in END_EVENT_NAMES]
        is_refused = not end_events or end_events[-1].event == "refused"
        return CommandResult(
            command=command.value,
            outcome=get_outcome(events) if has_ended else "timeout",
            error_m=None if is_refused else math.dist(self._world.robot_pose.point, target),
            first_target_error_m=first_target_error_m,
        )

    def _watch_robot(self) -> None:
        self._person.attention_point = self._world.robot_pose.point

    def _start_gesture(self, target: Point) -> Gesture:
        person = self._person
        self._simulation.run_until(lambda: person.gesture is None, COMMAND_TIMEOUT_S)
        person.gesture = Gesture(
            style=self._style,
            pose=person.pose,
            stature_m=person.stature_m,
            target=target,
            start_time_s=self._world.time_s,
            rng=self._rng,
        )
        return person.gesture

    def _step_back(self) -> None:
        """Step away from the robot, as far as the room allows."""
        person = self._person
        facing = build_facing_pose(person.pose.point, self._world.robot_pose.point)
        destination = person.pose.point
        for point in sample_segment(destination, facing.to_world((-STEP_BACK_DISTANCE_M, 0))):
            if self._world.room.measure_clearance_m(point) < MIN_BODY_CLEARANCE_M:
                break
            destination = point
        person.walking_speed_mps = STEP_BACK_SPEED_MPS
        person.is_walking_backward = True
        person.waypoints = [destination]
        self._simulation.run_until(lambda: not person.is_walking, COMMAND_TIMEOUT_S)
        person.is_walking_backward = False


def get_outcome(events: list[Event]) -> str:
    """Return the reason, or else the name, of the last event that ends a command."""
    for event in reversed(events):
        if event.event in END_EVENT_NAMES:
            return str(getattr(event, "reason", None) or event.event)
    return "ignored"
