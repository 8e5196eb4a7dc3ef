"""The JSON Schema of each topic, generated from its record class.

Each schema has two parts. `allOf` holds the exact definition. `properties` repeats the fields that
Foxglove's schema parser can represent, because that parser reads nothing else and rejects the
whole topic if one property is nullable, a reference, a union or a nested array.
"""

import functools
import typing
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import msgspec
from mcap.records import Schema

from edge.fieldlog import records, scene_records
from edge.fieldlog.entries import Topic
from edge.messages.events import EVENT_TYPES
from edge.messages.outputs import PerceptionRequest
from firmware_bridge.protocol import Request

type JsonSchema = dict[str, Any]

_SCHEMA_NAMES_AND_TYPES: dict[Topic, tuple[str, Sequence[type]]] = {
    Topic.RUN: ("yonder.run", [records.RunRecord]),
    Topic.EVENTS: ("yonder.events", EVENT_TYPES),
    Topic.DECISION: ("yonder.decision", [records.DecisionRecord]),
    Topic.ESTIMATES: ("yonder.estimates", [records.EstimateRecord]),
    Topic.STEERING: ("yonder.steering", [records.SteeringRecord]),
    Topic.TIMINGS: ("yonder.timings", [records.TimingRecord]),
    Topic.HEALTH: ("yonder.health", [records.HealthRecord]),
    Topic.ODOMETRY: ("foxglove.PoseInFrame", [records.OdometryRecord]),
    Topic.PICTURE: ("foxglove.CompressedImage", [records.PictureRecord]),
    Topic.DEPTH: ("foxglove.CompressedImage", [records.ImageRecord]),
    Topic.SOUND: ("foxglove.RawAudio", [records.SoundRecord]),
    Topic.TRANSFORMS: ("foxglove.FrameTransform", [scene_records.TransformRecord]),
    Topic.CALIBRATION: ("foxglove.CameraCalibration", [scene_records.CalibrationRecord]),
    Topic.PEOPLE: ("foxglove.PosesInFrame", [scene_records.PeopleRecord]),
    Topic.TARGET: ("foxglove.PoseInFrame", [scene_records.TargetRecord]),
    Topic.PATH: ("foxglove.PosesInFrame", [scene_records.PosesRecord]),
    Topic.SCAN: ("foxglove.PointCloud", [scene_records.ScanRecord]),
    Topic.OBSTACLES: ("foxglove.PointCloud", [scene_records.PointCloudRecord]),
}
_DECISION_OUTPUT_TYPES = (*typing.get_args(Request), PerceptionRequest, *EVENT_TYPES)
_JSON_TYPE_NAMES = {bool: "boolean", int: "integer", float: "number", str: "string"}
_NULL_SCHEMA = {"type": "null"}


def get_schema_name(topic: Topic) -> str:
    """Return a name such as "yonder.events" or "foxglove.PoseInFrame"."""
    return _SCHEMA_NAMES_AND_TYPES[topic][0]


@functools.cache
def build_schema(topic: Topic) -> Schema:
    """Return the MCAP schema record of `topic`, without an ID."""
    name, record_types = _SCHEMA_NAMES_AND_TYPES[topic]
    exact_schema = _build_exact_schema(record_types)
    if topic is Topic.DECISION:
        exact_schema["properties"]["outputs"]["items"] = _build_exact_schema(_DECISION_OUTPUT_TYPES)
    schema = {"title": name, **(_simplify_schemas([exact_schema]) or {}), "allOf": [exact_schema]}
    return Schema(id=0, name=name, encoding="jsonschema", data=msgspec.json.encode(schema))


def _build_exact_schema(record_types: Sequence[type]) -> JsonSchema:
    """Return a schema, without references, that accepts any of the Structs `record_types`."""
    references, definitions = msgspec.json.schema_components(record_types, ref_template="{name}")
    for definition in definitions.values():
        definition.pop("description", None)  # docstrings name attributes, not encoded fields
    alternatives = [_inline_references(reference, definitions) for reference in references]
    for record_type, schema in zip(record_types, alternatives, strict=True):
        if typing.cast("type[msgspec.Struct]", record_type).__struct_config__.omit_defaults:
            _forbid_omitted_nulls(schema)
    return alternatives[0] if len(alternatives) == 1 else {"anyOf": alternatives}


def _inline_references(node: Any, definitions: dict[str, JsonSchema]) -> Any:
    """Return a copy of `node` with each `$ref` replaced by its definition."""
    if isinstance(node, list):
        return [_inline_references(item, definitions) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        node = definitions[node["$ref"]] | node
    return {
        key: _inline_references(value, definitions)
        for key, value in node.items()
        if key not in ("$ref", "discriminator")  # a discriminator is a table of references
    }


def _forbid_omitted_nulls(struct_schema: JsonSchema) -> None:
    """Make fields that default to None non-nullable, for a Struct that omits defaults."""
    for field_schema in struct_schema["properties"].values():
        if "default" in field_schema and field_schema["default"] is None:
            field_schema["anyOf"].remove(_NULL_SCHEMA)
            del field_schema["default"]


def _simplify_schemas(schemas: Sequence[JsonSchema]) -> JsonSchema | None:
    """Return one schema that Foxglove parses and that accepts whatever any of `schemas` does.

    Returns:
        None if the values do not share one JSON type, or are arrays of such values or of arrays.
    """
    alternatives = _flatten_unions(schemas)
    type_names = set().union(*map(_get_type_names, alternatives))
    if type_names == {"integer", "number"}:
        return {"type": "number"}
    if type_names == {"object"}:
        return _simplify_objects(alternatives)
    if type_names == {"array"}:
        return _simplify_arrays(alternatives)
    if len(type_names) != 1 or type_names & {"null", "any"}:
        return None
    # These two keywords make Foxglove treat a field as bytes, or as an unsigned integer.
    shared_keywords: JsonSchema = {
        key: alternatives[0][key]
        for key in ("contentEncoding", "minimum")
        if key in alternatives[0]
        and all(schema.get(key) == alternatives[0][key] for schema in alternatives)
    }
    return {"type": type_names.pop(), **shared_keywords}


def _simplify_objects(schemas: Sequence[JsonSchema]) -> JsonSchema:
    schemas_by_field: defaultdict[str, list[JsonSchema]] = defaultdict(list)
    for schema in schemas:
        for name, field_schema in schema.get("properties", {}).items():
            schemas_by_field[name].append(field_schema)
    fields = {name: _simplify_schemas(found) for name, found in schemas_by_field.items()}
    properties = {name: schema for name, schema in fields.items() if schema is not None}
    return {"type": "object", "properties": properties}


def _simplify_arrays(schemas: Sequence[JsonSchema]) -> JsonSchema | None:
    item_schemas: list[JsonSchema] = []
    for schema in schemas:
        # A tuple lists its items under prefixItems. The empty schema accepts any item.
        item_schemas += schema.get("prefixItems") or [schema.get("items") or {}]
    items = _simplify_schemas(item_schemas)
    if items is None or items["type"] == "array" or "contentEncoding" in items:
        return None
    return {"type": "array", "items": items}


def _flatten_unions(schemas: Sequence[JsonSchema]) -> list[JsonSchema]:
    alternatives = []
    for schema in schemas:
        alternatives += _flatten_unions(schema["anyOf"]) if "anyOf" in schema else [schema]
    return alternatives


def _get_type_names(schema: JsonSchema) -> set[str]:
    """Return the JSON types that a schema without `anyOf` accepts; "any" if it does not say."""
    if "enum" in schema:
        return {_JSON_TYPE_NAMES.get(type(value), "null") for value in schema["enum"]}
    return {schema.get("type", "any")}
