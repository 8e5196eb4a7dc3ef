"""Trains the head check, which verifies a Viola-Jones candidate and corrects its position."""

from pathlib import Path
from typing import override

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from edge.people.head_check import HEAD_CHECK_WINDOW, HeadCheckOutputs
from edge.people.output_units import OFFSET_UNIT
from edge.training.compositing import SampleGenerator, TrainingSample
from edge.training.fitting import fit_model
from edge.training.hard_negatives import HardNegativeMiner
from edge.training.layers import Conv, build_conv_head, run_on_images, to_float_tensor
from edge.training.losses import compute_masked_mean

# The composition of a batch.
SPRITE_COUNT = 64
FALSE_POSITIVE_COUNT = 96
MISALIGNED_COUNT = 16
# The errors of the view in which the net runs; see `SampleGenerator.generate_sample`.
SHIFT_STD = 0.04
LOG_SCALE_STD = 0.18

LEARNING_RATE = 5e-3
CLASSIFICATION_LOSS_WEIGHT = 5
OFFSET_LOSS_WEIGHTS = (1, 1, 0.4)  # u, v and log scale


class HeadCheckNet(nn.Module):
    """Maps a BGR crop of `HEAD_CHECK_WINDOW` to `HeadCheckOutputs`."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone = nn.Sequential(
            Conv(3, 16, stride=2),
            Conv(16, 24, stride=2),
            Conv(24, 24),
            Conv(24, 48, stride=2),
            Conv(48, 96, (5, 4)),  # covers the whole remaining feature map
        )
        self.logit_head = build_conv_head(96, 1)
        self.offset_head = build_conv_head(96, 3)

    @override
    def forward(self, images: Tensor) -> HeadCheckOutputs[Tensor]:
        features = self.backbone(images)
        return HeadCheckOutputs(logit=self.logit_head(features), offsets=self.offset_head(features))


def train_head_check_net(
    generator: SampleGenerator,
    detector_path: Path,
    step_count: int,
    seed: int,
    checkpoint_path: Path,
) -> nn.Module:
    """Train against the false positives of the Viola-Jones detector in `detector_path`."""
    torch.manual_seed(seed)
    model = HeadCheckNet()
    model.to(memory_format=torch.channels_last)
    miner = HardNegativeMiner(generator, detector_path, HEAD_CHECK_WINDOW)

    def compute_batch_loss(step: int) -> Tensor:
        samples, images = miner.sample_batch(
            np.random.default_rng([seed, step]),
            sprite_count=SPRITE_COUNT,
            false_positive_count=FALSE_POSITIVE_COUNT,
            misaligned_count=MISALIGNED_COUNT,
            shift_std=SHIFT_STD,
            log_scale_std=LOG_SCALE_STD,
        )
        return _compute_loss(HeadCheckOutputs(*run_on_images(model, images)), samples)

    fit_model(
        model,
        compute_batch_loss,
        step_count,
        description="head check",
        learning_rate=LEARNING_RATE,
        checkpoint_path=checkpoint_path,
    )
    return model


def _compute_loss(outputs: HeadCheckOutputs[Tensor], samples: list[TrainingSample]) -> Tensor:
    """The first rows of `outputs` belong to `samples`, and all later rows are negatives."""
    has_person = torch.tensor([bool(sample.label["has_person"]) for sample in samples])
    true_offsets = to_float_tensor([(*sample.neck_offset, sample.log_scale) for sample in samples])
    offset_errors = (outputs.offsets[: len(samples)] - true_offsets / OFFSET_UNIT).abs()
    offset_losses = offset_errors * to_float_tensor(OFFSET_LOSS_WEIGHTS)
    person_targets = functional.pad(has_person.float(), (0, len(outputs.logit) - len(samples)))
    person_loss = functional.binary_cross_entropy_with_logits(outputs.logit[:, 0], person_targets)
    return CLASSIFICATION_LOSS_WEIGHT * person_loss + compute_masked_mean(offset_losses, has_person)
