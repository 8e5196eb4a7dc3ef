"""Counts runaways in seeded trips with random faults, in simulated time.

Usage: python -m bench.runaways [TRIP_COUNT [LIDAR_TRIP_COUNT]]
"""

import random
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import chain, cycle, product

from bench.tables import print_table
from firmware_bridge.simulated.lidar_devices import LIDAR_MODELS
from tests.support.lidar_faults import LidarFault, run_lidar_fault_trip
from tests.support.trips import FAST_BASE_NAMES, FaultTripResult, run_fault_trip

LIDAR_MODEL_NAMES = [name for name in LIDAR_MODELS if name != "ld19"]  # It equals the LD06.


def iter_base_fault_trips(trip_count: int) -> Iterator[tuple[str, FaultTripResult]]:
    """Yield the description and the result of each trip with a fault of the base or the client."""
    for seed, base_name in zip(range(trip_count), cycle(FAST_BASE_NAMES)):
        yield f"{base_name}, seed {seed}", run_fault_trip(base_name, seed)


def iter_lidar_fault_trips(trip_count: int) -> Iterator[tuple[str, FaultTripResult]]:
    """Yield the same for trips with each fault of each lidar."""
    cases = cycle(product(LIDAR_MODEL_NAMES, LidarFault))
    for seed, (model, fault) in zip(range(trip_count), cases, strict=False):
        base_name = random.Random(seed).choice(FAST_BASE_NAMES)
        result = run_lidar_fault_trip(base_name, model, fault, seed)
        yield f"{base_name} with {model}, seed {seed}", result


def run_benchmark(trip_count: int = 1000, lidar_trip_count: int = 120) -> None:
    trip_counts = Counter()
    runaway_counts = Counter()
    trips = chain(iter_base_fault_trips(trip_count), iter_lidar_fault_trips(lidar_trip_count))
    for description, (fault, runaway) in trips:
        trip_counts[fault] += 1
        if runaway:
            runaway_counts[fault] += 1
            print(f"{description}, {fault}: {runaway}", file=sys.stderr)
    print_table(
        [
            {"Fault": fault, "Runs": count, "Runaways": runaway_counts[fault]}
            for fault, count in sorted(trip_counts.items())
        ]
    )


if __name__ == "__main__":
    run_benchmark(*map(int, sys.argv[1:]))
