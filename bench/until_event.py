"""Runs a `yonder` command until it prints an event, then ends it and returns its exit code.

Usage: python -m bench.until_event EVENT ARGUMENT...
"""

import json
import subprocess
import sys


def run_until_event(event_name: str, *arguments: str) -> int:
    command = [sys.executable, "-m", "edge", *arguments, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        has_event = any(json.loads(line)["event"] == event_name for line in process.stdout)
        process.terminate()
        process.communicate()
    return process.returncode if has_event else 1


if __name__ == "__main__":
    sys.exit(run_until_event(*sys.argv[1:]))
