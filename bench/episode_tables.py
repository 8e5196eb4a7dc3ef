"""The tables of `bench.episodes`."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from bench.tables import print_table
from edge.sim.episode_options import Scenario, SensorSet
from edge.sim.episodes.results import (
    ARRIVED,
    CommandResult,
    EpisodeResult,
    compute_median_error_m,
)
from edge.sim.world.world import ContactKind

# By scenario, sensor set and the variant's name.
type Results = Mapping[tuple[Scenario, SensorSet, str], Sequence[EpisodeResult]]
type Row = dict[str, object]

DEFAULT_VARIANT = "default"
LISTED_OUTCOME_COUNT = 4
MAX_CHILD_HEIGHT_M = 1.475


def print_episode_tables(results: Results) -> None:
    """Print each table for which `results` has episodes."""
    tables = {
        "Go there": _build_accuracy_rows(results),
        "By user": _build_user_rows(results),
        "The same episodes with another estimate": _build_variant_rows(results),
        "After one correction": _build_correction_rows(results),
        "Contacts": _build_contact_rows(results),
        "Three commands in a 4 x 4 m room": _build_chain_rows(results),
        "Following": _build_following_rows(results),
    }
    for title, row_iterator in tables.items():
        if rows := list(row_iterator):
            print_table(rows, title)


def _select(results: Results, scenario: Scenario) -> dict[SensorSet, Sequence[EpisodeResult]]:
    return {
        sensors: episodes
        for (key_scenario, sensors, variant), episodes in results.items()
        if key_scenario is scenario and variant == DEFAULT_VARIANT
    }


def _format_share(flags: Iterable[bool]) -> str:
    flags = list(flags)
    return f"{sum(flags)} ({sum(flags) / len(flags):.0%})"


def _format_median(errors_m: Iterable[float | None]) -> str:
    median_m = compute_median_error_m(list(errors_m))
    return f"{median_m:.2f} m" if math.isfinite(median_m) else "refused"


def _format_outcomes(outcomes: Iterable[str]) -> str:
    counts = Counter(outcomes).most_common(LISTED_OUTCOME_COUNT)
    return ", ".join(f"`{outcome}` {count}" for outcome, count in counts)


def _describe_commands(commands: Sequence[CommandResult]) -> Row:
    return {
        "Episodes": len(commands),
        "Within 0.5 m": _format_share(command.is_success for command in commands),
        "Median miss": _format_median(command.error_m for command in commands),
        "Refused": sum(command.error_m is None for command in commands),
    }


def _get_first_commands(episodes: Iterable[EpisodeResult]) -> list[CommandResult]:
    return [episode.commands[0] for episode in episodes]


def _build_accuracy_rows(results: Results) -> Iterable[Row]:
    for sensors, episodes in _select(results, Scenario.GO).items():
        commands = _get_first_commands(episodes)
        yield {
            "Sensors": sensors,
            **_describe_commands(commands),
            "Most frequent failures to arrive": _format_outcomes(
                command.outcome for command in commands if command.outcome != ARRIVED
            ),
        }


def _build_user_rows(results: Results) -> Iterable[Row]:
    for sensors, episodes in _select(results, Scenario.GO).items():
        groups: dict[str, list[EpisodeResult]] = {}
        for episode in episodes:
            group = "casual adult" if episode.is_user_casual else "careful adult"
            is_child = episode.user_height_m < MAX_CHILD_HEIGHT_M
            groups.setdefault("child" if is_child else group, []).append(episode)
        for group, members in sorted(groups.items()):
            commands = _get_first_commands(members)
            yield {"Sensors": sensors, "User": group, **_describe_commands(commands)}


def _build_variant_rows(results: Results) -> Iterable[Row]:
    defaults = _select(results, Scenario.GO)
    for (_, sensors, variant), episodes in results.items():
        if variant == DEFAULT_VARIANT or sensors not in defaults:
            continue
        seeds = {episode.seed for episode in episodes}
        paired = _describe_commands(
            _get_first_commands(episode for episode in defaults[sensors] if episode.seed in seeds)
        )
        yield {
            "Sensors": sensors,
            "Variant": variant,
            **_describe_commands(_get_first_commands(episodes)),
            "Default, same seeds": f"{paired['Within 0.5 m']}, {paired['Median miss']}",
        }


def _build_correction_rows(results: Results) -> Iterable[Row]:
    for sensors, episodes in _select(results, Scenario.CORRECTION).items():
        corrections = [command for episode in episodes for command in episode.commands[1:]]
        gestures = [command for command in corrections if command.command == "go"]
        nudges = [command for command in corrections if command.command != "go"]
        row = {"Sensors": sensors, **_describe_commands([e.commands[-1] for e in episodes])}
        for name, commands in (("Nudges", nudges), ("Second gestures", gestures)):
            median = commands and _format_median(command.error_m for command in commands)
            row[f"{name}; median miss"] = f"{len(commands)}; {median}" if commands else 0
        yield row


def _build_contact_rows(results: Results) -> Iterable[Row]:
    for (scenario, sensors, variant), episodes in results.items():
        if variant != DEFAULT_VARIANT:
            continue
        contact_counts = Counter(
            kind for episode in episodes for kind in {contact.kind for contact in episode.contacts}
        )
        tested_count = sum(
            episode.has_bystander_stepped_in
            if scenario is Scenario.STEPPING
            else scenario is Scenario.FOLLOW or episode.commands[0].error_m is not None
            for episode in episodes
        )
        has_one_target = scenario not in (Scenario.FOLLOW, Scenario.CHAIN, Scenario.CORRECTION)
        yield {
            "Scenario": scenario,
            "Sensors": sensors,
            "Episodes": len(episodes),
            "Tested": tested_count,
            **{kind.capitalize(): contact_counts[kind] for kind in ContactKind},
            "Nearest to a foot": f"{min(episode.min_person_gap_m for episode in episodes):.2f} m",
            "Within 0.5 m": _format_share(e.is_success for e in episodes) if has_one_target else "",
        }


def _build_chain_rows(results: Results) -> Iterable[Row]:
    for sensors, episodes in _select(results, Scenario.CHAIN).items():
        commands = [command for episode in episodes for command in episode.commands]
        yield {
            "Sensors": sensors,
            "Episodes": len(episodes),
            "All three within 0.5 m": _format_share(episode.is_success for episode in episodes),
            "All three arrived": _format_share(
                all(command.outcome == ARRIVED for command in episode.commands)
                for episode in episodes
            ),
            "Commands within 0.5 m": _format_share(command.is_success for command in commands),
            "Most frequent failures to arrive": _format_outcomes(
                command.outcome for command in commands if command.outcome != ARRIVED
            ),
        }


def _build_following_rows(results: Results) -> Iterable[Row]:
    for sensors, episodes in _select(results, Scenario.FOLLOW).items():
        yield {
            "Sensors": sensors,
            "Episodes": len(episodes),
            "Finished": _format_share(episode.is_success for episode in episodes),
            "Wrong person": sum(episode.has_followed_wrong_person for episode in episodes),
            "Other endings": _format_outcomes(e.outcome for e in episodes if not e.is_success),
        }
