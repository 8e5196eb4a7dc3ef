"""A child's true range, from the view in which they pointed and a later one."""

import cmath

import numpy as np
import pytest

from edge.tracking.triangulation import MAX_REFERENCE_AGE_S, Triangulator, View

ASSUMED_HEIGHT_M = 1.7
PERSON = 3 + 0j
ARRIVAL = 2 + 1.5j


def build_view(time_s, camera, person, height_m):
    return View(time_s, camera, (person - camera) / height_m)


def create_triangulator(height_m, camera=0j, person=PERSON):
    range_m = abs(person - camera) * ASSUMED_HEIGHT_M / height_m
    return Triangulator(build_view(0, camera, person, height_m), range_m)


@pytest.mark.parametrize("seed", range(10))
def test_factor_gives_a_childs_true_height(seed):
    rng = np.random.default_rng(seed)
    start, person = (complex(*rng.uniform(-3, 3, 2)) for _ in range(2))
    end = start + cmath.rect(rng.uniform(1.3, 4), rng.uniform(-3, 3))
    height_m = rng.uniform(1, 1.45)
    triangulator = create_triangulator(height_m, start, person)
    factor = triangulator.measure_range_factor(build_view(10, end, person, height_m))
    assert factor == pytest.approx(height_m / ASSUMED_HEIGHT_M)


@pytest.mark.parametrize(
    ("height_m", "view_arguments"),
    [
        pytest.param(1.55, (10, ARRIVAL, PERSON), id="short adult"),
        pytest.param(1.7, (10, ARRIVAL, PERSON - 0.1 * ARRIVAL), id="adult who shifts"),
        pytest.param(1.7, (10, ARRIVAL, PERSON - 1), id="adult who moves off the baseline"),
        pytest.param(1.2, (10, 0.5j, PERSON), id="short baseline"),
        pytest.param(1.2, (MAX_REFERENCE_AGE_S + 1, ARRIVAL, PERSON), id="old reference"),
    ],
)
def test_estimate_is_kept(height_m, view_arguments):
    view = build_view(*view_arguments, height_m)
    assert create_triangulator(height_m).measure_range_factor(view) is None


def test_adult_who_is_seen_to_step_along_the_baseline_is_not_taken_for_a_child():
    triangulator = create_triangulator(1.7)
    person = PERSON - 0.25 * ARRIVAL
    triangulator.measure_range_factor(build_view(0.8, 0j, person, 1.7))
    assert triangulator.measure_range_factor(build_view(10, ARRIVAL, person, 1.7)) is None
