"""Tracks the people in view from frame to frame, and keeps images of their heads."""

import math
from collections import deque

import cv2
import numpy as np

from edge.geometry.camera_image import CameraImage
from edge.throwing.cropping import crop_square
from edge.throwing.expression import MIN_FACE_SIDE_PX, GrayFrame
from edge.throwing.frame_buffer import BUFFER_DURATION_S
from edge.throwing.thrower_detector import ThrowerDetector
from edge.throwing.thrower_track import ThrowerTrack

SEARCH_INTERVAL_S = 1.0
EMPTY_SCENE_SEARCH_INTERVAL_S = 0.3
LOST_TIMEOUT_S = 0.7
# The search is the slowest stage. It is repeated for an unchanged scene only at this interval.
UNCHANGED_SCENE_SEARCH_INTERVAL_S = 3.0
MAX_THUMBNAIL_WIDTH_PX = 160
MAX_UNCHANGED_DIFFERENCE = 16  # intensity levels, in the thumbnail

FACE_BUFFER_DURATION_S = 2.5
FACE_WIDTH_STATURES = 0.095
HEAD_CROP_HALF_SIDE_STATURES = 0.12
# The width is only estimated from the stature, so slightly smaller faces are kept too.
MIN_ESTIMATED_FACE_WIDTH_PX = 0.8 * MIN_FACE_SIDE_PX


class ThrowerTracker:
    """Maintains `tracks`, with one entry for each person who was seen recently.

    Args:
        detector: Runs the models.
        detect_distant: Also search for people who appear small, whenever nobody is in view.
        mark_distance_m: The distance ahead at which the thrower is expected.
    """

    def __init__(
        self, detector: ThrowerDetector, *, detect_distant: bool, mark_distance_m: float
    ) -> None:
        self._mark_distance_m = mark_distance_m
        self._detector = detector
        self._detect_distant = detect_distant
        self._last_search_time_s = -math.inf
        self._searched_thumbnail = np.empty(0)
        self.tracks: list[ThrowerTrack] = []

    def clear_tracks(self) -> None:
        """Drop every track, and search again at the next opportunity."""
        self.tracks = []
        self._last_search_time_s = -math.inf

    def update_poses(self, image: CameraImage, time_s: float) -> None:
        """Add a pose to each track whose person is still near their last position."""
        for track in self.tracks:
            pose = self._detector.estimate_pose(image, track.latest_pose.view)
            if pose is not None:
                track.add_pose(time_s, pose)

    def update_people(self, image: CameraImage, time_s: float) -> None:
        """Drop expired tracks and, if a search is due, start tracks for new people."""
        # A person who was just lost may have thrown, so their track lasts as long as the frames.
        self.tracks = [
            track for track in self.tracks if time_s - track.last_seen_time_s < BUFFER_DURATION_S
        ]
        visible_views = [
            track.latest_pose.view
            for track in self.tracks
            if time_s - track.last_seen_time_s < LOST_TIMEOUT_S
        ]
        interval_s = SEARCH_INTERVAL_S if visible_views else EMPTY_SCENE_SEARCH_INTERVAL_S
        if time_s - self._last_search_time_s < interval_s:
            return
        level = max(math.ceil(math.log2(image.width / MAX_THUMBNAIL_WIDTH_PX)), 0)
        thumbnail = image.pyramid.get_level(level)
        if (
            time_s - self._last_search_time_s < UNCHANGED_SCENE_SEARCH_INTERVAL_S
            and cv2.norm(thumbnail, self._searched_thumbnail, cv2.NORM_INF)
            < MAX_UNCHANGED_DIFFERENCE
        ):
            return
        self._searched_thumbnail = thumbnail.copy()
        self._last_search_time_s = time_s
        new_poses = self._detector.detect_new_people(
            image,
            visible_views,
            detect_distant=self._detect_distant and not visible_views,
            mark_distance_m=self._mark_distance_m,
        )
        self.tracks += [ThrowerTrack(time_s, pose) for pose in new_poses]

    def store_head_crops(self, image: CameraImage, time_s: float) -> None:
        """Append to `head_crops` of each track whose face may be large enough to classify."""
        for track in self.tracks:
            pose = track.latest_pose
            if pose.stature_px * FACE_WIDTH_STATURES <= MIN_ESTIMATED_FACE_WIDTH_PX:
                continue
            half_side_px = HEAD_CROP_HALF_SIDE_STATURES * pose.stature_px
            head_bgr = crop_square(image.bgr, pose.head_px, half_side_px).pixels
            if head_bgr.size:
                head_crop = GrayFrame(time_s, cv2.cvtColor(head_bgr, cv2.COLOR_BGR2GRAY))
                append_face_frame(track.head_crops, head_crop)


def append_face_frame(frames: deque[GrayFrame], frame: GrayFrame) -> None:
    """Append `frame`, and drop the frames from more than FACE_BUFFER_DURATION_S before it."""
    frames.append(frame)
    while frame.time_s - frames[0].time_s > FACE_BUFFER_DURATION_S:
        frames.popleft()
