"""Decides when the node lets the robot move. It has no ROS 2 and no clock, so tests simulate it."""

import math
from typing import NamedTuple, Protocol

from .wire import Message, encode_message

# No command is valid for longer than the bridge's lease.
MAX_LEASE_S = 0.25
# After a longer gap between updates, the node's watchdog may have stopped the robot.
MAX_UPDATE_GAP_S = 0.2
# Zero velocity is repeated until the robot stands. Then `cmd_vel` is left to other programs.
ZERO_INTERVAL_S = 0.04
MIN_STOP_DURATION_S = 0.3
MAX_STOP_DURATION_S = 3.0
MAX_STATIONARY_SPEED_MPS = 0.02
MAX_STATIONARY_TURN_RAD_PER_S = 0.1


class Odometry(NamedTuple):
    """A `nav_msgs/Odometry` in the plane: meters, radians and seconds."""

    x: float
    y: float
    heading: float
    speed: float
    turn_rate: float


class Goal(NamedTuple):
    """A pose in the frame of the robot's odometry, and the speed limit on the way, in m/s."""

    x: float
    y: float
    heading: float
    max_speed: float


class Actuators(Protocol):
    """What moves the robot."""

    @property
    def goal_status(self) -> str:
        """Of the latest goal: "active", "succeeded" or "failed"."""

    def publish_velocity(self, speed_mps: float, turn_rate_rad_per_s: float) -> None: ...
    def send_goal(self, goal: Goal) -> None: ...
    def cancel_goals(self) -> None: ...


class BaseController:
    """Passes the bridge's commands on while their lease lasts, and otherwise stops the robot.

    `start` begins a trip. Each `velocity` renews its lease until `expiry_s`, and is published
    unless the trip has a `goal`. A trip that has ended for any cause ignores both. Times are
    seconds on the node's monotonic clock.

    Attributes:
        is_trip_active: Whether a trip has started and not ended.
    """

    def __init__(self, actuators: Actuators) -> None:
        self.is_trip_active = False
        self._actuators = actuators
        self._trip_id: object = None
        self._expiry_time_s = -math.inf
        self._pending_velocity: tuple[float, float] | None = None
        self._pending_goal: Goal | None = None
        self._has_sent_goal = False
        self._stop_time_s: float | None = None
        self._last_zero_time_s = -math.inf
        self._last_update_time_s = -math.inf
        self._is_stationary = True

    @property
    def may_be_moving(self) -> bool:
        """Whether the robot has to be stopped if the node fails now."""
        return self.is_trip_active or self._stop_time_s is not None

    def handle_message(self, message: Message, now_s: float) -> None:
        """Apply a message of the bridge. Motion is commanded only by the next `update`."""
        self._check_timeouts(now_s)
        try:
            self._apply_message(message, now_s)
        except (KeyError, TypeError, ValueError, OverflowError):
            self.end_trip(now_s)

    def update(self, now_s: float) -> None:
        """Command the actuators. Call it after each batch of messages, and at least at 20 Hz."""
        self._check_timeouts(now_s)
        self._last_update_time_s = now_s
        if self._stop_time_s is not None:
            self._continue_stop(now_s - self._stop_time_s, now_s)
        elif self._pending_velocity is not None:
            if self._pending_goal is not None:
                self._has_sent_goal = True
                self._actuators.send_goal(self._pending_goal)
            elif not self._has_sent_goal:
                self._actuators.publish_velocity(*self._pending_velocity)
            self._pending_goal = None
            self._pending_velocity = None

    def end_trip(self, now_s: float) -> None:
        """Stop the robot if a trip is active. Motion that another program commands is left."""
        if self.is_trip_active:
            self.stop_robot(now_s)

    def stop_robot(self, now_s: float) -> None:
        """End any trip, cancel its goal, and publish zero velocity."""
        self.is_trip_active = False
        self._pending_velocity = None
        self._pending_goal = None
        self._stop_time_s = now_s
        self._actuators.cancel_goals()
        self._publish_zero(now_s)

    def encode_report(self, odometry: Odometry, now_s: float) -> bytes:
        """Record `odometry`, and return the message that reports it to the bridge."""
        self._is_stationary = (
            abs(odometry.speed) < MAX_STATIONARY_SPEED_MPS
            and abs(odometry.turn_rate) < MAX_STATIONARY_TURN_RAD_PER_S
        )
        return encode_message(
            "odometry",
            time_s=now_s,
            trip=self._trip_id,
            is_trip_active=self.is_trip_active,
            goal_status=self._actuators.goal_status if self._has_sent_goal else "active",
            **odometry._asdict(),
        )

    def _apply_message(self, message: Message, now_s: float) -> None:
        message_type = message["type"]
        if message_type == "start":
            self.end_trip(now_s)
            self.is_trip_active = True
            self._trip_id = message["trip"]
            self._expiry_time_s = now_s + MAX_LEASE_S
            self._last_update_time_s = now_s
            self._has_sent_goal = False
            self._stop_time_s = None
        elif message_type == "velocity" and self.is_trip_active:
            speed, turn_rate, expiry_s = _get_numbers(message, "speed", "turn_rate", "expiry_s")
            self._pending_velocity = (speed, turn_rate)
            self._expiry_time_s = min(expiry_s, now_s + MAX_LEASE_S)
        elif message_type == "goal" and self.is_trip_active:
            self._pending_goal = Goal(*_get_numbers(message, *Goal._fields))
        else:  # `stop` and `hello`
            self.end_trip(now_s)

    def _check_timeouts(self, now_s: float) -> None:
        if now_s >= self._expiry_time_s or now_s - self._last_update_time_s > MAX_UPDATE_GAP_S:
            self.end_trip(now_s)

    def _continue_stop(self, elapsed_s: float, now_s: float) -> None:
        if now_s - self._last_zero_time_s >= ZERO_INTERVAL_S:
            self._publish_zero(now_s)
        if elapsed_s > (MIN_STOP_DURATION_S if self._is_stationary else MAX_STOP_DURATION_S):
            self._stop_time_s = None

    def _publish_zero(self, now_s: float) -> None:
        self._last_zero_time_s = now_s
        self._actuators.publish_velocity(0.0, 0.0)


def _get_numbers(message: Message, *keys: str) -> list[float]:
    numbers = [float(message[key]) for key in keys]
    if not all(map(math.isfinite, numbers)):
        raise ValueError(f"{keys} must be finite, not {numbers}")
    return numbers
