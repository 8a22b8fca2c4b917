import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.install import PATIENCE_SECONDS
from tests.support.needs import program

# With these, the browser can reach nothing but the test's own server.
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
PATIENCE_MILLISECONDS = PATIENCE_SECONDS * 1000 / 2

expect.set_options(timeout=PATIENCE_MILLISECONDS)


@pytest.fixture
def new_page():
    """Opens a page with cookies of its own. An error in any page's console fails the test.

    Playwright runs an event loop in this thread, and Django refuses queries while one is running. So the
    browser lasts for one test, never for the session.
    """
    executable = program("chromium", "chromium-browser", "google-chrome")
    errors = []

    def note(message):
        if message.type == "error":
            errors.append(f"{message.text} ({message.location['url']})")

    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=executable, args=FLAGS) as browser,
    ):

        def open_page(url):
            page = browser.new_page()
            page.set_default_timeout(PATIENCE_MILLISECONDS)
            page.on("console", note)
            page.on("pageerror", lambda error: errors.append(str(error)))
            page.goto(url)
            return page

        yield open_page
    assert errors == []
