"""How long an event takes from the service's main loop to a RobotClient in another process.

Usage: python -m bench.client
"""

import multiprocessing
import time
from multiprocessing.connection import Connection

import numpy as np

from bench.tables import print_table
from edge import RobotClient
from edge.messages.events import ModeEvent
from tests.support.live import run_live_robot

EVENT_COUNT = 400
# Not a divisor of the stream's 0.1 s timer, so that events fall at every phase of it.
EVENT_INTERVAL_S = 0.023
PERCENTILES = {"Median": 50, "99th percentile": 99, "Maximum": 100}


def receive_events(link: str, connection: Connection) -> None:
    """Send the age of each of EVENT_COUNT events. All processes share the monotonic clock."""
    with RobotClient(link) as robot:
        events = (event for event in robot.iter_events() if event.event == "mode")
        connection.send("subscribed")
        event_times_s = (next(events).time_s for _ in range(EVENT_COUNT))
        connection.send([time.monotonic() - time_s for time_s in event_times_s])


def measure_latencies_ms(*, is_perceiving: bool) -> dict[str, str]:
    """Return a table row. With `is_perceiving`, the service analyzes frames meanwhile."""
    with run_live_robot() as robot:
        connection, child_connection = multiprocessing.Pipe()
        link = f"{robot.console.url}#{robot.console.token}"
        client = multiprocessing.Process(target=receive_events, args=(link, child_connection))
        client.start()
        connection.recv()
        for _ in range(EVENT_COUNT):
            if is_perceiving:
                robot.service.get_preview()
            robot.service.submit(ModeEvent(best="a", probabilities={"a": 1.0}))
            time.sleep(EVENT_INTERVAL_S)
        latencies_ms = np.array(connection.recv()) * 1000
        client.join()
    return {
        "Service": "Analyzing frames" if is_perceiving else "Idle",
        **{
            name: f"{np.percentile(latencies_ms, rank):.1f} ms"
            for name, rank in PERCENTILES.items()
        },
    }


if __name__ == "__main__":
    print_table([measure_latencies_ms(is_perceiving=value) for value in (False, True)])
