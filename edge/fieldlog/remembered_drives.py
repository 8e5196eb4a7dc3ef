"""Finds the entries after an erased span that still hold the positions of a drive within it.

A task's first /decision entry has the state `memory`, whose `last_drive` says where the robot and
the people were on the previous drive, however long ago that was.
"""

import contextlib
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from edge.errors import InputError
from edge.fieldlog.entries import Entry, TimeSpan, Topic
from edge.fieldlog.reader import read_entries


class _Memory(msgspec.Struct):
    last_drive: Any = None


class _Step(msgspec.Struct):
    memory: _Memory | None = None


def find_remembering_entries(files: Sequence[Path], time_span: TimeSpan) -> set[Entry]:
    """Return the entries whose `last_drive` is still what it was at the end of `time_span`.

    There are none unless a task ran within the span. `files` are in the order of recording.
    """
    entries: set[Entry] = set()
    if time_span.end_ns == math.inf:
        return entries
    is_first_task_after_span = False
    erased_drive = None
    for entry in _read_decision_entries(files):
        if time_span.overlaps(entry.time_span):
            is_first_task_after_span = True
        elif (is_first_task_after_span or erased_drive) and (memory := _decode_memory(entry)):
            if is_first_task_after_span or memory.last_drive == erased_drive:
                erased_drive = memory.last_drive
            else:
                erased_drive = None
            is_first_task_after_span = False
            if erased_drive:
                entries.add(entry)
    return entries


def remove_memory(entry: Entry) -> Entry:
    """Return a /decision entry without `memory`. A replay skips the task that it starts."""
    step = msgspec.json.decode(entry.data, type=dict[str, msgspec.Raw])
    del step["memory"]
    return entry._replace(data=msgspec.json.encode(step))


def _read_decision_entries(files: Sequence[Path]) -> Iterator[Entry]:
    for path in files:
        # The erasure itself reports damage, and the files that it cannot read.
        with contextlib.suppress(InputError, OSError):
            entries = read_entries(path, on_damage=lambda path, damage: None)
            yield from (entry for entry in entries if entry.topic == Topic.DECISION)


def _decode_memory(entry: Entry) -> _Memory | None:
    try:
        return msgspec.json.decode(entry.data, type=_Step).memory
    except (ValueError, RecursionError):
        return None
