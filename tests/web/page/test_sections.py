"""What each section shows, and how it responds to the keyboard and the pointer."""

import json
import re
import time

import pytest
from playwright.sync_api import expect

import drop7
from drop7 import Game, Position, Rules
from drop7.analysis.review import review
from drop7.formats.games import SavedGame, read_game, write_game
from drop7.formats.replays import to_replay, write_replay
from drop7.formats.rounds import gauntlet

from .driver import (
    expect_board,
    expect_game,
    get_column_button,
    open_section,
    paste_text,
    play_to_end,
    replay_game,
    start_game,
    type_columns,
    upload_file,
    upload_game,
)

pytestmark = pytest.mark.process
POSITION = Position.parse("....*../35##4## 6 3")


def test_keys_faster_than_animation_reach_their_columns(open_page):
    page = open_page()
    page.emulate_media(reduced_motion="no-preference")
    start_game(page, "play", "0x7")
    for key in ["ArrowLeft"] * 3 + ["ArrowDown", "ArrowRight"] * 7:
        page.keyboard.press(key, delay=20)
    expect_game(page, replay_game("0123456"))

    azerty_one = {"key": "&", "code": "Digit1", "bubbles": True}
    page.dispatch_event("body", "keydown", azerty_one)
    expect_game(page, replay_game("01234560"))

    # Down moves through the list of games, and drops no disc.
    page.keyboard.type("n1n")
    expect(page.locator("#recent-games li")).to_have_count(2)
    page.locator("#recent-games button").first.press("ArrowDown")
    page.keyboard.press("Enter")
    expect_game(page, replay_game("01234560"))
    expect(page.locator("#recent-games li")).to_have_text([re.compile("1 move ·")])


def test_game_over_ignores_extra_clicks_and_shows_champion_score(open_page):
    page, rules = open_page(), Rules(cap=6)
    upload_game(page, "01234", rules)
    expect_game(page, replay_game("01234"))
    hit_id = page.evaluate(  # of the element at "Play again", at the moment that the card appears
        """() => new Promise((resolve) => {
          new MutationObserver(() => {
            const { x, y } = document.getElementById("game-over-new").getBoundingClientRect();
            if (x) resolve(document.elementFromPoint(x + 20, y + 20).id);
          }).observe(document.getElementById("game-over"), { attributes: true });
          document.querySelectorAll("#columns button")[5].click();
        })"""
    )
    assert hit_id != "game-over-new"
    expect(page.locator("#game-over-summary")).to_contain_text("You ")
    champion_game = play_to_end(Game(7, rules), "champion")
    expect(page.locator("#comparison-champion .score")).to_have_text(f"{champion_game.score:,}")

    # A double click, whose second click lands on the new game's board.
    page.locator("#game-over-new").hover()
    box, start_time = page.locator("#game-over-new").bounding_box(), time.time()
    cdp_session = page.context.new_cdp_session(page)
    click = {"x": box["x"] + 20, "y": box["y"] + 20, "button": "left", "clickCount": 1}
    for timestamp in start_time, start_time + 0.3:
        for event_type in "mousePressed", "mouseReleased":
            cdp_session.send(
                "Input.dispatchMouseEvent", click | {"type": event_type, "timestamp": timestamp}
            )
        expect(page.locator("#game-over")).to_be_hidden()
    page.keyboard.press("h")  # runs after any move that the click has queued
    expect(page.locator("#hint strong")).to_be_visible()
    expect(page.locator("#progress")).to_contain_text("Move 1")


def test_animation_ends_on_server_board(open_page):
    full_game = play_to_end(Game(1, Rules(cap=40)), "fair:depth=2")
    game = Game(1)
    moves = [game.play(int(digit)) for digit in full_game.columns]
    index = max(range(len(moves)), key=lambda i: (moves[i].rose, moves[i].reveals))
    assert len(moves[index].waves) > 1

    page = open_page()
    page.emulate_media(reduced_motion="no-preference")
    file = write_game(SavedGame(Rules(), 1, full_game.columns[:index]))
    upload_file(page, file)
    expect(page.locator("#progress")).to_contain_text(f"Move {index + 1}")
    actual_board = page.evaluate(
        """async (request) => {
          const { fetchJson } = await import("./js/api.js");
          const { signal } = new AbortController();
          const { steps } = await fetchJson("move", request, signal);
          await (await import("./js/game-view.js")).animateMove(steps, 0, 10);
          const cells = Array(49).fill(0);
          for (const { style, firstChild } of document.getElementById("discs").children) {
            const [row, column] = ["--row", "--column"].map((n) => +style.getPropertyValue(n));
            cells[7 * row + column] = firstChild.dataset.disc;
          }
          return cells.join("");
        }""",
        {"file": file, "column": moves[index].column},
    )
    assert actual_board == moves[index].board
    expect(page.locator("#score")).to_have_text(f"{moves[index].points:,}")


def test_click_undo_hints_and_save_survive_reload(open_page):
    page, game = open_page(), Game(7)
    start_game(page, "play", "7")
    get_column_button(page, 2).dblclick()
    game.play(1)
    expect_game(page, game)
    page.keyboard.type("5u")
    page.get_by_role("button", name="Hints").click()

    for _ in range(2):
        best_column = drop7.policy("champion").decide(game.position).column
        expect(page.locator("#hint strong")).to_have_text(f"★ Column {best_column + 1}")
        expect_game(page, game)
        get_column_button(page, best_column + 1).click()
        game.play(best_column)
        expect_game(page, game)
        page.reload()

    expect_game(page, game)
    with page.expect_download() as download:
        page.locator("#play-save").click()
    assert read_game(download.value.path().read_text()) == SavedGame(Rules(), 7, game.columns)


def test_full_column_is_reported(open_page):
    page, game = open_page(), Game(7)
    while len(game.position.legal_columns) == 7:
        game.play(0)
    upload_game(page, game.columns)
    expect_game(page, game)
    page.keyboard.press("1")
    expect(page.locator("#board-note")).to_have_text("Column 1 is full.")


def test_watch_steps_pauses_and_runs_policy(open_page):
    page = open_page("#watch")
    page.select_option("#watch-policy", "leftmost")
    page.click("#watch-new")
    for label in "Pause", re.compile("Start|Resume"):
        page.keyboard.press("Space")
        expect(page.locator("#watch-run")).to_have_text(label)

    start_game(page, "watch", "7")
    page.get_by_role("button", name="Step").click()
    expect_game(page, replay_game("0"))
    page.locator("#watch-speed").fill("4")
    page.get_by_role("button", name="Resume").click()
    expect_game(page, play_to_end(Game(7), "leftmost"))
    expect(page.locator("#game-over")).to_be_visible()


def test_analyse_keeps_board_and_text_through_mistakes(open_page):
    page = open_page(f"#analyse?position={POSITION.notation}&policy=fair:depth=2")
    decision = drop7.policy("fair:depth=2").decide(POSITION)
    expected_label = f"Column {decision.column + 1} ★{decision.values[decision.column]:,.0f}"
    expect(page.locator("#ranking li").first).to_have_text(expected_label.replace("-", "−"))

    # A board typed row by row is previewed, and a mistake restores the earlier board.
    page.fill("#notation", "#######")
    expect_board(page, Game(7).board)
    page.keyboard.type("\n12")
    expect(page.locator("#notation-error")).to_be_visible()
    expect_board(page, POSITION.board)
    expect(page.locator("#ranking li, #values b")).to_have_count(0)
    page.locator("#next-disc [value='2']").check()
    expect(page.locator("#notation-error")).to_be_visible()
    expect(page.locator("#notation")).to_have_value("#######\n12")
    page.click("#notation-discard")
    expect(page.locator("#notation")).to_have_value(f"{POSITION.board} 2 3")

    page.get_by_role("radio", name="Place a 1").check()
    box = page.locator("#values").bounding_box()
    page.mouse.click(box["x"] + 20, box["y"] + 20)
    expect_board(page, POSITION.board)
    get_column_button(page, 1).click()
    expect(page.locator("#board-note")).to_contain_text("should already have cleared")
    expect(page.locator("#discs .invalid")).to_have_text("1")
    page.get_by_role("radio", name="Remove discs").check()
    page.keyboard.press("1")
    expect_board(page, POSITION.board)
    page.click("#analyse-clear")
    page.click("#analyse-undo")
    expect_board(page, POSITION.board)

    # A paste works with the focus on a brush or in the text box, and digits then edit the board.
    page.get_by_role("radio", name="Place a gray").check()
    paste_text(page, POSITION.mirrored().notation)
    expect(page).to_have_url(re.compile(POSITION.mirrored().board))
    page.focus("#notation")
    paste_text(page, "My board\r\n# # # # # # #\r\nnext 6 rise 3")
    expect_board(page, Game(7).board)
    page.keyboard.press("7")
    expect_board(page, "88888888".rjust(49, "0"))


def test_analyse_reports_unknown_policy_and_formats_decision(open_page):
    page = open_page("#analyse?policy=fair:depth=3")
    expect(page.locator("#analysis-note")).to_contain_text(
        "does not offer the player “fair:depth=3”"
    )
    details = {"scenarios": [[2500.123, -1e6, 7.0]] * 7}
    decision = {"column": 6, "values": [*range(1, 8)], "details": details, "pruned": [0, 2]}
    page.route("**/api/analysis", lambda route: route.fulfill(json=decision | {"unit": "stars"}))
    page.select_option("#analyse-policy", "cvar")
    expect(page.locator("#values b")).to_have_text(["≈1", "2", "≈3", "4", "5", "6", "7"])
    expect(page.locator("#ranking b[title]")).to_have_text(["≈3.0", "≈1.0"])
    expect(page.locator("#details td")).to_have_text(["−1.0M to 2.5k"] * 7)
    expect(page.locator("#board-note")).to_have_text("Stars, for each column")


def test_review_of_replay(open_page):
    scripted_round = gauntlet("gauntlet-01")
    game = play_to_end(scripted_round.start(), "random")
    replay = write_replay(to_replay(scripted_round, game.columns, "random"))
    expected = review(scripted_round.to_saved_game(game.columns)).moves
    max_cost_move = max(expected, key=lambda move: move.cost)

    page = open_page()
    upload_file(page, replay, "random-01.json")
    expect(page.locator("#moves li")).to_have_count(game.moves)
    expect(page.locator("#review-name")).to_have_text("random-01")
    expect(page.locator("#graph .marker")).to_have_count(
        sum(bool(move_review.mark) for move_review in expected)
    )
    expect(page.locator("#annotation")).to_contain_text(
        f"Column {max_cost_move.best + 1} was better, by {max_cost_move.cost:.1f} moves."
    )
    expect(page.locator("#marks .slot")).to_have_count(2)

    # Analyse gives the review's own values.
    values = page.locator("#values b").all_text_contents()
    page.click("#review-analyse")
    expect(page.locator("#values b")).to_have_text(values)
    page.go_back()

    expect(page.locator("#review-panel.ready")).to_be_visible()
    page.keyboard.press("End")
    expect_game(page, game)
    expect(page.locator("#annotation")).to_contain_text("The rise pushed a column over the top.")

    # A tried column stays on the board, under its own annotation.
    page.locator("#moves button").nth(5).click()
    page.keyboard.press("ArrowRight")
    column = str((expected[6].column + 1) % 7)
    type_columns(page, column)
    expect_game(page, scripted_round.to_saved_game(game.columns[:6] + column).replay())
    expect(page.locator("#annotation-title")).to_contain_text("Tried")
    page.keyboard.press("Escape")

    invalid_replay = json.loads(replay)
    invalid_replay["frames"][2]["score"] += 1
    for text, cause in (
        (replay[:1500], "breaks off at move"),
        (json.dumps(invalid_replay), "move 3: 'score'"),
        ('{"format": "<b>chess</b>"}', "'format' is '<b>chess</b>'"),
    ):
        upload_file(page, text)
        expect(page.locator("#notification")).to_contain_text(cause)
        expect_board(page, expected[6].position.board)


def test_review_uses_server_unit_and_ignores_negligible_cost(open_page):
    def rewrite_review(route):
        result = json.loads(route.fetch().text().splitlines()[-1])["result"]
        result |= {"unit": "expected points", "unit_name": "points", "expected": 650_000}
        result["moves"][0] |= {"cost": 0.3, "luck": 0.2, "mark": None}
        result["moves"][1] |= {"cost": 12_345.6, "mark": "mistake"}
        route.fulfill(body=json.dumps({"result": result}) + "\n")

    page = open_page("#analyse")
    page.route("**/api/review", rewrite_review)
    open_section(page, "review")
    upload_game(page, "00")
    expect(page.locator("#annotation")).to_contain_text("better, by 12,346 points.")
    expect(page.locator("#graph-title")).to_have_text("Expected points")
    assert "moves" not in page.inner_text("#review-panel").lower()
    page.keyboard.press("Home")
    expect(page.locator("#annotation")).to_contain_text("The champion finds nothing better.")
