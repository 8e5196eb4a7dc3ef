"""Modes that are tagged while driving are learned from the field log, and then limit the speed."""

import time

import pytest

from edge.config import Config, LogConfig, ModeConfig
from edge.decision.state_machine import DecisionStateMachine
from edge.fieldlog.recorder import LogRecorder
from edge.messages.events import ModeEvent
from edge.messages.inputs import JoystickInput, PointingObservation
from edge.pointing.result import NO_PERSON_RESULT
from edge.service.manual_drive_monitor import ManualDriveMonitor
from edge.teleop.training import train_mode_model
from edge.tools.evaluation.driving_logs import load_driving_log
from firmware_bridge.events import Event
from firmware_bridge.protocol import EventMessage, LeaseRenewal, MotionGoal, StopRequest
from firmware_bridge.simulated.rig import SimulatedRobot
from tests.support.live import run_live_robot
from tests.support.waiting import wait_until

SAMPLE_INTERVAL_S = 0.06
SAMPLES_PER_PRESS = 25
SPEED_LIMITS_MPS = {"cruising": 0.06}
# The distance that one press covers at that limit lies between these.
MIN_LIMITED_DISTANCE_M = 0.03
MAX_LIMITED_DISTANCE_M = 0.15
CRUISING_SAMPLE = JoystickInput(session_id="1", speed=0.9, turn=0, mode_label="cruising")
TURNING_SAMPLE = JoystickInput(session_id="2", speed=0, turn=0.9, mode_label="turning")
FULL_SPEED_SAMPLE = JoystickInput(session_id="3", speed=1, turn=0)


def create_release(sample):
    return JoystickInput(session_id=sample.session_id, speed=0, turn=0, is_released=True)


class SimulatedDrive:
    """The decision, the mode recognizer and a simulated base, connected in simulated time."""

    def __init__(self, log_directory, mode_config):
        self.robot = SimulatedRobot("create2").connect()
        self.robot.is_renewing = False
        self.events = []
        config = Config(
            base=self.robot.board.config,
            log=LogConfig(directory=str(log_directory)),
            mode=mode_config,
        )
        self._decision = DecisionStateMachine(config, hfov_deg=60, has_live_camera=False)
        self._recorder = LogRecorder(config, self.events.append)
        self._monitor = ManualDriveMonitor(config, self._recorder)

    def run_presses(self, *samples):
        """Hold the joystick at each sample in turn, and release it. Then close the log."""
        self._recorder.start(hfov_deg=60, is_camera_live=False)
        try:
            for sample in samples:
                self._hold_joystick(sample)
                self._step_decision(create_release(sample))
                self._run_for(1.0)
        finally:
            self._recorder.close()

    def _hold_joystick(self, sample):
        for _ in range(SAMPLES_PER_PRESS):
            self._step_decision(self.robot.state)
            self._step_decision(sample)
            task = self._decision.task
            assert task is not None, self.events
            result = self._monitor.process_sample(
                sample, task, self._decision.state, self.robot.now_s
            )
            if result is not None:
                self._step_decision(result)
            self._run_for(SAMPLE_INTERVAL_S)

    def _run_for(self, duration_s):
        end_time_s = self.robot.now_s + duration_s
        while round(self.robot.now_s - end_time_s, 6) < 0:
            # Without camera frames, the decision stops the robot.
            self._step_decision(
                PointingObservation(time_s=self.robot.now_s, result=NO_PERSON_RESULT)
            )
            self._step_decision(None)
            self.robot.tick()
            self._step_decision(self.robot.state)
            while self.robot.events:
                self._step_decision(EventMessage(event=self.robot.events.pop(0)))

    def _step_decision(self, message):
        for output in self._decision.step(message, self.robot.now_s):
            if isinstance(output, MotionGoal | LeaseRenewal | StopRequest):
                self.robot.controller.handle_request(output, self.robot, self.robot.now_s)
            elif isinstance(output, Event):
                self.events.append(output)


def train_drive_model(tmp_path):
    """Return the path of a model of the modes "cruising" and "turning"."""
    model_path = tmp_path / "modes"
    SimulatedDrive(tmp_path / "tagged", ModeConfig()).run_presses(CRUISING_SAMPLE, TURNING_SAMPLE)
    train_mode_model([load_driving_log(tmp_path / "tagged")]).save(model_path)
    return model_path


def test_recognized_mode_limits_the_speed_in_simulated_time(tmp_path):
    model_path = train_drive_model(tmp_path)
    limited_drive = SimulatedDrive(
        tmp_path / "limited", ModeConfig(model=str(model_path), speed_mps=SPEED_LIMITS_MPS)
    )
    unlimited_drive = SimulatedDrive(tmp_path / "unlimited", ModeConfig(model=str(model_path)))

    limited_drive.run_presses(FULL_SPEED_SAMPLE)
    unlimited_drive.run_presses(FULL_SPEED_SAMPLE)

    mode_events = [event for event in limited_drive.events if isinstance(event, ModeEvent)]
    assert mode_events[-1].to_dict()["best"] == "cruising"
    assert MIN_LIMITED_DISTANCE_M < limited_drive.robot.chassis.pose.x < MAX_LIMITED_DISTANCE_M
    assert unlimited_drive.robot.chassis.pose.x > MAX_LIMITED_DISTANCE_M


def test_unknown_mode_gets_the_lowest_speed_limit(tmp_path):
    model_path = train_drive_model(tmp_path)
    config = ModeConfig(model=str(model_path), speed_mps=SPEED_LIMITS_MPS)
    drive = SimulatedDrive(tmp_path / "limited", config)

    drive.run_presses(JoystickInput(session_id="4", speed=-1, turn=0))

    assert {event.best for event in drive.events if isinstance(event, ModeEvent)} == {"unknown"}
    assert -MAX_LIMITED_DISTANCE_M < drive.robot.chassis.pose.x < -MIN_LIMITED_DISTANCE_M


def test_unfamiliar_input_does_not_lift_the_limit_before_it_is_unknown(tmp_path):
    model_path = train_drive_model(tmp_path)
    config = ModeConfig(model=str(model_path), speed_mps=SPEED_LIMITS_MPS)
    drive = SimulatedDrive(tmp_path / "limited", config)

    drive.run_presses(FULL_SPEED_SAMPLE, JoystickInput(session_id="4", speed=-0.5, turn=1))

    assert "turning" not in {event.best for event in drive.events if isinstance(event, ModeEvent)}


def press_live_joystick(robot, sample):
    # Absolute deadlines keep late wake-ups from adding up to a longer drive.
    start_time_s = time.monotonic()
    for sample_number in range(1, SAMPLES_PER_PRESS + 1):
        robot.service.submit(sample)
        time.sleep(max(start_time_s + sample_number * SAMPLE_INTERVAL_S - time.monotonic(), 0))
    robot.service.submit(create_release(sample))


@pytest.mark.realtime
def test_recognized_mode_limits_the_speed_in_the_running_service(tmp_path):
    model_path = tmp_path / "modes"
    with run_live_robot() as robot:
        press_live_joystick(robot, CRUISING_SAMPLE)
        press_live_joystick(robot, TURNING_SAMPLE)
    train_mode_model([load_driving_log(robot.log_directory)]).save(model_path)

    mode_config = ModeConfig(model=str(model_path), speed_mps=SPEED_LIMITS_MPS)
    with run_live_robot(mode=mode_config) as robot:
        press_live_joystick(robot, FULL_SPEED_SAMPLE)
        assert wait_until(lambda: robot.get_events("stopped"), timeout_s=2)
        assert robot.get_events("mode")[-1].to_dict()["best"] == "cruising"
        assert MIN_LIMITED_DISTANCE_M < robot.chassis.pose.x < MAX_LIMITED_DISTANCE_M
