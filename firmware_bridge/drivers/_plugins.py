"""Drivers that other packages register under the entry point group `yonder.drivers`."""

import inspect
from importlib.metadata import entry_points
from typing import Any

from firmware_bridge.driver import BaseDriver
from firmware_bridge.errors import InputError

ENTRY_POINT_GROUP = "yonder.drivers"


def list_plugin_names() -> set[str]:
    """Return the names of the installed plug-ins, without importing any."""
    return entry_points(group=ENTRY_POINT_GROUP).names


def load_plugin(name: str) -> type[BaseDriver[Any]]:
    """Import the installed plug-in `name`, or raise InputError if it is ambiguous or broken."""
    candidates = entry_points(group=ENTRY_POINT_GROUP, name=name)
    packages = " and ".join(sorted(entry.dist.name for entry in candidates if entry.dist))
    if len(candidates) > 1:
        raise InputError(f"[base] driver {name!r} is provided by both {packages}; uninstall one")
    entry = candidates[name]
    description = f"[base] driver {name!r} ({entry.value}, from the package {packages})"
    try:
        driver_class = entry.load()
    except (Exception, SystemExit) as error:  # The import runs another project's code.
        raise InputError(
            f"{description} failed to load with {error!r}; repair or reinstall that package"
        ) from error
    if not (isinstance(driver_class, type) and issubclass(driver_class, BaseDriver)):
        raise InputError(f"{description} is not a subclass of firmware_bridge.driver.BaseDriver")
    if inspect.isabstract(driver_class):
        missing_methods = ", ".join(sorted(driver_class.__abstractmethods__))
        raise InputError(f"{description} does not implement {missing_methods}")
    return driver_class
