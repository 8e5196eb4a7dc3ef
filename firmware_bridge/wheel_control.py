"""Wheel speed control on the host, for bases that are driven by motor power."""

import math

# The integral term corrects this fraction of a speed error per second. The feedback is about
# 0.1 s old, so a much faster loop would oscillate.
CORRECTION_RATE_PER_S = 3.0
# A wheel that shows no motion over this much commanded travel is held by friction. Its power
# then rises at the faster breakaway gain, so that it starts before the gate reports a stall.
STUCK_TRAVEL_M = 0.015
BREAKAWAY_POWER_PER_M = 8.0


class WheelPowerController:
    """Computes one motor's power from a feedforward model and the integral of the travel error.

    Without calls to `record_travel` it is open-loop.

    Args:
        full_speed_mps: The wheel's approximate speed at full power.
        friction_power: The fraction of full power that only overcomes friction.

    Attributes:
        silent_travel_m: The travel that has been commanded since the encoder last moved.
    """

    def __init__(self, *, full_speed_mps: float, friction_power: float) -> None:
        self._full_speed_mps = full_speed_mps
        self._friction_power = friction_power
        self.reset_state()

    def reset_state(self) -> None:
        """Discard the integral, so that a stall does not make the next trip start too fast."""
        self.speed_mps = 0.0
        self._power_correction = 0.0  # Added to the power's magnitude in either direction.
        self.silent_travel_m = 0.0

    @property
    def power(self) -> float:
        """The signed fraction of full power, from -1 to 1, that gives `speed_mps`."""
        if self.speed_mps == 0:
            return 0.0
        return math.copysign(self._feedforward_power + self._limit_correction(), self.speed_mps)

    def record_travel(self, travel_m: float, elapsed_s: float, *, has_encoder_moved: bool) -> None:
        """Update the integral with the signed `travel_m` measured over the last `elapsed_s`."""
        if self.speed_mps == 0:
            return
        commanded_m = abs(self.speed_mps) * elapsed_s
        shortfall_m = commanded_m - travel_m * math.copysign(1, self.speed_mps)
        self.silent_travel_m += commanded_m
        if has_encoder_moved:
            self.silent_travel_m = 0
        if self.silent_travel_m > STUCK_TRAVEL_M:
            self._power_correction += BREAKAWAY_POWER_PER_M * commanded_m
        else:
            self._power_correction += CORRECTION_RATE_PER_S * shortfall_m / self._full_speed_mps
        self._power_correction = self._limit_correction()

    @property
    def _feedforward_power(self) -> float:
        speed_ratio = min(abs(self.speed_mps) / self._full_speed_mps, 1)
        return self._friction_power + speed_ratio * (1 - self._friction_power)

    def _limit_correction(self) -> float:
        """Return the correction, limited so that the power's magnitude stays from 0 to 1."""
        feedforward_power = self._feedforward_power
        return min(max(self._power_correction, -feedforward_power), 1 - feedforward_power)
