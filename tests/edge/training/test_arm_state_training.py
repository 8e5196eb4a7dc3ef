"""The examples, the nets and the calibration of the arm state stage."""

import numpy as np
import pytest
import torch

from edge.common.paths import get_shipped_models_directory
from edge.people.anatomy import ArmState, Side
from edge.people.blazepose import load_pose_estimator
from edge.people.body_model import BodyModel
from edge.people.landmarks import Landmark
from edge.training.arm_state_examples import collect_arm_examples
from edge.training.arm_state_net import train_arm_state_net
from edge.training.backgrounds import generate_backgrounds
from edge.training.compositing import SampleGenerator
from edge.training.gesture_calibration import MAX_THRESHOLD, select_threshold
from tests.support.photo_sprites import label_demo_photo

SAMPLE_COUNT = 6


@pytest.fixture(scope="module")
def positive_examples(tmp_path_factory):
    """Examples of the demo's person, of whom the pointing arm is the left one."""
    sprites = label_demo_photo(tmp_path_factory.mktemp("semaphore"), "G_mp4-0000.jpg")
    generator = SampleGenerator(sprites, generate_backgrounds([], 1, np.random.default_rng(0)))
    body_model = BodyModel(get_shipped_models_directory() / "pointing/body.tflite")
    indices = np.zeros(SAMPLE_COUNT, int)
    return collect_arm_examples(generator, indices, body_model, load_pose_estimator(), seed=0)


def test_positive_photo_labels_only_the_outstretched_arm(positive_examples):
    is_pointing = positive_examples["label"]["arm_states"][:, Side.LEFT] == ArmState.AT_FLOOR
    wrist_offsets = positive_examples["landmark_table"][:, Landmark.LEFT_WRIST, 0]
    assert is_pointing.sum() == SAMPLE_COUNT
    assert wrist_offsets[is_pointing].min() > wrist_offsets[~is_pointing].max()


def test_negative_photos_overrule_what_the_renders_alone_would_teach(positive_examples):
    renders = positive_examples.copy()
    renders["label"]["is_photo"] = False
    renders["label"]["target"] = (1, 0)
    # These resemble the pointing renders in all but one feature.
    is_pointing = renders["label"]["arm_states"][:, Side.LEFT] == ArmState.AT_FLOOR
    negative_photos = positive_examples[is_pointing]
    negative_photos["label"]["arm_states"] = ArmState.IDLE
    negative_photos["body_features"][:, 0] += 1

    def estimate_states(examples):
        model, _ = train_arm_state_net(examples, skeleton_model=None, step_count=80, seed=0)
        features = [renders["body_features"][is_pointing][0], negative_photos["body_features"][0]]
        return model(torch.from_numpy(np.array(features))).argmax(1).tolist()

    assert estimate_states(renders) == [ArmState.AT_FLOOR, ArmState.AT_FLOOR]
    render_state, photo_state = estimate_states(np.concatenate([renders, negative_photos]))
    assert render_state == ArmState.AT_FLOOR != photo_state


@pytest.mark.parametrize(
    ("probabilities", "expected_threshold"),
    [
        ([0] * 1000, 0.5),
        ([0] * 900 + [0.805] * 99 + [0.9], 0.81),
        ([0] * 991 + [0.705] * 9, 0.71),
        ([0.995] * 1000, MAX_THRESHOLD),
        ([], MAX_THRESHOLD),
    ],
    ids=[
        "no_false_target",
        "above_the_common_false_targets",
        "within_sampling_error",
        "capped",
        "no_photos",
    ],
)
def test_select_threshold(probabilities, expected_threshold):
    assert select_threshold(np.array(probabilities), max_rate=0.01) == pytest.approx(
        expected_threshold
    )
