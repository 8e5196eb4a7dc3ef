"""A single trip without perception, for `yonder goto` and for calibration."""

import contextlib
import time
from collections.abc import Iterator

from msgspec.structs import replace

from firmware_bridge.client import REPLY_TIMEOUT_S, BridgeClient
from firmware_bridge.config import BaseConfig, Limits
from firmware_bridge.errors import DeviceError
from firmware_bridge.events import BridgeEvent, TripEndEvent, TripEvent
from firmware_bridge.geometry import Point
from firmware_bridge.lidar.config import NO_LIDAR, LidarConfig
from firmware_bridge.protocol import EventMessage, LeaseRenewal, MotionGoal

RENEWAL_INTERVAL_S = 0.04
TRIP_ID = 1


def run_trip(
    base: BaseConfig,
    limits: Limits,
    lidar: LidarConfig = NO_LIDAR,
    *,
    target: Point | None = None,
    turn_rad: float = 0.0,
) -> Iterator[BridgeEvent]:
    """Drive to `target`, or rotate by `turn_rad`, and yield events until the trip ends.

    Iterating renews the lease, so the wheels stop if the caller stops iterating.

    Args:
        target: Meters ahead and to the left of the robot's current pose.
        turn_rad: Positive to the left.

    Raises:
        DeviceError: The base, the lidar or the bridge does not respond.
    """
    request_time_s = time.monotonic()
    with contextlib.closing(BridgeClient(base, limits, lidar)) as bridge:
        start_state = bridge.wait_until_ready()
        goal = MotionGoal(
            trip_id=TRIP_ID,
            odometry_epoch=start_state.odometry_epoch,
            request_time_s=request_time_s,
            target=None if target is None else start_state.pose.to_world(target),
            turn_rad=turn_rad,
        )
        bridge.send_request(goal)
        last_reply_time_s = time.monotonic()
        while time.monotonic() - last_reply_time_s < REPLY_TIMEOUT_S:
            bridge.send_request(LeaseRenewal(send_time_s=time.monotonic()))
            for reply in bridge.receive_replies(RENEWAL_INTERVAL_S):
                last_reply_time_s = time.monotonic()
                if not isinstance(reply, EventMessage):
                    continue
                event = replace(reply.event, time_s=last_reply_time_s)
                if isinstance(event, TripEvent):
                    event = replace(event, start_pose=start_state.pose)
                yield event
                if isinstance(event, TripEndEvent) and event.trip_id == TRIP_ID:
                    return
        raise DeviceError("the bridge does not answer; its watchdog stops the base")
