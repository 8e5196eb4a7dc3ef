"""Print the status of a robot on any computer, then each of its events as JSON.

The link holds the token, so it is read from the environment: other users can see arguments.

Usage: YONDER_LINK="$(yonder console)" python print_events.py
"""

import json
import os
import sys

from edge import RobotClient, YonderError

try:
    with RobotClient(os.environ.get("YONDER_LINK", "")) as robot:
        events = robot.iter_events()
        status = robot.get_status()
        print(f"The robot is {status.doing}; faults: {status.faults}", flush=True)
        for event in events:
            print(json.dumps(event.to_dict()), flush=True)
except YonderError as error:
    sys.exit(str(error))
