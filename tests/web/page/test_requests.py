"""Every request type has a defined outcome when it fails, hangs or arrives late."""

import pytest
from playwright.sync_api import expect

from drop7 import Game, Rules

from .driver import (
    Outage,
    expect_board,
    expect_game,
    hold_requests,
    open_section,
    paste_text,
    play_to_end,
    replay_game,
    start_game,
    type_columns,
    upload_game,
)

pytestmark = pytest.mark.process
OWN_PROFILE = {"storage_state": None}  # a fake clock cannot be removed from the shared one
WAITING_TEXT = "Waiting for the server…"


@pytest.mark.parametrize("kind", ["stopped", "suspended"])
def test_outage_discards_commands_and_resumes_queries(open_page, kind):
    page = open_page(**OWN_PROFILE)
    start_game(page, "play", "7")
    type_columns(page, "01")
    expect_game(page, replay_game("01"))
    page.clock.install()
    outage = Outage(page, kind)

    def run_during_outage(action, pending_selector=None):
        outage.stop_server()
        action()
        outage.wait_for_notice()
        if pending_selector:
            expect(page.locator(pending_selector)).to_have_text(WAITING_TEXT, use_inner_text=True)
        outage.restart_server()
        expect(page.locator("#notification")).to_be_hidden()

    # Commands: move, undo, new game and open. None takes effect after the reconnection.
    for keys in "777", "u", "n":
        run_during_outage(lambda keys=keys: page.keyboard.type(keys))
    run_during_outage(lambda: upload_game(page, "6666"))
    type_columns(page, "2")
    expect_game(page, replay_game("012"))

    # Queries: a hint, Watch's first game, a parse, a review and the champion's game.
    run_during_outage(lambda: page.keyboard.press("h"), "#hint")
    expect(page.locator("#hint strong")).to_contain_text("★ Column")

    run_during_outage(lambda: open_section(page, "watch"))
    expect(page.locator("#values b")).to_have_count(7)
    run_during_outage(lambda: page.keyboard.press("ArrowRight"))
    expect(page.locator("#progress")).to_contain_text("Move 2")

    # The stored game needs no server.
    outage.stop_server()
    open_section(page, "play")
    expect_game(page, replay_game("012"))
    outage.wait_for_notice()
    open_section(page, "analyse")
    run_during_outage(lambda: paste_text(page, "....*../35##4## 6 3"), "#analysis-note")
    expect_board(page, "9003588488".rjust(49, "0"))
    expect(page.locator("#ranking li")).to_have_count(7)

    run_during_outage(lambda: open_section(page, "review"), "#review-status")
    expect(page.locator("#moves li")).to_have_count(3)

    open_section(page, "play")
    upload_game(page, "0", Rules(cap=2))
    expect_game(page, replay_game("0"))
    hold_requests(page, "**/api/rival", times=1)
    with page.expect_request("**/api/rival"):
        page.keyboard.press("2")
    outage.stop_server()
    outage.wait_for_notice()
    expect(page.locator("#game-over-summary")).to_have_text(WAITING_TEXT, use_inner_text=True)
    outage.restart_server()
    champion_game = play_to_end(Game(7, Rules(cap=2)), "champion")
    expect(page.locator("#game-over-summary")).to_contain_text("You ")
    expect(page.locator("#comparison-champion .score")).to_have_text(f"{champion_game.score:,}")


def test_server_errors_timeouts_and_late_responses(open_page):
    page = open_page("#watch", **OWN_PROFILE)
    page.select_option("#watch-policy", "leftmost")
    start_game(page, "watch", "7")

    # An invalid seed leaves the game playable, and its message goes with the next action.
    page.fill("#watch-by-seed input", "12345678901")
    page.keyboard.press("Enter")
    expect(page.locator("#notification")).to_contain_text("4,294,967,295")
    page.click("#watch-step")
    expect_game(page, replay_game("0"))
    expect(page.locator("#notification")).to_be_hidden()

    # A server error pauses Watch, and Step continues it.
    page.route("**/api/move", lambda route: route.fulfill(status=500), times=1)
    page.click("#watch-run")
    expect(page.locator("#notification")).to_contain_text("The server failed (500)")
    expect(page.locator("#watch-run")).to_have_text("Resume")
    page.click("#watch-step")
    expect_game(page, replay_game("00"))

    # A stream that reports an error ends in a failed state, and one that breaks off is repeated.
    page.route("**/api/review", lambda route: route.fulfill(body="{}\n"), times=1)
    page.route("**/api/review", lambda route: route.fulfill(body='{"detail": "no"}\n'), times=1)
    page.click("#watch-review")
    expect(page.locator("#review-failed")).to_be_visible()
    page.click("#notification-retry")
    expect(page.locator("#moves li")).to_have_count(2)

    # A response for a section that has been left changes nothing.
    routes = hold_requests(page, "**/api/move")
    with page.expect_request("**/api/move"):
        page.keyboard.press("7")
    open_section(page, "play")
    start_game(page, "play", "8")
    routes[0].continue_()
    expect_game(page, Game(8))

    # A request that hangs on a running server times out, with the keys queued behind it.
    page.clock.install()
    with page.expect_request("**/api/move"):
        type_columns(page, "66")
    page.clock.fast_forward(31_000)
    expect(page.locator("#notification")).to_contain_text("did not finish a request in 30 s")
    page.unroute("**/api/move")
    type_columns(page, "0")
    expect_game(page, replay_game("0", seed=8))
