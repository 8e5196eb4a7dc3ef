"""The service's logic, without threads or a clock, so that a simulation runs the same code."""

import copy
import logging
from collections.abc import Callable
from types import MappingProxyType

from msgspec.structs import replace

from edge.decision.positions import get_camera_pose
from edge.decision.state_machine import DecisionStateMachine
from edge.decision.tasks.manual_drive import ManualDriveTask
from edge.fieldlog.recorder import LogRecorder
from edge.messages.control import EventHandler
from edge.messages.events import DeviceReadyEvent
from edge.messages.inputs import (
    DecisionInput,
    Device,
    JoystickInput,
    PointingObservation,
    UserInput,
)
from edge.messages.outputs import PerceptionRequest
from edge.messages.state import Phase, RobotStatus
from edge.service.manual_drive_monitor import ManualDriveMonitor
from edge.tracking.tracker import PersonTracker
from firmware_bridge.events import BaseReadyEvent, Event, FaultEvent, ReadyEvent
from firmware_bridge.lidar.scans import decode_world_points
from firmware_bridge.protocol import (
    BaseState,
    CameraTurn,
    DepthScan,
    PlanReport,
    RangeScan,
    Request,
    SensorReport,
)

logger = logging.getLogger(__name__)

BASE_STARTING_MESSAGE = "the bridge has restarted, and the base has not reported yet"


class ServiceCore:
    """Tracks people, steps the decision, records each step, and passes its outputs on.

    Only `status` may be read from another thread. Times are `time.monotonic()`, or simulated.

    Args:
        send_request: Sends a request to the bridge.
        set_perception_request: Replaces the request that selects the frames to analyze.
        publish_event: Receives each event, with its `time_s` set.
        manual_drive_monitor: None leaves joystick samples unlogged and unclassified.
        is_simulated: The base is not a real one.

    Attributes:
        status: The state after the latest step.
    """

    def __init__(
        self,
        decision: DecisionStateMachine,
        *,
        recorder: LogRecorder,
        send_request: Callable[[Request | DepthScan | CameraTurn], None],
        set_perception_request: Callable[[PerceptionRequest], None],
        publish_event: EventHandler,
        manual_drive_monitor: ManualDriveMonitor | None = None,
        is_simulated: bool,
    ) -> None:
        self.decision = decision
        self._recorder = recorder
        self._send_request = send_request
        self._set_perception_request = set_perception_request
        self._event_handler = publish_event
        self._manual_drive_monitor = manual_drive_monitor
        self._is_simulated = is_simulated
        self._tracker = PersonTracker(hfov_deg=decision.context.hfov_deg)
        self._plan: PlanReport | None = None
        self._faults: dict[str, str] = {}
        self._history_start_time_s: float | None = None
        self.status = self._build_status()

    def step(self, message: DecisionInput | SensorReport | None, now_s: float) -> None:
        """Process one input. None is a tick, which checks the timeouts and renews the lease."""
        if self._history_start_time_s is None:
            self._history_start_time_s = now_s
        if isinstance(message, RangeScan | PlanReport):
            self._handle_sensor_report(message, now_s)
            return
        if isinstance(message, PointingObservation):
            message = self._track_frame(message, now_s)
        elif self.decision.state.people and (message is None or isinstance(message, UserInput)):
            self._age_people(now_s)
        self._step_decision(message, now_s)

        task = self.decision.task
        monitor = self._manual_drive_monitor
        if monitor and isinstance(message, JoystickInput) and isinstance(task, ManualDriveTask):
            mode_result = monitor.process_sample(message, task, self.decision.state, now_s)
            if mode_result:
                self._step_decision(mode_result, now_s)

    def publish_event(self, event: Event, now_s: float) -> None:
        """Update the faults in `status`, and pass `event` to the handler."""
        if isinstance(event, FaultEvent):
            self._faults[event.component] = event.message
            self.status = self._build_status()
        elif isinstance(event, ReadyEvent) and event.component in self._faults:
            del self._faults[event.component]
            if isinstance(event, DeviceReadyEvent) and event.device is Device.BRIDGE:
                # A new bridge accepts a connection before its base can drive.
                self._faults.setdefault(BaseReadyEvent.default_component, BASE_STARTING_MESSAGE)
            self.status = self._build_status()
        self._event_handler(replace(event, time_s=now_s))

    def _handle_sensor_report(self, report: SensorReport, now_s: float) -> None:
        state = self.decision.state
        if not state.base_states or report.odometry_epoch != state.latest_base_state.odometry_epoch:
            return
        if not self.decision.is_idle:
            self._recorder.record_sensor_report(report)
        if isinstance(report, PlanReport):
            self._plan = report
            self.status = self._build_status()
        elif self.decision.context.has_live_camera:
            origin = report.pose.to_world(report.sensor_position)
            self._tracker.add_scan(decode_world_points(report), origin, report.time_s)
            self._step_decision(self._tracker.report_people(now_s), now_s)

    def _age_people(self, now_s: float) -> None:
        """An idle robot analyzes no frames, so nothing else would make old sightings expire."""
        if self.decision.is_idle:
            self._step_decision(self._tracker.report_people(now_s), now_s)

    def _track_frame(self, observation: PointingObservation, now_s: float) -> PointingObservation:
        """Update the tracker and the obstacle grid. Return what the decision needs of the frame."""
        context = self.decision.context
        person_ids = None
        if context.has_live_camera and context.state.base_states:
            if observation.camera_turn:
                self._send_request(observation.camera_turn)
            if observation.depth_scan:
                self._send_request(observation.depth_scan)
            camera_pose = get_camera_pose(context.state, observation.time_s, context.config.base)
            person_ids = self._tracker.add_frame(observation, camera_pose)
            self._step_decision(self._tracker.report_people(now_s), now_s)
        return replace(
            observation,
            result=observation.result.without_figures(),
            appearances=(),
            depth_scan=None,
            camera_turn=None,
            person_ids=person_ids,
        )

    def _step_decision(self, message: DecisionInput | None, now_s: float) -> None:
        was_idle = self.decision.is_idle
        initial_state = None
        if was_idle and isinstance(message, UserInput):
            self._discard_erased_history(now_s)
            initial_state = copy.copy(self.decision.state)

        had_people = self.decision.state.people is not None
        outputs = self.decision.step(message, now_s)
        if had_people and self.decision.state.people is None:  # odometry was lost
            self._tracker.clear_tracks()
        for output in outputs:
            if isinstance(output, PerceptionRequest):
                self._set_perception_request(output)
            elif not isinstance(output, Event):
                self._send_request(output)
        if not was_idle or (initial_state and outputs):
            self._recorder.record_decision_step(
                now_s=now_s, decision_input=message, outputs=outputs, initial_state=initial_state
            )
        if not self.decision.state.is_base_moving:
            self._plan = None
        # A client that joins a running bridge gets no `base_ready`, only states.
        if isinstance(message, BaseState) and message.is_ready:
            self._faults.pop(BaseReadyEvent.default_component, None)
        self.status = self._build_status()
        for output in outputs:
            if isinstance(output, Event):
                self.publish_event(output, now_s)

    def _discard_erased_history(self, now_s: float) -> None:
        """After `yonder log forget`, drop the positions that the next task would log again."""
        assert self._history_start_time_s is not None
        if self._recorder.is_erased(self._history_start_time_s, now_s):
            logger.info("part of the log was erased, so the previous drive is forgotten")
            self.decision.state.clear_position_history()
            self._tracker.clear_tracks()
            self._history_start_time_s = now_s

    def _build_status(self) -> RobotStatus:
        task = self.decision.task
        state = self.decision.state
        plan = self._plan
        return RobotStatus(
            phase=task.phase if task else Phase.IDLE,
            pose=state.latest_base_state.pose if state.base_states else None,
            person_positions=task.person_positions if task else (),
            faults=MappingProxyType(dict(self._faults)),
            is_base_moving=state.is_base_moving,
            last_stop_time_s=state.last_stop_time_s,
            is_simulated=self._is_simulated,
            people=state.people or (),
            followed_person_id=task.followed_person_id if task else None,
            target=task.target if task else None,
            obstacle_points=plan.obstacles if plan else (),
            path=plan.path if plan else (),
        )
