import re

import pytest
from django.conf import settings
from django.db import connections
from django.test import Client
from django.urls import reverse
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
# Each window would build its address bar's popups, which costs about as much as a test. This replaces
# Playwright's own list, so the last two repeat what it needs from there.
FLAGS.append(
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess,"
    "PaintHolding,AvoidUnnecessaryBeforeUnloadCheckSync"
)
PATIENCE_MILLISECONDS = PATIENCE_SECONDS * 1000 / 2
LAPTOP = {"width": 1366, "height": 768}

expect.set_options(timeout=PATIENCE_MILLISECONDS)


@pytest.fixture(scope="package")
def browser():
    """Playwright runs an event loop in this thread, and Django refuses queries while one is running.

    That check is off for this package alone, so the browser must not last for the session.
    """
    executable = program("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        with playwright.chromium.launch(executable_path=executable, args=FLAGS) as launched:
            yield launched
        # The loop has connections of its own, which would keep PostgreSQL from dropping the database.
        connections.close_all()


@pytest.fixture
def new_page(browser):
    """Opens a page with cookies of its own. A console error fails the test, unless `failing` matches it."""
    errors = []

    def open_page(url, *, failing=None, cookies=(), **options):
        def note(message):
            if message.type == "error" and not (failing and re.search(failing, message.text)):
                errors.append(f"{message.text} ({message.location['url']})")

        context = browser.new_context(**{"viewport": LAPTOP} | options)
        context.add_cookies(list(cookies))
        page = context.new_page()
        page.set_default_timeout(PATIENCE_MILLISECONDS)
        page.on("console", note)
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.goto(url)
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert errors == []


@pytest.fixture
def visit(committed_db, live_server, new_page):
    """Opens a page of a participant's project, signed in as them, on a server inside this process."""

    def open_as(person, route, *arguments, **options):
        client = Client()
        client.force_login(person.user)
        name = settings.SESSION_COOKIE_NAME
        cookie = {"name": name, "value": client.cookies[name].value, "url": live_server.url}
        path = reverse(route, args=[person.project.slug, *arguments])
        return new_page(live_server.url + path, cookies=[cookie], **options)

    return open_as
