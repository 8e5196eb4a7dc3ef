import pytest

from edge.messages.remedies import REMEDY_SEPARATOR, explain_reason
from edge.pointing.result import PointingReason
from firmware_bridge.reasons import StopReason

# The user asked for these ends, so there is nothing to remedy.
REQUESTED_REASONS = {
    StopReason.STOP_REQUESTED,
    StopReason.NEW_COMMAND,
    StopReason.JOYSTICK_RELEASED,
}


@pytest.mark.parametrize("reason_type", [StopReason, PointingReason])
def test_every_reason_says_what_to_do_next(reason_type):
    reasons_without_remedy = [
        reason
        for reason in set(reason_type) - REQUESTED_REASONS
        if REMEDY_SEPARATOR not in explain_reason(reason, reason.message)
    ]
    assert reasons_without_remedy == []
