"""Uses the rest of the body as evidence that an arm points. Lengths are in statures.

Most people whose arm only seems to point are running, cycling or reaching for something. The
others stand with a hand in front of the body.
"""

from dataclasses import replace

import numpy as np

from edge.people.anatomy import SHOULDERS, WRISTS, Joint, Side
from edge.people.pose_estimate import PoseEstimate
from edge.pointing.arm_rise import scale_pointing_odds

MAX_UPRIGHT_HIPS_OFFSET = 0.05
MAX_RESTING_WRIST_OFFSET = 0.17
MAX_RESTING_WRIST_V = -0.15
# From the shoulder, away from the body.
MIN_OUTWARD_WRIST_OFFSET = 0.09
# Chosen on validation data, for the most gestures at a fixed rate of false targets.
UPRIGHT_ODDS_FACTOR = 3.5


def favor_upright_posture(person: PoseEstimate) -> PoseEstimate:
    """Favor an active arm that slants outward, if the torso is upright and the other arm rests."""
    arm = person.active_arm
    hips_u, _ = person.joints[Joint.HIPS]
    other_u, other_v = person.joints[WRISTS[arm.opposite]]
    is_resting = abs(other_u) < MAX_RESTING_WRIST_OFFSET and other_v < MAX_RESTING_WRIST_V
    wrist_offset_u, _ = person.joints[WRISTS[arm]] - person.joints[SHOULDERS[arm]]
    is_outward = wrist_offset_u * arm.sign > MIN_OUTWARD_WRIST_OFFSET
    if not (is_resting and is_outward and abs(hips_u) < MAX_UPRIGHT_HIPS_OFFSET):
        return person
    odds_factors = np.where(np.arange(len(Side)) == arm, UPRIGHT_ODDS_FACTOR, 1)
    probabilities = scale_pointing_odds(person.arm_state_probabilities, odds_factors)
    return replace(person, arm_state_probabilities=probabilities)
