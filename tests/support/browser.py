"""Drives the console's page in headless Chromium."""

import contextlib
import os
import shutil
from collections.abc import Iterator

from selenium import webdriver
from selenium.webdriver import ActionChains

from tests.support.waiting import wait_until

PHONE_SIZE_PX = (390, 844)
LAPTOP_SIZE_PX = (1366, 768)
# Far enough from the joystick's center for full speed on a phone.
FORWARD_OFFSET_PX = -110


@contextlib.contextmanager
def open_browser(width_px: int, height_px: int) -> Iterator[webdriver.Chrome]:
    """Start Chromium with the given viewport."""
    options = webdriver.ChromeOptions()
    options.add_argument("--headless=new")
    options.add_argument("--disable-dev-shm-usage")
    options.add_argument("--disable-background-networking")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium refuses to run as root without it
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    # With an explicit path, Selenium does not try to download a driver.
    driver_path = shutil.which("chromedriver")
    assert driver_path, "chromedriver is not on PATH; run `make system-packages`"
    with webdriver.Chrome(options, webdriver.ChromeService(driver_path)) as browser:
        set_viewport(browser, width_px, height_px)
        yield browser


def set_viewport(browser: webdriver.Chrome, width_px: int, height_px: int) -> None:
    """Resize the viewport. One with a short side of a phone's width emulates a phone."""
    viewport = {
        "width": width_px,
        "height": height_px,
        "deviceScaleFactor": 1,
        "mobile": min(width_px, height_px) <= PHONE_SIZE_PX[0],
    }
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", viewport)


def get_visible_text(browser: webdriver.Chrome, element_id: str) -> str:
    # One script, because the page may change between finding the element and reading it.
    script = """const element = document.getElementById(arguments[0]);
        return element?.checkVisibility() ? element.innerText : "";"""
    return browser.execute_script(script, element_id)


def wait_for_text(browser, element_id, expected_text, timeout_s=10):
    """Return whether the element's visible text comes to contain `expected_text`."""
    return wait_until(lambda: expected_text in get_visible_text(browser, element_id), timeout_s)


def is_in_viewport(browser: webdriver.Chrome, element_id: str) -> bool:
    """Return whether the whole element is on the screen without scrolling."""
    script = """const box = document.getElementById(arguments[0]).getBoundingClientRect();
        return box.height > 0 && box.top >= 0 && box.left >= 0
            && box.bottom <= innerHeight && box.right <= innerWidth;"""
    return browser.execute_script(script, element_id)


def hold_joystick_forward(browser: webdriver.Chrome) -> None:
    browser.find_element("id", "enter-manual").click()
    assert wait_until(lambda: not browser.find_elements("class name", "switching"), timeout_s=10)
    joystick = browser.find_element("id", "joystick")
    actions = ActionChains(browser, duration=0)
    actions.move_to_element_with_offset(joystick, 0, FORWARD_OFFSET_PX).click_and_hold().perform()


def disconnect_network(browser: webdriver.Chrome) -> None:
    browser.set_network_conditions(offline=True, latency=0, throughput=0)


def restore_network(browser: webdriver.Chrome) -> None:
    browser.set_network_conditions(offline=False, latency=0, throughput=0)
