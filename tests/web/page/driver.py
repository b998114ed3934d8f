"""User actions and assertions on the page."""

import re

from playwright.sync_api import expect

import drop7
from drop7 import Rules
from drop7.formats.games import SavedGame, write_game

TIMEOUT_MS = 30_000


def wait_for_board(page):
    page.wait_for_function("() => document.getElementById('board').dataset.board")


def expect_board(page, board):
    expect(page.locator("#board")).to_have_attribute("data-board", board)


def expect_game(page, game):
    moves = f"{game.moves} moves" if game.over else f"Move {game.moves + 1}"
    # Unlike `expect`, whose polling backs off to a second, this polls on every frame.
    page.wait_for_function(
        """([suffix, ...expected]) =>
            document.getElementById('progress').textContent.endsWith(suffix) &&
            [board.dataset.board, score.textContent, lane.textContent].join() === expected.join()
        """,
        arg=[f" {moves}", game.board, f"{game.score:,}", "" if game.over else str(game.next_disc)],
    )


def replay_game(columns, seed=7):
    return SavedGame(Rules(), seed, columns).replay()


def play_to_end(game, spec):
    while not game.over:
        game.play(drop7.policy(spec).decide(game.position).column)
    return game


def open_section(page, name):
    page.evaluate("(name) => document.querySelector(`nav [href='#${name}']`).click()", name)
    page.wait_for_function("(name) => document.body.dataset.mode === name", arg=name)


def upload_file(page, text, name="game.json"):
    file = {"name": name, "mimeType": "application/json", "buffer": text.encode()}
    page.set_input_files("#file", file)


def upload_game(page, columns, rules=None):
    upload_file(page, write_game(SavedGame(rules or Rules(), 7, columns)))


def start_game(page, section, seed):
    page.fill(f"#{section}-by-seed input", seed)
    page.keyboard.press("Enter")
    page.wait_for_function(
        "(id) => !document.getElementById(id).seed.value", arg=f"{section}-by-seed"
    )
    assert page.text_content(f"#{section}-seed") == f"Seed {int(seed, 0)}"


def type_columns(page, columns):
    page.keyboard.type("".join(str(int(column) + 1) for column in columns))


def get_column_button(page, number):
    return page.get_by_role("button", name=f"Column {number},")


def paste_text(page, text):
    """Paste `text` at the focused element."""
    page.evaluate(
        """(text) => {
          const clipboardData = new DataTransfer();
          clipboardData.setData("text", text);
          const options = { clipboardData, bubbles: true, cancelable: true };
          document.activeElement.dispatchEvent(new ClipboardEvent("paste", options));
        }""",
        text,
    )


def hold_requests(page, pattern, times=None):
    """Leave the requests that match `pattern` unanswered. Returns the list of their routes."""
    routes = []
    page.route(pattern, lambda route: routes.append(route), times=times)
    return routes


class Outage:
    """The server as `page` sees it when its process has "stopped" or is "suspended".

    Needs `page.clock.install()`: the page's timers are advanced instead of awaited.
    """

    def __init__(self, page, outage_type):
        self._page, self._outage_type = page, outage_type
        self._is_down = False
        page.route(re.compile(r"/api/|icon\.svg"), self._handle_request)

    def _handle_request(self, route):
        if not self._is_down:
            route.fallback()
        elif self._outage_type == "stopped":
            route.abort()

    def stop_server(self):
        self._is_down = True

    def wait_for_notice(self):
        self._advance_until(lambda: self._page.is_visible("#connection-notice"), 6000)

    def restart_server(self):
        self._is_down = False
        self._advance_until(lambda: self._page.is_hidden("#connection-notice"), 600)

    def _advance_until(self, is_done, step_ms):
        for _ in range(200):
            if is_done():
                return
            self._page.clock.run_for(step_ms)
        raise AssertionError("the connection notice did not change")
