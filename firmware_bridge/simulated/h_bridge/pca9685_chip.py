"""A PCA9685 at the level of its registers, after NXP's data sheet."""

MODE1 = 0x00
MODE2 = 0x01
LED0_ON_L = 0x06
LED15_OFF_H = 0x45
ALL_LED_ON_L = 0xFA
PRE_SCALE = 0xFE
TEST_MODE = 0xFF
RESTART = 0x80
EXTCLK = 0x40
AI = 0x20
SLEEP = 0x10
INVRT = 0x10
OUTDRV = 0x04
FULL = 0x10
MIN_PRE_SCALE = 3
CHANNEL_COUNT = 16
STEP_COUNT = 4096
POWER_ON_MODE_REGISTERS = bytes([0x11, 0x04, 0xE2, 0xE4, 0xE8, 0xE0])
POWER_ON_PRE_SCALE = 0x1E


class Pca9685Chip:
    """The chip as it powers up: asleep, without auto-increment, with every output fully off.

    Args:
        violations: Receives a description of each write that the data sheet forbids.
    """

    def __init__(self, violations: list[str]) -> None:
        self.registers = bytearray(TEST_MODE + 1)
        self.registers[:LED0_ON_L] = POWER_ON_MODE_REGISTERS
        self.registers[LED0_ON_L : LED15_OFF_H + 1] = bytes([0, 0, 0, FULL]) * CHANNEL_COUNT
        self.registers[PRE_SCALE] = POWER_ON_PRE_SCALE
        self._violations = violations
        self._pointer = 0

    @property
    def frequency_hz(self) -> float:
        return 25e6 / STEP_COUNT / (self.registers[PRE_SCALE] + 1)

    def write_bytes(self, data: bytes) -> None:
        """Process a write transfer, whose first byte selects the register."""
        self._pointer = data[0]
        for value in data[1:]:
            self._write_register(self._pointer, value)
            self._advance_pointer()

    def read_bytes(self, size: int) -> bytes:
        data = bytearray()
        for _ in range(size):
            data.append(self.registers[self._pointer])
            self._advance_pointer()
        return bytes(data)

    def get_duty(self, channel: int) -> float:
        """Return the fraction of the time for which the output drives its wire high."""
        mode1, mode2 = self.registers[:2]
        # There is no PWM without a clock or before a restart, and an open drain is never high.
        if mode1 & (SLEEP | RESTART | EXTCLK) or not mode2 & OUTDRV:
            return 0.0
        start = LED0_ON_L + 4 * channel
        on_low, on_high, off_low, off_high = self.registers[start : start + 4]
        if off_high & FULL:
            duty = 0.0
        elif on_high & FULL:
            duty = 1.0
        else:
            step_count = (off_high - on_high << 8) + off_low - on_low
            if step_count == 0:
                self._violations.append(f"channel {channel} has equal on and off counts")
            duty = step_count % STEP_COUNT / STEP_COUNT
        return 1 - duty if mode2 & INVRT else duty

    def _advance_pointer(self) -> None:
        if self.registers[MODE1] & AI:
            is_last = self._pointer in (LED15_OFF_H, PRE_SCALE, TEST_MODE)
            self._pointer = 0 if is_last else self._pointer + 1

    def _write_register(self, register: int, value: int) -> None:
        registers = self.registers
        if register == MODE1:
            self._write_mode1(value)
        elif register < LED0_ON_L:
            registers[register] = value
        elif register <= LED15_OFF_H:
            is_high_byte = register % 2 == 1
            registers[register] = value & 0x1F if is_high_byte else value
            if not registers[MODE1] & SLEEP:
                registers[MODE1] &= ~RESTART
        elif ALL_LED_ON_L <= register < PRE_SCALE:
            for channel in range(CHANNEL_COUNT):
                self._write_register(LED0_ON_L + 4 * channel + register - ALL_LED_ON_L, value)
        elif register != PRE_SCALE:
            self._violations.append(f"a write to the reserved register {register:#x}")
        elif registers[MODE1] & SLEEP:
            registers[PRE_SCALE] = max(value, MIN_PRE_SCALE)
        else:
            self._violations.append("a write to PRE_SCALE while the chip is awake")

    def _write_mode1(self, value: int) -> None:
        old_value = self.registers[MODE1]
        # Writing 1 clears RESTART. Going to sleep with an active output sets it.
        restart = old_value & RESTART & ~value
        if value & SLEEP and any(map(self.get_duty, range(CHANNEL_COUNT))):
            restart = RESTART
        # EXTCLK can be set only in sleep, and only a reset clears it.
        external_clock = (old_value | (value if old_value & SLEEP else 0)) & EXTCLK
        self.registers[MODE1] = value & ~(RESTART | EXTCLK) | restart | external_clock
