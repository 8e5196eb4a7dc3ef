"""A real bridge loads NumPy only for a sensor, and then plans around what a depth scan shows."""

import contextlib
import time
from pathlib import Path

import pytest

from firmware_bridge.client import BridgeClient
from firmware_bridge.config import BaseConfig, Limits
from firmware_bridge.events import DrivingEvent
from firmware_bridge.protocol import DepthRay, DepthScan, EventMessage, MotionGoal, StopRequest
from firmware_bridge.reasons import StopReason
from tests.support.faults import get_bridge_pid
from tests.support.waiting import wait_until

CONFIG = BaseConfig(driver="sim")
RAYS = tuple(DepthRay(0.02 * index, 0.3, 1.0, True) for index in range(-10, 11))


@pytest.mark.realtime
def test_bridge_loads_the_grid_for_the_first_depth_scan():
    with contextlib.closing(BridgeClient(CONFIG, Limits())) as bridge:
        epoch = bridge.wait_until_ready().odometry_epoch
        assert "numpy" not in Path(f"/proc/{get_bridge_pid(CONFIG)}/maps").read_text()

        def is_detour_planned():
            now_s = time.monotonic()
            bridge.send_request(DepthScan(time_s=now_s, camera_ahead_m=0, rays=RAYS))
            bridge.send_request(
                MotionGoal(trip_id=1, odometry_epoch=epoch, request_time_s=now_s, target=(2, 0))
            )
            bridge.send_request(StopRequest(reason=StopReason.NEW_COMMAND))
            events = [r.event for r in bridge.receive_replies(0.1) if isinstance(r, EventMessage)]
            return any(isinstance(event, DrivingEvent) and len(event.path) > 1 for event in events)

        assert wait_until(is_detour_planned, 10)
