"""The whole loop on simulated devices: synthetic speech, a rendered room, a base on a pty."""

import json
import math
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import asdict, replace

from edge.commands import Command, CommandRequest, CommandSource
from edge.common.arrays import Array
from edge.common.images import write_photo
from edge.config import CameraConfig, Config, LogConfig, PointingConfig, VoiceConfig
from edge.devices.camera_model import build_camera_model
from edge.messages.control import EventHandler
from edge.messages.events import GestureRefusedEvent
from edge.pointing.drawing import draw_result
from edge.pointing.estimator import PointingEstimator
from edge.pointing.method import select_available_method
from edge.service.builder import open_service
from edge.sim.live_world import LiveWorld
from edge.sim.scenes import DEMO_SCENE
from edge.sim.world_camera import NOMINAL_CAMERA_CONFIG
from firmware_bridge.config import BaseConfig, Limits
from firmware_bridge.events import ArrivedEvent, Event, RefusedEvent, TripEndEvent
from firmware_bridge.geometry import Point
from firmware_bridge.reasons import StopReason
from firmware_bridge.simulated.pty import run_simulated_base

ASSETS_DIRECTORY = Path(__file__).parent / "assets"
SCENE_PATH = ASSETS_DIRECTORY / "scene.jpg"
# The simulated floor has no stairs, so a base without a cliff sensor may drive at full speed.
DEMO_LIMITS = Limits(blind_speed_mps=0.3)
# The picture shows every n-th simulated position.
PATH_DRAWING_STRIDE = 20


class PictureSavedEvent(Event, frozen=True, kw_only=True, tag="picture"):
    """The demo has saved its picture at `path`."""

    path: str


class DemoArrivedEvent(ArrivedEvent, frozen=True, kw_only=True, tag="arrived"):
    """An arrival whose `error_m` is the true distance to the spot that the person points at."""

    true_target: Point


def load_scene_ground_truth() -> Any:
    """Return `camera`, `stature_m`, and the robot-frame `user` and `target` of `scene.jpg`."""
    return json.loads((ASSETS_DIRECTORY / "scene.json").read_bytes())


def build_demo_config(base: BaseConfig, log_directory: Path | None) -> Config:
    """Return a config for the bundled picture and speech. It logs only to `log_directory`."""
    # The pictures show nobody real, so the log may keep them.
    log = LogConfig(directory=str(log_directory), pictures=True) if log_directory else None
    return Config(
        camera=CameraConfig(source=str(SCENE_PATH), **load_scene_ground_truth()["camera"]),
        voice=VoiceConfig(file=str(ASSETS_DIRECTORY / "robot_go_there.flac"), sounds=False),
        pointing=PointingConfig(method=select_available_method()),
        log=log or LogConfig(quota_mb=0),
        base=base,
        limits=DEMO_LIMITS,
    )


def run_demo(
    picture_path: Path, event_handler: EventHandler, log_directory: Path | None = None
) -> bool:
    """Obey one "robot go there", save a picture of it, and return whether the robot arrived.

    The event that ends the command is passed to `event_handler` last.
    """
    end_events: list[Event] = []
    driven_path: list[Point] = []

    def handle_event(event: Event) -> None:
        world.handle_event(event)
        if isinstance(event, TripEndEvent | GestureRefusedEvent):
            end_events.append(event)
            service.request_shutdown()
        else:
            event_handler(event)

    with run_simulated_base("ros_arduino") as base:
        config = replace(
            build_demo_config(base.config, log_directory), camera=NOMINAL_CAMERA_CONFIG
        )
        world = LiveWorld(base.board.chassis, DEMO_SCENE)
        base.board.chassis.position_history = driven_path
        with open_service(
            config, event_handler=handle_event, camera_factory=lambda: world, is_simulated=True
        ) as service:
            if not service.has_voice:
                service.submit(
                    CommandRequest(
                        command=Command.GO, time_s=time.monotonic(), source=CommandSource.DEMO_KEY
                    )
                )
            service.run()
        final_position = base.board.chassis.pose.point

    _save_picture(picture_path, config, world.render_start(), driven_path[::PATH_DRAWING_STRIDE])
    event_handler(PictureSavedEvent(path=str(picture_path)))
    reason = StopReason.COMMAND_NOT_RECOGNIZED
    end_event = end_events[0] if end_events else RefusedEvent(reason=reason, message=reason.message)
    if isinstance(end_event, ArrivedEvent):
        true_target = DEMO_SCENE.people[0].target
        assert true_target is not None
        arrival = replace(end_event, error_m=math.dist(final_position, true_target))
        end_event = DemoArrivedEvent(**asdict(arrival), true_target=true_target)
    event_handler(end_event)
    return isinstance(end_event, ArrivedEvent)


def _save_picture(path: Path, config: Config, bgr: Array, driven_path: Sequence[Point]) -> None:
    camera = build_camera_model(config)
    result = PointingEstimator(config.pointing.method).estimate(bgr, camera)
    write_photo(path, draw_result(bgr, camera, result, tuple(driven_path)))
