"""Relays the bridge's replies to the main loop."""

import time
from typing import override

from edge.config import Config
from edge.errors import DeviceError
from edge.messages.inputs import Device
from edge.service.worker import DeviceWorker, SubmitFunction
from firmware_bridge.client import REPLY_TIMEOUT_S, BridgeClient
from firmware_bridge.protocol import ClientMessage

POLL_TIMEOUT_S = 0.4


class BridgeWorker(DeviceWorker[BridgeClient]):
    """Keeps a connection to the base's bridge, and replaces a bridge that dies or freezes."""

    def __init__(self, config: Config, submit: SubmitFunction, *, retry_on_failure: bool) -> None:
        super().__init__(
            Device.BRIDGE,
            lambda: BridgeClient(config.base, config.limits, config.lidar, is_subscribed=True),
            submit,
            retry_on_failure=retry_on_failure,
        )

    def send_request(self, request: ClientMessage) -> None:
        """Send `request` without blocking. It is dropped while there is no bridge."""
        if client := self.device:
            client.send_request(request)

    @override
    def _use_device(self, device: BridgeClient) -> None:
        last_reply_time_s = time.monotonic()
        while self.is_running:
            self.record_heartbeat()
            for reply in device.receive_replies(POLL_TIMEOUT_S):
                last_reply_time_s = time.monotonic()
                self._submit(reply)
            if time.monotonic() - last_reply_time_s > REPLY_TIMEOUT_S:
                device.kill_bridge()
                raise DeviceError("the bridge has frozen, and its watchdog has stopped the base")
