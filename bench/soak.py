"""Runs a day's audio and frames through the service at full speed, with commands and faults.

Usage: python -m bench.soak [COMMAND_COUNT]

It reports whether memory, file descriptors or threads accumulate. The simulated base and the
bridge run in real time, so each drive is stopped as soon as it starts.
"""

import contextlib
import os
import signal
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from bench.footprint import read_memory_mb
from bench.meter import list_process_tree
from bench.tables import print_table
from edge.commands import Command
from edge.common.images import Frame
from edge.config import LogConfig, VoiceConfig
from edge.devices.microphone import BLOCK_DURATION_S, LIVE_MUTE_TIMEOUT_S, AudioChunk
from edge.errors import DeviceError
from edge.fieldlog.paths import find_log_files
from edge.messages.state import Phase
from edge.sim.still_camera import StillImageCamera
from edge.tools.log_analysis.replay import LogReplayer
from tests.support import speech
from tests.support.faults import get_bridge_pid, send_signal
from tests.support.live import run_live_robot
from tests.support.waiting import wait_until

COMMANDS_PER_DAY = 1000
IDLE_TIME_PER_COMMAND_S = 86_400 / COMMANDS_PER_DAY
IDLE_FRAME_RATE_HZ = 5
COMMANDS_PER_FAULT = 25
UNPLUGGED_DURATION_S = 0.3
LOG_QUOTA_MB = 20
REPORT_ROW_COUNT = 5
BLOCK_SAMPLE_COUNT = round(BLOCK_DURATION_S * speech.SAMPLE_RATE_HZ)


class FastForwardDevice:
    """A device that delivers data without waiting while it has a backlog.

    Attributes:
        backlog: The number of frames or audio blocks still to deliver at full speed.
        has_pending_fault: The next read raises DeviceError.
    """

    backlog = 0
    has_pending_fault = False

    def inject_fault(self) -> None:
        self.has_pending_fault = True

    def consume_backlog(self, item_count: int) -> bool:
        """Call at the start of each read. Returns whether that read should skip its wait."""
        if self.has_pending_fault:
            self.has_pending_fault = False
            raise DeviceError("the device was unplugged")
        if self.backlog <= 0:
            return False
        self.backlog -= item_count
        return True


class FastForwardCamera(FastForwardDevice, StillImageCamera):
    """A still-image camera that delivers its backlog of frames without waiting."""

    def read_frame(self, not_before_s: float, *, full_resolution: bool = False) -> Frame:
        frame = super().read_frame(0 if self.consume_backlog(1) else not_before_s)
        # A real camera allocates each frame.
        return Frame(frame.bgr.copy(), frame.time_s)


class FastForwardMicrophone(FastForwardDevice):
    """A microphone that delivers room noise and queued speech."""

    sample_rate_hz = speech.SAMPLE_RATE_HZ
    has_ended = False
    mute_timeout_s = LIVE_MUTE_TIMEOUT_S

    def __init__(self) -> None:
        self._noise = speech.generate_room_noise(duration_s=1)
        self._speech_blocks = deque()

    def queue_speech(self, samples: np.ndarray) -> None:
        """Queue `samples` for playback, dropping an incomplete last block."""
        block_count = len(samples) // BLOCK_SAMPLE_COUNT
        self._speech_blocks.extend(
            np.split(samples[: block_count * BLOCK_SAMPLE_COUNT], block_count)
        )

    def read_blocks(self, block_count: int = 1) -> AudioChunk:
        has_backlog = self.consume_backlog(block_count)
        if self._speech_blocks:
            return AudioChunk(self._speech_blocks.popleft(), time.monotonic())
        if not has_backlog:
            time.sleep(BLOCK_DURATION_S)
        return AudioChunk(self._noise[: block_count * BLOCK_SAMPLE_COUNT], time.monotonic())

    def close(self) -> None:
        pass


class SoakTest:
    """Issues commands to a robot from `run_live_robot` that reads the two given devices."""

    def __init__(
        self, robot: SimpleNamespace, camera: FastForwardCamera, microphone: FastForwardMicrophone
    ) -> None:
        self.drive_count = 0
        self._robot = robot
        self._camera = camera
        self._microphone = microphone
        self._go_phrase = np.concatenate(
            [speech.splice_phrase("go", 0), speech.generate_room_noise(duration_s=0.8)]
        )
        self._faults = cycle(
            [camera.inject_fault, microphone.inject_fault, self._unplug_base, self._kill_bridge]
        )
        self._wait_for_base_ready()

    def run_command(self, with_fault: bool) -> None:
        """Fast-forward through the idle time, say "go", and end the drive by a stop or a fault."""
        robot = self._robot
        self._camera.backlog = round(IDLE_TIME_PER_COMMAND_S * IDLE_FRAME_RATE_HZ)
        self._microphone.backlog = round(IDLE_TIME_PER_COMMAND_S / BLOCK_DURATION_S)
        assert wait_until(self._is_ready, timeout_s=30), robot.service.get_status()
        # The test's own records must not count as growth.
        robot.events.clear()
        robot.base.board.received_bytes.clear()

        self._microphone.queue_speech(self._go_phrase)
        if wait_until(lambda: robot.get_events("driving"), timeout_s=4):
            self.drive_count += 1
        end_drive: Callable[[], None] = next(self._faults) if with_fault else self._stop_robot
        end_drive()
        assert wait_until(lambda: robot.service.get_status().phase is Phase.IDLE, timeout_s=5)

    def _is_ready(self) -> bool:
        status = self._robot.service.get_status()
        has_pending_work = any(
            device.backlog > 0 or device.has_pending_fault
            for device in (self._camera, self._microphone)
        )
        return not status.faults and status.phase is Phase.IDLE and not has_pending_work

    def _stop_robot(self) -> None:
        self._robot.console.submit_command(Command.STOP)

    def _unplug_base(self) -> None:
        self._robot.base.unplug()
        time.sleep(UNPLUGGED_DURATION_S)
        self._robot.base.plug_in()
        self._wait_for_base_ready()

    def _kill_bridge(self) -> None:
        send_signal(get_bridge_pid(self._robot.base.config), signal.SIGKILL)
        self._wait_for_base_ready()

    def _wait_for_base_ready(self) -> None:
        assert wait_until(lambda: self._robot.get_events("base_ready"), timeout_s=30)


def measure_resource_use() -> dict[str, int]:
    """Return this process's memory and threads, and its tree's descriptors and processes."""
    pids = list_process_tree(os.getpid())
    return {
        "Memory, MB": round(read_memory_mb(os.getpid(), "status", "VmRSS")),
        "Descriptors": sum(len(list(Path(f"/proc/{pid}/fd").iterdir())) for pid in pids),
        "Threads": threading.active_count(),
        "Processes": len(pids),
    }


def measure_directory_bytes(directory: Path) -> int:
    """Return the total size of the files directly in `directory`."""
    total_bytes = 0
    for path in directory.iterdir():
        with contextlib.suppress(FileNotFoundError):  # deleted meanwhile to keep the quota
            total_bytes += path.stat().st_size
    return total_bytes


def run_benchmark(command_count: int, log_directory: Path) -> None:
    log_directory.mkdir()
    camera = FastForwardCamera()
    microphone = FastForwardMicrophone()
    rows = []
    max_log_bytes = 0
    with run_live_robot(
        camera_factory=lambda: camera,
        microphone_factory=lambda: microphone,
        wait_for_devices=True,
        voice=VoiceConfig(model=speech.MODEL_DIRECTORY, phrases=speech.PHRASES, sounds=False),
        log=LogConfig(directory=str(log_directory), quota_mb=LOG_QUOTA_MB, sound=True),
    ) as robot:
        soak_test = SoakTest(robot, camera, microphone)
        for index in range(command_count):
            soak_test.run_command(with_fault=index % COMMANDS_PER_FAULT == 0)
            max_log_bytes = max(max_log_bytes, measure_directory_bytes(log_directory))
            if (index + 1) % max(command_count // REPORT_ROW_COUNT, 1) == 0:
                rows.append({"Commands": index + 1, **measure_resource_use()})
    log_size = f"{max_log_bytes / 1e6:.1f} of {LOG_QUOTA_MB} MB"
    print_table(rows, f"{soak_test.drive_count} drives; the log was at most {log_size}")

    replayer = LogReplayer()
    differences = list(replayer.find_differences(find_log_files([log_directory])))
    print(f"{len(differences)} differences in {replayer.step_count} replayed steps")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as state_directory:
        os.environ.update(YONDER_RUNTIME=state_directory, YONDER_STATE=state_directory)
        requested_count = int(sys.argv[1]) if len(sys.argv) > 1 else COMMANDS_PER_DAY
        run_benchmark(requested_count, Path(state_directory, "logs"))
