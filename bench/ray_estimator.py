"""A MediaPipe ray in place of Yonder's estimate of the target, for simulated episodes."""

import contextlib
import json
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from bench.rays import PEER_PYTHON, RAYS, compute_ray_target
from edge.common.arrays import Array
from edge.geometry.camera import CameraModel
from edge.messages.state import Phase
from edge.pointing.estimator import PointingEstimator
from edge.pointing.result import PointingReason, PointingResult, PointingStatus
from edge.sim.episodes.simulation import Simulation
from edge.sim.world.layouts import Layout
from edge.sim.world.skeleton import HIP_HEIGHT, SHOULDER_ABOVE_HIP
from edge.sim.world_camera import IMAGE_SIZE_PX, NOMINAL_CAMERA
from tests.support.data import REPOSITORY_ROOT

# The best of RAYS on the first 60 tuning seeds.
RAY_NAME = "shoulder to finger"
ASSUMED_UNCERTAINTY_M = 0.5


class RayEstimator:
    """Implements the service's Estimator. Yonder still detects the people to keep clear of.

    As in `bench.accuracy`, the ray is given the user's true position, height and pointing arm. It
    is also told when that arm is fully raised.
    """

    def __init__(self) -> None:
        self._estimator = PointingEstimator()
        self._simulation: Simulation | None = None
        script_path = REPOSITORY_ROOT / "bench/mediapipe_server.py"
        self._server = subprocess.Popen(
            [PEER_PYTHON, script_path, *map(str, IMAGE_SIZE_PX)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def close(self) -> None:
        self._server.communicate()

    @contextlib.contextmanager
    def observe_episode(self, simulation: Simulation, layout: Layout) -> Iterator[None]:
        """The episode's observer, through which the ray gets the ground truth."""
        self._simulation = simulation
        yield

    def stream(self, camera: CameraModel, **user_parameters: object) -> SimpleNamespace:
        stream = self._estimator.stream(camera, **user_parameters)

        def update(bgr: Array, *arguments: object, **options: object) -> PointingResult:
            return self._replace_target(stream.update(bgr, *arguments, **options), bgr)

        return SimpleNamespace(update=update)

    def request_landmarks(self, bgr: Array) -> list[list[float]] | None:
        """Return MediaPipe's world landmarks, or None if it finds nobody."""
        self._server.stdin.write(bgr[..., ::-1].tobytes())
        self._server.stdin.flush()
        return json.loads(self._server.stdout.readline())

    def _replace_target(self, result: PointingResult, bgr: Array) -> PointingResult:
        snapshot = self._simulation.perception.latest_snapshot
        appearance, posture = snapshot.people[0]
        rejection = result.with_rejection(PointingReason.ARM_MOVING) if result.target else result
        is_raised = posture.aim is not None and posture.aim.raise_fraction == 1
        if not is_raised or self._simulation.core.status.phase is not Phase.LOOKING:
            return rejection
        user = snapshot.robot_pose.to_local(posture.pose.point)
        neck_height_m = (HIP_HEIGHT + SHOULDER_ABOVE_HIP) * appearance.physique.scale_m
        target = compute_ray_target(
            self.request_landmarks(bgr),
            RAYS[RAY_NAME],
            camera=NOMINAL_CAMERA,
            neck_position=np.array([*user, neck_height_m]),
            stature_m=appearance.physique.stature_m,
            arm=posture.aim.side,
        )
        if target is None:
            return result.with_rejection(PointingReason.ARM_TOO_HIGH)
        return replace(
            result,
            status=PointingStatus.POINTING,
            reason=None,
            target=tuple(target.tolist()),
            uncertainty_m=ASSUMED_UNCERTAINTY_M,
            user=result.user or user,
            people=result.people or (user,),
        )
