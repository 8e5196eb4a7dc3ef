"""The public entry point for pointing estimation."""

import logging
from collections.abc import Sequence
from pathlib import Path

from edge.common import paths
from edge.common.arguments import check_number, check_path, check_type
from edge.common.arrays import Array
from edge.errors import InputError
from edge.geometry.camera import CameraModel
from edge.geometry.camera_image import CameraImage
from edge.people.ranging import RangeCue
from edge.pointing.arguments import check_cues
from edge.pointing.camera_check import has_landscape_hfov
from edge.pointing.method import PointingMethod
from edge.pointing.pipeline import PointingPipeline
from edge.pointing.result import PointingReason, PointingResult
from edge.pointing.stream import PointingStream
from edge.pointing.user_profile import UserProfile
from edge.pointing.user_selection import select_user

logger = logging.getLogger(__name__)


class PointingEstimator:
    """Estimates the position on the floor that a person points at. It is not thread-safe.

    Args:
        method: "fused" is the most accurate; "cascade" is the fastest and needs no download;
            "skeleton" uses pose landmarks alone.
        models: A directory written by `yonder train pointing`. The default is the shipped models.

    Raises:
        InputError: If `method` is unknown, or `models` does not contain pointing models.
        SetupError: If a model is missing or damaged.
    """

    def __init__(
        self, method: str = PointingMethod.FUSED, models: Path | str | None = None
    ) -> None:
        if not isinstance(method, str) or method not in PointingMethod:
            raise InputError(f"there is no method {method!r}; use {', '.join(PointingMethod)}")
        directory = paths.get_shipped_models_directory() / "pointing"
        if models is not None and models != "":
            directory = check_path("models", models)
        logger.info("Loading the %s pointing method from %s", method, directory)
        self._pipeline = PointingPipeline(PointingMethod(method), directory)
        if self._pipeline.frame_detector is None:
            logger.warning(
                "The models in %s are from release 0.1.0, and often give a target for a person who "
                "does not point; train them again, or use the shipped models",
                directory,
            )

    def estimate(
        self,
        bgr: Array,
        camera: CameraModel,
        depth_m: Array | None = None,
        user_height_m: float | None = None,
        aim_origin: float | None = None,
        cues: Sequence[RangeCue] = (),
        aim_reach: float = 1.0,
        aim_turn_deg: float = 0.0,
    ) -> PointingResult:
        """Estimate the target in a single image.

        Args:
            bgr: The image, height x width x 3 uint8, as cv2.imread returns it.
            camera: The camera that took it.
            depth_m: Depth along the optical axis, aligned to `bgr`; 0 or NaN where unknown.
            user_height_m: The user's standing height. By default it is estimated.
            aim_origin: Where the user's pointing ray starts, from 0 (the shoulder) to 1 (the
                eyes). By default it is estimated.
            cues: Measurements from other range sensors.
            aim_reach: Multiplies the target's distance from the user's feet.
            aim_turn_deg: Rotates the target around the user's feet, toward their right.

        Raises:
            InputError: If an argument has the wrong type, shape or range. It is a ValueError.
        """
        image = CameraImage(bgr, camera, depth_m)
        cues = check_cues(cues)
        user_profile = _create_user_profile(user_height_m, aim_origin, aim_reach, aim_turn_deg)
        person_results = [
            self._pipeline.estimate_candidate_result(image, candidate, user_profile, cues)
            for candidate in self._pipeline.search_for_people(image)
        ]
        result = select_user([result for result in person_results if result is not None])
        if result.target and has_landscape_hfov(image, result.figures[0], user_height_m):
            return result.with_rejection(PointingReason.CAMERA_MISMATCH)
        return result

    def stream(
        self,
        camera: CameraModel,
        user_height_m: float | None = None,
        aim_origin: float | None = None,
        aim_reach: float = 1.0,
        aim_turn_deg: float = 0.0,
    ) -> PointingStream:
        """Create an estimator for video, which tracks people and waits for a steady arm.

        The parameters are those of `estimate`, and apply to every frame.

        Raises:
            InputError: If an argument is out of range.
        """
        check_type("camera", camera, CameraModel)
        user_profile = _create_user_profile(user_height_m, aim_origin, aim_reach, aim_turn_deg)
        return PointingStream(self._pipeline, camera, user_profile)


def _create_user_profile(
    height_m: float | None, aim_origin: float | None, aim_reach: float, aim_turn_deg: float
) -> UserProfile:
    """The types are checked here, because loading a config must not import NumPy for that."""
    for name, value in (("user_height_m", height_m), ("aim_origin", aim_origin)):
        if value is not None:
            check_number(name, value)
    check_number("aim_reach", aim_reach)
    check_number("aim_turn_deg", aim_turn_deg)
    return UserProfile(
        height_m=height_m, aim_origin=aim_origin, aim_reach=aim_reach, aim_turn_deg=aim_turn_deg
    )
