"""The stages that train the whole-frame person detector. Each is skipped if its output exists."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from edge.common.arrays import Array
from edge.people.frame_detector import MODEL_FILE_NAME
from edge.tools.install.downloads import install_pretrained_weights
from edge.training.detector.archives import (
    FIGURE_HEIGHT_PX,
    FIGURE_WIDTH_PX,
    ROOM_SIZE_PX,
    read_archive,
    write_archive,
)
from edge.training.detector.figure_layer import FigureSampler
from edge.training.detector.frames import generate_frames
from edge.training.detector.loss import compute_detector_loss
from edge.training.detector.net import FrameDetectorNet
from edge.training.detector.room_layer import RoomSampler
from edge.training.detector.sources import generate_figure_entries, generate_room_entries
from edge.training.export import export_model
from edge.training.fitting import fit_model
from edge.training.options import PointingTrainingOptions
from edge.training.render.placement import SceneDistribution
from edge.training.sprites import SpriteDataset, render_shard

BACKBONE_REPOSITORY = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
BACKBONE_SHA256 = "7a7102ec18f62bbfb555b6fe829bbb5af749516b84174926c29ffdfdfc03aec4"

# The counts at an effort of 1.
SHARD_COUNT = 6
SPRITES_PER_SHARD = 400
# Between the two phases, the hardest rooms are mined.
PHASE_STEP_COUNTS = (4600, 2200)
CALIBRATION_FRAME_COUNT = 100

BATCH_SIZE = 16
LEARNING_RATE = 1e-3
WEIGHT_DECAY = 0.05
# Separates the random streams of runs with different seeds.
STEPS_PER_SEED = 10**7

# Combined with the seed, these continue the random streams of `edge.training.pointing`.
SPRITE_STREAM = 4
ROOM_STREAM = 5
FIGURE_STREAM = 6

GENERAL_DISTRIBUTION = SceneDistribution(pointing_probability=0.4)
NEAR_DISTRIBUTION = replace(
    GENERAL_DISTRIBUTION, camera_height_ranges_m=((0.1, 0.5),), distance_range_m=(0.9, 2.2)
)


def train_frame_detector(
    options: PointingTrainingOptions,
    own_rooms: Sequence[Array],
    shard_paths: Sequence[Path],
    photo_sprites: SpriteDataset,
    work_directory: Path,
    output_directory: Path,
) -> None:
    """Write MODEL_FILE_NAME to `output_directory`, from the photos in `options.datasets_directory`.

    Args:
        options: The seed, the effort and the directory of data sets.
        own_rooms: BGR photos of rooms without people.
        shard_paths: Rendered people, to whom this stage adds some near a low camera.
        photo_sprites: Teacher-labelled people.
        work_directory: For the sprites, archives and checkpoints.
        output_directory: The directory of pointing models.

    Raises:
        InputError: A data set is missing.
        SetupError: The pretrained weights cannot be downloaded, or OpenGL is missing.
    """
    datasets_directory = options.datasets_directory
    assert datasets_directory is not None
    output_path = output_directory / MODEL_FILE_NAME
    if output_path.exists():
        return
    backbone_path = install_pretrained_weights(BACKBONE_REPOSITORY, BACKBONE_SHA256)
    work_directory.mkdir(parents=True, exist_ok=True)

    rooms_path = work_directory / "rooms.npz"
    if not rooms_path.exists():
        rng = np.random.default_rng([options.seed, ROOM_STREAM])
        entries = generate_room_entries(datasets_directory, own_rooms, options.effort, rng)
        write_archive(rooms_path, entries)
    figures_path = work_directory / "figures.npz"
    if not figures_path.exists():
        sprites = SpriteDataset([*shard_paths, *_render_shards(options, work_directory)])
        rng = np.random.default_rng([options.seed, FIGURE_STREAM])
        entries = generate_figure_entries(
            datasets_directory, sprites, photo_sprites, options.effort, rng
        )
        write_archive(figures_path, entries)
    rooms = RoomSampler(read_archive(rooms_path, (ROOM_SIZE_PX, ROOM_SIZE_PX)))
    figures = FigureSampler(read_archive(figures_path, (FIGURE_WIDTH_PX, FIGURE_HEIGHT_PX)))

    torch.manual_seed(options.seed)
    net = FrameDetectorNet(backbone_path)
    net.to(memory_format=torch.channels_last)

    def compute_loss(phase_index: int, step: int) -> Tensor:
        phase_seed = options.seed * len(PHASE_STEP_COUNTS) + phase_index
        torch.manual_seed(phase_seed * STEPS_PER_SEED + step)
        batch = generate_frames(rooms, figures, BATCH_SIZE)
        outputs = net(batch.images.contiguous(memory_format=torch.channels_last))
        return compute_detector_loss(outputs, batch)

    for phase_index, step_count in enumerate(PHASE_STEP_COUNTS):
        if phase_index > 0:
            rooms.mine_hard_rooms(net)
        fit_model(
            net,
            partial(compute_loss, phase_index),
            options.scale_count(step_count),
            description="person detector",
            learning_rate=LEARNING_RATE,
            weight_decay=WEIGHT_DECAY,
            checkpoint_path=work_directory / f"detector_{phase_index}.pt",
        )
    torch.manual_seed(options.seed)
    frame_count = options.scale_count(CALIBRATION_FRAME_COUNT)
    images = generate_frames(rooms, figures, frame_count).images.permute(0, 2, 3, 1)
    export_model(net, (images * 255).round().byte().numpy(), output_path)


def _render_shards(options: PointingTrainingOptions, work_directory: Path) -> list[Path]:
    shard_paths = [work_directory / f"sprites_{index}.npy" for index in range(SHARD_COUNT)]
    for index, path in enumerate(shard_paths):
        render_shard(
            path,
            (options.seed, SPRITE_STREAM, index),
            NEAR_DISTRIBUTION if index % 2 else GENERAL_DISTRIBUTION,
            options.scale_count(SPRITES_PER_SHARD),
        )
    return shard_paths
