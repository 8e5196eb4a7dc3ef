"""The console's page in Chromium, over the real service and a simulated base."""

import json
import subprocess
import sys

import msgspec
import pytest

from edge.console.access import load_or_create_token
from edge.messages.events import ModeEvent, ThrowEvent
from tests.support.browser import (
    LAPTOP_SIZE_PX,
    PHONE_SIZE_PX,
    disconnect_network,
    hold_joystick_forward,
    set_viewport,
    wait_for_text,
)
from tests.support.live import run_live_robot
from tests.support.waiting import wait_until

pytestmark = [pytest.mark.realtime, pytest.mark.browser]

THROW_FIELDS = {
    "throw_frame": 1,
    "throw_time_s": 0.1,
    "arm": "right",
    "ball": [(0, 10, 50), (1, 20, 40), (2, 40, 30)],
    "ball_radius_px": 5,
    "ball_colour": "orange",
    "thrower": (3, 0),
    "message": "aimed at zone 1",
    "outcome": 1,
    "outcome_probabilities": [1, *[0] * 8],
    "off_grid_probability": 0,
    "reaction": "congruent",
    "mistake_probability": 0.1,
    "intent": 1,
    "intent_probabilities": [0.75, 0.25, *[0] * 7],
    "intent_by_paper_rule": 1,
}


@pytest.fixture
def robot():
    with run_live_robot() as robot:
        yield robot


def leave_page(browser):
    browser.get("about:blank")


@pytest.mark.parametrize("size_px", [PHONE_SIZE_PX, LAPTOP_SIZE_PX])
def test_page_starts_shows_and_stops_a_drive(size_px, robot, browser):
    set_viewport(browser, *size_px)
    browser.get(f"{robot.console.url}#{robot.console.token}")
    assert wait_until(lambda: browser.execute_script("return picture.naturalWidth"), 30)
    assert wait_for_text(browser, "phase", "waiting", timeout_s=10)
    assert robot.console.token not in browser.current_url
    assert browser.execute_script("return document.documentElement.scrollWidth") <= size_px[0]
    notice = browser.find_element("id", "simulation-notice")
    assert notice.is_displayed() == robot.service.get_status().is_simulated

    browser.find_element("id", "go").click()
    assert wait_for_text(browser, "result", "driving", timeout_s=10)
    assert wait_until(lambda: robot.chassis.is_moving, timeout_s=2)
    browser.find_element("id", "stop").click()
    assert wait_for_text(browser, "result", "told to stop", timeout_s=3)
    assert wait_until(lambda: not robot.chassis.is_moving, timeout_s=2)

    markup = "<b>x</b>"
    robot.service.submit(ModeEvent(best=markup, probabilities={markup: 1}))
    assert wait_for_text(browser, "class-probabilities", markup, timeout_s=5)
    robot.service.submit(msgspec.convert(THROW_FIELDS, ThrowEvent))
    assert wait_for_text(browser, "intent-zones", "75%", timeout_s=5)
    assert wait_for_text(browser, "reaction", "aimed at zone 1", timeout_s=5)
    assert wait_for_text(browser, "history", "stop requested", timeout_s=15)
    assert browser.get_log("browser") == []


@pytest.mark.parametrize("interrupt_page", [disconnect_network, leave_page])
def test_robot_stops_when_the_page_is_lost_during_manual_drive(interrupt_page, robot, browser):
    set_viewport(browser, *PHONE_SIZE_PX)
    browser.get(robot.console.url)
    assert wait_until(browser.find_element("id", "login").is_displayed, timeout_s=5)
    browser.find_element("id", "token").send_keys(robot.console.token + "\n")
    assert wait_for_text(browser, "phase", "waiting", timeout_s=10)
    hold_joystick_forward(browser)
    assert wait_until(lambda: robot.chassis.pose.x > 0.05, timeout_s=5), robot.events

    interrupt_page(browser)

    assert wait_until(lambda: not robot.chassis.is_moving, timeout_s=2)


def test_demo_page_reports_the_simulation_and_runs_the_selected_scene(tmp_path, browser):
    config_path = tmp_path / "robot.toml"
    config_path.write_text("[console]\nport = 0")
    command = [sys.executable, "-m", "edge", "demo", "--console", "--json", "--config", config_path]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as demo:
        try:
            events = map(json.loads, demo.stdout)
            message = next(event for event in events if event["event"] == "playground")["message"]
            link = next(word for word in message.split() if word.startswith("http://"))
            browser.get(f"{link.partition('#')[0]}#{load_or_create_token()}")
            assert wait_for_text(browser, "scenes", "Two point", timeout_s=20)
            assert wait_for_text(browser, "simulation-notice", "simulated", timeout_s=5)
            for scene_name, expected_text in (
                ("Two point", "two people"),
                ("Point right", "driving"),
            ):
                browser.find_element("xpath", f"//button[.='{scene_name}']").click()
                assert wait_for_text(browser, "result", expected_text, timeout_s=15)
            for scene_name, element_id, expected_text in (
                ("Assist me", "best-class", "left first"),
                ("Throw a ball", "reaction", "landed in zone"),
            ):
                browser.find_element("xpath", f"//button[.='{scene_name}']").click()
                assert wait_for_text(browser, element_id, expected_text, timeout_s=20)
        finally:
            demo.terminate()
