"""The test drives of the calibration steps."""

from edge.config import Config
from edge.errors import InputError
from firmware_bridge.events import ArrivedEvent, TurnedEvent
from firmware_bridge.geometry import Point, Pose
from firmware_bridge.goto import run_trip


def run_test_trip(
    config: Config, *, target: Point | None = None, turn_rad: float = 0.0
) -> tuple[Pose, Pose]:
    """Return the odometry poses before and after the trip."""
    *_, end_event = run_trip(
        config.base, config.limits, config.lidar, target=target, turn_rad=turn_rad
    )
    if not isinstance(end_event, ArrivedEvent | TurnedEvent):
        raise InputError(f"the test drive ended early: {end_event.to_dict()['message']}")
    assert end_event.start_pose is not None and end_event.pose is not None
    return end_event.start_pose, end_event.pose
