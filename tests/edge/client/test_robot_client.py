"""RobotClient over the real web server, with a fake robot behind it."""

import contextlib
import http.server
import math
import socket
import subprocess
import sys
import threading
import time
import traceback
from http import HTTPStatus

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from edge import DeviceError, InputError, RequestRejectedError, RobotClient
from edge.client.events import EVENT_CLASSES, MessageEvent, RobotEvent, decode_event
from edge.commands import Command
from edge.config import ConsoleConfig
from edge.console.api import MAX_EVENT_STREAMS
from edge.console.server import serve_console
from edge.messages.events import EVENT_TYPES
from firmware_bridge.events import BaseLostEvent, DrivingEvent
from tests.support.data import REPOSITORY_ROOT
from tests.support.waiting import wait_until

TOKEN = "secret-token-0123456789"


@pytest.fixture
def client(console):
    with RobotClient(console.url, console.token) as client:
        yield client


@contextlib.contextmanager
def serve_responses(status, **headers):
    """Yield the URL of a server that echoes the Authorization header, and the headers it got."""
    received = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def send_echo(self):
            received.append(self.headers["Authorization"])
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response_only(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(str(received[-1]).encode())

        do_GET = do_POST = send_echo

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", received
        finally:
            server.shutdown()


def test_status_has_the_documented_keys(console, write_config):
    status = RobotClient.from_config(str(write_config(console))).get_status()

    assert (status.doing, status.simulated, status.moving) == ("waiting", True, False)
    assert (status.pose.heading, status.people) == (0.5, ((3, 4),))
    assert status.faults == {"camera": "unplugged"}
    assert "go" in status.commands


def test_commands_reach_the_robot_in_order(client, robot):
    client.send_command("come")
    client.send_command("stop")
    client.go_to(np.float32(1.5), -1)
    client.stop()

    assert robot.get_commands() == [Command.COME, Command.STOP, Command.GO, Command.STOP]
    assert robot.submitted[-2].target == (1.5, -1)


@pytest.mark.parametrize("send", [lambda c: c.go_to(1, 0), lambda c: c.send_command("go")])
def test_command_that_a_stop_overtakes_is_rejected(send, client, robot):
    robot.status = replace(robot.status, last_stop_time_s=time.monotonic() + 60)
    with pytest.raises(RequestRejectedError) as error:
        send(client)
    assert error.value.status_code == HTTPStatus.CONFLICT
    assert robot.get_commands() == []


def test_events_start_at_the_call_and_have_the_documented_keys(client, robot):
    robot.event_handler(BaseLostEvent(message="earlier"))
    events = client.iter_events()
    robot.event_handler(DrivingEvent(goal=(1, 2), length_m=3, goal_offset_m=0.25, trip_id=7))

    event = next(events)

    assert (event.event, event.goal, event.kept_clear_m) == ("driving", (1, 2), 0.25)
    assert event.trip == event.to_dict()["trip"] == 7  # a key that the class does not declare
    assert next(client.iter_events(include_history=True)).message == "earlier"


def test_stream_is_usable_after_a_timeout(client, robot):
    events = client.iter_events(timeout_s=0.05)
    with pytest.raises(TimeoutError, match="timeout_s"):
        next(events)
    robot.event_handler(BaseLostEvent(message="later"))
    assert next(client.iter_events(include_history=True)).message == next(events).message


def test_closing_ends_a_blocked_iteration_and_frees_the_streams(client, console):
    streams = [client.iter_events() for _ in range(MAX_EVENT_STREAMS)]
    with pytest.raises(RequestRejectedError, match="close one"):
        client.iter_events()
    streams.pop()  # an abandoned stream closes too
    threading.Timer(0.02, client.close).start()

    assert list(streams[0]) == []
    assert wait_until(lambda: console.listener_count == 0, timeout_s=5)


def test_exit_of_the_service_raises_instead_of_ending_the_iteration(robot):
    with serve_console(robot, ConsoleConfig(port=0)) as console:
        events = RobotClient(f"{console.url}#{console.token}").iter_events()
    with pytest.raises(DeviceError, match="has ended"):
        next(events)


def test_wrong_token_is_reported_but_can_stop_the_robot(console, robot):
    client = RobotClient(console.url, TOKEN)
    with pytest.raises(RequestRejectedError, match="yonder console"):
        client.iter_events()
    client.stop()
    assert robot.get_commands() == [Command.STOP]


@pytest.mark.parametrize("is_listening", [False, True])
def test_absent_or_frozen_service_is_a_device_error(is_listening):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if is_listening:
            server.listen()
        client = RobotClient(f"http://127.0.0.1:{server.getsockname()[1]}", timeout_s=0.05)
        for request in (client.get_status, client.iter_events, client.stop):
            with pytest.raises(DeviceError, match="yonder run"):
                request()


def test_token_bypasses_proxies(client, monkeypatch):
    with serve_responses(HTTPStatus.OK) as (proxy_url, received):
        for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
            monkeypatch.setenv(name, proxy_url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.setenv(name, "")
        client.get_status()
    assert received == []


def test_redirect_is_not_followed():
    with (
        serve_responses(HTTPStatus.OK) as (other_url, received),
        serve_responses(HTTPStatus.TEMPORARY_REDIRECT, Location=other_url) as (url, _),
        pytest.raises(RequestRejectedError, match="redirect"),
    ):
        RobotClient(url, TOKEN).get_status()
    assert received == []


@pytest.mark.parametrize("status", [HTTPStatus.OK, HTTPStatus.BAD_GATEWAY])
def test_token_is_in_no_repr_or_error(status):
    with serve_responses(status) as (url, _):
        client = RobotClient(f"{url}/#{TOKEN}")
        for request in (client.get_status, client.iter_events):
            with pytest.raises(DeviceError) as error:
                request()
            assert TOKEN not in "".join(traceback.format_exception(error.value))
    assert TOKEN not in f"{client!r} {client.url} {vars(client)}"


@pytest.mark.parametrize(
    "arguments",
    [
        (TOKEN, "http://127.0.0.1"),
        (f"ftp://127.0.0.1/#{TOKEN}",),
        (f"http://user:{TOKEN}@127.0.0.1",),
        (f"http://127.0.0.1:{TOKEN}",),
        (f"http://127.0.0.1/?token={TOKEN}",),
        ("http://127.0.0.1", f"{TOKEN}\r\nHost: other"),
        ("http://127.0.0.1", TOKEN.encode()),
        (None,),
    ],
)
def test_invalid_url_or_token_is_refused_without_repeating_it(arguments):
    with pytest.raises(InputError) as error:
        RobotClient(*arguments)
    assert TOKEN not in "".join(traceback.format_exception(error.value))


def test_invalid_arguments_are_refused_before_any_request(client, robot):
    for value in (math.nan, math.inf, 1500, "1", None, True, 10**400):
        with pytest.raises(ValueError, match="meters"):
            client.go_to(0, value)
    for command in ("dance", None, ["go"]):
        with pytest.raises(ValueError, match="use stop, go"):
            client.send_command(command)
    with pytest.raises(ValueError, match="timeout_s is 0"):
        client.iter_events(timeout_s=0)
    assert robot.get_commands() == []


@pytest.mark.parametrize("setting", ["enabled = false", "port = 0"])
def test_config_without_a_fixed_console_is_refused(setting, tmp_path):
    (tmp_path / "robot.toml").write_text(f"[console]\n{setting}\n")
    with pytest.raises(InputError, match=setting):
        RobotClient.from_config(tmp_path / "robot.toml")


def test_service_on_every_interface_is_reached_through_loopback(tmp_path):
    (tmp_path / "robot.toml").write_text('[console]\naddress = "0.0.0.0"\n')
    assert RobotClient.from_config(tmp_path / "robot.toml").url == "http://127.0.0.1:8765/"


@pytest.mark.parametrize("event_type", EVENT_TYPES)
def test_client_class_declares_the_keys_of_the_service_event(event_type):
    fields = msgspec.structs.fields(event_type)
    required_keys = {field.encode_name for field in fields if field.required}
    default_class = MessageEvent if "message" in required_keys else RobotEvent
    client_class = EVENT_CLASSES.get(event_type.__struct_config__.tag, default_class)
    client_fields = msgspec.structs.fields(client_class)

    assert required_keys <= {field.name for field in client_fields}
    assert {field.name for field in client_fields if field.required} <= required_keys | {"event"}


def test_every_released_event_keeps_its_values():
    path = REPOSITORY_ROOT / "tests/golden/0.1.0/field_log/events.jsonl"
    for line in path.read_bytes().splitlines():
        record = msgspec.json.decode(line)
        if record["event"] == "ready":
            record["simulated"] = False
        decoded = decode_event(msgspec.json.encode(record)).to_dict()
        assert record.items() <= msgspec.json.decode(msgspec.json.encode(decoded)).items()


@given(st.dictionaries(st.sampled_from(["event", "time_s", "message", "x"]), st.none() | st.text()))
def test_any_object_is_an_event_or_a_value_error(record):
    with contextlib.suppress(ValueError):
        assert decode_event(msgspec.json.encode(record)).event == record["event"]


def test_client_loads_no_heavy_library():
    code = "import sys; from edge import RobotClient; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"numpy", "cv2", "aiohttp"}.isdisjoint(modules)
