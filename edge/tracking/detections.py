"""Turns the people of a frame into measurements with errors."""

import math
from dataclasses import dataclass

from edge.messages.inputs import PointingObservation
from edge.messages.people import PersonAppearance
from edge.tracking.motion_filter import MIN_RANGE_M, CameraMeasurement
from firmware_bridge.geometry import Point, Pose

# Errors are standard deviations of the log range. The near end of a range lies this many of them
# before the estimate.
NEAR_END_DEVIATIONS = 1.75
DEFAULT_RANGE_ERROR = 0.08
MIN_RANGE_ERROR = 0.015
FRAME_RANGE_ERROR = 0.035
MAX_BIAS_ERROR = 0.09
# Without a pose or a depth image, a range can be wrong by half, and stay so for many frames.
POSELESS_RANGE_ERROR = 0.3
MAX_DEPTH_RANGE_ERROR = 0.05
# The side of the image cuts off a person this near to it, which spoils their range.
VIEW_MARGIN_M = 0.25
CUT_OFF_RANGE_ERROR = 0.12


@dataclass(frozen=True, kw_only=True)
class Detection:
    """One person in a frame.

    Attributes:
        near_fraction: The near end of the range uncertainty, divided by the range.
        is_confirmed: This is certainly a person, and no picture.
        is_picture: The figure does not stand on the floor.
        is_pointing: They hold an arm steadily toward the floor.
        is_cut_off: They are at the side of the image.
    """

    measurement: CameraMeasurement
    appearance: PersonAppearance
    near_fraction: float
    is_confirmed: bool
    is_picture: bool
    is_pointing: bool
    is_cut_off: bool

    @property
    def has_pose(self) -> bool:
        """Whether the upper body is visible. Otherwise the range and the colors are rough."""
        return self.appearance.height_m is not None


def is_in_view(position: Point, hfov_rad: float, margin_m: float = VIEW_MARGIN_M) -> bool:
    """Return whether a person at `position`, in the robot frame, is within the image's width."""
    margin_rad = math.atan2(margin_m, math.hypot(*position))
    return abs(math.atan2(position[1], position[0])) + margin_rad <= hfov_rad / 2


def list_detections(
    observation: PointingObservation, camera_pose: Pose, hfov_rad: float
) -> list[Detection]:
    """Return a detection for each of `observation.result.people`."""
    result = observation.result
    detections = []
    for index, position in enumerate(result.people):
        appearance = observation.appearances[index] if observation.appearances else None
        appearance = appearance or PersonAppearance()
        near_fraction = 1.0
        error = DEFAULT_RANGE_ERROR
        if result.nearest_positions:
            range_m = max(math.hypot(*position), MIN_RANGE_M)
            near_fraction = math.hypot(*result.nearest_positions[index]) / range_m
            # The near end shows how much the estimator knows, such as from a depth image.
            error = max((1 - near_fraction) / NEAR_END_DEVIATIONS, MIN_RANGE_ERROR)
        has_pose = appearance.height_m is not None
        if not has_pose and result.nearest_positions and error > MAX_DEPTH_RANGE_ERROR:
            error = max(error, POSELESS_RANGE_ERROR)
        range_error = min(error, FRAME_RANGE_ERROR) if has_pose else error
        is_pointing = index == 0 and result.target is not None
        is_cut_off = not is_pointing and not is_in_view(position, hfov_rad)
        if is_cut_off:
            range_error = max(range_error, min(error, CUT_OFF_RANGE_ERROR))
        measurement = CameraMeasurement(
            time_s=observation.time_s,
            camera_pose=camera_pose,
            position=position,
            range_error=range_error,
            bias_error=min(error, MAX_BIAS_ERROR) if has_pose else 0.0,
        )
        is_certain = result.is_user_confirmed if index == 0 else has_pose
        is_picture = index >= result.standing_person_count
        detection = Detection(
            measurement=measurement,
            appearance=appearance,
            near_fraction=near_fraction,
            is_confirmed=is_certain and not is_picture,
            is_picture=is_picture,
            is_pointing=is_pointing,
            is_cut_off=is_cut_off,
        )
        detections.append(detection)
    return detections
