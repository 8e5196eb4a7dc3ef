"""Why a trip or a command ends without arriving. The values appear in events and field logs."""

from enum import StrEnum


class Hazard(StrEnum):
    """A condition reported by a base that forbids motion. Each value is also a `StopReason`."""

    BUMP = "bump"
    CLIFF = "cliff"
    WHEEL_DROP = "wheel_drop"
    STOP_SWITCH = "stop_switch"
    RANGE_SENSOR = "range_sensor"
    BASE_PASSIVE = "base_passive"
    NOISY_LINE = "noisy_line"
    BASE_STOPPED = "base_stopped"
    STALL = "stall"

    @property
    def stop_reason(self) -> "StopReason":
        return StopReason(self.value)


class StopReason(StrEnum):
    """The `reason` of a `stopped` or `refused` event.

    The bridge relays a client's reason in its `stopped` event, so the reasons of the decision
    state machine are defined here too.
    """

    # The safety gate and the motion controller.
    STOP_REQUESTED = "stop_requested"
    GATE_CLOSED = "closed"
    BUSY = "busy"
    LEASE_EXPIRED = "lease_lapsed"
    CLIENT_DISCONNECTED = "client_gone"
    BRIDGE_STALLED = "bridge_stalled"
    BRIDGE_CLOSING = "bridge_closing"
    WATCHDOG_LOST = "guard_lost"
    STALE_ODOMETRY = "stale_odometry"
    ODOMETRY_RESTARTED = "odometry_restarted"
    TOO_FAR = "too_far"
    TOO_LONG = "too_long"
    BLOCKED = "blocked"
    OBSTACLE = "obstacle"
    LOW_BATTERY = "low_battery"
    STALL = "stall"
    WHEEL_REVERSED = "wheel_reversed"
    OVERSPEED = "overspeed"
    POSITION_UNCERTAIN = "position_uncertain"
    UNREACHABLE = "unreachable"
    REAR_UNSEEN = "rear_unseen"
    LIDAR_STALE = "lidar_stale"
    LIDAR_BLOCKED = "lidar_blocked"

    # Hazards.
    BUMP = "bump"
    CLIFF = "cliff"
    WHEEL_DROP = "wheel_drop"
    STOP_SWITCH = "stop_switch"
    RANGE_SENSOR = "range_sensor"
    BASE_PASSIVE = "base_passive"
    NOISY_LINE = "noisy_line"
    BASE_STOPPED = "base_stopped"

    # The decision state machine.
    BASE_NOT_READY = "base_not_ready"
    BRIDGE_LOST = "bridge_lost"
    CAMERA_DEAD = "camera_dead"
    MICROPHONE_DEAD = "microphone_dead"
    SERVICE_CLOSING = "service_closing"
    NEW_COMMAND = "new_command"
    COMMAND_RETRACTED = "misheard"
    COMMAND_EXPIRED = "too_late"
    COMMAND_NOT_RECOGNIZED = "not_heard"
    JOYSTICK_RELEASED = "released"
    JOYSTICK_TIMEOUT = "stick_silent"
    NO_PREVIOUS_DRIVE = "nowhere_back"
    NO_RECENT_ARRIVAL = "nothing_to_nudge"
    SEVERAL_PEOPLE = "several_people"
    PERSON_LOST = "person_lost"
    PERSON_AMBIGUOUS = "person_ambiguous"
    TARGETS_ONLY = "targets_only"
    NO_THROW = "no_throw"
    UNCERTAIN_INTENT = "unsure_intent"
    UNCERTAIN_STRATEGY = "unsure_strategy"
    NO_DESTINATION = "no_place"
    PERCEPTION_UNAVAILABLE = "unable"

    @property
    def message(self) -> str:
        """The explanation that users see."""
        return _MESSAGES[self]


# The state machine's messages are part of its logged output: `yonder log replay` reports a
# reworded one as a difference.
_MESSAGES = {
    StopReason.STOP_REQUESTED: "told to stop",
    StopReason.GATE_CLOSED: "no trip is in progress",
    StopReason.BUSY: "another program is driving the robot",
    StopReason.LEASE_EXPIRED: "the program that gave the goal stalled, so its lease expired",
    StopReason.CLIENT_DISCONNECTED: "the program that gave the goal has ended",
    StopReason.BRIDGE_STALLED: "the bridge's control loop was delayed; reduce the CPU load",
    StopReason.BRIDGE_CLOSING: "the bridge is shutting down",
    StopReason.WATCHDOG_LOST: "the bridge's watchdog process has ended",
    StopReason.STALE_ODOMETRY: "the base is not reporting; check its cable and battery",
    StopReason.ODOMETRY_RESTARTED: (
        "the base restarted after the target was chosen; give the command again"
    ),
    StopReason.TOO_FAR: "the trip is longer than [limits] trip_m",
    StopReason.TOO_LONG: "the trip took longer than [limits] trip_s or follow_s",
    StopReason.BLOCKED: "people are in the way",
    StopReason.OBSTACLE: "something is in the way",
    StopReason.LOW_BATTERY: "the battery is low; charge it",
    StopReason.STALL: "a wheel is not turning; free it, or check its motor and encoder",
    StopReason.WHEEL_REVERSED: "a wheel turns against its command; swap its motor or encoder wires",
    StopReason.OVERSPEED: (
        "a wheel turns much too fast; check [base] ticks_per_rev and the encoders"
    ),
    StopReason.POSITION_UNCERTAIN: (
        "without encoders, the robot's position is too uncertain to pass a person; give a "
        "nearer target, or run `yonder calibrate wheels`"
    ),
    StopReason.UNREACHABLE: "no free spot near the target can be reached",
    StopReason.REAR_UNSEEN: "no sensor shows the floor behind the robot",
    StopReason.LIDAR_STALE: "the lidar is not scanning; check its cable, and that it can spin",
    StopReason.LIDAR_BLOCKED: "the lidar's view is blocked; uncover it",
    StopReason.BUMP: "the bumper is pressed",
    StopReason.CLIFF: "a cliff sensor sees no floor",
    StopReason.WHEEL_DROP: "a wheel is off the floor",
    StopReason.STOP_SWITCH: "the stop switch is open",
    StopReason.RANGE_SENSOR: "the range sensor does not respond; check its wires",
    StopReason.BASE_PASSIVE: "the base refuses to drive; take it off its charger",
    StopReason.NOISY_LINE: "the serial line is corrupting messages; check its cable",
    StopReason.BASE_STOPPED: "the base's firmware ended the trip",
    StopReason.BASE_NOT_READY: "the base is not ready",
    StopReason.BRIDGE_LOST: "the bridge does not answer",
    StopReason.CAMERA_DEAD: "the camera gives no frames; check its cable",
    StopReason.MICROPHONE_DEAD: "the microphone is silent, so a stop could not be heard",
    StopReason.SERVICE_CLOSING: "the service is closing",
    StopReason.NEW_COMMAND: "a new command came",
    StopReason.COMMAND_RETRACTED: "that turned out not to be a command",
    StopReason.COMMAND_EXPIRED: "the command was understood too late; say it again",
    StopReason.COMMAND_NOT_RECOGNIZED: "the speech model did not hear the command",
    StopReason.JOYSTICK_RELEASED: "the stick was let go",
    StopReason.JOYSTICK_TIMEOUT: "nothing more came from the console; check the network",
    StopReason.NO_PREVIOUS_DRIVE: "there is no earlier drive to go back from",
    StopReason.NO_RECENT_ARRIVAL: (
        "a nudge must come within a minute of arriving, from a user who was seen"
    ),
    StopReason.SEVERAL_PEOPLE: "several people are in view; stretch out an arm to show who called",
    StopReason.PERSON_LOST: "lost sight of the person being followed; come back and call again",
    StopReason.PERSON_AMBIGUOUS: "cannot tell whom to follow; face the robot and call again",
    StopReason.TARGETS_ONLY: '[base] driver is "none", so the robot gives targets and never drives',
    StopReason.NO_THROW: "no throw came",
    StopReason.UNCERTAIN_INTENT: "cannot tell which zone was meant; throw again",
    StopReason.UNCERTAIN_STRATEGY: "no strategy became clear within [strategy] wait_s",
    StopReason.NO_DESTINATION: "the config gives no place for that",
    StopReason.PERCEPTION_UNAVAILABLE: "that is not set up",
}
