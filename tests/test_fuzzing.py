"""A quick, seeded part of `bench.fuzz`."""

import pytest

from tests.support.fuzzing import TARGETS, find_failures

SEEDS = range(10)


@pytest.mark.parametrize("name", TARGETS)
def test_mutated_input_is_read_or_refused_with_a_documented_error(name, tmp_path):
    assert find_failures(name, SEEDS, tmp_path) == {}
