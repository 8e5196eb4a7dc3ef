"""Finds the standing user in a calibration photo, more thoroughly than the robot has time to."""

import copy
from pathlib import Path

from edge.common import paths
from edge.common.arrays import Array
from edge.geometry.camera import CameraModel
from edge.geometry.camera_image import CameraImage
from edge.people.pose_estimate import PoseEstimate
from edge.pointing.method import PointingMethod, select_available_method
from edge.pointing.pipeline import PointingPipeline
from edge.pointing.user_profile import UserProfile

# In statures. A pose with a larger expected error is often misplaced by a tenth of a stature.
MAX_FLOOR_ERROR = 0.03


class StandingPoseFinder:
    """Uses the landmarks if their model is installed; the fused method skips it for idle arms.

    Args:
        models: A directory of pointing models. The default is the shipped models.
    """

    def __init__(self, models: str | None = None) -> None:
        directory = Path(models) if models else paths.get_shipped_models_directory() / "pointing"
        pipeline = PointingPipeline(select_available_method(PointingMethod.SKELETON), directory)
        # Without the whole-frame detector, a pipeline runs its slower search at full resolution.
        thorough_pipeline = copy.copy(pipeline)
        thorough_pipeline.frame_detector = None
        self._pipelines = (pipeline, thorough_pipeline)

    def find_pose(self, bgr: Array, camera: CameraModel) -> PoseEstimate | None:
        """Return the pose of the only person in the photo, or None if there is not exactly one."""
        image = CameraImage(bgr, camera)
        for pipeline in self._pipelines:
            results = (
                pipeline.estimate_person_result(image, candidate.detection, UserProfile(), ())
                for candidate in pipeline.search_for_people(image)
                if candidate.detection is not None
            )
            poses = [
                pose
                for result in results
                if result is not None
                for pose in result.figures
                if pose.floor_error <= MAX_FLOOR_ERROR
            ]
            if poses:
                return poses[0] if len(poses) == 1 else None
        return None
