import csv
import io
import json
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drop7.errors import Drop7Error
from drop7.game.notation import parse_position, parse_positions
from drop7.game.notation_lexer import MAX_LINE_LENGTH

BOARD = "0000000000000000000000000000000000000009003588488"
OPENING = "0" * 42 + "8" * 7
ROWS = [BOARD[i : i + 7] for i in range(0, 49, 7)]
CELL_NAMES = ",".join(f"c{index}" for index in range(49))
RECORD = {"id": 1, "rise": 3, "board": BOARD, "note": "next 2, rise 1 }", "next": 5}
DEFAULTS = {"disc": 1, "moves_to_rise": 2}


def read_file(text, **defaults):
    """Read in chunks of limited length, as the command does."""
    lines = iter(partial(io.StringIO(text, newline=None).readline, MAX_LINE_LENGTH + 1), "")
    return [parse_result for _, parse_result in parse_positions(lines, **defaults)]


@pytest.mark.parametrize("defaults", [{}, DEFAULTS])
@pytest.mark.parametrize(
    "text",
    [
        f",board,next,rise\n0,{BOARD},5,3",
        f"Unnamed: 0,board,rise,next\n0,{BOARD},3.0,5.0",
        f'"board" "rise" "next"\n"1" "{BOARD}" 3 5',
        f'"board","rise","next"\n"1","{BOARD}",3,5',
        f"   board  rise  next\n0  {BOARD}  3  5",
        f"name board rise next note\n---- ----- ---- ---- ----\nx {BOARD} 3 5 a hard one",
        f"name,board,next,rise\nopening,{BOARD},5,3",
        f"board,next,rise,note\n{BOARD},5,3,hard, and unquoted [1 2 3 4 5 6 7",
        f"board,next,rise,note\n{BOARD},5,3",
        f'note,rise,next,board\n"two\nlines, ""next 1""",3,5,{BOARD}',
        f"\ufeffsep=;\r\nMy boards;;\r\n;;\r\nRISE ;Next Disc;Board\r\n3,0;5;'{BOARD}\r\n;;\r\n",
        f"Group,Group,Numbers\nboard,rise,next\ntext,moves,1-7\n{BOARD},3,5\nTotal,3,5",
        "| # | Board | Rise | Next |\n|--|:-----:|-|-|\n| 1 | ....*../35##4## | 3 | 5 |",
        f"# board,rise,next\n# {OPENING},1,1\n// {OPENING},1,1\n{BOARD},3,5 # a note",
        f"position,board,rise,next,piece\n1,{BOARD},3,5,7",
        f"seed\tlayout\trise_in\tdisc\n1234567\t{BOARD}\t3\t5",
        f"board,disc,next,rise\n{BOARD},5,5,3",
        f"id,position,column\n1,{BOARD} 5 3,4",
        'rise,next,board\n3,5,"....*..\n35##4##"',
        f'rise,next,board\n3,5,="{BOARD}"',
        f"rise,{CELL_NAMES},next,score\n3,{','.join(BOARD)},5,7",
        f"r1,r2,r3,r4,r5,r6,r7,rise,next\n{','.join(ROWS)},3,5",
        "board,rise,next\n....*..\n35##4##\n3 5",
        f"board,rise,next\n{','.join(BOARD)},3,5",
        f"Positions, March 3, 2027\n{BOARD},5,3",
        f"board,rise,next\n,(m),(1-7)\n{BOARD},3e+00,5.00E+00",
        f"board,rise,next\n{BOARD}, next 5, rise 3",
        json.dumps(RECORD),
        json.dumps([RECORD]),
        json.dumps([RECORD], indent=2),
        json.dumps({"position": f"{BOARD} 5 3", "column": 2, "details": {"nodes": [1, 2]}}),
        json.dumps({"state": {"board": ROWS, "nextDisc": "5", "movesRemaining": 3.0}}),
        json.dumps(RECORD | {"board": [[int(cell) for cell in row] for row in ROWS]}, indent=1),
    ],
)
def test_fields_are_read_by_name(text, defaults):
    assert read_file(text, **defaults) == [(BOARD, 5, 3)]
    assert parse_position(text, **defaults) == (BOARD, 5, 3)


@pytest.mark.parametrize("defaults", [{}, DEFAULTS])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"board,rise,piece\n{BOARD},3,5", "line 2: .* unknown column 'piece' may hold the next"),
        (f"board;countdown;next\n{BOARD};3;5", "'countdown' may hold the moves to the rise"),
        (f"board rise ball\n{BOARD} 3 5", "unknown column 'ball'"),
        (f"board countdown ball\n{BOARD} 3 5", "'countdown' or 'ball'"),
        (f"board,next,\n{BOARD},5,3", "unknown column '<blank>'"),
        (f"board,timer\n{BOARD},3", "unknown column 'timer'"),
        (f"Brett\tZüge\tScheibe\n{BOARD}\t3\t5", "'Züge' or 'Scheibe'"),
        (f"board,rise,piece\n{BOARD} 3 5", "unknown column 'piece'"),
        (f"{CELL_NAMES},timer,piece\n{','.join(BOARD)},3,5", "'timer' or 'piece'"),
        (json.dumps({"board": BOARD, "rise": 3, "piece": 5}), "unknown column 'piece'"),
        (json.dumps({"board": BOARD, "info": {"next": 5, "rise": 3}}), "unknown column 'info'"),
        ("board,next,rise\n9003588488,6,3", "dropped the leading zeros"),
        ("9003588488,6,3", "dropped the leading zeros"),
        ("id,board,next,rise\n1,35884,6,3", "dropped the leading zeros"),
        ("board,next,rise\n35884.0,6,3", "saved as a number"),
        ("board;next;rise\n9,00359E+09;6;3", "scientific notation"),
        ("9.003588488e+09,6,3", "scientific notation"),
        ("name,board,next,rise\nfirst,,6,3", "board is missing"),
        ("board,next,rise\n#REF!,#REF!,#REF!", "column 'board'"),
        (f"board,next,rise\n{BOARD},n/a,3", "column 'next' must be an integer, not 'n/a'"),
        (f"board,next,rise\n{BOARD},5.5,3", "column 'next' must be an integer"),
        (f"board,disc,next,rise\n{BOARD},4,5,3", "'disc' and 'next' give different values"),
        (f"board,board,next,rise\n{BOARD},{OPENING},5,3", "two columns are named 'board'"),
        (f"board,note,next,rise\n{BOARD},games 1,2,5,3", "5 fields, but the header has 4"),
        (f"board,score,next,rise\n{BOARD},5,3", "3 fields, but the header has 4"),
        (f'board,next,rise,note\n{BOARD},5,3,"a\n{BOARD},5,3,"b', "line 2: .* not closed"),
        (f"0,{BOARD},5,3", "need a header"),
        (f'{{"board": "{BOARD}", "next": 5, "next": 4, "rise": 3}}', "different values"),
        (f'\n{{"board": "{BOARD}", "next": 5\n{json.dumps(RECORD)}', "line 2: invalid JSON"),
        ('{"next": 5, "rise": 3}', "is named 'board'"),
    ],
)
def test_ambiguous_or_malformed_row_is_rejected(text, cause, defaults):
    with pytest.raises(Drop7Error, match=cause):
        read_file(text, **defaults)


@pytest.mark.parametrize(
    ("text", "expected_numbers"),
    [
        (f",board\n3,{BOARD}", (1, 2)),
        (f"game_id,board,points,note\n3,{BOARD},17000,move 4", (1, 2)),
        (f"board,rise\n{BOARD},3", (1, 3)),
        (f"board,next,rise\n{BOARD},,3", (1, 3)),
        (json.dumps({"id": 3, "board": BOARD, "next": 5}), (5, 2)),
    ],
)
def test_defaults_supply_numbers_that_no_column_may_hold(text, expected_numbers):
    assert read_file(text, **DEFAULTS) == [(BOARD, *expected_numbers)]
    with pytest.raises(Drop7Error, match="the position has no"):
        read_file(text)


@pytest.mark.parametrize("padding", range(0, 120, 7))
def test_json_array_may_exceed_the_line_limit(padding):
    text = " " * padding + json.dumps([RECORD] * 200)
    assert read_file(text) == [(BOARD, 5, 3)] * 200


def test_each_record_reports_its_first_line():
    lines = json.dumps([RECORD] * 2, indent=1).splitlines()
    assert [line_number for line_number, _ in parse_positions(lines)] == [2, 9]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.permutations(["board", "Next", "RISE", "", "remark", "level"]),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.lists(
        st.tuples(st.integers(1, 7), st.integers(1, 5), st.text('ab 35,;|\t"\n[{#/', max_size=12)),
        min_size=1,
        max_size=3,
    ),
)
def test_any_written_table_round_trips(names, delimiter, quoting, rows):
    file = io.StringIO()
    writer = csv.DictWriter(file, names, delimiter=delimiter, quoting=quoting)
    writer.writeheader()
    for index, (disc, moves, comment) in enumerate(rows):
        row = {"board": BOARD, "Next": disc, "RISE": moves, "": index, "level": 4}
        writer.writerow(row | {"remark": "x" + comment})
    assert read_file(file.getvalue()) == [(BOARD, disc, moves) for disc, moves, _ in rows]
