"""The drivers. A module `NAME.py` with a class `Base` is the driver `NAME`.

A module whose name begins with an underscore is a part of another driver. Other packages add
drivers through an entry point, but cannot replace these.
"""

import pkgutil
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any

from firmware_bridge.config import SIMULATED_DRIVER, BaseConfig
from firmware_bridge.driver import BaseDriver
from firmware_bridge.driver_settings import DriverSetting
from firmware_bridge.errors import InputError

DRIVER_NAMES = sorted(
    module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")
)


def list_driver_names() -> list[str]:
    """Return DRIVER_NAMES, followed by the names of the installed plug-ins."""
    from firmware_bridge.drivers._plugins import list_plugin_names

    return DRIVER_NAMES + sorted(list_plugin_names() - {*DRIVER_NAMES, SIMULATED_DRIVER})


def get_driver_class(name: str | None) -> type[BaseDriver[Any]]:
    """Import the driver `name`, or raise InputError if there is none or it is broken."""
    if name in DRIVER_NAMES:
        driver_class: type[BaseDriver[Any]] = import_module(f"{__name__}.{name}").Base
        return driver_class
    # Reading the installed packages' metadata would slow down `yonder stop` for every driver.
    from firmware_bridge.drivers._plugins import load_plugin

    driver_names = list_driver_names()
    if name is None or name not in driver_names:
        raise InputError(
            f"[base] driver is {name!r}; use sim, {', '.join(driver_names)}, or install the "
            "package that provides it"
        )
    return load_plugin(name)


def create_driver(config: BaseConfig) -> BaseDriver[Any]:
    """Return a new driver for `config`, or raise InputError if the config is incomplete."""
    return get_driver_class(config.driver)(config)


def is_open_loop_base(config: BaseConfig) -> bool:
    """Return whether `config` is valid and describes a base without encoders or a gyro."""
    try:
        return config.driver not in (None, SIMULATED_DRIVER) and (
            create_driver(config).capabilities.is_open_loop
        )
    except InputError:
        return False


def iter_required_settings(get_config: Callable[[], BaseConfig]) -> Iterator[DriverSetting]:
    """Yield each setting that the configured driver requires, once.

    `get_config` is called again after each setting, because its value can require further ones.
    """
    yielded_keys = set()
    while True:
        config = get_config()
        settings = get_driver_class(config.driver).get_required_settings(config)
        pending = [setting for setting in settings if setting.key not in yielded_keys]
        if not pending:
            return
        yielded_keys.add(pending[0].key)
        yield pending[0]
