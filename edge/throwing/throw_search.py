"""Detects a throw in a stream of frames, and then follows the thrower's head.

Until an arm makes a stroke, the search only tracks poses, about ten times a second, and buffers
the frames. It then looks for the ball in the buffer.
"""

import logging
import math
from itertools import product

from edge.geometry.camera_image import CameraImage
from edge.throwing.analysis import DetectedThrow, analyze_throw
from edge.throwing.ball_color import BallColor
from edge.throwing.clip import build_clip, remove_duplicate_frames
from edge.throwing.config import ThrowConfig
from edge.throwing.flight_search import FailedSearch, search_flight
from edge.throwing.frame_buffer import BUFFER_DURATION_S, FrameBuffer
from edge.throwing.held_ball import estimate_held_ball_color
from edge.throwing.observations import CameraErrors
from edge.throwing.reasons import NoThrowReason
from edge.throwing.thrower_detector import ThrowerDetector
from edge.throwing.thrower_track import ThrowerTrack
from edge.throwing.thrower_tracker import ThrowerTracker
from edge.throwing.triggers import detect_departure_time_s, detect_stroke_time_s

logger = logging.getLogger(__name__)

# Slightly under a tenth of a second, so that it selects every third frame at 30 Hz despite jitter.
POSE_INTERVAL_S = 0.095
REACTION_POSE_INTERVAL_S = 2 * POSE_INTERVAL_S
# A stroke is analyzed with the frames from this long before it to this long after it.
TIME_BEFORE_STROKE_S = 0.7
TIME_AFTER_STROKE_S = 0.75
# The search for the next stroke starts this long after an analyzed one.
STROKE_HOLDOFF_S = 0.1
# A shorter flight would give a poor fit, so it is analyzed again when more frames have arrived.
MIN_TIME_AFTER_RELEASE_S = 0.5
MIN_CLIP_FRAME_COUNT = 5


class ThrowSearch:
    """Searches for one throw. The keyword arguments are those of `ThrowReader.watch`.

    Attributes:
        throw: The detected throw, or None so far.
        ball_color: The color that is tried first: given, or that of a ball that was held up.
        reason: Why no throw has been detected so far.
        failed_search: The search for a flight that got farthest, to which `reason` refers.
    """

    def __init__(
        self,
        detector: ThrowerDetector,
        config: ThrowConfig,
        *,
        ball_color: BallColor | None,
        detect_distant: bool,
        camera_errors: CameraErrors,
    ) -> None:
        required_color = BallColor.from_hex(config.ball_colour) if config.ball_colour else None
        self.throw: DetectedThrow | None = None
        self.ball_color = ball_color or required_color
        self.reason = NoThrowReason.NO_THROWER
        self.failed_search: FailedSearch | None = None
        self._is_color_required = self.ball_color is not None and self.ball_color == required_color
        self._camera_errors = camera_errors
        self._detector = detector
        self._layout = config.layout
        self._tracker = ThrowerTracker(
            detector, detect_distant=detect_distant, mark_distance_m=config.layout.camera_distance_m
        )
        self._buffer = FrameBuffer()
        self._frame_shape: tuple[int, ...] = ()
        self._frame_time_s = -math.inf
        self._last_pose_time_s = -math.inf

    def add_frame(self, image: CameraImage, *, index: int, time_s: float) -> None:
        """Process the frame with the given index in the video. `time_s` must increase."""
        self._frame_time_s = time_s
        if self.throw is None:
            self._search_for_throw(image, index)
        else:
            self._track_reaction(image, self.throw.thrower)

    def analyze_remaining_strokes(self) -> None:
        """Analyze the strokes that were waiting for more frames, as the video has ended."""
        while self.throw is None and self._analyze_pending_strokes(has_video_ended=True):
            pass

    def _search_for_throw(self, image: CameraImage, frame_index: int) -> None:
        time_s = self._frame_time_s
        if image.bgr.shape != self._frame_shape:
            # A live camera switches to its full resolution, which invalidates pixel coordinates.
            self._frame_shape = image.bgr.shape
            self._tracker.clear_tracks()
            self._buffer.frames.clear()

        is_pose_due = time_s - self._last_pose_time_s >= POSE_INTERVAL_S
        if is_pose_due:
            self._last_pose_time_s = time_s
            self._tracker.update_poses(image, time_s)
            self._tracker.update_people(image, time_s)
            self._update_ball_color_and_reason(image)
        self._tracker.store_head_crops(image, time_s)

        tracks = self._tracker.tracks
        min_stature_px = min((track.latest_pose.stature_px for track in tracks), default=None)
        self._buffer.add_frame(
            image, index=frame_index, time_s=time_s, min_stature_px=min_stature_px
        )
        # A color that is only tried first may be wrong, so any motion is a trigger too.
        is_color_optional = self.ball_color is not None and not self._is_color_required
        colors = (self.ball_color, None) if is_color_optional else (self.ball_color,)
        for track, color in product(tracks, colors):
            if track.pending_stroke_time_s is None:
                track.pending_stroke_time_s = detect_departure_time_s(track, self._buffer, color)
        if is_pose_due:
            self._analyze_pending_strokes(has_video_ended=False)

    def _track_reaction(self, image: CameraImage, thrower: ThrowerTrack) -> None:
        time_s = self._frame_time_s
        if time_s - self._last_pose_time_s >= REACTION_POSE_INTERVAL_S:
            self._last_pose_time_s = time_s
            # Only the thrower's head matters now, and only if it is large enough to classify.
            self._tracker.tracks = [thrower] if thrower.head_crops else []
            self._tracker.update_poses(image, time_s)
        self._tracker.store_head_crops(image, time_s)

    def _update_ball_color_and_reason(self, image: CameraImage) -> None:
        for track in self._tracker.tracks:
            if self.ball_color is None:
                self.ball_color = estimate_held_ball_color(image.bgr, self._frame_time_s, track)
            if self.reason is NoThrowReason.NO_THROWER:
                self.reason = NoThrowReason.NO_SWING

    def _analyze_pending_strokes(self, *, has_video_ended: bool) -> bool:
        """Analyze each person's next stroke whose frames have all arrived, until one is a throw.

        Returns:
            Whether any stroke was analyzed.
        """
        has_analyzed = False
        for track in self._tracker.tracks:
            stroke_time_s = self._update_pending_stroke(track)
            if stroke_time_s is None:
                continue
            if not has_video_ended and self._frame_time_s < stroke_time_s + TIME_AFTER_STROKE_S:
                continue
            has_analyzed = True
            track.analyzed_until_s = stroke_time_s + STROKE_HOLDOFF_S
            throw = self._analyze_stroke(track, stroke_time_s)
            if throw is None:
                logger.debug("no flight follows the stroke at time_s=%.2f", stroke_time_s)
                continue
            time_after_release_s = self._frame_time_s - throw.release_time_s
            if not has_video_ended and time_after_release_s < MIN_TIME_AFTER_RELEASE_S:
                track.analyzed_until_s = -math.inf
                track.pending_stroke_time_s = throw.release_time_s
                continue
            logger.info("detected a throw at time_s=%.2f", throw.release_time_s)
            self.throw = throw
            self._buffer.frames.clear()
            break
        return has_analyzed

    def _analyze_stroke(self, track: ThrowerTrack, stroke_time_s: float) -> DetectedThrow | None:
        frames = self._buffer.get_frames_since(stroke_time_s - TIME_BEFORE_STROKE_S)
        frames = remove_duplicate_frames(frames)
        if len(frames) < MIN_CLIP_FRAME_COUNT:
            return None
        clip = build_clip(frames, track)
        result = search_flight(clip, self.ball_color, is_color_required=self._is_color_required)
        if isinstance(result, FailedSearch):
            if result.reason.stage_index > self.reason.stage_index:
                self.reason = result.reason
                self.failed_search = result
            return None
        return analyze_throw(
            clip,
            result,
            thrower=track,
            layout=self._layout,
            camera_errors=self._camera_errors,
            detector=self._detector,
        )

    def _update_pending_stroke(self, track: ThrowerTrack) -> float | None:
        """Return the time of the stroke to analyze next. A faster later one does not replace it."""
        pending_time_s = track.pending_stroke_time_s
        if pending_time_s is None or pending_time_s < track.analyzed_until_s:
            # The frames before an earlier stroke would no longer be in the buffer.
            start_time_s = self._frame_time_s - BUFFER_DURATION_S + TIME_BEFORE_STROKE_S
            track.pending_stroke_time_s = detect_stroke_time_s(
                track, start_time_s, self._layout.view_deg
            )
        return track.pending_stroke_time_s
