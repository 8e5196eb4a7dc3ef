"""Fine-tunes the frame classifier on videos whose sub-tasks are labelled in `spans.csv`."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from edge.common.arrays import Array
from edge.common.images import Frame, read_frames
from edge.errors import InputError
from edge.inference.activations import apply_softmax
from edge.inference.runtime import TFLiteModel
from edge.strategy.episodes import MIN_CLASS_COUNT, SPANS_FILE_NAME, SubTaskSpan, read_spans
from edge.strategy.frames import FRAME_INTERVAL_S, FRAME_SIZE_PX, FrameRateLimiter, resize_frame
from edge.tools.install.downloads import install_backbone
from edge.training.export import export_model
from edge.training.fitting import create_autocast_context, fit_model
from edge.training.layers import to_input_tensor
from edge.training.strategy.backbone import FrameNet

# All frames are held in memory. This many take 3 GB.
MAX_FRAME_COUNT = 60_000
MAX_VIDEO_MINUTES = round(MAX_FRAME_COUNT * FRAME_INTERVAL_S / 60)

BATCH_SIZE = 32
DEFAULT_STEP_COUNT = 1500
MIN_STEP_COUNT = 2
LEARNING_RATE = 2e-3
LABEL_SMOOTHING = 0.05
CALIBRATION_FRAME_COUNT = 200

ROTATION_STD_DEG = 2
SCALE_RANGE = (0.94, 1.08)
TRANSLATION_STD_PX = 2.5
BRIGHTNESS_RANGE = (0.75, 1.2)
CHANNEL_GAIN_RANGE = (0.9, 1.1)


class ClassifiedEpisodes(NamedTuple):
    """Sub-task names, and for each episode their probabilities with shape (frames, sub-tasks)."""

    sub_tasks: list[str]
    episodes: list[Array]


class _LabelledFrame(NamedTuple):
    bgr: Array
    sub_task_index: int


def train_frame_classifier(
    *,
    dataset_directory: Path,
    episode_paths: Sequence[Path],
    excluded_paths: Sequence[Path],
    output_path: Path,
    seed: int,
    effort: float,
) -> ClassifiedEpisodes:
    """Train and export the classifier, and run the exported model on each episode.

    Args:
        dataset_directory: Contains `spans.csv`.
        episode_paths: The videos to classify afterward. They need not be in `spans.csv`.
        excluded_paths: Videos whose spans are not trained on.
        output_path: The TFLite file to write.
        seed: Makes training repeatable.
        effort: Multiplies the number of training steps.

    Raises:
        InputError: The videos are too long, or their spans cover too few sub-tasks.
        SetupError: The pretrained weights are neither cached nor downloadable.
    """
    spans_by_path = read_spans(dataset_directory)
    sub_tasks = sorted({span.sub_task for spans in spans_by_path.values() for span in spans})
    spans_by_path = {
        path: spans for path, spans in spans_by_path.items() if path not in excluded_paths
    }
    weights_path = install_backbone() / "model.safetensors"
    frames_by_path = _load_videos(dict.fromkeys([*episode_paths, *spans_by_path]))
    labelled_frames = _label_frames(frames_by_path, spans_by_path, sub_tasks)
    covered_count = len({frame.sub_task_index for frame in labelled_frames})
    if covered_count < MIN_CLASS_COUNT:
        raise InputError(
            f"{dataset_directory / SPANS_FILE_NAME} covers frames of {covered_count} sub-tasks, "
            f"and training needs {MIN_CLASS_COUNT}; give its times in seconds"
        )

    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    model = FrameNet(weights_path, FRAME_SIZE_PX, len(sub_tasks))
    step_count = max(round(DEFAULT_STEP_COUNT * effort), MIN_STEP_COUNT)
    _fit_classifier(model, labelled_frames, step_count, rng)
    calibration_frames = labelled_frames[:: max(len(labelled_frames) // CALIBRATION_FRAME_COUNT, 1)]
    export_model(model, np.array([frame.bgr for frame in calibration_frames]), output_path)

    classifier = TFLiteModel(output_path)
    episodes = [_classify_episode(classifier, frames_by_path[path], rng) for path in episode_paths]
    return ClassifiedEpisodes(sub_tasks, episodes)


def _load_videos(paths: Iterable[Path]) -> dict[Path, list[Frame]]:
    """Read each video at the classifier's frame rate and size."""
    frames_by_path: dict[Path, list[Frame]] = {}
    frame_count = 0
    for path in tqdm(paths, "videos", disable=None):
        rate_limiter = FrameRateLimiter()
        frames_by_path[path] = []
        for frame in read_frames(path):
            if not rate_limiter.try_accept_frame(frame.time_s):
                continue
            frame_count += 1
            if frame_count > MAX_FRAME_COUNT:
                raise InputError(f"the videos last over {MAX_VIDEO_MINUTES} minutes; use fewer")
            frames_by_path[path].append(Frame(bgr=resize_frame(frame.bgr), time_s=frame.time_s))
    return frames_by_path


def _label_frames(
    frames_by_path: Mapping[Path, Sequence[Frame]],
    spans_by_path: Mapping[Path, Sequence[SubTaskSpan]],
    sub_tasks: Sequence[str],
) -> list[_LabelledFrame]:
    """Label each frame by the first span that contains it, and omit frames outside all spans."""
    labelled_frames = []
    for path, frames in frames_by_path.items():
        spans = spans_by_path.get(path, ())
        for frame in frames:
            span = next((span for span in spans if span.start_s <= frame.time_s < span.end_s), None)
            if span is not None:
                labelled_frames.append(_LabelledFrame(frame.bgr, sub_tasks.index(span.sub_task)))
    return labelled_frames


def _fit_classifier(
    model: FrameNet, frames: Sequence[_LabelledFrame], step_count: int, rng: np.random.Generator
) -> None:
    model.to(memory_format=torch.channels_last)

    def compute_loss(_step: int) -> Tensor:
        batch = [frames[index] for index in rng.integers(len(frames), size=BATCH_SIZE).tolist()]
        images = np.array([_augment_frame(frame.bgr, rng) for frame in batch])
        labels = torch.tensor([frame.sub_task_index for frame in batch])
        with create_autocast_context():
            logits = model(to_input_tensor(images))
        return functional.cross_entropy(
            logits.flatten(1).float(), labels, label_smoothing=LABEL_SMOOTHING
        )

    fit_model(model, compute_loss, step_count, description="sub-tasks", learning_rate=LEARNING_RATE)


def _classify_episode(
    classifier: TFLiteModel, frames: Sequence[Frame], rng: np.random.Generator
) -> Array:
    """Return sub-task probabilities for a video that the classifier was trained on.

    The frames are augmented, so that the strategy classifier learns from errors like those that
    occur on new video.
    """
    logits = []
    for frame in frames:
        (frame_logits,) = classifier.run_inference(_augment_frame(frame.bgr, rng))
        logits.append(frame_logits.ravel())
    return apply_softmax(np.array(logits))


def _augment_frame(bgr: Array, rng: np.random.Generator) -> Array:
    """Apply a small random similarity transform, and a change of brightness and color balance."""
    center_px = (FRAME_SIZE_PX / 2, FRAME_SIZE_PX / 2)
    rotation_deg = rng.normal(0, ROTATION_STD_DEG)
    transform = cv2.getRotationMatrix2D(center_px, rotation_deg, rng.uniform(*SCALE_RANGE))
    transform[:, 2] = transform[:, 2] + rng.normal(0, TRANSLATION_STD_PX, 2)
    warped = cv2.warpAffine(
        bgr, transform, (FRAME_SIZE_PX, FRAME_SIZE_PX), borderMode=cv2.BORDER_REPLICATE
    )
    channel_gains = rng.uniform(*BRIGHTNESS_RANGE) * rng.uniform(*CHANNEL_GAIN_RANGE, 3)
    return cv2.transform(warped, np.diag(channel_gains))
