"""The fault table: how soon each base stops after each fault, with real processes on a pty.

Usage: python -m bench.faults [BASE_OR_LIDAR_NAME...]
"""

import math
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor

from bench.tables import print_table
from tests.support.faults import (
    BASE_NAMES,
    CONTROLLER_FAULTS,
    STOPPING_FAULTS,
    TARGET,
    FaultOutcome,
    inject_fault,
    start_drive,
)
from tests.support.lidar_faults import STOPPING_LIDAR_FAULTS, inject_lidar_fault
from tests.support.trips import BARE_PIN_BASE_NAMES
from tests.support.waiting import wait_until

PROCESS_COUNT = 3
LIDAR_MODEL_NAMES = ("ld06", "rplidar_a1", "rplidar_c1")
LIDAR_BASE_NAME = "create2"


def describe_outcome(outcome: FaultOutcome, text_without_stop: str) -> str:
    """Return the table's cell for a fault that must stop the base."""
    has_stopped = math.isfinite(outcome.stop_time_s)
    cell = f"{outcome.stop_time_s:.2f} s" if has_stopped else text_without_stop
    return f"{cell} RESUMES" if outcome.has_resumed else cell


def describe_trip_end(drive) -> str:
    """Wait for `drive` to end, and return whether the base arrived, stopped or ran on."""
    has_arrived = drive.client.wait(60) == 0
    if not wait_until(lambda: not drive.chassis.is_moving, 0.5):
        return "RUNS ON"
    error_m = math.dist(drive.chassis.pose.point, TARGET)
    return f"arrives, {error_m:.2f} m off" if has_arrived else "stops"


def measure_base(base_name: str) -> dict[str, str]:
    """Return the table's cell for each fault."""
    cells = {}
    for fault_name in STOPPING_FAULTS:
        if base_name in BARE_PIN_BASE_NAMES and fault_name in CONTROLLER_FAULTS:
            cells[fault_name] = ""
        else:
            cells[fault_name] = describe_outcome(inject_fault(base_name, fault_name), "on replug")

    # These two faults need not end the trip.
    with start_drive(base_name) as drive:
        cable = drive.base.cable
        cable.to_host_filter = cable.corrupt_bytes
        cable.to_board_filter = cable.corrupt_bytes
        cells["Garbage and half frames, both ways"] = describe_trip_end(drive)
    with start_drive(base_name, wrap_counters=True) as drive:
        cells["Counter wraps"] = describe_trip_end(drive)
    return cells


def measure_lidar(model: str) -> dict[str, str]:
    """Return the lidar table's cell for each fault."""
    return {
        fault.capitalize(): describe_outcome(
            inject_lidar_fault(LIDAR_BASE_NAME, model, fault), "RUNS ON"
        )
        for fault in STOPPING_LIDAR_FAULTS
    }


def run_benchmark(selected_names: list[str]) -> None:
    """Print the table of the bases, and that of the lidars. No name selects all of them."""
    with tempfile.TemporaryDirectory() as runtime_directory:
        os.environ["YONDER_RUNTIME"] = runtime_directory
        for all_names, measure in ((BASE_NAMES, measure_base), (LIDAR_MODEL_NAMES, measure_lidar)):
            names = [name for name in all_names if name in selected_names or not selected_names]
            with ProcessPoolExecutor(PROCESS_COUNT) as pool:
                columns = dict(zip(names, pool.map(measure, names), strict=True))
            if names:
                print_table(
                    [
                        {"Fault": fault, **{name: cells[fault] for name, cells in columns.items()}}
                        for fault in columns[names[0]]
                    ]
                )


if __name__ == "__main__":
    run_benchmark(sys.argv[1:])
