"""Detects people who might throw, and estimates their poses, in single frames."""

import math
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from edge.common.arrays import Array
from edge.geometry.camera_image import CameraImage
from edge.geometry.view import BodyView
from edge.people.detector import PersonDetector, overlaps_any_view
from edge.people.landmarks import Landmark, PoseEstimator, PoseLandmarks, Tile
from edge.people.ranging import TYPICAL_STATURE_M
from edge.throwing.thrower_track import ThrowerPose

MAX_PERSON_COUNT = 3
# Stature divided by distance. It is half of pointing's minimum, because videos of throws are often
# taken from far away.
MIN_APPARENT_HEIGHT = 0.05
# The pose estimator's crop is shifted up by this, so that it contains a raised hand.
HEADROOM_STATURES = 0.06

# A tracked person is followed at the lower confidence. A new one needs the higher, and a quality.
MIN_TRACKING_CONFIDENCE = 0.3
MIN_DETECTION_CONFIDENCE = 0.8
MIN_DETECTION_QUALITY = 0.35
DETECTION_REFINEMENT_COUNT = 2
UPPER_BODY_LANDMARKS = slice(Landmark.NOSE, Landmark.RIGHT_HIP + 1)

# Body proportions, from which the stature is estimated.
NECK_HEIGHT_STATURES = 0.82
NECK_TO_HIPS_STATURES = 0.29
NECK_TO_ANKLES_STATURES = 0.77
MIN_ANKLE_VISIBILITY = 0.5
# Bent legs may reduce the estimate to no less than this fraction of the torso's estimate.
MIN_TORSO_ESTIMATE_FRACTION = 0.9
MAX_SCALE_CHANGE = 2
# Two body-view points (u, v) along the torso, half a stature apart.
HALF_STATURE_SEGMENT = np.array([(0, 0.1), (0, -0.4)])

# The search for distant people runs the pose estimator's detector on ever smaller tiles.
MIN_TILE_SIDE_PX = 330
MAX_IMAGE_TO_TILE_RATIO = 5
TILE_STRIDE_FRACTION = 0.6
TILE_SHRINK_FACTOR = 0.55


class ThrowerDetector:
    """Finds candidates with `person_detector`, and confirms them with `pose_estimator`."""

    def __init__(self, person_detector: PersonDetector, pose_estimator: PoseEstimator) -> None:
        self._person_detector = person_detector
        self._pose_estimator = pose_estimator

    def estimate_pose(self, image: CameraImage, view: BodyView) -> ThrowerPose | None:
        """Return the pose of the person at approximately `view`, or None if nobody is there."""
        crop_view = view.recenter_on(0, HEADROOM_STATURES)
        landmarks = self._pose_estimator.estimate_landmarks(image, crop_view)
        if landmarks.confidence < MIN_TRACKING_CONFIDENCE:
            return None
        neck = landmarks.get_midpoint(Landmark.LEFT_SHOULDER, Landmark.RIGHT_SHOULDER)
        hips = landmarks.get_midpoint(Landmark.LEFT_HIP, Landmark.RIGHT_HIP)
        head = landmarks.get_midpoint(Landmark.LEFT_EAR, Landmark.RIGHT_EAR)
        wrists = landmarks.points[[Landmark.LEFT_WRIST, Landmark.RIGHT_WRIST]]
        fingers = landmarks.points[[Landmark.LEFT_INDEX_FINGER, Landmark.RIGHT_INDEX_FINGER]]
        neck_px, hips_px, head_px = image.project_view_points(
            crop_view, np.array([neck, hips, head])
        )

        # Half of the scale correction is applied, so that one bad frame does not lose the track.
        scale = np.clip(
            _estimate_scale(landmarks, neck, hips), 1 / MAX_SCALE_CHANGE, MAX_SCALE_CHANGE
        )
        updated_view = crop_view.recenter_on(neck[0], neck[1], math.log(scale) / 2)
        half_stature_px = math.dist(*image.project_view_points(updated_view, HALF_STATURE_SEGMENT))

        quality = 0.0
        if landmarks.confidence > MIN_DETECTION_CONFIDENCE:
            quality = float(np.median(landmarks.heatmap_peaks[UPPER_BODY_LANDMARKS]))
        return ThrowerPose(
            view=updated_view,
            stature_px=2 * half_stature_px,
            wrists_px=image.project_view_points(crop_view, wrists),
            index_fingers_px=image.project_view_points(crop_view, fingers),
            neck_px=neck_px,
            hips_px=hips_px,
            head_px=head_px,
            quality=quality,
        )

    def detect_new_people(
        self,
        image: CameraImage,
        known_views: Sequence[BodyView],
        *,
        detect_distant: bool,
        mark_distance_m: float,
    ) -> list[ThrowerPose]:
        """Return the poses of people other than the known ones, up to MAX_PERSON_COUNT in total.

        Args:
            image: The frame to search.
            known_views: The people who are already tracked.
            detect_distant: Also search tiles for people who appear small, which is slow.
            mark_distance_m: The distance ahead at which the thrower is expected.
        """
        new_poses = []
        occupied_views = list(known_views)
        neck_height_m = NECK_HEIGHT_STATURES * TYPICAL_STATURE_M
        mark_view = BodyView(
            bearing_rad=0,
            elevation_tangent=(neck_height_m - image.camera.height_m) / mark_distance_m,
            apparent_height=TYPICAL_STATURE_M / mark_distance_m,
        )
        for view in self._iter_candidate_views(
            image, occupied_views, mark_view, detect_distant=detect_distant
        ):
            if len(occupied_views) >= MAX_PERSON_COUNT:
                break
            if overlaps_any_view(view, occupied_views):
                continue
            pose = self._confirm_candidate(image, view, occupied_views)
            if pose is not None:
                new_poses.append(pose)
                occupied_views.append(pose.view)
        return new_poses

    def _confirm_candidate(
        self, image: CameraImage, view: BodyView, occupied_views: Sequence[BodyView]
    ) -> ThrowerPose | None:
        """Refine `view`. Return None as soon as it shows nobody, or a person who is known."""
        for _ in range(1 + DETECTION_REFINEMENT_COUNT):
            pose = self.estimate_pose(image, view)
            if pose is None or overlaps_any_view(pose.view, occupied_views):
                return None
            view = pose.view
        return pose if pose is not None and pose.quality > MIN_DETECTION_QUALITY else None

    def _iter_candidate_views(
        self,
        image: CameraImage,
        occupied_views: list[BodyView],
        mark_view: BodyView,
        *,
        detect_distant: bool,
    ) -> Iterator[BodyView]:
        """Yield candidates from the cheapest search first.

        The caller appends to `occupied_views` while it iterates, so the more expensive searches
        run only if nobody has been confirmed by then.
        """
        for person in self._person_detector.detect_people(image, occupied_views):
            yield person.view
        if not occupied_views:
            for person in self._person_detector.detect_people(image, is_thorough=True):
                yield person.view
        # The detectors can miss a person who stands sideways, or whose legs are out of view.
        yield mark_view
        if occupied_views and not detect_distant:
            return
        tiles = _iter_tiles(image.width, image.height) if detect_distant else ()
        for tile in (None, *tiles):  # None is the whole image
            view = self._pose_estimator.detect_person(
                image, tile, min_apparent_height=MIN_APPARENT_HEIGHT
            )
            if view is not None:
                yield view


def _estimate_scale(landmarks: PoseLandmarks, neck: Array, hips: Array) -> float:
    """Return the person's stature as a multiple of the stature that the crop assumed."""
    torso_scale = math.dist(neck, hips) / NECK_TO_HIPS_STATURES
    ankle_visibility = landmarks.visibility[[Landmark.LEFT_ANKLE, Landmark.RIGHT_ANKLE]].min()
    if ankle_visibility <= MIN_ANKLE_VISIBILITY:
        return torso_scale
    # The distance to the ankles is longer and so more precise. It gets two thirds of the weight.
    ankles = landmarks.get_midpoint(Landmark.LEFT_ANKLE, Landmark.RIGHT_ANKLE)
    mean_scale = torso_scale / 3 + 2 / 3 * math.dist(neck, ankles) / NECK_TO_ANKLES_STATURES
    return max(mean_scale, MIN_TORSO_ESTIMATE_FRACTION * torso_scale)


def _iter_tiles(width_px: int, height_px: int) -> Iterator[Tile]:
    """Yield overlapping squares that cover the image, from the largest size to the smallest."""
    side_px = float(min(width_px, height_px))
    min_side_px = max(MIN_TILE_SIDE_PX, max(width_px, height_px) / MAX_IMAGE_TO_TILE_RATIO)
    while side_px >= min_side_px:
        for x_px, y_px in product(
            _compute_tile_centers_px(width_px, side_px),
            _compute_tile_centers_px(height_px, side_px),
        ):
            yield Tile(x_px, y_px, side_px)
        side_px *= TILE_SHRINK_FACTOR


def _compute_tile_centers_px(extent_px: int, side_px: float) -> Array:
    tile_count = math.ceil((extent_px - side_px) / side_px / TILE_STRIDE_FRACTION) + 1
    return np.linspace(side_px / 2, extent_px - side_px / 2, tile_count)
