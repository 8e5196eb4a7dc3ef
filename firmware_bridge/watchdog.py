"""A small process that outlives the bridge, and stops the base if the bridge dies or freezes.

Some bases keep driving for seconds without their host, and a Create 2 never stops by itself.
The bridge writes heartbeats to the watchdog's standard input, and the watchdog acknowledges them.
"""

import contextlib
import math
import os
import select
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import msgspec

from firmware_bridge.config import BaseConfig
from firmware_bridge.driver import BaseDriver
from firmware_bridge.drivers import create_driver
from firmware_bridge.processes import spawn_module

HEARTBEAT_TIMEOUT_S = 0.22
ACKNOWLEDGMENT_TIMEOUT_S = 0.19
# A watchdog that is only short of CPU time recovers sooner than a new one starts.
REPLACEMENT_DELAY_S = 2.0
MAX_READ_SIZE = 4096
RECONNECT_TIMEOUT_S = 600.0
EXIT_TIMEOUT_S = 1.0
# A single stop command may be corrupted on the serial line.
STOP_ATTEMPT_COUNT = 3
STOP_ATTEMPT_INTERVAL_S = 0.04

HEARTBEAT_BYTE = b"."
DISARM_BYTE = b"x"
READY_BYTE = b"r"


class Watchdog:
    """The bridge's handle on its watchdog process.

    Args:
        config: The base to stop.
        base_record_path: Where to write `config`, for the watchdog and for `yonder stop`. The
            file exists for as long as the base may be moving.
    """

    def __init__(self, config: BaseConfig, base_record_path: Path) -> None:
        self._base_record_path = base_record_path
        base_record_path.write_bytes(msgspec.json.encode(config))
        self._start_process()

    def send_heartbeat(self) -> bool:
        """Return False if the watchdog is dead or frozen. A later call then starts another."""
        if self._pipe.closed:
            self._start_process()
        now_s = time.monotonic()
        try:
            if self._acknowledgments.read(MAX_READ_SIZE):
                self._unacknowledged_since_s = math.inf
            self._pipe.write(HEARTBEAT_BYTE)
        except OSError:
            self._discard_process()
            return False
        self._unacknowledged_since_s = min(self._unacknowledged_since_s, now_s)
        silence_s = now_s - self._unacknowledged_since_s
        if silence_s > REPLACEMENT_DELAY_S:
            self._discard_process()
        return silence_s < ACKNOWLEDGMENT_TIMEOUT_S

    def disarm(self) -> None:
        """Let the watchdog exit without stopping the base. Call it only once the base stands."""
        with contextlib.suppress(OSError, ValueError), self._pipe:
            self._pipe.write(DISARM_BYTE)
        self._base_record_path.unlink(missing_ok=True)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(EXIT_TIMEOUT_S)
        self._acknowledgments.close()

    def _start_process(self) -> None:
        self._process = spawn_module(
            __name__,
            str(self._base_record_path),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        assert self._process.stdin and self._process.stdout
        self._pipe = self._process.stdin
        self._acknowledgments = self._process.stdout
        self._acknowledgments.read(len(READY_BYTE))
        self._unacknowledged_since_s = math.inf
        for pipe in (self._pipe, self._acknowledgments):
            os.set_blocking(pipe.fileno(), False)

    def _discard_process(self) -> None:
        self._process.kill()
        self._process.wait()
        self._pipe.close()
        self._acknowledgments.close()


def run_watchdog(base_record_path: Path) -> None:
    """Run in the watchdog process until it is disarmed, or has stopped a dead bridge's base."""
    # A service manager signals every process at once, and this one must be the last to exit.
    for signal_number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(signal_number, signal.SIG_IGN)
    config = msgspec.json.decode(base_record_path.read_bytes(), type=BaseConfig)
    record_mtime_ns = base_record_path.stat().st_mtime_ns
    # What a driver prints must not be taken for an acknowledgment.
    bridge_fd = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    os.set_blocking(bridge_fd, False)
    driver = create_driver(config)
    with contextlib.suppress(Exception):  # The bridge reports a missing library.
        driver.prepare_force_stop()
    os.write(bridge_fd, READY_BYTE)

    was_disarmed = _monitor_heartbeats(driver, bridge_fd)
    if was_disarmed:
        return

    def is_record_unchanged() -> bool:
        """A new bridge for the same base rewrites the record, and takes over."""
        return base_record_path.stat().st_mtime_ns == record_mtime_ns

    # An unplugged base without a command timeout is still driving, so wait for its port to return.
    stops_by_itself = driver.capabilities.command_timeout_s is not None
    deadline_s = time.monotonic() + (0 if stops_by_itself else RECONNECT_TIMEOUT_S)
    with contextlib.suppress(FileNotFoundError):
        while not _try_stop_base(driver):
            if time.monotonic() >= deadline_s or not is_record_unchanged():
                break
        if is_record_unchanged():
            base_record_path.unlink()


def _monitor_heartbeats(driver: BaseDriver[Any], bridge_fd: int) -> bool:
    """Stop the base whenever heartbeats pause. Return True if disarmed, False at end of input."""
    is_stopped = True  # the bridge cannot drive before its first heartbeat
    while True:
        readable, _, _ = select.select([sys.stdin], [], [], HEARTBEAT_TIMEOUT_S)
        if not readable:
            is_stopped = is_stopped or _try_stop_base(driver)
            continue
        received = os.read(sys.stdin.fileno(), MAX_READ_SIZE)
        if not received:
            return False
        if DISARM_BYTE in received:
            return True
        is_stopped = False
        with contextlib.suppress(OSError):  # The bridge may have died since its heartbeat.
            os.write(bridge_fd, HEARTBEAT_BYTE)


def _try_stop_base(driver: BaseDriver[Any]) -> bool:
    """Return True if at least one stop command reached the base."""
    was_written = False
    for _ in range(STOP_ATTEMPT_COUNT):
        with contextlib.suppress(Exception):  # A plug-in may raise anything.
            driver.force_stop()
            was_written = True
        time.sleep(STOP_ATTEMPT_INTERVAL_S)
    return was_written


if __name__ == "__main__":
    run_watchdog(Path(sys.argv[1]))
