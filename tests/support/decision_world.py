"""The service core with a simulated base and an idealized camera, in simulated time."""

import math
from dataclasses import replace

import msgspec
import numpy as np

from edge.commands import Command, CommandRequest, RecognitionStage
from edge.config import Config, LogConfig
from edge.decision.state_machine import DecisionStateMachine
from edge.fieldlog.recorder import LogRecorder
from edge.messages.inputs import AudioHeartbeat, PointingObservation
from edge.messages.outputs import SUSPEND_PERCEPTION
from edge.messages.people import PersonAppearance
from edge.pointing.result import NO_PERSON_RESULT, PointingReason, PointingResult, PointingStatus
from edge.service.core import ServiceCore
from firmware_bridge.control.motion_controller import CONTROL_INTERVAL_S
from firmware_bridge.protocol import EventMessage
from firmware_bridge.simulated.lidar import SimulatedLidar
from firmware_bridge.simulated.rig import SimulatedRobot
from tests.support.tracking_scenes import BLUE, RED, list_legs, measure_ranges_m

HFOV_DEG = 60
CUT_OFF_BEARING_DEG = 22
MAX_SIMULATED_TIME_S = 200


class DecisionWorld:
    """A robot that starts at the origin, and the people around it. Tests change its attributes.

    Attributes:
        user_position: None if there is no user.
        pointed_spot: None if the user does not point.
        bystander_positions: Other people, who are seen only together with the user.
        furniture_legs: Complex positions, which only a lidar sees.
        user_velocity_mps: Moves `user_position`.
        user_color, bystander_color: Of their clothing.
        edit_result: A function that every result passes through.
        free_ahead_m: What a depth camera would measure.
        has_audio, has_frames, has_bridge: Clear one to make that input fall silent.
    """

    def __init__(
        self,
        user_position=(3, 0),
        pointed_spot=(2, 1),
        has_live_camera=True,
        config=None,
        recorder=None,
        has_lidar=False,
    ):
        self.user_position = user_position
        self.bystander_positions = ()
        self.furniture_legs = []
        self._rng = np.random.default_rng(0)
        config = config or Config()
        lidar = SimulatedLidar(self._measure_ranges_m) if has_lidar else None
        if lidar:
            config = msgspec.structs.replace(config, lidar=lidar.config)
        self.robot = SimulatedRobot("create2", limits=config.limits, lidar=lidar).connect()
        self.robot.is_renewing = False
        self.robot.events.clear()
        self.decision = DecisionStateMachine(
            config, hfov_deg=HFOV_DEG, has_live_camera=has_live_camera
        )
        self.core = ServiceCore(
            self.decision,
            recorder=recorder or LogRecorder(Config(log=LogConfig(quota_mb=0)), print),
            send_request=lambda request: self.robot.controller.handle_request(
                request, self, self.robot.now_s
            ),
            set_perception_request=lambda request: setattr(self, "perception_request", request),
            publish_event=lambda event: self.events.append(event),
            is_simulated=True,
        )
        self.pointed_spot = pointed_spot
        self.user_velocity_mps = (0, 0)
        self.user_color = RED
        self.bystander_color = BLUE
        self.edit_result = lambda result: result
        self.free_ahead_m = None
        self.has_audio = True
        self.has_frames = True
        self.has_bridge = True
        self.events = []
        self.perception_request = SUSPEND_PERCEPTION
        self.run_for(1)

    @property
    def pose(self):
        """The true pose of the robot."""
        return self.robot.chassis.pose

    @property
    def event_names(self):
        return [event.event for event in self.events]

    def measure_distance_to(self, point):
        return math.dist(self.pose.point, point)

    def measure_closest_approach_to(self, point):
        return min(math.dist(position, point) for position in self.robot.path)

    def submit(self, message):
        self.core.step(message, self.robot.now_s)

    def say_command(self, command, stage="final", age_s=0.0):
        """Submit a voice command whose phrase ended `age_s` ago."""
        self.submit(
            CommandRequest(
                command=Command(command),
                time_s=self.robot.now_s - age_s,
                stage=RecognitionStage(stage),
            )
        )

    def run_for(self, duration_s):
        for _ in range(round(duration_s / CONTROL_INTERVAL_S)):
            self.robot.tick()
            now_s = self.robot.now_s
            while self.robot.events:
                self.submit(EventMessage(event=self.robot.events.pop(0)))
            if self.has_bridge:
                self.submit(self.robot.state)
                for report in self.robot.controller.take_reports():
                    self.submit(report)
            if any(self.user_velocity_mps):
                step_m = np.multiply(self.user_velocity_mps, CONTROL_INTERVAL_S)
                self.user_position = tuple((self.user_position + step_m).tolist())
            if self.has_audio:
                self.submit(AudioHeartbeat(time_s=now_s))
            start_time_s = self.perception_request.start_time_s
            if self.has_frames and start_time_s is not None and now_s >= start_time_s:
                self.submit(self._build_observation())
            self.submit(None)

    def run_until_idle(self):
        """Check that the robot and perception come to rest, and return the last event's reason.

        For an event without one, such as an arrival, return its name.
        """
        while not self.decision.is_idle:
            self.run_for(CONTROL_INTERVAL_S)
            assert self.robot.now_s < MAX_SIMULATED_TIME_S
        self.run_for(0.6)
        assert not self.robot.chassis.is_moving
        assert self.perception_request.start_time_s is None
        last_event = self.events[-1]
        return getattr(last_event, "reason", last_event.event)

    def _measure_ranges_m(self, sensor_pose, angles_rad):
        positions = filter(None, (self.user_position, *self.bystander_positions))
        legs = [leg for position in positions for leg in list_legs(position)] + self.furniture_legs
        return measure_ranges_m(
            legs, sensor_pose.point, sensor_pose.heading + angles_rad, self._rng
        )

    def _build_observation(self):
        result = self.edit_result(self._observe_people())
        appearances = tuple(
            PersonAppearance(
                lower_color=self.bystander_color if index else self.user_color, height_m=1.7
            )
            for index in range(len(result.people))
        )
        return PointingObservation(
            time_s=self.robot.now_s,
            result=result,
            free_ahead_m=self.free_ahead_m,
            appearances=appearances,
        )

    def _measure_bearing_deg(self, point):
        return abs(math.degrees(self.pose.get_bearing_to(point)))

    def _observe_people(self):
        if not self.user_position or self._measure_bearing_deg(self.user_position) > HFOV_DEG / 2:
            return NO_PERSON_RESULT
        user = self.pose.to_local(self.user_position)
        bystanders = [
            self.pose.to_local(position)
            for position in self.bystander_positions
            if self._measure_bearing_deg(position) < HFOV_DEG / 2
        ]
        result = PointingResult(
            status=PointingStatus.POINTING,
            target=self.pointed_spot and self.pose.to_local(self.pointed_spot),
            user=user,
            people=(user, *bystanders),
        )
        if self._measure_bearing_deg(self.user_position) > CUT_OFF_BEARING_DEG:
            return result.with_rejection(PointingReason.CUT_OFF)
        if self.pointed_spot is None:
            return result.with_rejection(PointingReason.ARMS_IDLE)
        return replace(result, arm="left")
