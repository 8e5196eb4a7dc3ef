"""The stage of `yonder train pointing` that trains the arm state nets and fits the calibration."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from edge.common.arrays import Array
from edge.common.atomic_write import replace_file_atomically
from edge.inference.runtime import TFLiteModel
from edge.people.blazepose import load_pose_estimator
from edge.people.body_model import BodyModel
from edge.pointing.arm_state import BODY_ARM_STATE_MODEL_NAME, FUSED_ARM_STATE_MODEL_NAME
from edge.training.arm_state_examples import collect_arm_examples
from edge.training.arm_state_net import train_arm_state_net
from edge.training.export import export_model
from edge.training.gesture_calibration import NegativePhotos, fit_gesture_calibration
from edge.training.options import PointingTrainingOptions
from edge.training.real_people.adaptation import BodyTrainingData
from edge.training.real_people.mining import mine_arm_examples
from edge.training.real_photos import PhotoSource, Split, list_real_photos
from edge.training.render.placement import SceneDistribution
from edge.training.scenes import render_random_scenes

# The counts at an effort of 1. The first is for each field of `BodyTrainingData`.
EXAMPLE_COUNTS = {"renders": 8600, "photos": 7000, "reposed_photos": 5000}
MINED_PHOTO_COUNTS = {
    PhotoSource.FASHION: 1400,
    PhotoSource.ACTIONS: 16_500,
    PhotoSource.FLICKR: 7500,
}
STEP_COUNT = 4000
CALIBRATION_SCENE_COUNT = 300
STANDING_PHOTO_COUNTS = {PhotoSource.FASHION: 160}
EVERYDAY_PHOTO_COUNTS = {PhotoSource.ACTIONS: 1800, PhotoSource.FLICKR: 800}

PHOTOS_PER_MINED_SHARD = 3000

# Combined with the seed, this gives the calibration scenes an independent random stream.
CALIBRATION_STREAM = 40
CALIBRATION_DISTRIBUTION = SceneDistribution(
    pointing_probability=1, cropped_probability=0, image_sizes_px=((640, 480),)
)


def run_arm_state_stage(
    options: PointingTrainingOptions,
    data: BodyTrainingData,
    backgrounds: Sequence[Array],
    output_directory: Path,
    work_directory: Path,
) -> None:
    """Write the two arm state models and their calibration. Finished steps are not repeated.

    Args:
        options: Gives the seed, the effort and the validation photos.
        data: The rendered and the real people.
        backgrounds: BGR images for the calibration scenes.
        output_directory: Already holds every other model, and the manifest.
        work_directory: Where the examples are kept.
    """
    examples = np.concatenate(
        [
            *load_or_collect_examples(options, data, output_directory, work_directory),
            *load_or_mine_examples(options, output_directory, work_directory),
        ]
    )
    for name, skeleton_model in (
        (BODY_ARM_STATE_MODEL_NAME, None),
        (FUSED_ARM_STATE_MODEL_NAME, TFLiteModel(output_directory / "skeleton.tflite")),
    ):
        model_path = output_directory / f"{name}.tflite"
        if not model_path.exists():
            step_count = options.scale_count(STEP_COUNT, minimum=20)
            model, calibration_inputs = train_arm_state_net(
                examples, skeleton_model, step_count, options.seed
            )
            export_model(model, calibration_inputs, model_path)

    scene_count = options.scale_count(CALIBRATION_SCENE_COUNT)
    seed = (options.seed, CALIBRATION_STREAM)
    scenes = list(render_random_scenes(CALIBRATION_DISTRIBUTION, backgrounds, scene_count, seed))
    negatives = NegativePhotos(
        standing_paths=_list_photos(options, STANDING_PHOTO_COUNTS, Split.VALIDATION),
        everyday_paths=_list_photos(options, EVERYDAY_PHOTO_COUNTS, Split.VALIDATION),
    )
    fit_gesture_calibration(output_directory, scenes, negatives)


def load_or_collect_examples(
    options: PointingTrainingOptions,
    data: BodyTrainingData,
    models_directory: Path,
    work_directory: Path,
) -> Iterator[Array]:
    """Yield the examples of each kind of sprite."""
    body_model = BodyModel(models_directory / "body.tflite")
    pose_estimator = load_pose_estimator()
    for name, generator in data._asdict().items():
        seed = zlib.crc32(name.encode(), options.seed)
        sprite_count = options.scale_count(EXAMPLE_COUNTS[name], minimum=20)
        indices = np.random.default_rng(seed).permutation(len(generator.sprites))[:sprite_count]
        yield _load_or_create_examples(
            work_directory / f"arm_state_{name}.npy",
            partial(collect_arm_examples, generator, indices, body_model, pose_estimator, seed),
        )


def load_or_mine_examples(
    options: PointingTrainingOptions, models_directory: Path, work_directory: Path
) -> Iterator[Array]:
    """Yield shards of the hard negatives that the detectors find in the training photos."""
    pose_estimator = load_pose_estimator()
    paths = _list_photos(options, MINED_PHOTO_COUNTS, Split.TRAINING)
    for start in range(0, len(paths), PHOTOS_PER_MINED_SHARD):
        shard_paths = paths[start : start + PHOTOS_PER_MINED_SHARD]
        yield _load_or_create_examples(
            work_directory / f"arm_state_mined_{start:05}.npy",
            partial(mine_arm_examples, shard_paths, models_directory, pose_estimator),
        )


def _load_or_create_examples(path: Path, create_examples: Callable[[], Array]) -> Array:
    if not path.exists():
        examples = create_examples()
        with replace_file_atomically(path) as temporary_path, temporary_path.open("wb") as file:
            np.save(file, examples)
    return np.asarray(np.load(path))


def _list_photos(
    options: PointingTrainingOptions, counts: dict[PhotoSource, int], split: Split
) -> list[Path]:
    assert options.datasets_directory is not None
    paths = []
    for source, count in counts.items():
        source_paths = list_real_photos(options.datasets_directory, source, split)
        paths += source_paths[: options.scale_count(count)]
    return paths
