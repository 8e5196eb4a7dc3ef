"""Runs a command on one core, and prints its exit code, times and peak memory as JSON.

Usage: python bench/meter.py SPEED COMMAND...

With a SPEED below 1, the command and its descendants are paused so that they get that share of the
core. A child inherits its parent's peak memory, so this script imports only the standard library.
"""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

TIME_SLICE_S = 0.002
KILOBYTES_PER_MEGABYTE = 1024


def list_process_tree(pid: int) -> list[int]:
    """Return `pid` and the IDs of all its descendants."""
    pids = [pid]
    for children_path in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):  # the thread has ended
            for child_pid in children_path.read_text().split():
                pids += list_process_tree(int(child_pid))
    return pids


def read_process_cpu_time_s(pid: int) -> float:
    """Read the clock that Linux's clock_getcpuclockid(pid) names."""
    return time.clock_gettime(~pid << 3 | 2)


def send_signal(pids: list[int], signal_number: int) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal_number)


def throttle_until_exit(pid: int, speed: float) -> None:
    """After each time slice, pause the process tree for as long as a slower core would take."""
    cpu_times_s: dict[int, float] = {}
    while not os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        start_time_s = time.monotonic()
        start_cpu_time_s = sum(cpu_times_s.values())
        time.sleep(TIME_SLICE_S)
        pids = list_process_tree(pid)
        send_signal(pids, signal.SIGSTOP)
        try:
            for tree_pid in pids:
                with contextlib.suppress(OSError):
                    cpu_times_s[tree_pid] = read_process_cpu_time_s(tree_pid)
            end_time_s = start_time_s + (sum(cpu_times_s.values()) - start_cpu_time_s) / speed
            time.sleep(max(end_time_s - time.monotonic(), 0))
        finally:
            send_signal(pids, signal.SIGCONT)


def main() -> None:
    speed = float(sys.argv[1])
    core_ids = {max(os.sched_getaffinity(0))}
    start_time_s = time.monotonic()
    process = subprocess.Popen(
        sys.argv[2:],
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: os.sched_setaffinity(0, core_ids),
    )
    if speed < 1:
        throttle_until_exit(process.pid, speed)
    _, status, usage = os.wait4(process.pid, 0)
    measurement = {
        "exit_code": os.waitstatus_to_exitcode(status),
        "elapsed_s": time.monotonic() - start_time_s,
        "cpu_time_s": usage.ru_utime + usage.ru_stime,
        "peak_memory_mb": usage.ru_maxrss / KILOBYTES_PER_MEGABYTE,
    }
    print(json.dumps(measurement))


if __name__ == "__main__":
    main()
