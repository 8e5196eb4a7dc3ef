"""The result of reading one throw, as plain values. This module loads without NumPy."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct, field


class Reaction(StrEnum):
    """Whether the thrower's facial reaction indicates that the ball went where it was aimed."""

    CONGRUENT = "congruent"
    INCONGRUENT = "incongruent"
    UNKNOWN = "unknown"  # no frontal face of sufficient size was visible


class ThrowSummary(Struct, frozen=True, kw_only=True):
    """The keys of `yonder throw read --json` and of the `throw` event.

    Zones are numbered 1 to 9 in reading order, as the thrower sees the grid. Lists of
    probabilities have one element per zone, in that order.

    Attributes:
        throw_frame: Index of the first frame in which the ball is clear of the hand.
        throw_time_s: Timestamp of that frame.
        arm: The thrower's own left or right arm.
        ball: (frame index, x, y) of the ball's center in each frame, in pixels.
        ball_radius_px: The ball's radius in the throw frame.
        ball_colour: The color that was tracked, as "#rrggbb".
        thrower: The thrower's position (x ahead, y left) in the robot frame, in meters.
        message: The outcome and the intent as one sentence.
        outcome: The zone that the ball most probably hit, or None if it missed the grid.
        outcome_probabilities: Probability that the ball hit each zone.
        off_grid_probability: Probability that the ball missed the grid.
        reaction: The classification of the thrower's face after the throw.
        mistake_probability: Posterior probability that the outcome differs from the intent.
        intent: The zone that the thrower most probably aimed at.
        intent_probabilities: Posterior probability that each zone was aimed at.
        intent_by_paper_rule: The intent by the published decision rule, for comparison.
        release_speed_mps: The ball's speed as it left the hand. None only in a log of 0.1.0.
        release_angle_deg: The angle of its velocity above the horizontal, likewise.
    """

    throw_frame: int = field(name="throw_frame")
    throw_time_s: float = field(name="throw_time_s")
    arm: Literal["left", "right"] = field(name="arm")
    ball: list[tuple[int, float, float]] = field(name="ball")
    ball_radius_px: float = field(name="ball_radius_px")
    ball_colour: str = field(name="ball_colour")
    thrower: tuple[float, float] = field(name="thrower")
    message: str = field(name="message")
    outcome: int | None = field(name="outcome")
    outcome_probabilities: list[float] = field(name="outcome_probabilities")
    off_grid_probability: float = field(name="off_grid_probability")
    reaction: Reaction = field(name="reaction")
    mistake_probability: float = field(name="mistake_probability")
    intent: int = field(name="intent")
    intent_probabilities: list[float] = field(name="intent_probabilities")
    intent_by_paper_rule: int = field(name="intent_by_paper_rule")
    release_speed_mps: float | None = field(name="release_speed_mps", default=None)
    release_angle_deg: float | None = field(name="release_angle_deg", default=None)

    @property
    def intent_probability(self) -> float:
        """Posterior probability of the zone in `intent`."""
        return max(self.intent_probabilities)
