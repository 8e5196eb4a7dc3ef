"""The fixed room and scenes of the demo and of the console's playground."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np

from edge.commands import Command
from edge.config import StrategyConfig
from edge.people.anatomy import Side
from edge.sim.world import furniture
from edge.sim.world.appearance import Appearance, sample_appearance
from edge.sim.world.gesture import AimingStyle, Gesture
from edge.sim.world.layouts import build_facing_pose
from edge.sim.world.person import Person
from edge.sim.world.room import Room
from edge.throwing.config import ThrowConfig, ZoneName
from firmware_bridge.geometry import Point, Pose

# `bench.demo_assist_model` writes it.
ASSIST_MODEL_DIRECTORY = Path(__file__).parent / "assets/assist-model"
ROOM_DECOR_SEED = 4
START_POSE = Pose(1.5, 3.0, 0)
APPEARANCE_SEEDS = (2, 5)
STROLLING_SPEED_MPS = 0.4
CAREFUL_STYLE = AimingStyle(
    is_casual=False,
    ray_origin=0.6,
    bias_rad=(0, 0),
    aim_std_rad=0,
    elbow_flexion_rad=0.1,
    dominant_side=Side.RIGHT,
    max_crossing_rad=0,
    gaze_fraction=0.6,
    torso_fraction=0.15,
    raise_duration_s=0.5,
)


class ScenePerson(NamedTuple):
    """Where somebody stands, and the spot at which they point, if any."""

    position: Point
    target: Point | None = None


@dataclass(frozen=True, kw_only=True)
class Scene:
    """Positions are in the frame of `start_pose`, which is the robot's pose in the room.

    Attributes:
        people: The user is the first.
        arrival_command: A second command, which follows once the robot has arrived.
        route: Where the user walks once the robot moves.
    """

    people: tuple[ScenePerson, ...]
    command: Command = Command.GO
    arrival_command: Command | None = None
    route: tuple[Point, ...] = ()
    start_pose: Pose = START_POSE


DEMO_SCENE = Scene(people=(ScenePerson((3.0, 0.4), (2.2, -0.9)),))
# By the title of each one's button.
PLAYGROUND_SCENES = {
    "Point left": DEMO_SCENE,
    "Point right": Scene(people=(ScenePerson((3.0, -0.4), (2.2, 0.9)),)),
    "Point far": Scene(people=(ScenePerson((3.2, 0.5), (2.2, -1.7)),)),
    "Arms down": Scene(people=(ScenePerson((3.0, 0)),)),
    "Two point": Scene(
        people=(ScenePerson((3.2, 0.7), (2.4, 1.9)), ScenePerson((3.4, -0.7), (2.6, -1.9)))
    ),
    "Come here": Scene(people=(ScenePerson((3.4, 0.6)),), command=Command.COME),
    "There and back": Scene(
        people=(ScenePerson((3.0, 0.4), (1.6, -0.6)),), arrival_command=Command.BACK
    ),
    "Follow me": Scene(
        people=(ScenePerson((2.4, 0)),),
        command=Command.FOLLOW,
        route=((3.6, 0.3), (3.8, 1.7), (1.5, 1.8), (0.3, 0.5)),
    ),
    "Throw a ball": Scene(people=(ScenePerson((4.0, 0)),), command=Command.WATCH),
    "Assist me": Scene(people=(ScenePerson((3.1, 0), (2.5, 1.8)),), command=Command.ASSIST),
}
# The destination for each zone, laid out on the floor as the thrower sees the grid.
PLAYGROUND_THROW_CONFIG = ThrowConfig(
    places={
        zone: (1.0 + 0.5 * (index // 3), 0.8 * (index % 3 - 1))
        for index, zone in enumerate(get_args(ZoneName))
    }
)
# The user reaches to one side and then to the other, where the robot goes to wait for them.
PLAYGROUND_STRATEGY_CONFIG = StrategyConfig(
    model=str(ASSIST_MODEL_DIRECTORY),
    wait_s=15,
    places={"left first": (1.6, -1.0), "right first": (1.6, 1.0)},
)


def build_demo_room() -> Room:
    """Return a living room whose furniture stands along the walls."""
    rng = np.random.default_rng(ROOM_DECOR_SEED)
    pieces = (
        (furniture.build_sofa, (6.55, 1.6), 2),
        (furniture.build_floor_lamp, (6.75, 0.3), 2),
        (furniture.build_cabinet, (6.75, 5.2), 2),
        (furniture.build_table, (4.6, 0.42), 1),
        (furniture.build_chair, (3.6, 0.3), 1),
        (furniture.build_armchair, (1.0, 5.55), 3),
    )
    boxes = [
        box
        for build_piece, center, quarter_turn_count in pieces
        for box in furniture.position_piece(build_piece(rng), center, quarter_turn_count)
    ]
    return Room(length_m=7, width_m=6, boxes=tuple(boxes), decor_seed=ROOM_DECOR_SEED)


def build_scene_people(scene: Scene) -> list[Person]:
    """Return the people, who face the robot and start to raise their arms at time 0."""
    people = []
    for index, (position, target) in enumerate(scene.people):
        pose = build_facing_pose(scene.start_pose.to_world(position), scene.start_pose.point)
        person = Person(_get_appearance(index), pose, STROLLING_SPEED_MPS)
        if target:
            person.gesture = Gesture(
                style=CAREFUL_STYLE,
                pose=pose,
                stature_m=person.stature_m,
                target=scene.start_pose.to_world(target),
                start_time_s=0,
                rng=np.random.default_rng(0),
            )
        people.append(person)
    return people


@cache
def _get_appearance(index: int) -> Appearance:
    return sample_appearance(np.random.default_rng(APPEARANCE_SEEDS[index]))
