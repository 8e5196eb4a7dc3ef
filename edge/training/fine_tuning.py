"""Fine-tunes the shipped Gabor cascade on photos of a user who points at floor markers."""

import math
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from edge.common.arrays import Array
from edge.common.atomic_write import create_directory_atomically
from edge.common.images import read_photo
from edge.common.paths import get_shipped_models_directory
from edge.errors import InputError
from edge.inference.manifest import write_manifest
from edge.inference.runtime import create_reference_interpreter
from edge.pointing.estimator import PointingEstimator
from edge.pointing.method import PointingMethod, has_pose_models
from edge.pointing.pipeline import MODELS_FORMAT_NAME, MODELS_FORMAT_VERSION
from edge.tools.evaluation.labelled_photos import LabelledPhoto, read_labelled_photos
from edge.training.cascade_examples import CascadeDataset, collect_photo_examples
from edge.training.cascade_nets import (
    CascadeStage,
    CascadeTask,
    compute_task_loss,
    iter_cascade_tasks,
)
from edge.training.export import export_model
from edge.training.fitting import fit_model
from edge.training.layers import build_mlp, to_input_tensor

MIN_MARKER_COUNT = 8
VALIDATION_MARKER_INTERVAL = 4  # one marker in this many is excluded from training
EXAMPLE_COUNT = 1500
STEP_COUNT = 60
BATCH_SIZE = 128
# Users differ mostly in the distance that they intend. The other nets gain little and overfit.
RADIUS_LEARNING_RATE = 2e-3
DEFAULT_LEARNING_RATE = 2e-4
# An L2 penalty on the change from the shipped weights, which generalize to other people and rooms.
WEIGHT_CHANGE_PENALTY = 1.0
# The error after fine-tuning, relative to that before. The validation markers are few, so a smaller
# gain is noise. The fused method depends less on the cascade.
MAX_CASCADE_ERROR_RATIO = 0.95
MAX_FUSED_ERROR_RATIO = 1.02
# The estimated range to the user, relative to the labelled one. Beyond this, the stature is
# overestimated as much, and a radius that is correct in statures is too large in meters.
MAX_RANGE_RATIO = 1.15
CALIBRATION_INPUT_COUNT = 300
# Widens the int8 ranges, so that poses which the photos do not show are not clipped.
CALIBRATION_RANGE_FACTOR = 1.3


class MethodComparison(TypedDict):
    """One method's error on the validation markers. The keys are printed and stored."""

    method: str
    photos: int  # validation photos that give a target both before and after fine-tuning
    before_m: float  # mean distance from the marker with the shipped models
    after_m: float  # the same with the fine-tuned models


def fine_tune_cascade(
    photo_directory: Path, output_directory: Path, seed: int
) -> list[MethodComparison]:
    """Fine-tune on three quarters of the markers, and validate on the others.

    Args:
        photo_directory: Photos with a `labels.csv`, as `yonder teach record` writes them.
        output_directory: A new directory for the complete set of pointing models.
        seed: Selects the validation markers and seeds the training.

    Returns:
        The result for the cascade method, and for the fused method if the pose models exist.

    Raises:
        InputError: There are too few markers or usable photos, `output_directory` is not empty,
            the user is placed too far away, or the validation error did not clearly decrease.
            Nothing is written.
    """
    photos = [photo for photo in read_labelled_photos(photo_directory) if photo.polar_target]
    markers = sorted({photo.polar_target for photo in photos if photo.polar_target})
    if len(markers) < MIN_MARKER_COUNT:
        raise InputError(
            f"{photo_directory} has points at {len(markers)} markers; record {MIN_MARKER_COUNT} "
            "or more"
        )
    shuffled_indices = np.random.default_rng(seed).permutation(len(markers))
    validation_markers = [
        markers[index] for index in shuffled_indices[::VALIDATION_MARKER_INTERVAL]
    ]
    validation_photos = [photo for photo in photos if photo.polar_target in validation_markers]
    training_photos = [photo for photo in photos if photo.polar_target not in validation_markers]

    shipped_directory = get_shipped_models_directory() / "pointing"
    _require_correct_range(photos)
    torch.manual_seed(seed)
    with create_directory_atomically(output_directory) as tuned_directory:
        documentation = shutil.ignore_patterns("*.md")
        shutil.copytree(
            shipped_directory, tuned_directory, dirs_exist_ok=True, ignore=documentation
        )
        examples = collect_photo_examples(training_photos, shipped_directory, EXAMPLE_COUNT, seed)
        for task in iter_cascade_tasks(CascadeDataset.from_examples(examples)):
            if task.example_mask.any():
                _fine_tune_model_file(tuned_directory / f"{task.model_name}.tflite", task)

        directories = (shipped_directory, tuned_directory)
        methods = [PointingMethod.CASCADE, *([PointingMethod.FUSED] if has_pose_models() else [])]
        results = [_compare_models(method, validation_photos, *directories) for method in methods]
        _require_improvement(results)
        write_manifest(
            tuned_directory,
            MODELS_FORMAT_NAME,
            MODELS_FORMAT_VERSION,
            seed=seed,
            owner_photos=len(photos),
            held_back=results,
        )
    return results


def _require_correct_range(photos: Sequence[LabelledPhoto]) -> None:
    """Raise InputError if the user is placed too far away, as a child is."""
    estimator = PointingEstimator(PointingMethod.CASCADE)
    ratios = []
    for photo in photos:
        user = estimator.estimate(read_photo(photo.path), photo.camera).user
        if user is not None and photo.user_position is not None:
            ratios.append(math.hypot(*user) / math.hypot(*photo.user_position))
    if ratios and np.median(ratios) > MAX_RANGE_RATIO:
        raise InputError(
            f"the user appears {np.median(ratios):.2f} times as far away as distance_m states, so "
            "fine-tuning would make the targets worse and nothing was written; for a child, set "
            "[pointing] user_height_m instead, or else check distance_m and hfov_deg"
        )


def _require_improvement(results: Sequence[MethodComparison]) -> None:
    """Raise InputError unless the cascade, which is first, gains and no other method loses."""
    for result in results:
        is_cascade = result["method"] == PointingMethod.CASCADE
        max_ratio = MAX_CASCADE_ERROR_RATIO if is_cascade else MAX_FUSED_ERROR_RATIO
        if result["after_m"] > max_ratio * result["before_m"]:
            raise InputError(
                f"with method={result['method']}, the mean error is {result['before_m']:.2f} m as "
                f"shipped and {result['after_m']:.2f} m after fine-tuning, so nothing was written; "
                "check the markers' positions, or record more photos"
            )


def _fine_tune_model_file(model_path: Path, task: CascadeTask) -> None:
    model = _load_mlp(model_path)
    model[0].requires_grad_(False)  # the first layer has too many weights for so few photos
    initial_parameters = [parameter.detach().clone() for parameter in model.parameters()]
    features = to_input_tensor(task.features[task.example_mask])
    targets = torch.from_numpy(task.targets[task.example_mask])

    def compute_batch_loss(_step: int) -> Tensor:
        indices = torch.randint(len(targets), (BATCH_SIZE,))
        squared_change = sum(
            functional.mse_loss(current, initial, reduction="sum")
            for current, initial in zip(model.parameters(), initial_parameters, strict=True)
        )
        task_loss = compute_task_loss(model(features[indices]), targets[indices])
        return task_loss + WEIGHT_CHANGE_PENALTY * squared_change

    is_radius_net = task.stage is CascadeStage.RADIUS
    fit_model(
        model,
        compute_batch_loss,
        STEP_COUNT,
        description=task.model_name,
        learning_rate=RADIUS_LEARNING_RATE if is_radius_net else DEFAULT_LEARNING_RATE,
        weight_decay=0,
    )
    row_step = max(len(task.features) // CALIBRATION_INPUT_COUNT, 1)
    inputs = task.features[::row_step].astype(np.float32)
    export_model(model, np.concatenate([inputs, inputs * CALIBRATION_RANGE_FACTOR]), model_path)


def _load_mlp(model_path: Path) -> nn.Sequential:
    """Rebuild an MLP, with dequantized weights, from the file that `export_model` wrote."""
    interpreter = create_reference_interpreter(model_path.read_bytes())
    tensor_details = interpreter.get_tensor_details()

    def dequantize_tensor(position: int) -> Array:
        details = tensor_details[position]
        values = interpreter.get_tensor(details["index"])
        channel_scales = details["quantization_parameters"]["scales"]
        return np.asarray(values.reshape(len(values), -1) * channel_scales[:, None])

    # After the input, each layer has three tensors: its weights, its bias and its output.
    weight_positions = range(1, len(tensor_details) - 2, 3)
    weights = [dequantize_tensor(position) for position in weight_positions]
    biases = [dequantize_tensor(position + 1).ravel() for position in weight_positions]
    model = build_mlp([weights[0].shape[1], *(len(bias) for bias in biases)])
    for layer, weight, bias in zip(model, weights, biases, strict=True):
        layer.load_state_dict(
            {"linear.weight": torch.from_numpy(weight), "linear.bias": torch.from_numpy(bias)}
        )
    return model


def _compare_models(
    method: PointingMethod,
    photos: Sequence[LabelledPhoto],
    shipped_directory: Path,
    tuned_directory: Path,
) -> MethodComparison:
    errors_before_m = _measure_errors_m(method, photos, shipped_directory)
    errors_after_m = _measure_errors_m(method, photos, tuned_directory)
    has_both = np.isfinite(errors_before_m) & np.isfinite(errors_after_m)
    if not has_both.any():
        raise InputError(
            f"no held-out photo gives a target with method={method} ({len(photos)} were tried); "
            "record more, with the whole arm in view"
        )
    return MethodComparison(
        method=method.value,
        photos=int(np.count_nonzero(has_both)),
        before_m=float(errors_before_m[has_both].mean()),
        after_m=float(errors_after_m[has_both].mean()),
    )


def _measure_errors_m(
    method: PointingMethod, photos: Sequence[LabelledPhoto], models_directory: Path
) -> Array:
    """Return each photo's distance from the estimated target to its marker, or NaN for none."""
    estimator = PointingEstimator(method, models_directory)
    errors_m = np.full(len(photos), np.nan)
    for index, photo in enumerate(photos):
        assert photo.target_position is not None
        # This includes the error of the user's range. For a child, who is placed too far away, a
        # more accurate radius can move the target away from the marker.
        result = estimator.estimate(read_photo(photo.path), photo.camera)
        if result.target is not None:
            errors_m[index] = math.dist(photo.target_position, result.target)
    return errors_m
