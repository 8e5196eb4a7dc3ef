"""The stop detector's net, and its training."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from edge.common.arrays import Array
from edge.training.export import export_model
from edge.training.fitting import fit_model
from edge.training.layers import Conv, build_conv_head, to_input_tensor
from edge.training.voice.clip_bank import ClipBank
from edge.training.voice.examples import ExampleMixer, WindowPositions
from edge.voice.stop_detector import MODEL_FILE_NAME
from edge.voice.stop_features import BAND_COUNT, WINDOW_FRAME_COUNT

# The learning rate falls to zero at each of these steps, and then restarts.
CYCLE_END_STEPS = (7000, 17_000, 23_000)
RANDOM_WINDOW_COUNT = 96  # in each batch
HARD_WINDOW_COUNT = 24  # in each batch, drawn from the negatives that the net scored highly
HARD_POOL_SIZE = 6000
MIN_HARD_LOGIT = -2.0
CALIBRATION_WINDOW_COUNT = 400
TOTAL_STRIDE = 8
DROPOUT_PROBABILITY = 0.15
WEIGHT_DECAY = 0.1


def build_stop_net() -> nn.Module:
    """Return a net from one window's features to the logit of "stop" having just ended."""
    return nn.Sequential(
        Conv(2, 16, stride=2),
        Conv(16, 32, stride=2),
        Conv(32, 32),
        Conv(32, 48, stride=2),
        Conv(48, 48),
        nn.Dropout(DROPOUT_PROBABILITY),
        Conv(48, 48, (WINDOW_FRAME_COUNT // TOTAL_STRIDE, BAND_COUNT // TOTAL_STRIDE)),
        build_conv_head(48, 1),
    )


def train_stop_net(
    bank: ClipBank, *, output_directory: Path, work_directory: Path, effort: float, seed: int
) -> Path:
    """Train the net, and return the path of its int8 file. `effort` scales the step count."""
    mixer = ExampleMixer(bank)
    torch.manual_seed(seed)
    model = build_stop_net()
    for end_step in CYCLE_END_STEPS:
        _fit_stop_net(model, mixer, round(end_step * effort), seed, work_directory / "stop.pt")
    rng = np.random.default_rng(seed)
    features = mixer.mix_features(mixer.draw_positions(CALIBRATION_WINDOW_COUNT, rng), rng)
    export_model(model, features, output_directory / MODEL_FILE_NAME)
    return output_directory / MODEL_FILE_NAME


def _fit_stop_net(
    model: nn.Module, mixer: ExampleMixer, step_count: int, seed: int, checkpoint_path: Path
) -> None:
    hard_pool: Array = np.zeros((2, 0), int)  # the two rows of a WindowPositions

    def compute_loss(step: int) -> Tensor:
        nonlocal hard_pool
        rng = np.random.default_rng([seed, step])
        random_columns = np.array(mixer.draw_positions(RANDOM_WINDOW_COUNT, rng))
        hard_columns = rng.permutation(hard_pool.shape[1])[:HARD_WINDOW_COUNT]
        positions = WindowPositions(*np.hstack([random_columns, hard_pool[:, hard_columns]]))
        labels = mixer.get_labels(positions)
        logits = model(to_input_tensor(mixer.mix_features(positions, rng))).flatten()

        is_hard = (~labels & (logits.detach().numpy() > MIN_HARD_LOGIT))[:RANDOM_WINDOW_COUNT]
        hard_pool = np.hstack([hard_pool, random_columns[:, is_hard]])[:, -HARD_POOL_SIZE:]
        return nn.functional.binary_cross_entropy_with_logits(logits, torch.tensor(labels).float())

    fit_model(
        model,
        compute_loss,
        step_count,
        description="stop detector",
        weight_decay=WEIGHT_DECAY,
        checkpoint_path=checkpoint_path,
    )
