"""The HTTP API over a fake robot, which records what the console submits."""

import itertools
import json
import stat
import subprocess
import sys
import time
from http import HTTPStatus

import pytest
from msgspec.structs import replace

from edge.commands import Command, CommandSource
from edge.common import paths
from edge.config import ConsoleConfig
from edge.console.access import TOKEN_FILE_NAME, format_console_url, load_or_create_token
from edge.console.api import MAX_EVENT_STREAMS
from edge.console.server import serve_console
from edge.messages.events import ConsoleOffEvent
from edge.messages.state import DISTANT_PAST_S, Phase
from firmware_bridge.events import BaseLostEvent
from tests.support.console_client import ConsoleClient
from tests.support.fake_robot import FakeRobot


@pytest.fixture
def robot():
    return FakeRobot()


@pytest.fixture
def console(robot):
    with serve_console(robot, ConsoleConfig(port=0, names=("Robot.Example",))) as console:
        yield console


@pytest.fixture
def client(console):
    client = ConsoleClient(console.url, console.token)
    client.send_request("/api/status")  # the first request waits for the web server to load
    return client


def iter_stream_messages(response):
    return (json.loads(line.removeprefix(b"data: ")) for line in response if line.strip())


def test_status_has_the_documented_keys(client):
    status = json.load(client.send_request("/api/status"))

    expected = {
        "event": "state",
        "doing": "waiting",
        "pose": [1, 2, 0.5],
        "people": [[3, 4]],
        "faults": {"camera": "unplugged"},
        "simulated": True,
        "scenes": [],
    }
    assert {key: status[key] for key in expected} == expected
    assert {"time_s", "cpu_c", "throttling", "memory_mb"} <= set(status)


def test_command_is_submitted_with_the_console_as_its_source(client, robot):
    assert client.send_request("/api/command", {"command": "come"}).status == HTTPStatus.ACCEPTED
    assert robot.submitted[-1].command is Command.COME
    assert robot.submitted[-1].source is CommandSource.CONSOLE


def test_foreign_origin_or_host_is_rejected_despite_a_valid_token(client, robot):
    response = client.send_request("/api/command", {"command": "go"}, Origin="http://other.test")
    assert response.status == HTTPStatus.FORBIDDEN
    assert robot.get_commands() == []
    assert client.send_request("/api/status", Origin="null").status == HTTPStatus.FORBIDDEN
    assert client.send_request("/api/status", Host="other.test").status == HTTPStatus.FORBIDDEN


@pytest.mark.parametrize("host", ["localhost:1", "[::1]:1", "robot.example"])
def test_own_host_and_origin_are_accepted(host, client):
    response = client.send_request("/api/status", Host=host, Origin=f"http://{host}")
    assert response.status == HTTPStatus.OK


def test_invalid_body_is_rejected_with_the_field_name(client):
    response = client.send_request("/api/steer", {"hold": "a", "speed": 7, "seen_s": 0})
    assert response.status == HTTPStatus.BAD_REQUEST
    assert b"speed" in response.read()


def test_oversized_body_is_rejected(client):
    response = client.send_request("/api/command", {"command": "x" * 5000})
    assert response.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE


def test_stale_joystick_request_is_submitted_as_a_release(client, robot):
    assert client.steer_forward("a", age_s=1) == HTTPStatus.CONFLICT
    assert robot.submitted[-1].session_id == "a"
    assert robot.submitted[-1].is_released


def test_command_that_predates_a_stop_by_another_source_is_rejected(client, robot):
    body = {"command": "go", "seen_s": time.monotonic()}
    robot.status = replace(robot.status, last_stop_time_s=time.monotonic())

    assert client.send_request("/api/command", body).status == HTTPStatus.CONFLICT
    assert robot.get_commands() == []


@pytest.mark.parametrize(
    ("status_changes", "expected_commands"),
    [
        ({}, []),
        ({"is_base_moving": True}, [Command.STOP]),
        ({"phase": Phase("driving")}, [Command.STOP]),
        ({"last_stop_time_s": DISTANT_PAST_S}, [Command.STOP]),
    ],
)
def test_stop_is_skipped_only_for_an_idle_robot_that_was_just_stopped(
    status_changes, expected_commands, client, robot
):
    robot.status = replace(robot.status, **{"last_stop_time_s": time.monotonic(), **status_changes})

    assert client.send_request("/api/stop", {}).status == HTTPStatus.ACCEPTED
    assert robot.get_commands() == expected_commands


def test_stop_is_submitted_after_a_command_that_the_status_does_not_show_yet(client, robot):
    robot.status = replace(robot.status, last_stop_time_s=time.monotonic())

    client.send_request("/api/command", {"command": "go"})
    client.send_request("/api/stop", {})

    assert robot.get_commands() == [Command.GO, Command.STOP]


def test_event_stream_sends_the_history_then_new_events(client, robot):
    robot.event_handler(BaseLostEvent(message="before"))
    messages = iter_stream_messages(client.send_request("/api/events"))
    assert next(messages) == {"event": "base_lost", "message": "before"}
    assert next(messages)["event"] == "state"

    robot.event_handler(BaseLostEvent(message="after"))

    assert any(message.get("message") == "after" for message in itertools.islice(messages, 100))


def test_event_streams_are_limited(client):
    responses = [client.send_request("/api/events") for _ in range(MAX_EVENT_STREAMS + 1)]
    expected = [HTTPStatus.OK] * MAX_EVENT_STREAMS + [HTTPStatus.TOO_MANY_REQUESTS]
    assert [response.status for response in responses] == expected


def test_picture_is_unavailable_without_frames(client):
    assert client.send_request("/api/picture").status == HTTPStatus.SERVICE_UNAVAILABLE


def test_invalid_address_submits_console_off(robot):
    with serve_console(robot, ConsoleConfig(address="nul\0", port=0)) as console:
        assert console is None
    assert [type(message) for message in robot.submitted] == [ConsoleOffEvent]


def test_token_is_stored_once_and_hidden_from_other_users():
    assert load_or_create_token() == load_or_create_token()
    assert not (paths.get_state_directory() / TOKEN_FILE_NAME).stat().st_mode & stat.S_IRWXO


def test_console_url_brackets_an_ipv6_address():
    assert format_console_url("::1", 8765) == "http://[::1]:8765/"


def test_importing_the_server_does_not_load_aiohttp():
    source_code = "import sys, edge.console.server; print('aiohttp' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", source_code], text=True) == "False\n"
