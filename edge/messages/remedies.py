"""What a user can do after a refusal or a stop.

Most messages end with their remedy, after a semicolon. The remedies of the others are kept here,
because those messages are part of the logged decisions, which a replay compares.
"""

from edge.pointing.result import PointingReason
from firmware_bridge.reasons import StopReason

REMEDY_SEPARATOR = "; "

_REPEAT_COMMAND = "give the command again"
_RUN_DOCTOR = "wait a few seconds, and if it recurs, run `yonder doctor`"
_RESTART_SERVICE = "start it again, then repeat the command"
_CLEAR_PATH = "clear the way, or choose another spot"
_MOVE_ROBOT = "move the robot to clear, level floor"

REMEDIES: dict[str, str] = {
    StopReason.GATE_CLOSED: _REPEAT_COMMAND,
    StopReason.BUSY: "wait for it to finish, or stop the robot first",
    StopReason.LEASE_EXPIRED: "reduce the CPU load, and give the command again",
    StopReason.CLIENT_DISCONNECTED: _RESTART_SERVICE,
    StopReason.BRIDGE_CLOSING: _RESTART_SERVICE,
    StopReason.WATCHDOG_LOST: _RUN_DOCTOR,
    StopReason.TOO_FAR: "choose a nearer spot, or raise the limit",
    StopReason.TOO_LONG: "choose a nearer spot, or raise the limit",
    StopReason.BLOCKED: "ask them to step aside, or choose another spot",
    StopReason.OBSTACLE: _CLEAR_PATH,
    StopReason.UNREACHABLE: _CLEAR_PATH,
    StopReason.REAR_UNSEEN: "step back from the robot, and give the command again",
    StopReason.BUMP: "move the robot away from what it touches",
    StopReason.CLIFF: _MOVE_ROBOT,
    StopReason.WHEEL_DROP: _MOVE_ROBOT,
    StopReason.STOP_SWITCH: "close it when the robot may drive",
    StopReason.BASE_STOPPED: "check the base's cable and battery",
    StopReason.BASE_NOT_READY: "switch it on and check its cable, or run `yonder doctor`",
    StopReason.BRIDGE_LOST: _RUN_DOCTOR,
    StopReason.MICROPHONE_DEAD: "unmute it, or check its cable",
    StopReason.SERVICE_CLOSING: _RESTART_SERVICE,
    StopReason.COMMAND_RETRACTED: "say the command by itself, with a pause after it",
    StopReason.COMMAND_NOT_RECOGNIZED: "say it again, nearer to the microphone",
    StopReason.NO_PREVIOUS_DRIVE: "send the robot somewhere first",
    StopReason.NO_RECENT_ARRIVAL: "point at the spot, and give the command to go there",
    StopReason.NO_THROW: "give the command again, then throw in view of the camera",
    StopReason.UNCERTAIN_STRATEGY: "give the command again, and work in view of the camera",
    StopReason.NO_DESTINATION: "add it to `places` in the config",
    StopReason.PERCEPTION_UNAVAILABLE: "run `yonder doctor` to see what is missing",
    StopReason.TARGETS_ONLY: "name the base's driver in the config to drive",
    PointingReason.ARMS_IDLE: "point at the spot with a straight arm, and hold it for a second",
    PointingReason.BACK_TURNED: "face the robot",
    PointingReason.TWO_PEOPLE: "let one of you lower their arm",
    PointingReason.CUT_OFF: "step toward the middle of the picture",
}


def explain_reason(reason: str, message: str) -> str:
    """Return `message`, followed by the remedy for `reason` unless it already has one."""
    if REMEDY_SEPARATOR in message or reason not in REMEDIES:
        return message
    return f"{message}{REMEDY_SEPARATOR}{REMEDIES[reason]}"
