"""Drive around a square, and give up as soon as anything stops the robot.

Usage: python drive_square.py [CONFIG]
"""

import sys

from edge import RobotClient

SIDE_M = 0.5
# Each target is relative to the robot, which ends a drive facing the way that it drove.
TARGETS = [(SIDE_M, 0), (0, SIDE_M), (0, SIDE_M), (0, SIDE_M)]

config_path = sys.argv[1] if len(sys.argv) > 1 else None
with RobotClient.from_config(config_path) as robot:
    events = robot.iter_events()
    try:
        for ahead_m, left_m in TARGETS:
            robot.go_to(ahead_m, left_m)
            end = next(
                event for event in events if event.event in ("arrived", "refused", "stopped")
            )
            if end.event != "arrived":
                sys.exit(f"{end.event}: {end.message}")
            print(f"Arrived at ({end.pose.x:.2f}, {end.pose.y:.2f})")
    except KeyboardInterrupt:
        robot.stop()  # a drive goes on after its client has exited
