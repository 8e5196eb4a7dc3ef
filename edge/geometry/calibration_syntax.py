"""Parses the text formats of camera calibration files into tables of strings and lists."""

import codecs
import re
from typing import Any
from xml.etree import ElementTree

import yaml

from edge.errors import InputError

MAX_NESTING_DEPTH = 8
# This loader constructs only strings, lists and dicts, whatever tags the file has.
YAML_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
# OpenCV's "%YAML:1.0" is not valid YAML, nor are the comments in its JSON.
INVALID_YAML_LINE_PATTERN = re.compile(r"^(%YAML|[ \t]*//).*$", re.MULTILINE)
INI_SECTION_PATTERN = re.compile(r"^\[image\][ \t]*$", re.MULTILINE)
# A line with a name, and the lines of numbers that follow it.
INI_ENTRY_PATTERN = re.compile(r"^([a-z][a-z ]*)\n([-+\d.eE\s]+)$", re.MULTILINE)


def parse_document(content: bytes) -> dict[str, Any]:
    """Return the top-level table of a YAML, JSON, XML or ROS INI file, judged by its content.

    Raises:
        InputError: If the content has none of these formats.
    """
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    # Only comments and the camera's name can be in another encoding.
    text = content.decode("utf-16" if is_utf16 else "utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError(
            "it is not text; give a YAML, XML or JSON file, such as ROS's ost.yaml, which is in "
            "calibrationdata.tar.gz"
        )
    text = "\n".join(line.rstrip() for line in text.expandtabs(2).splitlines())
    if text.lstrip().startswith("<"):
        return _parse_xml(text.lstrip())
    if INI_SECTION_PATTERN.search(text):
        # A stereo calibration repeats the names, and the left camera comes first.
        return dict(reversed(INI_ENTRY_PATTERN.findall(text)))
    return _parse_yaml(INVALID_YAML_LINE_PATTERN.sub("", text))


def _parse_xml(text: str) -> dict[str, Any]:
    if "<!DOCTYPE" in text:
        raise InputError("it has a DOCTYPE; give the XML that OpenCV's FileStorage writes")
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise InputError(f"invalid XML: {error}") from error
    return {
        element.tag: (element.findtext("data") or element.text or "").strip().strip('"')
        for element in root
    }


def _parse_yaml(text: str) -> dict[str, Any]:
    try:
        _check_yaml_structure(text)
        # `ros2 topic echo` prints one document for each message.
        document = next(filter(None, yaml.load_all(text, YAML_LOADER)), None)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        location = f" in line {mark.line + 1}" if mark else ""
        raise InputError(f"invalid YAML{location}: {getattr(error, 'problem', error)}") from error
    return document if isinstance(document, dict) else {}


def _check_yaml_structure(text: str) -> None:
    """Refuse what would exhaust the stack or the memory when it is loaded or flattened."""
    depth = 0
    for event in yaml.parse(text, YAML_LOADER):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_NESTING_DEPTH or isinstance(event, yaml.AliasEvent):
            raise InputError(
                f"it has YAML aliases, or is nested over {MAX_NESTING_DEPTH} levels deep; give a "
                "calibration from ROS or OpenCV"
            )
