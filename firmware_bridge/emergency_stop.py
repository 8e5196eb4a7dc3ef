"""`yonder stop`: stops bases whether their bridges are running, frozen or dead.

A running bridge is stopped through its socket, so the drivers are imported only if they are needed.
"""

import contextlib
from collections.abc import Collection
from pathlib import Path

import msgspec

from firmware_bridge import runtime_files
from firmware_bridge.config import BaseConfig
from firmware_bridge.errors import DeviceError, YonderError
from firmware_bridge.events import StoppedEvent
from firmware_bridge.protocol import MAX_PACKET_BYTES, EventMessage, StopRequest, decode_reply

STOP_CONFIRMATION_TIMEOUT_S = 0.25


def stop_all_bases() -> list[str]:
    """Stop every base that has a record in the runtime directory, and return their ports.

    Raises:
        DeviceError: A base could not be stopped. The others are stopped first.
    """
    with contextlib.suppress(OSError):  # a full disk must not prevent the stop itself
        runtime_files.write_last_stop_time()
    stopped_ports = []
    unconfirmed_configs = []
    runtime_directory = runtime_files.get_runtime_directory()
    for record_path in runtime_directory.glob(f"*{runtime_files.BASE_RECORD_SUFFIX}"):
        try:
            config = msgspec.json.decode(record_path.read_bytes(), type=BaseConfig)
        except (OSError, ValueError):  # its bridge is starting or closing, and has no trip
            continue
        if _request_stop(record_path.with_suffix(runtime_files.SOCKET_SUFFIX)):
            stopped_ports.append(str(config.port))
        else:
            unconfirmed_configs.append(config)
    return stopped_ports + (_force_stop_bases(unconfirmed_configs) if unconfirmed_configs else [])


def stop_configured_base(config: BaseConfig, stopped_ports: Collection[str]) -> list[str]:
    """Write a stop command to the port in `config`, unless it is among `stopped_ports`.

    Returns:
        That port, or nothing if there was no real base left to stop.

    Raises:
        DeviceError: The port cannot be written, or another user's program holds it.
    """
    from firmware_bridge.drivers import create_driver

    if config.driver is None or config.is_simulated or config.is_targets_only:
        return []
    config = create_driver(config).resolve_config()
    if config.port in stopped_ports:
        return []
    driver = create_driver(config)
    driver.force_stop()
    if driver.is_locked():
        raise DeviceError(
            f"another user's program holds {config.port} and may drive on; "
            "run `yonder stop` as that user, or end the program"
        )
    return [str(config.port)]


def _force_stop_bases(configs: list[BaseConfig]) -> list[str]:
    """Stop bases without their bridges, and return the ports of those that are connected."""
    from firmware_bridge.drivers import DRIVER_NAMES, create_driver

    stopped_ports = []
    failures = []
    # Plug-ins come last, because a broken one may never return.
    for config in sorted(configs, key=lambda config: config.driver not in DRIVER_NAMES):
        try:
            driver = create_driver(config)
            # An unplugged base that has a command timeout has stopped by itself.
            if driver.capabilities.command_timeout_s is None or driver.is_connected():
                driver.force_stop()
                stopped_ports.append(str(config.port))
        except YonderError as error:
            failures.append(str(error))
        except Exception as error:
            failures.append(f"the {config.driver} driver failed to stop {config.port}: {error!r}")
    if failures:
        raise DeviceError("; ".join(failures))
    return stopped_ports


def _request_stop(socket_path: Path) -> bool:
    """Return True if a bridge listens on `socket_path` and confirms the stop."""
    connection = runtime_files.connect_to_bridge(socket_path)
    if not connection:
        return False
    with connection, contextlib.suppress(OSError, ValueError):
        connection.settimeout(STOP_CONFIRMATION_TIMEOUT_S)
        connection.send(msgspec.json.encode(StopRequest()))
        while True:
            reply = decode_reply(connection.recv(MAX_PACKET_BYTES))
            if isinstance(reply, EventMessage) and isinstance(reply.event, StoppedEvent):
                return True
    return False
