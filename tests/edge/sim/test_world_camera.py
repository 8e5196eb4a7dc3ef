"""The rendered images agree with the camera model and with the world."""

import math

import numpy as np
import pytest

from edge.sim.render.room import RoomRenderer
from edge.sim.world.appearance import sample_appearance
from edge.sim.world.person import Person
from edge.sim.world.room import Box, Room
from edge.sim.world.world import World
from edge.sim.world_camera import IMAGE_SIZE_PX, NOMINAL_CAMERA, WorldCamera, take_snapshot
from firmware_bridge.geometry import Pose

ROOM = Room(length_m=6, width_m=4, boxes=(Box((3, 1, 0), (3.3, 3, 0.6), (0, 0, 200)),))
CAMERA = WorldCamera(RoomRenderer(ROOM), has_depth=True, is_mount_exact=True)
PERSON = Person(sample_appearance(np.random.default_rng(0)), Pose(4, 2, math.pi))


def measure_seen_point(robot_pose, local_point):
    """Return the robot-frame point that the depth image shows in the direction of `local_point`."""
    snapshot = take_snapshot(World(room=ROOM, people=[PERSON], robot_pose=robot_pose))
    depth_m = CAMERA.render_frame(snapshot, 0).depth_m
    pixel = NOMINAL_CAMERA.project_points(np.array(local_point), *IMAGE_SIZE_PX)
    column, row = np.rint(pixel).astype(int)
    patch_m = depth_m[row - 4 : row + 5, column - 4 : column + 5]
    return NOMINAL_CAMERA.unproject_pixels(pixel, np.median(patch_m), *IMAGE_SIZE_PX)


@pytest.mark.parametrize(
    ("robot_pose", "local_point"),
    [
        pytest.param(Pose(1, 2, 0), (2, 0, 0.35), id="box that hides the legs"),
        pytest.param(Pose(1, 2, 0), (2.88, 0, 1.2), id="chest above the box"),
        pytest.param(Pose(1, 2, 0), (5, -1.5, 2), id="far wall"),
        pytest.param(Pose(2, 1.5, math.pi / 2), (2.5, 0.5, 1), id="side wall after a turn"),
    ],
)
def test_depth_image_shows_the_nearest_surface(robot_pose, local_point):
    assert measure_seen_point(robot_pose, local_point) == pytest.approx(local_point, abs=0.12)


def test_camera_that_touches_a_person_or_a_box_still_renders():
    for x_m in (2.99, 3.95, 4.0, 5.99):
        world = World(room=ROOM, people=[PERSON], robot_pose=Pose(x_m, 2.08, 0))
        assert CAMERA.render_frame(take_snapshot(world), 0).bgr.shape == (480, 640, 3)
