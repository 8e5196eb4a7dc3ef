"""Training data for the arm state nets: what the models report for rendered and for real people.

Each example describes a person's left arm. Every person gives two, the second one mirrored.
"""

import numpy as np
from tqdm import tqdm

from edge.common.arrays import Array
from edge.geometry.camera_image import CameraImage
from edge.geometry.view import CropWindow
from edge.people.anatomy import ArmState, Side
from edge.people.body_model import BodyEstimate, BodyModel
from edge.people.landmarks import Landmark, PoseEstimator
from edge.pointing.arm_state import BODY_FEATURE_COUNT, compute_body_features
from edge.pointing.skeleton import JOINT_LANDMARK_PAIRS, MIN_LANDMARK_CONFIDENCE
from edge.pointing.skeleton_features import (
    DEPTH_LANDMARK_COUNT,
    LandmarkColumn,
    build_landmark_table,
    get_neck_row,
    mirror_landmark_table,
)
from edge.training.compositing import SampleGenerator, SampleImage
from edge.training.sprites import LABEL_DTYPE, mirror_label

# This covers the crops of both the body model and the pose estimator.
SAMPLE_WINDOW = CropWindow(left=-0.7, top=0.45, pixels_per_stature=160, width=224, height=240)
# Camera effects make BlazePose fail on renders far more often than on real people.
CLEAN_SAMPLE_PROBABILITY = 0.6
# A real person's w is taken from the landmarks, as this multiple of their forward offsets.
W_PER_FORWARD_OFFSET = 0.5

ARM_STATE_EXAMPLE_DTYPE = np.dtype(
    [
        ("body_features", "f4", BODY_FEATURE_COUNT),
        ("landmark_table", "f4", (len(Landmark), len(LandmarkColumn))),
        # The skeleton model's output, which depends on the augmentation and is set in training.
        ("flag_logits", "f4", len(ArmState) + 1),
        ("has_landmarks", "?"),
        ("is_mined", "?"),  # see `mine_arm_examples`
        ("label", LABEL_DTYPE),
    ]
)


def collect_arm_examples(
    generator: SampleGenerator,
    sprite_indices: Array,
    body_model: BodyModel,
    pose_estimator: PoseEstimator,
    seed: int,
) -> Array:
    """Return `ARM_STATE_EXAMPLE_DTYPE` records for one sample of each of the given sprites."""
    rng = np.random.default_rng(seed)
    examples = [np.empty(0, ARM_STATE_EXAMPLE_DTYPE)]
    has_person = generator.sprites.labels["has_person"][sprite_indices]
    for sprite_index in tqdm(sprite_indices[has_person].tolist(), "arm examples", disable=None):
        sample = generator.generate_sample(
            sprite_index,
            SAMPLE_WINDOW,
            rng,
            shift_std=0.012,
            log_scale_std=0.05,
            is_clean=rng.random() < CLEAN_SAMPLE_PROBABILITY,
        )
        image = SampleImage(sample, SAMPLE_WINDOW)
        body = body_model.estimate_body(image, sample.view)
        pair = create_example_pair(image, body, body_model, pose_estimator)
        set_pair_label(pair, sample.label)
        examples.append(pair)
    return np.concatenate(examples)


def create_example_pair(
    image: CameraImage,
    body: BodyEstimate,
    body_model: BodyModel,
    pose_estimator: PoseEstimator,
) -> Array:
    """Return an unlabelled example for each `Side`."""
    refined_body = body_model.refine_with_mirror(image, body)
    pair = np.zeros(len(Side), ARM_STATE_EXAMPLE_DTYPE)
    pair["body_features"] = compute_body_features(body, refined_body)
    landmarks = pose_estimator.estimate_landmarks(image, refined_body.view)
    table = build_landmark_table(landmarks, np.full(DEPTH_LANDMARK_COUNT, np.nan))
    pair["landmark_table"] = [table, mirror_landmark_table(table)]
    pair["has_landmarks"] = landmarks.confidence >= MIN_LANDMARK_CONFIDENCE
    return pair


def set_pair_label(pair: Array, label: Array) -> None:
    """Give the result of `create_example_pair` a `LABEL_DTYPE` record and its mirror image."""
    pair["label"] = [label, mirror_label(label)]
    if label["is_photo"]:
        _fill_photo_w(pair)


def _fill_photo_w(pair: Array) -> None:
    """Give the joints of a photo's labels the w that the landmarks suggest."""
    tables = pair["landmark_table"]
    offsets_m = (tables - get_neck_row(tables)[:, None])[..., LandmarkColumn.FORWARD_OFFSET]
    joint_offsets_m = offsets_m[:, JOINT_LANDMARK_PAIRS].mean(2)
    pair["label"]["joints"][..., 2] = joint_offsets_m * W_PER_FORWARD_OFFSET
