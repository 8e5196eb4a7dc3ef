"""Cuts windows from real series of facial action units around a robot's errors, at 3 Hz."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge.common.arrays import Array
from edge.throwing.filters import resample_linear
from tests.support.throw_data import ERROR_RESPONSE_DIRECTORY

WINDOW_ROW_COUNT = 30
CONFIDENCE_COLUMN = 1
LEADING_COLUMN_COUNT = 2  # these are not action units
NEUTRAL_WINDOW_STRIDE = 5
MAX_NEUTRAL_WINDOW_COUNT = 16
# Rows from the start of a window to the onset of its reaction. The first is that of a test window.
REACTION_LEAD_ROW_COUNTS = np.array([3, *range(-4, 11)])
SLIDING_WINDOW_STRIDE = 9
# A sliding window has a reaction if it contains this many rows of one.
MIN_REACTION_ROW_COUNT = 3
# The neutral face is the mean of up to this many rows before a window. It uses no label.
BASELINE_ROW_COUNT = 90
MIN_TRACKING_CONFIDENCE = 0.5


class Series(NamedTuple):
    person: str
    action_units: Array
    confidences: Array
    reaction_rows: range  # empty if the person did not react


@dataclass(frozen=True, kw_only=True)
class Windows:
    """Ten-second windows, with one element per window in each array.

    Attributes:
        inputs_by_name: Arrays of shape (window, row, channel), by the name of their preprocessing.
        is_test: Of aligned windows, a series has two test windows, so that the test set is balanced
            as throws are: one from a second before its reaction, and a random one without it.
    """

    inputs_by_name: dict[str, Array]
    has_reaction: Array
    people: Array
    is_test: Array


def load_windows() -> dict[str, Windows]:
    """Return the windows that are aligned to the reactions, and those that slide over all rows."""
    rng = np.random.default_rng(0)
    all_series = list(_iter_series())
    return {
        "aligned": _cut_windows([(one, _list_aligned_starts(one, rng)) for one in all_series]),
        "sliding": _cut_windows([(one, _list_sliding_starts(one)) for one in all_series]),
    }


def _iter_series() -> Iterator[Series]:
    for labels_path in sorted(ERROR_RESPONSE_DIRECTORY.rglob("*_Labels_React.csv")):
        for label in csv.DictReader(labels_path.read_text("utf-8-sig").splitlines()):
            path = labels_path.parent / label["Filename"]
            table = np.nan_to_num(np.genfromtxt(path, delimiter=",", skip_header=1), copy=False)
            yield Series(
                person=path.parent.name + re.findall(r"\d+", path.stem)[0],
                action_units=table[:, LEADING_COLUMN_COUNT:],
                confidences=table[:, CONFIDENCE_COLUMN],
                reaction_rows=range(int(label["Start React"]), int(label["End React"])),
            )


def _list_aligned_starts(series: Series, rng: np.random.Generator) -> list[tuple[int, bool, bool]]:
    """Return each window's first row, whether it has a reaction, and whether it is for testing."""
    reaction = series.reaction_rows
    last_start = len(series.action_units) - WINDOW_ROW_COUNT
    neutral_starts = rng.permutation(
        [
            start
            for start in range(0, last_start, NEUTRAL_WINDOW_STRIDE)
            if start + WINDOW_ROW_COUNT < reaction.start or start > reaction.stop
        ]
    )
    if reaction.stop == 0 or len(neutral_starts) == 0:
        return []
    starts_by_has_reaction = {
        False: neutral_starts[:MAX_NEUTRAL_WINDOW_COUNT],
        True: np.clip(reaction.start - REACTION_LEAD_ROW_COUNTS, 0, last_start),
    }
    return [
        (start, has_reaction, rank == 0)
        for has_reaction, starts in starts_by_has_reaction.items()
        for rank, start in enumerate(starts)
    ]


def _list_sliding_starts(series: Series) -> list[tuple[int, bool, bool]]:
    reaction = series.reaction_rows
    starts = np.arange(0, len(series.action_units) - WINDOW_ROW_COUNT, SLIDING_WINDOW_STRIDE)
    overlaps = (starts + WINDOW_ROW_COUNT).clip(max=reaction.stop) - starts.clip(reaction.start)
    return [
        (start, overlap >= MIN_REACTION_ROW_COUNT, True)
        for start, overlap in zip(starts, overlaps, strict=True)
    ]


def _cut_windows(starts_by_series: list[tuple[Series, list[tuple[int, bool, bool]]]]) -> Windows:
    inputs = []
    labels = []
    for series, starts in starts_by_series:
        rows = np.arange(len(series.action_units))
        is_tracked = series.confidences[:, None] > MIN_TRACKING_CONFIDENCE
        filled = resample_linear(rows, np.where(is_tracked, series.action_units, np.nan), rows)
        # The data has no head pose. A head that turns or moves lowers the tracker's confidence,
        # and changes all action units at once.
        changes = np.abs(np.diff(filled, axis=0, prepend=filled[:1])).mean(1)
        motion = np.column_stack([series.confidences, changes])
        for start, has_reaction, is_test in starts:
            window = slice(start, start + WINDOW_ROW_COUNT)
            earlier = slice(max(start - BASELINE_ROW_COUNT, 0), start + 1)
            relative = filled[window] - filled[earlier].mean(0)
            with_motion = np.hstack([relative, motion[window] - motion[earlier].mean(0)])
            inputs.append((series.action_units[window], relative, with_motion))
            labels.append((has_reaction, series.person, is_test))
    has_reactions, people, are_test = map(np.array, zip(*labels, strict=True))
    arrays = [np.array(windows, np.float32) for windows in zip(*inputs, strict=True)]
    return Windows(
        inputs_by_name=dict(zip(("raw", "baseline", "baseline and motion"), arrays, strict=True)),
        has_reaction=has_reactions,
        people=people,
        is_test=are_test,
    )
