"""The simulated world's geometry: rays, contacts, gestures and layouts."""

import math

import numpy as np
import pytest

from edge.people.anatomy import Side
from edge.sim.episode_options import Scenario
from edge.sim.episodes.runner import LAYOUT_SAMPLERS
from edge.sim.range_sensors import SONAR_MAX_RANGE_M, RangeSensors
from edge.sim.world import skeleton
from edge.sim.world.appearance import sample_appearance
from edge.sim.world.layouts import LayoutSampler
from edge.sim.world.person import Person
from edge.sim.world.room import Box, Room
from edge.sim.world.skeleton import ArmAim, Bone, Physique, Posture
from edge.sim.world.world import ContactKind, World
from firmware_bridge.geometry import Pose

GRAY = (128, 128, 128)
CARTON = Box((3, 1.5, 0), (3.5, 2.5, 0.4), GRAY)
TABLE_TOP = Box((3, 1.5, 0.7), (3.5, 2.5, 0.75), GRAY)
APPEARANCE = sample_appearance(np.random.default_rng(0))
STEP_S = 0.04


def build_world(boxes=(), person_poses=()):
    return World(
        room=Room(length_m=6, width_m=4, boxes=boxes),
        people=[Person(APPEARANCE, pose) for pose in person_poses],
        robot_pose=Pose(1, 2, 0),
    )


def drive_straight(world, duration_s):
    for _ in range(round(duration_s / STEP_S)):
        world.advance(STEP_S, world.robot_pose.advance(0.3 * STEP_S, 0))


@pytest.mark.parametrize(("box", "expected_ahead_m"), [(CARTON, 2), (TABLE_TOP, 5)])
def test_rays_end_at_walls_and_at_boxes_of_their_height(box, expected_ahead_m):
    ranges_m = build_world((box,)).cast_rays((1, 2), 0.18, np.radians([0, 90, 180]))
    assert ranges_m == pytest.approx([expected_ahead_m, 2, 1])


def test_lidar_sees_both_legs_with_noise_and_dropouts():
    world = build_world(person_poses=[Pose(2, 2, math.pi)])
    sensors = RangeSensors(world, np.random.default_rng(0))
    angles_rad = np.radians(np.arange(-30, 30, 0.1))
    ranges_m = sensors.measure_lidar_ranges_m(world.robot_pose, angles_rad)
    is_leg = (ranges_m > 0.8) & (ranges_m < 1.2)
    assert is_leg[angles_rad > 0.03].any() and is_leg[angles_rad < -0.03].any()
    assert 0.02 < (ranges_m == 0).mean() < 0.1
    is_far_wall = ranges_m > 4.9
    wall_errors_m = (ranges_m * np.cos(angles_rad) - 5)[is_far_wall & (np.abs(angles_rad) < 0.35)]
    assert 0.01 < wall_errors_m.std() < 0.05


def test_sonar_measures_from_the_edge_and_sometimes_misses_the_echo():
    sensors = RangeSensors(build_world((CARTON,)), np.random.default_rng(0))
    ranges_m = [sensors.measure_sonar_range_m() for _ in range(200)]
    assert np.median(ranges_m) == pytest.approx(2 - 0.17, abs=0.01)
    assert SONAR_MAX_RANGE_M in ranges_m


@pytest.mark.parametrize(
    ("boxes", "person_poses", "expected_kind", "max_x_m"),
    [
        ((CARTON,), (), ContactKind.FURNITURE, 2.84),
        ((TABLE_TOP,), (), ContactKind.WALL, 5.84),
        ((), (Pose(3, 2, math.pi),), ContactKind.PERSON, 2.8),
    ],
)
def test_contact_is_counted_once_and_blocks_the_robot(boxes, person_poses, expected_kind, max_x_m):
    world = build_world(boxes, person_poses)
    drive_straight(world, duration_s=20)
    assert [contact.kind for contact in world.contacts] == [expected_kind]
    assert max_x_m - 0.2 < world.robot_pose.x < max_x_m


def test_person_walks_round_a_standing_robot():
    world = build_world(person_poses=[Pose(1.05, 0.5, math.pi / 2)])
    world.user.waypoints = [(1, 3.5)]
    for _ in range(200):
        world.advance(STEP_S, world.robot_pose)
    assert not world.contacts
    assert math.dist(world.user.pose.point, (1, 3.5)) < 0.2


@pytest.mark.parametrize("seed", range(10))
def test_ray_from_its_origin_through_the_hand_meets_the_target(seed):
    rng = np.random.default_rng(seed)
    physique = Physique(stature_m=rng.uniform(1.1, 1.95))
    aim = ArmAim(
        side=Side(seed % 2),
        target=(rng.uniform(1, 2), rng.uniform(-2, 2), 0),
        ray_origin=rng.uniform(0, 1.1),
        is_through_wrist=seed < 4,
        elbow_flexion_rad=rng.uniform(0.1, 0.8),
        raise_fraction=1,
    )
    transforms = skeleton.solve_skeleton(physique, Posture(pose=Pose(), aim=aim))
    hand_index = next(i for i, part in enumerate(transforms) if part.bone is Bone.POINTING_HAND)
    hand = transforms[hand_index]
    shoulder = transforms[hand_index - 2].origin
    eyes = transforms[1].origin + np.array(skeleton.EYE_OFFSET) * physique.head_height_m
    fingertip = hand.origin - hand.rotation[:, 2] * skeleton.HAND_LENGTH * physique.scale_m
    start = shoulder + aim.ray_origin * (eyes - shoulder)
    ray = (hand.origin if aim.is_through_wrist else fingertip) - start
    assert start - ray * start[2] / ray[2] == pytest.approx(aim.target, abs=0.01)


@pytest.mark.parametrize("scenario", list(Scenario))
def test_layout_starts_without_contact_and_has_free_targets(scenario):
    layout = LAYOUT_SAMPLERS[scenario](LayoutSampler(np.random.default_rng(1)))
    world = layout.world
    points = [world.robot_pose.point, *layout.targets, *layout.route]
    points += [person.pose.point for person in world.people]
    assert min(map(world.room.measure_clearance_m, points)) > 0.5
    assert abs(world.robot_pose.get_bearing_to(world.user.pose.point)) < math.radians(20)
