"""Decides whether one person's gesture gives a target, and converts the target to meters.

Lengths without a unit in their name are in statures, in the person's body view: u is toward the
person's own left and v is up, both from the neck.
"""

import math
from dataclasses import replace

import numpy as np

from edge.common.arrays import Array
from edge.geometry.camera_image import CameraImage
from edge.geometry.floor import convert_to_robot_frame
from edge.people.anatomy import ELBOWS, MIRROR_U, SHOULDERS, WRISTS, ArmState, Joint, Side
from edge.people.pose_estimate import PoseEstimate
from edge.people.ranging import RangeEstimate
from edge.pointing.fusion import Gesture
from edge.pointing.result import PointingReason, PointingResult, PointingStatus, get_side_of_angle

# A state counts as true if its probability exceeds this.
PROBABILITY_THRESHOLD = 0.5
MIN_AT_FLOOR_PROBABILITY = 0.7
# An arm is reported as outstretched if fewer arms than this are expected to be idle, or if its
# wrist is this far to the side.
MAX_EXPECTED_IDLE_ARM_COUNT = 1.5
MIN_OUTSTRETCHED_WRIST_OFFSET = 0.3
# An arm crosses the body if its wrist is this far past the neck.
MIN_CROSSING_WRIST_OFFSET = 0.12

# Arms that are symmetric within this distance are folded or shrugging, and not pointing.
MAX_SYMMETRIC_ARM_DIFFERENCE = 0.045
# A wrist hangs beside the body if it is this low, and between these outward offsets.
MAX_HANGING_WRIST_V = -0.24
MIN_HANGING_WRIST_OFFSET = 0.07
MAX_HANGING_WRIST_OFFSET = 0.24

# An arm that appears this short points at the camera. If the camera is also near or above shoulder
# height, a level arm and one that points at a distant target look the same.
MAX_END_ON_ARM_LENGTH = 0.15
MAX_END_ON_ELEVATION_TANGENT = 0.2
# Such an arm is accepted if its wrist is this far below the shoulder, and its target is this near.
# On validation photos, every level arm had a smaller drop or a more distant target.
MIN_END_ON_WRIST_DROP = 0.1
MAX_END_ON_TARGET_RADIUS = 1.5

# From the shoulder to the wrist.
ARM_LENGTH = 0.3
# A wrist that is less far below the shoulder makes the arm level within about 9 degrees.
MIN_WRIST_DROP = 0.047
# The arm state models take some real level arms for pointing ones, whose targets are then distant.
# A target beyond this radius, 3.2 m for an adult, needs an arm that is 13 degrees below level.
DISTANT_TARGET_RADIUS = 1.85
MIN_DISTANT_TARGET_WRIST_DROP = 0.07

# These points must be in the image if the arms are idle, so that a pointing arm would be visible.
IDLE_REQUIRED_POINTS = np.array([[0, 0], [0, -0.15], [-0.3, 0], [0.3, 0]])
# The distance from the wrist to the center of the palm, in lengths of the forearm.
PALM_PER_FOREARM = 0.2
# A person who does not fit is too close, and not cut off, if their neck is within this fraction of
# the image width from the center.
MAX_CENTERED_NECK_OFFSET = 0.12

MAX_TARGET_RADIUS_M = 4.0
MAX_UNCERTAINTY_M = 1.8
# These factors convert the aim's mean error and the range's standard deviation to 90% bounds.
AIM_ERROR_TO_BOUND = 1.95
RANGE_ERROR_TO_BOUND = 1.7


def validate_gesture(
    image: CameraImage, gesture: Gesture, range_estimate: RangeEstimate
) -> PointingResult:
    """Return the result for one person, as if they were alone in `image`."""
    person = gesture.person
    user_position = (
        range_estimate.distance_m * math.cos(person.view.bearing_rad),
        range_estimate.distance_m * math.sin(person.view.bearing_rad),
    )
    result = PointingResult(
        status=PointingStatus.POINTING,
        user=user_position,
        people=(user_position,),
        figures=(person,),
    )
    if person.turned_away_probability > PROBABILITY_THRESHOLD:
        return result.with_rejection(PointingReason.BACK_TURNED)

    arm = person.active_arm
    if _is_arm_outstretched(person, arm):
        is_crossing_body = _get_outward_wrist_offset(person, arm) < -MIN_CROSSING_WRIST_OFFSET
        side = arm.opposite if is_crossing_body else arm
        result = replace(result, arm=arm.label, side=side.label)
    reason = _check_framing(image, person, arm) or _check_arm_pose(gesture, arm)
    if reason is not None:
        return result.with_rejection(reason)
    if gesture.aim is None:
        return result.with_rejection(PointingReason.UNCLEAR_ARM)

    target_u, target_w = gesture.aim.target.tolist()
    radius_m = gesture.aim.radius * range_estimate.stature_m
    angle_deg = -math.degrees(math.atan2(target_u, target_w))
    target = convert_to_robot_frame(user_position, radius_m, angle_deg)
    # A range error scales the whole scene around the camera, and with it the target's position.
    uncertainty_m = math.hypot(
        AIM_ERROR_TO_BOUND * gesture.aim.error * range_estimate.stature_m,
        RANGE_ERROR_TO_BOUND * range_estimate.relative_error * math.hypot(*target),
    )
    result = replace(
        result,
        target=target,
        side=get_side_of_angle(angle_deg),
        radius_m=radius_m,
        angle_deg=angle_deg,
        uncertainty_m=uncertainty_m,
    )
    if radius_m > MAX_TARGET_RADIUS_M or _is_arm_level(gesture, arm, angle_deg):
        return result.with_rejection(PointingReason.ARM_TOO_HIGH)
    # The comparison is negated so that NaN is rejected too.
    if not uncertainty_m <= MAX_UNCERTAINTY_M:
        return result.with_rejection(PointingReason.TOO_VAGUE)
    return result


def _get_outward_wrist_offset(person: PoseEstimate, arm: Side) -> float:
    """Return how far the wrist is from the neck toward its own side; negative across the body."""
    wrist_u, _ = person.joints[WRISTS[arm]].tolist()
    return float(wrist_u * arm.sign)


def _is_arm_outstretched(person: PoseEstimate, arm: Side) -> bool:
    expected_idle_arm_count = person.arm_state_probabilities[:, ArmState.IDLE].sum()
    return bool(
        expected_idle_arm_count < MAX_EXPECTED_IDLE_ARM_COUNT
        or abs(_get_outward_wrist_offset(person, arm)) > MIN_OUTSTRETCHED_WRIST_OFFSET
    )


def _check_framing(image: CameraImage, person: PoseEstimate, arm: Side) -> PointingReason | None:
    """Return a reason if the relevant joints are not all in the image.

    The models extrapolate joints outside the image, and such an estimate must not move the robot.
    """
    probabilities = person.arm_state_probabilities[arm]
    if person.arm_state_probabilities[:, ArmState.AT_FLOOR].sum() >= PROBABILITY_THRESHOLD:
        required_points = _list_pointing_arm_points(person, arm)
    elif probabilities[ArmState.IDLE] > PROBABILITY_THRESHOLD:
        required_points = IDLE_REQUIRED_POINTS
    else:
        required_points = person.joints[[Joint.NECK, *SHOULDERS]]

    pixels = image.project_view_points(person.view, required_points)
    x_fractions, y_fractions = (pixels / (image.width, image.height)).T
    if y_fractions.min() < 0 or y_fractions.max() > 1:
        return PointingReason.TOO_CLOSE
    if x_fractions.min() < 0 or x_fractions.max() > 1:
        # In each case above, the first point is the neck.
        is_off_center = abs(x_fractions[0] - 0.5) > MAX_CENTERED_NECK_OFFSET
        return PointingReason.CUT_OFF if is_off_center else PointingReason.TOO_CLOSE
    return None


def _list_pointing_arm_points(person: PoseEstimate, arm: Side) -> Array:
    """Return the points that a target depends on. The head and the other arm are not among them."""
    wrist = person.joints[WRISTS[arm]]
    forearm = wrist - person.joints[ELBOWS[arm]]
    # A wrist that is just outside the image is often located at its border, so the image must
    # extend a little beyond the wrist.
    palm = wrist + forearm * PALM_PER_FOREARM
    return np.vstack([person.joints[[Joint.NECK, SHOULDERS[arm], ELBOWS[arm]]], wrist, palm])


def _check_arm_pose(gesture: Gesture, arm: Side) -> PointingReason | None:
    """Return a reason unless exactly one arm clearly points at the floor."""
    person = gesture.person
    # Seen from the side, it is often clear that an arm points but not which one, so the
    # probabilities of both arms are added.
    probabilities = person.arm_state_probabilities.sum(0).tolist()
    at_floor_probability = probabilities[ArmState.AT_FLOOR]
    off_floor_probability = probabilities[ArmState.OFF_FLOOR]
    if at_floor_probability + off_floor_probability < PROBABILITY_THRESHOLD:
        return PointingReason.ARMS_IDLE
    if off_floor_probability > PROBABILITY_THRESHOLD:
        return PointingReason.ARM_TOO_HIGH
    if _is_other_arm_outstretched(person, arm) or _are_arms_folded_or_shrugging(person, arm):
        return PointingReason.BOTH_ARMS
    # This also overrules the arm state models, which take many real level arms for pointing ones
    # when they are seen end-on.
    if _is_arm_end_on(person, arm) and not _is_clearly_low_toward_camera(gesture, arm):
        return PointingReason.ARM_END_ON
    if gesture.fitted_threshold is None:
        is_clear = at_floor_probability >= MIN_AT_FLOOR_PROBABILITY
    else:
        is_clear = (
            person.arm_state_probabilities[arm, ArmState.AT_FLOOR] >= gesture.fitted_threshold
        )
    if is_clear:
        return None
    # The arm state models divide their probability when an arm is almost level.
    is_level = gesture.fitted_threshold is not None and _is_arm_nearly_level_sideways(person, arm)
    return PointingReason.ARM_TOO_HIGH if is_level else PointingReason.UNCLEAR_ARM


def _is_arm_nearly_level_sideways(person: PoseEstimate, arm: Side) -> bool:
    return (
        _get_outward_wrist_offset(person, arm) > MIN_OUTSTRETCHED_WRIST_OFFSET
        and _measure_wrist_drop(person, arm, angle_deg=90) < MIN_DISTANT_TARGET_WRIST_DROP
    )


def _are_arms_folded_or_shrugging(person: PoseEstimate, arm: Side) -> bool:
    other_arm = arm.opposite
    forearm = person.joints[[ELBOWS[arm], WRISTS[arm]]]
    other_forearm = person.joints[[ELBOWS[other_arm], WRISTS[other_arm]]]
    is_symmetric = np.abs(forearm - other_forearm * MIRROR_U).max() < MAX_SYMMETRIC_ARM_DIFFERENCE
    # An arm that points low and toward the camera looks symmetric to a hanging arm.
    return bool(is_symmetric) and not _is_wrist_hanging(person, arm)


def _is_other_arm_outstretched(person: PoseEstimate, arm: Side) -> bool:
    other_arm = arm.opposite
    # Seen from the side, one visible arm is often classified as both. The other arm therefore
    # counts only if its wrist is also away from the body.
    other_idle_probability = person.arm_state_probabilities[other_arm, ArmState.IDLE]
    return bool(
        other_idle_probability < PROBABILITY_THRESHOLD
        and _get_outward_wrist_offset(person, other_arm) > MAX_HANGING_WRIST_OFFSET
    )


def _is_wrist_hanging(person: PoseEstimate, arm: Side) -> bool:
    _, wrist_v = person.joints[WRISTS[arm]].tolist()
    outward_offset = _get_outward_wrist_offset(person, arm)
    is_beside_body = MIN_HANGING_WRIST_OFFSET < outward_offset < MAX_HANGING_WRIST_OFFSET
    return is_beside_body and wrist_v < MAX_HANGING_WRIST_V


def _is_arm_end_on(person: PoseEstimate, arm: Side) -> bool:
    apparent_arm_length = math.dist(person.joints[WRISTS[arm]], person.joints[SHOULDERS[arm]])
    return (
        person.view.elevation_tangent < MAX_END_ON_ELEVATION_TANGENT
        and apparent_arm_length < MAX_END_ON_ARM_LENGTH
    )


def _is_clearly_low_toward_camera(gesture: Gesture, arm: Side) -> bool:
    """Return whether the wrist and the aim agree that an end-on arm is well below level."""
    if gesture.aim is None or gesture.fitted_threshold is None:
        return False
    target_u, target_w = gesture.aim.target.tolist()
    angle_deg = math.degrees(math.atan2(target_u, target_w))
    return (
        target_w > abs(target_u)
        and gesture.aim.radius < MAX_END_ON_TARGET_RADIUS
        and _measure_wrist_drop(gesture.person, arm, angle_deg) > MIN_END_ON_WRIST_DROP
    )


def _is_arm_level(gesture: Gesture, arm: Side, angle_deg: float) -> bool:
    """Return whether an arm that points in the user-frame direction `angle_deg` is nearly level.

    A ray from the eyes through a level hand still meets the floor, but few people mean that point.
    """
    is_distant = gesture.aim is not None and gesture.aim.radius > DISTANT_TARGET_RADIUS
    is_strict = is_distant and gesture.fitted_threshold is not None
    min_drop = MIN_DISTANT_TARGET_WRIST_DROP if is_strict else MIN_WRIST_DROP
    return _measure_wrist_drop(gesture.person, arm, angle_deg) < min_drop


def _measure_wrist_drop(person: PoseEstimate, arm: Side, angle_deg: float) -> float:
    """Return how far the wrist is below the shoulder, if the arm has that user-frame direction."""
    _, camera_v, _ = person.view.camera_position
    _, shoulder_v = person.joints[SHOULDERS[arm]]
    _, apparent_wrist_v = person.joints[WRISTS[arm]]
    # The wrist is nearer to the camera than the view's plane, so correct its height for parallax.
    wrist_w = ARM_LENGTH * math.cos(math.radians(angle_deg))
    distance_ratio = 1 - wrist_w * person.view.apparent_height
    wrist_v = camera_v + (apparent_wrist_v - camera_v) * distance_ratio
    return float(shoulder_v - wrist_v)
