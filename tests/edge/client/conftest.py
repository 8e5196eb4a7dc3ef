from urllib.parse import urlsplit

import pytest

from edge.config import ConsoleConfig
from edge.console.server import serve_console
from tests.support.fake_robot import FakeRobot


@pytest.fixture
def robot():
    return FakeRobot()


@pytest.fixture
def console(robot):
    with serve_console(robot, ConsoleConfig(port=0)) as console:
        yield console


@pytest.fixture
def write_config(tmp_path):
    """A function that writes the config of a running console, and returns its path."""

    def write_console_config(console):
        path = tmp_path / "robot.toml"
        path.write_text(f"[console]\nport = {urlsplit(console.url).port}\n")
        return path

    return write_console_config
