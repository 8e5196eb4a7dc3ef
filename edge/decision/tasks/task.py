"""The base class of tasks, with the checks that apply to every one."""

from abc import ABC, abstractmethod
from typing import ClassVar

from edge.commands import CommandRequest, CommandSource, RecognitionStage
from edge.decision.context import DecisionContext
from edge.decision.phases import check_transition
from edge.decision.positions import (
    convert_people_for_bridge,
    convert_to_odometry_frame,
    merge_person_positions,
)
from edge.messages.events import ClassificationEvent
from edge.messages.inputs import ClassificationResult, PerceptionInput, PointingObservation
from edge.messages.outputs import SUSPEND_PERCEPTION
from edge.messages.state import DISTANT_PAST_S, Phase
from firmware_bridge.events import (
    BridgeEvent,
    Event,
    RefusedEvent,
    StoppedEvent,
    TripEndEvent,
    TripEvent,
)
from firmware_bridge.geometry import Point, Pose
from firmware_bridge.protocol import (
    DEFAULT_TARGET_UNCERTAINTY_M,
    MAX_PERSON_COUNT,
    LeaseRenewal,
    MotionGoal,
    StopRequest,
)
from firmware_bridge.reasons import StopReason

MAX_COMMAND_AGE_S = 4.0
AUDIO_TIMEOUT_S = 0.6
BRIDGE_TIMEOUT_S = 1.0
MOVING_CAMERA_TIMEOUT_S = 1.5
STANDING_CAMERA_TIMEOUT_S = 3.0

# How often a moving robot looks for people, and how many of those it sees it remembers.
MOVING_PERCEPTION_INTERVAL_S = 0.09
MAX_OBSERVED_PERSON_COUNT = 6
# An unchanged strategy or mode is published again this often.
CLASSIFICATION_EVENT_INTERVAL_S = 1.0


class Task(ABC):
    """One command, from its start until the robot stands still again.

    A subclass sets `initial_phase`, implements `begin`, and extends the `handle_` methods. The
    state machine calls those only while the task is in progress. Positions are in the odometry
    frame. People come from the tracker. Frames that it does not get, such as those of a recording,
    give the three lists of untracked positions below instead.

    Args:
        request: The command that started the task; None for a manual drive.

    Attributes:
        is_confirmed: False while the command is known only from a partial recognition result.
        start_pose: Where the robot stood when the task started.
        target: Where the drive leads. A change reaches the bridge with the next lease renewal.
        face_point: Where to face after arriving, likewise.
        known_positions: The people who were seen before the trip.
        observed_positions: The people who were seen during the trip.
        nearest_positions: The near end of each person's range uncertainty, where a child would
            be who looks like a more distant adult.
        free_distance_m: The free floor ahead of the robot's edge, if the camera measures depth.
    """

    initial_phase: ClassVar[Phase]
    # Whether the command gives a useful event even if the robot cannot drive.
    has_result_event: ClassVar[bool] = False

    def __init__(self, context: DecisionContext, request: CommandRequest | None) -> None:
        self.context = context
        self.request = request
        self.request_time_s = request.time_s if request else context.now_s
        self.is_confirmed = request is None or request.stage is RecognitionStage.FINAL
        self.is_voice_started = request is not None and request.source is CommandSource.VOICE
        self.phase = Phase.IDLE
        self.start_pose = Pose()
        self.target: Point | None = None
        self.face_point: Point | None = None
        self.known_positions: tuple[Point, ...] = ()
        self.observed_positions: tuple[Point, ...] = ()
        self.nearest_positions: tuple[Point, ...] = ()
        self.free_distance_m: float | None = None
        self._has_trip = False
        self._min_frame_time_s = context.now_s
        self._last_perception_time_s = context.now_s
        self._published_label = ""
        self._label_publish_time_s = DISTANT_PAST_S

    @property
    def person_positions(self) -> tuple[Point, ...]:
        """The most likely position of everyone to keep clear of."""
        if (people := self.context.state.people) is not None:
            return tuple(person.position for person in people)
        return (*self.observed_positions, *self.known_positions)[:MAX_PERSON_COUNT]

    @property
    def followed_person_id(self) -> int | None:
        return None

    @property
    def has_audio_timed_out(self) -> bool:
        """Whether a user who gave the command by voice could not be heard saying "stop"."""
        silence_s = self.context.now_s - self.context.state.last_audio_time_s
        return self.is_voice_started and silence_s > AUDIO_TIMEOUT_S

    def start(self) -> None:
        """Call `begin`, or refuse the command if the robot is not in a state to obey it."""
        state = self.context.state
        self._enter_phase(self.initial_phase)
        if not state.base_states or not state.latest_base_state.is_ready:
            self.abort(StopReason.BASE_NOT_READY)
        elif self.context.config.base.is_targets_only and not self.has_result_event:
            self.abort(StopReason.TARGETS_ONLY)
        elif state.is_camera_lost:
            self.abort(StopReason.CAMERA_DEAD)
        elif self.context.now_s - self.request_time_s > MAX_COMMAND_AGE_S:
            self.abort(StopReason.COMMAND_EXPIRED)
        else:
            self.start_pose = state.latest_base_state.pose
            self.begin()

    @abstractmethod
    def begin(self) -> None:
        """Emit the task's first outputs, or abort it."""

    def abort(self, reason: StopReason, message: str | None = None) -> None:
        """End the task. `message` replaces the reason's usual one."""
        message = message or reason.message
        if self._has_trip:
            # The bridge answers with the `stopped` event.
            self.context.emit_output(StopRequest(reason=reason, message=message))
            self.finish()
        else:
            self.finish(RefusedEvent(reason=reason, message=message))

    def finish(self, event: Event | None = None) -> None:
        """End the task without sending a stop, and publish `event`."""
        self._enter_phase(Phase.IDLE)
        self.context.state.last_busy_time_s = self.context.now_s
        if event:
            self.context.emit_output(event)
        self.context.emit_output(SUSPEND_PERCEPTION)

    def handle_tick(self) -> None:
        """Abort the task if an input has timed out. Otherwise renew the lease of its trip."""
        if reason := self._find_timeout():
            self.abort(reason)
        elif self._has_trip:
            self._update_goal()
            self._renew_lease()
        else:
            self._handle_standing_tick()

    def handle_perception(self, message: PerceptionInput) -> None:
        """Track people and free floor from each new frame, and pass it to `_handle_observation`."""
        if not isinstance(message, PointingObservation) or message.time_s < self._min_frame_time_s:
            return
        base = self.context.config.base
        self._last_perception_time_s = self.context.now_s
        if message.free_ahead_m is not None:
            self.free_distance_m = message.free_ahead_m + base.camera_ahead_m - base.radius_m
        positions = [self._locate_point(person, message) for person in message.result.people]
        is_moving = self.phase in (Phase.DRIVING, Phase.MANUAL_DRIVE)
        if self.phase is Phase.LOOKING or (is_moving and self.context.has_live_camera):
            self.nearest_positions = merge_person_positions(
                [self._locate_point(point, message) for point in message.result.nearest_positions],
                self.nearest_positions,
                MAX_OBSERVED_PERSON_COUNT,
            )
        if is_moving and self.context.has_live_camera:
            # Steering around someone turns them out of view, so their position is remembered.
            self.observed_positions = merge_person_positions(
                positions, self.observed_positions, MAX_OBSERVED_PERSON_COUNT
            )
        self._handle_observation(message, positions)

    def is_event_public(self, event: BridgeEvent) -> bool:
        """Return False for an event that would misstate the command's progress to users."""
        return True

    def handle_bridge_event(self, event: BridgeEvent) -> None:
        """Pass the events of this task's trip to `_handle_trip_event`."""
        if self._has_trip:
            if isinstance(event, TripEvent) and event.trip_id == self.context.state.trip_id:
                self._handle_trip_event(event)
        elif isinstance(event, StoppedEvent) and event.reason is StopReason.STOP_REQUESTED:
            self.finish()  # such as `yonder stop`, before this task has started its trip

    def _handle_observation(  # noqa: B027
        self, observation: PointingObservation, person_positions: list[Point]
    ) -> None:
        """React to a frame. `person_positions` lists the user first, if there is one."""

    def _update_goal(self) -> None:  # noqa: B027
        """Change `target` or `face_point` before the lease is renewed."""

    def _handle_standing_tick(self) -> None:  # noqa: B027
        """React to the passage of time while there is no trip."""

    def _handle_trip_event(self, event: TripEvent) -> None:
        if isinstance(event, TripEndEvent):
            self.finish()

    def _enter_phase(self, phase: Phase) -> None:
        check_transition(self.phase, phase)
        self.phase = phase
        self._has_trip = False

    def _find_timeout(self) -> StopReason | None:
        now_s = self.context.now_s
        if now_s - self.context.state.latest_base_state.time_s > BRIDGE_TIMEOUT_S:
            return StopReason.BRIDGE_LOST
        camera_timeout_s = MOVING_CAMERA_TIMEOUT_S if self._has_trip else STANDING_CAMERA_TIMEOUT_S
        is_perception_running = self.phase not in (Phase.TURNING, Phase.REVERSING)
        if is_perception_running and now_s - self._last_perception_time_s > camera_timeout_s:
            return StopReason.CAMERA_DEAD
        if self._has_trip and self.has_audio_timed_out:
            return StopReason.MICROPHONE_DEAD
        return None

    def _locate_point(self, point: Point, observation: PointingObservation) -> Point:
        """Convert a point of `observation` to the odometry frame, by the pose at capture time."""
        pose = self.context.state.get_base_state_at(observation.time_s).pose
        return convert_to_odometry_frame(point, pose, self.context.config.base)

    def _add_nearest_positions(self, positions: tuple[Point, ...]) -> tuple[Point, ...]:
        """Return the points to keep clear of, so that both ends of each person's range are safe."""
        return (*positions, *self.nearest_positions)[:MAX_PERSON_COUNT]

    def _list_keep_clear_positions(
        self, untracked_positions: tuple[Point, ...]
    ) -> tuple[Point, ...]:
        """Return the points to keep clear of, besides the tracked people themselves."""
        people = self.context.state.people
        if people is None:
            return self._add_nearest_positions(untracked_positions)
        # The following distance already allows for the range error of the followed person.
        positions = [
            position
            for person in people
            if person.person_id != self.followed_person_id
            for position in person.keep_clear_positions
        ]
        return tuple(positions[:MAX_PERSON_COUNT])

    def _start_trip(
        self,
        *,
        turn_rad: float = 0,
        reverse_m: float = 0,
        standoff_m: float | None = None,
        target_uncertainty_m: float | None = None,
    ) -> None:
        """Send the goal for the moving phase that was just entered. See MotionGoal."""
        state = self.context.state
        state.trip_id += 1
        self._has_trip = True
        goal = MotionGoal(
            trip_id=state.trip_id,
            odometry_epoch=state.latest_base_state.odometry_epoch,
            request_time_s=self.request_time_s,
            target=self.target,
            face_point=self.face_point,
            turn_rad=turn_rad,
            person_positions=self._list_keep_clear_positions(self.known_positions),
            is_manual=self.phase is Phase.MANUAL_DRIVE,
            tracked_people=convert_people_for_bridge(state.people or ()),
            target_uncertainty_m=target_uncertainty_m or DEFAULT_TARGET_UNCERTAINTY_M,
            standoff_m=standoff_m,
            reverse_m=reverse_m,
        )
        self.context.emit_output(goal)
        self._renew_lease()

    def _renew_lease(self) -> None:
        renewal = LeaseRenewal(
            send_time_s=self.context.now_s,
            person_positions=self._list_keep_clear_positions(self.person_positions),
            free_distance_m=self.free_distance_m,
            manual_velocity=self._compute_manual_velocity(),
            tracked_people=convert_people_for_bridge(self.context.state.people or ()),
            target=self.target,
            face_point=self.face_point,
        )
        self.context.emit_output(renewal)

    def _compute_manual_velocity(self) -> tuple[float, float]:
        return 0.0, 0.0

    def _publish_classification(
        self, result: ClassificationResult, event_type: type[ClassificationEvent]
    ) -> None:
        """Publish `result` if its best label is new, or was not published recently."""
        now_s = self.context.now_s
        is_due = now_s - self._label_publish_time_s >= CLASSIFICATION_EVENT_INTERVAL_S
        if is_due or result.best_label != self._published_label:
            self._published_label = result.best_label
            self._label_publish_time_s = now_s
            event = event_type(best=result.best_label, probabilities=result.probabilities)
            self.context.emit_output(event)
