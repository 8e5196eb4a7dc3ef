"""The arm state models, which decide whether an arm points at the floor.

The skeleton model has seen only rendered people, and takes many real arms that swing or carry
something for pointing ones. These models read its inputs and the body model's outputs, and are
trained on photos of real people too. Each describes the left arm; for the right arm it reads the
mirrored person.
"""

from pathlib import Path

import numpy as np

from edge.common.arrays import Array
from edge.inference.activations import apply_softmax
from edge.inference.runtime import TFLiteModel
from edge.people.anatomy import ARM_JOINTS, MIRROR_U, MIRRORED_JOINTS, Joint, Side
from edge.people.body_model import BodyEstimate
from edge.pointing.skeleton_features import ARM_SEGMENT_SCALES, MAX_FEATURE

# The first reads the body model alone. The second reads the pose landmarks too.
BODY_ARM_STATE_MODEL_NAME = "arm_state_body"
FUSED_ARM_STATE_MODEL_NAME = "arm_state_fused"

# The length of a row of `compute_body_features`.
BODY_FEATURE_COUNT = 63
# Added to a probability before its logarithm is taken.
MIN_PROBABILITY = 1e-4
# The weights of three estimates in a geometric mean: from both inputs, from the body model alone
# and from the landmarks alone. On validation photos, it separates gestures better than any one.
ENSEMBLE_WEIGHTS = np.array([0.5, 0.3, 0.2])
_LEFT_ARM_ROWS = np.array(ARM_JOINTS[Side.LEFT])


class ArmStateModel:
    """Runs one of the two arm state models, whose .tflite file is at `model_path`."""

    def __init__(self, model_path: Path) -> None:
        self._model = TFLiteModel(model_path)

    def estimate_probabilities(self, features: Array) -> Array:
        """Return the probability of each `ArmState`, for each row of `features`.

        A row is that of `compute_body_features`, followed for the fused model by that of
        `build_arm_state_features`.
        """
        (logits,) = self._model.run_each(features)
        return apply_softmax(logits.reshape(len(features), -1))


class ArmStateEstimator:
    """Runs the arm state models of `models_directory`.

    Each method takes features with a row for each `Side`, and returns a row of `ArmState`
    probabilities for each.
    """

    def __init__(self, models_directory: Path) -> None:
        self._body_model = ArmStateModel(models_directory / f"{BODY_ARM_STATE_MODEL_NAME}.tflite")
        self._fused_model = ArmStateModel(models_directory / f"{FUSED_ARM_STATE_MODEL_NAME}.tflite")

    def estimate_from_body(self, body_features: Array) -> Array:
        """Read the result of `compute_body_features`."""
        return self._body_model.estimate_probabilities(body_features)

    def estimate_from_landmarks(self, landmark_features: Array) -> Array:
        """Read `SkeletonEstimate.arm_state_features`. As in training, zeros replace the body's."""
        body_features = np.zeros((len(Side), BODY_FEATURE_COUNT), np.float32)
        return self._fused_model.estimate_probabilities(
            np.hstack([body_features, landmark_features])
        )

    def estimate_from_both(self, body_features: Array, landmark_features: Array) -> Array:
        """Combine the estimates from both kinds of feature together and from each alone."""
        estimates = [
            self._fused_model.estimate_probabilities(np.hstack([body_features, landmark_features])),
            self.estimate_from_body(body_features),
            self.estimate_from_landmarks(landmark_features),
        ]
        log_estimates = np.log(np.stack(estimates, axis=-1) + MIN_PROBABILITY)
        return apply_softmax(log_estimates @ ENSEMBLE_WEIGHTS)


def compute_body_features(body: BodyEstimate, refined_body: BodyEstimate) -> Array:
    """Return the body model's outputs as float32 features, with a row for each `Side`.

    The offsets and scales bring each feature to about -1 to 1. The trained models depend on them
    and on the order.

    Args:
        body: The body model's estimate.
        refined_body: The result of `BodyModel.refine_with_mirror` for `body`. The two differ most
            where the model is unreliable.
    """
    disagreements = np.sqrt(np.linalg.norm(refined_body.joints - body.joints, axis=1))
    state_disagreements = np.abs(
        refined_body.arm_state_probabilities - body.arm_state_probabilities
    )
    log_states = np.log(refined_body.arm_state_probabilities + MIN_PROBABILITY)
    rows = []
    for side in Side:
        joint_order = np.arange(len(Joint)) if side is Side.LEFT else MIRRORED_JOINTS
        axis_signs = 1 if side is Side.LEFT else MIRROR_U
        joints = refined_body.joints[joint_order] * axis_signs
        arm_joints = joints[_LEFT_ARM_ROWS]
        pointing_arm_offsets = refined_body.pointing_arm_joints * axis_signs - arm_joints
        feature_groups = [
            3 * joints[Joint.EYES :],
            np.diff(arm_joints, axis=0) * ARM_SEGMENT_SCALES,
            4 * np.sqrt(np.linalg.norm(pointing_arm_offsets, axis=1)) - 1,
            8 * disagreements[joint_order] - 1,
            0.3 * log_states[[side, side.opposite]] + 1,
            4 * state_disagreements[[side, side.opposite]],
            refined_body.head_direction * axis_signs,
            refined_body.target * axis_signs,
            np.log(refined_body.target_error) + 1.5,
            0.3 * np.log(1 - refined_body.confidence + MIN_PROBABILITY) + 2,
            0.3 * np.log(refined_body.turned_away_probability + MIN_PROBABILITY) + 1,
        ]
        rows.append(np.concatenate(feature_groups, axis=None, dtype=np.float32))
    return np.array(rows).clip(-MAX_FEATURE, MAX_FEATURE)
