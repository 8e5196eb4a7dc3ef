"""Routes timestamped inputs to the current task. It has no I/O and no clock, so logs replay."""

from edge.commands import Command, CommandRequest
from edge.config import Config
from edge.decision.arbitration import Action, CommandArbiter
from edge.decision.context import DecisionContext
from edge.decision.tasks.manual_drive import ManualDriveTask
from edge.decision.tasks.registry import select_task_class
from edge.decision.tasks.task import Task
from edge.messages.events import CommandHeardEvent, DeviceLostEvent, DeviceReadyEvent
from edge.messages.inputs import (
    AudioHeartbeat,
    DecisionInput,
    Device,
    DeviceStatusChange,
    JoystickInput,
    KeyPress,
    ShutdownRequest,
)
from edge.messages.outputs import DecisionOutput
from edge.messages.people import TrackedPeople
from edge.messages.state import DecisionState, Phase
from firmware_bridge.events import (
    ArrivedEvent,
    BridgeEvent,
    StoppedEvent,
    TripStartEvent,
    TurnedEvent,
)
from firmware_bridge.protocol import BaseState, EventMessage, StopRequest
from firmware_bridge.reasons import StopReason

MAX_BASE_STATE_COUNT = 150
MAX_JOYSTICK_SESSION_COUNT = 16


class DecisionStateMachine:
    """Runs at most one task at a time.

    Args:
        hfov_deg: The camera's horizontal field of view, which sets the step of a search.
        has_live_camera: False for a recording, whose image does not change as the robot moves.
        state: The state to start from, such as one from a field log.
    """

    def __init__(
        self,
        config: Config,
        *,
        hfov_deg: float,
        has_live_camera: bool,
        state: DecisionState | None = None,
    ) -> None:
        self.state = state or DecisionState()
        self.context = DecisionContext(
            config=config, hfov_deg=hfov_deg, has_live_camera=has_live_camera, state=self.state
        )
        self._arbiter = CommandArbiter(self.state)
        self._latest_task: Task | None = None

    @property
    def task(self) -> Task | None:
        """The task in progress."""
        task = self._latest_task
        return task if task and task.phase is not Phase.IDLE else None

    @property
    def is_idle(self) -> bool:
        return self.task is None

    def step(self, message: DecisionInput | None, now_s: float) -> list[DecisionOutput]:
        """Process one input, and return the outputs in the order in which to act on them.

        Args:
            message: None is a tick, which checks the timeouts and renews the lease.
            now_s: The current `time.monotonic()`, or the simulated or logged time.
        """
        self.context.now_s = now_s
        self.context.outputs = []
        match message:
            case CommandRequest():
                self._handle_command(message)
            case KeyPress(source=source):
                command = self._arbiter.interpret_key_press(self.task, now_s)
                self._handle_command(CommandRequest(command=command, time_s=now_s, source=source))
            case JoystickInput():
                self._handle_joystick(message)
            case AudioHeartbeat(time_s=time_s):
                self.state.last_audio_time_s = time_s
            case BaseState():
                self._handle_base_state(message)
            case TrackedPeople(people=people):
                self.state.people = people
            case EventMessage(event=event):
                self._handle_bridge_event(event)
            case DeviceStatusChange():
                self._handle_device_status(message)
            case ShutdownRequest():
                self._abort_task(StopReason.SERVICE_CLOSING)
            case None:
                if self.task:
                    self.task.handle_tick()
            case _:
                if self.task:
                    self.task.handle_perception(message)
        return self.context.outputs

    def _start_task(self, task: Task) -> None:
        self._latest_task = task
        task.start()

    def _abort_task(self, reason: StopReason) -> None:
        if self.task:
            self.task.abort(reason)

    def _handle_command(self, request: CommandRequest) -> None:
        task = self.task
        heard_event = CommandHeardEvent(command=request.command, source=request.source)
        match self._arbiter.arbitrate_command(request, task):
            case Action.START_TASK:
                assert request.command is not Command.STOP
                self._abort_task(StopReason.NEW_COMMAND)
                self.context.emit_output(heard_event)
                self._start_task(select_task_class(request)(self.context, request))
            case Action.STOP:
                self.context.emit_output(heard_event)
                if not task or not task.phase.is_moving:
                    self.context.emit_output(StopRequest())  # another program may be driving
                self._abort_task(StopReason.STOP_REQUESTED)
            case Action.RETRACT_TASK:
                self._abort_task(StopReason.COMMAND_RETRACTED)
            case Action.CONFIRM_TASK if task:
                task.is_confirmed = True

    def _handle_joystick(self, joystick: JoystickInput) -> None:
        # Only a new session starts a task, so a session that was stopped stays stopped.
        if joystick.session_id not in self.state.joystick_session_ids:
            session_ids = (*self.state.joystick_session_ids, joystick.session_id)
            self.state.joystick_session_ids = session_ids[-MAX_JOYSTICK_SESSION_COUNT:]
            if joystick.is_released:
                return
            self._abort_task(StopReason.NEW_COMMAND)
            self._start_task(ManualDriveTask(self.context, request=None))
        is_latest_session = joystick.session_id == self.state.joystick_session_ids[-1]
        if isinstance(self.task, ManualDriveTask) and is_latest_session:
            self.task.handle_joystick(joystick)

    def _handle_base_state(self, base_state: BaseState) -> None:
        state = self.state
        if (
            state.base_states
            and base_state.odometry_epoch != state.latest_base_state.odometry_epoch
        ):
            self._invalidate_odometry(StopReason.BASE_NOT_READY)
        state.base_states = (*state.base_states, base_state)[-MAX_BASE_STATE_COUNT:]

    def _invalidate_odometry(self, reason: StopReason) -> None:
        """End the task, and discard every position that was measured in the old odometry frame."""
        self._abort_task(reason)
        self.state.base_states = ()
        self.state.last_drive = None
        self.state.people = None
        self.state.is_base_moving = False

    def _handle_bridge_event(self, event: BridgeEvent) -> None:
        if not self.task or self.task.is_event_public(event):
            self.context.emit_output(event)
        if isinstance(event, TripStartEvent):
            self.state.is_base_moving = True
        elif isinstance(event, ArrivedEvent | TurnedEvent | StoppedEvent):
            self.state.is_base_moving = False
        if self.task:
            self.task.handle_bridge_event(event)

    def _handle_device_status(self, change: DeviceStatusChange) -> None:
        device = change.device
        if change.fault:
            self.context.emit_output(DeviceLostEvent(device=device, message=change.fault))
        else:
            self.context.emit_output(DeviceReadyEvent(device=device))

        if device is Device.MICROPHONE:
            self.state.early_request = None  # its final result will never come
            if change.fault and self.task and self.task.is_voice_started:
                self._abort_task(StopReason.MICROPHONE_DEAD)
        elif device is Device.CAMERA:
            self.state.is_camera_lost = bool(change.fault)
            if change.fault:
                self._abort_task(StopReason.CAMERA_DEAD)
        elif device is Device.BRIDGE and change.fault:
            self._invalidate_odometry(StopReason.BRIDGE_LOST)
