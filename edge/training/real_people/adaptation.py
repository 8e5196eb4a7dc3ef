"""Fine-tunes the body net on teacher-labelled photos, while it keeps its behavior on renders."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from edge.common.arrays import Array
from edge.inference.runtime import TFLiteModel
from edge.people.body_model import BODY_WINDOW, BodyOutputs
from edge.training.body_net import LOG_SCALE_STD, SHIFT_STD, compute_body_loss
from edge.training.compositing import SampleGenerator, TrainingSample
from edge.training.fitting import fit_model
from edge.training.hard_negatives import HardNegativeMiner
from edge.training.layers import run_on_images, to_float_tensor
from edge.training.real_people.body_weights import restore_body_net

# The composition of a batch.
RENDER_COUNT = 22
PHOTO_COUNT = 21
REPOSED_COUNT = 14
FALSE_POSITIVE_COUNT = 5
MISALIGNED_COUNT = 2

LEARNING_RATE = 1.5e-3
WEIGHT_DECAY = 0.04
# The Gabor cascade reads the embedding, and was trained on that of the original net.
EMBEDDING_LOSS_WEIGHT = 4.0
# Photos are few, so they are rotated more, and their color channels are sometimes permuted.
PHOTO_ROLL_STD_RAD = 0.06
PERMUTED_COLORS_PROBABILITY = 0.25
CALIBRATION_BATCH_COUNT = 8


class BodyTrainingData(NamedTuple):
    """Generators of rendered people, of photos, and of photos with an arm in a new pose."""

    renders: SampleGenerator
    photos: SampleGenerator
    reposed_photos: SampleGenerator


def adapt_body_net(
    data: BodyTrainingData,
    rendered_models_directory: Path,
    step_count: int,
    seed: int,
    checkpoint_path: Path,
) -> tuple[nn.Module, Array]:
    """Fine-tune the body.tflite of `rendered_models_directory`.

    Returns:
        The model, and a batch of its inputs for calibrating the quantization.
    """
    detector_path = rendered_models_directory / "search_thorough.xml"
    miner = HardNegativeMiner(data.renders, detector_path, BODY_WINDOW)

    def sample_batch(step: int) -> tuple[list[TrainingSample], list[Array]]:
        rng = np.random.default_rng([seed, step])
        photo_samples = [
            *_sample_photos(data.photos, PHOTO_COUNT, rng),
            *_sample_photos(data.reposed_photos, REPOSED_COUNT, rng),
        ]
        samples, images = miner.sample_batch(
            rng,
            sprite_count=RENDER_COUNT,
            false_positive_count=FALSE_POSITIVE_COUNT,
            misaligned_count=MISALIGNED_COUNT,
            shift_std=SHIFT_STD,
            log_scale_std=LOG_SCALE_STD,
        )
        return photo_samples + samples, [sample.image for sample in photo_samples] + images

    calibration_images = np.concatenate(
        [sample_batch(step)[1] for step in range(CALIBRATION_BATCH_COUNT)]
    )
    torch.manual_seed(seed)
    model = restore_body_net(rendered_models_directory / "body.tflite", calibration_images)
    original_model = TFLiteModel(rendered_models_directory / "body.tflite")
    first_render_row = PHOTO_COUNT + REPOSED_COUNT
    render_rows = slice(first_render_row, first_render_row + RENDER_COUNT)

    def compute_batch_loss(step: int) -> Tensor:
        samples, images = sample_batch(step)
        outputs = BodyOutputs(*run_on_images(model, images))
        original_outputs = BodyOutputs(*original_model.run_each(np.array(images[render_rows])))
        original_embeddings = to_float_tensor(original_outputs.embedding).flatten(1)
        embedding_errors = outputs.embedding[render_rows] - original_embeddings
        embedding_loss = embedding_errors.square().mean() / original_embeddings.var()
        return compute_body_loss(outputs, samples) + EMBEDDING_LOSS_WEIGHT * embedding_loss

    fit_model(
        model,
        compute_batch_loss,
        step_count,
        description="body net on photos",
        learning_rate=LEARNING_RATE,
        weight_decay=WEIGHT_DECAY,
        checkpoint_path=checkpoint_path,
    )
    return model, calibration_images


def _sample_photos(
    generator: SampleGenerator, count: int, rng: np.random.Generator
) -> list[TrainingSample]:
    samples = generator.generate_random_samples(
        count,
        BODY_WINDOW,
        rng,
        shift_std=SHIFT_STD,
        log_scale_std=LOG_SCALE_STD,
        roll_std_rad=PHOTO_ROLL_STD_RAD,
    )
    for sample in samples:
        if rng.random() < PERMUTED_COLORS_PROBABILITY:
            sample.image[:] = sample.image[..., rng.permutation(3)]
    return samples
