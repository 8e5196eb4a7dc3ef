"""A connection to a base's bridge process, which is started if it is not running."""

import contextlib
import logging
import select
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec

from firmware_bridge import runtime_files
from firmware_bridge.config import BaseConfig, Limits, compute_fingerprint
from firmware_bridge.drivers import create_driver
from firmware_bridge.errors import DeviceError, InputError
from firmware_bridge.lidar.config import NO_LIDAR, LidarConfig
from firmware_bridge.lidar.sources import resolve_lidar_config
from firmware_bridge.processes import spawn_module
from firmware_bridge.protocol import (
    MAX_PACKET_BYTES,
    BaseState,
    ClientMessage,
    Reply,
    ReportSubscription,
    SensorReport,
    decode_reply,
)

logger = logging.getLogger(__name__)

STARTUP_TIMEOUT_S = 10.0
CONNECT_RETRY_INTERVAL_S = 0.01
EXIT_TIMEOUT_S = 1.0
# A running bridge sends a BaseState several times a second, even while its base is silent.
REPLY_TIMEOUT_S = 2.0


def resolve_base_config(config: BaseConfig) -> BaseConfig:
    """Validate `config`, and return it with a port name that survives replugging.

    This runs in the client, where the user sees the error, before a bridge is started.

    Raises:
        DeviceError: The config names no driver. The service reports that and keeps running.
        InputError: A setting that the driver needs is missing or invalid.
    """
    if config.driver is None:
        raise DeviceError(
            'the config has no [base] driver; run `yonder calibrate`, or set driver = "sim" for '
            "a simulated base"
        )
    if config.is_simulated:
        if config.port:
            raise InputError(
                f'[base] has port = {config.port!r} with driver = "sim"; name the real driver, '
                "or remove the port"
            )
        return config
    return create_driver(config).resolve_config()


class BridgeClient:
    """Sends requests to the bridge of one base, and receives its replies.

    Args:
        is_subscribed: Also receive every SensorReport.

    Raises:
        DeviceError, InputError: See `resolve_base_config` and `resolve_lidar_config`; or
            the bridge does not start.
    """

    def __init__(
        self,
        config: BaseConfig,
        limits: Limits,
        lidar: LidarConfig = NO_LIDAR,
        *,
        is_subscribed: bool = False,
    ) -> None:
        self._config = resolve_base_config(config)
        lidar = resolve_lidar_config(lidar, self._config)
        self._config_fingerprint = compute_fingerprint(self._config, limits, lidar)
        self._process: subprocess.Popen[bytes] | None = None
        socket_path = runtime_files.get_socket_path(self._config)
        self._socket = runtime_files.connect_to_bridge(socket_path) or self._start_bridge(
            socket_path, limits, lidar
        )
        if is_subscribed:
            self.send_request(ReportSubscription())

    def send_request(self, request: ClientMessage) -> None:
        """Never blocks or raises: if the bridge is frozen or dead, the lease expires."""
        try:
            self._socket.send(msgspec.json.encode(request))
        except OSError as error:
            logger.debug("cannot send %s: %s", type(request).__name__, error)

    def receive_replies(self, timeout_s: float = 0) -> Iterator[Reply | SensorReport]:
        """Yield the replies that have arrived, waiting up to `timeout_s` for the first.

        Raises:
            DeviceError: The bridge has died. The base is sent a stop command first.
            InputError: The bridge runs with other settings than this client's.
        """
        while select.select([self._socket], [], [], timeout_s)[0]:
            timeout_s = 0
            reply = decode_reply(self._read_packet())
            if (
                isinstance(reply, BaseState)
                and reply.config_fingerprint != self._config_fingerprint
            ):
                raise InputError(
                    "this base is in use with other [base], [lidar] or [limits] settings; "
                    "give the same config, or end the program that uses it"
                )
            yield reply

    def wait_until_ready(self, *, needs_lidar: bool = True) -> BaseState:
        """Return the first state in which the base, and any lidar if `needs_lidar`, are ready.

        Raises:
            DeviceError: The bridge reports a fault, which it does if either stays silent; or
                the bridge itself does not reply.
        """
        while replies := list(self.receive_replies(STARTUP_TIMEOUT_S)):
            for reply in replies:
                if not isinstance(reply, BaseState):
                    continue
                if fault := reply.fault or (reply.lidar_fault if needs_lidar else None):
                    raise DeviceError(fault)
                if reply.is_ready and not (needs_lidar and reply.is_lidar_pending):
                    return reply
        raise DeviceError(
            "the bridge does not answer; end the frozen `firmware_bridge.server` process"
        )

    def kill_bridge(self) -> None:
        """Kill a frozen bridge, if this client started it, so that another can open the port."""
        if self._process:
            self._process.kill()

    def close(self) -> None:
        """Disconnect, which ends this client's trip. The bridge exits with its last client."""
        self._socket.close()
        if self._process:
            with contextlib.suppress(subprocess.TimeoutExpired):  # it may have other clients
                self._process.wait(EXIT_TIMEOUT_S)

    def _start_bridge(self, socket_path: Path, limits: Limits, lidar: LidarConfig) -> socket.socket:
        logger.info("starting a bridge at %s", socket_path)
        self._process = spawn_module(
            "firmware_bridge.server",
            str(socket_path),
            msgspec.json.encode(self._config).decode(),
            msgspec.json.encode(limits).decode(),
            msgspec.json.encode(lidar).decode(),
        )
        deadline_s = time.monotonic() + STARTUP_TIMEOUT_S
        while not (connection := runtime_files.connect_to_bridge(socket_path)):
            if self._process.poll() is not None or time.monotonic() > deadline_s:
                self._process.kill()
                raise DeviceError(
                    f"the bridge did not start at {socket_path}; end any frozen "
                    "`firmware_bridge.server` process"
                )
            time.sleep(CONNECT_RETRY_INTERVAL_S)
        return connection

    def _read_packet(self) -> bytes:
        with contextlib.suppress(OSError):
            if packet := self._socket.recv(MAX_PACKET_BYTES):
                return packet
        if not self._config.is_simulated:
            try:
                create_driver(self._config).force_stop()
            except DeviceError as error:
                logger.info("cannot stop the base after its bridge ended: %s", error)
        raise DeviceError("the bridge has ended, and the base was told to stop")
