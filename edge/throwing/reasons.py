"""Why a watcher has no throw to report. This module loads without NumPy."""

from enum import StrEnum


class NoThrowReason(StrEnum):
    """The first stage of throw detection that has not succeeded, in pipeline order."""

    NO_THROWER = "no_thrower"
    NO_SWING = "no_swing"
    NO_FLIGHT = "no_flight"
    NOT_FROM_HAND = "not_from_hand"
    NO_FREE_FALL = "no_free_fall"

    @property
    def stage_index(self) -> int:
        """How many stages have succeeded."""
        return list(NoThrowReason).index(self)

    @property
    def message(self) -> str:
        """The explanation that is shown to the user."""
        return _MESSAGES[self]


_MESSAGES = {
    NoThrowReason.NO_THROWER: "nobody is in view; show the thrower from the knees to a raised hand",
    NoThrowReason.NO_SWING: "no arm swung at chest height or above; throw overarm",
    NoThrowReason.NO_FLIGHT: (
        "an arm swung, but no ball flew from it; show at least four frames of the flight, against "
        "a background of another color, and check any [throw] ball_colour"
    ),
    NoThrowReason.NOT_FROM_HAND: (
        "an object moved past the thrower, but it did not come from a hand; "
        "show the throwing arm to the camera"
    ),
    NoThrowReason.NO_FREE_FALL: (
        "an object left a hand, but it did not fall as a thrown ball does; show more of the "
        "flight, and for a video that is slowed down or sped up, give the capture rate as --fps"
    ),
}
