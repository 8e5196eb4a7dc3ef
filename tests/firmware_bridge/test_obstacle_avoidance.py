"""Trips among furniture and walking people, in simulated time."""

import math

import numpy as np
import pytest

from firmware_bridge.config import Limits
from firmware_bridge.lidar.config import LidarConfig
from firmware_bridge.protocol import PlanReport
from firmware_bridge.reasons import StopReason
from tests.support.obstacle_world import ROOM, ObstacleWorld, Walker, build_box

BOX_ON_THE_WAY = build_box((1.2, 0), 0.3, 0.6)
SMALL_ROOM = build_box((0, 0), 3, 3)


@pytest.mark.parametrize("sensor", ["ld06", "depth", "sonar"])
def test_robot_drives_around_a_box(sensor):
    world = ObstacleWorld([BOX_ON_THE_WAY], sensor=sensor)
    world.send_goal((2.2, 0))
    assert world.run_until_trip_ends() == "arrived"
    assert math.dist(world.pose.point, (2.2, 0)) < 0.1
    assert world.min_gap_m > 0.05


def test_plan_is_reported_with_its_path_and_obstacles():
    world = ObstacleWorld([BOX_ON_THE_WAY])
    event = world.send_goal((2.2, 0))
    assert len(event.path) > 1
    assert event.length_m > 2.3
    world.tick()
    (report,) = [r for r in world.robot.controller.take_reports() if isinstance(r, PlanReport)]
    assert report.path[-1] == report.goal == (2.2, 0)
    assert min(math.dist(point, (1.05, 0)) for point in report.obstacles) < 0.15


def test_robot_passes_a_narrow_door():
    door_walls = [build_box((1, 0.4 + sign * 2.3), 0.1, 4) for sign in (-1, 1)]
    world = ObstacleWorld(door_walls)
    world.send_goal((1.8, 0))
    assert world.run_until_trip_ends() == "arrived"
    assert world.pose.x > 1.7
    assert world.min_gap_m > 0.04


def test_lidar_does_not_clear_a_low_box_that_the_depth_camera_saw():
    world = ObstacleWorld(low_boxes=[BOX_ON_THE_WAY], has_depth_camera=True)
    world.send_goal((2.2, 0))
    assert world.run_until_trip_ends() == "arrived"
    assert world.min_gap_m > 0.1


@pytest.mark.parametrize("sensor", ["ld06", "depth"])
def test_removed_box_is_cleared_from_the_grid(sensor):
    world = ObstacleWorld([BOX_ON_THE_WAY], sensor=sensor)
    world.boxes.clear()
    world.run_for(0.8)
    assert world.send_goal((2.2, 0)).path == ((2.2, 0),)


def test_lost_odometry_discards_the_grid():
    world = ObstacleWorld([BOX_ON_THE_WAY], sensor="depth")
    world.has_depth_camera = False
    world.robot.board.reboot()
    world.run_for(world.robot.board.boot_duration_s + 1.5)
    assert world.send_goal((2.2, 0)).path == ((2.2, 0),)


def test_target_just_behind_a_wall_moves_to_this_side():
    event = ObstacleWorld(walls=SMALL_ROOM).send_goal((1.7, 0.3), target_uncertainty_m=0.4)
    assert event.goal == pytest.approx((1.18, 0.3), abs=0.1)


def test_target_behind_a_wall_by_more_than_its_uncertainty_is_refused():
    event = ObstacleWorld(walls=SMALL_ROOM).send_goal((2.1, 0.3), target_uncertainty_m=0.4)
    assert (event.event, event.reason) == ("refused", StopReason.UNREACHABLE)


def test_target_inside_furniture_ends_beside_it():
    world = ObstacleWorld([build_box((1.4, 0), 0.8, 1.6)])
    world.send_goal((1.15, 0))
    assert world.run_until_trip_ends() == "arrived"
    assert math.dist(world.pose.point, (0.7, 0)) < 0.12
    assert max(abs(y_m) for _, y_m in world.robot.path) < 0.15


def test_robot_leaves_a_spot_next_to_a_wall():
    world = ObstacleWorld([build_box((0.25, 0), 0.1, 1)])
    world.send_goal((0.2, 1.2))
    assert world.run_until_trip_ends() == "arrived"
    assert world.min_gap_m > 0.015


def test_way_that_closes_for_good_ends_the_trip_after_a_wait():
    world = ObstacleWorld()
    world.send_goal((3, 0))
    world.run_for(1)
    world.boxes.append(build_box((1.2, 0), 0.1, 6))
    assert world.run_until_trip_ends() == StopReason.UNREACHABLE
    assert world.min_gap_m > 0.5


def test_robot_yields_to_a_crossing_person_and_goes_on():
    walker = Walker((1.2, -2.4), (0, 0.8))
    world = ObstacleWorld(walkers=[walker], sensor="depth")
    world.send_goal((1.8, 0))
    world.run_for(5)
    walker.velocity_mps = (0, 0)
    assert world.run_until_trip_ends() == "arrived"
    assert world.min_gap_m > 0.35


def test_robot_halts_for_a_person_who_steps_in_and_drives_around_them():
    world = ObstacleWorld(sensor="depth")
    world.send_goal((3, 0))
    world.run_for(2)
    world.walkers.append(Walker(world.pose.to_world((0.6, 0.05))))
    assert world.run_until_trip_ends() == "arrived"
    assert world.min_gap_m > 0.25


def test_refined_target_replaces_the_goal():
    world = ObstacleWorld(sensor="depth")
    world.send_goal((1.5, 0))
    world.run_for(2)
    world.renewal_fields["target"] = (1.4, 0.6)
    assert world.run_until_trip_ends() == "arrived"
    assert world.robot.end_event.goal == (1.4, 0.6)
    assert math.dist(world.pose.point, (1.4, 0.6)) < 0.07


def test_follower_keeps_its_standoff_beyond_trip_m_until_follow_s():
    walker = Walker((1.5, 0), (0.2, 0.05))
    world = ObstacleWorld(walkers=[walker], sensor="depth", limits=Limits(trip_m=1.6, follow_s=16))
    world.send_goal(walker.position, standoff_m=1.2)
    while not world.robot.end_event:
        walker.velocity_mps = walker.velocity_mps if walker.position[0] < 4 else (0, 0)
        world.renewal_fields["target"] = walker.position
        world.tick()
        assert 1.1 < math.dist(world.pose.point, walker.position) < 1.65
    assert world.robot.end_event.reason is StopReason.TOO_LONG
    assert math.dist(world.pose.point, walker.position) == pytest.approx(1.2, abs=0.1)


@pytest.mark.parametrize(("wall_x_m", "expected_x_m"), [(-1.5, -0.5), (-0.6, -0.27)])
def test_reverse_move_is_shortened_to_the_free_floor(wall_x_m, expected_x_m):
    world = ObstacleWorld([build_box((wall_x_m, 0), 0.01, 2)])
    world.send_goal(reverse_m=0.5)
    assert world.run_until_trip_ends() == "arrived"
    assert world.pose.x == pytest.approx(expected_x_m, abs=0.05)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"sensor": "depth"}, StopReason.REAR_UNSEEN),
        ({"mount": LidarConfig(mask_deg=((150, -150),))}, StopReason.REAR_UNSEEN),
        ({"walls": np.concatenate([ROOM, build_box((-0.4, 0), 0.1, 1)])}, StopReason.OBSTACLE),
    ],
)
def test_reverse_move_is_refused_without_visible_free_floor(settings, expected):
    assert ObstacleWorld(**settings).send_goal(reverse_m=0.5).reason is expected


@pytest.mark.parametrize("direction", [1, -1])
def test_manual_drive_stops_short_of_a_wall_at_the_highest_speed(direction):
    limits = Limits(speed_mps=0.5, blind_speed_mps=0.5, acceleration_mps2=1)
    world = ObstacleWorld(walls=SMALL_ROOM, limits=limits)
    world.renewal_fields["manual_velocity"] = (0.5 * direction, 0)
    world.send_goal(is_manual=True)
    assert world.run_until_trip_ends() == StopReason.OBSTACLE
    assert 0.02 < world.min_gap_m < 0.15


def test_manual_drive_stops_for_an_obstacle_that_has_left_the_view():
    world = ObstacleWorld([BOX_ON_THE_WAY], sensor="depth")
    world.has_depth_camera = False
    world.renewal_fields = {"manual_velocity": (0.3, 0)}
    world.send_goal(is_manual=True)
    assert world.run_until_trip_ends() == StopReason.OBSTACLE
    assert world.min_gap_m > 0.02
