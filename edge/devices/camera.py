"""The protocol that every camera backend implements."""

from typing import Protocol

from edge.common.images import Frame
from edge.geometry.lens import Lens as Lens

FRAME_RATE_HZ = 30
FIRST_FRAME_TIMEOUT_S = 4.0  # many cameras take more than a second to start
FRAME_TIMEOUT_S = 1.0


class Camera(Protocol):
    """A source of timestamped frames.

    Attributes:
        is_live: The image changes when the robot moves. False for a file.
    """

    is_live: bool

    @property
    def lens(self) -> Lens | None:
        """The camera's own intrinsic parameters, or None if it does not report them."""

    def read_frame(self, not_before_s: float, *, full_resolution: bool = False) -> Frame:
        """Block until a frame is available, and return it.

        Args:
            not_before_s: The earliest acceptable capture time, by `time.monotonic()`.
            full_resolution: Return the sensor's resolution instead of the configured one, if the
                camera can do so without being reconfigured.

        Raises:
            DeviceError: The camera has stopped delivering frames.
        """

    def close(self) -> None:
        """Release the device, so that it can be opened again."""
