"""The baseline for the pointing benchmarks: rays through MediaPipe's world landmarks."""

import json
import math
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from edge.common.arrays import Array
from edge.geometry.camera import CameraModel
from edge.people.anatomy import Side
from tests.support.data import REPOSITORY_ROOT

PEER_PYTHON = os.environ.get("YONDER_PEER_PYTHON") or REPOSITORY_ROOT / ".cache/peer/bin/python"
LATEST_PEER_PYTHON = REPOSITORY_ROOT / ".cache/peer-latest/bin/python"
# MediaPipe's later releases send usage metrics, so a peer runs in a namespace without a network.
NO_NETWORK_COMMAND = ("unshare", "--map-root-user", "--net")

# MediaPipe's landmark indices, as (left, right).
EYES = (2, 5)
SHOULDERS = (11, 12)
ELBOWS = (13, 14)
WRISTS = (15, 16)
INDEX_FINGERS = (19, 20)
# The stature of the skeleton that MediaPipe's world landmarks describe.
MEDIAPIPE_STATURE_M = 1.65
# The center of MediaPipe's crop, in statures below the neck.
BODY_CENTER_BELOW_NECK = 0.25


class Ray(NamedTuple):
    """Two landmark pairs. The ray starts between both EYES, or at the pointing arm's landmark."""

    start: tuple[int, int]
    end: tuple[int, int]


RAYS = {
    "shoulder to wrist": Ray(SHOULDERS, WRISTS),
    "shoulder to finger": Ray(SHOULDERS, INDEX_FINGERS),
    "eyes to wrist": Ray(EYES, WRISTS),
    "eyes to finger": Ray(EYES, INDEX_FINGERS),
    "forearm": Ray(ELBOWS, WRISTS),
}


def run_peer(mode: str, paths: Sequence[Path], python: Path | str = PEER_PYTHON) -> dict[str, Any]:
    """Run MediaPipe on images in a new process, and return the output of `measure_and_print`.

    Args:
        mode: "cold" times independent images, and "tracking" a video. "landmarks" also returns
            each image's world landmarks, or None if MediaPipe finds nobody.
        paths: The images.
        python: The interpreter of the environment that has MediaPipe.
    """
    worker_path = REPOSITORY_ROOT / "bench/mediapipe_worker.py"
    command = [*NO_NETWORK_COMMAND, python, worker_path, mode, *paths]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def compute_ray_target(
    world_landmarks: Sequence[Sequence[float]] | None,
    ray: Ray,
    *,
    camera: CameraModel,
    neck_position: Array,
    stature_m: float,
    arm: Side,
) -> Array | None:
    """Return the robot-frame (x, y) at which `ray` meets the floor, or None if it does not.

    The baseline is given the ground truth that MediaPipe cannot estimate.

    Args:
        world_landmarks: One image's result from `run_peer("landmarks", ...)`.
        ray: One of RAYS.
        camera: The camera that took the image.
        neck_position: The true (x, y, z) of the neck in the robot frame, in meters.
        stature_m: The true height of the person.
        arm: The arm that points.
    """
    if world_landmarks is None:
        return None
    # The landmarks' axes are right, down and away, along the line of sight to the body's center.
    away = neck_position - (0, 0, camera.height_m + BODY_CENTER_BELOW_NECK * stature_m)
    away /= np.linalg.norm(away)
    right = np.cross(away, (0, 0, 1)) / math.hypot(*away[:2])
    axes = np.array([right, np.cross(away, right), away])
    points = np.array(world_landmarks) @ axes * stature_m / MEDIAPIPE_STATURE_M
    points += neck_position - points[list(SHOULDERS)].mean(0)

    start = points[list(EYES)].mean(0) if ray.start == EYES else points[ray.start[arm]]
    direction = points[ray.end[arm]] - start
    is_descending = direction[2] < 0
    return start[:2] - direction[:2] * start[2] / direction[2] if is_descending else None
