"""Measures the CPU time of lidar parsing, grid, planner and tracker, and the service's memory.

Usage: python -m bench.lidar_footprint
"""

import contextlib
import json
import mmap
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
import soundfile

from bench.episodes import FIRST_FINAL_SEED
from bench.footprint import NOISE_DURATION_S, list_process_tree, read_memory_mb, write_config
from bench.tables import format_percent, print_table
from edge.config import PointingConfig
from edge.sim.episode_options import Scenario, SensorSet
from edge.sim.episodes.runner import EpisodeRunner, build_simulation_config
from edge.sim.episodes.simulation import Simulation
from edge.sim.live_world import LiveWorld
from edge.sim.scenes import DEMO_SCENE
from edge.sim.world.layouts import Layout
from firmware_bridge.simulated.lidar import SimulatedLidar, serve_lidar_on_pty
from firmware_bridge.simulated.pty import run_simulated_base
from tests.support import speech

EPISODE_COUNTS = {Scenario.FURNITURE: 5, Scenario.STEPPING: 5, Scenario.FOLLOW: 1}
WARMUP_DURATION_S = 2
DRIVE_DURATION_S = 6
BRIDGE = "Bridge: parsing, grid, planner, gate, driver"
SERVICE = "Service: tracker, decision"
# See proc_pid_pagemap(5).
PAGEMAP_ENTRY = np.dtype(np.uint64)
PRESENT_FLAG = 1 << 63
FILE_PAGE_FLAG = 1 << 61


class CpuTimer:
    """Adds up the CPU time of the controller and of the service's core, by column heading."""

    def __init__(self) -> None:
        self.cpu_times_s: Counter[str] = Counter()

    @contextlib.contextmanager
    def observe_episode(self, simulation: Simulation, layout: Layout) -> Iterator[None]:
        controller = simulation.robot.controller
        controller.tick = self._wrap(controller.tick, BRIDGE)
        # The core calls this, so its time is moved from one column to the other.
        controller.handle_request = self._wrap(controller.handle_request, BRIDGE, caller=SERVICE)
        simulation.core.step = self._wrap(simulation.core.step, SERVICE)
        yield

    def _wrap(self, function: Callable, heading: str, caller: str | None = None) -> Callable:
        def timed_function(*arguments: object) -> object:
            start_time_s = time.thread_time()
            result = function(*arguments)
            duration_s = time.thread_time() - start_time_s
            self.cpu_times_s[heading] += duration_s
            if caller:
                self.cpu_times_s[caller] -= duration_s
            return result

        return timed_function


def measure_cpu_shares() -> Iterator[dict[str, str]]:
    """Yield each scenario's CPU time over its simulated time."""
    config = build_simulation_config(SensorSet.LIDAR, PointingConfig())
    runner = EpisodeRunner(config, SensorSet.LIDAR)
    # This loads the modules that the bridge imports on first use.
    runner.run_episode(Scenario.GO, FIRST_FINAL_SEED)
    for scenario, episode_count in EPISODE_COUNTS.items():
        timer = CpuTimer()
        duration_s = sum(
            runner.run_episode(scenario, seed, observers=(timer.observe_episode,)).duration_s
            for seed in range(FIRST_FINAL_SEED, FIRST_FINAL_SEED + episode_count)
        )
        times_s = {**timer.cpu_times_s, "Total": timer.cpu_times_s.total()}
        shares = {name: format_percent(time_s / duration_s) for name, time_s in times_s.items()}
        yield {"Scenario": scenario, "Simulated time": f"{duration_s:.0f} s", **shares}


def measure_resident_memory_mb(pid: int) -> float:
    """Return the size of the distinct pages that are resident in a process tree.

    Unlike the proportional set size, it does not shrink when other programs map the same files.
    """
    page_size = mmap.PAGESIZE
    private_page_count = 0
    file_pages: set[tuple[str, str, int]] = set()
    for tree_pid in list_process_tree(pid):
        with Path(f"/proc/{tree_pid}/pagemap").open("rb", buffering=0) as pagemap:
            for line in Path(f"/proc/{tree_pid}/maps").read_text().splitlines():
                addresses, _, offset, device, inode, *_ = line.split()
                first, end = (int(address, 16) // page_size for address in addresses.split("-"))
                pagemap.seek(first * PAGEMAP_ENTRY.itemsize)
                data = pagemap.read((end - first) * PAGEMAP_ENTRY.itemsize)
                entries = np.frombuffer(data, PAGEMAP_ENTRY)
                is_present = entries & PRESENT_FLAG != 0
                is_from_file = is_present & (entries & FILE_PAGE_FLAG != 0)
                private_page_count += np.count_nonzero(is_present & ~is_from_file)
                indices = np.flatnonzero(is_from_file) + int(offset, 16) // page_size
                file_pages.update((device, inode, index) for index in indices.tolist())
    return (private_page_count + len(file_pages)) * page_size / 2**20


def measure_memory(directory: Path) -> dict[str, str]:
    """Return the memory of `yonder run`'s processes during a drive, with voice and a lidar."""
    audio_path = directory / "noise.wav"
    config_path = directory / "robot.toml"
    soundfile.write(audio_path, speech.generate_room_noise(NOISE_DURATION_S), speech.SAMPLE_RATE_HZ)
    environment = os.environ | {
        "YONDER_RUNTIME": str(directory),
        "YONDER_STATE": str(directory),
        "YONDER_SPEECH_MODEL": speech.MODEL_DIRECTORY,
        "MALLOC_ARENA_MAX": "2",  # as in the unit file
    }
    with contextlib.ExitStack() as stack:
        base = stack.enter_context(run_simulated_base("ros_arduino"))
        lidar = SimulatedLidar(LiveWorld(base.board.chassis, DEMO_SCENE).measure_lidar_ranges_m)
        lidar_config = stack.enter_context(serve_lidar_on_pty(lidar, directory / "lidar"))
        write_config(config_path, base.config, audio_path)
        with config_path.open("a") as file:
            file.write(f"\n[lidar]\ndriver = '{lidar_config.driver}'\nport = '{lidar_config.port}'")
        command = [sys.executable, "-m", "edge", "run", "--json"]
        service = stack.enter_context(
            subprocess.Popen(
                [*command, "--config", config_path],
                stdout=subprocess.PIPE,
                stdin=subprocess.DEVNULL,
                env=environment,
            )
        )
        stack.callback(service.communicate)
        stack.callback(service.terminate)
        event_names = (json.loads(line)["event"] for line in service.stdout)
        next(name for name in event_names if name == "ready")
        time.sleep(WARMUP_DURATION_S)
        service.send_signal(signal.SIGUSR1)
        if next(name for name in event_names if name in ("driving", "refused")) != "driving":
            sys.exit("the robot refused to drive, so the memory would be too low")
        time.sleep(DRIVE_DURATION_S)
        resident_mb = measure_resident_memory_mb(service.pid)
        peak_mb = read_memory_mb(service.pid, "status", "VmHWM")
    return {
        "Resident, shared pages once": f"{resident_mb:.0f} MB",
        "Sum of the three peaks": f"{peak_mb:.0f} MB",
    }


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as temporary_directory:
        print_table([measure_memory(Path(temporary_directory))])
    print_table(list(measure_cpu_shares()), "Share of one core")
