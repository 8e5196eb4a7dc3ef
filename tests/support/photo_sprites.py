"""Teacher-labelled sprites for the tests of training, made from the demo's picture."""

import shutil
from pathlib import Path

from edge.common.paths import get_pose_models_directory
from edge.people.blazepose import BlazePose
from edge.sim.demo import ASSETS_DIRECTORY
from edge.training.real_people.labelling import label_photo_shard
from edge.training.real_photos import PhotoSource
from edge.training.sprites import SpriteDataset


def label_demo_photo(directory: Path, file_name: str) -> SpriteDataset:
    """Label the demo's person, who points with the left arm, as the semaphore photo `file_name`."""
    photo_path = Path(shutil.copy(ASSETS_DIRECTORY / "scene.jpg", directory / file_name))
    teacher = BlazePose(get_pose_models_directory())
    shard_path = directory / "photos.npy"
    label_photo_shard(shard_path, PhotoSource.SEMAPHORE, [photo_path], teacher, teacher)
    return SpriteDataset([shard_path])
