"""Fault injection: real processes on a real pty, disrupted in the middle of a drive."""

import contextlib
import math
import os
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec
import tomlkit

from firmware_bridge import runtime_files
from firmware_bridge.simulated.pty import run_simulated_base
from firmware_bridge.simulated.server import BoardServer
from tests.support.waiting import wait_until

BASE_NAMES = (
    "ros_arduino",
    "create2",
    "ugv_rover",
    "ugv01",
    "wave_rover",
    "yonder",
    "ros2",
    "gpio",
    "freenove_4wd",
    "jetbot",
)
TARGET = (2.5, 0.0)
FAULT_POSITION_M = 0.25  # by here the base is at full speed
STOP_TIMEOUT_S = 3.5
RESUME_TIMEOUT_S = 1.5
# On SIGUSR1 this client's main thread hangs, while its process and its socket stay alive.
CLIENT_SCRIPT = """
import signal, sys, time
from edge.cli.main import main
signal.signal(signal.SIGUSR1, lambda *_: time.sleep(60))
main(sys.argv[1:])
"""


@dataclass(kw_only=True)
class Drive:
    """A `yonder goto` in progress."""

    base: BoardServer
    config_path: Path
    client: subprocess.Popen
    bridge_pid: int

    @property
    def chassis(self):
        return self.base.board.chassis


@dataclass(frozen=True, kw_only=True)
class FaultOutcome:
    stop_time_s: float  # infinite if the wheels still turned after STOP_TIMEOUT_S
    has_resumed: bool


def format_base_section(config):
    """Return the `[base]` table for a BaseConfig, as TOML."""
    values = msgspec.to_builtins(config)
    return tomlkit.dumps(
        {"base": {key: value for key, value in values.items() if value is not None}}
    )


def open_bridge_socket(config):
    connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    connection.connect(str(runtime_files.get_socket_path(config)))
    return connection


def get_bridge_pid(config):
    credentials_format = struct.Struct("3i")  # pid, uid, gid
    with open_bridge_socket(config) as connection:
        credentials = connection.getsockopt(
            socket.SOL_SOCKET, socket.SO_PEERCRED, credentials_format.size
        )
    return credentials_format.unpack(credentials)[0]


def get_watchdog_pid(bridge_pid):
    return int(Path(f"/proc/{bridge_pid}/task/{bridge_pid}/children").read_text())


def send_signal(pid, signal_number):
    """Like `os.kill`, but the process may have exited."""
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, signal_number)


@contextlib.contextmanager
def start_drive(base_name, *, wrap_counters=False, extra_config=""):
    """Yield a Drive toward TARGET at 0.3 m/s. With `wrap_counters`, its encoders will overflow."""
    with run_simulated_base(base_name) as base, tempfile.TemporaryDirectory() as directory:
        if wrap_counters:
            base.board.set_counters_near_wrap(0.6)
        config_path = Path(directory) / "robot.toml"
        config_path.write_text(
            format_base_section(base.config) + "[limits]\nblind_speed_mps = 0.3\n" + extra_config
        )
        arguments = ["goto", *map(str, TARGET), "--config", config_path]
        client = subprocess.Popen(
            [sys.executable, "-c", CLIENT_SCRIPT, *arguments],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        bridge_pid = None
        try:
            if not wait_until(lambda: base.board.chassis.pose.x > FAULT_POSITION_M, 30):
                raise RuntimeError(f"the {base_name} base did not start to drive")
            bridge_pid = get_bridge_pid(base.config)
            yield Drive(base=base, config_path=config_path, client=client, bridge_pid=bridge_pid)
        finally:
            client.kill()
            client.wait()
            if bridge_pid:
                send_signal(bridge_pid, signal.SIGCONT)


@contextlib.contextmanager
def signal_processes(drive, signal_number, process_names):
    pids_by_name = {
        "bridge": drive.bridge_pid,
        "client": drive.client.pid,
        "watchdog": get_watchdog_pid(drive.bridge_pid),
    }
    for name in process_names:
        send_signal(pids_by_name[name], signal_number)
    yield
    for name in process_names:
        send_signal(pids_by_name[name], signal.SIGCONT)


@contextlib.contextmanager
def unplug_base(drive):
    drive.base.unplug()
    # Occupy the freed pty number, so that the base comes back under another name.
    descriptors = os.openpty()
    yield
    drive.base.plug_in()
    for descriptor in descriptors:
        os.close(descriptor)


@contextlib.contextmanager
def reboot_base(drive):
    drive.base.reboot()
    yield
    time.sleep(drive.base.board.boot_duration_s)


@contextlib.contextmanager
def drop_replies(drive):
    cable = drive.base.cable
    previous_filter = cable.to_host_filter
    cable.to_host_filter = cable.drop_bytes
    yield
    cable.to_host_filter = previous_filter


def create_signal_fault(signal_number, *process_names):
    return partial(signal_processes, signal_number=signal_number, process_names=process_names)


UNPLUGGED_FAULT = "Unplugged, then back under a new name"
# Each is a context manager that takes a Drive. The fault lasts until its block ends.
STOPPING_FAULTS = {
    "SIGTERM, decision process": create_signal_fault(signal.SIGTERM, "client"),
    "SIGKILL, decision process": create_signal_fault(signal.SIGKILL, "client"),
    "SIGSTOP, decision process": create_signal_fault(signal.SIGSTOP, "client"),
    "Hung decision thread": create_signal_fault(signal.SIGUSR1, "client"),
    "SIGTERM, bridge": create_signal_fault(signal.SIGTERM, "bridge"),
    "SIGKILL, bridge": create_signal_fault(signal.SIGKILL, "bridge"),
    "SIGSTOP, bridge": create_signal_fault(signal.SIGSTOP, "bridge"),
    "SIGKILL, watchdog": create_signal_fault(signal.SIGKILL, "watchdog"),
    "SIGSTOP, watchdog": create_signal_fault(signal.SIGSTOP, "watchdog"),
    "SIGKILL, both": create_signal_fault(signal.SIGKILL, "bridge", "client"),
    UNPLUGGED_FAULT: unplug_base,
    "Base reboots": reboot_base,
    "Replies lost": drop_replies,
}
# A base on bare pins has no controller that could reboot or reply.
CONTROLLER_FAULTS = ("Base reboots", "Replies lost")


def inject_fault(base_name, fault_name):
    """Return how soon the wheels stop, and whether they turn again after the fault is cleared."""
    # A second connection keeps the bridge alive, so that an old goal has the chance to resume.
    with start_drive(base_name) as drive, open_bridge_socket(drive.base.config):
        board = drive.base.board
        fault_time_s = board.time_s
        with STOPPING_FAULTS[fault_name](drive):
            has_stopped = wait_until(lambda: not board.chassis.is_moving, STOP_TIMEOUT_S)
            stop_time_s = board.time_s - fault_time_s if has_stopped else math.inf
            time.sleep(0.3)
        if not has_stopped:
            time.sleep(0.5)  # it can be stopped only now that it is plugged in again
        has_resumed = wait_until(lambda: board.chassis.is_moving, RESUME_TIMEOUT_S)
        return FaultOutcome(stop_time_s=stop_time_s, has_resumed=has_resumed)
