"""The page on phones and at large text sizes."""

import time

import pytest
from playwright.sync_api import expect

from drop7 import Game, Rules

from .driver import (
    expect_game,
    get_column_button,
    open_section,
    replay_game,
    start_game,
    upload_game,
)

pytestmark = pytest.mark.process

LIST_LAYOUT_FAULTS = """() => {
  const faults = [];
  const { scrollWidth, clientWidth } = document.documentElement;
  if (scrollWidth > clientWidth) faults.push(`the page is ${scrollWidth} px wide`);
  for (const node of document.querySelectorAll("a, button, input, select, textarea, summary")) {
    const { width, height } = node.getBoundingClientRect();
    if (node.checkVisibility() && Math.min(width, height) < 43.9) {
      faults.push(`${node.outerHTML.slice(0, 60)} is ${width} by ${height} px`);
    }
  }
  for (const node of document.querySelectorAll(".card")) {
    if (node.scrollWidth > node.clientWidth) faults.push(`${node.innerText} overflows`);
  }
  return faults;
}"""


# Width, height and font size in pixels: a small phone, 200% text, and a phone in landscape.
SCREENS = [(340, 680, 16), (390, 780, 32), (740, 360, 16)]


def test_every_section_fits_and_has_large_targets(open_page):
    page = open_page(has_touch=True)
    decision = {
        "column": 0,
        "values": [-123_456 * number for number in range(1, 8)],
        "unit": "points",
    }
    decision |= {"details": {"scenarios": [[-1e6, 2500]] * 7}, "pruned": [1]}
    cdp_session = page.context.new_cdp_session(page)

    def check_screens(visible_selector):
        for width, height, font_size in SCREENS:
            page.set_viewport_size({"width": width, "height": height})
            cdp_session.send("Page.setFontSizes", {"fontSizes": {"standard": font_size}})
            expect(page.locator("html")).to_have_css("font-size", f"{font_size}px")
            assert page.evaluate(LIST_LAYOUT_FAULTS) == [], (width, visible_selector)
            if font_size == 16:
                expect(page.locator(visible_selector)).to_be_in_viewport(ratio=1)

    upload_game(page, "0000", Rules(cap=5))
    expect_game(page, replay_game("0000"))
    page.keyboard.press("1")
    page.wait_for_selector("#comparison")
    check_screens("#game-over .card")

    page.route("**/api/analysis", lambda route: route.fulfill(json=decision), times=2)

    for name, selector in (
        ("watch", "#values b"),
        ("review", "#moves li"),
        ("analyse", "#ranking li"),
    ):
        open_section(page, name)
        page.wait_for_selector(selector)
        check_screens("#help-open")

    page.get_by_role("radio", name="Place a 2").check()
    page.keyboard.press("1")
    page.wait_for_selector("#discs .invalid")
    page.evaluate("scrollTo(0, 0)")
    check_screens("#board-note")


def test_tap_and_swipe_drop_discs(open_page):
    page, game = open_page(viewport={"width": 340, "height": 680}, has_touch=True), Game(7)
    start_game(page, "play", "7")
    get_column_button(page, 7).tap()
    game.play(6)
    expect_game(page, game)

    cdp_session = page.context.new_cdp_session(page)
    y = page.locator("#board").bounding_box()["y"] + 150
    swipe, start_time = (("Start", [30]), ("Move", [90]), ("Move", [170]), ("End", [])), time.time()
    for i, (event_type, xs) in enumerate(swipe):
        touch = {"type": f"touch{event_type}", "touchPoints": [{"x": x, "y": y} for x in xs]}
        cdp_session.send("Input.dispatchTouchEvent", touch | {"timestamp": start_time + i / 100})
    game.play(3)
    expect_game(page, game)
