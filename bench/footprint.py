"""Measures the idle service's CPU use beside plain Vosk's, its start-up time and its memory.

Usage: python -m bench.footprint
"""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import soundfile

from bench.meter import list_process_tree
from bench.tables import print_table
from edge.sim.demo import ASSETS_DIRECTORY, load_scene_ground_truth
from firmware_bridge.config import BaseConfig
from firmware_bridge.simulated.pty import run_simulated_base
from tests.support import speech
from tests.support.faults import format_base_section

WARMUP_DURATION_S = 6
MEASUREMENT_DURATION_S = 40
DRIVE_DURATION_S = 5
NOISE_DURATION_S = 120
VOSK_GRAMMAR = json.dumps(["robot go there", "robot stop", "[unk]"])
# Does what Vosk's own microphone example does, at a microphone's pace.
# Arguments: the model directory, a WAV file, and optionally a grammar.
PLAIN_VOSK_SCRIPT = """
import sys, time, wave, vosk
BLOCK_DURATION_S = 0.25
vosk.SetLogLevel(-1)
audio = wave.open(sys.argv[2])
recognizer = vosk.KaldiRecognizer(vosk.Model(sys.argv[1]), audio.getframerate(), *sys.argv[3:])
while block := audio.readframes(int(audio.getframerate() * BLOCK_DURATION_S)):
    if recognizer.AcceptWaveform(block):
        recognizer.Result()
    else:
        recognizer.PartialResult()
    time.sleep(BLOCK_DURATION_S - time.monotonic() % BLOCK_DURATION_S)
"""


def read_cpu_time_s(pid: int) -> float:
    """Return the CPU time of all live threads in a process tree."""
    total_ns = 0
    for tree_pid in list_process_tree(pid):
        for schedstat_path in Path(f"/proc/{tree_pid}/task").glob("*/schedstat"):
            total_ns += int(schedstat_path.read_text().split()[0])
    return total_ns / 1e9


def read_memory_mb(pid: int, proc_file_name: str, field_name: str) -> float:
    """Return the sum of a field of /proc/PID/`proc_file_name` over a process tree."""
    total_kb = 0
    for tree_pid in list_process_tree(pid):
        text = Path(f"/proc/{tree_pid}/{proc_file_name}").read_text()
        total_kb += int(re.findall(rf"^{field_name}:\s*(\d+)", text, re.MULTILINE)[0])
    return total_kb / 1024


def write_config(config_path: Path, base_config: BaseConfig, audio_path: Path) -> None:
    """Write a config whose camera is a still image and whose microphone is `audio_path`."""
    camera = load_scene_ground_truth()["camera"]
    lines = [
        format_base_section(base_config),
        f"[voice]\nfile = '{audio_path}'",
        "[console]\nport = 0",
        f"[camera]\nsource = '{ASSETS_DIRECTORY / 'scene.jpg'}'",
        *(f"{key} = {value}" for key, value in camera.items()),
    ]
    config_path.write_text("\n".join(lines))


def measure_cpu_use(service_pid: int, audio_path: Path) -> dict[str, str]:
    """Return each program's share of one core, measured over the same interval."""
    vosk_command = [sys.executable, "-c", PLAIN_VOSK_SCRIPT, speech.MODEL_DIRECTORY, audio_path]
    vosk_processes = {
        "Vosk, with a grammar": subprocess.Popen([*vosk_command, VOSK_GRAMMAR]),
        "Vosk, with none": subprocess.Popen(vosk_command),
    }
    pids = {"Yonder, three processes": service_pid}
    pids.update({name: process.pid for name, process in vosk_processes.items()})
    time.sleep(WARMUP_DURATION_S)
    start_cpu_times_s = {name: read_cpu_time_s(pid) for name, pid in pids.items()}
    time.sleep(MEASUREMENT_DURATION_S)
    row = {}
    for name, pid in pids.items():
        cpu_fraction = (read_cpu_time_s(pid) - start_cpu_times_s[name]) / MEASUREMENT_DURATION_S
        row[name] = f"{cpu_fraction:.2%}"
    for process in vosk_processes.values():
        process.kill()
        process.wait()
    return row


def run_benchmark(work_directory: Path, base_config: BaseConfig) -> None:
    os.environ.update(
        YONDER_RUNTIME=str(work_directory),
        YONDER_STATE=str(work_directory),
        YONDER_SPEECH_MODEL=speech.MODEL_DIRECTORY,
        MALLOC_ARENA_MAX="2",  # as in the unit file
    )
    audio_path = work_directory / "noise.wav"
    config_path = work_directory / "robot.toml"
    soundfile.write(audio_path, speech.generate_room_noise(NOISE_DURATION_S), speech.SAMPLE_RATE_HZ)
    write_config(config_path, base_config, audio_path)

    arguments = ["run", "--unattended", "--json", "--config", config_path]
    start_time_s = time.monotonic()
    with subprocess.Popen(
        [sys.executable, "-m", "edge", *arguments], stdout=subprocess.PIPE, stdin=subprocess.DEVNULL
    ) as service:
        try:
            events = map(json.loads, service.stdout)
            ready_event = next(event for event in events if event["event"] == "ready")
            print_table([measure_cpu_use(service.pid, audio_path)], "CPU of one core")
            # Start a drive, so that the memory includes every pointing model.
            service.send_signal(signal.SIGUSR1)
            time.sleep(DRIVE_DURATION_S)
            proportional_mb = read_memory_mb(service.pid, "smaps_rollup", "Pss")
            peak_mb = read_memory_mb(service.pid, "status", "VmHWM")
        finally:
            service.terminate()
            service.communicate()
    row = {
        "Ready": f"{ready_event['time_s'] - start_time_s:.2f} s",
        "Memory, shared pages once": f"{proportional_mb:.0f} MB",
        "Sum of the three peaks": f"{peak_mb:.0f} MB",
    }
    print_table([row])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory, run_simulated_base("ros_arduino") as base:
        run_benchmark(Path(directory), base.config)
