import pytest

from drop7 import Position
from drop7.formats.d7p import format_position_command, generate_responses

BOARD = "0000000000000000000000000000000000000009003588488"
START = "position startpos next 4 rise 5"


def get_responses(*lines):
    return list(generate_responses(lines, "the\nplayer", lambda position: position.disc - 1))


def test_handshake_returns_identity_and_readyok():
    assert get_responses("d7p", "", " \r\n", "isready\r\n", "quit", "isready") == [
        "id name the player",
        "id family drop7",
        "id public-information true",
        "d7pok",
        "readyok",
    ]


def test_player_receives_positions_unchanged():
    received_items = []
    position = Position(BOARD, 6, 3)
    lines = [
        format_position_command(position),
        "go",
        f"position rise 3\tboard {BOARD}  next 6",
        "go depth 2",
    ]
    list(
        generate_responses(
            [*lines, START, "go"], "", lambda position: received_items.append(position) or 0
        )
    )
    assert received_items == [position, position, Position("0" * 42 + "8" * 7, 4, 5)]


def test_go_without_a_playable_position_returns_no_column():
    assert get_responses("go", "GO") == ["info error no position", "info unknown command GO"]
    assert get_responses(f"position board {'8' * 49} next 1 rise 1", "go") == ["bestmove none"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (f"board {BOARD[2:]} next 1 rise 1", "this one has 47"),
        (f"board {BOARD[1:]}x next 1 rise 1", "49 digits"),
        (f"board 5{BOARD[1:]} next 1 rise 1", "floating"),
        ("startpos next 8 rise 1", "next must be from 1 to 7"),
        ("startpos next 12 rise 1", "next must be from 1 to 7"),
        ("startpos next 1 rise 0", "rise must be from 1 to 5"),
        ("startpos next 1 rise", "missing rise"),
        ("", "missing board"),
        ("next 1 rise 1 startpos", "unknown key 'startpos'"),
        ("startpos next 1 rise 1 score 7", "unknown key 'score'"),
        (f"startpos board {BOARD} next 1 rise 1", "repeated key 'board'"),
    ],
)
def test_invalid_position_reports_an_error_and_keeps_the_previous_one(words, message):
    error, move = get_responses(START, f"position {words}", "go")
    assert error.startswith("info error ")
    assert message in error
    assert move == "bestmove 3"
