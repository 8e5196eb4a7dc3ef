"""Trains the body net, which estimates joints, arm states and a rough target from a color crop."""

from pathlib import Path
from typing import override

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from edge.common.arrays import Array
from edge.geometry.view import apply_homography
from edge.people.anatomy import ARM_JOINTS, STANDING_FLOOR_V, ArmState, Joint, Side
from edge.people.body_model import (
    BODY_WINDOW,
    HEATMAP_COUNT,
    HEATMAP_WINDOW,
    BodyErrorColumn,
    BodyFlag,
    BodyOutputs,
    ScaleAndFloorColumn,
)
from edge.people.landmarks import Landmark
from edge.people.output_units import FLOOR_ERROR_UNIT, OFFSET_UNIT, TARGET_ERROR_UNIT
from edge.pointing.skeleton import JOINT_LANDMARK_PAIRS
from edge.training.compositing import SampleGenerator, TrainingSample
from edge.training.fitting import fit_model
from edge.training.hard_negatives import HardNegativeMiner
from edge.training.layers import Conv, build_conv_head, run_on_images, to_float_tensor
from edge.training.losses import compute_laplace_loss, compute_masked_mean

# The composition of a batch.
SPRITE_COUNT = 56
FALSE_POSITIVE_COUNT = 6
MISALIGNED_COUNT = 2
# The errors of the view in which the net runs; see `SampleGenerator.generate_sample`.
SHIFT_STD = 0.02
LOG_SCALE_STD = 0.075

LEARNING_RATE = 4e-3
WEIGHT_DECAY = 0.04

PERSON_LOSS_WEIGHT = 2
ARM_STATE_LOSS_WEIGHT = 1.5
TARGET_LOSS_WEIGHT = 2.0
HEAD_DIRECTION_LOSS_WEIGHT = 1.0
ERROR_ESTIMATE_LOSS_WEIGHT = 0.1
JOINT_POSITION_LOSS_WEIGHT = 2
HEATMAP_CROSS_ENTROPY_WEIGHT = 0.08
LOGIT_PENALTY_WEIGHT = 1e-3  # keeps the heatmap logits in a range that int8 can represent
HEATMAP_LOSS_WEIGHTS = torch.tensor(
    [
        *(2, 1, 0.4, 0.4),  # neck, eyes, hips and ankles
        *(0.7, 0.7, 0.7, 0.7),  # left arm, from the shoulder to the fingertip
        *(0.7, 0.7, 0.7, 0.7),  # right arm
        *(2, 2, 4, 4),  # whichever arm points
    ]
)
# Each cell of the heatmap head's output holds a square of heatmap cells with this side.
SUBPIXEL_FACTOR = 2
# On a level head, the nose landmark is this far ahead of and below the ears, in statures.
NOSE_AHEAD_OF_EARS = 0.05
NOSE_BELOW_EARS = 0.008


class BodyNet(nn.Module):
    """Maps a BGR crop of `BODY_WINDOW` to `BodyOutputs`."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            Conv(3, 16, stride=2), Conv(16, 32, stride=2), Conv(32, 48, stride=2)
        )
        self.fine_residual = Conv(48, 48)
        self.downsample = Conv(48, 64, stride=2)
        self.coarse_residual = nn.Sequential(Conv(64, 64), Conv(64, 64))
        self.upsample = nn.Sequential(Conv(64, 48, 1), nn.Upsample(scale_factor=2, mode="bilinear"))
        self.heatmap_head = nn.Sequential(
            Conv(48, 32), build_conv_head(32, SUBPIXEL_FACTOR**2 * HEATMAP_COUNT)
        )
        self.embedding = nn.Sequential(
            Conv(64, 96, stride=2),
            Conv(96, 192, (4, 3)),  # covers the whole remaining feature map
            Conv(192, 128, 1),
        )
        self.flag_head = build_conv_head(128, len(BodyFlag))
        self.arm_state_head = build_conv_head(128, len(Side) * len(ArmState))
        self.scale_and_floor_head = build_conv_head(128, len(ScaleAndFloorColumn))
        self.target_head = build_conv_head(128, 2)
        self.error_head = build_conv_head(128, len(BodyErrorColumn))
        self.head_direction_head = build_conv_head(128, 2)

    @override
    def forward(self, images: Tensor) -> BodyOutputs[Tensor]:
        fine_features = self.stem(images)
        fine_features = fine_features + self.fine_residual(fine_features)
        coarse_features = self.downsample(fine_features)
        coarse_features = coarse_features + self.coarse_residual(coarse_features)
        embedding = self.embedding(coarse_features)
        return BodyOutputs(
            heatmaps=self.heatmap_head(fine_features + self.upsample(coarse_features)),
            embedding=embedding,
            flag_logits=self.flag_head(embedding),
            arm_state_logits=self.arm_state_head(embedding),
            scale_and_floor=self.scale_and_floor_head(embedding),
            target=self.target_head(embedding),
            log_errors=self.error_head(embedding),
            head_direction=self.head_direction_head(embedding),
        )


def train_body_net(
    generator: SampleGenerator,
    detector_path: Path,
    step_count: int,
    seed: int,
    checkpoint_path: Path,
) -> nn.Module:
    """Train on sprites, and against the false positives of the detector in `detector_path`."""
    torch.manual_seed(seed)
    model = BodyNet()
    model.to(memory_format=torch.channels_last)
    miner = HardNegativeMiner(generator, detector_path, BODY_WINDOW)

    def compute_batch_loss(step: int) -> Tensor:
        samples, images = miner.sample_batch(
            np.random.default_rng([seed, step]),
            sprite_count=SPRITE_COUNT,
            false_positive_count=FALSE_POSITIVE_COUNT,
            misaligned_count=MISALIGNED_COUNT,
            shift_std=SHIFT_STD,
            log_scale_std=LOG_SCALE_STD,
        )
        return compute_body_loss(BodyOutputs(*run_on_images(model, images)), samples)

    fit_model(
        model,
        compute_batch_loss,
        step_count,
        description="body net",
        learning_rate=LEARNING_RATE,
        weight_decay=WEIGHT_DECAY,
        checkpoint_path=checkpoint_path,
    )
    return model


def compute_body_loss(batch_outputs: BodyOutputs[Tensor], samples: list[TrainingSample]) -> Tensor:
    """The first rows of `batch_outputs` belong to `samples`, and all later rows are negatives."""
    labels = np.array([sample.label for sample in samples])
    has_person = torch.from_numpy(labels["has_person"].copy())
    person_logits = batch_outputs.flag_logits[:, BodyFlag.PERSON]
    person_targets = functional.pad(has_person.float(), (0, len(person_logits) - len(samples)))
    person_loss = functional.binary_cross_entropy_with_logits(person_logits, person_targets)

    outputs = BodyOutputs(
        *(output[: len(samples)] for output in batch_outputs if output is not None)
    )
    assert outputs.head_direction is not None
    head_errors = outputs.head_direction - to_float_tensor(compute_head_directions(labels))
    return (
        PERSON_LOSS_WEIGHT * person_loss
        + compute_masked_mean(_compute_heatmap_losses(outputs.heatmaps, samples), has_person)
        + _compute_state_loss(outputs, labels, has_person)
        + _compute_scale_and_floor_loss(outputs, samples, has_person)
        + _compute_target_loss(outputs, labels, has_person)
        + HEAD_DIRECTION_LOSS_WEIGHT * compute_masked_mean(head_errors.abs(), has_person)
    )


def compute_head_directions(labels: Array) -> Array:
    """Return the true `BodyEstimate.head_direction` of each `LABEL_DTYPE` record."""
    u, v, w = labels["head_direction"].T
    elevations_rad = np.arctan(labels["elevation_tangent"])
    rendered = np.column_stack([u, v * np.cos(elevations_rad) + w * np.sin(elevations_rad)])
    landmarks = labels["landmarks"]
    ears = landmarks[:, [Landmark.LEFT_EAR, Landmark.RIGHT_EAR]].mean(1)
    photographed = (landmarks[:, Landmark.NOSE] - ears + (0, NOSE_BELOW_EARS)) / NOSE_AHEAD_OF_EARS
    return np.where(labels["is_photo"][:, None], photographed.clip(-1, 1), rendered)


def _compute_state_loss(outputs: BodyOutputs[Tensor], labels: Array, has_person: Tensor) -> Tensor:
    """Return the loss for each arm's state, and for whether the person is turned away."""
    arm_state_losses = functional.cross_entropy(
        outputs.arm_state_logits.view(-1, len(Side), len(ArmState)).transpose(1, 2),
        torch.from_numpy(labels["arm_states"].copy()),
        reduction="none",
    )
    turned_away_losses = functional.binary_cross_entropy_with_logits(
        outputs.flag_logits[:, BodyFlag.TURNED_AWAY],
        to_float_tensor(labels["is_turned_away"]),
        reduction="none",
    )
    arm_state_loss = ARM_STATE_LOSS_WEIGHT * compute_masked_mean(arm_state_losses, has_person)
    return arm_state_loss + compute_masked_mean(turned_away_losses, has_person)


def _compute_scale_and_floor_loss(
    outputs: BodyOutputs[Tensor], samples: list[TrainingSample], has_person: Tensor
) -> Tensor:
    true_values = to_float_tensor(
        [(sample.log_scale, sample.floor_v - STANDING_FLOOR_V) for sample in samples]
    )
    is_known = true_values.isfinite()
    errors = (outputs.scale_and_floor - true_values.nan_to_num() / OFFSET_UNIT) * is_known
    has_floor = has_person & is_known[:, ScaleAndFloorColumn.FLOOR_V]
    floor_errors = errors[:, ScaleAndFloorColumn.FLOOR_V] * OFFSET_UNIT / FLOOR_ERROR_UNIT
    error_estimate_losses = compute_laplace_loss(
        floor_errors, outputs.log_errors[:, BodyErrorColumn.FLOOR]
    )
    error_estimate_loss = compute_masked_mean(error_estimate_losses, has_floor)
    regression_loss = compute_masked_mean(errors.abs(), has_person)
    return regression_loss + ERROR_ESTIMATE_LOSS_WEIGHT * error_estimate_loss


def _compute_target_loss(outputs: BodyOutputs[Tensor], labels: Array, has_person: Tensor) -> Tensor:
    true_targets = to_float_tensor(labels["target"])
    is_facing = torch.from_numpy(~labels["is_turned_away"])
    has_target = has_person & is_facing & true_targets[:, 0].isfinite()
    target_errors = (outputs.target - true_targets.nan_to_num()).norm(dim=1)
    error_estimate_losses = compute_laplace_loss(
        target_errors / TARGET_ERROR_UNIT, outputs.log_errors[:, BodyErrorColumn.TARGET]
    )
    error_estimate_loss = compute_masked_mean(error_estimate_losses, has_target)
    regression_loss = compute_masked_mean(target_errors, has_target)
    return TARGET_LOSS_WEIGHT * regression_loss + ERROR_ESTIMATE_LOSS_WEIGHT * error_estimate_loss


def _compute_heatmap_losses(heatmaps: Tensor, samples: list[TrainingSample]) -> Tensor:
    """Return the weighted loss of each heatmap, shape (sample_count, HEATMAP_COUNT).

    A heatmap is a softmax over its cells. The loss combines the distance from its mean to the
    true joint with the cross-entropy at the true joint.
    """
    true_cells, weights = _compute_heatmap_targets(samples)
    sample_count = len(samples)
    height = HEATMAP_WINDOW.height
    width = HEATMAP_WINDOW.width
    factor = SUBPIXEL_FACTOR
    # Depth to space: move the two subpixel axes next to the rows and the columns.
    logits = heatmaps.view(
        sample_count, factor, factor, HEATMAP_COUNT, height // factor, width // factor
    )
    logits = logits.permute(0, 3, 4, 1, 5, 2).reshape(sample_count, HEATMAP_COUNT, -1)
    log_normalizers = logits.logsumexp(-1)
    probabilities = (
        (logits - log_normalizers[..., None]).exp().view(sample_count, -1, height, width)
    )

    losses = LOGIT_PENALTY_WEIGHT * log_normalizers.square()
    interpolation_weights = []
    for axis, marginals in enumerate((probabilities.sum(2), probabilities.sum(3))):  # x, then y
        coordinates = torch.arange(marginals.shape[2], dtype=torch.float32)
        true_coordinates = true_cells[..., axis].clamp(0, len(coordinates) - 1)
        errors_px = (marginals @ coordinates - true_coordinates).abs()
        losses = losses + JOINT_POSITION_LOSS_WEIGHT * errors_px / HEATMAP_WINDOW.pixels_per_stature
        distances_px = (true_coordinates[..., None] - coordinates).abs()
        interpolation_weights.append((1 - distances_px).clamp(min=0))

    # The logit at the true joint is interpolated bilinearly between the four nearest cells.
    column_weights, row_weights = interpolation_weights
    row_logits = (logits.view_as(probabilities) * column_weights[:, :, None]).sum(3)
    cross_entropies = log_normalizers - (row_logits * row_weights).sum(2)
    return (losses + HEATMAP_CROSS_ENTROPY_WEIGHT * cross_entropies) * weights


def _compute_heatmap_targets(samples: list[TrainingSample]) -> tuple[Tensor, Tensor]:
    """Return the true (x, y) cell of each sample's heatmaps, and each heatmap's loss weight."""
    points = []
    weights = HEATMAP_LOSS_WEIGHTS.repeat(len(samples), 1)
    for index, sample in enumerate(samples):
        joints = sample.project_body_points(sample.label["joints"])
        is_arm_pointing = sample.label["arm_states"] == ArmState.AT_FLOOR
        pointing_arm = Side.RIGHT if is_arm_pointing[Side.RIGHT] else Side.LEFT
        rows = [*Joint, *ARM_JOINTS[pointing_arm]]
        points.append(joints[rows])
        if sample.label["is_photo"]:
            joint_weights = sample.label["landmark_weights"][JOINT_LANDMARK_PAIRS].mean(1)
            weights[index] *= torch.from_numpy(joint_weights[rows])
        if not is_arm_pointing.any():
            weights[index, len(Joint) :] = 0
    view_to_cell = np.linalg.inv(HEATMAP_WINDOW.pixel_to_view_matrix)
    return to_float_tensor(apply_homography(view_to_cell, np.array(points))), weights
