"""A supervised thread, and one that keeps reopening a device."""

import logging
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Protocol, override

from edge.errors import DeviceError, YonderError
from edge.messages.inputs import DecisionInput, Device, DeviceStatusChange
from firmware_bridge.protocol import SensorReport

logger = logging.getLogger(__name__)

# Queues an input for the main loop. An exception is raised there, which ends the service.
SubmitFunction = Callable[[DecisionInput | SensorReport | BaseException], None]

# Longer than any one blocking call of a healthy worker, such as opening a device.
STALL_TIMEOUT_S = 15.0
JOIN_TIMEOUT_S = 1.0
MIN_RETRY_INTERVAL_S = 0.5
MAX_RETRY_INTERVAL_S = 8.0


class Closable(Protocol):
    """A resource, such as a device, that must be closed after use."""

    def close(self) -> None: ...


class Worker(ABC):
    """Runs `_run` in a thread, which must call `record_heartbeat` and check `is_running` often."""

    def __init__(self, name: str, submit: SubmitFunction) -> None:
        self.name = name
        self._submit = submit
        self._shutdown_requested = threading.Event()
        self._thread: threading.Thread | None = None
        self._last_heartbeat_time_s = time.monotonic()

    @property
    def is_running(self) -> bool:
        return not self._shutdown_requested.is_set()

    @property
    def is_stalled(self) -> bool:
        return time.monotonic() - self._last_heartbeat_time_s > STALL_TIMEOUT_S

    def record_heartbeat(self) -> None:
        """Record progress. The worker counts as stalled after STALL_TIMEOUT_S without a call."""
        self._last_heartbeat_time_s = time.monotonic()

    def start(self) -> None:
        """Run the worker on a new daemon thread."""
        self.record_heartbeat()
        self._thread = threading.Thread(target=self._run_and_report, name=self.name, daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Ask the thread to end, and wait up to JOIN_TIMEOUT_S for it."""
        self._shutdown_requested.set()
        if self._thread:
            self._thread.join(JOIN_TIMEOUT_S)

    @abstractmethod
    def _run(self) -> None: ...

    def _run_and_report(self) -> None:
        try:
            self._run()
        except Exception as error:  # a bug: the service must stop the base and exit
            self._submit(error)


class DeviceWorker[DeviceT: Closable](Worker):
    """Keeps one device in use. After a fault it reopens the device, with exponential backoff.

    The constructor makes the first attempt to open the device, in the caller's thread.

    Args:
        open_device: Raises DeviceError if the device is unavailable.
        retry_on_failure: Report a failure of the first attempt as a fault, instead of raising it.

    Attributes:
        device: None while it is not open.
    """

    def __init__(
        self,
        device_kind: Device,
        open_device: Callable[[], DeviceT],
        submit: SubmitFunction,
        *,
        retry_on_failure: bool,
    ) -> None:
        super().__init__(device_kind.value, submit)
        self._device_kind = device_kind
        self._open_device = open_device
        self.device: DeviceT | None = None
        try:
            self.device = open_device()
        except DeviceError as error:
            if not retry_on_failure:
                raise
            self._report_status(fault=str(error))

    @override
    def close(self) -> None:
        super().close()
        if not self._thread:  # otherwise the thread closes the device
            self._close_device()

    @abstractmethod
    def _use_device(self, device: DeviceT) -> None:
        """Read the device while `is_running`. A YonderError makes the worker reopen it."""

    @override
    def _run(self) -> None:
        retry_interval_s = MIN_RETRY_INTERVAL_S
        while self.is_running:
            self.record_heartbeat()
            if self.device:
                start_time_s = time.monotonic()
                self._use_device_until_fault(self.device)
                if time.monotonic() - start_time_s > MAX_RETRY_INTERVAL_S:
                    retry_interval_s = MIN_RETRY_INTERVAL_S
            elif not self._shutdown_requested.wait(retry_interval_s):
                retry_interval_s = min(2 * retry_interval_s, MAX_RETRY_INTERVAL_S)
                self.record_heartbeat()
                self._try_reopen_device()
        self._close_device()

    def _use_device_until_fault(self, device: DeviceT) -> None:
        try:
            self._use_device(device)
        except YonderError as error:
            self._report_status(fault=str(error))  # before closing the device, which can hang
        finally:
            self._close_device()

    def _try_reopen_device(self) -> None:
        try:
            self.device = self._open_device()
        except YonderError as error:
            logger.debug("cannot reopen the %s: %s", self.name, error)
        else:
            self._report_status(fault=None)

    def _report_status(self, fault: str | None) -> None:
        self._submit(DeviceStatusChange(device=self._device_kind, fault=fault))

    def _close_device(self) -> None:
        device = self.device
        self.device = None
        if device:
            device.close()
