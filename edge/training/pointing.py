"""Trains all pointing models from one seed.

Rendered sprites and checkpoints are kept in `work/` under the output directory, so that an
interrupted run can resume. That directory can be deleted afterward. Its `base/` holds the models
that are trained on renders alone.
"""

import json
import multiprocessing
import os
import shutil
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from torch import nn
from tqdm import tqdm

from edge.common.arrays import Array
from edge.common.atomic_write import write_file_atomically
from edge.common.images import list_photos, read_photo
from edge.common.paths import get_shipped_models_directory
from edge.common.stored_format import StoredFormat
from edge.errors import InputError
from edge.geometry.view import CropWindow
from edge.inference.manifest import MANIFEST_FILE_NAME, read_manifest, write_manifest
from edge.people.blazepose import load_pose_estimator
from edge.people.body_model import BODY_WINDOW, BodyModel
from edge.people.frame_detector import MODEL_FILE_NAME
from edge.people.head_check import HEAD_CHECK_WINDOW
from edge.people.landmarks import PoseEstimator
from edge.pointing.arm_state import BODY_ARM_STATE_MODEL_NAME, FUSED_ARM_STATE_MODEL_NAME
from edge.pointing.cascade import CASCADE_MODEL_NAMES, GaborCascade
from edge.pointing.gesture_calibration import CALIBRATION_FILE_NAME
from edge.pointing.method import PointingMethod
from edge.pointing.pipeline import MODELS_FORMAT_NAME, MODELS_FORMAT_VERSION, PointingPipeline
from edge.tools.evaluation.labelled_photos import LabelledPhoto, read_labelled_photos
from edge.training.backgrounds import generate_backgrounds
from edge.training.body_net import train_body_net
from edge.training.cascade_examples import (
    CascadeDataset,
    collect_photo_examples,
    collect_rendered_examples,
)
from edge.training.cascade_nets import evaluate_cascade, train_cascade_nets
from edge.training.compositing import SampleGenerator
from edge.training.export import export_model
from edge.training.head_check_net import train_head_check_net
from edge.training.options import Optimizer, PointingTrainingOptions
from edge.training.real_people.stage import check_datasets, run_real_people_stages
from edge.training.render.placement import SceneDistribution
from edge.training.skeleton_examples import collect_skeleton_examples
from edge.training.skeleton_net import train_skeleton_net
from edge.training.sprites import SpriteDataset, render_shard
from edge.training.viola_jones import QUICK_DETECTOR, THOROUGH_DETECTOR, train_detector

WORK_DIRECTORY_NAME = "work"
# Increase the version when the sprite labels or the checkpoints' parameter names change.
WORK_FORMAT = StoredFormat("yonder-pointing-training", 3)
# The files that only the stages of `--datasets` can train.
REAL_PEOPLE_FILE_NAMES = (
    MODEL_FILE_NAME,
    f"{BODY_ARM_STATE_MODEL_NAME}.tflite",
    f"{FUSED_ARM_STATE_MODEL_NAME}.tflite",
    CALIBRATION_FILE_NAME,
)

# The counts at an effort of 1.
SHARD_COUNT = 84
NEAR_CAMERA_SHARD_COUNT = 20
SPRITES_PER_SHARD = 1000
BACKGROUND_COUNT = 3000
DETECTOR_WINDOW_COUNT = 20_000
CASCADE_EXAMPLE_COUNT = 130_000
VALIDATION_EXAMPLE_COUNT = 2500
HEAD_CHECK_STEP_COUNT = 9000
BODY_STEP_COUNT = 68_000
SKELETON_STEP_COUNT = 20_000
CASCADE_STEP_COUNTS = {Optimizer.ADAM: 8000, Optimizer.RPROP: 400}

VALIDATION_SHARD_COUNT = 2
CALIBRATION_PERSON_COUNT = 400
CALIBRATION_EMPTY_IMAGE_COUNT = 100
PHOTO_EXAMPLES_PER_RENDERED_EXAMPLE = 0.2
ROOM_PHOTO_SIZE_PX = (640, 480)
MAX_RENDER_PROCESS_COUNT = 8

# Combined with the seed, these give each stage an independent random stream.
SPRITE_STREAM = 1
BACKGROUND_STREAM = 2
DETECTOR_STREAM = 3

# Targets start nearer than the documented range, so that a low, relaxed arm is not an outlier.
GENERAL_DISTRIBUTION = SceneDistribution(radius_range_m=(0.55, 3.1))
# Perspective is strong close to a high camera, and the general distribution has few such scenes.
NEAR_CAMERA_DISTRIBUTION = replace(
    GENERAL_DISTRIBUTION,
    camera_height_ranges_m=((0.9, 1.6),),
    distance_range_m=(1.2, 2.4),
    pointing_probability=0.8,
    casual_probability=0.2,
)


def train_pointing_models(
    options: PointingTrainingOptions, output_directory: Path
) -> dict[str, float]:
    """Render people, train the models, and write them with a manifest to `output_directory`.

    Returns:
        The result of `evaluate_cascade` on rendered people who were excluded from training. It
        is empty for base models whose manifest does not record it.

    Raises:
        InputError: `output_directory` is neither empty nor an earlier run with the same options.
        SetupError: The pose models or OpenGL are missing.
    """
    # Read every input first, so that a mistake is reported before hours of training.
    photos = read_labelled_photos(options.photo_directory) if options.photo_directory else []
    room_photos = _read_room_photos(options)
    if options.datasets_directory:
        check_datasets(options.datasets_directory)
    if options.base_models_directory:
        PointingPipeline(PointingMethod.FUSED, options.base_models_directory)
    pose_estimator = None if options.is_cascade_only else load_pose_estimator()
    _prepare_output_directory(options, output_directory)

    work_directory = output_directory / WORK_DIRECTORY_NAME
    base_directory = options.base_models_directory or work_directory / "base"
    # The manifest is written last, so it marks these models as complete.
    if not (base_directory / MANIFEST_FILE_NAME).exists():
        _train_base_models(options, room_photos, photos, pose_estimator, base_directory)
    _copy_models(base_directory, output_directory, excluded_names=REAL_PEOPLE_FILE_NAMES)
    base_manifest = read_manifest(base_directory, MODELS_FORMAT_NAME, MODELS_FORMAT_VERSION, dict)
    metrics: dict[str, float] = base_manifest.get("held_back", {})
    write_manifest(
        output_directory,
        MODELS_FORMAT_NAME,
        MODELS_FORMAT_VERSION,
        **options.manifest_fields,
        rooms=len(room_photos),
        owner_photos=len(photos),
        held_back=metrics,
    )
    if options.datasets_directory:
        run_real_people_stages(options, room_photos, output_directory, work_directory / "real")
    else:
        # These read only outputs with a fixed meaning, such as joints, so they suit other models.
        for name in REAL_PEOPLE_FILE_NAMES:
            shutil.copy(get_shipped_models_directory() / "pointing" / name, output_directory)
    return metrics


def _train_base_models(
    options: PointingTrainingOptions,
    room_photos: list[Array],
    photos: list[LabelledPhoto],
    pose_estimator: PoseEstimator | None,
    output_directory: Path,
) -> None:
    """Train the models that need no public data set. `pose_estimator` is None for the cascade."""
    output_directory.mkdir(exist_ok=True)
    shard_paths = _render_shards(options, output_directory.parent / "sprites")
    backgrounds = generate_backgrounds(
        room_photos,
        options.scale_count(BACKGROUND_COUNT, minimum=20),
        np.random.default_rng([options.seed, BACKGROUND_STREAM]),
    )
    generator = SampleGenerator(SpriteDataset(shard_paths[VALIDATION_SHARD_COUNT:]), backgrounds)
    if pose_estimator is None:
        cascade_names = [f"{name}.tflite" for name in CASCADE_MODEL_NAMES]
        _copy_models(get_shipped_models_directory() / "pointing", output_directory, cascade_names)
    else:
        _train_person_detector(options, generator, output_directory)
        _train_skeleton(options, generator, pose_estimator, output_directory)
    body_model = BodyModel(output_directory / "body.tflite")
    _train_cascade(options, generator, body_model, photos, output_directory)

    validation_examples = collect_rendered_examples(
        SampleGenerator(SpriteDataset(shard_paths[:VALIDATION_SHARD_COUNT]), backgrounds),
        body_model,
        options.scale_count(VALIDATION_EXAMPLE_COUNT, minimum=50),
        options.seed,
    )
    validation_dataset = CascadeDataset.from_examples(validation_examples)
    metrics = evaluate_cascade(GaborCascade(output_directory), validation_dataset)
    write_manifest(output_directory, MODELS_FORMAT_NAME, MODELS_FORMAT_VERSION, held_back=metrics)


def _read_room_photos(options: PointingTrainingOptions) -> list[Array]:
    excluded_names = set()
    if options.excluded_rooms_path:
        lines = options.excluded_rooms_path.read_text("utf-8-sig").splitlines()
        excluded_names = {line.strip() for line in lines}
    photo_paths = list_photos(options.rooms_directory) if options.rooms_directory else []
    return [
        cv2.resize(read_photo(path), ROOM_PHOTO_SIZE_PX, interpolation=cv2.INTER_AREA)
        for path in photo_paths
        if path.name not in excluded_names
    ]


def _prepare_output_directory(options: PointingTrainingOptions, output_directory: Path) -> None:
    """Record the options. Never overwrite other files, or resume a run that had other options."""
    record = {
        **WORK_FORMAT.header,
        **options.manifest_fields,
        "rooms": options.rooms_directory,
        "hold_out": options.excluded_rooms_path,
        "photos": options.photo_directory,
        "datasets": options.datasets_directory,
        "base_models": options.base_models_directory,
    }
    content = json.dumps(record, default=str).encode()
    record_path = output_directory / WORK_DIRECTORY_NAME / "recipe.json"
    if record_path.exists() and record_path.read_bytes() == content:
        return
    if output_directory.exists() and any(output_directory.iterdir()):
        raise InputError(
            f"{output_directory} holds other files, or a run with other options or from another "
            "release; name a new directory"
        )
    write_file_atomically(record_path, content)


def _render_shards(options: PointingTrainingOptions, directory: Path) -> list[Path]:
    directory.mkdir(exist_ok=True)
    shard_count = options.scale_count(SHARD_COUNT, minimum=VALIDATION_SHARD_COUNT + 1)
    sprites_per_shard = options.scale_count(SHARD_COUNT * SPRITES_PER_SHARD) // shard_count
    general_shard_count = shard_count - shard_count * NEAR_CAMERA_SHARD_COUNT // SHARD_COUNT
    shard_paths = [directory / f"{index:03}.npy" for index in range(shard_count)]
    seeds = [(options.seed, SPRITE_STREAM, index) for index in range(shard_count)]
    distributions = [
        GENERAL_DISTRIBUTION if index < general_shard_count else NEAR_CAMERA_DISTRIBUTION
        for index in range(shard_count)
    ]
    # The shards already run in parallel, so Mesa's software rasterizer gets no threads of its own.
    os.environ.setdefault("LP_NUM_THREADS", "0")
    process_count = min(os.cpu_count() or 1, MAX_RENDER_PROCESS_COUNT)
    with ProcessPoolExecutor(process_count, multiprocessing.get_context("spawn")) as pool:
        sprite_counts = [sprites_per_shard] * shard_count
        results = pool.map(render_shard, shard_paths, seeds, distributions, sprite_counts)
        list(tqdm(results, "rendering", shard_count))  # waits, and raises a worker's exception
    return shard_paths


def _copy_models(source: Path, destination: Path, excluded_names: Sequence[str]) -> None:
    for path in source.iterdir():
        if path.suffix in (".xml", ".tflite") and path.name not in excluded_names:
            shutil.copy(path, destination)


def _train_person_detector(
    options: PointingTrainingOptions, generator: SampleGenerator, output_directory: Path
) -> None:
    """Train the two Viola-Jones detectors, the head check and the body net."""
    quick_path = output_directory / "search_quick.xml"
    thorough_path = output_directory / "search_thorough.xml"
    window_count = options.scale_count(DETECTOR_WINDOW_COUNT, minimum=200)
    for path, spec in ((quick_path, QUICK_DETECTOR), (thorough_path, THOROUGH_DETECTOR)):
        if not path.exists():
            rng = np.random.default_rng([options.seed, DETECTOR_STREAM])
            train_detector(generator, spec, path, window_count, rng)

    for name, train_net, window, step_count in (
        ("head_check", train_head_check_net, HEAD_CHECK_WINDOW, HEAD_CHECK_STEP_COUNT),
        ("body", train_body_net, BODY_WINDOW, BODY_STEP_COUNT),
    ):
        checkpoint_path = output_directory.parent / f"{name}.pt"
        model = train_net(
            generator, thorough_path, options.scale_count(step_count), options.seed, checkpoint_path
        )
        calibration_images = _generate_calibration_images(generator, window, options.seed)
        _export_net(model, calibration_images, output_directory, name)


def _generate_calibration_images(
    generator: SampleGenerator, window: CropWindow, seed: int
) -> Array:
    rng = np.random.default_rng(seed)
    images = [
        generator.generate_sample(
            index % len(generator.sprites), window, rng, shift_std=0.03, log_scale_std=0.1
        ).image
        for index in range(CALIBRATION_PERSON_COUNT)
    ]
    images += [
        generator.generate_empty_image(window, rng) for _ in range(CALIBRATION_EMPTY_IMAGE_COUNT)
    ]
    return np.array(images)


def _train_skeleton(
    options: PointingTrainingOptions,
    generator: SampleGenerator,
    pose_estimator: PoseEstimator,
    output_directory: Path,
) -> None:
    if (output_directory / "skeleton.tflite").exists():
        return
    examples = collect_skeleton_examples(generator, pose_estimator, options.seed)
    step_count = options.scale_count(SKELETON_STEP_COUNT)
    model, calibration_inputs = train_skeleton_net(examples, step_count, options.seed)
    _export_net(model, calibration_inputs, output_directory, "skeleton")


def _train_cascade(
    options: PointingTrainingOptions,
    generator: SampleGenerator,
    body_model: BodyModel,
    photos: list[LabelledPhoto],
    output_directory: Path,
) -> None:
    rendered_count = options.scale_count(CASCADE_EXAMPLE_COUNT, minimum=200)
    examples = []
    if photos:
        photo_count = round(rendered_count * PHOTO_EXAMPLES_PER_RENDERED_EXAMPLE)
        examples += collect_photo_examples(photos, output_directory, photo_count, options.seed)
    examples += collect_rendered_examples(generator, body_model, rendered_count, options.seed)
    dataset = CascadeDataset.from_examples(examples)
    del examples  # the dataset is a copy, of about 0.7 GB at an effort of 1
    step_count = options.scale_count(CASCADE_STEP_COUNTS[options.optimizer])
    for name, model, calibration_inputs in train_cascade_nets(
        dataset, options.topology, options.optimizer, step_count, options.seed
    ):
        _export_net(model, calibration_inputs, output_directory, name)


def _export_net(
    model: nn.Module, calibration_inputs: Array, output_directory: Path, name: str
) -> None:
    float_directory = output_directory.parent / "float"
    export_model(model, calibration_inputs, output_directory / f"{name}.tflite", float_directory)
