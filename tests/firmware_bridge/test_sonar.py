"""The sonar's cone model, and the sweep that covers the robot's width."""

import math

import numpy as np

from firmware_bridge.control.sonar_sweep import SWEEP_HALF_ANGLE_RAD, SonarSweep
from firmware_bridge.geometry import Pose
from firmware_bridge.obstacles.sonar_model import ARC_POINT_COUNT, SonarModel


def test_echo_is_not_placed_on_floor_that_was_just_free():
    sonar = SonarModel()
    for range_m, heading_rad in ((4, 0), (4, 0), (0.8, 0.3)):
        sonar.record_range(range_m, Pose(heading=heading_rad))
    x_m, y_m = sonar.locate_echo().T
    assert 0 < len(x_m) < ARC_POINT_COUNT
    assert np.arctan2(y_m, x_m).min() > 0.2


def test_echo_from_something_new_is_kept_whole():
    sonar = SonarModel()
    for range_m, heading_rad in ((4, 0.1), (4, 0.1), (4, -0.1), (0.5, 0)):
        sonar.record_range(range_m, Pose(heading=heading_rad))
    assert len(sonar.locate_echo()) == ARC_POINT_COUNT


def test_single_lost_echo_clears_nothing():
    sonar = SonarModel()
    for range_m in (0.5, math.inf):
        sonar.record_range(range_m, Pose())
    assert not sonar.is_in_latest_cone(np.array([(0.5, 0)])).any()


def test_new_direction_is_swept_on_both_sides():
    direction_rad = 1.0
    sweep = SonarSweep(Pose())
    headings_rad = [0.0]
    while turn_rad := sweep.compute_remaining_turn_rad(
        Pose(heading=headings_rad[-1]), direction_rad - headings_rad[-1]
    ):
        headings_rad.append(headings_rad[-1] + math.copysign(0.04, turn_rad))
    assert max(headings_rad) >= direction_rad + SWEEP_HALF_ANGLE_RAD
    assert sweep.compute_remaining_turn_rad(Pose(0.5, 0.8, direction_rad), 0) == 0
