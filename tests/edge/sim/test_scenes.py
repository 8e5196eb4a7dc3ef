"""The scenes of the console's demo."""

import re
from pathlib import Path

import numpy as np

from edge import console
from edge.sim.live_world import ARM_HOLD_S
from edge.sim.render.room import RoomRenderer
from edge.sim.scenes import (
    PLAYGROUND_SCENES,
    PLAYGROUND_STRATEGY_CONFIG,
    build_demo_room,
    build_scene_people,
)
from edge.sim.world.world import World
from edge.sim.world_camera import WorldCamera, take_snapshot
from edge.strategy.recogniser import StrategyModel


def test_each_command_button_has_a_scene():
    page = (Path(console.__file__).parent / "page/index.html").read_text()
    scenes = PLAYGROUND_SCENES.values()
    commands = {command for scene in scenes for command in (scene.command, scene.arrival_command)}
    assert set(re.findall(r'data-command="(\w+)"', page)) <= commands


def test_assist_scene_gives_a_confident_strategy():
    scene = PLAYGROUND_SCENES["Assist me"]
    room = build_demo_room()
    world = World(room=room, people=build_scene_people(scene), robot_pose=scene.start_pose)
    camera = WorldCamera(RoomRenderer(room), is_mount_exact=True)
    episode = StrategyModel(PLAYGROUND_STRATEGY_CONFIG.model).episode()
    for time_s in np.arange(1, ARM_HOLD_S, 0.2).tolist():
        world.time_s = time_s
        frame = camera.render_frame(take_snapshot(world), world.time_s)
        probabilities = episode.see(frame.bgr, frame.time_s)
    assert probabilities["left first"] > PLAYGROUND_STRATEGY_CONFIG.confidence
