"""The main loop: it passes inputs to the decision state machine, and acts on its outputs."""

import queue
import time
from dataclasses import dataclass

from msgspec.structs import replace

from edge.config import Config
from edge.decision.positions import convert_to_odometry_frame
from edge.decision.state_machine import DecisionStateMachine
from edge.fieldlog.recorder import LogRecorder
from edge.messages.control import EventHandler, Preview
from edge.messages.inputs import DecisionInput, ShutdownRequest, UserInput
from edge.messages.state import Phase, RobotStatus
from edge.service.core import ServiceCore
from edge.service.event_bus import EventBus
from edge.service.manual_drive_monitor import ManualDriveMonitor
from edge.service.supervision import Supervisor
from edge.service.workers.bridge import BridgeWorker
from edge.service.workers.perception import PerceptionWorker
from edge.service.workers.speech import SpeechWorker
from firmware_bridge.events import Event, StoppedEvent, TripEndEvent
from firmware_bridge.protocol import BaseState, EventMessage, SensorReport
from firmware_bridge.reasons import StopReason

TICK_INTERVAL_S = 0.04
IDLE_TICK_INTERVAL_S = 1.0
STOP_CONFIRMATION_TIMEOUT_S = 0.5
# The status of an idle robot shows the people of a preview frame that is at most this old.
MAX_PREVIEW_AGE_S = 1.0

# None only wakes the loop. Unlike Queue, SimpleQueue may be written from a signal handler.
InputQueue = queue.SimpleQueue[DecisionInput | SensorReport | Event | BaseException | None]


@dataclass(frozen=True, kw_only=True)
class ServiceComponents:
    """What `open_service` assembles for the main loop. `speech` is None if voice is off."""

    input_queue: InputQueue
    decision: DecisionStateMachine
    event_bus: EventBus
    recorder: LogRecorder
    bridge: BridgeWorker
    perception: PerceptionWorker
    speech: SpeechWorker | None
    manual_drive_monitor: ManualDriveMonitor
    supervisor: Supervisor


class Service:
    """Implements RobotControl. Create one with `open_service`, then call `run`.

    Only the thread in `run` touches the decision. It never waits for a sink or for the disk,
    because it must renew the bridge's lease on time.
    """

    def __init__(self, config: Config, components: ServiceComponents, *, is_simulated: bool):
        self.config = config
        self._components = components
        self._decision = components.decision
        self._is_shutdown_requested = False
        self._core = ServiceCore(
            components.decision,
            recorder=components.recorder,
            send_request=components.bridge.send_request,
            set_perception_request=components.perception.set_request,
            publish_event=components.event_bus.publish_event,
            manual_drive_monitor=components.manual_drive_monitor,
            is_simulated=is_simulated,
        )

    @property
    def has_voice(self) -> bool:
        """Whether the speech model is loaded and the microphone is open."""
        speech = self._components.speech
        return speech is not None and speech.device is not None

    def get_status(self) -> RobotStatus:
        """Return the latest status. While idle, it has the people of a recent observation."""
        status = self._core.status
        observation = self._components.perception.latest_observation
        is_recent = time.monotonic() - observation.time_s < MAX_PREVIEW_AGE_S
        if status.phase is not Phase.IDLE or status.pose is None or not is_recent:
            return status
        positions = tuple(
            convert_to_odometry_frame(person, status.pose, self.config.base)
            for person in observation.result.people
        )
        return replace(status, person_positions=positions)

    def submit(self, message: UserInput | Event) -> None:
        """Queue `message` for the decision loop."""
        self._components.input_queue.put(message)

    def subscribe(self, name: str, handler: EventHandler) -> None:
        """Call `handler` with each later event. `name` identifies the subscriber."""
        self._components.event_bus.subscribe(name, handler)

    def get_preview(self) -> Preview | None:
        """Return the perception worker's preview, or None if it has none."""
        return self._components.perception.get_preview()

    def request_shutdown(self) -> None:
        """Make `run` return. It may be called from any thread, and from a signal handler."""
        self._is_shutdown_requested = True
        self._components.input_queue.put(None)

    def run(self) -> None:
        """Run until `request_shutdown`, or until a `[voice] file` has been played and obeyed.

        However it ends, the task in progress is stopped and its ending is published.
        """
        try:
            self._process_inputs()
        finally:
            self._end_task_for_shutdown()

    def _process_inputs(self) -> None:
        last_tick_time_s = 0.0
        while not self._should_exit():
            interval_s = IDLE_TICK_INTERVAL_S if self._decision.is_idle else TICK_INTERVAL_S
            timeout_s = max(last_tick_time_s + interval_s - time.monotonic(), 0)
            try:
                message = self._components.input_queue.get(timeout=timeout_s)
            except queue.Empty:
                # Queued inputs go first, so the lease is renewed only on up-to-date information.
                last_tick_time_s = time.monotonic()
                self._step_decision(None)
                self._components.supervisor.run_health_checks(self._core.status, last_tick_time_s)
                continue
            if isinstance(message, BaseException):
                raise message
            if isinstance(message, Event):
                self._publish_event(message)
            elif message is not None:
                self._step_decision(message)

    def _should_exit(self) -> bool:
        speech = self._components.speech
        has_audio_ended = speech is not None and speech.has_audio_ended
        return self._is_shutdown_requested or (has_audio_ended and self._decision.is_idle)

    def _step_decision(self, message: DecisionInput | SensorReport | None) -> None:
        self._core.step(message, time.monotonic())
        if speech := self._components.speech:
            speech.is_base_moving = self._decision.state.is_base_moving

    def _publish_event(self, event: Event) -> None:
        self._core.publish_event(event, time.monotonic())

    def _end_task_for_shutdown(self) -> None:
        task = self._decision.task
        if task is None:
            return
        had_trip = task.phase.is_moving
        self._step_decision(ShutdownRequest())
        if had_trip and not self._wait_for_trip_end():
            reason = StopReason.SERVICE_CLOSING
            self._publish_event(StoppedEvent(reason=reason, message=reason.message))

    def _wait_for_trip_end(self) -> bool:
        """Process only the bridge's replies. Return whether it reports the trip's end in time."""
        deadline_s = time.monotonic() + STOP_CONFIRMATION_TIMEOUT_S
        while (timeout_s := deadline_s - time.monotonic()) > 0:
            try:
                message = self._components.input_queue.get(timeout=timeout_s)
            except queue.Empty:
                break
            if isinstance(message, BaseState | EventMessage):
                self._step_decision(message)
            if isinstance(message, EventMessage) and isinstance(message.event, TripEndEvent):
                return True
        return False
