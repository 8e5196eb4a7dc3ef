"""Mines hard negatives for the arm state nets, by running the detectors on unscreened photos.

The teacher labels only upright people whose arms are distinct. Most false targets come from the
others: cyclists, people who jump or bend over, and animals that are taken for a person.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from edge.common.arrays import Array
from edge.geometry.camera_image import MIN_SIDE_PX, CameraImage
from edge.people.anatomy import ArmState
from edge.people.body_model import BodyEstimate
from edge.people.landmarks import PoseEstimator
from edge.pointing.method import PointingMethod
from edge.pointing.pipeline import PointingPipeline
from edge.pointing.skeleton_features import UV_COLUMNS, get_neck_row
from edge.training.arm_state_examples import (
    ARM_STATE_EXAMPLE_DTYPE,
    create_example_pair,
    set_pair_label,
)
from edge.training.gesture_calibration import VALIDATION_CAMERA
from edge.training.real_people.labelling import derive_pose_labels
from edge.training.sprites import LABEL_DTYPE

# A detection is hard if the body model gives an arm this probability of pointing at the floor.
MIN_AT_FLOOR_PROBABILITY = 0.05


def mine_arm_examples(
    photo_paths: Sequence[Path], models_directory: Path, pose_estimator: PoseEstimator
) -> Array:
    """Return `ARM_STATE_EXAMPLE_DTYPE` records of the hard detections in `photo_paths`."""
    pipeline = PointingPipeline(PointingMethod.CASCADE, models_directory)
    pairs = [np.empty(0, ARM_STATE_EXAMPLE_DTYPE)]
    for path in photo_paths:
        bgr = cv2.imread(str(path))
        if bgr is None or min(bgr.shape[:2]) < MIN_SIDE_PX:
            continue
        image = CameraImage(bgr, VALIDATION_CAMERA)
        for candidate in pipeline.search_for_people(image):
            body = candidate.detection
            if isinstance(body, BodyEstimate) and _is_hard(body):
                pair = create_example_pair(
                    image, body, pipeline.detector.body_model, pose_estimator
                )
                _label_from_landmarks(pair)
                pairs.append(pair)
    examples = np.concatenate(pairs)
    examples["is_mined"] = True
    return examples


def _is_hard(body: BodyEstimate) -> bool:
    at_floor_probability = body.arm_state_probabilities[:, ArmState.AT_FLOOR].max()
    return bool(at_floor_probability > MIN_AT_FLOOR_PROBABILITY)


def _label_from_landmarks(pair: Array) -> None:
    points = pair["landmark_table"][0, :, UV_COLUMNS]
    label: Any = np.zeros(1, LABEL_DTYPE)[0]  # a record, which NumPy types as `void`
    label["landmarks"] = points - get_neck_row(points)
    derive_pose_labels(label, is_pointing=False)
    set_pair_label(pair, label)
