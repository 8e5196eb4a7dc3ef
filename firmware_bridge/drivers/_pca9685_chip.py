"""The registers of NXP's PCA9685, a 16-channel PWM controller on I2C."""

import struct
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

CHANNEL_COUNT = 16
OSCILLATOR_HZ = 25_000_000
PERIOD_STEP_COUNT = 4096
MIN_PRESCALE = 3
MAX_PRESCALE = 255

MODE1_REGISTER = 0x00
MODE2_REGISTER = 0x01
FIRST_CHANNEL_REGISTER = 0x06
PRESCALE_REGISTER = 0xFE
MODE1_RESTART = 0x80
MODE1_AUTO_INCREMENT = 0x20
MODE1_SLEEP = 0x10
MODE2_TOTEM_POLE = 0x04

CHANNEL_STRUCT = struct.Struct("<HH")  # The steps at which the output turns on and off.
FULL_PERIOD_FLAG = 0x1000  # In either value. Fully off takes precedence over fully on.
MAX_CHANNELS_PER_BLOCK = 8  # An SMBus block holds 32 bytes.
MAX_STOP_ATTEMPT_COUNT = 5
MAX_READ_ATTEMPT_COUNT = 4


class I2cBus(Protocol):
    """The part of `smbus2.SMBus` that is used. A transfer that fails raises OSError."""

    def write_i2c_block_data(self, address: int, register: int, data: Sequence[int], /) -> None: ...
    def read_i2c_block_data(self, address: int, register: int, size: int, /) -> list[int]: ...
    def close(self) -> None: ...


class Pca9685:
    """Controls some of a chip's channels. The others, such as a kit's servos, are left alone.

    I2C has no checksum, and a brown-out resets the chip silently, so everything is read back.
    """

    def __init__(self, bus: I2cBus, *, address: int, channels: Iterable[int]) -> None:
        self._bus = bus
        self._address = address
        self._step_counts = dict.fromkeys(sorted(channels), 0)
        self._blocks: list[list[int]] = []
        for channel in self._step_counts:
            last_block = self._blocks[-1] if self._blocks else []
            if channel - 1 in last_block and len(last_block) < MAX_CHANNELS_PER_BLOCK:
                last_block.append(channel)
            else:
                self._blocks.append([channel])

    def configure(self, pwm_hz: float) -> None:
        """Set the frequency and wake the chip. Its outputs are valid 0.5 ms later."""
        prescale = round(OSCILLATOR_HZ / (PERIOD_STEP_COUNT * pwm_hz)) - 1
        prescale = min(max(prescale, MIN_PRESCALE), MAX_PRESCALE)
        if self._read(PRESCALE_REGISTER, 1) != [prescale]:
            self._write(MODE1_REGISTER, [MODE1_SLEEP])  # Otherwise the prescaler is read-only.
            self._write(PRESCALE_REGISTER, [prescale])
        self._write(MODE2_REGISTER, [MODE2_TOTEM_POLE])
        self._write(MODE1_REGISTER, [MODE1_AUTO_INCREMENT])
        if self._read(PRESCALE_REGISTER, 1) != [prescale]:
            raise OSError(f"the device at {self._address:#x} does not behave as a PCA9685")

    def set_duties(self, duties: Mapping[int, float]) -> None:
        """Set each channel's duty cycle, from 0 to 1. A block's outputs change together."""
        for block in self._blocks:
            for channel in block:
                self._step_counts[channel] = round(duties[channel] * PERIOD_STEP_COUNT)
            data = b"".join(_encode_channel(self._step_counts[channel]) for channel in block)
            self._write(_get_channel_register(block[0]), data)

    def turn_off(self) -> None:
        """Set each channel fully off. One byte at a time, this works in every mode.

        Motors make a bus noisy, and a corrupt write can turn on any channel. So only the channels
        that do not read as off are written, and all are read again after the last write.
        """
        self._step_counts = dict.fromkeys(self._step_counts, 0)
        registers = [
            _get_channel_register(channel) + CHANNEL_STRUCT.size - 1
            for channel in self._step_counts
        ]
        last_error = OSError(f"the device at {self._address:#x} does not behave as a PCA9685")
        for _ in range(MAX_STOP_ATTEMPT_COUNT):
            pending_registers = [register for register in registers if not self._is_off(register)]
            if not pending_registers:
                return
            for register in pending_registers:
                try:
                    self._write(register, [FULL_PERIOD_FLAG >> 8])
                except TimeoutError:
                    raise
                except OSError as error:
                    last_error = error
        raise last_error

    def verify_registers(self) -> None:
        """Raise OSError unless the modes and the duty cycles are those that were written."""
        mode1, mode2 = self._read(MODE1_REGISTER, 2)
        is_intact = (mode1 & ~MODE1_RESTART, mode2) == (MODE1_AUTO_INCREMENT, MODE2_TOTEM_POLE)
        for block in self._blocks:
            data = self._read(_get_channel_register(block[0]), len(block) * CHANNEL_STRUCT.size)
            step_counts = [
                _decode_channel(*steps) for steps in CHANNEL_STRUCT.iter_unpack(bytes(data))
            ]
            is_intact &= step_counts == [self._step_counts[channel] for channel in block]
        if not is_intact:
            raise OSError("the PCA9685 has reset, or noise or another program has changed it")

    def _is_off(self, off_high_register: int) -> bool:
        """Return False also if the register cannot be read."""
        for _ in range(MAX_READ_ATTEMPT_COUNT):
            try:
                if self._read(off_high_register, 1) == [FULL_PERIOD_FLAG >> 8]:
                    return True
            except TimeoutError:  # The bus is stuck, and every further transfer would block.
                raise
            except OSError:
                continue
        return False

    def _write(self, register: int, data: Sequence[int]) -> None:
        self._bus.write_i2c_block_data(self._address, register, list(data))

    def _read(self, register: int, size: int) -> list[int]:
        return self._bus.read_i2c_block_data(self._address, register, size)


def _get_channel_register(channel: int) -> int:
    return FIRST_CHANNEL_REGISTER + channel * CHANNEL_STRUCT.size


def _encode_channel(step_count: int) -> bytes:
    if step_count == PERIOD_STEP_COUNT:
        return CHANNEL_STRUCT.pack(FULL_PERIOD_FLAG, 0)
    # The data sheet forbids equal on and off steps, so zero needs the flag too.
    return CHANNEL_STRUCT.pack(0, step_count or FULL_PERIOD_FLAG)


def _decode_channel(on_step: int, off_step: int) -> int:
    if off_step & FULL_PERIOD_FLAG:
        return 0
    if on_step & FULL_PERIOD_FLAG:
        return PERIOD_STEP_COUNT
    return (off_step - on_step) % PERIOD_STEP_COUNT
