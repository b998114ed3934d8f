"""Nothing is lost across tabs, reloads and undo, and only unaided games set the best score."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from drop7 import Game

from .driver import (
    expect_board,
    expect_game,
    hold_requests,
    open_section,
    play_to_end,
    replay_game,
    start_game,
    type_columns,
    upload_game,
)

pytestmark = pytest.mark.process


def test_tabs_share_game_and_stale_move_is_rejected(open_page):
    first_page = open_page()
    start_game(first_page, "play", "7")
    second_page = open_page(is_second_tab=True)
    routes = hold_requests(second_page, "**/api/move")
    with second_page.expect_request("**/api/move"):
        type_columns(second_page, "66")
    type_columns(first_page, "012")
    expect_game(first_page, replay_game("012"))

    routes[0].continue_()
    expect(second_page.locator("#notification")).to_contain_text("Another tab changed this game")
    for page in first_page, second_page:
        expect_game(page, replay_game("012"))
    assert len(routes) == 1  # the queued key was discarded

    # A hint in either tab is an aid in both.
    expect(first_page.locator("#play-aid strong")).to_have_text("Unaided")
    second_page.keyboard.press("h")
    expect(first_page.locator("#play-aid")).to_contain_text("Aided: a hint was shown")

    # Each tab has its own analysis board.
    for page, key in (first_page, "1"), (second_page, "7"):
        open_section(page, "analyse")
        page.keyboard.type(f"u{key}")
    first_page.reload()
    expect_board(first_page, "80000008888888".rjust(49, "0"))
    expect_board(second_page, "88888888".rjust(49, "0"))


def test_reload_keeps_every_section(open_page):
    page = open_page()
    start_game(page, "play", "7")
    page.keyboard.type("123uu")
    expect(page.locator("#play-aid")).to_contain_text("a move was taken back")
    expect_game(page, replay_game("0"))

    open_section(page, "watch")
    page.select_option("#watch-policy", "leftmost")
    start_game(page, "watch", "8")
    page.keyboard.press("ArrowRight")
    expect_game(page, replay_game("0", seed=8))
    page.reload()
    expect_game(page, replay_game("0", seed=8))
    expect(page.locator("#watch-policy")).to_have_value("leftmost")

    open_section(page, "analyse")
    page.get_by_role("radio", name="Place a 1").check()
    page.keyboard.press("1")
    illegal_board = "10000008888888".rjust(49, "0")
    page.reload()
    expect_board(page, illegal_board)

    open_section(page, "play")
    page.reload()
    expect_game(page, replay_game("0"))
    page.keyboard.type("rrr")
    expect_game(page, replay_game("012"))
    open_section(page, "analyse")
    expect_board(page, illegal_board)
    page.keyboard.press("Control+z")
    expect_board(page, Game(7).board)

    open_section(page, "review")
    expect(page.locator("#moves li")).to_have_count(3)
    page.keyboard.press("End")
    page.keyboard.press("ArrowLeft")
    page.reload()
    expect(page.locator("#progress")).to_have_text("Move 3 of 3")


def test_resumed_game_counts_and_aided_games_do_not(open_page):
    page, game = open_page(), play_to_end(Game(7), "centre")
    start_game(page, "play", "7")
    type_columns(page, game.columns[:3])
    expect_game(page, replay_game(game.columns[:3]))
    open_section(page, "review")
    expect(page.locator("#review-confirm")).to_be_visible()
    open_section(page, "play")

    start_game(page, "play", "8")
    page.keyboard.press("1")
    expect_game(page, replay_game("0", seed=8))
    page.evaluate(
        "(text) => location.hash = text",
        f"analyse?position={replay_game('0', 8).position.notation}",
    )
    expect(page.locator("#ranking li")).to_have_count(7)
    page.go_back()
    expect(page.locator("#play-aid")).to_contain_text("its position was analysed")

    page.get_by_role("button", name="Seed 7").dblclick()
    expect_game(page, replay_game(game.columns[:3]))
    hold_requests(page, "**/api/rival")
    type_columns(page, game.columns[3:])
    expect_game(page, game)
    expect(page.locator("#game-over-title")).to_have_text("Your best game")
    expect(page.locator("#best")).to_have_text(f"Best unaided {game.score:,}")

    # Undo continues a copy, and the finished game stays in the list.
    page.keyboard.press("u")
    expect_game(page, replay_game(game.columns[:-1]))
    expect(page.locator("#recent-games li").first).to_contain_text(f"{game.moves} moves")
    start_game(page, "play", "7")
    expect(page.locator("#play-aid")).to_contain_text("its seed was already played")


def test_back_from_play_from_here_returns_to_whole_review(open_page):
    page = open_page("#analyse")
    open_section(page, "review")
    upload_game(page, "01234")
    page.locator("#moves button").nth(2).click()
    page.get_by_role("button", name="Play from here").click()
    expect_game(page, replay_game("01"))
    page.keyboard.press("7")
    expect_game(page, replay_game("016"))
    page.go_back()
    expect(page.locator("#progress")).to_have_text("Move 3 of 5")


def test_full_storage_is_reported_and_game_continues(open_page):
    page = open_page()
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('quota'); }; }")
    start_game(page, "play", "7")
    type_columns(page, "01")
    expect_game(page, replay_game("01"))
    expect(page.locator("#storage-notice")).to_be_visible()


def test_browser_storage_from_release_0_1_0_is_restored(open_page, url):
    path = Path(__file__).parents[2] / "compatibility" / "0.1.0" / "browser-storage.json"
    items = [{"name": key, "value": value} for key, value in json.loads(path.read_text()).items()]
    page = open_page(storage_state={"origins": [{"origin": url[:-1], "localStorage": items}]})
    expect_game(page, replay_game("334251", seed=9))
    expect(page.locator("#score")).to_have_text("17,014")
    expect(page.locator("#best")).to_have_text("Best unaided 51,162")
    expect(page.locator("#recent-games li")).to_have_text(
        ["03 moves · Seed 8Resume", "51,16220 moves · Seed 7Review"]
    )
    for toggle in "#hints", "#sound":
        expect(page.locator(toggle)).to_have_attribute("aria-pressed", "true")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")

    open_section(page, "review")
    expect(page.locator("#review-name")).to_have_text("Seed 7")
    expect(page.locator("#moves li")).to_have_count(20)
    page.keyboard.press("End")
    expect(page.locator("#annotation")).to_contain_text("Champion: 481,559 points in 140 moves")

    open_section(page, "play")
    page.get_by_role("button", name="Seed 8").click()
    expect_game(page, replay_game("012", seed=8))
    page.reload()  # the migration does not run again
    expect_game(page, replay_game("012", seed=8))
    expect(page.locator("#recent-games li").first).to_have_text(re.compile("^17,014"))
