"""Removes entries from a log file: by atomic replacement or, on a full disk, in place."""

import contextlib
import dataclasses
import errno
import os
import stat
from collections.abc import Callable, Collection
from pathlib import Path

from mcap.records import McapRecord, Message, Schema

from edge.common.atomic_write import replace_file_atomically
from edge.fieldlog import mcap_format
from edge.fieldlog.entries import Entry, Topic
from edge.fieldlog.log_file import SCHEMA_NAME_PREFIX, LogFileReader, open_log_file
from edge.fieldlog.paths import get_temporary_path
from edge.fieldlog.scanner import Block, Damage, DamageKind
from edge.fieldlog.writer import LogFileWriter

# Returns the entry to write in place of the given one, or None to leave it out.
type EntryEditor = Callable[[Entry], Entry | None]


def rewrite_file(
    path: Path,
    edit_entry: EntryEditor = lambda entry: entry,
    removed_damage: Collection[Damage] = (),
) -> None:
    """Atomically replace a file with an indexed copy. The caller holds the directory's lock.

    Damaged chunks are copied byte for byte, since a repair tool may still get something from them.
    An incomplete last chunk is dropped.

    Args:
        path: A field log.
        edit_entry: Called for each entry.
        removed_damage: The damaged chunks to leave out.
    """
    status = path.stat()
    with (
        open_log_file(path) as reader,
        replace_file_atomically(path, get_temporary_path(path)) as temporary_path,
    ):
        writer = LogFileWriter(temporary_path)
        try:
            _copy_segments(reader, writer, edit_entry, removed_damage)
            writer.finish()
        finally:
            writer.abort()
        with contextlib.suppress(PermissionError):
            temporary_path.chmod(stat.S_IMODE(status.st_mode))
            os.chown(temporary_path, status.st_uid, status.st_gid)  # for `sudo yonder log forget`


def _copy_segments(
    reader: LogFileReader,
    writer: LogFileWriter,
    edit_entry: EntryEditor,
    removed_damage: Collection[Damage],
) -> None:
    def ensure_channel(topic: str) -> None:
        if not writer.has_channel(topic):
            writer.add_channel(topic, reader.find_schema(topic) or _build_open_schema(topic))

    for segment in reader.scan():
        if isinstance(segment, Block):
            # Even if the header is lost, the name of its schema identifies the copy as a field log.
            ensure_channel(Topic.RUN)
            for entry in filter(None, map(edit_entry, reader.get_entries(segment))):
                ensure_channel(entry.topic)
                writer.add_entry(entry)
            writer.end_chunk()  # small chunks limit what later damage can destroy
        elif segment.kind is DamageKind.CHUNK and segment not in removed_damage:
            writer.add_raw_bytes(reader.scanner.read_bytes(segment.offset, segment.size))


def _build_open_schema(topic: str) -> Schema:
    """Return a schema that accepts any message, to stand in for one that is lost."""
    name = SCHEMA_NAME_PREFIX + topic.removeprefix("/")
    return Schema(id=0, name=name, encoding="jsonschema", data=b'{"type":"object"}')


def overwrite_in_place(
    path: Path, edit_entry: EntryEditor, removed_damage: Collection[Damage]
) -> None:
    """Remove entries without allocating disk space. The arguments are those of `rewrite_file`.

    Each chunk that holds an edited entry is overwritten with a chunk of its new entries, and
    padding. Other chunks are not written to. The file stays valid MCAP, but loses its index.

    Raises:
        OSError: The file cannot be overwritten either. It is then unchanged.
    """
    with path.open("r+b", buffering=0) as file:
        reader = LogFileReader(file)
        scanner = reader.scanner
        patches = _build_patches(reader, edit_entry, removed_damage)
        new_size = scanner.file_size
        file_end = mcap_format.encode_file_end(scanner.data_end_offset, scanner.summary_records)
        if scanner.data_end_offset + len(file_end) <= scanner.file_size:
            # First, so that no reader follows the index into an overwritten chunk.
            patches.insert(0, (scanner.data_end_offset, file_end))
            new_size = scanner.data_end_offset + len(file_end)
        # Write the present bytes back first. If the file system refuses (copy-on-write, a file
        # size limit), that fails harmlessly instead of leaving a chunk half overwritten.
        for offset, data in patches:
            _write_at(file.fileno(), offset, scanner.read_bytes(offset, len(data)))
        os.fdatasync(file)
        file.truncate(new_size)
        for offset, data in patches:
            _write_at(file.fileno(), offset, data)
        os.fdatasync(file)


def _build_patches(
    reader: LogFileReader, edit_entry: EntryEditor, removed_damage: Collection[Damage]
) -> list[tuple[int, bytes]]:
    """Return the offset and the new bytes of each range that must change."""
    patches = []
    for segment in reader.scan():
        new_chunk = b""
        if isinstance(segment, Block):
            kept_records = _edit_records(reader, segment, edit_entry)
            if kept_records == segment.records:
                continue
            if kept_records:
                new_chunk = mcap_format.encode_chunk(kept_records)
        elif segment not in removed_damage:
            continue
        padding_size = segment.size - len(new_chunk)
        if padding_size < mcap_format.RECORD_PREFIX.size:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        patches.append((segment.offset, new_chunk + mcap_format.encode_padding(padding_size)))
    return patches


def _edit_records(reader: LogFileReader, block: Block, edit_entry: EntryEditor) -> list[McapRecord]:
    records: list[McapRecord] = []
    for record in block.records:
        if not isinstance(record, Message):
            records.append(record)
        elif entry := edit_entry(reader.to_entry(record)):
            records.append(dataclasses.replace(record, data=entry.data))
    return records


def _write_at(descriptor: int, offset: int, data: bytes) -> None:
    written_size = 0
    while written_size < len(data):
        written_size += os.pwrite(descriptor, data[written_size:], offset + written_size)
