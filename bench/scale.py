"""Times each command at the usual size and ten times it, on one core and at a tenth of its speed.

Usage: python -m bench.scale [GROUP...], where a group is a key of GROUPS or `limits`

`bench.scale_api` does the same for the Python and HTTP APIs.
"""

import contextlib
import json
import os
import resource
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from bench import meter, scale_inputs
from bench.tables import print_table
from tests.support import speech
from tests.support.data import REPOSITORY_ROOT

LARGE_SCALE = 10
SLOW_SPEED = 0.1
CAMERA_OPTIONS = "--hfov 62.2 --camera-height 0.25 --camera-pitch -10"
THROW_OPTIONS = "--view 90 --ball-at 0,348,385 --hfov 69 --camera-height 0.85 --camera-pitch -16.6"
# An oversized input must be rejected without being loaded, so that command runs under this limit.
REJECTION_MEMORY_LIMIT_BYTES = 1 << 30

type ResultRow = dict[str, str]


class Measurement(NamedTuple):
    exit_code: int
    elapsed_s: float
    cpu_time_s: float
    peak_memory_mb: float


class CommandGroup(NamedTuple):
    """Commands that run in order, in a directory that `write_inputs(scale)` has filled.

    Attributes:
        commands: The usual input's description, by the command's arguments. None for a command
            that has no input whose size can vary. `< FILE` supplies the answers to its prompts,
            and `until EVENT` in front ends it at that event.
        is_real_time: The commands have deadlines, so they may fail at a tenth of the speed.
    """

    write_inputs: Callable[[int], object]
    commands: dict[str, str | None]
    is_real_time: bool = False


def write_robot_config(scale: int) -> None:
    Path("robot.toml").write_text(
        f'[base]\ndriver = "sim"\n[camera]\nsource = "{scale_inputs.SCENE_PATH}"\n'
    )


GROUPS = {
    "starts": CommandGroup(
        write_robot_config,
        dict.fromkeys(["--help", "stop", "setup pose", "log layout", "ros2 --export node.pyz"]),
    ),
    "pictures": CommandGroup(
        scale_inputs.write_pointing_inputs,
        {
            f"point photo.jpg {CAMERA_OPTIONS}": "640x480",
            "point photo.jpg": "The same, without camera values",
            f"point clip.mp4 {CAMERA_OPTIONS}": "10 s of video, 100 frames",
            "evaluate pointing labelled": "12 photos",
        },
    ),
    "throws": CommandGroup(
        scale_inputs.write_throw_inputs, {f"throw read throw.mp4 {THROW_OPTIONS}": "One throw"}
    ),
    "sounds": CommandGroup(scale_inputs.write_speech_inputs, {"listen speech.wav": "20 s of talk"}),
    "tables": CommandGroup(
        scale_inputs.write_table_inputs,
        {
            "mode train driving.csv --out modes": "10,000 rows",
            "mode predict modes driving.csv --json": "10,000 rows",
            "mode evaluate modes driving.csv": "10,000 rows",
            "strategy train . --out strategies": "24 tables of 300 rows",
            "strategy predict strategies long.csv --json": "10,000 rows",
            "strategy evaluate strategies .": "24 tables of 300 rows",
        },
    ),
    "logs": CommandGroup(
        scale_inputs.write_log_inputs,
        dict.fromkeys(
            [
                "log show logs",
                "log history logs",
                "log history logs --last 50",
                "log report logs",
                "log export logs --topic odometry",
                "log convert logs --out scene.mcap",
                "log replay logs",
                "log forget logs --since 2023-11-01 --until 2023-11-15T00:00:00+00:00",
            ],
            f"{scale_inputs.DRIVES_PER_FILE} drives",
        ),
    ),
    "robot": CommandGroup(
        write_robot_config,
        dict.fromkeys(["goto 0.5 0 --config robot.toml", "bench", "simulate --episodes 1"]),
    ),
    "sessions": CommandGroup(
        scale_inputs.write_session_inputs,
        dict.fromkeys(
            [
                "until ready run --config robot.toml",
                "demo",
                "doctor --config robot.toml",
                "console --config robot.toml",
                "calibrate --simulate",
                "teach record room --config robot.toml < markers.txt",
                "throw record throws --person anna --config throw.toml < outcomes.txt",
            ]
        ),
        is_real_time=True,
    ),
    "training": CommandGroup(
        scale_inputs.write_training_inputs,
        {
            "calibrate --lens --config lens.toml < enter.txt": "20 photos",
            "teach train room --out pointing-models": "24 photos",
            "throw train throws --out throw-models": "45 throws",
            "throw forget throws 'person 0'": "45 throws",
        },
    ),
}


def measure_process(
    arguments: Sequence[object],
    *,
    speed: float = 1,
    expect_rejection: bool = False,
    may_fail: bool = False,
    stdin_text: str = "",
) -> Measurement:
    """Run `python -m ARGUMENTS` in the current directory, and check its exit code."""

    def limit_memory() -> None:
        limits = (REJECTION_MEMORY_LIMIT_BYTES, REJECTION_MEMORY_LIMIT_BYTES)
        resource.setrlimit(resource.RLIMIT_DATA, limits)

    command = [sys.executable, meter.__file__, speed, sys.executable, "-m", *arguments]
    result = subprocess.run(
        list(map(str, command)),
        input=stdin_text,
        capture_output=True,
        text=True,
        preexec_fn=limit_memory if expect_rejection else None,
        env=os.environ | {"PYTHONPATH": str(REPOSITORY_ROOT)},
        check=True,
    )
    measurement = Measurement(**json.loads(result.stdout))
    print(*arguments, f"speed={speed}", measurement, file=sys.stderr)
    assert may_fail or measurement.exit_code == int(expect_rejection), result.stderr
    assert "Traceback" not in result.stderr, result.stderr
    return measurement


def measure_command(title: str, *arguments: object, expect_rejection: bool = False) -> ResultRow:
    """Return a table row for one run of `yonder ARGUMENTS`."""
    measurement = measure_process(["edge", *arguments], expect_rejection=expect_rejection)
    return {
        "Command and input": title,
        "CPU time": f"{measurement.cpu_time_s:.2f} s",
        "Peak memory": f"{measurement.peak_memory_mb:.0f} MB",
    }


@contextlib.contextmanager
def enter_scratch_directory() -> Iterator[None]:
    """Keep the files, sockets and state of the commands in a temporary directory."""
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        os.environ.update(
            YONDER_RUNTIME=directory,
            YONDER_STATE=directory,
            YONDER_SPEECH_MODEL=speech.MODEL_DIRECTORY,
        )
        yield


def run_command(command: str, *, speed: float, may_fail: bool) -> Measurement:
    """Run a key of `CommandGroup.commands`."""
    arguments_text, _, stdin_name = command.partition(" < ")
    arguments = shlex.split(arguments_text)
    return measure_process(
        ["bench.until_event", *arguments[1:]] if arguments[0] == "until" else ["edge", *arguments],
        speed=speed,
        may_fail=may_fail,
        stdin_text=Path(stdin_name).read_text() if stdin_name else "",
    )


def run_group(group: CommandGroup, *, scale: int, speed: float = 1) -> dict[str, Measurement]:
    with enter_scratch_directory():
        group.write_inputs(scale)
        return {
            command: run_command(command, speed=speed, may_fail=group.is_real_time and speed < 1)
            for command, description in group.commands.items()
            if description or scale == 1
        }


def measure_group(group: CommandGroup) -> Iterator[ResultRow]:
    usual = run_group(group, scale=1)
    large = usual | run_group(group, scale=LARGE_SCALE)
    slow = run_group(group, scale=1, speed=SLOW_SPEED)
    for command, description in group.commands.items():
        failure_note = ", and it fails" if slow[command].exit_code else ""
        yield {
            "Command": f"`{command}`",
            "Usual input": description or "",
            "CPU time": f"{usual[command].cpu_time_s:.2f} s",
            "Ten times the input": f"{large[command].cpu_time_s:.1f} s" if description else "",
            "Elapsed, at a tenth of the speed": f"{slow[command].elapsed_s:.1f} s{failure_note}",
            "Peak memory": f"{large[command].peak_memory_mb:.0f} MB",
        }


def measure_limits() -> Iterator[ResultRow]:
    with enter_scratch_directory():
        cv2.imwrite("huge.png", np.zeros((12_000, 12_000), np.uint8))
        title = "`point` refuses 144 megapixels"
        yield measure_command(title, "point", "huge.png", expect_rejection=True)
        Path("huge.csv").touch()
        os.truncate("huge.csv", 2 * 10**9)
        arguments = ("mode", "train", "huge.csv", "--out", "modes")
        yield measure_command("`mode train` refuses 2 GB", *arguments, expect_rejection=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or [*GROUPS, "limits"]:
        print_table(list(measure_limits() if name == "limits" else measure_group(GROUPS[name])))
