"""Learns a tracked person's aiming style from the way in which they correct an arrival."""

import cmath
import math

from edge.messages.state import AimRecord, AimStyle, DecisionState
from firmware_bridge.geometry import Point, clamp_magnitude

MAX_TIME_SINCE_ARRIVAL_S = 60.0
# If the robot ended farther than this from the target, an obstacle or a person was in the way.
MAX_ARRIVAL_ERROR_M = 0.25
# Most of one miss is noise, so only this fraction of it is attributed to the person's style.
STYLE_GAIN = 0.3
MAX_LOG_REACH = math.log(1.3)
MAX_TURN_RAD = math.radians(12)
# A target nearer to the user's feet than this gives no usable direction.
MIN_TARGET_RADIUS_M = 0.5
MAX_STYLE_COUNT = 8


def find_correctable_aim(state: DecisionState, now_s: float) -> AimRecord | None:
    """Return the gesture that led to the latest drive, if that has recently arrived."""
    drive = state.last_drive
    if drive is None or drive.arrival_time_s is None:
        return None
    return drive.aim if now_s - drive.arrival_time_s <= MAX_TIME_SINCE_ARRIVAL_S else None


def get_aim_factor(state: DecisionState, person_id: int) -> complex:
    """Return the complex number by which to multiply the offsets that this person points at."""
    for style in state.aim_styles:
        if style.person_id == person_id:
            return cmath.rect(style.reach, style.turn_rad)
    return 1


def learn_aim_style(state: DecisionState, aim: AimRecord, corrected_target: Point) -> None:
    """Move the style of `aim.person_id` toward one that would have given `corrected_target`."""
    user = complex(*aim.user_position)
    offset = complex(*aim.target) - user
    corrected_offset = complex(*corrected_target) - user
    if min(abs(offset), abs(corrected_offset)) < MIN_TARGET_RADIUS_M:
        return
    log_factor = cmath.log(get_aim_factor(state, aim.person_id))
    log_factor += STYLE_GAIN * cmath.log(corrected_offset / offset)
    style = AimStyle(
        person_id=aim.person_id,
        reach=math.exp(clamp_magnitude(log_factor.real, MAX_LOG_REACH)),
        turn_rad=clamp_magnitude(log_factor.imag, MAX_TURN_RAD),
    )
    other_styles = [other for other in state.aim_styles if other.person_id != aim.person_id]
    state.aim_styles = (style, *other_styles)[:MAX_STYLE_COUNT]
