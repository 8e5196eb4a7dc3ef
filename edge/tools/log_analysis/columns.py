"""Turns a logged message into flat columns, each with one value and its unit in its name."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

type Cells = Iterator[tuple[str, object]]

# The keys that hold one `[x, y]`, or a pose `[x, y, heading]`, and their columns' prefixes.
POSITION_PREFIXES = {
    "target": "target_",
    "user": "user_",
    "goal": "goal_",
    "thrower": "thrower_",
    "position": "position_",
    "from": "from_",
    "pose": "",
}
# The keys that hold a list of tuples: the name of one item, and the names of its values.
ITEM_COLUMNS = {
    "people": ("person", ("x_m", "y_m")),
    "path": ("waypoint", ("x_m", "y_m")),
    "ball": ("ball", ("frame", "x_px", "y_px")),
    "joints": ("joint", ("u", "v")),
    "arms": ("arm", ("idle", "floor", "off_floor")),
}
WORD_LIST_KEYS = ("throttling", "throttling_since_boot")


def flatten_message(message: dict[str, Any], prefix: str = "") -> Cells:
    """Yield the name and the value of each column. Items of a list are numbered from 1."""
    for key, value in message.items():
        if key in POSITION_PREFIXES and (value is None or _is_number_list(value, 2, 3)):
            yield from _flatten_position(value, prefix + POSITION_PREFIXES[key])
        elif key in WORD_LIST_KEYS and isinstance(value, list):
            yield prefix + key, " ".join(map(str, value))
        elif key in ITEM_COLUMNS and isinstance(value, list):
            yield from _flatten_items(value, prefix, *ITEM_COLUMNS[key])
        else:
            yield from _flatten_value(value, prefix + key)


def flatten_odometry(message: dict[str, Any]) -> Cells:
    """Yield the columns of an /odometry message: `x_m`, `y_m` and `heading_deg`.

    Raises:
        KeyError, TypeError: It is not such a message.
    """
    position = message["pose"]["position"]
    orientation = message["pose"]["orientation"]
    heading_rad = 2 * math.atan2(orientation["z"], orientation["w"])
    return _flatten_position([position["x"], position["y"], heading_rad], "")


def _is_number_list(value: object, *lengths: int) -> bool:
    return (
        isinstance(value, list)
        and len(value) in lengths
        and all(isinstance(item, int | float) for item in value)
    )


def _flatten_position(values: Sequence[float] | None, prefix: str) -> Cells:
    yield f"{prefix}x_m", values[0] if values else None
    yield f"{prefix}y_m", values[1] if values else None
    for heading_rad in (values or ())[2:]:
        yield f"{prefix}heading_deg", math.degrees(math.remainder(heading_rad, math.tau))


def _flatten_items(
    items: list[Any], prefix: str, item_name: str, value_names: tuple[str, ...]
) -> Cells:
    yield f"{prefix}{item_name}_count", len(items)
    for number, item in enumerate(items, 1):
        column = f"{prefix}{item_name}_{number}"
        if _is_number_list(item, len(value_names)):
            yield from zip((f"{column}_{name}" for name in value_names), item, strict=True)
        else:
            yield from _flatten_value(item, column)


def _flatten_value(value: object, column: str) -> Cells:
    if isinstance(value, dict):
        yield from flatten_message(value, f"{column}.")
    elif isinstance(value, list):
        for number, item in enumerate(value, 1):
            yield from _flatten_value(item, f"{column}_{number}")
    else:
        yield column, value
