"""The throw scene of the console's demo, in simulated time."""

from types import SimpleNamespace

import pytest

from edge.decision.tasks.throw import MIN_INTENT_PROBABILITY
from edge.sim import live_world
from edge.sim.scenes import PLAYGROUND_SCENES, PLAYGROUND_THROW_CONFIG
from edge.sim.world.throw import THROW_INTERVAL_S
from edge.sim.world_camera import NOMINAL_CAMERA
from edge.throwing.watcher import ThrowReader
from firmware_bridge.geometry import Pose

THROWN_ZONE = 6


@pytest.mark.slow
def test_throw_scene_is_read_with_a_likely_intent(monkeypatch):
    clock = SimpleNamespace(time_s=0.0)

    def sleep(duration_s):
        clock.time_s += duration_s

    fake_time = SimpleNamespace(monotonic=lambda: clock.time_s, sleep=sleep)
    monkeypatch.setattr(live_world, "time", fake_time)
    chassis = SimpleNamespace(pose=Pose(0, 0, 0), turn_rate_rad_per_s=0)
    world = live_world.LiveWorld(chassis, PLAYGROUND_SCENES["Throw a ball"])
    watcher = ThrowReader(PLAYGROUND_THROW_CONFIG).watch(NOMINAL_CAMERA)
    while clock.time_s < THROW_INTERVAL_S and not watcher.has_detected_throw:
        frame = world.read_frame(0, full_resolution=True)
        watcher.update(frame.bgr, frame.time_s)

    summary = watcher.finish().summary
    assert summary.outcome == summary.intent == THROWN_ZONE
    assert summary.intent_probability > MIN_INTENT_PROBABILITY
