"""One Chromium and one server for all tests of the page."""

import os
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

import drop7
from drop7 import Game, Rules
from drop7.analysis.review import review
from drop7.formats.games import SavedGame
from drop7.web.server import Server

from .driver import TIMEOUT_MS, wait_for_board

OFFLINE_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
DEFAULT_OPTIONS = {"reduced_motion": "reduce", "viewport": {"width": 1000, "height": 600}}
expect.set_options(timeout=TIMEOUT_MS)


# Package scope, since Playwright's event loop must end before other tests start their own.
@pytest.fixture(scope="package")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        is_required = os.environ.get("DROP7_REQUIRE_BROWSER") == "1"
        (pytest.fail if is_required else pytest.skip)("the browser tests need `chromium` on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE_FLAGS)


@pytest.fixture(scope="package")
def url(browser):
    # Compile the kernels first, so that no wait in the browser has to cover a compilation.
    drop7.policy("champion").play_game(Game(7, Rules(cap=1)))
    review(SavedGame(Rules(), 7, "3"))
    for spec in "champion", "fair:depth=2", "leftmost":
        drop7.policy(spec).decide(Game(7).position)
    with Server(port=0).in_background() as url:
        yield url


@pytest.fixture(scope="package")
def messages():
    """The uncaught errors and console messages of all pages, including CSP violations."""
    return []


def create_page(context, messages):
    def record_message(message):
        if not message.text.startswith("Failed to load resource"):
            messages.append(message.text)

    page = context.new_page()
    page.set_default_timeout(TIMEOUT_MS)
    page.on("console", record_message)
    page.on("pageerror", lambda error: messages.append(str(error)))
    return page


@pytest.fixture(scope="package")
def shared_page(browser, messages):
    """One tab that most tests reuse, since starting a renderer process takes a second."""
    return create_page(browser.new_context(**DEFAULT_OPTIONS), messages)


@pytest.fixture
def open_page(browser, url, shared_page, messages):
    """Open the page with empty storage. Any of `messages` fails the test.

    `is_second_tab` opens another tab of the shared profile. `options` create a new profile.
    """
    resources = ExitStack()

    def load_page(fragment="", is_second_tab=False, **options):
        page = shared_page
        if is_second_tab:
            page = resources.enter_context(create_page(page.context, messages))
        elif options:
            context = resources.enter_context(browser.new_context(**DEFAULT_OPTIONS | options))
            page = create_page(context, messages)
        page.goto(url + fragment)
        wait_for_board(page)
        return page

    messages.clear()
    with resources:
        yield load_page
    if shared_page.url.startswith(url):
        shared_page.goto(url + "icon.svg")  # of the same origin, and without scripts
        shared_page.evaluate("localStorage.clear(); sessionStorage.clear()")
        shared_page.unroute_all(behavior="ignoreErrors")
        shared_page.emulate_media(reduced_motion="reduce")
    assert messages == []
