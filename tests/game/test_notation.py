import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drop7.errors import Drop7Error
from drop7.game.notation import parse_position, parse_positions

BOARD = "0000000000000000000000000000000000000009003588488"
OPENING = "0" * 42 + "8" * 7
ROWS = [BOARD[i : i + 7] for i in range(0, 49, 7)]
ARRAY = np.array([int(cell) for cell in BOARD]).reshape(7, 7)
SIGNED = np.select([ARRAY == 8, ARRAY == 9], [-2, -1], ARRAY)


@pytest.mark.parametrize(
    "text",
    [
        f"{BOARD} 6 3",
        f"\ufeff {BOARD},6,3\r\n",
        f'"{BOARD}";"6";"3";;',
        f"{BOARD}\t6.0\t3.0",
        f"{BOARD}\n6 3",
        f"```text\n{BOARD} 6 3\n```",
        f"{BOARD} 6 3 // a note",
        f"{BOARD} 6 3 # a note",
        f"position board {BOARD} next 6 rise 3",
        f"position rise 3 next 6 board {BOARD}",
        f"--board {BOARD} --next 6 --rise 3",
        f'{{"board": "{BOARD}", "disc": 6, "moves_to_rise": 3}}',
        " ".join(BOARD) + " 6 3",
        " ".join(ROWS) + " 6 3",
        "/".join(ROWS) + " 6 3",
        "\n\n".join(ROWS) + "\n\n6 3",
        "....*../35##4## 6 3",
        "____*__ / 35xx4XX Next: 6, Rise: 3",
        "- - - - * - -\n3 5 O O 4 O O\nnext 6\nrise 3",
        ". . . . * . .\n3 5 # # 4 # # next 6 rise 3",
        ". . . . * . .\n# the bottom row\n3 5 # # 4 # # 6 3",
        "+-------+\n|....*..|\n|35##4##|\n+-------+\n6 3",
        "| | | | |2?| | |\n|3|5|1??|7??|4|2??|2??|\n6 3",
        ",,,,,,\n,,,,9,,\n3,5,8,8,4,8,8\n6,3,,,,,",
        "1 2 3 4 5 6 7\n" + "\n".join(ROWS) + "\n6 3",
        '"","","","","9","",""\n"3","5","8","8","4","8","8"\n"6","3","","","","",""',
        ",,,,9.0,,\n3.0,5.0,8.0,8.0,4.0,8.0,8.0\n6.0,3.0,,,,,",
        " ".join(f"{number:.18e}" for number in [*ARRAY.flat, 6, 3]),
        f"{ARRAY}\n6 3",
        f"{ARRAY.astype(np.int8)!r}\n6 3",
        str(np.array([*ARRAY.flat, 6, 3])),
        repr(np.array([*ARRAY.flat, 6, 3], np.int16)),
        "\t\t\t\t9\t\t\r\n3\t5\t8\t8\t4\t8\t8\r\n6\t3\t\t\t\t\t",
        f"{BOARD} next disc 6, moves to the rise 3",
        f"{BOARD}\nDrops to rise: 3\nNext: 6",
        f"board,rise,next\n{BOARD},3,6",
        f"board;movesRemaining;nextDisc\n{BOARD};3;6",
        f'"Cells","Drops to rise","Next disc"\n{BOARD},3,6',
        f"board\tdisc\trise_in\n{BOARD}\t6\t3",
        f"id board rise next\n{BOARD} 3 6",
        f"board rise(1-5) next(1-7)\n{BOARD} 3 6",
        f"# format: board rise next\n{BOARD} 3 6",
        ",,,,9,,,\n3,5,8,8,4,8,8,\n6,3,,,,,,",
        "┌───────┐\n│....*..│\n│35##4##│\n└───────┘\n6 3",
        f"{ARRAY.tolist()} 6 3",
        f"{SIGNED!r}\n6 3",
        f"{SIGNED.astype(float)}\n6 3",
    ],
)
def test_all_notations_give_the_same_position(text):
    assert parse_position(text) == (BOARD, 6, 3)


@pytest.mark.parametrize(
    "text",
    [
        "position startpos next 4 rise 5",
        "####### next 4 rise 5",
        "# # # # # # # next 4 rise 5",
        "# X X X X X X\n4 5",
        "#xxxxxx\n4 5",
        "XXXXXXX\n4 5",
    ],
)
def test_row_of_solid_grays_is_not_parsed_as_a_comment(text):
    assert parse_position(text) == (OPENING, 4, 5)


def test_keywords_supply_only_omitted_numbers():
    assert parse_position(BOARD, disc=1, moves_to_rise=2) == (BOARD, 1, 2)
    assert parse_position(f"{BOARD} 6", disc=1, moves_to_rise=2) == (BOARD, 6, 2)
    assert parse_position(f"{BOARD} rise 3", disc=1, moves_to_rise=2) == (BOARD, 1, 3)
    assert parse_position(f"{BOARD},,3", disc=1, moves_to_rise=2) == (BOARD, 1, 3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{BOARD[2:]} 6 3", "47 cells"),  # 49 digits in all, with the two numbers
        (f"{BOARD[7:]} 6 3", "42 cells"),
        (f"{BOARD}0 6 3", "50 cells"),
        (f"{BOARD} 6 3 1", "expected 49 cells"),
        (f"{BOARD} 6 x", "must be integers"),
        (f"{BOARD} next 6 next 5", "twice"),
        (BOARD, "no next disc or moves to the rise"),
        (f"{BOARD} 6", "no moves to the rise"),
        ("....*./35##4## 6 3", "row has 6 cells"),
        ("....?../35##4## 6 3", "'\\?' is not a cell"),
        ("- - - - 0 - -\n3 5 8 8 4 8 8\n6 3", "both 0 and '-'"),
        ("....0../35OO4OO 6 3", "both 0 and the letter O"),
        ("8888888\n" * 8 + "6 3", "8 rows"),
        ("6 3", "no board before it"),
        (f"board,clock,next up\n{BOARD},3,5", "unknown column 'clock' or 'next up'"),
        ("", "no board"),
        ("hello there", "no board"),
        (f"{BOARD} 6 3\n{BOARD} 6 3", "several"),
        ("8" * 20_000, "over 10,000 characters"),
        (f"board moves next\n{BOARD} 3 5", "unknown column 'moves'"),
        (f"#######\n# Openings\n#######\n{OPENING} 4 5", "line 3: .* frame a comment"),
        (f"\n\n{BOARD}\n\n6 3 1", "line 5"),
    ],
)
def test_error_names_the_cause(text, cause):
    with pytest.raises(Drop7Error, match=cause):
        parse_position(text)


@pytest.mark.parametrize(
    "title",
    [
        "My positions",
        "Position 3",
        "Exported 2027-01-02 14:00",
        "board,next,rise",
        "== Game 12 ==",
        "# a note",
        "## Openings",
        "#todo",
        "# 2027 finals",
        "# next 4 rise 5",
        f"# {OPENING} 4 5",
        f"// {OPENING} 4 5",
        "------------",
        ";;",
        "#",
        "---",
        "##########",
        "# ----------",
        "# 2024-05-01",
        "# ....*../35##4## 6 3",
        "|---|---|---|",
        "A nasty rise next",
        "Position before rise",
        "# Two discs, one rise",
        "Before the rise, disc six",
        "Boards, hard ones, easy ones",
        "# next, the hard ones",
    ],
)
def test_titles_and_comments_are_skipped(title):
    lines = [title, f"{BOARD} 6 3", "", title, "#######", "4 5"]
    assert list(parse_positions(lines)) == [(2, (BOARD, 6, 3)), (5, (OPENING, 4, 5))]


@pytest.mark.parametrize(
    "mistyped_line",
    [
        "..q....",
        "..abc..",
        "##gg###",
        "ggg3ggg",
        "# # 3 # # #",
        "# # q # # # #",
        "......",
        "top: . . 3 . . . .",
        "top ..3....",
        f"bord {BOARD} 6 3",
        f"{BOARD[:20]}abc{BOARD[23:]} 6 3",
        f"#{BOARD} 6 3",
        "nxet 4 rise 5",
        "....*../35##4## 6 3 tricky",
        "hard: ....*../35xx4xx 6 3",
        "....*../35##4## nxt 6 rse 3",
        "opening,8888888,4,5",
        "|...4...| top",
    ],
)
def test_mistyped_board_or_row_is_never_skipped(mistyped_line):
    with pytest.raises(Drop7Error, match="line 2"):
        list(parse_positions([f"{BOARD} 6 3", mistyped_line, "#######", "4 5"]))


def test_words_between_rows_are_rejected():
    with pytest.raises(Drop7Error, match="line 2"):
        list(parse_positions(["...3...", "garbage", "#######", "4 5"]))


def test_title_ends_the_board_above_it():
    lines = ["####.##", "", "Second board", "#######", "4 5"]
    assert [line_number for line_number, _ in parse_positions(lines, disc=1, moves_to_rise=1)] == [
        1,
        4,
    ]
    with pytest.raises(Drop7Error, match="line 1: the board has no next disc"):
        list(parse_positions(lines))


def test_boards_without_numbers_are_split_or_rejected():
    def read_boards(lines):
        return [
            parse_result[0] for _, parse_result in parse_positions(lines, disc=1, moves_to_rise=2)
        ]

    assert read_boards([BOARD, OPENING, "....*../35##4##"]) == [BOARD, OPENING, BOARD]
    assert read_boards(ROWS * 2) == read_boards([*ROWS, "", *ROWS[5:]]) == [BOARD, BOARD]
    assert read_boards("\n\n".join(ROWS * 2).splitlines()) == [BOARD, BOARD]
    with pytest.raises(Drop7Error, match=r"line 3: .* or start another"):
        read_boards(["....*..", "", "35##4##"])


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.text("0123456789", min_size=49, max_size=49),
    st.sampled_from(["", " ", ",", ", ", "|", "\t", ";"]),
    st.sampled_from(["\n", "\r\n", "/", " / ", "\n\n"]),
    st.sampled_from(["089", ".#*", "_X*", "-O*", ".x9"]),
)
def test_any_board_round_trips_in_any_notation(board, gap, row_break, alphabet):
    cells = board.translate(str.maketrans("089", alphabet))
    text = row_break.join(gap.join(cells[i : i + 7]) for i in range(0, 49, 7))
    assert parse_position(f"{text}\nnext 4 rise 5") == (board, 4, 5)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text("0189.#*-xO?/|,[] \nnextris", max_size=70))
def test_arbitrary_text_parses_or_raises_drop7_error(text):
    try:
        board, _, _ = parse_position(text, disc=1, moves_to_rise=1)
    except Drop7Error:
        return
    assert len(board) == 49
    assert board.isdigit()


@pytest.mark.parametrize(("above", "top"), [("", "0"), ("6,,,,,,\n", "6")])
def test_spreadsheet_row_with_two_discs_is_a_row(above, top):
    text = f"{above}4,5,,,,,\n8,8,8,8,8,8,8\n1,2,,,,,"
    assert parse_position(text) == (f"{top}00000045000008888888".rjust(49, "0"), 1, 2)


def test_two_digits_between_boards_that_need_no_numbers_are_ambiguous():
    lines = [",,,4,,,", "8,8,8,8,8,8,8", "", "4,5,,,,,", "8,8,8,8,8,8,8"]
    with pytest.raises(Drop7Error, match=r"line 4: .* top of another"):
        list(parse_positions(lines, disc=1, moves_to_rise=2))
