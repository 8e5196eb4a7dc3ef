"""Rebuilds the strategy model of the console's assist scene, in about a minute.

The task has two steps, in either order: reaching to the left and reaching to the right. The frame
classifier is trained from scratch on the demo's room, and is of no use anywhere else.
Usage: python -m bench.demo_assist_model
"""

from itertools import pairwise

import numpy as np
import torch
from torch import nn

from edge.common.arrays import Array
from edge.inference.activations import apply_softmax
from edge.sim.live_world import ARM_HOLD_S
from edge.sim.render.room import RoomRenderer
from edge.sim.scenes import (
    ASSIST_MODEL_DIRECTORY,
    PLAYGROUND_STRATEGY_CONFIG,
    Scene,
    ScenePerson,
    build_demo_room,
    build_scene_people,
)
from edge.sim.world.world import World
from edge.sim.world_camera import WorldCamera, take_snapshot
from edge.strategy.frames import FRAME_SIZE_PX, resize_frame
from edge.strategy.model_files import FRAME_CLASSIFIER_FILE_NAME
from edge.training.export import export_model
from edge.training.fitting import fit_model
from edge.training.layers import Conv, to_input_tensor
from edge.training.strategy.history_net import train_history_net
from edge.training.throwing.nets import predict_logits

SUB_TASKS = ["waiting", "reaching left", "reaching right"]
# The side of each sub-task's target, positive to the robot's left. There is none for waiting.
TARGET_SIDES = (0, 1, -1)
# In the order of the strategies in PLAYGROUND_STRATEGY_CONFIG.
SUB_TASK_ORDERS = ((0, 1, 0, 2), (0, 2, 0, 1))
# The lower and the upper bounds, as (ahead, left).
PERSON_RANGE_M = ((2.8, -0.5), (3.4, 0.5))
TARGET_OFFSET_RANGE_M = ((-1.0, 1.2), (-0.2, 2.2))
FRAMES_PER_SUB_TASK = 300
CHANNEL_COUNTS = (3, 8, 16, 16, 16)
STEP_COUNT = 500
BATCH_SIZE = 32
EPISODES_PER_STRATEGY = 6
WAITING_FRAME_RANGE = (0, 8)
REACHING_FRAME_RANGE = (20, 40)


def render_frames(side: int, rng: np.random.Generator) -> list[Array]:
    """Return the frame classifier's inputs for a person at random positions."""
    room = build_demo_room()
    camera = WorldCamera(RoomRenderer(room), is_mount_exact=True)
    frames = []
    for _ in range(FRAMES_PER_SUB_TASK):
        position = rng.uniform(*PERSON_RANGE_M)
        target = position + rng.uniform(*TARGET_OFFSET_RANGE_M) * (1, side)
        scene = Scene(people=(ScenePerson(tuple(position), tuple(target) if side else None),))
        world = World(room=room, people=build_scene_people(scene), robot_pose=scene.start_pose)
        world.time_s = ARM_HOLD_S + rng.random()
        frames.append(resize_frame(camera.render_frame(take_snapshot(world), 0).bgr))
    return frames


def train_frame_classifier(frames: Array, labels: Array, rng: np.random.Generator) -> nn.Module:
    layers = [Conv(*counts, stride=2) for counts in pairwise(CHANNEL_COUNTS)]
    side_px = FRAME_SIZE_PX >> len(layers)
    head = Conv(
        CHANNEL_COUNTS[-1], len(SUB_TASKS), (side_px, side_px), has_batch_norm=False, has_relu=False
    )
    model = nn.Sequential(*layers, head)

    def compute_loss(_step: int) -> torch.Tensor:
        indices = rng.integers(len(frames), size=BATCH_SIZE)
        logits = model(to_input_tensor(frames[indices])).flatten(1)
        return nn.functional.cross_entropy(logits, torch.from_numpy(labels[indices]))

    fit_model(model, compute_loss, STEP_COUNT, description="frame classifier")
    return model


def sample_episode(order: tuple[int, ...], probabilities: Array, rng: np.random.Generator) -> Array:
    """Join random rows of `probabilities`, whose shape is (true sub-task, frame, sub-task)."""
    frame_counts = [
        rng.integers(*REACHING_FRAME_RANGE if TARGET_SIDES[index] else WAITING_FRAME_RANGE)
        for index in order
    ]
    indices = np.repeat(order, frame_counts)
    return probabilities[indices, rng.integers(FRAMES_PER_SUB_TASK, size=len(indices))]


def write_model() -> None:
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    frames = np.concatenate([render_frames(side, rng) for side in TARGET_SIDES])
    labels = np.arange(len(SUB_TASKS)).repeat(FRAMES_PER_SUB_TASK)
    model = train_frame_classifier(frames, labels, rng)
    export_model(model, frames[::10], ASSIST_MODEL_DIRECTORY / FRAME_CLASSIFIER_FILE_NAME)
    logits = predict_logits(model, frames).reshape(len(SUB_TASKS), FRAMES_PER_SUB_TASK, -1)
    train_history_net(
        episodes=[
            sample_episode(order, apply_softmax(logits), rng)
            for order in SUB_TASK_ORDERS * EPISODES_PER_STRATEGY
        ],
        episode_strategies=[*PLAYGROUND_STRATEGY_CONFIG.places] * EPISODES_PER_STRATEGY,
        sub_tasks=SUB_TASKS,
        output_directory=ASSIST_MODEL_DIRECTORY,
        seed=0,
    )


if __name__ == "__main__":
    write_model()
