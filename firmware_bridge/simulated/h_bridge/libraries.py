"""Puts the simulated hardware under the real gpiozero and smbus2, for the rest of a process."""

import sys
from typing import Any

from smbus2 import smbus2

from firmware_bridge.simulated.h_bridge import lgpio
from firmware_bridge.simulated.h_bridge.connections import SocketConnection

# From the kernel's i2c-dev.h and i2c.h.
I2C_SLAVE = 0x0703
I2C_FUNCS = 0x0705
I2C_SMBUS = 0x0720
I2C_SMBUS_READ = 1
I2C_SMBUS_I2C_BLOCK_DATA = 8

_clients_by_fd: dict[int, tuple[SocketConnection, int]] = {}  # With the selected address.


def install_lgpio() -> None:
    """Replace lgpio, also where gpiozero has imported it, so that no real pin can be driven."""
    sys.modules["lgpio"] = lgpio
    if backend := sys.modules.get("gpiozero.pins.lgpio"):
        vars(backend)["lgpio"] = lgpio


def install_libraries() -> None:
    """Replace lgpio, and the system call through which smbus2 reaches the kernel."""
    install_lgpio()
    vars(smbus2)["ioctl"] = _handle_i2c_ioctl


def _handle_i2c_ioctl(fd: int, request: int, argument: Any) -> None:
    if request == I2C_FUNCS:
        return
    if request == I2C_SLAVE:
        if fd in _clients_by_fd:  # The descriptor has been closed and reused.
            _clients_by_fd.pop(fd)[0].close()
        _clients_by_fd[fd] = (SocketConnection(), argument)
        return
    if request != I2C_SMBUS or argument.size != I2C_SMBUS_I2C_BLOCK_DATA:
        raise NotImplementedError(f"the simulated I2C bus lacks the request {request:#x}")
    connection, address = _clients_by_fd[fd]
    block = argument.data.contents.block  # The size, then the data.
    size = block[0]
    if argument.read_write == I2C_SMBUS_READ:
        block[1 : size + 1] = connection.read_i2c_block_data(address, argument.command, size)
    else:
        connection.write_i2c_block_data(address, argument.command, block[1 : size + 1])
