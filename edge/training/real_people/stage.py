"""The stages of `yonder train pointing` that need the public data sets.

Each step writes one file, and is skipped if that file exists, so an interrupted run resumes.
"""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from edge.common.arrays import Array
from edge.common.images import read_photo
from edge.common.paths import get_pose_models_directory
from edge.people.blazepose import BlazePose
from edge.tools.install.downloads import install_teacher_model
from edge.training.backgrounds import generate_backgrounds
from edge.training.compositing import SampleGenerator
from edge.training.detector.recipe import train_frame_detector
from edge.training.export import export_model
from edge.training.options import PointingTrainingOptions
from edge.training.real_people.adaptation import BodyTrainingData, adapt_body_net
from edge.training.real_people.arm_posing import write_reposed_shard
from edge.training.real_people.arm_state_stage import run_arm_state_stage
from edge.training.real_people.labelling import label_photo_shard
from edge.training.real_photos import PhotoSource, Split, list_real_photos
from edge.training.render.motion_capture import read_motion_frames
from edge.training.render.placement import SceneDistribution
from edge.training.sprites import SpriteDataset, render_shard

# The counts at an effort of 1.
PHOTO_COUNTS = {
    PhotoSource.FASHION: 1500,
    PhotoSource.ACTIONS: 12_000,
    PhotoSource.FLICKR: 4500,
    PhotoSource.SEMAPHORE: 2000,
}
RENDERED_SHARD_COUNT = 20
SPRITES_PER_RENDERED_SHARD = 400
MOTION_SPRITE_COUNT = 600
REPOSED_SPRITE_COUNT = 9000
BACKGROUND_COUNT = 1500
BACKGROUND_ROOM_COUNT = 1200
BODY_STEP_COUNT = 4400

PHOTOS_PER_SHARD = 500
# Combined with the seed, these continue the random streams of `edge.training.detector.recipe`.
MOTION_STREAM = 7
REPOSING_STREAM = 8
BACKGROUND_STREAM = 9
SPRITE_STREAM = 10

DISTRIBUTION = SceneDistribution(radius_range_m=(0.55, 3.1), pointing_probability=0.68)


def check_datasets(datasets_directory: Path) -> None:
    """Raise InputError if a data set is missing, so that this is reported before any training."""
    for source in (*PHOTO_COUNTS, PhotoSource.ROOMS):
        list_real_photos(datasets_directory, source, Split.TRAINING)
    read_motion_frames(datasets_directory)


def run_real_people_stages(
    options: PointingTrainingOptions,
    own_rooms: Sequence[Array],
    output_directory: Path,
    work_directory: Path,
) -> None:
    """Adapt the body net, train the person detector and the arm state nets, and calibrate.

    Args:
        options: Its `datasets_directory` must be set.
        own_rooms: BGR photos of rooms without people.
        output_directory: Holds a manifest and the models that are trained on renders.
        work_directory: For the sprites, examples and checkpoints.

    Raises:
        SetupError: The teacher or the pretrained backbone cannot be downloaded.
    """
    datasets_directory = options.datasets_directory
    assert datasets_directory is not None
    work_directory.mkdir(exist_ok=True)
    shards_by_source = _label_photos(options, datasets_directory, work_directory)
    photo_shards = [path for paths in shards_by_source.values() for path in paths]
    photos = SpriteDataset(photo_shards)
    rendered_shards = _render_shards(options, datasets_directory, work_directory)
    renders = SpriteDataset(rendered_shards)
    reposed_path = work_directory / "reposed.npy"
    if not reposed_path.exists():
        rng = np.random.default_rng([options.seed, REPOSING_STREAM])
        sprite_count = options.scale_count(REPOSED_SPRITE_COUNT)
        write_reposed_shard(reposed_path, photos, renders.labels, sprite_count, rng)

    backgrounds = _generate_room_backgrounds(options, datasets_directory)
    data = BodyTrainingData(
        renders=SampleGenerator(renders, backgrounds),
        # People who stand and face the camera are the hardest negatives, so they count twice.
        photos=SampleGenerator(
            SpriteDataset(shards_by_source[PhotoSource.FASHION] + photo_shards), backgrounds
        ),
        reposed_photos=SampleGenerator(SpriteDataset([reposed_path]), backgrounds),
    )
    adapted_path = work_directory / "body.tflite"
    if not adapted_path.exists():
        step_count = options.scale_count(BODY_STEP_COUNT)
        checkpoint_path = work_directory / "body.pt"
        model, calibration_images = adapt_body_net(
            data, output_directory, step_count, options.seed, checkpoint_path
        )
        export_model(model, calibration_images, adapted_path)
    shutil.copy(adapted_path, output_directory)
    train_frame_detector(
        options, own_rooms, rendered_shards, photos, work_directory / "detector", output_directory
    )
    run_arm_state_stage(options, data, list(backgrounds), output_directory, work_directory)


def _label_photos(
    options: PointingTrainingOptions, datasets_directory: Path, work_directory: Path
) -> dict[PhotoSource, list[Path]]:
    """Return the shards of each source's training photos, after writing the missing ones."""
    locator = BlazePose(get_pose_models_directory())
    teacher = BlazePose(install_teacher_model())
    shards_by_source: dict[PhotoSource, list[Path]] = {source: [] for source in PHOTO_COUNTS}
    for source, count in PHOTO_COUNTS.items():
        name = source.name.lower()
        paths = list_real_photos(datasets_directory, source, Split.TRAINING)
        paths = paths[: options.scale_count(count)]
        for start in tqdm(range(0, len(paths), PHOTOS_PER_SHARD), f"labelling {name}"):
            shard_path = work_directory / f"{name}_{start:05}.npy"
            if not shard_path.exists():
                photo_paths = paths[start : start + PHOTOS_PER_SHARD]
                label_photo_shard(shard_path, source, photo_paths, locator, teacher)
            shards_by_source[source].append(shard_path)
    return shards_by_source


def _render_shards(
    options: PointingTrainingOptions, datasets_directory: Path, work_directory: Path
) -> list[Path]:
    paths = [work_directory / f"rendered_{index:02}.npy" for index in range(RENDERED_SHARD_COUNT)]
    sprite_count = options.scale_count(SPRITES_PER_RENDERED_SHARD)
    for index, path in enumerate(tqdm(paths, "rendering")):
        render_shard(path, (options.seed, SPRITE_STREAM, index), DISTRIBUTION, sprite_count)
    motion_path = work_directory / "motion.npy"
    motion_frames = read_motion_frames(datasets_directory)
    render_shard(
        motion_path,
        (options.seed, MOTION_STREAM),
        replace(DISTRIBUTION, pointing_probability=0, motion_frames=motion_frames),
        options.scale_count(MOTION_SPRITE_COUNT),
    )
    return [*paths, motion_path]


def _generate_room_backgrounds(options: PointingTrainingOptions, datasets_directory: Path) -> Array:
    paths = list_real_photos(datasets_directory, PhotoSource.ROOMS, Split.TRAINING)
    interval = max(len(paths) // options.scale_count(BACKGROUND_ROOM_COUNT), 1)
    return generate_backgrounds(
        [read_photo(path) for path in paths[::interval]],
        options.scale_count(BACKGROUND_COUNT),
        np.random.default_rng([options.seed, BACKGROUND_STREAM]),
    )
