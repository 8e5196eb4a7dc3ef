"""A simulated lidar on a simulated robot, behind a port in simulated time or a real terminal."""

import contextlib
import math
import os
import termios
import threading
import time
import tty
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from firmware_bridge.arrays import Array
from firmware_bridge.errors import DeviceError
from firmware_bridge.geometry import Pose
from firmware_bridge.lidar.config import NO_LIDAR, LidarConfig
from firmware_bridge.lidar.serial_source import MAX_READ_SIZE, SerialScanSource
from firmware_bridge.simulated.lidar_devices import BATCH_DURATION_S, LIDAR_MODELS

# The size of a Linux terminal's input buffer.
PORT_BUFFER_SIZE = 4096
PTY_STEP_S = BATCH_DURATION_S / 2


class SimulatedLidar:
    """A lidar, its mount and its cable. In simulated time it is also the driver's port.

    Args:
        measure_ranges: Takes the sensor's true pose and counterclockwise angles from its heading,
            and returns a range in meters for each: 0 or infinity for no return.
        model: A key of LIDAR_MODELS.
        mount: Its position and orientation are those of the sensor on the robot.

    Attributes:
        config: The config for using this lidar.
        get_robot_pose: Returns the robot's true pose. Set it for a robot that moves.
        to_host_filter: Changes the bytes on the cable, to inject a fault.
        is_plugged_in: Clear it to make the port fail.
    """

    def __init__(
        self,
        measure_ranges: Callable[[Pose, Array], Array],
        model: str = "ld06",
        mount: LidarConfig = NO_LIDAR,
    ) -> None:
        driver_name, device_class = LIDAR_MODELS[model]
        self.config = replace(mount, driver=driver_name, port="simulated")
        self.device = device_class(self._measure_from_mount)
        self.get_robot_pose: Callable[[], Pose] = Pose
        self.to_host_filter: Callable[[bytes], bytes] = bytes
        self.is_plugged_in = True
        self._measure_ranges = measure_ranges
        self._baud_rate = 0
        self._bytes_to_device = b""
        self._bytes_to_host = b""

    def create_scan_source(self) -> SerialScanSource:
        """Return the real driver, connected to this lidar."""
        return SerialScanSource(self.config, self._open_port)

    def run_for(self, duration_s: float) -> None:
        """Advance simulated time."""
        reply = self.exchange_bytes(self._bytes_to_device, self._baud_rate, duration_s)
        self._bytes_to_device = b""
        self._bytes_to_host = (self._bytes_to_host + reply)[:PORT_BUFFER_SIZE]

    def exchange_bytes(self, request: bytes, baud_rate: int, duration_s: float) -> bytes:
        """Run the device, and return what a host that uses `baud_rate` receives."""
        if baud_rate == self.device.baud_rate:
            return self.to_host_filter(self.device.run_for(duration_s, request))
        garbled = self.device.run_for(duration_s)[::3]
        return bytes(byte * 7 % 256 for byte in garbled)

    def _measure_from_mount(self, angles_rad: Array) -> Array:
        config = self.config
        mount_pose = Pose(config.ahead_m, config.left_m, math.radians(config.yaw_deg))
        sensor_pose = self.get_robot_pose().to_world_pose(mount_pose)
        return self._measure_ranges(sensor_pose, -angles_rad if config.upside_down else angles_rad)

    # The Port protocol.

    def _open_port(self, port_name: str, baud_rate: int) -> Self:
        if not self.is_plugged_in:
            raise DeviceError("unplugged")
        self._baud_rate = baud_rate
        self._bytes_to_host = b""
        return self

    def read(self, size: int, /) -> bytes:
        self.write(b"")
        data = self._bytes_to_host[:size]
        self._bytes_to_host = self._bytes_to_host[size:]
        return data

    def write(self, data: bytes, /) -> int:
        if not self.is_plugged_in:
            raise OSError("unplugged")
        self._bytes_to_device += data
        return len(data)

    def close(self) -> None:
        pass


@contextlib.contextmanager
def serve_lidar_on_pty(lidar: SimulatedLidar, port_path: Path) -> Iterator[LidarConfig]:
    """Run `lidar` in real time behind a link to a pseudo-terminal, and yield its config.

    The terminal and the link exist while `lidar.is_plugged_in`.
    """
    shutdown_requested = threading.Event()
    terminal = _Terminal(port_path)

    def run_until_shutdown() -> None:
        last_time_s = time.monotonic()
        while not shutdown_requested.wait(PTY_STEP_S):
            now_s = time.monotonic()
            terminal.set_plugged_in(lidar.is_plugged_in)
            request, baud_rate = terminal.read_request()
            terminal.write_reply(lidar.exchange_bytes(request, baud_rate, now_s - last_time_s))
            last_time_s = now_s

    thread = threading.Thread(target=run_until_shutdown, name="simulated lidar", daemon=True)
    terminal.set_plugged_in(True)
    thread.start()
    try:
        yield replace(lidar.config, port=str(port_path))
    finally:
        shutdown_requested.set()
        thread.join()
        terminal.set_plugged_in(False)


class _Terminal:
    def __init__(self, port_path: Path) -> None:
        self._port_path = port_path
        self._master_fd: int | None = None

    def set_plugged_in(self, is_plugged_in: bool) -> None:
        if is_plugged_in and self._master_fd is None:
            self._master_fd = open_linked_pty(self._port_path)
        elif not is_plugged_in and self._master_fd is not None:
            self._port_path.unlink()
            os.close(self._master_fd)
            self._master_fd = None

    def read_request(self) -> tuple[bytes, int]:
        """Return the host's bytes and its baud rate, which is 0 if no lidar uses it."""
        if self._master_fd is None:
            return b"", 0
        speed = termios.tcgetattr(self._master_fd)[tty.OSPEED]
        baud_rate = _BAUD_RATES_BY_SPEED.get(speed, 0)
        try:
            return os.read(self._master_fd, MAX_READ_SIZE), baud_rate
        except OSError:  # There is nothing to read, or no process has the port open.
            return b"", baud_rate

    def write_reply(self, data: bytes) -> None:
        if self._master_fd is not None:
            with contextlib.suppress(OSError):  # As on a real port, a full buffer loses bytes.
                os.write(self._master_fd, data)


def open_linked_pty(port_path: Path) -> int:
    """Create a raw pseudo-terminal, link `port_path` to it, and return its master side."""
    master_fd, device_fd = os.openpty()
    tty.setraw(device_fd)
    port_path.symlink_to(os.ttyname(device_fd))
    os.close(device_fd)
    os.set_blocking(master_fd, False)
    return master_fd


_BAUD_RATES_BY_SPEED = {
    getattr(termios, f"B{device_class.baud_rate}", None): device_class.baud_rate
    for _, device_class in LIDAR_MODELS.values()
}
