"""The page in Chromium over a fake robot: lost connections, stale state, tokens and history."""

import contextlib

import pytest
from msgspec.structs import replace
from selenium.webdriver import ActionChains, Keys

from edge.commands import Command, CommandSource
from edge.config import ConsoleConfig
from edge.console.api import MAX_EVENT_STREAMS
from edge.console.server import serve_console
from edge.fieldlog.entries import Topic
from edge.messages.events import CommandHeardEvent
from edge.messages.inputs import JoystickInput
from edge.messages.state import Phase
from firmware_bridge.events import DrivingEvent, ManualDriveEvent, StoppedEvent
from firmware_bridge.geometry import Pose
from firmware_bridge.reasons import StopReason
from tests.support.browser import (
    LAPTOP_SIZE_PX,
    PHONE_SIZE_PX,
    disconnect_network,
    get_visible_text,
    is_in_viewport,
    restore_network,
    set_viewport,
    wait_for_text,
)
from tests.support.console_client import ConsoleClient
from tests.support.fake_robot import FakeRobot
from tests.support.field_logs import write_messages
from tests.support.waiting import wait_until

pytestmark = pytest.mark.browser

TIMEOUT_S = 10
PATH_COLOR_RGB = [0xFF, 0xBE, 0x00]
HAS_COLOR_SCRIPT = """const pixels = map.getContext("2d").getImageData(0, 0, 640, 480).data;
    return pixels.some((_, index) => index % 4 === 0
        && arguments[0].every((value, channel) => pixels[index + channel] === value));"""


@pytest.fixture
def robot():
    return FakeRobot()


@pytest.fixture
def console(robot):
    with serve_console(robot, ConsoleConfig(port=0)) as console:
        yield console


def open_page(browser, console):
    browser.get(f"{console.url}#{console.token}")
    assert wait_for_text(browser, "health", "unplugged")


def get_joystick_inputs(robot):
    return [message for message in robot.submitted if isinstance(message, JoystickInput)]


def has_drawn_path(browser):
    return browser.execute_script(HAS_COLOR_SCRIPT, PATH_COLOR_RGB)


def test_unsent_stop_warns_in_view_and_is_retried(browser, console, robot):
    set_viewport(browser, *PHONE_SIZE_PX)
    open_page(browser, console)
    browser.execute_script("scrollTo(0, document.body.scrollHeight)")
    disconnect_network(browser)
    browser.find_element("id", "stop").click()
    assert wait_for_text(browser, "stop-warning", "has not reached the robot")
    assert is_in_viewport(browser, "stop-warning")
    assert robot.get_commands() == []

    restore_network(browser)

    assert wait_until(lambda: Command.STOP in robot.get_commands(), TIMEOUT_S)
    assert wait_until(lambda: not get_visible_text(browser, "stop-warning"), TIMEOUT_S)


def test_keys_drive_only_in_manual_mode_and_combine_and_escape_stops(browser, console, robot):
    open_page(browser, console)
    assert not browser.find_element("id", "joystick").is_displayed()
    ActionChains(browser).send_keys(Keys.ARROW_UP, Keys.ESCAPE).perform()
    assert wait_until(lambda: robot.get_commands() == [Command.STOP], TIMEOUT_S)
    assert get_joystick_inputs(robot) == []

    def wait_for_axes(speed, turn):
        def has_axes():
            inputs = get_joystick_inputs(robot)
            return inputs and (inputs[-1].speed, inputs[-1].turn) == (speed, turn)

        return wait_until(has_axes, TIMEOUT_S)

    browser.find_element("id", "enter-manual").click()
    ActionChains(browser).key_down(Keys.ARROW_UP).key_down(Keys.ARROW_LEFT).perform()
    assert wait_for_axes(speed=1, turn=1)
    assert len(browser.find_elements("css selector", "kbd.pressed")) == 2
    ActionChains(browser).key_up(Keys.ARROW_LEFT).perform()
    assert wait_for_axes(speed=1, turn=0)
    ActionChains(browser).key_up(Keys.ARROW_UP).perform()
    assert wait_until(lambda: get_joystick_inputs(robot)[-1].is_released, TIMEOUT_S)
    assert len({message.session_id for message in get_joystick_inputs(robot)}) == 1


def test_second_tap_on_the_mode_button_cannot_reach_the_joystick(browser, console):
    open_page(browser, console)
    script = """document.getElementById("enter-manual").click();
        const box = joystick.getBoundingClientRect();
        return document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 4).id;"""
    assert browser.execute_script(script) != "joystick"


def test_manual_mode_fits_on_one_screen(browser, console):
    open_page(browser, console)
    browser.find_element("id", "enter-manual").click()
    for size_px in (PHONE_SIZE_PX, PHONE_SIZE_PX[::-1], LAPTOP_SIZE_PX):
        set_viewport(browser, *size_px)
        for element_id in ("stop", "picture", "result", "joystick", "leave-manual"):
            assert is_in_viewport(browser, element_id), (size_px, element_id)
        assert browser.execute_script("return document.documentElement.scrollHeight") <= size_px[1]


def test_state_is_cleared_when_the_service_ends_and_restarts(browser, robot):
    with serve_console(robot, ConsoleConfig(port=0)) as console:
        open_page(browser, console)
        console.publish_event(DrivingEvent(goal=(3, 2), length_m=2, goal_offset_m=0))
        robot.status = replace(robot.status, phase=Phase.DRIVING, pose=Pose(2, 2, 0))
        assert wait_for_text(browser, "result", "driving")
        assert wait_until(lambda: has_drawn_path(browser), TIMEOUT_S)
    assert wait_for_text(browser, "connection-notice", "No connection")
    for element_id in ("phase", "result", "health"):
        assert "not connected" in get_visible_text(browser, element_id)
    assert not browser.find_element("id", "go").is_enabled()

    port = int(console.url.strip("/").rpartition(":")[2])
    with serve_console(FakeRobot(), ConsoleConfig(port=port)):
        assert wait_for_text(browser, "phase", "waiting")
        assert not has_drawn_path(browser)
        assert get_visible_text(browser, "result") == "no command yet"


def test_refusal_gives_a_remedy_and_each_task_resets_the_result(browser, console):
    open_page(browser, console)
    stopped = StoppedEvent(reason=StopReason.BLOCKED, message=StopReason.BLOCKED.message)
    heard = CommandHeardEvent(command=Command.GO, source=CommandSource.VOICE)
    for start_event, expected_text in ((ManualDriveEvent(), "by hand"), (heard, "looking")):
        console.publish_event(stopped)
        assert wait_for_text(browser, "result", "people are in the way; ask them to step aside")
        console.publish_event(start_event)
        assert wait_for_text(browser, "result", expected_text)


def test_wrong_token_is_reported_and_the_stored_one_is_kept(browser, console):
    browser.get(console.url)
    token_input = browser.find_element("id", "token")
    assert wait_until(token_input.is_displayed, TIMEOUT_S)
    token_input.send_keys("wrong\n")
    assert wait_for_text(browser, "login-error", "rejected that token")
    token_input.clear()
    token_input.send_keys(f"{console.url}#{console.token}\n")
    assert wait_for_text(browser, "phase", "waiting")

    browser.get("about:blank")
    browser.get(f"{console.url}#wrong")

    assert wait_for_text(browser, "login-error", "rejected that token")
    assert wait_for_text(browser, "phase", "waiting")


def test_viewer_over_the_limit_is_told_to_close_another(browser, console):
    client = ConsoleClient(console.url, console.token)
    with contextlib.ExitStack() as streams:
        for _ in range(MAX_EVENT_STREAMS):
            streams.enter_context(client.send_request("/api/events"))
        browser.get(f"{console.url}#{console.token}")
        assert wait_for_text(browser, "connection-notice", "Close one of them")


def test_history_is_read_from_the_log_and_links_to_the_report(browser, console):
    events = [
        {"event": "heard", "command": "go", "time_s": 1},
        {"event": "refused", "reason": "back_turned", "message": "<b>faces away", "time_s": 2},
    ]
    console.log_directory.mkdir(parents=True)
    write_messages(console.log_directory, [(Topic.EVENTS, event) for event in events])
    open_page(browser, console)
    assert wait_for_text(browser, "history", "back turned", timeout_s=30)
    cells = [cell.text for cell in browser.find_elements("css selector", "#history td")]
    assert cells[1:] == ["go", "back turned", "0.0 m", "<b>faces away; face the robot"]

    link = browser.find_element("css selector", "#history a").get_attribute("href")
    browser.get(link)

    assert wait_for_text(browser, link.partition("#")[2], "go: back_turned", timeout_s=30)
