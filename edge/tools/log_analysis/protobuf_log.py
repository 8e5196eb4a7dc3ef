"""Copies the drawable topics of logs into one MCAP file with Foxglove's Protobuf schemas.

A field log holds the same messages as JSON, which Foxglove draws. Rerun draws only Protobuf.
"""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO

from google.protobuf import json_format
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from mcap.writer import Writer

from edge.errors import InputError
from edge.fieldlog.clock import format_local_time
from edge.fieldlog.entries import Topic
from edge.fieldlog.log_file import FOXGLOVE_SCHEMA_NAME_PREFIX
from edge.fieldlog.reader import DecodedEntry, read_log
from edge.fieldlog.schemas import get_schema_name
from edge.messages.events import get_event_category
from edge.tools.log_analysis.markers import MARKER_COLORS_RGB, build_marker
from firmware_bridge.events import EventCategory

MARKER_TOPIC_PREFIX = "/markers"
# Events become the lines of a text log.
SCHEMA_NAMES: dict[str, str] = {Topic.EVENTS: "foxglove.Log"} | {
    topic: get_schema_name(topic)
    for topic in Topic
    if get_schema_name(topic).startswith(FOXGLOVE_SCHEMA_NAME_PREFIX)
}


def write_protobuf_log(files: Sequence[Path], output: BinaryIO) -> int:
    """Write the entries of SCHEMA_NAMES' topics, with their markers. Return their number.

    Raises:
        InputError: A file is not a field log, or an entry does not fit its schema.
    """
    writer = Writer(output)
    writer.start()
    channel_ids: dict[str, int] = {}
    entry_count = 0

    def write_message(topic: str, message: Any, time_ns: int) -> None:
        if topic not in channel_ids:
            descriptor = message.DESCRIPTOR
            schema_id = writer.register_schema(
                descriptor.full_name, "protobuf", _encode_descriptors(descriptor.file)
            )
            channel_ids[topic] = writer.register_channel(topic, "protobuf", schema_id)
        writer.add_message(channel_ids[topic], time_ns, message.SerializeToString(), time_ns)

    for entry in read_log(files, SCHEMA_NAMES):
        try:
            message = convert_entry(entry)
            write_message(entry.topic, message, entry.time_ns)
            if entry.topic in MARKER_COLORS_RGB:
                marker = build_marker(entry.topic, message)
                write_message(MARKER_TOPIC_PREFIX + entry.topic, marker, entry.time_ns)
        except (json_format.ParseError, TypeError, ValueError) as error:
            raise InputError(
                f"cannot convert the {entry.topic} entry of {format_local_time(entry.time_ns)}: "
                f"{error}; leave its file out"
            ) from error
        entry_count += 1
    writer.finish()  # type: ignore[no-untyped-call]
    return entry_count


def convert_entry(entry: DecodedEntry) -> Any:
    """Return the Protobuf message of an entry, without the fields that Yonder adds."""
    class_name = SCHEMA_NAMES[entry.topic].removeprefix(FOXGLOVE_SCHEMA_NAME_PREFIX)
    message = getattr(import_module(f"foxglove_schemas_protobuf.{class_name}_pb2"), class_name)()
    fields = _describe_event(entry.value) if entry.topic == Topic.EVENTS else dict(entry.value)
    fields.pop("timestamp", None)
    json_format.ParseDict(fields, message, ignore_unknown_fields=True)
    message.timestamp.FromNanoseconds(entry.time_ns)
    return message


def _describe_event(event: dict[str, Any]) -> dict[str, Any]:
    name = str(event.get("event"))
    details = [str(event[key]) for key in ("command", "best", "message") if event.get(key)]
    return {
        "level": "ERROR" if get_event_category(name) is EventCategory.FAULT else "INFO",
        "message": ": ".join([name, *details]),
    }


def _encode_descriptors(file_descriptor: Any) -> bytes:
    """Return the FileDescriptorSet of a .proto file, with its imports before it."""
    descriptor_set = FileDescriptorSet()
    added_names = set()

    def add_file(descriptor: Any) -> None:
        if descriptor.name not in added_names:
            added_names.add(descriptor.name)
            for dependency in descriptor.dependencies:
                add_file(dependency)
            descriptor.CopyToProto(descriptor_set.file.add())

    add_file(file_descriptor)
    return bytes(descriptor_set.SerializeToString())
