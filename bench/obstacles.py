"""Trips through cluttered rooms with each obstacle sensor, in simulated time.

Usage: python -m bench.obstacles [TRIP_COUNT [FIRST_SEED]]
"""

import math
import statistics
import sys
import time
from collections import Counter
from dataclasses import dataclass

from bench.tables import print_table
from tests.support.obstacle_world import create_cluttered_world

FIRST_SEED = 1000  # The planner was tuned on lower seeds.
SENSORS = ("ld06", "rplidar_a1", "depth", "sonar")


@dataclass(frozen=True, kw_only=True)
class ClutterTrip:
    ending: str
    error_m: float
    min_gap_m: float
    duration_s: float
    tick_cpu_times_s: list[float]


def run_clutter_trip(sensor: str, seed: int) -> ClutterTrip:
    """Drive to a free target, and time each step of the motion controller."""
    world, target = create_cluttered_world(seed, sensor)
    cpu_times_s = []
    run_tick = world.robot.controller.tick

    def run_timed_tick(now_s: float):
        start_time_s = time.thread_time()
        state = run_tick(now_s)
        cpu_times_s.append(time.thread_time() - start_time_s)
        return state

    world.robot.controller.tick = run_timed_tick
    start_time_s = world.robot.now_s
    world.send_goal(target)
    ending = world.run_until_trip_ends()
    if ending != "arrived" or world.min_gap_m <= 0:
        print(f"{sensor}, seed {seed}: {ending}, gap {world.min_gap_m:.2f} m", file=sys.stderr)
    return ClutterTrip(
        ending=ending,
        error_m=math.dist(world.pose.point, target),
        min_gap_m=world.min_gap_m,
        duration_s=world.robot.now_s - start_time_s,
        tick_cpu_times_s=cpu_times_s,
    )


def summarize_trips(trips: list[ClutterTrip]) -> dict[str, object]:
    """Return a table row for `trips`."""
    failures = Counter(trip.ending for trip in trips if trip.ending != "arrived")
    cpu_times_s = [time_s for trip in trips for time_s in trip.tick_cpu_times_s]
    return {
        "Trips": len(trips),
        "Arrived within 0.15 m": sum(t.ending == "arrived" and t.error_m <= 0.15 for t in trips),
        "Ended early": ", ".join(f"{count} `{name}`" for name, count in failures.items()) or 0,
        "Contacts": sum(trip.min_gap_m <= 0 for trip in trips),
        "Smallest gap": f"{min(trip.min_gap_m for trip in trips):.2f} m",
        "Median duration": f"{statistics.median(trip.duration_s for trip in trips):.0f} s",
        "Share of a core": f"{sum(cpu_times_s) / sum(trip.duration_s for trip in trips):.1%}",
        "Longest step": f"{1000 * max(cpu_times_s):.0f} ms",
    }


def run_benchmark(trip_count: int = 100, first_seed: int = FIRST_SEED) -> None:
    seeds = range(first_seed, first_seed + trip_count)
    print_table(
        [
            {"Sensor": sensor, **summarize_trips([run_clutter_trip(sensor, s) for s in seeds])}
            for sensor in SENSORS
        ]
    )


if __name__ == "__main__":
    run_benchmark(*map(int, sys.argv[1:]))
