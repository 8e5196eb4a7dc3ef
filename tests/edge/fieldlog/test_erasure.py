"""`erase_span` removes what lies in the span, and nothing else."""

import errno
import json
import math
import os
import random
import stat
import time

import pytest
from mcap.reader import NonSeekingReader, make_reader

from edge.fieldlog import erasure
from edge.fieldlog.entries import Entry, TimeSpan
from edge.fieldlog.erasure import erase_span
from edge.fieldlog.paths import list_numbered_files
from edge.fieldlog.reader import read_log
from edge.fieldlog.store import LogStore
from edge.fieldlog.writer import LogFileWriter
from tests.support.field_logs import (
    CHUNK_COUNT,
    CHUNK_CRC_OFFSET,
    ENTRIES_PER_CHUNK,
    FILE_NAME,
    HEADER,
    create_numbered_events,
    flip_bit,
    get_entry_span,
    get_entry_time_ns,
    read_entries_and_damage,
    read_event_numbers,
    write_foreign_mcap,
    write_synthetic_log,
)

ALL_TIME = TimeSpan(0, math.inf)
ENTRY_COUNT = CHUNK_COUNT * ENTRIES_PER_CHUNK


@pytest.fixture(params=["by_replacement", "in_place"])
def erasure_method(request, monkeypatch):
    """Run a test once normally, and once as if the disk had no space for a copy."""

    def raise_no_space(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    if request.param == "in_place":
        monkeypatch.setattr(erasure, "rewrite_file", raise_no_space)


def select_entries_outside(entries, time_span):
    return [
        entry
        for entry in entries
        if entry.topic == "/run" or not time_span.start_ns <= entry.time_ns <= time_span.end_ns
    ]


def get_chunk_data(content, chunk_range):
    """Return the end of a chunk's compressed data, which is unique to the chunk."""
    return content[chunk_range.stop - 100 : chunk_range.stop]


@pytest.mark.usefixtures("erasure_method")
def test_erased_log_is_valid_mcap_with_exactly_the_other_entries(tmp_path):
    log = write_synthetic_log(tmp_path / FILE_NAME)
    log.path.chmod(0o600)
    time_span = get_entry_span(2, 20)
    result = erase_span([tmp_path], time_span)
    expected_entries = select_entries_outside(log.entries, time_span)
    assert (result.entry_count, result.notes, result.failures) == (19, [], [])
    assert read_entries_and_damage(log.path) == (expected_entries, [])
    assert stat.S_IMODE(log.path.stat().st_mode) == 0o600
    for create_reader in (make_reader, NonSeekingReader):
        with log.path.open("rb") as file:
            messages = create_reader(file, validate_crcs=True).iter_messages()
            entries = [
                Entry(item.log_time, channel.topic, item.data) for _, channel, item in messages
            ]
        assert entries == expected_entries


@pytest.mark.usefixtures("erasure_method")
@pytest.mark.parametrize("is_finished", [True, False])
def test_erasing_from_a_damaged_log_changes_only_the_span(tmp_path, is_finished):
    log = write_synthetic_log(tmp_path / FILE_NAME, is_finished=is_finished)
    generator = random.Random(0)
    for trial in range(150):
        offset = generator.randrange(len(log.content))
        content = flip_bit(log.content, offset, generator.randrange(8))
        log.path.write_bytes(content)
        entries_before, _ = read_entries_and_damage(log.path)
        time_span = get_entry_span(*sorted(generator.sample(range(1, ENTRY_COUNT - 7), 2)))
        result = erase_span([tmp_path], time_span)

        expected_entries = select_entries_outside(entries_before, time_span)
        assert read_entries_and_damage(log.path)[0] == expected_entries, trial
        assert result.entry_count == len(entries_before) - len(expected_entries), trial
        for chunk_range, entries in zip(log.chunk_ranges, log.chunk_entries, strict=True):
            is_present = get_chunk_data(content, chunk_range) in log.path.read_bytes()
            if select_entries_outside(entries, time_span) != entries:
                assert not is_present or result.failures, trial
            elif entries[0] not in entries_before:
                assert is_present, trial


@pytest.mark.parametrize("is_finished", [True, False])
def test_damaged_log_with_nothing_in_the_span_stays_byte_identical(tmp_path, is_finished):
    log = write_synthetic_log(tmp_path / FILE_NAME, is_finished=is_finished, chunk_count=3)
    generator = random.Random(0)
    for offset in range(0, len(log.content), 3):
        content = flip_bit(log.content, offset, generator.randrange(8))
        log.path.write_bytes(content)
        for time_span in (get_entry_span(-1000, -100), get_entry_span(100, 1000)):
            result = erase_span([tmp_path], time_span)
            assert (result.entry_count, result.notes, result.failures) == (0, [], []), offset
            assert log.path.read_bytes() == content, offset
    assert list(tmp_path.iterdir()) == [log.path]


def test_damaged_chunk_is_erased_when_it_is_all_that_the_span_holds(tmp_path):
    log = write_synthetic_log(tmp_path / FILE_NAME)
    log.path.write_bytes(flip_bit(log.content, log.chunk_ranges[1].start + CHUNK_CRC_OFFSET))
    result = erase_span([tmp_path], get_entry_span(6, 11))
    assert "damaged bytes" in result.notes[0]
    assert get_chunk_data(log.content, log.chunk_ranges[1]) not in log.path.read_bytes()
    assert read_entries_and_damage(log.path) == (log.entries[:7] + log.entries[13:], [])


def test_damage_that_may_lie_in_the_span_is_kept_and_reported_with_its_own_span(tmp_path):
    log = write_synthetic_log(tmp_path / FILE_NAME)
    chunk_offset = log.chunk_ranges[1].start
    content = log.content[:chunk_offset] + bytes(60) + log.content[chunk_offset + 60 :]
    log.path.write_bytes(content)
    (failure,) = erase_span([tmp_path], get_entry_span(7, 8)).failures
    assert "damaged bytes" in failure
    assert "--since" in failure
    assert log.path.read_bytes() == content


@pytest.mark.usefixtures("erasure_method")
def test_renamed_log_stays_readable_after_its_damaged_header_chunk_is_erased(tmp_path):
    log = write_synthetic_log(tmp_path / "copy.mcap")
    log.path.write_bytes(flip_bit(log.content, log.chunk_ranges[0].start + CHUNK_CRC_OFFSET))
    assert erase_span([log.path], get_entry_span(0, 7)).entry_count == 2
    assert read_entries_and_damage(log.path) == (log.entries[9:], [])


def test_file_is_deleted_when_only_its_header_would_remain(tmp_path):
    log = write_synthetic_log(tmp_path / FILE_NAME)
    assert erase_span([tmp_path], ALL_TIME).entry_count == ENTRY_COUNT
    assert not log.path.exists()


def test_files_that_are_not_field_logs_are_left_alone_and_named(tmp_path):
    write_synthetic_log(tmp_path / FILE_NAME)
    write_foreign_mcap(tmp_path / "imu.mcap")
    write_foreign_mcap(tmp_path / "unchunked.mcap", use_chunking=False)
    write_foreign_mcap(tmp_path / "00000007-20231114T221320Z.mcap")
    (tmp_path / "damaged.mcap").write_bytes(flip_bit((tmp_path / "imu.mcap").read_bytes(), 120))
    write_synthetic_log(tmp_path / "other-format.mcap", header=b'{"format": "other", "version": 1}')
    (tmp_path / "notes.mcap").write_text("hello, world")
    (tmp_path / "empty.mcap").touch()
    (tmp_path / "imu.part").write_text("an incomplete download")
    contents = {path: path.read_bytes() for path in tmp_path.iterdir() if path.name != FILE_NAME}
    (tmp_path / "bag.mcap").mkdir()

    result = erase_span([tmp_path], ALL_TIME)
    assert (result.entry_count, result.failures) == (ENTRY_COUNT, [])
    assert {path: path.read_bytes() for path in contents} == contents
    for path in tmp_path.glob("*.mcap"):
        assert any(note.startswith(f"Left {path} alone") for note in result.notes)


def test_log_of_a_later_version_is_left_alone_and_counts_as_a_failure(tmp_path):
    header = json.dumps({"format": "yonder-field-log", "version": 2}).encode()
    log = write_synthetic_log(tmp_path / FILE_NAME, header=header)
    (failure,) = erase_span([tmp_path], ALL_TIME).failures
    assert "later version" in failure
    assert log.path.read_bytes() == log.content


@pytest.mark.parametrize("suffix", [".part", ".yonder-part"])
def test_copy_left_by_an_interrupted_rewrite_is_deleted(tmp_path, suffix):
    log = write_synthetic_log(tmp_path / FILE_NAME)
    log.path.with_suffix(suffix).write_bytes(log.content)
    erase_span([tmp_path], get_entry_span(3, 4))
    assert not log.path.with_suffix(suffix).exists()


def test_erasing_through_a_symbolic_link_erases_from_its_target(tmp_path):
    log = write_synthetic_log(tmp_path / "logs" / FILE_NAME)
    (tmp_path / "link.mcap").symlink_to(log.path)
    erase_span([tmp_path / "link.mcap"], TimeSpan(get_entry_time_ns(4), math.inf))
    assert read_event_numbers(log.path) == [0, 2]


@pytest.mark.usefixtures("erasure_method")
def test_erasing_from_the_open_file_lets_the_store_continue(tmp_path):
    store = LogStore(tmp_path, 10**8)
    store.append_entries(create_numbered_events(0, 1, 2, 3), HEADER)
    times_ns = [entry.time_ns for entry in read_log(list_numbered_files(tmp_path), ["/events"])]
    assert erase_span([tmp_path], TimeSpan(times_ns[1], times_ns[2])).entry_count == 2
    store.append_entries(create_numbered_events(4), HEADER)
    store.close()
    assert read_event_numbers(tmp_path) == [0, 3, 4]
    for path in list_numbered_files(tmp_path):
        assert read_entries_and_damage(path)[1] == []


def test_store_drops_queued_entries_in_the_span_and_keeps_later_ones(tmp_path):
    store = LogStore(tmp_path, 10**8)
    store.append_entries(create_numbered_events(0), HEADER)
    queued_entries = create_numbered_events(1)
    time.sleep(0.01)
    time_span = TimeSpan(time.time_ns(), math.inf)
    time.sleep(0.01)
    queued_entries += create_numbered_events(2)
    erase_span([tmp_path], time_span)
    store.append_entries(queued_entries + create_numbered_events(3), HEADER)
    assert read_event_numbers(tmp_path) == [0, 1, 3]


@pytest.mark.usefixtures("erasure_method")
def test_later_tasks_lose_their_record_of_a_drive_in_the_span(tmp_path):
    earlier_drive, erased_drive, later_drive = (
        {"people": [[random.random(), random.random()] for _ in range(5)]} for _ in range(3)
    )
    # Task 1 is erased. Task 2 is refused, so task 3, in the next file, has the same last drive.
    last_drives = [None, earlier_drive, erased_drive, erased_drive, later_drive]
    for file_name, numbers in (("a.mcap", range(3)), ("b.mcap", range(3, 5))):
        writer = LogFileWriter(tmp_path / file_name)
        writer.add_entry(Entry(get_entry_time_ns(0), "/run", HEADER))
        for number in numbers:
            step = {"number": number, "memory": {"last_drive": last_drives[number]}}
            writer.add_entry(
                Entry(get_entry_time_ns(number), "/decision", json.dumps(step).encode())
            )
        writer.finish()

    result = erase_span([tmp_path], get_entry_span(1, 1))

    assert (result.entry_count, result.failures) == (1, [])
    assert [entry.value for entry in read_log(sorted(tmp_path.glob("*.mcap")), ["/decision"])] == [
        {"number": 0, "memory": {"last_drive": None}},
        {"number": 2},
        {"number": 3},
        {"number": 4, "memory": {"last_drive": later_drive}},
    ]
