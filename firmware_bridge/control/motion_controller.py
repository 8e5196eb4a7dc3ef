"""Runs one trip at a time: from a goal, through the navigator and the safety gate, to the base.

It has no socket and no clock, so tests run it in simulated time.
"""

import math
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from firmware_bridge.config import BaseConfig, Limits
from firmware_bridge.connection import BaseConnection
from firmware_bridge.control.surroundings import Surroundings
from firmware_bridge.control.trip import Trip
from firmware_bridge.events import (
    ArrivedEvent,
    BaseLostEvent,
    BaseReadyEvent,
    BridgeEvent,
    RefusedEvent,
    StoppedEvent,
    TurnedEvent,
)
from firmware_bridge.gate import MotionRejectedError, SafetyGate
from firmware_bridge.geometry import Point
from firmware_bridge.lidar.config import NO_LIDAR, LidarConfig
from firmware_bridge.lidar.scan_source import ScanSource
from firmware_bridge.protocol import (
    LEASE_DURATION_S,
    BaseState,
    CameraTurn,
    DepthScan,
    LeaseRenewal,
    MotionGoal,
    Request,
    SensorReport,
    StopRequest,
)
from firmware_bridge.reasons import StopReason

if TYPE_CHECKING:  # A bridge without sensors does not import NumPy.
    from firmware_bridge.control.lidar_monitor import LidarMonitor

CONTROL_INTERVAL_S = 0.04
# A longer gap between two ticks ends the trip, since the base drove unsupervised.
MAX_CONTROL_GAP_S = 0.2
PLAN_REPORT_INTERVAL_S = 0.5
MAX_PENDING_REPORT_COUNT = 8


class MotionController:
    """Accepts requests from clients, and commands the base on each `tick`.

    A client is any object; the one that started a trip owns it. Times are monotonic seconds.

    Args:
        event_handler: Called with each event, and with the owner of its trip or None.
        scan_source: Delivers the sweeps of the lidar that `lidar` describes.
    """

    def __init__(
        self,
        config: BaseConfig,
        limits: Limits,
        connection: BaseConnection,
        event_handler: Callable[[BridgeEvent, object], None],
        *,
        lidar: LidarConfig = NO_LIDAR,
        scan_source: ScanSource | None = None,
    ) -> None:
        self._driver_name = str(config.driver)
        self._limits = limits
        self._connection = connection
        self._emit_event = event_handler
        self._gate = SafetyGate(
            config, limits, connection.driver, has_lidar=lidar.driver is not None
        )
        self._surroundings = Surroundings(self._gate, config.radius_m)
        self._lidar: LidarMonitor | None = None
        if scan_source is not None:
            from firmware_bridge.control import lidar_monitor

            self._lidar = lidar_monitor.LidarMonitor(
                config=lidar,
                source=scan_source,
                connection=connection,
                gate=self._gate,
                surroundings=self._surroundings,
            )
        if self._gate.has_sonar:
            self._surroundings.require_grid()
        self._trip: Trip | None = None
        self._reports: deque[SensorReport] = deque(maxlen=MAX_PENDING_REPORT_COUNT)
        self._next_plan_report_time_s = -math.inf
        self._last_tick_time_s = -math.inf
        self._last_stop_time_s = -math.inf
        self._reported_status: tuple[bool, str | None] = (False, None)  # is_ready, fault

    @property
    def is_trip_active(self) -> bool:
        return self._trip is not None

    def handle_request(
        self, request: Request | DepthScan | CameraTurn, client: object, now_s: float
    ) -> None:
        """Start, renew or stop a trip. Any client may stop one; only its owner may renew it."""
        match request:
            case MotionGoal():
                self._start_trip(request, client, now_s)
            case LeaseRenewal():
                self._renew_lease(request, client, now_s)
            case StopRequest():
                self._handle_stop_request(request, now_s)
            case CameraTurn():
                self._connection.observe_camera_turn(request)
                self._surroundings.apply_pose_correction(self._connection.pose)
            case DepthScan():
                self._surroundings.add_depth_scan(
                    replace(request, time_s=min(request.time_s, now_s))
                )

    def take_reports(self) -> list[SensorReport]:
        """Return the scans and plans since the previous call."""
        reports = list(self._reports)
        self._reports.clear()
        return reports

    def handle_disconnect(self, client: object, now_s: float) -> None:
        """End the trip if `client` owns it."""
        if self._trip and self._trip.owner is client:
            self.stop_trip(StopReason.CLIENT_DISCONNECTED, now_s)

    def record_stop_time(self, time_s: float) -> None:
        """Refuse every goal whose command was given at or before `time_s`."""
        self._last_stop_time_s = max(self._last_stop_time_s, time_s)

    def stop_trip(self, reason: StopReason, now_s: float) -> None:
        """End the trip, if there is one. Its goal is discarded, so it cannot resume."""
        self._end_trip(StoppedEvent(reason=reason, message=reason.message), now_s)

    def tick(self, now_s: float) -> BaseState:
        """Read the base's telemetry and send it one command. Call it every CONTROL_INTERVAL_S."""
        connection = self._connection
        elapsed_s = now_s - self._last_tick_time_s
        self._last_tick_time_s = now_s
        if elapsed_s > MAX_CONTROL_GAP_S:
            self.stop_trip(StopReason.BRIDGE_STALLED, now_s)
        for telemetry in connection.read_telemetry(now_s):
            self._gate.record_telemetry(telemetry, now_s)
            if self._trip:
                self._trip.command_source.handle_telemetry(telemetry)
        self._update_pose_and_scan(now_s)
        if not self._trip:
            connection.send_idle(now_s)
        elif not connection.is_ready:
            self.stop_trip(StopReason.STALE_ODOMETRY, now_s)
        else:
            self._advance_trip(self._trip, elapsed_s, now_s)
        if connection.is_ready:
            self._surroundings.update_grid()
        self._report_plan(now_s)
        self._report_status_change()
        return BaseState(
            time_s=now_s,
            pose=connection.pose,
            odometry_epoch=connection.odometry_epoch,
            is_ready=connection.is_ready,
            fault=connection.fault,
            max_speed_mps=self._gate.max_speed_mps,
            is_lidar_pending=self._lidar is not None and not self._lidar.has_delivered_scan,
            lidar_fault=self._lidar.fault if self._lidar else None,
        )

    def _update_pose_and_scan(self, now_s: float) -> None:
        if self._connection.is_ready:
            self._surroundings.record_pose(self._connection.pose, now_s)
        else:
            self._surroundings.discard_positions()
            self._gate.scan = None
        if self._lidar and (scan := self._lidar.process_scan(now_s)):
            self._reports.append(scan)

    def _report_plan(self, now_s: float) -> None:
        if self._trip and now_s >= self._next_plan_report_time_s:
            self._next_plan_report_time_s = now_s + PLAN_REPORT_INTERVAL_S
            epoch = self._connection.odometry_epoch
            if report := self._trip.build_plan_report(self._surroundings, epoch):
                self._reports.append(report)

    def _report_status_change(self) -> None:
        if self._lidar and (lidar_event := self._lidar.take_status_change()):
            self._emit_event(lidar_event, None)
        connection = self._connection
        status = connection.is_ready, connection.fault
        if status == self._reported_status:
            return
        self._reported_status = status
        if connection.is_ready:
            event = BaseReadyEvent(
                driver=self._driver_name,
                max_speed_mps=self._gate.max_speed_mps,
                is_blind=self._gate.is_blind,
            )
            self._emit_event(event, None)
        else:
            self._emit_event(BaseLostEvent(message=str(connection.fault)), None)

    def _handle_stop_request(self, request: StopRequest, now_s: float) -> None:
        # A user's stop also cancels the goals that have not arrived yet.
        if request.reason is StopReason.STOP_REQUESTED:
            self.record_stop_time(now_s)
        event = StoppedEvent(reason=request.reason, message=request.message)
        if self._trip:
            self._end_trip(event, now_s)
        else:
            self._emit_event(event, None)

    def _start_trip(self, goal: MotionGoal, client: object, now_s: float) -> None:
        try:
            self._validate_goal(goal)
            self._gate.check_condition(now_s)
            self._surroundings.update_people(goal)
            trip = Trip(
                goal,
                owner=client,
                surroundings=self._surroundings,
                gate=self._gate,
                limits=self._limits,
                capabilities=self._connection.driver.capabilities,
            )
            self._gate.open_for_trip(trip.length_m, now_s, is_following=trip.is_following)
        except MotionRejectedError as error:
            reason = error.reason
            refusal = RefusedEvent(reason=reason, message=reason.message, trip_id=goal.trip_id)
            self._emit_event(refusal, client)
            return
        self._trip = trip
        self._connection.send_trip_start()
        self._emit_event(trip.build_start_event(), client)

    def _validate_goal(self, goal: MotionGoal) -> None:
        if not self._connection.driver.capabilities.can_drive:
            raise MotionRejectedError(StopReason.TARGETS_ONLY)
        if self._trip:
            raise MotionRejectedError(StopReason.BUSY)
        if not self._connection.is_ready:
            raise MotionRejectedError(StopReason.STALE_ODOMETRY)
        if goal.odometry_epoch != self._connection.odometry_epoch:
            raise MotionRejectedError(StopReason.ODOMETRY_RESTARTED)
        if goal.request_time_s <= self._last_stop_time_s:
            raise MotionRejectedError(StopReason.STOP_REQUESTED)

    def _renew_lease(self, renewal: LeaseRenewal, client: object, now_s: float) -> None:
        trip = self._trip
        if not trip or trip.owner is not client or now_s >= self._gate.lease_expiry_time_s:
            return
        # Measure the lease from send_time_s, so that a renewal delayed in the socket buffer
        # cannot extend motion. Clamp it to now_s, to reject timestamps in the future.
        self._gate.extend_lease(min(renewal.send_time_s, now_s) + LEASE_DURATION_S)
        self._gate.depth_clearance_m = renewal.free_distance_m
        self._surroundings.update_people(renewal)
        trip.command_source.handle_renewal(renewal)

    def _advance_trip(self, trip: Trip, elapsed_s: float, now_s: float) -> None:
        pose = self._connection.pose
        source = trip.command_source
        try:
            command = source.compute_command(self._surroundings, elapsed_s)
            if command is not None:
                person_positions = self._surroundings.person_positions
                if command.speed_mps != 0:
                    self._check_position_uncertainty(person_positions)
                permitted = self._gate.validate_motion(command, pose, person_positions, now_s)
                self._connection.send_velocity(permitted, self._gate.lease_expiry_time_s - now_s)
                return
        except MotionRejectedError as error:
            # Stiff motors can stall at the low speed of the last centimeters: that is an arrival.
            if error.reason is not StopReason.STALL or not source.is_within_goal_tolerance(pose):
                self.stop_trip(error.reason, now_s)
                return
        self._end_trip(
            trip.build_completion_event(pose, self._connection.trip_uncertainty_m), now_s
        )

    def _check_position_uncertainty(self, person_positions: list[Point]) -> None:
        """End the trip of an open-loop base that may have drifted as far as a person."""
        uncertainty_m = self._connection.blind_uncertainty_m
        min_distance_m = self._surroundings.radius_m + uncertainty_m
        position = self._connection.pose.point
        if uncertainty_m and any(math.dist(position, p) < min_distance_m for p in person_positions):
            raise MotionRejectedError(StopReason.POSITION_UNCERTAIN)

    def _end_trip(self, event: ArrivedEvent | TurnedEvent | StoppedEvent, now_s: float) -> None:
        trip = self._trip
        if not trip:
            return
        self._trip = None
        self._gate.close()
        self._surroundings.discard_people()
        self._connection.send_stop()
        self._connection.send_idle(now_s)
        event = replace(event, trip_id=trip.goal.trip_id, pose=self._connection.pose)
        self._emit_event(event, trip.owner)
