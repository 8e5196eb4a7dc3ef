"""The interface through which the bridge reads a planar range sensor."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:  # A bridge without sensors does not import NumPy.
    from firmware_bridge.arrays import Array


@dataclass(frozen=True, kw_only=True)
class Sweep:
    """One revolution of a sensor, in its own frame and in the order of measurement.

    Attributes:
        angles_rad: Counterclockwise from the sensor's zero angle, seen from its top.
        ranges_m: 0, NaN or infinity where there was no return.
        start_time_s: The monotonic time of the first measurement.
        end_time_s: The monotonic time of the last measurement.
    """

    angles_rad: "Array"
    ranges_m: "Array"
    start_time_s: float
    end_time_s: float


class ScanSource(Protocol):
    """A sensor that delivers sweeps. It reports failures through `fault`, and recovers itself."""

    @property
    def fault(self) -> str | None:
        """Why there are no sweeps, with the remedy, if that is known."""
        ...

    def read_sweeps(self, now_s: float) -> list[Sweep]:
        """Return the sweeps completed since the previous call, oldest first, without blocking."""
        ...

    def close(self) -> None:
        """Release the sensor."""
        ...
