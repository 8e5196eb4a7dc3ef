"""Reads a throw from a stream of frames: detects it, waits for the reaction, and classifies it."""

import math
from collections import deque
from pathlib import Path

import cv2

from edge.common import paths
from edge.common.arguments import TimestampChecker, check_color_image, check_depth_image, check_type
from edge.common.arrays import Array
from edge.geometry.camera import CameraModel
from edge.geometry.camera_image import CameraImage
from edge.people.blazepose import load_pose_estimator
from edge.people.detector import PersonDetector
from edge.throwing.analysis import DetectedThrow
from edge.throwing.arguments import check_throw_config
from edge.throwing.ball_color import BallColor
from edge.throwing.ballistics import estimate_flight
from edge.throwing.classifier import ThrowClassifier
from edge.throwing.config import ThrowConfig
from edge.throwing.expression import (
    EXPRESSION_MODEL_FILE_NAME,
    REACTION_TIMES_S,
    ExpressionModel,
    FaceDetector,
    GrayFrame,
)
from edge.throwing.features import extract_features
from edge.throwing.flight_search import FailedSearch
from edge.throwing.observations import CameraErrors
from edge.throwing.reading import ThrowReading
from edge.throwing.reasons import NoThrowReason
from edge.throwing.throw_search import ThrowSearch
from edge.throwing.thrower_detector import ThrowerDetector
from edge.throwing.thrower_tracker import append_face_frame

__all__ = ["ThrowReader", "ThrowReading", "ThrowWatcher"]

MAX_FRAME_RATE_HZ = 125  # faster frames are skipped
FRAME_TIME_TOLERANCE_S = 0.01
MAX_FACE_FRAME_SIDE_PX = 480  # the shorter side of the second camera's frames is reduced to this


class ThrowReader:
    """Loads the models once, and creates a watcher for each throw. It is not thread-safe.

    Args:
        config: The `[throw]` settings. None selects the defaults.

    Raises:
        SetupError: The pose models of `yonder setup` are missing, or a model cannot be loaded.
        InputError: A setting is invalid, or `config.models` does not know `config.person`.
    """

    def __init__(self, config: ThrowConfig | None = None) -> None:
        self.config = ThrowConfig() if config is None else check_throw_config(config)
        pointing_directory = paths.get_shipped_models_directory() / "pointing"
        throwing_directory = paths.get_shipped_models_directory() / "throwing"
        # The throw models are trained on features that depend on this body model's views.
        body_model_path = paths.get_shipped_models_directory() / "pointing_0_1_0/body.tflite"
        self.thrower_detector = ThrowerDetector(
            PersonDetector(pointing_directory, body_model_path), load_pose_estimator()
        )
        self.face_detector = FaceDetector()
        # Training on recorded throws does not produce an expression model.
        self.expression_model = ExpressionModel(throwing_directory / EXPRESSION_MODEL_FILE_NAME)
        self.classifier = ThrowClassifier(Path(self.config.models or throwing_directory))
        self.prior_counts = self.classifier.manifest.get_prior_counts(
            self.config.prior, self.config.person
        )

    def watch(
        self,
        camera: CameraModel,
        ball_color: BallColor | None = None,
        *,
        detect_distant: bool = False,
        camera_errors: CameraErrors | None = None,
    ) -> "ThrowWatcher":
        """Return a watcher for one throw.

        Args:
            camera: The camera that supplies the frames.
            ball_color: A color to try first. A ball of another color is found too, unless this
                is None and the config has a `ball_colour`.
            detect_distant: Also find people who appear small. The first frames then take longer.
            camera_errors: The uncertainty of `camera`. The default is that of a measured one.
        """
        check_type("camera", camera, CameraModel)
        check_type("detect_distant", detect_distant, bool)
        if ball_color is not None:
            check_type("ball_color", ball_color, BallColor)
        camera_errors = CameraErrors() if camera_errors is None else camera_errors
        check_type("camera_errors", camera_errors, CameraErrors)
        search = ThrowSearch(
            self.thrower_detector,
            self.config,
            ball_color=ball_color,
            detect_distant=detect_distant,
            camera_errors=camera_errors,
        )
        return ThrowWatcher(self, camera, search)

    def classify_throw(self, throw: DetectedThrow, face_frames: list[GrayFrame]) -> ThrowReading:
        """Classify `throw`, with the reaction from `face_frames` if a face is found in them."""
        layout = self.config.layout
        faces = self.face_detector.crop_reaction_faces(face_frames, throw.release_time_s)
        reaction_logits = None
        if faces:
            reaction_logits = self.expression_model.compute_reaction_logits(
                faces, throw.release_time_s
            )
        flight = estimate_flight(throw.observations, layout, self.config.layout_error_m)
        features = extract_features(
            ball_directions=throw.ball_directions,
            camera_height_m=throw.observations.camera.height_m,
            landing_points=flight.landing_points,
            layout=layout,
            reaction_logits=reaction_logits,
        )
        prediction = self.classifier.classify_throw(features, layout, self.prior_counts)
        return ThrowReading(
            throw=throw, flight=flight, features=features, prediction=prediction, faces=faces
        )


class ThrowWatcher:
    """Takes frames until one throw has been read. Create it with `ThrowReader.watch`."""

    def __init__(self, reader: ThrowReader, camera: CameraModel, search: ThrowSearch) -> None:
        self._reader = reader
        self._camera = camera
        self._search = search
        self._face_camera_frames: deque[GrayFrame] = deque()
        self._timestamp_checker = TimestampChecker()
        self._face_timestamp_checker = TimestampChecker()
        self._frame_index = -1
        self._frame_time_s = -math.inf

    @property
    def has_detected_throw(self) -> bool:
        """Whether the ball has flown, so that only the reaction window remains."""
        return self._search.throw is not None

    @property
    def ball_color(self) -> BallColor | None:
        """The color that is tried first: given, or that of a ball that was held up."""
        return self._search.ball_color

    @property
    def reason(self) -> NoThrowReason:
        """Why no throw has been detected so far."""
        return self._search.reason

    @property
    def failed_search(self) -> FailedSearch | None:
        """The search for a flight that got farthest, to which `reason` refers."""
        return self._search.failed_search

    def add_face_frame(self, bgr: Array, time_s: float) -> None:
        """Store a frame of a second camera, whose largest face is taken as the thrower's.

        `time_s` uses the clock of `update`. Another thread may call this method.
        """
        check_color_image(bgr)
        time_s = self._face_timestamp_checker.check_time(time_s)
        scale = min(MAX_FACE_FRAME_SIDE_PX / min(bgr.shape[:2]), 1)
        gray = cv2.resize(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), None, fx=scale, fy=scale)
        append_face_frame(self._face_camera_frames, GrayFrame(time_s, gray))

    def update(
        self, bgr: Array, time_s: float, depth_m: Array | None = None
    ) -> ThrowReading | None:
        """Process the next frame.

        Args:
            bgr: A uint8 image of shape (height, width, 3), at the camera's full resolution.
            time_s: Its capture time in seconds, from any origin.
            depth_m: A depth image that is aligned to `bgr`, in meters.

        Returns:
            None until the reaction window ends, 1.3 s after the release; then the reading.

        Raises:
            InputError: An argument has the wrong type, shape or unit, or `time_s` decreases.
        """
        check_color_image(bgr)
        if depth_m is not None:
            check_depth_image(depth_m, bgr.shape[:2])
        time_s = self._timestamp_checker.check_time(time_s)
        self._frame_index += 1
        if time_s - self._frame_time_s < 1 / MAX_FRAME_RATE_HZ:
            return None
        self._frame_time_s = time_s
        image = CameraImage(bgr, self._camera, depth_m)
        self._search.add_frame(image, index=self._frame_index, time_s=time_s)
        throw = self._search.throw
        if throw is None:
            return None
        reaction_end_time_s = throw.release_time_s + REACTION_TIMES_S[-1]
        return self.finish() if time_s >= reaction_end_time_s - FRAME_TIME_TOLERANCE_S else None

    def finish(self) -> ThrowReading | None:
        """Return the reading from the frames so far, or None. Call it when the video has ended."""
        self._search.analyze_remaining_strokes()
        throw = self._search.throw
        if throw is None:
            return None
        # deque.copy() is atomic, whereas iterating fails if add_face_frame runs at the same time.
        face_frames = (self._face_camera_frames or throw.thrower.head_crops).copy()
        return self._reader.classify_throw(throw, list(face_frames))
