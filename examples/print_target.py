"""Ask the robot where you point, and print the spot.

With `[base] driver = "none"` the robot only reports the target. With a base, it also drives there.

Usage: python print_target.py [CONFIG]
"""

import sys

from edge import RobotClient

config_path = sys.argv[1] if len(sys.argv) > 1 else None
with RobotClient.from_config(config_path) as robot:
    events = robot.iter_events()  # before the command, so that no event is missed
    robot.send_command("go")
    event = next(event for event in events if event.event in ("target", "refused", "stopped"))

if event.event != "target":
    sys.exit(f"No target: {event.message}")
ahead_m, left_m = event.target
print(f"{ahead_m:.2f} m ahead, {left_m:.2f} m to the left, within {event.uncertainty_m:.2f} m")
