"""The motion controller and a simulated base in simulated time, for running many trips quickly."""

import random
from typing import TYPE_CHECKING, Any, Self

from firmware_bridge.config import Limits
from firmware_bridge.connection import BaseConnection
from firmware_bridge.control.motion_controller import CONTROL_INTERVAL_S, MotionController
from firmware_bridge.driver import BaseDriver, Link
from firmware_bridge.errors import DeviceError
from firmware_bridge.events import BridgeEvent, TripEndEvent
from firmware_bridge.geometry import Point
from firmware_bridge.lidar.config import NO_LIDAR
from firmware_bridge.protocol import LeaseRenewal, MotionGoal
from firmware_bridge.simulated.board import STEP_S, Board
from firmware_bridge.simulated.cable import Cable
from firmware_bridge.simulated.camera import SimulatedTurnCamera
from firmware_bridge.simulated.catalogue import BOARDS
from firmware_bridge.simulated.h_bridge.board import HBridgeBoard

if TYPE_CHECKING:
    from firmware_bridge.simulated.lidar import SimulatedLidar

CONNECT_TIMEOUT_S = 30.0
GYRO_SETTLING_TIME_S = 1.0
COASTING_TIME_S = 0.5


class SimulatedRobot:
    """A controller wired to a simulated board. It is also the controller's port and its client.

    Args:
        name_or_board: A key of `BOARDS`, or a board.
        seed: Seeds the noise of a board that is given by name.
        lidar: Is mounted on the chassis, and connected through its real driver.

    Attributes:
        events: The controller's events since the last `send_goal`.
        path: The true positions of the chassis.
        state: The controller's latest BaseState.
        camera: Measures an open-loop base's turns, as the service does. Set it to None for a trip
            without the service, or if a simulation runs the real one.
        is_renewing: Clear it to stop renewing the lease, as a frozen client does.
        is_ticking: Clear it to stop running the controller, as a frozen bridge does.
        free_distance_m: Sent with each lease renewal, as a depth camera's measurement.
    """

    def __init__(
        self,
        name_or_board: str | Board,
        seed: int = 0,
        limits: Limits | None = None,
        *,
        lidar: "SimulatedLidar | None" = None,
    ):
        if isinstance(name_or_board, str):
            self.board = BOARDS[name_or_board](random.Random(seed))
        else:
            self.board = name_or_board
        self.cable = Cable(self.board)
        self.chassis = self.board.chassis
        self.events: list[BridgeEvent] = []
        self.path: list[Point] = []
        self.chassis.position_history = self.path
        self.is_renewing = True
        self.is_ticking = True
        self.free_distance_m: float | None = None
        self._bytes_to_board = b""
        self._bytes_to_host = b""
        self.lidar = lidar
        if lidar:
            lidar.get_robot_pose = lambda: self.chassis.pose
        self.connection = BaseConnection(self.board.config, self._open_link)
        self.camera: SimulatedTurnCamera | None = None
        if self.connection.driver.capabilities.is_open_loop:
            self.camera = SimulatedTurnCamera(random.Random(self.chassis.rng.random()))
        self.controller = MotionController(
            self.board.config,
            limits or Limits(),
            self.connection,
            lambda event, _: self.events.append(event),
            lidar=lidar.config if lidar else NO_LIDAR,
            scan_source=lidar.create_scan_source() if lidar else None,
        )
        self.state = self.controller.tick(self.now_s)

    @property
    def now_s(self) -> float:
        return self.board.time_s

    @property
    def is_plugged_in(self) -> bool:
        """Clear it to make the port fail."""
        return self.cable.is_plugged_in

    @is_plugged_in.setter
    def is_plugged_in(self, value: bool) -> None:
        self.cable.is_plugged_in = value

    @property
    def end_event(self) -> TripEndEvent | None:
        """The event that ended the latest trip, or None while it is in progress."""
        return next((event for event in self.events if isinstance(event, TripEndEvent)), None)

    def tick(self) -> None:
        """Advance simulated time by one control interval."""
        for _ in range(round(CONTROL_INTERVAL_S / STEP_S)):
            self._bytes_to_host += self.cable.run_step(self._bytes_to_board)
            self._bytes_to_board = b""
        if self.lidar:
            self.lidar.run_for(CONTROL_INTERVAL_S)
        if not self.is_ticking:
            return
        for turn in self.camera.take_turns(self.chassis.pose, self.now_s) if self.camera else ():
            self.controller.handle_request(turn, self, self.now_s)
        if self.is_renewing:
            renewal = LeaseRenewal(send_time_s=self.now_s, free_distance_m=self.free_distance_m)
            self.controller.handle_request(renewal, self, self.now_s)
        self.state = self.controller.tick(self.now_s)

    def run_for(self, duration_s: float) -> None:
        """Advance simulated time by the nearest whole number of control intervals."""
        for _ in range(round(duration_s / CONTROL_INTERVAL_S)):
            self.tick()

    def connect(self) -> Self:
        """Run until the base and the lidar are ready, and the gyro has settled."""
        deadline_s = self.now_s + CONNECT_TIMEOUT_S
        while (not self.state.is_ready or self.state.is_lidar_pending) and self.now_s < deadline_s:
            self.tick()
        self.run_for(GYRO_SETTLING_TIME_S)
        return self

    def send_goal(
        self,
        target: Point | None,
        person_positions: tuple[Point, ...] = (),
        face_point: Point | None = None,
        turn_rad: float = 0,
    ) -> None:
        """Clear `events`, and start a trip. The arguments are those of MotionGoal."""
        self.events.clear()
        goal = MotionGoal(
            trip_id=1,
            odometry_epoch=self.state.odometry_epoch,
            request_time_s=self.now_s,
            target=target,
            face_point=face_point,
            turn_rad=turn_rad,
            person_positions=person_positions,
        )
        self.controller.handle_request(goal, self, self.now_s)

    def run_until_trip_ends(self) -> TripEndEvent:
        """Return the trip's last event, once the wheels have stopped. `trip_s` bounds the wait."""
        while not (end_event := self.end_event):
            self.tick()
        self.run_for(COASTING_TIME_S)
        return end_event

    # The Port protocol.

    def _open_link(self, driver: BaseDriver[Any]) -> Link:
        if not self.is_plugged_in:
            raise DeviceError("unplugged")
        if isinstance(self.board, HBridgeBoard):
            return self.board.open_link(driver, self.cable)
        if self.board.resets_on_open:
            self.board.reboot()
        self._bytes_to_host = b""
        return self

    def read(self, size: int, /) -> bytes:
        self._check_plugged_in()
        data = self._bytes_to_host[:size]
        self._bytes_to_host = self._bytes_to_host[size:]
        return data

    def write(self, data: bytes, /) -> int:
        self._check_plugged_in()
        self._bytes_to_board += data
        return len(data)

    def close(self) -> None:
        pass

    def _check_plugged_in(self) -> None:
        if not self.is_plugged_in:
            raise OSError("unplugged")
