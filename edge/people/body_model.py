"""The body model: a CNN that estimates joints, arm states and a rough target from a body crop."""

import math
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edge.common.arrays import Array
from edge.geometry.camera_image import CameraImage
from edge.geometry.view import BodyView, CropWindow
from edge.inference.activations import apply_sigmoid, apply_softmax
from edge.inference.runtime import TFLiteModel
from edge.people.anatomy import (
    ARM_JOINTS,
    MIRROR_U,
    MIRRORED_JOINTS,
    STANDING_FLOOR_V,
    ArmState,
    Joint,
    Side,
)
from edge.people.output_units import FLOOR_ERROR_UNIT, OFFSET_UNIT, TARGET_ERROR_UNIT
from edge.people.pose_estimate import PoseEstimate, center_pose_on_neck

BODY_WINDOW = CropWindow(left=-0.6, top=0.4, pixels_per_stature=80, width=96, height=112)
HEATMAP_WINDOW = CropWindow(left=-0.6, top=0.4, pixels_per_stature=20, width=24, height=28)
JOINT_COUNT = len(Joint)
ARM_STATE_SHAPE = (len(Side), len(ArmState))
# One heatmap for each joint, then four for the pointing arm, whichever side it is on. Seen from
# the side, the pointing arm is much easier to locate than to classify as left or right.
HEATMAP_COUNT = JOINT_COUNT + len(ARM_JOINTS[Side.LEFT])
# A log scale error of this size counts as much as a neck offset of one stature.
LOG_SCALE_PER_VIEW_ERROR = 3


class BodyOutputs[T](NamedTuple):
    """The outputs of body.tflite, in order. T is a NumPy array, or a tensor in training.

    Attributes:
        heatmaps: Logits at half the resolution of HEATMAP_WINDOW. Each position holds a 2x2 block
            of cells for each of the HEATMAP_COUNT heatmaps.
        embedding: The last hidden layer.
        flag_logits: Indexed by `BodyFlag`.
        arm_state_logits: For the left arm and then the right, a logit for each `ArmState`.
        scale_and_floor: Indexed by `ScaleAndFloorColumn`, in OFFSET_UNIT.
        target: The (u, w) of the target on the floor, in statures.
        log_errors: Indexed by `BodyErrorColumn`.
        head_direction: See `BodyEstimate`. The models of release 0.1.0 do not have it.
    """

    heatmaps: T
    embedding: T
    flag_logits: T
    arm_state_logits: T
    scale_and_floor: T
    target: T
    log_errors: T
    head_direction: T | None = None


class BodyFlag(IntEnum):
    """A column of `BodyOutputs.flag_logits`."""

    PERSON = 0
    TURNED_AWAY = 1


class ScaleAndFloorColumn(IntEnum):
    """A column of `BodyOutputs.scale_and_floor`. FLOOR_V is relative to STANDING_FLOOR_V."""

    LOG_SCALE = 0
    FLOOR_V = 1


class BodyErrorColumn(IntEnum):
    """A column of `BodyOutputs.log_errors`, in FLOOR_ERROR_UNIT and TARGET_ERROR_UNIT."""

    FLOOR = 0
    TARGET = 1


@dataclass(frozen=True, kw_only=True)
class BodyEstimate(PoseEstimate):
    """The body model's pose estimate, with the additional values that the Gabor cascade uses.

    Attributes:
        pointing_arm_joints: (u, v) of the pointing arm's shoulder, elbow, wrist and fingertip.
        head_direction: The (u, v) of a unit vector out of the face. It is zero if the person
            looks at the camera, or if the model has no such output.
        embedding: The model's last hidden layer. After `BodyModel.refine_with_mirror` it has two
            rows: for the original crop and for the mirrored one.
        target: A rough (u, w) of the target on the floor.
        target_error: Expected distance from `target` to the true target.
        view_error: How far `view` is from the view in which the model ran.
    """

    pointing_arm_joints: Array
    head_direction: Array
    embedding: Array
    target: Array
    target_error: float
    view_error: float

    @property
    def pointing_wrist(self) -> Array:
        """The (u, v) of the pointing arm's wrist."""
        _shoulder, _elbow, wrist, _fingertip = self.pointing_arm_joints
        return np.asarray(wrist)


class BodyModel:
    """Runs the body model, whose .tflite file is at `model_path`."""

    def __init__(self, model_path: Path) -> None:
        self._model = TFLiteModel(model_path)

    def estimate_body(self, image: CameraImage, view: BodyView) -> BodyEstimate:
        """Estimate the pose of the person at approximately `view`."""
        return self._estimate_from_crop(image.extract_crop(view, BODY_WINDOW), view)

    def refine_with_mirror(self, image: CameraImage, estimate: BodyEstimate) -> BodyEstimate:
        """Average `estimate` with one from the mirrored crop, whose errors are mostly unrelated."""
        view = estimate.view
        mirrored_crop = cv2.flip(image.extract_crop(view, BODY_WINDOW), 1)
        mirrored = self._estimate_from_crop(mirrored_crop, view)
        mean_view = BodyView(
            # The bearing correction was found in the mirror, so its sign is reversed.
            bearing_rad=view.bearing_rad - (mirrored.view.bearing_rad - view.bearing_rad) / 2,
            elevation_tangent=(view.elevation_tangent + mirrored.view.elevation_tangent) / 2,
            apparent_height=math.sqrt(view.apparent_height * mirrored.view.apparent_height),
        )
        return BodyEstimate(
            view=mean_view,
            confidence=(estimate.confidence + mirrored.confidence) / 2,
            joints=(estimate.joints + mirrored.joints[MIRRORED_JOINTS] * MIRROR_U) / 2,
            floor_v=(estimate.floor_v + mirrored.floor_v) / 2,
            floor_error=(estimate.floor_error + mirrored.floor_error) / 2,
            turned_away_probability=(
                (estimate.turned_away_probability + mirrored.turned_away_probability) / 2
            ),
            arm_state_probabilities=(
                (estimate.arm_state_probabilities + mirrored.arm_state_probabilities[::-1]) / 2
            ),
            pointing_arm_joints=(
                (estimate.pointing_arm_joints + mirrored.pointing_arm_joints * MIRROR_U) / 2
            ),
            head_direction=(estimate.head_direction + mirrored.head_direction * MIRROR_U) / 2,
            embedding=np.stack([estimate.embedding, mirrored.embedding]),
            target=(estimate.target + mirrored.target * MIRROR_U) / 2,
            target_error=(estimate.target_error + mirrored.target_error) / 2,
            view_error=mirrored.view_error,
        )

    def _estimate_from_crop(self, crop: Array, view: BodyView) -> BodyEstimate:
        outputs = BodyOutputs(*self._model.run_inference(crop))
        flag_probabilities = apply_sigmoid(outputs.flag_logits).ravel().tolist()
        scale_and_floor = (outputs.scale_and_floor.ravel() * OFFSET_UNIT).tolist()
        errors = np.exp(outputs.log_errors).ravel().tolist()
        head_direction = np.zeros(2) if outputs.head_direction is None else outputs.head_direction
        log_scale = scale_and_floor[ScaleAndFloorColumn.LOG_SCALE]
        pose = center_pose_on_neck(
            view,
            joints=_compute_heatmap_centroids(outputs.heatmaps),
            floor_v=scale_and_floor[ScaleAndFloorColumn.FLOOR_V] + STANDING_FLOOR_V,
            log_scale=log_scale,
        )
        return BodyEstimate(
            view=pose.view,
            confidence=flag_probabilities[BodyFlag.PERSON],
            joints=pose.joints[:JOINT_COUNT],
            floor_v=pose.floor_v,
            floor_error=errors[BodyErrorColumn.FLOOR] * FLOOR_ERROR_UNIT,
            turned_away_probability=flag_probabilities[BodyFlag.TURNED_AWAY],
            arm_state_probabilities=apply_softmax(
                outputs.arm_state_logits.reshape(ARM_STATE_SHAPE)
            ),
            pointing_arm_joints=pose.joints[JOINT_COUNT:],
            head_direction=head_direction.ravel(),
            embedding=outputs.embedding.ravel(),
            target=outputs.target.ravel(),
            target_error=errors[BodyErrorColumn.TARGET] * TARGET_ERROR_UNIT,
            view_error=max(
                view.measure_separation(pose.view), abs(log_scale) / LOG_SCALE_PER_VIEW_ERROR
            ),
        )


def _compute_heatmap_cell_positions() -> Array:
    """Return a column (u, v, 1) for each heatmap cell, in the order of the model's output."""
    width = HEATMAP_WINDOW.width
    height = HEATMAP_WINDOW.height
    cell_grid = HEATMAP_WINDOW.convert_pixels_to_view(np.indices((width, height)).T)
    cell_blocks = cell_grid.reshape(height // 2, 2, width // 2, 2, 2).swapaxes(1, 2)
    positions = cell_blocks.reshape(-1, 2).astype(np.float32)
    return np.vstack([positions.T, np.ones(len(positions), np.float32)])


_HEATMAP_CELL_POSITIONS = _compute_heatmap_cell_positions()


def _compute_heatmap_centroids(heatmap_logits: Array) -> Array:
    """Return the soft argmax (u, v) of each heatmap."""
    # The row of ones yields the softmax denominators in the same matrix product.
    weighted_sums = _HEATMAP_CELL_POSITIONS @ np.exp(heatmap_logits.reshape(-1, HEATMAP_COUNT))
    return np.asarray((weighted_sums[:2] / weighted_sums[2]).T)
