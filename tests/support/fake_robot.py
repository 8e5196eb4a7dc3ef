"""A robot for the console's tests, which records what is submitted to it."""

from edge.commands import CommandRequest
from edge.config import Config
from edge.messages.state import DISTANT_PAST_S, Phase, RobotStatus
from firmware_bridge.geometry import Pose


class FakeRobot:
    """Implements ConfiguredRobot."""

    def __init__(self):
        self.status = RobotStatus(
            phase=Phase.IDLE,
            pose=Pose(1, 2, 0.5),
            person_positions=((3, 4),),
            faults={"camera": "unplugged"},
            is_base_moving=False,
            last_stop_time_s=DISTANT_PAST_S,
            is_simulated=True,
        )
        self.config = Config()
        self.submitted = []
        self.event_handler = None

    def get_status(self):
        return self.status

    def submit(self, message):
        self.submitted.append(message)

    def subscribe(self, name, handler):
        self.event_handler = handler

    def get_preview(self):
        return None

    def get_commands(self):
        return [message.command for message in self.submitted if type(message) is CommandRequest]
