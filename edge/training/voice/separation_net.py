"""The net that separates the nearest speaker, and its training."""

from pathlib import Path
from typing import override

import numpy as np
import torch
from torch import Tensor, nn

from edge.common.arrays import Array
from edge.training.export import export_model
from edge.training.fitting import fit_model
from edge.training.layers import Conv, build_conv_head, to_input_tensor
from edge.training.voice.clip_bank import ClipBank, ClipKind
from edge.training.voice.mixing import add_spectra, draw_equalizers, draw_gains
from edge.voice.separation import MODEL_FILE_NAME, WINDOW_FRAME_COUNT, compute_separation_features

STEP_COUNT = 4000
BATCH_SIZE = 12
LEARNING_RATE = 6e-3
CALIBRATION_WINDOW_COUNT = 48
# Errors are weighted by the mixture's power, raised to this exponent.
LOSS_POWER_EXPONENT = 0.3

SPEAKER_KIND_PROBABILITIES = {
    ClipKind.READ_SPEECH: 0.55,
    ClipKind.OTHER_RECORDING: 0.15,
    ClipKind.SYNTHETIC_PHRASE: 0.2,
    ClipKind.SYNTHETIC_SENTENCE: 0.1,
}
UTTERANCE_LENGTH_RANGE = (40, 125)  # frames
UTTERANCE_END_RANGE = (WINDOW_FRAME_COUNT - 70, WINDOW_FRAME_COUNT)  # frames of the window
TALKER_PROBABILITY = 0.85
TALKER_LEVEL_RANGE_DB = (-17, -6)
LOUD_NOISE_PROBABILITY = 0.25
LOUD_NOISE_LEVEL_RANGE_DB = (-18, -3)
FAINT_NOISE_LEVEL_RANGE_DB = (-50, -22)
SPEECH_LEVEL_RANGE_DB = (45, 75)  # relative to one int16 step


class SeparationNet(nn.Module):
    """A U-Net from the features of a window to an amplitude gain for each frame and band."""

    def __init__(self) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(
            [
                Conv(2, 8),
                Conv(8, 16, stride=2),
                nn.Sequential(Conv(16, 32, stride=2), Conv(32, 32)),
            ]
        )
        self.bottleneck = nn.Sequential(
            Conv(32, 48, stride=2), Conv(48, 48), Conv(48, 48), Conv(48, 32, 1)
        )
        self.decoders = nn.ModuleList(
            [
                Conv(32, 16),
                Conv(16, 8),
                nn.Sequential(Conv(8, 8, 1, has_batch_norm=False), build_conv_head(8, 1)),
            ]
        )
        self.upsample = nn.Upsample(scale_factor=2, mode="bilinear")

    @override
    def forward(self, features: Tensor) -> Tensor:
        skip_connections = []
        for encoder in self.encoders:
            features = encoder(features)
            skip_connections.append(features)
        features = self.bottleneck(features)
        for decoder in self.decoders:
            features = decoder(self.upsample(features) + skip_connections.pop())
        return torch.sigmoid(features)


def train_separation_net(
    bank: ClipBank, *, output_directory: Path, work_directory: Path, effort: float, seed: int
) -> Path:
    """Train the net, and return the path of its int8 file. `effort` scales the step count."""
    torch.manual_seed(seed)
    model = SeparationNet()

    def compute_loss(step: int) -> Tensor:
        speech, background, mixture = _mix_windows(
            bank, BATCH_SIZE, np.random.default_rng([seed, step])
        )
        gains = model(to_input_tensor(compute_separation_features(mixture)))[:, 0]
        ideal_gains = torch.from_numpy(np.sqrt(speech / (speech + background + 1)))
        weights = torch.from_numpy(mixture) ** LOSS_POWER_EXPONENT
        weights /= weights.mean((1, 2), keepdim=True)
        return nn.functional.binary_cross_entropy(gains, ideal_gains, weights)

    fit_model(
        model,
        compute_loss,
        round(STEP_COUNT * effort),
        description="speaker separation",
        learning_rate=LEARNING_RATE,
        checkpoint_path=work_directory / "separation.pt",
    )
    *_, mixture = _mix_windows(bank, CALIBRATION_WINDOW_COUNT, np.random.default_rng(seed))
    export_model(model, compute_separation_features(mixture), output_directory / MODEL_FILE_NAME)
    return output_directory / MODEL_FILE_NAME


def _mix_windows(
    bank: ClipBank, count: int, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Return the band powers of the speaker, the background and their mixture."""
    talker = bank.draw_windows(ClipKind.READ_SPEECH, count, WINDOW_FRAME_COUNT, rng)
    talker *= draw_gains(TALKER_LEVEL_RANGE_DB, count, rng, TALKER_PROBABILITY)
    noise = bank.draw_windows(ClipKind.NOISE, count, WINDOW_FRAME_COUNT, rng)
    noise_gains = draw_gains(FAINT_NOISE_LEVEL_RANGE_DB, count, rng)
    noise_gains += draw_gains(LOUD_NOISE_LEVEL_RANGE_DB, count, rng, LOUD_NOISE_PROBABILITY)
    gains = draw_gains(SPEECH_LEVEL_RANGE_DB, count, rng) * draw_equalizers(count, rng)
    speech = _draw_utterances(bank, count, rng) * gains
    background = (talker + noise * noise_gains) * gains
    return speech, background, add_spectra(speech, background, rng).clip(0)


def _draw_utterances(bank: ClipBank, count: int, rng: np.random.Generator) -> Array:
    """Return windows that each hold one short clip, or an excerpt of a long one."""
    # The bank may lack the optional kinds.
    probabilities = np.array([SPEAKER_KIND_PROBABILITIES.get(kind, 0) for kind in ClipKind])
    kind_counts = np.bincount(bank.kinds, minlength=len(ClipKind))
    weights = (probabilities / kind_counts.clip(1))[bank.kinds]
    clip_indices = rng.choice(len(weights), count, p=weights / weights.sum())
    clip_lengths = bank.lengths[clip_indices]
    lengths = np.minimum(rng.integers(*UTTERANCE_LENGTH_RANGE, count), clip_lengths)
    end_frames = rng.integers(*UTTERANCE_END_RANGE, count)
    clip_end_frames = rng.integers(lengths, clip_lengths + 1) + WINDOW_FRAME_COUNT - end_frames
    windows = bank.cut_windows(clip_indices, clip_end_frames, WINDOW_FRAME_COUNT)
    ages = end_frames[:, None] - np.arange(WINDOW_FRAME_COUNT)
    return np.asarray(windows * ((ages > 0) & (ages <= lengths[:, None]))[..., None])
