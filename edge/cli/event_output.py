"""Prints events as sentences or as JSON."""

from collections.abc import Callable, Mapping
from typing import Any

from edge.cli.common import print_record
from edge.messages.remedies import explain_reason
from firmware_bridge.config import SIMULATED_DRIVER
from firmware_bridge.events import Event

# By event name. Any other event is printed as its name and its message.
EVENT_TEMPLATES = {
    "ready": "ready: {driver} base, {method} pointing",
    "heard": "heard {command} ({source})",
    "target": (
        "saw the user at {user} pointing to their {side}: target {target}, within {uncertainty_m} m"
    ),
    "driving": "driving {length_m} m",
    "turning": "turning to find the user",
    "turned": "looking",
    "arrived": "arrived, {error_m} m from the spot",
    "base_ready": "the {driver} base is ready, at up to {speed_mps} m/s",
    "device_ready": "the {device} works again",
    "device_lost": "no {device}: {message}",
    "console_ready": "the console is at {url}; `yonder console` prints its link",
    "steering": "driving by hand",
    "strategy": "strategy: {best}",
    "mode": "mode: {best}",
    "picture": "saved {path}",
}


def format_event_template(record: Mapping[str, Any]) -> str:
    """Return the `print_record` template for an event, given under its released keys."""
    name = record["event"]
    template = EVENT_TEMPLATES.get(name)
    if template is None:
        template = name.replace("_", " ") + (": {message}" if "message" in record else "")
    if record.get("simulated") or record.get("driver") == SIMULATED_DRIVER:
        template = template.replace("{driver}", "simulated")
    elif record.get("driver") is None:
        template = template.replace("{driver}", "no")
    if "repeats" in record:
        template += ", {repeats} more times"
    return template


def create_event_printer(as_json: bool) -> Callable[[Event], None]:
    """Return a function that prints one event to stdout."""

    def print_event(event: Event) -> None:
        record = event.to_dict()
        if not as_json and record.get("reason") and record.get("message"):
            record["message"] = explain_reason(record["reason"], record["message"])
        print_record(record, format_event_template(record), as_json)

    return print_event
