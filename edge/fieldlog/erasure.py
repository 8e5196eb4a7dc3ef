"""Erases a time span from log files, for `yonder log forget`."""

import errno
import logging
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from edge.fieldlog import erasure_markers, paths
from edge.fieldlog.clock import format_local_time, measure_clock_offset_ns
from edge.fieldlog.entries import NANOSECONDS_PER_SECOND, Entry, TimeSpan, Topic
from edge.fieldlog.log_file import FileKind, identify_file, open_log_file
from edge.fieldlog.mcap_format import get_message_time_span
from edge.fieldlog.reader import report_damage
from edge.fieldlog.remembered_drives import find_remembering_entries, remove_memory
from edge.fieldlog.rewrite import EntryEditor, overwrite_in_place, rewrite_file
from edge.fieldlog.scanner import Damage, DamageKind

logger = logging.getLogger(__name__)

# Pictures and sound carry their capture time, so entries are out of order by up to this much.
MAX_DISORDER_NS = 10 * NANOSECONDS_PER_SECOND
_NO_SPACE_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@dataclass
class ErasureResult:
    """What `erase_span` did.

    Attributes:
        entry_count: How many readable entries were erased.
        notes: Sentences on files that were left alone, and on erased damaged bytes.
        failures: Sentences on data that may remain in the span, each with a remedy.
    """

    entry_count: int = 0
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


@dataclass
class _FileContents:
    """What one file holds inside and outside the span to erase.

    Attributes:
        damage_spans: For each damaged chunk, the times between which its entries lie.
    """

    inside_count: int = 0
    outside_count: int = 0
    has_remembering_entry: bool = False
    damage_spans: dict[Damage, TimeSpan] = field(default_factory=dict)


def erase_span(log_paths: Sequence[Path], time_span: TimeSpan) -> ErasureResult:
    """Erase the entries in a span of Unix time, even from a file that a service is writing.

    Later tasks lose their record of a drive in the span. Any other file is not written to, nor is
    one that is not a field log of a version that this Yonder reads. A file in which only the /run
    header remains is deleted.

    Args:
        log_paths: Log files, and directories of them.
        time_span: The span to erase.

    Raises:
        InputError: One of `log_paths` holds no MCAP file.
    """
    result = ErasureResult()
    named_files = paths.find_log_files(log_paths)
    directories = {path.parent for path in named_files if paths.has_numbered_name(path)}
    since_boot = TimeSpan(measure_clock_offset_ns(), time.time_ns())
    may_be_in_memory = time_span.overlaps(since_boot)
    if may_be_in_memory:
        _notify_services(directories, time_span, result)
    # List the files again: a service may have started a new one before it saw the marker.
    files = [file for log_path in log_paths for file in paths.list_mcap_files(log_path)]
    remembering_entries = find_remembering_entries(files, time_span)
    # Newest first: on a full disk, deleting whole files then makes space for rewriting the oldest.
    for path in reversed(files):
        try:
            # Replacing a symbolic link would leave the entries in its target.
            real_path = path.resolve() if path.is_symlink() else path
            with paths.lock_directory(real_path.parent):
                _erase_from_file(real_path, time_span, remembering_entries, result)
        except FileNotFoundError:
            logger.debug("%s was deleted in the meantime", path)
        except OSError as error:
            remedy = "free some disk space" if error.errno in _NO_SPACE_ERRNOS else "correct that"
            result.failures.append(
                f"cannot erase from {path}: {error.strerror}; {remedy} and run the command again, "
                "or delete the file"
            )
    if result.entry_count and not may_be_in_memory:  # written before the system clock was set
        _notify_services(directories, time_span, result)
    return result


def _notify_services(directories: set[Path], time_span: TimeSpan, result: ErasureResult) -> None:
    for directory in directories:
        try:
            erasure_markers.write_marker(directory, time_span)
        except OSError as error:
            result.failures.append(
                f"cannot create a file in {directory}: {error.strerror}; if the robot is running, "
                "restart it, or it may log positions from the erased span again"
            )


def _erase_from_file(
    path: Path, time_span: TimeSpan, remembering_entries: set[Entry], result: ErasureResult
) -> None:
    kind = identify_file(path)
    if kind is FileKind.LATER_VERSION:
        result.failures.append(f"left {path} alone: it is {kind.value}; erase with that version")
        return
    if kind is not FileKind.FIELD_LOG:
        result.notes.append(f"Left {path} alone: it is {kind.value}.")
        return
    paths.delete_temporary_files(path.parent)  # they hold copies of entries
    contents = _survey_file(path, time_span, remembering_entries)
    removed_damage = set()
    for damage, damage_span in contents.damage_spans.items():
        if not time_span.overlaps(damage_span):
            continue
        if contents.inside_count or _has_entry_in_span(damage, damage_span, time_span):
            removed_damage.add(damage)
        else:
            result.failures.append(_describe_kept_damage(path, damage, damage_span))
    if not (contents.inside_count or removed_damage or contents.has_remembering_entry):
        return
    if contents.outside_count or len(removed_damage) < len(contents.damage_spans):
        edit_entry = partial(_edit_entry, time_span, remembering_entries)
        _remove_entries(path, edit_entry, removed_damage)
    else:
        path.unlink()
    result.entry_count += contents.inside_count
    if removed_damage:
        size = sum(damage.size for damage in removed_damage)
        result.notes.append(f"Erased {size} damaged bytes of {path} that may lie in the span.")


def _remove_entries(path: Path, edit_entry: EntryEditor, removed_damage: set[Damage]) -> None:
    try:
        rewrite_file(path, edit_entry, removed_damage)
    except OSError as error:
        if error.errno not in _NO_SPACE_ERRNOS:
            raise
        logger.info("no space for a copy of %s (%s); erasing in place", path, error.strerror)
        overwrite_in_place(path, edit_entry, removed_damage)


def _edit_entry(time_span: TimeSpan, remembering_entries: set[Entry], entry: Entry) -> Entry | None:
    if _is_in_span(entry, time_span):
        return None
    return remove_memory(entry) if entry in remembering_entries else entry


def _is_in_span(entry: Entry, time_span: TimeSpan) -> bool:
    return entry.topic != Topic.RUN and time_span.overlaps(entry.time_span)


def _survey_file(path: Path, time_span: TimeSpan, remembering_entries: set[Entry]) -> _FileContents:
    """Count a file's entries, and report its damage, and estimate the time span of each.

    Damage without times of its own lies between the readable chunks before and after it. At the
    ends of the file, the time in its name and its modification time stand in for those.
    """
    contents = _FileContents()
    previous_time_ns: float = paths.parse_start_time_ns(path)
    undated_damage: list[Damage] = []

    def assign_damage_spans(next_time_ns: float) -> None:
        start_ns = max(min(previous_time_ns, next_time_ns) - MAX_DISORDER_NS, 0)
        end_ns = max(previous_time_ns, next_time_ns) + MAX_DISORDER_NS
        contents.damage_spans |= dict.fromkeys(undated_damage, TimeSpan(start_ns, end_ns))
        undated_damage.clear()

    with open_log_file(path) as reader:
        for segment in reader.scan():
            if isinstance(segment, Damage):
                report_damage(path, segment)
                if segment.time_span:
                    contents.damage_spans[segment] = segment.time_span
                elif segment.kind is not DamageKind.METADATA:
                    undated_damage.append(segment)
            elif block_span := get_message_time_span(segment.records):
                assign_damage_spans(block_span.start_ns)
                previous_time_ns = block_span.end_ns
                for entry in reader.get_entries(segment):
                    if _is_in_span(entry, time_span):
                        contents.inside_count += 1
                    elif entry.topic != Topic.RUN:
                        contents.outside_count += 1
                        contents.has_remembering_entry |= entry in remembering_entries
    assign_damage_spans(max(path.stat().st_mtime_ns, previous_time_ns))
    return contents


def _has_entry_in_span(damage: Damage, damage_span: TimeSpan, time_span: TimeSpan) -> bool:
    """Return whether a damaged chunk is certain to have held an entry in `time_span`."""
    if damage.time_span:  # its bounds are the times of two entries
        return any(time_span.contains(TimeSpan(time_ns, time_ns)) for time_ns in damage_span)
    return time_span.contains(damage_span)


def _describe_kept_damage(path: Path, damage: Damage, damage_span: TimeSpan) -> str:
    until_ns = math.ceil(damage_span.end_ns / NANOSECONDS_PER_SECOND + 1) * NANOSECONDS_PER_SECOND
    return (
        f"{path} has no readable entry in the span, but {damage.size} damaged bytes that may lie "
        f'in it. They were kept; to erase them, use --since "'
        f'{format_local_time(damage_span.start_ns)}" --until "{format_local_time(until_ns)}"'
    )
