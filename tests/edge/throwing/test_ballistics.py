"""The ballistic fit, and the simulated flights that it is tested on."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.geometry.camera import CameraModel
from edge.throwing.assumed_camera import ASSUMED_CAMERA, widen_camera_errors
from edge.throwing.ballistics import estimate_flight
from edge.throwing.config import ThrowLayout
from edge.throwing.flight_model import RELEASE_LAG_S
from edge.throwing.grid import OFF_GRID, classify_landing_points
from edge.throwing.observations import CameraErrors, FlightObservations
from edge.training.throwing.flight_simulation import sample_throw, sample_thrower_traits
from tests.support.throw_data import measure_speed_and_angle

STATURE_M = 1.7
CAMERA = CameraModel(hfov_deg=69, height_m=0.5, pitch_down_deg=-15)
BALL_RADIUS_M = 0.06
FOCAL_LENGTH_PX = 617
LAYOUT_ERROR_M = 0.03


def observe_throw(seed, layout, *, has_depth=False):
    """Return a simulated throw, and its observations without noise."""
    rng = np.random.default_rng(seed)
    throw = sample_throw(sample_thrower_traits(STATURE_M, rng), layout, rng)
    times_s = np.arange(7) / 30
    offsets_m = throw.compute_ball_positions_m(times_s + RELEASE_LAG_S) - (0, 0, CAMERA.height_m)
    rotation = np.linalg.solve(
        CAMERA.get_intrinsic_matrix(848, 480), CAMERA.get_projection_matrix(848, 480)
    )
    right_m, down_m, depths_m = rotation @ offsets_m.T
    circles_m = np.column_stack([right_m, down_m, np.full_like(times_s, BALL_RADIUS_M)])
    _, floor_down_m, floor_depth_m = rotation @ (throw.feet_position_m - (0, 0, CAMERA.height_m))
    return throw, FlightObservations(
        times_s=times_s,
        circles_px=circles_m / depths_m[:, None] * FOCAL_LENGTH_PX,
        circle_errors_px=np.zeros_like(circles_m),
        depths_m=depths_m - BALL_RADIUS_M if has_depth else np.full_like(depths_m, np.nan),
        focal_length_px=FOCAL_LENGTH_PX,
        camera=CAMERA,
        camera_errors=CameraErrors(),
        thrower_position_m=throw.feet_position_m[:2],
        thrower_error_m=0.1,
        floor_row_px=floor_down_m / floor_depth_m * FOCAL_LENGTH_PX,
        stature_px=STATURE_M / floor_depth_m * FOCAL_LENGTH_PX,
    )


def measure_landing_spread(observations, layout, layout_error_m=LAYOUT_ERROR_M):
    return estimate_flight(observations, layout, layout_error_m).landing_points.std(0)


@settings(max_examples=15)
@given(seed=st.integers(0, 10**6), view_deg=st.sampled_from([0, 45, 90]), has_depth=st.booleans())
def test_fit_of_a_noiseless_flight_gives_its_outcome_and_velocity(seed, view_deg, has_depth):
    layout = ThrowLayout(view_deg=view_deg)
    throw, observations = observe_throw(seed, layout, has_depth=has_depth)
    flight = estimate_flight(observations, layout, LAYOUT_ERROR_M)
    assert np.mean(classify_landing_points(flight.landing_points) == throw.outcome_index) > 0.05
    speed_mps, angle_deg = measure_speed_and_angle(throw.release_velocity_mps)
    assert flight.release_speed_mps == pytest.approx(speed_mps, rel=0.05)
    assert flight.release_angle_deg == pytest.approx(angle_deg, abs=2)


@pytest.mark.parametrize("assumed_key", ["hfov_deg", "height_m", "pitch_down_deg"])
def test_each_assumed_camera_value_widens_the_posterior(assumed_key):
    layout = ThrowLayout(view_deg=45)
    _, observations = observe_throw(1, layout)
    # An exact flight would reveal the camera's pitch, and an exact distance its focal length.
    observations = replace(
        observations, circle_errors_px=observations.circle_errors_px + 0.5, thrower_error_m=0.5
    )
    camera, errors = widen_camera_errors(CAMERA, [assumed_key])
    assumed = replace(observations, camera=camera, camera_errors=errors)
    ratios = measure_landing_spread(assumed, layout) / measure_landing_spread(observations, layout)
    assert ratios.max() > 1.15


def test_assumed_camera_is_located_by_the_floor_under_the_thrower():
    layout = ThrowLayout(view_deg=0)
    camera, errors = widen_camera_errors(ASSUMED_CAMERA, ["height_m", "pitch_down_deg"])
    for seed in range(3):
        _, observations = observe_throw(seed, layout)
        assumed = replace(observations, camera=camera, camera_errors=errors)
        expected_points, actual_points = (
            estimate_flight(one, layout, LAYOUT_ERROR_M).landing_points
            for one in (observations, assumed)
        )
        assert actual_points.mean(0) == pytest.approx(expected_points.mean(0), abs=0.4)


def test_layout_error_and_a_thrower_far_from_the_mark_widen_the_posterior():
    layout = ThrowLayout(view_deg=90)
    _, observations = observe_throw(1, layout)
    assert measure_landing_spread(observations, layout).max() < 0.3
    # This error is one zone, and the prior that the thrower aims at the grid has 0.9 zones.
    assert measure_landing_spread(observations, layout, layout_error_m=0.4).min() > 0.65
    assert (
        measure_landing_spread(
            observations, ThrowLayout(view_deg=90, side_camera_distance_m=4)
        ).min()
        > 0.8
    )


def test_simulated_throws_have_the_published_mistake_and_off_grid_rates():
    rng = np.random.default_rng(0)
    throws = [
        sample_throw(sample_thrower_traits(STATURE_M, rng), ThrowLayout(), rng) for _ in range(4000)
    ]
    mistake_rate = np.mean([throw.is_mistake for throw in throws])
    off_grid_rate = np.mean([throw.outcome_index == OFF_GRID for throw in throws])
    assert mistake_rate == pytest.approx(0.47, abs=0.03)
    assert off_grid_rate == pytest.approx(0.16, abs=0.03)
