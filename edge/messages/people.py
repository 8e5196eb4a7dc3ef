"""What the person tracker takes from a frame, and what it reports."""

from typing import NamedTuple

from msgspec import Struct

from firmware_bridge.geometry import Point

# Blue, green and red, from 0 to 255.
type Color = tuple[int, int, int]


class PersonAppearance(Struct, frozen=True, kw_only=True):
    """How one person looks in one frame. A value that the frame does not show is None.

    Attributes:
        lower_color: Of the clothing just below the hips.
        upper_color: Of the clothing at the chest.
        height_m: The standing height that corresponds to the reported position.
    """

    lower_color: Color | None = None
    upper_color: Color | None = None
    height_m: float | None = None


class Stance(NamedTuple):
    """Where the user stood when they were last seen pointing, as estimated at that time."""

    camera_position: Point
    user_position: Point
    range_factor: float

    def correct_range(self, range_factor: float) -> Point:
        """Return that position for a later `range_factor`, even if the user has moved."""
        camera = complex(*self.camera_position)
        user = camera + (complex(*self.user_position) - camera) * range_factor / self.range_factor
        return user.real, user.imag


class TrackedPerson(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One person, in the odometry frame. Times are `time.monotonic()`.

    Attributes:
        person_id: Not reused while the service runs.
        uncertainty_m: The standard deviation of `position` along its least certain axis.
        last_seen_time_s: When any sensor last detected the person.
        is_visible: False for a person who is only remembered.
        height_m: None until lidar, depth or parallax has given the true range.
        range_factor: The true range divided by the one that the camera reports.
        keep_clear_positions: Other points where the person may be now, or will soon be.
        is_confirmed: The camera has confirmed a person, as opposed to a picture or a moving object.
        ambiguous_since_s: Since when the track may have been swapped with another, if it may.
    """

    person_id: int
    position: Point
    velocity_mps: Point
    uncertainty_m: float
    last_seen_time_s: float
    is_visible: bool
    height_m: float | None = None
    range_factor: float = 1.0
    keep_clear_positions: tuple[Point, ...] = ()
    is_confirmed: bool = False
    ambiguous_since_s: float | None = None


class TrackedPeople(Struct, frozen=True, kw_only=True, tag="People"):
    """Everybody whom the tracker sees or remembers, after a frame or a lidar scan."""

    time_s: float
    people: tuple[TrackedPerson, ...]
