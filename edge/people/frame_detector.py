"""The whole-frame person detector: one int8 CNN pass that finds anybody, even by their legs."""

import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from edge.common.arrays import Array
from edge.geometry.camera_image import CameraImage
from edge.geometry.pyramid import select_pyramid_level
from edge.geometry.view import BodyView
from edge.inference.runtime import TFLiteModel
from edge.people.anatomy import STANDING_FLOOR_V
from edge.people.detector import compute_log_odds
from edge.people.frame_outputs import (
    CELL_SIZE_PX,
    ERROR_UNIT,
    INPUT_HEIGHT_PX,
    INPUT_WIDTH_PX,
    OFFSET_UNIT_PX,
    SIZE_UNIT_PX,
    FrameError,
    FrameOutputs,
    FramePoint,
    FrameSize,
)
from edge.people.pose_estimate import PoseEstimate
from edge.people.wide_frames import find_sightings_in_passes

MODEL_FILE_NAME = "person_detector.tflite"
MAX_SIGHTING_COUNT = 8
# The smallest person to report, as stature divided by distance. This is an adult 17 m away.
MIN_APPARENT_HEIGHT = 0.1

# These thresholds were fitted on validation photos; see bench/people.py. A sighting below
# MIN_UNAIDED_LOG_ODDS counts only if the body model confirms it. A frame's best sighting has a
# lower threshold than the others, so that a lone user is rarely missed.
MIN_BEST_LOG_ODDS = -2.0
MIN_SIGHTING_LOG_ODDS = -1.5
MIN_PLAUSIBLE_LOG_ODDS = -0.8
MIN_UNAIDED_LOG_ODDS = 0.6
# Furniture seldom resembles near legs, and the body model cannot confirm a person without a neck.
MIN_UNAIDED_LEGS_LOG_ODDS = -1.3
# The net takes some near legs for a whole person, so a plausible sighting of this apparent height
# needs no confirmation either. This is an adult 2.4 m away.
MIN_NEAR_APPARENT_HEIGHT = 0.7
MIN_CERTAIN_LOG_ODDS = 1.0
# For the sum of the body model's and the sighting's log odds. The second suffices for a person who
# also points at the floor, which furniture hardly ever seems to do.
MIN_CONFIRMING_LOG_ODDS = 6.2
MIN_SUPPORTING_LOG_ODDS = 4.0

# Cells describe the same person if their boxes' centers differ by less than this fraction of the
# box, and their boxes' log heights by less than this.
MAX_DUPLICATE_OFFSET = 0.4
MAX_DUPLICATE_LOG_SCALE = 0.7
# Only the cells within this of a person's best log odds are averaged.
MAX_AVERAGED_LOG_ODDS_DROP = 1.5
# A sighting shows a known person if their necks are fewer statures apart sideways than this, and
# its log scale relative to theirs is in this range. A much larger sighting is a nearer person.
MAX_MATCH_OFFSET = 0.2
MATCH_LOG_SCALE_RANGE = (-0.7, 0.3)
# A box touches the frame's border if it comes within this fraction of the frame's size.
BORDER_MARGIN = 0.025


@dataclass(frozen=True, kw_only=True)
class Sighting:
    """One person as the whole-frame detector sees them. Lengths are in statures.

    Attributes:
        log_odds: That this is a person.
        view: An approximate body view. Its neck may be outside the frame.
        floor_v: The v of the floor under the neck.
        floor_error: Expected absolute error of `floor_v`.
        scale_error: Expected absolute error of the logarithm of `view.apparent_height`.
        is_neck_visible: The neck is inside the frame.
        is_cut_off_above: The person reaches the top of the frame.
        is_cut_off_sideways: The person reaches the left or right side of the frame.
    """

    log_odds: float
    view: BodyView
    floor_v: float
    floor_error: float
    scale_error: float
    is_neck_visible: bool
    is_cut_off_above: bool
    is_cut_off_sideways: bool

    @property
    def is_plausible(self) -> bool:
        """Whether a slower search around the sighting is worth its time."""
        return self.log_odds >= MIN_PLAUSIBLE_LOG_ODDS

    @property
    def is_sufficient(self) -> bool:
        """Whether to report the person although no other model confirms them."""
        if not self.is_neck_visible:
            return self.log_odds >= MIN_UNAIDED_LEGS_LOG_ODDS
        is_near = self.view.apparent_height > MIN_NEAR_APPARENT_HEIGHT
        return self.log_odds >= MIN_UNAIDED_LOG_ODDS or (is_near and self.is_plausible)

    @property
    def is_certain(self) -> bool:
        """Whether the robot may approach the person although no other model confirms them."""
        return self.log_odds >= MIN_CERTAIN_LOG_ODDS

    def is_confirmed_by(self, body: PoseEstimate) -> bool:
        """Return whether this sighting and the body model's estimate together show a person."""
        combined_log_odds = compute_log_odds(body.confidence) + self.log_odds
        return self.log_odds >= MIN_UNAIDED_LOG_ODDS or combined_log_odds > MIN_CONFIRMING_LOG_ODDS

    def is_supported_by(self, body: PoseEstimate) -> bool:
        """Return whether a gesture would complete the evidence of `is_confirmed_by`."""
        return compute_log_odds(body.confidence) + self.log_odds > MIN_SUPPORTING_LOG_ODDS

    def matches_view(self, view: BodyView) -> bool:
        """Return whether this shows the person at `view`, within the detector's errors."""
        min_log_scale, max_log_scale = MATCH_LOG_SCALE_RANGE
        log_scale = math.log(self.view.apparent_height / view.apparent_height)
        offset = abs(self.view.bearing_rad - view.bearing_rad) / view.apparent_height
        return offset < MAX_MATCH_OFFSET and min_log_scale < log_scale < max_log_scale


class FrameDetector:
    """Runs the whole-frame detector, whose .tflite file is at `model_path`."""

    def __init__(self, model_path: Path) -> None:
        self._model = TFLiteModel(model_path)

    def find_sightings(self, image: CameraImage) -> list[Sighting]:
        """Return everybody in `image`, the most probable first."""
        return find_sightings_in_passes(image, self._run_detector)

    def _run_detector(self, image: CameraImage) -> list[Sighting]:
        frame, input_to_image = _fit_to_input(image)
        grids = FrameOutputs(*self._model.run_inference(frame))
        rows, columns = np.nonzero(grids.person_logit[..., 0] >= MIN_BEST_LOG_ODDS)
        if len(rows) == 0:
            return []
        cells = FrameOutputs(*(grid[rows, columns] for grid in grids))
        # The model's coordinates have their origin at the corner of the input's first pixel.
        cell_centers = (np.column_stack([columns, rows]) + 0.5) * CELL_SIZE_PX
        offsets_px = OFFSET_UNIT_PX * np.sinh(cells.offsets).reshape(len(rows), -1, 2)
        cells = cells._replace(offsets=cell_centers[:, None] + offsets_px)
        sightings = [
            _create_sighting(image, input_to_image, person) for person in _merge_cells(cells)
        ]
        return [entry for entry in sightings if entry.view.apparent_height > MIN_APPARENT_HEIGHT]


def _fit_to_input(image: CameraImage) -> tuple[Array, Array]:
    """Return the model's input, and the 3x3 matrix from its coordinates to the image's pixels."""
    step_px = max(image.width / INPUT_WIDTH_PX, image.height / INPUT_HEIGHT_PX)
    width = max(round(image.width / step_px), 1)
    height = max(round(image.height / step_px), 1)
    left = (INPUT_WIDTH_PX - width) // 2
    top = (INPUT_HEIGHT_PX - height) // 2
    frame = np.zeros((INPUT_HEIGHT_PX, INPUT_WIDTH_PX, 3), np.uint8)
    level = image.pyramid.get_level(select_pyramid_level(step_px))
    frame[top : top + height, left : left + width] = cv2.resize(level, (width, height))
    step_x = image.width / width
    step_y = image.height / height
    return frame, np.array(
        [[step_x, 0, -left * step_x - 0.5], [0, step_y, -top * step_y - 0.5], [0, 0, 1]]
    )


def _merge_cells(cells: FrameOutputs[Array]) -> list[FrameOutputs[Array]]:
    """Return the mean outputs of each person's cells, with the log odds of the best one.

    Args:
        cells: A row for each cell. `offsets` holds positions on the input.
    """
    log_odds = cells.person_logit[:, 0].copy()
    centers = cells.offsets[:, FramePoint.CENTER]
    log_heights = cells.log_sizes[:, FrameSize.BOX_HEIGHT]
    people: list[FrameOutputs[Array]] = []
    while len(people) < MAX_SIGHTING_COUNT:
        best = int(log_odds.argmax())
        if people and log_odds[best] < MIN_SIGHTING_LOG_ODDS:
            break
        box_size_px = SIZE_UNIT_PX * np.exp(cells.log_sizes[best, : FrameSize.STATURE])
        is_duplicate = (np.abs(centers - centers[best]) < MAX_DUPLICATE_OFFSET * box_size_px).all(1)
        is_duplicate &= np.abs(log_heights - log_heights[best]) < MAX_DUPLICATE_LOG_SCALE
        is_averaged = is_duplicate & (log_odds > log_odds[best] - MAX_AVERAGED_LOG_ODDS_DROP)
        weights = is_averaged / np.count_nonzero(is_averaged)
        means = FrameOutputs(*((values.T @ weights).T for values in cells))
        people.append(means._replace(person_logit=cells.person_logit[best]))
        log_odds[is_duplicate] = -np.inf
    return people


def _create_sighting(
    image: CameraImage, input_to_image: Array, person: FrameOutputs[Array]
) -> Sighting:
    points = np.column_stack([person.offsets, np.ones(len(FramePoint))])
    pixels = points @ input_to_image.T
    input_to_direction = np.linalg.solve(image.projection_matrix, input_to_image)
    ahead, left, up = input_to_direction @ points.T
    horizontal_lengths = np.hypot(ahead, left)
    bearings_rad = np.arctan2(left, ahead).tolist()
    elevation_tangents = (up / horizontal_lengths).tolist()

    # The area that one input pixel covers on a vertical plane at a horizontal distance of 1.
    pixel_area = abs(np.linalg.det(input_to_direction)) / horizontal_lengths[FramePoint.CENTER] ** 3
    sizes_px = SIZE_UNIT_PX * np.exp(person.log_sizes)
    apparent_height = float(sizes_px[FrameSize.STATURE]) * math.sqrt(pixel_area)

    frame_size = (image.width, image.height)
    neck_x, neck_y = (pixels[FramePoint.NECK, :2] / frame_size).tolist()
    center_x, center_y = (pixels[FramePoint.CENTER, :2] / frame_size).tolist()
    half_width, half_height = (sizes_px[:2] * input_to_image[0, 0] / frame_size / 2).tolist()
    is_neck_visible = 0 < neck_x < 1 and 0 < neck_y < 1
    floor_tangent = elevation_tangents[FramePoint.FLOOR]
    if 0 < neck_y < 1:
        bearing_rad = bearings_rad[FramePoint.NECK]
        neck_tangent = elevation_tangents[FramePoint.NECK]
    else:
        # The net does not know the camera's pitch, so it cannot project a neck far outside.
        bearing_rad = bearings_rad[FramePoint.CENTER]
        neck_tangent = floor_tangent - STANDING_FLOOR_V * apparent_height
    errors = (ERROR_UNIT * np.exp(person.log_errors)).tolist()
    return Sighting(
        log_odds=person.person_logit.item(),
        view=BodyView(bearing_rad, neck_tangent, apparent_height),
        floor_v=(floor_tangent - neck_tangent) / apparent_height,
        floor_error=errors[FrameError.FLOOR],
        scale_error=errors[FrameError.LOG_STATURE],
        is_neck_visible=is_neck_visible,
        is_cut_off_above=center_y - half_height < BORDER_MARGIN,
        is_cut_off_sideways=abs(center_x - 0.5) + half_width > 0.5 - BORDER_MARGIN,
    )
