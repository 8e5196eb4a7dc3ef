"""Estimates the gesture of a detected person, with the estimators of one method."""

from dataclasses import replace
from pathlib import Path

from edge.common.arrays import Array
from edge.geometry.camera_image import CameraImage
from edge.geometry.view import BodyView
from edge.people.anatomy import ArmState
from edge.people.blazepose import load_pose_estimator
from edge.people.body_model import BodyEstimate, BodyModel
from edge.people.depth import DepthImageSensor
from edge.people.detector import MIN_PERSON_SEPARATION, MIN_TRACKING_CONFIDENCE
from edge.pointing.arm_state import ArmStateEstimator, compute_body_features
from edge.pointing.cascade import GaborCascade
from edge.pointing.fusion import (
    Gesture,
    create_skeleton_gesture,
    fuse_estimates,
    is_same_pointing_hand,
)
from edge.pointing.gesture_calibration import read_gesture_calibration
from edge.pointing.method import PointingMethod
from edge.pointing.posture import favor_upright_posture
from edge.pointing.skeleton import SkeletonEstimate, SkeletonEstimator

# To save time, no aim is estimated for an arm that is this certain to be raised, and the cascade
# runs only if an arm is this likely to point at the floor.
CERTAINLY_RAISED_PROBABILITY = 0.97
MIN_CASCADE_AT_FLOOR_PROBABILITY = 0.15
# BlazePose takes most of a frame's time, so the fused method skips it for a certain person whose
# arms are less likely than this to point at the floor. That loses no validation gesture.
MIN_LANDMARKS_AT_FLOOR_PROBABILITY = 0.005
# An estimator that the other does not confirm must be very confident. BlazePose, for example,
# detects a person in about 5% of empty rooms.
MIN_UNCONFIRMED_SKELETON_CONFIDENCE = 0.95
MIN_UNCONFIRMED_WRIST_HEATMAP_PEAK = 0.6
MIN_UNCONFIRMED_BODY_CONFIDENCE = 0.995
# The same where an arm state model, which also reads that confidence, decides on the target.
MIN_CALIBRATED_BODY_CONFIDENCE = 0.97


class GestureEstimator:
    """Holds the gesture models of one method. It keeps no state between frames.

    A directory from release 0.1.0 has no arm state models and no calibration. The arm states then
    come from the body and skeleton models, and the thresholds are fixed.

    Args:
        method: Which estimators to load.
        models_directory: A directory of pointing models.
        body_model: The same directory's body model.

    Raises:
        SetupError: If a model is missing or damaged.
    """

    def __init__(
        self, method: PointingMethod, models_directory: Path, body_model: BodyModel
    ) -> None:
        self._body_model = body_model
        self._cascade: GaborCascade | None = None
        self._skeleton_estimator: SkeletonEstimator | None = None
        # BlazePose comes first, because its weights are briefly resident twice while it loads.
        if method is not PointingMethod.CASCADE:
            self._skeleton_estimator = SkeletonEstimator(models_directory, load_pose_estimator())
        if method is not PointingMethod.SKELETON:
            self._cascade = GaborCascade(models_directory)

        self._calibration = read_gesture_calibration(models_directory)
        self._arm_state_estimator: ArmStateEstimator | None = None
        if self._calibration is not None:
            self._arm_state_estimator = ArmStateEstimator(models_directory)

    @property
    def skeleton_estimator(self) -> SkeletonEstimator | None:
        """None in the cascade method."""
        return self._skeleton_estimator

    def estimate_gesture(
        self, image: CameraImage, detection: BodyEstimate | BodyView, aim_origin: float | None
    ) -> Gesture | None:
        """Return a person's gesture, or None if the detection proves to be false.

        Args:
            image: The frame.
            detection: The body model's estimate, or only a view if that model finds nobody there.
            aim_origin: See `SkeletonEstimator.estimate_skeleton`.
        """
        if isinstance(detection, BodyView):
            skeleton = self._estimate_skeleton(image, detection, aim_origin)
            if skeleton is None or not _is_confident_alone(skeleton):
                return None
            return self._create_skeleton_gesture(skeleton)

        off_floor_probability = detection.arm_state_probabilities[:, ArmState.OFF_FLOOR].max()
        if off_floor_probability > CERTAINLY_RAISED_PROBABILITY:
            return Gesture(detection, aim=None)
        body = self._body_model.refine_with_mirror(image, detection)
        idle_gesture = self._try_create_idle_gesture(detection, body)
        if idle_gesture is not None:
            return idle_gesture
        skeleton = self._estimate_skeleton(image, body.view, aim_origin)
        if self._cascade is None:
            return (
                None
                if skeleton is None
                else self._create_skeleton_gesture(skeleton, (detection, body))
            )
        if skeleton is not None:
            return self._create_fused_gesture(image, detection, body, skeleton)
        if body.confidence < MIN_TRACKING_CONFIDENCE:
            return None
        # A doubtful person is still reported, so that the robot avoids them, but gives no target.
        # That includes anyone whom a loaded skeleton estimator has failed to confirm.
        if self._skeleton_estimator is not None:
            return Gesture(body, aim=None)
        return self._create_cascade_gesture(image, detection, body)

    def _try_create_idle_gesture(
        self, unrefined_body: BodyEstimate, body: BodyEstimate
    ) -> Gesture | None:
        """In the fused method, return a gesture without an aim if landmarks cannot give one."""
        is_fused = self._cascade is not None and self._skeleton_estimator is not None
        if self._arm_state_estimator is None or not is_fused:
            return None
        features = compute_body_features(unrefined_body, body)
        arm_states = self._arm_state_estimator.estimate_from_body(features)
        may_point = arm_states[:, ArmState.AT_FLOOR].max() >= MIN_LANDMARKS_AT_FLOOR_PROBABILITY
        if may_point or body.confidence < MIN_CALIBRATED_BODY_CONFIDENCE:
            return None
        return Gesture(replace(body, arm_state_probabilities=arm_states), aim=None)

    def _estimate_skeleton(
        self, image: CameraImage, view: BodyView, aim_origin: float | None
    ) -> SkeletonEstimate | None:
        if self._skeleton_estimator is None:
            return None
        skeleton = self._skeleton_estimator.estimate_skeleton(image, view, aim_origin)
        if skeleton is None:
            return None
        # The pose estimator may have located a neighboring person instead.
        is_same_person = skeleton.view.measure_separation(view) < MIN_PERSON_SEPARATION
        return skeleton if is_same_person else None

    def _create_skeleton_gesture(
        self, skeleton: SkeletonEstimate, bodies: tuple[BodyEstimate, BodyEstimate] | None = None
    ) -> Gesture:
        """`bodies` are the body model's estimates before and after refinement, if it has any."""
        estimator = self._arm_state_estimator
        if estimator is not None:
            arm_states = estimator.estimate_from_landmarks(skeleton.arm_state_features)
            if bodies is not None:
                _, body = bodies
                fused_states = estimator.estimate_from_both(
                    compute_body_features(*bodies), skeleton.arm_state_features
                )
                # The aim is the skeleton's, so the body model may confirm only the same hand.
                if is_same_pointing_hand(
                    body, replace(skeleton, arm_state_probabilities=fused_states)
                ):
                    arm_states = fused_states
            skeleton = replace(skeleton, arm_state_probabilities=arm_states)
        return self._apply_calibration(create_skeleton_gesture(skeleton), PointingMethod.SKELETON)

    def _create_cascade_gesture(
        self, image: CameraImage, unrefined_body: BodyEstimate, body: BodyEstimate
    ) -> Gesture:
        assert self._cascade is not None
        min_confidence = MIN_UNCONFIRMED_BODY_CONFIDENCE
        if self._arm_state_estimator is not None:
            features = compute_body_features(unrefined_body, body)
            arm_states = self._arm_state_estimator.estimate_from_body(features)
            body = replace(body, arm_state_probabilities=arm_states)
            min_confidence = MIN_CALIBRATED_BODY_CONFIDENCE
        is_confident = body.confidence > min_confidence
        has_aim = is_confident and _may_point_at_floor(body.arm_state_probabilities)
        aim = self._cascade.estimate_aim(image, body) if has_aim else None
        return self._apply_calibration(Gesture(body, aim), PointingMethod.CASCADE)

    def _create_fused_gesture(
        self,
        image: CameraImage,
        unrefined_body: BodyEstimate,
        body: BodyEstimate,
        skeleton: SkeletonEstimate,
    ) -> Gesture:
        assert self._cascade is not None
        arm_states = None
        needs_cascade = _may_point_at_floor(body.arm_state_probabilities)
        if self._arm_state_estimator is not None:
            arm_states = self._arm_state_estimator.estimate_from_both(
                compute_body_features(unrefined_body, body), skeleton.arm_state_features
            )
            needs_cascade = needs_cascade and _may_point_at_floor(arm_states)
        gesture = fuse_estimates(
            body,
            self._cascade.estimate_aim(image, body) if needs_cascade else None,
            skeleton,
            has_depth=_has_depth_at(image, body.view),
            arm_state_probabilities=arm_states,
            far_cascade_weight=self._calibration.far_cascade_weight if self._calibration else 1,
        )
        return self._apply_calibration(gesture, PointingMethod.FUSED)

    def _apply_calibration(self, gesture: Gesture, method: PointingMethod) -> Gesture:
        if self._calibration is None:
            return gesture
        calibration = self._calibration.get_method_calibration(method)
        aim = gesture.aim
        if aim is not None:
            aim = replace(aim, error=aim.error * calibration.error_scale)
        person = favor_upright_posture(gesture.person)
        return Gesture(person, aim, fitted_threshold=calibration.min_at_floor_probability)


def _is_confident_alone(skeleton: SkeletonEstimate) -> bool:
    return bool(
        skeleton.confidence > MIN_UNCONFIRMED_SKELETON_CONFIDENCE
        and skeleton.wrist_heatmap_peaks.max() > MIN_UNCONFIRMED_WRIST_HEATMAP_PEAK
    )


def _may_point_at_floor(arm_state_probabilities: Array) -> bool:
    at_floor_probability = arm_state_probabilities[:, ArmState.AT_FLOOR].sum()
    return bool(at_floor_probability > MIN_CASCADE_AT_FLOOR_PROBABILITY)


def _has_depth_at(image: CameraImage, view: BodyView) -> bool:
    if image.depth_m is None:
        return False
    return DepthImageSensor(image.depth_m, image.camera).measure_neck_distance_m(view) is not None
