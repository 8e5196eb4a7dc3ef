"""The connection to a base: its handshake, its accumulated odometry, and reconnection."""

import contextlib
import dataclasses
import logging
import math
from collections.abc import Callable
from operator import methodcaller
from typing import Any

from firmware_bridge.config import BaseConfig
from firmware_bridge.driver import BaseDriver, Link
from firmware_bridge.drivers import create_driver
from firmware_bridge.errors import DeviceError, YonderError
from firmware_bridge.geometry import Pose
from firmware_bridge.motion import BaseTelemetry, VelocityCommand
from firmware_bridge.odometry.correction import PoseCorrector
from firmware_bridge.odometry.uncertainty import CALIBRATED_ERRORS, UNCALIBRATED_ERRORS
from firmware_bridge.protocol import CameraTurn, RangeScan
from firmware_bridge.reasons import Hazard
from firmware_bridge.serial_io.ports import PORT_ERRORS

logger = logging.getLogger(__name__)

TELEMETRY_TIMEOUT_S = 0.22
HANDSHAKE_INTERVAL_S = 0.2
REOPEN_INTERVAL_S = 0.1
# A wrong or silent device will not change at once, so it is retried later than a lost port.
DEVICE_ERROR_RETRY_DELAY_S = 1.0
# A wheel that travels more than this in one report is still turning.
MAX_STATIONARY_TRAVEL_M = 0.001


class BaseConnection:
    """Runs a driver on its link. The link's errors become `fault` and are not raised.

    It has no clock: every `now_s` is a monotonic time in seconds.

    Args:
        open_link: Replaces the driver's `open_link`, for a simulation.

    Attributes:
        driver: The current driver, which is replaced whenever the handshake restarts.
        pose: The robot's pose in the odometry frame.
        odometry_epoch: Incremented whenever telemetry is lost. The robot may have moved
            unobserved, so positions from an earlier epoch are invalid.
        is_ready: Whether telemetry is arriving.
        fault: Why the base is not ready, as a message for the user, once that is known.
        may_be_driving: Whether no stop has been written since the last velocity command.
    """

    def __init__(
        self,
        config: BaseConfig,
        open_link: Callable[[BaseDriver[Any]], Link] = methodcaller("open_link"),
    ) -> None:
        self.driver = create_driver(config)
        self.pose = Pose()
        self.odometry_epoch = 0
        self.is_ready = False
        self.fault: str | None = None
        self.may_be_driving = False
        self._config = config
        self._open_link = open_link
        self._link: Link | None = None
        self._are_wheels_turning = False
        self._next_attempt_time_s = -math.inf  # To open the link, or to send the handshake.
        self._last_response_time_s = -math.inf
        self._corrector = self._create_corrector()

    @property
    def trip_uncertainty_m(self) -> float | None:
        """The 95% bound on an open-loop base's position error since the trip began, else None."""
        return self._corrector.uncertainty.uncertainty_m if self._corrector else None

    @property
    def blind_uncertainty_m(self) -> float:
        """The part of `trip_uncertainty_m` from driving without a measured heading, or 0."""
        return self._corrector.uncertainty.motor_heading_uncertainty_m if self._corrector else 0.0

    def read_telemetry(self, now_s: float) -> list[BaseTelemetry]:
        """Return the new reports and add them to `pose`. Opens the link if it is closed."""
        if self._link is None:
            self._try_open_link(now_s)
            return []
        try:
            reports = self.driver.read_telemetry(self._link, now_s)
        except Exception as error:  # A plug-in's defect must also stop the wheels.
            self._close_link(error)
            return []
        self._are_wheels_turning = False
        for telemetry in reports:
            self._apply_telemetry(telemetry, now_s)
        self._check_timeouts(now_s)
        if self._corrector and self._corrector.stall_detector.has_stalled and self.may_be_driving:
            return [
                dataclasses.replace(report, hazards=(*report.hazards, Hazard.STALL))
                for report in reports
            ]
        return reports

    def observe_scan(self, scan: RangeScan) -> None:
        """Correct `pose` with a lidar's revolution, if the base is open-loop."""
        if self._corrector and self.is_ready:
            self.pose = self._corrector.apply_scan(self.pose, scan)

    def observe_camera_turn(self, turn: CameraTurn) -> None:
        """Correct `pose` with a turn that the camera has measured, if the base is open-loop."""
        if self._corrector and self.is_ready:
            self.pose = self._corrector.apply_camera_turn(self.pose, turn)

    def send_trip_start(self) -> None:
        """Prepare the base for the velocity commands of a new trip."""
        if self._corrector:
            self._corrector.start_trip()
        self._call_driver(self.driver.send_trip_start)

    def send_velocity(self, command: VelocityCommand, lease_s: float) -> None:
        """Send a command that the safety gate has permitted for the next `lease_s` seconds."""
        self.may_be_driving = True
        self._call_driver(self.driver.send_velocity, command, lease_s)

    def send_stop(self) -> None:
        """Stop the wheels. If the link is lost, `may_be_driving` keeps its value."""
        self._call_driver(self.driver.send_stop)
        if self._link is not None:
            self.may_be_driving = False

    def send_idle(self, now_s: float) -> None:
        """Send the handshake or the idle command. Call it in each interval between trips."""
        if self.driver.is_handshake_complete:
            if self._are_wheels_turning:  # The last stop may have been corrupted on the line.
                self.send_stop()
            self._call_driver(self.driver.send_idle)
        elif self._link is not None and now_s >= self._next_attempt_time_s:
            self._next_attempt_time_s = now_s + HANDSHAKE_INTERVAL_S
            self._call_driver(self.driver.send_handshake)

    def close(self) -> None:
        """Stop the wheels, release the base, and close the link."""
        self.send_stop()
        self._call_driver(self.driver.send_shutdown)
        self._close_link(DeviceError("the bridge has closed"))

    def _create_corrector(self) -> PoseCorrector | None:
        if not self.driver.capabilities.is_open_loop:
            return None
        is_calibrated = self._config.motor_balance is not None
        return PoseCorrector(
            track_m=self.driver.track_m,
            motor_errors=CALIBRATED_ERRORS if is_calibrated else UNCALIBRATED_ERRORS,
        )

    def _apply_telemetry(self, telemetry: BaseTelemetry, now_s: float) -> None:
        delta = telemetry.pose_delta
        x_m, y_m = self.pose.to_world(delta.point)
        self.pose = Pose(x_m, y_m, self.pose.heading + delta.heading)
        if self._corrector:
            self._corrector.record_odometry(delta, heading_rad=self.pose.heading, now_s=now_s)
        if max(map(abs, telemetry.wheel_travel_m)) > MAX_STATIONARY_TRAVEL_M:
            self._are_wheels_turning = True
        if not self.is_ready:
            logger.info("the %s base on %s is ready", self._config.driver, self._config.port)
        self.is_ready = True
        self.fault = None
        self._last_response_time_s = now_s

    def _check_timeouts(self, now_s: float) -> None:
        silence_s = now_s - self._last_response_time_s
        remedy = self.driver.no_response_remedy
        if self.is_ready and silence_s > TELEMETRY_TIMEOUT_S:
            self._set_fault(f"the base has stopped reporting its odometry; {remedy}")
            # The base may have rebooted, so the handshake and the encoder counts restart.
            self.driver = create_driver(self._config)
        elif silence_s > self.driver.response_timeout_s:
            problem = f"no {self._config.driver} base answers on {self._config.port}"
            self._close_link(DeviceError(f"{problem}; {remedy}, and check [base] driver"))

    def _try_open_link(self, now_s: float) -> None:
        if now_s < self._next_attempt_time_s:
            return
        try:
            self._link = self._open_link(self.driver)
        except Exception as error:
            self.fault = self._describe_error(error)
            self._next_attempt_time_s = now_s + REOPEN_INTERVAL_S
        else:
            logger.debug("opened %s", self._config.port)
            self.driver = create_driver(self._config)
            self._last_response_time_s = now_s

    def _call_driver(self, method: Callable[..., None], *arguments: object) -> None:
        if self._link is None:
            return
        try:
            method(self._link, *arguments)
        except Exception as error:
            self._close_link(error)

    def _set_fault(self, message: str) -> None:
        logger.info("the base is not ready: %s", message)
        if self.is_ready:
            self.odometry_epoch += 1
            self._corrector = self._create_corrector()
        self.is_ready = False
        self.fault = message
        self.send_stop()

    def _describe_error(self, error: Exception) -> str:
        if isinstance(error, YonderError):
            return str(error)
        if isinstance(error, PORT_ERRORS):
            return f"lost the base's port ({error}); check its cable"
        logger.debug("the driver raised an exception", exc_info=error)
        return f"the {self._config.driver} driver failed with {error!r}; report it to its author"

    def _close_link(self, error: Exception) -> None:
        link = self._link
        self._link = None
        self._set_fault(self._describe_error(error))
        if not isinstance(error, PORT_ERRORS):
            self._next_attempt_time_s += DEVICE_ERROR_RETRY_DELAY_S
        if link is None:
            return
        try:
            with contextlib.closing(link):
                self.driver.send_stop(link)
        except Exception as close_error:
            logger.debug("could not send a last stop to %s: %s", self._config.port, close_error)
