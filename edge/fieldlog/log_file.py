"""Reads one log file, damaged or not, and tells Yonder's files from those of other programs."""

import contextlib
from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from typing import BinaryIO

import msgspec
from mcap.records import Channel, McapRecord, Message, Schema

from edge.common.stored_format import FormatError
from edge.fieldlog.clock import format_local_time
from edge.fieldlog.entries import LOG_FORMAT, Entry, Topic
from edge.fieldlog.mcap_format import MAGIC
from edge.fieldlog.paths import has_numbered_name
from edge.fieldlog.scanner import Block, Damage, DamageKind, McapScanner

SCHEMA_NAME_PREFIX = "yonder."
FOXGLOVE_SCHEMA_NAME_PREFIX = "foxglove."
UNKNOWN_TOPIC = "/unknown"
# Keys that identify a message whose channel definition is lost. The first match counts.
_IDENTIFYING_KEYS = {
    Topic.EVENTS: {"event"},
    Topic.DECISION: {"number", "now", "outputs"},
    Topic.ESTIMATES: {"status", "figures"},
    Topic.TRANSFORMS: {"parent_frame_id", "child_frame_id"},
    Topic.CALIBRATION: {"distortion_model", "K"},
    Topic.PEOPLE: {"poses", "person_ids"},
    Topic.PATH: {"frame_id", "poses"},
    Topic.SCAN: {"point_stride", "point_count"},
    Topic.OBSTACLES: {"point_stride", "data"},
    Topic.TARGET: {"pose", "source"},
    Topic.ODOMETRY: {"timestamp", "frame_id", "pose"},
    Topic.STEERING: {"stick_speed", "stick_turn"},
    Topic.TIMINGS: {"stage", "ms"},
    Topic.HEALTH: {"cpu_c", "faults"},
    Topic.SOUND: {"data", "sample_rate"},
    Topic.PICTURE: {"data", "camera"},
    Topic.DEPTH: {"data", "frame_id", "format"},
}


class FileKind(Enum):
    """What a file is. The value completes the sentence "FILE is ..."."""

    FIELD_LOG = "a field log"
    LATER_VERSION = "the log of a later version of Yonder"
    OTHER_MCAP = "another program's MCAP file"
    UNIDENTIFIED = "an MCAP file without a readable message"
    NOT_MCAP = "not an MCAP file"


class LogFileReader:
    """The blocks of one file, with the channel definitions that turn messages into entries.

    Attributes:
        schemas: By ID, those of the summary and of the blocks scanned so far.
    """

    def __init__(self, file: BinaryIO) -> None:
        self.scanner = McapScanner(file)
        self.schemas: dict[int, Schema] = {}
        self._channels: dict[int, Channel] = {}
        self._inferred_topics: dict[int, str] = {}
        self._add_definitions(self.scanner.summary_records)

    @property
    def has_inferred_topic(self) -> bool:
        """Whether a message without a channel definition had the keys of a Yonder topic."""
        return any(topic != UNKNOWN_TOPIC for topic in self._inferred_topics.values())

    def scan(self) -> Iterator[Block | Damage]:
        """Yield the readable blocks and the damage in file order."""
        for segment in self.scanner.scan():
            if isinstance(segment, Block):
                self._add_definitions(segment.records)
            yield segment

    def get_entries(self, block: Block) -> list[Entry]:
        """Return the messages of `block` as entries, skipping its other records."""
        return [self.to_entry(record) for record in block.records if isinstance(record, Message)]

    def to_entry(self, message: Message) -> Entry:
        """Return `message` with its topic, inferred from its keys if its channel is lost."""
        if channel := self._channels.get(message.channel_id):
            return Entry(message.log_time, channel.topic, message.data)
        if message.channel_id not in self._inferred_topics:
            self._inferred_topics[message.channel_id] = _infer_topic(message.data)
        return Entry(message.log_time, self._inferred_topics[message.channel_id], message.data)

    def find_schema(self, topic: str) -> Schema | None:
        """Return the schema that the file gives for `topic`, unless it is lost."""
        for channel in self._channels.values():
            if channel.topic == topic:
                return self.schemas.get(channel.schema_id)
        return None

    def _add_definitions(self, records: list[McapRecord]) -> None:
        for record in records:
            if isinstance(record, Schema):
                self.schemas[record.id] = record
            elif isinstance(record, Channel):
                self._channels[record.id] = record


@contextlib.contextmanager
def open_log_file(path: Path) -> Iterator[LogFileReader]:
    """Yield a reader for the log at `path`, and close the file afterward."""
    with path.open("rb") as file:
        yield LogFileReader(file)


def identify_file(path: Path) -> FileKind:
    """Decide by content what `path` is. Only a FIELD_LOG may be rewritten or deleted.

    The /run header decides. If it is lost, Yonder's schema names do; and if those are lost too, a
    numbered file name together with the keys of the messages.
    """
    if path.exists() and not path.is_file():
        return FileKind.NOT_MCAP
    with open_log_file(path) as reader:
        has_entries = False
        for segment in reader.scan():
            if not isinstance(segment, Block) or not (entries := reader.get_entries(segment)):
                continue
            if not has_entries and entries[0].topic == Topic.RUN:
                return _identify_header(entries[0].data)
            has_entries = True
            if kind := _identify_schemas(reader):
                return kind
        if kind := _identify_schemas(reader):
            return kind
        if has_entries:
            is_field_log = has_numbered_name(path) and reader.has_inferred_topic
            return FileKind.FIELD_LOG if is_field_log else FileKind.OTHER_MCAP
        # A power cut can leave a new file empty, or filled with zeros.
        if not MAGIC.startswith(reader.scanner.read_bytes(0, len(MAGIC)).rstrip(b"\0")):
            return FileKind.NOT_MCAP
        return FileKind.FIELD_LOG if has_numbered_name(path) else FileKind.UNIDENTIFIED


def describe_damage(path: Path, damage: Damage) -> str:
    """Return a sentence for the user that locates `damage` and says what is lost."""
    location = f"{damage.size} bytes at offset {damage.offset}"
    if damage.kind is DamageKind.METADATA:
        return f"{path} has a damaged header or index ({location}); no entry is lost"
    if damage.kind is DamageKind.INCOMPLETE_CHUNK:
        return f"{path} ends in a damaged chunk ({location}); its last write was interrupted"
    if damage.time_span is None:
        return f"{path} is damaged ({location}); the entries there cannot be read"
    return (
        f"{path} is damaged ({location}); the entries from "
        f"{format_local_time(damage.time_span.start_ns)} to "
        f"{format_local_time(damage.time_span.end_ns)} cannot be read"
    )


def _decode_object(data: bytes) -> dict[str, object]:
    """Return the JSON object in `data`, or {} if it holds anything else."""
    try:
        return msgspec.json.decode(data, type=dict[str, object])
    except (ValueError, RecursionError):
        return {}


def _infer_topic(data: bytes) -> str:
    keys = set(_decode_object(data))
    matches = (topic for topic, required in _IDENTIFYING_KEYS.items() if required <= keys)
    return next(matches, UNKNOWN_TOPIC)


def _identify_header(data: bytes) -> FileKind:
    header = _decode_object(data)
    try:
        LOG_FORMAT.check_header(header)
    except FormatError:
        is_yonder_log = header.get("format") == LOG_FORMAT.name
        return FileKind.LATER_VERSION if is_yonder_log else FileKind.OTHER_MCAP
    return FileKind.FIELD_LOG


def _identify_schemas(reader: LogFileReader) -> FileKind | None:
    """Return what the schemas seen so far prove, or None if any program could have them."""
    names = [schema.name for schema in reader.schemas.values()]
    if not all(
        name.startswith((SCHEMA_NAME_PREFIX, FOXGLOVE_SCHEMA_NAME_PREFIX)) for name in names
    ):
        return FileKind.OTHER_MCAP
    if any(name.startswith(SCHEMA_NAME_PREFIX) for name in names):
        return FileKind.FIELD_LOG
    return None
