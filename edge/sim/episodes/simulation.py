"""The service's core, the bridge's controller, a driver and a board, in a loop with a world."""

import math
import random
from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from edge.commands import Command, CommandRequest
from edge.config import Config
from edge.decision.state_machine import DecisionStateMachine
from edge.fieldlog.clock import SimulatedLogClock
from edge.fieldlog.recorder import LogRecorder
from edge.messages.inputs import AudioHeartbeat
from edge.service.core import ServiceCore
from edge.service.perception import PerceptionModels
from edge.sim.episode_options import SensorSet
from edge.sim.episodes.perception import SimulatedPerception
from edge.sim.range_sensors import RangeSensors
from edge.sim.render.room import RoomRenderer
from edge.sim.world.world import World
from edge.sim.world_camera import NOMINAL_CAMERA, Snapshot, WorldCamera, take_snapshot
from firmware_bridge.control.motion_controller import CONTROL_INTERVAL_S
from firmware_bridge.events import Event
from firmware_bridge.geometry import Point
from firmware_bridge.protocol import CameraTurn, DepthScan, EventMessage, Request
from firmware_bridge.simulated.catalogue import BOARDS
from firmware_bridge.simulated.lidar import SimulatedLidar
from firmware_bridge.simulated.rig import SimulatedRobot

AUDIO_HEARTBEAT_TICK_COUNT = 5
# From the end of a phrase until the recognizer reports it.
RECOGNITION_LATENCY_S = 0.4
# The floor adds to the chassis's own errors: both wheels slip, and one more than the other.
MAX_COMMON_SLIP = 0.015
DIFFERENTIAL_SLIP_STD = 0.001


def get_board_name(sensors: SensorSet) -> str:
    """Return the key of `BOARDS`. Only Yonder's own firmware reads a sonar."""
    return "yonder" if sensors is SensorSet.SONAR else "ros_arduino"


class Simulation:
    """One robot in one world. Everything runs in the caller's thread, in simulated time.

    Attributes:
        events: Everything that the service has published.
        tick_count: The number of control intervals so far.
        tick_handlers: Called after each control interval.
    """

    def __init__(
        self,
        world: World,
        *,
        config: Config,
        sensors: SensorSet,
        models: PerceptionModels,
        seed: int,
    ) -> None:
        self.world = world
        self.events: list[Event] = []
        self.tick_handlers: list[Callable[[], None]] = []
        self._has_sonar = sensors is SensorSet.SONAR
        self.tick_count = 0
        rng = np.random.default_rng(seed)
        self._range_sensors = RangeSensors(world, rng)

        board = BOARDS[get_board_name(sensors)](random.Random(seed))
        board.chassis.pose = world.robot_pose
        common_slip = rng.uniform(0, MAX_COMMON_SLIP)
        for wheel in board.chassis.wheels:
            wheel.radius_ratio *= 1 - rng.normal(common_slip, DIFFERENTIAL_SLIP_STD)
        lidar = None
        if sensors is SensorSet.LIDAR:
            lidar = SimulatedLidar(self._range_sensors.measure_lidar_ranges_m)
            config = replace(config, lidar=lidar.config)
        self.robot = SimulatedRobot(board, limits=config.limits, lidar=lidar)
        self.robot.is_renewing = False
        self.robot.connect()
        self.robot.controller.take_reports()

        self.room_renderer = RoomRenderer(world.room)
        self.camera = WorldCamera(
            self.room_renderer, has_depth=sensors is SensorSet.DEPTH, seed=seed
        )
        self._recorder = LogRecorder(config, lambda _: None, SimulatedLogClock())
        self._recorder.start(hfov_deg=NOMINAL_CAMERA.hfov_deg, is_camera_live=True)
        self.perception = SimulatedPerception(
            models=models, camera=self.camera, recorder=self._recorder
        )
        self.core = ServiceCore(
            DecisionStateMachine(config, hfov_deg=NOMINAL_CAMERA.hfov_deg, has_live_camera=True),
            recorder=self._recorder,
            send_request=self._send_request,
            set_perception_request=self.perception.set_request,
            publish_event=self._publish_event,
            is_simulated=True,
        )

    @property
    def is_idle(self) -> bool:
        """Whether the service has no task, the bridge has ended its trip, and the wheels stand."""
        is_moving = self.core.status.is_base_moving or self.robot.chassis.is_moving
        return self.core.decision.is_idle and not is_moving

    @property
    def speed_mps(self) -> float:
        """The robot's true forward speed."""
        return sum(wheel.speed_mps for wheel in self.robot.chassis.wheels) / 2

    def convert_to_world(self, odometry_point: Point) -> Point:
        """Return where in the world the robot now believes a point of its odometry frame to be."""
        return self.world.robot_pose.to_world(self.robot.state.pose.to_local(odometry_point))

    def take_snapshot(self) -> Snapshot:
        """Record the world as the camera sees it now."""
        return take_snapshot(self.world, self.speed_mps, self.robot.chassis.turn_rate_rad_per_s)

    def say_command(self, command: Command) -> None:
        """End a phrase now, and run until the recognizer has reported it."""
        request = CommandRequest(command=command, time_s=self.robot.now_s)
        self.run_for(RECOGNITION_LATENCY_S)
        self.core.step(request, self.robot.now_s)

    def run_for(self, duration_s: float) -> None:
        """Advance simulated time."""
        self.run_until(lambda: False, duration_s)

    def run_until(self, condition: Callable[[], object], timeout_s: float) -> bool:
        """Advance simulated time until `condition` holds, and return whether it does."""
        for _ in range(math.ceil(timeout_s / CONTROL_INTERVAL_S)):
            if condition():
                return True
            self._tick()
        return bool(condition())

    def close(self) -> None:
        """Finish the field log."""
        self.perception.close()
        self._recorder.close()

    def _tick(self) -> None:
        robot = self.robot
        core = self.core
        if self._has_sonar:
            robot.chassis.clearance_m = self._range_sensors.measure_sonar_range_m()
        robot.tick()
        robot.chassis.pose = self.world.advance(CONTROL_INTERVAL_S, robot.chassis.pose)
        now_s = robot.now_s
        while robot.events:
            core.step(EventMessage(event=robot.events.pop(0)), now_s)
        core.step(robot.state, now_s)
        for report in robot.controller.take_reports():
            core.step(report, now_s)
        if self.tick_count % AUDIO_HEARTBEAT_TICK_COUNT == 0:
            core.step(AudioHeartbeat(time_s=now_s), now_s)
        if message := self.perception.poll_message(now_s):
            core.step(message, now_s)
        if self.perception.is_frame_due(now_s):
            self.perception.add_snapshot(self.take_snapshot(), now_s)
        if not core.decision.is_idle:
            core.step(None, now_s)
        self.tick_count += 1
        for handler in self.tick_handlers:
            handler()

    def _send_request(self, request: Request | DepthScan | CameraTurn) -> None:
        self.robot.controller.handle_request(request, self, self.robot.now_s)

    def _publish_event(self, event: Event) -> None:
        self.events.append(event)
        self._recorder.record_event(event)
