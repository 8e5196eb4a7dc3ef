"""The console over a simulated base, in a rendered room or with the user's own camera."""

import contextlib
import secrets
import tempfile
import threading
import time
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from edge.commands import Command, CommandRequest, CommandSource
from edge.config import CameraConfig, Config, VoiceConfig
from edge.console.server import serve_console
from edge.devices.camera import Camera
from edge.devices.camera_factory import open_camera
from edge.messages.control import EventHandler
from edge.messages.events import GestureRefusedEvent
from edge.messages.state import Phase
from edge.service.builder import open_service
from edge.service.triggers import install_triggers
from edge.sim.demo import build_demo_config
from edge.sim.live_world import LiveWorld
from edge.sim.scenes import (
    DEMO_SCENE,
    PLAYGROUND_SCENES,
    PLAYGROUND_STRATEGY_CONFIG,
    PLAYGROUND_THROW_CONFIG,
    Scene,
)
from edge.sim.world_camera import NOMINAL_CAMERA_CONFIG
from firmware_bridge.events import ArrivedEvent, Event, TripEndEvent
from firmware_bridge.simulated.lidar import SimulatedLidar, serve_lidar_on_pty
from firmware_bridge.simulated.pty import run_simulated_base

# The command follows a scene change by this long, so that the buffered frames show the new scene.
SCENE_COMMAND_DELAY_S = 1.0
# A laptop on a desk, unless the config says otherwise.
DEFAULT_WEBCAM_GEOMETRY = {"hfov_deg": 65.0, "height_m": 0.95, "pitch_down_deg": -3.0}


class PlaygroundReadyEvent(Event, frozen=True, kw_only=True, tag="playground"):
    """`message` holds the console's link."""

    message: str


def run_playground(
    user_config: Config,
    event_handler: EventHandler,
    log_directory: Path | None,
    *,
    use_webcam: bool,
) -> None:
    """Run until interrupted.

    Args:
        user_config: Supplies `[console]`, and with `use_webcam` also `[camera]`, `[voice]` and
            `[pointing]`. Its base is never used.
    """
    # The scene whose `arrival_command` is still to come.
    pending_scene: Scene | None = None
    timer: threading.Timer | None = None

    def play_scene(scene: Scene) -> None:
        nonlocal pending_scene
        pending_scene = None
        # The room is rebuilt around the robot, so it must not drive on to an earlier target.
        if service.get_status().phase is not Phase.IDLE:
            submit_command(Command.STOP)
        world.start_scene(scene)
        schedule_command(scene.command, scene)

    def schedule_command(command: Command, scene: Scene | None) -> None:
        nonlocal timer
        if timer:
            timer.cancel()
        arguments = [command, scene, time.monotonic()]
        timer = threading.Timer(SCENE_COMMAND_DELAY_S, submit_unless_stopped, arguments)
        timer.start()

    def submit_unless_stopped(
        command: Command, scene: Scene | None, selection_time_s: float
    ) -> None:
        nonlocal pending_scene
        if console and console.last_stop_time_s < selection_time_s:
            pending_scene = scene
            submit_command(command)

    def submit_command(command: Command) -> None:
        source = CommandSource.DEMO_SCENE
        service.submit(CommandRequest(command=command, time_s=time.monotonic(), source=source))

    def handle_event(event: Event) -> None:
        nonlocal pending_scene
        world.handle_event(event)
        if pending_scene and isinstance(event, TripEndEvent | GestureRefusedEvent):
            if isinstance(event, ArrivedEvent) and pending_scene.arrival_command:
                schedule_command(pending_scene.arrival_command, None)
            pending_scene = None
        event_handler(event)

    def open_playground_camera() -> Camera:
        return _open_webcam(config.camera) if use_webcam else world

    scenes = {title: partial(play_scene, scene) for title, scene in PLAYGROUND_SCENES.items()}
    token = secrets.token_urlsafe(12)  # not the stored token, since the link is printed
    with (
        run_simulated_base("ros_arduino") as base,
        # The page's history is read from the log, so there is one even without `log_directory`.
        tempfile.TemporaryDirectory(prefix="yonder-playground-") as temporary_directory,
        contextlib.ExitStack() as stack,
    ):
        world = LiveWorld(base.board.chassis, DEMO_SCENE)
        config = build_demo_config(base.config, log_directory or Path(temporary_directory, "logs"))
        config = replace(config, console=user_config.console)
        if use_webcam:
            config = _apply_webcam_settings(config, user_config)
        else:
            lidar = SimulatedLidar(world.measure_lidar_ranges_m)
            lidar_port_path = Path(temporary_directory, "lidar")
            config = replace(
                config,
                camera=NOMINAL_CAMERA_CONFIG,
                voice=VoiceConfig(enabled=False),
                throw=PLAYGROUND_THROW_CONFIG,
                strategy=PLAYGROUND_STRATEGY_CONFIG,
                lidar=stack.enter_context(serve_lidar_on_pty(lidar, lidar_port_path)),
            )
        with (
            open_service(
                config,
                event_handler=handle_event,
                camera_factory=open_playground_camera,
                is_simulated=True,
            ) as service,
            install_triggers(service),
            serve_console(
                service, config.console, scenes=None if use_webcam else scenes, token=token
            ) as console,
        ):
            if console:
                # Not through the event bus, which would write the token to the log.
                event_handler(PlaygroundReadyEvent(message=f"open {console.url}#{token}"))
            service.run()


def _apply_webcam_settings(config: Config, user_config: Config) -> Config:
    missing_geometry = {
        key: value
        for key, value in DEFAULT_WEBCAM_GEOMETRY.items()
        if getattr(user_config.camera, key) is None
    }
    return replace(
        config,
        camera=replace(user_config.camera, **missing_geometry),
        voice=user_config.voice,
        pointing=replace(user_config.pointing, method=config.pointing.method),
        # Unlike the rendered scenes, a webcam shows real people.
        log=replace(config.log, pictures=user_config.log.pictures),
    )


def _open_webcam(config: CameraConfig) -> Camera:
    camera = open_camera(config)
    camera.is_live = False  # it stays on the desk while the simulated robot drives
    return camera
