"""Gives each parser mutations of a valid input, and prints every error that is not documented.

Usage: python -m bench.fuzz [COUNT [TARGET...]]
"""

import sys
import tempfile
import time
import traceback
from pathlib import Path

from bench.tables import print_table
from tests.support.fuzzing import TARGETS, find_failures

DEFAULT_MUTATION_COUNT = 500


def fuzz_target(name: str, mutation_count: int) -> dict[str, object]:
    """Print one seed for each line of code that fails, and return the target's table row."""
    start_time_s = time.process_time()
    with tempfile.TemporaryDirectory() as directory:
        failures = find_failures(name, range(mutation_count), Path(directory))
    examples = {}
    for seed, error in failures.items():
        frame = traceback.extract_tb(error.__traceback__)[-1]
        examples.setdefault(f"{frame.filename}:{frame.lineno}", f"seed {seed}: {error!r:.200}")
    for location, example in examples.items():
        print(name, location, example, file=sys.stderr)
    return {
        "Parser": name,
        "Failures": f"{len(failures)} of {mutation_count}",
        "CPU time": f"{time.process_time() - start_time_s:.1f} s",
    }


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else DEFAULT_MUTATION_COUNT
    print_table([fuzz_target(name, count) for name in sys.argv[2:] or TARGETS])
