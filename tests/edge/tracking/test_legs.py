"""Leg detection in lidar scans."""

import numpy as np
import pytest

from edge.tracking.legs import detect_legs
from edge.tracking.tracker import PersonTracker
from tests.support.tracking_scenes import BEAM_ANGLES_RAD, HFOV_DEG, read_ld06_scans, scan_legs


@pytest.mark.parametrize("seed", range(10))
def test_leg_is_found_in_any_direction(seed):
    rng = np.random.default_rng(seed)
    # The first lies where the revolution starts and ends.
    leg = rng.uniform(0.4, 3.5) * np.exp(1j * (rng.uniform(-np.pi, np.pi) if seed else np.pi))
    (position,) = detect_legs(scan_legs([leg + 1 + 2j], (1, 2), rng), (1, 2))
    assert abs(complex(*position) - (leg + 1 + 2j)) < 0.04


def test_corridor_walls_at_a_grazing_angle_are_no_legs():
    ranges_m = 0.5 / np.maximum(np.abs(np.sin(BEAM_ANGLES_RAD)), 0.05)
    ranges_m += np.random.default_rng(0).normal(0, 0.01, len(ranges_m))
    points = ranges_m[:, None] * np.column_stack([np.cos(BEAM_ANGLES_RAD), np.sin(BEAM_ANGLES_RAD)])
    assert len(detect_legs(points, (0, 0))) == 0


def test_real_clutter_gives_legs_but_no_person(real_data):
    scans = read_ld06_scans(real_data / "lidar/ld06/long.bin")
    assert len(scans) > 200
    assert len(detect_legs(scans[0], (0, 0))) > 0
    tracker = PersonTracker(hfov_deg=HFOV_DEG)
    for index, points in enumerate(scans):
        tracker.add_scan(points, (0, 0), index / 10)
        assert tracker.report_people(index / 10).people == ()
