"""The outcome of an episode, and the summary of many."""

import math
import statistics
from collections import Counter
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from edge.sim.episode_options import Scenario, SensorSet
from edge.sim.world.world import Contact, ContactKind

SUCCESS_RADIUS_M = 0.5
ARRIVED = "arrived"


class CommandResult(Struct, frozen=True, kw_only=True):
    """What came of one command.

    Attributes:
        outcome: "arrived", "followed", or the reason why the robot refused or stopped.
        error_m: From the robot's center to the intended spot at the end. None is a miss of any
            size: the robot did not set off.
        first_target_error_m: The error of the target with which the robot set off.
    """

    command: str
    outcome: str
    error_m: float | None = None
    first_target_error_m: float | None = None

    @property
    def is_success(self) -> bool:
        return self.error_m is not None and self.error_m <= SUCCESS_RADIUS_M


class EpisodeResult(Struct, frozen=True, kw_only=True):
    """One line of `yonder simulate --json`. docs/simulator.md describes the fields."""

    seed: int
    scenario: Scenario
    sensors: SensorSet
    is_success: bool
    outcome: str
    error_m: float | None
    commands: tuple[CommandResult, ...]
    contacts: tuple[Contact, ...]
    min_person_gap_m: float
    has_followed_wrong_person: bool
    has_bystander_stepped_in: bool
    is_user_casual: bool
    user_height_m: float
    duration_s: float


def compute_median_error_m(errors_m: Sequence[float | None]) -> float:
    """Return the median, in which None counts as infinite."""
    return statistics.median(math.inf if error_m is None else error_m for error_m in errors_m)


def summarize_episodes(results: Sequence[EpisodeResult]) -> dict[str, Any]:
    """Return the last line of `yonder simulate --json`."""
    contact_counts = Counter(contact.kind for result in results for contact in result.contacts)
    return {
        "episode_count": len(results),
        "success_rate": statistics.fmean(result.is_success for result in results),
        "median_error_m": compute_median_error_m([result.error_m for result in results]),
        "contact_count": contact_counts.total(),
        "person_contact_count": contact_counts[ContactKind.PERSON],
        "wrong_person_count": sum(result.has_followed_wrong_person for result in results),
        "outcomes": dict(Counter(result.outcome for result in results).most_common()),
    }
