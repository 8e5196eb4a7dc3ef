"""Stopping H-bridges from another process, through the real gpiozero and smbus2."""

import contextlib
import os
import signal
import time

import pytest

from firmware_bridge.drivers import create_driver
from firmware_bridge.drivers.gpio import DEENERGIZE_POLL_COUNT
from firmware_bridge.errors import DeviceError
from firmware_bridge.motion import VelocityCommand
from firmware_bridge.simulated.pty import run_simulated_base
from tests.support.faults import get_watchdog_pid, send_signal, start_drive
from tests.support.waiting import wait_until

pytestmark = [
    pytest.mark.realtime,
    pytest.mark.filterwarnings("ignore:.*use of fork.*:DeprecationWarning"),
]

MAX_STOP_TIME_S = 0.6  # `bench.faults` measures it.


@contextlib.contextmanager
def freeze_link_holder(config, *, is_driving, poll_count=0):
    """Fork a process that drives, optionally stops and polls, and freezes. Yield its ID."""
    pid = os.fork()
    if pid == 0:
        try:
            driver = create_driver(config)
            link = driver.open_link()
            driver.send_handshake(link)
            driver.send_velocity(link, VelocityCommand(0.3), 0.2)
            if not is_driving:
                driver.send_stop(link)
            for _ in range(poll_count):
                driver.read_telemetry(link, time.monotonic())
            os.kill(os.getpid(), signal.SIGSTOP)
        finally:
            os._exit(1)
    assert os.WIFSTOPPED(os.waitpid(pid, os.WUNTRACED)[1])
    try:
        yield pid
    finally:
        send_signal(pid, signal.SIGKILL)
        os.waitpid(pid, 0)


def has_exited(pid):
    return os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None


def test_watchdog_stops_a_frozen_bridge_whose_pins_are_stuck_high():
    with start_drive("gpio") as drive:
        board = drive.base.board
        freeze_time_s = board.time_s
        send_signal(drive.bridge_pid, signal.SIGSTOP)
        assert wait_until(lambda: not drive.chassis.is_moving, 3)
        assert board.time_s - freeze_time_s < MAX_STOP_TIME_S
        assert all(board.gpio.lines[pin].is_output for pin in drive.base.config.left_motor)


def test_stop_command_stops_a_pca9685_after_all_processes_were_killed(yonder):
    with start_drive("jetbot") as drive:
        pids = (get_watchdog_pid(drive.bridge_pid), drive.client.pid, drive.bridge_pid)
        for signal_number in (signal.SIGSTOP, signal.SIGKILL):
            for pid in pids:
                send_signal(pid, signal_number)
        assert not wait_until(lambda: not drive.chassis.is_moving, 0.3)
        assert yonder("stop", "--config", drive.config_path).returncode == 0
        assert wait_until(lambda: not drive.chassis.is_moving, 2)


@pytest.mark.parametrize("poll_count", [DEENERGIZE_POLL_COUNT - 1, DEENERGIZE_POLL_COUNT])
def test_holder_is_spared_only_once_its_pins_are_certain_to_be_low(poll_count):
    with (
        run_simulated_base("gpio") as base,
        freeze_link_holder(base.config, is_driving=False, poll_count=poll_count) as pid,
    ):
        create_driver(base.config).force_stop()
        expects_kill = poll_count < DEENERGIZE_POLL_COUNT
        assert wait_until(lambda: has_exited(pid), 2 if expects_kill else 0.05) == expects_kill


def test_pins_of_an_unknown_holder_are_reported_as_busy(monkeypatch, tmp_path):
    with run_simulated_base("gpio") as base, freeze_link_holder(base.config, is_driving=True):
        monkeypatch.setenv("YONDER_RUNTIME", str(tmp_path / "other"))
        with pytest.raises(DeviceError, match="GPIO busy"):
            create_driver(base.config).force_stop()


def test_pca9685_is_stopped_while_another_process_locks_its_bus():
    with run_simulated_base("jetbot") as base, freeze_link_holder(base.config, is_driving=True):
        driver = create_driver(base.config)
        assert driver.is_locked()
        assert base.board.chip.get_duty(8) > 0
        driver.force_stop()
        assert base.board.chip.get_duty(8) == 0


def test_closed_link_leaves_the_motor_pins_low_instead_of_floating():
    with run_simulated_base("gpio") as base:
        driver = create_driver(base.config)
        link = driver.open_link()
        driver.send_velocity(link, VelocityCommand(0.3), 0.2)
        link.close()
        lines = [base.board.gpio.lines[pin] for pin in driver.wiring.outputs]
        assert {(line.is_output, line.output_level, line.owner) for line in lines} == {
            (True, 0, None)
        }
