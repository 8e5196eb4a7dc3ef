"""Which sound the robot plays for an event."""

from edge.messages.events import CommandHeardEvent, GestureRefusedEvent, StepBackEvent
from edge.pointing.result import PointingReason
from edge.voice.cues import Cue
from firmware_bridge.events import ArrivedEvent, DrivingEvent, Event, RefusedEvent, StoppedEvent
from firmware_bridge.reasons import StopReason

GESTURE_CUES: dict[PointingReason | None, Cue] = {
    PointingReason.TOO_CLOSE: Cue.STEP_BACK,
    PointingReason.CUT_OFF: Cue.STEP_BACK,
    PointingReason.ARMS_IDLE: Cue.POINT_AGAIN,
    PointingReason.ARM_TOO_HIGH: Cue.POINT_AGAIN,
    PointingReason.UNCLEAR_ARM: Cue.POINT_AGAIN,
    PointingReason.ARM_END_ON: Cue.POINT_AGAIN,
    PointingReason.BOTH_ARMS: Cue.POINT_AGAIN,
    PointingReason.TOO_VAGUE: Cue.POINT_AGAIN,
    PointingReason.ARM_MOVING: Cue.POINT_AGAIN,
}
# The user caused these stops, so no sound needs to announce them.
SILENT_STOP_REASONS = (
    StopReason.STOP_REQUESTED,
    StopReason.NEW_COMMAND,
    StopReason.JOYSTICK_RELEASED,
    StopReason.SERVICE_CLOSING,
)


def select_cue(event: Event) -> Cue | None:
    """Return None for an event that has no sound."""
    match event:
        case CommandHeardEvent():
            return Cue.HEARD
        case DrivingEvent():
            return Cue.GOING
        case ArrivedEvent():
            return Cue.ARRIVED
        case GestureRefusedEvent():
            return GESTURE_CUES.get(event.reason, Cue.REFUSED)
        case StepBackEvent():
            return Cue.STEP_BACK
        case RefusedEvent():
            return Cue.REFUSED
        case StoppedEvent() if event.reason not in SILENT_STOP_REASONS:
            return Cue.REFUSED
    return None
