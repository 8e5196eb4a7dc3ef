import pytest

from tests.support.browser import LAPTOP_SIZE_PX, open_browser, restore_network, set_viewport


@pytest.fixture(scope="module")
def shared_browser():
    with open_browser(*LAPTOP_SIZE_PX) as browser:
        yield browser


@pytest.fixture
def browser(shared_browser):
    """Chromium at a laptop's size. Each console has its own port, and so its own storage."""
    set_viewport(shared_browser, *LAPTOP_SIZE_PX)
    shared_browser.get_log("browser")  # reading the log empties it
    yield shared_browser
    shared_browser.get("about:blank")
    shared_browser.execute("clearActionState")
    restore_network(shared_browser)
