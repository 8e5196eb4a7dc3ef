"""Yonder's own int8 pose net, the body model, compared with BlazePose on held-out real people.

Usage: python -m bench.pose_models

BlazePose heavy labels the validation photos, which favors the BlazePose model that it is compared
with. It needs npm for its first download.
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from bench.tables import format_percent, print_table
from edge.common.arrays import Array
from edge.common.paths import get_pose_models_directory, get_shipped_models_directory
from edge.geometry.camera_image import CameraImage
from edge.geometry.view import BodyView
from edge.people.anatomy import WRISTS
from edge.people.blazepose import BlazePose
from edge.people.body_model import BodyModel
from edge.people.landmarks import Landmark
from edge.tools.install.downloads import install_teacher_model
from edge.training.arm_state_examples import SAMPLE_WINDOW
from edge.training.backgrounds import generate_backgrounds
from edge.training.body_net import compute_head_directions
from edge.training.compositing import SampleGenerator, SampleImage, TrainingSample
from edge.training.real_people.labelling import label_photo_shard
from edge.training.real_photos import PhotoSource, Split, list_real_photos
from edge.training.sprites import SpriteDataset
from tests.support import data

SOURCE_BY_TITLE = {"Standing people": PhotoSource.FASHION, "Everyday scenes": PhotoSource.ACTIONS}
PHOTO_COUNT = 160
# In statures; about 9 cm for an adult.
MAX_WRIST_ERROR = 0.05

# Returns the (u, v) of both wrists in the given view.
type WristLocator = Callable[[CameraImage, BodyView], Array]


def create_body_locator(models_directory: Path) -> WristLocator:
    model = BodyModel(models_directory / "body.tflite")

    def locate_wrists(image: CameraImage, view: BodyView) -> Array:
        body = model.refine_with_mirror(image, model.estimate_body(image, view))
        pixels = image.project_view_points(body.view, body.joints[list(WRISTS)])
        view_to_pixel = image.projection_matrix @ view.view_to_direction_matrix
        return cv2.perspectiveTransform(pixels[None], np.linalg.inv(view_to_pixel))[0]

    return locate_wrists


def generate_samples(source: PhotoSource, locator: BlazePose) -> list[TrainingSample]:
    paths = list_real_photos(data.FETCHED_DIRECTORY, source, Split.VALIDATION)[:PHOTO_COUNT]
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as directory:
        shard_path = Path(directory, "photos.npy")
        label_photo_shard(shard_path, source, paths, locator, BlazePose(install_teacher_model()))
        generator = SampleGenerator(SpriteDataset([shard_path]), generate_backgrounds([], 8, rng))
        return [
            generator.generate_sample(
                index, SAMPLE_WINDOW, rng, shift_std=0.01, log_scale_std=0.04, is_clean=True
            )
            for index in range(len(generator.sprites))
        ]


def evaluate_locator(
    locate_wrists: WristLocator, samples_by_title: dict[str, list[TrainingSample]]
) -> dict[str, str]:
    """Return the fraction of wrists within MAX_WRIST_ERROR for each title, and the CPU time."""
    row = {}
    start_time_s = time.process_time()
    for title, samples in samples_by_title.items():
        errors = [
            locate_wrists(SampleImage(sample, SAMPLE_WINDOW), sample.view)
            - sample.project_body_points(sample.label["joints"][list(WRISTS)])
            for sample in samples
        ]
        is_located = np.linalg.norm(errors, axis=2) < MAX_WRIST_ERROR
        row[f"{title} ({len(samples)})"] = format_percent(is_located.mean())
    sample_count = sum(map(len, samples_by_title.values()))
    cpu_time_ms = 1000 * (time.process_time() - start_time_s) / sample_count
    return row | {"CPU time": f"{cpu_time_ms:.1f} ms"}


def evaluate_head_direction(samples_by_title: dict[str, list[TrainingSample]]) -> dict[str, str]:
    """Return, for each title, the correlation of the head direction's u with the teacher's."""
    model = BodyModel(get_shipped_models_directory() / "pointing/body.tflite")
    row = {}
    for title, samples in samples_by_title.items():
        estimates = []
        for sample in samples:
            image = SampleImage(sample, SAMPLE_WINDOW)
            body = model.refine_with_mirror(image, model.estimate_body(image, sample.view))
            estimates.append(body.head_direction)
        expected = compute_head_directions(np.array([sample.label for sample in samples]))
        row[title] = f"{np.corrcoef(np.array(estimates)[:, 0], expected[:, 0])[0, 1]:.2f}"
    return row


def main() -> None:
    cv2.setNumThreads(1)
    blazepose = BlazePose(get_pose_models_directory())
    wrist_rows = [Landmark.LEFT_WRIST, Landmark.RIGHT_WRIST]
    locators: dict[str, WristLocator] = {
        "Body model, renders only": create_body_locator(data.RELEASED_MODELS_DIRECTORY),
        "Body model, shipped": create_body_locator(get_shipped_models_directory() / "pointing"),
        "BlazePose full": lambda *inputs: blazepose.estimate_landmarks(*inputs).points[wrist_rows],
    }
    samples = {
        title: generate_samples(source, blazepose) for title, source in SOURCE_BY_TITLE.items()
    }
    print_table(
        [
            {"Model": name, **evaluate_locator(locator, samples)}
            for name, locator in locators.items()
        ]
    )
    print_table([evaluate_head_direction(samples)], "Head direction: correlation with the teacher")


if __name__ == "__main__":
    main()
