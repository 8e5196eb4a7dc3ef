"""Trains the arm state nets, which decide whether the left arm points at the floor.

They learn from rendered people and from photos. Nearly all photos are negatives, so a net could
learn that real people never point. To prevent that, it also gets photos in which an arm is warped
to point, and real people's landmarks with the pointing arm of another example.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from edge.common.arrays import Array
from edge.inference.runtime import TFLiteModel
from edge.people.anatomy import ARM_JOINTS, SHOULDERS, WRISTS, ArmState, Side
from edge.people.landmarks import ARM_LANDMARKS, Landmark
from edge.pointing.skeleton import SkeletonOutputs, build_arm_state_features
from edge.pointing.skeleton_features import (
    POSITION_COLUMNS,
    UV_COLUMNS,
    get_neck_row,
)
from edge.training.fitting import fit_model
from edge.training.layers import Dense
from edge.training.skeleton_examples import augment_examples
from edge.training.sprites import UNKNOWN_ARM_STATE

HIDDEN_WIDTHS = (256, 128)
DROPOUT = 0.15
LEARNING_RATE = 3e-3
WEIGHT_DECAY = 0.3
CALIBRATION_BATCH_COUNT = 4

# The composition of a batch. The net that reads no landmarks gets no transplants.
RENDER_COUNT = 180
RENDERED_TRANSPLANT_COUNT = 40
REAL_TRANSPLANT_COUNT = 16
POSITIVE_PHOTO_COUNT = 80
NEGATIVE_PHOTO_COUNT = 100
# Further negatives, of people who face the camera with a low arm that is almost straight.
HANGING_PHOTO_COUNT = 80
# Further negatives, of people who hold an arm out to cycle, run or reach for something.
REACHING_PHOTO_COUNT = 40
MINED_COUNT = 170
# Hard negatives are far more frequent in a batch than among people who have called the robot.
# This is added to the logit of AT_FLOOR after training, to correct that prior.
AT_FLOOR_LOGIT_OFFSET = 1.0

ASPECT_RATIO_STD = 0.05
BODY_FEATURE_NOISE_STD = 0.08
FLAG_LOGIT_NOISE_STD = 0.3
# These logits are sometimes withheld, so that the net also works with another skeleton model.
MISSING_FLAGS_PROBABILITY = 0.2
# The fused net also serves the skeleton method, which gives it zeros for the body features.
MISSING_BODY_PROBABILITY = 0.4
# The body model often misses a real pointing arm, so this fraction of the transplants keeps the
# recipient's body features.
MISSED_ARM_PROBABILITY = 0.35
# A label is wrong with about this probability, because no photo was screened for pointing.
LABEL_NOISE = 0.003

# The following lengths are in statures.
# A wrist landmark is mislocated if it is farther than this from the true wrist.
MAX_WRIST_ERROR = 0.09
# An arm is transplanted only between people whose shoulders appear at least this wide.
MIN_TRANSPLANT_SHOULDER_WIDTH = 0.12
# The recipient's other wrist must be this near to the body's axis, and this low.
MAX_RESTING_WRIST_OFFSET = 0.18
MAX_RESTING_WRIST_V = -0.12
MAX_HANGING_WRIST_V = -0.21
# An arm that points nearer to the feet looks like a real hanging arm, and is not trained on.
MIN_TARGET_RADIUS = 0.4
# An unscreened photo is no negative if the person faces the camera, and holds one arm out this
# straight while the other rests. Nothing distinguishes that pose from a gesture.
MIN_STRAIGHT_ARM_RATIO = 0.975

_LEFT_ARM_ROWS = np.array(ARM_LANDMARKS[Side.LEFT])


class _Batch(NamedTuple):
    """The net's input, and for each row the `ArmState` values that count as correct."""

    features: Array
    is_state_allowed: Array


class _BatchSampler:
    """Draws batches from `ARM_STATE_EXAMPLE_DTYPE` records of rendered people and photos."""

    def __init__(
        self, examples: Array, skeleton_model: TFLiteModel | None, rng: np.random.Generator
    ) -> None:
        self._has_landmarks = skeleton_model is not None
        self._examples = examples[examples["has_landmarks"] | (not self._has_landmarks)]
        self._rng = rng
        labels = self._examples["label"]
        is_photo = labels["is_photo"]
        is_positive = _get_left_arm_states(self._examples) == ArmState.AT_FLOOR
        is_too_near = is_positive & (np.linalg.norm(labels["target"], axis=1) < MIN_TARGET_RADIUS)
        is_render = ~is_photo & ~is_too_near
        self._render_indices = np.flatnonzero(is_render)
        self._positive_indices = np.flatnonzero(is_photo & is_positive & ~is_too_near)

        points = labels["joints"][..., :2]
        is_facing = 2 * points[:, SHOULDERS[Side.LEFT], 0] > MIN_TRANSPLANT_SHOULDER_WIDTH
        other_u, other_v = points[:, WRISTS[Side.RIGHT]].T
        is_resting = (np.abs(other_u) < MAX_RESTING_WRIST_OFFSET) & (other_v < MAX_RESTING_WRIST_V)
        is_unknown = labels["arm_states"][:, Side.LEFT] == UNKNOWN_ARM_STATE
        may_point = is_unknown & is_facing & is_resting & _is_left_arm_straight(points)
        is_negative = is_photo & ~is_positive & ~may_point
        is_mined = self._examples["is_mined"]
        self._mined_indices = np.flatnonzero(is_negative & is_mined)
        is_negative &= ~is_mined
        self._negative_indices = np.flatnonzero(is_negative)
        self._reaching_indices = np.flatnonzero(is_negative & is_unknown)
        is_donor = is_render & is_positive & ~_is_left_wrist_mislocated(self._examples)
        self._donor_indices = np.flatnonzero(is_facing & is_donor)
        self._recipient_indices = np.flatnonzero(is_facing & is_photo & is_resting & ~is_mined)
        is_hanging = points[:, WRISTS[Side.LEFT], 1] < MAX_HANGING_WRIST_V
        self._hanging_indices = np.flatnonzero(is_facing & is_negative & is_hanging)
        if skeleton_model is not None:
            # Running the skeleton model on every batch would take longer than the training.
            features, _ = augment_examples(self._assign_viewpoints(self._examples), rng)
            outputs = SkeletonOutputs(*skeleton_model.run_each(features))
            self._examples["flag_logits"] = outputs.flag_logits.reshape(len(features), -1)

    def sample_batch(self) -> _Batch:
        """Return a new random batch."""
        rng = self._rng
        examples = np.concatenate(
            [
                self._draw(self._render_indices, RENDER_COUNT),
                self._transplant_arms(self._donor_indices, RENDERED_TRANSPLANT_COUNT),
                self._transplant_arms(self._positive_indices, REAL_TRANSPLANT_COUNT),
                self._draw(self._positive_indices, POSITIVE_PHOTO_COUNT),
                self._draw(self._negative_indices, NEGATIVE_PHOTO_COUNT),
                self._draw(self._hanging_indices, HANGING_PHOTO_COUNT),
                self._draw(self._reaching_indices, REACHING_PHOTO_COUNT),
                self._draw(self._mined_indices, MINED_COUNT),
            ]
        )
        states = _get_left_arm_states(examples)
        features = examples["body_features"]
        features += BODY_FEATURE_NOISE_STD * rng.standard_normal(features.shape, np.float32)
        if self._has_landmarks:
            is_body_missing = rng.random(len(examples)) < MISSING_BODY_PROBABILITY
            features[is_body_missing] = 0
            # Without the body model, a mislocated arm would give a wrong target.
            is_unusable = is_body_missing & _is_left_wrist_mislocated(examples)
            states = np.where(is_unusable & (states == ArmState.AT_FLOOR), ArmState.IDLE, states)
            scales = np.exp(rng.normal(0, ASPECT_RATIO_STD, (len(examples), 1, 2)))
            examples["landmark_table"][..., UV_COLUMNS] *= scales
            skeleton_features, _ = augment_examples(self._assign_viewpoints(examples), rng)
            flag_noise = rng.normal(0, FLAG_LOGIT_NOISE_STD, examples["flag_logits"].shape)
            flag_logits = examples["flag_logits"] + flag_noise
            flag_logits[rng.random(len(examples)) < MISSING_FLAGS_PROBABILITY] = 0
            features = np.hstack(
                [features, build_arm_state_features(skeleton_features, flag_logits)]
            )

        is_state_allowed = states[:, None] == np.arange(len(ArmState))
        # A negative photo is only known not to point at the floor, so a high arm has either state.
        is_high = examples["label"]["joints"][:, WRISTS[Side.LEFT], 1] > MAX_RESTING_WRIST_V
        is_negative_photo = examples["label"]["is_photo"] & (states == ArmState.IDLE)
        is_state_allowed[:, ArmState.OFF_FLOOR] |= is_negative_photo & is_high
        return _Batch(np.ascontiguousarray(features), is_state_allowed)

    def _draw(self, indices: Array, count: int) -> Array:
        return np.asarray(self._examples[self._rng.choice(indices, count if len(indices) else 0)])

    def _assign_viewpoints(self, examples: Array) -> Array:
        """Give each photo, whose viewpoint is unknown, that of a random render. Works in place."""
        is_photo = examples["label"]["is_photo"]
        render_indices = self._rng.choice(self._render_indices, is_photo.sum())
        for name in ("elevation_tangent", "apparent_height"):
            examples["label"][name][is_photo] = self._examples["label"][name][render_indices]
        return examples

    def _transplant_arms(self, donor_indices: Array, count: int) -> Array:
        """Return pointing examples whose landmarks, but for the left arm, are another person's."""
        recipients = self._draw(self._recipient_indices, count if self._has_landmarks else 0)
        examples = self._draw(donor_indices, len(recipients))
        tables = recipients["landmark_table"][: len(examples)]
        arms = examples["landmark_table"][:, _LEFT_ARM_ROWS]
        shoulder_offsets = tables[:, [Landmark.LEFT_SHOULDER]] - arms[:, :1]
        arms[..., POSITION_COLUMNS] += shoulder_offsets[..., POSITION_COLUMNS]
        tables[:, _LEFT_ARM_ROWS] = arms
        examples["landmark_table"] = tables
        is_missed = self._rng.random(len(examples)) < MISSED_ARM_PROBABILITY
        examples["body_features"][is_missed] = recipients["body_features"][: len(examples)][
            is_missed
        ]
        return examples


def _get_left_arm_states(examples: Array) -> Array:
    """A person whose back is turned gives no command, so their arm counts as idle."""
    labels = examples["label"]
    states = labels["arm_states"][:, Side.LEFT]
    return np.where(labels["is_turned_away"] | (states == UNKNOWN_ARM_STATE), ArmState.IDLE, states)


def _is_left_arm_straight(points: Array) -> Array:
    segments = np.diff(points[:, list(ARM_JOINTS[Side.LEFT][:3])], axis=1)
    reaches = np.linalg.norm(segments.sum(1), axis=1)
    return np.asarray(reaches > MIN_STRAIGHT_ARM_RATIO * np.linalg.norm(segments, axis=2).sum(1))


def _get_centered_points(examples: Array) -> Array:
    points = examples["landmark_table"][..., UV_COLUMNS]
    return np.asarray(points - get_neck_row(points)[:, None])


def _is_left_wrist_mislocated(examples: Array) -> Array:
    """Compare the wrist landmark with the true wrist's projection."""
    labels = examples["label"]
    true_u, true_v, true_w = labels["joints"][:, WRISTS[Side.LEFT]].T
    magnification = 1 / (1 - true_w * labels["apparent_height"])
    apparent_v = true_v + true_w * labels["elevation_tangent"]
    true_points = np.column_stack([true_u, apparent_v]) * magnification[:, None]
    # A photo's u and v are already projected.
    true_points[labels["is_photo"]] = np.column_stack([true_u, true_v])[labels["is_photo"]]
    points = _get_centered_points(examples)[:, Landmark.LEFT_WRIST]
    errors = np.linalg.norm(points - true_points, axis=1)
    return np.asarray(errors > MAX_WRIST_ERROR)


def train_arm_state_net(
    examples: Array, skeleton_model: TFLiteModel | None, step_count: int, seed: int
) -> tuple[nn.Module, Array]:
    """Train one of the two nets on `ARM_STATE_EXAMPLE_DTYPE` records.

    Args:
        examples: Rendered people, and optionally photos.
        skeleton_model: skeleton.tflite for the fused net, or None for the net that reads only the
            body model.
        step_count: Number of optimizer steps.
        seed: Seeds the weights and the batches.

    Returns:
        The model, which outputs a logit for each `ArmState`, and a batch of its inputs for
        calibrating the quantization.
    """
    torch.manual_seed(seed)
    sampler = _BatchSampler(examples, skeleton_model, np.random.default_rng(seed))
    calibration_inputs = np.concatenate(
        [sampler.sample_batch().features for _ in range(CALIBRATION_BATCH_COUNT)]
    )
    first_width, second_width = HIDDEN_WIDTHS
    output_layer = Dense(second_width, len(ArmState), has_relu=False)
    model = nn.Sequential(
        Dense(calibration_inputs.shape[1], first_width),
        nn.Dropout(DROPOUT),
        Dense(first_width, second_width),
        output_layer,
    )

    def compute_batch_loss(_step: int) -> Tensor:
        features, is_state_allowed = map(torch.from_numpy, sampler.sample_batch())
        log_probabilities = functional.log_softmax(model(features), 1)
        likelihoods = (log_probabilities.exp() * is_state_allowed).sum(1)
        # The second term is label smoothing, which keeps the logits in a range that suits int8.
        return -(likelihoods + LABEL_NOISE).log().mean() - LABEL_NOISE * log_probabilities.mean()

    fit_model(
        model,
        compute_batch_loss,
        step_count,
        description="arm state net",
        learning_rate=LEARNING_RATE,
        weight_decay=WEIGHT_DECAY,
    )
    with torch.no_grad():
        output_layer.linear.bias[ArmState.AT_FLOOR] += AT_FLOOR_LOGIT_OFFSET
    return model, calibration_inputs
