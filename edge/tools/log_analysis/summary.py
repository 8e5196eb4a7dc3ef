"""Collects from a log the outcome of each command, the faults and the latencies."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from edge.commands import Command
from edge.fieldlog.entries import Topic
from edge.fieldlog.reader import DecodedEntry, read_log
from edge.messages.events import get_event_category
from edge.messages.remedies import explain_reason
from firmware_bridge.config import SIMULATED_DRIVER
from firmware_bridge.events import EventCategory
from firmware_bridge.geometry import Point, Pose
from firmware_bridge.reasons import StopReason

MIN_PATH_STEP_M = 0.05
ARRIVED_OUTCOME = "arrived"
UNFINISHED_OUTCOME = "unfinished"
# Only this many of the newest commands keep their picture, which bounds the memory.
MAX_PICTURE_COUNT = 50
HISTORY_TOPICS = (Topic.RUN, Topic.EVENTS, Topic.ODOMETRY)
REPORT_TOPICS = (*HISTORY_TOPICS, Topic.TIMINGS, Topic.HEALTH, Topic.PICTURE)


@dataclass(kw_only=True)
class CommandSummary:
    """One command, from when it was heard to its end.

    Positions are in the odometry frame.

    Attributes:
        time_ns: When it was heard, in Unix time.
        heard_time_s: The same moment in the monotonic time of the events.
        outcome: ARRIVED_OUTCOME, UNFINISHED_OUTCOME, or the reason for the refusal or the stop.
        message: The explanation of that reason.
        drive_latency_s: The time until the base started to drive, if it did.
        duration_s: The time until the command ended, if the log has its end.
        path: The robot's positions, at least MIN_PATH_STEP_M apart, and then its last one.
        target: The spot that the user pointed at, within `uncertainty_m`.
        goal: Where the robot set off to, which keeps clear of people and obstacles.
        person_positions: Everybody who was in view when the gesture was read.
        picture_base64: The last logged image before the drive or the refusal.
    """

    time_ns: int
    heard_time_s: float
    command: str
    outcome: str = UNFINISHED_OUTCOME
    message: str = ""
    drive_latency_s: float | None = None
    duration_s: float | None = None
    path: list[Point] = field(default_factory=list)
    target: Point | None = None
    uncertainty_m: float = 0.0
    goal: Point | None = None
    person_positions: list[Point] = field(default_factory=list)
    picture_base64: str | None = None

    @property
    def anchor(self) -> str:
        """The ID of the command's section in the report."""
        return f"command-{self.time_ns}"

    @property
    def distance_m(self) -> float:
        """The length of the driven path."""
        return math.fsum(itertools.starmap(math.dist, itertools.pairwise(self.path)))

    @property
    def explanation(self) -> str:
        """`message`, with what to do next."""
        return explain_reason(self.outcome, self.message)

    @property
    def has_arrived(self) -> bool:
        return self.outcome == ARRIVED_OUTCOME


@dataclass(kw_only=True)
class LogSummary:
    """What the report shows.

    Attributes:
        fault_counts: How often each fault message occurred.
        frame_duration_counts: By perception stage, how many frames took each number of
            milliseconds. The log rounds them, so this does not grow with the log.
        throttling_flags: The Raspberry Pi's throttling flags that were ever set.
        has_simulated_base: At least one run in the log used the simulated driver.
    """

    commands: list[CommandSummary] = field(default_factory=list)
    fault_counts: Counter[str] = field(default_factory=Counter)
    frame_duration_counts: defaultdict[str, Counter[float]] = field(
        default_factory=lambda: defaultdict(Counter)
    )
    max_cpu_temperature_c: float | None = None
    throttling_flags: set[str] = field(default_factory=set)
    has_simulated_base: bool = False


def select_newest_files(files: Sequence[Path], command_count: int | None) -> Sequence[Path]:
    """Return the fewest last `files` that hold `command_count` commands; for None, all."""
    if command_count is None:
        return files
    for index in reversed(range(len(files))):
        # The pass that summarizes the files reports their damage.
        events = read_log([files[index]], [Topic.EVENTS], on_damage=lambda path, damage: None)
        command_count -= sum(_is_command_start(entry.value) for entry in events)
        if command_count <= 0:
            return files[index:]
    return files


def read_history(files: Sequence[Path], command_count: int | None) -> list[CommandSummary]:
    """Return the last `command_count` commands, or for None all, without their pictures.

    The console runs this after every command, so each file that is needed is read only once.
    """
    if command_count is None:
        return summarize_log(files, HISTORY_TOPICS).commands
    entries: list[DecodedEntry] = []
    missing_count = command_count
    for path in reversed(files):
        file_entries = list(read_log([path], HISTORY_TOPICS))
        entries[:0] = file_entries
        missing_count -= sum(
            entry.topic == Topic.EVENTS and _is_command_start(entry.value) for entry in file_entries
        )
        if missing_count <= 0:
            break
    return _summarize_entries(entries).commands[-command_count:]


def _is_command_start(event: dict[str, Any]) -> bool:
    return bool(event["event"] == "heard" and event["command"] != Command.STOP)


def summarize_log(files: Sequence[Path], topics: Collection[str] = REPORT_TOPICS) -> LogSummary:
    """Read the `topics` of `files` in one pass, and return their summary."""
    return _summarize_entries(read_log(files, topics))


def _summarize_entries(entries: Iterable[DecodedEntry]) -> LogSummary:
    builder = _SummaryBuilder()
    for entry in entries:
        builder.add_entry(entry)
    return builder.summary


class _SummaryBuilder:
    """Reads entries as plain dicts, so that logs of earlier versions need no conversion."""

    def __init__(self) -> None:
        self.summary = LogSummary()
        self._active_command: CommandSummary | None = None
        self._pose = Pose()
        self._camera_ahead_m = 0.0

    def add_entry(self, entry: DecodedEntry) -> None:
        message = entry.value
        match entry.topic:
            case Topic.RUN:
                # The `ready` event says so too, but not in Yonder 0.1.0, nor in every file.
                base = message.get("config", {}).get("base", {})
                self.summary.has_simulated_base |= base.get("driver") == SIMULATED_DRIVER
                self._camera_ahead_m = base.get("camera_ahead_m", 0.0)
            case Topic.TIMINGS:
                self.summary.frame_duration_counts[message["stage"]][message["ms"]] += 1
            case Topic.HEALTH:
                self._add_health(message)
            case Topic.ODOMETRY:
                self._pose = _decode_pose(message["pose"])
                self._extend_path(self._pose.point)
            case Topic.PICTURE:
                if self._active_command and self._active_command.goal is None:
                    self._active_command.picture_base64 = message["data"]
            case Topic.EVENTS:
                self._add_event(message, entry.time_ns)

    def _add_health(self, health: dict[str, Any]) -> None:
        temperatures_c = (self.summary.max_cpu_temperature_c, health["cpu_c"])
        self.summary.max_cpu_temperature_c = max(
            (value for value in temperatures_c if value is not None), default=None
        )
        self.summary.throttling_flags.update(health["throttling_since_boot"] or ())

    def _extend_path(self, position: Point) -> None:
        if self._active_command is None:
            return
        path = self._active_command.path
        if not path or math.dist(position, path[-1]) > MIN_PATH_STEP_M:
            path.append(position)

    def _add_event(self, event: dict[str, Any], time_ns: int) -> None:
        name = event["event"]
        command = self._active_command
        if command and name in ("target", "refused") and "people" in event:
            self._add_gesture(command, event)
        if get_event_category(name) is EventCategory.FAULT:
            self.summary.fault_counts[event["message"]] += event.get("repeats", 1)
        elif name == "ready":  # the service has restarted
            self.summary.has_simulated_base |= bool(event.get("simulated"))
            self._active_command = None
        elif _is_command_start(event):
            self._start_command(event, time_ns)
        elif command and name == "driving":
            command.goal = event.get("goal")
            if command.drive_latency_s is None:
                command.drive_latency_s = event["time_s"] - command.heard_time_s
        elif command and name in ("arrived", "refused", "stopped"):
            # That reason ends the previous command, and may be logged after the new one's start.
            if event.get("reason") == StopReason.NEW_COMMAND:
                return
            if len(command.path) > 1:
                command.path.append(self._pose.point)
            command.outcome = event.get("reason", name)
            command.message = event.get("message", "")
            command.duration_s = event["time_s"] - command.heard_time_s
            self._active_command = None

    def _add_gesture(self, command: CommandSummary, event: dict[str, Any]) -> None:
        camera_pose = self._pose.advance(self._camera_ahead_m, turn_rad=0)
        command.person_positions = [camera_pose.to_world(point) for point in event["people"]]
        if event.get("target"):
            command.target = camera_pose.to_world(event["target"])
            command.uncertainty_m = event["uncertainty_m"] or 0.0

    def _start_command(self, event: dict[str, Any], time_ns: int) -> None:
        if self._active_command:
            self._active_command.outcome = StopReason.NEW_COMMAND
        self._active_command = CommandSummary(
            time_ns=time_ns, heard_time_s=event["time_s"], command=event["command"]
        )
        commands = self.summary.commands
        commands.append(self._active_command)
        if len(commands) > MAX_PICTURE_COUNT:
            commands[-MAX_PICTURE_COUNT - 1].picture_base64 = None


def _decode_pose(spatial_pose: dict[str, Any]) -> Pose:
    """Convert a logged pose, whose rotation is about the vertical axis."""
    position = spatial_pose["position"]
    orientation = spatial_pose["orientation"]
    return Pose(position["x"], position["y"], 2 * math.atan2(orientation["z"], orientation["w"]))
